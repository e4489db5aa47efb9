"""Test reports from a spreadsheet, a text table or JSON: one row or object for each report."""

import datetime
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from diagnostics.gas.sample import GASES
from diagnostics.reports.quantities import FIELDS, Compartment, Report
from diagnostics.series import DAY, SECOND
from fleet.formats.compartments import compartment_of, holds_compartments, is_other_equipment
from fleet.formats.options import IGNORE, Column, ColumnsError, Description, Options
from fleet.formats.records import FormatError, Refusal
from fleet.formats.reports.columns import DETAILS, find_columns, is_report_heading, recognise
from fleet.formats.reports.methods import IEC, WHICH_GAP, method_of
from fleet.formats.reports.subjects import BY_CELLS, NAMING, Subjects
from fleet.formats.reports.units import UNSTATED, conversion
from fleet.formats.series.cells import means_not_detected
from fleet.formats.tabular import dates
from fleet.formats.tabular.headers import key, plain, split_unit
from fleet.formats.tabular.numbers import decimal_mark, parse_number, parse_numbers
from fleet.formats.tabular.owners import owners
from fleet.formats.tabular.tables import Source, Table, choose_sheet, read_tables

MOST_REPORTS = 200_000  # twenty samples from each of ten thousand units
LONGEST = {"transformer": 200, "laboratory": 200, "comment": 2000}

_SUMMARIES = re.compile(r"totals?|sum|average|mean|median|max(imum)?|min(imum)?|limits?")
_FORMULA_GUARD = re.compile(r"^'(?=\s*[-=+@])")  # put before text that a spreadsheet would otherwise run
_QUALIFIED = re.compile(r"([<>≤≥])=?\s*(.*)", re.DOTALL)
_WITH_UNIT = re.compile(r"(.*\d)\s*([^\d.,\s][^\d]*)", re.DOTALL)
_PASSED = dict.fromkeys(("pass", "passed", "ok", "yes", "true", "1", "合格"), 1.0)
_PASSED |= dict.fromkeys(("fail", "failed", "breakdown", "no", "false", "0", "不合格"), 0.0)
_CORROSIVE = dict.fromkeys(("corrosive", "potentiallycorrosive", "corrosivo", "positive", "fail", "yes", "true"), 1.0)
_CORROSIVE |= dict.fromkeys(("noncorrosive", "notcorrosive", "nocorrosivo", "negative", "pass", "no", "false"), 0.0)
_DEFORMATION = {
    f"{word}{noun}": float(verdict)
    for verdict, said in enumerate(
        ("normal no none pass passed ok good", "slight minor", "obvious moderate abnormal fail failed", "severe")
    )
    for word in said.split()
    for noun in ("", "deformation")
}
_ANSWERS = {"withstand_passed": _PASSED, "corrosive_sulphur": _CORROSIVE, "frequency_response": _DEFORMATION}
_PASS_OR_FAIL = "'pass' or 'fail'"
_NOT_DETECTED_BELOW = re.compile(r"(\D+?)[\s,.;:(]*(<[^)]*|(?<=\()[^)]*)\)?")  # ND (<0.5), ND,<10
_FLAGS = "*!†↑↓▲▼ "  # with which laboratories mark the very values that matter


@dataclass
class Entry:
    """One report as it was sent. Only `row` is sure to be there."""

    row: int
    sheet: str = ""
    transformer: str = ""
    date: datetime.date | None = None
    time: datetime.time | None = None  # of day; with a zone only if one was written
    compartment: Compartment = "main"
    laboratory: str = ""
    comment: str = ""
    review: str = ""
    values: dict[str, float] = field(default_factory=dict)
    qualifiers: dict[str, str] = field(default_factory=dict)
    refused: list[Refusal] = field(default_factory=list)  # a refused value costs only itself; see `error`
    error: str = ""  # why the whole report cannot be used

    def refuse(self, name: str, cause: str, *, whole: bool = False) -> None:
        self.refused.append(Refusal(self.row, name, f"Sheet {self.sheet!r}: {cause}" if self.sheet else cause))
        if whole:
            self.error = self.error or cause

    def as_report(self, number: int) -> Report:
        time = midnight(self.date) if self.date else 0
        return Report(time, self.values, self.qualifiers, self.compartment, self.review, number, clock_of(self.time))  # type: ignore[arg-type]


