"""How much the alerts ask of dispatchers, in the measures of ISA-18.2."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from django.db.models import BigIntegerField, Count, F, Func, Max
from django.utils import timezone

from diagnostics.series import MINUTE, Times, to_datetime, to_micros
from fleet.alerts.models import Alert, AlertQuerySet, Entry
from fleet.assets.regions import in_region

PERIOD = 10 * MINUTE
FLOOD_ABOVE, FLOOD_ENDS_BELOW = 10, 5  # alerts in a period
STANDING = timedelta(hours=24)


class Flood(NamedTuple):
    start: datetime
    minutes: int
    alerts: int


@dataclass(frozen=True)
class Performance:
    times: Times  # at which each period starts
    counts: Times
    floods: list[Flood]
    frequent: list[Mapping[str, Any]]
    minutes_to_acknowledge: float | None  # the median

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    @property
    def percent_in_flood(self) -> float:
        return 100 * sum(flood.minutes for flood in self.floods) * MINUTE / PERIOD / len(self.counts)


def performance(span: timedelta, region: str = "") -> Performance:
    """Counts each time that an alert called for attention. History and suppressed warnings do not."""
    last = to_micros(timezone.now()) // PERIOD
    periods = np.arange(last + 1 - span // timedelta(microseconds=PERIOD), last + 1)
    since = to_datetime(periods[0] * PERIOD)
    counts = np.zeros(len(periods), np.int64)
    alerts = in_region(Alert.objects.all(), region)
    calls = Entry.objects.filter(annunciation=True, time__gte=since, alert__in=alerts)
    period_of = Func(
        "time",
        template=f"floor(date_part('epoch', %(expressions)s) * 1e6 / {PERIOD})::bigint",
        output_field=BigIntegerField(),
    )
    for period, count in calls.values_list(period_of).annotate(Count("id")):
        counts[min(period, last) - periods[0]] += count
    frequent = (
        calls.values("alert__condition", code=F("alert__transformer__code"), place=F("alert__substation__name"))
        .annotate(count=Count("id"), title=Max("alert__title"), newest=Max("alert"))
        .order_by("-count", "-newest")[:10]
    )
    waits = alerts.filter(pages=True, acknowledged__gte=since).values_list(
        F("acknowledged") - F("annunciated"), flat=True
    )
    minutes = median(wait.total_seconds() for wait in waits) / 60 if waits else None
    return Performance(periods * PERIOD, counts, floods(periods * PERIOD, counts), list(frequent), minutes)


def floods(times: Times, counts: Times) -> list[Flood]:
    found, start = [], None
    for period, count in enumerate([*counts.tolist(), 0]):
        if start is None and count > FLOOD_ABOVE:
            start = period
        elif start is not None and count < FLOOD_ENDS_BELOW:
            minutes = (period - start) * PERIOD // MINUTE
            found.append(Flood(to_datetime(times[start]), minutes, int(counts[start:period].sum())))
            start = None
    return found


def standing(region: str = "") -> AlertQuerySet:
    """Alerts whose condition has been present for more than a day, oldest first."""
    present = Alert.objects.open().filter(cleared=None, raised__lt=timezone.now() - STANDING)
    return in_region(present, region).with_places().order_by("raised")
