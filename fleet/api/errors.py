"""Turns what can go wrong in any endpoint into a status and a cause."""

import errno
import logging
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core import exceptions
from django.db import DataError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail, NotAuthenticated, UnsupportedMediaType
from rest_framework.permissions import SAFE_METHODS
from rest_framework.response import Response
from rest_framework.views import exception_handler

from fleet.alerts.lifecycle.responses import Refused
from fleet.formats.records import FormatError

logger = logging.getLogger(__name__)


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, FormatError):
        return Response({"detail": str(error)}, status=400)
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, status=409)
    if isinstance(error, exceptions.RequestDataTooBig):
        return Response({"detail": "The request is too large. Send it in parts."}, status=413)
    if isinstance(error, exceptions.TooManyFilesSent):
        return Response({"detail": too_many_files()}, status=400)
    if isinstance(error, RecursionError):
        return Response({"detail": "The body is nested too deeply."}, status=400)
    if isinstance(error, DataError):
        return Response({"detail": "A value is outside what can be stored or compared."}, status=400)
    if isinstance(error, OperationalError | InterfaceError):
        logger.error("The database refused a request: %s", error)
        return _try_again("The database is busy, full or unavailable.")
    if cause := report_if_disk_full(error):
        return _try_again(cause)
    if isinstance(error, exceptions.ValidationError):
        error = serializers.ValidationError(serializers.as_serializer_error(error))
    elif isinstance(error, NotAuthenticated):
        error.detail = ErrorDetail("Send the header 'Authorization: Bearer TOKEN'. Tokens are made under Set-up.")
    elif isinstance(error, UnsupportedMediaType):
        taken = " or ".join(parser.media_type for parser in context["view"].get_parsers())
        error.detail = ErrorDetail(f"Set the header Content-Type to {taken}.")
    return exception_handler(error, context)


def too_many_files() -> str:
    return f"Send at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files at once, or put them in a zip."


def report_if_disk_full(error: Exception) -> str:
    """Logs it, and returns the cause to give the sender; "" for any other error."""
    if not (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)):
        return ""
    logger.error("The temporary folder is full: %s", error)
    return "The server's temporary folder is full."


def _try_again(cause: str) -> Response:
    return Response({"detail": f"{cause} Send the request again."}, status=503, headers={"Retry-After": "2"})


@login_not_required
@csrf_exempt
def no_such_endpoint(request: HttpRequest) -> HttpResponse:
    """A write is never redirected: a client would repeat it as a GET, and take the list it got for a success."""
    if request.path.endswith("/"):
        return JsonResponse({"detail": "There is no such endpoint. /api/v1/docs/ lists them."}, status=404)
    if request.method in SAFE_METHODS:
        return HttpResponsePermanentRedirect(request.get_full_path(force_append_slash=True))
    return JsonResponse({"detail": "Nothing was done. End the address with a slash."}, status=404)
