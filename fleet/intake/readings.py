"""Readings from any source: validated, stored, checked against the limits and marked for analysis, all at once."""

import math
import time
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import numpy as np
from django.db import OperationalError, connection, transaction
from django.utils import timezone
from psycopg.errors import LockNotAvailable

from diagnostics.series import DAY, to_micros
from fleet.accounts.audit import audit
from fleet.alerts.clocks.dating import AS_STAMPED, check_clocks
from fleet.alerts.limits.arrivals import check_limits
from fleet.alerts.limits.changes import limits_undo
from fleet.assets.models import Sensor
from fleet.changes.due import mark_due, mark_series
from fleet.changes.live import announce
from fleet.changes.sql import fetch
from fleet.formats.records import Readings, Refusal
from fleet.intake.validation import Validator, has_possible_time, is_unattended
from fleet.telemetry import points as pts
from fleet.telemetry import undoing
from fleet.telemetry.channels import channel_ids
from fleet.telemetry.models import Qualifier
from fleet.telemetry.points import LIVE, Points
from fleet.telemetry.writing import Written, lock_free_units, mark_live, write

MOST_REFUSALS_LISTED = 10_000
ONE_DROP = timedelta(minutes=5)  # files that reach the inbox this close together set no rhythm
PATIENCE = 20  # seconds that live readings wait for a unit which another writer holds
LONGEST_PAUSE = 0.1  # seconds between tries at such a unit
LOCK_WAIT = "100ms"  # for anything else of a unit's, such as an alert, after which the other units go ahead without it


@dataclass
class Receipt:
    """The counts are of values, but for `refused_count`."""

    stored: int = 0
    repeated: int = 0  # already stored
    conflicting: int = 0  # differ from the stored value
    refused: list[Refusal] = field(default_factory=list)
    refused_count: int = 0

    @property
    def accepted(self) -> int:
        return self.stored + self.repeated + self.conflicting

    def __add__(self, other: "Receipt") -> "Receipt":
        total = Receipt(**{name: value + getattr(other, name) for name, value in vars(self).items()})
        return replace(total, refused=total.refused[:MOST_REFUSALS_LISTED])


def readings_accept(readings: Readings, *, source: int = LIVE) -> Receipt:
    """Store the valid values."""
    points, refused = Validator(source, new_channels=False)(readings)
    return Receipt(refused=refused, refused_count=len(refused)) + points_accept(points, PATIENCE)


def points_accept(points: Points, patience: float = math.inf) -> Receipt:
    """Units that another writer holds are stored after the others, and awaited without a database connection."""
    receipt, points, began = Receipt(), points.sorted(), time.monotonic()
    while len(points):
        commits, points = points_offer(points)
        for written in commits:
            receipt += Receipt(len(written.stored), len(written.repeated), len(written.conflicting))
        if len(points):
            if (waited := time.monotonic() - began) > patience:
                raise OperationalError("Another writer holds a transformer for too long.")
            if waited > LONGEST_PAUSE and not connection.in_atomic_block:
                connection.close()
            time.sleep(min(waited / 4, LONGEST_PAUSE))
    return receipt


def points_offer(points: Points) -> tuple[list[Written], Points]:
    """Commit the sorted points of the units that are free now. Returns what was written, and the others' points."""
    units, outermost = points.unit_spans[0], not connection.in_atomic_block
    try:
        with transaction.atomic():
            if outermost:
                fetch("SELECT set_config('lock_timeout', %s, true)", LOCK_WAIT, prepare=True)
            latest, held = lock_free_units(units)
            if not len(held):
                return [_store(points, latest)], pts.NONE
            is_held = np.isin(points.unit, held)
            return [] if is_held.all() else [_store(points[~is_held], latest)], points[is_held]
    except OperationalError as error:
        if not isinstance(error.__cause__, LockNotAvailable):
            raise
    if len(units) == 1:
        return [], points
    middle = points.unit_places[0][len(units) // 2]
    (first, first_left), (second, second_left) = points_offer(points[:middle]), points_offer(points[middle:])
    return first + second, pts.join(first_left, second_left)


def _store(points: Points, latest: Points) -> Written:
    written = write(points[has_possible_time(points.time)], latest)
    _add_sensors(written.first_use)
    unattended = is_unattended(int(points.source[0]))
    if unattended and points.source[0] != LIVE:  # the inbox's files are a feed, whose silence must be noticed
        senders, _, newest = points.unit_spans
        mark_live(senders[newest > to_micros(timezone.now()) - DAY].tolist(), together=ONE_DROP)
    check_limits(written, check_clocks(points) if unattended else AS_STAMPED)
    if len(written.stored):
        units, earliest, _ = written.stored.unit_spans
        announce("readings", units.tolist())
        mark_series(units, earliest)
    return written


def readings_undo(source: int) -> int:
    """Remove the values that only this import brought, and return their count. It can be repeated if interrupted."""
    total = 0
    for unit in undoing.units_of(source):
        with transaction.atomic():
            removed, since = undoing.unwrite(unit, source)
            _judge_again(unit, since)
        total += removed
    Qualifier.objects.filter(source=source).delete()
    return total


def live_readings_count(*, sensor: Sensor, start: datetime, end: datetime) -> int:
    return undoing.count_live(*_place(sensor, start, end))


@transaction.atomic
def live_readings_remove(*, sensor: Sensor, start: datetime, end: datetime, reason: str, actor: object) -> int:
    """Remove what a sensor was sent in error, as by a point with the wrong unit or scale. Imported values stay."""
    removed = undoing.unwrite_live(*_place(sensor, start, end))
    _judge_again(sensor.transformer_id, to_micros(start))
    span = {"start": start.isoformat(), "end": end.isoformat()}
    audit(actor, "removed readings", sensor.transformer, channel=sensor.channel, count=removed, reason=reason, **span)
    return removed


def _place(sensor: Sensor, start: datetime, end: datetime) -> tuple[int, int, int, int]:
    return sensor.transformer_id, channel_ids([sensor.channel])[sensor.channel], to_micros(start), to_micros(end)


def _judge_again(unit: int, since: int) -> None:
    limits_undo(unit)
    mark_due("series", {unit: since})
    announce("readings", [unit])


def _add_sensors(first_use: Points) -> None:
    if len(first_use):
        fetch(
            """INSERT INTO assets_sensor (transformer_id, channel, label, unit, tag)
            SELECT new.unit, name, '', '', '' FROM unnest(%b::int[], %b::int[]) AS new(unit, id)
            JOIN telemetry_channel USING (id) ON CONFLICT DO NOTHING""",
            *(first_use.unit, first_use.channel),
        )
