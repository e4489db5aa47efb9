from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

# Each module lists its own `urlpatterns`.
MODULES = [
    "recordings",
    "transformers",
    "readings",
    "export",
    "findings",
    "changes",
    "alerts",
    "reports",
    "rankings",
    "thermal",
    "health",
]

app_name = "api"
urlpatterns = [
    *(path("", include(f"fleet.api.{module}")) for module in MODULES),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", SpectacularSwaggerSplitView.as_view(url_name="api:schema"), name="docs"),
]
