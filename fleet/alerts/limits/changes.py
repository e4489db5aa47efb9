"""Limit findings when what they rest on changes: an import is undone, or a limit is moved."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from django.db import transaction
from django.utils import timezone

from diagnostics.series import DAWN, DOOM
from fleet.alerts.lifecycle.ledger import save_all
from fleet.alerts.limits.check import Check, readings_of
from fleet.alerts.limits.findings import SOURCE, excursion_of, levels_of
from fleet.alerts.limits.screening import watched_on
from fleet.alerts.models import CRITICAL
from fleet.assets.limits import Levels, limits_set
from fleet.assets.models import Transformer
from fleet.findings.models import Finding, Release
from fleet.telemetry import points as pts
from fleet.telemetry.aside import newest_redated
from fleet.telemetry.retention import expired_before
from fleet.telemetry.writing import lock_units


@transaction.atomic
def limits_undo(unit: int) -> None:
    """Withdraw the findings that rested on an undone import or a wrong rating, and judge afresh what is left."""
    latest = lock_units([unit])
    findings = list(Finding.objects.filter(transformer=unit, source=SOURCE, withdrawn=False).order_by("started"))
    horizon = expired_before()
    sensors = watched_on(unit, {finding.channel for finding in findings})
    released = set(Release.objects.filter(trip__transformer=unit).values_list("trip", flat=True))
    left, shortened = [], []
    for finding in findings:
        sensor, excursion = sensors[finding.channel], excursion_of(finding)
        span = excursion.began, DOOM if excursion.ended is None else excursion.ended + 1
        lowest = min(sensor.levels.lowest, levels_of(finding).lowest)
        times, values = readings = readings_of(replace(sensor, levels=Levels(lowest)), *span)
        if excursion.began < horizon or excursion.is_borne_out(times, values, lowest):
            continue
        if finding.id in released and (tripped := times[values >= lowest].tolist()):  # a release covers what is left
            ended = excursion.ended if excursion.ended in times else tripped[-1]
            rest = replace(excursion, began=tripped[0], peak_time=tripped[0], last_over=tripped[-1], ended=ended)
            shortened.append((sensor, rest, finding))
        else:
            finding.withdrawn, finding.cleared = True, finding.cleared or timezone.now()
            left.append((finding, readings))
    gone = [finding for finding, _ in left]
    save_all(gone)
    check = Check([finding.id for finding in findings if finding.cleared is None])
    for change in shortened:
        check.record(*change)
    for finding, readings in left:
        sensor = sensors[finding.channel]
        check.late(sensor, *readings, int(sensor.own(latest).time.max(initial=DAWN)), told=finding.severity != CRITICAL)
    check.save(withdrawn=gone)


@transaction.atomic
def limits_change(*, transformer: Transformer, limits: Mapping[str, Levels], actor: object) -> None:
    """Set a unit's own limits, and apply them at once."""
    lock_units([transformer.id])
    limits_apply(transformer.id, limits_set(transformer=transformer, limits=limits, actor=actor))


@transaction.atomic
def limits_apply(unit: int, channels: Iterable[str]) -> None:
    """Judge these channels' newest readings by the limits now in force: an hourly unit's next one is long in coming."""
    latest = pts.join(lock_units([unit]), newest_redated([unit], DAWN)).sorted().newest
    check = Check(Finding.objects.filter(transformer=unit, source=SOURCE, cleared=None).values_list("id", flat=True))
    for sensor in watched_on(unit, channels).values():
        times, values = sensor.evidence(sensor.own(latest))
        finding = check.ongoing(sensor)
        excursion = excursion_of(finding) if finding else None
        if excursion and excursion.peak < sensor.levels.lowest:
            check.record(sensor, excursion.ending(int(times.max(initial=excursion.last_over))), finding)
            continue
        if excursion and excursion.was_critical and excursion.peak < sensor.thresholds()[1].limit:
            check.record(sensor, replace(excursion, critical=False, was_critical=False), finding)
        check.fresh(sensor, times[-1:], values[-1:])
    check.save()
