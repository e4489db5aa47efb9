"""How much the alerts ask of dispatchers, in the measures of ISA-18.2."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count, F, Max
from django.utils import timezone

from diagnostics.series import MINUTE, Times, to_datetime, to_micros
from fleet.alerts.models import Alert, AlertQuerySet, Entry
from fleet.changes.sql import fetch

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


def performance(span: timedelta) -> Performance:
    """Counts each time that an alert called for attention. History and suppressed warnings do not."""
    last = to_micros(timezone.now()) // PERIOD
    periods = np.arange(last + 1 - span // timedelta(microseconds=PERIOD), last + 1)
    since = to_datetime(periods[0] * PERIOD)
    counts = np.zeros(len(periods), np.int64)
    query = """SELECT floor(date_part('epoch', time) * 1e6 / %s)::bigint, count(*) FROM alerts_entry
        WHERE annunciation AND time >= %s GROUP BY 1"""
    for period, count in fetch(query, PERIOD, since):
        counts[min(period, last) - periods[0]] += count
    frequent = (
        Entry.objects.filter(annunciation=True, time__gte=since)
        .values("alert__condition", code=F("alert__transformer__code"), place=F("alert__substation__name"))
        .annotate(count=Count("id"), title=Max("alert__title"), newest=Max("alert"))
        .order_by("-count", "-newest")[:10]
    )
    ((minutes,),) = fetch(
        """SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY date_part('epoch', acknowledged - annunciated) / 60)
        FROM alerts_alert WHERE pages AND acknowledged >= %s""",
        since,
    )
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


def standing() -> AlertQuerySet:
    """Alerts whose condition has been present for more than a day, oldest first."""
    present = Alert.objects.open().filter(cleared=None, raised__lt=timezone.now() - STANDING)
    return present.with_places().order_by("raised")
