"""A unit's status, concerns, restrictions, actions and gaps in coverage.

It knows nothing of alerts, so acknowledging or shelving one cannot change it. Each part is a union or a maximum over
the concerns, so more or worse evidence cannot make it milder.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from diagnostics.condition.concerns import SETTLED, Concern, Restriction
from diagnostics.condition.coverage import OVERDUE, Coverage, Gap, blinding_gaps, lesser_gaps
from diagnostics.condition.sampling import Sample
from diagnostics.findings import SEVERITY_RANK, Severity

LEVELS = {"critical": "Critical", "warning": "Warning", "unknown": "Not known", "info": "Watch", "normal": "Normal"}
HEADLINES = {
    "transformer": "The transformer needs attention",
    "event": "A fault was recorded",
    "sensor": "A sensor is faulty",
    "data": "Its data cannot be relied on",
    "network": "It could not long stand in for a partner",
}


@dataclass(frozen=True)
class Status:
    key: str
    level: str  # one of LEVELS
    label: str
    verdict: str = ""
    advice: str = ""


ALERTING = {level: Status(level, level, LEVELS[level]) for level in ("critical", "warning")}
RETIRED = Status("retired", "unknown", "Retired", "This unit is retired.", "Its history is kept.")
WATCH = Status("watch", "info", "Watch", "Something is unusual, but calls for no alert.")
TESTED = Status("tested", "normal", "No alert", "Its test reports show no fault.")
NORMAL = Status("normal", "normal", "Normal", "Nothing abnormal is seen.", "No action is needed.")


@dataclass(frozen=True)
class Evidence:
    """All that is known of one unit. Times are in microseconds."""

    findings: Sequence[Concern] = ()  # the open ones, with trips and recorded faults that may still stand
    coverage: Coverage = field(default_factory=Coverage)
    retired: bool = False
    in_service: int | None = None  # when its readings last showed it energised
    latest: Mapping[str, int] = field(default_factory=dict)  # when each channel was last read
    blind_spots: Sequence[str] = ()
    overdue: Sample | None = None  # the earliest, of a unit that has been sampled before


@dataclass(frozen=True)
class Action:
    text: str
    severity: Severity
    due: str | None = None


@dataclass(frozen=True)
class Restricted:
    restriction: Restriction
    concerns: list[Concern]

    @property
    def reason(self) -> str:
        return "; ".join(dict.fromkeys(concern.title for concern in self.concerns))

    @property
    def text(self) -> str:
        return f"{self.restriction.text}: {self.reason}"


@dataclass(frozen=True)
class Condition:
    status: Status
    concerns: list[Concern]  # the most urgent first
    gaps: list[Gap]
    in_service: int | None = None
    overdue: Sample | None = None

    @property
    def alerting(self) -> list[Concern]:
        return [concern for concern in self.concerns if concern.severity != "info"]

    @property
    def trips(self) -> list[Concern]:
        """Those that wait for an engineer's release."""
        return [concern for concern in self.concerns if concern.is_trip]

    @property
    def energised_since_trip(self) -> bool:
        last = max((trip.finding.raised for trip in self.trips), default=None)
        return last is not None and self.in_service is not None and self.in_service > last + SETTLED

    @property
    def only_sensors(self) -> bool:
        return {concern.subject for concern in self.concerns} == {"sensor"}

    @property
    def headline(self) -> str:
        return HEADLINES[self.concerns[0].subject] if self.status.level in ALERTING else self.status.verdict

    @cached_property
    def restrictions(self) -> list[Restricted]:
        """The strictest first."""
        by_kind = ((kind, [one for one in self.concerns if one.restriction == kind]) for kind in reversed(Restriction))
        return [Restricted(kind, concerns) for kind, concerns in by_kind if concerns]

    @property
    def restriction(self) -> Restriction | None:
        return self.restrictions[0].restriction if self.restrictions else None

    @property
    def binding(self) -> list[Restricted]:
        """The restrictions worth telling a person: beside a stricter one, "add no load" only softens it."""
        strict = [one for one in self.restrictions if one.restriction > Restriction.ADD_NO_LOAD]
        return strict or self.restrictions

    @cached_property
    def actions(self) -> list[Action]:
        """The most urgent first. Beside an alerting concern, a mere notice gives its advice only if that has a date."""
        told = [one for one in self.concerns if one.severity != "info" or one.due or not self.alerting]
        actions: dict[str, Action] = {}
        for concern in told:
            actions.setdefault(concern.finding.action, Action(concern.finding.action, concern.severity, concern.due))
        if self.overdue and not any(one.due for one in self.concerns if one.is_gas):  # whose own advice asks for it
            text = f"Have an oil sample analysed: it was due on {self.overdue.due}."
            actions[text] = Action(text, "info", str(self.overdue.due))
        return [action for text, action in actions.items() if text]

    def about(self, *kinds: str) -> "Condition":
        """The part of it that rests on these kinds of finding. The status stays the whole unit's."""
        return replace(self, concerns=[one for one in self.concerns if one.finding.kind in kinds], overdue=None)

    def of_gases(self) -> "Condition":
        """The part of it that rests on dissolved gases, from the laboratory or a monitor."""
        return replace(self, concerns=[concern for concern in self.concerns if concern.is_gas])

    def lacks(self, *gaps: Gap) -> list[Gap]:
        """Those of these gaps that it has."""
        return [gap for gap in gaps if any(gap.key == own.key for own in self.gaps)]

    @property
    def severity(self) -> Severity | None:
        return worst(concern.severity for concern in self.concerns)


def worst(severities: Iterable[Severity | None]) -> Severity | None:
    """The gravest of them, or None if there is none."""
    return max(filter(None, severities), key=SEVERITY_RANK.__getitem__, default=None)


def status_of(severity: Severity | None, coverage: Coverage, retired: bool) -> Status:
    """A unit in a word, from the severity of its gravest concern."""
    if retired:
        return RETIRED
    if severity in ALERTING:
        return ALERTING[severity]
    for gap in blinding_gaps(coverage):
        return Status(gap.key, "unknown", gap.label, gap.text, gap.advice)
    return WATCH if severity else NORMAL if coverage.sends else TESTED


def assess(evidence: Evidence, now: int) -> Condition:
    """The condition of one unit at `now`, in microseconds."""
    standing = (concern for concern in evidence.findings if concern.stands(now))
    concerns = sorted(standing, key=lambda concern: concern.urgency, reverse=True)
    known = evidence.coverage
    notes = [Gap(one.finding.type, one.finding.summary) for one in evidence.findings if one.is_gap]
    gaps = [*blinding_gaps(known), *notes, *lesser_gaps(known, evidence.latest, evidence.blind_spots, now)]
    status = status_of(worst(concern.severity for concern in concerns), known, evidence.retired)
    if evidence.overdue:
        gaps += [OVERDUE] * (OVERDUE not in gaps)
        if status == NORMAL or status.key == OVERDUE.key:
            status = replace(status, advice="")  # the action gives it
    return Condition(status, concerns, gaps, evidence.in_service, evidence.overdue)
