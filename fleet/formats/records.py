"""What the readers hand to the rest of the product."""

from collections.abc import Sized
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from diagnostics.series import Floats, Series, Times

MOST_CHANNELS = 1_000  # different names in one request


class FormatError(ValueError):
    """A file cannot be understood as a whole. The message names the cause and, where there is one, the fix."""


@dataclass(frozen=True)
class Refusal:
    """A row, or one field of it, that was not stored."""

    row: int  # as the sender counts: the line of a file, or the position in a JSON list, from 1
    field: str
    cause: str


@dataclass(frozen=True)
class Qualified:
    """The times at which a sensor gave a bound, such as `>150`, in place of a value."""

    code: str
    channel: str
    text: str  # in the channel's own unit
    value: float  # that stands for it among the readings
    times: Times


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
    qualified: list[Qualified] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.value)


def check_channel_count(names: Sized) -> None:
    if len(names) > MOST_CHANNELS:
        raise FormatError(f"The request names more than {MOST_CHANNELS:,} different channels.")


def to_series(time: Times, channel: NDArray[np.integer], value: Floats, names: dict[int, str]) -> Series:
    """One unit's values, in any order, on a shared time axis. The first value for a channel and time wins."""
    times, position = np.unique(time, return_inverse=True)
    channels, column = np.unique(channel, return_inverse=True)
    grid = np.full((len(channels), len(times)), np.nan)
    grid.put((column * len(times) + position)[::-1], value[::-1])  # the last to be put stays
    return Series(times, dict(zip(map(names.__getitem__, channels.tolist()), grid, strict=True)))


def joined(parts: list[Readings]) -> Readings:
    if len(parts) == 1:
        return parts[0]
    codes = {code: index for index, code in enumerate(dict.fromkeys(c for part in parts for c in part.codes))}
    names = {name: index for index, name in enumerate(dict.fromkeys(c for part in parts for c in part.channels))}
    return Readings(
        list(codes),
        list(names),
        np.concatenate([np.array([codes[code] for code in p.codes], np.int32)[p.unit] for p in parts]),
        np.concatenate([np.array([names[name] for name in p.channels], np.int32)[p.channel] for p in parts]),
        np.concatenate([part.time for part in parts]),
        np.concatenate([part.value for part in parts]),
        np.concatenate([part.row for part in parts]),
        [refusal for part in parts for refusal in part.refused],
        [each for part in parts for each in part.qualified],
    )
