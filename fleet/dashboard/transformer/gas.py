"""The gas panel: the verdict, the classical methods side by side, the gases over time, and Duval's diagrams."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from diagnostics.channels import describe
from diagnostics.condition.assessment import Condition
from diagnostics.condition.coverage import UNJUDGED, UNSAMPLED
from diagnostics.findings import SEVERITY_RANK, Finding
from diagnostics.gas import ieee, tap_changer
from diagnostics.gas.duval import diagrams_for
from diagnostics.gas.laboratory import Assessment, assess
from diagnostics.gas.methods import methods_for
from diagnostics.gas.monitor_samples import condense
from diagnostics.gas.sample import FAULT_NAMES, GASES, JUDGED_GASES, GasSample, amount, why_not_judged
from diagnostics.reports.history import History
from diagnostics.series import DAY, to_datetime
from fleet.assets.models import Transformer
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.figures.duval import Track, duval_figure
from fleet.dashboard.figures.gas_history import gas_history_figure
from fleet.dashboard.figures.theme import TRACES
from fleet.findings.condition import condition_of
from fleet.reports.selectors import history_of
from fleet.telemetry.reading import latest_values, read_series

MONITOR_SPAN = 180 * DAY
TRACK_POINTS = 24
TABLED_SAMPLES = 4
CHARTED_SAMPLES = 200


@dataclass(frozen=True)
class Source:
    """The laboratory's samples or the monitor's readings, and what they show."""

    name: str
    samples: Sequence[GasSample]
    judged: GasSample  # the newest, unless a graver one still stands
    assessment: Assessment
    severity: str | None
    online: bool = False
    doubt: str = ""  # why that sample is suspect

    @property
    def time(self) -> int:
        return self.judged.time or 0

    @property
    def day(self) -> date:
        return to_datetime(self.time).date()

    @property
    def chances(self) -> list[tuple[str, str, float]]:
        ranked = sorted(self.assessment.probabilities.items(), key=lambda item: -item[1])
        return [(fault, FAULT_NAMES[fault], probability) for fault, probability in ranked]

    def track(self, diagram: str) -> Track:
        colour, symbol = (TRACES[1], "diamond") if self.online else (TRACES[0], "circle")
        return Track(self.name, self.samples[-TRACK_POINTS - 1 :], colour, symbol, self.assessment.methods[diagram])

    def answer(self, method: str, gases: Sequence[str]) -> tuple[str, str]:
        """A method's code, if it has one, and its meaning."""
        answer = self.assessment.methods[method]
        if answer is None:
            lacking = any(gas not in self.judged.ppm for gas in gases)
            return (
                "",
                "no fault to name" if not self.assessment.concern else "lacks a gas" if lacking else "does not apply",
            )
        detail = f" ({self.assessment.three_ratio_code})" if method == "three_ratio" else ""
        if answer == "ND" or answer not in FAULT_NAMES:
            return "", FAULT_NAMES.get(answer, answer) + detail
        return answer, FAULT_NAMES[answer] + detail


def _laboratory(history: History) -> Source | None:
    gas, judged, doubt = history.gas, history.gas_sample, history.gases.pending
    if not (gas and judged):
        return None
    why = doubt.reason if doubt and (doubt.sample.time, doubt.sample.ppm) == (judged.time, judged.ppm) else ""
    return Source("Laboratory", history.gases.samples or [judged], judged, gas, gas.severity, doubt=why)


def _tap_changer(history: History) -> dict[str, Any] | None:
    """Its own verdict, triangle and trend, since its last repair."""
    if not (samples := history.gases.tap_changer[-CHARTED_SAMPLES:]):
        return None
    gas = tap_changer.assess([*(s for s in samples if s.time != samples[-1].time), samples[-1]])
    source = Source("Tap changer", samples, samples[-1], gas, gas.severity)
    track = source.track("triangle_2")
    triangle = duval_figure(tap_changer.TRIANGLE, [track if gas.severity else replace(track, zone=None)])
    return {"source": source, "triangle": triangle, "trend": gas_history_figure(samples)}


def _over_time(history: History, sources: Sequence[Source]) -> Any:
    """Every sample that was not rejected, suspect ones too."""
    samples, monitor = history.gases.tank[-CHARTED_SAMPLES:], next((s.samples for s in sources if s.online), ())
    if len(samples) + bool(monitor) < 2:
        return None
    events = [(event.time, event.name.capitalize()) for event in history.events if event.time >= (samples[0].time or 0)]
    return gas_history_figure(samples, monitor, events)


