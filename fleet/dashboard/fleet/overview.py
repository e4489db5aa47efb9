"""The fleet page: what needs attention comes first."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from diagnostics.condition.assessment import LEVELS, Condition
from diagnostics.series import HOUR, to_micros
from fleet.alerts.models import Alert
from fleet.assets.models import Substation, Transformer
from fleet.assets.regions import in_region, region_of
from fleet.assets.search import matching
from fleet.dashboard.fleet.key_figures import KeyFigures, key_figures
from fleet.dashboard.fleet.ordering import SORTS, UNANSWERED, in_order
from fleet.findings.condition import conditions_of, statuses_of

PAGE = 50
STALE = HOUR
HEADINGS = {
    "critical": "Needs attention",
    "warning": "Needs attention",
    UNANSWERED: "Over, but not yet acknowledged",
    "info": "To watch",
    "unknown": "Not known",
    "normal": "Nothing found",
}
SORTED = {
    sign + name: f"By {label.lower()}{reversal}"
    for sign, reversal in (("", ""), ("-", ", reversed"))
    for name, (label, *_) in SORTS.items()
}


class Filters(forms.Form):
    q = forms.CharField(required=False, widget=forms.SearchInput({"placeholder": "Search", "aria-label": "Search"}))
    level = forms.ChoiceField(required=False, choices=LEVELS, widget=forms.HiddenInput)
    substation = forms.ModelChoiceField(
        Substation.objects.all(),
        required=False,
        empty_label="All substations",
        widget=forms.Select({"aria-label": "Substation"}),
    )
    show = forms.ChoiceField(
        required=False,
        choices={"": "All kinds", **dict(Transformer.Kind.choices), "retired": "Retired"},
        widget=forms.Select({"aria-label": "Kind"}),
    )
    sort = forms.ChoiceField(
        required=False, choices={"": "Most urgent first", **SORTED}, widget=forms.Select({"aria-label": "Order"})
    )
    group = forms.BooleanField(required=False)


@dataclass
class Line:
    transformer: Transformer
    condition: Condition
    alerts: list[Alert]  # the open ones, the most urgent first
    figures: KeyFigures
    heading: str

    @property
    def external_ids(self) -> list[tuple[str, str]]:
        return list(self.transformer.external_ids.items())

    @property
    def alert(self) -> Alert | None:
        """That of its first concern or, if it has none, the most urgent."""
        if not self.condition.alerting:
            return next((alert for alert in self.alerts if alert.waiting), None)
        return next((alert for alert in self.alerts if alert.finding_id == self.condition.concerns[0].id), None)


def fleet(request: HttpRequest) -> HttpResponse:
    filters = Filters(request.GET)
    filters.is_valid()
    chosen = filters.cleaned_data
    sort, grouped, region = chosen.get("sort", ""), chosen.get("group", False), region_of(request)
    units = in_region(_admitted(chosen), region)
    statuses = statuses_of(units)
    counts = Counter(status.level for status in statuses.values())
    if level := chosen.get("level"):
        statuses = {unit: status for unit, status in statuses.items() if status.level == level}
    ids, parts = in_order(units, statuses, sort, grouped)
    page = Paginator(ids, PAGE).get_page(request.GET.get("page"))
    context = {
        "filters": filters,
        "tiles": [(level, label, counts[level]) for level, label in LEVELS.items()],
        "page": page,
        "lines": _lines({unit: parts[unit] for unit in page}, sort, grouped=grouped),
        "sort": sort,
        "links": in_region(Alert.objects.shown().filter(transformer=None), region).with_places().by_urgency()[:10],
        "empty": not counts and not Transformer.objects.exists(),
        "stale_before": to_micros(timezone.now()) - STALE,
    }
    return render(request, "fleet/units.html" if "HX-Request" in request.headers else "fleet/page.html", context)


def _admitted(chosen: dict[str, Any]) -> QuerySet[Transformer]:
    units = Transformer.objects.filter(retired=chosen.get("show") == "retired")
    if chosen.get("show") in Transformer.Kind.values:
        units = units.filter(kind=chosen["show"])
    if chosen.get("substation"):
        units = units.filter(substation=chosen["substation"])
    if chosen.get("q"):  # once, and not in each query that follows
        units = Transformer.objects.filter(id__in=list(matching(units, chosen["q"]).values_list("id", flat=True)))
    return units


def _lines(parts: dict[int, str], sort: str, *, grouped: bool) -> list[Line]:
    transformers = Transformer.objects.select_related("substation", "health").in_bulk(parts)
    conditions, figures = conditions_of(parts), key_figures(transformers.values())
    alerts = defaultdict(list)
    for alert in Alert.objects.open().filter(transformer__in=parts).by_urgency():
        alerts[alert.transformer_id].append(alert)

    def heading(transformer: Transformer, part: str) -> str:
        if grouped:
            return str(transformer.substation or "No substation")
        return (SORTED[sort] if sort else HEADINGS[part]) + " · simulated" * transformer.simulated

    lines = [
        Line(unit, conditions[key], alerts[key], figures[key], heading(unit, part))
        for key, part in parts.items()
        if (unit := transformers.get(key)) and key in conditions
    ]
    if sort:
        return lines
    alike = groupby(
        lines, key=lambda line: (line.heading, line.condition.status.level, any(a.waiting for a in line.alerts))
    )
    return [line for _, run in alike for line in sorted(run, key=lambda line: -(line.condition.restriction or 0))]


urlpatterns = [path("", fleet, name="fleet")]
