"""The lasting format of one channel's day. Every float64 comes back bit for bit.

One byte names the layout, and a zstd frame follows. It holds three columns of little-endian integers: the times, the
values and the source ids. The values are thousandths if the layout is odd, and otherwise the bits of the floats.

Layouts 2 and 3 begin with a `_HEAD`. Each column then has one step for each value, of the head's width in bytes: the
difference from the value before, divided by the head's scale. The first step is 0, and arithmetic wraps at 64 bits.

Layouts 0 and 1 are only read. Their columns have eight bytes for each value. Times and thousandths are differences
from the value before, or from 0; floats and source ids stand as they are.
"""

from collections.abc import Sequence

import numpy as np
import zstandard
from numpy.typing import NDArray

from diagnostics.series import Times
from fleet.telemetry import points as pts
from fleet.telemetry.points import Numbers, Points

_NARROW = 2
_HEAD = np.dtype([("first", "<i8", 3), ("scale", "<i8", 3), ("width", "u1", 3)])
_WIDTHS = np.array([0, 1, 2, 4, 8], np.uint8)
_LARGEST = [0, 2**7 - 1, 2**15 - 1, 2**31 - 1]  # step that each of the widths can hold
_LEVEL = -1  # narrow steps leave little to compress: level 1 saves a tenth of the space, in five times the time


def pack(points: Points, firsts: NDArray[np.intp]) -> list[bytes]:
    """Pack each run of `points`, from one of the firsts up to the next."""
    counts = pts.lengths(firsts, len(points))
    bits = points.value.view(np.int64)
    with np.errstate(invalid="ignore", over="ignore"):
        values = np.rint(points.value * 1000).astype(np.int64)
    decimal = np.logical_and.reduceat((values / 1000).view(np.int64) == bits, firsts)
    np.copyto(values, bits, where=np.repeat(~decimal, counts))

    heads, columns = np.empty(len(firsts), _HEAD), []
    numbers: list[NDArray[np.integer]] = [points.time, values, points.source]
    for index, column in enumerate(numbers):
        steps, scales = _steps(column, firsts, counts)
        largest = np.maximum.reduceat(np.abs(steps).view(np.uint64), firsts)
        widths = _WIDTHS[np.searchsorted(np.array(_LARGEST, np.uint64), largest)]
        heads["first"][:, index], heads["scale"][:, index], heads["width"][:, index] = column[firsts], scales, widths
        columns.append(_narrowed(steps, firsts, counts, widths))

    parts = zip(heads.view(f"V{_HEAD.itemsize}").tolist(), *columns, strict=True)
    frames = map(zstandard.ZstdCompressor(level=_LEVEL).compress, map(b"".join, parts))
    return list(map(bytes.__add__, (_NARROW + decimal).astype("u1").view("V1").tolist(), frames))


def _steps(column: NDArray[np.integer], firsts: NDArray[np.intp], counts: NDArray[np.intp]) -> tuple[Numbers, Numbers]:
    """The steps, and each run's scale."""
    steps = np.empty(len(column), np.int64)
    np.subtract(column[1:], column[:-1], out=steps[1:])
    steps[firsts] = 0
    if not steps.any():
        return steps, np.ones(len(firsts), np.int64)
    scales = np.maximum(np.gcd.reduceat(steps, firsts), 1)
    steps //= scales[0] if (scales == scales[0]).all() else scales.repeat(counts)
    return steps, scales


def _narrowed(steps: Numbers, firsts: NDArray[np.intp], counts: NDArray[np.intp], widths: NDArray) -> list[bytes]:
    whole = {width: steps.astype(f"<i{width}").tobytes() if width else b"" for width in set(widths.tolist())}
    places = zip(widths.tolist(), (firsts * widths).tolist(), ((firsts + counts) * widths).tolist(), strict=True)
    return [whole[width][start:stop] for width, start, stop in places]


def unpack(days: Sequence[tuple[int, int, int, bytes]]) -> Points:
    """The points of each (unit, channel, count, data), one day after another."""
    if not days:
        return pts.NONE
    units, channels, sizes, packed = zip(*days, strict=True)
    counts = np.array(sizes)
    firsts = counts.cumsum() - counts
    columns, heads = np.zeros((3, counts.sum()), np.int64), []
    decompress = zstandard.ZstdDecompressor().decompress
    for start, count, data in zip(firsts.tolist(), sizes, packed, strict=True):
        frame = decompress(data[1:])
        if data[0] < _NARROW:
            frame = _from_wide(frame, data[0])
        heads.append(head := frame[: _HEAD.itemsize])
        at = len(head)
        for index, width in enumerate(head[-3:]):
            if width:
                columns[index, start : start + count] = np.frombuffer(frame, f"<i{width}", count, at)
                at += width * count

    for column, first, scale in zip(columns, *_firsts_and_scales(heads), strict=True):
        column *= scale.repeat(counts)
        lasts = first + np.add.reduceat(column, firsts)
        column[firsts] = first - np.append(0, lasts[:-1])
        column.cumsum(out=column)
    times, values, sources = columns
    decimal = np.array([data[0] % 2 for data in packed], bool).repeat(counts)
    value = np.where(decimal, values / 1000, values.view(float))
    return Points(pts.sensor_of(units, channels).repeat(counts), times, value, sources.astype(np.int32))


def _firsts_and_scales(heads: list[bytes]) -> tuple[Numbers, Numbers]:
    joined = np.frombuffer(b"".join(heads), _HEAD)
    return joined["first"].T, joined["scale"].T


def _from_wide(frame: bytes, layout: int) -> bytes:
    steps = np.frombuffer(frame, "<i8").reshape(3, -1).copy()
    steps[1 + layout :] = np.diff(steps[1 + layout :], prepend=0)
    head = np.array((steps[:, 0], 1, 8), _HEAD).tobytes()
    steps[:, 0] = 0
    return head + steps.tobytes()


def pack_times(times: Times) -> bytes:
    """A zstd frame of the differences between successive times."""
    return zstandard.compress(np.diff(times, prepend=0).astype("<i8").tobytes())


def unpack_times(data: bytes | memoryview) -> Times:
    return np.frombuffer(zstandard.decompress(data), "<i8").cumsum()
