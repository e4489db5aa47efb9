"""The ambient that is believed: the unit's own sensor, less any error, or else its neighbours'.

A reading that steps, or parts from the neighbours', raises a hypothesis of an offset. The transformer decides it, since
it follows real air through its thermal lag and takes no notice of a sensor.
"""

from math import isnan, nan

from diagnostics.compiled import either, gain, kernel
from diagnostics.series import HOUR
from diagnostics.temperature import parameters as p
from diagnostics.temperature.faults.reports import report, report_silence, withdraw
from diagnostics.temperature.inputs.feed import is_late, is_silent
from diagnostics.temperature.sensors import AIR, BIAS, DRIFT, DROPOUT, SITE, SOUND, SPIKE, STUCK
from diagnostics.temperature.state import AIR_ERROR, AIR_SIGNAL, Core
from diagnostics.thermal.inputs import AMBIENT_RANGE, HOLD


@kernel
def screen(core: Core) -> None:
    """Sets `core.air.value`, which is NaN if nothing is known of the air."""
    air, own, site, time = core.air, core.inputs[AIR], core.inputs[SITE], core.feed.time
    if site.fresh and site.changed == time and abs(site.value - site.previous) > p.FRONT + 7 * site.interval:
        air.apart -= site.value - site.previous  # a neighbour's sensor has stepped, or others now speak
    near = site.value + air.apart if site.age <= HOLD / HOUR and _is_air(site.value) else nan
    if own.fresh:
        _check(core, near)
    elif air.used and is_silent(own, p.SILENT_INPUT):
        report_silence(core, own)
    lost = not own.age <= HOLD / HOUR or own.fault.type == DROPOUT or own.fault.type == STUCK
    air.borrowed = not isnan(near) and (lost or air.witnessed)
    air.value = near if lost else own.value - (0.0 if air.suspected else air.offset)
    air.late = isnan(air.value) or is_late(site if lost else own)
    if not isnan(air.value):
        air.usual = either(air.usual + gain(core.feed.elapsed, 24.0) * (air.value - air.usual), air.value)
        air.month = either(air.month + gain(core.feed.elapsed, p.LEARNING) * (air.value - air.month), air.value)
        air.known_at = time


@kernel
def _is_air(value: float) -> bool:
    return AMBIENT_RANGE[0] <= value <= AMBIENT_RANGE[1]


@kernel
def _check(core: Core, near: float) -> None:
    air, own, time = core.air, core.inputs[AIR], core.feed.time
    hours, kind = either(own.interval * 1.0, 0.0), own.fault.type
    jump = own.value - air.good if kind not in (DROPOUT, STUCK) or time - own.fault.since <= HOUR else 0.0
    if not _is_air(own.value) or (own.value == 0 and (kind == DROPOUT or (abs(jump) > p.AIR_STEP and hours <= 1))):
        report(core, own, DROPOUT, time, air.good)
        return
    # A switch room's air can hold one whole degree for days.
    if (time - own.changed) / HOUR >= (24.0 if own.resolution < 0.4 and own.longest < 6 else 7 * 24.0):
        report(core, own, STUCK, own.changed, nan)
        return
    if kind in (DROPOUT, STUCK):
        withdraw(core, own)
    air.good, apart = own.value, own.value - near
    if air.witnessed and not isnan(apart):
        air.offset = apart
    stepped_back = air.offset != 0 and abs(jump / air.offset + 1) < 1 - p.UNDONE
    if stepped_back or (air.witnessed and abs(air.offset) < (1 - p.UNDONE) * p.AIR_STEP):
        _end(core)
    elif abs(jump) > p.AIR_STEP + 3 * hours:
        if air.suspected:
            _end(core)
        _suspect(core, jump, False)
        if abs(jump) > p.FRONT + 7 * hours or own.fault.type != SOUND:
            _convict(core, SPIKE)
    elif air.offset == 0 and abs(apart) > p.AIR_STEP and air.compared_for > 24:
        _suspect(core, apart, True)
    elif air.offset == 0 and not isnan(apart):
        air.compared_for += min(hours, p.STALE)
        air.apart += apart * min(hours, p.STALE) / min(max(air.compared_for, 1e-3), 4 * p.LEARNING)
    if air.offset != 0 and not air.suspected:
        kind = BIAS if own.fault.type == SPIKE and (time - air.since) / HOUR > p.SETTLED else own.fault.type
        report(core, own, kind, air.since, own.value - air.offset)


