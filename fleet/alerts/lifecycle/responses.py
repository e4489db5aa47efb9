"""What people do with alerts."""

from collections.abc import Callable, Mapping
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from fleet.accounts.audit import audit
from fleet.alerts.lifecycle.ledger import Ledger, locked
from fleet.alerts.lifecycle.states import LABELS, Event, State
from fleet.alerts.lifecycle.transitions import alert_describe
from fleet.alerts.models import CRITICAL, WARNING, Alert, Maintenance
from fleet.changes.live import announce

LONGEST_COMMENT = 2_000
LONGEST_SHELVING = {WARNING: timedelta(days=7), CRITICAL: timedelta(hours=12)}  # a critical alert: one long shift


class Refused(Exception):
    """The alert's state does not allow this. The message is for the person who tried."""


def alerts_acknowledge(*, seen: Mapping[int, int], actor: object, comment: str = "") -> list[Alert]:
    """Acknowledge alerts, given as id: annunciations, and return them. Any annunciated again since is left waiting.

    Where someone else was quicker, only the comment is added.
    """
    answered = []

    @transaction.atomic
    def acknowledge(ids: set[int], skip_locked: bool) -> set[int]:
        ledger = Ledger()
        alerts = locked(Alert.objects.filter(id__in=ids), skip_locked)
        for alert in alerts:
            if not alert.waiting and comment:
                ledger.note(alert, "Commented", actor, comment)
            elif alert.waiting and alert.annunciations == seen[alert.id]:
                _acknowledge(ledger, alert, actor, comment)
                answered.append(alert)
        ledger.save()
        return {alert.id for alert in alerts}

    # An analysis locks alerts in an order of its own. Waiting for one while holding others could deadlock with it.
    for busy in seen.keys() - acknowledge(set(seen), skip_locked=True):
        acknowledge({busy}, skip_locked=False)
    return answered


def alert_acknowledge(*, alert: Alert, actor: object, comment: str = "", seen: int | None = None) -> Alert:
    """If someone else was quicker, only the comment is added."""

    def change(ledger: Ledger, alert: Alert) -> bool:
        if alert.waiting:
            _acknowledge(ledger, alert, actor, comment)
        elif comment and not alert.set_aside:
            ledger.note(alert, "Commented", actor, comment)
        return not alert.set_aside

    return _respond(alert, change, "acknowledged", seen)


def alert_comment(*, alert: Alert, actor: object, comment: str) -> Alert:
    def change(ledger: Ledger, alert: Alert) -> bool:
        ledger.note(alert, "Commented", actor, comment)
        return True

    return _respond(alert, change, "commented on", None)


def alert_shelve(*, alert: Alert, actor: object, reason: str, duration: timedelta, seen: int | None = None) -> Alert:
    def change(ledger: Ledger, alert: Alert) -> bool:
        longest = LONGEST_SHELVING[alert.severity]
        if duration > longest:
            raise ValidationError(
                f"A {alert.severity} alert can be shelved for up to {longest / timedelta(hours=1):g} h."
            )
        alert.reason, alert.shelved_until = reason, ledger.now + duration
        what = f"Shelved until {timezone.localtime(alert.shelved_until):%Y-%m-%d %H:%M}"
        return ledger.apply(alert, Event.SHELVE, what, actor, reason)

    return _respond(alert, change, "shelved", seen)


def alert_remove(*, alert: Alert, actor: object, reason: str, seen: int | None = None) -> Alert:
    def change(ledger: Ledger, alert: Alert) -> bool:
        alert.reason = reason
        return ledger.apply(alert, Event.REMOVE, "Taken out of service", actor, reason)

    return _respond(alert, change, "taken out of service", seen)


def alert_restore(*, alert: Alert, actor: object, comment: str = "") -> Alert:
    """End its shelving, suppression or time out of service."""
    return _respond(alert, lambda ledger, alert: release(ledger, alert, "Restored", actor, comment), "restored", None)


def release(ledger: Ledger, alert: Alert, what: str, actor: object = "", comment: str = "") -> bool:
    return ledger.apply(alert, Event.RELEASE if alert.active else Event.RELEASE_CLEARED, what, actor, comment)


def _acknowledge(ledger: Ledger, alert: Alert, actor: object, comment: str) -> None:
    alert.acknowledged, alert.acknowledged_by = ledger.now, str(actor)
    ledger.apply(alert, Event.ACKNOWLEDGE, "Acknowledged", actor, comment)
    if alert.active and alert.severity == CRITICAL and alert.finding and alert.finding.severity == WARNING:
        alert.severity = WARNING
        alert_describe(alert, alert.finding)
        ledger.note(alert, "Eased to a warning")


@transaction.atomic
def _respond(alert: Alert, change: Callable[[Ledger, Alert], bool], verb: str, seen: int | None) -> Alert:
    (alert,) = locked(Alert.objects.filter(id=alert.id))
    if seen is not None and seen != alert.annunciations:
        raise Refused(f"The alert has worsened or returned since you saw it, so it was not {verb}. Look at it again.")
    ledger = Ledger()
    if not change(ledger, alert):
        raise Refused(f"The alert is {LABELS[State(alert.state)].lower()}, so it cannot be {verb}.")
    ledger.save()
    return alert


@transaction.atomic
def maintenance_plan(*, window: Maintenance, actor: object) -> None:
    """Store a validated window."""
    window.planned_by = str(actor)
    window.save()
    audit(actor, "planned maintenance", window, starts=window.starts, ends=window.ends, reason=window.reason)
    announce("maintenance", [])


@transaction.atomic
def maintenance_end(*, window: Maintenance, actor: object) -> None:
    """End it now, or cancel it if it has not begun."""
    now = timezone.now()
    if window.ends <= now:
        return
    begun = window.starts <= now
    audit(actor, "ended maintenance" if begun else "cancelled maintenance", window, reason=window.reason)
    if begun:
        window.ends = now
        window.save()
    else:
        window.delete()
    announce("maintenance", [])
