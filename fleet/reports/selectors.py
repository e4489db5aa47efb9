"""Loads reports, events, limits and learned links in the form that the diagnostics take."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Q
from django.utils import timezone

from diagnostics.bayes.learning import Case
from diagnostics.bayes.parameters import FLEET, Parameters
from diagnostics.reports import quantities as fields
from diagnostics.reports.codes import FAULTS, SYMPTOMS
from diagnostics.reports.events import Event as WorkEvent
from diagnostics.reports.history import History
from diagnostics.reports.limits import Overrides
from diagnostics.series import YEAR
from fleet.assets.models import Transformer
from fleet.formats.reports.read import clock_of, midnight
from fleet.reports.models import Event, LearnedLinks, LimitOverride, Report


def limit_overrides() -> Overrides:
    return {(row.key, row.voltage_class): (row.limit, row.far) for row in LimitOverride.objects.all()}


def parameters_in_force() -> Parameters:
    learned = LearnedLinks.objects.order_by("id").last()
    return FLEET.with_links(learned.links) if learned else FLEET


def reports_of(units: Collection[int]) -> dict[int, list[fields.Report]]:
    """Each unit's reports, oldest first, rejected ones included."""
    columns = ("transformer_id", "date", "values", "qualifiers", "compartment", "review", "id", "time")
    rows: Iterable[Any] = Report.objects.filter(transformer__in=units).order_by("date", "id").values_list(*columns)
    reports = defaultdict(list)
    for unit, date, values, qualifiers, compartment, review, key, time in rows:
        report = fields.Report(midnight(date), values, qualifiers, compartment, review, key, clock_of(time))
        reports[unit].append(report)
    return reports


def events_of(units: Collection[int]) -> dict[int, list[WorkEvent]]:
    events = defaultdict(list)
    planned = Q(
        kind__in=[Event.Kind.REPAIR, Event.Kind.DEGASSING], date__gt=timezone.localdate()
    )  # has mended nothing yet
    for row in Event.objects.filter(~planned, transformer__in=units).order_by("date", "kind", "id"):
        event = WorkEvent(midnight(row.date), row.kind, tuple(row.faults), clock_of(row.time), row.same_oil)  # type: ignore[arg-type]
        events[row.transformer_id].append(event)
    return events


def histories(transformers: Collection[Transformer], brief: bool = False) -> dict[int, History]:
    """Each unit's reports and events, replayed. It takes three queries, and needs no pgmpy."""
    units = [transformer.id for transformer in transformers]
    reports, events, limits = reports_of(units), events_of(units), limit_overrides()
    return {t.id: History(t.as_unit(), reports[t.id], events[t.id], limits, brief) for t in transformers}


def history_of(transformer: Transformer) -> History:
    return histories([transformer])[transformer.id]


def confirmed_cases() -> list[Case]:
    """What each inspection of a real unit found, with the symptoms shown in the year before it.

    A fault found again before it has been repaired is the same case.
    """
    telling = Event.objects.filter(kind=Event.Kind.INSPECTION).exclude(faults=[])
    inspected = Transformer.objects.filter(id__in=telling.values("transformer"), simulated=False).in_bulk()
    reports, events, limits = reports_of(inspected), events_of(inspected), limit_overrides()
    cases = []
    for unit, transformer in inspected.items():
        known: set[str] = set()
        for index, event in enumerate(events[unit]):
            found = FAULTS.keys() & set(event.faults)
            if event.kind == "repair":
                known -= found
            elif event.kind == "inspection" and found - known:
                known |= found
                before = [report for report in reports[unit] if report.time <= event.time]
                earlier = [other for other in events[unit][:index] if other.time < event.time]
                results = History(transformer.as_unit(), before, earlier, limits).standing()
                recent = sorted((r for r in results if r.time >= event.time - YEAR), key=lambda result: result.grade)
                cases.append(Case(frozenset(known), {r.node: bool(r.grade) for r in recent if r.node in SYMPTOMS}))
    return cases
