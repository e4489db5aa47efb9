"""The chosen channels as phase currents and voltages in A-B-C rotation, with common wiring slips put right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from diagnostics.series import Floats, Mask
from diagnostics.waveform import grid
from diagnostics.waveform import parameters as p
from diagnostics.waveform.naming import PAIRS, PHASES, can_be
from diagnostics.waveform.phasors import CYCLE, TINY, Phasors, each_cycle, sequences, track, unbalance
from diagnostics.waveform.recording import Analog, Recording

Choice: TypeAlias = dict[str, int]  # role to the index of an analog channel

ROLES = (
    *(f"current_{phase}" for phase in PHASES),
    *(f"voltage_{phase}" for phase in PHASES + PAIRS),
    "residual_current",
    "residual_voltage",
)


@dataclass(frozen=True)
class ThreePhase:
    samples: Floats  # zeros when not recorded or not live
    live: bool = False
    has_zero_sequence: bool = False  # false when one phase is worked out from the other two
    step: float = 0.0
    restless: bool = False  # not live, and yet something happens on it

    @cached_property
    def track(self) -> Phasors:
        """See `phasors.track`."""
        return track(self.samples)

    @cached_property
    def level(self) -> Floats:
        """The largest phase's amplitude along the track."""
        return np.abs(self.track).max(axis=0)


@dataclass(frozen=True)
class Trace:
    """One evenly sampled stretch of a record."""

    start: float  # s
    frequency: float
    current: ThreePhase
    voltage: ThreePhase
    swapped: bool  # the record rotates A-C-B, so B and C have changed places here
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return self.current.samples.shape[1]

    def seconds(self, sample: float) -> float:
        """A sample's time from the record's start."""
        return self.start + sample / (CYCLE * self.frequency)


def choice_problem(choice: Choice, channels: Sequence[Analog]) -> str:
    """Why a choice among these channels cannot be diagnosed, or ""."""
    if not all(0 <= index < len(channels) for index in choice.values()):
        return f"Channels are numbered from 0 to {len(channels) - 1}."
    currents, to_earth, between = (
        sum(f"{quantity}_{name}" in choice for name in names)
        for quantity, names in (("current", PHASES), ("voltage", PHASES), ("voltage", PAIRS))
    )
    problems = {
        f"The roles are {', '.join(ROLES)}.": not choice.keys() <= set(ROLES),
        "A channel is chosen twice.": len(set(choice.values())) < len(choice),
        "Choose phase currents, voltages or both.": not currents + to_earth + between,
        "Choose two or three phase currents, or none.": currents == 1,
        "Choose all three voltages to earth, or none.": to_earth in (1, 2),
        "Choose two or three voltages between phases, or none.": between == 1,
        "Choose voltages to earth or between phases, not both.": to_earth and between,
    }
    return next((problem for problem, applies in problems.items() if applies), wrong_quantity(choice, channels))


def wrong_quantity(choice: Choice, channels: Sequence[Analog]) -> str:
    """Names a chosen channel that measures something else than its role asks for, or gives ""."""
    for role, index in choice.items():
        quantity, channel = "current" if "current" in role else "voltage", channels[index]
        if not can_be(channel, quantity):
            return f"{channel.name}{f' ({channel.unit})' if channel.unit else ''} is not a {quantity}."
    return ""


def on_grid(recording: Recording, indexes: list[int]) -> Iterator[tuple[float, float, Floats, list[float]]]:
    """For each stretch with samples: its start, its frequency, the channels' signals and their converters' steps."""
    channels = [recording.analog[index] for index in indexes]
    present = np.ones(len(recording.times), dtype=bool)
    for channel in channels:
        known = ~np.isnan(channel.values)
        present &= known | (known.mean() < p.FEWEST_SAMPLES)  # a channel with no samples at all is merely dead
    kept = np.flatnonzero(present)
    for stretch in grid.stretches(recording.times[kept]):
        rows = kept[stretch]
        parts = [replace(channel, raw=channel.raw[rows]) for channel in channels]
        frequency, signals = grid.power_frequency(recording.times[rows], parts, recording.frequency)
        if signals.shape[1] >= p.SHORTEST_CYCLES * CYCLE:
            yield float(recording.times[rows[0]]), frequency, signals, [grid.resolution(part) for part in parts]


def traces(recording: Recording, choice: Choice) -> Iterator[Trace]:
    """A trace for each stretch of the record that holds waveforms."""
    roles = [role for role in ROLES if role in choice and not role.startswith("residual")]
    if roles:
        for start, frequency, signals, steps in on_grid(recording, [choice[role] for role in roles]):
            measured = dict(zip(roles, zip(signals, steps, strict=True), strict=True))
            yield _trace(start, frequency, measured, signals.shape[1])


