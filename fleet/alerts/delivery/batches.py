"""What a recipient's next message carries: of all that waits for them, that which is still true and still wanted."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from fleet.alerts.delivery.recipients import Audience, mail_reroute
from fleet.alerts.delivery.schedule import is_paused, retry_wait, unsent
from fleet.alerts.lifecycle.states import State
from fleet.alerts.models import CRITICAL, Alert, Delivery
from fleet.changes.live import announce

Purpose = Delivery.Purpose
NEWS = {Purpose.ALERT, Purpose.ESCALATION}
# Each of these groups has messages of its own, and they go in this order.
GROUPS = [{Purpose.TEST}, NEWS, {Purpose.WITHDRAWAL}, {Purpose.LETTER}]
LETTER_KEEPS = timedelta(days=7)
_CLOSED = Q(alert__state=State.CLOSED)


@transaction.atomic
def next_batch(recipient: int, on_their_way: Collection[int], now: datetime) -> list[Delivery]:
    """Rows that are not yet due ride along with one that is."""
    related = ("user", "destination", "alert__transformer__substation", "alert__substation", "alert__finding")
    waiting = unsent().filter(recipient=recipient).exclude(id__in=on_their_way).select_related(*related).order_by("id")
    rows = _drop_needless(list(waiting))
    for purposes in GROUPS:
        batch = [row for row in rows if row.purpose in purposes]
        due = [row for row in batch if row.due and row.due <= now]
        if due and not due[0].alert:
            return due[:1]
        if due and not is_paused(recipient, any(row.critical for row in due), now):
            return batch
    return []


def _drop_needless(rows: list[Delivery]) -> list[Delivery]:
    audience, by_reason = Audience(), defaultdict(list)
    for row in rows:
        by_reason[_why_needless(row, audience)].append(row)
    wanted = by_reason.pop("", [])
    for reason, dropped in by_reason.items():
        _update(dropped, due=None, error=reason)
        mail_reroute(dropped)
        for row in dropped:
            if row.purpose == Purpose.WITHDRAWAL:  # so what they were told before still stands
                told = Delivery.objects.filter(recipient=row.recipient, alert=row.alert, purpose__in=NEWS)
                told.exclude(sent=None).filter(~_CLOSED).update(standing=True)
    return wanted


def _why_needless(row: Delivery, audience: Audience) -> str:
    if row.user and not (row.user.is_active and row.user.email):
        return "The account is disabled or has no address."
    if not (alert := row.alert):
        return "It was out of date by then." if timezone.now() - row.created > LETTER_KEEPS else ""
    if row.purpose == Purpose.WITHDRAWAL:
        return "" if _is_withdrawn(alert) else "The alert had come back by then."
    if _is_withdrawn(alert):
        return "The alert had been withdrawn by then."
    if alert.transformer and alert.transformer.retired:
        return "The transformer had been retired by then."
    if row.purpose == Purpose.ESCALATION and not (alert.waiting and alert.severity == CRITICAL):
        return "The alert had been answered, or had eased, by then."
    return "" if row.to in audience.of(alert, row.purpose) else "They no longer get such alerts."


def _is_withdrawn(alert: Alert) -> bool:
    return alert.state == State.CLOSED and bool(alert.finding and alert.finding.withdrawn)


def record_sent(batch: Sequence[Delivery]) -> None:
    outcome = {"due": None, "sent": timezone.now(), "attempts": F("attempts") + 1, "refused": False}
    _update(batch, **outcome, address=_address(batch), standing=bool(batch[0].alert), text="")


@transaction.atomic
def record_failure(batch: Sequence[Delivery], cause: str, refused: bool) -> None:
    """Rows that only rode along keep their own time. A test is tried once."""
    now = timezone.now()
    tried = [row for row in batch if row.attempts or (row.due and row.due <= now)] or batch
    retry = None if batch[0].purpose == Purpose.TEST else now + retry_wait(min(row.attempts for row in tried) + 1)
    cause = cause[:500].replace("\0", "")
    _update(tried, due=retry, error=cause, refused=refused, address=_address(batch), attempts=F("attempts") + 1)
    if refused:
        mail_reroute(tried)


@transaction.atomic
def queue_follow_ups() -> None:
    """Whoever was told of an alert is told if it is withdrawn, and again if it then comes back."""
    outdated = Q(_CLOSED, purpose__in=NEWS) | Q(~_CLOSED, purpose=Purpose.WITHDRAWAL)
    standing = Delivery.objects.filter(outdated, standing=True).select_related("alert__finding")
    rows = list(standing.select_for_update(of=["self"], skip_locked=True).order_by("critical"))
    if not rows:
        return
    follow_ups = {
        (
            row.user_id,
            row.destination_id,
            row.alert_id,
            Purpose.WITHDRAWAL if row.purpose in NEWS else Purpose.ALERT,
        ): row.critical
        for row in rows
        if row.purpose not in NEWS or (row.alert and _is_withdrawn(row.alert))
    }
    Delivery.objects.bulk_create(
        Delivery(user_id=user, destination_id=destination, alert_id=alert, purpose=purpose, critical=critical)
        for (user, destination, alert, purpose), critical in follow_ups.items()
    )
    _update(rows, standing=False)


def _address(batch: Sequence[Delivery]) -> str:
    """A destination's is secret."""
    return batch[0].user.email if batch[0].user else ""


def _update(rows: Sequence[Delivery], **outcome: object) -> None:
    Delivery.objects.filter(id__in=[row.id for row in rows]).update(**outcome)
    announce("mail", [])
