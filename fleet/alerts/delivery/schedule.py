"""When a recipient's next message may go: the pauses that gather alerts, and the waits between tries."""

from datetime import datetime, timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from fleet.alerts.lifecycle.states import WAITING
from fleet.alerts.models import Delivery

# The pause before a person's next email of warnings, by how many emails they have had lately.
PAUSES = [timedelta(seconds=seconds) for seconds in (0, 5, 30, 120, 300)]
LATELY = timedelta(minutes=30)
CRITICAL_PAUSE = timedelta(seconds=5)
# Someone with this many recent critical emails, all unanswered, is helped by one more a minute and buried by twelve.
FLOOD, FLOOD_PAUSE = 20, timedelta(minutes=1)
FIRST_RETRY, LONGEST_RETRY = timedelta(seconds=4), timedelta(minutes=2)


def unsent() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due__isnull=False)


def is_paused(recipient: int, critical: bool, now: datetime) -> bool:
    """Only emails about critical alerts can delay another."""
    lately = Delivery.objects.filter(recipient=recipient, sent__range=(now - LATELY, now)).exclude(alert=None)
    emails = (lately.filter(critical=True) if critical else lately).values_list("sent", flat=True).distinct()
    times = [sent for sent in emails if sent]
    if not times:
        return False
    if not critical:
        pause = PAUSES[min(len(times), len(PAUSES) - 1)]
    elif len(times) >= FLOOD and emails.filter(alert__state__in=WAITING).count() >= FLOOD:
        pause = FLOOD_PAUSE
    else:
        pause = CRITICAL_PAUSE
    return now < max(times) + pause


def retry_wait(attempts: int) -> timedelta:
    return min(LONGEST_RETRY, FIRST_RETRY * 2 ** min(attempts - 1, 10))


def follow_clock() -> None:
    """Bring forward the rows whose times show that the clock has stepped back since they were written."""
    now = timezone.now()
    later = unsent().filter(due__gt=now)
    later.filter(attempts=0, created__gt=now).update(due=now + (F("due") - F("created")), created=now)
    for attempts in set(later.filter(attempts__gt=0).values_list("attempts", flat=True)):
        later.filter(attempts=attempts, due__gt=now + retry_wait(attempts)).update(due=now)


def mail_retry() -> None:
    """Try again now what has failed, without waiting for the back-off."""
    unsent().filter(attempts__gt=0).update(due=timezone.now())
