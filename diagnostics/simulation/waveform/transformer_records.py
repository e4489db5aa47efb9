"""What a differential relay records of an event, through its current transformers and inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, lfilter

from diagnostics.series import Floats
from diagnostics.simulation.waveform.faults import spread
from diagnostics.simulation.waveform.transformer import INTERNAL, Design, Event, coupling_of, draw_event
from diagnostics.simulation.waveform.transformer_circuit import (
    STEPS,
    Cores,
    secondary,
    solve,
)
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.recording import Analog, Recording

CYCLES = 18
_BATCH = 250


@dataclass(frozen=True)
class Record:
    event: Event
    recording: Recording  # three currents for each winding, in the windings' order
    nameplate: Nameplate
    voltages: Floats  # per unit: winding, phase, sample
    ideal: Floats  # the currents likewise, through perfect current transformers
    scales: Floats  # for each winding, the recorded value of one per unit, with its sign
    frequency: float
    tap: float  # the first winding's current over what it would be on the nominal tap
    shows: bool  # false for a fault inside that draws next to nothing beside the current that passes through
    saturated: bool  # a current transformer lost over a tenth of the highest current


def simulate(rng: Generator, plan: Sequence[tuple[str, Design, float]], soft: float, harsh: bool) -> Iterator[Record]:
    """A record for each kind of event, design and number of samples a cycle.

    `soft` is the share of relays whose current transformers or inputs let the offset fade instead of cutting off.
    `harsh` adds what other equipment and other people's studies bring: current transformers that saturate from twice
    the rating or are connected in delta, skew, no noise at all, no load, a start from rest, and under a cycle's lead.
    """
    for first in range(0, len(plan), _BATCH):
        part = plan[first : first + _BATCH]
        events = [draw_event(rng, kind, design, harsh) for kind, design, _ in part]
        currents, voltages = solve([event.circuit for event in events], CYCLES)
        passed = _passed(rng, currents, soft, harsh)
        for event, (_, _, rate), *signals in zip(events, part, passed, currents, voltages, strict=True):
            yield _recorded(rng, event, rate, np.array(signals)[:, : len(event.design.windings)])


def _cores(rng: Generator, count: int, harsh: bool) -> Cores:
    """A third of the relays have ample current transformers. The rest saturate from 4 to 60 times the rating."""

    def each_winding(low: float, high: float) -> Floats:
        return np.exp(rng.uniform(np.log(low), np.log(high), (count, 3, 1)))

    ample = rng.random((count, 1, 1)) < 1 / 3
    limit = np.where(ample, 2000, each_winding(4, 60)) * rng.uniform(0.9, 1.1, (count, 3, 3))
    remanence = rng.uniform(-0.7, 0.7, (count, 3, 3)) * (rng.random((count, 1, 1)) < 0.6)
    if harsh:  # the weak ones differ more, and are left with more flux
        weak = each_winding(2, 25) * np.exp(rng.normal(0, 0.2, (count, 3, 3)))
        is_weak = rng.random((count, 3, 1)) < 0.6
        limit, remanence = np.where(is_weak, weak, 2000), 1.2 * remanence * is_weak
    burden = each_winding(0.02, 0.8) * (rng.random((count, 1, 1)) < 0.6)
    return Cores(limit, remanence, burden, each_winding(0.01, 0.5), each_winding(0.005, 0.04))


def _passed(rng: Generator, currents: Floats, soft: float, harsh: bool) -> Floats:
    cores = _cores(rng, len(currents), harsh)
    if not soft:
        return secondary(currents, cores)
    is_soft, kind = rng.random(len(currents)) < soft, rng.random(len(currents))
    gentle = (is_soft & (kind < 0.6))[:, None, None]  # gapped or gradually saturating cores
    softer = np.exp(rng.uniform(np.log(3), np.log(40), cores.lag.shape))
    rounding = np.where(gentle, cores.rounding * rng.uniform(1, 3, cores.lag.shape), cores.rounding)
    passed = secondary(currents, replace(cores, lag=np.where(gentle, cores.lag * softer, cores.lag), rounding=rounding))
    for row in np.flatnonzero(is_soft & (kind > 0.4)):  # the relay's own input transformers block direct current
        blocking = butter(1, 1 / (np.pi * spread(rng, 1, 15) * STEPS), "highpass")
        settling = np.tile(passed[row, ..., :STEPS], 8)
        passed[row] = lfilter(*blocking, np.concatenate([settling, passed[row]], axis=-1))[..., 8 * STEPS :]
    return passed


def _share_inside(limbs: Floats, since: float) -> float:
    """Of the largest winding's current in the two cycles from then, the share that stays in the transformer."""
    limbs = limbs[..., int(since * STEPS) : int((since + 2) * STEPS)]
    return float(limbs.sum(axis=0).std(axis=-1).max() / limbs.std(axis=-1).max())


