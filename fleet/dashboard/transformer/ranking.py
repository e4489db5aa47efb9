"""The fault ranking's panel, and the limits behind it."""

from typing import Any

import plotly.graph_objects as go
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from diagnostics.condition.coverage import UNJUDGED, UNSAMPLED
from diagnostics.reports.codes import CONDITIONS
from diagnostics.reports.limits import ASSUMED_KV, LIMITS, VOLTAGE_CLASSES
from fleet.accounts.access import requires
from fleet.analysis.ranking import ranking_state
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.figures import theme as figures
from fleet.dashboard.tags import percent
from fleet.dashboard.transformer.report_forms import LimitForm
from fleet.findings.condition import condition_of
from fleet.reports.models import LimitOverride, Ranking
from fleet.reports.selectors import limit_overrides
from fleet.reports.services import limit_set

NOTEWORTHY = 0.05  # no fault is this likely in a unit with nothing abnormal


def ranking_panel(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    condition = condition_of(transformer.id)
    inside = [concern for concern in condition.alerting if concern.subject == "transformer"]
    context: dict[str, Any] = {
        "severity": condition.about("report", "gas").severity,
        "elsewhere": inside,
        "partly": condition.lacks(UNJUDGED, UNSAMPLED),
        "unranked": [one for one in inside if not (one.is_gas or one.finding.evidence.get("fault"))],
        "transformer": transformer,
        "state": ranking_state(transformer),
        "assumed_kv": ASSUMED_KV,
    }
    if ranking := Ranking.objects.filter(pk=transformer.id).first():
        faults = ranking.diagnosis["faults"]
        evidence = [item for fault in faults for item in fault["evidence_for"] + fault["evidence_against"]]
        context |= {
            "newest": max((item["date"] for item in evidence if item["node"] not in CONDITIONS), default=None),
            "ranking": ranking,
            "figure": _figure(ranking, sound=not context["unranked"]) if ranking.assessed else None,
            "leading": [fault for fault in faults[:3] if fault["probability"] >= NOTEWORTHY],
            "faults": [fault for fault in faults if fault["evidence_for"] or fault["evidence_against"]],
        }
    return render(request, "reports/ranking_panel.html", context)


def _figure(ranking: Ranking, sound: bool) -> go.Figure:
    """The chance of no fault is left out unless the unit is `sound` in all that the ranking does not cover."""
    abnormal = {"critical": figures.CRITICAL, "warning": figures.WARNING}.get(ranking.severity, figures.MUTED)
    bars = [
        (fault["probability"], fault["name"], abnormal if fault["probability"] >= NOTEWORTHY else figures.MUTED)
        for fault in ranking.diagnosis["faults"]
    ]
    bars += [(ranking.no_fault, "No fault", figures.TRACES[0])] * sound
    chances, names, colours = zip(*sorted(bars), strict=True)
    figure = figures.new_figure(
        height=22 * len(names) + 16,
        xaxis={"range": [0, 1.12], "visible": False, "fixedrange": True},
        yaxis={
            "fixedrange": True,
            "tickfont": {"color": figures.INK},
            "ticksuffix": "  ",
            "showgrid": False,
            "dtick": 1,
        },
        bargap=0.35,
    )
    text = [figures.plain(percent(chance)) for chance in chances]
    return figure.add_bar(
        x=chances, y=names, orientation="h", marker_color=colours, text=text, textposition="outside", hoverinfo="skip"
    )


def limits(request: HttpRequest) -> HttpResponse:
    own = {(row.key, row.voltage_class): row for row in LimitOverride.objects.all()}
    rows = []
    for key, limit in LIMITS.items():
        changed = [own.get((key, rated)) for rated in range(len(VOLTAGE_CLASSES))]
        cells = [
            {"pair": [f"{value:g}" for value in ((row.limit, row.far) if row else limit.default(rated))], "own": row}
            for rated, row in enumerate(changed)
        ]
        rows.append({"key": key, "limit": limit, "cells": cells, "own": next(filter(None, changed), None)})
    return render(request, "reports/limits.html", {"rows": rows, "classes": VOLTAGE_CLASSES, "assumed_kv": ASSUMED_KV})


@requires("edit")
def change_limit(request: HttpRequest, key: str) -> HttpResponse:
    if key not in LIMITS:
        raise Http404
    limit, own = LIMITS[key], limit_overrides()
    pairs = [own.get((key, rated), limit.default(rated)) for rated in range(len(VOLTAGE_CLASSES))]
    form = LimitForm(request.POST or None, key=key, pairs=pairs)
    if form.is_valid():
        try:
            limit_set(key=key, pairs=form.pairs(), source=form.cleaned_data["source"], actor=request.user)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, "The limits are saved, and the fleet is being ranked again.")
            return redirect("test-limits")
    intro = f"A result {'below' if limit.is_minimum else 'above'} the limit is abnormal. One past the far limit alerts."
    context = {"form": form, "heading": limit.label, "intro": intro, "back": reverse("test-limits")}
    return render(request, "reports/limit.html", context)


urlpatterns = [
    path("transformers/<str:code>/ranking/", ranking_panel, name="ranking-panel"),
    path("test-limits/", limits, name="test-limits"),
    path("test-limits/<slug:key>/", change_limit, name="test-limit"),
]
