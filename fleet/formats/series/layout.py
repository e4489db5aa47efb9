"""What becomes of each column of a series table: a role, a channel, or nothing, with the reason."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.formats import quality
from fleet.formats.compartments import holds_compartments
from fleet.formats.options import IGNORE, Column, ColumnsError
from fleet.formats.records import FormatError
from fleet.formats.series.cells import state_of
from fleet.formats.series.channel_names import guess_channel
from fleet.formats.series.roles import NoSeriesError, RoleFinder, is_own_quality, role_of, sample
from fleet.formats.series.targets import ROLES, Target, Targets
from fleet.formats.tabular.numbers import means_no_value, parse_numbers
from fleet.formats.tabular.tables import Block, Table

# No transformer carries three times its rating for most of a file; such a load is in per cent, amperes or MW.
_HIGHEST_USUAL_LOAD = 3.0
UNSCALED_LOAD = "load_unscaled"


@dataclass
class Layout:
    roles: dict[str, int] = field(default_factory=dict)
    channels: dict[int, Target] = field(default_factory=dict)  # of a wide table, by column
    quality: dict[int, int] = field(default_factory=dict)  # a value column's own quality column
    compartment: int | None = None  # a column that says whose oil each row describes
    convention: str = ""  # of numeric quality codes
    columns: list[Column] = field(default_factory=list)

    @property
    def is_long(self) -> bool:
        return "tag" in self.roles

    @property
    def value_columns(self) -> list[int]:
        return [self.roles["value"]] if self.is_long else list(self.channels)

    def ask_for_convention(self, heading: str, code: str) -> ColumnsError:
        question = f"Is the quality {code!r} good or bad? That differs between systems"
        asking = [replace(c, question="say what its codes mean") if c.header == heading else c for c in self.columns]
        return ColumnsError(
            f"{question}, so say which codes the column {heading!r} holds: {', '.join(quality.CONVENTIONS)} "
            f"(--map '{heading}=quality (OPC DA)'), or leave it out (--map '{heading}=ignore').",
            asking,
        )

    def times(self, block: Block) -> pa.StringArray:
        day = block.columns[self.roles["time"]]
        if "clock" not in self.roles:
            return day
        # A date beside a time of day is often saved with a midnight of its own.
        day = pc.replace_substring_regex(day, r"[ T]0?0:00(:00)?$", "")
        clock = pc.replace_substring_regex(block.columns[self.roles["clock"]], r"^(\d\d?)$", r"\1:00")
        return pc.if_else(pc.equal(clock, ""), "", pc.binary_join_element_wise(day, clock, " "))


def find_layout(table: Table, targets: Targets) -> Layout:
    block = next(table.blocks())
    names = table.names
    targets.look_up(names)
    said = {index: target for index, name in enumerate(names) if (target := targets.said(name, by_tag=False))}
    own = {
        index - 1: index
        for index in range(len(names))
        if is_own_quality(table.header, index) and (index not in said or said[index].channel == "quality")
    }
    roles = {t.channel: index for index, t in said.items() if t.channel in ROLES[:-1] and index not in own.values()}
    free = [index for index in range(len(names)) if index not in said and index not in own.values()]
    layout = Layout(RoleFinder(table, block, free, roles).roles(targets.options.register), quality=own)
    parts = {index: role for role, index in layout.roles.items()}
    parts |= dict.fromkeys(layout.quality.values(), "quality")
    qualities = [index for index, role in parts.items() if role == "quality"]
    chosen = {names[index]: said[index].unit for index in qualities if index in said}
    earlier = [chosen.pop(name) for name in targets.options.remembered if name in chosen]
    layout.convention = (
        _named_convention([*chosen.values(), *(names[index] for index in qualities)])
        or _shown_convention([block.columns[index] for index in qualities])
        or _named_convention(earlier)  # last, since another historian's files can have the same headings
    )
    unused = {
        index: reason
        for index in range(len(names))
        if index not in parts and (reason := _why_unused(layout, table, block.columns[index], index, said.get(index)))
    }
    for index in unused.keys() - said.keys():
        if holds_compartments(names[index], block.columns[index].unique()[:200].to_pylist()):
            layout.compartment, unused[index] = index, "only its rows for the main tank are read"
    used = [index for index in range(len(names)) if index not in parts and index not in unused]
    for name, count in Counter(names[index] for index in used).items():
        if count > 1:
            raise FormatError(f"{count} columns are headed {name!r}. Give each its own heading.")
    targets.decide([names[index] for index in used])
    for index, name in enumerate(names):
        if index in parts:
            layout.columns.append(Column(name, parts[index], layout.convention if index in qualities else ""))
        elif index in used:
            target = checked_load(targets.decided[name], block.columns[index], table.hides_percent)
            layout.columns.append(target.describe(name))
            if target.channel != IGNORE:
                layout.channels[index] = target
        elif table.header[index] or sample(block.columns[index]):
            layout.columns.append(Column(name, IGNORE, note=unused[index]))
    if not layout.value_columns:
        raise NoSeriesError(f"No column of readings was found in the header on line {table.header_line}.")
    return layout


def _named_convention(texts: list[str]) -> str:
    return next(filter(None, map(quality.convention_named, texts)), "")


def _shown_convention(columns: list[pa.StringArray]) -> str:
    counted = (count.as_py() for column in columns for count in column.value_counts())
    codes = Counter[int]()
    for count in counted:
        if (code := quality.code_of(count["values"])) is not None:
            codes[code] += count["counts"]
    return quality.convention_shown(codes)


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
    cells = [
        cell.lstrip("<>").rstrip("%") for cell in sample(column) if not means_no_value(cell) and state_of(cell) is None
    ]
    if 2 * len(parse_numbers(pa.array(cells, pa.string()))[1]) > len(cells):
        return "it holds text, not numbers"
    return ""


def checked_load(target: Target, column: pa.StringArray, hides_percent: bool) -> Target:
    """A load that cannot be in the unit of its heading is kept apart, until the user says what it is in."""
    if target.channel != "load" or not target.guessed:
        return target
    values = parse_numbers(column, ",")[0]
    values = values[values > 0]
    if len(values) and not target.unit and np.median(values) > _HIGHEST_USUAL_LOAD:
        question = "it states no unit, and is too large for per unit; say if it is 'load (%)' or 'active_power (MW)'"
    elif len(values) and target.unit == "%" and hides_percent and values.max() < _HIGHEST_USUAL_LOAD:
        question = "an XLS file hides per-cent formats; say if it is 'load (p.u.)', as it is if the cells show %"
    else:
        return target
    return replace(target, channel=UNSCALED_LOAD, unit="", question=question)
