"""The gas status of IEEE C57.104-2019, from a unit's laboratory samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from diagnostics.gas.fluids import HIGH_MULTIPLE, TYPICAL
from diagnostics.gas.sample import JUDGED_GASES, GasSample, amount, gas_name
from diagnostics.series import YEAR, to_datetime
from diagnostics.unit import Unit

LOW_OXYGEN_RATIO = 0.2
MONTH = YEAR / 12
# The standard counts any rise of acetylene, in results rounded to whole ppm.
ANY_RISE = 0.5
# A rate rests on 3 to 6 samples over 4 to 24 months. Calendar months differ in length, so those get a few days' grace.
RATE_SAMPLES, RATE_MONTHS = (3, 6), (3.9, 24.1)

# Columns: O2/N2 low, then high; within each, age unknown, under 10, 10 to 30 and over 30 years.
TABLE_1 = {
    "h2": (80, 75, 75, 100, 40, 40, 40, 40),
    "ch4": (90, 45, 90, 110, 20, 20, 20, 20),
    "c2h6": (90, 30, 90, 150, 15, 15, 15, 15),
    "c2h4": (50, 20, 50, 90, 50, 25, 60, 60),
    "c2h2": (1, 1, 1, 1, 2, 2, 2, 2),
    "co": (900, 900, 900, 900, 500, 500, 500, 500),
    "co2": (9000, 5000, 10000, 10000, 5000, 3500, 5500, 5500),
}
TABLE_2 = {
    "h2": (200, 200, 200, 200, 90, 90, 90, 90),
    "ch4": (150, 100, 150, 200, 50, 60, 60, 30),
    "c2h6": (175, 70, 175, 250, 40, 30, 40, 40),
    "c2h4": (100, 40, 95, 175, 100, 80, 125, 125),
    "c2h2": (2, 2, 2, 4, 7, 7, 7, 7),
    "co": (1100, 1100, 1100, 1100, 600, 600, 600, 600),
    "co2": (12500, 7000, 14000, 14000, 7000, 5000, 8000, 8000),
}
# The rise between consecutive samples. Columns: O2/N2 low, high.
TABLE_3 = {
    "h2": (40, 25),
    "ch4": (30, 10),
    "c2h6": (25, 7),
    "c2h4": (20, 20),
    "c2h2": (ANY_RISE, ANY_RISE),
    "co": (250, 175),
    "co2": (2500, 1750),
}
# ppm a year. Columns: O2/N2 low, then high; within each, samples that span 4 to 9 and 10 to 24 months.
TABLE_4 = {
    "h2": (50, 20, 25, 10),
    "ch4": (15, 10, 4, 3),
    "c2h6": (15, 9, 3, 2),
    "c2h4": (10, 7, 7, 5),
    "c2h2": (0, 0, 0, 0),
    "co": (200, 100, 100, 80),
    "co2": (1750, 1000, 1000, 800),
}


def gassiness(fluid: str, gas: str) -> float:
    """How many times more of a gas a healthy fluid holds than mineral oil. Never under 1, and 1 for acetylene."""
    return 1.0 if fluid not in TYPICAL or gas == "c2h2" else max(TYPICAL[fluid][gas] / TABLE_1[gas][0], 1.0)


@dataclass(frozen=True)
class Exceedance:
    gas: str
    test: Literal["level_90", "level_95", "change", "rate"]
    value: float  # ppm, or ppm a year for a rate
    limit: float
    fluid: str = "mineral"

    @property
    def status(self) -> int:
        return 3 if self.test in ("level_95", "rate") else 2

    @property
    def is_rise(self) -> bool:
        return self.test in ("change", "rate")

    def __str__(self) -> str:
        name, value, limit = gas_name(self.gas).capitalize(), amount(self.value), amount(self.limit)
        allowed = "any rise counts" if self.gas == "c2h2" else f"limit {limit}"
        if self.test == "change":
            return f"{name} rose by {value} ppm since the previous sample ({allowed})."
        if self.test == "rate":
            return f"{name} is rising by {value} ppm a year ({allowed})."
        if self.fluid != "mineral":
            grade = "typical" if self.test == "level_90" else "high"
            return f"{name} is {value} ppm, above the {grade} level of {limit} for this fluid."
        return f"{name} is {value} ppm, above the {self.test[-2:]}th percentile of {limit}."


@dataclass(frozen=True)
class Norms:
    """The columns of the tables that apply to a unit."""

    low_oxygen: bool
    age: int | None
    fluid: str = "mineral"

    @classmethod
    def of(cls, unit: Unit, time: int | None, oxygen_ratio: float | None) -> "Norms":
        """An unknown O2/N2 takes the high columns, as the standard says, unless the unit is known to be sealed."""
        low_oxygen = unit.sealed if oxygen_ratio is None else oxygen_ratio <= LOW_OXYGEN_RATIO
        known = time is not None and unit.year_built is not None
        return cls(low_oxygen, to_datetime(time or 0).year - (unit.year_built or 0) if known else None, unit.fluid)

    def levels(self, gas: str) -> tuple[float, float]:
        """The 90th and 95th percentiles, or what stands for them in another fluid."""
        if self.fluid in TYPICAL:
            return TYPICAL[self.fluid][gas], HIGH_MULTIPLE * max(TYPICAL[self.fluid][gas], 1)
        band = 0 if self.age is None else 1 if self.age < 10 else 2 if self.age <= 30 else 3
        column = band + (0 if self.low_oxygen else 4)
        return TABLE_1[gas][column], TABLE_2[gas][column]

    def change(self, gas: str) -> float:
        """The most ppm by which a gas may rise between two samples (table 3)."""
        return TABLE_3[gas][self._breathes] * gassiness(self.fluid, gas)

    def rate(self, gas: str, months: float) -> float:
        """The most ppm a year that a gas may gain, over samples that span so many months (table 4)."""
        return TABLE_4[gas][2 * self._breathes + (0 if months < 9.5 else 1)] * gassiness(self.fluid, gas)

    @property
    def _breathes(self) -> bool:
        """Other fluids have no tables of change, and are nearly always sealed."""
        return not self.low_oxygen and self.fluid == "mineral"


@dataclass(frozen=True)
class Screening:
    norms: Norms
    exceeded: list[Exceedance]
    rates: dict[str, float]

    @property
    def status(self) -> int:
        return max((exceedance.status for exceedance in self.exceeded), default=1)


def oxygen_ratio(sample: GasSample) -> float | None:
    """O2/N2, which tells a sealed unit from one that breathes. None unless both were measured."""
    return sample.found("o2") / sample.ppm["n2"] if "o2" in sample.ppm and sample.ppm.get("n2") else None


def norms_for(unit: Unit, samples: Sequence[GasSample]) -> Norms:
    """The norms at the last sample, by the latest O2/N2 that was measured."""
    ratios = (ratio for sample in reversed(samples) if (ratio := oxygen_ratio(sample)) is not None)
    return Norms.of(unit, samples[-1].time, next(ratios, None))


def screen(unit: Unit, samples: Sequence[GasSample], norms: Norms | None = None) -> Screening:
    """Tests the last sample's levels, its change from the one before, and the rate through the latest few."""
    norms = norms or norms_for(unit, samples)
    exceeded, rates = [], {}
    for gas in JUDGED_GASES:
        if gas not in samples[-1].ppm:
            continue
        history = [sample for sample in samples if gas in sample.ppm][-RATE_SAMPLES[1] :]
        level, (typical, high) = history[-1].found(gas), norms.levels(gas)
        if level > high:
            exceeded.append(Exceedance(gas, "level_95", level, high, unit.fluid))
        elif level > typical:
            exceeded.append(Exceedance(gas, "level_90", level, typical, unit.fluid))
        # A gas that was below a stated limit may have been as high as that limit.
        if len(history) > 1 and (change := round(level - history[-2].ppm[gas], 6)) > norms.change(gas):
            exceeded.append(Exceedance(gas, "change", change, norms.change(gas)))
        if trend := _trend(history, gas):
            rates[gas], months = trend
            if rates[gas] > norms.rate(gas, months) and rates[gas] * months / 12 > ANY_RISE:
                exceeded.append(Exceedance(gas, "rate", rates[gas], norms.rate(gas, months)))
    return Screening(norms, exceeded, rates)


def _trend(history: Sequence[GasSample], gas: str) -> tuple[float, float] | None:
    """The least-squares ppm a year through 3 to 6 samples that span 4 to 24 months, and that span."""
    now = history[-1].time
    if now is None or len(history) < RATE_SAMPLES[0]:
        return None
    count, span, x, y, xx, xy = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for sample in reversed(history):  # summed by hand, which takes a third of the time of `linear_regression`
        if sample.time is not None and (span_so_far := (now - sample.time) / MONTH) <= RATE_MONTHS[1]:
            span, level = span_so_far, sample.found(gas)
            count, x, y, xx, xy = count + 1, x - span, y + level, xx + span * span, xy - span * level
    if count < RATE_SAMPLES[0] or span < RATE_MONTHS[0]:
        return None
    return round(12 * (count * xy - x * y) / (count * xx - x * x), 3) + 0.0, span
