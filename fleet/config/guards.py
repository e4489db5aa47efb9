"""Replies that must come before Django, which reads a whole body before any view runs and has no time limit."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from django.conf import settings

from fleet.api.errors import report_if_disk_full

Message: TypeAlias = dict[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
App: TypeAlias = Callable[[Message, Receive, Send], Awaitable[None]]

LARGE = 2**20  # bytes, from which a body is read only if its sender is known
ANY_CREDENTIALS = "/api/v2/write"  # an endpoint that takes a token in either form, or a session
MOST_SENDERS = 64  # API writes under way in one process; more would only queue for the database
HEALTH_WITHIN = 3  # seconds
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")
_SOON = (b"retry-after", b"2")


def limit_bodies(app: App) -> App:
    async def limited(scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        is_json = b"json" in headers.get(b"content-type", b"").lower()
        limit = settings.LARGEST_JSON if is_json else settings.LARGEST_UPLOAD
        known, received = False, 0

        async def refused(size: int) -> bool:
            nonlocal known
            if size > limit:
                await _refuse(send, 413, f"The request is larger than {limit // 2**20} MiB. Send it in parts.")
                return True
            if size >= LARGE and not known:
                known = await _admit(app, scope, send)
                return not known
            return False

        async def counting() -> Message:  # a chunked body declares no length
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            return {"type": "http.disconnect"} if await refused(received) else message

        if await refused(int(headers.get(b"content-length", 0))):
            return
        try:
            await app(scope, counting, send)
        except OSError as error:
            if not (cause := report_if_disk_full(error)):
                raise
            await _refuse(send, 503, f"{cause} Send the request again.", _SOON)

    return limited


async def _admit(app: App, scope: Message, send: Send) -> bool:
    """Asks the site itself whether it knows the sender, by a request with the same credentials and no body."""
    headers = [(name, value) for name, value in scope["headers"] if not name.startswith(b"content-")]
    question: asyncio.Queue[Message] = asyncio.Queue()
    question.put_nowait({"type": "http.request"})
    reply = await _reply(app, scope | {"method": "OPTIONS", "path": ANY_CREDENTIALS, "headers": headers}, question.get)
    status = reply[0]["status"]
    if status in (200, 403):  # whether their role may do it is the view's to say
        return True
    if status >= 500:
        await database_away(send)
    elif status == 400:
        for message in reply:  # which explains an unknown host name
            await send(message)
    else:
        await _refuse(send, 401, "Sign in, or send a valid token.")
    return False


async def _reply(app: App, scope: Message, receive: Receive) -> list[Message]:
    messages: list[Message] = []

    async def hold(message: Message) -> None:
        messages.append(message)

    await app(scope, receive, hold)
    return messages


def shed_load(app: App) -> App:
    """Turn senders away while too many are waiting, so that pages and acknowledgements still get through."""
    senders = 0

    async def shedding(scope: Message, receive: Receive, send: Send) -> None:
        nonlocal senders
        if scope["method"] != "POST" or not scope["path"].startswith("/api/") or "/alerts/" in scope["path"]:
            await app(scope, receive, send)
        elif senders >= MOST_SENDERS:
            await turn_away(send)
        else:
            senders += 1
            try:
                await app(scope, receive, send)
            finally:
                senders -= 1

    return shedding


def answer_in_time(app: App) -> App:
    """For the health check. A database that is paused gives no error, and so would leave it without an answer."""
    under_way: set[asyncio.Future[list[Message]]] = set()

    async def answering(scope: Message, receive: Receive, send: Send) -> None:
        if len(under_way) < MOST_SENDERS:  # each takes a thread
            under_way.add(check := asyncio.ensure_future(_reply(app, scope, receive)))
            check.add_done_callback(under_way.discard)
            await asyncio.wait([check], timeout=HEALTH_WITHIN)
            if check.done():
                for message in check.result():
                    await send(message)
                return
        await send_json(send, 503, b'{"database": false}')

    return answering


async def database_away(send: Send) -> None:
    await _refuse(send, 503, "The database is busy, full or unavailable. Send the request again.", _SOON)


async def turn_away(send: Send) -> None:
    await _refuse(send, 429, "Too much is arriving at once. Send this again shortly.", _SOON)


async def _refuse(send: Send, status: int, detail: str, *headers: tuple[bytes, bytes]) -> None:
    await send_json(send, status, json.dumps({"detail": detail}).encode(), *headers)


async def send_json(send: Send, status: int, body: bytes, *headers: tuple[bytes, bytes]) -> None:
    described = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body)), _NO_SNIFFING]
    await send({"type": "http.response.start", "status": status, "headers": [*described, *headers]})
    await send({"type": "http.response.body", "body": body})
