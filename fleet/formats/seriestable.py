"""One table of a series file, turned block by block into `Readings`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from diagnostics.channels import CHANNELS
from diagnostics.series import DAY, Floats, Mask, Times
from fleet.formats import cells, units, zones
from fleet.formats.dates import not_a_time
from fleet.formats.headers import split_unit, words
from fleet.formats.layout import Layout, checked_load
from fleet.formats.numbers import decimal_mark, parse_numbers
from fleet.formats.options import IGNORE, Description, Options
from fleet.formats.records import FormatError, Readings, Refusal
from fleet.formats.tables import Block, Table
from fleet.formats.targets import Target, Targets
from fleet.formats.timecolumn import TimeReader

Indexes: TypeAlias = NDArray[np.int32]

_NO_TRANSFORMER = "Say which transformer it is for (--transformer CODE), or add a 'transformer' column."
_UNORDERED = "It falls in the hour that repeats when the clocks go back, and the rows' order does not show which pass."


@dataclass
class _Values:
    """The values of one block. The arrays have an entry for each value; `row` counts within the block."""

    codes: list[str]
    channels: list[str]
    unit: Indexes
    channel: Indexes
    row: NDArray[np.intp]
    value: Floats


class SeriesTable:
    def __init__(
        self, table: Table, layout: Layout, targets: Targets, options: Options, times: TimeReader, notes: Description
    ) -> None:
        self.table, self.layout = table, layout
        self._targets, self._options, self._times, self._description = targets, options, times, notes
        self._mark = options.decimal or decimal_mark(table, layout.value_columns)
        self._zone = zones.zone_named(options.zone) if options.zone else _zone_in(table.header[layout.roles["time"]])
        self._tags: dict[str, Target] = {}
        self._refused: list[Refusal] = []
        self._forward = 0  # steps forward in time less steps back
        notes.columns += layout.columns
        if self._mark == ",":
            notes.note("Numbers were read with a decimal comma.")
        codes = [options.transformer, *(target.code for target in layout.channels.values())]
        if not (any(codes) or "transformer" in layout.roles or layout.is_long):
            raise FormatError(f"The file names no transformer. {_NO_TRANSFORMER}")

    def chunks(self) -> Iterator[Readings]:
        """Rows in a repeated autumn hour come last, since the rows around them must be seen to place them."""
        held = []
        for block in self.table.blocks():
            self._description.rows += len(block) + len(block.refused)
            self._refused = list(block.refused)
            block, time, zoned = self._timed(block)
            values = self._values(block)
            first, second = self._in_utc(values, time, zoned)
            keep = None
            if first is not second and (first != second).any():
                for row in np.unique(values.row[first > second]).tolist():
                    self._refuse_time(
                        block, row, "It does not exist, since the clocks went forward. Is the zone right?"
                    )
                repeated = np.unique(values.row[first < second])
                held.append((block.take(repeated), time[repeated]))
                keep = (first <= second) & ~np.isin(values.row, repeated)
            yield self._readings(block, values, first, keep)
        if held:
            yield self._repeated_hours(Block.join([block for block, _ in held]), np.concatenate([t for _, t in held]))

    def _timed(self, block: Block) -> tuple[Block, Times, Mask]:
        """The rows that have a time."""
        texts = self.layout.times(block)
        stamps = self._times.read(texts)
        time, zoned = stamps.time, stamps.zoned
        if not stamps.valid.all():
            for row in np.flatnonzero(~stamps.valid).tolist():
                if not self._repeats_header(block, row):
                    self._refuse(block, row, self.layout.roles["time"], not_a_time(texts[row].as_py()))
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

    def _values(self, block: Block) -> _Values:
        """Every finite value, with its transformer and channel."""
        targets, which, row, value = self._long(block) if self.layout.is_long else self._wide(block)
        codes, unit = {self._options.transformer: 0}, np.zeros(len(row), np.int32)
        if "transformer" in self.layout.roles:
            named = block.columns[self.layout.roles["transformer"]].dictionary_encode()
            unit = _indexes(
                [_as_text(code) or self._options.transformer for code in named.dictionary.to_pylist()], codes
            )
            unit = unit[named.indices.to_numpy()][row]
        if any(target.code for target in targets):
            own = _indexes([target.code for target in targets], codes)
            unit = np.where(np.array([bool(target.code) for target in targets])[which], own[which], unit)
        channels: dict[str, int] = {}
        channel = _indexes([target.channel for target in targets], channels)[which]
        if "" in codes and (nameless := unit == codes[""]).any():
            self._refuse_nameless(block, row[nameless], whole=bool(nameless.all()))
            unit, channel, row, value = (array[~nameless] for array in (unit, channel, row, value))
        return _Values(list(codes), list(channels), unit, channel, row, value)

    def _refuse_nameless(self, block: Block, rows: NDArray[np.intp], whole: bool) -> None:
        if whole and "transformer" not in self.layout.roles and not any(t.code for t in self._tags.values()):
            raise FormatError(f"The file names no transformer. {_NO_TRANSFORMER}")
        cause = "No transformer is named."
        self._refused += [Refusal(line, "transformer", cause) for line in np.unique(block.lines[rows]).tolist()]

    def _wide(self, block: Block) -> tuple[list[Target], Indexes, NDArray[np.intp], Floats]:
        targets = list(self.layout.channels.values())
        grid = np.empty((len(block), len(targets)))
        for place, (index, target) in enumerate(self.layout.channels.items()):
            grid[:, place] = self._numbers(block, index, [target], None)
        row = np.repeat(np.arange(len(block)), len(targets))
        which, value = np.tile(np.arange(len(targets), dtype=np.int32), len(block)), grid.ravel()
        if (present := np.isfinite(value)).all():
            return targets, which, row, value
        return targets, which[present], row[present], value[present]

    def _long(self, block: Block) -> tuple[list[Target], Indexes, NDArray[np.intp], Floats]:
        roles = self.layout.roles
        tags = block.columns[roles["tag"]]
        if "unit" in roles:  # each tag and unit is treated like a heading
            unit = block.columns[roles["unit"]]
            labelled = pc.binary_join_element_wise(tags, " (", unit, ")", "")
            tags = pc.if_else(pc.or_(pc.equal(unit, ""), pc.equal(tags, "")), tags, labelled)
        distinct = tags.dictionary_encode()
        names, which = distinct.dictionary.to_pylist(), distinct.indices.to_numpy()
        self._targets.decide(names)
        for place, name in enumerate(names):
            if name not in self._tags:
                target = self._targets.decided[name]
                if target.channel == "load":
                    target = checked_load(target, block.columns[roles["value"]].filter(which == place), False)
                self._tags[name] = target
                self._description.columns += [target.describe(name, is_tag=True)] if name else []
        if "" in names:
            for row in np.flatnonzero(which == names.index("")).tolist():
                self._refuse(block, row, roles["tag"], "The tag is missing.")
        targets = [self._tags[name] for name in names]
        value = self._numbers(block, roles["value"], targets, which)
        rows = np.flatnonzero(np.isfinite(value) & np.array([t.channel != IGNORE for t in targets], bool)[which])
        return targets, which[rows], rows, value[rows]

    def _numbers(self, block: Block, index: int, targets: list[Target], which: Indexes | None) -> Floats:
        """A column in its channels' own units. `which` gives each row's target where there are several."""
        column = block.columns[index]
        value, causes = parse_numbers(column, self._mark)
        if (absent := np.isnan(value).sum() - len(causes)) and absent > pc.equal(column, "").true_count:
            self._description.note("Cells such as Bad or #N/A were read as no value.")
        for place, target in enumerate(targets):
            change = (
                units.conversion(target.unit, CHANNELS[target.channel].unit) if target.channel in CHANNELS else None
            )
            if change and change.changes:
                value = change.apply(value) if which is None else np.where(which == place, change.apply(value), value)
        quality = self.layout.quality.get(index, self.layout.roles.get("quality"))
        if quality is not None and (bad := cells.is_bad(block.columns[quality])).any():
            value = np.where(bad, np.nan, value)
            causes = {row: cause for row, cause in causes.items() if not bad[row]}
            self._description.note(f"Values whose {self.table.header[quality]!r} is bad were left out.")
        for row, cause in causes.items():
            channel, text = targets[0 if which is None else which[row]].channel, column[row].as_py()
            if (found := cells.unusual_value(text, channel, self._mark)) is not None:
                value[row] = found
                if cells.is_below_detection(text, channel):
                    self._description.note("Gas below the detection limit, such as <0.5 or ND, was read as 0.")
            elif channel != IGNORE:
                self._refuse(block, row, index, cause)
        return value

    def _in_utc(self, values: _Values, time: Times, zoned: Mask) -> tuple[Times, Times]:
        """For each value, as `zones.to_utc` gives it."""
        if zoned.all():
            stamps = time[values.row]
            return stamps, stamps
        sites: dict[tzinfo, list[int]] = defaultdict(list)
        for unit in np.flatnonzero(np.bincount(values.unit)).tolist():
            sites[self._zone or zones.zone_named(self._options.site_zone(values.codes[unit]) or "UTC")].append(unit)
        first, second = time[values.row], time[values.row]
        for zone, members in sites.items():
            self._description.note(f"Times without a zone were read as {zone}.")
            chosen = slice(None) if len(sites) == 1 else np.isin(values.unit, members)
            for result, utc in zip((first, second), zones.to_utc(time, zone), strict=True):
                result[chosen] = np.where(zoned, time, utc)[values.row[chosen]]
        return first, second

    def _repeated_hours(self, block: Block, wall: Times) -> Readings:
        values = self._values(block)
        self._refused = []  # their cells were judged the first time round
        first, second = self._in_utc(values, wall, np.zeros(len(block), bool))
        sources = [
            block.columns[self.layout.roles[r]].to_pylist() for r in ("transformer", "tag") if r in self.layout.roles
        ]
        hours = defaultdict(list)
        for row, day in enumerate((wall // DAY).tolist()):
            hours[(day, *(source[row] for source in sources))].append(row)
        late, unknown = np.zeros(len(block), bool), np.zeros(len(block), bool)
        for rows in hours.values():
            passes = zones.second_pass(wall[rows].tolist(), newest_first=self._forward < 0)
            late[rows], unknown[rows] = passes or False, passes is None
        for row in np.flatnonzero(unknown).tolist():
            self._refuse_time(block, row, _UNORDERED)
        return self._readings(block, values, np.where(late[values.row], second, first), ~unknown[values.row])

    def _readings(self, block: Block, values: _Values, time: Times, keep: Mask | None) -> Readings:
        arrays = values.unit, values.channel, time, values.value, block.lines[values.row]
        unit, channel, time, value, line = arrays if keep is None else (array[keep] for array in arrays)
        codes, unit = _only_used(values.codes, unit)
        channels, channel = _only_used(values.channels, channel)
        refused = sorted(self._refused, key=lambda refusal: refusal.row)
        if self.table.sheet:
            refused = [replace(refusal, field=f"{self.table.sheet}: {refusal.field}") for refusal in refused]
        return Readings(codes, channels, unit, channel, time, value, line, refused)

    def _refuse(self, block: Block, row: int, column: int, cause: str) -> None:
        self._refused.append(Refusal(int(block.lines[row]), self.table.header[column] or f"column {column + 1}", cause))

    def _refuse_time(self, block: Block, row: int, cause: str) -> None:
        text = self.layout.times(block.take(np.array([row])))[0].as_py()
        self._refuse(block, row, self.layout.roles["time"], f"{text!r}: {cause}")


def _zone_in(heading: str) -> tzinfo | None:
    """The zone that a heading such as `Time (UTC+1)` or `timestamp_utc` states."""
    stated = split_unit(heading)[1] or heading.partition(" ")[2].rpartition(" ")[2]
    return (stated and zones.find_zone(stated)) or (zones.find_zone("UTC") if "utc" in words(heading) else None)


def _as_text(code: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a code such as `=T1` as a formula."""
    return code[1:] if code[:1] == "'" and code[1:2] in tuple("=+-@") else code


def _indexes(names: list[str], known: dict[str, int]) -> Indexes:
    return np.array([known.setdefault(name, len(known)) for name in names], np.int32)


def _only_used(names: list[str], index: Indexes) -> tuple[list[str], Indexes]:
    used = np.bincount(index, minlength=len(names)) > 0
    if used.all():
        return names, index
    return [name for name, is_used in zip(names, used, strict=True) if is_used], (np.cumsum(used, dtype=np.int32) - 1)[
        index
    ]
