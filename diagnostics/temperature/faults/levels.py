"""Sensors that lie apart from the others. One that reads low has drifted; one that reads high is hot."""

from math import inf, isnan, nan

from diagnostics.compiled import gain, higher, kernel
from diagnostics.series import HOUR
from diagnostics.temperature import parameters as p
from diagnostics.temperature.faults import hypotheses, unreported_fans
from diagnostics.temperature.faults.jumps import enter
from diagnostics.temperature.inputs.drivers import fans_unreported
from diagnostics.temperature.sensors import BIAS, DRIFT, HOT, JUMPED, SOUND, SPIKE, STUCK, TAP_CHANGER, WINDING
from diagnostics.temperature.state import Core, Sensor, Sensors, Work


@kernel
def check(core: Core, sensors: Sensors, work: Work) -> None:
    """Gives each sensor its departure and estimate, the unit its common departure, and weighs the evidence so far."""
    group = _prepare(core, sensors, work)
    kept = hypotheses.locate(work, group, False)
    agreed = kept == group and work.spe < p.FAULT / 2
    if unreported_fans.corrected(core, sensors, work):
        core.baseline.common = nan
        return
    hours, baseline = min(core.feed.interval, p.STALE), core.baseline
    for place in range(len(sensors)):
        one = sensors[place]
        if kept >> place & 1 or place == 0 or kept >> (place - 1) & 1:
            hypotheses.fit(work, kept & ~(1 << place))
        one.departure, one.sigma = hypotheses.departure(work, place), work.sigma
        work.values[place], value = 0.0, work.values[place]
        one.estimate = one.expected + one.wander - hypotheses.departure(work, place) if one.fitted else nan
        work.values[place] = value
        alone = kept & ~(1 << place) == 0 or not one.fitted
        if alone and one.offset != 0:
            one.estimate = one.reading - one.offset
        if not isnan(one.reading):
            margin = work.if_sound[place] - work.best if (group & ~kept) >> place & 1 else nan
            _weigh(core, one, hours, margin, work.healthy - work.best, alone)
            if one.mode == SOUND and one.score == 0 and one.mature and not alone and not one.overheated:
                _wander(core, sensors, one, hours)
    hypotheses.fit(work, kept)
    baseline.common = work.common if kept else nan
    if kept == 0:  # a sensor whose offset is known still shows what the unit does
        for one in sensors:
            if one.fitted and not one.impossible and (one.mode == BIAS or one.mode == HOT):
                baseline.common = one.residual - min(one.offset, 0.0)
    elif kept & (kept - 1) == 0 and sensors[work.kept[0]].role == TAP_CHANGER and len(sensors) > 1:
        baseline.common = nan
    if kept:
        baseline.sigma = _common_sigma(sensors, work, kept) * max(baseline.scale, 1.0) ** 0.5
    if not isnan(baseline.common) and not core.air.suspected:
        hours /= 1 if agreed else 8  # which sensor shows the truth is then the very question
        baseline.unrest += gain(hours, 12.0) * ((baseline.common - baseline.slow_common) ** 2 - baseline.unrest)
        baseline.slow_common += gain(hours, 24.0) * (baseline.common - baseline.slow_common)