def midnight(day: datetime.date) -> int:
    return (day - datetime.date(1970, 1, 1)).days * DAY


def clock_of(time: datetime.time | None) -> int | None:
    return None if time is None else (3600 * time.hour + 60 * time.minute + time.second) * SECOND


def _time_of_day(text: str, order: dates.DateOrder) -> datetime.time | None:
    """The time in a date's cell. Midnight counts as none, since spreadsheets add it to every plain date."""
    wall, offset = dates.wall_time(text, order)
    zone = None if offset is None else datetime.timezone(datetime.timedelta(microseconds=offset))
    time = wall.time().replace(microsecond=0)
    return None if time == datetime.time() else time.replace(tzinfo=zone)


@lru_cache(maxsize=16384)
def parse_value(name: str, text: str, mark: str = ".", unit: str = "") -> tuple[float, str] | None:
    """A value in the quantity's own unit, with "<", ">" or no qualifier. None if it was not measured."""
    spec, qualifier = FIELDS[name], ""
    text = text.strip().strip(_FLAGS) or text
    if name in _ANSWERS and (answer := _ANSWERS[name].get(key(text.removesuffix(".0")))) is not None:
        return answer, ""
    if not text[-1:].isdigit() and means_not_detected(text):
        # Of anything but an amount, ND means "not determined".
        return (0.0, "<") if spec.unit in ("ppm", "pC") or name == "acidity" else None
    if (stated := _NOT_DETECTED_BELOW.fullmatch(text[:60])) and means_not_detected(stated[1]):
        text = "<" + stated[2].lstrip("<")
    if match := _QUALIFIED.fullmatch(plain(text) if text[:1] in "＜＞" else text):
        qualifier, text = "<" if match[1] in "<≤" else ">", match[2]
    if (match := _WITH_UNIT.fullmatch(text[:60])) and conversion(match[2], name):
        text, unit = match[1], match[2]
    if (number := parse_number(text, mark)) is None:
        return None
    if unit == UNSTATED:
        if number and qualifier != "<":
            raise ValueError(
                f"{text[:40]!r} has no unit. Put it in the heading, in brackets (--map 'COLUMN={name} (UNIT)')."
            )
        return 0.0, qualifier
    change = conversion(unit, name) if unit and unit != spec.unit else None
    return _in_range(name, float(change.apply(number)) if change else number), qualifier


def typed_mark(text: str) -> str:
    """The decimal mark of a value that comes alone: 1.187 is plain, but 1,187 could be either and is refused."""
    return "" if "," in text else "."


def format_value(value: float, qualifier: str = "") -> str:
    """The text that `parse_value` reads back as the same value."""
    return "ND" if (value, qualifier) == (0, "<") else qualifier + repr(value).removesuffix(".0")


def _in_range(name: str, value: float) -> float:
    spec = FIELDS[name]
    if spec.choices and value not in range(len(spec.choices)):
        raise ValueError(
            f"Write {'one of: ' + ', '.join(spec.choices).lower() if spec.highest > 1 else _PASS_OR_FAIL}."
        )
    if not spec.lowest <= value <= spec.highest:
        span = f"{spec.lowest:g} to {spec.highest:,.0f} {spec.unit}".strip()
        raise ValueError(f"{value:g} is outside what can be measured, {span}.")
    return value


def _fill(entry: Entry, name: str, text: str, order: dates.DateOrder, mark: str = ".", unit: str = "") -> None:
    try:
        if name in FIELDS:
            if parsed := parse_value(name, text, mark, unit):
                entry.values[name] = parsed[0]
                entry.qualifiers |= {name: parsed[1]} if parsed[1] else {}
        else:
            setattr(entry, name, _detail(name, text.strip(), order))
            if name == "date":
                entry.time = _time_of_day(text.strip(), order) or entry.time
    except ValueError as error:
        entry.refuse(name, str(error), whole=name in ("transformer", "date", "compartment"))


def _detail(name: str, text: str, order: dates.DateOrder) -> object:
    if name == "date":
        return dates.parse_date(text, order)
    if name == "compartment":
        return compartment_of(text) or "main"
    if name == "review":
        if text.lower() not in ("confirmed", "rejected"):
            raise ValueError(f"{text[:40]!r} is neither 'confirmed' nor 'rejected'.")
        return text.lower()
    if len(text) > LONGEST[name] or re.search("[\0\ud800-\udfff]", text):
        raise ValueError(f"It must be plain text of at most {LONGEST[name]:,} characters.")
    return _FORMULA_GUARD.sub("", text)


