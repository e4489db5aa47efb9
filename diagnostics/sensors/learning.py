"""Decides what a baseline learns from.

Readings wait out one review period before they count, and are dropped if a fault is found meanwhile. After the first
weeks a baseline takes in only loads and weather that it has not met, so a slow fault cannot become the new normal.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from diagnostics.sensors.baseline import Baseline
from diagnostics.sensors.drivers import AMBIENT_LEVEL, COLUMNS, Drivers
from diagnostics.sensors.moments import EXTREMES, Layout, Moments
from diagnostics.sensors.names import SENSORS
from diagnostics.sensors.trail import Trail
from diagnostics.series import DAY, HOUR, YEAR, Floats, Mask, Times
from diagnostics.unit import Unit

FIRST_HOURS, FIRST_STEPS = 2.0, 12  # before a baseline is used at all
LEARNING_HOURS = 21 * 24.0
STEPS_AFTER_HOURS = 48.0  # until then, large unexplained steps are the baseline's own errors
YOUNG = 2 * DAY  # reviewed hourly, and daily after that
GONE = 2 * DAY  # a signal that has been useless this long no longer holds up learning
CELL_HOURS = 48.0  # of each combination of load band and ambient band
AMBIENT_BAND = 5.0
AIR_GAIN = 0.3  # of a day's mean departure, put down to the weather when ambient is not measured


@dataclass
class Period:
    """What has been gathered since the last review."""

    moments: Moments | None = None
    cells: dict[int, float] = field(default_factory=dict)
    departure: float = 0.0  # K·hours
    hours: float = 0.0
    troubled: bool = False


@dataclass
class Learner:
    started: int
    next_review: int
    layout: Layout = field(default_factory=lambda: Layout((), ()))
    fitted: Moments | None = None
    waiting: Moments | None = None
    period: Period = field(default_factory=Period)
    learning: bool = True
    closed: bool = False  # it learns nothing more
    air: float = 0.0
    cells: dict[int, float] = field(default_factory=dict)
    usable_at: dict[str, int] = field(default_factory=dict)  # by sensor, and by group of drivers

    @property
    def usable(self) -> bool:
        return bool(self.fitted and self.fitted.hours >= FIRST_HOURS and self.fitted.step_count >= FIRST_STEPS)

    def baseline(self) -> Baseline:
        return Baseline(self.layout, self.fitted if self.usable else None, self.learning, self.air)

    def stated_end(self, unit: Unit) -> int | None:
        """The end of the learning period that the user chose, if this baseline began inside it."""
        inside = unit.learn_until is not None and (unit.learn_from or self.started) <= self.started < unit.learn_until
        return unit.learn_until if inside else None

    def due(self, unit: Unit) -> int:
        """When the next review is."""
        end = self.stated_end(unit) if self.learning else None
        restart = unit.learn_from if unit.learn_from is not None and unit.learn_from > self.started else None
        return min(time for time in (self.next_review, end, restart) if time is not None)


def begin(time: int) -> Learner:
    return Learner(time, _next(time, HOUR))


def note_usable(learner: Learner, times: Times, masks: dict[str, Mask]) -> None:
    for name, mask in masks.items():
        if mask[-1]:
            learner.usable_at[name] = int(times[-1])
        elif mask.any():
            learner.usable_at[name] = int(times[mask][-1])


def gather(
    learner: Learner, trail: Trail, drivers: Drivers, resumed: Mask, readings: Floats, quirks: Floats, departure: Floats
) -> None:
    """Add the sound rows to the period. `quirks` and `departure` are what the baseline in use left unexplained."""
    layout, period, new = learner.layout, learner.period, slice(trail.earlier, None)
    times, sound = trail.times[new], trail.sound.all(axis=1)
    good = sound[new] & ~resumed & drivers.energised
    for group in layout.groups:
        good &= drivers.known[group]
    good[0] &= trail.earlier > 0
    before = np.maximum(np.arange(trail.earlier, len(trail.times)) - 1, 0)
    hours = good * np.minimum(times - trail.times[before], HOUR) / HOUR
    period.departure, period.hours = period.departure + float(departure @ hours), period.hours + float(hours.sum())
    if learner.closed or not good.any():
        return
    cells = _cells(drivers, learner.fitted.peak_load if learner.fitted else 0.0)
    for cell in np.unique(cells[good]).tolist():
        if learner.learning or learner.cells.get(cell, 0) < CELL_HOURS:
            period.cells[cell] = period.cells.get(cell, 0) + float(hours @ (cells == cell))
        else:
            good &= cells != cell
    if not good.any():
        return
    rows = trail.rows[new][good]
    changes = (trail.rows[new] - trail.rows[before])[good & sound[before], : layout.rises.stop]
    largest = np.zeros((EXTREMES, *quirks.shape[1:]), np.float32)
    if learner.fitted and learner.fitted.hours >= STEPS_AFTER_HOURS:
        largest[-1] = quirks[good].max(axis=0)
    peak = float(np.fmax.reduce(drivers.slow_load[good], initial=0))
    hottest, whole = float(readings[good].max()), hours[good] @ (readings[good] % 1 == 0)
    span = int(times[good][0]), int(times[good][-1])
    moments = Moments(
        rows.T @ (rows * hours[good, None]), changes.T @ changes, len(changes), largest, whole, peak, hottest, *span
    )
    if period.moments:
        largest = np.maximum(period.moments.quirks, largest)
        moments = replace(period.moments + moments, quirks=largest)
    period.moments = moments


def _cells(drivers: Drivers, peak: float) -> Times:
    load = np.floor(2 * np.log2(np.fmax(drivers.slow_load, peak / 4 + 1e-6)))
    return (100 * load + drivers.table[:, AMBIENT_LEVEL] // AMBIENT_BAND).astype(np.int64)


def review(learner: Learner, unit: Unit, time: int, wandered: bool) -> Learner:
    """Close the period that ends before `time`. Returns a fresh learner if the unit's signals have changed."""
    period, learner.period = learner.period, Period()
    if period.troubled or (wandered and not learner.learning):
        learner.waiting = None
    else:
        _admit(learner, learner.waiting)
        learner.waiting = period.moments
        for cell, hours in period.cells.items():
            learner.cells[cell] = learner.cells.get(cell, 0) + hours
    if learner.usable and "ambient" not in learner.layout.groups and not period.troubled:
        learner.air += AIR_GAIN * period.departure / 24

    end = learner.stated_end(unit)
    if learner.learning and end is not None and time >= end:
        _admit(learner, learner.waiting)
        learner.waiting, learner.closed, learner.learning = None, learner.usable, not learner.usable
        if learner.learning:
            return begin(time)
    elif learner.learning and end is None and learner.fitted and learner.fitted.hours >= LEARNING_HOURS:
        learner.learning = False
    elif not learner.learning and time - learner.started > YEAR:
        learner.waiting, learner.closed = None, True

    layout = _layout(learner.usable_at)
    added = set(layout.groups) - set(learner.layout.groups) or set(layout.sensors) - set(learner.layout.sensors)
    if layout != learner.layout and (added or learner.learning) and not period.troubled:
        learner = Learner(time, 0, layout, usable_at=learner.usable_at)
    learner.next_review = _next(time, HOUR if time - learner.started < YOUNG else DAY)
    return learner


def _admit(learner: Learner, moments: Moments | None) -> None:
    if moments:
        learner.fitted = learner.fitted + moments if learner.fitted else moments


def _layout(usable_at: dict[str, int]) -> Layout:
    newest = max(usable_at.values(), default=0)
    usable = {name for name, time in usable_at.items() if newest - time < GONE}
    sensors = tuple(sensor for sensor, name in enumerate(SENSORS) if name in usable)
    return Layout(tuple(group for group in COLUMNS if group in usable), sensors)


def _next(time: int, every: int) -> int:
    return (time // every + 1) * every
