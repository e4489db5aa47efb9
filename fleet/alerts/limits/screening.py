"""Picks out the few quantities of a batch that are at a limit. With none there, it costs two small queries."""

import math
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from diagnostics.channels import CHANNELS, describe
from diagnostics.load import CURRENTS, LOAD_CHANNELS, PAIR, POWERS, rated_values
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
_NAMEPLATE = (
    "kind",
    "insulation_temp",
    "rated_mva",
    "rated_current",
    "voltage_kv",
    "low_voltage_kv",
    "measured_winding",
)


def sensors_to_check(points: Points, before: Points = pts.NONE) -> tuple[list[Watched], list[int]]:
    """Those at a limit or with an open finding in these sorted points, and the ids of such findings.

    `before` has the units' previous readings, of which MW or MVAr may pair with a new one.
    """
    if not len(points):
        return [], []
    names = channel_names()
    ids = {name: number for number, name in names.items()}
    oldest, channels = points.oldest, points.oldest.channel
    peaks = np.maximum.reduceat(points.value, points.firsts)
    if (is_load := _among(channels, LOAD_CHANNELS, ids)).any():  # it is negative where the power flows backwards
        peaks[is_load] = np.maximum(peaks, -np.minimum.reduceat(points.value, points.firsts))[is_load]
    is_metered = _among(channels, (*CURRENTS, *POWERS), ids)
    metered = _metered(oldest[is_metered], peaks[is_metered], before, ids)
    own, ongoing, loaded = _standing(points.unit_spans[0], *metered)

    floors = np.full(max(names) + 1, math.inf)
    for number in np.flatnonzero(np.bincount(channels)).tolist():
        floors[number] = _floor(names[number])
    lowest = {place: levels.lowest for place, levels in own.items()} | dict.fromkeys(ongoing, -math.inf)
    near = (peaks >= floors[channels]) | (peaks >= _look_up(oldest.sensor, lowest, ids))
    loaded += [unit for unit, name in ongoing if name == "load"]
    as_load: Mask = is_metered & np.isin(oldest.unit, loaded)
    places = {(unit, names[number]) for unit, number, *_ in oldest[near].rows()}
    places |= {(unit, "load") for unit in oldest.unit[as_load].tolist()}
    if not places:
        return [], []

    peak = dict(zip(oldest.sensor[near].tolist(), peaks[near].tolist(), strict=True))
    sure = {*ongoing, *((unit, "load") for unit in loaded)}
    found = [
        sensor
        for sensor in _watched(sorted(places), own, ids)
        if (sensor.unit, sensor.channel) in sure or _reaches_a_limit(sensor, peak)
    ]
    return found, [ongoing[place] for place in places & ongoing.keys()]


def watched_on(unit: int, channels: Iterable[str]) -> dict[str, Watched]:
    """These quantities of one unit, whatever they read."""
    own, _, _ = _standing(np.array([unit]), np.empty(0, np.int64), np.empty((2, 0), np.int64))
    ids = {name: number for number, name in channel_names().items()}
    return {sensor.channel: sensor for sensor in _watched([(unit, name) for name in channels], own, ids)}


def _among(channels: Numbers, names: Iterable[str], ids: Mapping[str, int]) -> Mask:
    chosen = np.zeros(max(ids.values()) + 1, bool)
    chosen[[ids[name] for name in names if name in ids]] = True
    return chosen[channels]


@lru_cache(1000)
def _floor(channel: str) -> float:
    """Below this, no unit is at a default limit. One in °F or K is a higher number than in °C."""
    like = heated_as(channel)
    return 1 if channel in CONTACTS else lowest_defaults().get(like[0] if like else channel, math.inf)


def _reaches_a_limit(sensor: Watched, peaks: Mapping[int, float]) -> bool:
    return any(
        peaks.get(key, -math.inf) >= sensor.levels.lowest - 1e-9
        for key, name in zip(sensor.sensors, sensor.measures.values(), strict=True)
        if name == sensor.channel
    )


