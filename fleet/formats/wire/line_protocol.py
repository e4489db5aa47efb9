"""InfluxDB line protocol: `measurement,tag=text field=61.2,field=3i time`."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

import numpy as np

from fleet.formats.records import FormatError, Readings, Refusal, check_channel_count
from fleet.formats.wire.quality import doubt
from fleet.formats.wire.values import number_of

PRECISIONS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}  # in nanoseconds
MOST_NAMES = 100_000  # different fields in one request
MOST_REFUSED = 10_000

_LATEST = 4 * 10**15  # in 2096. The intake stores no value so misdated, but still checks it against the limits.

_BARE = r"(?:[^ ,=\\]++|\\.)++"
_TEXT = r'"(?:[^"\\]++|\\.)*+"'
_FIELD = re.compile(rf'({_BARE})=({_TEXT}|[^ ,"]++)', re.S)
_LINE = re.compile(rf'((?:[^ \\]++|\\.)++) +((?:{_BARE}=(?:{_TEXT}|[^ ,"]++),?)++)(?: +(\S+))?', re.S)
_TAG = re.compile(rf",({_BARE})=((?:[^,\\]++|\\.)++)")
_MEASUREMENT = re.compile(r"(?:[^,\\]++|\\.)*+")
_ESCAPED = re.compile(r'\\([ ,="\\])')
_BOOLEANS = dict.fromkeys(("t", "true"), True) | dict.fromkeys(("f", "false"), False)
_NOT_A_LINE = "Not line protocol. Write MEASUREMENT,transformer=CODE CHANNEL=VALUE TIME."

Series: TypeAlias = tuple[str, dict[str, str]]  # the measurement and the tags
FindTags: TypeAlias = Callable[[list[str]], Mapping[str, str]]


def read_lines(body: bytes, precision: str, now: int, find_tags: FindTags) -> Readings:
    """`now` is the time of lines that have none. `find_tags` gives CODE/CHANNEL for historian tags that are known."""
    refused: list[Refusal] = []
    columns: dict[tuple[str, str], int] = {}  # by a line's first part and a field's key
    series: dict[str, Series] = {}
    places: list[int] = []
    sent: list[str] = []
    lines: list[tuple[int, int, int]] = []  # the number, the time and the count of values
    for number, head, fields, time in _lines(body, PRECISIONS[precision], now, refused):
        tags = (series.get(head) or series.setdefault(head, _series(head)))[1]
        quality = fields.pop("Quality", None) or fields.pop("quality", None) or tags.get("quality")
        if quality and (cause := doubt(_field_value(quality), tags.get("quality_codes", ""))):
            refused.append(Refusal(number, _unescaped(next(iter(fields), ""))[:80], cause))
            continue
        fields.pop("DataType", None)  # Telegraf's OPC UA input can add it
        places += [columns.setdefault((head, key), len(columns)) for key in fields]
        sent += fields.values()
        lines.append((number, time, len(fields)))

    names = [series[head][0] if key == "value" else _unescaped(key) for head, key in columns]
    owners = [series[head][1].get("transformer", "") for head, _ in columns]
    codes, channels, unit, channel = _targets(names, owners, find_tags)
    place = np.array(places, np.intp)
    numbers, times, counts = np.array(lines, np.int64).reshape(-1, 3).T
    row, unit, channel = numbers.astype(np.int32).repeat(counts), unit[place], channel[place]
    value = _values(sent, lambda at: channels[channel[at]] if unit[at] >= 0 else "")
    good = np.isfinite(value) & (unit >= 0)
    for at in np.flatnonzero(~good)[:MOST_REFUSED].tolist():
        cause = f"{sent[at][:40]!r} is not a number."
        if unit[at] < 0:
            cause = "No sensor has this historian tag, and the line has no tag `transformer`."
        refused.append(Refusal(int(row[at]), names[place[at]][:80], cause))
    return Readings(
        codes, channels, unit[good], channel[good], times.repeat(counts)[good], value[good], row[good], refused
    )


def _lines(body: bytes, step: int, now: int, refused: list[Refusal]) -> Iterator[tuple[int, str, dict[str, str], int]]:
    """Each line's number, first part, fields and time. Text is still escaped."""
    for number, line in enumerate(body.decode("utf-8-sig", "replace").split("\n"), 1):
        line = line.strip()
        if not line or line[0] == "#":
            continue
        try:
            head, fields, stamp = _split(line)
            time = int(stamp) * step // 1000 if stamp else now
        except ValueError:
            if len(refused) < MOST_REFUSED:
                refused.append(Refusal(number, "", _NOT_A_LINE))
            continue
        yield number, head, fields, min(max(time, 0), _LATEST)


def _split(line: str) -> tuple[str, dict[str, str], str]:
    parts = line.split(" ")
    if len(parts) == 3 and "\\" not in line and '"' not in line:  # nearly every line
        return parts[0], dict([field.split("=") for field in parts[1].split(",")]), parts[2]
    if not (found := _LINE.fullmatch(line)):
        raise ValueError
    return found[1], dict(_FIELD.findall(found[2])), found[3]


def _series(head: str) -> Series:
    measurement = _MEASUREMENT.findall(head)[0]
    tags = _TAG.findall(head, len(measurement))
    return _unescaped(measurement), {key.lower(): _unescaped(text) for key, text in tags}


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(r"\1", text) if "\\" in text else text


def _targets(
    names: list[str], owners: list[str], find_tags: FindTags
) -> tuple[list[str], list[str], np.ndarray, np.ndarray]:
    """The codes, the channels, and each column's place among them; -1 for one of no known unit.

    A line's own `transformer` is never overruled by another unit's historian tag.
    """
    distinct = [name for name in set(names) if name.isprintable()]
    if len(distinct) > MOST_NAMES:
        raise FormatError(f"The request names more than {MOST_NAMES:,} different fields.")
    tagged = {name: target.rpartition("/")[::2] for name, target in find_tags(distinct).items()}
    codes: dict[str, int] = {}
    channels: dict[str, int] = {}
    places = []
    for name, owner in zip(names, owners, strict=True):
        code, channel = tagged.get(name, ("", ""))
        if owner and owner.lower() != code.lower():
            code, channel = owner, name.lower()
        places.append(
            (codes.setdefault(code, len(codes)), channels.setdefault(channel, len(channels))) if code else (-1, -1)
        )
    check_channel_count(channels)
    unit, channel_places = np.array(places, np.int32).reshape(-1, 2).T
    return list(codes), list(channels), unit, channel_places


def _values(sent: list[str], channel_at: Callable[[int], str]) -> np.ndarray:
    """NaN for what is not a number."""
    values = []
    for at, text in enumerate(sent):
        try:
            values.append(float(text))
        except ValueError:
            try:
                values.append(number_of(_field_value(text), channel_at(at)))
            except ValueError:
                values.append(np.nan)
    return np.array(values, float)


def _field_value(text: str) -> str | bool:
    if text.startswith('"'):
        return _unescaped(text[1:-1])
    return text[:-1] if re.fullmatch(r"-?\d+[iu]", text) else _BOOLEANS.get(text.lower(), text)
