"""Decides what becomes of each reading of a scan: gross faults first, then steps, stuck values and levels."""

from math import isnan, nan

from diagnostics.compiled import either, higher, kernel, lower
from diagnostics.series import HOUR, Floats
from diagnostics.temperature import parameters as p
from diagnostics.temperature.baseline import model
from diagnostics.temperature.faults import jumps, levels, stuck
from diagnostics.temperature.faults.reports import report, withdraw
from diagnostics.temperature.inputs.feed import is_overdue, is_silent
from diagnostics.temperature.sensors import (
    BELIEVED,
    BIAS,
    DEAD,
    DRIFT,
    DROPOUT,
    FAULTY,
    HOT,
    JUMPED,
    LOW,
    MISSING,
    SOUND,
    SPIKE,
    STUCK,
    TRUSTED,
    WINDING,
    WITHHELD,
)
from diagnostics.temperature.state import Core, Sensor, Sensors, Work
from diagnostics.thermal.inputs import IMPOSSIBLE, TEMPERATURE_RANGE


@kernel
def validate(core: Core, sensors: Sensors, row: Floats, work: Work) -> None:
    """Gives each sensor its verdict. `row` holds the baseline's terms."""
    core.baseline.uncertainty = model.uncertainty(core, row)
    for place in range(len(sensors)):
        one = sensors[place]
        _read(core, one, model.expected(core, one, row))
        work.shares[place], work.roles[place] = one.share, one.role
    stuck.follow(core, sensors)
    jumps.check(core, sensors, work)
    stuck.check(core, sensors)
    levels.check(core, sensors, work)
    lost, sound = 0, 0
    for one in sensors:
        jumps.conclude(core, sensors, one)
        sound += one.mode == SOUND and not isnan(one.reading)
    for place in range(len(sensors)):
        _judge(core, sensors[place], sound > 0)
        lost |= (sensors[place].verdict >= WITHHELD) << place
    core.news |= lost != core.lost
    core.lost = lost


@kernel
def corrected(one: Sensor) -> float:
    """Its reading in °C, with any step down that it is known to have made put back."""
    return one.reading - min(one.offset, 0.0) * (one.mode == BIAS)


@kernel
def _read(core: Core, one: Sensor, expected: float) -> None:
    """Takes the sensor's residual and its step, unless it is missing or no temperature at all."""
    track, time = one.track, core.feed.time
    value, before = nan if is_overdue(track) else track.value, one.reading
    zero = value == 0 and (one.mode == DROPOUT or abs(track.previous) > p.LEAP) and track.changed >= one.judged_at
    zero |= value == 0 and one.mode == DROPOUT and one.verdict == DEAD
    # One that climbs off the scale may be burning.
    off_scale = value < TEMPERATURE_RANGE[0] or (value > IMPOSSIBLE and not before > TEMPERATURE_RANGE[1])
    silent = isnan(value) and is_silent(track, p.SETTLED)
    if zero or off_scale or silent:
        if one.mode != DROPOUT:
            jumps.enter(core, one, DROPOUT)
        report(
            core, track, DROPOUT, track.at, either(track.fault.expected * 1.0, before) if track.fault.type else before
        )
        track.fault.measured, track.fault.peak = value, 0.0
        one.verdict, value = MISSING if silent else DEAD, nan
    elif isnan(value):
        one.verdict = MISSING
    elif one.mode == DROPOUT:
        jumps.enter(core, one, SOUND)
    comparable = one.judged_at == core.feed.scanned and not core.feed.broken and track.pace <= p.SLOWEST_LEARNED
    comparable |= one.judged_at == core.feed.scanned and not core.feed.broken and isnan(track.pace)
    one.step = value - expected - one.residual if comparable else nan
    one.expected_step, one.expected = expected - one.expected, expected
    one.reading, one.residual = value, value - expected
    if isnan(value):
        return
    if track.changed > one.judged_at:
        rise = (p.FASTEST_WINDING if one.role <= WINDING else p.FASTEST_OIL) * higher(
            track.held * 1.0, track.interval * 1.0
        )
        one.ceiling = lower(one.ceiling + rise, value + p.LEAP)
        if value > one.ceiling and not one.impossible:
            if one.mode != SPIKE:
                jumps.enter(core, one, SPIKE)
                one.jump, one.offset = value - track.previous, 0.0
            one.impossible = True
    one.judged_at = time


@kernel
def _judge(core: Core, one: Sensor, witnessed: bool) -> None:
    """Gives the reading its verdict, and brings the sensor's finding into line."""
    track, fault, time, mode = one.track, one.track.fault, core.feed.time, one.mode
    if not isnan(one.reading):
        high = not one.reading < one.estimate if mode == STUCK else one.offset > 0 and mode != DRIFT
        if mode == SOUND:
            one.verdict = TRUSTED
        elif mode in (JUMPED, HOT) or (mode == STUCK and high and not one.impossible):
            one.verdict = BELIEVED
        else:
            one.verdict = LOW if not high else FAULTY if one.impossible else WITHHELD
        if mode == SPIKE and fault.type == SPIKE:
            fault.sound_for = 0.0
        elif SPIKE <= mode <= STUCK:
            report(core, track, mode, one.clean_until, one.estimate)
        elif fault.type != SOUND and not fault.tie:
            fault.sound_for += core.feed.interval
            if fault.sound_for > p.SETTLED + 1e-6:
                withdraw(core, track)
    if one.verdict <= BELIEVED and track.pace <= p.SLOWEST_LEARNED:
        one.usable_at = time
    if one.verdict != TRUSTED and one.member and one.verdict != MISSING:
        core.baseline.troubled_at = time
    # A sudden high reading counts once the next has not taken it back. A hot sensor's estimate would be too cool.
    supported = one.fitted and not one.overheated and (witnessed or time - one.usable_at <= 12 * HOUR)
    estimate = one.estimate if supported else nan
    if one.verdict <= WITHHELD:
        one.standing = nan if one.verdict == WITHHELD and one.since == time else min(one.reading, IMPOSSIBLE)
    else:
        one.standing = higher(estimate, corrected(one)) if one.verdict == LOW else estimate
