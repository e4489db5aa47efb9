"""A trip forbids energising until it is released: by an engineer, or as history if the unit went back to work."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from diagnostics.bayes.findings import PAGED_WITHIN
from diagnostics.series import to_datetime, to_micros
from fleet.accounts.audit import audit
from fleet.alerts.lifecycle.gathering import NEWS, recently_read
from fleet.alerts.lifecycle.ledger import Ledger, locked
from fleet.alerts.lifecycle.responses import Refused
from fleet.alerts.lifecycle.transitions import alert_clear, alert_describe, alert_raise
from fleet.alerts.models import CRITICAL, Alert, Entry
from fleet.alerts.services import findings_store
from fleet.assets.models import Transformer
from fleet.changes.due import OF_READINGS, mark_due
from fleet.changes.feed import record_changes
from fleet.changes.models import Due
from fleet.findings.condition import condition_of
from fleet.findings.models import Finding, Release, standing_trips
from fleet.telemetry.writing import lock_units

FORGOTTEN = timedelta(days=365)  # for a unit with no readings that could show it in service
BACKFILL_PAUSE = timedelta(minutes=1)  # the readings that show the unit back at work may be about to follow


@transaction.atomic
def trips_release(*, transformer: Transformer, reason: str, actor: object, seen: Collection[int] | None = None) -> None:
    """Release the unit from every trip that stands. `seen` has the ids of the findings that the engineer knows of."""
    lock_units([transformer.id])
    condition = condition_of(transformer.id)
    standing = {trip.id for trip in condition.trips}
    if not standing:
        raise Refused("No trip waits for a release. A colleague may have released it already.")
    for concern in condition.concerns if seen is not None else ():
        if concern.severity == "critical" and concern.id not in (seen or ()):
            raise Refused(f"More has come to light since you looked, so the unit was not released: {concern.title}.")
    trips = list(Finding.objects.filter(id__in=standing))
    # A contact that is never reset would hide the next trip. Once ended, it trips anew with its next reading of 1.
    latched = [trip for trip in trips if trip.cleared is None]
    for trip in latched:
        trip.cleared = to_datetime(trip.evidence["last_over"]) if "last_over" in trip.evidence else trip.raised
    findings_store(latched, latched)
    now = timezone.now()
    Release.objects.bulk_create(Release(trip=trip, time=now, by=str(actor), reason=reason) for trip in trips)
    _tell(transformer, trips, "Unit released", actor, reason)
    audit(actor, "released a tripped unit", transformer, trips=[trip.title for trip in trips], reason=reason)


@transaction.atomic
def release_revoke(*, transformer: Transformer, trips: Collection[int], actor: object) -> None:
    """Take back a release that was a mistake, so that these trips stand again."""
    lock_units([transformer.id])
    released = list(transformer.findings.filter(id__in=trips, release__isnull=False))
    if not released:
        raise Refused("That release has been taken back already.")
    Release.objects.filter(trip__in=released).delete()
    _tell(transformer, released, "Release taken back", actor)
    transformer.findings.filter(id__in=trips, recorded=None).update(recorded=timezone.now())
    if not transformer.retired:
        _announce(max(released, key=lambda trip: trip.raised), "Its release was taken back.")
    audit(actor, "took back a release", transformer, trips=[trip.title for trip in released])


@transaction.atomic(savepoint=False)
def history_release(units: Collection[int] | None = None) -> None:
    """An imported archive holds trips that were dealt with long ago. One that has paged waits for an engineer."""
    now = timezone.now()
    trips = standing_trips().filter(Q(recorded=None) | ~Exists(_pages()), cleared__isnull=False, raised__lt=now - NEWS)
    trips = trips if units is None else trips.filter(transformer__in=units)
    rows: Any = trips.values_list("id", "transformer", "raised", "transformer__progress__status__last_in_service")
    releases, changed = [], []
    for trip, unit, raised, in_service in rows:
        if now - raised > FORGOTTEN if in_service is None else to_datetime(in_service) > raised + NEWS:
            why = "It was in service afterwards." if in_service else "It is over a year old."
            releases.append(Release(trip_id=trip, time=now, reason=f"The trip came with the unit's history. {why}"))
            changed.append((trip, unit))
    Release.objects.bulk_create(releases, ignore_conflicts=True)
    record_changes("finding", changed)
    mark_due("health", {unit for _, unit in changed})


@transaction.atomic
def trips_announce() -> None:
    """Page for each unit's last trip if it stands untold: it came late, or while the unit was retired."""
    now, unit = timezone.now(), OuterRef("transformer")
    later = standing_trips().filter(transformer=unit, raised__gt=OuterRef("raised"))
    pending = Due.objects.filter(topic__in=OF_READINGS, transformer_id=unit, since__lt=to_micros(now - NEWS))
    current = Q(raised__gt=now - timedelta(microseconds=PAGED_WITHIN)) | Exists(
        recently_read().filter(transformer=unit)
    )
    told = _pages().exclude(alert__history__what="Withdrawn")
    untold = standing_trips().filter(
        current, ~Exists(told), ~Exists(later), ~Exists(pending), transformer__retired=False
    )
    due = untold.filter(recorded__lt=now - BACKFILL_PAUSE).select_for_update(of=["self"], no_key=True, skip_locked=True)
    for trip in due:
        _announce(trip, "No engineer has released the unit since.")


def _pages() -> QuerySet[Entry]:
    return Entry.objects.filter(finding=OuterRef("id"), annunciation=True)


def _announce(trip: Finding, why: str) -> None:
    ledger, same = Ledger(), {"transformer": trip.transformer, "condition": trip.condition}
    [alert] = locked(Alert.objects.open().filter(**same)) or [Alert(**same)]
    if alert.id and alert.active and alert.finding != trip:
        return  # the contact has tripped again
    alert_describe(alert, trip)
    alert.summary = f"{alert.summary} {why}"
    alert.severity, alert.raised, alert.pages, alert.mailed = CRITICAL, trip.raised, True, None
    alert_raise(ledger, alert, expected="")
    if trip.cleared:
        alert_clear(ledger, alert, trip.cleared)
    ledger.save()


def _tell(transformer: Transformer, trips: Sequence[Finding], what: str, actor: object, comment: str = "") -> None:
    ledger = Ledger()
    for alert in locked(Alert.objects.filter(finding__in=trips)):
        alert.mailed = None  # nothing is left to escalate, and the next trip is no mere repeat
        ledger.note(alert, what, actor, comment)
    ledger.save()
    record_changes("finding", [(trip.id, transformer.id) for trip in trips])
    mark_due("health", [transformer.id])
