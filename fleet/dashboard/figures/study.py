"""A study's temperatures, each with the band up to its cautious estimate, over the load."""

from typing import Any

import plotly.graph_objects as go

from diagnostics.series import MINUTE, to_micros
from diagnostics.thermal.bounds import LEVELS, Quantity
from fleet.dashboard.figures.theme import CRITICAL, GRID, TRACES, WARNING, new_figure, wall_clock
from fleet.loading.studies import Result

CURVES: dict[Quantity, tuple[str, str]] = {"hot_spot": ("Hot spot", TRACES[0]), "top_oil": ("Top oil", TRACES[1])}
BAND = "rgba(120, 140, 160, 0.22)"
SHOWN_OVER = 35  # K above the highest limit, beyond which the equations say little


def study_figure(result: Result) -> go.Figure:
    course, rating = result.study.course, result.subject.unit.rated_mva
    x = wall_clock(to_micros(result.time) + (course.minutes[0] * MINUTE).astype(int)).tolist()
    bounds = [one.bound for one in result.study.limits]
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"shapes": [], "annotations": []}
    for quantity, (name, colour) in CURVES.items():
        if not (own := [bound for bound in bounds if bound.quantity == quantity]):
            continue
        best, cautious = (estimate[quantity][0].round(1).tolist() for estimate in (course.best, course.cautious))
        traces.append({"name": name, "y": best, "line": {"color": colour, "width": 2}})
        edge = {"color": colour, "width": 1, "dash": "dot"}
        traces.append({"name": f"{name}, cautious", "y": cautious, "line": edge, "fill": "tonexty", "fillcolor": BAND})
        for level, mark in zip(LEVELS, (WARNING, CRITICAL), strict=True):
            if level == "emergency" or quantity == "hot_spot":
                value = min(bound.value for bound in own if bound.level == level)
                line = {"color": mark, "width": 1, "dash": "dash"}
                layout["shapes"].append(
                    {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": value, "y1": value, "line": line}
                )
                label = {"xref": "paper", "x": 1, "xanchor": "right", "y": value, "showarrow": False}
                side = "bottom" if quantity == "hot_spot" else "top"
                layout["annotations"].append(label | {"text": f"{name}: {level} limit", "yanchor": side})
    unit = "MVA" if rating else "p.u."
    load = (course.best["load"][0] * (rating or 1)).round(2).tolist()
    traces.append({"name": f"Load, {unit}", "y": load, "yaxis": "y2", "line": {"color": TRACES[3], "shape": "vh"}})
    limit = max(bound.value for bound in bounds if not bound.is_load)
    top = min(max(float(course.cautious["hot_spot"].max()), limit) + 8, limit + SHOWN_OVER)
    layout |= {
        "xaxis": {"type": "date", "anchor": "y2"},
        "yaxis": {
            "domain": [0.26, 1],
            "title": {"text": "°C"},
            "range": [min(min(one["y"]) for one in traces[:-1]) - 5, top],
        },
        "yaxis2": {
            "domain": [0, 0.2],
            "title": {"text": unit},
            "rangemode": "tozero",
            "gridcolor": GRID,
            "zeroline": False,
            "automargin": True,
        },
    }
    shared = {"type": "scatter", "mode": "lines", "x": x}
    return new_figure(height=420, hovermode="x unified", **layout).add_traces([shared | one for one in traces])
