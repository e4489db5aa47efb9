"""Simulated transformers with their truth, split by design, and what they teach the network that names faults."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from diagnostics.simulation.waveform.transformer import EXTERNAL, GROUPS, INTERNAL, Design
from diagnostics.simulation.waveform.transformer_records import Record, simulate
from diagnostics.training.waveform.cases import BOTH, Case, Rows, as_arrays, labelled_rows
from diagnostics.waveform.classes import BEYOND, FAULTS
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.recording import Analog

TRAINING_RATES = (12, 12, 16, 20, 24, 32, 48, 64)  # samples a cycle
UNSEEN_RATES = (12.5, 14.4, 18, 28, 36, 50, 80)
MIX = {
    **dict(zip(INTERNAL, (0.07, 0.04, 0.19, 0.12, 0.07), strict=True)),
    EXTERNAL: 0.29,
    "inrush": 0.13,
    "overexcitation": 0.04,
    "load change": 0.025,
    "failed current circuit": 0.025,
}
WITH_NAMEPLATE = 0.4
_WITH_VOLTAGES, _ALSO_NAMED = 0.35, 0.6


def is_held_out(design: Design) -> bool:
    """A fifth of the cells of vector group by reactance by source strength never appear in training."""
    return (GROUPS.index(design.group) + int(np.log(design.reactance) * 4) + int(np.log(design.source) * 2)) % 5 == 0


def records(
    count: int,
    seed: int,
    *,
    unseen: bool,
    mix: dict[str, float] = MIX,
    soft: float = 0.5,
    harsh: bool = False,
    windings: tuple[int, ...] = (2, 3),
) -> Iterator[Record]:
    """Events in the shares of `mix`, on held-out designs or on the others. See `simulate` for `soft` and `harsh`."""
    rng = np.random.default_rng(seed)
    shares = np.array(list(mix.values()))
    kinds = rng.choice(list(mix), count, p=shares / shares.sum()).tolist()
    plan = [
        (kind, _design(rng, unseen, windings), rng.choice(UNSEEN_RATES if unseen else TRAINING_RATES)) for kind in kinds
    ]
    for record in simulate(rng, plan, soft, harsh):
        yield record if rng.random() < WITH_NAMEPLATE else replace(record, nameplate=Nameplate())


def _design(rng: Generator, unseen: bool, windings: tuple[int, ...]) -> Design:
    while is_held_out(design := Design.draw(rng)) != unseen or len(design.windings) not in windings:
        pass
    return design


def one_winding(rng: Generator, record: Record) -> Case | None:
    """What a recorder on one winding alone would hold, for the network that names faults."""
    event = record.event
    winding = event.sources[0] if event.kind == "inrush" else int(rng.integers(len(record.scales)))
    begins, ends = event.outside if event.kind == EXTERNAL else event.inside
    truth: list[tuple[float, str | None]]
    if event.kind == "inrush":
        truth = [(event.inception, "inrush")]
    elif event.kind in (EXTERNAL, *INTERNAL[:3]) and (state := _apparent(record, winding, begins, ends)):
        truth = [(begins, state), (ends, None)]
    else:
        return None
    analog = record.recording.analog[3 * winding : 3 * winding + 3]
    if rng.random() < _WITH_VOLTAGES:
        voltages = record.voltages[winding] + rng.normal(0, 0.002, record.voltages[winding].shape)
        analog += tuple(Analog(f"V{phase}", "V", row) for phase, row in zip("ABC", voltages, strict=True))
    choice = {role: index for index, role in enumerate(BOTH[: len(analog)])}
    seconds = [(time / record.frequency, state) for time, state in [(-np.inf, None), *truth]]
    return Case(replace(record.recording, analog=analog), choice, seconds)


def _apparent(record: Record, winding: int, begins: float, ends: float) -> str | None:
    """The class that this winding's true currents show, where they carry the fault and show one."""
    event, cycles = record.event, record.recording.times * record.frequency

    def phasors(start: float) -> np.ndarray:
        rows = (cycles >= start) & (cycles < start + 1)
        basis = np.array(
            [np.cos(2 * np.pi * cycles[rows]), np.sin(2 * np.pi * cycles[rows]), *np.vander(cycles[rows], 2).T]
        )
        return np.array([1, -1j]) @ np.linalg.lstsq(basis.T, record.ideal[winding][:, rows].T)[0][:2]

    load = phasors(begins - 1.3)
    change = phasors(begins + 0.7) - load
    if np.abs(change).max() < max(1.5, 2 * np.abs(load).max()):
        return None
    order, sizes = np.argsort(-np.abs(change)), np.sort(np.abs(change))[::-1] / np.abs(change).max()
    to_earth = abs(change.sum()) > 0.3 * np.abs(change).max()
    if event.fault == "ABC":  # one that neither ends nor saturates is no different from a motor's start
        return "ABC" if record.saturated or ends + 2 < cycles[-1] else None
    if event.fault and winding == event.winding and to_earth == event.fault.endswith("G"):
        return event.fault
    if len(event.fault) == 3:
        return None
    if sizes[1] < 0.15:
        return FAULTS[order[0]]
    if sizes[2] < 0.12 and not to_earth:
        return ("BC", "CA", "AB")[order[2]]
    return BEYOND if np.abs(sizes[1:] - 0.5).max() < 0.12 and not to_earth else None


def training_rows(count: int, seed: int, soft: float) -> Rows:
    """Windows of single windings. `soft` is the share of relays whose current transformers saturate gradually."""
    rng = np.random.default_rng(seed)
    cases = (
        one_winding(rng, own) for own in records(count, seed, unseen=False, soft=soft) if rng.random() < _ALSO_NAMED
    )
    return as_arrays(row for case in cases if case for row in labelled_rows(rng, case))
