"""One gas of an online monitor, followed against its own past.

The reference is the highest level that the gas has lately held, except that it climbs no faster than healthy units
gas. A step or a faster rise therefore opens a gap above it, as in a CUSUM test, while a fall never raises an alarm.
After degassing the reference starts again from the new level, with room for the gas that seeps back out of the paper.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

from diagnostics.gas.ieee import TABLE_3, gassiness
from diagnostics.gas.sample import BLEED_BACK
from diagnostics.series import DAY, HOUR
from diagnostics.unit import Unit

# Our own figures, unless a source is named.
DAYS_KEPT = 45
SETTLING_DAYS = 2  # until then the reference rests on one reading, so it may move freely
NOISE_MARGIN = 4  # standard deviations
STIRRING = 1.2  # times the reference, above which a second gas bears out a rise of hydrogen
ONE_SIGMA_UP = 0.84  # as a quantile. Noise is measured upwards, because monitors cut it off at zero

# A gas that stays under this share of its reference for two days has been taken out of the oil.
DEGASSED_SHARE, DEGASSED_DAYS = 0.5, 2
BLEED_BACK_DAYS = 180
# A gas that leaps straight back after a fall shows an erratic monitor, or muddled dates. That return alerts, but for so
# many days no further fall is taken for degassing. Acetylene is never excused in this way.
ERRATIC_DAYS = 365
# The reference lags by up to three days. Bleed-back is fastest at first, with a time constant of a week or more.
LAG_DAYS, FASTEST_BLEED_BACK_DAYS = 3, 7
USUAL_DAYS = 7  # whose median is the level that a rise is said to start from
JUMP_SHARE = 0.75  # of a rise, between two readings


@dataclass(frozen=True)
class Rule:
    least_rise: float  # ppm above the reference
    share: float  # the same as a share of the reference, since gas moves in and out of the paper with temperature
    ppm_per_year: float  # the top of the typical increase in IEC 60599
    memory: int  # days for which a level, once held, excuses a return to it


RULES = {
    "h2": Rule(TABLE_3["h2"][0], 0.2, 132, DAYS_KEPT),
    "ch4": Rule(TABLE_3["ch4"][0], 0.2, 120, DAYS_KEPT),
    "c2h6": Rule(TABLE_3["c2h6"][0], 0.2, 90, DAYS_KEPT),
    "c2h4": Rule(TABLE_3["c2h4"][0], 0.2, 146, DAYS_KEPT),
    # The standard counts any rise. Monitors read up to 3 ppm in oil that holds none.
    "c2h2": Rule(3, 0.05, 4, 7),
    "co": Rule(TABLE_3["co"][0], 0.2, 1060, DAYS_KEPT),
}
SHARED_OIL_ACETYLENE = Rule(5, 0.15, 37, 7)


def rule_for(unit: Unit, gas: str) -> Rule:
    """What counts as a rise of a gas, given the unit's fluid and whether its tap changer shares the oil."""
    rule = SHARED_OIL_ACETYLENE if gas == "c2h2" and unit.tap_changer_shares_oil else RULES[gas]
    if (scale := gassiness(unit.fluid, gas)) == 1:
        return rule
    return replace(rule, least_rise=scale * rule.least_rise, ppm_per_year=scale * rule.ppm_per_year)


class Step(NamedTuple):
    """The latest climb above the reference, timed by single readings."""

    start: int = 0
    start_level: float = 0.0
    end: int = 0
    end_level: float = 0.0


@dataclass(frozen=True)
class Degassing:
    day: int  # the first at the low level
    before: float
    after: float

    @property
    def ceiling(self) -> float:
        """The highest level that bleed-back explains."""
        return self.after + BLEED_BACK * (self.before - self.after)

    def lead(self, day: int) -> float:
        """How far bleed-back may run ahead of the level last held."""
        return (self.ceiling - self.after) * LAG_DAYS / (FASTEST_BLEED_BACK_DAYS + day - self.day)


