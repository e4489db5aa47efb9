"""Runs each unit's new readings through the pipeline. Changes far back are handed to `replay`.

The worker keeps each unit's newest state in memory, and saves it only hourly and when a finding changes. After a
restart it goes on from the checkpoint, and comes to the findings that are already stored.
"""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from diagnostics.pipeline import Step
from diagnostics.series import DAWN, DOOM, HOUR, MINUTE, Series
from diagnostics.status import Profile
from fleet.analysis.driver import Span
from fleet.analysis.memory import VERSION, Memory, checkpoint, drop_checkpoints, forget, recall
from fleet.analysis.neighbours import dependants
from fleet.analysis.results import Estimates, Standing, outline, period, publish, store_progress, stored_findings
from fleet.analysis.shares import ALL, Member, Share
from fleet.analysis.subjects import Readings, Subject, give_up, is_large_fleet, readings_of, sisters_of, subjects_of
from fleet.changes.due import mark_due, mark_replay
from fleet.changes.sql import fetch
from fleet.telemetry.store import ESTIMATED

REACH = 6 * HOUR  # a change further back than this from the newest reading is history
MOST_READ = 100 * HOUR  # of all units' readings together, in one turn
CHECKPOINT_EVERY = HOUR
# In a large fleet, for a unit's status and the figures in its findings. A critical finding's are always current.
SHOWN_EVERY = 5 * MINUTE
LATENESS_KEPT = 0.98  # from one late arrival to the next


@dataclass(slots=True)
class Held:
    """A unit's states in this process. They count only while its Progress names the same holder."""

    holder: int
    newest: Memory
    settled: Memory | None = None  # for a unit with a late channel: from before the rows that are still incomplete
    lateness: int = 0
    shown: int | None = None  # the period in which its status was last stored


@dataclass(slots=True)
class Turn:
    subject: Subject
    span: Span
    held: Held | None
    is_history: bool
    base: Memory | None = None  # from which it goes on; None if it leaves all to a replay
    is_rewound: bool = False  # so what was stored after the base may not hold


_held: dict[int, Held] = {}
_member, _share = Member(), ALL


def own_share() -> Share:
    """This process's. The states of units that have passed to another are let go."""
    global _share
    if (share := _member.share()) != _share:
        _share = share
        for unit in [unit for unit in _held if not share.has(unit)]:
            del _held[unit]
    return share


def analyse(batch: Sequence[Span]) -> set[int]:
    """Returns the units that there was no time for, which keep their place in the queue."""
    taken = _within_budget(batch)
    subjects = subjects_of([span.unit for span in taken])
    turns = [_turn(subjects[span.unit], span) for span in taken if span.unit in subjects]
    _choose_bases(turns)
    replays = _hand_over(turns)
    _go_on([turn for turn in turns if turn.base], subjects, replays)
    return {span.unit for span in batch[len(taken) :]}


