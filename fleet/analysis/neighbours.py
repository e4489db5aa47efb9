"""The air at a substation, as the other units there measure it.

Neighbours are of the same kind, since dry units stand indoors. A sensor counts for nothing while it has a fault.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from diagnostics.findings import Finding
from diagnostics.series import DOOM, HOUR, MINUTE, Floats, Times, to_micros
from fleet.changes.sql import fetch
from fleet.telemetry import points as pts
from fleet.telemetry.channels import channel_names
from fleet.telemetry.points import Numbers, Points
from fleet.telemetry.store import MEASURED

AMBIENT = "ambient_temp"
MOST_NEIGHBOURS = 5
HOLDS_FOR = HOUR + 10 * MINUTE  # hourly feeds are common, and not punctual
USUALLY_WITHIN = 2 * MINUTE
_MEASURES = f"EXISTS (SELECT FROM assets_sensor WHERE transformer_id = other.id AND channel = '{AMBIENT}')"
_BESIDE = """(other.substation_id, other.kind) = (own.substation_id, own.kind)
    AND other.id <> own.id AND NOT other.retired"""


class Air(NamedTuple):
    values: Floats  # °C at each time asked for, NaN where it is not known
    codes: tuple[str, ...]  # of the neighbours that measured it


def site_ambient(times: Mapping[int, Times]) -> dict[int, Air]:
    """At each of a unit's times, the median of its neighbours' last readings. Units with none are left out."""
    rows = times and fetch(
        f"""SELECT own.id, found.* FROM assets_transformer own, LATERAL (
            SELECT id, code FROM assets_transformer other WHERE {_BESIDE} AND {_MEASURES} ORDER BY id LIMIT %s
        ) found WHERE own.id = ANY(%b::int[]) ORDER BY 1, 2""",
        *(MOST_NEIGHBOURS, np.fromiter(times, np.int64)),
    )
    if not rows:
        return {}
    units, neighbours = np.array([row[:2] for row in rows]).T
    asked = [times[unit] for unit, *_ in rows]
    sizes = np.fromiter(map(len, asked), np.intp)
    values = _measured(neighbours.repeat(sizes), np.concatenate(asked))

    # A grid with a row for each unit and time, and a column for each neighbour.
    is_first = pts.starts(units)
    firsts, own, begins = np.flatnonzero(is_first), is_first.cumsum() - 1, sizes.cumsum() - sizes
    tops = sizes[firsts].cumsum() - sizes[firsts]
    grid = np.full((sizes[firsts].sum(), MOST_NEIGHBOURS), np.nan)
    place = np.arange(len(values)) + (tops[own] - begins).repeat(sizes)
    grid[place, (np.arange(len(rows)) - firsts[own]).repeat(sizes)] = values
    grid.sort(axis=1)
    known, each = (~np.isnan(grid)).sum(axis=1), np.arange(len(grid))
    medians = (grid[each, (known - 1) // 2] + grid[each, known // 2]) / 2

    codes: dict[int, tuple[str, ...]] = {}
    for (unit, _, code), used in zip(rows, np.logical_or.reduceat(~np.isnan(values), begins).tolist(), strict=True):
        if used:
            codes[unit] = (*codes.get(unit, ()), code)
    top = dict(zip(units[firsts].tolist(), tops.tolist(), strict=True))
    return {unit: Air(medians[top[unit] : top[unit] + len(times[unit])], used) for unit, used in codes.items()}


def ambient_faults(findings: Iterable[Finding]) -> set[tuple[int, int | None]]:
    """The spans in which a unit's ambient counts for nothing."""
    return {(one.started, one.cleared) for one in findings if (one.kind, one.channel) == ("sensor", AMBIENT)}


def dependants(changed: Mapping[int, int], mutual: bool = True) -> dict[int, int]:
    """Given the time from which some units' ambient changed, the same for the units that rely on it.

    Without `mutual` it leaves out those that measure their own, whose verdicts could answer each other for ever.
    """
    rows = fetch(
        f"""SELECT own.id, min(since) FROM unnest(%b::int[], %b::bigint[]) AS changed(unit, since)
        JOIN assets_transformer other ON other.id = unit AND {_MEASURES}
        JOIN assets_transformer own ON {_BESIDE} AND NOT own.retired
        JOIN analysis_progress progress ON progress.transformer_id = own.id
        WHERE (progress.time >= since - %s OR catching_up) AND (
            NOT EXISTS (SELECT FROM assets_sensor WHERE transformer_id = own.id AND channel = %s)
            OR %s AND EXISTS (
                SELECT FROM findings_finding WHERE transformer_id = own.id AND channel = %s AND NOT withdrawn
            )
        ) GROUP BY 1""",
        *(list(changed), list(changed.values()), HOLDS_FOR, AMBIENT, mutual, AMBIENT),
    )
    return dict(rows)


def _measured(units: Numbers, times: Times) -> Floats:
    """Each unit's last sound reading at or before the time beside it."""
    order = np.lexsort((times, units))
    firsts = np.flatnonzero(pts.starts(units[order]))
    ids, starts = units[order][firsts], times[order][firsts]
    stops = np.maximum.reduceat(times[order], firsts) + 1
    found = _readings(ids, starts, stops)
    if not len(found):
        return np.full(len(times), np.nan)
    for unit, started, cleared in _faults(ids):
        readings = found.of_sensor(int(pts.sensor_of(unit, found[:1].channel[0])))
        readings.value[(readings.time >= started) & (readings.time < cleared)] = np.nan

    merged = np.lexsort((np.append(found.time, times), np.append(found.unit, units)))
    is_asked = merged >= len(found)
    last = np.empty(len(times), np.intp)
    last[merged[is_asked] - len(found)] = np.maximum.accumulate(np.where(is_asked, 0, merged))[is_asked]
    age = times - found.time[last]
    return np.where((found.unit[last] == units) & (age >= 0) & (age <= HOLDS_FOR), found.value[last], np.nan)


def _readings(units: Numbers, starts: Times, stops: Times) -> Points:
    """Each unit's in its span, with the last before it. It looks further back only for the units that need it."""
    channels = [key for key, name in channel_names().items() if name == AMBIENT]
    rows = fetch("SELECT points FROM telemetry_latest WHERE transformer_id = ANY(%b::int[])", units)
    newest = pts.from_bytes(points for (points,) in rows)
    found = newest[np.isin(newest.channel, channels) & (newest.time <= starts[units.searchsorted(newest.unit)])]
    for begins, ends in ((starts - USUALLY_WITHIN, stops), (starts - HOLDS_FOR, starts - USUALLY_WITHIN)):
        wanted = ~np.isin(units, found.unit[found.time <= starts[units.searchsorted(found.unit)]])
        if spans := {unit: (begin, end) for unit, begin, end in np.c_[units, begins, ends][wanted].tolist()}:
            found = pts.join(found, MEASURED.read(spans, channels))
    return found.sorted()


def _faults(units: Numbers) -> list[tuple[int, int, int]]:
    rows = fetch(
        """SELECT transformer_id, started, cleared FROM findings_finding
        WHERE transformer_id = ANY(%b::int[]) AND kind = 'sensor' AND channel = %s AND NOT withdrawn""",
        *(units, AMBIENT),
    )
    return [(unit, to_micros(started), to_micros(cleared) if cleared else DOOM) for unit, started, cleared in rows]
