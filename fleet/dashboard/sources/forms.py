from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from fleet.dashboard.safety.edits import EditForm
from fleet.formats.wire.registers import ORDERS
from fleet.sources import services
from fleet.sources.addresses import EXAMPLES
from fleet.sources.models import Point, Source
from fleet.sources.monitors import MONITORS
from fleet.sources.validation import BadPoints, points_from, secrets_check, source_check

_MONITORS = {name: monitor.label for name, monitor in MONITORS.items()}
_CERTIFICATES = {
    "mqtt": "PEM, of the authority that signed the broker's certificate. Empty for a public authority.",
    "opcua": "The server's, as PEM. Or leave it empty, and trust it when you test the connection.",
}


def _code_field(**options: Any) -> forms.CharField:
    widget = forms.TextInput({"list": "codes", "autocomplete": "off"})
    return forms.CharField(max_length=64, widget=widget, **options)


class SourceForm(EditForm):
    """A secret is never sent back to the browser, so an empty field means no change."""

    def __init__(self, source: Source, data: Any) -> None:
        settings = Source.SETTINGS[source.kind]
        shown = {name: getattr(source, name) for name in settings if name not in Source.SECRETS}
        super().__init__(data, initial=shown | {"interval": f"{source.interval:g}"})
        self.source, self.points = source, list[Point]()
        self.fields = forms.fields_for_model(Source, settings)
        self.fields["address"].help_text = f"As {EXAMPLES[source.kind]}"
        for name, field in self.fields.items():
            if isinstance(field.widget, forms.Textarea):
                field.widget.attrs |= {"rows": 3, "spellcheck": "false"}
            if name in Source.SECRETS and getattr(source, name):
                field.help_text = "One is stored. Leave this empty to keep it."
        if "password" in settings:
            self.fields["certificate"].help_text = _CERTIFICATES[source.kind]
            self.fields["password"].widget = forms.PasswordInput({"autocomplete": "new-password"})
            self.fields["password"].strip = False  # type: ignore[attr-defined]
            self.fields["username"].widget.attrs["autocomplete"] = "off"
        if "client_key" in settings:
            self.fields["client_key"].widget = _UnshownTextarea(self.fields["client_key"].widget.attrs)
        if source.kind == Source.Kind.MODBUS and not source.id:
            self._offer_monitors()

    def _offer_monitors(self) -> None:
        self.fields["monitor"] = forms.ChoiceField(
            choices={"": "Another device", **_MONITORS}, required=False, help_text="A known one needs no mapping."
        )
        self.fields["transformer"] = _code_field(
            required=False, help_text="For a known monitor: the code of the transformer that it is on."
        )
        self.fields["unit_id"].required, self.initial["unit_id"] = False, None
        self.fields["unit_id"].initial = None
        self.fields["unit_id"].help_text = "Empty for the monitor's usual one, or else 1."
        self.order_fields(["name", "address", "monitor", "transformer"])

    def clean(self) -> None:
        if self.errors:
            return
        values, source = dict(self.cleaned_data), self.source
        monitor, code = values.pop("monitor", ""), values.pop("transformer", "")
        if values.get("unit_id", 0) is None:
            values["unit_id"] = MONITORS[monitor].unit_id if monitor else 1
        for secret, owner in zip(Source.SECRETS, ("username", "client_certificate"), strict=True):
            if values.get(owner) and not values[secret]:  # it goes when what it belongs to goes
                del values[secret]
        for name, value in values.items():
            setattr(source, name, value)
        source_check(source)
        secrets_check(source, values)
        if monitor:
            self.points = _monitor_points(source, monitor, code)


class _UnshownTextarea(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


def _monitor_points(source: Source, monitor: str, code: str, order: str = "") -> list[Point]:
    if not code:
        raise ValidationError({"transformer": "Say which transformer the monitor is on."})
    try:
        return services.monitor_points(source=source, monitor=monitor, code=code, order=order)
    except BadPoints as bad:
        raise ValidationError(bad.errors[0]) from None


class MonitorForm(forms.Form):
    monitor = forms.ChoiceField(choices=_MONITORS)
    transformer = _code_field()
    order = forms.ChoiceField(label="Word order", choices={"": "As its manual says", **ORDERS}, required=False)

    def __init__(self, source: Source, data: Any) -> None:
        super().__init__(data)
        self.source, self.points = source, list[Point]()

    def clean(self) -> None:
        if not self.errors:
            self.points = _monitor_points(self.source, *self.cleaned_data.values())


class PointForm(EditForm):
    def __init__(self, source: Source, point: Point | None, data: Any, initial: dict[str, Any]) -> None:
        settings = Point.settings(source.kind)
        if point:
            initial = {name: getattr(point, name) for name in settings}
        super().__init__(data, initial=initial)
        self.source, self.points = source, list[Point]()
        self.is_new = point is None
        self.replaced = source.points.filter(id=point.id if point else 0)
        self.fields = {"transformer": _code_field(help_text="Its code.")} | forms.fields_for_model(Point, settings[1:])
        self.fields["channel"].widget.attrs |= {"list": "channels", "autocomplete": "off"}
        self.fields["channel"].help_text = "Such as top_oil_temp or h2."
        self.fields[settings[2]].required = True
        self.fields["scale"].required = self.fields["offset"].required = False

    def clean(self) -> None:
        if self.errors:
            return
        try:
            (point,) = self.points = points_from(self.source, [self.cleaned_data])
        except BadPoints as bad:
            raise ValidationError(bad.errors[0]) from None
        others = self.source.points.exclude(id__in=self.replaced)
        if other := others.filter(transformer=point.transformer_id, channel=point.channel).first():
            raise ValidationError({"channel": f"It is already read from {other.place}."})
