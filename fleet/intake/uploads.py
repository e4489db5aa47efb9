"""Uploaded files, kept in the database so that any worker can read them."""

import io
from collections.abc import Sequence
from itertools import groupby
from typing import IO, Any, NamedTuple

from fleet.changes.sql import fetch
from fleet.intake.models import Import

PART_BYTES = 2**20


class File(NamedTuple):
    name: str
    content: IO[bytes]


def storable_name(name: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in name)[-255:]


def upload_store(job: Import, files: Sequence[File]) -> None:
    insert = "INSERT INTO intake_uploadpart (job_id, file, name, size, data) VALUES (%s, %s, %s, %s, %b)"
    for number, (name, content) in enumerate(files):
        size = content.seek(0, io.SEEK_END)
        content.seek(0)
        for _ in range(0, size or 1, PART_BYTES):
            fetch(insert, job.id, number, storable_name(name), size, content.read(PART_BYTES))


def uploaded_files(job: Import) -> list[File]:
    """Nothing is fetched until it is read, so a preview costs only the start of a file."""
    parts = job.parts.order_by("file", "id").values_list("file", "name", "size", "id")
    return [
        File(name, io.BufferedReader(_StoredFile([part[-1] for part in group], size)))
        for (_, name, size), group in groupby(parts, key=lambda part: part[:3])
    ]


class _StoredFile(io.RawIOBase):
    def __init__(self, parts: list[int], size: int) -> None:
        self._parts, self._size, self._position = parts, size, 0
        self._held = -1, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            self._held = -1, b""
            return 0
        index, start = divmod(self._position, PART_BYTES)
        if self._held[0] != index:
            rows = fetch("SELECT data FROM intake_uploadpart WHERE id = %s", self._parts[index])
            self._held = index, rows[0][0] if rows else b""  # gone if someone discards the upload meanwhile
        piece = self._held[1][start : start + len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
