"""Forms for the asset register, people and tokens."""

from typing import Any

from django import forms
from django.forms import BoundField

from diagnostics.channels import CHANNELS
from fleet.accounts.models import Token, User
from fleet.accounts.roles import Role
from fleet.assets.models import Sensor, Substation, Transformer
from fleet.dashboard.safety.edits import ModelEditForm


def _time_input() -> forms.DateTimeInput:
    return forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")


class ExternalIds(forms.CharField):
    widget = forms.Textarea({"rows": 2})

    def prepare_value(self, value: Any) -> str:
        return "\n".join(f"{system}: {key}" for system, key in value.items()) if isinstance(value, dict) else value

    def clean(self, value: Any) -> dict[str, str]:
        pairs = [line.partition(":") for line in super().clean(value).splitlines() if line.strip()]
        if not all(system.strip() and key.strip() for system, _, key in pairs):
            raise forms.ValidationError("Write each on its own line, such as maximo: A-1042.")
        return {system.strip(): key.strip() for system, _, key in pairs}


class TransformerForm(ModelEditForm):
    SECTIONS = {
        "Identity": ["code", "name", "kind", "substation", "parallel_group", "criticality", "retired", "external_ids"],
        "Nameplate": [
            *("manufacturer", "design", "serial_number", "year_built", "rated_mva", "voltage_kv", "low_voltage_kv"),
            *("rated_current", "measured_winding", "vector_group", "impedance", "cooling", "insulation_temp"),
        ],
        "Oil and paper": ["fluid", "sealed", "tap_changer_shares_oil", "upgraded_paper"],
        "Thermal ratings": ["top_oil_rise", "hot_spot_rise", "loss_ratio", "bushing_rating", "tap_changer_rating"],
        "Planning": ["replacement_cost", "failure_cost", "customers"],
        "Baseline": ["learn_from", "learn_until"],
    }
    external_ids = ExternalIds(required=False, label="Ids in other systems", help_text="One a line: maximo: A-1042")

    class Meta:
        model = Transformer
        fields = [field.name for field in Transformer._meta.fields if field.editable and not field.primary_key]
        widgets = {"learn_from": _time_input(), "learn_until": _time_input()}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["substation"].queryset = Substation.objects.filter(simulated=self.instance.simulated)  # type: ignore[attr-defined]

    def sections(self) -> list[tuple[str, list[BoundField]]]:
        """Every field is in one, since saving would erase any that the page left out."""
        rest = [name for name in self.fields if not any(name in names for names in self.SECTIONS.values())]
        sections = self.SECTIONS | {"Other": rest}
        return [(title, [self[name] for name in names]) for title, names in sections.items() if names]


class SubstationForm(ModelEditForm):
    class Meta:
        model = Substation
        fields = ["name", "region"]


class SensorForm(ModelEditForm):
    class Meta:
        model = Sensor
        fields = ["channel", "label", "unit", "tag"]
        help_texts = {"channel": f"One of {', '.join(list(CHANNELS)[:7])} and so on, or a name of your own."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["channel"].disabled = bool(self.instance.pk)  # its readings are stored under this name


class PersonForm(ModelEditForm):
    new_password = forms.BooleanField(required=False, label="Generate a new password")

    class Meta:
        model = User
        fields = ["username", "email", "role", "is_active"]
        labels = {"username": "User name", "is_active": "May sign in"}
        help_texts = {
            "username": "",
            "is_active": "",
            "email": "Unless they choose otherwise, all but viewers are mailed every alert.",
            "role": "Viewers look. Dispatchers answer alerts. Engineers add data. Admins manage people and tokens.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance.pk or self.instance.identity:
            del self.fields["new_password"]
        if self.instance.identity:
            self.fields["role"].disabled = True
            self.fields["role"].help_text = "It follows their groups at the sign-in provider."

    def clean(self) -> None:
        super().clean()
        admins = set(User.objects.filter(role=Role.ADMIN, is_active=True).values_list("id", flat=True))
        stays_admin = self.cleaned_data.get("role") == Role.ADMIN and self.cleaned_data.get("is_active")
        if admins == {self.instance.pk} and not stays_admin:
            raise forms.ValidationError("This is the only administrator. Make another one first.")


class TokenForm(forms.ModelForm):
    class Meta:
        model = Token
        fields = ["name", "role", "expires"]
        widgets = {"expires": _time_input()}
        help_texts = {
            "role": "A gateway needs only ingest; an asset system only viewer.",
            "expires": "Never, if empty.",
        }


class WrongReadingsForm(forms.Form):
    start = forms.DateTimeField(label="From", widget=_time_input(), help_text="The time of the first wrong value.")
    end = forms.DateTimeField(label="Until", widget=_time_input(), help_text="Values at this time and later stay.")
    reason = forms.CharField(max_length=500, help_text="For the audit log.")

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["start"] >= self.cleaned_data["end"]:
            self.add_error("end", "It must be after the start.")
