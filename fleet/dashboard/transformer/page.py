"""A transformer's page: the verdict first, then the evidence, in panels that refresh themselves."""

from typing import Any

import msgspec
from django.core.paginator import Paginator
from django.db.models import Case, Q, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from diagnostics.channels import CHANNELS
from diagnostics.series import DOOM, MINUTE, to_micros
from diagnostics.status import Status
from fleet.analysis.models import Progress
from fleet.assets.limits import HEATED, limited_as
from fleet.assets.models import Transformer
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.fleet.overview import STALE
from fleet.dashboard.transformer.charts import SPANS
from fleet.findings.condition import condition_of
from fleet.telemetry.reading import Value, latest_values, read_traces
from fleet.telemetry.store import ESTIMATED

NAMEPLATE = [
    "manufacturer",
    "design",
    "serial_number",
    "year_built",
    "rated_mva",
    "voltage_kv",
    "low_voltage_kv",
    "rated_current",
    "measured_winding",
    "vector_group",
    "impedance",
    "cooling",
    "insulation_temp",
    "criticality",
]


def page(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    facts = [
        (Transformer._meta.get_field(name).verbose_name, _shown(transformer, name))  # type: ignore[union-attr]
        for name in NAMEPLATE
        if getattr(transformer, name)
    ]
    context = {"spans": SPANS, "nameplate": [*facts, *transformer.external_ids.items()], **_verdict(transformer)}
    return render(request, "transformer/page.html", context)


def _shown(transformer: Transformer, field: str) -> str:
    value = getattr(transformer, field)
    display = getattr(transformer, f"get_{field}_display", None)
    return display() if display else f"{value:g}" if isinstance(value, float) else str(value)


def _verdict(transformer: Transformer) -> dict[str, Any]:
    condition = condition_of(transformer.id)
    values = latest_values([transformer.id]).get(transformer.id, {})
    sensors = {sensor.channel: sensor for sensor in transformer.sensors.all()}
    past = transformer.findings.filter(withdrawn=False, cleared__isnull=False).select_related("release")
    faulty = {concern.finding.channel for concern in condition.about("sensor").concerns}
    # Of a user's own channels, those that are in trouble or that stand for a winding or the oil.
    concerned = {concern.finding.channel for concern in condition.concerns}
    own = [name for name in sensors if name in concerned or limited_as(name, sensors[name].unit) in HEATED]
    return {
        "transformer": transformer,
        "condition": condition,
        "unanswered": transformer.alerts.waiting().by_urgency().first(),
        "values": [
            (sensors[name], values[name], name in faulty, name in faulty and _estimate(transformer, name, values[name]))
            for name in dict.fromkeys([*CHANNELS, *own])
            if name in values and name in sensors
        ],
        "earlier": past.exclude(kind__in=["data", "sensor"]).exclude(severity="info").order_by("raised").last(),
        "newest": max((value.time for value in values.values()), default=None),
        "stale_before": to_micros(timezone.now()) - STALE,
    }


def _estimate(transformer: Transformer, channel: str, reading: Value) -> list[float]:
    """The recovered value for about the time of the reading, or nothing."""
    found = read_traces(transformer.id, reading.time - 10 * MINUTE, DOOM, [f"{channel}:recovered"], ESTIMATED)
    return [float(trace.values[-1]) for trace in found.values()]


def verdict_panel(request: HttpRequest, code: str) -> HttpResponse:
    return render(request, "transformer/verdict.html", _verdict(transformer_or_404(code)))


def checks_panel(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    saved = Progress.objects.filter(transformer=transformer).values_list("status", flat=True).first()
    context = {
        "transformer": transformer,
        "status": saved and msgspec.convert(saved, Status),
        "gaps": condition_of(transformer.id).gaps,
        "failures": transformer.failures.all(),
        "conflicts": transformer.conflicts.count(),
    }
    return render(request, "transformer/checks.html", context)


def history(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    # What is open comes first, and gaps and notices last, or they would bury the rest.
    findings = transformer.findings.filter(withdrawn=False).order_by(
        _last(Q(cleared__isnull=False)), _last(Q(kind="data") | Q(severity="info")), "-raised"
    )
    in_panel = "HX-Request" in request.headers
    context = {
        "transformer": transformer,
        "trips": [trip.id for trip in condition_of(transformer.id).trips],
        "page": Paginator(findings, 100).get_page(request.GET.get("page")),
        "on_screen": 8 if in_panel else 100,
    }
    return render(request, "transformer/history_panel.html" if in_panel else "transformer/history.html", context)


def _last(condition: Q) -> Case:
    return Case(When(condition, then=1), default=0)


urlpatterns = [
    path("transformers/<str:code>/", page, name="transformer"),
    path("transformers/<str:code>/verdict/", verdict_panel, name="verdict-panel"),
    path("transformers/<str:code>/checks/", checks_panel, name="checks-panel"),
    path("transformers/<str:code>/findings/", history, name="findings"),
]