def _trace(start: float, frequency: float, measured: dict[str, tuple[Floats, float]], length: int) -> Trace:
    notes: list[str] = []
    voltage = three_phase("voltage", measured, length, notes)
    current = three_phase("current", measured, length, notes, voltage)
    by_voltage, by_current = rotation(voltage), rotation(current)
    if by_voltage * by_current < p.OPPOSITE_ROTATION:
        notes.append("The currents and voltages rotate in opposite senses, so the voltages were left out.")
        voltage, by_voltage = ThreePhase(np.zeros((3, length))), 0.0
    swapped = 2 * by_voltage + by_current < 0
    if swapped:
        current, voltage = (replace(part, samples=part.samples[[0, 2, 1]]) for part in (current, voltage))
    return Trace(start, frequency, current, voltage, swapped, notes)


def three_phase(
    quantity: str,
    measured: dict[str, tuple[Floats, float]],
    length: int,
    notes: list[str],
    voltage: ThreePhase | None = None,
) -> ThreePhase:
    """One set from its channels, given by role with their steps. What was put right is added to `notes`."""
    names = PAIRS if sum(f"{quantity}_{pair}" in measured for pair in PAIRS) >= 2 else PHASES
    present = np.array([f"{quantity}_{name}" in measured for name in names])
    if present.sum() < 2:
        return ThreePhase(np.zeros((3, length)))
    rows, steps = zip(*(measured.get(f"{quantity}_{name}", (np.zeros(length), 0.0)) for name in names), strict=True)
    signals, step = np.array(rows), max(steps)
    if not grid.is_live(signals, step):
        return ThreePhase(np.zeros((3, length)), restless=grid.is_restless(signals, step))

    phasors = each_cycle(signals)
    if voltage is not None and present.all() and (unwired := _unwired(phasors, step, voltage)) is not None:
        present[unwired] = False
        notes.append(f"Current {names[unwired].upper()} is not wired, and was worked out from the other two.")
    signs = _polarity(phasors, present, step)
    if signs.min() < 0 and names is PHASES:
        notes.append(f"The polarity of {quantity} {names[signs.argmin()].upper()} is reversed, and was put right.")
    signals = _completed(signals * signs[:, None], present)
    if names is PAIRS:
        signals = (signals - signals[[2, 0, 1]]) / 3
    return ThreePhase(signals, True, names is PHASES and bool(present.all()), step)


def _completed(rows: np.ndarray, present: Mask) -> np.ndarray:
    return np.where(present[:, None], rows, -rows[present].sum(axis=0))


def _carrying(phasors: Phasors, step: float) -> Mask:
    """The cycles that stand clear of noise and repeat the one before or after."""
    size = np.abs(phasors).max(axis=0)
    repeats = np.abs(np.diff(phasors)).max(axis=0) < p.CARRYING_REPEAT * size[1:]
    return (size > max(p.LIVE_STEPS * step, p.CARRYING_LEVEL * size.max())) & (
        np.append(repeats, False) | np.append(False, repeats)
    )


def _polarity(phasors: Phasors, present: Mask, step: float) -> Floats:
    """A channel is reversed if the set is hardly ever balanced as wired, and often is with that channel turned."""
    carrying = phasors[:, _carrying(phasors, step)]
    options = np.vstack([np.ones(3), (1 - 2 * np.eye(3))[present]])
    balanced = [np.sum(unbalance(_completed(carrying * signs[:, None], present)) < p.BALANCED) for signs in options]
    return options[np.argmax(balanced)] if balanced[0] == 0 and max(balanced) >= 2 else options[0]


def _unwired(phasors: Phasors, step: float, voltage: ThreePhase) -> int | None:
    """A phase that never carries current, while the other two carry what looks like their part of a load."""
    peaks = np.abs(phasors).max(axis=1)
    dead = int(peaks.argmin())
    loaded = _carrying(phasors, step) & (unbalance(_completed(phasors, np.arange(3) != dead)) < p.BALANCED)
    if voltage.live:
        loaded &= unbalance(each_cycle(voltage.samples)) < p.BALANCED_VOLTAGE
    # Without voltages, only time tells such a load from two phases faulted to earth on an unloaded feeder.
    enough = loaded[0] or loaded.sum() >= (3 if voltage.live else p.UNWIRED_CYCLES)
    return dead if enough and peaks[dead] < p.UNWIRED_LEVEL * np.abs(phasors[:, loaded]).max() else None


def rotation(part: ThreePhase) -> float:
    """From 1 for plainly A-B-C to -1 for plainly A-C-B."""
    phasors = each_cycle(part.samples)
    _, positive, negative = np.abs(sequences(phasors[:, _carrying(phasors, part.step)])) ** 2
    return float(np.mean((positive - negative) / (positive + negative + TINY))) if len(positive) else 0.0
