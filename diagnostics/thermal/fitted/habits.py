"""Forecasts of a unit's load and ambient, from what they have lately been."""

from collections.abc import Sequence

import numpy as np

from diagnostics.series import DAY, HOUR, MINUTE, Floats
from diagnostics.thermal.fitted.history import History

WEEKS, WEEK_HOURS = 4, 168
# Assumed: the minutes in which a departure from the usual fades.
LOAD_FADES, WEATHER_FADES = 240, 720
TRANSFERRED = 0.15  # p.u. Assumed: so much over the usual was switched on to the unit, and stays.


def usual_week(history: History) -> list[float]:
    """The mean load in p.u. in each UTC hour of the week, or else of any day. Empty without a whole day.

    The last day is left out if it can be spared, or a load just taken over would pass for the usual one.
    """
    if not len(history):
        return []
    age = history.times[-1] - history.times
    return _means(history[(age >= DAY) & (age < (7 * WEEKS + 1) * DAY)]) or _means(history[age < 7 * WEEKS * DAY])


def _means(history: History) -> list[float]:
    hours = (history.times - 1) // HOUR % WEEK_HOURS
    sums, counts = (np.bincount(hours, weights, WEEK_HOURS).reshape(7, 24) for weights in (history.load, None))
    if not counts.any(axis=0).all():
        return []
    daily = sums.sum(axis=0) / counts.sum(axis=0)
    return np.where(counts > 0, sums / np.maximum(counts, 1), daily).ravel().round(3).tolist()


def load_at(week: Sequence[float], times: np.ndarray) -> Floats:
    """In p.u., by a `usual_week`, at times in microseconds."""
    hours = (times / HOUR - 0.5) % WEEK_HOURS
    return np.interp(hours, np.arange(WEEK_HOURS + 1), np.append(week, week[0]))


def coming_load(week: Sequence[float], recent: History, minutes: Floats) -> Floats:
    """In p.u., so many minutes after the last row: the usual week, moved by how far the last day lay from it."""
    if not week:
        return np.full(minutes.shape, recent.load[-1])
    departures = recent.load - load_at(week, recent.times)
    lasting = np.average(departures, weights=np.minimum(recent.minutes, 60))
    if departures[-1] > TRANSFERRED:
        lasting = max(lasting, departures[-1])
    passing = (departures[-1] - lasting) * np.exp(-minutes / LOAD_FADES)
    return np.maximum(load_at(week, recent.times[-1] + minutes * MINUTE) + lasting + passing, 0)


def coming_ambient(recent: History, minutes: Floats) -> Floats:
    """In °C: the last day's course again. Air that is warmer than a day ago stays so; cooler air recovers."""
    ago = (recent.times - recent.times[-1]) / MINUTE + DAY / MINUTE
    change = recent.ambient[-1] - np.interp(0, ago, recent.ambient)
    again = np.interp(minutes % (DAY / MINUTE), ago, recent.ambient)
    return again + change * (np.exp(-minutes / WEATHER_FADES) if change < 0 else 1)
