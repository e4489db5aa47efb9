"""Who is told of what."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import TypeAlias

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from fleet.accounts.audit import audit
from fleet.accounts.models import User
from fleet.accounts.roles import can
from fleet.alerts.delivery.schedule import unsent
from fleet.alerts.models import CRITICAL, Alert, Delivery, Destination, Subscription
from fleet.changes.workers import wake

Level = Subscription.Level
Recipient: TypeAlias = User | Destination
Place: TypeAlias = int | str | None  # a substation's id, a region's name in lower case, or everywhere else


def reachable() -> QuerySet[User]:
    return User.objects.filter(is_active=True).exclude(email="") if settings.EMAIL_ENABLED else User.objects.none()


def levels_of(recipient: Recipient) -> dict[Place, str]:
    """Those who can respond get everything until they choose."""
    if isinstance(recipient, Destination):
        return {None: Level.NOTHING, recipient.region.lower() or None: recipient.level}
    chosen = {row.substation_id or row.region.lower() or None: row.level for row in recipient.subscriptions.all()}
    return {None: Level.WARNING if can(recipient, "respond") else Level.NOTHING} | chosen


class Audience:
    def __init__(self) -> None:
        self.levels = {user: levels_of(user) for user in reachable().prefetch_related("subscriptions")}
        self.responders = [user for user in self.levels if can(user, "respond")]

    @cached_property
    def refused(self) -> set[int]:
        return set(unsent().filter(refused=True, destination=None).values_list("recipient", flat=True).distinct())

    @cached_property
    def destinations(self) -> dict[Destination, dict[Place, str]]:
        return {destination: levels_of(destination) for destination in Destination.objects.defer("address")}

    def of(self, alert: Alert, purpose: str) -> list[Recipient]:
        """Its subscribers. All who could acknowledge it get an escalation, and a critical alert that none would get."""
        subscribers = [user for user, levels in self.levels.items() if _covers(levels, alert)]
        answerable = any(can(user, "respond") and user.id not in self.refused for user in subscribers)
        if purpose == Delivery.Purpose.ESCALATION or (alert.severity == CRITICAL and not answerable):
            subscribers = list(dict.fromkeys(subscribers + self.responders))
        return [*subscribers, *(one for one, levels in self.destinations.items() if _covers(levels, alert))]

    def for_any_critical(self) -> list[User]:
        """Those who can be counted on for a critical alert, wherever it is."""
        everywhere = [user for user, levels in self.levels.items() if Level.NOTHING not in levels.values()]
        return list(dict.fromkeys(self.responders + everywhere))


def _covers(levels: Mapping[Place, str], alert: Alert) -> bool:
    wanted = {Level.WARNING, Level.CRITICAL} if alert.severity == CRITICAL else {Level.WARNING}
    if alert.transformer_id is None and alert.substation_id is None:  # the whole fleet's feed concerns every substation
        return not wanted.isdisjoint(levels.values())
    places = (alert.place.id, alert.place.region.lower(), None) if alert.place else (None,)
    return next(levels[place] for place in places if place in levels) in wanted


def mail_queue(alerts: Sequence[Alert], purpose: Delivery.Purpose, due: datetime | None = None) -> None:
    """Fill the outbox, in the transaction that changed the alerts.

    Rows that are `due` later wait until then, unless they can share an email that is going anyway.
    """
    real = [alert for alert in alerts if not alert.simulated]
    if not real:
        return
    audience, due = Audience(), due or timezone.now()
    _queue([(to, alert) for alert in real for to in audience.of(alert, purpose)], purpose, due)


def mail_reroute(undelivered: Sequence[Delivery]) -> None:
    """Pass the unanswered critical alerts among these to the people who must now get them instead."""
    alerts = {row.alert for row in undelivered if row.alert and row.alert.waiting and row.alert.severity == CRITICAL}
    if not alerts:
        return
    audience, purpose = Audience(), Delivery.Purpose.ALERT
    told_or_waiting = Q(due__isnull=False) | Q(sent__gte=F("alert__mailed"))
    queued = set(Delivery.objects.filter(told_or_waiting, alert__in=alerts).values_list("user", "alert"))
    wanted = [(user, alert) for alert in alerts for user in audience.of(alert, purpose) if isinstance(user, User)]
    _queue([(user, alert) for user, alert in wanted if (user.id, alert.id) not in queued], purpose, timezone.now())


def _queue(pairs: Sequence[tuple[Recipient, Alert]], purpose: Delivery.Purpose, due: datetime) -> None:
    _post(
        [
            Delivery(**_key(to), alert_id=alert.id, purpose=purpose, critical=alert.severity == CRITICAL, due=due)
            for to, alert in pairs
        ]
    )


def _key(recipient: Recipient) -> dict[str, int]:
    return {"user_id" if isinstance(recipient, User) else "destination_id": recipient.id}


def _post(deliveries: Sequence[Delivery]) -> None:
    if deliveries:
        Delivery.objects.bulk_create(deliveries, batch_size=2_000)
        wake("send_mail", "alerts")


@transaction.atomic
def mail_test(*, to: Recipient) -> None:
    """It takes the same way as an alert, so it tests the worker too."""
    _post([Delivery(**_key(to), purpose=Delivery.Purpose.TEST)])


@transaction.atomic
def mail_letter(users: Iterable[User], subject: str, text: str) -> None:
    """A plain-text email of its own to each who can be reached. It goes after their alerts, and pauses none."""
    people = reachable().filter(id__in=[user.id for user in users])
    _post([Delivery(user=user, purpose=Delivery.Purpose.LETTER, subject=subject, text=text) for user in people])


@transaction.atomic
def subscriptions_set(*, user: User, address: str, levels: Mapping[Place, str]) -> None:
    user.email = address
    user.save(update_fields=["email"])
    user.subscriptions.all().delete()
    Subscription.objects.bulk_create(
        Subscription(user=user, level=level, **{"region" if isinstance(place, str) else "substation_id": place})
        for place, level in levels.items()
    )
    chosen = {str(place or "everywhere"): level for place, level in levels.items()}
    audit(user, "changed email alerts", user, address=address, levels=chosen)
