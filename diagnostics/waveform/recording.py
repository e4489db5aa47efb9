"""What a relay or fault recorder wrote.

Channels keep the file's own numbers and scale them on demand: a station recorder has hundreds of channels,
and a diagnosis needs six.
"""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from diagnostics.series import Floats, Mask
from diagnostics.waveform import parameters as p

LARGEST = 1e30  # no sample, gain or offset is this large


@dataclass(slots=True)
class Analog:
    name: str
    unit: str
    raw: np.ndarray
    phase: str = ""
    circuit: str = ""
    gain: float = 1.0
    offset: float = 0.0
    missing: tuple[int, ...] = ()  # raw numbers that stand for "no sample"
    to_primary: float | None = None  # takes `values` to the primary side; None when the file does not say
    skew: float = 0.0  # s by which this channel's samples follow the record's times

    @property
    def values(self) -> Floats:
        """The samples in `unit`, NaN where there is none."""
        values = self.raw.astype(np.float64) if self.raw.dtype.kind != "f" else _plausible(self.raw)
        for marker in self.missing:
            if np.count_nonzero(absent := self.raw == marker) and not _is_clipped(self.raw, absent, marker):
                values[absent] = np.nan
        values *= self.gain
        if self.offset:
            values += self.offset
        return values


def _is_clipped(raw: np.ndarray, absent: Mask, marker: int) -> bool:
    """The binary marker is also where a converter ends. A wave that keeps running into it is a heavy fault."""
    beside = ~absent & (np.append(absent[1:], False) | np.append(False, absent[:-1]))
    in_runs = p.CLIPPED_EDGES <= beside.sum() <= absent.sum()  # lone samples are bridged anyway
    return bool(marker < 0 and in_runs and raw.max() > 0 and np.mean(raw[beside] < marker / 2) > p.CLIPPED_SHARE)


def _plausible(raw: np.ndarray) -> Floats:
    """Float files mark a missing sample with their type's largest number."""
    with np.errstate(invalid="ignore"):
        values = raw.astype(np.float64)
        values[np.abs(raw) >= LARGEST] = np.nan
    return values


@dataclass(slots=True)
class Digital:
    name: str
    words: np.ndarray
    bit: int = 0

    @property
    def values(self) -> Mask:
        """Its state at each sample."""
        return (self.words & (1 << self.bit)).astype(bool)


@dataclass(frozen=True)
class Recording:
    times: Floats  # s from the first sample, strictly increasing
    analog: tuple[Analog, ...]
    digital: tuple[Digital, ...] = ()
    station: str = ""
    device: str = ""
    frequency: float | None = None  # Hz as declared, which is not always the truth
    start: datetime | None = None  # by the recorder's clock; naive unless the file gives its offset from UTC
    trigger: float | None = None  # s from the first sample
    notes: tuple[str, ...] = ()  # oddities of the file that its user should know of
    other_start: datetime | None = None  # with day and month exchanged, where the file could mean that too
    clock_failed: bool = False  # the recorder itself says that `start` is not reliable
