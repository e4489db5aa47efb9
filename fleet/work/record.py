"""How each method's alerts turned out, by the cases that were closed on them."""

from typing import Any

from django.db.models import Aggregate, Count, F, FloatField, Q, QuerySet

from fleet.assets.models import Transformer
from fleet.work.models import CaseAlert, Method, Outcome

# A faulty sensor makes an alert about the transformer false, and bears out one about a sensor or a link.
_BLAMED_THE_SENSOR = Q(method__in=[Method.SENSOR, Method.DATA])
_CONFIRMED = Q(outcome=Outcome.CONFIRMED) | Q(_BLAMED_THE_SENSOR, outcome=Outcome.SENSOR)
_FALSE = Q(outcome=Outcome.NOTHING_FOUND) | Q(~_BLAMED_THE_SENSOR, outcome=Outcome.SENSOR)


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


def track_record(transformers: QuerySet[Transformer]) -> list[dict[str, Any]]:
    """A row for each method with a closed case. Simulated units have rows of their own, which come last."""
    rows = (
        CaseAlert.objects.filter(case__transformer__in=transformers)
        .exclude(outcome="")
        .values("method", simulated=F("case__transformer__simulated"))
        .annotate(
            alerts=Count("*"),
            confirmed=Count("id", filter=_CONFIRMED),
            other_fault=Count("id", filter=Q(outcome=Outcome.OTHER_FAULT)),
            benign=Count("id", filter=Q(outcome=Outcome.BENIGN)),
            false=Count("id", filter=_FALSE),
            median_days_ahead=Median("days_ahead", filter=_CONFIRMED),
        )
    )
    named = [{**row, "name": Method(row["method"]).label} for row in rows]
    return sorted(named, key=lambda row: (row["simulated"], Method.values.index(row["method"])))
