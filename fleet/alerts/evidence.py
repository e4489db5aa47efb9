"""What else is known about an alert's unit, for its page and its email."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from diagnostics.channels import CHANNELS, describe
from diagnostics.condition.assessment import Action, Condition
from diagnostics.condition.concerns import TRIPS, Concern
from diagnostics.condition.coverage import INSTRUMENT_GROUPS
from diagnostics.gas.sample import COMBUSTIBLE_GASES
from diagnostics.load import present_load
from diagnostics.series import HOUR, MINUTE, to_datetime
from fleet.alerts.limits.findings import quantity
from fleet.alerts.limits.screening import watched_on
from fleet.alerts.models import Alert
from fleet.assets.models import Sensor
from fleet.findings.condition import condition_of
from fleet.findings.models import Finding
from fleet.recordings.models import Recording
from fleet.reports.models import Report
from fleet.telemetry.reading import Value, latest_values

HOT_DAY = 35.0  # °C; ratings assume 30 as the mean of the hottest month (IEC 60076-2)
NOW_OVER = "This no longer stands. Check that its cause is understood."
STOPPED = ("no_readings", "dead_link", "frozen", "gas_monitor_stopped", "instruments_stopped")
CAUSES = {
    "sensor": "The sensor or its wiring, not the transformer.",
    "data": "The monitor, the gateway or the data link. The state of the plant is not known.",
    "gas": "Gas is forming in the oil. A laboratory sample will confirm the kind of fault.",
    "recording": "A fault or a switching event. The recording shows the phases and the current.",
    "outlook": "A forecast, not a fault: the load that would have to be taken over if a partner tripped.",
}
THERMAL_CAUSES = {
    "winding": "Overheating in a winding.",
    "tap_changer": "Overheating in the tap changer.",
    "magnetic_circuit": "Overheating in the core.",
    "cooling": "A cooling failure.",
    "overload": "Overload.",
    "high_ambient": "Hot surroundings.",
    "sensor_offset": "Probably the sensor, since it rose in one step. The heat counts as real until that is checked.",
}
CONTACT_CAUSES = {
    "buchholz_alarm": "Gas from a fault in the tank, an oil leak, or air let in by recent work.",
    "differential_trip": "A fault in the transformer or its connections, unless tests point to inrush or a CT fault.",
}


class Shown(NamedTuple):
    label: str
    value: str
    time: int | None = None


@dataclass
class Evidence:
    alert: Alert

    @cached_property
    def latest(self) -> dict[str, Value]:
        unit = self.alert.transformer_id
        return latest_values([unit]).get(unit, {}) if unit else {}

    @cached_property
    def condition(self) -> Condition | None:
        """The whole unit's, as it is now. A dead link has none."""
        return condition_of(self.alert.transformer_id) if self.alert.transformer_id else None

    @property
    def actions(self) -> list[Action]:
        """All that the unit needs, so that the advice for a lesser alert never hides that for a graver one."""
        alert, condition = self.alert, self.condition
        if condition and condition.alerting:
            return condition.actions
        if alert.active or (alert.kind == "recording" and alert.waiting):
            return [Action(alert.action, "warning")]
        return [Action(NOW_OVER, "info")]

    @property
    def others(self) -> list[Concern]:
        """The unit's other concerns."""
        concerns = self.condition.alerting if self.condition else []
        return [concern for concern in concerns if concern.finding.condition != self.alert.condition]

    @property
    def is_protection(self) -> bool:
        return self.alert.type in TRIPS

    @property
    def readings(self) -> list[Shown]:
        """The newest values that bear on the alert, its own channel's first."""
        groups = ("gas",) if self.alert.kind in ("gas", "report") else INSTRUMENT_GROUPS
        names = [name for name in CHANNELS if describe(name).group in groups or name in ("fans_on", "energised")]
        return self._shown(list(dict.fromkeys([self.alert.channel, *names])))

    @property
    def monitor_gases(self) -> list[Shown]:
        return self._shown(list(COMBUSTIBLE_GASES))

    @cached_property
    def report(self) -> Report | None:
        """The newest laboratory analysis of the main tank's gases."""
        reports = Report.objects.filter(transformer=self.alert.transformer_id, compartment=Report.Compartment.MAIN)
        analysed = reports.filter(values__has_any_keys=COMBUSTIBLE_GASES).exclude(review=Report.Review.REJECTED)
        return analysed.order_by("date", "id").last()

    @property
    def sampled_before_trip(self) -> bool:
        """Clean gases from before it say nothing of what tripped the unit."""
        trips = self.condition.trips if self.condition else []
        days = (timezone.localdate(to_datetime(trip.finding.raised)) for trip in trips)
        return self.report is not None and any(self.report.date < day for day in days)

    @property
    def laboratory_gases(self) -> list[Shown]:
        written = self.report.written() if self.report else {}
        return [Shown(describe(gas).label, f"{written[gas]} ppm") for gas in COMBUSTIBLE_GASES if gas in written]

    @cached_property
    def recording(self) -> Recording | None:
        return self.alert.transformer.recordings.first() if self.alert.transformer else None

    @property
    def cause(self) -> str:
        alert = self.alert
        if self.is_protection and alert.kind == "limit":
            return CONTACT_CAUSES.get(alert.channel, "A fault inside the tank, until tests show otherwise.")
        if alert.kind == "limit":
            return self._cause_of_heat() if describe(alert.channel).group == "temperature" else ""
        if alert.kind == "thermal":
            return THERMAL_CAUSES.get(alert.type, "Real heat, until the sensor is shown to be at fault.")
        if alert.kind == "data" and alert.type not in STOPPED:  # the others name their own cause
            return ""
        return CAUSES.get(alert.kind, "")

    def _cause_of_heat(self) -> str:
        if not self.alert.active:
            return "Overload or lost cooling at the time. The traces will show which."
        about = Q(kind="thermal") | Q(kind="sensor", channel=self.alert.channel)
        found = Finding.objects.filter(about, transformer=self.alert.transformer_id, cleared=None)
        if diagnosis := found.exclude(severity="info").order_by("-kind", "severity").first():
            doubt = " Take the heat as real until someone has checked." if diagnosis.kind == "sensor" else ""
            return diagnosis.summary + doubt
        own = self.latest.get(self.alert.channel)
        near = {name: other for name, other in self.latest.items() if own and abs(other.time - own.time) <= HOUR}
        now = {name: reading.value for name, reading in near.items()}
        load = present_load(self.alert.transformer.as_unit(), near) if self.alert.transformer else None
        if load and load[1] > 1:
            return f"Overload: the unit carries {quantity(load[1], 'load')}"
        if now.get("fans_on") == 0:
            return "Lost cooling: the fans are not running."
        if now.get("ambient_temp", 0) >= HOT_DAY:
            return f"Hot surroundings, at {quantity(now['ambient_temp'], 'ambient_temp')}, or poor cooling."
        if load:
            return "Poor cooling or a fault inside, since the load is within the rating."
        return "Overload, poor cooling or a fault inside."

    @property
    def clears(self) -> str:
        """What would end an alert that rests on a limit."""
        alert = self.alert
        if not (alert.active and alert.transformer_id):
            return ""
        if alert.condition.startswith("impossible:"):
            return "The sensor reads a possible temperature again."
        if alert.kind != "limit" or describe(alert.channel).group == "state":
            return ""
        for sensor in watched_on(alert.transformer_id, [alert.channel]).values():
            lower, _ = sensor.thresholds()
            if math.isfinite(lower.limit):
                calm = quantity(lower.limit - lower.deadband, sensor.channel, sensor.symbol)
                return f"{sensor.label} stays below {calm} for {lower.delay // MINUTE} minutes."
        return ""

    @cached_property
    def _sensors(self) -> dict[str, Sensor]:
        return {sensor.channel: sensor for sensor in Sensor.objects.filter(transformer=self.alert.transformer_id)}

    def _shown(self, channels: list[str]) -> list[Shown]:
        present = [(self._sensors.get(name) or Sensor(channel=name), self.latest.get(name)) for name in channels]
        return [Shown(str(sensor), _written(sensor, read.value), read.time) for sensor, read in present if read]


def _written(sensor: Sensor, value: float) -> str:
    if describe(sensor.channel).group == "state":
        return "Yes" if value else "No"
    return quantity(value, sensor.channel, sensor.unit)
