"""The columns of a series table that describe a row: its time, transformer, tag, value, unit and quality."""

import re
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from fleet.formats.codes import Register
from fleet.formats.records import FormatError
from fleet.formats.series.channel_names import guess_channel
from fleet.formats.tabular import units
from fleet.formats.tabular.dates import day_readings, parse_clock, split_time
from fleet.formats.tabular.headers import Aliases, key, split_unit, words
from fleet.formats.tabular.tables import Block, Table

_SPELLINGS = {
    "time": "timestamp datetime date day ts dt zeit datum zeitstempel uhrzeit fecha hora heure horodatage "
    "hour hourending devicetimestamp epoch utc 时间 日期 время дата",
    "transformer": "transformercode transformerid transformername trafo xfmr asset assetid assetcode assetname "
    "equipment equipmentid unitid unitcode unitname code",
    "tag": "tagname tagid channel sensor sensorid point pointname pointid signal name parameter variable "
    "measurement metric field item attribute",
    "value": "val reading wert valeur valor",
    "unit": "units uom engunits engineeringunits einheit",
    "quality": "status statuscode qual qds valuestatus qualität calidad",
    "counter": "index idx id no nr row rownumber record recordid recordnumber unnamed0",
}
_ROLES = Aliases({role: spellings.split() for role, spellings in _SPELLINGS.items()})
_TIME_WORDS = {"time", "timestamp", "date", "datetime"}
_QUALITY_WORDS = {"quality", "opc", "da", "ua", "iec", "104", "data", "value", "tag", "point", "code", "flag", "id"}
_SAMPLE_ROWS = 200


class NoSeriesError(FormatError):
    """A table holds no series at all, which is no fault in one sheet of several."""


@lru_cache(maxsize=4096)
def role_of(heading: str) -> str | None:
    if role := _ROLES.find(heading):
        return role
    if "quality" in words(heading) and set(words(heading)) <= _QUALITY_WORDS:
        return "quality"
    return "time" if _TIME_WORDS & set(words(heading)) and not guess_channel(heading) else None


def is_series_heading(cell: str) -> bool:
    return role_of(cell) not in (None, "counter") or guess_channel(cell) is not None


def sample(column: pa.StringArray) -> list[str]:
    """Some of the cells that hold something."""
    cells = column[:20].to_pylist()
    return cells if all(cells) else column.filter(pc.not_equal(column, ""))[:_SAMPLE_ROWS].to_pylist()


def _is_time(cell: str) -> bool:
    return bool(day_readings(split_time(cell)[0]))


def _is_clock(cell: str) -> bool:
    return parse_clock(cell) is not None and not _is_time(cell)


def _is_number(cell: str) -> bool:
    return cell.lstrip("-").replace(".", "", 1).replace(",", "", 1).isdigit()


def side_by_side(table: Table) -> list[Table]:
    """The tables that stand in one, where a historian gives each tag a time column of its own."""
    columns = next(table.blocks()).columns
    used = [index for index, heading in enumerate(table.header) if heading or sample(columns[index])]
    starts = [place for place, index in enumerate(used) if _is_dated(columns[index])]
    width = len(used) // max(len(starts), 1)
    if len(starts) < 2 or width < 2 or starts != list(range(0, len(used), width)):
        return [table]
    parts = [table.part(used[start : start + width]) for start in starts]
    for part in parts:
        time, value = part.header[:2]
        if time and role_of(time) != "time" and not value:  # the tag stands over its times
            part.header[:2], part.names[:2] = ["", time], [part.names[1], time]
        elif role_of(value) == "value" and ": " in value:  # or over both "Time" and "Value"
            part.header[1] = part.names[1] = value.rpartition(": ")[0] + value[len(split_unit(value)[0]) :]
    # `Time 1` and `Time 2` are alike, as are `T1 time` and `T2 time`; `Time` and `Last calibrated` are not.
    alike = {re.sub(r"\d", "", key(part.header[0]).replace(key(part.header[1]), "")) for part in parts}
    if len(alike) > 1:
        return [table]
    if len({part.names[1] for part in parts}) < len(parts):
        raise FormatError(f"Several columns are headed {parts[0].names[1]!r}. Give each its own heading.")
    return parts


def _is_dated(column: pa.StringArray) -> bool:
    cells = sample(column)[:5]
    return bool(cells) and all(not _is_number(cell) and _is_time(cell) for cell in cells)


