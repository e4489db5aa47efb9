"""The differential quantities of one episode: what the physical tests and the network are given.

All are ratios of space vectors, so no scale, vector group or naming of the phases matters.
"""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diagnostics.series import Floats, Mask
from diagnostics.waveform.differential import parameters as p
from diagnostics.waveform.differential.pairing import Pairing
from diagnostics.waveform.differential.windings import Episode, phases_of
from diagnostics.waveform.phasors import CYCLE, TINY, distortion, harmonics

STRIDE = CYCLE // 2  # between the cycles of a course
FIRST_SAMPLES = np.array([3, 5, 7, 9, 12, 16, 24, 32])
_LAG = 3  # samples, for the slope and the curvature. Inrush rests for at least twice as many


def course(signal: np.ndarray) -> np.ndarray:
    """Its cycles, half a cycle apart, on the last axis but one."""
    return signal[..., np.arange(0, signal.shape[-1] - CYCLE + 1, STRIDE)[:, None] + np.arange(CYCLE)]


def rms(signal: np.ndarray) -> Floats:
    """Over the last axis."""
    return np.sqrt(np.mean(np.abs(signal) ** 2, axis=-1))


def swing_of(signal: np.ndarray, lag: int = _LAG) -> Floats:
    """At each sample, the amplitude of a sinusoid with the signal's slope and curvature. An offset adds nothing."""
    earlier, now, later = signal[..., : -2 * lag], signal[..., lag:-lag], signal[..., 2 * lag :]
    angle = 2 * np.pi * lag / CYCLE
    slope, curvature = (later - earlier) / (2 * np.sin(angle)), (later + earlier - 2 * now) / (2 - 2 * np.cos(angle))
    swing = np.hypot(np.abs(slope), np.abs(curvature))
    return swing[..., (np.arange(signal.shape[-1]) - lag).clip(0, now.shape[-1] - 1)]


class Quantities:
    """Currents are in units of the largest change in the first two cycles."""

    def __init__(self, episode: Episode, pairing: Pairing) -> None:
        self.episode, self.pairing = episode, pairing
        ratios = np.abs(pairing.factors)[:, None]
        self.scale = float((ratios * np.abs(episode.change[..., : 2 * CYCLE]).max(axis=1)).max()) + TINY
        self.currents, self.change, self.before = (
            pairing.referred(rows) / self.scale for rows in (episode.currents, episode.change, episode.before)
        )
        self.earth = ratios * episode.currents.mean(axis=1) / self.scale
        self.earth_change = ratios * episode.change.mean(axis=1) / self.scale
        self.differential = self.currents.sum(axis=0)
        self.input_noise = float(np.hypot.reduce(ratios[:, 0] * episode.noise)) / self.scale
        self.noise = self.input_noise + p.NOISE_FLOOR
        # Cycle by cycle, the positive and negative sequence of each winding's fundamental.
        self.sequences = np.fft.fft(course(self.currents))[..., [1, -1]] / CYCLE
        self.sizes = np.linalg.norm(self.sequences, axis=-1)
        self.operate = np.linalg.norm(self.sequences.sum(axis=0), axis=-1)
        self.restraint = self.sizes.sum(axis=0) + rms(course(self.earth)).sum(axis=0) + 2 * self.noise

    @cached_property
    def active(self) -> Mask:
        """The cycles that carry current."""
        most = self.restraint.max()
        return self.restraint > np.clip(p.ACTIVE_OVER_NOISE * self.noise, *(share * most for share in p.ACTIVE))

    @cached_property
    def rise(self) -> float:
        """The largest phase current over the largest before, in the winding where that is most."""
        episode, live = self.episode, self.pairing.factors != 0
        now = course(episode.currents[live]).std(axis=-1).max(axis=(1, 2))
        return float((now / (episode.before[live].std(axis=-1).max(axis=1) + now / p.MOST_RISE + TINY)).max())

    def characteristic(self, factor: complex) -> tuple[Floats, Floats, Floats]:
        """A relay's view: each cycle's last sample, its operate and its restraint current, over `factor`, in RMS."""
        phases = phases_of(np.concatenate([self.before, self.currents], axis=1) * self.scale / factor)
        phasors = (
            np.fft.fft(sliding_window_view(phases, CYCLE, axis=-1)[..., :: CYCLE // 8, :])[..., 1] / CYCLE * 2**0.5
        )
        operate, restraint = np.abs(phasors.sum(axis=0)), np.abs(phasors).sum(axis=0) / 2
        phase = int((operate + p.SHOWN_BY_RESTRAINT * restraint).max(axis=1).argmax())
        return np.arange(operate.shape[1]) * (CYCLE / 8), operate[phase], restraint[phase]

    @cached_property
    def first_shares(self) -> Floats:
        """Of the change so far, the share that is differential: 0 if it passes through, and 1 if it stays inside."""
        stays = np.abs(self.change.sum(axis=0))[:CYCLE].cumsum()
        enters = (np.abs(self.change) + np.abs(self.earth_change)).sum(axis=0)[:CYCLE].cumsum()
        return stays[FIRST_SAMPLES - 1] / (enters[FIRST_SAMPLES - 1] + self.noise * FIRST_SAMPLES)

    @cached_property
    def shares(self) -> Floats:
        """The same for each cycle's fundamental."""
        return self.operate / self.restraint

    @cached_property
    def unexplained(self) -> Floats:
        """The differential current over what saturation could cause. A saturated core, of either kind, distorts."""
        distorted = (distortion(course(self.currents)) + distortion(course(self.earth))).sum(axis=0)
        return self.operate / (distorted + p.RATIO_ERROR * self.restraint + self.noise)

    @cached_property
    def harmonics(self) -> Floats:
        """For each cycle, orders 0 to 7 of the differential current over its fundamental, all phases together."""
        sizes = np.linalg.norm(harmonics(course(phases_of(self.differential))), axis=0)
        return sizes / (sizes[:, [1]] + self.noise)

    @cached_property
    def swing(self) -> Floats:
        """Of the differential current."""
        return swing_of(self.differential)

    @cached_property
    def unrest(self) -> Floats:
        """For each cycle, the least swing over the greatest. Inrush rests between its pulses; a fault does not."""
        swings = course(self.swing)
        return swings.min(axis=1) / (swings.max(axis=1) + p.CLEAR_OF_NOISE * self.noise)


Views: TypeAlias = tuple[Quantities, Quantities]  # under the pairing that is believed, and under its rival
