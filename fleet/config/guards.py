"""Refusals that must come before Django, which reads a whole request body before any view runs."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from django.conf import settings

Message: TypeAlias = dict[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
App: TypeAlias = Callable[[Message, Receive, Send], Awaitable[None]]

LARGEST_ANONYMOUS = 64 * 2**10  # the sign-in form
MOST_SENDERS = 64  # API writes under way in one process; more would only queue for the database


def limit_bodies(app: App) -> App:
    async def limited(scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if b"authorization" not in headers and b"sessionid=" not in headers.get(b"cookie", b""):
            limit, status, detail = LARGEST_ANONYMOUS, 401, "Sign in, or send a token."
        else:
            is_json = b"json" in headers.get(b"content-type", b"").lower()
            limit = settings.LARGEST_JSON if is_json else settings.LARGEST_UPLOAD
            status, detail = 413, f"The request is larger than {limit // 2**20} MiB. Send it in parts."
        if int(headers.get(b"content-length", 0)) > limit:
            await _refuse(send, status, detail)
            return

        parts = 0

        async def counting() -> Message:  # a chunked body declares no length
            nonlocal parts
            message = await receive()
            parts += len(message.get("body", b""))
            if parts > limit:
                await _refuse(send, status, detail)
                return {"type": "http.disconnect"}
            return message

        if b"content-length" not in headers and b"transfer-encoding" in headers:
            # The REST framework takes a request without a length for an empty one. Any length will do.
            scope = {**scope, "headers": [*scope["headers"], (b"content-length", b"1")]}
        await app(scope, counting, send)

    return limited


def shed_load(app: App) -> App:
    """Turn senders away while too many are waiting, so that pages and acknowledgements still get through."""
    senders = 0

    async def shedding(scope: Message, receive: Receive, send: Send) -> None:
        nonlocal senders
        if scope["method"] != "POST" or not scope["path"].startswith("/api/") or "/alerts/" in scope["path"]:
            await app(scope, receive, send)
        elif senders >= MOST_SENDERS:
            await _refuse(send, 429, "Too much is arriving at once. Send this again shortly.", (b"retry-after", b"2"))
        else:
            senders += 1
            try:
                await app(scope, receive, send)
            finally:
                senders -= 1

    return shedding


async def _refuse(send: Send, status: int, detail: str, *headers: tuple[bytes, bytes]) -> None:
    start = {"type": "http.response.start", "status": status}
    await send({**start, "headers": [(b"content-type", b"application/json"), *headers]})
    await send({"type": "http.response.body", "body": json.dumps({"detail": detail}).encode()})
