"""The short way in for well-formed JSON readings from a token.

Passing a request through Django costs more than storing a hundred units. Any request that is not plainly in order goes
there all the same, so that the view alone words each error.
"""

import logging
from functools import lru_cache

import msgspec
from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http.request import split_domain_port, validate_host

from fleet.config.guards import LARGE, MOST_SENDERS, App, Message, Receive, Send, database_away, send_json, turn_away
from fleet.intake.shared_commit import SMALL, SharedCommit

logger = logging.getLogger(__name__)

MOST_SMALL_SENDERS = 1_000  # that wait at once. They take no thread and no database connection


def shortcut_for_readings(django: App) -> App:
    commit, under_way = SharedCommit(), {"small": 0, "large": 0}

    async def route(scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if not _is_plain(scope, headers):
            await django(scope, receive, send)
            return
        size, most = (
            ("small", MOST_SMALL_SENDERS) if int(headers[b"content-length"]) < SMALL else ("large", MOST_SENDERS)
        )
        if under_way[size] >= most:
            await turn_away(send)
            return
        under_way[size] += 1
        try:
            await serve(scope, headers[b"authorization"][7:].strip().decode("latin-1"), receive, send)
        except (OperationalError, InterfaceError) as error:
            logger.error("The database refused a request: %s", error)
            await database_away(send)
        finally:
            under_way[size] -= 1

    async def serve(scope: Message, secret: str, receive: Receive, send: Send) -> None:
        received = [await receive()]
        while received[-1].get("more_body"):
            received.append(await receive())
        if received[-1]["type"] == "http.disconnect":
            return

        async def again() -> Message:
            return received.pop(0) if received else await receive()

        if receipt := await commit.accept(secret, b"".join([part.get("body", b"") for part in received])):
            await send_json(send, 200 if receipt.accepted else 400, msgspec.json.encode(receipt))
        else:
            await django(scope, again, send)

    return route


def _is_plain(scope: Message, headers: dict[bytes, bytes]) -> bool:
    return (
        scope["method"] == "POST"
        and headers.get(b"content-type", b"").partition(b";")[0] == b"application/json"
        and headers.get(b"authorization", b"").startswith(b"Bearer ")
        and int(headers.get(b"content-length", LARGE)) < LARGE
        and (scope["scheme"] == "https" or not settings.SECURE_SSL_REDIRECT)
        and _is_ours(headers.get(b"host", b""))
    )


@lru_cache
def _is_ours(host: bytes) -> bool:
    domain, _ = split_domain_port(host.decode("latin-1"))
    return bool(domain) and validate_host(domain, settings.ALLOWED_HOSTS)
