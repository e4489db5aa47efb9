"""The lasting format of one channel's day. Every float64 comes back bit for bit.

One byte names the layout. A zstd frame follows, holding three little-endian 8-byte columns, one after another:
the differences between successive times, the values, and the source ids. In layout 0 the values are the floats
themselves. In layout 1, used where all have at most three decimals, they are differences between thousandths.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import zstandard
from numpy.typing import NDArray

from diagnostics.series import Times
from fleet.telemetry import points as pts
from fleet.telemetry.points import Points

FLOATS, THOUSANDTHS = 0, 1


def pack(points: Points, firsts: NDArray[np.intp], stops: NDArray[np.intp]) -> Iterator[bytes]:
    """Pack each run of `points` from a first up to its stop. The runs cover them all."""
    values = np.ascontiguousarray(points["value"])
    with np.errstate(invalid="ignore", over="ignore"):
        thousandths = np.rint(values * 1000).astype(np.int64)
    exact = (thousandths / 1000).view(np.int64) == values.view(np.int64)
    decimal = np.logical_and.reduceat(exact, firsts)

    columns = np.empty((3, len(points)), "<i8")
    for row, column in enumerate((points["time"], thousandths)):
        columns[row, 1:] = column[1:] - column[:-1]
        columns[row, firsts] = column[firsts]
    np.copyto(columns[1], values.view(np.int64), where=np.repeat(~decimal, stops - firsts))
    columns[2] = points["source"]

    compressor = zstandard.ZstdCompressor(level=1)
    for start, stop, layout in zip(firsts.tolist(), stops.tolist(), decimal.tolist(), strict=True):
        yield bytes([layout]) + compressor.compress(columns[:, start:stop].tobytes())


def unpack(days: Sequence[tuple[int, int, int, bytes]]) -> Points:
    """The points of each (unit, channel, count, data), one day after another."""
    points = np.empty(sum(count for _, _, count, _ in days), pts.POINT)
    counts = [count for _, _, count, _ in days]
    points["unit"] = np.repeat([day[0] for day in days], counts)
    points["channel"] = np.repeat([day[1] for day in days], counts)
    times, values, sources = points["time"], points["value"], points["source"]
    decompressor = zstandard.ZstdDecompressor()
    start = 0
    for _, _, count, data in days:
        steps, stored, source = np.frombuffer(decompressor.decompress(data[1:]), "<i8").reshape(3, count)
        part = slice(start, start + count)
        times[part] = steps.cumsum()
        values[part] = stored.cumsum() / 1000 if data[0] == THOUSANDTHS else stored.view("<f8")
        sources[part] = source
        start += count
    return points


def pack_times(times: Times) -> bytes:
    """A zstd frame of the differences between successive times."""
    return zstandard.compress(np.diff(times, prepend=0).astype("<i8").tobytes())


def unpack_times(data: bytes | memoryview) -> Times:
    return np.frombuffer(zstandard.decompress(data), "<i8").cumsum()
