"""Plain limits, checked in the transaction that stores the readings. They need no worker and no model."""

import numpy as np
from django.db import transaction
from django.utils import timezone

from diagnostics.load import SAME_TIME
from diagnostics.series import DAWN, to_datetime, to_micros
from fleet.alerts.clocks.dating import AS_STAMPED, Dating, runs_of
from fleet.alerts.clocks.tracking import TOLERANCE
from fleet.alerts.limits.check import Check
from fleet.alerts.limits.findings import HELD, REDATED, SOURCE, STALE, excursion_of, is_news
from fleet.alerts.limits.screening import sensors_to_check, watched_on
from fleet.alerts.limits.watched import Watched
from fleet.findings.models import Finding
from fleet.telemetry import points as pts
from fleet.telemetry.aside import keep_redated, newest_redated
from fleet.telemetry.channels import channel_ids
from fleet.telemetry.conflicts import keep_aside
from fleet.telemetry.points import LIVE, Points
from fleet.telemetry.writing import Written, lock_units


def check_limits(written: Written, dating: Dating = AS_STAMPED) -> None:
    """Call while the units are locked for writing."""
    aside = [part for part in (written.new_conflicts, _keep_at_limits(written)) if len(part)]
    points = pts.join(written.stored, *aside).sorted() if aside else written.stored
    if len(dating.misdated):
        points = points[~dating.is_misdated(points)]
    sensors, ongoing = sensors_to_check(points, written.before)
    if sensors:
        check = Check(ongoing)
        for sensor in sensors:
            _follow(check, sensor, sensor.own(points), sensor.own(written.before), dating)
        check.save()
    if dating.now and len(dating.misdated):
        _check_as_of_arrival(pts.join(_taken_for_history(dating), dating.misdated).sorted(), dating.now)


def _keep_at_limits(written: Written) -> Points:
    """A conflicting value that an alert may rest on is kept, however many its unit has."""
    sensors, _ = sensors_to_check(written.surplus, written.before)
    return keep_aside(pts.join(*(sensor.own(written.surplus) for sensor in sensors))) if sensors else pts.NONE


def _follow(check: Check, sensor: Watched, points: Points, before: Points, dating: Dating) -> None:
    if not len(points):  # currents or power, on a unit with no rating to judge them by
        return
    latest = int(before.time.max(initial=DAWN))
    # Another phase may bring more of the newest time. A date in the future does not make the present late.
    fresh_from = latest if len(sensor.measures) > 1 else latest + 1
    if dating.now and latest > dating.now:
        fresh_from = dating.now - TOLERANCE
    is_fresh = points.time >= fresh_from
    check.fresh(sensor, *sensor.evidence(points[is_fresh], before))
    if not is_fresh.all():
        check.late(sensor, *sensor.evidence(points[~is_fresh]), max(latest, int(points.time.max())))

    finding = check.ongoing(sensor)
    if dating.now and finding and not is_news(finding) and finding.evidence["last_over"] >= points.time.max():
        check.record(sensor, excursion_of(finding), finding, HELD if sensor.unit in dating.catching_up else STALE)


def _check_as_of_arrival(points: Points, now: int) -> None:
    sensors, ongoing = sensors_to_check(points)
    if not sensors:
        return
    earlier = newest_redated({sensor.unit for sensor in sensors if len(sensor.measures) > 1}, now - SAME_TIME)
    points = keep_redated(points[np.isin(points.sensor, [key for sensor in sensors for key in sensor.sensors])], now)
    check = Check(ongoing, REDATED)
    for sensor in sensors:
        check.fresh(sensor, *sensor.evidence(sensor.own(points), sensor.own(earlier)))
    check.save()


def _taken_for_history(dating: Dating) -> Points:
    """The peaks of what a clock sent before it was proven slow, and that paged nobody because it seemed long over."""
    if not dating.just_proven:
        return pts.NONE
    earliest = to_datetime(min(first for first, _ in dating.just_proven.values()))
    ended = Finding.objects.filter(transformer__in=dating.just_proven, source=SOURCE, cleared__gte=earliest)
    missed = []
    for finding in ended.filter(withdrawn=False):
        (first, last), over = dating.just_proven[finding.transformer_id], finding.evidence["last_over"]
        if first <= over <= last and not is_news(finding):
            channel = channel_ids([finding.channel])[finding.channel]
            missed.append((finding.transformer_id, channel, over, finding.evidence["peak"], LIVE))
    return pts.from_rows(missed)


@transaction.atomic
def limits_page_held() -> None:
    """Page for limits that a backfill left exceeded, once its sender has no more to tell."""
    held = Finding.objects.filter(source=SOURCE, cleared=None, evidence__dating=HELD)
    now, units = to_micros(timezone.now()), set(held.values_list("transformer", flat=True))
    units -= {unit for unit, run in runs_of(list(units)).items() if run.is_catching_up(now)}
    if not units:
        return
    lock_units(units)
    check = Check([])
    for finding in held.filter(transformer__in=units):
        [sensor] = watched_on(finding.transformer_id, [finding.channel]).values()
        check.record(sensor, excursion_of(finding), finding, STALE)
    check.save()
