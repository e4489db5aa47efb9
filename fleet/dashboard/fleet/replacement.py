"""The replacement plan: year by year, within a budget."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_safe

from diagnostics.condition.assessment import Condition
from fleet.assets.models import Transformer
from fleet.assets.regions import in_region, region_of
from fleet.dashboard.fleet.exports import HEALTH_COLUMNS, UNIT_COLUMNS, Columns, export
from fleet.findings.condition import conditions_of
from fleet.findings.models_health import BAND_NAMES, HealthScore
from fleet.findings.replacement import Replacement, replacement_plan
from fleet.formats.assets.amounts import read_amount

PAGE_SIZE, MOST_PRINTED = 50, 1_000
DEFAULTS = {"budget": "", "years": 10, "from_band": 4, "per_customer": 100}


class Amount(forms.IntegerField):
    widget = forms.TextInput

    def to_python(self, value: Any) -> int | None:
        try:
            return read_amount(str(value), "", ".") if str(value).strip() else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class Assumptions(forms.Form):
    budget = Amount(label="Budget a year", required=False, min_value=0, help_text="Such as 2.5M. Empty for no limit.")
    years = forms.IntegerField(label="Years to plan", min_value=1, max_value=20)
    from_band = forms.TypedChoiceField(
        label="Replace from", coerce=int, choices={band: f"HI{band}, {BAND_NAMES[band]}" for band in (3, 4, 5)}
    )
    per_customer = Amount(
        label="Cost of cutting off a customer",
        min_value=0,
        max_value=10**9,
        help_text="For units with no cost of a failure.",
    )


@dataclass(frozen=True)
class Row:
    transformer: Transformer
    health: HealthScore
    condition: Condition
    due: int
    year: int | None
    cost: int | None

    @property
    def assumed(self) -> bool:
        return bool(self.cost and not self.transformer.replacement_cost)


@dataclass
class Year:
    units: int = 0
    spent: int = 0
    unpriced: int = 0
    left: int | None = None


COLUMNS: Columns = {
    "Replace in": lambda row: row.year or "Not funded",
    "Due from": lambda row: row.due,
    **UNIT_COLUMNS,
    "Cost": lambda row: row.cost,
    "Cost assumed from its rating": lambda row: "yes" * row.assumed,
    "Cost of a failure": lambda row: row.transformer.failure_cost,
    **HEALTH_COLUMNS,
}


@require_safe
def plan(request: HttpRequest) -> HttpResponseBase:
    form, region = Assumptions(DEFAULTS | request.GET.dict()), region_of(request)
    context: dict[str, Any] = {"form": form, "region": region}
    if not form.is_valid():
        return render(request, "health/plan.html", context)
    units = in_region(Transformer.objects.filter(retired=False), region)
    simulated = not units.filter(simulated=False).exists()  # they never take a real unit's money
    units = units.filter(simulated=simulated)
    planned = replacement_plan(units, **form.cleaned_data)
    if request.GET.get("format") == "csv":
        return export("replacement plan.csv", COLUMNS, planned, _rows)
    page = Paginator(planned, MOST_PRINTED if "all" in request.GET else PAGE_SIZE).get_page(request.GET.get("page"))
    context |= {
        **form.cleaned_data,
        "page": page,
        "rows": _rows(page),
        "totals": _totals(planned, form.cleaned_data["years"], form.cleaned_data["budget"]),
        "unassessed": units.filter(health__score=None).count(),
    }
    return render(request, "health/plan.html", context)


def _rows(planned: Sequence[Replacement]) -> list[Row]:
    units = Transformer.objects.select_related("substation", "health").in_bulk([one.unit for one in planned])
    conditions, now = conditions_of(units), timezone.localdate().year
    return [
        Row(units[key], units[key].health, conditions[key], now + due, None if year is None else now + year, cost)
        for key, due, year, cost in planned
        if key in conditions
    ]


def _totals(planned: Sequence[Replacement], years: int, budget: int | None) -> list[tuple[int | None, Year]]:
    """For each calendar year, and under None for what is not funded."""
    totals: dict[int | None, Year] = defaultdict(Year, {year: Year() for year in range(years)})
    for one in planned:
        total = totals[one.year]
        total.units += 1
        total.spent += one.cost or 0
        total.unpriced += one.cost is None
    left, now = 0, timezone.localdate().year
    for year in range(years) if budget is not None else ():
        totals[year].left = left = left + (budget or 0) - totals[year].spent
    return [(None if year is None else now + year, total) for year, total in totals.items()]


urlpatterns = [path("health/plan/", plan, name="replacement-plan")]
