"""A series file of any size, stored in flat memory."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fleet.formats.options import Description, Options
from fleet.formats.records import Readings
from fleet.formats.series import SeriesFile
from fleet.formats.tables import Source
from fleet.intake.readings import Receipt, readings_accept
from fleet.telemetry.points import LIVE

READING_SHARE = 0.25  # of the time that an import takes; storing is the rest
_SPOOL_IN_MEMORY = 8 * 2**20


@dataclass(frozen=True)
class CheckedSeries:
    """A file that was read to its end without fault."""

    description: Description
    codes: list[str]
    count: int
    chunks: Iterator[Readings]


@contextmanager
def series_check(
    file: Source, options: Options, progress: Callable[[float], None] = lambda share: None
) -> Iterator[CheckedSeries]:
    """Read the whole file before anything is stored, setting its values aside in a private temporary file."""
    series = SeriesFile(file, options)
    codes: dict[str, None] = {}
    chunks = count = 0
    with tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:
        for chunk in series.chunks():
            pickle.dump(chunk, spool, pickle.HIGHEST_PROTOCOL)
            codes |= dict.fromkeys(chunk.codes)
            chunks, count = chunks + 1, count + len(chunk)
            progress(READING_SHARE * series.progress)
        spool.seek(0)

        def replay() -> Iterator[Readings]:
            for done in range(1, chunks + 1):
                yield pickle.load(spool)
                progress(READING_SHARE + (1 - READING_SHARE) * done / chunks)

        yield CheckedSeries(series.description, list(codes), count, replay())


def series_store(series: CheckedSeries, *, source: int = LIVE, new_channels: bool = False) -> Receipt:
    """A transaction for each chunk, so that live readings of the same units never wait long."""
    return sum((readings_accept(chunk, source=source, new_channels=new_channels) for chunk in series.chunks), Receipt())


def series_accept(
    file: Source, options: Options, *, source: int = LIVE, new_channels: bool = False
) -> tuple[Receipt, Description]:
    with series_check(file, options) as series:
        return series_store(series, source=source, new_channels=new_channels), series.description
