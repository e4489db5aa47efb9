"""The ways in which historians and gateways deliver readings that were taken regularly."""

import numpy as np

from diagnostics.series import HOUR, SECOND, Series


def regular(series: Series) -> Series:
    """Every channel in every row."""
    return series


def scattered(series: Series) -> Series:
    """Each channel of a scan has a time of its own, in no fixed order."""
    rng = np.random.default_rng(0)
    own = {name: series.times + rng.integers(4, size=len(series)) * SECOND for name in series.values}
    times = np.unique(np.concatenate(list(own.values())))
    values = {name: np.full(len(times), np.nan) for name in own}
    for name, column in values.items():
        column[np.searchsorted(times, own[name])] = series.values[name]
    return Series(times, values)


def on_change(series: Series) -> Series:
    """A temperature is sent only when it has moved by a degree."""
    values = {name: column.copy() for name, column in series.values.items()}
    for name in (name for name in values if "temp" in name):
        sent = np.inf
        for row, value in enumerate(series.values[name].tolist()):
            if abs(value - sent) >= 1:
                sent = value
            else:
                values[name][row] = np.nan
    return Series(series.times, values)


def hourly_ambient(series: Series) -> Series:
    """As from a weather service."""
    rare = np.where(series.times % HOUR, np.nan, 1)
    return Series(series.times, {name: one * rare if "ambient" in name else one for name, one in series.values.items()})


def _gaps(series: Series, longest: int) -> np.ndarray:
    """About one a week."""
    rng, missing = np.random.default_rng(len(series)), np.zeros(len(series), bool)
    for start in rng.choice(series.times[1:], int(np.ptp(series.times)) // (168 * HOUR)):
        missing |= (series.times >= start) & (series.times < start + longest * rng.random() ** 2)
    return missing


def gappy(series: Series) -> Series:
    """Gaps of up to a day, and one row in a hundred lost."""
    return series[~_gaps(series, 24 * HOUR) & (np.random.default_rng(1).random(len(series)) > 0.01)]


def filled(series: Series) -> Series:
    """Gaps of up to three hours, filled with straight lines."""
    kept = series[~_gaps(series, 3 * HOUR)]
    return Series(
        series.times, {name: np.interp(series.times, kept.times, one).round(3) for name, one in kept.values.items()}
    )


FEEDS = (regular, scattered, on_change, hourly_ambient, gappy, filled)
