from collections import Counter, defaultdict
from dataclasses import replace

from diagnostics.reports.quantities import FIELDS, in_words
from fleet.assets.selectors import transformer_ids
from fleet.formats.options import ColumnsError, Description, Options
from fleet.formats.records import FormatError
from fleet.formats.reports.columns import ROLES, is_report_heading
from fleet.formats.reports.read import Entry, format_value, read_reports
from fleet.formats.reports.units import offered_units
from fleet.intake.importers.base import (
    PREVIEW_ROWS,
    UNNAMED,
    Importer,
    Outcome,
    Preview,
    Progress,
    counted,
    labelled,
    require_a_known_code,
    undone,
)
from fleet.intake.models import Import
from fleet.intake.reports import report_check, reports_accept, reports_undo
from fleet.intake.uploads import File
from fleet.reports.models import Report

_EXAMPLE = {"h2": "21", "ch4": "9", "c2h6": "6", "c2h4": "4", "c2h2": "<0.5", "co": "310", "co2": "2400", "water": "8"}


class ReportsImporter(Importer):
    noun = "report"
    template = (
        f"transformer,date,{','.join(f'{name} ({f.unit})' if f.unit else name for name, f in FIELDS.items())}\n"
        f"T1,2025-01-31,{','.join(_EXAMPLE.get(name, '') for name in FIELDS)}\n"
    )

    @property
    def targets(self) -> dict[str, dict[str, str]]:
        groups = defaultdict(dict, {"About the report": {role: role.capitalize().replace("_", " ") for role in ROLES}})
        for name, field in FIELDS.items():
            groups[field.group][name] = field.label
        return dict(groups)

    def units(self, target: str) -> list[str]:
        return offered_units(target) if target in FIELDS else []

    def knows(self, heading: str) -> bool:
        return is_report_heading(heading)

    def preview(self, files: list[File], options: Options) -> Preview:
        entries, description = _read(files[0], options)
        codes = [entry.transformer for entry in entries if entry.transformer and not entry.error]
        ids = transformer_ids(codes)
        if set(codes) == {UNNAMED}:  # the rows are shown even before their transformer is chosen
            ids[UNNAMED] = 0
        for entry in entries:
            report_check(entry, ids)
        valid = [entry for entry in entries if not entry.error]
        # The first of each kind, so that a tap changer's samples are seen even if they come last.
        kinds = {(entry.compartment, entry.review): entry for entry in reversed(valid)}.values()
        first = [entry for place, entry in enumerate(valid) if place < PREVIEW_ROWS or any(entry is e for e in kinds)]
        apart = Counter(_origin(entry) for entry in valid if _origin(entry) != Report.Compartment.MAIN.label)
        days = sorted(entry.date for entry in valid if entry.date)
        span = f", from {days[0]:%-d %b %Y} to {days[-1]:%-d %b %Y}" if days else ""
        shown = [name for name in FIELDS if any(name in entry.values for entry in first)]
        return Preview(
            description,
            f"{counted(len(valid), self.noun)}{span}."
            + "".join(f" {name}: {count:,}." for name, count in apart.items()),
            ["Transformer", "Date", "Drawn from", *(labelled(FIELDS[name]) for name in shown)],
            [_row(entry, shown) for entry in first],
            [refusal for entry in entries for refusal in entry.refused],
            codes,
        )

    def store(self, job: Import, files: list[File], options: Options, progress: Progress) -> Outcome:
        entries, description = _read(files[0], options)
        if not any(entry.transformer or entry.error for entry in entries):
            raise FormatError("The file names no transformer. Say which it is for (--transformer CODE).")
        require_a_known_code([entry.transformer for entry in entries if entry.transformer])
        progress(0.5)
        receipt = reports_accept(entries, actor=job.actor, source=job.id)
        return Outcome(
            added=receipt.stored,
            repeated=receipt.repeated,
            refused_count=receipt.refused_count,
            refused=receipt.refused,
            codes=list(dict.fromkeys(entry.transformer for entry in entries if not entry.error)),
            columns=description.columns,
            notes=description.notes,
        )

    def undo(self, job: Import) -> str:
        return undone(reports_undo(job.id), job, self.noun)


def _read(file: File, options: Options) -> tuple[list[Entry], Description]:
    entries, description = read_reports(file.content, replace(options, file_name=file.name))
    if not entries:
        raise FormatError("The file has a header but no rows.")
    if not any(entry.date or any(refusal.field == "date" for refusal in entry.refused) for entry in entries):
        cause = "No column of dates was found. Head it 'date', or name it (--map COLUMN=date)."
        raise ColumnsError(cause, description.columns)
    return entries, description


def _origin(entry: Entry) -> str:
    return Report.Compartment(entry.compartment).label + ", rejected" * (entry.review == "rejected")


def _row(entry: Entry, shown: list[str]) -> list[str]:
    values = {
        name: in_words(name, format_value(value, entry.qualifiers.get(name, "")))
        for name, value in entry.values.items()
    }
    return [entry.transformer, f"{entry.date:%-d %b %Y}", _origin(entry), *(values.get(name, "") for name in shown)]
