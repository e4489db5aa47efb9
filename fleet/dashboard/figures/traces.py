"""The figure of a unit's readings: measured, expected and recovered, with its limits and its findings' spans."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from diagnostics.series import DOOM, Floats, to_micros
from diagnostics.thermal.inputs import IMPOSSIBLE, TEMPERATURE_RANGE
from fleet.assets.limits import limits_for
from fleet.assets.models import Transformer
from fleet.dashboard.figures.theme import (
    CRITICAL,
    ESTIMATE,
    GRID,
    INK,
    MUTED,
    TRACES,
    WARNING,
    new_figure,
    plain,
    wall_clock,
)
from fleet.dashboard.figures.trace_axes import Row
from fleet.findings.models import Finding
from fleet.telemetry.qualifiers import Qualifiers
from fleet.telemetry.reading import Trace
from fleet.telemetry.store import ESTIMATED, MEASURED
from fleet.telemetry.thinning import read_thinned

BUCKETS = 600
LEGEND_HEIGHT, AXIS_HEIGHT = 34, 36  # pixels
FEW_POINTS = 40  # up to so many are marked one by one
MOST_SPANS = 60
LIMIT_REACH = 20  # a limit is drawn once the readings come this close, or it would flatten them
FLATTENS = 3  # a faulty sensor may stretch its axis to so many times the other values' range
ESTIMATES = ("expected", "recovered", "low", "high")


@dataclass(frozen=True)
class _Place:
    """One row's part of the figure."""

    number: str  # Plotly's suffix for its axis and legend: "", "2", "3"...

    @property
    def axes(self) -> dict[str, str]:
        return {"yaxis": f"y{self.number}", "legend": f"legend{self.number}"}


