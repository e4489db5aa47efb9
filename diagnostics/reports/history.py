"""Evidence over time: which of a unit's results still stand after later tests, oil treatment and repairs."""

from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field, replace

from diagnostics.findings import SEVERITY_RANK
from diagnostics.gas import bushing, tap_changer
from diagnostics.gas.assessment import Assessment
from diagnostics.gas.explanations import STRAY_GASES
from diagnostics.gas.growth import RISE_STANDS
from diagnostics.gas.sample import FAULT_GASES, JUDGED_GASES, GasSample, why_not_judged
from diagnostics.reports.codes import (
    ABNORMAL,
    BUSHING,
    FAULT_INSIDE,
    FURANS,
    GAS_FAMILIES,
    GAS_SYMPTOMS,
    LIGHTNING,
    NORMAL,
    TAP_CHANGER_GAS,
)
from diagnostics.reports.confirmation import LEFT_OVER, TIME_TO_SHOW, Confirmation
from diagnostics.reports.events import Event, explains, in_order, is_unordered, split, usually_shows
from diagnostics.reports.gas_samples import (
    BUSHING_GAS,
    GasTrack,
    bushing_result,
    corroborate,
    gas_results,
    pattern_of,
    tap_changer_result,
    with_one_for_carbon,
)
from diagnostics.reports.limits import Overrides
from diagnostics.reports.quantities import ELECTRICAL, SYMPTOM_OF, Report
from diagnostics.reports.symptoms import CARBON, Grader, Result
from diagnostics.series import DAY, YEAR
from diagnostics.unit import Unit

# Days on which a milder gas sample was taken, before it replaces a critical one. Degassed oil is clean whatever the
# state of the unit, so unless the fault was repaired it must stay so through a year's loads.
SAMPLES_TO_CLEAR = 2
SAMPLES_TO_CLEAR_DEGASSED, TIME_TO_CLEAR_DEGASSED = 3, YEAR
# So soon after a warning, a sample that has lost most of its gas is as likely to be the wrong one of the two.
RESAMPLED_WITHIN = 90 * DAY
# An acute fault does not stay in service this long, so one milder sample after it counts as it would after a warning.
ACUTE_FOR = 2 * YEAR
# A normal result cannot speak against a fault that first showed more than this long after it.
NORMAL_HOLDS = 90 * DAY

# What explains one gas symptom explains these too: an arc also heats oil, and any hot fault can scorch paper.
_ALSO_EXPLAINS = {"m7": GAS_SYMPTOMS, "m9": ("m9", "m6"), "m6": ("m6",)}

FOUND = "Found by inspection"


@dataclass
class Held:
    """The result that stands for one check, and what has happened to it."""

    result: Result
    onset: int  # when the check reached this grade
    clock: int | None = None  # the time of day of the result
    episode: list[Result] = field(default_factory=list)  # its abnormal results since it was last normal
    milder: list[Result] = field(default_factory=list)  # later results, not yet enough to replace it
    work: Event | None = None  # of a gas symptom: the latest repair or degassing since it began
    awaits_sample: bool = False  # none has been taken since the day of that work
    returned: Result | None = None  # the newest sample since that work, if it calls for an alert


@dataclass(frozen=True)
class Retest:
    """An abnormal result that work has put an end to, and that no test has checked since."""

    result: Result
    work: Event


