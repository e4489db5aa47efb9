"""Scripts and styles, straight from the packages that ship them. Control rooms are offline, so there is no CDN."""

from importlib.metadata import distribution
from typing import Any

from asgiref.wsgi import WsgiToAsgi
from whitenoise import WhiteNoise

from fleet.config import paths

PACKAGED = {
    "vendor/plotly.min.js": ("plotly", "plotly/package_data/plotly.min.js"),
    "vendor/htmx.min.js": ("django-htmx", "django_htmx/static/django_htmx/htmx-2.min.js"),
    **{
        f"drf_spectacular_sidecar/swagger-ui-dist/{name}": (
            "drf-spectacular-sidecar",
            f"drf_spectacular_sidecar/static/drf_spectacular_sidecar/swagger-ui-dist/{name}",
        )
        for name in ("swagger-ui.css", "swagger-ui-bundle.js", "swagger-ui-standalone-preset.js")
    },
}


def _not_found(environ: Any, start_response: Any) -> list[bytes]:
    start_response("404 Not Found", [("Content-Type", "text/plain")])
    return [b"Not found"]


def static_files() -> WsgiToAsgi:
    files = WhiteNoise(_not_found, root=paths.ROOT / "static", prefix="static", max_age=0, allow_all_origins=False)
    for url, (package, path) in PACKAGED.items():
        files.add_file_to_dictionary(f"/static/{url}", str(distribution(package).locate_file(path)))
    return WsgiToAsgi(files)
