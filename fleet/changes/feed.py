"""The change feed: an ordered list of what changed, which a reader can follow without missing an entry."""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, TypeAlias

from django.db.models import Q
from django.db.models.expressions import RawSQL

from fleet.changes.live import announce
from fleet.changes.models import Change
from fleet.changes.sql import fetch

Entity: TypeAlias = Literal["transformer", "finding", "alert", "report", "recording", "ranking", "health", "case"]

_ERA = "(SELECT coalesce(max(start), 0) FROM changes_era)"
_THIS_TRANSACTION = f"pg_current_xact_id()::text::bigint + {_ERA}"
_OLDEST_RUNNING = f"pg_snapshot_xmin(pg_current_snapshot())::text::bigint + {_ERA}"
_ERA_LENGTH = 2**40  # transactions


def record_changes(entity: Entity, changed: Iterable[tuple[int, int | None]]) -> None:
    """Add each (id, transformer id) to the feed, and tell open pages under the entity's name."""
    pairs = list(changed)
    if pairs:
        fetch(
            f"""INSERT INTO changes_change (transaction, entity, entity_id, transformer_id)
            SELECT {_THIS_TRANSACTION}, %s, * FROM unnest(%b::bigint[], %b::int[])""",
            *(entity, [key for key, _ in pairs], [unit for _, unit in pairs]),
        )
        announce(entity, [unit for _, unit in pairs if unit])


def changes_after(transaction: int, change_id: int, limit: int) -> list[Change]:
    """Entries in (transaction, id) order.

    Ids alone would skip an entry whose transaction commits late. So an entry is held back until every transaction
    that began writing before its own has ended; nothing can then appear ahead of it.
    """
    settled = Change.objects.filter(transaction__gte=transaction, transaction__lt=RawSQL(_OLDEST_RUNNING, []))
    later = Q(transaction__gt=transaction) | Q(id__gt=change_id)
    return list(settled.filter(later).order_by("transaction", "id")[:limit])


def changes_expire(before: datetime) -> None:
    """Drop older entries whose object has a later one. Each gives the object as it is now, so no reader misses any."""
    fetch(
        """DELETE FROM changes_change WHERE id IN (
            SELECT id FROM (
                SELECT id, time, lead(id) OVER (PARTITION BY entity, entity_id ORDER BY transaction, id) AS later
                FROM changes_change
            ) entries WHERE time < %s AND later IS NOT NULL
        )""",
        before,
    )


def begin_era() -> None:
    """Eras follow the clock too, so that restoring the same backup twice does not repeat one."""
    by_clock = int(time.time()) // 3600 * _ERA_LENGTH
    fetch(f"INSERT INTO changes_era (start) SELECT greatest({_ERA} + %s, %s)", _ERA_LENGTH, by_clock)


def begin_era_if_moved() -> None:
    """For a database that was moved with PostgreSQL's own tools, whose feed now lies ahead of its transactions."""
    if Change.objects.filter(transaction__gt=RawSQL(_THIS_TRANSACTION, [])).exists():
        begin_era()
