"""An online moisture probe's alert, as evidence for the ranking."""

from diagnostics.findings import Finding
from diagnostics.oil import probe
from diagnostics.reports.codes import FAR
from diagnostics.reports.gas_samples import MONITOR
from diagnostics.reports.symptoms import Result


def probe_result(finding: Finding) -> Result | None:
    """Unlike gas, water counts only while it is there."""
    if finding.type != probe.TYPE or finding.cleared is not None:
        return None
    return Result(MONITOR, "m5", FAR, finding.raised, f"Online probe: {finding.summary.rstrip('.')}")
