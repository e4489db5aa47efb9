"""A unit's own alert limits."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from diagnostics.channels import describe
from diagnostics.load import blind_spots, present_load
from fleet.accounts.access import requires
from fleet.alerts.limits.changes import limits_change
from fleet.alerts.limits.plausibility import limit_fault
from fleet.assets.limits import Levels, defaults_for, own_limits
from fleet.assets.models import Sensor, Transformer
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.safety.edits import EditForm
from fleet.telemetry.reading import Value, latest_values


class LimitsForm(EditForm):
    def __init__(self, data: Any, transformer: Transformer, sensors: Sequence[Sensor]) -> None:
        super().__init__(data)
        self.defaults, self.sensors, own = defaults_for(transformer), sensors, own_limits(transformer)
        for sensor in sensors:
            channel = sensor.channel
            for name, value, usual in zip(
                Levels._fields, own.get(channel, Levels()), self.defaults.get(channel, Levels()), strict=True
            ):
                shown = {"placeholder": "None" if usual is None else f"{usual:g}", "aria-label": f"{sensor} {name}"}
                self.fields[f"{channel}-{name}"] = forms.FloatField(
                    label=shown["aria-label"], required=False, initial=value, widget=forms.NumberInput(shown)
                )

    def row(self, channel: str) -> list[forms.BoundField]:
        return [self[f"{channel}-{name}"] for name in Levels._fields]

    def levels(self, channel: str) -> Levels:
        return Levels(*(self.cleaned_data.get(field.name) for field in self.row(channel)))

    def clean(self) -> None:
        for sensor in self.sensors:
            channel = sensor.channel
            for field, limit in zip(self.row(channel), self.levels(channel), strict=True):
                if limit not in (None, field.initial) and (cause := limit_fault(channel, sensor.unit, limit or 0)):
                    self.add_error(field.name, cause)
            warning, critical = self.levels(channel).over(self.defaults.get(channel, Levels()))
            if warning is not None and critical is not None and warning >= critical:
                cause = f"The warning limit, {warning:g}, must be below the critical one, {critical:g}."
                self.add_error(f"{channel}-warning", cause)


@requires("edit")
def edit(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    defaults, own = defaults_for(transformer), own_limits(transformer)
    sensors = {sensor.channel: sensor for sensor in transformer.sensors.all()}
    channels = [name for name in {**defaults, **sensors, **own} if describe(name).group != "state"]
    latest = latest_values([transformer.id]).get(transformer.id, {})
    if load := present_load(transformer.as_unit(), latest):
        latest["load"] = Value(*load)
    channels.sort(key=lambda name: name not in sensors and name not in latest)
    listed = [sensors.get(name) or Sensor(channel=name) for name in channels]
    form = LimitsForm(request.POST or None, transformer, listed)
    if form.is_valid():
        limits_change(
            transformer=transformer, limits={name: form.levels(name) for name in channels}, actor=request.user
        )
        messages.success(request, "The limits are saved, and the latest readings have been checked against them.")
        return redirect(transformer)
    lines = [(form.row(sensor.channel), sensor, latest.get(sensor.channel)) for sensor in listed]
    unseen = blind_spots(transformer.as_unit(), sensors)
    context = {"transformer": transformer, "form": form, "lines": lines, "unseen": unseen}
    return render(request, "alerts/limits.html", context)