def _other_wiring(rng: Generator, design: Design, currents: Floats) -> Floats:
    """Some relays have a star winding's current transformers in delta, and some delay each set by up to a degree."""
    if rng.random() < 0.12 and (deltas := [clock for connection, clock in design.windings if connection == "d"]):
        for winding, (connection, clock) in enumerate(design.windings):
            if connection != "d":
                currents[winding] -= np.roll(currents[winding], 1 if (deltas[0] - clock) % 6 == 1 else -1, axis=0)
    if rng.random() < 0.25:
        delay = rng.uniform(0, STEPS / 360, (len(currents), 1, 1))
        currents[..., 1:] -= delay * np.diff(currents)
    return currents


def _earlier(event: Event, cycles: float) -> Event:
    inside, outside = ((begins - cycles, ends - cycles) for begins, ends in (event.inside, event.outside))
    return replace(event, inception=event.inception - cycles, inside=inside, outside=outside)


def _recorded(rng: Generator, event: Event, rate: float, signals: Floats) -> Record:
    """`signals` are the secondary currents, the primary currents and the voltages."""
    design, count = event.design, signals.shape[1]
    saturated = np.abs(signals[0] - signals[1]).max() > 0.1 * np.abs(signals[1]).max()
    limbs = np.array([coupling_of(design.group, winding) @ rows for winding, rows in enumerate(signals[1])])
    limbs -= limbs.mean(axis=1, keepdims=True)
    if event.kind == "failed current circuit":
        lost = rng.integers(3) if rng.random() < 0.75 else slice(None)
        signals[0, rng.integers(count), lost, int(event.inception * STEPS) :] = 0
    if event.harsh:
        signals[0] = _other_wiring(rng, design, signals[0])
    if rate < STEPS and rng.random() < 0.7:  # other simulators have no filter before their samples
        lead_in = np.concatenate([signals[..., :STEPS], signals], axis=-1)
        signals = lfilter(*butter(2, 0.8 * rate / STEPS), lead_in)[..., STEPS:]
    latest = max(time for time in (event.inception, event.inside[0]) if np.isfinite(time))
    steps = np.arange(0, min(latest + spread(rng, 3.5, 20), CYCLES) * STEPS - 1, STEPS / rate)
    shows = event.kind != INTERNAL[-1] or _share_inside(limbs, event.inside[0]) > 0.25
    if event.harsh and rng.random() < 0.2:
        late = event.inception - rng.uniform(0.02, 1.4)
        steps, event = steps[steps > late * STEPS], _earlier(event, steps[steps > late * STEPS][0] / STEPS)
    whole, part = steps.astype(int), steps % 1
    currents, ideal, voltages = signals[..., whole] * (1 - part) + signals[..., whole + 1] * part

    noise = spread(rng, 1e-4, 8e-3)
    if not (event.harsh and rng.random() < 0.55):
        currents = currents * (1 + rng.normal(0, spread(rng, 0.001, 0.01), (count, 3, 1)))
        currents += rng.normal(0, noise, (count, 3, 1)) + rng.normal(0, noise, currents.shape)
    elif rng.random() < 0.5:  # sixteen bits over each channel's own range
        step = np.abs(currents).max(axis=2, keepdims=True) / 32767 + 1e-12
        currents = np.round(currents / step) * step
    if rng.random() < 0.05:
        currents = currents.clip(-(full_scale := spread(rng, 12, 40)), full_scale)
    rated = 2**0.5 * np.array([design.rated(winding) for winding in range(count)])
    ratios = rated * np.exp(rng.uniform(0, 0.9, count)) / rng.choice([1, 5])
    tap = np.where(np.arange(count) == 0, rng.uniform(0.88, 1.12), 1)
    polarity = rng.choice([-1, 1]) * (rng.choice([-1, 1], count) if rng.random() < 0.5 else np.ones(count))
    side = rng.choice(["primary", "secondary", "no ratio"])
    scales = rated * tap * polarity / (1 if side == "primary" else ratios)
    to_primary = {"primary": [1.0] * count, "secondary": ratios.tolist(), "no ratio": [None] * count}[side]
    analog = tuple(
        Analog(f"I{phase}W{winding + 1}", "A", row * scales[winding], to_primary=to_primary[winding])
        for winding in range(count)
        for phase, row in zip("ABC", currents[winding], strict=True)
    )
    frequency = rng.choice([50, 60]) * (1 + rng.normal(0, 0.002))
    recording = Recording((steps - steps[0]) / STEPS / frequency, analog, frequency=round(frequency, -1))
    nameplate = Nameplate(design.mva, design.kv[0], design.kv[1], design.group)
    return Record(
        event, recording, nameplate, voltages, ideal, scales, frequency, float(tap[0]), shows, bool(saturated)
    )
