"""What people do with cases. None of it changes an alert, or ends a finding."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from fleet.accounts.audit import audit
from fleet.accounts.models import User
from fleet.accounts.roles import RIGHTS
from fleet.alerts.lifecycle.ledger import locked
from fleet.alerts.lifecycle.responses import Refused
from fleet.alerts.models import CRITICAL, Alert
from fleet.assets.models import Transformer
from fleet.reports.models import Event
from fleet.reports.services import event_record, event_remove
from fleet.work.models import LARGEST_ATTACHMENT, LONGEST_TEXT, Attachment, Case, CaseAlert, Method, Outcome, Task
from fleet.work.ordered_tests import suggested_tests, tasks_follow_reports
from fleet.work.timeline import note

DUE_WITHIN, DUE_IF_CRITICAL = timedelta(days=30), timedelta(days=7)


def possible_owners() -> QuerySet[User]:
    return User.objects.filter(is_active=True, role__in=[role for role, may in RIGHTS.items() if "respond" in may])


@transaction.atomic
def case_open(*, transformer: Transformer, alerts: Sequence[Alert] = (), actor: object, **details: Any) -> Case:
    """`details` are its title, and any of owner, due and work_order. A person owns what they open."""
    within = DUE_IF_CRITICAL if any(alert.severity == CRITICAL for alert in alerts) else DUE_WITHIN
    usual = {"owner": actor if isinstance(actor, User) else None, "due": timezone.localdate() + within}
    case = transformer.cases.create(opened_by=str(actor), **usual | details)
    note(case, "Opened", actor, case.title)
    _link(case, alerts, actor)
    return case


@transaction.atomic
def case_for_alert(*, alert: Alert, actor: object) -> Case:
    """Its open case, so that two people who click at once share one."""
    if not alert.transformer:
        raise Refused("A case is about one transformer, and this alert is not.")
    locked(Alert.objects.filter(id=alert.id))
    return alert.cases.filter(closed=None).first() or case_open(
        transformer=alert.transformer, alerts=[alert], title=alert.title, actor=actor
    )


@transaction.atomic
def case_change(*, case: Case, actor: object, alerts: Sequence[Alert] = (), **details: Any) -> None:
    """Sets the given details, and adds the alerts."""
    _hold(case)
    changes = []
    for name, value in details.items():
        if (before := getattr(case, name)) != value:
            changes.append(f"{name.replace('_', ' ').capitalize()}: {before or 'none'} → {value or 'none'}")
            setattr(case, name, value)
    if changes:
        case.save()
        note(case, "Changed", actor, "\n".join(changes))
    _link(case, alerts, actor)


@transaction.atomic
def case_comment(*, case: Case, comment: str, actor: object) -> None:
    note(case, "Commented", actor, comment)


@transaction.atomic
def case_close(
    *,
    case: Case,
    outcome: str,
    comment: str = "",
    faults: Collection[str] | None = None,
    inspected: date | None = None,
    actor: object,
) -> None:
    """Records the inspection. The faults that it names stand in the unit's condition until they are repaired.

    It replaces the inspection of an earlier closing, whose faults are named again unless `faults` is given.
    """
    _hold(case)
    earlier = case.inspection
    named = earlier.faults if earlier else []
    faults = named if faults is None else faults
    if faults and outcome not in (Outcome.CONFIRMED, Outcome.OTHER_FAULT):
        raise ValidationError({"faults": "This outcome means that the transformer had no fault, so name none."})
    label = Outcome(outcome).label
    if earlier:
        if faults and set(faults) <= set(named):
            inspected = inspected or earlier.date
        event_remove(event=earlier, actor=actor)
    case.inspection = event_record(
        transformer=case.transformer,
        kind=Event.Kind.INSPECTION,
        date=inspected or _day_of_repair(case, faults) or timezone.localdate(),
        faults=faults,
        note=f"Case {case.id}: {label}. {comment}"[:LONGEST_TEXT].strip(),
        actor=actor,
    )
    case.inspection.closes_case = True
    case.inspection.save(update_fields=["closes_case"])
    case.closed, case.closed_by, case.outcome, case.found = timezone.now(), str(actor), outcome, comment
    case.save()
    seen = f"\nFaults: {', '.join(case.inspection.fault_names)}" if faults else ""
    note(case, "Closed", actor, f"{label}. {comment}".strip() + seen)
    for link in case.links.all():
        link.days_ahead = max(0, (case.inspection.date - link.told).days)
        link.save()
    _score(case)


@transaction.atomic
def case_reopen(*, case: Case, comment: str, actor: object) -> None:
    """It leaves the track record. An inspection that found faults stays, lest reopening hide them."""
    _hold(case, closed=True)
    if case.inspection and not case.inspection.faults:
        event_remove(event=case.inspection, actor=actor)
        case.inspection = None
    case.closed, case.closed_by, case.outcome, case.found = None, "", "", ""
    case.save()
    note(case, "Reopened", actor, comment)
    tasks_follow_reports([case.transformer_id])
    _score(case)


@transaction.atomic
def task_add(*, case: Case, text: str, due: date | None = None, actor: object) -> Task:
    """A task that is already waiting is not added twice."""
    _hold(case)
    task = case.tasks.filter(text=text, done=None).first()
    if not task:
        task = case.tasks.create(text=text, due=due)
        note(case, "Task added", actor, text)
    elif due and due != task.due:
        task.due = due
        task.save(update_fields=["due"])
        note(case, "Task moved", actor, f"{text}: now due on {due}")
    return task


@transaction.atomic
def task_set(*, task: Task, done: bool, actor: object) -> None:
    """A test that is reopened is ordered afresh, so the report that completed it cannot do so again."""
    _hold(task.case)
    task.refresh_from_db(from_queryset=Task.objects.select_for_update())
    if done == bool(task.done):
        return
    if done:
        task.done, task.done_by = timezone.now(), str(actor)
    else:
        task.done, task.done_by, task.report, task.created = None, "", None, timezone.now()
    task.save()
    note(task.case, "Task done" if done else "Task reopened", actor, task.text)


@transaction.atomic
def attachment_add(*, case: Case, file: UploadedFile, actor: object) -> Attachment:
    """A closed case takes them too, since a final report often comes late."""
    if (file.size or 0) > LARGEST_ATTACHMENT:
        raise ValidationError({"file": f"The file is larger than {LARGEST_ATTACHMENT // 2**20} MiB."})
    content = file.read()
    attachment = case.attachments.create(name=str(file.name), size=len(content), content=content, added_by=str(actor))
    note(case, "File attached", actor, attachment.name)
    return attachment


@transaction.atomic
def attachment_remove(*, attachment: Attachment, actor: object) -> None:
    audit(actor, "removed an attachment", attachment.case, name=attachment.name)
    note(attachment.case, "File removed", actor, attachment.name)
    attachment.delete()


def _hold(case: Case, closed: bool = False) -> None:
    """Locks it, and reads it as it now stands."""
    case.refresh_from_db(from_queryset=Case.objects.select_for_update(no_key=True))
    if bool(case.closed) != closed:
        raise Refused(f"{case.closed_by} has closed this case. Reopen it first." if case.closed else "It is open.")


def _link(case: Case, alerts: Sequence[Alert], actor: object) -> None:
    if other := next((alert for alert in alerts if alert.transformer_id != case.transformer_id), None):
        raise ValidationError({"alerts": f"Alert {other.id} is not about {case.transformer}."})
    known = set(case.links.values_list("alert", flat=True))
    new = [alert for alert in dict.fromkeys(alerts) if alert.id not in known]
    for alert in new:
        first = alert.history.first()
        is_gas = alert.kind == "report" and alert.finding and "ppm" in alert.finding.evidence
        told = timezone.localdate(first.time if first else alert.annunciated)
        case.links.create(alert=alert, method=Method.LABORATORY if is_gas else alert.kind, told=told)
        note(case, "Alert added", actor, f"{alert.title}. {alert.summary}")
    for test, due in suggested_tests(case, new).items():
        if not case.tasks.filter(text=test, done=None).exists():
            case.tasks.create(text=test, due=due)
            note(case, "Test suggested", comment=test)


def _day_of_repair(case: Case, faults: Collection[str]) -> date | None:
    """An inspection dated after the repair would say that the fault is back."""
    since = min([timezone.localdate(case.opened), *case.links.values_list("told", flat=True)])
    repairs = case.transformer.events.filter(kind=Event.Kind.REPAIR, date__gte=since).order_by("date")
    return next((repair.date for repair in repairs if set(repair.faults) & set(faults)), None)


def _score(case: Case) -> None:
    """An alert counts once in the track record, by the last of its cases to close."""
    for alert in case.links.values_list("alert", flat=True):
        links = CaseAlert.objects.filter(alert=alert)
        links.update(outcome="")
        if last := links.exclude(case__closed=None).select_related("case").order_by("case__closed").last():
            links.filter(id=last.id).update(outcome=last.case.outcome)
