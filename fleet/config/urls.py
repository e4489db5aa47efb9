from django.urls import include, path

from fleet.api.monitoring import healthz

urlpatterns = [
    path("healthz", healthz),
    path("api/v1/", include("fleet.api.urls")),
    path("", include("fleet.dashboard.urls")),
]
