"""What the series analysis remembers about a unit, and the checkpoints in which that is saved."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args, get_origin, get_type_hints

import msgspec
import numpy as np
import zstandard

from diagnostics import codec, pipeline
from diagnostics.channels import CHANNELS
from diagnostics.findings import Finding
from diagnostics.series import DAWN, DOOM, HOUR, Series
from diagnostics.status import Profile
from diagnostics.temperature.monitor import FEWEST_SISTERS
from diagnostics.temperature.sensors import SITE_AMBIENT
from diagnostics.temperature.state import Core, Sensor, resized
from diagnostics.unit import OwnSensor, Unit
from fleet.changes.sql import fetch

# Raise it whenever a saved Memory of the same layout would mean something else to this code.
MEANING = 2
_STANDARD = {*CHANNELS, SITE_AMBIENT}
# Not for two threads at once. Level 1 would save 3 % in twice the time.
_compressor, _decompressor = zstandard.ZstdCompressor(level=-1), zstandard.ZstdDecompressor()


@dataclass(slots=True)
class Memory:
    """`advanced` leaves it as it is, so that an earlier one can be gone back to."""

    # A `pipeline.State`, compressed. So a fleet's take under half the memory, and cost the garbage collector nothing.
    state: bytes | None = None
    time: int = DAWN  # it has seen every reading up to this
    findings: Sequence[Finding] = ()  # those open, and those that ended since it was `resumed`
    checkpointed: int = DAWN
    # It skipped older readings, and stands in until a replay has caught up. It vouches for nothing before this time.
    provisional_since: int | None = None
    own_sensors: dict[str, OwnSensor | None] = field(default_factory=dict)  # the user's channels seen, as then taken
    drawn: Mapping[str, int] = field(default_factory=dict)  # see `results.Estimates.add`
    compared_since: int = DOOM  # when it first had sisters enough to be judged by

    def advanced(
        self, unit: Unit, series: Series, until: int, sisters: Sequence[Profile]
    ) -> tuple["Memory", pipeline.Step | None]:
        """There is no step only if there has never been a reading."""
        until = max(until, self.time)
        if self.state is None and not len(series):
            return replace(self, time=until), None
        step = pipeline.advance(unit, self.unpacked(), series, sisters)
        state, findings, own = _packed(step.state), self.findings, self.own_sensors
        if step.findings:
            findings = list({(one.condition, one.raised): one for one in (*findings, *step.findings)}.values())
        if unseen := [name for name in series.values if name not in _STANDARD and name not in own]:
            own = own | {name: _own_sensor(unit, name) for name in unseen}
        compared = self.compared_since
        if compared == DOOM and len(sisters) >= FEWEST_SISTERS and len(series):
            compared = int(series.times[0])
        kept = self.checkpointed, self.provisional_since
        return Memory(state, until, findings, *kept, own, self.drawn, compared), step

    def unpacked(self) -> pipeline.State | None:
        return None if self.state is None else codec.decode(_decompressor.decompress(self.state), pipeline.State)

    def resumed(self) -> "Memory":
        """Without the findings that have ended."""
        if not self.findings:
            return self
        return replace(self, findings=[finding for finding in self.findings if finding.cleared is None])

    def is_outdated(self, unit: Unit) -> bool:
        """Whether it has seen readings on a channel whose meaning or unit has since changed."""
        return any(_own_sensor(unit, name) != then for name, then in self.own_sensors.items())


def _packed(state: pipeline.State) -> bytes:
    """Copied, since what zstandard returns keeps the room that the worst case would have needed."""
    return bytes(memoryview(_compressor.compress(codec.encode(state))))


def _own_sensor(unit: Unit, channel: str) -> OwnSensor | None:
    return next((sensor for sensor in unit.own_windings + unit.own_top_oils if sensor.channel == channel), None)


def layout(kind: object) -> list[object]:
    """The names of a type's fields, and of theirs."""
    fields = get_type_hints(kind) if isinstance(kind, type) and get_origin(kind) is None else {}
    return [*((name, layout(field)) for name, field in fields.items()), *filter(None, map(layout, get_args(kind)))]


# The estimator's part is bare bytes, which a release with other records would misread without any error.
_RECORDS = Core.dtype.descr, Sensor.dtype.descr, len(resized(None, 0, 1))
VERSION = zlib.crc32(repr((MEANING, layout(Memory), layout(pipeline.State), _RECORDS)).encode()) // 2


def decode(saved: bytes | memoryview) -> Memory | None:
    """None if any of it cannot be read."""
    try:
        memory = codec.decode(bytes(saved), Memory)
        memory.unpacked()
    except (msgspec.DecodeError, zstandard.ZstdError):
        return None
    return memory


def recall(before: Mapping[int, int], *, provisional: bool = True) -> dict[int, Memory | None]:
    """Each unit's last checkpoint before a time, if it has one. None where it cannot be read."""
    rows = before and fetch(
        """SELECT unit, state FROM unnest(%b::int[], %b::bigint[]) AS asked(unit, before), LATERAL (
            SELECT state FROM analysis_checkpoint WHERE transformer_id = unit AND time < before
                AND (%s OR NOT provisional) ORDER BY time DESC, id DESC LIMIT 1
        ) last""",
        *(np.fromiter(before, np.int64), np.fromiter(before.values(), np.int64), provisional),
    )
    return {unit: decode(saved) for unit, saved in rows or ()}


def drop_checkpoints(spans: Mapping[int, tuple[int, int]]) -> None:
    """Each unit's, from its start up to its stop."""
    if spans:
        fetch(
            """DELETE FROM analysis_checkpoint WHERE id = ANY(ARRAY(
                SELECT id FROM unnest(%b::int[], %b::bigint[], %b::bigint[]) AS span(unit, start, stop), LATERAL (
                    SELECT id FROM analysis_checkpoint
                    WHERE transformer_id = unit AND time >= start AND time < stop OFFSET 0
                ) found))""",
            *(np.fromiter(spans, np.int64), *np.array(list(spans.values()), np.int64).T),
        )


def forget(units: Collection[int]) -> None:
    """Everything saved for these units."""
    for table in ("analysis_checkpoint", "analysis_replay") if units else ():
        fetch(f"DELETE FROM {table} WHERE transformer_id = ANY(%b::int[])", list(units))


def checkpoint(memories: Sequence[tuple[int, Memory]]) -> None:
    """Save them, then thin their units' checkpoints to the newest, and the oldest in each fourfold band of age."""
    if not memories:
        return
    units = [unit for unit, _ in memories]
    fetch(
        """INSERT INTO analysis_checkpoint (transformer_id, time, state, provisional)
        SELECT * FROM unnest(%b::int[], %b::bigint[], %b::bytea[], %b::bool[])""",
        units,
        [memory.time for _, memory in memories],
        [codec.encode(replace(memory.resumed(), checkpointed=memory.time)) for _, memory in memories],
        [memory.provisional_since is not None for _, memory in memories],
    )
    fetch(
        f"""DELETE FROM analysis_checkpoint WHERE id = ANY(ARRAY(
            SELECT id FROM unnest(%b::int[]) unit, LATERAL (
                SELECT id, row_number() OVER (PARTITION BY band ORDER BY time, id DESC) AS place FROM (
                    SELECT id, time,
                        ceil(ln((max(time) OVER () - time)::float8 / {HOUR} + 1) / ln(4::float8)) AS band
                    FROM analysis_checkpoint WHERE transformer_id = unit
                ) aged
            ) banded WHERE place > 1))""",
        sorted(set(units)),
    )
