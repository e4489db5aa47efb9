"""The few quantities that the thermal methods need, from whichever channels a unit has."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from diagnostics.load import HIGHEST_LOAD, per_unit_load
from diagnostics.series import HOUR, Floats, Series
from diagnostics.unit import Unit

WINDINGS = ("winding_temp_a", "winding_temp_b", "winding_temp_c", "winding_temp")
VOLTAGES = ("voltage_a", "voltage_b", "voltage_c")

HOLD = 3 * HOUR  # a reading stands in for the blanks after it for at most this long; a longer silence is a gap
# Beyond these a value may be a broken sensor or a wrong unit. It still alerts, but nothing is learned from it.
TEMPERATURE_RANGE = (-60.0, 250.0)
# Hotter than any winding may get even in a short circuit, and so an open circuit: a Pt100 input then shows 850 °C.
# Limits leave it to sensor validation. Readings between the range above and this can alert both ways.
IMPOSSIBLE = 400.0
AMBIENT_RANGE = (-60.0, 80.0)


def highest(series: Series, channels: Iterable[str], bounds: tuple[float, float] = TEMPERATURE_RANGE) -> Floats:
    """In each row, the highest value within `bounds` among the channels; NaN where there is none."""
    columns = (series.values[channel] for channel in channels if channel in series.values)
    valid = (np.where((column >= bounds[0]) & (column <= bounds[1]), column, np.nan) for column in columns)
    return reduce(np.fmax, valid, np.full(len(series), np.nan))


def ambient_of(series: Series) -> Floats:
    """In °C; NaN where it is missing or impossible."""
    return highest(series, ["ambient_temp"], AMBIENT_RANGE)


def load_of(unit: Unit, series: Series) -> Floats:
    """Per unit, and no more than a transformer could carry. NaN where it is not known."""
    return np.minimum(per_unit_load(unit, series), HIGHEST_LOAD)
