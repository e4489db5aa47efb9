"""The estimator: one compiled pass that takes a unit's rows through inputs, validation, heat and learning."""

from math import isnan, nan
from typing import Any

import numpy as np
from numba.extending import register_jitable

from diagnostics.compiled import either, entry, higher, kernel
from diagnostics.series import DAY, HOUR, Floats, Times
from diagnostics.temperature import parameters as p
from diagnostics.temperature.baseline import model as baseline
from diagnostics.temperature.faults.validation import validate
from diagnostics.temperature.inputs import ambient, drivers, feed, load, rating
from diagnostics.temperature.overheating import signs, window
from diagnostics.temperature.sensors import AIR, SOUND, TOP_OIL, WINDING, WITHHELD
from diagnostics.temperature.state import LOSSES, Bytes, Core, Sensors, Work, views
from diagnostics.thermal import heating

# What the estimator writes for each row, after the row that the baseline learns from: these, and then each sensor's
# expected value, and its verdict. The verdicts are NaN in a row that brought no temperatures.
BASE, WIDENING, AIR_KNOWN, LOAD_KNOWN, AIR_DISCOUNTED, OVERHEATED, OUTPUTS = range(7)
REMOVED = 7 * DAY  # a sensor that is silent this long no longer makes the hot spot an estimate

_WORK = Work.dtype
register_jitable(views)


@entry
def run(memory: Bytes, count: int, times: Times, table: Floats, out: Floats, start: int) -> tuple[int, bool, bool]:
    """Carry `memory` through the rows from `start`. It ends early after a row with news.

    Returns the next row, whether there is news, and whether any reading is now lost or set aside.
    """
    cores, sensors, moments, trail, hours = views(memory, count)
    room: Any = np.empty(1, _WORK)
    return _rows(cores, room, sensors, (moments, trail, hours), times, table, out, start)


@kernel
def _rows(
    cores: list[Core],
    room: list[Work],
    sensors: Sensors,
    arrays: tuple[Floats, Floats, Floats],
    times: Times,
    table: Floats,
    out: Floats,
    start: int,
) -> tuple[int, bool, bool]:
    core, work, (moments, trail, hours), count = cores[0], room[0], arrays, len(sensors)
    width = trail.shape[1]
    core.news, row = False, start
    while row < len(times) and not core.news:
        if feed.read(core, sensors, times[row], table[row]):
            _inputs(core)
            scanned = feed.scan_is_due(core, sensors)
            if scanned:
                _scan(core, sensors, out[row], work, trail)
            if scanned or not count:
                window.extend(core, sensors, hours)
            _loading(core, sensors)
            if scanned:
                _learn(core, sensors, out[row], moments)
            _write(core, sensors, out[row, width:], scanned)
        row += 1
    return row, core.news, core.lost != 0 or core.inputs[AIR].fault.type != SOUND


@kernel
def _inputs(core: Core) -> None:
    ambient.screen(core)
    load.screen(core)
    drivers.follow(core)


@kernel
def _span(core: Core, sensors: Sensors) -> float:
    """The hours that a scan stands for. Rare readings stand for their whole interval, and the rows between for none."""
    pace, fresh = 24.0, False
    for one in sensors:
        pace, fresh = min(pace, either(one.track.pace * 1.0, 0.0)), fresh or not isnan(one.reading)
    if pace > p.SLOWEST_LEARNED:
        return pace if fresh and core.feed.time - core.feed.scanned > 0 else 1e-9
    return 0.0 if core.feed.broken else core.feed.interval


@kernel
def _scan(core: Core, sensors: Sensors, row: Floats, work: Work, trail: Floats) -> None:
    core.feed.interval = (core.feed.time - core.feed.scanned) / HOUR
    drivers.terms(core, row)
    validate(core, sensors, row, work)
    signs.against_baseline(core, sensors, _span(core, sensors), core.lags[LOSSES, drivers.SLOW] ** 0.5)
    baseline.extend(core, sensors, row, trail)


@kernel
def _loading(core: Core, sensors: Sensors) -> None:
    """The load is judged in every row, without waiting for the next temperature."""
    time, winding, top_oil, told, estimated = core.feed.time, nan, nan, False, core.load.suspect
    for one in sensors:
        winding = higher(winding, one.standing) if one.role <= WINDING else winding
        top_oil = higher(top_oil, one.standing) if one.role == TOP_OIL and not core.rating.dry else top_oil
        told |= one.overheated
        estimated |= one.verdict >= WITHHELD and time - one.track.at < REMOVED
    air = core.air.value
    rating.check(core, sensors, higher(winding, top_oil))
    if isnan(winding) and isnan(top_oil) and core.air.offset > 0:  # with nothing to say otherwise, it may be that warm
        air = core.inputs[AIR].value
    per_unit = nan if core.load.late and not core.load.suspect else core.load.per_unit
    core.heating.recovered_at = time if estimated else core.heating.recovered_at
    inputs = per_unit, nan if core.air.late else air, top_oil, winding
    heating.step(core.heating, core.rating, time, inputs, core.load.mismatch < 0)
    signs.against_limits(core, told, estimated)


@kernel
def _learn(core: Core, sensors: Sensors, row: Floats, moments: Floats) -> None:
    slow_load = core.lags[LOSSES, drivers.SLOW] ** 0.5
    signs.against_design(core, sensors, _span(core, sensors), slow_load)
    baseline.learn(core, sensors, row, moments, slow_load)
    core.feed.scanned, core.feed.broken = core.feed.time, False
    ambient.weigh(core, drivers.fans_unreported(core))


@kernel
def _write(core: Core, sensors: Sensors, out: Floats, scanned: bool) -> None:
    out[AIR_DISCOUNTED] = core.inputs[AIR].fault.type != SOUND
    if scanned:
        out[BASE], out[WIDENING] = core.datum, (1 + core.baseline.uncertainty / (core.baseline.sigma**2 + 1)) ** 0.5
        out[AIR_KNOWN], out[LOAD_KNOWN], overheated = not isnan(core.air.value), not isnan(core.load.value), 0
        for place in range(len(sensors)):
            one = sensors[place]
            out[OUTPUTS + place] = one.expected if one.fitted and out[WIDENING] < p.NOVEL else nan
            out[OUTPUTS + len(sensors) + place] = one.verdict
            overheated |= one.overheated << place
        out[OVERHEATED] = overheated
