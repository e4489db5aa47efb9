from django import forms

from diagnostics.reports.codes import REPAIRABLE
from fleet.assets.models import Transformer
from fleet.assets.selectors import same_text
from fleet.dashboard.safety.edits import EditForm
from fleet.reports.services import check_date
from fleet.work.cases import possible_owners
from fleet.work.models import LARGEST_ATTACHMENT, LONGEST_TEXT, Outcome


def _date(label: str, **options: object) -> forms.DateField:
    return forms.DateField(label=label, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **options)  # type: ignore[arg-type]


def _text(label: str) -> forms.CharField:
    return forms.CharField(label=label, max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": 3}))


class DetailsForm(EditForm):
    title = forms.CharField(max_length=200)
    owner = forms.ModelChoiceField(possible_owners(), required=False, empty_label="Nobody")
    due = _date("Due")
    work_order = forms.CharField(max_length=100, required=False, help_text="Its reference in the asset system.")


class OpenForm(DetailsForm):
    is_new = True
    field_order = ["transformer"]

    transformer = forms.CharField(help_text="Its code.")

    def clean_transformer(self) -> Transformer:
        if unit := Transformer.objects.filter(same_text("code", self.cleaned_data["transformer"])).first():
            return unit
        raise forms.ValidationError("No transformer has this code.")


class CommentForm(forms.Form):
    comment = _text("Comment")


class ReopenForm(forms.Form):
    comment = _text("Why is it reopened?")


class TaskForm(forms.Form):
    text = forms.CharField(label="Test or task", max_length=200, widget=forms.TextInput({"list": "tests"}))
    due = _date("By", required=False)


class FileForm(forms.Form):
    file = forms.FileField(label="File", help_text=f"Up to {LARGEST_ATTACHMENT // 2**20} MiB.")


class CloseForm(EditForm):
    outcome = forms.ChoiceField(label="What was found?", choices=Outcome.choices, widget=forms.RadioSelect)
    inspected = _date(
        "Inspected on",
        required=False,
        validators=[check_date],
        help_text="If empty, today, or the day on which the faults were first named or repaired.",
    )
    faults = forms.MultipleChoiceField(
        label="Faults seen",
        choices=REPAIRABLE,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Each stands in the unit's condition until its repair is recorded.",
    )
    comment = _text("In your words")
