"""A transformer's health score, failure probability and forecast by CNAIM 2.1. New is 0.5, and the worst is 10."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import exp, log
from typing import NamedTuple

from diagnostics.gas.sample import why_not_judged
from diagnostics.health import modifiers, tables
from diagnostics.health.modifiers import NEW, WORST, Modifier
from diagnostics.health.tables import VoltageClass
from diagnostics.unit import Unit

END_OF_LIFE = 5.5  # age alone takes a unit no further
WORST_FORECAST = 15.0
LOWEST_COUNTED = 4.0  # below this score, failures are random and do not depend on condition


@dataclass(frozen=True)
class Inputs:
    """What is known beyond the nameplate. Anything left out has a neutral factor."""

    tests: Mapping[str, float] = field(default_factory=dict)  # of `tables.OIL_WEIGHTS`, furans and polymerisation
    gases: Mapping[str, float] = field(default_factory=dict)
    previous_gases: Mapping[str, float] = field(default_factory=dict)
    observed: Mapping[str, str] = field(default_factory=dict)  # parts and states of `tables.OBSERVED`
    measured: Mapping[str, str] = field(default_factory=dict)  # likewise of `tables.MEASURED`
    utilisation: float | None = None  # peak load, % of the rating
    tap_changes: float | None = None  # a day
    tap_changer_tests: Mapping[str, float] = field(default_factory=dict)
    coast_km: float | None = None
    altitude_m: float | None = None
    corrosion: int | None = None
    indoors: bool = False


@dataclass(frozen=True)
class Driver:
    label: str
    detail: str
    score: float  # what the unit would score from its age and this alone
    factor: float | None = None
    collar: float | None = None


class Course(NamedTuple):
    """How the main transformer or its tap changer stands, and will go on."""

    score: float
    ageing_rate: float  # a year


@dataclass(frozen=True)
class Health:
    parts: Sequence[Course]
    voltage_class: VoltageClass
    drivers: list[Driver]  # the weightiest first
    assumed: list[str]  # inputs that were missing
    # What `diagnostics.health.score` adds to CNAIM.
    floor: float = 0.0
    doubt: str = ""
    why_no_cnaim: str = ""

    @property
    def cnaim_score(self) -> float | None:
        return max((part.score for part in self.parts), default=None)

    @property
    def score(self) -> float:
        return max(self.cnaim_score or 0, self.floor)

    @property
    def band(self) -> int:
        return band(self.score)

    @property
    def failure_probability(self) -> float:
        return failure_probability(self.score, self.voltage_class)

    def forecast(self, years: float) -> float:
        """The worst of its parts' scores after that many years."""
        scores = (min(WORST_FORECAST, part.score * exp(part.ageing_rate * years)) for part in self.parts)
        return max([self.floor, *scores])

    def years_until(self, score: float) -> float | None:
        """When its first part reaches that score. None while a floor stands, as wear then says nothing of its life."""
        if self.floor and self.score < score:
            return None
        return min(max(log(score / part.score) / part.ageing_rate, 0.0) for part in self.parts)


@dataclass(frozen=True)
class NotAssessed:
    reason: str


def band(score: float) -> int:
    """1 to 5, for HI1 to HI5."""
    return 1 + bisect_right(tables.BAND_STARTS, score)


def failure_probability(score: float, voltage: VoltageClass) -> float:
    """CNAIM's probability of failure a year, from 0 to 1, counting minor and incipient failures too."""
    z = tables.FAILURE_SHAPE * max(score, LOWEST_COUNTED)
    return tables.FAILURE_SCALE[voltage] * (1 + z + z**2 / 2 + z**3 / 6)


def location_factor(inputs: Inputs) -> float:
    """CNAIM's factor for coast, altitude and corrosion, by which the expected life is divided."""
    given = (
        (tables.COAST, inputs.coast_km),
        (tables.ALTITUDE, inputs.altitude_m),
        (tables.CORROSION, inputs.corrosion),
    )
    factors = [1.0 if value is None else bands(value) for bands, value in given]
    harsh = [factor for factor in factors if factor > 1]
    outdoors = max(harsh) + tables.HARSH_INCREMENT * (len(harsh) - 1) if harsh else min(factors)
    return tables.INDOORS + tables.INDOOR_SHARE * (outdoors - tables.INDOORS) if inputs.indoors else outdoors


