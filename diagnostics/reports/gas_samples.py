"""Laboratory gas samples as evidence: which contradict the unit's history, and which symptoms each one shows."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from diagnostics.findings import Finding
from diagnostics.gas.bushing import times_typical
from diagnostics.gas.episodes import held_ppm
from diagnostics.gas.growth import Run
from diagnostics.gas.laboratory import Assessment, assess
from diagnostics.gas.sample import BEYOND_ERROR, FAULT_GASES, JUDGED_GASES, GasSample, amount, gas_name
from diagnostics.gas.trend import RULES
from diagnostics.reports.codes import (
    ABNORMAL,
    BUSHING,
    FAR,
    GAS_FAMILIES,
    LEAKED_GAS,
    NORMAL,
    PROVEN,
    SCORCHED_PAPER,
    TAP_CHANGER_GAS,
)
from diagnostics.reports.quantities import Report
from diagnostics.reports.symptoms import CARBON, Result
from diagnostics.series import DAY, YEAR
from diagnostics.unit import Unit

# A threefold change is far outside the 15 % by which laboratories differ, provided that the larger value reaches these
# levels (ppm). Over a longer gap than this, a unit can gas or breathe that much with nothing amiss in the sample.
CONTRADICTION_FACTOR = 3
CONTRADICTION_LEVELS = {"c2h2": 5, "c2h4": 60, "h2": 100, "ch4": 80, "c2h6": 80}
CONTRADICTION_GAP = 2 * YEAR
RESAMPLE_AFTER = {"rose": 7 * DAY, "fell": 30 * DAY}

SAMPLES_WEIGHED = 36  # three times as many as a rise can rest on
# The learned verdict overrules the three-ratio code about a family of faults where it is this sure either way.
VERDICT_RULES_IN, VERDICT_RULES_OUT = 0.7, 0.1
CLEAR_FAULT = 0.9  # assumed: the probability of a fault at which a warning counts as FAR
LARGE_RISE = 3  # times the least rise that makes a monitor alert
SAME_EPISODE = 90 * DAY  # how long before a monitor's alert a sample may have been taken, and still bear it out

MONITOR, BUSHING_GAS = "monitor", "bushing_gases"
_KEY_GASES = {"m7": ("h2", "c2h2"), "m9": ("ch4", "c2h6", "c2h4")}
_PATTERNS = {
    ("m7", "tap_changer_leak"): (LEAKED_GAS, "Acetylene has crept in while hydrogen stayed low"),
    ("m9", "paper_involved"): (SCORCHED_PAPER, "Carbon oxides or furans show that paper is involved"),
}
_NO_PATTERN = {"m7": "The gases show no discharge", "m9": "The gases show no overheating"}


@dataclass
class Doubt:
    """Why a sample is suspect."""

    report: int
    sample: GasSample
    direction: str  # "rose" or "fell"
    reason: str
    resample_by: int | None  # None once a later sample has been taken


class GasTrack:
    """Follows one unit's samples, oldest first."""

    def __init__(self, unit: Unit, brief: bool = False) -> None:
        self.unit, self.brief = unit, brief
        self.tank: list[GasSample] = []  # all that were judged, as the methods pass over spoiled bottles themselves
        self.trusted: list[GasSample] = []  # those not in doubt, since the last degassing
        self.doubts: dict[int, Doubt] = {}  # by report
        self.pending: Doubt | None = None  # the doubt on the newest sample
        self.tap_changer: list[GasSample] = []  # of its own compartment, since its last repair
        self._neighbours: list[GasSample] = []
        self._is_afresh = False

    def compare_with(self, reports: Iterable[Report]) -> None:
        """Each sample of the tank is weighed beside the nearest of the tap changer, even one that was taken later."""
        taken = (r.gas_sample for r in reports if r.compartment == "tap_changer" and r.review != "rejected")
        self._neighbours = [sample for sample in taken if sample and "c2h2" in sample.ppm]

    @property
    def samples(self) -> list[GasSample]:
        """The samples that count towards changes and rates."""
        return [] if self._is_afresh else Run.of(self.tank[-SAMPLES_WEIGHED:]).samples

    @property
    def levels(self) -> dict[str, float]:
        """Each gas in ppm on the last day that it was measured. A suspect fall is not believed."""
        rose = [self.pending.sample] if self.pending and self.pending.direction == "rose" else []
        dated = sorted((s.time or 0, s.found(gas), gas) for s in (*self.trusted, *rose) for gas in s.ppm)
        return {gas: ppm for _, ppm, gas in dated if gas in JUDGED_GASES}

    def restart(self, treated: int | None = None) -> None:
        """Rates start afresh. A sudden fall on the day that the oil was `treated` is the new oil's first sample."""
        doubt = self._close_doubt()
        is_new_oil = doubt and doubt.direction == "fell" and doubt.sample.time == treated
        self.trusted, self._is_afresh = [], not is_new_oil
        if doubt and is_new_oil:
            self.trusted = [self.doubts.pop(doubt.report).sample]
            self.tank = [replace(s, degassed=True) if s is doubt.sample else s for s in self.tank]

    def add(self, report: Report, sample: GasSample) -> Assessment:
        """A suspect sample is judged like any other. Only a later day's fault gases can bear it out, or refute it."""
        is_repeat = bool(self.tank) and self.tank[-1].degassed and self.tank[-1].time == sample.time
        if self._is_afresh or is_repeat or "furan_2fal" in report.values:
            sample = replace(sample, degassed=self._is_afresh or is_repeat, furan_2fal=report.levels.get("furan_2fal"))
        comparable = (other for other in reversed(self.trusted) if other.has_fault_gases)
        doubt = _doubt(last, sample, report) if (last := next(comparable, None)) else None
        earlier = self.pending
        settles = bool(earlier and earlier.sample.time != sample.time and sample.has_fault_gases)
        if settles and doubt and earlier and doubt.direction == earlier.direction:
            self.trusted.append(self.doubts.pop(earlier.report).sample)
            self.trusted.sort(key=_time)
            doubt = None
        before = [other for other in self.tank[-SAMPLES_WEIGHED:] if other.time != sample.time]
        nearest = sorted(self._neighbours, key=lambda other: (abs(_time(other) - report.time), other.found("c2h2")))
        assessment = assess(self.unit, [*nearest[:1], *before, sample], brief=self.brief)
        if assessment.status is None:
            return assessment
        self.tank.append(sample)
        self._is_afresh = False
        if settles:
            self._close_doubt()
        if doubt and report.review != "confirmed":
            self.doubts[report.id] = doubt
            self.pending = self.pending or doubt
        else:
            self.trusted.append(sample)
        return assessment

    def _close_doubt(self) -> Doubt | None:
        closed, self.pending = self.pending, None
        if closed:
            closed.resample_by = None
        return closed


