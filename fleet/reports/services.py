"""Changes to reports, events, limits and links. Each marks the units it touches for ranking."""

import datetime
import hashlib
import json
import uuid
from collections.abc import Collection, Iterable, Mapping

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from diagnostics.bayes.parameters import Links
from diagnostics.reports.limits import LIMITS, VOLTAGE_CLASSES, Pair
from fleet.accounts.audit import audit
from fleet.assets.models import Transformer
from fleet.changes.due import mark_due
from fleet.changes.feed import record_changes
from fleet.changes.live import announce
from fleet.recordings.models import Recording
from fleet.reports.models import Correction, Event, LearnedLinks, LimitOverride, Report

DETAILS = ("date", "time", "compartment", "laboratory", "comment", "review")
FIRST_YEAR = 1900


def digest_of(report: Report, *, timed: bool = True) -> uuid.UUID:
    when = f"{report.date} {report.time}" if timed and report.time else str(report.date)
    values = {name: float(value) + 0.0 for name, value in report.values.items()}  # PostgreSQL keeps no negative zero
    content = json.dumps([when, report.compartment, values, report.qualifiers], sort_keys=True)
    return uuid.UUID(bytes=hashlib.sha256(content.encode()).digest()[:16])


def check_date(date: datetime.date) -> None:
    """A day's grace allows for a sender in a zone ahead of the site's."""
    if date > timezone.localdate() + datetime.timedelta(days=1):
        raise ValidationError(f"{date} is in the future.")
    if date.year < FIRST_YEAR:
        raise ValidationError(f"{date} is before {FIRST_YEAR}. Write the year in full.")


def reports_changed(reports: Collection[Report]) -> None:
    record_changes("report", [(report.id, report.transformer_id) for report in reports])
    _reassess({report.transformer_id for report in reports})


@transaction.atomic
def report_correct(*, report_id: int, reason: str, actor: object, **changed: object) -> Report:
    """Replaces the given attributes, and keeps what they were."""
    report = Report.objects.select_for_update().get(id=report_id)
    before = _as_text(report)
    for name, value in changed.items():
        setattr(report, name, value)
    after = _as_text(report)
    changes = {
        name: [before.get(name, ""), after.get(name, "")]
        for name in before | after
        if before.get(name) != after.get(name)
    }
    if changes:
        report.digest = digest_of(report)
        report.save()
        Correction.objects.create(report=report, actor=str(actor), reason=reason, changes=changes)
        audit(actor, "corrected a report", report, reason=reason, changes=changes)
        reports_changed([report])
    return report


@transaction.atomic
def event_record(
    *,
    transformer: Transformer,
    kind: str,
    date: datetime.date,
    time: datetime.time | None = None,
    faults: Iterable[str] = (),
    same_oil: bool = False,
    note: str = "",
    actor: object,
) -> Event:
    check_date(date)
    faults = sorted(set(faults))
    if kind == Event.Kind.REPAIR and not faults:
        raise ValidationError({"faults": "Say which faults were repaired."})
    if kind in (Event.Kind.DEGASSING, Event.Kind.LIGHTNING) and faults:
        raise ValidationError({"faults": "Only a repair or an inspection names faults."})
    if same_oil and kind != Event.Kind.DEGASSING:
        raise ValidationError({"same_oil": "This applies only to a degassing."})
    event = transformer.events.create(
        kind=kind, date=date, time=time, faults=faults, same_oil=same_oil, note=note, entered_by=str(actor)
    )
    audit(actor, "recorded an event", event, faults=faults, note=note)
    announce("report", [transformer.id])
    _reassess([transformer.id])
    return event


@transaction.atomic
def event_remove(*, event: Event, actor: object) -> None:
    audit(actor, "removed an event", event, faults=event.faults, note=event.note)
    event.delete()
    announce("report", [event.transformer_id])
    _reassess([event.transformer_id])


@transaction.atomic
def limit_set(*, key: str, pairs: Mapping[int, Pair], source: str, actor: object) -> None:
    """Sets one test's limits for every voltage class. A class that is left out returns to its default."""
    limit = LIMITS[key]
    own = {rated: pair for rated, pair in pairs.items() if pair != limit.default(rated)}
    for rated, (near, far) in own.items():
        if far > near if limit.is_minimum else far < near:
            side = "above" if limit.is_minimum else "below"
            raise ValidationError(f"{VOLTAGE_CLASSES[rated]}: the far limit cannot be {side} the limit.")
    if own and not source:
        raise ValidationError({"source": "Say where the new limits come from."})
    LimitOverride.objects.filter(key=key).delete()
    LimitOverride.objects.bulk_create(
        LimitOverride(key=key, voltage_class=rated, limit=near, far=far, source=source)
        for rated, (near, far) in own.items()
    )
    audit(actor, "set test limits", limit.label, source=source, limits={VOLTAGE_CLASSES[r]: p for r, p in own.items()})
    _rerank_fleet()


@transaction.atomic
def links_apply(*, links: Links, cases: int, actor: object) -> None:
    LearnedLinks.objects.create(links=links, cases=cases)
    audit(actor, "applied learned links", "fault ranking", cases=cases)
    _rerank_fleet()


def _rerank_fleet() -> None:
    mark_due("ranking", Transformer.objects.filter(retired=False).values_list("id", flat=True))


def _reassess(units: Collection[int]) -> None:
    mark_due("ranking", units)
    mark_due("health", units)
    faulted = Recording.objects.filter(transformer__in=units, through_fault=True)  # which may be asking for tests
    mark_due("recordings", set(faulted.values_list("transformer", flat=True)))


def _as_text(report: Report) -> dict[str, str]:
    return {name: str(getattr(report, name) or "") for name in DETAILS} | report.written()
