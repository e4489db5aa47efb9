"""A quantity that has limits: one sensor's readings or, for load, those of every sensor that measures it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from diagnostics.channels import describe
from diagnostics.load import PAIR, SAME_TIME, per_unit_load
from diagnostics.series import DAWN, MINUTE, Mask, Series
from diagnostics.thermal.inputs import IMPOSSIBLE, TEMPERATURE_RANGE
from diagnostics.unit import Unit
from fleet.alerts.limits.excursions import Threshold
from fleet.assets.limits import Levels
from fleet.formats.tabular.units import Conversion
from fleet.telemetry import points as pts
from fleet.telemetry.points import Points
from fleet.telemetry.reading import Trace

DEADBAND_KELVIN = 5.0
DEADBAND_SHARE = 0.05  # of the limit, for anything but a temperature
DELAY = 15 * MINUTE  # of readings below the deadband


def is_possible(values: ArrayLike, to_celsius: Conversion) -> Mask:
    """For an oil or winding temperature. An open or shorted sensor reads off the scale, and a dead input reads 0."""
    celsius = to_celsius.apply(np.asarray(values, float))
    return (celsius >= TEMPERATURE_RANGE[0]) & (celsius <= IMPOSSIBLE) & (celsius != 0) & np.not_equal(values, 0)


@dataclass(frozen=True)
class Watched:
    unit: int
    channel: str
    levels: Levels
    measures: Mapping[int, str]  # the channels that measure it, by their numbers
    label: str
    symbol: str  # of its unit of measurement
    heat: Conversion | None  # to °C, for an oil or winding temperature
    nameplate: Unit

    @property
    def group(self) -> str:
        return "temperature" if self.heat else describe(self.channel).group

    @cached_property
    def sensors(self) -> list[int]:
        return [int(pts.sensor_of(self.unit, channel)) for channel in self.measures]

    def thresholds(self) -> tuple[Threshold, Threshold]:
        return self._threshold(self.levels.lowest), self._threshold(self.levels.critical)

    def _threshold(self, limit: float | None) -> Threshold:
        if limit is None or math.isinf(limit):
            return Threshold(math.inf)
        if self.group == "state":  # a contact may report only when it changes, so one reading must be enough
            return Threshold(limit)
        if self.heat or self.symbol == "°C":
            return Threshold(limit, DEADBAND_KELVIN / (self.heat.scale if self.heat else 1), DELAY)
        return Threshold(limit, DEADBAND_SHARE * abs(limit), DELAY)

    def own(self, points: Points) -> Points:
        """Those of these sorted points that measure it."""
        parts = [points.of_sensor(sensor) for sensor in sorted(self.sensors)]
        return parts[0] if len(parts) == 1 else pts.join(pts.NONE, *parts)

    def evidence(self, points: Points, earlier: Points = pts.NONE) -> Trace:
        """Its value at each time in `points`, which are its own. Of several for one time, the highest counts.

        What a broken sensor reads is left out: it neither raises an alert nor clears one. For load, `earlier` gives the
        measures' previous readings.
        """
        if self.heat:
            points = points[is_possible(points.value, self.heat)]
        if self.channel != "load" or not len(points):
            return _highest(points.time, points.value)
        return self._load(points, earlier)

    def _load(self, points: Points, earlier: Points) -> Trace:
        """Measures may arrive apart. While one was last seen at a limit, a lower one is no evidence either way."""
        times, read_now, standing = np.unique(points.time), {}, {}
        for _, channel, part in pts.join(earlier, points).sorted().by_sensor():
            own, name = _highest(part.time, np.abs(part.value)), self.measures[channel]
            at = own.times.searchsorted(times, side="right")
            age, value = times - np.append(DAWN, own.times)[at], np.append(np.nan, own.values)[at]
            read_now[name], standing[name] = (
                np.where(age == 0, value, np.nan),
                np.where(age <= SAME_TIME, value, np.nan),
            )
        if not read_now.keys().isdisjoint(PAIR):  # either of the two is a reading of both
            is_read = ~np.isnan([read_now[name] for name in PAIR if name in read_now]).all(axis=0)
            read_now |= {name: np.where(is_read, standing[name], np.nan) for name in PAIR if name in standing}
        read, held = (per_unit_load(self.nameplate, Series(times, rows)).round(9) for rows in (read_now, standing))
        telling = np.isfinite(read) & ((np.fmin(read, held) >= self.levels.lowest) | (held < self.levels.lowest))
        return Trace(times[telling], held[telling])


def _highest(times: np.ndarray, values: np.ndarray) -> Trace:
    """`times` are sorted."""
    if len(times) < 2:
        return Trace(times, values)
    firsts = np.flatnonzero(pts.starts(times))
    return (
        Trace(times, values) if len(firsts) == len(times) else Trace(times[firsts], np.maximum.reduceat(values, firsts))
    )
