"""What the benchmarks of a running site share."""

import http.client
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import django
import psutil
from django.db import connection

from fleet.config.cli import migrate
from fleet.config.embedded import EmbeddedDatabase
from tests.site import Site


class Caller:
    """One kept-alive connection, as a gateway or a browser has."""

    def __init__(self, port: int, **headers: str) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.headers = headers

    def __call__(self, path: str, body: bytes | None = None) -> bytes:
        headers = self.headers | {"Content-Type": "application/json"}
        try:
            self.connection.request("POST" if body else "GET", path, body, headers)
            reply = self.connection.getresponse()
        except (BrokenPipeError, ConnectionResetError):  # the server had closed an idle connection
            self.connection.close()
            return self(path, body)
        content = reply.read()
        assert reply.status < 300, (reply.status, content[:300])
        return content


def as_gateway(site: Site) -> Caller:
    return Caller(site.port, Authorization=f"Bearer {site.token}")


@contextmanager
def django_in(database: EmbeddedDatabase) -> Iterator[None]:
    """Lets this process use a database directly. Only one can be used so."""
    os.environ |= {"DATABASE_URL": database.url, "DJANGO_SETTINGS_MODULE": "fleet.config.settings"}
    django.setup()
    yield
    connection.close()
    connection.close_pool()


@contextmanager
def empty_database() -> Iterator[EmbeddedDatabase]:
    with tempfile.TemporaryDirectory(prefix="coilwatch-benchmark-") as folder:
        database = EmbeddedDatabase(Path(folder))
        with database.joined(), django_in(database):
            migrate()
            yield database


@contextmanager
def paused(site: Site, queue: str) -> Iterator[None]:
    """With `up`, which would replace it."""
    worker, up = site.child(queue), psutil.Process(site.process.pid)
    up.suspend()
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()
        up.resume()


def cpu_seconds(*parents: psutil.Process) -> float:
    """Used so far, with their children's."""
    total = 0.0
    for process in (process for parent in parents for process in (parent, *parent.children())):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def median_ms(action: Callable[[], object], repeats: int = 9) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)
