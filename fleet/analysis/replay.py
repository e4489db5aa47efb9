"""Analyses a unit again from a checkpoint, in short turns, while `series` goes on with its live readings.

Findings are published only once it has caught up, or it would reopen every old alert on its way.
"""

import time
from collections.abc import Callable, Sequence

from diagnostics import codec
from diagnostics.pipeline import Step
from diagnostics.series import DAWN, DAY, DOOM, MINUTE
from fleet.analysis.driver import Span
from fleet.analysis.memory import Memory, checkpoint, decode, drop_checkpoints, recall
from fleet.analysis.models import Checkpoint, Progress, Replay, replayed
from fleet.analysis.results import Estimates, Standing, publish, reassess, store_progress, stored_findings
from fleet.analysis.series import REACH
from fleet.analysis.subjects import Subject, give_up, readings_of, sisters_of, subjects_of, with_site_ambient
from fleet.changes.models import Due
from fleet.formats.records import to_series
from fleet.telemetry import points as pts
from fleet.telemetry.channels import channel_names
from fleet.telemetry.reading import stored_span, windows
from fleet.telemetry.retention import expired_before
from fleet.telemetry.store import ESTIMATED, MEASURED

TURN = 0.25  # seconds, after which the worker commits and looks again at what is due
HISTORY_SHARE = 0.25  # of a reading window, which takes about a turn to analyse
# A change behind a replay starts it again, lest it publish what no longer holds. After so many, it finishes first.
MOST_RESTARTS = 3
WARM_UP, WARM_UP_STEP = 30 * DAY, 10 * MINUTE  # a baseline takes three weeks to learn


def analyse(batch: Sequence[Span]) -> set[int]:
    """Returns the units that are not finished, whose marks stay and show how long they have waited."""
    return _in_turn(batch, _replay)


def warm_up(batch: Sequence[Span]) -> set[int]:
    """Give units that have no state a provisional baseline, since whole histories can take a large fleet days."""
    return _in_turn(batch, _warm_up)


def _in_turn(batch: Sequence[Span], work: Callable[[Subject, int, float], bool]) -> set[int]:
    deadline, left = time.monotonic() + TURN, {span.unit for span in batch}
    subjects = subjects_of(left)
    for unit, _, stop in batch:
        if unit not in subjects or work(subjects[unit], stop, deadline):
            left.remove(unit)
        if time.monotonic() > deadline:
            break
    return left


def _replay(subject: Subject, stop: int, deadline: float) -> bool:
    """Returns whether nothing is left to do."""
    unit, due = subject.id, Due.objects.filter(topic="replay", transformer_id=subject.id)
    marks = {key: DAWN if since is None else since for key, since in due.values_list("id", "since")}
    subject, replay, memory = _resume(subject, marks)
    # It rests short of the newest readings, where late ones need a checkpoint before them.
    for _, end in windows(unit, memory.time + 1, stop - REACH, HISTORY_SHARE):
        memory, _ = _through(subject, memory, end, replay.after)
        if end < stop - REACH and time.monotonic() > deadline:
            replay.time, replay.state = memory.time, codec.encode(memory)
            replay.save()
            return False

    drop_checkpoints({unit: (memory.time + 1, DOOM)})
    Checkpoint.objects.filter(transformer_id=unit, provisional=True).delete()
    ESTIMATED.erase(unit, max(memory.time, replay.after) + 1, DOOM)
    memory, step = _through(subject, memory, stop, replay.after)
    memory.findings = [one for one in memory.findings if one.cleared is None or one.cleared > replay.after]
    publish(subject, memory, stored_findings({unit: replay.after})[unit], replay.after, figures=True)
    reassess([unit])
    replayed.send(Replay, unit=unit)

    is_done = marks.keys() <= set(replay.marks)
    store_progress({unit: Standing(memory, step.status if step else None, not is_done, None)})
    Progress.objects.filter(transformer_id=unit).exclude(inherited=None).update(inherited=None)
    Replay.objects.filter(transformer_id=unit).delete()
    due.filter(id__in=replay.marks).delete()
    return is_done


def _resume(subject: Subject, marks: dict[int, int]) -> tuple[Subject, Replay, Memory]:
    """The replay that is under way, or a new one. `marks` gives each one's earliest change."""
    unit, restarts = subject.id, 0
    if replay := Replay.objects.filter(transformer_id=unit).first():
        memory, restarts = decode(replay.state), replay.restarts + 1
        behind = {key for key, since in marks.items() if since <= replay.time} - set(replay.marks)
        if memory and not memory.is_outdated(subject.unit) and not (behind and restarts <= MOST_RESTARTS):
            replay.marks = sorted(marks.keys() - behind)
            return subject, replay, memory
    since = min(marks.values(), default=DOOM)
    saved = recall({unit: since}, provisional=False)
    if unit in saved and saved[unit] is None:
        give_up([unit])
    if (memory := saved.get(unit)) and not memory.is_outdated(subject.unit):
        after = memory.time
    else:  # what an earlier release concluded about unchanged readings stays as it is
        memory, after = Memory(), DAWN if memory else max(DAWN, since - 1)
    replay = Replay(transformer_id=unit, after=max(after, expired_before()), marks=sorted(marks), restarts=restarts)
    return subjects_of([unit])[unit], replay, memory


def _through(subject: Subject, memory: Memory, stop: int, after: int) -> tuple[Memory, Step | None]:
    """Carry it up to `stop`, and replace the checkpoints on the way, and the estimates that are later than `after`."""
    unit, start, estimates = subject.id, memory.time + 1, Estimates()
    readings = readings_of({unit: (start, stop)}, {unit: subject})[unit]
    sisters = sisters_of({unit: memory}, {unit: subject}).get(unit, ())
    memory, step = memory.advanced(*readings, stop - 1, sisters)
    if step and stop > after + 1:
        ESTIMATED.erase(unit, max(start, after + 1), stop)
        new = step.estimates if start > after else step.estimates.between(after + 1, DOOM)
        memory.drawn = estimates.add(unit, new, memory.drawn)
        estimates.store()
    drop_checkpoints({unit: (start, stop)})
    checkpoint([(unit, memory)])
    return memory, step


def _warm_up(subject: Subject, stop: int, deadline: float) -> bool:
    unit, start, end = subject.id, stop - WARM_UP, stop - REACH
    stored = stored_span(unit)
    if not (subject.catching_up and stored) or (subject.replayed or DAWN) > start:
        return True
    parts = (MEASURED.read({unit: span}) for span in windows(unit, start, end, scale=5))
    points = pts.join(pts.NONE, *(part[pts.starts(part.sensor, part.time // WARM_UP_STEP)] for part in parts))
    memory = Memory(provisional_since=end if subject.inherited is None else subject.inherited + 1)
    series = to_series(points.time, points.channel, points.value, channel_names())
    memory, _ = memory.advanced(*with_site_ambient({unit: series}, {unit: subject})[unit], end - 1, ())
    Checkpoint.objects.filter(transformer_id=unit, provisional=True).delete()
    checkpoint([(unit, memory)])
    Progress.objects.filter(transformer_id=unit).update(holder=None)
    return True
