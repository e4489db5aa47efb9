from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.asgi import get_asgi_application

from fleet.config.guards import Message, Receive, Send, limit_bodies, shed_load
from fleet.config.static import static_files
from fleet.dashboard.sockets import routes

_django = shed_load(limit_bodies(get_asgi_application()))  # type: ignore[arg-type]
_static = limit_bodies(static_files())


async def _http(scope: Message, receive: Receive, send: Send) -> None:
    await (_static if scope["path"].startswith(settings.STATIC_URL) else _django)(scope, receive, send)


application = ProtocolTypeRouter({"http": _http, "websocket": AuthMiddlewareStack(URLRouter(routes))})
