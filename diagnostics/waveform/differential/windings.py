"""The currents of all a transformer's windings on one grid, cut into episodes that each begin with an inception."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform.differential import parameters as p
from diagnostics.waveform.events import inceptions
from diagnostics.waveform.phasors import CYCLE, HOP, TINY, TURN, WINDOW, Phasors, cycles, distortion
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.trace import Choice, ThreePhase, on_grid, rotation, three_phase


@dataclass(frozen=True)
class Episode:
    """Windings run along axis 0. Each is in its own units, and all rotate A-B-C."""

    start: float  # s
    frequency: float
    currents: Floats  # winding, phase, sample
    before: Floats  # the cycle before, in step with the first
    load: Floats  # the latest cycle of load before that, likewise
    noise: Floats  # RMS, for each winding
    swapped: bool  # the record rotates A-C-B

    @cached_property
    def change(self) -> Floats:
        """The superimposed currents: what the event adds to those before it."""
        return self.currents - self.before[..., np.arange(self.currents.shape[-1]) % CYCLE]


def space_vector(currents: Floats) -> Phasors:
    """Three phases (axis -2) as one complex signal, without their zero sequence. A vector group only turns it."""
    return TURN @ currents * (2 / 3)


def phases_of(vector: Phasors) -> Floats:
    """The three phases (axis -2) of a space vector."""
    return (vector[..., None, :] * TURN.conj()[:, None]).real


def episodes(recording: Recording, windings: Sequence[Choice]) -> Iterator[Episode]:
    """The record's episodes in order, but for those too short to be judged."""
    indexes = [index for winding in windings for index in winding.values()]
    for start, frequency, signals, steps in on_grid(recording, indexes):
        rows = dict(zip(indexes, zip(signals, steps, strict=True), strict=True))
        parts = [
            three_phase("current", {role: rows[index] for role, index in winding.items()}, signals.shape[1], [])
            for winding in windings
        ]
        # A simulation leaves a trace of current in an open winding, which a free ratio could make as large as it likes.
        least = p.RESIDUE * max(np.abs(part.samples).max() for part in parts)
        parts = [part if np.abs(part.samples).max() > least else ThreePhase(0 * part.samples) for part in parts]
        if swapped := sum(map(rotation, parts)) < p.SWAPPED:
            parts = [replace(part, samples=part.samples[[0, 2, 1]]) for part in parts]
        if (lead_in := _lead_in(np.array([part.samples for part in parts]))) is not None:
            parts = [
                replace(part, samples=np.hstack([own, part.samples])) for part, own in zip(parts, lead_in, strict=True)
            ]
            start -= lead_in.shape[-1] / (CYCLE * frequency)
        currents = np.array([_without_offset(part.samples) for part in parts])
        found = inceptions((part, p.LEAST_CHANGE) for part in parts)
        noise = np.array([_noise(own) for own in currents])
        onsets = _beginnings(currents, noise, found)
        for onset, following in zip(onsets, [*onsets[1:], currents.shape[-1]], strict=False):
            if following - onset >= WINDOW:
                calm = [
                    at for at in (*found, onset) if CYCLE <= at <= onset and _is_load(currents[..., _cycle_before(at)])
                ]
                yield Episode(
                    start + onset / (CYCLE * frequency),
                    frequency,
                    currents[..., onset : min(following, onset + p.LONGEST * CYCLE)],
                    currents[..., _cycle_before(onset, onset)],
                    currents[..., _cycle_before(max(calm, default=onset), onset)],
                    noise,
                    swapped,
                )


def _lead_in(currents: Floats) -> Floats | None:
    """Two cycles to go before a record whose event begins too early for a cycle of load to be compared with it.

    They carry on backwards from the balanced load, or the silence, with which the record opens. None if it needs no
    lead-in, or opens in mid-event.
    """
    first, turns = currents[..., : CYCLE + HOP], np.exp(2j * np.pi * np.arange(CYCLE + HOP) / CYCLE)
    opening = space_vector(first) / turns
    peaks = np.abs(currents[..., : 3 * CYCLE]).max(axis=(1, 2)) + TINY
    strays = (np.abs(opening - opening[:, :1]) + np.abs(first.mean(axis=1))) / peaks[:, None]
    flowing = peaks > p.FLOWING * np.array([_noise(own) for own in currents])
    rises = flowing & (np.abs(first[..., 0]).max(axis=1) < p.OPENS_LOW * peaks) & (strays.max(axis=1) > p.EARLY_CHANGE)
    if not rises.any():
        return None
    sizes = np.abs(opening[rises, :1]) / peaks[rises, None]
    calm = int(np.argmax((strays[rises] > np.minimum(p.BEGUN, p.FAINT + p.STEADY_LOAD * sizes)).any(axis=0)))
    if calm < p.LEAST_LEAD and sizes.max() > p.BEGUN:
        return None
    calm = max(1, calm - 2)  # resampling blurs the inception
    return np.tile(phases_of(opening[:, :calm].mean(axis=1, keepdims=True) * turns[:CYCLE]), 2)


