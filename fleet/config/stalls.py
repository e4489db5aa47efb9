"""Ends the transactions of a process that has stalled, as after Ctrl-Z, so that its locks hold nobody up.

Each process names its sessions, and keeps one more as a lease, which PostgreSQL closes if it is not renewed. A process
that runs may therefore take as long as it needs. PostgreSQL's timeouts could not tell it from one that has stopped,
and none of them ends a session that is stuck part-way through sending or receiving.
"""

import logging
import secrets
import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from django.db import connection

logger = logging.getLogger(__name__)

RENEW_EVERY = 0.5  # seconds
LEASE = "2.5s"
HARMLESS_FOR = "60s"  # a transaction that blocks nobody still holds back the change feed and vacuuming

# Writers pass over a unit that is locked, and so do not show as blocked.
_END_STALLED = f"""
    SELECT pid, CASE WHEN pid = ANY(%s::int[]) THEN pg_terminate_backend(pid) END FROM pg_stat_activity own
    WHERE datname = current_database() AND usename = current_user AND application_name ~ '^coilwatch [0-9a-f]+$'
        AND xact_start IS NOT NULL AND wait_event_type = 'Client' AND CASE
            WHEN state_change > now() - interval '{LEASE}' THEN false
            WHEN own.application_name || ' lease' IN (SELECT application_name FROM pg_stat_activity) THEN false
            ELSE state_change < now() - interval '{HARMLESS_FOR}' OR EXISTS (
                SELECT FROM pg_locks held WHERE CASE WHEN granted
                    THEN held.pid = own.pid AND relation = to_regclass('telemetry_latest') AND mode <> 'AccessShareLock'
                    ELSE own.pid = ANY(pg_blocking_pids(held.pid)) END
            ) END"""


def take_lease() -> None:
    """Call before the process first uses the database."""
    name = connection.settings_dict["OPTIONS"]["application_name"] = f"coilwatch {secrets.token_hex(8)}"
    parameters = connection.get_connection_params() | {"application_name": f"{name} lease", "autocommit": True}
    del parameters["cursor_factory"]
    threading.Thread(target=_keep_lease, args=[parameters], daemon=True).start()


def _keep_lease(parameters: dict[str, Any]) -> None:
    """A stalled session must be seen twice: when the database itself was paused, every lease lapses for a moment."""
    while True:
        with suppress(psycopg.Error), psycopg.connect(**parameters) as session:
            session.execute(f"SET idle_session_timeout = '{LEASE}'")
            stalled: dict[int, bool] = {}
            while True:
                stalled = dict(session.execute(_END_STALLED, [list(stalled)], prepare=True))
                if any(stalled.values()):
                    logger.warning("Ended the transaction of a process that has stalled")
                time.sleep(RENEW_EVERY)
        time.sleep(RENEW_EVERY / 5)
