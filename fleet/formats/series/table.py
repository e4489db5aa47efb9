"""One table of a series file, turned block by block into `Readings` at their times in UTC."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import cache
from itertools import compress

import numpy as np

from diagnostics.series import DAWN, DAY, DOOM, HOUR, Mask, Times, to_micros
from fleet.formats.options import Description, Options
from fleet.formats.records import FormatError, Qualified, Readings, Refusal
from fleet.formats.series.layout import Layout
from fleet.formats.series.targets import Targets
from fleet.formats.series.time_column import TimeReader
from fleet.formats.series.values import Indexes, ValueReader, Values
from fleet.formats.tabular import zones
from fleet.formats.tabular.dates import not_a_time
from fleet.formats.tabular.headers import split_unit, words
from fleet.formats.tabular.tables import Block, Table

_STATED_ZONE = re.compile(
    r'^[^,;\t|\n]{0,40}?time[ _]?zone[ "]*[:=,;\t|][ \t",;|]*([^ \t",;|\n][^\t",;|\n]*)', re.I | re.M
)
_SKIPPED = "It does not exist, since the clocks went forward. If the logger ignores summer time, choose a fixed zone."
_UNORDERED = (
    "It falls in the hour that repeats when the clocks go back, and the other rows do not show which pass. "
    "Write the time with its offset, or choose a fixed zone such as UTC+1."
)


class SeriesTable:
    def __init__(
        self, table: Table, layout: Layout, targets: Targets, options: Options, times: TimeReader, notes: Description
    ) -> None:
        self.table, self.layout = table, layout
        self._times, self._description = times, notes
        self._values = ValueReader(table, layout, targets, options, notes)
        stated = zones.zone_named(options.zone) if options.zone else _zone_in(table.header[layout.roles["time"]])
        # Worked out only if a time carries no zone of its own.
        self._zone = cache(lambda: stated or _zone_above(table.title) or zones.zone_named(options.site_zone))
        self._region = stated or zones.find_zone(options.site_zone) or UTC
        self._span = DOOM, DAWN  # of the rows whose times are beyond doubt
        self._refused: list[Refusal] = []
        self._forward = 0  # steps forward in time less steps back
        notes.columns += layout.columns

    def chunks(self) -> Iterator[Readings]:
        """Rows in a repeated autumn hour come last, since the rows around them must be seen to place them."""
        held = []
        for block in self.table.blocks():
            self._description.rows += len(block) + len(block.refused)
            self._refused = list(block.refused)
            block, time, zoned = self._timed(block)
            values = self._values.read(block)
            self._refused += values.refused
            first, second = self._in_utc(time, zoned)
            for row in np.flatnonzero(first > second).tolist():
                self._refuse_time(block, row, _SKIPPED)
            if len(repeated := np.flatnonzero(first < second)):
                held.append((block.take(repeated), time[repeated]))
            sure = first == second
            self._span = first.min(where=sure, initial=self._span[0]), first.max(where=sure, initial=self._span[1])
            yield self._readings(block, values, first, sure)
        if held:
            yield self._repeated_hours(Block.join([block for block, _ in held]), np.concatenate([t for _, t in held]))

    def _timed(self, block: Block) -> tuple[Block, Times, Mask]:
        """The rows that have a time."""
        texts = self.layout.times(block)
        stamps = self._times.read(texts, self._region)
        time, zoned = stamps.time, stamps.zoned
        if not stamps.valid.all():
            for row in np.flatnonzero(~stamps.valid).tolist():
                if not self._repeats_header(block, row):
                    self._refuse(block, row, not_a_time(texts[row].as_py()))
            rows = np.flatnonzero(stamps.valid)
            block, time, zoned = block.take(rows), time[rows], zoned[rows]
        self._forward += int(np.sign(time[1:] - time[:-1]).sum())
        return block, time, zoned

    def _repeats_header(self, block: Block, row: int) -> bool:
        """Files pasted together repeat their header, which is harmless only if the columns stay as they were."""
        heading = split_unit(self.table.header[self.layout.roles["time"]])[0]
        if not heading or split_unit(block.columns[self.layout.roles["time"]][row].as_py())[0] != heading:
            return False
        again = [column[row].as_py() for column in block.columns]
        if any(new not in (old, split_unit(old)[0]) for new, old in zip(again, self.table.header, strict=True)):
            raise FormatError(f"Line {block.lines[row]} starts a second table with other columns. Save it separately.")
        self._description.rows -= 1
        return True

    def _in_utc(self, time: Times, zoned: Mask) -> tuple[Times, Times]:
        """For each row, as `zones.to_utc` gives it."""
        if zoned.all():
            return time, time
        self._description.note(f"Times without a zone were read as {self._zone()}.")
        first, second = zones.to_utc(time, self._zone())
        return np.where(zoned, time, first), np.where(zoned, time, second)

    def _repeated_hours(self, block: Block, wall: Times) -> Readings:
        values = self._values.read(block)
        self._refused = []  # their cells were judged the first time round
        first, second = self._in_utc(wall, np.zeros(len(block), bool))
        sources = [
            block.columns[self.layout.roles[r]].to_pylist() for r in ("transformer", "tag") if r in self.layout.roles
        ]
        hours = defaultdict(list)
        for row, day in enumerate((wall // DAY).tolist()):
            hours[(day, *(source[row] for source in sources))].append(row)
        late, unknown = np.zeros(len(block), bool), np.zeros(len(block), bool)
        for rows in hours.values():
            passes = zones.second_pass(wall[rows].tolist(), self._forward < 0, self._is_second(second[rows].max()))
            late[rows], unknown[rows] = passes or False, passes is None
        for row in np.flatnonzero(unknown).tolist():
            self._refuse_time(block, row, _UNORDERED)
        return self._readings(block, values, np.where(late, second, first), ~unknown)

    def _is_second(self, last: int) -> bool | None:
        """For an hour that appears once, given its last time if it is the second pass. None if nothing tells."""
        now = to_micros(datetime.now(UTC))
        if self._span[0] < last or last > now:  # the file runs into it, or the second pass is still to come
            return False
        return True if self._span[1] > last or now - last < HOUR else None  # it runs on, or was only just written

    def _readings(self, block: Block, values: Values, time: Times, keep: Mask) -> Readings:
        """`time` and `keep` have an entry for each row."""
        kept = slice(None) if keep.all() else keep[values.row]
        row = values.row[kept]
        codes, unit = _only_used(values.codes, values.unit[kept])
        channels, channel = _only_used(values.channels, values.channel[kept])
        refused = sorted(self._refused, key=lambda refusal: refusal.row)
        if self.table.sheet:
            refused = [replace(refusal, field=f"{self.table.sheet}: {refusal.field}") for refusal in refused]
        readings = Readings(codes, channels, unit, channel, time[row], values.value[kept], block.lines[row], refused)
        if values.bound is not None:
            readings.qualified.extend(_qualified(readings, values.bound[kept], values.bounds))
        return readings

    def _refuse(self, block: Block, row: int, cause: str) -> None:
        self._refused.append(
            Refusal(int(block.lines[row]), self.table.header[self.layout.roles["time"]] or "time", cause)
        )

    def _refuse_time(self, block: Block, row: int, cause: str) -> None:
        text = self.layout.times(block.take(np.array([row])))[0].as_py()
        self._refuse(block, row, f"{text!r}: {cause}")


def _qualified(readings: Readings, bound: Indexes, texts: Sequence[str]) -> Iterator[Qualified]:
    groups, places = defaultdict(list), np.flatnonzero(bound >= 0)
    for place, *group in np.stack([places, readings.unit[places], readings.channel[places], bound[places]], 1).tolist():
        groups[tuple(group)].append(place)
    for (unit, channel, text), own in groups.items():
        value = float(readings.value[own[0]])
        yield Qualified(readings.codes[unit], readings.channels[channel], texts[text], value, readings.time[own])


def _zone_in(heading: str) -> tzinfo | None:
    """The zone that a heading such as `Time (UTC+1)` or `timestamp_utc` states."""
    stated = split_unit(heading)[1] or heading.partition(" ")[2].rpartition(" ")[2]
    return (stated and zones.find_zone(stated)) or (zones.find_zone("UTC") if "utc" in words(heading) else None)


def _zone_above(title: str) -> tzinfo | None:
    """The zone that a title line such as `Time zone: UTC+10` states."""
    stated = {text.strip() for text in _STATED_ZONE.findall(title) if not re.match("local|site", text, re.IGNORECASE)}
    if not stated:
        return None
    found = {zones.find_zone(re.sub(r"\s", "", text).replace("−", "-")) for text in stated}
    if len(found) == 1 and (zone := found.pop()):
        return zone
    said = " and ".join(repr(text[:60]) for text in sorted(stated))
    raise FormatError(f"The title gives the time zone as {said}. Choose the zone (--zone), such as Europe/London.")


def _only_used(names: list[str], index: Indexes) -> tuple[list[str], Indexes]:
    used = np.zeros(len(names), bool)
    for part in (index[:1000], index):  # the first few mostly name all
        used[part] = True
        if used.all():
            return names, index
    return list(compress(names, used)), (np.cumsum(used, dtype=np.int32) - 1)[index]
