from django.urls import include, path

# Each module lists its own `urlpatterns`.
MODULES = [
    "recordings",
    "accounts",
    "imports",
    "overview",
    "alerts",
    "thermal",
    "transformer",
    "charts",
    "setup",
    "administration",
    "reports",
    "ranking",
    "gas",
    "health",
]

urlpatterns = [path("", include(f"fleet.dashboard.{module}")) for module in MODULES]
