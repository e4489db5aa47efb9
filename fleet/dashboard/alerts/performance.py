"""The alarm-performance page."""

from datetime import timedelta

import numpy as np
import plotly.graph_objects as go
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from fleet.alerts.performance import FLOOD_ABOVE, PERIOD, Performance, performance, standing
from fleet.assets.regions import region_of
from fleet.dashboard.figures.theme import MUTED, TRACES, WARNING, new_figure, wall_clock

SPANS = {"1": "24 hours", "7": "7 days", "30": "30 days"}


def page(request: HttpRequest) -> HttpResponse:
    days = request.GET["days"] if request.GET.get("days") in SPANS else "1"
    region = region_of(request)
    measured = performance(timedelta(days=int(days)), region)
    context = {
        "tab": "alarm-performance",
        "spans": SPANS,
        "days": days,
        "measured": measured,
        "mean": measured.counts.mean(),
        "most": measured.counts.max(),
        "figure": _figure(measured),
        "standing": standing(region)[:20],
        "standing_count": standing(region).count(),
    }
    return render(request, "alerts/performance.html", context)


def _figure(measured: Performance) -> go.Figure:
    clock, busy = wall_clock(measured.times), measured.counts > 0
    colours = np.where(measured.counts[busy] > FLOOD_ABOVE, WARNING, TRACES[0]).tolist()
    figure = new_figure(240, showlegend=False, dragmode=False)
    figure.add_bar(
        x=clock[busy].tolist(),
        y=measured.counts[busy].tolist(),
        width=PERIOD / 1000 * 0.8,
        offset=0,
        marker={"color": colours, "line": {"color": colours, "width": 1}},  # the outline keeps a thin bar visible
        hovertemplate="%{x|%Y-%m-%d %H:%M}: %{y}<extra></extra>",
    )
    line = {"color": MUTED, "dash": "dot", "width": 1}
    figure.add_hline(FLOOD_ABOVE, line=line, annotation_text="Flood", annotation_position="top left")
    figure.update_xaxes(type="date", range=[clock[0], clock[-1] + PERIOD / 1000], showgrid=False)
    return figure.update_yaxes(range=[0, 1.2 * max(FLOOD_ABOVE, measured.counts.max())])
