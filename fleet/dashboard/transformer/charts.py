"""Charts of readings: for a period that the reader chooses, or around a finding."""

from django import forms
from django.db.models import Min, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils import timezone

from diagnostics.series import DAWN, DAY, DOOM, HOUR, MINUTE, to_datetime, to_micros
from fleet.assets.models import Transformer
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.figures.trace_axes import CURRENT, FAULT_GASES, LOAD, TEMPERATURE, Row, rows_for
from fleet.dashboard.figures.traces import traces_figure
from fleet.findings.models import Finding
from fleet.telemetry.reading import read_traces, stored_span

SPANS = {"1 h": HOUR, "24 h": DAY, "7 days": 7 * DAY, "30 days": 30 * DAY, "1 year": 365 * DAY, "All": DOOM}
MOST_ROWS = 24  # every standard row and a dozen channels of the user's own; a taller figure is slow to draw
FEWEST_READINGS = 6  # fewer show no course
MARGIN = 1 / 60  # of the period. Without it, a jump in the newest reading looks like the figure's frame


class Period(forms.Form):
    span = forms.TypedChoiceField(required=False, choices={name: name for name in SPANS}, coerce=SPANS.get)
    start = forms.FloatField(required=False, min_value=0, max_value=DOOM // 1000)
    stop = forms.FloatField(required=False, min_value=0, max_value=DOOM // 1000)
    all = forms.BooleanField(required=False)


def traces(request: HttpRequest, code: str) -> HttpResponse:
    """The figure as JSON. `start` and `stop` are as its time axis gives them: milliseconds on the site's clock."""
    transformer, period = transformer_or_404(code), Period(request.GET)
    if not period.is_valid():
        return HttpResponseBadRequest()
    asked, stored = period.cleaned_data, stored_span(transformer.id)
    if stored is None:
        return HttpResponse(status=204)
    trouble = transformer.findings.filter(cleared=None, source__in=["series", "limits"]).exclude(severity="info")
    rows = _rows_shown(rows_for(transformer.sensors.all()), trouble, everything=asked["all"])
    if asked["start"] and asked["stop"]:
        ends = [_from_wall_clock(asked[end], fold) for end in ("start", "stop") for fold in (0, 1)]
        start, stop = min(ends), max(ends)  # both passes of the repeated autumn hour
    else:
        # A unit that fell silent within the span is drawn up to now, so that its silence shows.
        span, now = asked["span"] or _usual_span(transformer, rows, trouble), to_micros(timezone.now())
        stop = max(now, stored[1] + 1) if now - stored[1] < min(span, 7 * DAY) else stored[1] + 1
        start = max(stop - span, min(stored[0], stop - 10 * MINUTE))
        start, stop = _with_margins(start, stop)
    figure = traces_figure(transformer, rows, start, stop, _findings(transformer, start, stop))
    return HttpResponse(figure.to_json(), content_type="application/json")


def _rows_shown(rows: list[Row], trouble: QuerySet[Finding], *, everything: bool) -> list[Row]:
    """A channel in trouble is always drawn."""
    troubled = set(trouble.values_list("channel", flat=True))
    needed = [row for row in rows if row.main or troubled & row.labels.keys()]
    further = [row for row in rows if row not in needed] if everything or not needed else []
    shown = (needed + further)[:MOST_ROWS]
    return [row for row in rows if row in shown]


def _with_margins(start: int, stop: int) -> tuple[int, int]:
    margin = int((stop - start) * MARGIN)
    return start - margin, stop + margin


def _usual_span(transformer: Transformer, rows: list[Row], trouble: QuerySet[Finding]) -> int:
    """Gases move over months and heat over days, but trouble that began an hour ago must not be a sliver."""
    now, began = to_micros(timezone.now()), trouble.aggregate(first=Min("started"))["first"]
    age = now - to_micros(began) if began else DOOM
    usual = 365 * DAY if rows and rows[0].unit == FAULT_GASES.unit else 7 * DAY
    for span in SPANS.values():
        if 2 * age <= span < usual:
            found = read_traces(transformer.id, now - span, now).values()
            if any(len(trace.times) >= FEWEST_READINGS for trace in found):
                return span
    return usual


def _from_wall_clock(milliseconds: float, fold: int) -> int:
    return to_micros(to_datetime(int(milliseconds * 1000)).replace(tzinfo=timezone.get_default_timezone(), fold=fold))


def _findings(transformer: Transformer, start: int, stop: int) -> list[Finding]:
    during = Q(started__lt=to_datetime(stop)) & (Q(cleared=None) | Q(cleared__gte=to_datetime(max(start, DAWN))))
    found = transformer.findings.filter(during, source__in=["series", "limits"], withdrawn=False).exclude(type="gap")
    return sorted(found.defer("evidence")[:2000], key=lambda finding: finding.severity == "info")


def finding_panel(request: HttpRequest, key: int) -> HttpResponse:
    """The readings that a finding rests on, with some of what came before it."""
    finding = get_object_or_404(Finding.objects.select_related("transformer"), id=key)
    transformer, figure = finding.transformer, None
    stored = stored_span(transformer.id)
    if stored and finding.kind not in ("report", "recording", "outlook"):
        started = to_micros(finding.started)
        ended = max(started, to_micros(finding.cleared) if finding.cleared else stored[1])
        margin = max((ended - started) // 2, 14 * DAY if finding.kind == "gas" else 3 * HOUR)
        start, stop = max(started - margin, stored[0] - MINUTE), min(ended + margin, stored[1] + MINUTE)
        rows = _rows_behind(finding, rows_for(transformer.sensors.all()))
        if rows and start < stop:
            figure = traces_figure(transformer, rows, *_with_margins(start, stop), [finding])
    template = "transformer/finding_chart.html" if "HX-Request" in request.headers else "transformer/finding.html"
    return render(request, template, {"finding": finding, "transformer": transformer, "figure": figure})


def _rows_behind(finding: Finding, rows: list[Row]) -> list[Row]:
    gas = finding.kind == "gas"
    usual = (
        [row.title for row in rows if row.main and row.unit == "ppm"]
        if gas
        else [TEMPERATURE.title, LOAD.title, CURRENT.title]
    )
    return [row for row in rows if row.title in usual or finding.channel in row.labels] or rows[:1]


urlpatterns = [
    path("transformers/<str:code>/traces/", traces, name="traces"),
    path("findings/<int:key>/", finding_panel, name="finding-panel"),
]
