"""The change feed: an ordered list of what changed, which a reader can follow without missing an entry."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from django.db.models import Q
from django.db.models.expressions import RawSQL

from fleet.changes.live import announce
from fleet.changes.models import Change

Entity: TypeAlias = Literal["transformer", "finding", "alert", "report", "recording", "ranking", "health"]


def record_changes(entity: Entity, changed: Iterable[tuple[int, int | None]]) -> None:
    """Add each (id, transformer id) to the feed, and tell open pages under the entity's name."""
    changes = [Change(entity=entity, entity_id=key, transformer_id=unit) for key, unit in changed]
    if changes:
        Change.objects.bulk_create(changes)
        announce(entity, [change.transformer_id for change in changes if change.transformer_id])


def changes_after(transaction: int, change_id: int, limit: int) -> list[Change]:
    """Entries in (transaction, id) order.

    Ids alone would skip an entry whose transaction commits late. So an entry is held back until every transaction
    that began writing before its own has ended; nothing can then appear ahead of it.
    """
    oldest_running = RawSQL("pg_snapshot_xmin(pg_current_snapshot())::text::bigint", [])
    settled = Change.objects.filter(transaction__gte=transaction, transaction__lt=oldest_running)
    later = Q(transaction__gt=transaction) | Q(id__gt=change_id)
    return list(settled.filter(later).order_by("transaction", "id")[:limit])
