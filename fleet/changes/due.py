"""Asking the analysis worker to look at units."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

import numpy as np
from django.db import transaction
from numpy.typing import NDArray

from fleet.changes.sql import fetch
from fleet.changes.workers import wake

# Only the analysis itself marks `replay` and `warm_up`, from what it finds under `series`.
Topic: TypeAlias = Literal["series", "limits", "recordings", "ranking", "health", "replay", "warm_up"]

OF_READINGS = ("series", "replay")
BUNDLE = "bundle"  # the topic of a row that holds the series marks of many units
BUNDLED_FROM = 20  # units
UNBUNDLED_AT_ONCE = 2_000  # rows
_MARK = np.dtype([("unit", "<i4"), ("since", "<i8")])
_INSERT = "INSERT INTO changes_due (topic, transformer_id, since) SELECT %s, * FROM unnest(%b::int[], %b::bigint[])"
_QUEUE_JOB = """INSERT INTO procrastinate_jobs (queue_name, task_name) SELECT 'analysis', 'analyse' WHERE NOT EXISTS (
    SELECT FROM procrastinate_jobs WHERE (queue_name, task_name, status) = ('analysis', 'analyse', 'todo')
)"""


def mark_due(topic: Topic, units: Iterable[int] | Mapping[int, int]) -> None:
    """Call inside the transaction that changed the data. For series, map each unit to its earliest changed time."""
    ids = np.fromiter(units, np.int64)
    if len(ids):
        fetch(_INSERT, topic, ids, np.fromiter(units.values() if isinstance(units, Mapping) else (), np.int64))
        wake("analyse", "analysis")


def mark_series(units: NDArray[np.int64], since: NDArray[np.int64]) -> None:
    """As `mark_due`, at the least cost to a writer of readings. Call it just before committing.

    It queues no job if one is waiting. That job looks for work for half a second, and a periodic one follows.
    """
    insert = _INSERT
    given: list[object] = ["series", units, since]
    if len(units) >= BUNDLED_FROM:
        marks = np.empty(len(units), _MARK)
        marks["unit"], marks["since"] = units, since
        insert = "INSERT INTO changes_due (topic, since, bundle) VALUES (%s, %s, %b)"
        given = [BUNDLE, int(since.min()), marks.tobytes()]
    fetch(f"WITH marked AS ({insert}) {_QUEUE_JOB}", *given, prepare=True)


def wake_idle_worker() -> None:
    fetch(_QUEUE_JOB, prepare=True)


def mark_replay(units: Mapping[int, int]) -> None:
    """For units whose series marks are about to be deleted. The new marks have waited as long as those."""
    fetch(
        """INSERT INTO changes_due (topic, transformer_id, since, created)
        SELECT 'replay', unit, since, (
            SELECT min(created) FILTER (WHERE topic = 'series') FROM changes_due WHERE transformer_id = unit
        ) FROM unnest(%b::int[], %b::bigint[]) AS mark(unit, since)""",
        *(list(units), list(units.values())),
    )


@transaction.atomic
def unbundle() -> None:
    """Give each unit in the oldest bundles one mark, as old as the first of them that names it."""
    rows = fetch(
        """DELETE FROM changes_due WHERE id = ANY(ARRAY(
            SELECT id FROM changes_due WHERE topic = %s ORDER BY created LIMIT %s FOR UPDATE SKIP LOCKED
        )) RETURNING (extract(epoch FROM created) * 1000000)::bigint, bundle""",
        *(BUNDLE, UNBUNDLED_AT_ONCE),
    )
    if not rows:
        return
    marks = np.frombuffer(b"".join(bundle for _, bundle in rows), _MARK)
    created = np.repeat([made for made, _ in rows], [len(bundle) // _MARK.itemsize for _, bundle in rows])
    order = marks["unit"].argsort()
    units, firsts = np.unique(marks["unit"][order], return_index=True)
    fetch(
        """INSERT INTO changes_due (topic, transformer_id, since, created)
        SELECT 'series', unit, since, timestamptz 'epoch' + created * interval '1 microsecond'
        FROM unnest(%b::int[], %b::bigint[], %b::bigint[]) AS mark(unit, since, created)""",
        *(units, np.minimum.reduceat(marks["since"][order], firsts), np.minimum.reduceat(created[order], firsts)),
    )