def _monitor(transformer: Transformer, findings: Sequence[Finding]) -> Source | None:
    latest = latest_values([transformer.id]).get(transformer.id, {})
    newest = max((latest[gas].time for gas in JUDGED_GASES if gas in latest), default=None)
    if newest is None:
        return None
    series = read_series({transformer.id: (newest - MONITOR_SPAN, newest + 1)}, GASES)[transformer.id]
    samples = condense(series, TRACK_POINTS)
    if not samples:
        return None
    # The standard's changes and rates are meant for bottles. The monitor's findings say how grave its trend is.
    assessment = assess(transformer.as_unit(), samples[-1:])
    severity = max((finding.severity for finding in findings), key=SEVERITY_RANK.__getitem__, default="info")
    return Source("Online monitor", samples, samples[-1], assessment, assessment.severity and severity, online=True)


def _diagrams(fluid: str, sources: Sequence[Source]) -> list[dict[str, Any]]:
    drawn = []
    for key, diagram in diagrams_for(fluid).items():
        able = [s for s in sources if any(all(gas in sample.ppm for gas in diagram.gases) for sample in s.samples)]
        zones = list(dict.fromkeys(zone for source in able if (zone := source.assessment.methods[key])))
        caption = ", ".join(zones) or "does not apply"
        if able:
            figure = duval_figure(diagram, [source.track(key) for source in able])
            drawn.append({"title": diagram.title, "caption": caption, "named": bool(zones), "figure": figure})
    return drawn


def _table(transformer: Transformer, sources: Sequence[Source]) -> dict[str, Any]:
    """The newest values beside the limits that apply to them."""
    columns = [(s, sample) for s in sources for sample in s.samples[-1 if s.online else 0 :]][-TABLED_SAMPLES:]
    norms = ieee.screen(transformer.as_unit(), sources[0].samples).norms
    rows = [
        {
            "name": describe(gas).label,
            "cells": [_cell(sample, gas, norms) for _, sample in columns],
            "rate": amount(rates[gas]) if gas in (rates := sources[0].assessment.rates) else "–",
            "limits": [amount(limit) for limit in norms.levels(gas)],
        }
        for gas in JUDGED_GASES
        if any(gas in sample.ppm for _, sample in columns)
    ]
    heads = ["Monitor" if source.online else str(to_datetime(sample.time or 0).date()) for source, sample in columns]
    return {"heads": heads, "rows": rows, "norms": norms}


def _cell(sample: GasSample, gas: str, norms: ieee.Norms) -> tuple[str, str]:
    """A value as a laboratory writes it, and a mark for each percentile that it exceeds."""
    if gas not in sample.ppm:
        return "–", ""
    if gas in sample.below:
        return f"<{sample.ppm[gas]:g}" if sample.ppm[gas] else "ND", ""
    return amount(sample.ppm[gas]), "▲" * sum(sample.ppm[gas] > limit for limit in norms.levels(gas))


def _routine_advice(sources: Sequence[Source], condition: Condition) -> str:
    """What the newest sample calls for, unless something is wrong with the unit that it does not show."""
    if any(concern.subject == "transformer" for concern in condition.alerting):
        return ""
    for gap in condition.lacks(UNJUDGED, UNSAMPLED) if sources else ():
        return f"{gap.text} {gap.advice}"
    return next((source.assessment.action for source in sources if not (source.online or source.doubt)), "")


@require_safe
def panel(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    not_judged = why_not_judged(transformer.as_unit())
    condition = condition_of(transformer.id)
    gassing, findings = condition.of_gases(), [concern.finding for concern in condition.about("gas").concerns]
    history, fluid = history_of(transformer), transformer.as_unit().fluid
    found = () if not_judged else (_laboratory(history), _monitor(transformer, findings))
    sources = [source for source in found if source]
    context: dict[str, Any] = {
        "transformer": transformer,
        "not_judged": not_judged,
        "sources": sources,
        "condition": condition,
        "gassing": gassing,
        "quiet": "unknown" if gassing.alerting else "normal",  # a clean sample beside gassing has cleared nothing
        "tap_changer": _tap_changer(history),
        "routine": _routine_advice(sources, condition),
    }
    if sources:
        context |= {
            "concern": any(source.assessment.concern for source in sources),
            "methods": [(m.title, [s.answer(key, m.gases) for s in sources]) for key, m in methods_for(fluid).items()],
            "diagrams": _diagrams(fluid, sources),
            "over_time": _over_time(history, sources),
            "table": _table(transformer, sources),
        }
    return render(request, "gas/panel.html", context)


urlpatterns = [path("transformers/<str:code>/gases/", panel, name="gas-panel")]
