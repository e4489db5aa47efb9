from django.urls import include, path

# Each module lists its own `urlpatterns`.
MODULES = [
    "accounts",
    "overview",
    "thermal",
    "transformer",
    "gas",
    "health",
]

urlpatterns = [path("", include(f"fleet.dashboard.{module}")) for module in MODULES]
