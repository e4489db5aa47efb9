"""The short way in for well-formed JSON readings from a token. Small requests that wait together share one commit.

Passing a request through Django costs more than storing a hundred units. Any request that is not plainly in order goes
there all the same, so that the view alone words each error.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.http.request import split_domain_port, validate_host

from fleet.accounts.roles import can
from fleet.accounts.tokens import tokens_for
from fleet.config.guards import LARGE, MOST_SENDERS, SOON, App, Message, Receive, Send, refuse, send_json, turn_away
from fleet.formats.series.json_readings import clean_rows
from fleet.intake.readings import PATIENCE, Receipt, points_accept
from fleet.intake.together import readings_offer_together, units_named
from fleet.telemetry.points import Points

logger = logging.getLogger(__name__)
T = TypeVar("T")

SMALL = 16 * 2**10  # bytes, or about 70 units. A larger request has a commit of its own, and holds up no other
MOST_TOGETHER = 100  # requests
MOST_WAITING = 1_000  # small requests
LINGER = 0.003  # seconds
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")


@dataclass(eq=False)
class _Request:
    secret: str
    body: bytes
    outcome: tuple[Receipt, Points] | None = None  # None leaves it to the view
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)


class SharedCommit:
    def __init__(self, django: App) -> None:
        self._django = django
        self._queue: list[_Request] = []
        self._committing: asyncio.Task[None] | None = None
        self._expected, self._gathered = 0, asyncio.Event()
        self._committer, self._threads = ThreadPoolExecutor(1), ThreadPoolExecutor(MOST_SENDERS)
        self._under_way = {"small": 0, "large": 0}

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if not _is_plain(scope, headers):
            await self._django(scope, receive, send)
            return
        size = "small" if int(headers[b"content-length"]) < SMALL else "large"
        if self._under_way[size] >= (MOST_WAITING if size == "small" else MOST_SENDERS):
            await turn_away(send)
            return
        self._under_way[size] += 1
        try:
            await self._serve(scope, headers[b"authorization"][7:].strip().decode("latin-1"), receive, send)
        except (OperationalError, InterfaceError) as error:
            logger.error("The database refused a request: %s", error)
            await refuse(send, 503, "The database is busy, full or unavailable. Send the request again.", SOON)
        finally:
            self._under_way[size] -= 1

    async def _serve(self, scope: Message, secret: str, receive: Receive, send: Send) -> None:
        received = [await receive()]
        while received[-1].get("more_body"):
            received.append(await receive())
        if received[-1]["type"] == "http.disconnect":
            return
        request = _Request(secret, b"".join([part.get("body", b"") for part in received]))
        if len(request.body) < SMALL:
            self._queue.append(request)
            if len(self._queue) == self._expected:
                self._gathered.set()
            self._committing = self._committing or asyncio.create_task(self._commit_queue())
            await request.done
        else:
            await _run(self._threads, _commit, [request])

        if request.outcome is None:

            async def again() -> Message:
                return received.pop(0) if received else await receive()

            await self._django(scope, again, send)
            return
        receipt, left = request.outcome
        if len(left):
            receipt += await _run(self._threads, points_accept, left, PATIENCE)
        await send_json(send, 200 if receipt.accepted else 400, msgspec.json.encode(receipt), _NO_SNIFFING)

    async def _commit_queue(self) -> None:
        """What arrives during one commit makes up the next, so a lone sender waits for nobody."""
        while self._queue:
            taken, self._queue = self._queue[:MOST_TOGETHER], self._queue[MOST_TOGETHER:]
            later, failure = [], None
            try:
                later = await _run(self._committer, _commit, taken)
            except Exception as error:
                failure = error
            self._queue[:0] = later
            for request in taken:
                if request not in later and not request.done.cancelled():
                    request.done.set_exception(failure) if failure else request.done.set_result(None)
            if len(self._queue) < MOST_TOGETHER and (len(taken) > 1 or self._queue):
                await self._linger(len(self._queue) + len(taken) - len(later))
        self._committing = None

    async def _linger(self, expected: int) -> None:
        """Busy senders come straight back. Without them, they would split into two groups with a commit each."""
        self._expected = expected
        self._gathered.clear()
        timer = asyncio.get_running_loop().call_later(LINGER, self._gathered.set)
        await self._gathered.wait()
        timer.cancel()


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


async def _run(threads: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any) -> T:
    def run() -> T:
        with closing(connection):  # it goes back to the pool
            return work(*arguments)

    return await asyncio.get_running_loop().run_in_executor(threads, run)


def _commit(requests: list[_Request]) -> list[_Request]:
    """Sets the outcomes. Returns the requests that share a unit with an earlier one, and so must follow it."""
    tokens = tokens_for({request.secret for request in requests})
    messages, later, named = {}, [], set[str]()
    for request in requests:
        if can(tokens.get(request.secret), "send") and (rows := clean_rows(request.body)):
            units = units_named(rows) if len(requests) > 1 else set()
            if named.isdisjoint(units):
                messages[request] = rows
            else:
                later.append(request)
            named |= units
    try:
        outcomes = readings_offer_together(list(messages.values())) if messages else []
    except (OperationalError, InterfaceError):
        raise
    except Exception:  # each goes to the view alone, so that one sender's fault costs no other
        logger.debug("A shared commit failed", exc_info=True)
        return later
    for request, outcome in zip(messages, outcomes, strict=True):
        request.outcome = outcome
    return later
