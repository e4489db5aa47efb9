"""Finds the temperatures at which a unit's fans start and stop, from the kinks that they leave in its readings."""

import numpy as np

from diagnostics.series import Floats, Mask
from diagnostics.thermal.fitted.history import History
from diagnostics.thermal.ratings import has_fans
from diagnostics.unit import Unit

LEVELS = 30  # temperatures that are tried, across those seen
WIDTHS = (1, 2, 4, 6, 9, 13)  # levels between stopping and starting
FEWEST_STARTS = 3
LATEST_START = {"oil": 75.0, "dry": 130.0}  # °C, for fans that have never run. Assumed: makers set them lower.
EVIDENCE = 30.0  # the F statistic that fans must reach. It is high, since the best of many pairs is taken.


def watched(unit: Unit, history: History) -> Floats:
    """What a thermostat is taken to watch, in °C: the top oil, or else the hot spot."""
    return history.top_oil if np.isfinite(history.top_oil).any() else history.hot_spot(unit)


def running(temperature: Floats, start: float, stop: float) -> Mask:
    """Whether the fans run after each reading."""
    return _last(temperature > start) > _last(temperature < stop)


def settings(unit: Unit, history: History) -> tuple[float, float] | None:
    """The start and stop in °C. None if the unit has no fans, or they may have run throughout."""
    if unit.cooling and not has_fans(unit):
        return None
    if np.isfinite(history.fans).any():
        return _reported(unit, history)
    if found := _inferred(unit, history):
        return found
    # Oil that has never been hot enough to start them for certain says nothing against the rating with fans.
    start = LATEST_START[unit.kind]
    is_untried = has_fans(unit) and np.isfinite(history.top_oil).any() and np.nanmax(history.top_oil) < start
    return (start, start - 1) if is_untried else None


def _reported(unit: Unit, history: History) -> tuple[float, float] | None:
    """The start and stop in °C, for a unit that reports its fans and has had them stopped."""
    temperature = watched(unit, history)
    if not ((history.fans == 0) & np.isfinite(temperature)).any():
        return None
    switches, at = np.diff(history.fans), np.isfinite(temperature[1:] + temperature[:-1])
    starts, stops = (
        np.fmax(temperature[1:], temperature[:-1])[at & (switches > 0)],
        temperature[:-1][at & (switches < 0)],
    )
    if len(starts) and len(stops):
        return float(np.median(starts)), float(min(np.median(stops), np.median(starts) - 1))
    start = max(float(np.nanmax(temperature[history.fans == 0])), LATEST_START[unit.kind])
    return start, start - 1


def _inferred(unit: Unit, history: History) -> tuple[float, float] | None:
    """The start and stop in °C that best explain each step of the temperature. None if no pair clearly does."""
    temperature, minutes = watched(unit, history), history.minutes[1:]
    rise, loss = (temperature - history.ambient)[:-1], history.load**2
    rate = np.diff(temperature) / minutes
    rows = np.isfinite(rate + rise + minutes)
    if rows.sum() < 2 * LEVELS:
        return None
    # Whatever else moves the temperature is regressed out of both the steps and each candidate's cooling.
    others = [rise, rise**2, loss[1:], loss[:-1], history.load[1:], history.ambient[1:], np.ones(len(rise))]
    basis = np.linalg.qr(np.column_stack(others)[rows])[0]
    rate = rate[rows] - basis @ (basis.T @ rate[rows])
    lowest, highest = np.nanquantile(temperature, [0.1, 0.998])
    levels = np.linspace(lowest, highest, LEVELS)
    above, below = _last(temperature[:-1] > levels[:, None]), _last(temperature[:-1] < levels[:, None])
    best, found = EVIDENCE * (rate @ rate + 1e-9) / len(rate), None
    for width in WIDTHS:
        on = (above[width:] > below[:-width])[:, rows]
        cooling = on * rise[rows]
        size = np.einsum("ij,ij->i", cooling, cooling) - ((cooling @ basis) ** 2).sum(axis=1)
        explained = np.minimum(cooling @ rate, 0) ** 2 / np.maximum(size, 1e-6)
        explained *= (on[:, 1:] > on[:, :-1]).sum(axis=1) >= FEWEST_STARTS
        if explained[at := explained.argmax()] > best:
            best, found = explained[at], (float(levels[at + width]), float(levels[at]))
    return found


def _last(happens: Mask) -> np.ndarray:
    """At each row, the number of the last in which it happened, counted from 1."""
    return np.maximum.accumulate(happens * np.arange(1, happens.shape[-1] + 1, dtype=np.int32), axis=-1)
