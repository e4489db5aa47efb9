"""Sudden changes. Real heat has a thermal lag and a sensor has none.

A jump that falls back was a spike. One that stays is a change of the cooling stage, a bias if it is downward, and heat
if it is upward.
"""

from math import exp, inf, isnan, nan

from diagnostics.compiled import gain, higher, kernel
from diagnostics.series import HOUR
from diagnostics.temperature import parameters as p
from diagnostics.temperature.faults import hypotheses, unreported_fans
from diagnostics.temperature.faults.reports import report, withdraw
from diagnostics.temperature.sensors import BIAS, DRIFT, HOT, JUMPED, SOUND, SPIKE, WINDING
from diagnostics.temperature.state import WHOLE_UNIT, Core, Sensor, Sensors, Work


@kernel
def enter(core: Core, one: Sensor, mode: int) -> None:
    """Puts the sensor in a mode, with no evidence yet."""
    if one.mode == SOUND and one.score <= 0:
        one.clean_until = core.feed.time
    one.mode, one.since, one.impossible, one.score = mode, core.feed.time, False, 0.0
    if mode == SOUND:
        one.offset = 0.0


@kernel
def check(core: Core, sensors: Sensors, work: Work) -> None:
    """Finds the sensors whose step the others do not share, and follows those that jumped before."""
    group, hours = _prepare(core, sensors, work), core.feed.interval
    leapt = True  # a whole group is doubted only for more than load or fans could do
    for place in range(len(sensors)):
        leapt &= not group >> place & 1 or abs(work.values[place]) > p.SPIKE
    kept = hypotheses.locate(work, group, leapt or group & (group - 1) == 0)
    if kept:
        gust = min(work.common**2 * work.common_weight * _gusts(core), 9.0)
        core.baseline.gusts += gain(hours, 12.0) * (gust - core.baseline.gusts)
    fading, waiting = exp(-hours / p.SETTLED), False
    for one in sensors:
        waiting |= one.mode == JUMPED or one.mode == SPIKE
    for place in range(len(sensors)):
        one = sensors[place]
        if isnan(one.step):
            one.kick, one.rebound = 0.0, 0.0
            continue
        one.kick = one.step + one.kick * (1.0 if waiting else fading)
        one.first_kick = one.first_kick if waiting else one.kick
        rebound, one.rebound = one.rebound, one.rebound * exp(-hours / 3)
        if kept >> place & 1:
            if one.offset != 0 and abs(one.step / one.offset + 1) < p.LEFT:
                _step_back(core, one)
            one.rebound += one.step if one.step**2 > 6 * work.covariance[place, place] else 0.0
            continue
        size = hypotheses.departure(work, place)
        if one.mode == JUMPED or one.mode == SPIKE:
            one.offset += size
        elif one.offset != 0 and abs(size / one.offset + 1) < p.LEFT:
            _step_back(core, one)
        elif one.mode == BIAS and abs(size) > 4 * work.sigma and (size < 0 or kept or one.offset > 0):  # else heat
            one.offset += size
        elif group >> place & 1 and one.track.changed == one.track.at:
            one.rebound += size * (abs(size) < p.SPIKE)
            _jump(core, one, size, rebound, work.sigma, kept != 0)


@kernel
def _gusts(core: Core) -> float:
    return min(max(core.baseline.gusts, 1.0), 2.0)


@kernel
def _prepare(core: Core, sensors: Sensors, work: Work) -> int:
    """The steps and their covariance. Returns the sensors that can be judged by them."""
    baseline, group, hours = core.baseline, 0, core.feed.interval
    slower = max(hours / max(baseline.interval, 5 / 60), 1.0) ** 1.5 if baseline.step_count else max(6 * hours, 1.0)
    unloaded = min(hours * 3, 1.0) * core.load.doubt**2 / 4 if core.load.used else 0.0
    load = core.load
    load.stir = higher(abs(load.value**2 - load.scanned**2) / (load.peak**2 + 1e-9), load.stir * exp(-hours / 3))
    load.scanned = load.value
    unloaded += (3 * min(load.stir, 1.0) * gain(hours, 2.0) * min(2 * hours, 1.0)) ** 2  # between readings, too
    novel = baseline.uncertainty * min(hours, 1.0) / 4
    switching = core.feed.time - core.switched_at <= HOUR
    for place in range(len(sensors)):
        one = sensors[place]
        work.values[place], work.standing[place] = one.step, -one.overdue
        if (one.mode == SOUND or one.mode == HOT or one.mode == DRIFT) and not isnan(one.step):
            group |= 1 << place
        for across in range(len(sensors)):
            other = sensors[across]
            # The baseline may have the size of a move wrong, most of all under conditions that are new to it.
            shared = (
                0.04 + min(hours, 1.0) ** 2 / 4
            ) * one.expected_step * other.expected_step + novel * one.share * other.share
            learned = one.steps[across] * slower * _gusts(core)
            work.covariance[place, across] = learned + shared + unloaded * one.unloaded[across]
        coarse = 0.0 if isnan(one.track.resolution) or one.track.resolution > 5 else one.track.resolution**2 / 4
        noise = max(p.NOISE**2 * 0.8, coarse) + 0.01 * one.expected_step**2 + novel / 20
        work.covariance[place, place] += noise + switching * one.switch**2
    work.warm, work.cool, work.spread = inf, inf, nan
    return group


