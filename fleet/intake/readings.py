"""Readings from any source: validated, stored, checked against the limits and marked for analysis, all at once."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from diagnostics.channels import CHANNELS, describe
from diagnostics.series import MINUTE, Mask, to_micros
from fleet.alerts.limits import check_limits, limits_undo
from fleet.assets.models import Sensor, valid_channel
from fleet.assets.selectors import transformer_ids
from fleet.changes.due import mark_due
from fleet.changes.live import announce
from fleet.changes.sql import fetch
from fleet.formats.records import Readings, Refusal
from fleet.telemetry import points as pts
from fleet.telemetry import undoing
from fleet.telemetry.channels import channel_ids
from fleet.telemetry.points import LIVE
from fleet.telemetry.writing import write

CLOCK_TOLERANCE = 15 * MINUTE
EARLIEST = to_micros(datetime(1971, 1, 1, tzinfo=UTC))  # 1970 is what a device says when its clock was never set
LARGEST_VALUE = 1e15
MOST_REFUSALS_LISTED = 10_000


@dataclass
class Receipt:
    """The counts are of values, but for `refused_count`."""

    stored: int = 0
    repeated: int = 0  # already stored
    conflicting: int = 0  # differ from the stored value; kept aside
    refused: list[Refusal] = field(default_factory=list)
    refused_count: int = 0

    @property
    def accepted(self) -> int:
        return self.stored + self.repeated + self.conflicting

    def __add__(self, other: "Receipt") -> "Receipt":
        total = Receipt(**{name: value + getattr(other, name) for name, value in vars(self).items()})
        return replace(total, refused=total.refused[:MOST_REFUSALS_LISTED])


def readings_accept(readings: Readings, *, source: int = LIVE, new_channels: bool = False) -> Receipt:
    """Store the valid values. With `new_channels`, a channel that is not standard needs no sensor beforehand."""
    ids = transformer_ids(readings.codes)
    unit = np.array([ids.get(code, 0) for code in readings.codes], np.int32)[readings.unit]
    valid, refusals = _validate(readings, unit, new_channels)
    refused = sorted({*readings.refused, *refusals}, key=lambda refusal: (refusal.row, refusal.field))
    receipt = Receipt(refused=refused[:MOST_REFUSALS_LISTED], refused_count=len(refused))
    if not valid.any():
        return receipt

    numbers = channel_ids(readings.channels[index] for index in np.flatnonzero(np.bincount(readings.channel[valid])))
    channel = np.array([numbers.get(name, 0) for name in readings.channels], np.int32)[readings.channel]
    with transaction.atomic():
        written = write(pts.pick(pts.make(unit, channel, readings.time, readings.value, source), valid))
        _add_sensors(written.first_use)
        check_limits(written)
        if len(written.stored):
            units, earliest, _ = (column.tolist() for column in pts.unit_spans(written.stored))
            mark_due("series", dict(zip(units, earliest, strict=True)))
            announce("readings", units)
    return replace(receipt, stored=len(written.stored), repeated=written.repeated, conflicting=written.conflicting)


def readings_undo(source: int) -> int:
    """Remove the values that only this import brought, and return their count. It can be repeated if interrupted."""
    total = 0
    for unit in undoing.units_of(source):
        with transaction.atomic():
            removed, since = undoing.unwrite(unit, source)
            limits_undo(unit)
            mark_due("series", {unit: since})
            announce("readings", [unit])
        total += removed
    return total


def _validate(readings: Readings, unit: np.ndarray, new_channels: bool) -> tuple[Mask, list[Refusal]]:
    valid = np.ones(len(readings), bool)
    refusals: list[Refusal] = []

    def refuse(bad: Mask, field: str, cause: str) -> None:
        refusals.extend(Refusal(row, field, cause) for row in np.unique(readings.row[bad & valid]).tolist())
        valid[bad] = False

    unknown = np.flatnonzero(unit == 0)
    for row, code in set(zip(readings.row[unknown].tolist(), readings.unit[unknown].tolist(), strict=True)):
        refusals.append(Refusal(row, "transformer", f"No transformer has the code {readings.codes[code][:80]!r}."))
    valid[unknown] = False

    horizon = to_micros(timezone.now()) + CLOCK_TOLERANCE
    refuse(readings.time > horizon, "time", "The time is in the future. Check the sender's clock and time zone.")
    refuse(readings.time < EARLIEST, "time", "The time is before 1971. Check the sender's clock.")
    huge = np.abs(readings.value) > LARGEST_VALUE
    for index in np.unique(readings.channel[huge]).tolist():
        refuse(huge & (readings.channel == index), readings.channels[index], "No instrument reads so large a value.")

    for index, name in enumerate(readings.channels):
        if describe(name).group == "state":
            odd = (readings.channel == index) & (readings.value != 0) & (readings.value != 1)
            refuse(odd, name, "A state must be 0 or 1.")
        elif name not in CHANNELS:
            here = readings.channel == index
            try:
                valid_channel(name)
            except ValidationError as error:
                refuse(here, name[:80], error.messages[0])
                continue
            if not new_channels:
                fitted = Sensor.objects.filter(channel=name).values_list("transformer_id", flat=True)
                cause = "Not a standard channel, and the transformer has no sensor for it. Add the sensor first."
                refuse(here & ~np.isin(unit, list(fitted)), name, cause)
    return valid, refusals


def _add_sensors(first_use: pts.Points) -> None:
    if len(first_use):
        fetch(
            """INSERT INTO assets_sensor (transformer_id, channel, label, unit, tag)
            SELECT new.unit, name, '', '', '' FROM unnest(%b::int[], %b::int[]) AS new(unit, id)
            JOIN telemetry_channel USING (id) ON CONFLICT DO NOTHING""",
            *(first_use["unit"], first_use["channel"]),
        )
