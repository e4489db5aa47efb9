"""A file's values set aside on disk, and handed back with each unit's together.

A historian's file interleaves the whole fleet. Stored as it comes, each unit's day would be rewritten many times.
"""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import IO

import numpy as np

from fleet.telemetry import points as pts
from fleet.telemetry.channels import channel_ids
from fleet.telemetry.points import Numbers, Points

GROUPS = 64  # of units, by their ids
BATCH = 250_000  # values, which take about 20 ms to store


class Spool:
    def __init__(self, file: IO[bytes], source: int) -> None:
        self._file, self._source = file, source
        self._places: dict[int, list[int]] = defaultdict(list)  # in the file, of each group's pieces
        self.counts: Counter[int] = Counter()  # of each group's values
        self._channels: dict[str, int] = {}

    def number(self, channels: list[str]) -> dict[str, int]:
        """Numbers that hold only within the spool, so that a file that is refused leaves no channel behind."""
        return {name: self._channels.setdefault(name, len(self._channels)) for name in sorted(channels)}

    @cached_property
    def _ids(self) -> Numbers:
        ids = channel_ids(self._channels)
        return np.array([ids[name] for name in self._channels], np.int64)

    def add(self, points: Points) -> None:
        groups = (points.unit % GROUPS).astype(np.uint8)
        order = np.lexsort((*points.sort_keys(), groups))
        points, groups = points[order], groups[order]
        for start, stop in pairwise([*np.flatnonzero(pts.starts(groups)).tolist(), len(points)]):
            group, piece = int(groups[start]), points[start:stop]
            self.counts[group] += len(piece)
            self._places[group].append(self._file.tell())
            columns = (piece.oldest.unit, piece.oldest.channel, piece.counts, piece.time, piece.value)
            pickle.dump(columns, self._file, pickle.HIGHEST_PROTOCOL)

    def batches(self, groups: Iterable[int]) -> Iterator[Points]:
        """Each is sorted. Of two values for one sensor and time, the one that was added first comes first."""
        pieces: list[Points] = []
        count = 0
        for group in groups:
            coming = self.counts[group]  # a group is cut only if it fills a batch by itself
            for place in self._places[group]:
                if pieces and count + coming > BATCH:
                    yield pts.join(*pieces).sorted()
                    pieces, count = [], 0
                pieces.append(self._load(place))
                count, coming = count + len(pieces[-1]), 0
        if pieces:
            yield pts.join(*pieces).sorted()

    def _load(self, place: int) -> Points:
        self._file.seek(place)
        units, channels, counts, time, value = pickle.load(self._file)
        sensors = pts.sensor_of(units, self._ids[channels])
        return Points(sensors.repeat(counts), time, value, np.full(len(time), self._source, np.int32))
