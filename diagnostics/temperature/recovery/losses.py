"""Estimates a lost reading, with a 90 % band, for as long as the other signals support it.

The unit's own regression on load, ambient and its sound sensors gives the bulk of the estimate. The LSTM reads what
that regression missed in the 24 readings before the loss, and says how much of it will last and how wide the band is.
"""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from diagnostics.series import HOUR, Floats, Times
from diagnostics.temperature import estimator
from diagnostics.temperature import parameters as p
from diagnostics.temperature.baseline.fit import priors, square
from diagnostics.temperature.inputs import drivers
from diagnostics.temperature.recovery import lstm
from diagnostics.temperature.sensors import TRUSTED
from diagnostics.temperature.state import TERMS, Parts

# With no other sensor, an estimate shows only what a healthy unit would read, and could hide a fault.
LONGEST_ON_LOAD, LONGEST_ON_NOTHING = 12 * HOUR, HOUR
_AIR_TERMS = [*range(drivers.AIR_TERMS, drivers.LOSS_TERMS)]
_LOAD_TERMS = [*range(drivers.LOSS_TERMS, drivers.STAGE_TERMS), *range(drivers.COOLED_TERMS, drivers.DAY_TERMS)]


@dataclass
class Loss:
    began: int
    supported_at: int  # when the sensor, or another beside it, was last sound
    before: Floats  # three mean rows from before the loss, as `lstm.level_weights` weighs them
    origin: float  # the regression's value at the last reading
    tick: int  # the time of the LSTM's last step
    last: float  # and the regression's value then
    memory: Floats
    output: Floats


@dataclass(frozen=True)
class Regression:
    weights: Floats  # over a whole row; 0 for the columns it may not use
    sigma: float
    target: int

    def residual(self, rows: Floats) -> Floats:
        """In standard deviations."""
        return (rows[..., self.target] - rows @ self.weights) / self.sigma


def regress(memory: Parts, sensor: int, helpers: list[int], air: bool = True, load: bool = True) -> Regression:
    """Of a sensor's rise on the drivers that are known, and on the `helpers`' rises and their lags."""
    products, count, hours = square(memory.moments), len(memory.sensors), memory.core.baseline.hours
    unknown = {*_AIR_TERMS * (not air), *_LOAD_TERMS * (not load)}
    terms = [term for term in range(drivers.BENT_TERMS) if term not in unknown]  # the bends only add error here
    used = terms + [column for helper in helpers for column in range(TERMS + helper, len(products), count)]
    spread = np.append(priors(memory.core), np.ones(len(products) - TERMS))[used]
    ridge = np.where(np.array(used) < TERMS, p.RIDGE * min(hours / p.OPTIMISM, 1), p.SENSOR_RIDGE * hours + 0.05)
    scaled, target = products[np.ix_(used, used)] * np.outer(spread, spread) + np.diag(ridge), TERMS + sensor
    weights = np.zeros(len(products))
    weights[used] = spread * np.linalg.solve(scaled, spread * products[used, target])
    misfit = products[target, target] - 2 * weights @ products[target] + weights @ products @ weights
    return Regression(weights, max(misfit / hours * (1 + p.OPTIMISM / max(hours, p.OPTIMISM / 5)), 1e-4) ** 0.5, target)


