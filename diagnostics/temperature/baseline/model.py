"""What a unit's sensors should read for its load and ambient, and the gathering of rows to learn that from."""

from math import isnan

from diagnostics.compiled import either, gain, kernel
from diagnostics.series import DAY, HOUR, Floats
from diagnostics.temperature import parameters as p
from diagnostics.temperature.recovery.lstm import STEPS, TICK
from diagnostics.temperature.sensors import BELIEVED, TRUSTED
from diagnostics.temperature.state import SENSOR_LAGS, TERMS, Core, Sensor, Sensors


@kernel
def expected(core: Core, one: Sensor, row: Floats) -> float:
    """In °C for the terms in `row`, or 0 until the sensor is fitted."""
    total = core.datum
    for term in range(TERMS):
        total += one.weights[term] * row[term]
    return total if one.fitted else 0.0


@kernel
def uncertainty(core: Core, row: Floats) -> float:
    """The variance in K² that the weights' own uncertainty gives. It is large under conditions that were never met."""
    root, place, total = core.baseline.root, 0, 0.0
    for first in range(TERMS):
        part = 0.0
        for term in range(first, TERMS):
            part += root[place + term - first] * row[term]
        place, total = place + TERMS - first, total + part * part
    return total


@kernel
def extend(core: Core, sensors: Sensors, row: Floats, trail: Floats) -> None:
    """Complete the row with the sensors' rises, and keep it for the LSTM. The trail's last row is the usual one."""
    count, hours, sound, usual = len(sensors), core.feed.interval, 0, True
    for lag in range(len(SENSOR_LAGS)):
        share = gain(hours, SENSOR_LAGS[lag])
        for place in range(count):
            one = sensors[place]
            rise = either((one.reading if one.verdict <= BELIEVED else one.estimate) - core.datum, one.lags[0])
            one.lags[lag] = either(one.lags[lag] + share * (rise - one.lags[lag]), rise)
            row[TERMS + place], row[TERMS + (1 + lag) * count + place] = either(rise, 0.0), either(one.lags[lag], 0.0)
            sound |= (one.verdict == TRUSTED) << place
            usual &= one.verdict == TRUSTED or not one.member
    if core.feed.time // TICK != core.trail_times[core.trail_place] // TICK:
        core.trail_place = (core.trail_place + 1) % STEPS
    place, share = core.trail_place, gain(min(hours, p.STALE), 48.0) * usual
    core.trail_times[place], core.trail_sound[place] = core.feed.time, sound
    for column in range(trail.shape[1]):
        trail[place, column] = row[column]
        trail[STEPS, column] += share * (row[column] - trail[STEPS, column])


@kernel
def learn(core: Core, sensors: Sensors, row: Floats, moments: Floats, slow_load: float) -> None:
    """Add a scan to what is learned, unless anything is in doubt or lately was."""
    baseline, feed, members = core.baseline, core.feed, 0
    for one in sensors:
        members += one.member
        if one.member and (one.verdict != TRUSTED or one.track.pace > p.SLOWEST_LEARNED):
            return
    unknown = (core.air.used and isnan(core.air.value)) or (
        core.load.used and core.load.doubt > (0.2 if baseline.hours > 2 else 0.6)
    )
    calm = feed.time - baseline.troubled_at > HOUR and not core.air.suspected and core.load.energised
    if baseline.closed or not members or unknown or not calm or feed.broken:
        return
    hours = min(feed.interval, p.SLOWEST_LEARNED)
    _learn_steps(core, sensors, hours)
    baseline.unlearned += hours
    if baseline.unlearned < min(baseline.hours / 1000, 0.15):  # faster readings add nothing
        return
    hours, baseline.unlearned = baseline.unlearned, 0.0
    # Heat that is building up towards a finding must not widen the very tolerance that it has to pass.
    heating = baseline.dose > 0 and baseline.common > max(2 * baseline.floor, 3 * baseline.sigma)
    heating |= baseline.dose > p.COMMON_DOSE / 2 * max(baseline.sigma, 1.5)
    if not baseline.restrained and not heating and feed.time - baseline.strayed_at > DAY:
        _learn_levels(core, sensors, hours)
    # What creeps may be a slow fault, and must not come in as a new season would.
    creeping = baseline.slow_common > max(p.WANDER / 2, baseline.sigma) + 2 * baseline.uncertainty**0.5
    if feed.time - baseline.suspected_at <= HOUR or (creeping and not baseline.learning):
        return
    baseline.first = baseline.first if baseline.hours else feed.time
    baseline.hours, baseline.last = baseline.hours + hours, feed.time
    core.load.peak = max(core.load.peak, either(slow_load, 0.0))
    width, place = TERMS + (1 + len(SENSOR_LAGS)) * len(sensors), 0
    for first in range(width):
        weighted = hours * row[first]
        for column in range(first, width):
            moments[place + column - first] += weighted * row[column]
        place += width - first
    for one in sensors:
        if one.member:
            one.whole += hours / baseline.hours * ((one.reading % 1 == 0) - one.whole)
            one.highest_rise = max(one.highest_rise, one.reading - core.datum)
            baseline.hottest[core.stage] = max(baseline.hottest[core.stage], one.reading)


@kernel
def _learn_levels(core: Core, sensors: Sensors, hours: float) -> None:
    """The scatter is taken from rows that the baseline had not seen, under conditions that it had."""
    baseline = core.baseline
    familiar = baseline.sigma**2 / (baseline.sigma**2 + baseline.uncertainty)
    weight = familiar * (baseline.switching < 0.1) * min(hours / min(24 + baseline.hours / 3, 4 * p.LEARNING), 1.0)
    for one in sensors:
        for place in range(len(sensors)):
            other = sensors[place]
            if one.fitted and other.fitted and one.member and other.member:
                product = (one.residual - one.wander) * (other.residual - other.wander)
                one.levels[place] += weight * (familiar * product / baseline.scale - one.levels[place])


@kernel
def _learn_steps(core: Core, sensors: Sensors, hours: float) -> None:
    baseline = core.baseline
    for one in sensors:
        if one.member and (isnan(one.step) or not one.fitted):
            return
    baseline.step_count += 1
    weight = 1 / min(12 + baseline.step_count / 2, 10_000)
    baseline.interval += max(weight, 1 / baseline.step_count) * (hours - baseline.interval)
    for one in sensors:
        for place in range(len(sensors)):
            if one.member and sensors[place].member:
                one.steps[place] += weight * (one.step * sensors[place].step - one.steps[place])
