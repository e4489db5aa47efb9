from django.urls import include, path

# Each module lists its own `urlpatterns`.
MODULES = [
    "transformer.recordings",
    "accounts",
    "imports.pages",
    "sources.pages",
    "sources.points",
    "fleet.overview",
    "alerts",
    "work",
    "transformer.headroom",
    "loading.study",
    "loading.groups",
    "transformer.page",
    "transformer.release",
    "transformer.explanation",
    "transformer.charts",
    "setup.assets",
    "setup.administration",
    "setup.destinations",
    "transformer.reports",
    "transformer.ranking",
    "transformer.gas",
    "transformer.sisters",
    "fleet.health",
    "fleet.replacement",
]

urlpatterns = [path("", include(f"fleet.dashboard.{module}")) for module in MODULES]
