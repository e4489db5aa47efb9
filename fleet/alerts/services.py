from collections.abc import Iterable

from diagnostics import findings
from fleet.findings.services import findings_save


def findings_report(
    unit: int,
    source: str,
    results: Iterable[findings.Finding],
    *,
    complete_since: int | None = None,
    page: bool | None = None,
) -> None:
    """Store a unit's findings and keep its alerts in step, in the caller's transaction."""
    findings_save(unit, source, results, complete_since=complete_since)
