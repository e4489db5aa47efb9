"""Forms for test reports, events and test limits."""

from itertools import groupby
from typing import Any

from django import forms

from diagnostics.reports.codes import REPAIRABLE
from diagnostics.reports.limits import LIMITS, VOLTAGE_CLASSES, Pair
from diagnostics.reports.quantities import FIELDS, GAS, OIL
from fleet.dashboard.safety.edits import EditForm
from fleet.formats.reports.read import LONGEST, parse_value, typed_mark
from fleet.reports.models import Event, Report
from fleet.reports.services import check_date


def _date_field(label: str) -> forms.DateField:
    widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")
    return forms.DateField(label=label, widget=widget, input_formats=["%Y-%m-%d"], validators=[check_date])


def _time_field() -> forms.TimeField:
    return forms.TimeField(
        label="Time of day",
        required=False,
        widget=forms.TimeInput(attrs={"type": "time", "step": "any"}),
        help_text="Needed only to order tests and work on one day.",
    )


class QuantityField(forms.CharField):
    """Cleans to a value and its qualifier, or to None if it was not measured."""

    def __init__(self, name: str) -> None:
        spec, self.name = FIELDS[name], name
        formula = f" ({name.upper()})" if spec.group == GAS else ""  # ethane and ethylene are easily exchanged
        super().__init__(
            label=f"{spec.label}{formula}, {spec.unit}" if spec.unit else spec.label,
            required=False,
            max_length=60,
            widget=forms.Select(choices=[("", ""), *enumerate(spec.choices)])
            if spec.choices
            else forms.TextInput({"autocomplete": "off"}),
        )

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return parse_value(self.name, text, typed_mark(text)) if text else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class ReportForm(forms.Form):
    date = _date_field("Date of sample or test")
    time = _time_field()
    compartment = forms.ChoiceField(label="Oil drawn from", choices=Report.Compartment.choices, required=False)
    laboratory = forms.CharField(label="Laboratory or crew", max_length=LONGEST["laboratory"], required=False)
    comment = forms.CharField(max_length=LONGEST["comment"], required=False, widget=forms.Textarea({"rows": 2}))

    def __init__(self, *args: Any, has_oil: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.quantities = [
            name for name, spec in FIELDS.items() if has_oil or spec.group not in (GAS, OIL) or name in self.initial
        ]
        self.fields |= {name: QuantityField(name) for name in self.quantities}
        if not has_oil:
            del self.fields["compartment"]

    def details(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in FIELDS]

    def groups(self) -> list[dict[str, Any]]:
        """The quantities under their headings. A group starts open if it is the first, or holds anything."""
        grouped = groupby(self.quantities, lambda name: FIELDS[name].group)
        groups = [(heading, [self[name] for name in names]) for heading, names in grouped]
        return [
            {"heading": heading, "fields": fields, "open": index == 0 or any(field.value() for field in fields)}
            for index, (heading, fields) in enumerate(groups)
        ]

    def clean(self) -> dict[str, Any]:
        cleaned = self.cleaned_data
        measured = {name: parsed for name in self.quantities if (parsed := cleaned.pop(name, None))}
        if not measured and not self.errors:
            raise forms.ValidationError("Enter at least one measured value.")
        return cleaned | {
            "compartment": cleaned.get("compartment") or Report.Compartment.MAIN.value,
            "values": {name: value for name, (value, _) in measured.items()},
            "qualifiers": {name: qualifier for name, (_, qualifier) in measured.items() if qualifier},
        }


class CorrectionForm(ReportForm, EditForm):
    reason = forms.CharField(label="Reason for the correction", max_length=500)
    field_order = ["reason"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self["date"].data == str(self.initial["date"]):  # whatever is stored stays editable
            self.fields["date"].validators = []


class ReviewForm(forms.Form):
    review = forms.ChoiceField(choices=Report.Review.choices, required=False)
    reason = forms.CharField(max_length=500)


class EventForm(forms.Form):
    kind = forms.ChoiceField(label="What happened", choices=[("", ""), *Event.Kind.choices])
    date = _date_field("Date")
    time = _time_field()
    faults = forms.MultipleChoiceField(
        label="Faults repaired, or found by the inspection",
        choices=REPAIRABLE,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    same_oil = forms.BooleanField(
        label="The oil was only degassed or dried, not changed or reclaimed",
        required=False,
        help_text="Its acidity and other signs of ageing then still count.",
    )
    note = forms.CharField(max_length=2000, required=False, widget=forms.Textarea({"rows": 3}))


class LimitForm(EditForm):
    """One test's two limits in each voltage class."""

    source = forms.CharField(label="Source of the new limits", max_length=200, required=False)

    def __init__(self, *args: Any, key: str, pairs: list[Pair], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        limit = LIMITS[key]
        for rated, pair in enumerate(pairs):
            for name, value, default in zip(("limit", "far"), pair, limit.default(rated), strict=True):
                self.fields[f"{name}_{rated}"] = forms.FloatField(
                    label=f"{VOLTAGE_CLASSES[rated]}: {'far limit' if name == 'far' else name}",
                    initial=value,
                    min_value=0,
                    help_text=f"Default: {default:g} {limit.unit}",
                )
        self.fields["source"] = self.fields.pop("source")

    def pairs(self) -> dict[int, Pair]:
        cleaned = self.cleaned_data
        return {rated: (cleaned[f"limit_{rated}"], cleaned[f"far_{rated}"]) for rated in range(len(VOLTAGE_CLASSES))}
