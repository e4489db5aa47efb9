"""One LISTEN connection for each web process, passed on to all its sockets.

No channel layer is used: the in-memory one drops messages in a flood and forgets its members after a day.
"""

import asyncio
import contextvars
import json
import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

import psycopg
from channels.db import database_sync_to_async
from django.contrib.sessions.models import Session
from django.db import connection
from django.template.loader import render_to_string
from django.utils import timezone

from fleet.accounts.models import User
from fleet.changes.live import CHANNEL, MOST_UNITS
from fleet.dashboard.alerts.status import current_status

logger = logging.getLogger(__name__)

HEARTBEAT = 5  # seconds; static/js/live.js takes a silent socket for a lost one
GATHER = 0.25  # seconds over which notices are merged; alerts themselves are never held back
REMEMBERED = 500  # notices, for pages that were loading when they came
BACKLOG = 2_000  # messages that a socket may fall behind
SIGNED_OUT, TOO_SLOW = 4401, 4408  # close codes
EVERYTHING = json.dumps({"topic": "*", "units": None})
UNAVAILABLE = json.dumps({"topic": "unavailable"})


@dataclass(eq=False)
class Member:
    """A socket. Its queue holds texts to send and, last of all, a code to close with."""

    session: str
    user: User
    queue: asyncio.Queue[str | int] = field(default_factory=asyncio.Queue)


class Hub:
    def __init__(self) -> None:
        self.members: set[Member] = set()
        self.listening = asyncio.Event()
        self._notices: dict[str, set[int] | None] = {}
        self._noticed, self._stale = asyncio.Event(), asyncio.Event()
        self._recent: deque[tuple[float, str]] = deque(maxlen=REMEMBERED)
        self._tasks: list[asyncio.Task] = []

    async def join(self, member: Member, page_age: float = 0) -> None:
        """The member is first told what it missed in the `page_age` seconds since its page was asked for."""
        since = time.monotonic() - page_age
        if not self._tasks:
            jobs = (self._keep_listening(), self._pass_on_notices(), self._report_status())
            self._tasks = [asyncio.create_task(job, context=contextvars.Context()) for job in jobs]
        with suppress(TimeoutError):
            await asyncio.wait_for(self.listening.wait(), HEARTBEAT)
        if page_age:
            remembers = self._recent and self._recent[0][0] <= since
            for text in dict.fromkeys(text for at, text in self._recent if at > since) if remembers else [EVERYTHING]:
                member.queue.put_nowait(text)
        self.members.add(member)
        self._stale.set()

    def leave(self, member: Member, code: int | None = None) -> None:
        self.members.discard(member)
        if code:
            member.queue.put_nowait(code)

    def _broadcast(self, text: str) -> None:
        for member in list(self.members):
            if member.queue.qsize() < BACKLOG:
                member.queue.put_nowait(text)
            else:
                self.leave(member, TOO_SLOW)  # it catches up when it reconnects

    def _announce(self, text: str) -> None:
        self._recent.append((time.monotonic(), text))
        self._broadcast(text)

    async def _keep_listening(self) -> None:
        while True:
            try:
                await self._listen()
            except Exception as error:  # nothing may end this task
                if self.listening.is_set():
                    logger.warning("Lost the live feed from the database: %r", error)
            self.listening.clear()
            self._broadcast(UNAVAILABLE)
            await asyncio.sleep(1)

    async def _listen(self) -> None:
        parameters = connection.get_connection_params()
        parameters.update(connect_timeout=2 * HEARTBEAT, autocommit=True)
        del parameters["cursor_factory"]
        listener = await psycopg.AsyncConnection.connect(**parameters)
        try:
            await listener.execute(f"LISTEN {CHANNEL}")
            self.listening.set()
            self._announce(EVERYTHING)  # the database does not replay notices
            self._stale.set()
            while True:
                async for notice in listener.notifies(timeout=HEARTBEAT):
                    self._receive(notice.payload)
                # A connection that a firewall has dropped would otherwise just stay quiet.
                await asyncio.wait_for(listener.execute("SELECT 1"), 2 * HEARTBEAT)
        finally:
            await listener.close()

    def _receive(self, text: str) -> None:
        notice = json.loads(text)
        topic = notice["topic"]
        if topic == "alerts":
            self._broadcast(text)
            return
        known = self._notices.get(topic, set())
        units = None if known is None or notice["units"] is None else known.union(notice["units"])
        self._notices[topic] = units if units and len(units) <= MOST_UNITS else None
        self._noticed.set()
        if topic in ("alert", "mail"):
            self._stale.set()

    async def _pass_on_notices(self) -> None:
        while await self._noticed.wait():
            self._noticed.clear()
            notices, self._notices = self._notices, {}
            for topic, units in notices.items():
                self._announce(json.dumps({"topic": topic, "units": units and sorted(units)}))
            await asyncio.sleep(GATHER)

    async def _report_status(self) -> None:
        """The bar is drawn once for all sockets, and doubles as their heartbeat."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stale.wait(), HEARTBEAT)
            self._stale.clear()
            if self.members and self.listening.is_set():
                try:
                    for member in await _signed_out(list(self.members)):
                        self.leave(member, SIGNED_OUT)
                    self._broadcast(await _status())
                except Exception as error:  # nor this one
                    logger.warning("The alert bar could not be drawn: %r", error)
                    self._broadcast(UNAVAILABLE)
            await asyncio.sleep(GATHER)


@database_sync_to_async
def _status() -> str:
    return json.dumps({"topic": "status", "html": render_to_string("alerts/bar.html", {"status": current_status()})})


@database_sync_to_async
def _signed_out(members: list[Member]) -> list[Member]:
    """Those who have signed out, or whose sign-in has been ended for them."""
    sessions = Session.objects.filter(pk__in={member.session for member in members}, expire_date__gt=timezone.now())
    users = User.objects.filter(pk__in={member.user.pk for member in members}, is_active=True)
    keys, valid = set(sessions.values_list("pk", flat=True)), {(one.pk, one.get_session_auth_hash()) for one in users}
    return [
        one
        for one in members
        if one.session not in keys or (one.user.pk, one.user.get_session_auth_hash()) not in valid
    ]


hub = Hub()
