"""One assessment of a unit's laboratory samples: the IEEE status, the classical methods and the learned verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from diagnostics.findings import Severity
from diagnostics.gas import ieee, ratios
from diagnostics.gas.ieee import Exceedance
from diagnostics.gas.methods import METHODS, compare
from diagnostics.gas.sample import (
    FAULT_GASES,
    FAULT_NAMES,
    JUDGED_GASES,
    LABORATORY_ERROR,
    TAP_CHANGER_ACETYLENE,
    GasSample,
    why_not_judged,
)
from diagnostics.gas.trend import SHARED_OIL_ACETYLENE
from diagnostics.gas.verdict import FAULT_THRESHOLD, MODEL, Network, shipped
from diagnostics.series import YEAR
from diagnostics.unit import Unit

# Gassing that cannot wait for another sample, in ppm. The standard names the ethane level and the ethylene rise as
# extreme. The acetylene level was the worst condition of its 2008 edition; the other figures are our own.
EXTREME_LEVELS = {"h2": 1800, "ch4": 1000, "c2h6": 1000, "c2h4": 1000, "c2h2": 35}
EXTREME_CHANGES = {"c2h4": 200, "c2h2": 10}

# The gas that a summary quotes for a fault, if it is over a limit.
KEY_GASES: dict[str | None, tuple[str, ...]] = {"PD": ("h2",), "D1": ("c2h2",), "D2": ("c2h2",), "T3": ("c2h4",)}

_NO_FAULT = "no sign of a fault in the oil"
ACTIONS: dict[Severity | None, str] = {
    None: "Keep to routine sampling.",
    "info": "Sample more often, and watch the trend.",
    "warning": "Take another sample within a week. Avoid overload, and plan electrical tests if it confirms this one.",
    "critical": "Call a transformer specialist today, and resample at once. Be ready to unload or switch out the unit.",
}


@dataclass(frozen=True)
class Assessment:
    status: int | None = None  # IEEE C57.104-2019; None when the sample is not judged
    not_judged: str = ""
    reasons: list[str] = field(default_factory=list)
    exceeded: list[Exceedance] = field(default_factory=list)
    rates: dict[str, float] = field(default_factory=dict)  # ppm a year
    concern: bool = False  # the gases show a fault, even if too few were measured to name it
    fault: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)  # given that there is a fault
    fault_probability: float | None = None
    methods: dict[str, str | None] = field(default_factory=lambda: dict.fromkeys(METHODS))
    three_ratio_code: str | None = None
    discharge: bool | None = None  # by the three-ratio code; None where it cannot be had
    overheating: bool | None = None
    severity: Severity | None = None
    notes: list[str] = field(default_factory=list)
    summary: str = ""
    action: str = ""
    model: str = MODEL

    def as_json(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Assessment":
        return msgspec.convert(stored, cls)


def assess(unit: Unit, samples: Sequence[GasSample], network: Network | None = None) -> Assessment:
    """Judges the last sample. Those before it, oldest first and since the last degassing, give changes and rates."""
    if why := why_not_judged(unit) or _why_not_this_sample(samples):
        return Assessment(not_judged=why, summary=why)
    latest = samples[-1]
    screening = ieee.screen(unit, [sample for sample in samples if not sample.tap_changer])
    ppm = latest.for_ratios()
    telling = _telling_gases(unit, samples)
    verdict = (network or shipped()).verdict(telling)
    signs = [exceedance for exceedance in screening.exceeded if exceedance.gas in telling]
    looks_faulty = verdict is not None and verdict.fault_probability >= FAULT_THRESHOLD
    concern = any(sign.test == "level_95" or looks_faulty for sign in signs)
    fault = verdict.fault if concern and verdict else None
    methods = compare(ppm) if concern else dict.fromkeys(METHODS)
    complete = all(gas in ppm for gas in FAULT_GASES)
    severity = _severity(screening, signs, fault) if concern else _severity_without_fault(screening)
    return Assessment(
        status=screening.status,
        reasons=[str(exceedance) for exceedance in screening.exceeded],
        exceeded=screening.exceeded,
        rates=screening.rates,
        concern=concern,
        fault=fault,
        probabilities=verdict.probabilities if verdict else {},
        fault_probability=verdict.fault_probability if verdict else None,
        methods=methods,
        three_ratio_code=ratios.three_ratio_code(ppm) if concern and complete else None,
        discharge=methods["three_ratio"] in ("PD", "D1", "D2", "DT") if complete else None,
        overheating=methods["three_ratio"] in ("T1", "T2", "T3", "DT") if complete else None,
        severity=severity,
        notes=_notes(unit, latest, screening, concern),
        summary=_summary(screening, signs, concern, fault, verdict.probabilities if verdict else {}),
        action=ACTIONS[severity],
    )


def _why_not_this_sample(samples: Sequence[GasSample]) -> str:
    if not samples or not any(gas in samples[-1].ppm for gas in JUDGED_GASES):
        return "No dissolved gases were measured."
    if samples[-1].tap_changer:
        return "A tap changer arcs by design, so its oil is not judged by the rules for a main tank."
    return ""


def _is_from_tap_changer(samples: Sequence[GasSample]) -> bool:
    """Whether a tap changer in the same oil accounts for the acetylene. It makes its gas slowly, never in a jump."""
    latest = samples[-1]
    if "c2h2" not in latest.ppm:
        return True
    earlier = [sample for sample in samples[:-1] if "c2h2" in sample.ppm and not sample.tap_changer]
    allowed: float = TAP_CHANGER_ACETYLENE
    if earlier and earlier[-1].time is not None and latest.time is not None:
        made = SHARED_OIL_ACETYLENE.ppm_per_year * (latest.time - earlier[-1].time) / YEAR
        allowed = min(allowed, earlier[-1].ppm["c2h2"] * (1 + 2 * LABORATORY_ERROR) + made + EXTREME_CHANGES["c2h2"])
    return latest.found("c2h2") <= allowed


def _telling_gases(unit: Unit, samples: Sequence[GasSample]) -> dict[str, float]:
    """The last sample's fault gases, without acetylene that is the tap changer's."""
    ppm, excused = samples[-1].for_ratios(), unit.tap_changer_shares_oil and _is_from_tap_changer(samples)
    return {gas: ppm[gas] for gas in FAULT_GASES if gas in ppm and not (excused and gas == "c2h2")}


def _severity(screening: ieee.Screening, signs: Sequence[Exceedance], fault: str | None) -> Severity:
    rising = any(sign.is_rise for sign in signs)
    steady = not rising and all(sign.gas in screening.rates for sign in signs)
    extremes = {"level_95": EXTREME_LEVELS, "change": EXTREME_CHANGES}
    if any(sign.value >= extremes.get(sign.test, {}).get(sign.gas, float("inf")) for sign in signs):
        return "warning" if steady else "critical"
    if rising or fault in ("D1", "D2"):
        return "warning"
    return "warning" if not steady and any(sign.status == 3 for sign in signs) else "info"


def _severity_without_fault(screening: ieee.Screening) -> Severity | None:
    """Carbon oxides that are both high and rising mean that paper is overheating, though they name no fault."""
    failed = {(exceedance.gas, exceedance.test) for exceedance in screening.exceeded}
    if any({(gas, "level_95"), (gas, "change")} <= failed for gas in ("co", "co2")):
        return "warning"
    return "info" if failed else None


def _summary(
    screening: ieee.Screening,
    signs: Sequence[Exceedance],
    concern: bool,
    fault: str | None,
    probabilities: Mapping[str, float],
) -> str:
    if not screening.exceeded:
        return "Gas status 1: the gases measured are within the levels typical of units in service."
    key_signs = [sign for sign in signs if sign.gas in KEY_GASES.get(fault, FAULT_GASES)]
    candidates = (key_signs or signs) if concern else screening.exceeded
    worst = max(candidates, key=lambda sign: (sign.status, not sign.is_rise, sign.value / max(sign.limit, 1)))
    if fault:
        reading = f"probably {FAULT_NAMES[fault]} ({fault}, {100 * probabilities[fault]:.0f} %)"
    elif concern:
        reading = "too few gases were measured to name the fault"
    else:
        reading = "paper may be overheating" if _severity_without_fault(screening) == "warning" else _NO_FAULT
    return f"Gas status {screening.status}: {reading}. {worst}"


def _notes(unit: Unit, sample: GasSample, screening: ieee.Screening, concern: bool) -> list[str]:
    """What the auxiliary ratios of IEC 60599 add, where their gases are high enough to mean something."""
    ppm, high = sample.for_ratios(), {exceedance.gas for exceedance in screening.exceeded}
    notes = []
    if "co" in ppm and "co2" in ppm:
        oxides = ppm["co2"] / ppm["co"]
        if oxides < 3 and concern and "co" in high:
            notes.append(f"CO2/CO is {oxides:.1f}, below 3: paper is probably involved in the fault.")
        elif oxides > 10 and ppm["co2"] > 10_000:
            notes.append(f"CO2/CO is {oxides:.0f}, with much CO2: mild overheating of paper, or oxidation of the oil.")
    if "c2h2" in high and unit.tap_changer_shares_oil:
        notes.append(f"The tap changer shares this oil, and can slowly add {TAP_CHANGER_ACETYLENE} ppm of acetylene.")
    elif "c2h2" in high and "h2" in ppm and ppm["c2h2"] > 2 * ppm["h2"]:
        notes.append("Acetylene is over twice the hydrogen: check for oil or gas leaking in from the tap changer.")
    if screening.norms.low_oxygen and not unit.sealed:
        notes.append("Oxygen is low. If the unit breathes freely, its oil or paper is oxidising quickly.")
    return notes
