"""A unit's readings as the fitted model takes them: load, ambient, top oil and hot spot, about every ten minutes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from typing import NamedTuple

import numpy as np

from diagnostics.load import HIGHEST_LOAD, LOAD_CHANNELS, per_unit_load
from diagnostics.series import HOUR, MINUTE, Floats, Mask, Series, Times
from diagnostics.thermal.inputs import TEMPERATURE_RANGE, WINDINGS
from diagnostics.thermal.ratings import DRY_HOT_SPOT_FACTOR
from diagnostics.unit import OwnSensor, Unit

STEP = 10 * MINUTE
NEWEST = 30 * MINUTE  # is kept minute by minute, since a winding heats within minutes
GAP = 3 * HOUR  # a reading stands in for missing ones for this long
# Each winding's load in per unit of its own rating, for a unit with three.
WINDING_LOADS = ("load_hv", "load_mv", "load_lv", "load_tv")
AMBIENT, TOP_OIL = "ambient_temp", "top_oil_temp"


class Span(NamedTuple):
    """A time in which a channel is not to be used. With no channel, that holds for every temperature of the unit."""

    channel: str
    start: int
    end: int


@dataclass(frozen=True)
class History:
    """Loads are in p.u., as root mean squares over the step before each time. Temperatures are in °C, or NaN."""

    times: Times
    load: Floats
    winding_load: Floats  # of the winding that is nearest its rating
    ambient: Floats
    top_oil: Floats
    winding: Floats  # the hottest reading
    fans: Floats  # 1 while they are reported to run

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Mask) -> "History":
        return History(*(column[rows] for column in self.columns()))

    def columns(self) -> list:
        """Its arrays, in the order of its fields."""
        return [getattr(self, field.name) for field in fields(self)]

    @property
    def minutes(self) -> Floats:
        """The length of each step. It is infinite after a gap, where a model starts again from its steady state."""
        steps = np.append(np.inf, self.times[1:] - self.times[:-1])[: len(self)]
        return np.where(steps > GAP, np.inf, steps / MINUTE)

    def hot_spot(self, unit: Unit) -> Floats:
        """As the winding sensors show it. A dry type's read about the mean winding temperature."""
        if unit.kind == "oil":
            return self.winding
        return np.maximum(self.winding, self.ambient + DRY_HOT_SPOT_FACTOR * (self.winding - self.ambient))


def channels_of(unit: Unit) -> set[str]:
    """Those that `history_of` reads."""
    own = (sensor.channel for sensor in (*unit.own_windings, *unit.own_top_oils))
    return {*LOAD_CHANNELS, *WINDING_LOADS, *WINDINGS, *own, AMBIENT, TOP_OIL, "energised", "fans_on"}


def history_of(unit: Unit, series: Series, unusable: Sequence[Span] = ()) -> History:
    """Thins measured readings to one row a step. Times at which the load is not known are left out."""
    times, values = series.times, series.values
    blank = np.full(len(times), np.nan)

    def usable(column: Floats, channels: Iterable[str]) -> Floats:
        for span in unusable:
            if span.channel in channels:
                column = column.copy()
                column[slice(*times.searchsorted([span.start, span.end + 1]))] = np.nan
        return column

    def hottest(standard: Iterable[str], own: Sequence[OwnSensor]) -> Floats:
        sensors = [sensor for sensor in (*map(OwnSensor, standard), *own) if sensor.channel in values]
        column = reduce(np.fmax, (_celsius(values[sensor.channel], sensor) for sensor in sensors), blank)
        if "energised" in values:  # with no core loss it cools further than any model of a live unit
            column = np.where(_held(times, values["energised"], times) == 0, np.nan, column)
        return usable(column, ["", *(sensor.channel for sensor in sensors)])

    load = usable(per_unit_load(unit, series, {}), LOAD_CHANNELS)
    load = np.where(load > HIGHEST_LOAD, np.nan, load)
    if np.isnan(load).any():
        load = _held(times, _nearest(times, load, times), times)
    own_loads = (_held(times, np.abs(values[name]), times) for name in WINDING_LOADS if name in values)
    winding_load = np.minimum(reduce(np.fmax, own_loads, load), HIGHEST_LOAD)
    if not (known := ~np.isnan(load)).any():
        return History(times[:0], *[blank[:0]] * 6)

    at = times[known]
    bins = np.where(at > at[-1] - NEWEST, -(at // MINUTE), (at + STEP // 2 - 1) // STEP)
    lasts = np.flatnonzero(np.append(bins[1:] != bins[:-1], True))
    firsts, weights = np.append(0, lasts[:-1] + 1), np.clip(np.append(STEP, at[1:] - at[:-1]), 1, STEP)
    squares = np.add.reduceat(np.array([load[known], winding_load[known]]) ** 2 * weights, firsts, axis=1)
    loads = np.sqrt(squares / np.add.reduceat(weights, firsts))
    top_oil = hottest([TOP_OIL], unit.own_top_oils) if unit.kind == "oil" else blank
    return History(
        at[lasts],
        loads[0],
        loads[1],
        _held(times, usable(values.get(AMBIENT, blank), [AMBIENT]), at[lasts]),
        _nearest(times, top_oil, at[lasts]),
        _nearest(times, hottest(WINDINGS, unit.own_windings), at[lasts]),
        _held(times, values.get("fans_on", blank), at[lasts]),
    )


def _celsius(readings: Floats, sensor: OwnSensor) -> Floats:
    """A dead sensor's exact zero is no reading."""
    celsius = (readings - sensor.zero) * sensor.scale
    is_sound = (readings != 0) & (celsius > TEMPERATURE_RANGE[0]) & (celsius < TEMPERATURE_RANGE[1])
    return np.where(is_sound, celsius, np.nan)


def _held(times: Times, values: Floats, at: Times) -> Floats:
    """The newest value at each time in `at`, unless it is older than GAP."""
    seen = ~np.isnan(values)
    if not seen.any():
        return np.full(len(at), np.nan)
    if at is times and seen.all():
        return values
    times, values = times[seen], values[seen]
    last = times.searchsorted(at, "right") - 1
    return np.where((last >= 0) & (at - times[last] <= GAP), values[last], np.nan)


def _nearest(times: Times, values: Floats, at: Times) -> Floats:
    """The value nearest each time in `at`, within half a step. Channels seldom arrive in the very same row."""
    seen = ~np.isnan(values)
    if not seen.any():
        return np.full(len(at), np.nan)
    times, values = times[seen], values[seen]
    nearest = ((times[1:] + times[:-1]) // 2).searchsorted(at)
    return np.where(np.abs(at - times[nearest]) <= STEP // 2, values[nearest], np.nan)
