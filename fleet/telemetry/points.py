"""Values in bulk, as numpy columns with one entry for each value."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diagnostics.series import Floats, Mask, Times

# Part of the storage format: recent and newest values are kept as these records.
RECORD = np.dtype([("unit", "<i4"), ("channel", "<i4"), ("time", "<i8"), ("value", "<f8"), ("source", "<i4")])
LIVE = 0  # the source of values that came by REST

Numbers: TypeAlias = NDArray[np.int64]
Row: TypeAlias = tuple[int, int, int, float, int]  # the fields of a record


@dataclass(frozen=True, eq=False)
class Points:
    sensor: Numbers  # the unit's id in the upper half, and the channel's in the lower
    time: Times
    value: Floats
    source: NDArray[np.int32]  # the import's id

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, chosen: slice | Mask | NDArray[np.intp]) -> "Points":
        """The points themselves, not a copy, if a mask chooses them all."""
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool:
            if chosen.all():
                return self
            chosen = np.flatnonzero(chosen)
        return Points(self.sensor[chosen], self.time[chosen], self.value[chosen], self.source[chosen])

    @property
    def unit(self) -> Numbers:
        return self.sensor >> 32

    @property
    def channel(self) -> Numbers:
        return self.sensor & 0xFFFFFFFF

    def order(self) -> NDArray[np.intp]:
        """Sorts by unit, channel and time. Equal points keep their order."""
        by_sensor = np.lexsort(self.sort_keys())
        if _rising(self.sensor[by_sensor], self.time[by_sensor]):
            return by_sensor
        return np.lexsort((self.time, self.sensor))

    def sort_keys(self) -> list[NDArray[np.unsignedinteger]]:
        """The channels and the units, as narrow as they fit: numpy sorts up to 16 bits in linear time."""
        return [ids.astype(np.min_scalar_type(ids.max(initial=0))) for ids in (self.channel, self.unit)]

    def sorted(self) -> "Points":
        return self if _rising(self.sensor, self.time) else self[self.order()]

    def rows(self) -> list[Row]:
        return self.records().tolist()

    def records(self) -> NDArray[Any]:
        records = np.empty(len(self), RECORD)
        for name in RECORD.names or ():
            records[name] = getattr(self, name)
        return records

    # The rest is for sorted points.

    @cached_property
    def firsts(self) -> NDArray[np.intp]:
        """Where each sensor's points begin."""
        return np.flatnonzero(starts(self.sensor))

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How many points each sensor has."""
        return lengths(self.firsts, len(self))

    @cached_property
    def oldest(self) -> "Points":
        """Each sensor's first point."""
        return self[:] if len(self.firsts) == len(self) else self[self.firsts]

    @cached_property
    def newest(self) -> "Points":
        """Each sensor's last point."""
        return self.oldest if len(self.firsts) == len(self) else self[self.firsts + self.counts - 1]

    @cached_property
    def unit_spans(self) -> tuple[Numbers, Times, Times]:
        """The units, with the first and the last time of each."""
        units = self.oldest.unit
        at = np.flatnonzero(starts(units))
        return units[at], np.minimum.reduceat(self.oldest.time, at), np.maximum.reduceat(self.newest.time, at)

    @cached_property
    def unit_places(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where each unit's points begin, and how many they are."""
        firsts = self.firsts[starts(self.oldest.unit)]
        return firsts, lengths(firsts, len(self))

    def by_unit(self) -> Iterator[tuple[int, "Points"]]:
        return ((sensor >> 32, points) for sensor, points in self._split(self.unit_places[0]))

    def by_sensor(self) -> Iterator[tuple[int, int, "Points"]]:
        """The unit, the channel and the points of each."""
        return ((sensor >> 32, sensor & 0xFFFFFFFF, points) for sensor, points in self._split(self.firsts))

    def of_sensor(self, sensor: int) -> "Points":
        start, stop = self.sensor.searchsorted([sensor, sensor + 1])
        return self[start:stop]

    def _split(self, firsts: NDArray[np.intp]) -> Iterator[tuple[int, "Points"]]:
        parts = (self[start:stop] for start, stop in pairwise([*firsts.tolist(), len(self)]))
        return zip(self.sensor[firsts].tolist(), parts, strict=True)

    def unit_bytes(self) -> tuple[NDArray[np.intp], NDArray[np.intp], bytes]:
        """Where each unit's part of the records lies, as SQL's substr takes it (from 1, length), and the records."""
        firsts, counts = self.unit_places
        return firsts * RECORD.itemsize + 1, counts * RECORD.itemsize, self.records().tobytes()


def sensor_of(unit: ArrayLike, channel: ArrayLike) -> Numbers:
    return np.asarray(unit, np.int64) << 32 | np.asarray(channel, np.int64)


def make(unit: ArrayLike, channel: ArrayLike, time: Times, value: ArrayLike, source: ArrayLike) -> Points:
    """All but `time` can be one number for every point."""

    def column(given: ArrayLike, kind: type) -> NDArray[Any]:
        return np.ascontiguousarray(given, kind) if np.ndim(given) else np.full(len(time), given, kind)

    sensor = sensor_of(unit, channel)
    return Points(column(sensor, np.int64), column(time, np.int64), column(value, float), column(source, np.int32))


def from_rows(rows: Sequence[Row] | NDArray[Any]) -> Points:
    records = np.asarray(rows, RECORD)
    return make(records["unit"], records["channel"], records["time"], records["value"], records["source"])


def from_bytes(parts: Iterable[bytes]) -> Points:
    return from_rows(np.frombuffer(bytearray().join(parts), RECORD))


NONE = from_rows([])


def join(*parts: Points) -> Points:
    columns = zip(*((part.sensor, part.time, part.value, part.source) for part in parts), strict=True)
    return Points(*map(np.concatenate, columns))


def starts(*columns: NDArray[Any]) -> Mask:
    """Marks each position where any of the columns differs from the one before."""
    marks = np.zeros(len(columns[0]), bool)
    marks[:1] = True
    for column in columns:
        marks[1:] |= column[1:] != column[:-1]
    return marks


def lengths(firsts: NDArray[np.intp], total: int) -> NDArray[np.intp]:
    """The lengths of the runs that begin at `firsts`."""
    return np.concatenate((firsts[1:], [total]))[: len(firsts)] - firsts


def _rising(sensor: Numbers, time: Times) -> bool:
    return not ((sensor[1:] < sensor[:-1]).any() or ((time[1:] < time[:-1]) & (sensor[1:] == sensor[:-1])).any())
