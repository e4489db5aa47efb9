"""Infers a cooling stage that nobody reports, where it moves the sensors against each other.

A fan that starts kicks the sensors beside it, each in its own way and over some minutes, and undoes that when it stops.
The first such kick is taken as the stage's signature. The baseline then learns the stage like a reported one.
"""

from math import isnan, nan

from diagnostics.compiled import either, gain, kernel
from diagnostics.series import HOUR
from diagnostics.temperature import parameters as p
from diagnostics.temperature.faults import hypotheses
from diagnostics.temperature.inputs.drivers import COOLED_TERMS, STAGE_TERMS
from diagnostics.temperature.sensors import BIAS, DRIFT, FANS, HOT, JUMPED, SOUND, SPIKE
from diagnostics.temperature.state import LOSSES, STAGE, STAGE_LOSSES, Core, Sensor, Sensors, Work


@kernel
def switched(core: Core, sensors: Sensors, jumped: Sensor) -> bool:
    """Whether the kicks since a sensor jumped are a change of stage. If so, it is made."""
    count, mean, first_mean, lowest, hottest = 0, 0.0, 0.0, 0.0, 0.0
    for one in sensors:
        if one.fitted and not isnan(one.step):
            count, mean, first_mean = count + 1, mean + one.kick, first_mean + one.first_kick
            lowest, hottest = min(lowest, one.kick * 1.0), max(hottest, one.reading)
    if count < 2 or core.inputs[FANS].at > 0:
        return False
    mean, first_mean, size, along, signature, gradual = mean / count, first_mean / count, 0.0, 0.0, 0.0, 0.0
    direction = 1 - 2 * core.stage
    for one in sensors:
        if one.fitted and not isnan(one.step):
            kick = one.kick - mean
            size, along, signature = size + kick**2, along + direction * kick * one.switch, signature + one.switch**2
            gradual += (kick - one.first_kick + first_mean) ** 2
    core.unsure_at = core.feed.time
    if signature:
        # The switch has to explain more than a step of that sensor does. A thermostat acts at about one temperature.
        alone = (jumped.kick - mean) ** 2 * count / (count - 1)
        timely = not abs(hottest - core.left_at[core.stage if along > 0 else 1 - core.stage]) > p.THERMOSTAT_SPREAD
        if abs(along) < 0.4 * signature or along**2 / signature + gradual - alone < (0.0 if timely else p.GRADUAL):
            return False
        if along < 0:  # the same way again, so the last switch was missed
            _release(core, sensors)
            return True
    elif not (_starts(jumped, lowest, hottest, gradual) or _stops(core, jumped, hottest, gradual)) or (
        core.feed.time - core.hot_at < 24 * HOUR and not core.baseline.learning
    ):
        return False
    else:
        core.new_cooling = core.news = True
    for one in sensors:
        if one.fitted and not isnan(one.step) and (core.baseline.learning or signature == 0):
            one.switch += (direction * (one.kick - mean) - one.switch) * (0.25 if signature else 1.0)
    if core.baseline.learning and not core.feed.time - core.switched_at < 3 * HOUR:
        core.left_at[core.stage] = hottest
    change(core, (core.feed.time - jumped.since) / HOUR + core.feed.interval)
    _release(core, sensors)
    return True


@kernel
def _starts(jumped: Sensor, lowest: float, hottest: float, gradual: float) -> bool:
    return gradual >= p.GRADUAL and jumped.kick <= 0 and lowest <= -p.LONE_STEP and hottest >= p.LOWEST_FAN_START


@kernel
def _stops(core: Core, jumped: Sensor, hottest: float, gradual: float) -> bool:
    """Heat must never pass for a fan that stops, so that gives the signature only on a new unit, cool and idling."""
    idling = core.baseline.learning and core.load.value < core.load.peak / 5
    return idling and gradual >= p.GRADUAL / 4 and jumped.kick > 0 and hottest < p.FANS_AT_REST


