"""Where the signals change, and which window shows each new state.

An inception is a sample that differs from the one a cycle earlier by much more than the samples before it did.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diagnostics.series import Floats
from diagnostics.waveform import parameters as p
from diagnostics.waveform.phasors import CYCLE, HOP, HOPS, TINY, WINDOW, Phasors, between_phases, sequences
from diagnostics.waveform.trace import ThreePhase, Trace

_BLOCK = 4  # samples


@dataclass(frozen=True)
class Event:
    """Positions are in samples of the trace."""

    onset: int  # 0 for the state in which the record opens
    window: int  # the first sample that is classified
    before: int  # the first sample of the cycle that it is compared with
    fades: int  # where the change dies away; the trace's length if it never does
    end: int  # the same, or the next onset if that comes first


def find_events(trace: Trace) -> list[Event]:
    """The opening state, each inception, and each state that crept in between them."""
    onsets = [0, *inceptions(zip((trace.current, trace.voltage), p.LEAST_CHANGE, strict=True))]
    events = []
    for onset, following in zip(onsets, [*onsets[1:], len(trace)], strict=True):
        if len(trace) - onset < WINDOW or (onset == 0 and following < WINDOW):
            continue
        events.append(event_at(trace, onset, following))
        if crept := _creeping_onset(trace, events[-1], following):
            events.append(event_at(trace, crept[0], following, crept[1], events[-1].before))
    return events


def inceptions(watched: Iterable[tuple[ThreePhase, float]]) -> list[int]:
    """The samples at which any of the sets changes by more than its given share of its level."""
    found = [onset for part, least in watched if part.live for onset in _sudden_changes(part, least)]
    merged: list[tuple[int, float]] = []
    for onset, size in sorted(found):
        if merged and onset - merged[-1][0] <= CYCLE:
            merged[-1] = (merged[-1][0], max(size, merged[-1][1]))
        else:
            merged.append((onset, size))
    return sorted(onset for onset, _ in sorted(merged, key=lambda change: -change[1])[: p.MOST_EVENTS])


def _sudden_changes(part: ThreePhase, least: float) -> list[tuple[int, float]]:
    """Each change's first sample, and its size as a share of the record's highest level."""
    change = np.abs(part.samples[:, CYCLE:] - part.samples[:, :-CYCLE]).max(axis=0)
    blocks = change[: len(change) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).mean(axis=1)
    half = CYCLE // _BLOCK // 2
    ahead = sliding_window_view(blocks, half).mean(axis=1)
    behind = sliding_window_view(np.concatenate([np.zeros(2 * half), ahead]), half + 1).max(axis=1)[: len(ahead)]
    level = part.level[np.minimum(np.arange(len(ahead)) * _BLOCK // HOP, len(part.level) - 1)]
    floor = max(
        p.CHANGE_FLOOR * part.level.max(), p.CHANGE_STEPS * part.step, p.CHANGE_OVER_QUIET * np.quantile(ahead, p.QUIET)
    )
    sudden = (ahead > np.maximum(least * level, floor)) & (ahead > p.SUDDEN * behind)
    changes = []
    for block in np.flatnonzero(sudden & ~np.append(False, sudden[:-1])):
        near = change[block * _BLOCK : block * _BLOCK + CYCLE * 3 // 4]
        first = np.argmax(near >= min(max(p.ONSET_SHARE * near.max(), p.SUDDEN * behind[block]), near.max()))
        changes.append((int(CYCLE + block * _BLOCK + first), float(near.max() / part.level.max())))
    return changes


def _sizes(phasors: Phasors) -> Floats:
    """Magnitudes that between them show every kind of fault, and that no drift in frequency disturbs."""
    return np.abs(np.concatenate([phasors, between_phases(phasors), sequences(phasors)[[0, 2]]]))


def _departure(trace: Trace, reference: int, hops: slice, scale_at: slice) -> Floats:
    """How far the track lies from the cycle at hop `reference`, as a share of the level around `scale_at`."""
    departures = []
    for part in (trace.current, trace.voltage):
        scale = max(part.level[reference], part.level[scale_at].max(), p.DEPARTURE_FLOOR * part.level.max()) + TINY
        departures.append(np.abs(_sizes(part.track[:, hops]) - _sizes(part.track[:, [reference]])).max(axis=0) / scale)
    return np.maximum(*departures)


def event_at(trace: Trace, onset: int, following: int, window: int | None = None, before: int | None = None) -> Event:
    """The event that begins at sample `onset` and lasts until `following` at most."""
    if before is None:
        before = max(0, onset - CYCLE - HOP) // HOP * HOP
    fades = _fades(trace, window or onset, before) if onset else following
    end = following if following < fades + CYCLE else fades
    if window is None:
        # A cycle is left for the first transient to pass and for the arc to reach its phases, if the event allows.
        window = onset + int(np.clip(end - onset - WINDOW - HOP, 2, CYCLE)) if onset else 0
    return Event(onset, min(window, len(trace) - WINDOW), before, fades, end)


def _fades(trace: Trace, onset: int, before: int) -> int:
    first = onset // HOP
    early = slice(first, first + HOPS + 1)
    departure = _departure(trace, before // HOP, slice(first, None), early)
    peak = int(departure[: HOPS + 1].argmax())
    faded = departure < p.FADED * departure[peak]
    level = trace.current.level
    if level[early].max() > p.RISEN * level[before // HOP]:  # a rise in current is over when the current has gone
        faded |= level[first:] < p.GONE * level[early].max()
    faded[: peak + 1] = False
    return (first + int(faded.argmax())) * HOP + HOP if faded.any() else len(trace)


def _creeping_onset(trace: Trace, event: Event, following: int) -> tuple[int, int] | None:
    """The onset and window of a state that grew too slowly, or came too soon, to make an inception of its own."""
    shown, hops = event.window // HOP, slice((event.window + WINDOW) // HOP, (following - WINDOW - HOP) // HOP)
    if hops.stop <= hops.start:
        return None
    growth = np.zeros(hops.stop - hops.start)
    for part, rows in ((trace.current, slice(None)), (trace.voltage, slice(6, None))):
        later, scale = (
            _sizes(part.track[:, hops])[rows],
            max(part.level[hops].max(), p.CREEP_FLOOR * part.level.max()) + TINY,
        )
        growth = np.maximum(growth, (later - _sizes(part.track[:, [shown]])[rows]).max(axis=0) / scale)
    if growth.max() < p.CREEP:
        return None
    onset = hops.start + int(np.argmax(growth > p.CREEP_ONSET * growth.max()))
    window = min(hops.start + int(np.argmax(growth > p.CREEP_WINDOW * growth.max())) + 1, hops.stop)
    return onset * HOP, window * HOP
