"""One case, and what can be done with it."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from fleet.accounts.access import requires
from fleet.alerts.lifecycle.responses import Refused
from fleet.alerts.models import Alert
from fleet.api.cases import download
from fleet.dashboard.work.forms import CloseForm, CommentForm, DetailsForm, FileForm, OpenForm, ReopenForm, TaskForm
from fleet.findings.condition import condition_of
from fleet.work import cases
from fleet.work.models import Attachment, Case, Task
from fleet.work.ordered_tests import tests_for

ADDITIONS: dict[str, tuple[type[forms.Form], Callable[..., object]]] = {
    "comment": (CommentForm, cases.case_comment),
    "task": (TaskForm, cases.task_add),
    "file": (FileForm, cases.attachment_add),
}


def _case(key: int) -> Case:
    return get_object_or_404(Case.objects.select_related("transformer__substation", "owner", "inspection"), id=key)


def _carry_out(request: HttpRequest, form: forms.Form, service: Callable[..., object], case: Case) -> bool:
    """False if it was not done, and the form says why."""
    try:
        if form.is_valid():
            service(case=case, actor=request.user, **form.cleaned_data)
    except (Refused, forms.ValidationError) as refusal:
        form.add_error(None, str(refusal) if isinstance(refusal, Refused) else refusal)
    return form.is_valid()


@require_safe
def page(request: HttpRequest, key: int) -> HttpResponse:
    return _page(request, _case(key), {})


def _page(request: HttpRequest, case: Case, sent: dict[str, forms.Form]) -> HttpResponse:
    context = {
        "case": case,
        "transformer": case.transformer,
        "condition": condition_of(case.transformer_id),
        "alerts": case.alerts.order_by("id"),
        "tasks": case.tasks.select_related("report"),
        "attachments": case.attachments.all(),
        "tests": tests_for(case.transformer),
        "timeline": case.timeline.order_by("-id"),
        "forms": {name: form() for name, (form, _) in ADDITIONS.items()} | sent,
    }
    return render(request, "work/case.html", context)


@require_POST
@requires("respond")
def add(request: HttpRequest, key: int) -> HttpResponse:
    case, what = _case(key), request.POST.get("add", "")
    what = what if what in ADDITIONS else "comment"
    form_class, service = ADDITIONS[what]
    form = form_class(request.POST, request.FILES)
    return redirect(case) if _carry_out(request, form, service, case) else _page(request, case, {what: form})


@require_POST
@requires("respond")
def from_alert(request: HttpRequest, key: int) -> HttpResponse:
    """Opens a case for the alert, or adds it to the one chosen."""
    alert, chosen = get_object_or_404(Alert, id=key), request.POST.get("case", "")
    try:
        if not chosen.isdecimal():
            return redirect(cases.case_for_alert(alert=alert, actor=request.user))
        case = get_object_or_404(Case, id=chosen[:18], transformer=alert.transformer)
        cases.case_change(case=case, alerts=[alert], actor=request.user)
        return redirect(case)
    except Refused as refusal:
        messages.warning(request, str(refusal))
        return redirect(alert)


@requires("respond")
def open_case(request: HttpRequest) -> HttpResponse:
    due = timezone.localdate() + cases.DUE_WITHIN
    initial = {"transformer": request.GET.get("transformer", ""), "owner": request.user, "due": due}
    form = OpenForm(request.POST or None, initial=initial)
    if form.is_valid():
        return redirect(cases.case_open(actor=request.user, **form.cleaned_data))
    intro = "To follow up an alert, open the case from that alert's page, so that the track record counts it."
    context = {"form": form, "heading": "Open a case", "intro": intro, "submit": "Open it", "back": reverse("cases")}
    return render(request, "parts/form_page.html", context)


@requires("respond")
def change(request: HttpRequest, key: int) -> HttpResponse:
    case = _case(key)
    form = DetailsForm(request.POST or None, initial={name: getattr(case, name) for name in DetailsForm.base_fields})
    return _form_page(request, form, cases.case_change, case, heading=f"Change case {case.id}")


@requires("edit")
def close(request: HttpRequest, key: int) -> HttpResponse:
    case = _case(key)
    waiting = ", ".join(case.tasks.filter(done=None).values_list("text", flat=True))
    intro = "This records an inspection and scores the case's alerts. A condition that persists keeps its alert."
    words = {"heading": f"Close case {case.id}, {case.transformer}: {case.title}", "submit": "Close the case"}
    words["intro"] = f"{intro} Not yet done: {waiting}." if waiting else intro
    named = case.inspection.faults if case.inspection and not case.closed else []
    return _form_page(
        request, CloseForm(request.POST or None, initial={"faults": named}), cases.case_close, case, **words
    )


@requires("edit")
def reopen(request: HttpRequest, key: int) -> HttpResponse:
    intro = "It leaves the track record. Any faults that it named stand until you close it again without them."
    words = {"heading": f"Reopen case {key}", "intro": intro, "submit": "Reopen the case"}
    return _form_page(request, ReopenForm(request.POST or None), cases.case_reopen, _case(key), **words)


def _form_page(
    request: HttpRequest, form: forms.Form, service: Callable[..., object], case: Case, **words: Any
) -> HttpResponse:
    if _carry_out(request, form, service, case):
        return redirect(case)
    return render(request, "work/form.html", {"form": form, "back": case.get_absolute_url(), **words})


@require_POST
@requires("respond")
def task_done(request: HttpRequest, key: int) -> HttpResponse:
    task = get_object_or_404(Task, id=key)
    try:
        cases.task_set(task=task, done="undo" not in request.POST, actor=request.user)
    except Refused as refusal:
        messages.warning(request, str(refusal))
    return redirect("case", task.case_id)


@require_safe
def attachment(request: HttpRequest, key: int) -> HttpResponse:
    return download(get_object_or_404(Attachment, id=key))


@require_POST
@requires("edit")
def remove_attachment(request: HttpRequest, key: int) -> HttpResponse:
    attachment = get_object_or_404(Attachment, id=key)
    cases.attachment_remove(attachment=attachment, actor=request.user)
    return redirect("case", attachment.case_id)
