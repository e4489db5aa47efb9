"""Units' stored readings as the thermal model takes them, less what the diagnosis distrusts."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from django.db.models import Q

from diagnostics.health.record import OUTSIDE_CAUSES
from diagnostics.load import RATING_MISMATCH
from diagnostics.series import DAWN, DOOM, to_datetime, to_micros
from diagnostics.thermal.fitted.history import History, Span, channels_of, history_of
from diagnostics.unit import Unit
from fleet.analysis.neighbours import site_ambient
from fleet.findings.models import Finding
from fleet.telemetry.reading import read_series


class Stretch(NamedTuple):
    unit: Unit
    start: int
    end: int  # the last time in it
    unusable: list[Span]


def doubted_spans(units: Collection[int], since: int) -> dict[int, list[Span]]:
    """When a sensor was faulty, by its channel; and with no channel, when the unit or its whole feed was abnormal."""
    abnormal = Q(kind="thermal") & ~Q(severity="info") & ~Q(type__in=OUTSIDE_CAUSES)
    rows = Finding.objects.filter(
        Q(kind="sensor") | abnormal | Q(kind="data", type__in=["frozen", RATING_MISMATCH]),
        Q(cleared=None) | Q(cleared__gt=to_datetime(max(since, DAWN))),
        transformer__in=units,
        withdrawn=False,
    )
    spans = defaultdict(list)
    for unit, kind, channel, started, cleared in rows.values_list(
        "transformer", "kind", "channel", "started", "cleared"
    ):
        end = to_micros(cleared) if cleared else DOOM
        spans[unit].append(Span(channel if kind == "sensor" else "", to_micros(started), end))
    return spans


def histories(stretches: Mapping[int, Stretch]) -> dict[int, History]:
    """Where a unit's own ambient is missing or faulty, its neighbours' stands in."""
    channels = {name for stretch in stretches.values() for name in channels_of(stretch.unit)}
    series = read_series({unit: (one.start, one.end + 1) for unit, one in stretches.items()}, channels)
    found = {unit: history_of(one.unit, series[unit], one.unusable) for unit, one in stretches.items()}
    blanks = {unit: blank for unit, history in found.items() if (blank := np.isnan(history.ambient)).any()}
    for unit, air in site_ambient({unit: found[unit].times[blank] for unit, blank in blanks.items()}).items():
        found[unit].ambient[blanks[unit]] = air.values
    return found
