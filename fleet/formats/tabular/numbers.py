"""Numbers as people and historians write them, read to the nearest float64."""

import math
import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.series import Floats
from fleet.formats.records import FormatError
from fleet.formats.tabular.headers import key
from fleet.formats.tabular.tables import Table

# What spreadsheets and historians (the PI system digital states among them) write where there is no value.
_NO_VALUE = frozenset(
    key(word)
    for word in (
        *("", "n/a", "NaN", "null", "none", "nil", "missing", "no data", "no value", "not measured", "error", "err"),
        *("#VALUE!", "#DIV/0!", "#REF!", "#NUM!", "#NAME?", "#NV", "Bad", "Bad Input", "Bad Data", "Bad Quality"),
        *("Comm Fail", "I/O Timeout", "Shutdown", "Intf Shut", "Pt Created", "Scan Off", "Calc Failed", "Configure"),
        *("Not Connect", "Arc Off-line", "No Sample", "No Result", "Out of Serv", "Invalid", "Offline", "Failed"),
    )
)
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_WITH_POINT = re.compile(rf"{_PLAIN}|[-+]?[1-9][0-9]{{0,2}}(?:,[0-9]{{2,3}})*,[0-9]{{3}}(?:\.[0-9]*)?")
_ORDINARY = str.maketrans("０１２３４５６７８９．，＋－−–", "0123456789.,+---")
_ACCOUNTANTS_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_SWAP_MARKS, _SWAP_BYTES = str.maketrans(".,", ",."), bytes.maketrans(b".,", b",.")


def _could_be_grouped(mark: str) -> str:
    return rf"^[-+<>]? ?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"


def _could_be_decimal(mark: str) -> str:
    return rf"^[-+<>−]? ?[\d{'.' if mark == ',' else ','} ]*[{mark}]\d+([eE][-+]?\d+)?$"


def means_no_value(text: str) -> bool:
    return key(text) in _NO_VALUE


def parse_number(text: str, mark: str = ".") -> float | None:
    """None where the cell says that there is no value. `mark` settles 1,234; with "" such a number is refused."""
    cleaned = _GROUPING.sub("", text.translate(_ORDINARY).strip().lstrip("'"))
    if negative := _ACCOUNTANTS_NEGATIVE.fullmatch(cleaned):
        cleaned = f"-{negative[1] or negative[2]}"
    readings = {
        decimal: float(spelled.replace(",", ""))
        for decimal, spelled in ((".", cleaned), (",", cleaned.translate(_SWAP_MARKS)))
        if _WITH_POINT.fullmatch(spelled)
    }
    if not readings:
        if means_no_value(text):
            return None
        raise ValueError(f"{text[:40]!r} is not a number.")
    if len(set(readings.values())) > 1 and not mark:
        raise ValueError(f"{text!r} could be {readings['.']:g} or {readings[',']:g}. Write whichever is meant.")
    value = readings.get(mark, next(iter(readings.values())))
    if not math.isfinite(value):
        raise ValueError(f"{text[:40]!r} is too large.")
    return value


def parse_numbers(column: pa.StringArray, mark: str = ".") -> tuple[Floats, dict[int, str]]:
    """A column's values, NaN where there is none, and the cause for each cell that is not a number."""
    if mark and (values := _cast(column, mark)) is not None:
        return values, {}
    if mark == ",":
        simple = pc.match_substring_regex(column, r"^-?[0-9]{1,20}(,[0-9]+)?$")
        spelled = pc.replace_substring(column, ",", ".")
    else:
        simple = pc.match_substring_regex(column, r"^-?[0-9]{1,20}(\.[0-9]+)?$" if mark else r"^-?[0-9]{1,20}$")
        spelled = column
    values = pc.cast(pc.if_else(simple, spelled, "nan"), pa.float64()).to_numpy().copy()
    others = np.flatnonzero(np.isnan(values))
    distinct = column.take(others).dictionary_encode()
    parsed, causes = np.full(len(distinct.dictionary), np.nan), {}
    for index, text in enumerate(distinct.dictionary.to_pylist()):
        try:
            parsed[index] = parse_number(text, mark)
        except ValueError as error:
            causes[index] = str(error)
    which = distinct.indices.to_numpy()
    values[others] = parsed[which]
    bad = np.isin(which, list(causes))
    return values, {row: causes[index] for row, index in zip(others[bad].tolist(), which[bad].tolist(), strict=True)}


def _cast(column: pa.StringArray, mark: str) -> Floats | None:
    """The fast way, for a column in which each cell is empty or a finite number with no grouping."""
    if column.offset or not len(column):
        return None
    _, offsets, text = column.buffers()
    filled = pc.cast(pc.binary_length(column), pa.bool_())
    if mark == ",":
        text = pa.py_buffer(text.to_pybytes().translate(_SWAP_BYTES))
    try:
        numbers = pc.cast(pa.StringArray.from_buffers(len(column), offsets, text, filled.buffers()[1]), pa.float64())
    except pa.ArrowInvalid:
        return None
    values = numbers.to_numpy(zero_copy_only=False)
    return values if np.isfinite(values).sum() == filled.true_count else None


def decimal_mark(table: Table, columns: Iterable[int] | None = None, given: str = "", worded: bool = False) -> str:
    """The decimal mark of the given columns, or "" if both are in use. Reads on until the file shows which.

    `given` only settles what the file leaves open, since it may have been remembered from another file. With
    `worded`, the numbers within cells such as `13.8 kV` count too.
    """
    chosen = list(range(len(table.header)) if columns is None else columns)
    doubtful: dict[str, tuple[int, str]] = {}
    for block in table.blocks():
        if not chosen or not len(block):
            continue
        cells = pa.concat_arrays([block.columns[index] for index in chosen])
        text = cells.buffers()[2].to_pybytes()
        if worded:
            cells = pc.replace_substring_regex(cells, r"^(\d[\d.,]*\d)[ /]*[A-Za-z/].*", r"\1")
        if b"," not in text and table.separator == "," and given != ",":
            return "."
        sure = {}
        for mark in (mark for mark in ".," if mark.encode() in text):
            grouped = pc.match_substring_regex(cells, _could_be_grouped(mark))
            sure[mark] = pc.and_not(pc.match_substring_regex(cells, _could_be_decimal(mark)), grouped).true_count
            if (first := pc.index(grouped, True).as_py()) >= 0:
                doubtful.setdefault(mark, (int(block.lines[first % len(block)]), cells[first].as_py()))
        if any(sure.values()):
            # One cell in twenty with the other mark is a slip of the hand; more is a file with two sources.
            usual = max(sure, key=sure.__getitem__)
            return usual if sure[usual] >= 0.95 * sum(sure.values()) else given
    if given:
        return given
    if table.separator != ";":
        doubtful.pop(".", None)
    for line, value in doubtful.values():
        raise FormatError(
            f"Line {line}: {value!r} could hold a decimal mark or a thousands separator, and no other number shows "
            "which. Choose the decimal mark (--decimal point or comma), or save the file without thousands separators."
        )
    return "."
