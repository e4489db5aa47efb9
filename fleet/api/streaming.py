"""Responses that are sent as they are made."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.db import connection
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header


def stream(parts: Iterator[bytes], content_type: str, filename: str = "") -> StreamingHttpResponse:
    """Under ASGI, Django would gather a plain iterator whole before sending any of it."""

    def next_part() -> bytes | None:
        try:
            return next(parts, None)
        finally:
            if not connection.in_atomic_block:
                connection.close()  # back to the pool, which a slow download must not drain

    async def asynchronously() -> AsyncIterator[bytes]:
        while (part := await sync_to_async(next_part)()) is not None:
            yield part

    response = StreamingHttpResponse(asynchronously(), content_type=content_type)
    if filename:
        response["Content-Disposition"] = content_disposition_header(True, filename) or ""
    return response
