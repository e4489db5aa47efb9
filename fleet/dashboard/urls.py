from django.urls import include, path

# Each module lists its own `urlpatterns`.
MODULES = [
    "accounts",
    "imports",
    "overview",
    "thermal",
    "transformer",
    "reports",
    "ranking",
    "gas",
    "health",
]

urlpatterns = [path("", include(f"fleet.dashboard.{module}")) for module in MODULES]
