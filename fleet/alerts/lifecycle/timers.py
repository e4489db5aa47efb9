"""Ends shelving and suppression, and escalates unanswered alerts. Any that is locked waits for the next round."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef

from fleet.alerts.delivery.recipients import mail_queue
from fleet.alerts.lifecycle.from_findings import alerts_follow
from fleet.alerts.lifecycle.gathering import confirmed, release_gathered
from fleet.alerts.lifecycle.ledger import Ledger, locked
from fleet.alerts.lifecycle.overlap import restates_a_limit
from fleet.alerts.lifecycle.responses import release
from fleet.alerts.lifecycle.states import State
from fleet.alerts.lifecycle.transitions import alert_dismiss, alert_renew
from fleet.alerts.maintenance import Expectations
from fleet.alerts.models import CRITICAL, SEVERITIES, Alert, Delivery
from fleet.alerts.trips import history_release, trips_announce
from fleet.findings.models import Finding

ESCALATE_AFTER = timedelta(minutes=15)


def alerts_tend() -> None:
    for job in (_end_shelving, _end_suppression, _page_confirmed, _escalate, _close_retired):
        with transaction.atomic():
            ledger = Ledger()
            job(ledger)
            ledger.save()
    _raise_unheard()
    history_release()
    trips_announce()
    release_gathered()


def _end_shelving(ledger: Ledger) -> None:
    for alert in locked(Alert.objects.open().filter(shelved_until__lte=ledger.now), skip_locked=True):
        release(ledger, alert, "Shelving expired")


def _end_suppression(ledger: Ledger) -> None:
    suppressed = Alert.objects.open().filter(state=State.SUPPRESSED)
    alerts = list(suppressed.with_places())
    if not alerts:
        return
    expectations = Expectations([alert.transformer for alert in alerts if alert.transformer])
    due = [alert.id for alert in alerts if not expectations.reason(alert)]
    for alert in locked(suppressed.filter(id__in=due), skip_locked=True):
        release(ledger, alert, "Suppression ended")


def _page_confirmed(ledger: Ledger) -> None:
    for alert in locked(confirmed(), skip_locked=True):
        ledger.gather(alert)
        alert_renew(ledger, alert)


def _escalate(ledger: Ledger) -> None:
    unanswered = Alert.objects.waiting().filter(severity=CRITICAL, escalated=None)
    alerts = locked(unanswered.filter(mailed__lte=ledger.now - ESCALATE_AFTER), skip_locked=True)
    for alert in alerts:
        alert.escalated = ledger.now
        ledger.note(alert, "Escalated", comment=f"Unacknowledged for {ESCALATE_AFTER.seconds // 60} minutes.")
    mail_queue(alerts, Delivery.Purpose.ESCALATION)


def _close_retired(ledger: Ledger) -> None:
    for alert in locked(Alert.objects.open().filter(transformer__retired=True), skip_locked=True):
        alert_dismiss(ledger, alert, "The transformer was retired.")


@transaction.atomic
def _raise_unheard() -> None:
    """Open findings with no alert: the unit is watched again, or they outlasted the limit that spoke for them."""
    present = Alert.objects.open().filter(cleared=None)
    its_alert = present.filter(transformer=OuterRef("transformer"), condition=OuterRef("condition"))
    alerting = Finding.objects.filter(cleared=None, severity__in=SEVERITIES, transformer__retired=False)
    unheard = alerting.filter(~Exists(its_alert), ~restates_a_limit())
    alerts_follow(list(unheard.select_for_update(of=["self"], no_key=True, skip_locked=True)), {})