@dataclass(frozen=True)
class _Part:
    """The main transformer or its tap changer."""

    age: float
    expected_life: float
    modifiers: Sequence[Modifier]
    counted: int  # how many of their factors can add up

    @property
    def initial_rate(self) -> float:
        return log(END_OF_LIFE / NEW) / self.expected_life

    def score_with(self, found: Sequence[Modifier]) -> float:
        initial = min(END_OF_LIFE, NEW * exp(self.initial_rate * self.age))
        factor = modifiers.combine((modifier.factor for modifier in found), self.counted)
        return max(min(initial * factor, WORST), NEW, *(modifier.collar for modifier in found))

    @property
    def score(self) -> float:
        return self.score_with(self.modifiers)

    @property
    def ageing_rate(self) -> float:
        """The rate that took it from new to its score, at most twice the expected, and slowed as the score grows."""
        score, rate = self.score, self.initial_rate
        if score > NEW:
            rate = min(log(score / NEW) / self.age, 2 * rate) if self.age else 2 * rate
        return rate / min(max(1 + (score - 2) / 7, 1.0), 1.5)  # CNAIM's ageing reduction factor


def assess(unit: Unit, year: int, inputs: Inputs) -> Health | NotAssessed:
    """Needs the year built and at least one result: age alone would rank an untested unit as if it were sound."""
    if why := why_not_judged(unit):
        return NotAssessed(f"{why} The health score covers liquid-filled transformers.")
    voltage = tables.voltage_class(unit.voltage_kv)
    results = {
        "dissolved gases": modifiers.gases(inputs.gases, inputs.previous_gases, voltage, unit.fluid),
        "oil quality": modifiers.oil(inputs.tests, voltage, unit.fluid),
        "furans": modifiers.furans(inputs.tests, unit),
    }
    states = modifiers.observed(inputs.observed, voltage), modifiers.measured(inputs.measured)
    found = [m for m in (*results.values(), *states) if m]
    if unit.year_built is None or not found:
        return NotAssessed(_what_is_needed(unit, found))

    age = max(year - unit.year_built, 0)
    normal_life = (
        tables.NORMAL_LIFE if voltage == "HV" or unit.year_built < tables.SHORTER_FROM else tables.SHORTER_LIFE
    )
    duties = tables.UTILISATION_HV if voltage == "HV" else tables.UTILISATION
    duty = 1.0 if inputs.utilisation is None else duties(inputs.utilisation)
    main = _Part(age, normal_life / (duty * location_factor(inputs)), found, counted=4)
    drivers = [Driver("Age", f"{age} years, of an expected life of {main.expected_life:.0f}", main.score_with([]))]
    drivers += [Driver(m.label, m.detail, main.score_with([m]), m.factor, m.collar) for m in found]
    parts = [main]
    if tap_changer := _tap_changer(age, voltage, inputs, unit.fluid):
        details = [f"Expected life {tap_changer.expected_life:.0f} years", *(m.detail for m in tap_changer.modifiers)]
        drivers.append(Driver("Tap changer", ". ".join(details), tap_changer.score))
        parts.append(tap_changer)
    given = {
        **results,
        "voltage": unit.voltage_kv,
        "peak load": inputs.utilisation,
        "inspection": inputs.observed or None,
    }
    from_age = drivers[0].score
    drivers.sort(key=lambda driver: -_weight(driver, from_age))
    courses = [Course(part.score, part.ageing_rate) for part in parts]
    return Health(courses, voltage, drivers, [name for name in given if given[name] is None])


def _weight(driver: Driver, from_age: float) -> float:
    """A factor answers only for what it adds to age. Age, or a collar above it, answers for the whole score."""
    if driver.collar is None or driver.collar > from_age:
        return driver.score - NEW
    return driver.score - from_age


def _tap_changer(age: int, voltage: VoltageClass, inputs: Inputs, fluid: str) -> _Part | None:
    oil = modifiers.oil(inputs.tap_changer_tests, voltage, fluid)
    if oil is None and inputs.tap_changes is None:
        return None
    duty = 1.0 if inputs.tap_changes is None else tables.TAP_CHANGES(inputs.tap_changes)
    return _Part(age, tables.NORMAL_LIFE / (duty * location_factor(inputs)), [oil] if oil else [], counted=2)


def _what_is_needed(unit: Unit, found: Sequence[Modifier]) -> str:
    needed = ["the year built"] * (unit.year_built is None) + ["a gas, oil or furan result"] * (not found)
    least = max((modifier.collar for modifier in found), default=NEW)
    warning = f" Whatever its age, its results put it at {least:.1f} or worse." if least >= END_OF_LIFE else ""
    return f"Needs {' and '.join(needed)}.{warning}"
