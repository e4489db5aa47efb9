"""A load profile for a study, typed or as a file: a time, a load and perhaps an ambient in each row."""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise

from diagnostics.series import DAY, MINUTE, YEAR, to_micros
from fleet.formats.records import FormatError
from fleet.formats.tabular import units
from fleet.formats.tabular.dates import date_order, parse_clock, parse_time
from fleet.formats.tabular.headers import words
from fleet.formats.tabular.numbers import decimal_mark, parse_number
from fleet.formats.tabular.tables import read_tables

MOST_ROWS = 2000
_ROLES = {
    "ambient": {"ambient", "air"},
    "load": {"load", "loading", "demand", "power", "mva", "kva", "mw", "pu"},
    "time": {"time", "timestamp", "date", "datetime", "hour", "hours", "h", "minute", "minutes", "min"},
}
_EXAMPLE = "Head the columns hour, load and, if you like, ambient."


@dataclass(frozen=True)
class Profile:
    minutes: list[float]  # from the first row
    load: list[float]
    unit: str  # "pu" or "mva", or empty if the heading does not say
    ambient: list[float] | None  # °C


def read_profile(source: bytes) -> Profile:
    """Times are hours, or else minutes, times of day or dates, as the heading or the cells show."""
    table = read_tables(_headed(source), lambda cell: _role(cell) is not None)[0]
    roles = [_role(heading) for heading in table.header]
    for role in _ROLES:
        if roles.count(role) > 1:
            raise FormatError(f"The profile has more than one {role} column. Keep one.")
        if role not in roles and role != "ambient":
            raise FormatError(f"The profile has no {role} column. {_EXAMPLE}")
    rows: list[tuple[int, list[str]]] = []
    for block in table.blocks():
        for refusal in block.refused:
            raise FormatError(f"Line {refusal.row}: {refusal.cause}")
        rows += block.rows()
        if len(rows) > MOST_ROWS:
            raise FormatError(f"A profile may have up to {MOST_ROWS:,} rows.")
    if not rows:
        raise FormatError("The profile has no rows.")
    at = {role: index for index, role in enumerate(roles) if role}
    cells = {role: [row[index] for _, row in rows] for role, index in at.items()}
    mark = decimal_mark(table, at.values())

    def numbers(role: str) -> list[float]:
        return [_number(text, mark, role, row) for row, text in enumerate(cells[role], 1)]

    if any(re.search(r"\d[:/-]\d|\..*\.", text) for text in cells["time"]):
        minutes = _clock_minutes(cells["time"])
    else:
        is_minutes = {"min", "minute", "minutes"} & set(words(table.header[at["time"]]))
        minutes = [value * (1 if is_minutes else 60) for value in numbers("time")]
        if minutes[0] > YEAR / MINUTE:  # a spreadsheet's serial days, or seconds since 1970
            raise FormatError(f"The profile's times start at {cells['time'][0]}. Give hours from 0, or dates as text.")
    for row, (before, after) in enumerate(pairwise(minutes), 2):
        if after <= before:
            raise FormatError(f"Row {row} of the profile is no later than the row before it.")
    unit, scale = _load_unit(table.header[at["load"]])
    ambient = None
    if any(cells.get("ambient", ())):
        heading = table.header[at["ambient"]]
        change = units.conversion(units.stated_in(heading, "°C"), "°C")
        ambient = [change.apply(value) if change else value for value in numbers("ambient")]
    return Profile([one - minutes[0] for one in minutes], [abs(one) * scale for one in numbers("load")], unit, ambient)


def _headed(source: bytes) -> bytes:
    """Bare rows of numbers are hour, load and ambient."""
    if not re.match(rb"\s*\d[\d\s.,;:-]*(\n|$)", source):
        return source
    if not re.search(rb"[;\t]|, |,.*,|^[^ ]*$", source.strip().splitlines()[0]):
        source = re.sub(rb"(?<=\d) +(?=[\d-])", b";", source)
    separator = next((mark for mark in (b"\t", b";") if mark in source), b",")
    return separator.join([b"hour", b"load", b"ambient"]) + b"\n" + source.strip() + b"\n"


def _role(heading: str) -> str | None:
    return next((role for role, names in _ROLES.items() if names.intersection(words(heading))), None)


def _load_unit(heading: str) -> tuple[str, float]:
    named = set(words(heading))
    if named & {"mw", "kw", "a", "ka", "amps"}:
        raise FormatError(f"The profile's load is headed {heading!r}. Give it in MVA, per unit or per cent.")
    if "%" in heading or "percent" in named:
        return "pu", 0.01
    if named & {"mva", "kva"}:
        return "mva", 1 if "mva" in named else 0.001
    return "pu" if re.search(r"(?<![a-z])p\.?u\b|per.unit", heading, re.IGNORECASE) else "", 1


def _number(text: str, mark: str, role: str, row: int) -> float:
    try:
        value = parse_number(text, mark)
    except ValueError:
        value = None
    if value is None:
        raise FormatError(f"Row {row} of the profile needs a number for its {role}, not {text[:40]!r}.")
    return value


def _clock_minutes(texts: list[str]) -> list[float]:
    """Times of day may run past midnight."""
    if len(clocks := [clock[0] for text in texts if text and (clock := parse_clock(text))]) == len(texts):
        return list(accumulate(((after - before) % DAY / MINUTE for before, after in pairwise(clocks)), initial=0.0))
    try:
        order = date_order(texts)
        return [to_micros(parse_time(text, order)) / MINUTE for text in texts]
    except ValueError as error:
        raise FormatError(f"The profile's times cannot be read. {error}") from None
