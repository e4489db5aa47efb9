"""Level and rate findings from an online gas monitor.

A rise shows as unconfirmed on its first reading, and opens an episode on its second. So does a level above the 95th
percentile that has lasted three days, or an extreme one at once. An episode ends after a month without further rise;
a level that is still high then stays on show, and alerts again only once it has grown by half. A dangerous level keeps
its alert.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from diagnostics.findings import Finding
from diagnostics.gas import episodes
from diagnostics.gas.episodes import Episode
from diagnostics.gas.growth import TRACE_ACETYLENE
from diagnostics.gas.ieee import Norms
from diagnostics.gas.levels import extreme_level
from diagnostics.gas.sample import TAP_CHANGER_ACETYLENE
from diagnostics.gas.trend import DAYS_KEPT, RULES, Trend, rule_for
from diagnostics.series import DAY, HOUR, Floats, Series
from diagnostics.unit import Unit

# Gases that rise together share one alert. Acetylene comes first: no other open alert may hide it.
GROUPS = {"gas:acetylene": ("c2h2",), "gas:oil": ("h2", "ch4", "c2h6", "c2h4"), "gas:paper": ("co",)}
UNCONFIRMED = "gas:unconfirmed"
STEADY = "gas:steady"
OUT_OF_SERVICE = "gas:out_of_service"

# The figures from here on are our own.
CONFIRMING_READINGS = 2
# Faults make hydrocarbons too. Hydrogen without a trace of them is often the monitor's own, and is never urgent.
LONE_HYDROGEN_DAYS = 3
LEVEL_DAYS = 3
COPIED_FOR = HOUR  # a critical value that a new monitor repeats for so long is not waited on as a historian's copy
QUIET_DAYS = 30
LATE = 1.5  # times a monitor's usual cycle, after which an unchanged value is a new analysis
LONGEST_CYCLE = LATE * DAY  # monitors analyse at least daily
BLANK_DAYS = 3  # longer than a calibration or a change of carrier gas takes
REPEAT_AT = 1.5  # times the level last announced
FORGET_AT = 0.8  # times the limit
# Outside this range a value is a monitor's error code. Slightly negative ones are noise around zero.
READABLE_PPM = (-5.0, 1e6)


@dataclass
class Repeats:
    """Tells new analyses from copies, where a historian polls more often than the monitor measures."""

    changed_at: int = 0
    copied: bool = False
    holds: tuple[int, int] = (0, 0)  # how long each of the last two analyses went on being repeated

    def is_copy(self, time: int, changed: bool) -> bool:
        """Takes the next reading, and says whether it only repeats the last analysis."""
        if changed:
            held = time - self.changed_at
            self.holds = (self.holds[1], held if self.copied and held <= LONGEST_CYCLE else 0)
            self.changed_at, self.copied = time, False
            return False
        self.copied = True
        return time - self.changed_at < LATE * min(self.holds)


@dataclass
class MonitorState:
    day: int | None = None
    oxygen_ratio: float | None = None
    repeats: Repeats = field(default_factory=Repeats)
    trends: dict[str, Trend] = field(default_factory=dict)
    episodes: dict[str, Episode] = field(default_factory=dict)  # by condition
    notices: dict[str, Finding] = field(default_factory=dict)  # open findings that raise no alert, by condition
    blank_since: int | None = None  # the monitor has sent only zeros or error codes since then

    def copy(self) -> "MonitorState":
        """One that can be advanced without changing this."""
        trends = {gas: trend.copy() for gas, trend in self.trends.items()}
        return replace(
            self, repeats=replace(self.repeats), trends=trends, episodes=dict(self.episodes), notices=dict(self.notices)
        )


def advance(unit: Unit, state: MonitorState | None, series: Series) -> tuple[MonitorState, list[Finding]]:
    """Carries on from `state`, which is left as it was. Returns each finding that the series touched, as it ends up."""
    gases = [gas for gas in RULES if gas in series.values]
    if not gases:
        return state or MonitorState(), []
    watch = _Watch(unit, state.copy() if state else MonitorState())
    values = np.column_stack([series.values[gas] for gas in gases])
    sent = np.flatnonzero(~np.isnan(values).all(axis=1)).tolist()
    values = readable(values)
    ratios = _oxygen_ratios(series)
    for row in sent:
        ppm = {gas: value for gas, value in zip(gases, values[row].tolist(), strict=True) if value >= 0}
        watch.read(int(series.times[row]), ppm, ratios[row])
    watch.bring_up_to_date()
    return watch.state, list(watch.touched.values())


def readable(ppm: Floats) -> Floats:
    """A monitor's readings with NaN for its error codes, and 0 for noise below zero."""
    return np.where((ppm >= READABLE_PPM[0]) & (ppm < READABLE_PPM[1]), np.maximum(ppm, 0), np.nan)