def is_own_quality(header: list[str], index: int) -> bool:
    """Whether a column is the quality of the one before it, as `Oil temp quality` is."""
    name, before = words(split_unit(header[index])[0]), words(split_unit(header[index - 1])[0])
    if not index or name[-1:] not in (("quality",), ("status",)):
        return False
    return name[:-1] == before != () or (len(name) == 1 and header.count(header[index]) > 1)


class RoleFinder:
    """Goes by the headings and, where they leave doubt, by the first cells. `given` are the user's own choices."""

    def __init__(self, table: Table, block: Block, free: list[int], given: dict[str, int]) -> None:
        self._table, self._header, self._block, self._given = table, table.header, block, given
        self._free = [index for index in free if role_of(table.header[index]) or not guess_channel(table.header[index])]

    def roles(self, register: Register) -> dict[str, int]:
        time = self._given["time"] if "time" in self._given else self._time()
        long = self._long()
        quality = next((index for index in self._named("quality") if not is_own_quality(self._header, index)), None)
        found = {"time": time, "clock": self._clock(time), "quality": quality, **long}
        found["transformer"] = self._transformer(register, set(found.values()), bool(long))
        return {role: index for role, index in (found | self._given).items() if index is not None}

    def _named(self, role: str) -> list[int]:
        return [index for index in self._free if role_of(self._header[index]) == role]

    def _first(self, role: str) -> int | None:
        return self._given.get(role, next(iter(self._named(role)), None))

    def _cells(self, index: int) -> list[str]:
        return sample(self._block.columns[index])

    def _time(self) -> int:
        named = self._named("time")
        dated = [index for index in named if any(map(_is_time, self._cells(index)))]
        if not any(self._header[index] in _ROLES for index in dated):  # at most something like "Run time"
            dated += [index for index in self._free if index not in named and _is_dated(self._block.columns[index])]
        if not (dated := dated or named):
            raise NoSeriesError(
                f"No time column was found in the header on line {self._table.header_line}: "
                f"{', '.join(self._header)[:200]}. Head it 'time', or say which it is (--map COLUMN=time)."
            )
        if _is_time(self._header[dated[0]]):
            raise NoSeriesError("The file has no header. Add a first line such as: time,top_oil_temp")
        if len({self._header[index].casefold() for index in dated}) < len(dated):
            raise FormatError("The file has several time columns with one heading. Save one table for each.")
        return dated[0] if len(dated) == 1 else max(dated, key=self._time_rank)

    def _time_rank(self, index: int) -> tuple[bool, ...]:
        """Of several, the best has a time of day, is written as a date, and is in UTC."""
        heading, has_clock = self._header[index], any(split_time(cell)[1] for cell in self._cells(index))
        return has_clock, _is_dated(self._block.columns[index]), "utc" in words(heading), heading in _ROLES

    def _clock(self, time: int) -> int | None:
        for index in self._named("time"):
            if index != time and all(parse_clock(split_time(cell)[1]) == (0, None) for cell in self._cells(time)):
                cells = self._cells(index)
                if 2 * sum(map(_is_clock, cells)) > len(cells) and (self._header[index] in _ROLES or ":" in cells[0]):
                    return index
        return None

    def _long(self) -> dict[str, int | None]:
        value, tags = self._first("value"), [self._given["tag"]] if "tag" in self._given else self._named("tag")
        if value is None and "tag" not in self._given:
            return {}
        if value is None or not tags:
            raise FormatError(
                "A long file needs both a tag column and a value column. If all its values are of one channel, "
                "say which (--map value=CHANNEL)."
            )
        tag = max(tags, key=lambda index: any(map(guess_channel, self._cells(index))))
        unit = next((i for i in self._named("unit") if any(map(units.is_unit, self._cells(i)))), None)
        return {"tag": tag, "value": value, "unit": unit}

    def _transformer(self, register: Register, taken: set[int | None], is_long: bool) -> int | None:
        if (named := self._first("transformer")) is not None:
            return named
        for index in self._free:
            if index in taken or not (cells := self._cells(index)):
                continue
            if role_of(self._header[index]) == "unit":  # of the fleet, unless its cells say otherwise
                if not is_long and all(len(c) > 1 and units.is_unit(c) and not register.find(c) for c in cells):
                    raise FormatError(
                        f"The column {self._header[index]!r} gives units row by row, which only a long file can. "
                        "Put the unit in its channel's heading, and leave this column out (--map COLUMN=ignore)."
                    )
                return index
            # One known code is enough: the other rows must be refused, not given to the chosen transformer.
            if not _is_number(cells[0]) and any(map(register.find, cells)):
                return index
        return None
