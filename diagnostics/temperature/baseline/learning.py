"""Decides when a baseline is fitted, what it is fitted on, and when it starts afresh.

It is refitted hourly at first and then daily, from sound readings only. It stops after a year, by when it has met every
season, because a slow fault would come in with any later change.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from diagnostics.series import DAWN, DAY, HOUR, MINUTE, YEAR
from diagnostics.temperature import parameters as p
from diagnostics.temperature.baseline import fit, model
from diagnostics.temperature.faults.reports import withdraw
from diagnostics.temperature.inputs import ambient
from diagnostics.temperature.inputs.drivers import AIR_TERMS, SLOW
from diagnostics.temperature.sensors import CURRENT, DROPOUT, MISSING, SOUND
from diagnostics.temperature.state import (
    LOAD_SIGNAL,
    LOSSES,
    TERMS,
    WHOLE_UNIT,
    Baseline,
    Core,
    Episode,
    Parts,
    Sensors,
)
from diagnostics.unit import Unit

GONE = 2 * DAY  # a signal that has been useless this long no longer holds up learning
REMOVED = 14 * DAY  # and without its load or ambient for this long, even a mature baseline is learned again


@dataclass
class Learner:
    started: int
    next_review: int
    learning: bool = True
    peak_load: float = 0.0  # when it became mature
    review_at: int | None = None  # the time of day

    def stated_end(self, unit: Unit) -> int | None:
        """The end of the learning period that the user chose, if this baseline began inside it."""
        inside = unit.learn_until is not None and (unit.learn_from or self.started) <= self.started < unit.learn_until
        return unit.learn_until if inside else None

    def due(self, unit: Unit) -> int:
        """When the next review is."""
        due = self.next_review
        if unit.learn_from is not None and self.started < unit.learn_from < due:
            due = unit.learn_from
        return min(due, end) if self.learning and (end := self.stated_end(unit)) is not None else due


def begin(time: int) -> Learner:
    """A baseline that starts at `time`, in microseconds."""
    return Learner(time, (time // HOUR + 1) * HOUR)


def never_healthy(core: Core, sensors: Sensors) -> bool:
    """Whether its phases parted before enough was learned to be sure that they were ever sound."""
    young = core.baseline.learning and core.baseline.hours < p.LEARNING
    return bool(young) and any(one.episode.open and not np.isnan(one.episode.peaks[0]) for one in sensors)


def review(learner: Learner, unit: Unit, time: int, memory: Parts) -> Learner:
    """Close the period that ends before `time`. Returns a fresh learner if the baseline starts again."""
    core, sensors = memory.core, memory.sensors
    baseline, newest = core.baseline, int(core.feed.time)
    troubled = any(one.overheated for one in sensors)
    usable = [bool(newest - one.usable_at < GONE) for one in sensors]
    inputs = [(core.air.used, newest - core.air.known_at), (core.load.used, newest - core.load.known_at)]
    changed = any(age > (GONE if learner.learning else REMOVED) if used else age < GONE for used, age in inputs)
    joined = any(is_usable and not one.member for is_usable, one in zip(usable, sensors, strict=True))
    outgrown = 0 < learner.peak_load < p.STANDBY * _lasting_load(core)
    if unit.learn_from is not None and learner.started < unit.learn_from <= time:
        _withdraw_findings(core, sensors)
        learner = _restart(memory, time, usable)
    elif never_healthy(core, sensors):  # whatever was learned so far is the fault itself
        learner = _restart(memory, time, usable)
        learner.next_review = _tomorrow(learner, time, memory)
        return learner
    elif core.new_cooling or (not troubled and (changed or outgrown or (joined and learner.learning))):
        learner = _restart(memory, time, usable)
    elif (
        joined
        and not troubled
        and any(is_usable and not one.fitted for is_usable, one in zip(usable, sensors, strict=True))
    ):
        _restart_sums(memory, usable)  # the others keep their weights until these sums are as good
    else:
        for is_usable, one in zip(usable, sensors, strict=True):
            one.member &= is_usable or not learner.learning
        _refit(learner, unit, time, memory, troubled)
        if learner.learning and (end := learner.stated_end(unit)) is not None and time >= end:
            learner = _restart(memory, time, usable)
    core.new_cooling = False
    if any(usable) and (time - learner.started < 2 * DAY or baseline.hours < 2):
        learner.next_review = (time // HOUR + 1) * HOUR
    else:
        learner.next_review = _tomorrow(learner, time, memory)
    return learner


def _tomorrow(learner: Learner, time: int, memory: Parts) -> int:
    """At a time of day drawn from the unit's own readings, so that a fleet's reviews do not all fall together."""
    if learner.review_at is None:
        learner.review_at = zlib.crc32(np.nan_to_num(memory.window).round(1).tobytes()) % 1440 * MINUTE
    return time + DAY - (time - learner.review_at) % DAY


def _lasting_load(core: Core) -> float:
    return max(core.load.peak, np.nan_to_num(core.lags[LOAD_SIGNAL, SLOW]))


def _refit(learner: Learner, unit: Unit, time: int, memory: Parts, troubled: bool) -> None:
    core, sensors, baseline = memory.core, memory.sensors, memory.core.baseline
    end, was_learning = learner.stated_end(unit), learner.learning
    ending = learner.learning and end is not None and time >= end
    mature = ending or (baseline.hours >= p.LEARNING and (end is None or not learner.learning))
    chosen = [place for place, one in enumerate(sensors) if one.member and (mature or not one.mature)]
    if baseline.closed or baseline.hours < 2 or not chosen or (troubled and not ending):
        return
    row = memory.trail[core.trail_place, :TERMS].astype(float)
    before = [model.expected(core, one, row) for one in sensors]
    fit.fit(core, sensors, memory.moments, chosen, mature and learner.learning)
    for one in (sensors[place] for place in chosen if not sensors[place].mature):
        one.first_weights[:] = one.weights
    if not learner.learning:
        fit.restrain(core, sensors, memory.trail[-1, :TERMS] / max(memory.trail[-1, 0], 1e-9), chosen)
    for one, old in zip(sensors, before, strict=True):  # so that the next step is not the baseline's own
        shift = model.expected(core, one, row) - old
        one.expected, one.residual = one.expected + shift, one.residual - shift
    unseen_unbalance = core.inputs[CURRENT + 1].at == DAWN
    for place, own in zip(chosen, fit.own_scatter(sensors, chosen), strict=True):
        topped_up = max(p.NOISE**2 - own / 2, own * unseen_unbalance, p.NOISE**2 / 4) ** 0.5
        sensors[place].mature = mature
        sensors[place].noise = topped_up if mature else p.LEARNING_NOISE * (2 - min(baseline.hours / p.LEARNING, 1))
    if mature and learner.learning:
        learner.learning, learner.peak_load = False, float(core.load.peak)
    baseline.learning, baseline.closed = learner.learning, ending or (mature and time - learner.started > YEAR)
    # One that has only seen the fans running is out by half its rise when they stop; without load, by all of it.
    rise = sum(memory.moments[TERMS + place] for place in chosen) / len(chosen) / baseline.hours
    baseline.mean_rise = rise
    if was_learning:
        baseline.first_rise, baseline.first_air = rise, memory.moments[AIR_TERMS] / baseline.hours
    unseen = rise * (0.8 if core.air.used and not core.load.used else 0.4)
    baseline.floor = max(p.LEARNING_COMMON_FLOOR, unseen) if learner.learning else p.COMMON_FLOOR


def _restart_sums(memory: Parts, usable: list[bool]) -> None:
    memory.moments[:], memory.trail[:], memory.core.trail_sound[:] = 0, 0, 0
    memory.core.baseline.hours, memory.core.baseline.closed = 0.0, False
    for is_usable, one in zip(usable, memory.sensors, strict=True):
        one.member, one.lags[:] = is_usable, np.nan


def _restart(memory: Parts, time: int, usable: list[bool]) -> Learner:
    core = memory.core
    core["baseline"] = Baseline.blank[0]  # type: ignore[index]
    _restart_sums(memory, usable)
    fit.unlearn(core, memory.sensors, list(range(len(usable))))
    for one in (core.air, core.load):
        one.used = core.feed.time - one.known_at < GONE
    core.load.peak = core.air.drift = 0.0
    return begin(time)


def _withdraw_findings(core: Core, sensors: Sensors) -> None:
    """Departures from a baseline go with it, and those from physics stay. A silent sensor is taken to be removed."""
    episodes: list[Episode] = [core.episodes[WHOLE_UNIT], *(one.episode for one in sensors if one.episode.basis)]
    for episode in episodes:
        episode.changed, episode.open, episode.abnormal_for = episode.open, False, 0.0
    for one in sensors:
        one.switch, core.stage = 0.0, 0
        if one.mode != DROPOUT or one.verdict == MISSING:
            one.mode, one.offset, one.impossible = SOUND, 0.0, False
            withdraw(core, one.track)
        if one.verdict == MISSING and one.track.age > p.STALE:
            one.track.at, one.track.value, one.track.age, one.track.pace = DAWN, np.nan, np.nan, np.nan
    for track in core.inputs:
        if track.fault.type == DROPOUT and np.isnan(track.fault.measured):
            withdraw(core, track)
    if core.air.offset:
        ambient.accept(core)
    if not core.feed.time - core.load.known_at < GONE:
        core.load.source, core.load.ratios[:], core.lags[[LOSSES, LOAD_SIGNAL]] = -1, np.nan, np.nan
    core.load.compared_for = 0.0
