"""Keeps a unit's open findings, and notes each one that is raised, changed or cleared."""

from dataclasses import replace
from typing import Any

from diagnostics.findings import Finding
from diagnostics.series import HOUR, MINUTE


def duration(span: float) -> str:
    """A span of microseconds, in words."""
    if span < 1.5 * MINUTE:
        return "a minute" if span > MINUTE / 2 else "a moment"
    if span < 2 * HOUR:
        return f"{span / MINUTE:.0f} minutes"
    return f"{span / HOUR:.0f} hours" if span < 72 * HOUR else f"{span / HOUR / 24:.0f} days"


class Ledger:
    def __init__(self, open_findings: dict[str, Finding]) -> None:
        self.open = open_findings
        self._touched: dict[tuple[str, int], Finding] = {}

    def report(self, finding: Finding) -> None:
        """Raise `finding`, or let it restate the open episode of its condition."""
        if earlier := self.open.get(finding.condition):
            finding = replace(finding, raised=earlier.raised, started=min(earlier.started, finding.started))
        if finding != earlier:
            self.open[finding.condition] = self._touched[finding.condition, finding.raised] = finding

    def amend(self, condition: str, **changes: Any) -> None:
        """Change fields of the open finding."""
        self.report(replace(self.open[condition], **changes))

    def clear(self, condition: str, time: int) -> None:
        """End the finding, if it is open."""
        if finding := self.open.pop(condition, None):
            self._touched[condition, finding.raised] = replace(finding, cleared=time)

    def changes(self) -> list[Finding]:
        """Each episode that was touched, as it now stands."""
        return list(self._touched.values())
