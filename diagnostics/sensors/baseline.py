"""What a unit's sensors should read for its load and ambient, and how far they stray from that in health."""

import numpy as np

from diagnostics.sensors.drivers import Drivers
from diagnostics.sensors.moments import Layout, Moments, leftover
from diagnostics.sensors.names import OIL_SENSORS, PHASES, SENSORS
from diagnostics.sensors.pca import Group, Spread
from diagnostics.series import Floats

# Tolerances in K. Whole-degree readings alone can part two sound sensors by 1 K, and change their difference by 2 K.
LEVEL_FLOOR, LEVEL_SIGMAS = 3.2, 4.0
STEP_FLOOR, STEP_SIGMAS = 3.2, 6.0
STUCK_FLOOR, STUCK_SIGMAS = 2.2, 2.8
HABIT_MARGIN = 1.25  # over the habits seen in health, such as the step when a fan starts beside a sensor
# While it learns, a baseline may not have seen the fans run yet.
LEARNING_LEVEL_FLOOR, LEARNING_STEP_FLOOR, LEARNING_STUCK_FLOOR = 9.0, 9.0, 7.0
INDEPENDENT_HOURS = 6.0  # readings this far apart count as separate evidence
# A fit to a few weeks misses later data by more than it misses its own. After this long, the variance is doubled.
OPTIMISM_HOURS = 25 * 24.0
LOWEST_FAN_START = 55.0  # °C
NOISE = 0.05  # K; keeps the components finite for sensors that agree exactly


def _unlearned(apart: float, together: float, oil: float) -> Floats:
    """A covariance in which only the phases are known to move together."""
    covariance = np.diag(
        [oil**2 if sensor in OIL_SENSORS else apart**2 + together**2 for sensor in range(len(SENSORS))]
    )
    covariance[np.ix_(PHASES, PHASES)] = together**2 + apart**2 * np.eye(len(PHASES))
    return covariance


# For a sensor without a baseline: any level passes, and a step must be well beyond what windings or oil do in minutes.
_ANY_LEVEL = _unlearned(apart=50.0, together=500.0, oil=500.0)
_ANY_STEP = _unlearned(apart=1.2, together=3.0, oil=1.5)


class Baseline:
    """Worked out from the moments whenever it is needed, so that only they are saved."""

    def __init__(self, layout: Layout, moments: Moments | None, learning: bool, air: float) -> None:
        """`air` stands in for the ambient temperature of a unit that does not measure it."""
        self.layout, self.moments, self.learning, self._air = layout, moments, learning, air
        self.sensors = layout.sensors if moments else ()
        levels, steps = _ANY_LEVEL.copy(), _ANY_STEP.copy()
        step_floors = np.full(len(SENSORS), LEARNING_STEP_FLOOR)
        level_floors = np.full(len(SENSORS), LEARNING_LEVEL_FLOOR if learning else LEVEL_FLOOR)
        self._stuck_floors = np.full(len(SENSORS), LEARNING_STUCK_FLOOR)
        # Above this temperature, a thermostat may start fans that the baseline knows nothing of.
        self.unseen_fans_above = np.inf
        if moments and not learning and "fans" not in layout.groups and moments.habits[0].max() < STEP_FLOOR:
            self.unseen_fans_above = max(moments.hottest, LOWEST_FAN_START)
        if moments:
            count, learned = len(layout.drivers), list(self.sensors)
            self.penalised = moments.penalised(layout)
            self._inverse = inverted(self.penalised[:count, :count])
            self.weights = self._inverse @ moments.levels[:count, layout.rises]
            self.optimism = 1 + OPTIMISM_HOURS / max(moments.hours, 5 * 24)
            _place(levels, learned, leftover(moments.levels, self.weights) / moments.hours * self.optimism)
            _place(steps, learned, leftover(moments.steps, self.weights) / max(moments.step_count, 1))
            floor = LEARNING_STEP_FLOOR if learning else STEP_FLOOR
            step_floors[learned] = np.maximum(HABIT_MARGIN * moments.habits[0], floor)
            level_floors[learned] = np.maximum(HABIT_MARGIN * moments.habits[0], level_floors[learned])
            # A fan that makes one sensor step also moves its neighbours apart for hours.
            floor = max(LEARNING_STUCK_FLOOR if learning else STUCK_FLOOR, moments.habits[0].max() / 2)
            self._stuck_floors[learned] = np.maximum(HABIT_MARGIN * moments.habits[1], floor)
        self.sigma = np.sqrt(levels.diagonal())
        self.levels = Spread(levels, level_floors.tolist(), LEVEL_SIGMAS)
        self.steps = Spread(steps, step_floors.tolist(), STEP_SIGMAS)

    def stuck_tolerance(self, sensor: int, group: Group) -> float:
        """How far the estimate may move while a sound sensor's reading does not."""
        sigma = self.levels.predict(sensor, group).sigma if sensor in self.sensors else 0.0
        # A lone sensor's habits were learned against the baseline, whose errors are slow and mostly cancel in a move.
        return max(float(self._stuck_floors[sensor]), (1.3 if len(self.sensors) == 1 else STUCK_SIGMAS) * sigma)

    def reads_whole_degrees(self, sensor: int) -> bool:
        return bool(self.moments and self.moments.whole[self.sensors.index(sensor)] > 0.95 * self.moments.hours)

    def base(self, lagged_ambient: Floats) -> Floats:
        """The temperature from which rises are counted."""
        return lagged_ambient if "ambient" in self.layout.groups else np.full(len(lagged_ambient), self._air)

    def expected_at(self, row: Floats) -> Floats:
        """For one row of the drivers' table, with the lagged ambient appended."""
        return self.expected(row[None, self.layout.drivers], self.base(row[-1:]))[0]

    def expected(self, table: Floats, base: Floats) -> Floats:
        """Rows × SENSORS, from the layout's columns of the drivers' table. 0 for a sensor without a baseline."""
        expected = np.zeros((len(table), len(SENSORS)))
        if self.moments:
            expected[:, self.sensors] = table @ self.weights + base[:, None]
        return expected

    def widening(self, drivers: Drivers) -> Floats:
        """The factor by which tolerances grow, where load or weather are unlike those learned or are not known."""
        if not self.moments:
            return np.ones(len(drivers.table))
        table = drivers.table[:, self.layout.drivers]
        leverage = ((table @ self._inverse) * table).sum(axis=1) * INDEPENDENT_HOURS
        unknown = np.zeros(len(table), dtype=bool)
        for group in {"load", "fans"}.intersection(self.layout.groups):
            unknown |= ~drivers.known[group]
        return np.sqrt(1 + leverage) * np.where(unknown, 2.0, 1.0)


def inverted(matrix: Floats) -> Floats:
    """Scaled first, because squared amperes and degrees differ by many orders of magnitude."""
    scale = matrix.diagonal() ** -0.5
    outer = scale[:, None] * scale
    return np.linalg.inv(matrix * outer) * outer


def _place(covariance: Floats, sensors: list[int], learned: Floats) -> None:
    covariance[sensors] = covariance[:, sensors] = 0
    covariance[np.ix_(sensors, sensors)] = learned + NOISE**2 * np.eye(len(sensors))
