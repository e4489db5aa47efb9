"""Divides the live readings among the analysis workers, so that a unit's turns go to the one that holds its state.

Shares only save work. Units are locked as well, so workers may briefly disagree about them.
"""

import secrets
import time
from datetime import timedelta
from typing import NamedTuple

from fleet.changes.sql import fetch

LAPSE = timedelta(seconds=10)  # a worker loses its share if it is not seen for so long while readings wait
RENEWED_EVERY = 1  # second


class Share(NamedTuple):
    """The units whose id leaves this remainder."""

    remainder: int = 0
    workers: int = 1

    def has(self, unit: int) -> bool:
        return unit % self.workers == self.remainder


ALL = Share()


class Member:
    """One worker's place among the others."""

    def __init__(self) -> None:
        self.id, self._share, self._until = secrets.randbits(63), ALL, 0.0

    def share(self) -> Share:
        """Call it outside any transaction, whenever the worker looks for work."""
        if time.monotonic() >= self._until:
            self._share, self._until = self._renew(), time.monotonic() + RENEWED_EVERY
        return self._share

    def _renew(self) -> Share:
        fetch(
            """INSERT INTO analysis_worker (id, seen, backend) VALUES (%s, now(), pg_backend_pid())
            ON CONFLICT (id) DO UPDATE SET (seen, backend) = (excluded.seen, excluded.backend)""",
            self.id,
        )
        fetch(
            """DELETE FROM analysis_worker WHERE backend NOT IN (SELECT pid FROM pg_stat_activity)
            OR seen NOT BETWEEN now() - %s AND now() + %s
                AND (SELECT min(created) FROM changes_due WHERE topic = 'series') < now() - %s""",
            *(LAPSE, LAPSE, LAPSE),
        )
        query = "SELECT count(*) FILTER (WHERE id < %s), count(*) + 1 FROM analysis_worker WHERE id <> %s"
        return Share(*fetch(query, self.id, self.id)[0])
