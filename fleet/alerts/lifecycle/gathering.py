"""Alerts from data that came late: which recent readings bear out, and how an import's share one email."""

from collections.abc import Callable, Collection, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from diagnostics.series import to_micros
from fleet.alerts.delivery.recipients import mail_queue
from fleet.alerts.models import CRITICAL, WARNING, Alert, AlertQuerySet, Delivery
from fleet.changes.due import OF_READINGS
from fleet.changes.models import Due
from fleet.changes.workers import wake
from fleet.findings.models import Finding
from fleet.telemetry.models import Latest

# However much is left to analyse, an email waits no longer than this.
LONGEST_HOLD = {CRITICAL: timedelta(minutes=1), WARNING: timedelta(minutes=30)}
SMALLEST_EXCESS = 3.0  # K, below which no sensor is ever called hot
NEWS = timedelta(hours=24)  # older data are shown without email or sound
MORE_DATA_COMING: list[Callable[[], bool]] = []  # the layers above add what only they can tell


def mail_gathered(alerts: Sequence[Alert], analysed: Collection[int]) -> None:
    """`analysed` are units that this transaction is finishing with, though they are still marked as due."""
    if not alerts:
        return
    if not (_more_may_follow(analysed) or _held().exists()):
        mail_queue(alerts, Delivery.Purpose.ALERT)
        return
    for severity, hold in LONGEST_HOLD.items():
        mail_queue(
            [alert for alert in alerts if alert.severity == severity], Delivery.Purpose.ALERT, timezone.now() + hold
        )


@transaction.atomic
def release_gathered() -> None:
    """Lets the held mail go, once the analysis has caught up and what it found has been confirmed."""
    if _held().exists() and not _more_may_follow():
        _held().update(due=timezone.now())
        wake("send_mail", "alerts")


def recently_read() -> QuerySet[Latest]:
    return Latest.objects.filter(time__gt=to_micros(timezone.now() - NEWS))


def confirmed(analysed: Collection[int] = ()) -> AlertQuerySet:
    """Silent alerts from old readings, which the analysis has now carried through to today's."""
    silent = Alert.objects.open().filter(pages=False, cleared=None, pages_if_confirmed=True)
    # These stay open for a while after the readings have stopped showing them.
    faded = Finding.objects.filter(Q(type="spike") | Q(evidence__excess__lt=SMALLEST_EXCESS), id=OuterRef("finding"))
    silent = silent.filter(~Exists(faded))
    current = recently_read().filter(transformer=OuterRef("transformer"))
    pending = Due.objects.filter(topic__in=OF_READINGS, transformer_id=OuterRef("transformer"))
    return silent.filter(Exists(current), ~Exists(pending.exclude(transformer_id__in=analysed)))


def _held() -> QuerySet[Delivery]:
    return Delivery.objects.filter(due__gt=timezone.now(), attempts=0, purpose=Delivery.Purpose.ALERT)


def _more_may_follow(analysed: Collection[int] = ()) -> bool:
    """A file is being imported, or reports or old readings wait for analysis. Old marks belong to units that fail."""
    now = timezone.now()
    late = Q(topic="ranking") | Q(topic__in=OF_READINGS, since__lt=to_micros(now - NEWS))
    backlog = Due.objects.filter(late, created__gt=now - LONGEST_HOLD[WARNING]).exclude(transformer_id__in=analysed)
    return backlog.exists() or confirmed(analysed).exists() or any(coming() for coming in MORE_DATA_COMING)
