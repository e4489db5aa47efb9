"""Estimates a lost reading, with a 90 % band, for as long as the other signals support it.

The unit's own regression on load, ambient and its sound sensors gives the bulk of the estimate. The LSTM reads what
that regression missed in the 24 readings before the loss, and says how much of it will last and how wide the band is.
"""

from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from diagnostics.sensors import lstm
from diagnostics.sensors.baseline import Baseline, inverted
from diagnostics.sensors.names import SENSORS
from diagnostics.sensors.trail import Trail
from diagnostics.series import HOUR, Floats, Mask

BAND = 1.645  # standard deviations, for 90 %
WIDEST_BAND = 12.0  # K either side; an estimate that is less sure than this is not given
# With no other sensor, an estimate shows only what a healthy unit would read, and could hide a fault.
LONGEST_ON_LOAD, LONGEST_ON_NOTHING = 12 * HOUR, HOUR


@dataclass
class Loss:
    supported_at: int  # when the sensor, or another beside it, was last sound
    began: int
    time: int  # of the last step
    origin: float  # the regression's value at the last known reading
    last: float  # and at the last step
    memory: Floats = field(default_factory=lambda: np.zeros((2, lstm.UNITS)))


@dataclass(frozen=True)
class Regression:
    weights: Floats  # over a whole row; 0 for the columns it may not use
    sigma: float
    target: int

    def residual(self, rows: Floats) -> Floats:
        return (rows[..., self.target] - rows @ self.weights) / self.sigma


def regress(baseline: Baseline, sensor: int, helpers: list[int], groups: list[str]) -> Regression:
    assert baseline.moments
    layout, levels, target = baseline.layout, baseline.moments.levels, baseline.layout.of_sensor(sensor)[0]
    used = [0, *(column for group in groups for column in layout.of_group(group))]
    used += [column for helper in helpers for column in layout.of_sensor(helper)]
    weights = np.zeros(layout.width)
    weights[used] = inverted(baseline.penalised[np.ix_(used, used)]) @ levels[used, target]
    misfit = levels[target, target] - 2 * weights @ levels[target] + weights @ levels @ weights
    return Regression(weights, max(misfit / baseline.moments.hours, 1e-4) ** 0.5, target)


@dataclass(frozen=True)
class Recovery:
    """What recovery needs to know about one block."""

    baseline: Baseline
    trail: Trail
    base: Floats
    known: dict[str, Mask]
    widen: Floats
    clean_until: Floats  # rows × SENSORS

    def estimate(self, losses: dict[int, Loss], lost: Mask) -> Floats:
        """(value, low, high) × rows × SENSORS, NaN but where a reading is `lost` and can be recovered."""
        estimates = np.full((3, len(self.base), len(SENSORS)), np.nan)
        for sensor in self.baseline.sensors:
            if not lost[:, sensor].any():
                losses.pop(sensor, None)
                continue
            masks = [lost[:, sensor], *self.trail.sound[self.trail.earlier :].T, *self.known.values()]
            situation, start = np.packbits(masks, axis=0).T.tolist(), 0
            for _, run in groupby(situation):
                rows = slice(start, start := start + len(list(run)))
                if lost[rows.start, sensor]:
                    estimates[:, rows, sensor] = self._bridge(losses, sensor, rows)
                else:
                    losses.pop(sensor, None)
        return estimates

    def _bridge(self, losses: dict[int, Loss], sensor: int, rows: slice) -> Floats:
        """Estimates for rows in which the same signals are at hand."""
        trail, layout = self.trail, self.baseline.layout
        span = slice(trail.earlier + rows.start, trail.earlier + rows.stop)
        helpers = [other for other, sound in zip(layout.sensors, trail.sound[span.start], strict=True) if sound]
        groups = [group for group in layout.groups if self.known[group][rows.start]]
        regression = regress(self.baseline, sensor, helpers, groups)
        usual = regression.residual(trail.usual[rows])
        if sensor not in losses:
            losses[sensor] = self._prime(sensor, rows.start, regression, bool(helpers))
        loss, times, rise = losses[sensor], trail.times[span], trail.rows[span] @ regression.weights

        elapsed, change = np.diff(times, prepend=loss.time), np.diff(rise, prepend=loss.last)
        unknown, helped = np.zeros(len(rise), bool), np.array(bool(helpers))
        steps = lstm.inputs(
            0 * rise, unknown, usual, elapsed / 1.0, (times - loss.began) / 1.0, rise - loss.origin, change, helped
        )
        mean, spread, loss.memory = lstm.run(steps, loss.memory)
        loss.time, loss.last = int(times[-1]), float(rise[-1])

        value = self.base[rows] + rise + regression.sigma * mean
        band = BAND * regression.sigma * spread * self.widen[rows]
        supported = band <= WIDEST_BAND
        if helpers:
            loss.supported_at = loss.time
        else:
            supported &= times - loss.supported_at <= (LONGEST_ON_LOAD if "load" in groups else LONGEST_ON_NOTHING)
        return np.where(supported, [value, value - band, value + band], np.nan)

    def _prime(self, sensor: int, row: int, regression: Regression, helped: bool) -> Loss:
        """Let the LSTM read the steps before the loss. Those that the fault may have touched count as unknown."""
        trail, end = self.trail, self.trail.earlier + row
        before = slice(max(end - lstm.STEPS, 0), max(end, 1))
        times, rise = trail.times[before], trail.rows[before] @ regression.weights
        known = trail.sound[before, self.baseline.layout.sensors.index(sensor)]
        known = known & ~(times >= self.clean_until[row, sensor])
        usual = regression.residual(trail.usual[row])
        elapsed, change = np.diff(times, prepend=times[0]) / 1.0, np.diff(rise, prepend=rise[0])
        elapsed[0] = elapsed[-1]
        steps = lstm.inputs(
            regression.residual(trail.rows[before]), known, usual, elapsed, 0 * rise, 0 * rise, change, np.array(helped)
        )
        loss = Loss(int(times[-1]), int(times[-1]), int(times[-1]), float(rise[-1]), float(rise[-1]))
        loss.memory = lstm.run(steps, loss.memory)[2]
        return loss