def _time(sample: GasSample) -> int:
    return sample.time or 0


def _doubt(before: GasSample, sample: GasSample, report: Report) -> Doubt | None:
    if report.time - (before.time or 0) > CONTRADICTION_GAP:
        return None
    for gas, level in CONTRADICTION_LEVELS.items():
        if gas in before.ppm and gas in sample.ppm:
            old, new = before.found(gas), sample.found(gas)
            if max(old, new) >= max(level, CONTRADICTION_FACTOR * min(old, new)):
                direction = "rose" if new > old else "fell"
                reason = f"{gas_name(gas).capitalize()} {direction} from {amount(old)} to {amount(new)} ppm"
                reason += "." if new > old else " with no degassing on record."
                return Doubt(report.id, sample, direction, reason, report.time + RESAMPLE_AFTER[direction])
    return None


def gas_results(report: Report, gas: Assessment, followed: Container[str] = ()) -> list[Result]:
    """The discharge and overheating symptoms, and overheating paper where carbon oxides alone call for an alert.

    An incomplete sample shows no symptom to be absent, except those `followed`, which as few gases showed before.
    """
    severity = gas.severity or "info"
    clear = gas.status == 3 and severity == "warning" and (gas.fault_probability or 0) >= CLEAR_FAULT
    grade = PROVEN if severity == "critical" else FAR if clear else ABNORMAL
    results = []
    for symptom, shown in _families_shown(gas).items():
        if shown:
            kinds = _kinds(symptom, gas.probabilities)
            result = Result(symptom, symptom, grade, report.time, gas.summary.rstrip("."), severity, report.id, kinds)
            risen = any(rise.kind in ("held", "climb") and rise.gas in _KEY_GASES[symptom] for rise in gas.rises)
            results.append(_confirmed(result, "Two samples confirm a rise") if risen else result)
        elif shown is not None or (symptom in followed and not gas.concern):
            results.append(Result(symptom, symptom, NORMAL, report.time, _NO_PATTERN[symptom], "info", report.id))
    if severity != "info" and not gas.concern:
        text = gas.summary.rstrip(".")
        results.append(Result(CARBON, "m6", ABNORMAL, report.time, text, severity, report.id, rising=True))
    return results


