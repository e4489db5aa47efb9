"""Which findings stand, what each concerns, and what it forbids."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, TypeAlias

from diagnostics.channels import describe
from diagnostics.findings import SEVERITY_RANK, Finding, Severity
from diagnostics.series import DAY, HOUR

Subject: TypeAlias = Literal["transformer", "event", "sensor", "data", "network"]

TRIPS = ("protection_operated", "protection_trip", "internal_fault")  # the types of finding, when critical
EVENT_STANDS = DAY  # a recorded fault that tripped nothing is over at once, but the next shift should know of it
SETTLED = HOUR  # readings this long after a trip cannot be left over from before it

_SUBJECTS: dict[str, Subject] = {"recording": "event", "sensor": "sensor", "data": "data", "outlook": "network"}
_TOLD_FIRST = ("limit", "gas", "report", "thermal", "recording", "sensor", "data", "outlook")
_COMPONENTS = {
    "winding": "winding",
    "tap_changer": "tap_changer",
    "magnetic_circuit": "core",
    "cooling": "cooling",
    "top_oil_temp": "oil",
    "tap_changer_temp": "tap_changer",
    "buchholz_alarm": "main_tank",
    "buchholz_trip": "main_tank",
    "pressure_relief_trip": "main_tank",
    **dict.fromkeys(("winding_temp", "winding_temp_a", "winding_temp_b", "winding_temp_c"), "winding"),
}


class Restriction(IntEnum):
    """Each includes those below it."""

    ADD_NO_LOAD = 1
    REDUCE_LOAD = 2
    DO_NOT_ENERGISE = 3

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def text(self) -> str:
        return ("Add no load", "Reduce the load now", "Do not energise")[self - 1]


def subject_of(kind: str, type_: str) -> Subject:
    """Whether a finding is about the transformer, a fault outside it, a sensor, the data link or the network."""
    return "transformer" if type_ in TRIPS else _SUBJECTS.get(kind, "transformer")


def is_trip(type_: str, severity: str) -> bool:
    """Whether a finding is a trip, which stands until an engineer releases it."""
    return type_ in TRIPS and severity == "critical"


def forbids_energising(type_: str, severity: str, defect: str | None) -> bool:
    """Whether a finding that stands makes its unit unfit for service: a trip, or a proven defect."""
    return is_trip(type_, severity) or bool(defect)


@dataclass(frozen=True)
class Concern:
    """A stored finding that has not been withdrawn or released, as the condition sees it."""

    id: int
    title: str
    finding: Finding
    measures: str = ""  # the standard channel that the finding's own is, or is like
    reading: tuple[int, float] | None = None  # the time and value of that channel's newest reading

    @property
    def severity(self) -> Severity:
        return self.finding.severity

    @property
    def is_trip(self) -> bool:
        return is_trip(self.finding.type, self.severity)

    @property
    def is_gas(self) -> bool:
        found = self.finding
        return found.kind == "gas" or "ppm" in found.evidence or describe(self.measures).group == "gas" or self.suspect

    @property
    def is_gap(self) -> bool:
        """An open note about the data, such as a gateway's wrong clock, belongs to the unit's coverage."""
        return self.finding.cleared is None and self.finding.kind == "data" and self.severity == "info"

    @property
    def subject(self) -> Subject:
        return subject_of(self.finding.kind, self.finding.type)

    @property
    def component(self) -> str:
        """Empty where the evidence does not say."""
        if self.subject != "transformer":
            return ""
        found = self.finding
        named = found.evidence.get("component") or _COMPONENTS.get(found.type) or _COMPONENTS.get(self.measures)
        return named or ("main_tank" if found.kind == "gas" else "")

    @property
    def defect(self) -> str:
        """What has been proven to make the unit unfit for service, if anything."""
        return self.finding.evidence.get("defect") or ""

    @property
    def suspect(self) -> bool:
        return bool(self.finding.evidence.get("suspect"))

    @property
    def due(self) -> str | None:
        """The ISO date by which its action is due."""
        return self.finding.evidence.get("due")

    @property
    def restriction(self) -> Restriction | None:
        if forbids_energising(self.finding.type, self.severity, self.defect):
            return Restriction.DO_NOT_ENERGISE
        if self.severity == "info" or self.subject in ("event", "data", "network"):
            return None
        return Restriction.REDUCE_LOAD if self._needs_less_load() else Restriction.ADD_NO_LOAD

    def _needs_less_load(self) -> bool:
        found, group = self.finding, describe(self.measures).group
        if found.kind == "thermal":
            return bool(found.evidence.get("too_hot"))
        is_hot = group == "temperature" and self.measures != "ambient_temp" and self.severity == "critical"
        return found.kind == "limit" and (is_hot or group in ("load", "current", "power"))

    @property
    def urgency(self) -> tuple[int, ...]:
        """Higher comes first. At equal severity and restriction, a plain limit is told before what was inferred."""
        order = -_TOLD_FIRST.index(self.finding.kind)
        return SEVERITY_RANK[self.severity], self.restriction or 0, order, self.finding.raised, self.id

    def stands(self, now: int) -> bool:
        """Whether it bears on the unit at `now`, in microseconds."""
        found = self.finding
        if found.cleared is None:
            return not self.is_gap
        is_recent_fault = found.kind == "recording" and self.severity != "info" and now - found.raised < EVENT_STANDS
        return self.is_trip or is_recent_fault
