"""Readings as gateways send them: a JSON list of {"transformer", "time", "values"}."""

import json
import math
from collections.abc import Callable
from datetime import tzinfo
from itertools import accumulate, chain
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from diagnostics.channels import describe
from diagnostics.series import to_micros
from fleet.formats.records import FormatError, Readings, Refusal, check_channel_count
from fleet.formats.tabular.dates import parse_time

MOST_ROWS = 300_000


class _BadRow(ValueError):
    """Its arguments are the field and the cause."""


class Row(msgspec.Struct, gc=False):
    transformer: str
    time: str
    values: Annotated[dict[str, float], msgspec.Meta(min_length=1)]


_CLEAN = msgspec.json.Decoder(Annotated[list[Row], msgspec.Meta(max_length=MOST_ROWS)])


def read_json(body: bytes, zone: tzinfo) -> Readings:
    refused: list[Refusal] = []
    clean = clean_rows(body)
    return read_rows(dict(enumerate(clean, 1)) if clean else _row_by_row(body, refused), zone, refused)


def clean_rows(body: bytes) -> list[Row]:
    """No rows, unless the body is just a list of well-formed readings."""
    try:
        return _CLEAN.decode(body)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return []


def read_rows(rows: dict[int, Row], zone: tzinfo, refused: list[Refusal]) -> Readings:
    """`rows` are by their numbers."""
    moments, causes = _moments({row.time for row in rows.values()}, zone)
    if causes:
        refused += [Refusal(number, "time", causes[row.time]) for number, row in rows.items() if row.time in causes]
        rows = {number: row for number, row in rows.items() if row.time in moments}

    sent = [row.values for row in rows.values()]
    codes, unit = _numbered([row.transformer for row in rows.values()], str.strip)
    names, channel = _channels(list(map(tuple, sent)))
    check_channel_count(names)
    counts = np.fromiter(map(len, sent), np.intp)
    time = np.array([moments[row.time] for row in rows.values()], np.int64).repeat(counts)
    value = np.fromiter(chain.from_iterable(map(dict.values, sent)), float, len(channel))
    row, good = np.fromiter(rows, np.int32).repeat(counts), np.isfinite(value)
    refused += [Refusal(int(row[at]), names[channel[at]][:80], "Not a finite number.") for at in np.flatnonzero(~good)]
    kept = slice(None) if good.all() else good
    return Readings(codes, names, unit.repeat(counts)[kept], channel[kept], time[kept], value[kept], row[kept], refused)


def _numbered(texts: list[str], tidy: Callable[[str], str]) -> tuple[list[str], NDArray[np.int32]]:
    """The different names, and each text's place among them."""
    names: dict[str, int] = {}
    places = {text: names.setdefault(tidy(text), len(names)) for text in dict.fromkeys(texts)}
    return list(names), np.fromiter(map(places.__getitem__, texts), np.int32, len(texts))


def _channels(rows: list[tuple[str, ...]]) -> tuple[list[str], NDArray[np.int32]]:
    """As `_numbered`, for the names in each row. Most rows have the same."""
    layouts = list(dict.fromkeys(rows))
    names, places = _numbered(list(chain.from_iterable(layouts)), _channel)
    ends = accumulate(map(len, layouts))
    packed = {layout: places[end - len(layout) : end].tobytes() for layout, end in zip(layouts, ends, strict=True)}
    return names, np.frombuffer(b"".join(map(packed.__getitem__, rows)), np.int32)


def _channel(name: str) -> str:
    return name.strip().lower()


def _moments(texts: set[str], zone: tzinfo) -> tuple[dict[str, int], dict[str, str]]:
    """The time that each text gives, or else the cause for refusing it."""
    moments, causes = {}, {}
    for text in texts:
        try:
            moments[text] = to_micros(parse_time(text, "ymd", zone))
        except (ValueError, OverflowError) as error:
            causes[text] = str(error)
    return moments, causes


def _row_by_row(body: bytes, refused: list[Refusal]) -> dict[int, Row]:
    """For a body that is not just a list of well-formed readings. Adds the rows it cannot use to `refused`."""
    try:
        sent = json.loads(body, parse_int=float)  # it takes NaN too, so that one such value costs no other
    except (ValueError, RecursionError) as error:
        raise FormatError(f"The body is not JSON: {error}") from None
    if isinstance(sent, list) and len(sent) > MOST_ROWS:
        raise FormatError(f"Send at most {MOST_ROWS:,} readings at once.")
    rows = {}
    for number, row in enumerate(sent if isinstance(sent, list) else [sent], 1):
        try:
            rows[number] = _mended(row)
        except _BadRow as error:
            refused.append(Refusal(number, *error.args))
    return rows


def _mended(row: Any) -> Row:
    if not isinstance(row, dict):
        raise _BadRow("", "A reading is an object with transformer, time and values.")
    code, time, values = row.get("transformer"), row.get("time"), row.get("values")
    if not isinstance(code, str):
        raise _BadRow("transformer", "Give the transformer's code, as text.")
    if not isinstance(time, str):
        raise _BadRow("time", "Give the time as text, such as 2027-01-01T00:00:00Z.")
    if isinstance(values, dict) and not set(map(type, values.values())) <= {float}:  # null means not measured
        values = {name: _number(value, _channel(name)) for name, value in values.items() if value is not None}
    if not isinstance(values, dict) or not values:
        raise _BadRow("values", 'Give at least one channel and its number, such as {"top_oil_temp": 61.2}.')
    return Row(code, time, values)


def _number(value: Any, channel: str) -> float:
    """NaN for anything but a number, a number in quotes, or a state's true or false."""
    if isinstance(value, bool) and describe(channel).group != "state":
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