@dataclass
class Trend:
    time: int  # of the latest reading
    value: float
    reference: float
    threshold: float  # readings above this are rises
    noise: float = 0.0  # one standard deviation
    confirmed: float = 0.0  # the lower of the last two readings
    calm_at: int = 0  # when the gas was last near its reference
    calm_level: float = 0.0  # and its usual level then
    over: int = 0  # how many readings in a row have been above the threshold
    over_since: int = 0
    announced: float = 0.0  # the highest level that an alert has covered
    today: list[float] = field(default_factory=list)  # the first reading of each hour
    # One entry for each earlier day with readings. Copies share these lists, so they are replaced and never changed.
    days: list[int] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)
    spreads: list[float] = field(default_factory=list)
    usual_at: int = 0  # the latest reading near the reference
    usual_value: float = 0.0
    step: Step = field(default_factory=Step)
    degassing: Degassing | None = None
    erratic_until: int = 0  # a day
    earlier: tuple[float, ...] = ()  # the two readings before the latest

    @classmethod
    def start(cls, rule: Rule, time: int, value: float) -> "Trend":
        """From a gas's first reading, in ppm."""
        trend = cls(time, value, value, value, confirmed=value, calm_at=time, calm_level=value, today=[value])
        trend.usual_at, trend.usual_value = time, value
        trend.set_reference(rule, value)
        return trend

    def copy(self) -> "Trend":
        """One that can be advanced without changing this."""
        copy = Trend(*vars(self).values())
        copy.today = self.today[:]
        return copy

    @property
    def stirring(self) -> bool:
        """Whether the last two readings stand out from the noise at all."""
        return self.confirmed > STIRRING * self.reference + max(NOISE_MARGIN * self.noise, 1)

    @property
    def held(self) -> float:
        """The level of the last three readings, which one spike or dip cannot move."""
        return median_low((*self.earlier, self.value)) if self.earlier else self.confirmed

    @property
    def level(self) -> float:
        """The level of the last three days, which one wrong day cannot move."""
        return median(self.levels[-3:]) if len(self.levels) >= 3 else min(self.levels, default=self.confirmed)

    def set_reference(self, rule: Rule, reference: float) -> None:
        """Moves the reference to so many ppm, and the threshold with it."""
        self.reference = reference
        self.threshold = reference + max(rule.least_rise, rule.share * reference, NOISE_MARGIN * self.noise)

    def read(self, rule: Rule, time: int, value: float) -> None:
        """Takes the next reading, in ppm."""
        if time // HOUR != self.time // HOUR:
            if time // DAY != self.time // DAY:
                self._close_day(rule, time // DAY)
            self.today.append(value)
        if value <= self.threshold:
            self.over = 0
            if value <= self.reference + max(2 * self.noise, (self.threshold - self.reference) / 4):
                self.usual_at, self.usual_value = time, value
        elif not self.over or value - self.reference < (self.value - self.reference) / 2:
            # Dissolved gas does not halve between two readings. A spike that is dying away confirms nothing.
            self.over, self.over_since = 1, time
            if value - self.value >= JUMP_SHARE * (value - self.reference):
                self.usual_at, self.usual_value = self.time, self.value
            self.step = Step(self.usual_at, self.usual_value, time, value)
        else:
            self.over += 1
            if self.step.end_level - self.reference < JUMP_SHARE * (min(value, self.value) - self.reference):
                self.step = self.step._replace(end=self.time, end_level=self.value)
        self.confirmed, self.earlier = min(value, self.value), (*self.earlier[-1:], self.value)
        self.time, self.value = time, value

    def highest_held(self, days: int) -> float:
        """The highest level reached on two days running, within so many days of the last and since any degassing."""
        recent = max(sum(day > self.days[-1] - days for day in self.days), 3)
        return max(map(min, pairwise(self._latest_levels(recent))), default=self.levels[-1])

    def _latest_levels(self, count: int) -> list[float]:
        if self.degassing:
            count = min(count, sum(day >= self.degassing.day for day in self.days))
        return self.levels[-count:]

    def _follow_degassing(self, rule: Rule) -> None:
        if self.degassing and self.days[-1] > self.degassing.day + BLEED_BACK_DAYS:
            self.degassing = None
        if self.degassing and rule.memory == DAYS_KEPT:
            leap = self.levels[-1] - self.levels[-2]
            if leap >= DEGASSED_SHARE * self.degassing.before:
                self.erratic_until = self.days[-1] + ERRATIC_DAYS
        if self.days[-1] < self.erratic_until:
            return
        low = max(self.levels[-DEGASSED_DAYS:])
        if low > DEGASSED_SHARE * self.reference or len(self.days) <= SETTLING_DAYS + DEGASSED_DAYS:
            return
        # A rise that fell back before it had held for two days was never the oil's level.
        before = min(self.reference, self.highest_held(rule.memory))
        if low <= DEGASSED_SHARE * before and before - low > max(rule.least_rise, NOISE_MARGIN * self.noise):
            before = max(before, self.degassing.before if self.degassing else 0)
            self.degassing = Degassing(self.days[-DEGASSED_DAYS], before, low)
            self.announced = min(self.announced, self.degassing.ceiling)

    def _close_day(self, rule: Rule, new_day: int) -> None:
        day, level = self.time // DAY, median(self.today)
        # Noise shows within a day, or from one day to the next where readings are sparse.
        within = sorted(self.today)[round(ONE_SIGMA_UP * (len(self.today) - 1))] - level
        between = abs(level - self.levels[-1]) if self.levels else 0.0
        self.days = [*self.days, day][-DAYS_KEPT:]
        self.levels = [*self.levels, level][-DAYS_KEPT:]
        self.spreads = [*self.spreads, max(within, between)][-DAYS_KEPT:]
        self.today = []
        self.noise = sorted(self.spreads)[(len(self.spreads) - 1) // 2]
        self._follow_degassing(rule)
        held = self.highest_held(rule.memory)
        allowed = self.reference + rule.ppm_per_year / 365 * (new_day - day)
        if self.degassing:
            held = max(held, min(held + self.degassing.lead(day), self.degassing.ceiling))
            allowed = max(allowed, self.degassing.ceiling)
        self.set_reference(rule, held if len(self.days) <= SETTLING_DAYS else min(held, allowed))
        if level <= self.reference + self.noise:
            self.calm_at, self.calm_level = self.time, median(self._latest_levels(USUAL_DAYS))
