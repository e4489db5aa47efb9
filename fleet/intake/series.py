"""A series file of any size, stored in flat memory."""

import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeVar

from django.db import OperationalError, connection

from fleet.formats.options import Description, Options
from fleet.formats.records import Qualified
from fleet.formats.series.read import SeriesFile
from fleet.formats.tabular.tables import Source
from fleet.intake.readings import Receipt, points_accept
from fleet.intake.spool import BATCH, Spool
from fleet.intake.validation import Validator
from fleet.telemetry.points import LIVE, Points
from fleet.telemetry.qualifiers import qualifiers_store

T = TypeVar("T")

READING_SHARE = 0.5  # of the time that an import takes; storing is the rest
LANES = 2
_SPOOL_IN_MEMORY = 8 * 2**20


@dataclass(frozen=True)
class CheckedSeries:
    """A file that was read to its end without fault."""

    description: Description
    units: dict[str, int]  # by each code in the file; 0 if no transformer has it
    qualified: list[Qualified]
    source: int
    refusals: Receipt
    spool: Spool
    progress: Callable[[float], None]

    @property
    def codes(self) -> list[str]:
        return list(self.units)

    def store(self) -> Receipt:
        """A transaction for each batch, so that live readings of the same units never wait long.

        Each lane takes a database connection of its own. Lanes share no unit, so a unit's batches stay in order.
        """
        receipt, total, groups = self.refusals, self.spool.counts.total(), list(self.spool.counts)
        qualifiers_store(self.qualified, self.units, self.source)
        parts = (points_accept(batch) for batch in self.spool.batches(groups))
        if not connection.in_atomic_block:
            if self.source == LIVE:  # an import's connection holds its lock
                connection.close()
            lanes = LANES if total > BATCH else 1
            parts = _side_by_side(_store_apart, [self.spool.batches(groups[lane::lanes]) for lane in range(lanes)])
        with closing(parts):  # so that no lane is still storing after an interruption
            for part in parts:
                receipt += part
                self.progress(READING_SHARE + (1 - READING_SHARE) * receipt.accepted / total)
        return receipt


@contextmanager
def series_check(
    file: Source, options: Options, source: int = LIVE, progress: Callable[[float], None] = lambda share: None
) -> Iterator[CheckedSeries]:
    """Read the whole file before anything is stored, setting its values aside in a private temporary file."""
    series, refusals = SeriesFile(file, options), Receipt()
    qualified: list[Qualified] = []

    def valid() -> Iterator[Points]:
        nonlocal refusals
        for chunk in series.chunks():
            points, refused = validate(chunk)
            refusals += Receipt(refused=refused, refused_count=len(refused))
            qualified.extend(chunk.qualified)
            progress(READING_SHARE * series.progress)
            yield points

    with tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY) as aside:
        spool = Spool(aside, source)
        validate = Validator(source, new_channels=True, number=spool.number)
        list(_side_by_side(spool.add, [valid()]))
        yield CheckedSeries(series.description, validate.units, qualified, source, refusals, spool, progress)


def _side_by_side(work: Callable[[Points], T], lanes: list[Iterable[Points]]) -> Generator[T, None, None]:
    """Works on one batch of each lane in threads, while this thread prepares the next ones."""
    with ThreadPoolExecutor(len(lanes)) as threads:
        running: Iterable[T] = ()
        for batches in zip_longest(*lanes):
            yield from running
            running = threads.map(work, filter(None, batches))
        yield from running


def _store_apart(batch: Points) -> Receipt:
    """It tries twice, as an import that was suspended finds its transaction ended when it goes on."""
    with suppress(OperationalError), closing(connection):  # this thread's, which goes back to the pool
        return points_accept(batch)
    with closing(connection):
        return points_accept(batch)
