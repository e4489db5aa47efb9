"""Backups are PostgreSQL's own archives, made and read with the programs that ship with the embedded server."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.db import connection
from psycopg.conninfo import make_conninfo

from fleet.config.embedded import PROGRAMS, packaged

PASSING_DATA = ["procrastinate_*", "django_session", "changes_heartbeat"]
# PostgreSQL 17 and later write this setting at the top of a script, and older servers refuse it.
NEWER_SETTING = b"SET transaction_timeout"


def backup(target: Path) -> None:
    """One consistent snapshot, taken while the site runs. Only its owner can read it."""
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder) / target.name
        draft.touch(0o600)
        skipped = [f"--exclude-table-data={table}" for table in PASSING_DATA]
        _finish(_connect("pg_dump", "--format=custom", "--file", str(draft), *skipped))
        draft.replace(target)


def restore(source: Path) -> None:
    """Replace the database's contents in one transaction, which commits only if the whole archive was read."""
    options = ["--no-owner", "--no-privileges", "--file=-", str(source.resolve())]
    reader = subprocess.Popen(
        [packaged(PROGRAMS) / "pg_restore", *options], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    writer = _connect("psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", stdin=subprocess.PIPE)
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


def _connect(program: str, *arguments: str, **pipes: Any) -> subprocess.Popen[bytes]:
    given = connection.get_connection_params()
    password = given.pop("password", None)  # in the environment, where other users cannot see it
    address = make_conninfo("", **{name: value for name, value in given.items() if isinstance(value, str | int)})
    return subprocess.Popen(
        [packaged(PROGRAMS) / program, "--no-password", "--dbname", address, *arguments],
        env=os.environ | {"PGOPTIONS": "-c client_min_messages=error"} | ({"PGPASSWORD": password} if password else {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        **pipes,
    )


def _finish(process: subprocess.Popen[bytes]) -> None:
    complaint = process.communicate()[1]
    if process.returncode:
        raise CommandError(f"Nothing was changed. {complaint.decode(errors='replace').strip()}")