def _metered(sensors: Points, peaks: Floats, before: Points, ids: Mapping[str, int]) -> tuple[Numbers, Numbers]:
    """The units of these current and power sensors, and for each a bound on its A and on its kVA."""
    firsts = pts.starts(sensors.unit)
    units, place = sensors.unit[firsts], firsts.cumsum() - 1
    rows = np.zeros(max(ids.values()) + 1, np.intp)  # the currents share the first
    for row, name in enumerate(POWERS, 1):
        if name in ids:
            rows[ids[name]] = row
    most = np.zeros((4, len(units)))
    np.maximum.at(most, (rows[sensors.channel], place), peaks)
    if _among(sensors.channel, PAIR, ids).any():
        before = before[_among(before.channel, PAIR, ids) & np.isin(before.unit, units)]
        np.maximum.at(most, (rows[before.channel], units.searchsorted(before.unit)), np.abs(before.value))
    amperes, active, reactive, apparent = most
    bounds = np.array([amperes, 1000 * np.maximum(np.hypot(active, reactive), apparent)])
    return units, np.ceil(bounds.clip(max=1e15) * (1 + 1e-6)).astype(np.int64)


def _standing(
    units: Numbers, metered: Numbers, bounds: Numbers
) -> tuple[dict[Place, Levels], dict[Place, int], list[int]]:
    """The units' own limits, their open findings, and those `metered` whose A or kVA may be at a load limit."""
    rows = fetch(
        """SELECT transformer_id, channel, warning, critical, NULL::bigint FROM assets_limit
        WHERE transformer_id = ANY(%b::int[])
        UNION ALL SELECT transformer_id, channel, NULL, NULL, id FROM findings_finding
        WHERE transformer_id = ANY(%b::int[]) AND cleared IS NULL AND source = %s
        UNION ALL SELECT t.id, NULL, NULL, NULL, NULL
        FROM unnest(%b::int[], %b::bigint[], %b::bigint[]) AS peak(unit, amperes, kva)
        JOIN assets_transformer t ON t.id = unit LEFT JOIN assets_limit ON transformer_id = unit AND channel = 'load'
        WHERE least(%s, warning, critical) <= greatest(kva / (1000 * rated_mva), coalesce(
            amperes / rated_current,
            amperes * sqrt(3) * CASE measured_winding WHEN 'lv' THEN low_voltage_kv ELSE voltage_kv END
            / (1000 * rated_mva)
        ))""",
        *(units, units, SOURCE, metered, *bounds, _floor("load")),
        prepare=True,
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
    query = f"""SELECT id, {", ".join(_NAMEPLATE)}, ARRAY(
            SELECT ARRAY[channel, unit, label]::text[] FROM assets_sensor
            WHERE transformer_id = t.id AND channel <> ALL(%s::text[])
        ) FROM assets_transformer t WHERE id = ANY(%b::int[])"""
    units = {
        unit: rest for unit, *rest in fetch(query, list(CHANNELS), np.array([unit for unit, _ in places], np.int64))
    }
    found = []
    for unit, name in places:
        *ratings, sensors = units[unit]
        plate = Unit(**dict(zip(_NAMEPLATE, ratings, strict=True)))
        symbol, label = next((texts for channel, *texts in sensors if channel == name), ("", ""))
        usual = default_limits(plate.kind, plate.insulation_temp, is_large(plate.rated_mva))
        default = with_sensors(usual, [(name, symbol)]).get(name, Levels())
        levels = CONTACTS[name][0] if name in CONTACTS else own.get((unit, name), Levels()).over(default)
        measured_by = rated_values(plate) if name == "load" else [name]
        measures = {ids[channel]: channel for channel in measured_by if channel in ids}
        like = heated_as(name, symbol)
        heat, described = like[1] if like else None, describe(name)
        symbol = described.unit or symbol or (heat and heat.source) or ""
        found.append(Watched(unit, name, levels, measures, label or described.label, symbol, heat, plate))
    return found
