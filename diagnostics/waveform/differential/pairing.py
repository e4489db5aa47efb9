"""The ratio and phase shift that refer each winding's currents to one side.

In a sound transformer the windings' space vectors add up to nothing once each is multiplied by its own constant: a
ratio, turned by a multiple of 30°. A reversed polarity is six more steps of the clock, so it needs no rule of its own.
The constants are fitted to the load before the event. Where the load leaves them open, as with three windings or none
loaded, they are chosen to make the event look as much like a through-fault as it can. A differential current that is
left even then is no artefact of the pairing.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform.differential import parameters as p
from diagnostics.waveform.differential.windings import Episode, space_vector
from diagnostics.waveform.phasors import CYCLE, TINY, Phasors, distortion


@dataclass(frozen=True)
class Expected:
    """What the nameplate says of the second winding beside the first."""

    ratio: float | None = None  # its current times this is the first's, if both are in primary amperes
    clock: int | None = None
    is_binding: bool = False  # there are only two windings, so it is known which they are
    shifts: frozenset[int] = frozenset()  # between any two windings, in steps of 30° and up to a reversal


@dataclass(frozen=True)
class Pairing:
    factors: Phasors  # for each winding. 1 for the reference, and 0 for one with no current
    reference: int  # the winding whose current rose most, or that energised the unit
    costs: Floats  # χ² of "the event passed through", in each of `_windows`
    load: float  # the reference's, as a share of the event's current
    load_error: float  # what the load leaves unbalanced, as a share of the event's current
    balances_load: bool  # false if the currents are not those of all the windings of one transformer
    is_firm: bool  # the load settles every winding's ratio and polarity
    by_nameplate: bool
    is_usual: bool  # clocks of 0 or ±30°, with all currents measured the same way
    infeed_cost: float  # χ² of "two windings fed a fault inside". Only the load can refute that
    infeed_is_usual: bool
    off_nameplate: float | None  # |ln| of the ratio that is nearest to the nameplate's, over that one

    @property
    def passes_through(self) -> bool:
        """For a whole cycle."""
        return bool(self.costs[-2:].min() < p.FITS)

    def referred(self, currents: Floats) -> Phasors:
        """Each winding's space vector on the reference's side."""
        return self.factors[:, None] * space_vector(currents)


def pair(episode: Episode, expected: Expected) -> tuple[Pairing, Pairing]:
    """Fits each winding's constant by weighted least squares, trying every clock number.

    One pairing makes the event pass through as far as it can, and one is led by the load. The first that is returned is
    believed: the former if it fits, and else the latter.
    """
    early = np.sqrt((episode.change[..., : 2 * CYCLE] ** 2).mean(axis=2)).max(axis=1) * 2**0.5
    loads = np.fft.fft(space_vector(episode.load))[:, 1] / CYCLE
    rises = _rises(episode, early, loads)
    reference = int(rises.argmax())
    size = early[reference] + TINY
    is_live = np.maximum(early, np.abs(loads)) > p.CLEAR_OF_NOISE * episode.noise
    others = [k for k in range(len(early)) if k != reference and is_live[k]]
    # Each of the others is scaled to its own level, so that the equations are well conditioned whatever its units.
    order = [reference, *others]
    scales = np.array([size, *(max(early[k], abs(loads[k])) for k in others)])
    change, loads = space_vector(episode.change[order]) / scales[:, None], loads[order] / scales
    noise = episode.noise[order] / scales

    spread = _load_error(distortion(space_vector(episode.load[order])) / scales, loads, noise)
    steady = np.outer(loads, loads.conj()) / spread**2
    steady[1:, 1:] += np.diag(np.abs(loads[1:]) ** 2) * (p.OWN_ERROR / spread) ** 2 + 1e-6 * np.eye(len(others))
    is_firm = len(others) == 1 and abs(loads[0]) > p.FIRM * spread
    rule, way = Expected(shifts=expected.shifts), 1 if reference == 0 else -1
    if expected.is_binding and expected.ratio and len(others) == 1 and not is_firm:
        clock = expected.clock and expected.clock * way * (-1 if episode.swapped else 1)
        rule = replace(expected, ratio=expected.ratio**way * scales[1] / size, clock=clock)

    windows = _windows(change)
    leaks = np.diag([0, *(p.LEAKAGE * early[others] / scales[1:]) ** 2])

    def event(window: Phasors) -> Phasors:
        # One that is all zero sequence, as an earth fault behind an earthed star is, leaves the space vectors calm.
        energy = max(np.sum(np.abs(window[0]) ** 2), p.LEAST_ENERGY * min(window.shape[1], CYCLE))
        return (window @ window.conj().T / energy + leaks) / p.THROUGH_ERROR**2

    fits = [_solve(steady + event(window), rule) for window in windows]
    costs = np.array([cost for cost, _, _ in fits])
    best = int(np.argmin(costs + p.SHORT_WINDOWS))
    through = fits[best]
    for _ in range(2):  # a current transformer recovers in every cycle, so all the samples that fit have a say
        tolerance = (
            p.THROUGH_ERROR * np.abs(through[1]) @ np.abs(change) + p.OVER_NOISE * np.abs(through[1]) @ noise + TINY
        )
        through = _solve(steady + event(change / (1 + np.abs(through[1] @ change / tolerance) ** 4)), rule)
    led_by_load = steady * (p.LED_BY_LOAD / p.THROUGH_ERROR) ** 2
    if not is_firm:  # the event settles the rest, but not by two large loads that cancel each other
        circulating = np.diag(np.abs(loads) ** 2) * p.CIRCULATING / (abs(loads[0]) ** 2 + p.LIGHT_LOAD)
        led_by_load += event(windows[best]) + circulating
    opposed = np.where(np.array(order) == max(others, key=rises.__getitem__, default=-1), -1, 1)[:, None]
    infeed = _solve(steady + event(windows[best] * opposed) * (p.THROUGH_ERROR / p.INFEED_ERROR) ** 2, rule)

    def pairing(fitted: Phasors, is_usual: bool) -> Pairing:
        factors = np.zeros(len(early), dtype=complex)
        factors[order] = fitted * size / scales
        load, load_error = float(abs(loads[0])), float(abs(fitted @ loads))
        balances = bool(load_error < p.UNBALANCED * spread and not is_lone)
        ratios = np.abs(factors[factors != 0, None] / factors[factors != 0])
        return Pairing(
            factors,
            reference,
            costs,
            load,
            load_error,
            balances,
            bool(is_firm),
            rule.is_binding,
            is_usual,
            infeed[0],
            infeed[2],
            float(np.abs(np.log(ratios / expected.ratio)).min()) if expected.ratio and others else None,
        )

    is_lone = _is_lone_load(episode)
    by_event, by_load = pairing(*through[1:]), pairing(*_solve(led_by_load, rule)[1:])
    return (by_event, by_load) if costs[best] < p.FITS else (by_load, by_event)


def _rises(episode: Episode, early: Floats, loads: Phasors) -> Floats:
    """How well each winding would serve as the reference: its change over what it carried before."""
    floors = (
        np.abs(loads) + p.OVER_NOISE * episode.noise + p.LEAST_LOAD * np.abs(episode.currents).max(axis=(1, 2)) + TINY
    )
    turning = np.sqrt(np.mean(np.abs(space_vector(episode.change[..., : 2 * CYCLE])) ** 2, axis=1))
    stands_out = (turning > p.STANDS_OUT * episode.noise) & (turning > p.TURNING * early)
    rises = np.where(stands_out, turning, p.NOT_TURNING * early) / floors
    if (np.abs(loads) < episode.noise + p.DEAD * turning).all():
        # All rose from nothing. The winding that feeds inrush or a fault is the one that is least like a load.
        vectors = space_vector(episode.change[..., : 2 * CYCLE])
        balanced = np.abs(vectors @ np.exp(-2j * np.pi * np.arange(vectors.shape[1]) / CYCLE)) / vectors.shape[1]
        rises += (
            stands_out
            * rises.max()
            * p.UNLIKE_A_LOAD
            * (1 - (balanced**2 + episode.noise**2) / (turning**2 + TINY)).clip(0)
        )
    return rises


def _load_error(ripple: Floats, loads: Phasors, noise: Floats) -> float:
    """The standard deviation of what a sound unit's loads leave unbalanced, as a share of the event's current."""
    # An inrush that has not died away is no load, and its fundamental is about as large as its harmonics.
    beyond = (ripple - p.LOAD_DISTORTION * np.abs(loads)) * ((ripple > 2 * noise) | (ripple < p.FAINT_RIPPLE))
    inrush = beyond.max().clip(0, p.MOST_INRUSH)
    loaded = np.abs(loads) > p.OVER_NOISE * noise + p.MAGNETISING[0] / 2
    magnetising = (
        np.clip(p.MAGNETISING_OF_LOAD * abs(loads[0]), *p.MAGNETISING)
        if loaded[0] and loaded[1:].any()
        else p.MAGNETISING[1]
    )
    return np.hypot.reduce([p.RATIO_ERROR * abs(loads[0]), magnetising, noise[0] / 3, inrush])


def _windows(change: Phasors) -> list[Phasors]:
    """Where saturation is least likely: the first eighth, quarter, half and whole cycle, and the cleanest cycle."""
    whole = change[:, : change.shape[1] // CYCLE * CYCLE].reshape(len(change), -1, CYCLE)
    strong = np.abs(whole[0]).max(axis=1) > p.STRONG * np.abs(whole[0]).max()
    unclean = (distortion(whole) / (np.abs(whole).max(axis=2) + p.FAINT_CYCLE)).max(axis=0)
    return [change[:, :length] for length in (CYCLE // 8, CYCLE // 4, CYCLE // 2, CYCLE)] + [
        whole[:, np.where(strong, unclean, np.inf).argmin()]
    ]


def _is_lone_load(episode: Episode) -> bool:
    """Whether one set carried a load that no other saw. It is then another circuit's, or a winding is missing."""
    vectors, peaks = space_vector(episode.load), np.abs(episode.currents).max(axis=(1, 2))
    loads = np.abs(np.fft.fft(vectors)[:, 1]) / CYCLE
    plain = (
        (loads > p.PLAIN_LOAD * episode.noise)
        & (loads > p.PLAIN_LOAD_SHARE * np.maximum(peaks, peaks.max() / p.WIDEST_RATIO))
        & (distortion(vectors) < p.PLAIN_LOAD_DISTORTION * loads)
    )
    return bool(plain.any() and np.sum(loads > episode.noise / 2 + p.NO_LOAD * peaks) < 2)


