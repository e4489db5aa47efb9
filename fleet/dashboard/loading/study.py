"""The page on which one unit is put through a load."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from diagnostics.condition.loading import RESTRICTION
from diagnostics.thermal.study import Scenario, soonest
from fleet.assets.models import Transformer
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.figures.study import study_figure
from fleet.formats.profiles import Profile, read_profile
from fleet.formats.records import FormatError
from fleet.loading.studies import AMBIENT_RANGE, LONGEST_HOURS, Result, hours_for, per_unit, study_run

LARGEST_FILE = 2**20


class StudyForm(forms.Form):
    load = forms.FloatField(required=False, min_value=0, help_text="Empty for its own forecast load.")
    extra = forms.FloatField(required=False, min_value=0, label="Extra load", help_text="On top, such as a partner's.")
    unit = forms.ChoiceField(choices={"mva": "MVA", "pu": "per unit"}, required=False, label="Loads are in")
    ambient = forms.FloatField(
        required=False,
        min_value=AMBIENT_RANGE[0],
        max_value=AMBIENT_RANGE[1],
        label="Ambient, °C",
        help_text="Empty to forecast it.",
    )
    hours = forms.FloatField(required=False, min_value=0.1, max_value=LONGEST_HOURS, help_text="Empty for a day.")
    fans_lost = forms.TypedChoiceField(
        choices={"0": "None", "0.25": "A quarter", "0.5": "Half", "1": "All"},
        coerce=float,
        required=False,
    )
    profile = forms.CharField(
        required=False,
        max_length=LARGEST_FILE,
        widget=forms.Textarea({"rows": 4, "placeholder": "hour, load, ambient"}),
        help_text="In place of a steady load. The first row starts now, and each holds until the next.",
    )
    file = forms.FileField(required=False, label="Or a file with those columns")

    def __init__(self, transformer: Transformer, data: Any, files: Any) -> None:
        super().__init__(data, files, initial={"unit": "mva" if transformer.rated_mva else "pu"})
        self.transformer = transformer

    def scenario(self) -> Scenario:
        asked = self.cleaned_data
        profile = self._profile() or Profile([0], [asked["load"]] * (asked["load"] is not None), "", None)
        ambient = None if asked["ambient"] is None else [asked["ambient"]] * len(profile.minutes)
        return Scenario(
            hours=asked["hours"] or hours_for(profile.minutes),
            minutes=profile.minutes,
            load=[self._per_unit(load, profile.unit) for load in profile.load] or None,
            ambient=profile.ambient or ambient,
            extra=self._per_unit(asked["extra"]) if asked["extra"] else 0,
            fans_lost=asked["fans_lost"] or 0,
        )

    def _profile(self) -> Profile | None:
        file, typed = self.cleaned_data["file"], self.cleaned_data["profile"]
        if not (file or typed):
            return None
        if self.cleaned_data["load"] is not None or (file and typed):
            raise ValidationError("Give only one of a load, a typed profile and a file.")
        if file and file.size > LARGEST_FILE:
            raise ValidationError("A profile's file may be up to 1 MiB.")
        try:
            return read_profile(file.read() if file else typed.encode())
        except FormatError as error:
            raise ValidationError(str(error)) from None

    def _per_unit(self, load: float, unit: str = "") -> float:
        return per_unit(self.transformer, load) if (unit or self.cleaned_data["unit"]) == "mva" else load


def study_page(request: HttpRequest, code: str) -> HttpResponse:
    """It stores nothing, so a question can come in a link as well as from the form."""
    transformer, asked = transformer_or_404(code), request.POST or request.GET
    form = StudyForm(transformer, asked or None, request.FILES or None)
    context: dict[str, Any] = {"transformer": transformer, "form": form}
    if form.is_valid():
        try:
            context |= _shown(study_run(transformer, form.scenario()))
        except ValidationError as error:
            form.add_error(None, error)
    return render(request, "thermal/study.html", context)


def _shown(result: Result) -> dict[str, Any]:
    limits = [one for one in result.study.limits if one.bound.name != RESTRICTION]
    peak = float(result.study.course.best["load"].max())
    return {
        "result": result,
        "is_forbidden": any(one.minutes_cautious is not None for one in result.study.limits if one not in limits),
        "emergency": soonest(limits, "emergency"),
        "normal": soonest(limits, "normal"),
        "limits": [one for one in limits if one.minutes_cautious is not None or not one.bound.is_load],
        "peak": peak,
        "peak_mva": peak * (result.subject.unit.rated_mva or 0),
        "figure": study_figure(result),
    }


urlpatterns = [path("transformers/<str:code>/study/", study_page, name="study")]
