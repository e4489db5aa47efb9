from typing import Any

from django.http import HttpRequest
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin


class UtcMiddleware(MiddlewareMixin):
    """The API speaks UTC, whatever the site's zone."""

    def process_view(self, request: HttpRequest, *args: Any) -> None:
        timezone.activate("UTC" if request.path.startswith("/api/") else timezone.get_default_timezone())
