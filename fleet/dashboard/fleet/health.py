"""The fleet's health ranking, a unit's health panel, and its condition survey."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from diagnostics.condition.assessment import Condition
from diagnostics.health.cnaim import band
from fleet.accounts.access import requires
from fleet.assets.models import Transformer
from fleet.assets.regions import in_region, region_of
from fleet.assets.search import matching
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.fleet.exports import HEALTH_COLUMNS, UNIT_COLUMNS, Columns, export
from fleet.dashboard.safety.edits import ModelEditForm
from fleet.findings.condition import condition_of, conditions_of
from fleet.findings.health import Place, health_of, ranking_on, survey_of, survey_save
from fleet.findings.models_health import BAND_NAMES, CONSEQUENCE, HealthScore, Survey

PAGE_SIZE = 50
COMPARED_WITH = timedelta(days=90)
VIEWS = {"ranked": "Ranked", "moved": "Moved", "unassessed": "Not assessed"}
NOTICEABLE = 0.25  # points of score; a year's ageing alone stays under this


class Choices(forms.Form):
    q = forms.CharField(required=False, max_length=200)
    since = forms.DateField(required=False)
    view = forms.ChoiceField(required=False, choices=VIEWS)


class SurveyForm(ModelEditForm):
    class Meta:
        model = Survey
        fields = [field.name for field in Survey._meta.fields if not field.primary_key]


@dataclass(frozen=True)
class Row:
    transformer: Transformer
    health: HealthScore
    now: Place | None
    before: Place | None
    condition: Condition

    @property
    def worsened_by(self) -> float:
        return round(self.now.score - self.before.score, 1) if self.now and self.before else 0


COLUMNS: Columns = {
    "Rank": lambda row: row.now and row.now.rank,
    **UNIT_COLUMNS,
    **HEALTH_COLUMNS,
    "Earlier rank": lambda row: row.before and row.before.rank,
    "Earlier score": lambda row: row.before and row.before.score,
    "Note": lambda row: row.health.doubt or row.health.reason,
}


def _moved(now: dict[int, Place], before: dict[int, Place]) -> list[int]:
    """Units whose own score changed, the greatest rise first. Being overtaken by others is no move."""
    changes = {unit: place.score - before[unit].score for unit, place in now.items() if unit in before}
    return sorted((unit for unit in changes if abs(changes[unit]) >= NOTICEABLE), key=lambda unit: -changes[unit])


@require_safe
def ranking(request: HttpRequest) -> HttpResponseBase:
    form = Choices(request.GET)
    form.is_valid()
    today = timezone.localdate()
    since = form.cleaned_data.get("since") or today - COMPARED_WITH
    view, words = form.cleaned_data.get("view") or "ranked", form.cleaned_data.get("q", "")
    now, before = ranking_on(today), ranking_on(since)

    def rows_of(listed: Sequence[int]) -> list[Row]:
        shown = Transformer.objects.select_related("substation", "health").in_bulk(list(listed))
        conditions = conditions_of(shown)
        return [
            Row(shown[u], health_of(shown[u]), now.get(u), before.get(u), conditions[u])
            for u in listed
            if u in conditions
        ]

    region = region_of(request)
    units = matching(in_region(Transformer.objects.filter(retired=False), region), words)
    wanted = dict.fromkeys(units.values_list("id", flat=True))
    lists = {
        "ranked": [unit for unit in now if unit in wanted],
        "moved": [unit for unit in _moved(now, before) if unit in wanted],
        "unassessed": [unit for unit in wanted if unit not in now],
    }
    if request.GET.get("format") == "csv":
        return export("health ranking.csv", COLUMNS, lists[view], rows_of)
    page = Paginator(lists[view], PAGE_SIZE).get_page(request.GET.get("page"))
    bands = Counter(band(now[unit].score) for unit in lists["ranked"])
    context: dict[str, Any] = {
        "form": form,
        "since": since,
        "view": view,
        "words": words,
        "tabs": [(key, label, len(lists[key])) for key, label in VIEWS.items()],
        "bands": [(number, name, bands[number]) for number, name in reversed(BAND_NAMES.items())],
        "page": page,
        "rows": rows_of(page),
        "region": region,
    }
    return render(request, "health/ranking.html", context)


@require_safe
def panel(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    context = {
        "transformer": transformer,
        "health": health_of(transformer),
        "condition": condition_of(transformer.id),
        "consequence": CONSEQUENCE[transformer.criticality],
        "snapshots": transformer.health_snapshots.order_by("-date")[:12],
    }
    return render(request, "health/panel.html", context)


@requires("edit")
def survey(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    form = SurveyForm(request.POST if request.method == "POST" else None, instance=survey_of(transformer))
    back = f"{transformer.get_absolute_url()}#health"
    if form.is_valid():
        survey_save(survey=form.instance, actor=request.user)
        messages.success(request, "The survey is saved. The health score follows in a moment.")
        return redirect(back)
    intro = "What you know of its outward condition, duty and site refines the health score. Leave the rest empty."
    context = {"heading": f"Condition survey of {transformer}", "intro": intro, "form": form, "back": back}
    return render(request, "parts/form_page.html", context)


urlpatterns = [
    path("health/", ranking, name="health"),
    path("transformers/<str:code>/health/", panel, name="health-panel"),
    path("transformers/<str:code>/survey/", survey, name="survey"),
]
