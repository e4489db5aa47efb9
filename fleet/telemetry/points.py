"""Values in bulk: a numpy record array with one record for each value."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from diagnostics.series import Mask, Times

# Stored as they lie in memory, so this layout is part of the storage format. `source` is the import's id.
POINT = np.dtype([("unit", "<i4"), ("channel", "<i4"), ("time", "<i8"), ("value", "<f8"), ("source", "<i4")])
LIVE = 0  # the source of values that came by REST

Points: TypeAlias = NDArray[Any]
_OPAQUE = np.dtype((np.void, POINT.itemsize))  # numpy moves whole records several times faster than field by field


def make(unit: ArrayLike, channel: ArrayLike, time: NDArray[np.int64], value: ArrayLike, source: ArrayLike) -> Points:
    points = np.empty(len(time), POINT)
    for name, column in zip(
        ("unit", "channel", "time", "value", "source"), (unit, channel, time, value, source), strict=True
    ):
        points[name] = column
    return points


def from_bytes(parts: Iterable[bytes]) -> Points:
    return np.frombuffer(b"".join(parts), POINT)


def join(*parts: Points) -> Points:
    return np.concatenate([part.view(_OPAQUE) for part in parts]).view(POINT)


def pick(points: Points, chosen: Mask | NDArray[np.intp]) -> Points:
    """The points themselves, not a copy, if a mask chooses them all."""
    if chosen.dtype == bool:
        return points if chosen.all() else points.view(_OPAQUE).compress(chosen).view(POINT)
    return points.view(_OPAQUE).take(chosen).view(POINT)


def sensor_keys(points: Points) -> NDArray[np.int64]:
    """One number for each unit and channel, in the order that `order` sorts them."""
    return points["unit"].astype(np.int64) << 32 | points["channel"]


def order(points: Points) -> NDArray[np.intp]:
    """Sorts by unit, channel and time. Equal points keep their order."""
    keys = sensor_keys(points)
    by_sensor = np.argsort(keys, kind="stable")
    backwards = (np.diff(points["time"][by_sensor]) < 0) & (np.diff(keys[by_sensor]) == 0)
    return np.lexsort((points["time"], keys)) if backwards.any() else by_sensor


def sort(points: Points) -> Points:
    return pick(points, order(points))


def starts(*columns: NDArray[Any]) -> Mask:
    """Marks each position where any of the columns differs from the one before."""
    marks = np.zeros(len(columns[0]), bool)
    marks[:1] = True
    for column in columns:
        marks[1:] |= column[1:] != column[:-1]
    return marks


def runs(*columns: NDArray[Any]) -> list[tuple[int, int]]:
    """The (start, stop) of each run over which all the columns are constant."""
    edges = [*np.flatnonzero(starts(*columns)).tolist(), len(columns[0])]
    return list(pairwise(edges))


def by_unit(points: Points) -> Iterator[tuple[int, Points]]:
    """Splits sorted points."""
    for start, stop in runs(points["unit"]):
        yield int(points["unit"][start]), points[start:stop]


def unit_spans(points: Points) -> tuple[NDArray[np.int32], Times, Times]:
    """The units in sorted points, with the first and the last time of each."""
    at = np.flatnonzero(starts(points["unit"]))
    return points["unit"][at], np.minimum.reduceat(points["time"], at), np.maximum.reduceat(points["time"], at)


def unit_bytes(points: Points) -> tuple[NDArray[np.intp], NDArray[np.intp], bytes]:
    """Sorted points as they are stored, and where each unit's part lies, as SQL's substr takes it: from 1, length."""
    offsets = np.flatnonzero(starts(points["unit"])) * POINT.itemsize
    return offsets + 1, np.diff(offsets, append=points.nbytes), points.tobytes()
