"""One transformer's readings on a shared time axis. Times are microseconds since 1970, in UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Times: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 8766 * HOUR
DAWN = -100 * YEAR  # before any reading
DOOM = 1000 * YEAR  # after any reading

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_micros(moment: datetime) -> int:
    """Microseconds since 1970, of a time that has a zone."""
    return (moment - _EPOCH) // timedelta(microseconds=1)


def to_datetime(time: int) -> datetime:
    """In UTC, from microseconds since 1970."""
    return _EPOCH + timedelta(microseconds=int(time))


@dataclass(frozen=True)
class Series:
    """`times` strictly increase. Each channel has a value for each time, NaN where it was not measured."""

    times: Times
    values: dict[str, Floats]

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Mask) -> "Series":
        return Series(self.times[rows], {channel: column[rows] for channel, column in self.values.items()})

    def between(self, start: int, end: int) -> "Series":
        """The rows from `start` up to, but not including, `end`."""
        first, last = np.searchsorted(self.times, [start, end])
        return self[first:last]
