"""Storing JSON messages at the least cost: small ones in one commit, and a large one in two side by side."""

import asyncio
import logging
from bisect import bisect_left
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from typing import Any, TypeAlias, TypeVar

import numpy as np
from django.db import InterfaceError, OperationalError, connection, connections
from django.utils import timezone

from fleet.accounts.roles import can
from fleet.accounts.tokens import tokens_for
from fleet.formats.series.json_readings import Row, clean_rows, read_rows
from fleet.intake.readings import PATIENCE, Receipt, points_accept, points_offer
from fleet.intake.validation import Validator
from fleet.telemetry import points as pts
from fleet.telemetry.points import LIVE, Numbers, Points

logger = logging.getLogger(__name__)
T = TypeVar("T")
Outcome: TypeAlias = tuple[Receipt, Points]  # with the points whose units another writer holds

SMALL = 16 * 2**10  # bytes, or about 70 units. A larger message has a commit of its own, and holds up no other
MOST_TOGETHER = 100  # messages
LINGER = 0.003  # seconds
HALVED_FROM = 500  # rows. PostgreSQL then writes one half while the other is prepared
THREADS = 64  # for large messages, and for those that wait for a unit


@dataclass(eq=False)
class _Message:
    secret: str
    body: bytes
    outcome: Outcome | None = None
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)


class SharedCommit:
    def __init__(self) -> None:
        self._queue: list[_Message] = []
        self._committing: asyncio.Task[None] | None = None
        self._expected, self._gathered = 0, asyncio.Event()
        self._committer, self._threads = ThreadPoolExecutor(1), ThreadPoolExecutor(THREADS)

    async def accept(self, secret: str, body: bytes) -> Receipt | None:
        """Returns after the commit. None unless the token may send and the body is a list of well-formed readings."""
        outcome = await (self._store_small(secret, body) if len(body) < SMALL else self._store_large(secret, body))
        if outcome is None:
            return None
        receipt, left = outcome
        return receipt + await _run(self._threads, points_accept, left, PATIENCE) if len(left) else receipt

    async def _store_large(self, secret: str, body: bytes) -> Outcome | None:
        if not (parts := await _run(self._threads, _parts, secret, body)):
            return None
        results = await asyncio.gather(*(_run(self._threads, _offer, [part]) for part in parts))
        if not all(results):
            return None
        receipts, left = zip(*chain.from_iterable(results), strict=True)
        for second in receipts[1:]:
            second.refused = [replace(refusal, row=refusal.row + len(parts[0])) for refusal in second.refused]
        return sum(receipts[1:], receipts[0]), pts.join(*left)

    async def _store_small(self, secret: str, body: bytes) -> Outcome | None:
        self._queue.append(message := _Message(secret, body))
        if len(self._queue) == self._expected:
            self._gathered.set()
        if self._committing is None or self._committing.done():
            self._committing = asyncio.create_task(self._commit_queue())
            self._committing.add_done_callback(lambda task: self._release())
        await message.done
        return message.outcome

    async def _commit_queue(self) -> None:
        """What arrives during one commit makes up the next, so a lone sender waits for nobody."""
        while self._queue:
            taken, self._queue = self._queue[:MOST_TOGETHER], self._queue[MOST_TOGETHER:]
            later, failure = [], None
            try:
                later = await asyncio.get_running_loop().run_in_executor(self._committer, _commit, taken)
            except Exception as error:
                failure = error
                self._release()
            self._queue[:0] = later
            for message in taken:
                if message not in later and not message.done.cancelled():
                    message.done.set_exception(failure) if failure else message.done.set_result(None)
            if not later and len(self._queue) < MOST_TOGETHER and len(taken) + len(self._queue) > 1:
                await self._linger(len(taken) + len(self._queue))

    def _release(self) -> None:
        """The committer's connection goes back to the pool only between bursts, as the pool checks each it lends."""
        self._committer.submit(connections.close_all)

    async def _linger(self, expected: int) -> None:
        """Busy senders come straight back. Without them, they would split into two groups with a commit each."""
        self._expected, self._gathered = expected, asyncio.Event()
        timer = asyncio.get_running_loop().call_later(LINGER, self._gathered.set)
        await self._gathered.wait()
        timer.cancel()


async def _run(threads: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any) -> T:
    def run() -> T:
        with closing(connection):  # it goes back to the pool
            return work(*arguments)

    return await asyncio.get_running_loop().run_in_executor(threads, run)


def _units(rows: Sequence[Row]) -> set[str]:
    return {row.transformer.strip().casefold() for row in rows}


def _parts(secret: str, body: bytes) -> list[list[Row]]:
    """Its rows, in two halves if they are many and the halves share no unit."""
    if not (can(tokens_for([secret]).get(secret), "send") and (rows := clean_rows(body))):
        return []
    first, second = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    return [first, second] if len(rows) >= HALVED_FROM and _units(first).isdisjoint(_units(second)) else [rows]


def _commit(messages: list[_Message]) -> list[_Message]:
    """Sets the outcomes. Returns the messages that share a unit with an earlier one, and so must follow it."""
    tokens = tokens_for({message.secret for message in messages})
    now, later, named = {}, [], set[str]()
    for message in messages:
        if can(tokens.get(message.secret), "send") and (rows := clean_rows(message.body)):
            if named.isdisjoint(units := _units(rows)):
                now[message] = rows
            else:
                later.append(message)
            named |= units
    for message, outcome in zip(now, _offer(list(now.values())) if now else [], strict=False):
        message.outcome = outcome
    return later


def _offer(messages: Sequence[Sequence[Row]]) -> list[Outcome]:
    """No outcomes if any message is at fault. Each is then sent the usual way, alone, and so costs no other."""
    try:
        return _offer_together(messages)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        logger.debug("A shared commit failed", exc_info=True)
        return []


def _offer_together(messages: Sequence[Sequence[Row]]) -> list[Outcome]:
    """For messages that share no unit, so that what was written of a unit goes on its sender's receipt."""
    ends = list(accumulate(map(len, messages)))
    readings = read_rows(dict(enumerate(chain.from_iterable(messages), 1)), timezone.get_default_timezone(), [])
    validate = Validator(LIVE, new_channels=False)
    points, refused = validate(readings)
    commits, left = points_offer(points.sorted()) if len(points) else ([], pts.NONE)

    units = np.array([validate.units[code] for code in readings.codes], np.int64)
    sent_by = np.zeros(len(units), np.int64)
    sent_by[readings.unit] = np.searchsorted(ends, readings.row)
    order = units.argsort()

    def senders(of: Points) -> Numbers:
        return sent_by[order[units.searchsorted(of.unit, sorter=order)]]

    counts = np.zeros((3, len(messages)), np.int64)
    for written in commits:
        for total, part in zip(counts, (written.stored, written.repeated, written.conflicting), strict=True):
            if len(part):
                total += np.bincount(senders(part), minlength=len(messages))
    receipts = [Receipt(stored, repeated, conflicting) for stored, repeated, conflicting in counts.T.tolist()]
    for refusal in refused:
        sender = bisect_left(ends, refusal.row)
        receipts[sender].refused.append(replace(refusal, row=refusal.row - ends[sender] + len(messages[sender])))
        receipts[sender].refused_count += 1
    waiting = senders(left)
    return [(own, left[waiting == sender] if len(left) else left) for sender, own in enumerate(receipts)]
