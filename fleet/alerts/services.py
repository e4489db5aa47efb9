"""How the analyses hand over what they found."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from django.db import transaction

from diagnostics import findings
from diagnostics.condition.concerns import subject_of
from diagnostics.series import to_micros
from fleet.alerts.lifecycle.from_findings import alerts_follow
from fleet.alerts.lifecycle.ledger import save_all
from fleet.changes.due import mark_due
from fleet.changes.feed import record_changes
from fleet.findings.models import Finding
from fleet.findings.services import findings_save


@transaction.atomic(savepoint=False)
def findings_report(
    unit: int,
    source: str,
    results: Iterable[findings.Finding],
    *,
    complete_since: int | None = None,
    page: bool | None = None,
    quiet_until: int | None = None,
) -> list[Finding]:
    """Store a unit's findings and keep its alerts in step, in the caller's transaction. Returns those that changed.

    `page` says whether they are news, to be sounded and mailed. By default those raised in the last 24 hours are.
    Those raised up to `quiet_until` page nobody, even when recent readings bear them out.
    """
    changed = findings_save(unit, source, results, complete_since=complete_since)
    _rescore(changed)
    old = [row for row in changed if quiet_until is not None and to_micros(row.raised) <= quiet_until]
    alerts_follow(old, {}, quiet=[unit])
    new = [row for row in changed if row not in old]
    alerts_follow(new, {} if page is None else {finding.id: page for finding in new})
    return changed


def findings_store(
    rows: Sequence[Finding],
    shown: Sequence[Finding],
    is_news: Callable[[Finding], bool] = lambda finding: True,
    additions: Mapping[int, str] | None = None,
    quiet: Collection[int] = (),
) -> None:
    """As `findings_report`, for changed rows of many units. `shown` are those whose change a person could see.

    Nobody is paged about the units in `quiet`.
    """
    save_all(sorted(rows, key=lambda row: row.cleared is None))
    record_changes("finding", [(row.id, row.transformer_id) for row in shown])
    _rescore(shown)
    alerts_follow(shown, {row.id: is_news(row) for row in shown}, additions, quiet)


def _rescore(changed: Iterable[Finding]) -> None:
    """The health score reads the unit's condition."""
    mark_due("health", {row.transformer_id for row in changed if subject_of(row.kind, row.type) == "transformer"})
