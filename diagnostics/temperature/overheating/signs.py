"""The signs of real overheating: against the unit's own baseline, against physics, and against its sisters."""

from math import inf, isnan, nan

from diagnostics.compiled import either, gain, higher, kernel, lower
from diagnostics.series import HOUR
from diagnostics.temperature import parameters as p
from diagnostics.temperature.inputs.drivers import SLOW, USUAL_AMBIENT, fans_unreported
from diagnostics.temperature.overheating.episodes import follow, show
from diagnostics.temperature.sensors import BELIEVED, HOT, PHASE_A, PHASE_B, PHASE_C, TOP_OIL, WINDING
from diagnostics.temperature.state import (
    AIR_ERROR,
    AIR_SIGNAL,
    DESIGN,
    HIGH_AMBIENT,
    LOADING,
    LOSSES,
    OVERLOAD,
    SKEW_A,
    SKEW_C,
    WHOLE_UNIT,
    Core,
    Episode,
    Sensors,
)
from diagnostics.thermal import cause

# The names of each condition's signs, in the order of their places.
LOCAL_SIGNS = ("symmetry", "baseline")
UNIT_SIGNS = {
    "thermal:unit": ("windings", "baseline"),
    "thermal:design": ("nameplate", "sisters"),
    "thermal:loading": ("current", "hot_spot", "implied_hot_spot", "top_oil"),
    "thermal:overload": ("overload",),
    "thermal:ambient": ("high_ambient",),
}
_RATED_LOAD, _RATED_AIR = cause.OVERLOAD, cause.HIGH_AMBIENT


@kernel
def against_baseline(core: Core, sensors: Sensors, hours: float, load: float) -> None:
    """Is one sensor hot beside the others, or the whole unit beside its load and ambient?"""
    hottest, windings, least, tolerance, witnesses = 0.0, 0, inf, 0.0, 0
    for one in sensors:
        witnesses += one.fitted and one.verdict <= BELIEVED
        hottest = max(hottest, one.departure if one.mode == HOT else 0.0)
        if one.role <= PHASE_C and one.mode == HOT:
            windings, least, tolerance = windings + 1, min(least, one.departure * 1.0), max(tolerance, 4.0 * one.sigma)
    _symmetry(core, sensors)
    stepped = 0.0
    for one in sensors:
        judged = one.fitted and one.verdict <= BELIEVED and witnesses > 1
        # Some of a slow fault has passed for wander by the time it is found. That counts too, until it clears.
        wander = max(one.wander, 0.0) * len(sensors) / max(len(sensors) - 1, 1)
        # A sensor with little of the excess is only being warmed by the hottest one.
        hot = judged and one.mode == HOT and one.departure >= max(0.6 * hottest, 2.0) and windings < 3
        excess = one.departure + wander if judged and (hot or one.mode != HOT) else nan
        show(one.episode, 1, excess, 4 * one.sigma + min(wander, one.sigma), hot, 0.0)
        follow(core, one.episode, hours, load, False)
        stepped = one.offset if one.mode == HOT and not judged else stepped
    episode = core.episodes[WHOLE_UNIT]
    show(episode, 0, least if windings == 3 else 0.0 if windings == 0 else nan, tolerance, windings == 3, 0.0)
    _common(core, sensors, hours, stepped)
    follow(core, episode, hours, load, False)
    for one in sensors:
        one.overheated = one.episode.open or episode.open
        if one.overheated or one.mode == HOT:
            core.hot_at = core.baseline.troubled_at = core.feed.time


@kernel
def _symmetry(core: Core, sensors: Sensors) -> None:
    a, b, c = nan, nan, nan
    for one in sensors:
        value = one.reading if one.verdict <= BELIEVED else nan
        a, b, c = (
            value if one.role == PHASE_A else a,
            value if one.role == PHASE_B else b,
            value if one.role == PHASE_C else c,
        )
    # A phase that carries more current may be hotter, by up to its share of the loss.
    rise = max((a + c) / 2 - either(core.lags[AIR_SIGNAL, SLOW], USUAL_AMBIENT), 0.0) / (core.lags[LOSSES, SLOW] + 1e-9)
    extra_a, extra_c = either(core.lags[SKEW_A, SLOW] * rise, 0.0), either(core.lags[SKEW_C, SLOW] * rise, 0.0)
    for one in sensors:
        if one.role == PHASE_A:
            excess, limit = a - c - max(extra_a - extra_c, 0.0), p.OUTER_LIMIT
        elif one.role == PHASE_C:
            excess, limit = c - a - max(extra_c - extra_a, 0.0), p.OUTER_LIMIT
        else:
            excess, limit = b - (a + c + abs(a - c)) / 2 - max(-max(extra_a, extra_c), 0.0), p.MIDDLE_LIMIT
        if one.role <= PHASE_C:
            show(one.episode, 0, excess, limit, excess > limit, 2.0)


@kernel
def common_limit(core: Core) -> float:
    """The excess of the whole unit from which heat counts, in K, under familiar conditions."""
    blind = not core.air.used or isnan(core.air.value)
    return max(core.baseline.floor, p.NO_AMBIENT_FLOOR * blind, p.COMMON_SIGMAS * core.baseline.sigma)