def _oxygen_ratios(series: Series) -> list[float]:
    oxygen, nitrogen = (series.values.get(gas, np.full(len(series), np.nan)) for gas in ("o2", "n2"))
    return (oxygen / np.where(nitrogen > 0, nitrogen, np.nan)).tolist()


class _Watch:
    """Steps a state through readings, and collects the findings that they touch."""

    def __init__(self, unit: Unit, state: MonitorState) -> None:
        self.unit, self.state, self.trends = unit, state, state.trends
        self.rules = {gas: rule_for(unit, gas) for gas in RULES}
        self.opening = {condition: episode.finding for condition, episode in state.episodes.items()}
        self.touched: dict[tuple[str, int], Finding] = {}

    def read(self, time: int, ppm: dict[str, float], oxygen_ratio: float) -> None:
        if self._is_blank(ppm):
            since = self.state.blank_since = self.state.blank_since or time
            if time - since >= BLANK_DAYS * DAY:
                self._notice(OUT_OF_SERVICE, time, episodes.out_of_service(OUT_OF_SERVICE, since, time))
            return
        if self.state.blank_since:
            self.state.blank_since = None
            self._notice(OUT_OF_SERVICE, time, None)
        changed = any(gas not in self.trends or value != self.trends[gas].value for gas, value in ppm.items())
        if self.state.repeats.is_copy(time, changed):
            return
        if oxygen_ratio >= 0:
            self.state.oxygen_ratio = oxygen_ratio
        newly_watched = [gas for gas in ppm if gas in self.trends and len(self.trends[gas].levels) < LEVEL_DAYS]
        for gas, value in ppm.items():
            if gas in self.trends:
                self.trends[gas].read(self.rules[gas], time, value)
            else:
                self.trends[gas] = Trend.start(self.rules[gas], time, value)
        if UNCONFIRMED in self.state.notices or any(self.trends[gas].over for gas in ppm):
            self._judge_rises(time, ppm)
        if newly_watched and (changed or time - self.state.repeats.changed_at >= COPIED_FOR):
            self._announce(time, [gas for gas in newly_watched if self._is_extreme(gas)])
        if time // DAY != self.state.day:
            self.state.day = time // DAY
            self._review_episodes(time)
            self._judge_levels(time)
        for condition, episode in self.state.episodes.items():
            mild = episode.finding.severity != "critical" and not episode.settled
            if mild and episodes.is_critical(episode, self.unit, self.trends):
                self.state.episodes[condition] = episodes.with_severity(episode, "critical")

    def bring_up_to_date(self) -> None:
        """Gives the open findings the latest figures. Wording them once for each piece keeps a long history quick."""
        for condition, episode in self.state.episodes.items():
            current = self.state.episodes[condition] = episodes.as_now(episode, self.trends)
            if current.finding != self.opening.get(condition) or (condition, current.finding.raised) in self.touched:
                self._touch(current.finding)
        self._word_steady()

    def _is_blank(self, ppm: dict[str, float]) -> bool:
        """A monitor that is out of service writes zeros. One or two gases may truly be zero, if they were low."""
        if any(ppm.values()):
            return False
        if not 0 < len(ppm) <= 2:
            return True
        return any(self.trends[g].reference > RULES[g].least_rise for g in ppm if g in self.trends)

    def _judge_rises(self, time: int, ppm: dict[str, float]) -> None:
        for condition, gases in GROUPS.items():
            if risen := [gas for gas in gases if gas in ppm and self._is_confirmed(gas, time)]:
                self._extend(self._covering(condition), time, "rise", risen)
        covered = {gas for episode in self.state.episodes.values() if episode.is_rise for gas in episode.before}
        doubtful = [
            g for g, trend in self.trends.items() if trend.over and time - trend.time < DAY and g not in covered
        ]
        self._notice(UNCONFIRMED, time, episodes.unconfirmed(UNCONFIRMED, time, doubtful, self.trends))

    def _is_confirmed(self, gas: str, time: int) -> bool:
        trend = self.trends[gas]
        if trend.over < CONFIRMING_READINGS:
            return False
        others = [self.trends[other] for other in ("ch4", "c2h4", "c2h2") if other in self.trends]
        alone = gas == "h2" and len(others) == 3 and not any(other.stirring for other in others)
        return not alone or time - trend.over_since >= LONE_HYDROGEN_DAYS * DAY

    def _covering(self, condition: str) -> str:
        """A fault makes several gases, so an open rise takes in the groups after it instead of doubling its alert."""
        earlier = list(GROUPS)[: list(GROUPS).index(condition)]
        open_ones = self.state.episodes
        rises = [other for other in (condition, *earlier) if other in open_ones and open_ones[other].is_rise]
        return rises[0] if rises else condition

    def _extend(self, condition: str, time: int, type: str, gases: list[str]) -> None:
        episode = self.state.episodes.get(condition)
        severity = episode.finding.severity if episode else "warning"
        # A rise on top of a high level is news, and so is gas that returns after degassing.
        if episode and (episode.finding.type != type or self._were_degassed(gases, episode.finding.raised)):
            self._end(condition, time)
            episode = None
        episode = episodes.extend(episode, self.unit, condition, time, type, gases, self.trends)
        self._keep(episodes.with_severity(episode, severity))
        for gas in gases:
            trend = self.trends[gas]
            trend.announced = max(trend.announced, trend.confirmed, trend.level)
            if type == "rise":
                trend.set_reference(self.rules[gas], trend.confirmed)
                trend.over = 0

    def _were_degassed(self, gases: list[str], since: int) -> bool:
        return any((fall := self.trends[gas].degassing) and fall.day * DAY > since for gas in gases)

    def _keep(self, episode: Episode) -> None:
        self.state.episodes[episode.finding.condition] = episode
        self._touch(episode.finding)

    def _end(self, condition: str, time: int) -> None:
        self._touch(replace(episodes.as_now(self.state.episodes.pop(condition), self.trends).finding, cleared=time))

    def _touch(self, finding: Finding) -> None:
        self.touched[finding.condition, finding.raised] = finding

    def _notice(self, condition: str, time: int, finding: Finding | None) -> None:
        known = self.state.notices.pop(condition, None)
        if finding:
            finding = replace(finding, started=known.started, raised=known.raised) if known else finding
            self.state.notices[condition] = finding
            if finding != known:
                self._touch(finding)
        elif known:
            self._touch(replace(known, cleared=time))

    def _review_episodes(self, time: int) -> None:
        for condition, episode in list(self.state.episodes.items()):
            trends = [self.trends[gas] for gas in episode.before]
            for trend in trends:
                trend.announced = max(trend.announced, trend.level)
            if not all(_is_quiet(trend, episode.last_rise) for trend in trends):
                continue
            if episodes.is_dangerous(episode, self.unit, self.trends):
                self.state.episodes[condition] = replace(episodes.with_severity(episode, "warning"), settled=True)
            else:
                self._end(condition, time)

    def _judge_levels(self, time: int) -> None:
        high = {}
        for gas, limit in level_limits(self.unit, time, self.state.oxygen_ratio).items():
            trend = self.trends.get(gas)
            if trend is None or len(trend.levels) < LEVEL_DAYS:
                continue
            if trend.announced and not trend.degassing and trend.highest_held(DAYS_KEPT) < FORGET_AT * limit:
                trend.announced = 0.0
            if min(trend.levels[-LEVEL_DAYS:]) > limit + trend.noise or min(trend.announced, trend.level) > limit:
                high[gas] = limit
        self._announce(time, [gas for gas in high if self.trends[gas].level > REPEAT_AT * self.trends[gas].announced])
        if self.state.episodes or not high:
            self._word_steady()
            self._notice(STEADY, time, None)
        else:
            self._notice(STEADY, time, episodes.steady(STEADY, time, high, self.trends))

    def _word_steady(self) -> None:
        if known := self.state.notices.get(STEADY):
            self._notice(STEADY, known.raised, episodes.steady(STEADY, 0, known.evidence["limits"], self.trends))

    def _is_extreme(self, gas: str) -> bool:
        """A unit that is already in trouble when its monitor is connected cannot wait days for its level."""
        excused = TAP_CHANGER_ACETYLENE if gas == "c2h2" and self.unit.tap_changer_shares_oil else 0
        trend = self.trends[gas]
        return not trend.announced and trend.confirmed >= max(extreme_level(self.unit.fluid, gas), excused)

    def _announce(self, time: int, high: list[str]) -> None:
        for condition, gases in GROUPS.items():
            if news := [gas for gas in gases if gas in high]:
                covering = self._covering(condition)
                known = self.state.episodes.get(covering)
                self._extend(covering, time, known.finding.type if known else "level", news)


def level_limits(unit: Unit, time: int, oxygen_ratio: float | None) -> dict[str, float]:
    """The 95th percentiles. Few monitors measure O2/N2; without it, a level must be high whatever that ratio is."""
    ratios = [oxygen_ratio] if oxygen_ratio is not None or unit.sealed else [0.0, 1.0]
    norms = [Norms.of(unit, time, ratio) for ratio in ratios]
    limits = {gas: max(column.levels(gas)[1] for column in norms) for gas in RULES}
    excused = TAP_CHANGER_ACETYLENE if unit.tap_changer_shares_oil else TRACE_ACETYLENE
    return limits | {"c2h2": max(limits["c2h2"], excused)}


def _is_quiet(trend: Trend, last_rise: int) -> bool:
    """It takes readings to show that a gas has stopped rising, so a silent monitor clears nothing."""
    days_seen = sum(day > last_rise // DAY for day in trend.days)
    calm = trend.calm_at // DAY in trend.days[-LEVEL_DAYS:]
    return calm and days_seen >= LEVEL_DAYS and trend.time - last_rise >= QUIET_DAYS * DAY
