"""Values that are not in a unit's series but bear on its limits: conflicting ones, and those of a wrong clock."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from django.db.models import Q

from fleet.changes.sql import fetch
from fleet.telemetry import points as pts
from fleet.telemetry.models import Conflict, Redated
from fleet.telemetry.points import Points
from fleet.telemetry.store import MEASURED

_AS_POINTS = ("transformer", "channel", "time", "value", "source")


def read_with_aside(unit: int, start: int, stop: int, channels: list[int]) -> Points:
    """The stored values of a span, with those kept aside. A sensor may have several for one time."""
    within = Q(transformer=unit, channel__in=channels, time__gte=start, time__lt=stop)
    aside = [row for kept in (Conflict, Redated) for row in kept.objects.filter(within).values_list(*_AS_POINTS)]
    return pts.join(MEASURED.read({unit: (start, stop)}, channels), pts.from_rows(aside)).sorted()


def newest_redated(units: Collection[int], since: int) -> Points:
    sensor = ("transformer_id", "channel")
    kept = Redated.objects.filter(transformer__in=units, time__gte=since).order_by(*sensor, "-time", "-value")
    return pts.from_rows(list(kept.distinct(*sensor).values_list(*_AS_POINTS)))


def keep_redated(points: Points, now: int) -> Points:
    """Keep sorted points as of `now`, a microsecond apart so that their order holds, and return them so dated.

    Those that were sent before are left out, but for each sensor's newest: a stopped clock dates all readings alike.
    """
    known = fetch(
        """SELECT transformer_id, channel, stamp, value FROM telemetry_redated
        JOIN unnest(%b::int[], %b::bigint[], %b::bigint[]) AS sent(transformer_id, first, last) USING (transformer_id)
        WHERE stamp BETWEEN first AND last AND first < last""",
        *points.unit_spans,
    )
    seen = set(known)
    is_new = np.array([row[:4] not in seen for row in points.rows()], bool)
    is_new[points.firsts + points.counts - 1] = True
    points = points[is_new]
    stamps, rank = np.unique(points.time, return_inverse=True)
    redated = replace(points, time=now - len(stamps) + 1 + rank)
    Redated.objects.bulk_create(
        Redated(transformer_id=unit, channel=channel, time=time, stamp=stamp, value=value, source=source)
        for (unit, channel, time, value, source), stamp in zip(redated.rows(), points.time.tolist(), strict=True)
    )
    return redated
