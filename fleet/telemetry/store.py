"""A table of recent arrivals and a table of sealed days, seen as one.

The store takes no locks. Whoever appends to, seals or erases a unit's values must be the only one doing so.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from diagnostics.series import DAY, DOOM, Mask
from fleet.changes.sql import copy_rows, fetch
from fleet.telemetry import packing
from fleet.telemetry import points as pts
from fleet.telemetry.points import Numbers, Points

HISTORY = 1_000  # a unit's values at once, above which they go straight into days
SEAL_AFTER = timedelta(hours=1)
SEALED_AT_ONCE = 8 * 2**20  # bytes
SPANS = "unnest(%b::int[], %b::bigint[], %b::bigint[]) AS span(unit, start, stop)"
_ROWS = "transformer_id = unit AND last >= start AND first < stop"
_DAYS = f"{_ROWS} AND day BETWEEN (start / {DAY})::int - (start < 0)::int AND (stop / {DAY})::int"


@dataclass(frozen=True)
class Store:
    arrivals: str  # the tables' names
    days: str

    def read(self, spans: Mapping[int, tuple[int, int]], channels: Collection[int] | None = None) -> Points:
        """Each unit's points from its start up to its stop, sorted. One statement, so sealing cannot hide any."""
        columns = _columns(spans)
        wanted = None if channels is None else list(channels)
        chosen = "%s::int[] IS NULL" if wanted is None else "channel = ANY(%s::int[])"  # which the index can answer
        rows = fetch(
            f"""
            SELECT found.* FROM {SPANS}, LATERAL (
                SELECT unit, channel, count, data, day FROM {self.days} WHERE {_DAYS} AND {chosen}
                UNION ALL SELECT unit, 0, 0, points, 0 FROM {self.arrivals} WHERE {_ROWS}
            ) found""",
            *(*columns, wanted),
        )
        sealed = sorted((row for row in rows if row[2]), key=lambda row: (row[0], row[1], row[4]))
        points = packing.unpack([row[:4] for row in sealed])
        recent = pts.from_bytes(row[3] for row in rows if not row[2])
        if wanted is not None:
            recent = recent[np.isin(recent.channel, wanted)]
        if len(recent):
            points = pts.join(points, recent).sorted()
        return points[_within(points, *columns)]

    def count_sealed(self, spans: Mapping[int, tuple[int, int]]) -> int:
        """The values in the days that the spans touch."""
        [(count,)] = fetch(
            f"""SELECT coalesce(sum(found.count), 0)::bigint FROM {SPANS}, LATERAL (
                SELECT sum(count) AS count FROM {self.days}
                WHERE transformer_id = unit AND day BETWEEN (start / {DAY})::int AND (stop / {DAY})::int
            ) found""",
            *_columns(spans),
        )
        return count

    def window_end(self, unit: int, start: int, values: int) -> int:
        """A time before which the unit has roughly this many values from `start` on, in whole days; DOOM if fewer."""
        rows = fetch(
            f"""
            SELECT day FROM (
                SELECT day, sum(count) OVER (ORDER BY day) AS total FROM (
                    (SELECT day, count FROM {self.days} WHERE transformer_id = %s AND day >= %s AND last >= %s
                        ORDER BY day LIMIT %s)
                    UNION ALL
                    SELECT (last / {DAY})::int, length(points) / {pts.RECORD.itemsize} FROM {self.arrivals}
                    WHERE transformer_id = %s AND last >= %s
                ) parts
            ) running WHERE total >= %s ORDER BY day LIMIT 1""",
            *(unit, start // DAY, start, values, unit, start, values),
        )
        return (rows[0][0] + 1) * DAY if rows else DOOM

    def append(self, points: Points) -> None:
        """Add sorted points, none of which is stored yet."""
        _, counts = points.unit_places
        if (counts > HISTORY).any():
            history = np.repeat(counts > HISTORY, counts)
            self._merge(points[history])
            points = points[~history]
        if len(points):
            fetch(
                f"""INSERT INTO {self.arrivals} (transformer_id, first, last, points)
                SELECT unit, first, last, substr(whole, place, size)
                FROM unnest(%b::int[], %b::bigint[], %b::bigint[], %b::int[], %b::int[])
                    AS new(unit, first, last, place, size), (SELECT %b::bytea AS whole) sent""",
                *points.unit_spans,
                *points.unit_bytes(),
                prepare=True,
            )

    def unsealed(self, limit: int) -> list[int]:
        """Units whose oldest arrivals have waited long enough."""
        oldest = f"SELECT transformer_id, received FROM {self.arrivals} ORDER BY id LIMIT %s"
        rows = fetch(f"SELECT DISTINCT transformer_id FROM ({oldest}) a WHERE received < now() - %s", limit, SEAL_AFTER)
        return sorted(unit for (unit,) in rows)

    def seal(self, units: Collection[int]) -> None:
        query = f"""DELETE FROM {self.arrivals} WHERE ctid = ANY(ARRAY(SELECT ctid FROM (
            SELECT own.ctid, sum(length) OVER (ORDER BY id) AS size FROM unnest(%b::int[]) unit,
            LATERAL (SELECT ctid, id, length(points) FROM {self.arrivals} WHERE transformer_id = unit OFFSET 0) own
        ) running WHERE size <= {SEALED_AT_ONCE})) RETURNING points"""
        while rows := fetch(query, np.fromiter(units, np.int64)):
            self._merge(pts.from_bytes(points for (points,) in rows).sorted())

    def erase(self, unit: int, start: int, stop: int) -> None:
        """Remove the unit's values from `start` up to `stop`."""
        self._erase({unit: (start, stop)})

    def erase_from(self, starts: Mapping[int, int]) -> None:
        """Remove each unit's values from its time onwards."""
        self._erase({unit: (start, DOOM) for unit, start in starts.items()})

    def _erase(self, spans: Mapping[int, tuple[int, int]]) -> None:
        rows = fetch(
            f"""WITH span AS (SELECT * FROM {SPANS}), sealed AS (
                DELETE FROM {self.days} WHERE ctid = ANY(ARRAY(
                    SELECT found.ctid FROM span, LATERAL (SELECT ctid FROM {self.days} WHERE {_DAYS} OFFSET 0) found
                )) RETURNING transformer_id AS unit, channel, count, data, first, last
            ), recent AS (
                DELETE FROM {self.arrivals} WHERE ctid = ANY(ARRAY(
                    SELECT found.ctid FROM span, LATERAL (SELECT ctid FROM {self.arrivals} WHERE {_ROWS} OFFSET 0) found
                )) RETURNING transformer_id, 0, 0, points, first, last
            ) SELECT unit, channel, count, data FROM (TABLE sealed UNION ALL TABLE recent) gone JOIN span USING (unit)
            WHERE first < start OR last >= stop""",
            *(columns := _columns(spans)),
        )
        sealed, recent = packing.unpack([row for row in rows if row[2]]), [row[3] for row in rows if not row[2]]
        for cut, put_back in ((sealed.sorted(), self._merge), (pts.from_bytes(recent).sorted(), self.append)):
            if len(kept := cut[~_within(cut, *columns)]):
                put_back(kept)

    def _merge(self, points: Points) -> None:
        firsts = _day_starts(points)
        heads = points[firsts]
        days = heads.time // DAY
        # Each sensor's unbroken runs of days.
        at = np.flatnonzero(pts.starts(heads.sensor, days - np.arange(len(days))))
        stored = fetch(  # OFFSET 0 makes it one index search for each run; as a plain join it scans the whole table
            f"""DELETE FROM {self.days} WHERE ctid = ANY(ARRAY(
                SELECT found.ctid
                FROM unnest(%b::int[], %b::int[], %b::int[], %b::int[]) AS new(unit, of_channel, from_day, length),
                LATERAL (
                    SELECT ctid FROM {self.days} WHERE transformer_id = unit AND channel = of_channel
                        AND day >= from_day AND day < from_day + length OFFSET 0
                ) found
            )) RETURNING transformer_id, channel, count, data""",
            *(heads.unit[at], heads.channel[at], days[at], pts.lengths(at, len(days))),
        )
        if stored:
            points = pts.join(packing.unpack(stored), points).sorted()
            firsts = _day_starts(points)
            heads = points[firsts]
        counts = pts.lengths(firsts, len(points))
        small = (column.astype(np.int32) for column in (heads.unit, heads.time // DAY, heads.channel, counts))
        copy_rows(
            f"{self.days} (transformer_id, day, channel, count, first, last, data)",
            [*small, heads.time, points.time[firsts + counts - 1]],
            packing.pack(points, firsts),
        )


def _columns(spans: Mapping[int, tuple[int, int]]) -> tuple[Numbers, Numbers, Numbers]:
    units, starts, stops = np.array([(unit, *spans[unit]) for unit in sorted(spans)], np.int64).reshape(-1, 3).T
    return units, starts, stops


def _within(points: Points, units: Numbers, starts: Numbers, stops: Numbers) -> Mask:
    """Marks the sorted points that lie in their unit's span."""
    span = np.searchsorted(units, points.oldest.unit)
    start, stop = (ends[span].repeat(points.counts) for ends in (starts, stops))
    return (points.time >= start) & (points.time < stop)


def _day_starts(points: Points) -> NDArray[np.intp]:
    return np.flatnonzero(pts.starts(points.sensor, points.time // DAY))


MEASURED = Store("telemetry_measuredarrival", "telemetry_measuredday")
# Expected and recovered values, under names such as "top_oil_temp:recovered". Only the analysis writes them.
ESTIMATED = Store("telemetry_estimatedarrival", "telemetry_estimatedday")
