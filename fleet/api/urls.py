from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from fleet.api.errors import no_such_endpoint

# Each module lists its own `urlpatterns`.
MODULES = [
    "recordings",
    "transformers",
    "readings",
    "sources",
    "export",
    "findings",
    "changes",
    "alerts",
    "reports",
    "rankings",
    "thermal",
    "studies",
    "condition",
    "health",
    "cases",
    "work",
]

app_name = "api"
urlpatterns = [
    *(path("", include(f"fleet.api.{module}")) for module in MODULES),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
    re_path("", no_such_endpoint),
]
