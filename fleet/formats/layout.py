"""The part that each column of a series table plays: time, transformer, tag, value, quality or a channel."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnostics.channels import CHANNELS
from fleet.formats import units
from fleet.formats.cells import state_of
from fleet.formats.channelnames import guess_channel
from fleet.formats.dates import day_readings, parse_clock, split_time
from fleet.formats.headers import Aliases, split_unit, words
from fleet.formats.numbers import means_no_value, parse_numbers
from fleet.formats.options import IGNORE, Column
from fleet.formats.records import FormatError
from fleet.formats.tables import Block, Table
from fleet.formats.targets import ROLES, Target, Targets

_SPELLINGS = {
    "time": "timestamp datetime date day ts dt zeit datum zeitstempel uhrzeit fecha hora heure horodatage "
    "devicetimestamp epoch utc 时间 日期 время дата",
    "transformer": "transformercode transformerid transformername trafo xfmr asset assetid assetcode assetname "
    "equipment equipmentid unitid unitcode unitname code",
    "tag": "tagname tagid channel sensor sensorid point pointname pointid signal name parameter variable "
    "measurement metric field item attribute",
    "value": "val reading wert valeur valor",
    "unit": "units uom engunits engineeringunits einheit",
    "quality": "status qualitycode qualityflag valuestatus",
    "counter": "index idx id no nr row rownumber record recordid recordnumber unnamed0",
}
_ROLES = Aliases({role: spellings.split() for role, spellings in _SPELLINGS.items()})
_TIME_WORDS = {"time", "timestamp", "date", "datetime"}
_SAMPLE_ROWS = 200
# No transformer carries three times its rating for most of a file; such a load is in per cent, amperes or MW.
_HIGHEST_USUAL_LOAD = 3.0


class NoSeriesError(FormatError):
    """A table holds no series at all, which is no fault in one sheet of several."""


@dataclass
class Layout:
    roles: dict[str, int] = field(default_factory=dict)
    channels: dict[int, Target] = field(default_factory=dict)  # of a wide table, by column
    quality: dict[int, int] = field(default_factory=dict)  # a value column's own quality column
    columns: list[Column] = field(default_factory=list)

    @property
    def is_long(self) -> bool:
        return "tag" in self.roles

    @property
    def value_columns(self) -> list[int]:
        return [self.roles["value"]] if self.is_long else list(self.channels)

    def times(self, block: Block) -> pa.StringArray:
        day = block.columns[self.roles["time"]]
        if "clock" not in self.roles:
            return day
        # A date beside a time of day is often saved with a midnight of its own.
        day = pc.replace_substring_regex(day, r"[ T]0?0:00(:00)?$", "")
        clock = block.columns[self.roles["clock"]]
        return pc.if_else(pc.equal(clock, ""), "", pc.binary_join_element_wise(day, clock, " "))


@lru_cache(maxsize=4096)
def role_of(heading: str) -> str | None:
    if role := _ROLES.find(heading):
        return role
    return "time" if _TIME_WORDS & set(words(heading)) and not guess_channel(heading) else None


def is_series_heading(cell: str) -> bool:
    return role_of(cell) not in (None, "counter") or guess_channel(cell) is not None


def find_layout(table: Table, targets: Targets) -> Layout:
    block = next(table.blocks())
    names = [heading or f"column {index + 1}" for index, heading in enumerate(table.header)]
    said = {index: target for index, name in enumerate(names) if (target := targets.said(name))}
    layout = Layout({target.channel: index for index, target in said.items() if target.channel in ROLES[:-1]})
    free = [index for index in range(len(names)) if index not in said]
    _find_time(layout, table, block, free)
    _find_roles(layout, table, block, [index for index in free if index not in layout.roles.values()])
    parts = {index: role for role, index in layout.roles.items()}
    parts |= dict.fromkeys(layout.quality.values(), "quality")
    unused = {
        index: reason
        for index in range(len(names))
        if index not in parts and (reason := _why_unused(layout, table, block.columns[index], index, said.get(index)))
    }
    used = [index for index in range(len(names)) if index not in parts and index not in unused]
    for name, count in Counter(names[index] for index in used).items():
        if count > 1:
            raise FormatError(f"{count} columns are headed {name!r}. Give each its own heading.")
    targets.decide([names[index] for index in used])
    for index, name in enumerate(names):
        if index in parts:
            layout.columns.append(Column(name, parts[index]))
        elif index in used:
            target = checked_load(targets.decided[name], block.columns[index], bool(table.sheet))
            layout.columns.append(target.describe(name))
            if target.channel != IGNORE:
                layout.channels[index] = target
        elif table.header[index] or _sample(block.columns[index]):
            layout.columns.append(Column(name, IGNORE, note=unused[index]))
    if not layout.value_columns:
        raise NoSeriesError(f"No column of readings was found in the header on line {table.header_line}.")
    return layout


def _sample(column: pa.StringArray) -> list[str]:
    """Some of the cells that hold something."""
    cells = [cell for cell in column[:20].to_pylist() if cell]
    return cells if len(cells) == 20 else column.filter(pc.not_equal(column, ""))[:_SAMPLE_ROWS].to_pylist()


def _is_time(cell: str) -> bool:
    return bool(day_readings(split_time(cell)[0]))


def _is_clock(cell: str) -> bool:
    return parse_clock(cell) is not None and not _is_time(cell)


def _find_time(layout: Layout, table: Table, block: Block, free: list[int]) -> None:
    named = [index for index in free if role_of(table.header[index]) == "time"]
    if "time" not in layout.roles:
        dated = [index for index in named if len(named) == 1 or any(map(_is_time, _sample(block.columns[index])))]
        dated = dated or [
            index
            for index in free
            if (cells := _sample(block.columns[index])[:5])
            and all(_is_time(cell) and not cell.replace(".", "", 1).replace(",", "", 1).isdigit() for cell in cells)
        ]
        if not dated:
            raise NoSeriesError(
                f"No time column was found in the header on line {table.header_line} ({', '.join(table.header)[:200]})."
                " Head it 'time', or name it with --map COLUMN=time."
            )
        if _is_time(table.header[dated[0]]) and len(table.header[dated[0]]) > 5:
            raise NoSeriesError("The file has no header. Add a first line such as: time,top_oil_temp")
        if len({table.header[index].casefold() for index in dated}) < len(dated):
            raise FormatError("The file has several time columns with one heading. Save one table for each.")
        # Of several, take one in UTC, or else one that has a time of day.
        layout.roles["time"] = max(dated, key=lambda index: _time_rank(table.header[index], block.columns[index]))
    others = [index for index in named if index != layout.roles["time"]]
    if others and all(
        parse_clock(split_time(cell)[1]) == (0, None) for cell in _sample(block.columns[layout.roles["time"]])
    ):
        for index in others:
            if (cells := _sample(block.columns[index])) and 2 * sum(map(_is_clock, cells)) > len(cells):
                layout.roles.setdefault("clock", index)


def _time_rank(heading: str, column: pa.StringArray) -> tuple[bool, bool]:
    return any(split_time(cell)[1] for cell in column[:5].to_pylist()), "utc" in words(heading)


def _find_roles(layout: Layout, table: Table, block: Block, free: list[int]) -> None:
    found = dict(layout.roles)
    for index in free:
        heading = table.header[index]
        role = role_of(heading)
        if role == "unit" and not any(map(units.is_unit, cells := _sample(block.columns[index]))) and cells:
            role = "transformer"
        if role is None and index and words(heading)[-1:] in (("quality",), ("status",)):
            if not guess_channel(heading) and words(split_unit(table.header[index - 1])[0]) == words(heading)[:-1]:
                layout.quality[index - 1] = index
        elif role in ("transformer", "tag", "value", "unit", "quality"):
            found.setdefault(role, index)
    wanted = {"time", "clock", "transformer", "quality"}
    if "tag" in found and "value" in found:
        wanted |= {"tag", "value", "unit"}
    elif "value" in found or "tag" in layout.roles:
        raise FormatError(
            "A long file needs a tag column beside its value column. If all values are of one channel, name it: "
            "--map value=CHANNEL."
        )
    layout.roles = {role: index for role, index in found.items() if role in wanted}


def _why_unused(layout: Layout, table: Table, column: pa.StringArray, index: int, said: Target | None) -> str:
    heading = table.header[index]
    if said and said.channel in ROLES:
        return "as you asked"
    if layout.is_long:
        return "a long file has its readings in the value column"
    if said or guess_channel(heading):
        return ""
    if not heading:
        return "it has no heading"
    if role_of(heading) == "counter" or heading == "#":
        return "it numbers the rows"
    cells = [cell for cell in _sample(column) if not means_no_value(cell) and state_of(cell) is None]
    if 2 * len(parse_numbers(pa.array(cells, pa.string()))[1]) > len(cells):
        return "it holds text, not numbers"
    return ""


def checked_load(target: Target, column: pa.StringArray, from_sheet: bool) -> Target:
    """A load whose size shows that it is not in the unit that its heading suggests."""
    if target.channel != "load" or not target.guessed:
        return target
    values = parse_numbers(column, ",")[0]
    values = values[values > 0]
    if not target.unit and len(values) and np.median(values) > _HIGHEST_USUAL_LOAD:
        return replace(target, channel="load_unscaled", note="too large for per unit; map it to 'load (%)' if it is so")
    if target.unit == "%" and from_sheet and len(values) and values.max() < _HIGHEST_USUAL_LOAD:
        return replace(target, unit=CHANNELS["load"].unit, note="cells formatted as per cent hold fractions")
    return target
