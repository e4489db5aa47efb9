"""Uploaded files turned into imports that wait to be checked, with a first guess at what each holds."""

import re
from pathlib import PurePath

from django.db import transaction

from diagnostics.bayes.fields import FIELDS
from diagnostics.channels import describe
from fleet.assets.models import Transformer
from fleet.formats.channelnames import GAS_NAMES, guess_channel
from fleet.formats.comtrade.bundle import is_recording
from fleet.formats.dates import parse_clock, split_time
from fleet.formats.headers import words
from fleet.formats.layout import role_of
from fleet.formats.records import FormatError
from fleet.formats.reportcolumns import recognise
from fleet.formats.tables import Table, read_tables
from fleet.formats.transformers import is_asset_heading
from fleet.intake.importers.registry import IMPORTERS
from fleet.intake.mappings import saved_mapping, with_saved
from fleet.intake.models import Import
from fleet.intake.uploads import File, storable_name, upload_store

Kind = Import.Kind

FEWEST_GASES = 3  # in a laboratory's report
MOST_SAMPLES = 200  # that a laboratory takes from one unit in its life


@transaction.atomic
def drafts_create(*, files: list[File], actor: object, transformer: str = "") -> list[Import]:
    """One draft for each table, and one for all the recordings, in the order in which to import them."""
    recordings = [file for file in files if is_recording(file.name)]
    groups = [(guess_kind(file), [file]) for file in files if file not in recordings]
    groups += [(Kind.RECORDINGS, recordings)] * bool(recordings)
    drafts = []
    for found, group in sorted(groups, key=lambda group: Kind.values.index(group[0])):
        choices = with_saved({"transformer": transformer}, saved_mapping(found, group[0]))
        name = storable_name(group_name([file.name for file in group]))
        drafts.append(Import.objects.create(kind=found, name=name, actor=str(actor), choices=choices))
        upload_store(drafts[-1], group)
    return drafts


def draft_change_kind(*, job: Import, kind: str, file: File) -> None:
    """Column choices made for one kind mean nothing to another."""
    job.kind = kind
    job.choices = with_saved({"transformer": job.choices.get("transformer", "")}, saved_mapping(kind, file))
    job.save(update_fields=["kind", "choices"])


def group_name(names: list[str]) -> str:
    return min(names) + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def code_in(name: str) -> str:
    """The code of the one transformer that a file's name mentions, as in `T06_2017.csv`; otherwise ""."""
    stem = PurePath(name).stem.lower()
    codes = [code for code in Transformer.objects.values_list("code", flat=True) if code.lower() in stem]
    found = [code for code in codes if re.search(rf"(?<![^\W_]){re.escape(code.lower())}(?![^\W_])", stem)]
    longest = [code for code in found if not any(code != other and code.lower() in other.lower() for other in found)]
    return longest[0] if len(longest) == 1 and not longest[0].isdigit() else ""


def guess_kind(file: File) -> str:
    try:
        tables = read_tables(file.content, lambda cell: any(importer.knows(cell) for importer in IMPORTERS.values()))
        return next(filter(None, map(_kind_of, tables)), Kind.READINGS)
    except FormatError:
        return Kind.READINGS  # its preview names the cause


def _kind_of(table: Table) -> str:
    header = [heading for heading in table.header if heading]
    roles = {role_of(heading) for heading in header}
    channels = {guess.channel for heading in header if (guess := guess_channel(heading))}
    reported = {found[0] for heading in header if (found := recognise(heading))}
    tests = reported & FIELDS.keys() - {"oil_temp", "test_temp"}
    if {"tag", "value"} <= roles:
        return Kind.READINGS
    if tests:
        # A laboratory and an online monitor both give gases by date.
        from_laboratory = tests - GAS_NAMES.keys() or "laboratory" in reported or "sample" in words(" ".join(header))
        from_sensors = any(describe(name).group != "gas" for name in channels - {"top_oil_temp"})
        daily = "time" in roles and "transformer" not in reported and len(next(table.blocks())) > MOST_SAMPLES
        from_monitor = len(tests) < FEWEST_GASES or daily or _has_times_of_day(table)
        return Kind.READINGS if from_sensors or (from_monitor and not from_laboratory) else Kind.REPORTS
    if "time" in roles and channels:
        return Kind.READINGS
    if sum(map(is_asset_heading, header)) > ("time" in roles):
        return Kind.TRANSFORMERS
    return Kind.READINGS if "time" in roles else ""


def _has_times_of_day(table: Table) -> bool:
    block = next(table.blocks())
    timed = [column for name, column in zip(table.header, block.columns, strict=True) if role_of(name) == "time"]
    cells = [cell for column in timed for cell in column[:50].to_pylist()]
    return any((clock := parse_clock(split_time(cell)[1] or cell)) and clock[0] for cell in cells if ":" in cell)