def traces_figure(
    transformer: Transformer, rows: Sequence[Row], start: int, stop: int, findings: Iterable[Finding]
) -> go.Figure:
    width = max(1, (stop - start) // BUCKETS)
    channels = [channel for row in rows for channel in row.labels]
    estimates = [f"{channel}:{estimate}" for channel in channels for estimate in ESTIMATES]
    traces = read_thinned(transformer.id, start, stop, width, {MEASURED: channels, ESTIMATED: estimates})
    limits, spans = limits_for(transformer), list(findings)

    qualifiers = Qualifiers(transformer.id, start, stop)

    height = sum(row.height + LEGEND_HEIGHT for row in rows)
    layout: dict[str, Any] = {"shapes": [], "annotations": []}
    data: list[dict[str, Any]] = []
    top = height
    for index, row in enumerate(rows):
        place = _Place(str(index + 1) if index else "")
        top -= LEGEND_HEIGHT
        layout |= _frame(row, place, [(top - row.height) / height, top / height])
        top -= row.height
        data += _lines(row, place, traces) + _over_range(row, place, qualifiers, start, stop)
        layout["shapes"] += _shaded(row, place, spans, start, stop, first=index == 0)
        trusted = {name: _trusted(row, name, traces[name], spans) for name in row.labels if name in traces}
        lines = _limit_lines(row, place, limits, {name: values for name, values in trusted.items() if len(values)})
        layout["shapes"] += lines
        estimated = [trace.values for name, trace in traces.items() if name.rpartition(":")[0] in row.labels]
        if scale := _scale(row, [*trusted.values(), *estimated, [line["y0"] for line in lines]], traces):
            layout[f"yaxis{place.number}"]["range"] = scale
            data += _off_scale(row, place, traces, *scale)
    if not traces:
        layout["annotations"] = [
            {"text": "No readings in this period", "showarrow": False, "xref": "paper", "yref": "paper"}
        ]
    on_clock = wall_clock(np.linspace(start, stop, BUCKETS, dtype=np.int64))  # which goes back an hour in autumn
    layout["xaxis"] = {
        "type": "date",
        "range": [on_clock.min(), on_clock.max()],
        "anchor": "free",
        "position": 0,
        "hoverformat": "%Y-%m-%d %H:%M:%S",
        "spikecolor": MUTED,
        "spikethickness": 1,
    }
    layout |= {"hovermode": "x unified", "legend_uirevision": "kept", "margin": {"l": 56, "t": 0, "b": AXIS_HEIGHT}}
    layout["meta"] = {"rows": [row.height for row in rows], "legendHeight": LEGEND_HEIGHT}
    figure = new_figure(height + AXIS_HEIGHT, **layout)
    return figure.add_traces(data)


def _frame(row: Row, place: _Place, domain: list[float]) -> dict[str, Any]:
    title = {"text": f"<b>{plain(row.title)}</b>", "font": {"color": INK}, "side": "left"}
    axis = {"domain": domain, "title": plain(row.unit), "gridcolor": GRID, "zeroline": False, "fixedrange": True}
    return {
        f"yaxis{place.number}": axis | {"rangemode": "tozero" if row.from_zero else "normal"},
        f"legend{place.number}": {"orientation": "h", "x": 0, "y": domain[1], "yanchor": "bottom", "title": title},
        "showlegend": True,
    }


def _lines(row: Row, place: _Place, traces: Mapping[str, Trace]) -> list[dict[str, Any]]:
    lines: list[dict[str, Any]] = []

    def add(trace: Trace, name: str, colour: str, *, line: dict[str, Any], **more: Any) -> None:
        lines.append(
            {
                "type": "scatter",
                "x": wall_clock(trace.times),
                "y": trace.values,
                "name": plain(name),
                "mode": "lines+markers" if len(trace.times) <= FEW_POINTS else "lines",
                "line": {"color": colour, **line},
                "marker": {"size": 5},
                "hovertemplate": f"%{{y:.4~g}} {plain(row.unit)}",
                **place.axes,
                **more,
            }
        )

    palette = iter(colour for colour in 10 * TRACES if colour != TRACES[3])
    for channel, label in row.labels.items():
        colour = TRACES[3] if channel == "ambient_temp" else next(palette)
        if channel in traces:
            add(traces[channel], label, colour, line={"width": 1.6, "shape": "hv" if row.stepped else "linear"})
        if expected := traces.get(f"{channel}:expected"):
            add(expected, f"{label}, expected", colour, line={"width": 1, "dash": "dot"}, opacity=0.8)
        if recovered := traces.get(f"{channel}:recovered"):
            if f"{channel}:low" in traces:
                outline = _outline(traces[f"{channel}:low"], traces[f"{channel}:high"])
                band = {"fill": "toself", "opacity": 0.2, "mode": "lines", "showlegend": False}
                add(
                    outline,
                    "90 % band",
                    ESTIMATE,
                    line={"width": 0},
                    fillcolor=ESTIMATE,
                    hoverinfo="skip",
                    hovertemplate=None,
                    **band,
                )
            add(recovered, f"{label}, recovered (estimate)", ESTIMATE, line={"width": 2, "dash": "4px,2px"})
    return sorted(lines, key=lambda line: line["line"]["color"] == ESTIMATE)  # on top, or other phases would hide them


def _over_range(row: Row, place: _Place, qualifiers: Qualifiers, start: int, stop: int) -> list[dict[str, Any]]:
    """Marks the readings that stand at the end of their instrument's range, since the true values were higher."""
    marks = []
    for channel, label in row.labels.items():
        buckets = {
            (time - start) * BUCKETS // (stop - start): (time, value)
            for value, times in qualifiers.over_range(channel)
            for time in times[(times >= start) & (times < stop)].tolist()
        }
        if buckets:
            times, values = map(np.array, zip(*buckets.values(), strict=True))
            look = {"mode": "markers", "marker": {"symbol": "triangle-up", "size": 9, "color": CRITICAL}}
            named = {"name": plain(f"{label}, over range"), "hovertemplate": f"above %{{y:.4~g}} {plain(row.unit)}"}
            marks.append({"type": "scatter", "x": wall_clock(times), "y": values, **look, **named, **place.axes})
    return marks


def _trusted(row: Row, channel: str, trace: Trace, findings: list[Finding]) -> Floats:
    """The values that are possible, and not put down to the sensor."""
    sound = np.isfinite(trace.values)
    if row.unit == "°C":
        sound &= (trace.values >= TEMPERATURE_RANGE[0]) & (trace.values <= IMPOSSIBLE)
    for fault in findings:
        if (fault.kind, fault.channel) == ("sensor", channel):
            ended = to_micros(fault.cleared) if fault.cleared else DOOM
            sound &= (trace.times < to_micros(fault.started)) | (trace.times > ended)
    return trace.values[sound]


def _scale(row: Row, trusted: list[Any], traces: Mapping[str, Trace]) -> list[float] | None:
    """The range of the trusted values, if a faulty sensor's would flatten them."""
    values = np.concatenate(trusted)
    if row.stepped or not np.isfinite(values).any():
        return None
    low, high = min(np.nanmin(values), 0 if row.from_zero else np.inf), np.nanmax(values)
    extent = max(high - low, abs(high) / 4)
    drawn = np.concatenate([values, *(traces[name].values for name in row.labels if name in traces)])
    if not extent or np.nanmax(drawn) - np.nanmin(drawn) <= FLATTENS * extent:
        return None
    return [float(low - 0.1 * extent), float(high + 0.2 * extent)]


def _off_scale(row: Row, place: _Place, traces: Mapping[str, Trace], low: float, high: float) -> list[dict[str, Any]]:
    """Marks the readings beyond the axis at its edge, and names their extreme."""
    marks = []
    for channel in (name for name in row.labels if name in traces):
        times, values = traces[channel]
        for edge, beyond, way in ((high, values > high, "up"), (low, values < low, "down")):
            if beyond.any():
                extreme = values[beyond].max() if way == "up" else values[beyond].min()
                marks.append(
                    {
                        "type": "scatter",
                        "x": wall_clock(times[beyond]),
                        "y": np.full(beyond.sum(), edge),
                        "name": plain(f"{row.labels[channel]} off scale, to {extreme:.4g} {row.unit}"),
                        "mode": "markers",
                        "marker": {"symbol": f"triangle-{way}", "size": 9, "color": WARNING},
                        "cliponaxis": False,
                        "hoverinfo": "skip",
                        **place.axes,
                    }
                )
    return marks


def _outline(low: Trace, high: Trace) -> Trace:
    """A closed shape for each unbroken stretch of a band."""

    def stretches(trace: Trace) -> list[np.ndarray]:
        return np.split(np.column_stack(trace), np.flatnonzero(np.isnan(trace.values)))

    shapes = [
        np.vstack([below[~np.isnan(below[:, 1])], above[~np.isnan(above[:, 1])][::-1], [above[-1, 0], np.nan]])
        for below, above in zip(stretches(low), stretches(high), strict=True)
    ]
    times, values = np.vstack(shapes).T
    return Trace(times.astype(np.int64), values)


def _shaded(
    row: Row, place: _Place, findings: list[Finding], start: int, stop: int, *, first: bool
) -> list[dict[str, Any]]:
    shapes = []
    for finding in reversed(findings[:MOST_SPANS]):  # the first are drawn last, on top
        if finding.channel in row.labels or (first and not finding.channel):
            ends = (
                max(start, to_micros(finding.started)),
                min(stop, to_micros(finding.cleared) if finding.cleared else stop),
            )
            x0, x1 = wall_clock(np.array(ends)).tolist()
            colour = {"critical": CRITICAL, "warning": WARNING}.get(finding.severity, MUTED)
            label = finding.title if finding.severity != "info" and ends[1] - ends[0] > (stop - start) / 7 else ""
            shapes.append(
                {
                    "type": "rect",
                    "x0": x0,
                    "x1": x1,
                    "yref": f"y{place.number} domain",
                    "y0": 0,
                    "y1": 1,
                    "fillcolor": colour.replace("mark", "wash") if colour != MUTED else "var(--sunken)",
                    "line": {"color": colour, "width": 0 if colour == MUTED else 0.5},
                    "layer": "below",
                    "label": {"text": plain(label), "textposition": "bottom left", "font": {"color": INK, "size": 11}},
                }
            )
    return shapes


def _shared_words(labels: list[str]) -> list[str]:
    """Such as "Winding", for Winding A and Winding B."""
    return [word for word in labels[0].split() if all(word in label.split() for label in labels)]


def _limit_lines(
    row: Row, place: _Place, limits: Mapping[str, Any], values: Mapping[str, Floats]
) -> list[dict[str, Any]]:
    near = defaultdict(list)
    for channel in () if row.stepped else row.labels.keys() & limits.keys() & values.keys():
        for level, name, colour in zip(limits[channel], ("warning", "critical"), (WARNING, CRITICAL), strict=True):
            if level is not None and level - values[channel].max() < min(LIMIT_REACH, 0.2 * abs(level)):
                near[level, name, colour].append(row.labels[channel])
    return [
        {
            "type": "line",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "yref": f"y{place.number}",
            "y0": level,
            "y1": level,
            "line": {"color": colour, "width": 1, "dash": "dash"},
            "label": {
                "text": plain(" ".join([*_shared_words(labels), name, f"{level:g}", row.unit])),
                "textposition": "start",  # the newest readings are the likeliest to be near it
                "yanchor": "top",
                "font": {"size": 11},
            },
        }
        for (level, name, colour), labels in sorted(near.items())
    ]
