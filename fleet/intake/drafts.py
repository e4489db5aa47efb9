"""Uploaded files turned into imports that wait to be checked, with a first guess at what each holds."""

from collections.abc import Iterable
from pathlib import PurePath

from django.db import transaction

from diagnostics.channels import describe
from diagnostics.load import POWERS
from diagnostics.reports.quantities import FIELDS
from fleet.formats.assets.read import is_asset_heading
from fleet.formats.comtrade.bundle import is_recording
from fleet.formats.comtrade.samples import holds_samples
from fleet.formats.records import FormatError
from fleet.formats.reports.columns import recognise
from fleet.formats.series.channel_names import GAS_NAMES, guess_channel
from fleet.formats.series.heading_codes import codes_within
from fleet.formats.series.roles import role_of
from fleet.formats.tabular.dates import split_time
from fleet.formats.tabular.tables import Table, read_tables
from fleet.intake.importers.registry import IMPORTERS
from fleet.intake.mappings import saved_mapping, signature_of, with_saved
from fleet.intake.models import Import
from fleet.intake.options import site_register
from fleet.intake.uploads import File, storable_name, upload_store, uploaded_files

Kind = Import.Kind

FEWEST_GASES = 3  # in a laboratory's report
MOST_SAMPLES = 200  # that a laboratory takes from one unit in its life
_ALSO_ELSEWHERE = {"oil_temp", "test_temp", "water_saturation", "colour"}  # in a series, or in an asset list
_NOTED_BY_SAMPLERS = {"top_oil_temp", "ambient_temp", "winding_temp", "load", "tap_position", *POWERS}


def drafts_create(*, files: list[File], actor: object, transformer: str = "") -> list[Import]:
    """One draft for each table, and one for all the recordings, in the order in which to import them."""
    recordings = [file for file in files if is_recording(file.name)]
    drafts = [_draft_create(recordings, actor, transformer)] if recordings else []
    for file in files:
        if not is_recording(file.name):
            drafts.append(job := _draft_create([file], actor, transformer))
            (stored,) = uploaded_files(job)
            draft_set_kind(job=job, kind=guess_kind(stored), file=stored)
    return sorted(drafts, key=Import.turn)


@transaction.atomic
def _draft_create(files: list[File], actor: object, transformer: str) -> Import:
    name = storable_name(group_name([file.name for file in files]))
    job = Import.objects.create(kind=Kind.RECORDINGS, name=name, actor=str(actor), choices={"transformer": transformer})
    upload_store(job, files)
    return job


def draft_set_kind(*, job: Import, kind: str, file: File) -> None:
    """Column choices made for one kind mean nothing to another, so they start again from those remembered."""
    job.kind, job.signature = kind, signature_of(kind, file)
    job.choices = with_saved({"transformer": job.choices.get("transformer", "")}, saved_mapping(kind, job.signature))
    job.save(update_fields=["kind", "signature", "choices"])


def drafts_waiting() -> list[Import]:
    return sorted(Import.objects.filter(state=Import.State.DRAFT), key=Import.turn)


def group_name(names: list[str]) -> str:
    return min(names) + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def code_in(names: Iterable[str]) -> str:
    """The code of the one transformer that the files' names mention, as in `T06_2017.csv`; otherwise ""."""
    register = site_register()
    found = {code for name in set(names) for code in codes_within(PurePath(name).stem, register)}
    return found.pop() if len(found) == 1 else ""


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
    tests = reported & FIELDS.keys() - _ALSO_ELSEWHERE
    if {"tag", "value"} <= roles:
        return Kind.READINGS
    if tests:
        # A laboratory and an online monitor both give gases by date. Taken for a monitor's, one bad sample is a spike.
        from_laboratory = tests - GAS_NAMES.keys() or reported & {"laboratory", "compartment"}
        like_samples = not _is_read_often(table) and (len(tests) >= FEWEST_GASES or "sampl" in " ".join(header).lower())
        beside = channels - (_NOTED_BY_SAMPLERS if like_samples else {"top_oil_temp"})
        from_sensors = any(describe(name).group != "gas" for name in beside)
        return Kind.REPORTS if (like_samples or from_laboratory) and not from_sensors else Kind.READINGS
    if holds_samples(table):
        return Kind.RECORDINGS
    if "time" in roles and channels - {"apparent_power"}:  # an asset list has MVA too
        return Kind.READINGS
    if sum(map(is_asset_heading, header)) > ("time" in roles):
        return Kind.TRANSFORMERS
    return Kind.READINGS if "time" in roles else ""


def _is_read_often(table: Table) -> bool:
    """Whether the first rows hold more results for each unit, or for each of its days, than a laboratory gives."""
    block = next(table.blocks())
    columns = [(role_of(name), cells[:2000]) for name, cells in zip(table.header, block.columns, strict=True)]
    units = [cells.to_pylist() for role, cells in columns if role in ("transformer", "unit")]
    times = [cells.to_pylist() for role, cells in columns if role == "time"]
    days = [[split_time(cell)[0] if ":" not in cell or split_time(cell)[1] else "" for cell in own] for own in times]
    unit_count, day_count, moment_count = (len(set(zip(*units, *more, strict=True))) for more in ([], days, times))
    return moment_count > min(MOST_SAMPLES * max(unit_count, 1), 1.5 * day_count)