@cache
def _clocks(others: int, shifts: frozenset[int]) -> tuple[np.ndarray, Floats]:
    """Every combination of clock numbers up to a reversal, and its cost in χ²."""
    clocks = np.array([(0, *steps) for steps in product(range(6), repeat=others)])
    between = (clocks[:, :, None] - clocks[:, None, :]) % 6
    is_built = np.isin(between, [0, 1, 5, *shifts]).all(axis=(1, 2))
    is_named = np.isin(between, list(shifts)).all(axis=(1, 2)) | (not shifts)
    return clocks, np.asarray(p.UNUSUAL_CLOCK * ~is_built + p.OFF_NAMEPLATE * ~is_named)


def _solve(energy: Phasors, rule: Expected) -> tuple[float, Phasors, bool]:
    """The factors that minimise Σ factor·energy·factor*, with the first held at 1. A ratio may come out negative."""
    clocks, costs = _clocks(len(energy) - 1, rule.shifts)
    turns = np.exp(1j * np.pi / 6 * clocks)
    real = (turns[:, :, None] * energy * turns[:, None, :].conj()).real
    ratios = np.ones(clocks.shape)
    ratios[:, 1:] = np.linalg.solve(real[:, 1:, 1:], -real[:, 1:, :1])[..., 0]
    costs = costs.copy()
    if rule.ratio:
        weight = 1 / (p.NAMEPLATE_ERROR * rule.ratio) ** 2
        wanted = np.where(ratios[:, 1] < 0, -rule.ratio, rule.ratio)
        ratios[:, 1] = (ratios[:, 1] * real[:, 1, 1] + weight * wanted) / (real[:, 1, 1] + weight)
        costs += weight * (ratios[:, 1] - wanted) ** 2
        if rule.clock is not None:
            costs[clocks[:, 1] != rule.clock % 6] = np.inf
    unusual = (clocks + 6 * (ratios < 0) + 1) % 12 > 2
    costs += np.einsum("ni,nij,nj->n", ratios, real, ratios) + p.REVERSED * unusual.any(axis=1)
    best = int(costs.argmin())
    return float(costs[best]), ratios[best] * turns[best], not unusual[best].any()
