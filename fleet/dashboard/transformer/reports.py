"""Test reports and maintenance events: a unit's list, each report's page, and their forms."""

from datetime import time
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_POST

from diagnostics.bayes.diagnosis import day
from diagnostics.findings import SEVERITY_RANK
from diagnostics.gas.sample import FAULT_GASES, JUDGED_GASES
from diagnostics.reports.codes import SYMPTOMS, UNRANKED
from diagnostics.reports.history import History
from diagnostics.reports.quantities import FIELDS, in_words
from fleet.accounts.access import requires
from fleet.assets.models import Transformer
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.transformer.report_forms import CorrectionForm, EventForm, ReportForm, ReviewForm
from fleet.formats.reports.read import Entry
from fleet.intake.reports import reports_accept
from fleet.reports.models import Event, Report
from fleet.reports.selectors import history_of
from fleet.reports.services import event_record, event_remove, report_correct

IN_PANEL, ON_PAGE = 6, 50
_UNTIMED = {Event: time.min, Report: time.max}  # as in the diagnosis, a day's tests follow its work


def reports_panel(request: HttpRequest, code: str) -> HttpResponse:
    return render(request, "reports/panel.html", _timeline(transformer_or_404(code), IN_PANEL, "1"))


def reports(request: HttpRequest, code: str) -> HttpResponse:
    return render(request, "reports/list.html", _timeline(transformer_or_404(code), ON_PAGE, request.GET.get("page")))


def _timeline(transformer: Transformer, size: int, number: str | None) -> dict[str, Any]:
    entries: list[Report | Event] = [*transformer.reports.all(), *transformer.events.all()]
    entries.sort(key=lambda entry: (entry.date, entry.time or _UNTIMED[type(entry)], entry.entered), reverse=True)
    page = Paginator(entries, size).get_page(number)
    history = history_of(transformer)
    rows = [_judged(entry, history) if isinstance(entry, Report) else {"event": entry} for entry in page]
    return {"transformer": transformer, "page": page, "rows": rows}


def _judged(report: Report, history: History) -> dict[str, Any]:
    results = sorted(history.results.get(report.id, []), key=lambda result: result.weight, reverse=True)
    abnormal = [result for result in results if result.grade]
    doubt = history.gases.doubts.get(report.id)
    return {
        "report": report,
        "groups": list(dict.fromkeys(spec.group for name, spec in FIELDS.items() if name in report.values)),
        "results": results,
        "abnormal": list(dict.fromkeys((SYMPTOMS | UNRANKED)[result.node] for result in abnormal)),
        "severity": max((result.severity for result in abnormal), key=SEVERITY_RANK.__getitem__, default=""),
        "gas": history.assessments.get(report.id),
        "partly": _is_partly_judged(report, history),
        "doubt": doubt,
        "resample_by": day(doubt.resample_by) if doubt and doubt.resample_by else None,
    }


def _is_partly_judged(report: Report, history: History) -> bool:
    """It holds gases, but none that was judged could show a fault in the oil."""
    gas = history.assessments.get(report.id)
    return bool(report.values.keys() & JUDGED_GASES) and not (
        gas and not gas.not_judged and report.values.keys() & FAULT_GASES
    )


def _in_words(report: Report) -> dict[str, str]:
    return {name: in_words(name, text) for name, text in report.written().items()}


def report(request: HttpRequest, id: int) -> HttpResponse:
    report = get_object_or_404(Report.objects.select_related("transformer"), id=id)
    written = _in_words(report)
    earlier = report.transformer.reports.filter(date__lt=report.date, compartment=report.compartment)
    before = {
        name: (text, other.date)
        for other in earlier.exclude(review=Report.Review.REJECTED).order_by("date", "id")
        for name, text in _in_words(other).items()
    }
    values = [{"spec": spec, "text": written[n], "before": before.get(n)} for n, spec in FIELDS.items() if n in written]
    corrections = [
        (
            correction,
            [
                (FIELDS[n].label if n in FIELDS else n.capitalize(), in_words(n, old), in_words(n, new))
                for n, (old, new) in correction.changes.items()
            ],
        )
        for correction in report.corrections.all()
    ]
    context = _judged(report, history_of(report.transformer)) | {"values": values, "corrections": corrections}
    return render(request, "reports/report.html", context)


@requires("edit")
def new_report(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    form = ReportForm(request.POST or None, has_oil=transformer.kind == "oil", initial={"date": timezone.localdate()})
    if form.is_valid():
        receipt = reports_accept([Entry(1, transformer=transformer.code, **form.cleaned_data)], actor=request.user)
        messages.success(request, "The report is saved." if receipt.stored else "This report was already on record.")
        return redirect("report", receipt.ids[0])
    context = {"form": form, "heading": f"New test report for {transformer}", "back": transformer.get_absolute_url()}
    return render(request, "reports/form.html", context)


@requires("edit")
def correct_report(request: HttpRequest, id: int) -> HttpResponse:
    report = get_object_or_404(Report, id=id)
    initial = {name: getattr(report, name) or "" for name in ReportForm.base_fields} | report.written()
    form = CorrectionForm(request.POST or None, has_oil=report.transformer.kind == "oil", initial=initial)
    if form.is_valid():
        report_correct(report_id=id, actor=request.user, **form.cleaned_data)
        return redirect(report)
    context = {"form": form, "heading": f"Correct {report}", "back": report.get_absolute_url()}
    return render(request, "reports/form.html", context)


@require_POST
@requires("edit")
def review_report(request: HttpRequest, id: int) -> HttpResponse:
    report, form = get_object_or_404(Report, id=id), ReviewForm(request.POST)
    if form.is_valid():
        report_correct(report_id=id, actor=request.user, **form.cleaned_data)
    else:
        messages.error(request, "Give a reason, of at most 500 characters.")
    return redirect(report)


@requires("edit")
def new_event(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    form = EventForm(request.POST or None, initial={"date": timezone.localdate()})
    if form.is_valid():
        try:
            event_record(transformer=transformer, actor=request.user, **form.cleaned_data)
        except ValidationError as error:
            form.add_error(None, error)
        else:
            return redirect(transformer)
    intro = (
        "A repair ends the test results that it explains, and an oil change those of the old oil. "
        "A retest is then due. A gas alert stays until a sample confirms the work. "
        "What an inspection finds counts as certain until it is repaired."
    )
    context = {"heading": f"Record work or an event on {transformer}", "back": transformer.get_absolute_url()}
    return render(request, "parts/form_page.html", context | {"form": form, "intro": intro})


@require_POST
@requires("edit")
def remove_event(request: HttpRequest, id: int) -> HttpResponse:
    event = get_object_or_404(Event, id=id)
    event_remove(event=event, actor=request.user)
    messages.success(request, f"Removed: {event}.")
    return redirect("reports", event.transformer.code)


urlpatterns = [
    path("transformers/<str:code>/reports/", reports, name="reports"),
    path("transformers/<str:code>/reports/panel/", reports_panel, name="reports-panel"),
    path("transformers/<str:code>/reports/new/", new_report, name="report-new"),
    path("transformers/<str:code>/events/new/", new_event, name="event-new"),
    path("reports/<int:id>/", report, name="report"),
    path("reports/<int:id>/correct/", correct_report, name="report-correct"),
    path("reports/<int:id>/review/", review_report, name="report-review"),
    path("events/<int:id>/remove/", remove_event, name="event-remove"),
]
