from django.shortcuts import render
from django.urls import path

from fleet.assets.selectors import transformer_or_404

urlpatterns = [path("transformers/<str:code>/", lambda request, code: render(request, "transformer/page.html", {"transformer": transformer_or_404(code)}), name="transformer")]
