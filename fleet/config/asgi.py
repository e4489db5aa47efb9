import io
from typing import IO, Any

from asgiref.sync import sync_to_async
from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase

from fleet.config.guards import App, Message, Receive, Send, answer_in_time, limit_bodies, shed_load
from fleet.config.shortcut import shortcut_for_readings
from fleet.config.static import static_files
from fleet.dashboard.live.sockets import routes


class _Handler(ASGIHandler):
    """Every view is synchronous. Running the middleware in the view's thread spares two thread switches for each."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    def create_request(self, scope: Any, body_file: IO[bytes]) -> Any:
        """The body has been read into a file by now. Without its length, a chunked one would be taken for empty."""
        request, error = super().create_request(scope, body_file)
        if request is not None:
            request.body_file = body_file  # type: ignore[attr-defined]
            request.META.setdefault("CONTENT_LENGTH", str(body_file.seek(0, io.SEEK_END)))
            body_file.seek(0)
        return request, error

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)


_django = shed_load(limit_bodies(_Handler()))  # type: ignore[arg-type]
_static = limit_bodies(static_files())
_BY_PATH: dict[str, App] = {"/healthz": answer_in_time(_django), "/api/v1/readings/": shortcut_for_readings(_django)}


async def _http(scope: Message, receive: Receive, send: Send) -> None:
    app = _static if scope["path"].startswith(settings.STATIC_URL) else _BY_PATH.get(scope["path"], _django)
    await app(scope, receive, send)


application = ProtocolTypeRouter({"http": _http, "websocket": AuthMiddlewareStack(URLRouter(routes))})