@kernel
def _jump(core: Core, one: Sensor, size: float, rebound: float, sigma: float, witnessed: bool) -> None:
    # A step back into line is the end of something, as when a hot sensor cools with the load.
    if one.mode != SOUND and size * one.departure < 0 and abs(size) < 1.5 * abs(one.departure):
        if abs(size / one.departure + 1) < p.LEFT:
            _step_back(core, one)
        return
    net = size + rebound if size * rebound < 0 else size
    if net / size * abs(size) < (2 * sigma if witnessed else p.LONE_STEP) or (
        one.mode == HOT and size > 0 and not one.switch
    ):
        return
    if (
        not witnessed
        and abs(size)
        < p.LONE_STEP * (1 + min(one.track.held - one.track.interval, p.REPORTED_GAP) / 2) * core.feed.alone
    ):
        return  # it may be catching up with a value that was held
    if not witnessed and (one.reading - one.track.previous) / size < (
        0.5 if core.air.used else 0.7
    ):  # it was the baseline that moved
        return
    if not witnessed and core.feed.time - core.load.idle_at <= 2 * HOUR and abs(size) < p.SPIKE:
        return
    warm = size > 0 and (one.overheated or (core.feed.time - core.load.idle_at < HOUR and not witnessed))
    enter(core, one, SPIKE if abs(size) > p.SPIKE and not warm else JUMPED)
    one.jump, one.offset, one.proved = size, size, False


@kernel
def _step_back(core: Core, one: Sensor) -> None:
    one.episode.vanished = True
    core.episodes[WHOLE_UNIT].vanished |= core.episodes[WHOLE_UNIT].stepped
    core.baseline.dose = 0.0 if core.episodes[WHOLE_UNIT].vanished else core.baseline.dose
    if one.track.fault.tie:
        withdraw(core, one.track)
    enter(core, one, SOUND)


@kernel
def conclude(core: Core, sensors: Sensors, one: Sensor) -> None:
    """Settles a jump, now that the sensor's level beside the others is known."""
    lasted, fault = (core.feed.time - one.since) / HOUR, one.track.fault
    if fault.tie and (core.feed.time - fault.since) / HOUR > 24:
        withdraw(core, one.track)
        if (
            core.air.used
            and core.baseline.common / one.offset > 1 - p.LEFT
            and core.baseline.slow_common / one.offset > p.LEFT
        ):
            one.mode, one.clean_until = BIAS, fault.since  # rain does not last
        else:
            one.offset = 0.0
    if (one.mode != JUMPED and one.mode != SPIKE) or isnan(one.reading) or lasted == 0:
        return
    witnessed = False
    for other in sensors:
        witnessed |= other.mode == SOUND and other.fitted and one.fitted and not isnan(other.reading)
    plain = abs(one.jump) > 2 * p.LONE_STEP - 1 and abs(one.offset - one.jump) < 1.5  # it needs no third reading
    if isnan(one.step) and not one.impossible and not witnessed:  # a break has lost the thread
        enter(core, one, SOUND)
    elif one.offset / one.jump < p.LEFT and (abs(one.offset) < p.SPIKE or not one.impossible):
        one.proved = one.mode == SPIKE and core.feed.time - core.hot_at > 6 * HOUR
        one.rebound, core.news = 0.0, core.news or one.proved
        enter(core, one, SOUND)
    elif lasted < p.SETTLED - 1e-6 or (
        one.mode == JUMPED and not witnessed and lasted <= core.feed.interval and not plain
    ):
        return
    elif one.impossible:
        one.mode = BIAS
    elif not unreported_fans.switched(core, sensors, one):
        _settle(core, one, witnessed)


@kernel
def _settle(core: Core, one: Sensor, witnessed: bool) -> None:
    large, offset = one.mode == SPIKE, one.offset
    sharp = abs(offset - one.jump) < max(
        0.3 * abs(one.jump), 0.0 if witnessed else p.LONE_STEP * min(core.feed.interval * 2, 1)
    )
    if witnessed:
        real = one.departure * offset > 0 and abs(one.departure) > min(
            3 * one.sigma, 0.8 * p.LONE_STEP if sharp and one.mature else inf
        )
    else:
        real = (
            sharp and abs(offset) > 0.85 * p.LONE_STEP and one.fitted and one.role > WINDING
        )  # fans move a winding as fast
        real &= not core.air.used or (one.residual - core.baseline.slow_common) / offset > p.LEFT
    if not real and not large:
        enter(core, one, SOUND)
    elif offset > 0:
        withdraw(core, one.track)
        one.mode, one.score = HOT, p.CONVINCED
        (one.episode if witnessed else core.episodes[WHOLE_UNIT]).stepped = sharp
    elif witnessed or large or (not isnan(core.air.value) and offset < -3 - 8 * min(core.feed.interval, 1.0)):
        one.mode = BIAS
    else:  # rain or a cold front could have done as much
        report(core, one.track, BIAS, one.since, one.reading - offset)
        one.mode, one.track.fault.tie = SOUND, True
