"""Set-up pages for transformers, their sensors and substations."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils import timezone

from fleet.accounts.access import requires
from fleet.assets.models import Sensor, Substation, Transformer
from fleet.assets.regions import in_region, region_of
from fleet.assets.search import matching, natural
from fleet.assets.selectors import same_text, transformer_or_404
from fleet.assets.services import sensor_save, substation_save, transformer_update, transformers_create
from fleet.dashboard.setup.forms import SensorForm, SubstationForm, TransformerForm, WrongReadingsForm
from fleet.intake import removal
from fleet.intake.readings import live_readings_count, live_readings_remove


@requires("edit")
def transformers(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").replace("\0", "")
    found = matching(in_region(Transformer.objects.all(), region_of(request)), words)
    listed = sorted(
        found.values_list("simulated", "retired", "code", "id"), key=lambda row: (*row[:2], natural(row[2]))
    )
    page: Any = Paginator([row[-1] for row in listed], 100).get_page(request.GET.get("page"))
    units = Transformer.objects.select_related("substation").in_bulk(page.object_list)
    page.object_list = [units[key] for key in page.object_list if key in units]
    return render(request, "setup/transformers.html", {"page": page, "q": words})


@requires("edit")
def transformer(request: HttpRequest, code: str | None = None) -> HttpResponse:
    stored = transformer_or_404(code) if code else None
    form = TransformerForm(request.POST or None, instance=transformer_or_404(code) if code else None)
    if form.is_valid():
        if stored:
            transformer_update(transformer=form.instance, actor=request.user)
        else:
            transformers_create(transformers=[form.instance], actor=request.user)
        messages.success(request, f"Saved {form.instance}.")
        return redirect(form.instance)
    return render(request, "setup/transformer.html", {"form": form, "transformer": stored})


@requires("edit")
def sensor(request: HttpRequest, code: str, channel: str | None = None) -> HttpResponse:
    owner = transformer_or_404(code)
    edited = get_object_or_404(owner.sensors, same_text("channel", channel)) if channel else Sensor(transformer=owner)
    form, back = SensorForm(request.POST or None, instance=edited), reverse("transformer-edit", args=[owner.code])
    if form.is_valid():
        try:
            sensor_save(sensor=edited, actor=request.user)
            return redirect(f"{back}#sensors")
        except ValidationError as error:
            form.add_error(None, error)
    heading = f"{owner}: {edited}" if channel else f"Add a sensor to {owner}"
    return render(request, "parts/form_page.html", {"form": form, "heading": heading, "back": back})


@requires("edit")
def substations(request: HttpRequest) -> HttpResponse:
    counted = in_region(Substation.objects.annotate(units=Count("transformers")), region_of(request))
    return render(
        request,
        "setup/substations.html",
        {"page": Paginator(sorted(counted, key=lambda one: natural(one.name)), 100).get_page(request.GET.get("page"))},
    )


@requires("edit")
def substation(request: HttpRequest, key: int | None = None) -> HttpResponse:
    form = SubstationForm(request.POST or None, instance=get_object_or_404(Substation, id=key) if key else None)
    if form.is_valid():
        substation_save(substation=form.instance, actor=request.user)
        return redirect("substations")
    heading = "Change a substation" if key else "Add a substation"
    return render(request, "parts/form_page.html", {"form": form, "heading": heading, "back": reverse("substations")})


@requires("edit")
def remove(request: HttpRequest, code: str = "", channel: str = "", key: int = 0) -> HttpResponse:
    """Asks first, or says what stands in the way."""
    subject: Transformer | Substation | Sensor
    if not code:
        subject, back = get_object_or_404(Substation, id=key), reverse("substations")
    else:
        unit = transformer_or_404(code)
        subject = get_object_or_404(unit.sensors, same_text("channel", channel)) if channel else unit
        back = reverse("transformer-edit", args=[unit.code])
    if request.method == "POST":
        try:
            removal.remove(subject=subject, actor=request.user)
        except ValidationError as error:
            messages.error(request, error.message)
        else:
            messages.success(request, f"Removed {subject}.")
            return redirect("setup" if isinstance(subject, Transformer) else back)
    context = {"subject": subject, "kind": subject._meta.model_name, "obstacles": removal.obstacles(subject)}
    return render(request, "setup/remove.html", context | {"back": back})


@requires("edit")
def wrong_readings(request: HttpRequest, code: str, channel: str) -> HttpResponse:
    """Counts them first, and removes only the span that was counted."""
    owner = transformer_or_404(code)
    wrong = get_object_or_404(owner.sensors, same_text("channel", channel))
    form = WrongReadingsForm(request.POST or None, initial={"end": timezone.now() + timedelta(minutes=1)})
    context = {"form": form, "sensor": wrong}
    if form.is_valid():
        start, end = form.cleaned_data["start"], form.cleaned_data["end"]
        span = f"{start.isoformat()}/{end.isoformat()}"
        if request.POST.get("counted") == span:
            removed = live_readings_remove(sensor=wrong, actor=request.user, **form.cleaned_data)
            messages.success(request, f"Values removed: {removed:,}. {owner} is diagnosed again without them.")
            return redirect(owner)
        context |= {"span": span, "count": live_readings_count(sensor=wrong, start=start, end=end)}
    return render(request, "setup/wrong_readings.html", context)


urlpatterns = [
    path("setup/", transformers, name="setup"),
    path("setup/new-transformer/", transformer, name="transformer-add"),
    path("setup/transformers/<str:code>/", transformer, name="transformer-edit"),
    path("setup/transformers/<str:code>/new-sensor/", sensor, name="sensor-add"),
    path("setup/transformers/<str:code>/sensors/<str:channel>/", sensor, name="sensor-edit"),
    path("setup/transformers/<str:code>/remove/", remove, name="transformer-remove"),
    path("setup/transformers/<str:code>/sensors/<str:channel>/remove/", remove, name="sensor-remove"),
    path("setup/transformers/<str:code>/sensors/<str:channel>/wrong/", wrong_readings, name="sensor-wrong"),
    path("setup/substations/<int:key>/remove/", remove, name="substation-remove"),
    path("setup/substations/", substations, name="substations"),
    path("setup/substations/new/", substation, name="substation-add"),
    path("setup/substations/<int:key>/", substation, name="substation-edit"),
]
