"""A table of recent arrivals and a table of sealed days, seen as one.

The store takes no locks. Whoever appends to, seals or erases a unit's values must be the only one doing so.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from diagnostics.series import DAY, DOOM, Mask
from fleet.changes.sql import binary_cursor, fetch
from fleet.telemetry import packing
from fleet.telemetry import points as pts
from fleet.telemetry.points import Points

HISTORY = 1_000  # a unit's values at once, above which they go straight into days
SEAL_AFTER = timedelta(hours=1)
SEALED_AT_ONCE = 8 * 2**20  # bytes
SPANS = "unnest(%b::int[], %b::bigint[], %b::bigint[]) AS span(unit, start, stop)"


@dataclass(frozen=True)
class Store:
    arrivals: str  # the tables' names
    days: str

    def read(self, spans: Mapping[int, tuple[int, int]], channels: Collection[int] | None = None) -> Points:
        """Each unit's points from its start up to its stop, sorted. One statement, so sealing cannot hide any."""
        units = sorted(spans)
        starts, stops = [spans[unit][0] for unit in units], [spans[unit][1] for unit in units]
        wanted = None if channels is None else list(channels)
        rows = fetch(
            f"""
            SELECT found.* FROM {SPANS}, LATERAL (
                SELECT unit, channel, count, data, day FROM {self.days}
                WHERE transformer_id = unit AND day BETWEEN (start / {DAY})::int - 1 AND (stop / {DAY})::int
                    AND last >= start AND first < stop AND coalesce(channel = ANY(%s::int[]), true)
                UNION ALL
                SELECT unit, 0, 0, points, 0 FROM {self.arrivals}
                WHERE transformer_id = unit AND last >= start AND first < stop
            ) found""",
            *(units, starts, stops, wanted),
        )
        sealed = sorted((row for row in rows if row[2]), key=lambda row: (row[0], row[1], row[4]))
        points = packing.unpack([row[:4] for row in sealed])
        recent = pts.from_bytes(row[3] for row in rows if not row[2])
        if wanted is not None:
            recent = pts.pick(recent, np.isin(recent["channel"], wanted))
        if len(recent):
            points = pts.sort(pts.join(points, recent))
        span = np.searchsorted(units, points["unit"]) if len(units) > 1 else np.zeros(1, int)
        if not len(points):
            return points
        inside = (points["time"] >= np.take(starts, span)) & (points["time"] < np.take(stops, span))
        return pts.pick(points, inside)

    def window_end(self, unit: int, start: int, values: int) -> int:
        """A time before which the unit has roughly this many values from `start` on, in whole days; DOOM if fewer."""
        rows = fetch(
            f"""
            SELECT day FROM (
                SELECT day, sum(count) OVER (ORDER BY day) AS total FROM (
                    (SELECT day, count FROM {self.days} WHERE transformer_id = %s AND day >= %s AND last >= %s
                        ORDER BY day LIMIT %s)
                    UNION ALL
                    SELECT (last / {DAY})::int, length(points) / {pts.POINT.itemsize} FROM {self.arrivals}
                    WHERE transformer_id = %s AND last >= %s
                ) parts
            ) running WHERE total >= %s ORDER BY day LIMIT 1""",
            *(unit, start // DAY, start, values, unit, start, values),
        )
        return (rows[0][0] + 1) * DAY if rows else DOOM

    def append(self, points: Points) -> None:
        """Add sorted points, none of which is stored yet."""
        counts = np.diff(np.flatnonzero(pts.starts(points["unit"])), append=len(points))
        history = np.repeat(counts > HISTORY, counts)
        if history.any():
            self._merge(pts.pick(points, history))
            points = pts.pick(points, ~history)
        if len(points):
            fetch(
                f"""INSERT INTO {self.arrivals} (transformer_id, first, last, points)
                SELECT unit, first, last, substr(whole, place, size)
                FROM unnest(%b::int[], %b::bigint[], %b::bigint[], %b::int[], %b::int[])
                    AS new(unit, first, last, place, size), (SELECT %b::bytea AS whole) sent""",
                *pts.unit_spans(points),
                *pts.unit_bytes(points),
            )

    def unsealed(self, limit: int) -> list[int]:
        """Units whose oldest arrivals have waited long enough."""
        oldest = f"SELECT transformer_id, received FROM {self.arrivals} ORDER BY id LIMIT %s"
        rows = fetch(f"SELECT DISTINCT transformer_id FROM ({oldest}) a WHERE received < now() - %s", limit, SEAL_AFTER)
        return sorted(unit for (unit,) in rows)

    def seal(self, units: Collection[int]) -> None:
        some = f"""SELECT id FROM (
            SELECT id, sum(length(points)) OVER (ORDER BY id) AS size
            FROM {self.arrivals} WHERE transformer_id = ANY(%s)
        ) running WHERE size <= {SEALED_AT_ONCE}"""
        while rows := fetch(f"DELETE FROM {self.arrivals} WHERE id IN ({some}) RETURNING points", list(units)):
            self._merge(pts.sort(pts.from_bytes(points for (points,) in rows)))

    def erase(self, unit: int, start: int, stop: int) -> None:
        """Remove the unit's values from `start` up to `stop`."""
        self.seal([unit])
        rows = fetch(
            f"""WITH gone AS (
                DELETE FROM {self.days} WHERE transformer_id = %s AND last >= %s AND first < %s RETURNING *
            ) SELECT transformer_id, channel, count, data FROM gone WHERE first < %s OR last >= %s""",
            *(unit, start, stop, start, stop),
        )
        cut = packing.unpack(rows)
        kept = pts.pick(cut, (cut["time"] < start) | (cut["time"] >= stop))
        if len(kept):
            self._merge(pts.sort(kept))

    def _merge(self, points: Points) -> None:
        new_day = _day_starts(points)
        heads = pts.pick(points, new_day)
        stored = fetch(
            f"""DELETE FROM {self.days} USING unnest(%b::int[], %b::int[], %b::int[]) AS new(unit, on_day, of_channel)
            WHERE (transformer_id, day, channel) = (unit, on_day, of_channel)
            RETURNING transformer_id, channel, count, data""",
            *(heads["unit"], heads["time"] // DAY, heads["channel"]),
        )
        if stored:
            points = pts.sort(pts.join(packing.unpack(stored), points))
            new_day = _day_starts(points)
        firsts = np.flatnonzero(new_day)
        stops = np.append(firsts[1:], len(points))
        first, last = pts.pick(points, firsts), points["time"][stops - 1]
        columns = (first["unit"], first["time"] // DAY, first["channel"], stops - firsts, first["time"], last)
        statement = (
            f"COPY {self.days} (transformer_id, day, channel, count, first, last, data) FROM STDIN (FORMAT BINARY)"
        )
        with binary_cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(["int4", "int4", "int4", "int4", "int8", "int8", "bytea"])
            for row in zip(*(column.tolist() for column in columns), packing.pack(points, firsts, stops), strict=True):
                copy.write_row(row)


def _day_starts(points: Points) -> Mask:
    return pts.starts(points["unit"], points["channel"], points["time"] // DAY)


MEASURED = Store("telemetry_measuredarrival", "telemetry_measuredday")
# Expected and recovered values, under names such as "top_oil_temp:recovered". Only the analysis writes them.
ESTIMATED = Store("telemetry_estimatedarrival", "telemetry_estimatedday")
