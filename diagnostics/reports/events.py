"""Work done on a unit: its order among the day's reports, and which results it accounts for."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from diagnostics.bayes.parameters import FLEET
from diagnostics.gas.sample import FAULT_GASES, GASES
from diagnostics.reports.quantities import FIELDS, OIL, Report
from diagnostics.reports.symptoms import Result

# Assumed. A repair accounts for a symptom that its fault shows at least this often, and for gas of a kind (PD, D1,
# D2...) that makes up at least this share of that fault's gas.
USUAL_LINK, USUAL_KIND = 0.5, 0.15
# The paper links stray flux to a failed withstand test, but curing stray flux does not make insulation sound.
_DOUBTFUL_LINKS = {("d8", "m4")}

# Furans are left out: they measure the paper, which stays as old in new oil.
_OIL_TESTS = frozenset(name for name, spec in FIELDS.items() if spec.group == OIL) - {"furan_2fal", "polymerisation"}
_RESTORED_BY_DRYING = frozenset(("water", "breakdown_voltage"))

_KINDS_IN_ORDER = ("lightning", "inspection", "repair", "degassing")


@dataclass(frozen=True)
class Event:
    time: int  # the start of its day
    kind: Literal["degassing", "repair", "inspection", "lightning"]
    faults: tuple[str, ...] = ()  # that were repaired, or that the inspection found
    clock: int | None = None  # microseconds into the day, if known
    same_oil: bool = False  # of a degassing: the oil was neither changed nor reclaimed

    @property
    def is_work(self) -> bool:
        return self.kind in ("degassing", "repair")

    @property
    def name(self) -> str:
        return self.kind if self.kind != "degassing" or self.same_oil else "degassing or oil change"

    @property
    def renewed_oil_tests(self) -> frozenset[str]:
        """Of a degassing: the quantities whose earlier values no longer describe the oil."""
        return _RESTORED_BY_DRYING if self.same_oil else _OIL_TESTS


def is_unordered(report: Report, event: Event) -> bool:
    """Whether nothing says which of a report and some work came first."""
    return event.is_work and event.time == report.time and None in (report.clock, event.clock)


def in_order(reports: Iterable[Report], events: Collection[Event]) -> list[Report | Event]:
    """By day and time of day, never by when they were entered.

    Where a time is missing the order is the cautious one. Gases come before the day's work, so that they cannot confirm
    it, and other tests after, so that it cannot clear them. Such a report is given in two parts.
    """
    keyed: list[tuple[tuple, Report | Event]] = [
        ((event.time, event.clock is not None, event.clock or 0, 0, _KINDS_IN_ORDER.index(event.kind)), event)
        for event in sorted(events, key=lambda event: (event.faults, event.same_oil))
    ]
    for report in sorted(reports, key=_most_gas_first):
        place = (report.time, 2, 0) if report.clock is None else (report.time, 1, report.clock, 1)
        if any(is_unordered(report, event) for event in events):
            keyed += zip([(report.time, -1), place], split(report, GASES), strict=True)
        else:
            keyed.append((place, report))
    return [entry for _, entry in sorted(keyed, key=lambda pair: pair[0])]


def _most_gas_first(report: Report) -> tuple:
    """Of two samples that contradict each other on one day, the cleaner is then the suspect one."""
    gas = sum(report.values[gas] for gas in FAULT_GASES if gas in report.values)
    return -gas, sorted(report.values.items()), sorted(report.qualifiers.items())


def split(report: Report, names: Collection[str]) -> Iterator[Report]:
    """The part of a report that holds these quantities, then the rest."""
    for wanted in (True, False):
        yield replace(report, values={name: v for name, v in report.values.items() if (name in names) == wanted})


def usually_shows(fault: str, node: str) -> bool:
    """Whether a fault is this node, or brings it about at least USUAL_LINK of the time."""
    return fault == node or (
        FLEET.links.get(node, {}).get(fault, 0) >= USUAL_LINK and (fault, node) not in _DOUBTFUL_LINKS
    )


def explains(fault: str, result: Result, is_evident: bool = False) -> bool:
    """Whether a fault plausibly caused a result. One that other evidence shows may also account for its rarer signs."""
    if not (usually_shows(fault, result.node) or (is_evident and fault in FLEET.links.get(result.node, ()))):
        return False
    if not result.kinds:
        return True
    shares = FLEET.kinds[result.node][fault]
    return sum(weight * share for weight, share in zip(result.kinds, shares, strict=True)) >= USUAL_KIND
