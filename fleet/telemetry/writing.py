"""Storing measured values. The first value for a channel and time wins, and is never altered."""

import time
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from diagnostics.series import DAWN, DAY, Mask
from fleet.changes.sql import fetch
from fleet.telemetry import points as pts
from fleet.telemetry.models import Extent, Repeat
from fleet.telemetry.packing import pack_times
from fleet.telemetry.points import LIVE, Points
from fleet.telemetry.store import MEASURED

_UNCONTESTED = np.array([(0, 0, 0, 0.0, -1)], pts.POINT)


@dataclass(frozen=True)
class Written:
    """All points are sorted by unit, channel and time."""

    stored: Points
    late: Mask  # for each stored point: its sensor already had a newer value
    first_use: Points  # one point from each sensor that had no value before
    repeated: int  # values that were already stored
    conflicting: int  # values that differ from the stored one, and are kept aside
    new_conflicts: Points  # those of them not seen before


def write(points: Points) -> Written:
    """Store points of one source, in the caller's transaction. The units stay locked until it ends."""
    points = pts.sort(points)
    keys = pts.sensor_keys(points)
    is_sensors_first = pts.starts(keys)
    latest = lock_units(points["unit"][pts.starts(points["unit"])].tolist())
    newest = _newest_times(latest, keys[is_sensors_first])[is_sensors_first.cumsum() - 1]
    late = points["time"] <= newest
    contested = late | ~pts.starts(keys, points["time"])
    winners = _winners(points, late) if contested.any() else _UNCONTESTED
    is_new = np.broadcast_to(winners["source"] < 0, len(points))
    is_conflict = ~is_new & (winners["value"] != points["value"])
    is_repeat = ~is_new & ~is_conflict

    stored = pts.pick(points, is_new)
    if len(stored):
        MEASURED.append(stored)
        _update_latest(latest, stored)
    if len(points) and points["source"][0] != LIVE:
        Extent.objects.bulk_create(
            Extent(transformer_id=unit, source=points["source"][0], first=first, last=last)
            for unit, first, last in zip(*pts.unit_spans(points), strict=True)
        )
    if is_repeat.any():
        of_another_import = (winners["source"] != LIVE) & (winners["source"] != points["source"])
        _note_repeats(pts.pick(points, is_repeat & of_another_import))
    return Written(
        stored=stored,
        late=late[is_new],
        first_use=pts.pick(points, (newest == DAWN) & is_sensors_first),
        repeated=int(is_repeat.sum()),
        conflicting=int(is_conflict.sum()),
        new_conflicts=_keep_aside(pts.pick(points, is_conflict)),
    )


def lock_units(units: Collection[int]) -> Points:
    """Become the only writer of these units' measured values, and get each sensor's newest point."""
    ids = np.array(sorted(units), np.int64)
    theirs = "FROM telemetry_latest WHERE transformer_id = ANY(%b::int[])"
    if fetch(f"SELECT count(*) {theirs}", ids) != [(len(ids),)]:
        fetch("INSERT INTO telemetry_latest (transformer_id) SELECT unnest(%b::int[]) ON CONFLICT DO NOTHING", ids)
    return pts.from_bytes(row for (row,) in fetch(f"SELECT points {theirs} ORDER BY transformer_id FOR UPDATE", ids))


def _newest_times(latest: Points, keys: np.ndarray) -> np.ndarray:
    """The newest time that each sensor had before."""
    known = np.append(pts.sensor_keys(latest), np.iinfo(np.int64).max)
    at = np.searchsorted(known, keys)
    return np.where(known[at] == keys, np.append(latest["time"], DAWN)[at], DAWN)


def _winners(points: Points, late: Mask) -> Points:
    """For each point, the earlier one that holds its channel and time; source -1 where it is the first itself."""
    stored = np.empty(0, pts.POINT)
    if late.any():
        units, firsts, lasts = (column.tolist() for column in pts.unit_spans(pts.pick(points, late)))
        spans = {unit: (first, last + 1) for unit, first, last in zip(units, firsts, lasts, strict=True)}
        stored = MEASURED.read(spans, np.unique(points["channel"][late]).tolist())
    both = pts.join(stored, points)
    order = pts.order(both) if len(stored) else np.arange(len(both))
    is_first = pts.starts(pts.sensor_keys(both)[order], both["time"][order])
    winner = order[is_first][is_first.cumsum() - 1]
    incoming = order >= len(stored)
    winners = pts.pick(both, winner[incoming])
    winners["source"][is_first[incoming]] = -1
    return winners


def newest_points(points: Points) -> Points:
    """The last of each sensor's sorted points."""
    return pts.pick(points, np.roll(pts.starts(pts.sensor_keys(points)), -1))


def _update_latest(latest: Points, stored: Points) -> None:
    merged = newest_points(pts.sort(pts.join(latest, newest_points(stored))))
    units, _, times = pts.unit_spans(merged)
    current = (stored["source"] == LIVE) & (stored["time"] > time.time_ns() // 1000 - DAY)
    # live_gap follows the longest pause, forgetting it over about six hours. One outage can stretch it only so far.
    fetch(
        """
        UPDATE telemetry_latest SET points = substr(whole, place, size), time = new.time,
            live_at = CASE WHEN live THEN now() ELSE live_at END,
            live_gap = CASE WHEN live AND live_at IS NOT NULL THEN greatest(
                least(date_part('epoch', now() - live_at), greatest(4 * coalesce(live_gap, 86400), 3600)),
                live_gap * exp(-least(date_part('epoch', now() - live_at) / 21600, 20))
            ) ELSE live_gap END
        FROM unnest(%b::int[], %b::bigint[], %b::int[]::bool[], %b::int[], %b::int[])
            AS new(unit, time, live, place, size), (SELECT %b::bytea AS whole) sent
        WHERE transformer_id = unit""",
        *(units, times, np.isin(units, stored["unit"][current]), *pts.unit_bytes(merged)),
    )


def _keep_aside(conflicts: Points) -> Points:
    if not len(conflicts):
        return conflicts
    rows = fetch(
        """INSERT INTO telemetry_conflict (transformer_id, channel_id, time, value, source)
        SELECT * FROM unnest(%b::int[], %b::int[], %b::bigint[], %b::float8[], %b::int[])
        ON CONFLICT DO NOTHING RETURNING transformer_id, channel_id, time, value, source""",
        *(conflicts[name].tolist() for name in ("unit", "channel", "time", "value", "source")),
    )
    return pts.sort(np.array(rows, pts.POINT))


def _note_repeats(points: Points) -> None:
    Repeat.objects.bulk_create(
        Repeat(
            transformer_id=points["unit"][start],
            channel=points["channel"][start],
            times=pack_times(points["time"][start:stop]),
            source=points["source"][start],
        )
        for start, stop in pts.runs(pts.sensor_keys(points))
    )
