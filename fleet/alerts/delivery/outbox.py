"""Sending what is in the outbox. A row is marked only after the server has taken it: a duplicate beats a miss."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Count, Max, Min, Q
from django.utils import timezone

from fleet.alerts.delivery import chat, email, smtp
from fleet.alerts.delivery.batches import next_batch, queue_follow_ups, record_failure, record_sent
from fleet.alerts.delivery.claims import Claims
from fleet.alerts.delivery.schedule import CRITICAL_PAUSE, follow_clock, is_paused, unsent
from fleet.alerts.models import Delivery, Destination

logger = logging.getLogger(__name__)

# Mail servers limit one client's connections, some to three. A slow conversation stops counting towards that.
AT_ONCE, SLOW = 3, 1.0  # seconds
LOOK_EVERY = 0.5  # seconds


@dataclass(eq=False)
class Attempt:
    batch: list[Delivery]
    outcome: Future[None]
    began: float = field(default_factory=time.monotonic)

    @property
    def recipient(self) -> int:
        return self.batch[0].recipient

    @property
    def age(self) -> float:
        return time.monotonic() - self.began


def mail_send(should_stop: Callable[[], bool] = lambda: False, linger: bool = False) -> None:
    """Send all that is due, or falls due meanwhile. With `linger`, also stay for critical mail that is paused."""
    if not (settings.EMAIL_ENABLED or Destination.objects.exists()):
        return
    with closing(Claims()) as claims:
        sender = Sender(claims)
        while not should_stop():
            try:
                sender.record_ended()
                sender.begin_due()
            except (InterfaceError, OperationalError) as error:
                if not sender.attempts:
                    raise
                # Forgetting the emails that are on their way would send them twice.
                logger.warning("The outbox cannot reach the database: %s", error)
                time.sleep(LOOK_EVERY)
            if not (sender.attempts or (linger and sender.critical_paused)):
                return
            if not connection.in_atomic_block:
                connection.close()  # back to the pool
            sender.wait()


class Sender:
    """Does the database's side of every attempt, so that it alone needs a connection, and only for moments."""

    def __init__(self, claims: Claims) -> None:
        self.claims = claims
        self.attempts: list[Attempt] = []
        self.critical_paused = False

    def wait(self) -> None:
        if self.attempts:
            wait([attempt.outcome for attempt in self.attempts], LOOK_EVERY, FIRST_COMPLETED)
        else:
            time.sleep(LOOK_EVERY)

    def record_ended(self) -> None:
        for attempt in [attempt for attempt in self.attempts if attempt.outcome.done()]:
            if error := attempt.outcome.exception():
                trace = None if isinstance(error, OSError) else error
                logger.warning("Sending to %s failed: %r", attempt.batch[0].to, error, exc_info=trace)
                cause = str(error) if isinstance(error, chat.NotDelivered) else smtp.explain(error)
                record_failure(attempt.batch, cause, refused=smtp.is_refusal(error) or not attempt.batch[0].user)
            else:
                record_sent(attempt.batch)
            self.attempts.remove(attempt)

    def begin_due(self) -> None:
        """Critical alerts go first and letters last; among equals, those whose mail has not been failing."""
        follow_clock()
        queue_follow_ups()
        now, self.critical_paused = timezone.now(), False
        on_their_way = [row.id for attempt in self.attempts for row in attempt.batch]
        due = unsent().filter(due__lte=now).exclude(id__in=on_their_way)
        if not settings.EMAIL_ENABLED:
            due = due.filter(user=None)
        counts = {
            "urgent": Count("id", filter=Q(critical=True)),
            "alerts": Count("alert"),
            "others": Count("id", filter=Q(alert=None)),
        }
        waiting = (
            due.values_list("recipient")
            .annotate(**counts)
            .alias(tries=Max("attempts"), first=Min("id"))
            .order_by("tries", "first")
        )
        for recipient, critical, alerts, others in sorted(waiting, key=lambda one: (not one[1], not one[2])):
            if (recipient > 0 and self._is_server_busy()) or self._is_busy(recipient, critical > 0, alerts > 0):
                continue
            if not others and is_paused(recipient, critical > 0, now):
                self.critical_paused |= critical > 0
            elif self.claims.take(recipient) and (batch := next_batch(recipient, on_their_way, timezone.now())):
                self.attempts.append(Attempt(batch, _begin(batch)))
        self.claims.keep_only({attempt.recipient for attempt in self.attempts})

    def _is_server_busy(self) -> bool:
        """Only email goes through it, so no destination can take an email's turn."""
        return sum(attempt.recipient > 0 and attempt.age < SLOW for attempt in self.attempts) >= AT_ONCE

    def _is_busy(self, recipient: int, critical: bool, alerts: bool) -> bool:
        """No alert waits for a letter, and a critical one does not wait for an earlier message that is slow."""
        own = [attempt for attempt in self.attempts if attempt.recipient == recipient]
        ages = [attempt.age for attempt in own if attempt.batch[0].alert or not alerts]
        return bool(ages) and not (critical and min(ages) > CRITICAL_PAUSE.total_seconds() and len(ages) < AT_ONCE)


def _begin(batch: list[Delivery]) -> Future[None]:
    """Writes the message, and sends it in a thread that never touches the database."""
    outcome: Future[None] = Future()
    to = batch[0].to
    try:
        with transaction.atomic():
            if isinstance(to, Destination):
                send = partial(chat.transmit, to.address, chat.compose(batch))
            else:
                send = partial(smtp.transmit, email.compose(to, batch))
    except (InterfaceError, OperationalError):
        raise
    except Exception as error:  # whatever it is, it must be shown, and must not hold up other people's mail
        outcome.set_exception(error)
    else:
        threading.Thread(target=send, args=[outcome], daemon=True).start()
    return outcome
