"""What the readers hand to the rest of the product."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from diagnostics.series import Floats, Series, Times


class FormatError(ValueError):
    """A file cannot be understood as a whole. The message names the cause and, where there is one, the fix."""


@dataclass(frozen=True)
class Refusal:
    """A row, or one field of it, that was not stored."""

    row: int  # as the sender counts: the line of a file, or the position in a JSON list, from 1
    field: str
    cause: str


@dataclass(frozen=True)
class Readings:
    """Finite values in the order they were sent. The five arrays have one entry for each value."""

    codes: list[str]  # transformer codes
    channels: list[str]
    unit: NDArray[np.int32]  # index into `codes`
    channel: NDArray[np.int32]  # index into `channels`
    time: Times
    value: Floats
    row: NDArray[np.int32]
    refused: list[Refusal] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.value)


def to_series(time: Times, channel: NDArray[np.integer], value: Floats, names: dict[int, str]) -> Series:
    """One unit's values, in any order, on a shared time axis. The first value for a channel and time wins."""
    times, position = np.unique(time, return_inverse=True)
    values = {}
    for index in np.unique(channel).tolist():
        chosen = np.flatnonzero(channel == index)
        rows, first = np.unique(position[chosen], return_index=True)
        values[names[index]] = np.full(len(times), np.nan)
        values[names[index]][rows] = value[chosen[first]]
    return Series(times, values)
