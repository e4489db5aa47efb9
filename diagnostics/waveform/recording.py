"""What a relay or fault recorder wrote.

Channels keep a view of the file's own numbers and scale them on demand: a station recorder has hundreds of channels,
and a diagnosis needs six.
"""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from diagnostics.series import Floats, Mask


@dataclass(frozen=True)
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
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.multiply(self.raw, self.gain, dtype=np.float64)
            values += self.offset
        absent = ~(np.abs(values) < 1e30)  # float files mark a missing sample with the type's largest number
        for marker in self.missing:
            absent |= self.raw == marker
        values[absent] = np.nan
        return values


@dataclass(frozen=True)
class Digital:
    name: str
    words: np.ndarray
    bit: int = 0

    @property
    def values(self) -> Mask:
        return (self.words & (1 << self.bit)) != 0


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
