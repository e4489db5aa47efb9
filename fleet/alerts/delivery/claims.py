"""Which worker is sending whose mail."""

import psycopg
from django.db import connection

from fleet.alerts.locks import CLASSES

# PostgreSQL then gives up a worker whose machine has vanished in half a minute, and not in two hours.
_KEEPALIVE = "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
_KEEPALIVE += "; SET idle_session_timeout = '60s'"  # and one that is suspended, in a minute


class Claims:
    """Session advisory locks, on one connection outside the pool.

    They need no transaction and no clock, last however long a mail server takes, and go at once with a killed process.
    """

    def __init__(self) -> None:
        self._session: psycopg.Connection | None = None
        self._held: set[int] = set()

    def take(self, recipient: int) -> bool:
        if recipient not in self._held and self._call("pg_try_advisory_lock", recipient):
            self._held.add(recipient)
        return recipient in self._held

    def keep_only(self, recipients: set[int]) -> None:
        """Release all others, and take these again if they were lost with the connection."""
        try:
            if self._session:
                self._session.execute("SELECT")
        except psycopg.OperationalError:
            self.close()
        for recipient in self._held - recipients:
            self._call("pg_advisory_unlock", recipient)
            self._held.remove(recipient)
        for recipient in recipients:
            self.take(recipient)

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session, self._held = None, set()

    def _call(self, function: str, recipient: int) -> bool:
        with connection.wrap_database_errors:
            try:
                if not self._session:
                    self._session = psycopg.connect(**connection.get_connection_params(), autocommit=True)
                    self._session.execute(_KEEPALIVE)
                reply = self._session.execute(f"SELECT {function}(%s::int, %s::int)", [CLASSES["mail"], recipient])
            except psycopg.Error:
                self.close()
                raise
        return reply.fetchone() == (True,)
