"""The five ways in which a temperature sensor fails, laid over sound readings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from diagnostics.series import HOUR, Floats, Series, Times

FaultType: TypeAlias = Literal["spike", "drift", "dropout", "stuck", "bias"]
TYPES: tuple[FaultType, ...] = ("spike", "drift", "dropout", "stuck", "bias")


@dataclass(frozen=True)
class SensorFault:
    """From `start` until just before `end`. `size` is in K for a spike or bias, and in K an hour for a drift."""

    type: FaultType
    channel: str
    start: int
    end: int | None = None  # None: for good
    size: float = 0.0
    gain: float = 1.0  # of a biased sensor
    held: float | None = None  # what a stuck sensor reads; by default its first reading from `start` on

    def applied(self, times: Times, readings: Floats) -> Floats:
        """The readings as the faulty sensor gives them."""
        during = (times >= self.start) & (times < (np.inf if self.end is None else self.end)) & ~np.isnan(readings)
        if not during.any():
            return readings
        faulty = {
            "spike": readings + self.size,
            "drift": readings + self.size * (times - self.start) / HOUR,
            "dropout": 0.0,
            "stuck": readings[during][0] if self.held is None else self.held,
            "bias": readings * self.gain + self.size,
        }
        return np.where(during, faulty[self.type], readings)


def inject(series: Series, faults: Iterable[SensorFault], resolution: float = 0.0) -> Series:
    """A copy of `series` with the faults in it. With a `resolution`, the faulty channels are rounded to it."""
    values = dict(series.values)
    for fault in faults:
        column = fault.applied(series.times, values[fault.channel])
        values[fault.channel] = (column / resolution).round() * resolution if resolution else column
    return Series(series.times, values)
