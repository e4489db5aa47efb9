"""A unit's temperature rise at each load, as measured, by which units of one design can be compared."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from diagnostics.load import per_unit_load
from diagnostics.series import HOUR, Floats, Series
from diagnostics.unit import Unit

Curve: TypeAlias = dict[float, float]  # the rise over ambient in K, by load in p.u.

PLACES = {
    "Top oil": ("top_oil_temp",),
    "Hottest winding": ("winding_temp", "winding_temp_a", "winding_temp_b", "winding_temp_c"),
}
# Our own figures. A step is worth some 5 K near full load; under the lowest load the unit may be switched off.
LOAD_STEP, LOWEST_LOAD = 0.05, 0.075  # p.u.
FEWEST_HOURS = 3  # at one load


def rise_curves(unit: Unit, series: Series) -> dict[str, Curve]:
    """For each of `PLACES` that is measured beside load and ambient: the median hourly rise at each step of load."""
    if "ambient_temp" not in series.values:
        return {}
    hours = np.unique(series.times // HOUR, return_inverse=True)[1]
    load, ambient = _hourly(hours, per_unit_load(unit, series, {})), _hourly(hours, series.values["ambient_temp"])
    steps, curves = np.round(load / LOAD_STEP), {}
    for place, channels in PLACES.items():
        if measured := [_hourly(hours, series.values[name]) for name in channels if name in series.values]:
            rise = np.fmax.reduce(measured) - ambient
            usable = ~np.isnan(rise) & (load >= LOWEST_LOAD)
            found, counts = np.unique(steps[usable], return_counts=True)
            curves[place] = {
                round(step * LOAD_STEP, 2): float(np.median(rise[usable & (steps == step)]))
                for step in found[counts >= FEWEST_HOURS].tolist()
            }
    return {place: curve for place, curve in curves.items() if curve}


def excess(own: Curve, sisters: Sequence[Curve]) -> tuple[float, int] | None:
    """How many K it runs above its median sister at the loads that they share, and how many sisters share any."""
    gaps = [[own[load] - sister[load] for load in own if load in sister] for sister in sisters]
    typical = [np.median(gap) for gap in gaps if gap]
    return (float(np.median(typical)), len(typical)) if typical else None


def _hourly(hours: np.ndarray, values: Floats) -> Floats:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(hours, np.where(known, values, 0)) / np.bincount(hours, known)
