"""The lists of cases and of samples that are due, and a unit's part of each."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from fleet.assets.models import Transformer
from fleet.assets.regions import in_region, region_of
from fleet.assets.search import MOST_WORDS, matching, natural
from fleet.assets.selectors import transformer_or_404
from fleet.work.models import Case, Task
from fleet.work.sampling import TOGETHER, due_by, visits

PAGE, SHEET, IN_PANEL = 50, 200, 5


def _search() -> forms.CharField:
    return forms.CharField(required=False, widget=forms.SearchInput({"placeholder": "Search", "aria-label": "Search"}))


class CaseFilters(forms.Form):
    q = _search()
    show = forms.ChoiceField(
        required=False,
        choices={"": "Open", "mine": "Mine", "unowned": "With no owner", "overdue": "Overdue", "closed": "Closed"},
        widget=forms.Select({"aria-label": "Which cases"}),
    )
    transformer = forms.CharField(required=False, widget=forms.HiddenInput)


class SamplingFilters(forms.Form):
    q = _search()
    within = forms.ChoiceField(
        required=False,
        choices={"-1": "Overdue", "": f"Due within {TOGETHER.days} days", "90": "Due within 90 days", "all": "All"},
        widget=forms.Select({"aria-label": "Which samples"}),
    )


def _chosen(filters: forms.Form) -> dict[str, Any]:
    filters.is_valid()
    return dict.fromkeys(filters.fields, "") | filters.cleaned_data


@require_safe
def cases(request: HttpRequest) -> HttpResponse:
    filters = CaseFilters(request.GET)
    chosen = _chosen(filters)
    narrowed = {"mine": Q(owner=request.user), "unowned": Q(owner=None), "overdue": Q(due__lt=timezone.localdate())}
    is_closed = chosen["show"] == "closed"
    found = Case.objects.filter(narrowed.get(chosen["show"], Q()), closed__isnull=not is_closed)
    found = in_region(found, region_of(request))
    if chosen["transformer"]:
        found = found.filter(transformer=transformer_or_404(chosen["transformer"]))
    for word in chosen["q"].split()[:MOST_WORDS]:  # the units' names are searched once, and not for each case
        of_unit = Q(transformer__in=matching(Transformer.objects.all(), word))
        found = found.filter(Q(title__icontains=word) | Q(work_order__icontains=word) | of_unit)
    ordered = found.order_by(*(("-closed", "-id") if is_closed else ("due", "id")))
    page = Paginator(ordered.select_related("transformer", "owner"), PAGE).get_page(request.GET.get("page"))
    context = {"tab": "cases", "filters": filters, "page": page, "cases": _with_tasks(list(page))}
    return render(request, "work/cases.html", context | {"filtered": any(chosen.values()) or request.GET.get("region")})


def _with_tasks(cases: list[Case]) -> list[tuple[Case, int]]:
    waiting = Task.objects.filter(case__in=cases, done=None).order_by().values_list("case").annotate(Count("id"))
    counts = dict(waiting)
    return [(case, counts.get(case.id, 0)) for case in cases]


@require_safe
def sampling(request: HttpRequest, sheet: bool = False) -> HttpResponse:
    filters = SamplingFilters(request.GET)
    chosen = _chosen(filters)
    units = matching(in_region(Transformer.objects.all(), region_of(request)), chosen["q"])
    within = chosen["within"] or TOGETHER.days
    until = date.max if within == "all" else timezone.localdate() + timedelta(int(within))
    page = Paginator(due_by(units, until), SHEET if sheet else PAGE).get_page(request.GET.get("page"))
    shown = visits(list(page))
    if sheet:
        shown.sort(
            key=lambda visit: (natural(str(visit.transformer.substation or "")), natural(visit.transformer.code))
        )
    context = {"tab": "sampling", "filters": filters, "page": page, "visits": shown}
    return render(request, "work/sheet.html" if sheet else "work/sampling.html", context)


@require_safe
def panel(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    newest = transformer.cases.select_related("owner").order_by("-closed", "due")[:IN_PANEL]
    context = {
        "transformer": transformer,
        "cases": _with_tasks(list(newest)),
        "visits": visits(due_by(Transformer.objects.filter(id=transformer.id))),
    }
    return render(request, "work/panel.html", context)
