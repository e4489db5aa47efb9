"""What a turn needs to know about each unit: its nameplate, readings and sisters, and how far its analysis has got."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np

from diagnostics.channels import CHANNELS
from diagnostics.series import DAY, Series
from diagnostics.status import Profile
from diagnostics.temperature.sensors import SITE_AMBIENT
from diagnostics.unit import Unit
from fleet.analysis.memory import VERSION, Memory, forget
from fleet.analysis.neighbours import site_ambient
from fleet.analysis.own_sensors import with_own_sensors
from fleet.assets.models import Transformer
from fleet.changes.sql import fetch
from fleet.telemetry import points as pts
from fleet.telemetry.channels import channel_names
from fleet.telemetry.reading import read_series

LARGE_FLEET = 2_000  # units that this process has analysed
MOST_SISTERS = 20
COMPARED_FOR = 21 * DAY
SISTERS_KEPT = 300  # seconds, in a large fleet

Design = tuple[str, str, bool]  # the maker's type, the kind, and whether it is simulated


class Subject(NamedTuple):
    id: int
    unit: Unit
    design: Design
    has_substation: bool
    # Its Progress, or None for each if it has none.
    time: int | None
    catching_up: bool | None
    learning: bool | None
    holder: int | None
    inherited: int | None
    replayed: int | None  # how far a replay that has begun has got


class Readings(NamedTuple):
    unit: Unit  # which names the neighbours whose ambient is in the series
    series: Series


# Making these costs more than the rest of a turn. Each is kept with the version of the rows that it came from.
_nameplates: dict[int, tuple[object, Unit, Design]] = {}
_profiles: dict[Design, tuple[float, list[tuple[int, Profile]]]] = {}


def is_large_fleet() -> bool:
    return len(_nameplates) > LARGE_FLEET


def subjects_of(units: Collection[int]) -> dict[int, Subject]:
    """Saved states of another version are given up here."""
    ids, own = np.fromiter(units, np.int64), defaultdict(list)
    rows = fetch(
        """SELECT unit, (own.xmin, own.ctid)::text, version, substation_id IS NOT NULL,
            progress.time, catching_up, learning, holder, inherited, replay.time
        FROM unnest(%b::int[]) unit
        CROSS JOIN LATERAL (SELECT xmin, ctid, substation_id FROM assets_transformer WHERE id = unit OFFSET 0) own
        LEFT JOIN LATERAL (SELECT * FROM analysis_progress WHERE transformer_id = unit OFFSET 0) progress ON true
        LEFT JOIN analysis_replay replay ON replay.transformer_id = unit""",
        ids,
    )
    if other := [unit for unit, _, version, *_ in rows if version not in (None, VERSION)]:
        give_up(other)
        return subjects_of(units)
    sensors = """SELECT transformer_id, channel, unit FROM assets_sensor
        WHERE transformer_id = ANY(%b::int[]) AND channel <> ALL(%s) ORDER BY channel"""
    for unit, *sensor in fetch(sensors, ids, list(CHANNELS)):
        own[unit].append(sensor)
    versions = {row[0]: (row[1], own.get(row[0])) for row in rows}
    changed = [unit for unit, version in versions.items() if _nameplates.get(unit, [None])[0] != version]
    for one in Transformer.objects.filter(id__in=changed).order_by() if changed else ():
        nameplate = with_own_sensors(one.as_unit(), own[one.id])  # type: ignore[arg-type]
        _nameplates[one.id] = versions[one.id], nameplate, (one.design, one.kind, one.simulated)
    return {row[0]: Subject(row[0], *_nameplates[row[0]][1:], *row[3:]) for row in rows}


def give_up(units: Collection[int]) -> None:
    """Drop saved states that cannot be read. What they had found is no news when it is found again."""
    if units:
        forget(units)
        fetch(
            """UPDATE analysis_progress SET version = %s, holder = NULL, inherited = coalesce(inherited, time)
            WHERE transformer_id = ANY(%b::int[])""",
            *(VERSION, list(units)),
        )


def readings_of(spans: Mapping[int, tuple[int, int]], subjects: Mapping[int, Subject]) -> dict[int, Readings]:
    """Each unit's, from its start up to its stop."""
    found = _newest_rows({unit: start for unit, (start, stop) in spans.items() if stop == start + 1})
    if rest := {unit: span for unit, span in spans.items() if unit not in found}:
        found |= read_series(rest)
    return with_site_ambient(found, subjects)


