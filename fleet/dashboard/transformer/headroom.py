"""The load headroom panel of the transformer page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from fleet.assets.selectors import transformer_or_404
from fleet.loading.headroom import loading_of

PERIODS = ("30 minutes", "2 hours", "24 hours")


@require_safe
def panel(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    loading = loading_of(transformer)
    offers = list(zip(PERIODS, loading.headroom, strict=False))
    return render(request, "thermal/panel.html", {"transformer": transformer, "loading": loading, "offers": offers})


urlpatterns = [path("transformers/<str:code>/thermal/", panel, name="thermal-panel")]
