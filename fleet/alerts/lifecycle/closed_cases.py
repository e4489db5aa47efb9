"""Closing a case neither raises an alert nor clears one: whoever found the fault is dealing with it."""

from collections.abc import Sequence

from fleet.alerts.lifecycle.ledger import Ledger
from fleet.alerts.lifecycle.transitions import alert_describe
from fleet.alerts.models import Alert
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


def alerts_pass_to_faults(
    ledger: Ledger, alerts: dict[tuple[int | None, str], Alert], findings: Sequence[Finding]
) -> None:
    """The ranking's severity moves from a test result to the fault once that is named, so the result's alert does too.

    `alerts` are the open ones, by unit and condition.
    """
    notes = {one.id for one in findings if one.kind == "report" and one.severity == "info" and not one.cleared}
    for fault in (one for one in findings if one.type == "confirmed_fault" and not one.cleared):
        unit = fault.transformer_id
        eased = [
            one for one in alerts.values() if one.transformer_id == unit and one.finding_id in notes and one.active
        ]
        if eased and (unit, fault.condition) not in alerts and follows_from_a_closing(fault):
            alert = alerts[unit, fault.condition] = alerts.pop((unit, eased[0].condition))
            alert.condition = fault.condition
            alert_describe(alert, fault)
            ledger.note(alert, "Put down to the fault that was found", comment=fault.summary)
