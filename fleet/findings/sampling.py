"""Gathers what `diagnostics.condition.sampling` needs, in two queries for any number of units."""

from collections import defaultdict
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.fields.json import KT
from django.db.models.functions import TruncDate
from django.db.models.lookups import Exact
from django.utils import timezone

from diagnostics.condition.concerns import subject_of
from diagnostics.condition.sampling import GRACE, ROUTINE, Sample, Trouble, samples_due
from diagnostics.series import to_datetime
from fleet.assets.models import Transformer
from fleet.findings.models import standing_findings
from fleet.findings.titles import title_of
from fleet.reports.models import GAS_SAMPLES, Report


class Schedule(NamedTuple):
    last: date | None  # of the main tank's newest gas sample
    samples: list[Sample]  # the earliest first

    @property
    def due(self) -> date:
        return self.samples[0].due


def schedules_of(transformers: QuerySet[Transformer]) -> dict[int, Schedule]:
    """For those that hold oil and are not retired."""
    units = transformers.filter(kind="oil", retired=False).order_by()
    troubles, newest = _troubles(units), Subquery(_own_samples().order_by("-date").values("date")[:1])
    return {
        unit: Schedule(last, samples_due(criticality, registered, last, troubles.get(unit, ())))
        for unit, criticality, registered, last in units.values_list("id", "criticality", "registered", newest)
    }


def sampled_in_time() -> Exists:
    """Whether the outer query's unit has a sample that still speaks for it."""
    today = timezone.localdate()
    since = Case(*(When(Exact(OuterRef("criticality"), key), today - gap - GRACE) for key, gap in ROUTINE.items()))
    return Exists(_own_samples().filter(date__gte=since))


def _own_samples() -> QuerySet[Report]:
    return Report.objects.filter(GAS_SAMPLES, transformer=OuterRef("id"))


def _troubles(units: QuerySet[Transformer]) -> dict[int, list[Trouble]]:
    """A bushing is sampled only in an outage, so it has no place on the round."""
    rows: Any = (
        standing_findings(timezone.now())
        .filter(transformer__in=units)
        .exclude(kind__in=["sensor", "data"])
        .exclude(type="bushing_defect")
        .annotate(gassing=Q(kind="gas") | Q(evidence__has_key="ppm"))
        .values_list(
            *("transformer", "kind", "type", "channel", "severity", "action", "gassing"),
            *(TruncDate("raised"), KT("evidence__due"), KT("evidence__tested")),
        )
    )
    troubles = defaultdict(list)
    for unit, kind, type_, channel, severity, action, gassing, raised, due, tested in rows:
        if due or subject_of(kind, type_) == "transformer":
            dates = due and date.fromisoformat(due), tested and to_datetime(int(tested)).date()
            troubles[unit].append(Trouble(_title(type_, channel), severity, action, raised, *dates, gassing))
    return troubles


@lru_cache(1024)
def _title(type_: str, channel: str) -> str:
    return title_of(type_, channel, {})
