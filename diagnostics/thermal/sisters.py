"""A unit's temperature rise at each load, as measured, by which units of one design can be compared."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from diagnostics.load import per_unit_load
from diagnostics.series import HOUR, Floats, Series
from diagnostics.thermal.lag import lag
from diagnostics.unit import Unit

Curve: TypeAlias = dict[float, float]  # the rise over ambient in K, by load in p.u.

PLACES = {
    "Top oil": ("top_oil_temp",),
    "Hottest winding": ("winding_temp", "winding_temp_a", "winding_temp_b", "winding_temp_c"),
}
# Our own figures. A step is worth some 5 K near full load; under the lowest load the unit may be switched off.
LOAD_STEP, LOWEST_LOAD = 0.05, 0.075  # p.u.
FEWEST_HOURS = 3  # at one load
LAG_HOURS = 2  # between IEC 60076-7's constants for oil; it best matched simulated twins under unlike loads


def rise_curves(unit: Unit, series: Series) -> dict[str, Curve]:
    """For each of `PLACES` that is measured beside load and ambient: the median hourly rise at each step of load."""
    if "ambient_temp" not in series.values:
        return {}
    hours = series.times // HOUR - series.times.min(initial=np.iinfo(np.int64).max) // HOUR
    load = np.sqrt(_felt(_hourly(hours, per_unit_load(unit, series, {}) ** 2)))
    ambient = _felt(_hourly(hours, series.values["ambient_temp"]))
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


def _felt(hourly: Floats) -> Floats:
    """Delayed as heat is. Otherwise a unit in its daily trough would seem hotter than a sister at her peak."""
    known = np.flatnonzero(~np.isnan(hourly))
    if not len(known):
        return hourly
    filled = np.interp(np.arange(len(hourly)), known, hourly[known])
    ends = lag(filled, np.full(len(filled), np.exp(-1 / LAG_HOURS)), filled[:24].mean())
    return np.where(np.isnan(hourly), np.nan, (ends + np.r_[ends[0], ends[:-1]]) / 2)


def _hourly(hours: np.ndarray, values: Floats) -> Floats:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(hours, np.where(known, values, 0)) / np.bincount(hours, known)
