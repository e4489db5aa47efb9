"""Backups are PostgreSQL's own archives, made and read with its own programs."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import connection
from psycopg.conninfo import make_conninfo

from fleet.config.programs import MAJOR, PROGRAMS, installed, packaged

PASSING_DATA = ["procrastinate_*", "django_session", "changes_heartbeat", "analysis_worker"]
# PostgreSQL 17 and later write this setting at the top of a script, and older servers refuse it.
NEWER_SETTING = b"SET transaction_timeout"


def backup(target: Path) -> None:
    """One consistent snapshot, taken while the site runs. Only its owner can read it."""
    program, server = packaged(PROGRAMS) / "pg_dump", connection.pg_version // 10_000  # type: ignore[attr-defined]
    if server > MAJOR:
        able = sorted((major, path) for major, path in installed("pg_dump").items() if major >= server)
        if not able:
            raise CommandError(
                f"Nothing was written. The server is PostgreSQL {server}, which needs a pg_dump at least as new. "
                f"Install its client programs (postgresql-client-{server}), or put them on the PATH."
            )
        program = able[0][1]
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / target.name
        draft.touch(0o600)
        skipped = [f"--exclude-table-data={table}" for table in PASSING_DATA]
        _finish(_connect(program, "--format=custom", "--file", str(draft), *skipped))
        draft.replace(target)


def restore(source: Path) -> None:
    """Replace the database's contents in one transaction, which commits only if the whole archive was read."""
    options = ["--no-owner", "--no-privileges", "--file=-", str(source.resolve())]
    readers = installed("pg_restore") | {MAJOR: packaged(PROGRAMS) / "pg_restore"}  # the newest reads every archive
    reader = subprocess.Popen([readers[max(readers)], *options], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    psql = packaged(PROGRAMS) / "psql"
    writer = _connect(psql, "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", stdin=subprocess.PIPE)
    assert reader.stdout
    assert writer.stdin
    with reader, writer:
        with suppress(BrokenPipeError):  # the writer's own error says more
            writer.stdin.write(b"BEGIN; DROP SCHEMA public CASCADE; CREATE SCHEMA public;\n")
            for _ in range(40):
                line = reader.stdout.readline()
                writer.stdin.write(b"" if line.startswith(NEWER_SETTING) else line)
            shutil.copyfileobj(reader.stdout, writer.stdin)
            _finish(reader)
            writer.stdin.write(b"COMMIT;\n")
        _finish(writer)


def _connect(program: Path, *arguments: str, **pipes: Any) -> subprocess.Popen[bytes]:
    """As the site connects, and never less privately."""
    given = connection.get_connection_params() | {"application_name": program.name}
    environment = os.environ | {"PGOPTIONS": "-c client_min_messages=error"}
    if password := given.pop("password", None):  # in the environment, where other users cannot see it
        environment["PGPASSWORD"] = password
    connection.ensure_connection()
    own = connection.connection.info
    if own.pgconn.ssl_in_use and own.get_parameters().get("sslmode", "prefer") in ("allow", "prefer"):
        given["sslmode"] = "require"
    if program.parent == packaged(PROGRAMS):
        environment |= _with_our_libpq()
    address = make_conninfo("", **{name: value for name, value in given.items() if isinstance(value, str | int)})
    return subprocess.Popen(
        [program, "--no-password", "--dbname", address, *arguments],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        **pipes,
    )


def _with_our_libpq() -> dict[str, str]:
    """The embedded server's client library is built without TLS, so its programs are given psycopg's in its place."""
    files = distribution("psycopg-binary").files or []
    library = next((Path(file.locate()) for file in files if file.match("libpq*.so*")), None)
    return {"LD_LIBRARY_PATH": str(library.parent), "LD_PRELOAD": library.name} if library else {}


def _finish(process: subprocess.Popen[bytes]) -> None:
    complaint = process.communicate()[1]
    if process.returncode:
        raise CommandError(f"Nothing was changed. {complaint.decode(errors='replace').strip()}")
