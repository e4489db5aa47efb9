"""Choices remembered for the next file with the same headings."""

import hashlib
from typing import Any

from fleet.formats.records import FormatError
from fleet.formats.tables import Table, read_tables
from fleet.intake.importers.registry import IMPORTERS
from fleet.intake.models import Import, SavedMapping
from fleet.intake.uploads import File

# The transformer and the sheet are left out: they differ between files of one layout.
REMEMBERED = ("mapping", "tags", "zone", "date_order", "decimal")


def tables_of(kind: str, file: File) -> list[Table]:
    """A file's tables as that kind's reader finds them; none if it cannot be read."""
    try:
        return [] if kind == Import.Kind.RECORDINGS else read_tables(file.content, IMPORTERS[kind].knows)
    except FormatError:
        return []


def _signature(tables: list[Table]) -> str:
    headings = sorted({heading.casefold() for table in tables for heading in table.header if heading})
    return hashlib.sha256("\0".join(headings).encode()).hexdigest()


def saved_mapping(kind: str, file: File) -> SavedMapping | None:
    saved = SavedMapping.objects.filter(kind=kind)
    return saved.filter(signature=_signature(tables_of(kind, file))).first() if saved.exists() else None


def mapping_save(*, job: Import, file: File) -> None:
    choices = {name: job.choices[name] for name in REMEMBERED if job.choices.get(name)}
    if tables := tables_of(job.kind, file):
        layout: dict[str, Any] = {"kind": job.kind, "signature": _signature(tables)}
        if choices:
            SavedMapping.objects.update_or_create(**layout, defaults={"name": job.name, "choices": choices})
        else:
            SavedMapping.objects.filter(**layout).delete()


def with_saved(choices: dict[str, Any], saved: SavedMapping | None) -> dict[str, Any]:
    """What the user says now comes before what was saved."""
    if saved is None:
        return choices
    mapping = saved.choices.get("mapping", {}) | choices.get("mapping", {})
    return saved.choices | {name: value for name, value in choices.items() if value} | {"mapping": mapping}
