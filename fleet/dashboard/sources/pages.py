"""The list of sources, and each one's state and settings."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from diagnostics.channels import CHANNELS
from fleet.accounts.access import requires
from fleet.assets.models import Sensor, Transformer
from fleet.assets.regions import in_region, region_of
from fleet.dashboard.sources.forms import SourceForm
from fleet.sources import certificates, services
from fleet.sources.models import Link, Source
from fleet.sources.probing import Trial, source_test
from fleet.telemetry.reading import latest_values

PAGE = 100
NEW = {"opcua": {"interval": 10, "encrypted": True}}


def connection_or_404(key: int) -> Source:
    return get_object_or_404(Source, id=key, kind__in=Source.SETTINGS)


def suggestions() -> dict[str, Any]:
    codes = Transformer.objects.filter(retired=False).order_by("simulated", "code").values_list("code", flat=True)
    return {"codes": codes, "channels": CHANNELS}


def source_list(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").replace("\0", "")
    found = Source.objects.filter(Q(name__icontains=words) | Q(address__icontains=words)).select_related("link")
    found = in_region(found, region_of(request), "points__transformer")
    found = found.annotate(point_count=Count("points"), is_down=Q(enabled=True, link__state=Link.State.DOWN))
    page = Paginator(found.order_by("-is_down", "simulated", "name"), PAGE).get_page(request.GET.get("page"))
    context = {"page": page, "q": words, "site_url": settings.SITE_URL}
    return render(request, "sources/rows.html" if "HX-Request" in request.headers else "sources/list.html", context)


def source_page(request: HttpRequest, key: int) -> HttpResponse:
    source = get_object_or_404(Source.objects.select_related("link"), id=key)
    page = Paginator(source.points.select_related("transformer"), PAGE).get_page(request.GET.get("page"))
    latest = latest_values(units := {point.transformer_id for point in page})
    sensors = {
        (sensor.transformer_id, sensor.channel): sensor for sensor in Sensor.objects.filter(transformer__in=units)
    }
    rows = [
        {
            "point": point,
            "last": latest.get(point.transformer_id, {}).get(point.channel),
            "sensor": sensors.get((point.transformer_id, point.channel)) or Sensor(channel=point.channel),
            "problem": source.link.problems.get(str(point.id)),
        }
        for point in page
    ]
    context = {"source": source, "link": source.link, "page": page, "rows": rows}
    return render(request, "sources/live.html" if "HX-Request" in request.headers else "sources/page.html", context)


@requires("administer")
@never_cache
def source_form(request: HttpRequest, kind: str = "", key: int = 0) -> HttpResponse:
    source = connection_or_404(key) if key else Source(kind=kind, **NEW.get(kind, {}))
    heading = f"Settings of {source}" if key else f"Add a source: {source.get_kind_display()}"
    form = SourceForm(source, request.POST or None)
    if "HX-Request" in request.headers:  # the form stays as it is, with any password that was typed
        if not form.is_valid():
            return render(request, "sources/trial.html", {"form": form})
        points = list(source.points.select_related("transformer")) if key else form.points
        return _trial(request, source, source_test(source, points), unsaved=True)
    if form.is_valid():
        with transaction.atomic():
            services.source_save(source=source, actor=request.user)
            if form.points:
                services.monitor_save(source=source, points=form.points, actor=request.user)
        return redirect(source)
    return render(request, "sources/form.html", {"form": form, "heading": heading, "source": source} | suggestions())


@requires("edit")
@require_POST
def test(request: HttpRequest, key: int) -> HttpResponse:
    source = connection_or_404(key)
    return _trial(request, source, source_test(source, list(source.points.select_related("transformer"))))


def _trial(request: HttpRequest, source: Source, trial: Trial, unsaved: bool = False) -> HttpResponse:
    offered = trial.certificate and certificates.described(trial.certificate)
    context = {"source": source, "trial": trial, "offered": offered, "unsaved": unsaved}
    return render(request, "sources/trial.html", context)


@requires("administer")
@require_POST
def trust(request: HttpRequest, key: int) -> HttpResponse:
    """Trusts the certificate that the admin was shown, whatever the server shows by now."""
    source = get_object_or_404(Source, id=key, kind=Source.Kind.OPCUA)
    source.certificate = request.POST.get("certificate", "")
    try:
        services.source_save(source=source, actor=request.user)
    except ValidationError as error:
        messages.error(request, error.messages[0])
    return redirect(source)


@requires("administer")
@require_POST
def remove(request: HttpRequest, key: int) -> HttpResponse:
    source = get_object_or_404(Source.objects.exclude(kind=Source.Kind.INBOX), id=key)
    services.source_delete(source=source, actor=request.user)
    messages.success(request, f"Removed {source}. What it stored is kept.")
    return redirect("sources")


def own_certificate(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, "coilwatch.der")}
    der = certificates.to_der(certificates.own_identity()[0])
    return HttpResponse(der, content_type="application/pkix-cert", headers=headers)


urlpatterns = [
    path("sources/", source_list, name="sources"),
    path("sources/coilwatch.der", own_certificate, name="source-certificate"),
    *(path(f"sources/new/{kind}/", source_form, {"kind": kind}, f"source-add-{kind}") for kind in Source.SETTINGS),
    path("sources/<int:key>/", source_page, name="source"),
    path("sources/<int:key>/settings/", source_form, name="source-edit"),
    path("sources/<int:key>/test/", test, name="source-test"),
    path("sources/<int:key>/trust/", trust, name="source-trust"),
    path("sources/<int:key>/remove/", remove, name="source-remove"),
]