def _within_budget(batch: Sequence[Span]) -> Sequence[Span]:
    hours = [
        (stop - since if 0 < stop - since <= REACH else 0) + (0 if unit in _held else CHECKPOINT_EVERY // 2)
        for unit, since, stop in batch
    ]
    return batch[: int(np.cumsum(hours).searchsorted(MOST_READ)) + 1]


def _turn(subject: Subject, span: Span) -> Turn:
    held = _held.pop(subject.id, None)  # until the turn has succeeded
    if held and held.holder != subject.holder:
        held = None
    is_history = span.since == DAWN or max(span.stop, subject.time or DAWN) - span.since > REACH
    return Turn(subject, span, held, is_history)


def _choose_bases(turns: Sequence[Turn]) -> None:
    """The latest state from before the change. For a change in history it is the newest, which the replay replaces."""
    wanted = {}
    for turn in turns:
        held, before = turn.held, DOOM if turn.is_history else turn.span.since
        if held and held.newest.time < before:
            turn.base = held.newest
            continue
        turn.is_rewound = True
        if held and held.settled and held.settled.time < before:
            turn.base = held.settled
        elif turn.subject.time is None:
            turn.base = None if turn.is_history else Memory()
        else:
            wanted[turn.subject.id] = before
    saved = recall(wanted)
    give_up([unit for unit, memory in saved.items() if memory is None])
    for turn in turns:
        turn.base = turn.base or saved.get(turn.subject.id)
        if turn.base and turn.base.is_outdated(turn.subject.unit):
            turn.span, turn.is_history = turn.span._replace(since=DAWN), True
    forget([turn.subject.id for turn in turns if turn.span.since == DAWN])


def _hand_over(turns: Sequence[Turn]) -> dict[int, int]:
    """Ask for the replays that are needed, and return them.

    A unit that cannot get to its new readings cheaply waits for its replay once. If more readings come first, it goes
    on provisionally: from the state that it has, or else from none.
    """
    replays, cold = {}, []
    for turn in turns:
        subject, (unit, since, stop) = turn.subject, turn.span
        if since == DAWN:  # the nameplate has changed
            turn.base = None
        if turn.is_history or not turn.base or (subject.replayed is not None and since <= subject.replayed):
            replays[unit] = min(since, stop)
        elif not subject.catching_up:
            continue
        if turn.base and stop - turn.base.time <= (REACH if turn.is_history else 2 * REACH):
            continue
        if not subject.catching_up or since == DAWN:
            turn.base = None
            continue
        start, base = min(stop, max(since, stop - REACH)), turn.base or Memory()
        cold += [unit] * (base.state is None)
        turn.base = replace(base, time=start - 1, provisional_since=base.provisional_since or start)
    if replays:
        fetch(
            """INSERT INTO analysis_progress (transformer_id, time, version, catching_up)
            SELECT unnest(%b::int[]), %s, %s, true ON CONFLICT (transformer_id) DO UPDATE SET catching_up = true
            WHERE NOT analysis_progress.catching_up""",
            *(list(replays), DAWN, VERSION),
        )
        mark_replay(replays)
        changed = {one.span.unit: one.span.since for one in turns if one.is_history and one.span.since > DAWN}
        mark_due("replay", dependants(changed))
    if waiting := [turn.span.unit for turn in turns if not turn.base]:  # another worker's state would miss this change
        fetch("UPDATE analysis_progress SET holder = NULL WHERE transformer_id = ANY(%b::int[])", waiting)
    mark_due("warm_up", cold)
    return replays


def _go_on(turns: Sequence[Turn], subjects: Mapping[int, Subject], replays: Mapping[int, int]) -> None:
    bases = {turn.subject.id: turn.base.resumed() for turn in turns if turn.base}
    readings = readings_of({turn.span.unit: _unread(turn, bases[turn.span.unit]) for turn in turns}, subjects)
    sisters, estimates = sisters_of(bases, subjects), Estimates()
    rewound = {turn.subject.id: bases[turn.subject.id].time for turn in turns if turn.is_rewound}
    drop_checkpoints({turn.span.unit: (turn.span.since, DOOM) for turn in turns if _is_late(turn)})
    if stale := {unit: time + 1 for unit, time in rewound.items() if bases[unit].provisional_since is None}:
        ESTIMATED.erase_from(stale)

    saved: list[tuple[int, Memory]] = []
    advanced, doubted, is_small = [], dict(rewound), not is_large_fleet()
    for turn in turns:
        unit = turn.subject.id
        held, step = _advance(turn, bases[unit], readings[unit], sisters.get(unit, ()), estimates, saved)
        findings, now = held.newest.findings, period(unit, held.newest.time, SHOWN_EVERY)
        shown = is_small or held.shown != now or any(finding.severity == "critical" for finding in findings)
        if findings and (shown or outline(findings) != outline(bases[unit].findings)):
            doubted[unit] = bases[unit].time
        # What a state in memory makes of new readings is news, however old the finding that it changes.
        subject = turn.subject._replace(inherited=None) if turn.held and turn.subject.inherited else turn.subject
        advanced.append((subject, held, step if shown or unit in doubted else None, shown, now))

    stored, standings = stored_findings(doubted), {}
    for subject, held, step, shown, now in advanced:
        unit = subject.id
        is_changed = unit in doubted and publish(subject, held.newest, stored[unit], rewound.get(unit), shown)
        if is_changed or _is_unsaved(unit, held.newest, held.lateness + bool(held.settled)):
            _save(unit, held.newest, saved)
        if is_changed or shown:
            held.shown, catching_up = now, bool(subject.catching_up) or unit in replays
            standings[unit] = Standing(held.newest, step.status if step else None, catching_up, held.holder)
    checkpoint(saved)
    store_progress(standings)
    estimates.store()
    _held.update((subject.id, held) for subject, held, *_ in advanced)


def _unread(turn: Turn, base: Memory) -> tuple[int, int]:
    """The span of the readings that it has yet to see. A state in memory has seen all that have no mark."""
    is_current = not (turn.is_rewound or turn.is_history)
    return max(base.time + 1, turn.span.since if is_current else DAWN), turn.span.stop


def _is_late(turn: Turn) -> bool:
    return turn.is_rewound and not turn.is_history


def _advance(
    turn: Turn,
    memory: Memory,
    readings: Readings,
    sisters: Sequence[Profile],
    estimates: Estimates,
    saved: list[tuple[int, Memory]],
) -> tuple[Held, Step | None]:
    """After late data it stops on the way, at a point which the next late data should not reach."""
    subject, (unit, since, stop) = turn.subject, turn.span
    held, series = turn.held or Held(secrets.randbits(63), memory), readings.series

    def through(memory: Memory, series: Series, until: int) -> tuple[Memory, Step | None]:
        memory, step = memory.advanced(readings.unit, series, until, sisters)
        if step and memory.provisional_since is None:
            memory.drawn = estimates.add(unit, step.estimates, memory.drawn)
        return memory, step

    late_by = (held.newest.time if turn.held else subject.time or DAWN) - since
    if _is_late(turn) and late_by >= 0:
        held.lateness = max(late_by, int(LATENESS_KEPT * held.lateness))
        cut = stop - 1 - held.lateness
        if len(early := series.between(DAWN, cut)):
            memory, _ = through(memory, early, cut - 1)
            series = series[len(early) :]
            if _is_unsaved(unit, memory):
                _save(unit, memory, saved)
        held.settled = memory
    elif held.settled and (turn.is_rewound or stop - held.settled.time > REACH):
        held.settled, held.lateness = None, 0
    held.newest, step = through(memory, series, stop - 1)
    return held, step


def _is_unsaved(unit: int, memory: Memory, grace: int = 0) -> bool:
    """With a late channel, `grace` leaves it to the settled state, whose checkpoint will last."""
    return period(unit, memory.time - grace, CHECKPOINT_EVERY) > period(unit, memory.checkpointed, CHECKPOINT_EVERY)


def _save(unit: int, memory: Memory, saved: list[tuple[int, Memory]]) -> None:
    memory.checkpointed = memory.time
    saved.append((unit, memory))
