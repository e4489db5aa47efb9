"""Takes due units in batches and hands them to their topic's analysis.

A batch's results and the deletion of its marks share one commit, so a killed worker loses nothing.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from diagnostics.series import DAWN
from fleet.analysis.models import Failure
from fleet.analysis.shares import ALL, Share
from fleet.assets.models import Transformer
from fleet.changes.due import BUNDLE, unbundle, wake_idle_worker
from fleet.changes.live import announce
from fleet.changes.sql import fetch

logger = logging.getLogger(__name__)

# Named, not imported, so that only the analysis worker loads the models. The number is the batch size.
TOPICS = {
    "series": ("fleet.analysis.series.analyse", 500),
    "limits": ("fleet.analysis.limits.analyse", 1),  # it holds up the unit's senders, so one at a time
    "recordings": ("fleet.analysis.recordings.analyse", 10),
    "ranking": ("fleet.analysis.reports.analyse", 200),
    "health": ("fleet.analysis.health.analyse", 200),
    "warm_up": ("fleet.analysis.replay.warm_up", 20),  # a turn has time for few
    "replay": ("fleet.analysis.replay.analyse", 20),
}
HISTORY = ("warm_up", "replay")  # the more urgent first
HISTORY_EVERY = 4  # rounds at least
MOST_MARKS = 20_000  # in a batch
LOCKS = 1  # the class of advisory locks that analysis takes, one for each unit
LONGEST_WAIT = timedelta(hours=1)


@dataclass(frozen=True)
class Work:
    transformer: Transformer


class Span(NamedTuple):
    """The work of the topics that follow readings."""

    unit: int
    since: int  # the earliest time that changed
    # Just after the newest reading when the marks were read. Later ones have marks of their own, and taking them now
    # would make those look like late data.
    stop: int


def drain() -> None:
    """Work until nothing is due."""
    for worked in rounds():
        if not worked:
            return


def rounds(own_share: Callable[[], Share] = Share) -> Iterator[bool]:
    """Says after each round whether there was work. The topics take turns, so that none starves another.

    History gets fewer turns while current readings are waiting.
    """
    for number in count():
        share, due = own_share(), _due_topics()
        if BUNDLE in due:
            unbundle()
            due.add("series")
        if share.workers > 1 and "series" in due:
            wake_idle_worker()
        current = [topic for topic in TOPICS if topic in due and topic not in HISTORY]
        taken = {topic: _take_batch(topic, share if topic == "series" else ALL) for topic in current}
        if taken.get("series", 0) >= TOPICS["series"][1] and number % HISTORY_EVERY:
            yield True
        else:
            yield any(_take_batch(topic, ALL) for topic in HISTORY if topic in due) or any(taken.values())


def lock_units(units: Collection[int]) -> list[int]:
    """Those of the units that no other worker has, now held until the transaction ends."""
    query = "SELECT unit FROM unnest(%b::int[]) unit WHERE pg_try_advisory_xact_lock(%s, unit)"
    return [unit for (unit,) in fetch(query, np.fromiter(units, np.int64), LOCKS)]


def _due_topics() -> set[str]:
    query = """SELECT name FROM unnest(%s::text[]) name,
        LATERAL (SELECT FROM changes_due WHERE topic = name ORDER BY created LIMIT 1) first"""
    return {topic for (topic,) in fetch(query, [BUNDLE, *TOPICS])}


def _take_batch(topic: str, share: Share) -> int:
    """Returns how many marks were waiting, up to a little more than a batch; 0 if it could take none."""
    size = TOPICS[topic][1]
    with transaction.atomic():
        waiting = _oldest_marks(topic, share, 2 * size)  # twice a batch: another worker may hold the first
        due = list(dict.fromkeys(waiting))
        marks = _marks_of(topic, lock_units(due[:size]) or lock_units(due[size:]))
        spans = [Span(unit, since, stop) for unit, since, stop, exists, _ in marks if exists]
        left = _run(topic, _analysis(topic), spans) if spans else set()
        done = [mark for unit, *_, ids in marks if unit not in left for mark in ids]
        fetch("DELETE FROM changes_due WHERE id = ANY(ARRAY(SELECT unnest(%b::bigint[])))", np.array(done, np.int64))
        succeeded = np.array([span.unit for span in spans if span.unit not in left], np.int64)
        fetch("DELETE FROM analysis_failure WHERE topic = %s AND transformer_id = ANY(%b::int[])", topic, succeeded)
        if spans:
            announce("analysis", [span.unit for span in spans])
    return len(waiting) if marks else 0


def _oldest_marks(topic: str, share: Share, limit: int) -> list[int]:
    """Their units. It reads no further than it must, however many marks have piled up."""
    # The limit is hidden from the planner, which may believe the table to be nearly empty, and would then sort it all.
    # So is the share, behind `coalesce`, or it would be taken for one in two hundred.
    query = """SELECT transformer_id FROM changes_due WHERE topic = %s AND transformer_id NOT IN (
        SELECT transformer_id FROM analysis_failure WHERE topic = %s AND retry_at > now()
    ) AND coalesce(mod(transformer_id, %s) = %s, false) ORDER BY created LIMIT (SELECT %s::int)"""
    return [unit for (unit,) in fetch(query, topic, topic, share.workers, share.remainder, limit)]


def _marks_of(topic: str, units: Sequence[int]) -> list[tuple[Any, ...]]:
    """For as many of the units as MOST_MARKS allows: a Span's fields, whether it still exists, and its marks' ids."""
    rows = fetch(  # OFFSET 0 makes it one index search for each unit
        f"""SELECT unit, coalesce(since, {DAWN}),
            coalesce((SELECT time + 1 FROM telemetry_latest WHERE transformer_id = unit), {DAWN}),
            (SELECT true FROM assets_transformer WHERE id = unit), ids
        FROM (
            SELECT place, unit, min(since) AS since, array_agg(id) AS ids FROM (
                SELECT place, unit, since, id FROM unnest(%b::int[]) WITH ORDINALITY AS asked(unit, place),
                LATERAL (SELECT * FROM changes_due WHERE transformer_id = unit OFFSET 0) own
                WHERE topic = %s LIMIT %s
            ) marks GROUP BY 1, 2
        ) units ORDER BY place""",
        *(np.array(units, np.int64), topic, MOST_MARKS),
    )
    is_cut = len(rows) > 1 and sum(len(row[-1]) for row in rows) == MOST_MARKS
    return rows[:-1] if is_cut else rows


def _analysis(topic: str) -> Callable[[Sequence[Span]], set[int] | None]:
    analyse = import_string(TOPICS[topic][0])
    if topic in ("series", *HISTORY):
        return analyse

    def with_transformers(spans: Sequence[Span]) -> set[int] | None:
        found = Transformer.objects.in_bulk([span.unit for span in spans])
        return analyse([Work(found[span.unit]) for span in spans if span.unit in found])

    return with_transformers


def _run(topic: str, analyse: Callable[[Sequence[Span]], set[int] | None], batch: Sequence[Span]) -> set[int]:
    """Analyse the batch, halving it to find any unit that fails. Returns those, and any that it had no time for."""
    try:
        with transaction.atomic():
            return analyse(batch) or set()
    except (InterfaceError, OperationalError):
        raise  # the database's trouble, not a unit's
    except Exception as error:
        if len(batch) > 1:
            middle = len(batch) // 2
            return _run(topic, analyse, batch[:middle]) | _run(topic, analyse, batch[middle:])
        for transformer in Transformer.objects.filter(id=batch[0].unit):
            logger.exception("The %s analysis of %s failed", topic, transformer)
            _back_off(topic, transformer, error)
        return {batch[0].unit}


def _back_off(topic: str, transformer: Transformer, error: Exception) -> None:
    failure = transformer.failures.filter(topic=topic).first() or Failure(transformer=transformer, topic=topic)
    failure.attempts += 1
    failure.error = repr(error)[:500]
    failure.retry_at = timezone.now() + min(LONGEST_WAIT, timedelta(seconds=10 * 2 ** min(failure.attempts, 10)))
    failure.save()
    fetch(  # into one, or they would pile up at the head of the queue
        """WITH merged AS (DELETE FROM changes_due WHERE topic = %s AND transformer_id = %s RETURNING *)
        INSERT INTO changes_due (topic, transformer_id, since, created)
        SELECT topic, transformer_id, min(since), min(created) FROM merged GROUP BY 1, 2""",
        *(topic, transformer.id),
    )
