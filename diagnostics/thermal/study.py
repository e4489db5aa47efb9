"""What a given load would do to a unit from now: how soon it reaches each limit, and how much must then be shed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from diagnostics.series import Floats
from diagnostics.thermal import iec
from diagnostics.thermal.bounds import LEVELS, Bound, Level, binding
from diagnostics.thermal.forecast import WARM_AMBIENT, Course, Forecaster, Knowledge, grid, minutes_to
from diagnostics.thermal.present import Ageing, Present
from diagnostics.thermal.ratings import constants
from diagnostics.unit import Unit

AFTER_A_CHANGE = np.array([0, 2, 5, 10])  # minutes at which to look, since a winding heats quickly
FEW_CHANGES = 200  # with more, the profile's own times are close enough


@dataclass(frozen=True)
class Scenario:
    """Each load, in p.u., and each ambient, in °C, holds from its minute until the next."""

    hours: float
    minutes: Sequence[float] = (0,)
    load: Sequence[float] | None = None  # by default, the unit's own forecast
    ambient: Sequence[float] | None = None  # by default, forecast
    extra: float = 0  # p.u. on top of the load
    fans_lost: float = 0  # a share of them all
    start_load: float | None = None  # start from the steady state at this load, and not from the readings


@dataclass(frozen=True)
class Reached:
    """The minutes until a bound is passed, or None if it is not."""

    bound: Bound
    minutes: float | None
    minutes_cautious: float | None


@dataclass(frozen=True)
class Shed:
    """To keep a level's limits, carry at most `load` from `by` minutes on, which is `amount` p.u. under the peak."""

    level: Level
    by: float
    load: float
    amount: float


@dataclass(frozen=True)
class Study:
    course: Course
    limits: list[Reached]  # the soonest first
    shed: list[Shed]
    life_hours: float
    life_hours_cautious: float
    assumed: list[str]


def study(unit: Unit, now: Present | None, known: Knowledge, scenario: Scenario) -> Study:
    """Runs the scenario through the unit's model, or through that of IEC 60076-7 if it has none."""
    air = scenario.ambient[0] if scenario.ambient else None
    start, assumed = _start(unit, now, scenario.start_load, air)
    if assumed:
        known = replace(known, recent=None)
    forecaster = Forecaster(unit, start, known, scenario.fans_lost, air)

    changes, end = np.array(scenario.minutes, float), 60 * scenario.hours
    soon = changes[:, None] + AFTER_A_CHANGE[: None if len(changes) <= FEW_CHANGES else 1]
    minutes = np.union1d(grid(end), soon[soon < end])
    holding = np.maximum(changes.searchsorted(minutes) - 1, 0)
    load = scenario.extra + (np.array(scenario.load)[holding] if scenario.load else forecaster.usual_load(minutes))
    ambient = np.array(scenario.ambient)[holding] if scenario.ambient else None
    course = forecaster.run(minutes, load, ambient)

    limits = reached([*filter(None, [known.ceiling]), *forecaster.bounds], course)
    shed = filter(None, (shedding(forecaster, limits, level, minutes, load, ambient) for level in LEVELS))
    best, cautious = (iec.life_used(unit, minutes, one["hot_spot"][0]) for one in (course.best, course.cautious))
    return Study(course, limits, list(shed), best, cautious, assumed + forecaster.assumptions(ambient is None))


def reached(bounds: Sequence[Bound], course: Course, row: int = 0, first: int = 0) -> list[Reached]:
    """For one row of a course, counted from its column `first`. The soonest comes first."""
    minutes = course.minutes[row, first:]
    found = [
        Reached(
            one, *(minutes_to(one, minutes, by[one.quantity][row, first:]) for by in (course.best, course.cautious))
        )
        for one in bounds
    ]
    return sorted(found, key=lambda one: np.inf if one.minutes_cautious is None else one.minutes_cautious)


def soonest(limits: Sequence[Reached], level: Level) -> Reached | None:
    """The first limit that loading at this level would pass, with the best estimate's time to any of them."""
    kept = binding((one.bound for one in limits), level)
    passed = [one for one in limits if one.bound in kept and one.minutes_cautious is not None]
    best = min((one.minutes for one in passed if one.minutes is not None), default=None)
    return replace(passed[0], minutes=best) if passed else None


def shedding(
    forecaster: Forecaster,
    limits: Sequence[Reached],
    level: Level,
    minutes: Floats,
    load: Floats,
    ambient: Floats | None = None,
    since: float = 0,
) -> Shed | None:
    """None if the load keeps the limits of that level. Their minutes, and the result's, count from `since`."""
    if not (first := soonest(limits, level)):
        return None
    by = float(minutes[minutes.searchsorted(since + (first.minutes_cautious or 0) + 1e-6) - 1])
    cap, _ = forecaster.highest_load(binding((one.bound for one in limits), level), minutes, load, by, ambient)
    return Shed(level, by - since, cap, float(load[minutes >= by].max()) - cap)


def _start(unit: Unit, now: Present | None, load: float | None, air: float | None) -> tuple[Present, list[str]]:
    """The present, or a steady state with words for it where the present is not known or not wanted."""
    if load is None and now and not now.stale:
        if now.load is not None:
            return now, []
        if now.top_oil is not None:
            rise = now.top_oil - min(WARM_AMBIENT if one is None else one for one in (now.ambient, air))
            load = float(iec.steady_load(constants(unit), np.array(rise)))
            return replace(now, load=load), [f"It starts at {load:.2f} p.u., as its top oil implies"]
    if load is None:
        load = max((now and now.load) or 0, 1)
        if now and not now.stale:
            return replace(now, load=load), ["It starts at its rated load, since its load is not known"]
    steady = Present(now.time if now else 0, -np.inf, load, air, None, None, Ageing(0, 0, 0), False, [])
    return steady, [f"It starts from the steady state at {load:.2f} p.u., and not from readings"]