def recover(memory: Parts, losses: dict[int, Loss], sensor: int, times: Times, out: Floats) -> Floats:
    """The estimate and the ends of its band, for scans in which the sensor is lost; NaN where none is given.

    `out` holds the estimator's rows. A loss begins at the last row that `memory` has seen.
    """
    count, width = len(memory.sensors), memory.trail.shape[1]
    facts, verdicts = out[:, width:], out[:, -count:]
    situations = np.column_stack([facts[:, estimator.AIR_KNOWN], facts[:, estimator.LOAD_KNOWN], verdicts == TRUSTED])
    estimates, start = np.empty((3, len(times))), 0
    for (air, load, *sound), run in groupby(situations.tolist()):
        rows = slice(start, start := start + len(list(run)))
        helpers = [other for other in range(count) if sound[other] and memory.sensors[other].member]
        regression = regress(memory, sensor, helpers, air, load)
        if sensor not in losses:
            losses[sensor] = _prime(memory, sensor, regression, bool(helpers))
        loss, rise = losses[sensor], out[rows, :width] @ regression.weights
        levels = regression.residual(loss.before)
        outputs = _step(loss, times[rows], rise, levels[-1], bool(helpers))

        value = facts[rows, estimator.BASE] + rise + regression.sigma * (outputs[:, :-1] @ np.append(levels, 1))
        band = p.BAND * regression.sigma * np.exp(outputs[:, -1]) * facts[rows, estimator.WIDENING]
        supported = band <= p.WIDEST_BAND
        if helpers:
            loss.supported_at = int(times[rows][-1])
        else:
            on_load = load and memory.core.load.used
            supported &= times[rows] - loss.supported_at <= (LONGEST_ON_LOAD if on_load else LONGEST_ON_NOTHING)
        low, high = value - band, value + band
        if memory.sensors[sensor].whole > 0.95:
            value = np.clip(value.round(), low, high)  # what such a sensor would most probably have shown
        estimates[:, rows] = np.where(supported, [value, low, high], np.nan)
    return estimates


def _prime(memory: Parts, sensor: int, regression: Regression, helped: bool) -> Loss:
    """Let the LSTM read the steps before the loss. Those that the fault may have touched count as unknown."""
    core, trail = memory.core, memory.trail.astype(float)
    before = np.roll(np.arange(lstm.STEPS), -1 - core.trail_place)[:-1]
    before = before[(core.trail_times[before] > 0) | (before == before[-1])]
    times, rows, usual = core.trail_times[before], trail[before], trail[-1] / max(trail[-1, 0], 1e-9)
    known = (core.trail_sound[before] >> sensor & 1 == 1) & (times < memory.sensors[sensor].clean_until)
    rise, nothing = rows @ regression.weights, np.zeros(len(times))
    steps = lstm.inputs(
        residual=regression.residual(rows),
        known=known,
        usual=regression.residual(usual),
        elapsed=np.diff(times, prepend=2 * times[0] - times[min(1, len(times) - 1)]) / 1.0,
        lost_for=nothing,
        moved=nothing,
        change=np.diff(rise, prepend=rise[0]),
        helped=np.array(helped),
    )
    outputs, state = lstm.run(steps, np.zeros((2, lstm.UNITS)))
    means, end, last = lstm.level_weights(known) @ np.vstack([rows, usual]), int(times[-1]), float(rise[-1])
    return Loss(end, end, means, last, end // lstm.TICK * lstm.TICK - 1, last, state, outputs[-1])


def _step(loss: Loss, times: Times, rise: Floats, usual: Floats, helped: bool) -> Floats:
    """The LSTM's outputs for each row. It steps at the first row of each tick."""
    ticks = np.diff(times // lstm.TICK, prepend=loss.tick // lstm.TICK) > 0
    if not ticks.any():
        return np.tile(loss.output, (len(times), 1))
    times, rise = times[ticks], rise[ticks]
    steps = lstm.inputs(
        residual=np.zeros(len(times)),
        known=np.array(False),
        usual=usual,
        elapsed=np.diff(times, prepend=loss.tick) / 1.0,
        lost_for=(times - loss.began) / 1.0,
        moved=rise - loss.origin,
        change=np.diff(rise, prepend=loss.last),
        helped=np.array(helped),
    )
    outputs, loss.memory = lstm.run(steps, loss.memory)
    held = np.vstack([loss.output, outputs])[np.cumsum(ticks)]
    loss.tick, loss.last, loss.output = int(times[-1]), float(rise[-1]), outputs[-1]
    return held
