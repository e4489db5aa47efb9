"""Picks out the few quantities of a batch that are at a limit. With none there, it costs two small queries."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

import numpy as np

from diagnostics.channels import CHANNELS, describe
from diagnostics.load import CURRENTS, LOAD_CHANNELS, rated_values
from diagnostics.series import Floats, Mask
from diagnostics.unit import Unit
from fleet.alerts.limits.findings import CONTACTS, SOURCE
from fleet.alerts.limits.watched import Watched
from fleet.assets.limits import Levels, default_limits, heated_as, is_large, lowest_defaults, with_sensors
from fleet.changes.sql import fetch
from fleet.telemetry import points as pts
from fleet.telemetry.channels import channel_names
from fleet.telemetry.points import Numbers, Points

Place: TypeAlias = tuple[int, str]  # a unit and a channel


def sensors_to_check(points: Points) -> tuple[list[Watched], list[int]]:
    """Those at a limit or with an open finding in these sorted points, and the ids of such findings."""
    if not len(points):
        return [], []
    names = channel_names()
    ids = {name: number for number, name in names.items()}
    oldest, channels = points.oldest, points.oldest.channel
    peaks = np.maximum.reduceat(points.value, points.firsts)
    if (is_load := _among(channels, LOAD_CHANNELS, ids)).any():  # it is negative where the power flows backwards
        peaks[is_load] = np.maximum(peaks, -np.minimum.reduceat(points.value, points.firsts))[is_load]
    is_current = _among(channels, CURRENTS, ids)
    own, ongoing, loaded = _standing(points.unit_spans[0], oldest.unit[is_current], peaks[is_current])

    floors = np.full(max(names) + 1, math.inf)
    for number in np.flatnonzero(np.bincount(channels)).tolist():
        floors[number] = _floor(names[number])
    lowest = {place: levels.lowest for place, levels in own.items()} | dict.fromkeys(ongoing, -math.inf)
    near = (peaks >= floors[channels]) | (peaks >= _look_up(oldest.sensor, lowest, ids))
    loaded += [unit for unit, name in ongoing if name == "load"]
    as_load: Mask = is_current & np.isin(oldest.unit, loaded)
    places = {(unit, names[number]) for unit, number, *_ in oldest[near].rows()}
    places |= {(unit, "load") for unit in oldest.unit[as_load].tolist()}
    if not places:
        return [], []

    near |= as_load
    peak = dict(zip(oldest.sensor[near].tolist(), peaks[near].tolist(), strict=True))
    found = [
        sensor
        for sensor in _watched(sorted(places), own, ids)
        if (sensor.unit, sensor.channel) in ongoing or _reaches_a_limit(sensor, peak)
    ]
    return found, [ongoing[place] for place in places & ongoing.keys()]


def watched_on(unit: int, channels: Iterable[str]) -> dict[str, Watched]:
    """These quantities of one unit, whatever they read."""
    own, _, _ = _standing(np.array([unit]), np.empty(0, np.int64), np.empty(0))
    ids = {name: number for number, name in channel_names().items()}
    return {sensor.channel: sensor for sensor in _watched([(unit, name) for name in channels], own, ids)}


def _among(channels: Numbers, names: Iterable[str], ids: Mapping[str, int]) -> Mask:
    chosen = np.zeros(max(ids.values()) + 1, bool)
    chosen[[ids[name] for name in names if name in ids]] = True
    return chosen[channels]


def _floor(channel: str) -> float:
    """Below this, no unit is at a default limit. One in °F or K is a higher number than in °C."""
    like = heated_as(channel)
    return 1 if channel in CONTACTS else lowest_defaults().get(like[0] if like else channel, math.inf)


def _reaches_a_limit(sensor: Watched, peaks: Mapping[int, float]) -> bool:
    rated = zip(sensor.sensors, sensor.measures.values(), strict=True)
    return any(peaks.get(key, -math.inf) / one >= sensor.levels.lowest - 1e-9 for key, one in rated)


def _standing(
    units: Numbers, metered: Numbers, currents: Floats
) -> tuple[dict[Place, Levels], dict[Place, int], list[int]]:
    """The units' own limits, their open findings, and those `metered` whose `currents` may be at a load limit."""
    firsts = np.flatnonzero(pts.starts(metered))
    amperes = np.maximum.reduceat(currents, firsts).astype(np.int64) + 1
    rows = fetch(
        """SELECT transformer_id, channel, warning, critical, NULL::bigint FROM assets_limit
        WHERE transformer_id = ANY(%b::int[])
        UNION ALL SELECT transformer_id, channel, NULL, NULL, id FROM findings_finding
        WHERE transformer_id = ANY(%b::int[]) AND cleared IS NULL AND source = %s
        UNION ALL SELECT t.id, NULL, NULL, NULL, NULL FROM unnest(%b::int[], %b::bigint[]) AS peak(unit, amperes)
        JOIN assets_transformer t ON t.id = unit LEFT JOIN assets_limit ON transformer_id = unit AND channel = 'load'
        WHERE amperes >= rated_current * least(%s, warning, critical)""",
        *(units, units, SOURCE, metered[firsts], amperes, _floor("load")),
    )
    own, ongoing, loaded = {}, {}, []
    for unit, name, warning, critical, finding in rows:
        if name is None:
            loaded.append(unit)
        elif finding:
            ongoing[unit, name] = finding
        else:
            own[unit, name] = Levels(warning, critical)
    return own, ongoing, loaded


def _look_up(sensors: Numbers, limits: Mapping[Place, float], ids: Mapping[str, int]) -> Floats:
    """Each sensor's limit, or infinity. `sensors` are sorted."""
    found = np.full(len(sensors), math.inf)
    if known := [(unit, ids[name], limit) for (unit, name), limit in limits.items() if name in ids]:
        units, channels, values = map(np.array, zip(*known, strict=True))
        keys = pts.sensor_of(units, channels)
        at = sensors.searchsorted(keys).clip(max=len(sensors) - 1)
        found[at[sensors[at] == keys]] = values[sensors[at] == keys]
    return found


def _watched(places: Collection[Place], own: Mapping[Place, Levels], ids: Mapping[str, int]) -> list[Watched]:
    query = """SELECT id, kind, insulation_temp, rated_mva, rated_current, ARRAY(
            SELECT ARRAY[channel, unit, label]::text[] FROM assets_sensor
            WHERE transformer_id = t.id AND channel <> ALL(%s::text[])
        ) FROM assets_transformer t WHERE id = ANY(%b::int[])"""
    units = {
        unit: rest for unit, *rest in fetch(query, list(CHANNELS), np.array([unit for unit, _ in places], np.int64))
    }
    found = []
    for unit, name in places:
        kind, system, mva, rated_current, sensors = units[unit]
        symbol, label = next((texts for channel, *texts in sensors if channel == name), ("", ""))
        default = with_sensors(default_limits(kind, system, is_large(mva)), [(name, symbol)]).get(name, Levels())
        levels = CONTACTS[name][0] if name in CONTACTS else own.get((unit, name), Levels()).over(default)
        rated = rated_values(Unit(kind, rated_current=rated_current)) if name == "load" else {name: 1.0}
        measures = {ids[channel]: one for channel, one in rated.items() if channel in ids}
        like = heated_as(name, symbol)
        heat, described = like[1] if like else None, describe(name)
        symbol = described.unit or symbol or (heat and heat.source) or ""
        found.append(Watched(unit, name, levels, measures, label or described.label, symbol, heat))
    return found
