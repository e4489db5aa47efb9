"""One unit, in colour, against its sisters, in grey."""

from collections.abc import Mapping
from typing import Any

import plotly.graph_objects as go

from diagnostics.gas.sample import FORMULAS, JUDGED_GASES, GasSample, amount
from diagnostics.thermal.sisters import Curve
from fleet.dashboard.figures.theme import MUTED, TRACES, new_figure, plain

LOWEST_SHOWN = 0.1  # ppm, where a logarithmic axis puts none at all


def rise_figure(code: str, curves: Mapping[str, Curve]) -> go.Figure:
    """`curves` are by code, and include the unit's own."""
    sisters = [
        (other, load, rise)
        for other, curve in curves.items()
        if other != code
        for load, rise in [*curve.items(), (None, None)]
    ]
    own = [(code, load, rise) for load, rise in curves[code].items()]
    hover = {"mode": "lines+markers", "hovertemplate": "%{text}<br>%{y:.1f} K at %{x:.2f} p.u.<extra></extra>"}
    axes = {"xaxis_title_text": "Load, p.u.", "yaxis_title_text": "Rise over ambient, K", "yaxis_rangemode": "tozero"}
    return new_figure(320, hovermode="closest", **axes).add_traces(
        [trace | hover for trace in _pair(code, own, sisters)]
    )


def gas_figure(code: str, samples: Mapping[str, GasSample]) -> go.Figure:
    own, sisters = list[Any](), list[Any]()
    for other, sample in samples.items():
        for gas in (gas for gas in JUDGED_GASES if gas in sample.ppm):
            shown = "below detection" if gas in sample.below else f"{amount(sample.ppm[gas])} ppm"
            point = (f"{other}: {shown}", FORMULAS[gas], max(sample.found(gas), LOWEST_SHOWN))
            (own if other == code else sisters).append(point)
    hover = {"mode": "markers", "hovertemplate": "%{text}<extra></extra>"}
    figure = new_figure(
        320,
        hovermode="closest",
        xaxis={"categoryorder": "array", "categoryarray": [FORMULAS[gas] for gas in JUDGED_GASES]},
        yaxis={"type": "log", "title": {"text": "ppm"}, "dtick": 1, "exponentformat": "none"},
    )
    return figure.add_traces([trace | hover for trace in _pair(code, own, sisters)])


def _pair(code: str, own: list[Any], sisters: list[Any]) -> list[dict[str, Any]]:
    """From points of a label, x and y. The unit is drawn last, and so on top."""

    def trace(name: str, points: list[Any], colour: str, width: int, marker: dict[str, Any]) -> dict[str, Any]:
        columns = {
            "text": [plain(one[0]) for one in points],
            "x": [one[1] for one in points],
            "y": [one[2] for one in points],
        }
        return {"type": "scatter", "name": name, "line": {"color": colour, "width": width}, "marker": marker, **columns}

    return [
        trace("Sisters", sisters, MUTED, 1, {"size": 6, "opacity": 0.6}),
        trace(plain(code), own, TRACES[0], 3, {"size": 11, "symbol": "diamond"}),
    ]