def _finish(entry: Entry) -> Entry:
    gases = entry.values.keys() & GASES
    if gases & {"co2", "n2"} and len(gases) > 2 and not any(entry.values[gas] for gas in gases):
        # Oil always holds some of these two. Kept, the zeros would pass for a clean sample.
        entry.refuse("values", "Every gas is zero, so the gases were taken as not measured.")
        entry.values = {name: value for name, value in entry.values.items() if name not in gases}
        entry.qualifiers = {name: sign for name, sign in entry.qualifiers.items() if name not in gases}
    if not entry.values and not entry.refused:
        entry.refuse("values", "The report holds no measured value.", whole=True)
    elif not entry.values:
        entry.error = entry.error or entry.refused[0].cause
    return entry


def from_json(sent: object) -> list[Entry]:
    """One object or a list. Quantities stand beside `transformer` and `date`, or under `values`."""
    if not isinstance(sent, list | Mapping):
        raise FormatError("Send a report as a JSON object, or several as a list.")
    objects = sent if isinstance(sent, list) else [sent]
    _check_count(len(objects))
    return [_finish(_from_object(Entry(row), item)) for row, item in enumerate(objects, 1)]


def _from_object(entry: Entry, item: Any) -> Entry:
    nested = item.get("values", {}) if isinstance(item, Mapping) else None
    if not isinstance(nested, Mapping) or not isinstance(stated := item.get("units", {}), Mapping):
        entry.refuse("values", "A report, and its `values` and `units`, must be JSON objects.", whole=True)
        return entry
    for sent, value in [*item.items(), *nested.items()]:
        if sent in ("values", "units", "id") or value is None or value == "":
            continue
        if sent == "time" and item.get("date") and not dates.split_time(str(value))[1]:
            try:
                entry.time = datetime.time.fromisoformat(str(value)).replace(microsecond=0)
            except ValueError:
                entry.refuse("time", "Write the time of day as 14:30.")
            continue
        name, unit = (sent, "") if sent in FIELDS or sent in DETAILS else recognise(sent) or ("", "")
        unit = str(stated.get(sent) or unit)[:40]
        if name not in (*FIELDS, *DETAILS):
            entry.refuse(ascii(sent[:60])[1:-1], "This is not a field of a report.")
        elif name in FIELDS and not conversion(unit, name):
            entry.refuse(name, f"{unit!a} cannot be turned into {FIELDS[name].unit or 'a plain number'}.")
        elif isinstance(value, list | Mapping) or (isinstance(value, bool) and name not in _ANSWERS):
            entry.refuse(name, "It must be a number or text.", whole=name in ("transformer", "date", "compartment"))
        elif name == "date" and len(set(dates.day_readings(dates.split_time(str(value))[0]).values())) > 1:
            entry.refuse(name, "Write the date as 2027-01-31.", whole=True)
        else:
            readings = dates.day_readings(dates.split_time(str(value))[0]) if name == "date" else {}
            _fill(entry, name, str(value), next(iter(readings), "ymd"), typed_mark(str(value)), unit)
    return entry


def read_reports(source: Source, options: Options | None = None) -> tuple[list[Entry], Description]:
    """Every row of every sheet that holds test results, in the file's order."""
    options = options or Options()
    mapped = {key(heading) for heading in options.mapping}
    tables = read_tables(source, lambda cell: key(cell) in mapped or is_report_heading(cell))
    tables = choose_sheet(tables, options.sheet)
    if unused := [name for name in options.mapping if all(key(name) not in map(key, t.names) for t in tables)]:
        raise FormatError(f"The file has no column {unused[0]!r} to map.")
    entries: list[Entry] = []
    description = Description()
    for table, owner in zip(tables, owners(tables, options.register), strict=True):
        columns = find_columns(table.names, options)
        if not any(column.target in FIELDS for column in columns):
            description.note(f"The sheet {table.sheet!r} was not used: it has no column of test results.")
            continue
        if is_other_equipment(table.sheet):
            description.note(f"The sheet {table.sheet!r} was not used: it is not about transformers.")
            continue
        columns = _with_cells_seen(table, columns, options)
        description.columns += [columns[index] for index in table.used_columns()]
        subjects = Subjects(table, columns, owner, options, description, is_only=len(tables) == 1)
        for entry in _rows(table, columns, options, subjects, table.sheet if len(tables) > 1 else ""):
            entries.append(entry)
            _check_count(len(entries))
    if not description.columns:
        raise FormatError(
            f"No column of test results was found in the header on line {tables[0].header_line} "
            f"({', '.join(tables[0].header)[:200]}). Give each report a row, under headings such as h2 or Hydrogen."
        )
    description.rows = len(entries)
    return entries, description