@kernel
def _common(core: Core, sensors: Sensors, hours: float, stepped: float) -> None:
    """Heat beyond the limit adds up to a dose, so that a large excess is told in hours and a small one in days."""
    baseline, air = core.baseline, core.air
    excess, unseen = baseline.common + min(core.lags[AIR_ERROR, SLOW], 0.0), 0.0
    if core.load.used:  # a load that nobody saw may have been the highest ever
        for one in sensors:
            unseen = max(unseen, core.load.doubt * (one.highest_rise + core.datum - one.expected) * one.fitted)
    limit = common_limit(core) + 2 * baseline.uncertainty**0.5
    limit = max(limit + min(unseen, 3.0), unseen)
    enough = (p.THERMOSTAT_DOSE if fans_unreported(core) else p.COMMON_DOSE) * max(baseline.sigma, 1.5)
    if not isnan(excess):
        fastest = enough / 2 * max((excess - limit) / (2 * limit), 1.0)  # two hours, unless it is far beyond
        baseline.dose = min(
            max(baseline.dose + min(hours, p.SLOWEST_LEARNED) * min(excess - limit, fastest), 0.0), enough
        )
        if excess > limit or baseline.dose > enough / 4:
            baseline.suspected_at = core.feed.time
        elif isnan(air.value) or not air.used:
            learning = core.feed.time - core.hot_at > HOUR and core.load.value != 0 and core.load.energised
            air.drift += gain(min(hours, p.STALE), 72.0) * excess * learning
    episode = core.episodes[WHOLE_UNIT]
    abnormal = excess > limit and (baseline.dose >= enough or episode.open)
    if stepped > 0 and not abnormal:
        show(episode, 1, stepped, p.LONE_STEP, True, 0.0)
    else:
        show(episode, 1, excess if abnormal or unseen < 2 else nan, limit / 0.8, abnormal, 0.0)


@kernel
def against_design(core: Core, sensors: Sensors, hours: float, load: float) -> None:
    """For a unit that may never have been healthy: is it hotter than its nameplate, or its sisters, allow?"""
    episode, heating, dry = core.episodes[DESIGN], core.heating, core.rating.dry
    base = core.lags[AIR_SIGNAL, SLOW] if not isnan(core.air.value) and core.load.doubt < 0.2 else nan
    top = core.sister_peak
    # Only under a fair, steady load, where cooling matters and the steady rise applies.
    steady = top / 2 < load <= 1.1 * top and abs(core.load.value - load) < 0.15 * top
    measured, told, worst, allowed = nan, False, nan, p.SISTER_FLOOR
    for place in range(len(sensors)):
        one = sensors[place]
        value, told = one.reading if one.verdict <= BELIEVED else nan, told or one.overheated
        if one.role <= WINDING if dry else one.role == TOP_OIL:
            measured = lower(measured, value)
        rise = (one.sister[0] * load + one.sister[1]) * load + one.sister[2]
        excess, limit = value - base - rise, max(p.SISTER_FLOOR, p.SISTER_SHARE * rise)
        if steady and not isnan(excess) and not excess / limit <= worst / allowed:
            worst, allowed, core.sister_sensor = excess, limit, place
    expected = heating.expected_winding if dry else heating.expected_top_oil
    excess, limit = measured - expected + 0 * base, higher(p.RATING_FLOOR, p.RATING_SHARE * (expected - base))
    limit *= 1.5 if core.rating.fans and not dry and measured < p.FANS_AT_REST else 1  # they may be at rest
    show(episode, 0, excess, limit, excess > limit and not told, 3.0)
    show(episode, 1, worst, allowed, worst > allowed and not told, 3.0)
    follow(core, episode, hours, load, False)
    if episode.open:
        core.hot_at = core.feed.time


@kernel
def against_limits(core: Core, told: bool, estimated: bool) -> None:
    """Heat that load and weather do explain. What is `told` in another finding counts only past an emergency limit."""
    rating, heating, load = core.rating, core.heating, core.load.per_unit
    hours, episode = 0.0 if core.feed.resumed else core.feed.elapsed, core.episodes[LOADING]
    hot_spot, top_oil = heating.hot_spot if heating.time == core.feed.time else nan, heating.measured_top_oil
    if core.load.misread:  # what rested on it is withdrawn with it
        load, hot_spot, top_oil = -inf, either(hot_spot, -inf), either(top_oil, -inf)
    # An estimate may raise an alert, but never clears one.
    hot_spot = nan if estimated and hot_spot <= rating.hot_spot[0] else hot_spot
    top_oil = nan if rating.dry or (estimated and top_oil <= rating.top_oil[0]) else top_oil
    # With no load reading, the hot spot is the worst that the oil could mean.
    implied = heating.load_implied and not rating.dry and hot_spot > rating.hot_spot[0]
    _level(episode, 0, load, rating.current[0], 0.25, rating.current[1], 0.25, told)
    _level(episode, 1, nan if implied else hot_spot, rating.hot_spot[0], 12.0, rating.hot_spot[1], 0.25, told)
    _level(episode, 2, hot_spot, rating.hot_spot[0], 12.0, inf, 0.25, told or not implied)
    _level(episode, 3, top_oil, rating.top_oil[0], 12.0, rating.top_oil[1], 0.25, told)
    follow(core, episode, hours, nan, True)
    _level(core.episodes[OVERLOAD], 0, load, _RATED_LOAD, 0.25, inf, 0.5, False)
    follow(core, core.episodes[OVERLOAD], hours, nan, False)
    _level(core.episodes[HIGH_AMBIENT], 0, core.air.value, _RATED_AIR, 5.0, inf, 1.0, False)
    follow(core, core.episodes[HIGH_AMBIENT], hours, nan, False)


@kernel
def _level(
    episode: Episode, sign: int, value: float, limit: float, deadband: float, emergency: float, wait: float, told: bool
) -> None:
    origin, past = limit - deadband, value >= emergency
    show(episode, sign, value - origin, deadband, past or (value > limit and not told), 0.0 if past else wait)
    episode.origin[sign], episode.critical_from[sign] = origin, emergency - origin
