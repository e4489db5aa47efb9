"""What an inspection shows raises no alert if it closed a case: whoever found the fault is dealing with it."""

from fleet.findings.models import Finding
from fleet.reports.models import Event, Report


def follows_from_a_closing(finding: Finding) -> bool:
    """It is the fault that was named, or a note from before whose results are graver only in that light."""
    if finding.kind != "report":
        return False
    unit = finding.transformer_id
    inspections = Event.objects.filter(transformer=unit, kind=Event.Kind.INSPECTION).exclude(faults=[])
    if finding.type == "confirmed_fault":
        return not inspections.filter(date__gte=finding.started.date(), closes_case=False).exists()
    if finding.evidence.get("own_severity") != "info" or not finding.recorded:
        return False
    last = inspections.order_by("entered").last()
    if not (last and last.closes_case and finding.recorded < last.entered):
        return False
    reports = Report.objects.filter(transformer=unit)
    return not (reports.filter(entered__gt=last.entered) | reports.filter(corrections__time__gt=last.entered)).exists()