@kernel
def _suspect(core: Core, offset: float, witnessed: bool) -> None:
    air = core.air
    if air.offset == 0:
        air.since, air.usual_before = core.feed.time, air.usual
    air.offset, air.evidence, air.suspected, air.witnessed = air.offset + offset, 0.0, True, witnessed


@kernel
def _convict(core: Core, kind: int) -> None:
    air, own = core.air, core.inputs[AIR]
    for lag in range(len(p.LAGS)):
        core.lags[AIR_SIGNAL, lag] -= core.lags[AIR_ERROR, lag]
        core.lags[AIR_ERROR, lag] = 0
    air.usual -= air.offset * gain((core.feed.time - air.since) / HOUR, 24.0)
    air.suspected, air.evidence, core.feed.broken = False, 0.0, kind != SPIKE
    report(core, own, kind, air.since, own.value - air.offset)


@kernel
def _end(core: Core) -> None:
    core.air.offset, core.air.suspected, core.air.witnessed = 0.0, False, False
    withdraw(core, core.inputs[AIR])


@kernel
def accept(core: Core) -> None:
    """The sensor was right after all, or the user says so."""
    air = core.air
    for lag in range(len(p.LAGS)):
        core.lags[AIR_SIGNAL, lag] += 0.0 if air.suspected else air.offset
        core.lags[AIR_ERROR, lag] = 0
    air.apart += air.offset if air.witnessed else 0.0
    air.usual += 0.0 if air.suspected else air.offset
    core.feed.broken |= not air.suspected
    _end(core)


@kernel
def weigh(core: Core, unreported_fans: bool) -> None:
    """Let the whole unit's departure from its baseline speak on the ambient, after a scan."""
    air, baseline, hours = core.air, core.baseline, min(core.feed.interval, p.STALE)
    age = (core.feed.time - air.since) / HOUR
    if not air.used or baseline.hours < 48:  # nothing can speak against the sensor
        if air.offset != 0 and age > 2 * p.SETTLED:
            accept(core)
        return
    if isnan(baseline.common) or core.load.doubt > 0.2:
        return
    variance = baseline.sigma**2 + baseline.uncertainty + 1
    if air.suspected:
        error, moved = core.lags[AIR_ERROR, 3], baseline.common - baseline.slow_common
        air.evidence -= error * (moved + error / 2) / variance * hours / 3
        if air.evidence > p.FAULT / 2 and age >= 8:  # sunshine on the sensor has passed by then
            _convict(core, DRIFT if air.witnessed else BIAS)
        elif air.evidence < -p.FAULT / 2 or age > 48:
            accept(core)
    elif air.offset != 0:
        # A unit that warms after a step up may as well be overheating, so that stands until the air is back.
        receded = air.usual_before - air.usual > p.UNDONE * air.offset
        followed = air.offset * (baseline.common - air.offset / 2) / max(variance, 9.0) * hours / 3
        air.evidence = max(air.evidence + followed, 0.0) if (air.offset < 0 or receded) and not air.witnessed else 0.0
        if air.evidence >= 2 * p.FAULT:
            accept(core)
    elif not unreported_fans and core.inputs[AIR].fresh:
        # Air that has crept up while the unit has not. A thermostat would do the same, and a fall may be heat.
        cool = -baseline.slow_common
        if (
            cool > max(p.AIR_STEP, 3 * variance**0.5)
            and air.usual - air.month > p.UNDONE * cool
            and baseline.common < 0
        ):
            _suspect(core, cool, False)
            air.usual_before, air.usual = air.month, air.usual - cool
            for lag in range(len(p.LAGS)):
                core.lags[AIR_ERROR, lag] = cool
            _convict(core, DRIFT)