@kernel
def change(core: Core, hours_ago: float) -> None:
    """Goes over to the other stage, as from that many hours ago."""
    for lag in range(len(p.LAGS)):
        share = gain(hours_ago, p.LAGS[lag])
        core.lags[STAGE, lag] += share * (1 - core.stage - core.lags[STAGE, lag])
        core.lags[STAGE_LOSSES, lag] += share * (
            (1 - core.stage) * core.lags[LOSSES, lag] - core.lags[STAGE_LOSSES, lag]
        )
    core.stage, core.switched_at = 1 - core.stage, core.feed.time


@kernel
def _release(core: Core, sensors: Sensors) -> None:
    core.baseline.troubled_at, core.switched_at = core.feed.time - 2 * HOUR, core.feed.time
    for one in sensors:
        one.judged_at, one.score = 0, 0.0
        if one.mode == JUMPED or one.mode == SPIKE:
            one.mode, one.offset = SOUND, 0.0


@kernel
def corrected(core: Core, sensors: Sensors, work: Work) -> bool:
    """Changes the stage if a switch was missed, as in a gap. `work` holds the residuals and their best explanation.

    A unit that is hotter than it was ever left in the weaker stage is taken to be in the stronger, for which a
    thermostat would have called. So a fan that fails to start is not explained away.
    """
    group, known, warmer, hottest, faults = 0, False, 0.0, 0.0, 0.0
    for place in range(len(sensors)):
        one = sensors[place]
        known, faults = known or one.switch != 0, faults + (p.FAULT if one.mode == BIAS else 0.0)
        if (
            one.fitted
            and not isnan(one.reading)
            and (one.mode == SOUND or one.mode == HOT or BIAS <= one.mode <= DRIFT)
        ):
            group, warmer, hottest = group | 1 << place, warmer + _effect(core, one, 12.0), max(hottest, one.reading)
    if core.feed.broken or faults:
        core.unsure_at = core.feed.time
    if not known or core.baseline.hours < 48:
        return False
    weaker, ago = 1 - core.stage if warmer > 0 else core.stage, 12.0
    wrong = hottest > core.baseline.hottest[weaker] + p.THERMOSTAT_SPREAD and not core.baseline.learning
    if wrong:
        wrong = weaker == core.stage
    elif core.feed.time - core.switched_at > HOUR and faults < 2 * p.FAULT:
        work.spread = nan
        standing = min(hypotheses.fit(work, group), work.best + faults + p.WHOLE_UNIT_COOL)
        least = standing - (p.FAULT / 2 if core.feed.time - core.unsure_at < 12 * HOUR else 2 * p.FAULT)
        for lag in range(2, len(p.LAGS)):
            hours = p.LAGS[lag]
            for place in range(len(sensors)):
                work.values[place] -= _effect(core, sensors[place], hours)
            cost = hypotheses.fit(work, group)
            if cost < least:
                wrong, least, ago = True, cost, hours
            for place in range(len(sensors)):
                work.values[place] += _effect(core, sensors[place], hours)
    if wrong:
        change(core, ago)
        _release(core, sensors)
        for one in sensors:
            if one.mode == HOT or BIAS <= one.mode <= DRIFT:
                one.mode, one.offset, one.episode.vanished = SOUND, 0.0, True
    return wrong


@kernel
def _effect(core: Core, one: Sensor, hours: float) -> float:
    """On its expected value, had the other stage been in force for that long."""
    total, other = 0.0, 1 - core.stage
    for lag in range(len(p.LAGS)):
        total += one.weights[STAGE_TERMS + lag] * (other - core.lags[STAGE, lag]) * gain(hours, p.LAGS[lag])
    for place in range(2):
        losses = other * core.lags[LOSSES, 1 + 2 * place] - core.lags[STAGE_LOSSES, 1 + 2 * place]
        total += one.weights[COOLED_TERMS + place] * either(losses, 0.0) * gain(hours, p.LAGS[1 + 2 * place])
    return total
