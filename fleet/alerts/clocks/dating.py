"""Follows each sender's clock, and picks out the live readings whose dates cannot be believed."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
from django.utils import timezone

from diagnostics.series import DOOM, SECOND, Mask, to_micros
from fleet.alerts.clocks import tracking
from fleet.alerts.clocks.findings import clocks_report
from fleet.alerts.clocks.tracking import AHEAD, BEHIND, EARLIEST, JITTER, Run
from fleet.changes.sql import fetch
from fleet.telemetry import points as pts
from fleet.telemetry.models import SenderClock
from fleet.telemetry.points import Numbers, Points
from fleet.telemetry.writing import mark_live

SAVE_RUSH_EVERY = 10 * SECOND  # so that following a backfill adds little to its cost
_DECODER = msgspec.msgpack.Decoder(Run)


@dataclass(frozen=True)
class Dating:
    """How to take the dates in one message."""

    now: int | None = None  # None for a person's import, whose dates are taken as they are
    misdated: Points = pts.NONE  # the readings to be judged as of their arrival
    slow_from: Mapping[int, int] = field(default_factory=dict)  # by unit: readings dated since are a slow clock's
    just_proven: Mapping[int, tuple[int, int]] = field(default_factory=dict)  # the dates that it sent before the proof
    catching_up: Collection[int] = ()

    def is_misdated(self, points: Points) -> Mask:
        """For sorted points."""
        units, counts = points.unit_spans[0].tolist(), points.unit_places[1]
        slow_from = np.array([self.slow_from.get(unit, DOOM) for unit in units], np.int64).repeat(counts)
        return (points.time >= np.minimum(slow_from, (self.now or DOOM) + AHEAD + 1)) | (points.time < EARLIEST)


AS_STAMPED = Dating()


def check_clocks(points: Points) -> Dating:
    """For one live message, sorted, while its units are locked. With every clock right it costs one small query."""
    now = to_micros(timezone.now())
    units, firsts, lasts = points.unit_spans
    states = _states(units)
    is_odd = (lasts > now + AHEAD) | (lasts < now - BEHIND) | (firsts < EARLIEST)
    if not states and not is_odd.any():
        return Dating(now)

    before: dict[int, Run] = {}
    heard: dict[int, Run] = {}  # the new runs of those that are in error
    changed: dict[int, bytes | None] = {}
    right, catching_up = [], []
    for (state, first, last, channels), alike in _alike(points, states, is_odd).items():
        old = _DECODER.decode(state) if state else None
        run = tracking.follow(old, first, last, frozenset(np.frombuffer(channels, np.int64).tolist()), now)
        if not _can_stand(old, run, now):
            changed |= dict.fromkeys(alike, msgspec.msgpack.encode(run) if run else None)
        if run and run is not old:
            catching_up += alike * run.is_catching_up(now)
            if run.error:
                heard |= dict.fromkeys(alike, run)
        if old and run and run.is_slow:
            before |= dict.fromkeys(alike, old)
        if old and old.error and not (run and run.error):
            right += alike
    _save(changed)
    wrong = {unit: run.error for unit, run in heard.items()}
    if wrong or right:
        clocks_report(wrong, right)
    if wrong and points.source[0] == pts.LIVE:
        mark_live(wrong)

    slow = {unit: before[unit] for unit, run in heard.items() if run.is_slow}
    dating = Dating(
        now,
        slow_from={unit: run.stamp - JITTER for unit, run in slow.items()},
        just_proven={
            unit: (run.began - run.lag - max(run.pause, JITTER), run.stamp)
            for unit, run in slow.items()
            if not run.is_slow
        },
        catching_up=set(catching_up),
    )
    if slow or lasts.max() > now + AHEAD or firsts.min() < EARLIEST:
        return replace(dating, misdated=points[dating.is_misdated(points)])
    return dating


def _alike(points: Points, states: Mapping[int, bytes], is_odd: Mask) -> dict[tuple, list[int]]:
    """The units to follow, by their state, first and last time and channels. One gateway's mostly share all four."""
    units, (starts, counts) = points.unit_spans[0], points.oldest.unit_places
    channels = points.oldest.channel
    every, size = channels.tobytes(), channels.itemsize
    columns = np.array([*points.unit_spans, starts * size, (starts + counts) * size])
    groups = defaultdict(list)
    for unit, first, last, start, stop in zip(*columns[:, is_odd | np.isin(units, list(states))].tolist(), strict=True):
        groups[states.get(unit), first, last, every[start:stop]].append(unit)
    return groups


def runs_of(units: Collection[int]) -> dict[int, Run]:
    return {unit: _DECODER.decode(state) for unit, state in _states(np.fromiter(units, np.int64)).items()}


def _states(units: Numbers) -> dict[int, bytes]:
    query = "SELECT transformer_id, state FROM telemetry_senderclock WHERE transformer_id = ANY(%b::int[])"
    return dict(fetch(query, units, prepare=True))


def _save(states: Mapping[int, bytes | None]) -> None:
    if gone := [unit for unit, state in states.items() if state is None]:
        SenderClock.objects.filter(transformer__in=gone).delete()
    if kept := {unit: state for unit, state in states.items() if state}:
        fetch(
            """INSERT INTO telemetry_senderclock (transformer_id, state) SELECT * FROM unnest(%b::int[], %b::bytea[])
            ON CONFLICT (transformer_id) DO UPDATE SET state = excluded.state""",
            *(np.fromiter(kept, np.int64), list(kept.values())),
        )


def _can_stand(old: Run | None, new: Run | None, now: int) -> bool:
    """While a sender gains on the present, the next message's gain on the saved state includes this one's."""
    if not (old and new and new.rushed == now and now - old.rushed < SAVE_RUSH_EVERY):
        return old == new
    return old.is_catching_up(now) or not (new.is_catching_up(now) or old.error or old.channels != new.channels)
