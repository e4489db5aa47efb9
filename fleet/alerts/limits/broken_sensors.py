"""A user's own temperature sensors that read the impossible. Limits ignore that, and no analysis covers them."""

from django.db import transaction
from django.utils import timezone

from diagnostics.channels import CHANNELS
from diagnostics.series import to_datetime
from fleet.alerts.lifecycle.from_findings import is_recent
from fleet.alerts.limits.findings import quantity
from fleet.alerts.limits.watched import is_possible
from fleet.alerts.locks import try_lock
from fleet.alerts.models import WARNING
from fleet.alerts.services import findings_store
from fleet.assets.limits import heated_as
from fleet.assets.models import Sensor
from fleet.findings.models import Finding
from fleet.telemetry.reading import Value, latest_values

SOURCE = "own_sensors"


@transaction.atomic
def own_sensors_check() -> None:
    """By each one's newest reading."""
    if not try_lock("own_sensors"):
        return
    own = Sensor.objects.filter(transformer__retired=False).exclude(channel__in=CHANNELS)
    heated = [(sensor, like[1]) for sensor in own if (like := heated_as(sensor.channel, sensor.unit))]
    latest = latest_values({sensor.transformer_id for sensor, _ in heated})
    standing = {(row.transformer_id, row.channel): row for row in Finding.objects.filter(source=SOURCE, cleared=None)}
    changed = []
    for sensor, to_celsius in heated:
        reading = latest.get(sensor.transformer_id, {}).get(sensor.channel)
        is_broken = reading and not is_possible(reading.value, to_celsius)
        if reading and is_broken and not standing.pop((sensor.transformer_id, sensor.channel), None):
            changed.append(_new_finding(sensor, reading, sensor.unit or to_celsius.source))
    for finding in standing.values():
        finding.cleared = timezone.now()
        changed.append(finding)
    findings_store(changed, changed, lambda finding: is_recent(finding.raised))


def _new_finding(sensor: Sensor, reading: Value, unit: str) -> Finding:
    return Finding(
        transformer_id=sensor.transformer_id,
        source=SOURCE,
        condition=f"impossible:{sensor.channel}",
        kind="sensor",
        type="dropout",
        channel=sensor.channel,
        severity=WARNING,
        started=to_datetime(reading.time),
        raised=to_datetime(reading.time),
        summary=f"{sensor} read {quantity(reading.value, sensor.channel, unit)}, as a broken sensor does. "
        "Its limits cannot be checked.",
        action="Check the sensor and its wiring. Until then, go by the unit's other temperatures.",
        model="limits/1",
        evidence={"label": str(sensor)},
    )