def with_one_for_carbon(report: Report, results: Sequence[Result], is_followed: bool) -> list[Result]:
    """The ratio of the carbon oxides grades them for the ranking, but only their history decides on an alert.

    Where they have been abnormal (`is_followed`), a sample that gives no ratio can still show that to be over.
    """
    others = [result for result in results if result.check != CARBON]
    if alert := next((result for result in results if result.check == CARBON and result.rising), None):
        return [*others, alert]
    ratios = [r if r.severity == "info" else replace(r, severity="info") for r in results if r.check == CARBON]
    if not ratios and is_followed and "co" in report.values and report.compartment == "main":
        ratios = [Result(CARBON, "m6", NORMAL, report.time, "Carbon monoxide is not rising", "info", report.id)]
    return [*others, *sorted(ratios, key=lambda result: result.grade)[-1:]]


def pattern_of(result: Result, gas: Assessment) -> Result | None:
    """What sets abnormal gases apart from others of their family: a leak from the tap changer, or paper in the heat."""
    node, text = _PATTERNS.get((result.node, gas.explanation or ""), ("", ""))
    return Result(result.check, node, FAR, result.time, text, report=result.report) if node and result.grade else None


def tap_changer_result(report: Report, gas: Assessment) -> Result:
    """The symptom that the assessment of a tap changer's own oil shows: FAR if it is critical."""
    severity = gas.severity or "info"
    grade = FAR if severity == "critical" else ABNORMAL if gas.concern else NORMAL
    return Result(TAP_CHANGER_GAS, TAP_CHANGER_GAS, grade, report.time, gas.summary.rstrip("."), severity, report.id)


def bushing_result(report: Report, sample: GasSample, gas: Assessment) -> Result:
    """Never FAR, as one bottle proves no defect."""
    grade, text, severity = ABNORMAL if gas.severity else NORMAL, gas.summary.rstrip("."), gas.severity or "info"
    excess = max(times_typical(sample).values())
    return Result(BUSHING_GAS, BUSHING, grade, report.time, text, severity, report.id, excess=excess)


def monitor_result(finding: Finding) -> Result | None:
    """What an online monitor's alert shows. Monitors do raise false warnings, so only much new gas makes it FAR."""
    fault, gases = finding.evidence.get("fault"), set(finding.evidence.get("gases", ()))
    for symptom, family in GAS_FAMILIES.items():
        if fault in family or (not fault and gases.intersection(_KEY_GASES[symptom])):
            grade = PROVEN if finding.severity == "critical" else FAR if _is_large_rise(finding) else ABNORMAL
            text = f"Online monitor: {finding.summary.rstrip('.')}"
            kinds = _kinds(symptom, finding.evidence.get("probabilities", {}))
            rising, ended = finding.type == "rise", finding.cleared is not None
            return Result(MONITOR, symptom, grade, finding.raised, text, kinds=kinds, rising=rising, ended=ended)
    return None


def corroborate(result: Result, observed: Sequence[Result]) -> Result:
    """A laboratory's warning and a monitor's rise of the same family confirm each other, as they share no error."""
    rises = (seen for seen in observed if seen.rising and seen.node == result.node)
    if result.severity != "info" and any(result.time >= seen.time - SAME_EPISODE for seen in rises):
        return _confirmed(result, "The online monitor confirms a rise")
    return result


def _confirmed(result: Result, how: str) -> Result:
    return replace(result, grade=PROVEN, confirmation=how)


def _is_large_rise(finding: Finding) -> bool:
    now = held_ppm(finding.evidence)
    return any(
        now[gas] >= max(BEYOND_ERROR * before, before + LARGE_RISE * RULES[gas].least_rise)
        for gas, before in finding.evidence.get("before", {}).items()
        if gas in FAULT_GASES
    )


def _kinds(symptom: str, probabilities: Mapping[str, float]) -> tuple[float, ...]:
    """The verdict within one family, in twentieths so that units share the network's cached answers."""
    chances = [probabilities.get(fault, 0) for fault in GAS_FAMILIES[symptom]]
    return tuple(round(20 * chance / sum(chances)) / 20 for chance in chances) if any(chances) else ()


def _families_shown(gas: Assessment) -> dict[str, bool | None]:
    """Gases that give concern always show the family of the verdict or, if too few for one, of their key gases."""
    shown = {"m7": gas.discharge, "m9": gas.overheating}
    if not gas.concern:
        return shown
    if gas.explanation == "tap_changer_leak":
        return {"m7": True, "m9": False}
    if gas.fault:
        for symptom, family in GAS_FAMILIES.items():
            chance = sum(gas.probabilities[fault] for fault in family)
            if not VERDICT_RULES_OUT < chance < VERDICT_RULES_IN:
                shown[symptom] = chance >= VERDICT_RULES_IN
        return shown | {symptom: True for symptom, family in GAS_FAMILIES.items() if gas.fault in family}
    high = {exceedance.gas for exceedance in gas.exceeded}
    return {symptom: True if high.intersection(_KEY_GASES[symptom]) else None for symptom in shown}