def _cycle_before(onset: int, in_step_with: int = 0) -> np.ndarray:
    """The samples of a cycle that ends a little before the onset, if the record allows."""
    first = max(onset - CYCLE - HOP // 2, 0)
    return first + (np.arange(CYCLE) + in_step_with - first) % CYCLE


def _without_offset(currents: Floats) -> Floats:
    """An input's own offset is small; anything larger is current."""
    most = p.INPUT_OFFSET * np.abs(currents).max()
    return currents - currents[:, :CYCLE].mean(axis=1, keepdims=True).clip(-most, most)


def _noise(currents: Floats) -> float:
    """From the two cycles that are most alike or, where no two are, from the cleanest."""
    whole = cycles(currents)
    repeated = np.sqrt(np.quantile((np.diff(whole, axis=1) ** 2).mean(axis=(0, 2)), p.MOST_ALIKE) / 2)
    return float(min(repeated, distortion(whole).mean(axis=0).min()))


def _is_load(cycle: Floats) -> bool:
    """Balanced and sinusoidal in most windings, or absent."""
    vector = space_vector(cycle)
    turning = np.abs(np.fft.fft(vector)[:, 1] / CYCLE) ** 2
    shares = turning / (vector.var(axis=1) + TINY**2)
    return bool((shares > p.LOAD_SHARE).sum() >= min(2, (shares > p.NOISE_SHARE).sum()))


def _beginnings(currents: Floats, noise: Floats, onsets: list[int]) -> list[int]:
    """The inceptions that begin an episode."""
    scale = np.abs(currents).max(axis=(1, 2))[:, None] + TINY
    changes = np.abs(currents[..., CYCLE:] - currents[..., :-CYCLE]).max(axis=1)
    change = np.append(np.zeros(CYCLE), (changes / scale).mean(axis=0))
    kept: list[tuple[int, float]] = []
    for onset in onsets:
        # A ripple just before the event is not its beginning.
        near = change[onset : onset + WINDOW]
        onset += int(np.argmax(near > p.BEGUN * near.max() + p.CLEAR_OF_NOISE * np.mean(noise / scale[:, 0])))
        if onset < CYCLE + HOP // 2 and not _opens_calmly(currents, changes[:, :CYCLE].max(axis=1)):
            continue  # the record opens in mid-event, or a simulation is still settling
        belongs = kept and onset - kept[-1][0] < p.OWN_COURSE * CYCLE and near.max() < p.DWARFS * kept[-1][1]
        if belongs and not _grows(currents, noise, kept[-1][0], onset):
            continue
        kept.append((onset, float(near.max())))
    return sorted(onset for onset, _ in sorted(kept, key=lambda found: -found[1])[: p.MOST_EPISODES])


def _grows(currents: Floats, noise: Floats, begun: int, onset: int) -> bool:
    """Whether a winding now carries far more than it has in the episode. Saturation only ever takes current away."""
    if onset - begun < WINDOW:
        return False
    so_far, soon = (
        np.abs(currents[..., a:b]).max(axis=(1, 2), initial=0) for a, b in ((begun, onset), (onset, onset + CYCLE))
    )
    return bool((soon > p.GROWS * so_far + p.FLOWING * noise).any())


def _opens_calmly(currents: Floats, change: Floats) -> bool:
    first = currents[..., :CYCLE]
    stray = distortion(first).max(axis=1) + np.abs(first.mean(axis=2)).max(axis=1)
    return bool((stray <= p.CALM * np.maximum(change, np.abs(first).max(axis=(1, 2)))).all())
