from django.urls import include, path

# Each module lists its own `urlpatterns`.
MODULES = [
    "accounts",
    "overview",
    "transformer",
]

urlpatterns = [path("", include(f"fleet.dashboard.{module}")) for module in MODULES]
