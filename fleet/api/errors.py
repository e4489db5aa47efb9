import logging
from typing import Any

from django.core import exceptions
from django.db import DataError, InterfaceError, OperationalError
from rest_framework import serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from fleet.formats.records import FormatError

logger = logging.getLogger(__name__)


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, FormatError):
        return Response({"detail": str(error)}, status=400)
    if isinstance(error, exceptions.RequestDataTooBig):
        return Response({"detail": "The request is too large. Send it in parts."}, status=413)
    if isinstance(error, DataError):
        return Response({"detail": "A value is outside what can be stored or compared."}, status=400)
    if isinstance(error, OperationalError | InterfaceError):
        logger.error("The database refused a request: %s", error)
        detail = "The database is busy, full or unavailable. Send the request again."
        return Response({"detail": detail}, status=503, headers={"Retry-After": "2"})
    if isinstance(error, exceptions.ValidationError):
        error = serializers.ValidationError(serializers.as_serializer_error(error))
    return exception_handler(error, context)
