"""Storing findings. Callers go through `fleet.alerts.services`, which keeps alerts in step in the same transaction."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from diagnostics import findings
from diagnostics.series import to_datetime
from fleet.changes.feed import record_changes
from fleet.findings.models import Finding


def findings_save(
    unit: int, source: str, results: Iterable[findings.Finding], *, complete_since: int | None = None
) -> list[Finding]:
    """Create or update a unit's findings, and return the rows that changed, those that ended before those open.

    An open result takes over its condition's open row even if it was raised at another time, so that analysing again
    does not open a second alert. With `complete_since`, `results` holds everything from `source` that is open or ended
    after that time, and any other such row is withdrawn.
    """
    wanted = [_fields(result) for result in {(r.condition, r.raised): r for r in results}.values()]
    relevant = Q(cleared=None) | Q(raised__in={fields["raised"] for fields in wanted})
    since = None if complete_since is None else to_datetime(complete_since)
    if since:
        relevant |= Q(cleared__gt=since)
    unclaimed = {
        (row.condition, row.raised): row
        for row in Finding.objects.filter(relevant, transformer_id=unit, source=source, withdrawn=False)
    }
    matched = [(fields, unclaimed.pop((fields["condition"], fields["raised"]), None)) for fields in wanted]
    still_open = {row.condition: row for row in unclaimed.values() if row.cleared is None}

    changed = []
    for fields, row in matched:
        if fields["cleared"] is None and fields["condition"] in still_open:
            if row:  # late data have joined this earlier episode to the open one
                changed.append(_updated(row, withdrawn=True))
            row = still_open.pop(fields["condition"])
            del unclaimed[row.condition, row.raised]
        if row is None:
            changed.append(Finding(transformer_id=unit, source=source, **fields))
        elif any(getattr(row, name) != value for name, value in fields.items()):
            changed.append(_updated(row, **fields))
    if since:
        now = timezone.now()
        stale = [row for row in unclaimed.values() if row.cleared is None or row.cleared > since]
        changed += [_updated(row, withdrawn=True, cleared=row.cleared or now) for row in stale]

    changed.sort(key=lambda row: (row.cleared is None, row.raised))  # only one row of a condition may be open
    for row in changed:
        row.save()
    record_changes("finding", [(row.id, unit) for row in changed])
    return changed


def _fields(result: findings.Finding) -> dict:
    fields = asdict(result)
    times: dict[str, datetime] = {
        name: to_datetime(fields[name]) for name in ("started", "raised", "cleared") if fields[name] is not None
    }
    return fields | times


def _updated(row: Finding, **fields: object) -> Finding:
    for name, value in fields.items():
        setattr(row, name, value)
    return row