@kernel
def _prepare(core: Core, sensors: Sensors, work: Work) -> int:
    """The residuals and their covariance as conditions now are. Returns the sensors that can be judged by them."""
    baseline, time, group, least, jumped = core.baseline, core.feed.time, 0, inf, False
    rise, lead, apart = 0.0, -inf, -inf
    for place in range(len(sensors)):
        one = sensors[place]
        work.values[place], jumped = one.residual - one.wander, jumped or one.mode == JUMPED or one.mode == SPIKE
        rise += (one.expected - core.datum) / len(sensors)
        lead, apart = (
            (higher(lead, one.residual), apart) if one.role <= WINDING else (lead, higher(apart, one.residual))
        )
        work.standing[place] = 1.0 if one.mode == HOT else -1.0 if one.mode == DRIFT else -one.overdue
        if (one.mode == SOUND or one.mode == HOT or one.mode == DRIFT) and one.fitted and not isnan(one.reading):
            group, least = group | 1 << place, min(least, abs(one.residual))
    idled = time - core.load.idle_at < 12 * HOUR  # it may have been switched off, and be warming up again
    uneven = (0.0 if least == inf else max(least - baseline.sigma, 0.0)) * p.UNEVEN * (3 if idled else 1)
    weather = p.NO_AMBIENT_FLOOR**2 / 4 if core.air.used and isnan(core.air.value) else 0.0
    baseline.switching = 1.0 if jumped else 1 - gain((time - core.switched_at) / HOUR, 1.2)
    switching = max(baseline.switching, core.load.doubt**2 * core.load.used)
    baseline.scale = (2 + (rise / baseline.mean_rise) ** 2) / 3 if core.air.used and baseline.mean_rise > 5 else 1.0
    # Fans that nobody reports cool a dry type's windings and little else.
    fans = (apart - lead) ** 2 / 4 if core.rating.dry and fans_unreported(core) and -inf < lead < -abs(apart) else 0.0
    for place in range(len(sensors)):
        one = sensors[place]
        for across in range(len(sensors)):
            windings = one.role <= WINDING and sensors[across].role <= WINDING
            alike = one.share * sensors[across].share * (1.0 if windings or across == place else 0.8)
            shared = weather + alike * baseline.uncertainty + windings * fans
            unloaded = core.load.doubt**2 * one.unloaded[across] + switching * one.switch * sensors[across].switch
            work.covariance[place, across] = baseline.scale * one.levels[across] + shared + unloaded
        work.covariance[place, place] += (
            one.noise**2 + uneven**2 + baseline.uncertainty / 100 + (0.0 if jumped else switching) * one.switch**2 / 4
        )
    work.warm, work.cool = p.WHOLE_UNIT_WARM, 0.0 if idled else p.WHOLE_UNIT_COOL
    work.anchor, work.spread = (
        baseline.slow_common,
        1 + baseline.unrest + weather + core.load.doubt * 100 * core.load.used,
    )
    return group


@kernel
def _common_sigma(sensors: Sensors, work: Work, kept: int) -> float:
    """The common departure's scatter under familiar conditions."""
    for place in range(len(sensors)):
        for across in range(len(sensors)):
            work.covariance[place, across] = sensors[place].levels[across]
        work.covariance[place, place] += p.NOISE**2
    hypotheses.fit(work, kept)
    return work.common_weight**-0.5


@kernel
def _weigh(core: Core, one: Sensor, hours: float, margin: float, alarm: float, alone: bool) -> None:
    """`margin` is by how much the best explanation, which calls this sensor odd, beats any that does not; else NaN.

    `alarm` is by how much it beats health. A tie between faults is decided in the end, and sooner the worse they are.
    """
    accused = one.mode == HOT or one.mode == DRIFT or one.mode == BIAS
    if accused and (alone or one.mode == BIAS):
        # Without a witness, the baseline has to side with the reading for half a day.
        mended = one.departure / one.offset < 0.4 if alone else abs(one.departure) < p.ODD * one.sigma
        mended &= not (alone and one.mode == BIAS and one.overheated)
        mended |= alone and one.offset == 0
        one.score = min(one.score + (-hours if mended else hours), 0.0)
        if one.score < (-12 if alone and one.offset else -p.SETTLED):
            enter(core, one, SOUND)
    elif one.mode == SOUND or accused:
        turned = one.departure * (1 if one.mode == HOT else -1) < 0 and accused
        # A young baseline accuses nobody under conditions that are new to it, and least of all of reading low.
        untried = not one.mature and core.baseline.uncertainty**0.5 > (one.sigma if one.departure < 0 else p.LOAD_PRIOR)
        if isnan(margin) or turned or untried or (one.overdue and abs(one.departure) < 3 * one.sigma):
            one.score = max(one.score - hours * p.CONVINCED / p.SETTLED, 0.0)
            if accused and one.score == 0:
                enter(core, one, SOUND)
        else:
            if one.score == 0 and not accused:
                one.clean_until = core.feed.time - 3 * HOUR
            evidence = hours * (min(margin, p.FAULT) + min(alarm / 2, p.FAULT / 2))
            one.score = min(one.score + min(evidence, 0.6 * p.CONVINCED), p.CONVINCED)
            if one.mature:
                core.baseline.suspected_at = core.feed.time
            if one.score == p.CONVINCED and not accused:
                one.mode = STUCK if one.overdue * one.departure < 0 else HOT if one.departure > 0 else DRIFT
                one.since, one.impossible = core.feed.time, False


@kernel
def _wander(core: Core, sensors: Sensors, one: Sensor, hours: float) -> None:
    """Sound sensors stray from each other over the seasons, but only so far. Beyond that it may be a slow fault."""
    before, furthest = one.wander, 0.0
    one.wander += gain(hours, 48.0) * one.departure
    total = 0.0
    for other in sensors:
        total += other.wander
    for other in sensors:
        furthest = max(furthest, abs(other.wander), abs(other.wander * len(sensors) - total) / (len(sensors) - 1))
    if furthest > p.WANDER:
        one.wander, core.baseline.strayed_at = before, core.feed.time
