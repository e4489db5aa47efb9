"""Readings as gateways send them: a JSON list of {"transformer", "time", "values"}."""

import json
import math
from datetime import tzinfo
from functools import cache
from typing import Any

import numpy as np

from diagnostics.channels import describe
from diagnostics.series import to_micros
from fleet.formats.dates import parse_time
from fleet.formats.records import FormatError, Readings, Refusal

MOST_ROWS = 300_000
MOST_CHANNELS = 1_000  # different names in one request


class _BadRow(ValueError):
    """Its arguments are the field and the cause."""


def read_json(body: bytes, zone: tzinfo) -> Readings:
    codes: dict[str, int] = {}
    channels: dict[str, int] = {}
    heads: list[tuple[int, int, int, int]] = []  # row, unit, time, number of values
    channel: list[int] = []
    values: list[Any] = []
    refused: list[Refusal] = []

    @cache
    def micros(text: str) -> int:
        try:
            return to_micros(parse_time(text, "ymd", zone))
        except (ValueError, OverflowError) as error:
            raise _BadRow("time", str(error)) from None

    @cache
    def indexes(names: tuple[str, ...]) -> list[int]:
        return [channels.setdefault(name.strip().lower(), len(channels)) for name in names]

    for number, row in enumerate(_rows(body), 1):
        try:
            code, moment, sent = _parts(row)
            heads.append((number, codes.setdefault(code, len(codes)), micros(moment), len(sent)))
        except _BadRow as error:
            refused.append(Refusal(number, *error.args))
        else:
            channel += indexes(tuple(sent))
            values += sent.values()
    if len(channels) > MOST_CHANNELS:
        raise FormatError(f"The request names more than {MOST_CHANNELS:,} different channels.")

    rows, units, times, counts = np.array(heads, np.int64).reshape(-1, 4).T
    row, names = rows.repeat(counts).astype(np.int32), list(channels)
    if not set(map(type, values)) <= {float}:
        values = [_number(value, names[index]) for value, index in zip(values, channel, strict=True)]
    value = np.array(values, float)
    good = np.isfinite(value)
    refused += [Refusal(int(row[at]), names[channel[at]][:80], "Not a finite number.") for at in np.flatnonzero(~good)]
    unit, time = units.repeat(counts).astype(np.int32), times.repeat(counts)
    return Readings(
        list(codes), names, unit[good], np.array(channel, np.int32)[good], time[good], value[good], row[good], refused
    )


def _rows(body: bytes) -> list[Any]:
    try:
        sent = json.loads(body, parse_int=float)  # it takes NaN too, so that one such value costs no other
    except (ValueError, RecursionError) as error:
        raise FormatError(f"The body is not JSON: {error}") from None
    if isinstance(sent, list) and len(sent) > MOST_ROWS:
        raise FormatError(f"Send at most {MOST_ROWS:,} readings at once.")
    return sent if isinstance(sent, list) else [sent]


def _parts(row: Any) -> tuple[str, str, dict[str, Any]]:
    if not isinstance(row, dict):
        raise _BadRow("", "A reading is an object with transformer, time and values.")
    code, time, values = row.get("transformer"), row.get("time"), row.get("values")
    if not isinstance(code, str):
        raise _BadRow("transformer", "Give the transformer's code, as text.")
    if not isinstance(time, str):
        raise _BadRow("time", "Give the time as text, such as 2027-01-01T00:00:00Z.")
    if isinstance(values, dict) and None in values.values():  # null means not measured
        values = {name: value for name, value in values.items() if value is not None}
    if not isinstance(values, dict) or not values:
        raise _BadRow("values", 'Give at least one channel and its number, such as {"top_oil_temp": 61.2}.')
    return code.strip(), time, values


def _number(value: Any, channel: str) -> float:
    """NaN for anything but a number, a number in quotes, or a state's true or false."""
    if isinstance(value, bool) and describe(channel).group != "state":
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
