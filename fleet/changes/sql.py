"""Direct access to PostgreSQL, for the few paths where the ORM costs too much."""

import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import psycopg
import psycopg.adapt
from django.db import DEFAULT_DB_ALIAS, connections

_COPY_START, _COPY_END = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"


class _IntegerArray(psycopg.adapt.Dumper):
    """Sends a numpy array of whole numbers as bigint[], about fifty times faster than psycopg sends a list."""

    format = psycopg.pq.Format.BINARY
    oid = psycopg.postgres.types["int8"].array_oid

    def dump(self, numbers: np.ndarray) -> bytes:
        items = np.empty(len(numbers), [("length", ">i4"), ("value", ">i8")])
        items["length"], items["value"] = 8, numbers.astype(np.int64, casting="safe", copy=False)
        # PostgreSQL's header: dimensions, whether any is null, the element type, the length and the first index.
        return struct.pack(">5i", 1, 0, psycopg.postgres.types["int8"].oid, len(numbers), 1) + items.tobytes()


@contextmanager
def binary_cursor() -> Iterator[psycopg.Cursor[Any]]:
    """A cursor in Django's current transaction that binds on the server. Use `%b` to send a parameter as binary."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.connection is None:
        database.ensure_connection()
    session = database.connection
    if session.prepare_threshold != sys.maxsize:  # its first use here
        session.prepare_threshold = sys.maxsize  # only when asked
        session.adapters.register_dumper(np.ndarray, _IntegerArray)
    with database.wrap_database_errors, psycopg.Cursor(session) as cursor:
        cursor.format = psycopg.pq.Format.BINARY
        yield cursor


def fetch(query: str, *parameters: object, prepare: bool = False) -> list[tuple[Any, ...]]:
    """`prepare` keeps the plan. It is for a statement of every live reading, whose best plan is always the same."""
    with binary_cursor() as cursor:
        cursor.execute(query, parameters, prepare=prepare)
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []


def copy_rows(table: str, numbers: Sequence[np.ndarray], data: Sequence[bytes]) -> None:
    """Add rows of whole numbers, each column as wide as its array's items, and a last column of bytes.

    numpy lays out PostgreSQL's binary format all at once, where psycopg would go row by row.
    """
    fields = [np.full(len(data), len(numbers) + 1, ">i2")]
    for column in numbers:
        fields += [np.full(len(data), column.itemsize, ">i4"), column.astype(column.dtype.newbyteorder(">"))]
    heads = np.rec.fromarrays([*fields, np.fromiter(map(len, data), ">i4")])
    rows = zip(np.asarray(heads).view(f"V{heads.itemsize}").tolist(), data, strict=True)
    with binary_cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN (FORMAT BINARY)") as copy:
        copy.write(b"".join([_COPY_START, *chain.from_iterable(rows), _COPY_END]))
