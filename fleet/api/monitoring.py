"""For load balancers and monitoring systems."""

from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, JsonResponse

from fleet.changes.workers import stopped_workers


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        stopped = stopped_workers()
    except Error:
        return JsonResponse({"database": False}, status=503)
    return JsonResponse({"database": True, "stopped_workers": stopped}, status=503 if stopped else 200)