def _check_count(count: int) -> None:
    if count > MOST_REPORTS:
        raise FormatError(f"There are more than {MOST_REPORTS:,} reports. Send them in parts.")


def _with_cells_seen(table: Table, columns: list[Column], options: Options) -> list[Column]:
    """What the headings leave open and the cells settle. A person's own choice stands."""
    chosen = {key(heading): target for heading, target in options.mapping.items()}
    has_method = any(column.target == "breakdown_method" for column in columns)
    checked = []
    for column, cells in zip(columns, table.whole().columns, strict=True):
        choice, texts = chosen.get(key(column.header), ""), cells.unique().to_pylist()
        bare = [abs(number) for number in parse_numbers(cells.unique(), ",")[0].tolist() if number and number == number]
        if column.target == IGNORE and not choice and holds_compartments(column.header, texts):
            column = Column(column.header, "compartment", note=BY_CELLS)
        elif (column.unit == UNSTATED and not bare) or (column.question == WHICH_GAP and has_method):
            column = replace(column, question="")
        elif table.hides_percent and column.unit == "%" and bare and max(bare) < 1 and not split_unit(choice)[1]:
            question = "an XLS file hides per-cent formats; say whether it is % or, if the cells show %, a fraction"
            column = replace(column, unit=UNSTATED, question=question)
        checked.append(column)
    return checked


def _rows(table: Table, columns: list[Column], options: Options, subjects: Subjects, sheet: str) -> Iterator[Entry]:
    used = {
        index: column for index, column in enumerate(columns) if column.target not in (IGNORE, *NAMING, "compartment")
    }
    dated = [index for index, column in used.items() if column.target == "date"]
    days = (day for block in table.blocks() for index in dated for day in block.columns[index].to_pylist())
    try:
        mark = decimal_mark(table, [i for i, column in used.items() if column.target in FIELDS], options.decimal)
        order = dates.date_order(days, options.date_order)
    except FormatError as error:
        raise ColumnsError(str(error), columns) from None
    for block in table.blocks():
        entries = [Entry(bad.row, sheet, refused=[bad], error=bad.cause) for bad in block.refused]
        for line, cells in block.rows():
            if cells == table.header or subjects.starts_section(cells):  # a header is repeated on each page
                continue
            entries.append(entry := Entry(line, sheet))
            if _SUMMARIES.fullmatch(key(first := next(filter(None, cells)))):
                entry.refuse("row", f"{first!r} heads a row that is not a report.", whole=True)
            for name, find in (("transformer", subjects.transformer), ("compartment", subjects.compartment)):
                try:
                    setattr(entry, name, find(cells))
                except ValueError as error:
                    entry.refuse(name, str(error), whole=True)
            _fill_row(entry, [(column, cells[index]) for index, column in used.items() if cells[index]], order, mark)
            _finish(entry)
        yield from sorted(entries, key=lambda entry: entry.row)


def _fill_row(entry: Entry, cells: list[tuple[Column, str]], order: dates.DateOrder, mark: str) -> None:
    method = next((cell for column, cell in cells if column.target == "breakdown_method"), "")
    for column, cell in cells:
        name: str | None = column.target
        if name == IEC and (method or column.question):
            name = method_of(f"{column.header} {method}" + " mm" * bool(re.fullmatch(r"[12]([.,]\d+)?", method)))
            name = IEC if name == "" else name
        if name is None:
            entry.refuse(column.header, f"{WHICH_GAP}.")
        elif name == "exclude":
            if key(cell) not in ("", "0", "00", "no", "n", "false"):
                entry.review = "rejected"
        elif name in FIELDS or name in DETAILS:
            _fill(entry, name, cell, order, mark, column.unit)
