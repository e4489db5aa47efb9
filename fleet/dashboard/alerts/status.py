"""What the alert bar shows: the alerts that stand, and anything that could keep one from arriving."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Max, Q
from django.utils import timezone

from diagnostics.series import to_micros
from fleet.alerts.delivery.recipients import Audience
from fleet.alerts.delivery.schedule import PAUSES, unsent
from fleet.alerts.lifecycle.gathering import NEWS
from fleet.alerts.lifecycle.states import SET_ASIDE, SHOWN, WAITING
from fleet.alerts.models import CRITICAL, WARNING, Alert
from fleet.analysis import backlog
from fleet.assets.models import Transformer
from fleet.changes.workers import stopped_workers
from fleet.findings.condition import BEHIND, forbidden_units

OVERDUE = PAUSES[-1] + timedelta(minutes=2)
COUNTS = {
    "critical": Count("id", filter=Q(state__in=SHOWN, severity=CRITICAL)),
    "warning": Count("id", filter=Q(state__in=SHOWN, severity=WARNING)),
    "waiting": Count("id", filter=Q(state__in=WAITING)),
    "set_aside": Count("id", filter=Q(state__in=SET_ASIDE)),
}
WORKER_DUTIES = {
    "alerts": "no email is sent and no silence is noticed",
    "analysis": "nothing is being diagnosed",
    "imports": "imports are waiting",
}


@dataclass(frozen=True)
class Lag:
    since: datetime
    history_only: bool  # as during a large import: recent data go first, and are not held up


@dataclass(frozen=True)
class Status:
    counts: dict[str, int]  # critical, warning, waiting, set_aside
    first: Alert | None  # the most urgent that is not acknowledged
    sounding: str  # the highest severity that should be heard, if any
    annunciated: float  # when the newest of those was, in seconds
    stopped: list[str]  # what stopped workers leave undone
    lag: Lag | None  # of an analysis worker that is alive
    failing: list[Transformer]  # the first few whose analysis fails
    forbidden: int  # units that must not be energised, whatever has been done with their alerts
    mail_trouble: str  # "off", "nobody", "failing" or nothing
    destination_fails: bool  # a chat or a webhook


def current_status() -> Status:
    audible = Q(state__in=WAITING, pages=True)
    counts = Alert.objects.open().aggregate(
        **COUNTS,
        audible_critical=Count("id", filter=audible & Q(severity=CRITICAL)),
        newest=Max("annunciated", filter=audible),
    )
    newest, audible_critical = counts.pop("newest"), counts.pop("audible_critical")
    stopped = stopped_workers()
    return Status(
        counts=counts,
        first=Alert.objects.waiting().by_urgency().with_places().first(),
        sounding=CRITICAL if audible_critical else WARNING if newest else "",
        annunciated=newest.timestamp() if newest else 0,
        stopped=[WORKER_DUTIES[queue] for queue in stopped],
        lag=None if "analysis" in stopped else _lag(),
        failing=list(backlog.failing_units()[:6]),
        forbidden=forbidden_units().count(),
        mail_trouble=mail_trouble(),
        destination_fails=unsent().filter(user=None, attempts__gt=0).exists(),
    )


def _lag() -> Lag | None:
    now, waiting = timezone.now(), backlog.waiting()
    oldest = backlog.waiting_since(waiting)
    if not oldest or now - oldest < BEHIND:
        return None
    recent = backlog.waiting_since(waiting.exclude(since__lt=to_micros(oldest - NEWS)))
    return Lag(recent, False) if recent and now - recent >= BEHIND else Lag(oldest, True)


def mail_trouble() -> str:
    """An address that is refused is the whole site's trouble only when no other is left for critical alerts."""
    if not settings.EMAIL_ENABLED:
        return "off"
    if unsent().filter(~Q(error="") | Q(due__lt=timezone.now() - OVERDUE), refused=False).exists():
        return "failing"
    audience = Audience()
    people = {user.id for user in audience.for_any_critical()}
    if not people:
        return "nobody"
    return "failing" if people <= audience.refused else ""