class History:
    """Replays one unit's reports and events. Rejected reports do not count, and nor does the order of entry."""

    def __init__(
        self,
        unit: Unit,
        reports: Iterable[Report] = (),
        events: Iterable[Event] = (),
        limits: Overrides | None = None,
        brief: bool = False,
    ) -> None:
        """`brief` is as for `laboratory.assess`: the same results and findings, for when no assessment is shown."""
        self.unit = unit
        self.gases = GasTrack(unit, brief)
        self.assessments: dict[int, Assessment] = {}  # by report
        self.results: dict[int, list[Result]] = {}  # by report
        self.found: list[Result] = []  # by inspections
        self.held: dict[str, Held] = {}  # by check
        self.retests: list[Retest] = []
        self.confirmation: Confirmation | None = None  # of the repair that explains the gases
        self._grader = Grader(unit, limits or {})
        self.events = list(events)
        self._reports: list[Report] = []  # less the values that work has put an end to
        self._samples: dict[int, GasSample] = {}  # those judged, by report
        self._degassed: int | None = None
        self.reports = [report for report in reports if report.review != "rejected"]  # that it was made from
        self.gases.compare_with(self.reports)
        for entry in in_order(self.reports, self.events):
            self.add(entry)

    def add(self, entry: Report | Event) -> None:
        """Takes the next report or event in order of time."""
        if isinstance(entry, Event):
            self._apply(entry)
        elif entry.review != "rejected":
            self._read(entry)

    def standing(self, observed: Iterable[Result] = ()) -> list[Result]:
        """What counts now. `observed` adds what was seen outside reports, unless it has since been answered."""
        unanswered = [seen for seen in observed if not self._is_answered(seen)]
        held = [*self.held.values(), *(Held(seen, seen.time) for seen in unanswered)]
        onsets = [item.onset for item in held if item.result.grade and item.result.node.startswith("m")]
        stand = [
            corroborate(item.result, unanswered) if unanswered else item.result
            for item in held
            if item.result.grade or all(item.result.time >= t - NORMAL_HOLDS for t in onsets)
        ]
        return stand + [pattern for result in stand if (pattern := self.pattern_of(result))]

    def pattern_of(self, result: Result) -> Result | None:
        """The sign of a leak or of scorched paper that qualifies a laboratory's abnormal gases, if there is one."""
        gas = None if result.report is None else self.assessments.get(result.report)
        return pattern_of(result, gas) if gas else None

    @property
    def stray_gases(self) -> tuple[str, ...]:
        """The gases that the oil is giving off by itself, which say nothing of the unit's health."""
        return STRAY_GASES if self.gas and self.gas.explanation == "stray_gassing" else ()

    @property
    def gas(self) -> Assessment | None:
        """The assessment that speaks for the main tank: the newest, unless a graver one still stands."""
        return None if (report := self._gas_report()) is None else self.assessments[report]

    @property
    def gas_sample(self) -> GasSample | None:
        """The sample that `gas` judges."""
        return None if (report := self._gas_report()) is None else self._samples[report]

    @property
    def current_reports(self) -> list[Report]:
        """The reports as they still count, oldest first, and within a day the one with the gravest results last.

        Gone are the results of oil since treated, and tests of what has since been repaired. Gases stay until a sample
        follows them. The electrical tests of a tap changer's report are a report on the main tank.
        """

        def place(report: Report) -> tuple:
            stands = [held.result.weight for held in self.held.values() if held.result.report == report.id]
            gas = self._gas_rank(report.id) if report.id in self._samples else -1
            return report.time, gas, max(stands, default=(-1, -1)), report.clock or 0

        return sorted((report for report in self._reports if report.values), key=place)

    @property
    def newest_gas(self) -> tuple[int, GasSample] | None:
        """The report and sample that last measured fault gases in the main tank."""
        full = [item for item in self._samples.items() if item[1].has_fault_gases]
        return max(full, key=lambda item: (item[1].time, self._gas_rank(item[0])), default=None)

    @property
    def needs_follow_up(self) -> Event | None:
        """The repair, if the only samples since were taken too soon to show that it has worked."""
        check = self.confirmation
        return check.repair if check and 0 < check.sampled - check.repair.time < TIME_TO_SHOW else None

    def levels_of(self, result: Result) -> dict[str, float]:
        """The gases, in ppm, of the report that gave a result."""
        reports = (report for report in self._reports if report.id == result.report)
        return {gas: ppm for report in reports for gas, ppm in report.levels.items() if gas in JUDGED_GASES}

    def work_beside(self, result: Result) -> Event | None:
        """Work on the day of a result that is taken to follow it only for want of their times."""
        reports = (report for report in self._reports if report.id == result.report)
        return next((work for report in reports for work in self.events if is_unordered(report, work)), None)

    def _gas_rank(self, report: int) -> int:
        severity = self.assessments[report].severity
        return 1 + SEVERITY_RANK[severity] if severity else 0

    def _gas_report(self) -> int | None:
        """A sample with no fault gases speaks only for what it holds, so the last full one competes with it."""
        samples = self._samples
        full = {report: sample for report, sample in samples.items() if sample.has_fault_gases}
        days = {max(sample.time or 0 for sample in group.values()) for group in (samples, full) if group}
        standing = {held.result.report for held in self._held_gases()}
        rivals = [report for report, sample in samples.items() if sample.time in days or report in standing]
        return max(rivals, key=lambda r: (self._gas_rank(r), r in full, samples[r].time), default=None)

    def _held_gases(self) -> list[Held]:
        return [held for held in self.held.values() if held.result.grade and held.result.node in GAS_SYMPTOMS]

    def _is_answered(self, seen: Result) -> bool:
        """By a repair that the monitor or a sample has borne out, or by clean samples of untreated oil."""
        results = (result for results in self.results.values() for result in results)
        later = [r for r in results if r.node == seen.node and r.time > seen.time and not r.grade]
        for repair in (event for event in self.events if event.kind == "repair" and seen.time < event.time + DAY):
            borne_out = seen.ended or any(result.time > repair.time for result in later)
            if borne_out and any(explains(fault, seen, seen.node == FAULT_INSIDE) for fault in repair.faults):
                return True
        return self._gas_has_cleared(Held(seen, seen.time, milder=later))

    def _read(self, report: Report) -> None:
        if report.compartment == "bushing":  # only its gases, and the bushings' own electrical tests, are judged
            self._read_bushing(report)
            own, _ = split(report, [name for name, node in SYMPTOM_OF.items() if node == BUSHING])
            report = replace(own, compartment="main")
        if report.compartment == "main":
            self._reports.append(report)
        else:
            electrical, oil = split(report, ELECTRICAL)
            self._reports += [replace(electrical, compartment="main"), oil]
        results = self._grader.grade(report)
        if sample := report.gas_sample:
            results += (self._read_tap_changer if sample.tap_changer else self._read_gases)(report, sample)
        results = with_one_for_carbon(report, results, CARBON in self.held)
        self.results.setdefault(report.id, []).extend(results)
        if self.retests:
            names = report.values.keys() if report.compartment == "main" else report.values.keys() & ELECTRICAL
            tested = {SYMPTOM_OF.get(name) for name in names}
            self.retests = [retest for retest in self.retests if retest.result.node not in tested]
        for result in results:
            self._hold(result, report.clock)

    def _read_bushing(self, report: Report) -> None:
        if sample := replace(report, compartment="main").gas_sample:
            gas = self.assessments[report.id] = bushing.assess(sample)
            if not gas.not_judged:
                result = bushing_result(report, sample, gas)
                self.results.setdefault(report.id, []).append(result)
                self.retests = [retest for retest in self.retests if retest.result.check != BUSHING_GAS]
                self._hold(result, report.clock)

    def _read_tap_changer(self, report: Report, sample: GasSample) -> list[Result]:
        if why := why_not_judged(self.unit):
            self.assessments[report.id] = Assessment(not_judged=why, summary=why)
            return []
        before = [other for other in self.gases.tap_changer if other.time != sample.time]
        gas = self.assessments[report.id] = tap_changer.assess([*before, sample])
        if gas.not_judged:
            return []
        self.gases.tap_changer.append(sample)
        return [tap_changer_result(report, gas)]

    def _read_gases(self, report: Report, sample: GasSample) -> list[Result]:
        check = self.confirmation if sample.has_fault_gases else None
        risen = bool(check and check.has_risen(sample))
        if check and not (risen or check.restarted):
            check.restarted = True
            self.gases.restart()
        gas = self.gases.add(report, sample)
        is_left_over = bool(check and check.read(sample) and gas.concern)
        if check and is_left_over:
            gas = check.left_over(gas)
        elif risen and gas.severity in ("warning", "critical"):
            self.confirmation = None
        self.assessments[report.id] = gas
        if gas.status is None:
            return []
        self._samples[report.id] = sample
        results = gas_results(report, gas, self._followed_by(sample))
        if is_left_over and gas.severity == "info":
            return [replace(r, grade=NORMAL, text=LEFT_OVER, kinds=()) if r.grade else r for r in results]
        return [replace(result, left_over=True) for result in results] if is_left_over else results

    def _followed_by(self, sample: GasSample) -> set[str]:
        """The abnormal gas symptoms that rest on no fault gas that this sample lacks."""
        shown = {held.result.node: self._samples.get(held.result.report or 0) for held in self._held_gases()}
        return {node for node, old in shown.items() if old and old.ppm.keys() & FAULT_GASES <= sample.ppm.keys()}

    def _hold(self, result: Result, clock: int | None = None) -> None:
        held = self.held.get(result.check)
        if held is None:
            self.held[result.check] = Held(result, result.time, clock, [result] if result.grade else [])
            return
        is_repaired = held.work is not None and held.result.time <= held.work.time
        is_coked = result.node == TAP_CHANGER_GAS and held.result.severity == "critical" and not is_repaired
        is_gas = result.node in GAS_SYMPTOMS or result.check == BUSHING_GAS or is_coked
        is_test = not is_gas and result.node != TAP_CHANGER_GAS
        is_later_that_day = is_test and clock is not None and held.clock is not None and clock > held.clock
        if held.work and result.time > held.work.time:
            held.awaits_sample = False
            held.returned = result if result.severity != "info" and not result.left_over else None
        if result.weight >= held.result.weight:
            held.onset = result.time if result.weight > held.result.weight else held.onset
            held.result, held.clock, held.milder = result, clock, []
        elif result.node == FURANS or not (result.time > held.result.time or is_later_that_day):
            pass  # oil treatment lowers furans, not the paper's age
        elif not is_gas or self._confirms_repair(held, result) or self._supersedes(held.result, result):
            held.result, held.clock, held.milder = result, clock, []
        else:
            held.milder.append(result)
            if self._gas_has_cleared(held):
                rivals = [r for r in held.milder[-SAMPLES_TO_CLEAR:] if not self._supersedes(r, result)]
                held.result = max([result, *rivals], key=lambda milder: milder.weight)
                held.milder = [] if held.result is result else [result]
        if not held.result.grade:
            held.episode, held.work, held.returned = [], None, None
        elif result.grade:
            held.episode.append(result)

    def _supersedes(self, earlier: Result, result: Result) -> bool:
        """Whether one milder sample is enough. Its assessment has weighed those before it, and recalls their rises."""
        if earlier.severity == "info" or (earlier.node == TAP_CHANGER_GAS and earlier.severity == "warning"):
            return True
        if earlier.severity == "critical" and self._is_acute(earlier, result.time):
            return False
        old, new = self._samples.get(earlier.report or 0), self._samples.get(result.report or 0)
        if not (old and new) or earlier.left_over or (old.ppm.keys() - new.ppm.keys()) & set(FAULT_GASES):
            return False
        was_rising = bool(self.assessments[earlier.report or 0].rises)
        is_soon = result.time - earlier.time <= (RISE_STANDS if was_rising else RESAMPLED_WITHIN)
        return not (is_soon and (self.assessments[result.report or 0].treated or self._is_degassed_since(earlier)))

    def _is_acute(self, critical: Result, now: int) -> bool:
        """Whether it is recent, or the oil has been degassed too lately to show that it is over."""
        is_fresh = self._is_degassed_since(critical) and now - (self._degassed or 0) < TIME_TO_CLEAR_DEGASSED
        return is_fresh or now - critical.time <= ACUTE_FOR

    def _is_degassed_since(self, result: Result) -> bool:
        return self._degassed is not None and self._degassed >= result.time

    def _confirms_repair(self, held: Held, result: Result) -> bool:
        check = self.confirmation
        if not (check and held.work and result.time > check.repair.time) or held.returned:
            return False
        return held.result.time <= check.repair.time or result.time in check.calm_days

    def _gas_has_cleared(self, held: Held) -> bool:
        days = {result.time for result in held.milder}
        if self._degassed is None or held.result.node == TAP_CHANGER_GAS or not self._is_degassed_since(held.result):
            # Two samples cannot both have been the wrong bottle, so gas that vanishes after them was taken out.
            is_sure = len({result.time for result in held.episode if result.severity == "critical"}) > 1
            treated = is_sure and any(self.assessments[result.report or 0].treated for result in held.milder)
            return len(days) >= SAMPLES_TO_CLEAR and not (
                treated and max(days) - held.result.time < TIME_TO_CLEAR_DEGASSED
            )
        since = [day - self._degassed for day in days if day >= self._degassed]
        return len(since) >= SAMPLES_TO_CLEAR_DEGASSED and max(since) >= TIME_TO_CLEAR_DEGASSED

    def _apply(self, event: Event) -> None:
        if event.kind == "lightning":
            self._hold(Result(LIGHTNING, LIGHTNING, ABNORMAL, event.time, "A lightning strike was logged"))
        elif event.kind == "inspection":
            for fault in event.faults:
                self.found.append(Result(fault, fault, ABNORMAL, event.time, FOUND, "warning"))
                self._hold(self.found[-1])
        else:
            for held in self._held_gases():
                held.work, held.awaits_sample, held.returned = event, True, None
            (self._repair if event.kind == "repair" else self._treat_oil)(event)

    def _treat_oil(self, event: Event) -> None:
        self._degassed = event.time
        self.gases.restart(treated=event.time)
        if self.confirmation:
            self.confirmation = Confirmation(self.confirmation.repair, self.gases.levels, restarted=True)
        renewed = event.renewed_oil_tests
        self._end(event, lambda result: result.check in renewed, renewed)

    def _repair(self, event: Event) -> None:
        """It ends the test results that it explains. Gases it only puts on trial, until a sample confirms it."""
        signs = [h.result for h in self.held.values() if h.result.grade and h.result.node not in GAS_SYMPTOMS]
        evident = {fault: any(usually_shows(fault, sign.node) for sign in signs) for fault in event.faults}

        def is_explained(result: Result) -> bool:
            return any(explains(fault, result, evident[fault]) for fault in event.faults)

        gases = [held.result for held in self._held_gases()]
        explained = [result for result in gases if is_explained(result)]
        covered = {node for result in explained for node in _ALSO_EXPLAINS[result.node]}
        if explained and all(result.node in covered for result in gases if result.node in GAS_FAMILIES):
            self.confirmation = Confirmation(event, self.gases.levels, restarted=self._degassed == event.time)
        nodes = {sign.node for sign in signs if is_explained(sign)}
        if TAP_CHANGER_GAS in nodes:
            nodes.remove(TAP_CHANGER_GAS)
            held = self.held[TAP_CHANGER_GAS]
            held.work, held.awaits_sample, self.gases.tap_changer = event, True, []
        self._grader.forget({node for node in SYMPTOM_OF.values() if any(usually_shows(f, node) for f in event.faults)})
        names = {name for name, node in SYMPTOM_OF.items() if node in nodes}
        self._end(event, lambda result: result.node in nodes, names)

    def _end(self, work: Event, is_ended: Callable[[Result], bool], names: Set[str]) -> None:
        """These results, and these quantities of the reports so far, no longer describe the unit."""
        ended = [self.held.pop(check).result for check, held in list(self.held.items()) if is_ended(held.result)]
        self.retests += [Retest(result, work) for result in ended if result.grade and result.text != FOUND]
        for index, report in enumerate(self._reports):
            if report.compartment == "main" and names & report.values.keys():
                _, self._reports[index] = split(report, names)
