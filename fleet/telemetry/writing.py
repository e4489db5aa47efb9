"""Storing measured values. The first value for a channel and time wins, and is never altered."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from diagnostics.series import DAWN, DAY, Mask, Times
from fleet.changes.sql import fetch
from fleet.telemetry import points as pts
from fleet.telemetry.conflicts import keep_aside, ration
from fleet.telemetry.models import Repeat
from fleet.telemetry.packing import pack_times
from fleet.telemetry.points import LIVE, Numbers, Points
from fleet.telemetry.reading import windows
from fleet.telemetry.store import MEASURED

COMPARED_AT_ONCE = 1_000_000  # stored values
# live_gap follows the longest pause, forgetting it over about six hours. One outage can stretch it only so far.
_LIVE = """live_at = CASE WHEN live THEN now() ELSE live_at END,
    live_gap = CASE WHEN live AND live_at IS NOT NULL THEN greatest(
        least(date_part('epoch', now() - live_at), greatest(4 * coalesce(live_gap, 86400), 3600)),
        live_gap * exp(-least(date_part('epoch', now() - live_at) / 21600, 20))
    ) ELSE live_gap END"""
_LOCK = (
    "SELECT transformer_id, points FROM telemetry_latest WHERE transformer_id = ANY(%b::int[]) ORDER BY 1 FOR UPDATE"
)
_ADD_LATEST = """INSERT INTO telemetry_latest (transformer_id) SELECT unit FROM unnest(%b::int[]) unit
    WHERE NOT EXISTS (SELECT FROM telemetry_latest WHERE transformer_id = unit)
    ON CONFLICT DO NOTHING RETURNING transformer_id"""


@dataclass(frozen=True)
class Written:
    """All points are sorted by unit, channel and time."""

    stored: Points
    before: Points  # the newest point that each sensor of these units had until now
    first_use: Points  # one point from each sensor that had no value before
    repeated: Points  # that were already stored
    conflicting: Points  # that differ from the stored one
    new_conflicts: Points  # those of them that were kept aside, and not seen before
    surplus: Points  # those of them that differ materially, but found no room


def write(points: Points, latest: Points | None = None) -> Written:
    """Store points of one source, in the caller's transaction. The units stay locked until it ends.

    A caller that has locked them gives the `latest` points that it got.
    """
    points = points.sorted()
    if latest is None:
        latest = lock_units(points.unit_spans[0].tolist())
    newest = _newest_times(latest, points.oldest.sensor)
    late = points.time <= newest.repeat(points.counts)
    is_new = pts.starts(points.sensor, points.time) & ~late
    repeated = conflicts = kept = surplus = pts.NONE
    if not is_new.all():
        is_new, winners = _settle(points, late)
        differs = winners.value != points.value
        repeated, conflicts = points[~is_new & ~differs], points[differs]
        _note_repeats(points[~differs & (winners.source != LIVE) & (winners.source != points.source)])
        kept, surplus = ration(conflicts, winners[differs])

    stored = points[is_new]
    if len(stored):
        MEASURED.append(stored)
        _update_latest(latest, stored)
    if len(points) and points.source[0] != LIVE:
        fetch(
            """INSERT INTO telemetry_extent (source, transformer_id, first, last)
            SELECT %s, * FROM unnest(%b::int[], %b::bigint[], %b::bigint[])""",
            *(int(points.source[0]), *points.unit_spans),
        )
    return Written(
        stored=stored,
        before=latest,
        first_use=points.oldest[newest == DAWN],
        repeated=repeated,
        conflicting=conflicts,
        new_conflicts=keep_aside(kept),
        surplus=surplus,
    )


def lock_units(units: Collection[int]) -> Points:
    """Become the only writer of these units' measured values, and get each sensor's newest point."""
    ids = np.array(sorted(units), np.int64)
    fetch(_ADD_LATEST, ids)
    return pts.from_bytes(points for _, points in fetch(_LOCK, ids))


def lock_free_units(units: Numbers) -> tuple[Points, Numbers]:
    """As `lock_units`, but it waits for none. It also returns those that another writer holds."""
    rows = fetch(f"{_LOCK} SKIP LOCKED", units, prepare=True)
    held = units[:0]
    if len(rows) < len(units):
        held = np.setdiff1d(units, [unit for unit, _ in rows])
        held = np.setdiff1d(held, [unit for (unit,) in fetch(_ADD_LATEST, held)])
    return pts.from_bytes([points for _, points in rows]), held


def mark_live(units: Collection[int], together: timedelta = timedelta()) -> None:
    """These locked units have just sent a current reading. What comes `together` with the last is the same arrival."""
    fetch(
        f"""UPDATE telemetry_latest SET {_LIVE} FROM (SELECT true AS live) sent
        WHERE transformer_id = ANY(%b::int[]) AND (live_at IS NULL OR live_at NOT BETWEEN now() - %s AND now())""",
        *(np.fromiter(units, np.int64), together),
    )


def _newest_times(latest: Points, sensors: Numbers) -> Times:
    """The newest time that each sensor had before."""
    known = np.append(latest.sensor, np.iinfo(np.int64).max)
    at = np.searchsorted(known, sensors)
    return np.where(known[at] == sensors, np.append(latest.time, DAWN)[at], DAWN)


def _settle(points: Points, late: Mask) -> tuple[Mask, Points]:
    """Which points are the first for their sensor and time, and for each point the one that is."""
    stored = _rivals(points[late]) if late.any() else pts.NONE
    is_new = pts.starts(points.sensor, points.time)
    if not len(stored) and is_new.all():
        return is_new, points
    both = pts.join(stored, points)
    order = both.order()
    is_first = pts.starts(both.sensor[order], both.time[order])
    incoming = order >= len(stored)
    return is_first[incoming], both[order[is_first][is_first.cumsum() - 1][incoming]]


def _rivals(late: Points) -> Points:
    """Stored points, among them all those at the late ones' times. A few late values can span years of others."""
    units, firsts, lasts = (column.tolist() for column in late.unit_spans)
    spans = {unit: (first, last + 1) for unit, first, last in zip(units, firsts, lasts, strict=True)}
    channels = np.unique(late.oldest.channel).tolist()
    if MEASURED.count_sealed(spans) <= COMPARED_AT_ONCE:
        return MEASURED.read(spans, channels)
    parts = []
    for unit, points in late.by_unit():
        times = np.unique(points.time)
        for window in windows(unit, *spans[unit]):
            found = MEASURED.read({unit: window}, channels)
            parts.append(found[times.take(times.searchsorted(found.time), mode="clip") == found.time])
    return pts.join(*parts)


def _update_latest(latest: Points, stored: Points) -> None:
    newest = stored.newest
    replaces_all = np.array_equal(newest.sensor, latest.sensor) and (newest.time > latest.time).all()
    merged = newest if replaces_all else pts.join(latest, newest).sorted().newest
    units, _, times = merged.unit_spans
    is_live = np.zeros(len(units), bool)
    current = (newest.source == LIVE) & (newest.time > time.time_ns() // 1000 - DAY)
    is_live[units.searchsorted(newest.unit[current])] = True
    fetch(
        f"""
        UPDATE telemetry_latest SET points = substr(whole, place, size), time = new.time, {_LIVE}
        FROM unnest(%b::int[], %b::bigint[], %b::int[]::bool[], %b::int[], %b::int[])
            AS new(unit, time, live, place, size), (SELECT %b::bytea AS whole) sent
        WHERE transformer_id = unit""",
        *(units, times, is_live, *merged.unit_bytes()),
        prepare=True,
    )


def _note_repeats(points: Points) -> None:
    """Of values that another import brought."""
    Repeat.objects.bulk_create(
        Repeat(transformer_id=unit, channel=channel, times=pack_times(part.time), source=part.source[0])
        for unit, channel, part in points.by_sensor()
    )
