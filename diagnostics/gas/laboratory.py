"""One assessment of a main tank's laboratory samples: the IEEE status, whether gas is being made, and by what.

An alert needs evidence that gas is being made, a dangerous level, or a high one with too little history to tell. What
is merely unusual is information, with a date for the next sample.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from diagnostics.findings import Severity
from diagnostics.gas import explanations, growth, ieee, ratios
from diagnostics.gas.assessment import Assessment, due_date
from diagnostics.gas.explanations import Explanation
from diagnostics.gas.growth import NOTABLE_ACETYLENE, TRACE_ACETYLENE, Rise, Run
from diagnostics.gas.ieee import Exceedance
from diagnostics.gas.levels import EXTREME_CHANGES, dangerous_level, extreme_level
from diagnostics.gas.methods import METHODS, compare
from diagnostics.gas.sample import (
    DISCHARGES,
    FAULT_GASES,
    JUDGED_GASES,
    TAP_CHANGER_ACETYLENE,
    THERMAL_FAULTS,
    GasSample,
    amount,
    why_not_judged,
)
from diagnostics.gas.verdict import FAULT_THRESHOLD, Network, Verdict, in_words, verdict_for
from diagnostics.unit import Unit

# With no history, a gas at this multiple of its 95th percentile alerts even if the model finds the pattern ordinary.
FAR_ABOVE = 2
# The gas that a summary quotes for a fault, if it is over a limit.
KEY_GASES: dict[str | None, tuple[str, ...]] = {"PD": ("h2",), "D1": ("c2h2",), "D2": ("c2h2",), "T3": ("c2h4",)}

ACTIONS: dict[Severity | None, str] = {
    None: "Keep to routine sampling.",
    "info": "Sample more often, and watch the trend.",
    "warning": "Take another sample within a week. Avoid overload, and plan electrical tests if it confirms this one.",
    "critical": "Call a transformer specialist today, and resample at once. Be ready to unload or switch out the unit.",
}
_CONFIRM = "Take another sample within a month, to confirm this one."
RECORD_TREATMENT = "If the oil was degassed or changed, record that."
_TELL_LEAK_FROM_ARCING = (
    "Sample the tank and the tap changer together, and check the barrier between them and their oil levels. A leak "
    "follows the number of tap changes and leaves hydrogen flat; arcing in the tank raises hydrogen too."
)
_SPARE_THE_PAPER = "Reduce the load, and have furans measured: scorched paper does not recover."


def assess(unit: Unit, samples: Sequence[GasSample], network: Network | None = None, brief: bool = False) -> Assessment:
    """Judges the last sample, in ppm, in the light of those before it, oldest first.

    Samples of the tap changer among them serve only to tell a leak from arcing; `tap_changer.assess` judges those.
    With `brief`, gases that give no concern get no probabilities, which are the dearest part and decide nothing there.
    """
    if why := why_not_judged(unit) or _why_not_this_sample(samples):
        return Assessment(not_judged=why, summary=why)
    case = _Case(unit, samples, network)
    screening, concern, ppm = case.screening, case.concern, case.ppm
    verdict = case.verdict if concern or not brief else None
    methods = compare(ppm, unit.fluid) if concern else dict.fromkeys(METHODS)
    mineral, complete = unit.fluid == "mineral", all(gas in ppm for gas in FAULT_GASES)
    pattern = methods.get("three_ratio" if mineral else "triangle_3")
    return Assessment(
        status=screening.status,
        reasons=[str(exceedance) for exceedance in screening.exceeded],
        exceeded=screening.exceeded,
        rates=screening.rates,
        concern=concern,
        fault=case.fault,
        probabilities=verdict.probabilities if verdict else {},
        fault_probability=verdict.fault_probability if verdict else None,
        methods=methods,
        three_ratio_code=ratios.three_ratio_code(ppm) if concern and complete and mineral else None,
        discharge=pattern in (*DISCHARGES, "DT") if complete else None,
        overheating=pattern in (*THERMAL_FAULTS, "DT") if complete else None,
        severity=case.severity,
        notes=case.notes(),
        summary=f"Gas status {screening.status}: {case.reading()}",
        action=case.action(),
        explanation=case.explanation,
        rises=case.rises,
        treated=case.treated,
        due=due_date(samples[-1], case.severity, case.to_confirm),
    )


def _why_not_this_sample(samples: Sequence[GasSample]) -> str:
    if not samples or not any(gas in samples[-1].ppm for gas in JUDGED_GASES):
        return "No dissolved gases were measured."
    if samples[-1].tap_changer:
        return "A tap changer arcs by design, so its oil is not judged by the rules for a main tank."
    return ""


class _Case:
    """Weighs the last sample of a history."""

    def __init__(self, unit: Unit, samples: Sequence[GasSample], network: Network | None) -> None:
        self.unit, self.latest, self.network = unit, samples[-1], network
        self.ppm = self.latest.for_ratios()
        tank = [sample for sample in samples if not sample.tap_changer]
        whole = self.run = Run.of(tank)
        self.norms = ieee.norms_for(unit, tank)
        self.screening = ieee.screen(unit, whole.samples, self.norms)
        excused = unit.tap_changer_shares_oil and explanations.is_shared_acetylene(whole)
        if excused:
            self.run = replace(whole, samples=[explanations.without_tap_changer(s) for s in whole.samples])
        own = self.run.samples[-1]
        self.levels = {gas: own.found(gas) for gas in FAULT_GASES if gas in own.ppm}
        self.rises = growth.rises(self.run, self.norms)
        self.made = [rise for rise in self.rises if rise.gas in FAULT_GASES and rise.kind != "doubtful"]
        self.unusual = self._above(self.levels, 0)
        self.high = self._above(self.unusual, 1)
        self.paper = explanations.paper_sign(self.run, self.norms, self.rises)
        self.treated = whole.unrecorded and len(whole.samples) == 1

        alert = self._alert()
        self.concern = bool(alert or self.high or (self.unusual and self.verdict and self._looks_faulty()))
        tap_changer = next((sample for sample in reversed(samples) if sample.tap_changer), None)
        self.explanation: Explanation | None = None
        scorching = bool(self.paper) and self._is_scorching()  # which no leak accounts for
        if (
            (alert or excused)
            and not scorching
            and explanations.is_leak(whole, self.made, tap_changer, unit.tap_changer_shares_oil)
        ):
            self.explanation, alert = "tap_changer_leak", alert and "warning"
        elif self.unusual and not self.paper and explanations.is_stray_gassing(whole, self.norms):
            self.explanation, alert, self.concern = "stray_gassing", None, False
        elif scorching or (self.paper and alert):
            # Paper is the unit's strength, so a fault that is eating it cannot wait.
            self.explanation, alert = "paper_involved", "critical" if self.made else alert or "warning"
        self.fault = self.verdict.fault if self.concern and self.verdict else None
        self.hidden = self.treated and any(whole.removed.get(g, 0) > self.norms.levels(g)[0] for g in FAULT_GASES)
        self.severity: Severity | None = alert or ("info" if self.screening.exceeded or self.hidden else None)
        new_acetylene = any(sign.gas == "c2h2" and sign.test == "change" for sign in self.screening.exceeded)
        self.trace = new_acetylene and self.latest.found("c2h2") < NOTABLE_ACETYLENE
        doubtful = any(rise.kind == "doubtful" for rise in self.rises)
        self.to_confirm = self.hidden or self.trace or (doubtful and not self.explanation)

    @cached_property
    def verdict(self) -> Verdict | None:
        return verdict_for(self.unit.fluid, self.run.samples[-1].for_ratios(), self.network)

    def _above(self, gases: Iterable[str], percentile: int) -> list[str]:
        limits = {gas: self.norms.levels(gas)[percentile] for gas in gases}
        if "c2h2" in limits:
            limits["c2h2"] = max(limits["c2h2"], TRACE_ACETYLENE)
        return [gas for gas, limit in limits.items() if self.levels[gas] > limit]

    def _looks_faulty(self) -> bool:
        """The learned gate knows only mineral oil, and needs two gases."""
        chance = self.verdict.fault_probability if self.verdict else None
        return bool(self.high) if chance is None else chance >= FAULT_THRESHOLD

    def _alert(self) -> Severity | None:
        """What hydrogen and the hydrocarbons call for, before any explanation."""
        fluid, risen = self.unit.fluid, {rise.gas for rise in self.made}
        for gas, level in self.levels.items():
            if level >= extreme_level(fluid, gas) and (gas in risen or not self.run.is_steady(gas)):
                return "critical"
        if any(r.kind != "climb" and r.now - r.before >= EXTREME_CHANGES.get(r.gas, float("inf")) for r in self.made):
            return "critical"
        if self.made or any(level >= dangerous_level(fluid, gas) for gas, level in self.levels.items()):
            return "warning"
        doubtful = {rise.gas for rise in self.rises}
        untried = [gas for gas in self.unusual if not self.run.is_known(gas) and gas not in doubtful]
        if "c2h2" in untried and self.levels["c2h2"] >= NOTABLE_ACETYLENE:
            return "warning"
        untried = [gas for gas in untried if gas != "c2h2" and gas in self.high]
        far = any(self.levels[gas] >= FAR_ABOVE * self.norms.levels(gas)[1] for gas in untried)
        return "warning" if far or (untried and self._looks_faulty()) else None

    def _is_scorching(self) -> bool:
        """Whether carbon monoxide is high and rising, or far too high with too little history to tell."""
        high = self.norms.levels("co")[1]
        if "co" in self.latest.ppm and self.latest.found("co") >= FAR_ABOVE * high and not self.run.is_known("co"):
            return True
        return any(rise.gas == "co" and rise.kind != "doubtful" and rise.now > high for rise in self.rises)

    def _figures(self) -> Rise | Exceedance | str:
        """The one fact that a summary quotes."""
        key = ("c2h2",) if self.explanation == "tap_changer_leak" else KEY_GASES.get(self.fault, ())
        if risen := self.made or self.rises:
            return max(risen, key=lambda r: (r.gas == "c2h2", r.gas in key, r.now / self.norms.levels(r.gas)[1]))
        return max(
            self.screening.exceeded,
            key=lambda sign: (
                self.concern and sign.gas in self.unusual,
                sign.gas in key,
                sign.status,
                not sign.is_rise,
                sign.value / max(sign.limit, 1),
            ),
            default="",
        )

    def reading(self) -> str:
        figures = self._figures()
        cause = in_words(self.verdict.probabilities) if self.concern and self.verdict else ""
        if self.explanation == "tap_changer_leak":
            rival = " Arcing in the tank is the other possibility." if self.severity == "warning" else ""
            return f"probably gas leaking in from the tap changer, as hydrogen has stayed low.{rival} {figures}"
        if self.explanation == "stray_gassing":
            return f"probably stray gassing of the oil, which is harmless and levels off. {figures}"
        if self.explanation == "paper_involved" and self.concern:
            fault = f", probably {cause}" if self.fault else ""
            what = "a hot spot" if self.fault in THERMAL_FAULTS else "a fault"
            return f"{what} that involves paper{fault}. {self.paper}. {figures}"
        if self.explanation == "paper_involved":
            return f"paper may be overheating. {figures}"
        if self.concern:
            named = f"probably {cause}" if self.fault else "too few gases were measured to name the fault"
            quiet = self.severity == "info" and not self.rises and all(map(self.run.is_known, self.unusual))
            return f"{named}{', with no sign that it is active' if quiet else ''}. {figures}"
        if self.hidden:
            return "the oil has evidently been degassed or changed, so this sample cannot show that all is well."
        if self.trace:
            found = amount(self.latest.found("c2h2"))
            return f"no sign of a fault in the oil. Acetylene is {found} ppm, which is within laboratories' scatter."
        if figures:
            return f"no sign of a fault in the oil. {figures}"
        return "the gases measured are within the levels typical of units in service."

    def action(self) -> str:
        if self.explanation == "tap_changer_leak" and self.severity == "warning":
            return _TELL_LEAK_FROM_ARCING
        if self.explanation == "paper_involved":
            return f"{ACTIONS[self.severity]} {_SPARE_THE_PAPER}"
        if self.severity == "info" and self.to_confirm:
            return f"{RECORD_TREATMENT} {_CONFIRM}" if self.hidden else _CONFIRM
        return ACTIONS[self.severity]

    def notes(self) -> list[str]:
        """What the auxiliary ratios of IEC 60599 add, where their gases are high enough to mean something."""
        ppm, high = self.ppm, {exceedance.gas for exceedance in self.screening.exceeded}
        notes = []
        if self.explanation == "paper_involved":
            notes.append(f"{self.paper}: paper is probably involved in the fault.")
        elif "co" in ppm and ppm.get("co2", 0) > max(explanations.MUCH_CO2, explanations.MILD_RATIO * ppm["co"]):
            oxides = ppm["co2"] / ppm["co"]
            notes.append(f"CO2/CO is {oxides:.0f}, with much CO2: mild overheating of paper, or oxidation of the oil.")
        if "c2h2" in high and self.unit.tap_changer_shares_oil:
            notes.append(
                f"The tap changer shares this oil, and can slowly add {TAP_CHANGER_ACETYLENE} ppm of acetylene."
            )
        elif "c2h2" in self.unusual and ppm["c2h2"] > explanations.LEAK_RATIO * ppm.get("h2", float("inf")):
            notes.append("Acetylene is over twice the hydrogen: check for oil or gas leaking in from the tap changer.")
        if self.norms.low_oxygen and not self.unit.sealed and self.unit.fluid == "mineral":
            notes.append("Oxygen is low. If the unit breathes freely, its oil or paper is oxidising quickly.")
        if self.treated:
            notes.append("Most gases have fallen to a third or less: the oil was treated, or the bottle leaked.")
        return notes
