"""Follows channels that report at different rates, and finds gaps and frozen feeds.

Historians stamp each channel of a scan with its own time, and many keep a value only when it has moved by a deadband.
So a reading that is missing has to be told from one that is about to come, or that was not sent for want of a change.
"""

from math import inf, isnan, log, nan

from diagnostics.compiled import either, higher, kernel, lower
from diagnostics.series import DAWN, DAY, HOUR, Floats
from diagnostics.temperature import parameters as p
from diagnostics.temperature.sensors import CURRENT, ENERGISED, FANS, OTHER, SITE, SOUND, TRACKS, VOLTAGE
from diagnostics.temperature.state import Core, Sensors, Track


@kernel
def read(core: Core, sensors: Sensors, time: int, values: Floats) -> bool:
    """Take in a row of inputs, then sensors. Returns whether it is to be judged: it is neither empty nor frozen."""
    feed, empty = core.feed, True
    for column in range(len(values)):
        empty &= column == SITE or isnan(values[column])
    if empty:
        return False
    gap, usual, known, lively, rarity, changed = (time - feed.time) / HOUR, nan, 0, 0, 0.0, False
    for column in range(len(values)):
        track = core.inputs[column] if column < TRACKS else sensors[column - TRACKS].track
        if track.at == DAWN and isnan(values[column]):
            continue
        _take(track, time, values[column], gap, column in (FANS, ENERGISED), feed.idle)
        if column != SITE:
            usual = lower(usual, track.pace * 1.0 if column != VOLTAGE else nan)  # that one holds all phases
            if track.fresh or (time - track.at) / HOUR < 2 * track.period:  # a silent channel repeats nothing
                known, changed = known + 1, changed or track.changed == time
                if track.fault.type == SOUND and column not in (FANS, ENERGISED):
                    lively += (CURRENT <= column < CURRENT + 3 or OTHER <= column < TRACKS) and _has_three_digits(
                        track.value
                    )
                    rarity -= log(max(track.repeat_rate, 0.01)) * (track.fresh and track.value != 0)
    if gap > max(6 * usual, p.REPORTED_GAP) and not isnan(usual):
        feed.gap_from, core.news = feed.time, True
    if changed or known < 2:
        feed.changed, feed.repeats = time, 0
    elif not gap < p.EARLY * usual:
        feed.repeats += 1
    frozen = feed.repeats >= 3 and (time - feed.changed) / HOUR >= (p.FROZEN_LIVELY if lively > 1 else p.FROZEN_QUIET)
    core.news |= frozen != feed.frozen
    feed.time, feed.elapsed, feed.frozen, feed.idle = (
        time,
        gap,
        frozen,
        feed.repeats > 1 and (lively > 1 or feed.repeats * rarity > p.FAULT),
    )
    feed.alone = known < 2
    feed.resumed = False
    if not frozen and not feed.idle:
        feed.resumed = (time - feed.live) / HOUR > higher(2.5 * usual, 0.25)
        feed.elapsed, feed.live = (time - feed.live) / HOUR if feed.resumed else gap, time
    if feed.resumed or frozen:
        feed.broken = True
        for column in range(len(values)):
            track = core.inputs[column] if column < TRACKS else sensors[column - TRACKS].track
            if track.fault.type == SOUND:
                track.changed, track.repeats = time, 0
    return not frozen


@kernel
def _take(track: Track, time: int, value: float, gap: float, is_state: bool, idle: bool) -> None:
    track.fresh, since = not isnan(value), (time - track.at) / HOUR
    if track.fresh:
        change = abs(value - track.value)
        if track.at != DAWN:
            _note_pause(track, since, gap, change)
        if change == 0:
            track.repeats += 1
        else:
            track.held = (time - track.changed) / HOUR
            if track.fault.type == SOUND and track.at != DAWN and track.value != 0 and not idle:
                track.longest = max(track.longest, (track.at - track.changed) / HOUR)
                runs = min(track.repeats, 50)  # a run counts when it is over, so that it cannot excuse itself
                track.repeat_rate += (runs - (runs + 1) * track.repeat_rate) / (100 + runs)
            track.resolution = lower(track.resolution * 1.02, change)  # it forgets values that filled a gap
            track.previous, track.changed, track.repeats = track.value, time, 0
        track.value, track.at, since = value, time, 0.0
    quiet = since > 0 and (track.on_change or track.skipped > p.ON_CHANGE)
    quiet &= is_state or (since <= p.LONGEST_QUIET and track.period <= 6)  # slower ones are someone's rounds
    track.age, track.pace = (0.0, p.SETTLED) if quiet else (since, track.period * 1.0)


@kernel
def _note_pause(track: Track, interval: float, gap: float, change: float) -> None:
    """Readings lost at random are little evidence of a deadband, because the value moves on meanwhile."""
    skipped = -1.0 if change == 0 and interval <= gap else 0.0
    if interval > 1.5 * track.interval and interval > gap and change <= 1.25 * abs(track.value - track.previous):
        skipped = min(interval / track.interval, 8.0) - 1
    track.skipped += (skipped - track.skipped) / 100
    track.on_change = track.skipped > (0.2 if track.on_change else 1.5) * p.ON_CHANGE
    track.period, track.interval = lower(interval, track.interval * 1.0), interval


@kernel
def _has_three_digits(value: float) -> bool:
    """A current of 7.0 A can well repeat for an hour, and so shows nothing."""
    size = abs(value) * (1 if abs(value) >= 10 else 10)
    return size >= 100 or abs(size - round(size)) > 1e-5


@kernel
def is_late(track: Track) -> bool:
    """Whether a reading that its habits promise has not come."""
    return isnan(track.value) or track.age > 1.5 * track.pace


@kernel
def is_overdue(track: Track) -> bool:
    """Whether a temperature's last reading no longer stands for it."""
    return isnan(track.value) or (track.age > 0 and track.age >= 0.99 * track.pace) or track.age > p.STALE


@kernel
def is_silent(track: Track, hours: float) -> bool:
    """Whether it has sent nothing for that long, and for longer than its habits explain."""
    patience = 4 * (1 + 3 * max(track.skipped, 0.0) / p.ON_CHANGE)  # it may have a deadband that seldom shows
    return track.age >= max(hours, patience * either(track.pace * 1.0, inf))


@kernel
def surprise(track: Track, time: int) -> float:
    """How unlikely its present run of equal readings is, as a negative logarithm. 0 for a run such as it has had."""
    unusual = (time - track.changed) / HOUR > 1.5 * track.longest
    return -log(max(track.repeat_rate, 0.01)) * track.repeats if unusual else 0.0


@kernel
def scan_is_due(core: Core, sensors: Sensors) -> bool:
    """Whether the row brings temperatures to judge. A scan spread over several rows is judged once, at its last."""
    feed, fastest = core.feed, nan
    for one in sensors:
        fastest = lower(fastest, one.track.pace * 1.0)
        if one.track.age == 0 and feed.elapsed < p.EARLY * one.track.pace:
            feed.scattered = feed.time
    due = False
    for one in sensors:
        age, pace = one.track.age, one.track.pace
        if pace - p.EARLY * fastest < age < pace + p.LATE * fastest and feed.time - feed.scattered < DAY:
            return False
        # Rows that bring only load or ambient wait for the next temperature, unless that would take too long.
        due |= age == 0 or age >= 0.99 * pace or (age > p.STALE and either(fastest, 24.0) > p.SLOWEST_LEARNED)
    return due and not feed.idle
