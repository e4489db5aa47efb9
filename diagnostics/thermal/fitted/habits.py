"""Forecasts of a unit's load and ambient, from what they have lately been."""

from collections.abc import Sequence

import numpy as np

from diagnostics.series import DAY, HOUR, MINUTE, Floats
from diagnostics.thermal.fitted.history import History

WEEKS, WEEK_HOURS = 4, 168
# Assumed: the minutes in which a departure from the usual fades.
LOAD_FADES, WEATHER_FADES = 240, 720


def usual_week(history: History) -> list[float]:
    """The mean load in p.u. in each UTC hour of the week, or else of any day. Empty without a whole day."""
    if len(history):
        history = history[history.times > history.times[-1] - 7 * WEEKS * DAY]
    hours = (history.times - 1) // HOUR % WEEK_HOURS
    sums, counts = (np.bincount(hours, weights, WEEK_HOURS).reshape(7, 24) for weights in (history.load, None))
    if not counts.any(axis=0).all():
        return []
    daily = sums.sum(axis=0) / counts.sum(axis=0)
    return np.where(counts > 0, sums / np.maximum(counts, 1), daily).ravel().round(3).tolist()


def coming_load(week: Sequence[float], recent: History, minutes: Floats) -> Floats:
    """In p.u., so many minutes after the last row: the usual week, moved by how far the last day lay from it."""
    if not week:
        return np.full(minutes.shape, recent.load[-1])

    def usual(times: np.ndarray) -> Floats:
        hours = (times / HOUR - 0.5) % WEEK_HOURS
        return np.interp(hours, np.arange(WEEK_HOURS + 1), np.append(week, week[0]))

    departures = recent.load - usual(recent.times)
    lasting = np.average(departures, weights=np.minimum(recent.minutes, 60))
    passing = (departures[-1] - lasting) * np.exp(-minutes / LOAD_FADES)
    return np.maximum(usual(recent.times[-1] + minutes * MINUTE) + lasting + passing, 0)


def coming_ambient(recent: History, minutes: Floats) -> Floats:
    """In °C: the last day's course again. Air that is warmer than a day ago stays so; cooler air recovers."""
    ago = (recent.times - recent.times[-1]) / MINUTE + DAY / MINUTE
    change = recent.ambient[-1] - np.interp(0, ago, recent.ambient)
    again = np.interp(minutes % (DAY / MINUTE), ago, recent.ambient)
    return again + change * (np.exp(-minutes / WEATHER_FADES) if change < 0 else 1)