def _newest_rows(times: Mapping[int, int]) -> dict[int, Series]:
    """Each unit's row at its time, if it has no later one. That is most turns, and needs no search of the store."""
    rows = times and fetch(
        """SELECT points FROM unnest(%b::int[], %b::bigint[]) AS asked(unit, at),
        LATERAL (SELECT points FROM telemetry_latest WHERE transformer_id = unit AND time = at OFFSET 0) own""",
        *(np.fromiter(times, np.int64), np.fromiter(times.values(), np.int64)),
    )
    if not rows:
        return {}
    points = pts.from_bytes(points for (points,) in rows).sorted()
    units, _, newest = points.unit_spans
    points = points[points.time == newest.repeat(points.unit_places[1])]
    values = zip(map(channel_names().__getitem__, points.channel.tolist()), points.value[:, None], strict=True)
    sizes = points.unit_places[1].tolist()
    return {
        unit: Series(time, dict(islice(values, size)))
        for unit, time, size in zip(units.tolist(), newest[:, None], sizes, strict=True)
    }


def with_site_ambient(measured: Mapping[int, Series], subjects: Mapping[int, Subject]) -> dict[int, Readings]:
    times = {unit: series.times for unit, series in measured.items() if subjects[unit].has_substation and len(series)}
    readings = {unit: Readings(subjects[unit].unit, series) for unit, series in measured.items()}
    for unit, (values, codes) in site_ambient(times).items():
        nameplate, series = readings[unit]
        if nameplate.ambient_from != codes:
            version, _, design = _nameplates[unit]
            _nameplates[unit] = version, (nameplate := replace(nameplate, ambient_from=codes)), design
        readings[unit] = Readings(nameplate, Series(series.times, series.values | {SITE_AMBIENT: values}))
    return readings


def sisters_of(memories: Mapping[int, Memory], subjects: Mapping[int, Subject]) -> dict[int, list[Profile]]:
    """For the units that are learning, that learned before their sisters had, or whose finding rests on them."""
    judged = [
        subject
        for unit, memory in memories.items()
        if (subject := subjects[unit]).design[0]
        and (
            subject.learning is not False
            or subject.catching_up
            or memory.time - memory.compared_since < COMPARED_FOR
            or any(finding.condition == "thermal:design" for finding in memory.findings)
        )
    ]
    now = time.monotonic()
    if stale := {one.design for one in judged if not is_large_fleet() or _profiles.get(one.design, [0])[0] < now}:
        found = _learned({name for name, *_ in stale})
        _profiles.update({design: (now + SISTERS_KEPT, found[design]) for design in stale})
    return {
        one.id: [profile for sister, profile in _profiles[one.design][1] if sister != one.id][:MOST_SISTERS]
        for one in judged
    }


def _learned(names: Collection[str]) -> dict[Design, list[tuple[int, Profile]]]:
    rows = fetch(
        """SELECT design, kind, simulated, id, code, status -> 'profile' FROM (
            SELECT id, code, design, kind, simulated,
                row_number() OVER (PARTITION BY design, kind, simulated ORDER BY id) AS place
            FROM assets_transformer JOIN analysis_progress ON transformer_id = id
            WHERE design = ANY(%s) AND NOT learning
        ) alike JOIN analysis_progress ON transformer_id = id WHERE place <= %s ORDER BY id""",
        *(list(names), MOST_SISTERS + 1),
    )
    found = defaultdict(list)
    for design, kind, simulated, unit, code, profile in rows:
        if profile:
            found[design, kind, simulated].append((unit, msgspec.convert(profile | {"code": code}, Profile)))
    return found
