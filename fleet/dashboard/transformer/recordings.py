"""A transformer's fault recordings, and the page of one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from diagnostics.waveform import recording as waveform
from diagnostics.waveform import wording
from diagnostics.waveform.advice import advise
from diagnostics.waveform.classes import NAMES
from diagnostics.waveform.result import Diagnosis
from diagnostics.waveform.stages import Phasor
from diagnostics.waveform.trace import ROLES
from fleet.accounts.access import requires
from fleet.assets.selectors import transformer_or_404
from fleet.dashboard.figures.differential import characteristic_figure
from fleet.dashboard.figures.waveforms import phasor_figure, role_label, waveform_figure
from fleet.dashboard.safety.edits import ModelEditForm
from fleet.formats.records import FormatError
from fleet.recordings.duty import through_fault_duty
from fleet.recordings.models import Recorder, Recording
from fleet.recordings.selectors import recording_samples
from fleet.recordings.services import recorder_configure, recording_delete, recording_set_verdict

IN_PANEL = 6


def _recording(pk: int) -> Recording:
    return get_object_or_404(Recording.objects.select_related("transformer", "recorder"), pk=pk)


def _described(recording: Recording) -> dict[str, Any]:
    found = recording.diagnosis
    if not found:
        return {"recording": recording, "level": "unknown", "headline": "Waiting for analysis"}
    advice = advise(found, recording.through_fault)
    is_open_question = found.label == "unknown" and advice and advice.severity == "info"
    return {
        "recording": recording,
        "found": found,
        "advice": advice,
        "level": "unknown" if is_open_question else advice.severity if advice else "normal",
        "headline": wording.headline(found),
        "peak": found.stress and wording.amperes(found.stress.peak),
        "duration": wording.duration(found),
        "is_unplaced": advice and advice.type == "unplaced_fault",
        "i2t": recording.i2t and wording.heating(recording.i2t),
    }


def _listing(request: HttpRequest, code: str, template: str, size: int) -> HttpResponse:
    unit = transformer_or_404(code)
    page, duty = Paginator(unit.recordings.all(), size).get_page(request.GET.get("page")), through_fault_duty([unit.id])
    context = {
        "transformer": unit,
        "page": page,
        "rows": [_described(recording) for recording in page],
        "duty": duty[unit.id],
        "i2t": wording.heating(duty[unit.id].i2t),
        "peak": wording.amperes(duty[unit.id].peak or 0),
    }
    return render(request, template, context)


@require_safe
def panel(request: HttpRequest, code: str) -> HttpResponse:
    return _listing(request, code, "recordings/panel.html", IN_PANEL)


@require_safe
def every_recording(request: HttpRequest, code: str) -> HttpResponse:
    return _listing(request, code, "recordings/list.html", 50)


@require_safe
def recording_page(request: HttpRequest, pk: int) -> HttpResponse:
    recording = _recording(pk)
    if "HX-Request" in request.headers:  # the page of a pending record asks whether to reload
        return HttpResponse(status=204, headers={} if recording.pending else {"HX-Refresh": "true"})
    context = _described(recording) | {"transformer": recording.transformer}
    if (found := recording.diagnosis) and (samples := _readable(recording)):
        context |= _evidence(found) | _differential(recording, found)
        context |= {
            "samples": samples,
            "length": wording.span(samples.times[-1]),
            "waveforms": waveform_figure(samples, found),
            "channels": [(role_label(role), recording.channels[role]) for role in ROLES if role in found.choice],
            "winding": dict(Recorder.Winding.choices).get(found.winding),
        }
    return render(request, "recordings/page.html", context)


def _readable(recording: Recording) -> waveform.Recording | None:
    """None for files that an earlier release let in. The summary says what is wrong with them."""
    try:
        return recording_samples(recording)
    except FormatError:
        return None


def _differential(recording: Recording, found: Diagnosis) -> dict[str, Any]:
    if not (differential := found.differential):
        return {}
    names = [", ".join(recording.recorder.channels[index] for index in own.values()) for own in found.windings]
    return {
        "differential": differential,
        "sentence": wording.differential_sentence(differential),
        "characteristic": characteristic_figure(found),
        "pairing": list(zip(names, differential.ratios, (30 * clock for clock in differential.clocks), strict=True)),
    }


def _evidence(found: Diagnosis) -> dict[str, Any]:
    stage = found.stage
    if not stage:
        return {}
    likeliest = sorted(stage.probabilities.items(), key=lambda item: -item[1])[:5]
    roles = [role for role in ROLES if role in stage.during]
    return {
        "chances": [(NAMES[state], chance) for state, chance in likeliest],
        "phasors": [(role_label(role), _phasor(stage.before, role), _phasor(stage.during, role)) for role in roles],
        "diagram": phasor_figure(stage),
    }


def _phasor(phasors: dict[str, Phasor], role: str) -> tuple[str, str]:
    if role not in phasors:
        return "–", ""
    phasor = phasors[role]
    return wording.with_unit(phasor.rms, "A" if "current" in role else "V"), f"∠ {round(phasor.degrees)}°"


class ChannelsForm(ModelEditForm):
    class Meta:
        model = Recorder
        fields = ["winding", "current_ratio"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        options = [("", "Not used"), *((n, f"{n + 1}: {name}") for n, name in enumerate(self.instance.channels))]
        for role in ROLES:
            self.fields[role] = forms.TypedChoiceField(
                label=role_label(role), choices=options, coerce=int, empty_value=None, required=False
            )
        self.order_fields(ROLES)  # so that each row of the form is one three-phase set


@requires("edit")
@require_http_methods(["GET", "POST"])
def choose_channels(request: HttpRequest, pk: int) -> HttpResponse:
    recording = _recording(pk)
    recorder, found = recording.recorder, recording.diagnosis
    initial = {"winding": found.winding, **found.choice} if found and not recorder.choice else recorder.choice
    form = ChannelsForm(request.POST or None, instance=recorder, initial=initial)
    if form.is_valid():
        sent = form.cleaned_data
        choice = None if "forget" in request.POST else {role: sent[role] for role in ROLES if sent[role] is not None}
        try:
            recorder_configure(
                recorder=recorder,
                choice=choice,
                winding=sent["winding"] if choice else "",
                current_ratio=sent["current_ratio"],
                actor=request.user,
            )
            return redirect(recording)
        except ValidationError as error:
            form.add_error(None, error)
    return render(request, "recordings/channels.html", {"form": form, "recording": recording})


class VerdictForm(ModelEditForm):
    class Meta:
        model = Recording
        fields = ["set_label", "set_location", "set_reason"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in ("set_label", "set_location"):
            field: Any = self.fields[name]
            field.choices = [("", "As diagnosed"), *field.choices[1:]]


@requires("edit")
@require_http_methods(["GET", "POST"])
def set_verdict(request: HttpRequest, pk: int) -> HttpResponse:
    recording = _recording(pk)
    form = VerdictForm(request.POST if request.method == "POST" else None, instance=recording)
    if form.is_valid():
        label, location, reason = (form.cleaned_data[name] for name in form.Meta.fields)
        try:
            recording_set_verdict(
                recording=recording, label=label, location=location, reason=reason, actor=request.user
            )
            return redirect(recording)
        except ValidationError as error:
            form.add_error(None, error)
    return render(request, "recordings/verdict.html", {"form": form, "recording": recording})


@requires("edit")
@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    recording = _recording(pk)
    recording_delete(recording=recording, actor=request.user)
    messages.success(request, f"{recording.name} was deleted.")
    return redirect("recordings", recording.transformer.code)


urlpatterns = [
    path("transformers/<str:code>/recordings/", every_recording, name="recordings"),
    path("transformers/<str:code>/recordings/panel/", panel, name="recordings-panel"),
    path("recordings/<int:pk>/", recording_page, name="recording"),
    path("recordings/<int:pk>/channels/", choose_channels, name="recording-channels"),
    path("recordings/<int:pk>/verdict/", set_verdict, name="recording-verdict"),
    path("recordings/<int:pk>/delete/", delete, name="recording-delete"),
]
