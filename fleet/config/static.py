"""Scripts and styles, straight from the packages that ship them. Control rooms are offline, so there is no CDN."""

from importlib.resources import files
from typing import Any

from asgiref.wsgi import WsgiToAsgi
from django.conf import settings
from whitenoise import WhiteNoise

from fleet.config import paths


def _not_found(environ: Any, start_response: Any) -> list[bytes]:
    start_response("404 Not Found", [("Content-Type", "text/plain")])
    return [b"Not found"]


def static_files() -> WsgiToAsgi:
    served = WhiteNoise(_not_found, max_age=0, allow_all_origins=False)
    for root in (paths.ROOT, files("django_htmx"), files("drf_spectacular_sidecar")):
        served.add_files(str(root / "static"), settings.STATIC_URL)
    served.add_files(str(files("plotly") / "package_data"), f"{settings.STATIC_URL}vendor")
    return WsgiToAsgi(served)
