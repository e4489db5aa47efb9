"""What the series analysis remembers about a unit, and the checkpoints in which that is saved."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import zstandard

from diagnostics import codec, pipeline
from diagnostics.channels import CHANNELS
from diagnostics.findings import Finding
from diagnostics.series import DAWN, HOUR, Series
from diagnostics.status import Profile
from diagnostics.temperature.sensors import SITE_AMBIENT
from diagnostics.unit import OwnSensor, Unit
from fleet.changes.sql import fetch

# Raise it whenever a saved Memory, or the pipeline's State in it, would mean something else to this code.
VERSION = 1
_STANDARD = {*CHANNELS, SITE_AMBIENT}


@dataclass(slots=True)
class Memory:
    """`advanced` leaves it as it is, so that an earlier one can be gone back to."""

    state: pipeline.State | None = None
    time: int = DAWN  # it has seen every reading up to this
    findings: Sequence[Finding] = ()  # those open, and those that ended since it was `resumed`
    checkpointed: int = DAWN
    # It skipped older readings, and stands in until a replay has caught up. It vouches for nothing before this time.
    provisional_since: int | None = None
    own_sensors: dict[str, OwnSensor | None] = field(default_factory=dict)  # the user's channels seen, as then taken
    drawn: Mapping[str, int] = field(default_factory=dict)  # see `results.Estimates.add`

    def advanced(
        self, unit: Unit, series: Series, until: int, sisters: Sequence[Profile]
    ) -> tuple["Memory", pipeline.Step | None]:
        """There is no step only if there has never been a reading."""
        until = max(until, self.time)
        if self.state is None and not len(series):
            return replace(self, time=until), None
        step, findings, own = pipeline.advance(unit, self.state, series, sisters), self.findings, self.own_sensors
        if step.findings:
            findings = list({(one.condition, one.raised): one for one in (*findings, *step.findings)}.values())
        if unseen := [name for name in series.values if name not in _STANDARD and name not in own]:
            own = own | {name: _own_sensor(unit, name) for name in unseen}
        return Memory(step.state, until, findings, self.checkpointed, self.provisional_since, own, self.drawn), step

    def resumed(self) -> "Memory":
        """Without the findings that have ended."""
        if not self.findings:
            return self
        return replace(self, findings=[finding for finding in self.findings if finding.cleared is None])

    def is_outdated(self, unit: Unit) -> bool:
        """Whether it has seen readings on a channel whose meaning or unit has since changed."""
        return any(_own_sensor(unit, name) != then for name, then in self.own_sensors.items())


def _own_sensor(unit: Unit, channel: str) -> OwnSensor | None:
    return next((sensor for sensor in unit.own_windings + unit.own_top_oils if sensor.channel == channel), None)


def encode(memory: Memory) -> bytes:
    return zstandard.compress(codec.encode(memory), 1)


def decode(saved: bytes | memoryview) -> Memory | None:
    try:
        return codec.decode(zstandard.decompress(saved), Memory)
    except (msgspec.DecodeError, zstandard.ZstdError):
        return None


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
        [encode(replace(memory.resumed(), checkpointed=memory.time)) for _, memory in memories],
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
