"""Guards that every page has: a form is acted on once, and reload and Back lead to a whole, current page."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import PurePosixPath

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import is_valid_path
from django.utils import timezone
from django.utils.cache import add_never_cache_headers, patch_vary_headers
from django.utils.crypto import salted_hmac

from fleet.changes.sql import fetch
from fleet.dashboard.models import Submission
from fleet.dashboard.safety.edits import SHOWN

Handler = Callable[[HttpRequest], HttpResponse]

REMEMBERED = timedelta(days=30)
REPEATED = "That form was sent a second time, so it was not acted on again."
_LOCKS = 0x666F726D  # the first half of an advisory lock's key


def whole_pages(get_response: Handler) -> Handler:
    """A page and its fragment may share an address, and neither is worth keeping."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.get("Content-Type", "").startswith("text/html"):
            if response.status_code == 405 and request.method == "GET" and "text/html" in _accepted(request):
                return HttpResponseRedirect(_page_above(request.path))  # as after signing in again
            patch_vary_headers(response, ["HX-Request"])
            add_never_cache_headers(response)
        return response

    return middleware


def _accepted(request: HttpRequest) -> str:
    return request.headers.get("Accept", "")


def _page_above(path: str) -> str:
    return next((f"{above}/" for above in PurePosixPath(path).parents if is_valid_path(f"{above}/")), "/")


def once(get_response: Handler) -> Handler:
    """A form whose reply had a `Location` is done, and a repeat only goes there.

    Django masks the CSRF token afresh for each page, so the same words from a page opened anew are no repeat.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if not _is_form(request):
            return get_response(request)
        files = [(file.name, file.size) for name in request.FILES for file in request.FILES.getlist(name)]
        sent = repr((request.user.pk, request.get_full_path(), list(request.POST.lists()), files))
        digest = salted_hmac("submission", sent, algorithm="sha256").hexdigest()
        # Edits of one thing take turns, so that each is compared with what the last one saved.
        with _alone(request.path if SHOWN in request.POST else digest):
            if earlier := Submission.objects.filter(digest=digest).first():
                messages.info(request, REPEATED)
                return HttpResponseRedirect(earlier.location)
            response = get_response(request)
            if response.has_header("Location"):
                Submission.objects.filter(time__lt=timezone.now() - REMEMBERED).delete()
                Submission.objects.create(digest=digest, location=response["Location"])
            return response

    return middleware


def _is_form(request: HttpRequest) -> bool:
    """Programs and htmx send their token, if any, in a header."""
    if request.method != "POST" or request.path.startswith("/api/") or "HX-Request" in request.headers:
        return False
    return request.user.is_authenticated and "csrfmiddlewaretoken" in request.POST


@contextmanager
def _alone(name: str) -> Iterator[None]:
    key = zlib.crc32(name.encode()) >> 1
    fetch("SELECT pg_advisory_lock(%s::int, %s::int)", _LOCKS, key)
    try:
        yield
    finally:
        fetch("SELECT pg_advisory_unlock(%s::int, %s::int)", _LOCKS, key)
