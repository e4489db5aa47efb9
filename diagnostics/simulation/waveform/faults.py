"""Networks drawn at random, and short circuits on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from diagnostics.series import Floats
from diagnostics.simulation.waveform.feeder_circuit import BUS, FAR, LINE, OPEN, SOURCE, Circuit, Fault, Run, balanced
from diagnostics.waveform import classes
from diagnostics.waveform.phasors import Phasors

Earthing = Literal["solid", "resistance", "isolated", "resonant"]
EARTHINGS: tuple[Earthing, ...] = ("solid", "resistance", "isolated", "resonant")
ALL_POLES = (0, 1, 2)


def spread(rng: Generator, low: float, high: float) -> float:
    """Log-uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class Conditions:
    earthing: Earthing
    source: float  # per-unit reactance behind the bus
    resistance: float  # of the fault, from 0 (bolted) to 1 (the highest that is simulated)
    inception: float  # cycles from the start of the record; its fraction is the point on the wave
    load: float  # per unit
    length: float  # cycles

    @classmethod
    def draw(cls, rng: Generator) -> "Conditions":
        """Three networks in ten are isolated or resonant-earthed."""
        inception = spread(rng, 2, 12)
        return cls(
            earthing=EARTHINGS[rng.choice(4, p=[0.55, 0.15, 0.15, 0.15])],
            source=spread(rng, 0.02, 0.35),
            resistance=rng.uniform(),
            inception=inception,
            load=spread(rng, 0.05, 1.0) if rng.random() < 0.85 else 0.002,
            length=inception + spread(rng, 4, 60),
        )

    @property
    def floats(self) -> bool:
        """Whether an earth fault shifts the neutral instead of drawing a short-circuit current."""
        return self.earthing in ("isolated", "resonant")


@dataclass(frozen=True)
class Scene:
    """What the instrument transformers are given."""

    signals: Callable[[Floats], tuple[Floats, Floats]]  # currents and voltages at times in cycles
    truth: list[tuple[float, str | None]]


def impedance(rng: Generator, reactance: float, low: float, high: float) -> complex:
    """With a ratio of reactance to resistance between `low` and `high`."""
    return complex(reactance / spread(rng, low, high), reactance)


def network(rng: Generator, conditions: Conditions, *, passive: bool = False) -> Circuit:
    """A feeder in per unit. If `passive`, it has no source at its far end."""
    source = impedance(rng, conditions.source, 3, 40)
    line = impedance(rng, spread(rng, 0.005, max(0.01, 0.33 / max(conditions.load, 0.5) - conditions.source)), 0.7, 15)
    bus_capacitance, far_capacitance = spread(rng, 0.004, 0.08), spread(rng, 0.001, 0.02)
    coil = rng.uniform(0.85, 1.1) / (bus_capacitance + far_capacitance)
    neutral = {
        "solid": source * spread(rng, 0.4, 3),
        "resistance": source + spread(rng, 0.4, 3),
        "isolated": source + OPEN,
        "resonant": complex(0.02 * coil, coil),
    }[conditions.earthing]
    earthed_far_end = conditions.earthing == "solid" and rng.random() < 0.5
    far_neutral = impedance(rng, spread(rng, 0.1, 2), 5, 30) if earthed_far_end else complex(OPEN, 1)

    far_emf: dict[float, Phasors] = {}
    if passive or rng.random() < 0.55:
        load = np.exp(1j * rng.uniform(0.1, 0.8)) / conditions.load
    else:  # a second source, with power flowing either way
        load = impedance(rng, spread(rng, 0.15, 3), 3, 30)
        flow = conditions.load * np.exp(1j * rng.uniform(-0.6, 0.4)) * rng.choice([-1, 1])
        far_emf[1.0] = balanced(1 - flow * (source + line + load))
    emf: dict[float, Phasors] = {1.0: balanced(1.0) * (1 + rng.normal(0, 0.005, 3))}
    uneven = spread(rng, 0.003, 0.15) * conditions.load * np.exp(2j * np.pi * rng.random())
    far_emf[1.0] = far_emf.get(1.0, 0) + balanced(uneven * load, 2)
    distortion = spread(rng, 0.005, 0.15) * conditions.load
    for order in (3, 5, 7):
        emf[order] = balanced(spread(rng, 0.001, 0.015) * np.exp(2j * np.pi * rng.random()), order)
    for order in (5, 7):  # rectifiers in the load
        drawn = distortion * 5 / order * np.exp(2j * np.pi * rng.random())
        far_emf[order] = balanced(drawn * abs(complex(load.real, order * load.imag)), order)
    lines = (line, line * rng.uniform(1.5, 4))
    other_load = spread(rng, 0.05, 0.6)
    return Circuit(
        (source, neutral), lines, (load, far_neutral), bus_capacitance, far_capacitance, other_load, emf, far_emf
    )


def _fault(rng: Generator, conditions: Conditions, circuit: Circuit, label: str, at_bus: bool) -> Fault:
    phases = tuple("ABC".index(letter) for letter in label.removesuffix("G"))
    loop = abs(circuit.source[0] + (0 if at_bus else circuit.line[0]))
    arc = 1e-3 + loop * 0.35 * conditions.resistance**3
    highest = (3.0 if conditions.floats else 0.8) if len(phases) == 1 else 1.5 * loop
    earthed = label.endswith("G") or (label == "ABC" and rng.random() < 0.5)
    return Fault(phases, arc, 1e-3 * (highest / 1e-3) ** conditions.resistance if earthed else OPEN, at_bus)


def measured(run: Run, current: slice = LINE, voltage: slice = BUS) -> Scene:
    """What a recorder is given, from this branch and this node."""

    def signals(times: Floats) -> tuple[Floats, Floats]:
        states = run.states(times)
        return states[current], states[voltage]

    return Scene(signals, run.truth)


def short_circuit(rng: Generator, conditions: Conditions, label: str, *, eventful: bool) -> Scene:
    """An `eventful` fault may also be switched onto, strike again and again, spread to more phases or be reclosed."""
    circuit, time = network(rng, conditions), conditions.inception
    fault = _fault(rng, conditions, circuit, label, at_bus=rng.random() < 0.2)
    shifts_neutral = conditions.floats and len(fault.phases) == 1
    after = None if conditions.floats and fault.earth < OPEN else "none"  # the neutral swings on for a while
    lasts = spread(rng, 2, 8) if rng.random() < 0.6 else spread(rng, 8, 100 if shifts_neutral else 45)
    twist = rng.random() if eventful else 1.0

    if twist < 0.08 and not fault.at_bus and not shifts_neutral:
        run = Run(replace(circuit, open_poles=ALL_POLES, far_open=True))
        run.switch(time, label, fault=fault, open_poles=(), load=(complex(OPEN, 1),) * 2)
    else:
        run = Run(circuit)
        if shifts_neutral and twist < 0.45:
            _restrike(rng, run, fault, label, conditions)
            return measured(run)
        run.switch(time, label, fault=fault)
    if 0.08 <= twist < 0.25 and label != "ABC":
        time += spread(rng, 0.2, 10)
        wider = rng.choice([f for f in classes.FAULTS if set(f) > set(label) or f == "ABC"])
        run.switch(time, str(wider), fault=_fault(rng, conditions, circuit, wider, fault.at_bus))

    if fault.at_bus or rng.random() < 0.35:
        time = run.clear_fault(time + lasts, after)
        if 0.4 <= twist < 0.7:
            return _sound_feeder(measured(run), conditions.load * rng.uniform(0.3, 1), rng.uniform(0, 0.1))
        # From a bus fault, a feeder sees only what flows back; the incomer carries the fault.
        return measured(run, SOURCE if rng.random() < 0.5 else LINE)
    one_pole = len(run.circuit.fault.phases) == 1 and conditions.earthing == "solid" and rng.random() < 0.3
    poles = fault.phases if one_pole else ALL_POLES
    time = run.open_breaker(time + lasts, poles, None if one_pole else after)
    run.switch(time + 0.5, classes.OPEN if one_pole else after, fault=Fault())
    if 0.25 <= twist < 0.4:
        again = rng.random() < 0.5
        time += rng.uniform(8, 25)
        run.switch(time, label if again else "none", open_poles=(), fault=fault if again else Fault())
        if again:
            run.open_breaker(time + spread(rng, 2, 6), ALL_POLES, after)
    return measured(run, LINE, FAR if rng.random() < 0.25 else BUS)


def _sound_feeder(scene: Scene, load: float, lag: float) -> Scene:
    """The fault is on another feeder. This one's load merely follows the voltage."""

    def signals(times: Floats) -> tuple[Floats, Floats]:
        driving = scene.signals(times - lag)[1]
        return load * (driving - driving.mean(axis=0)), scene.signals(times)[1]

    return Scene(signals, scene.truth)


def _restrike(rng: Generator, run: Run, fault: Fault, label: str, conditions: Conditions) -> None:
    """An arc to earth that strikes near the voltage's peak and goes out again."""
    time = np.floor(conditions.inception) + fault.phases[0] / 3 + rng.uniform(-0.1, 0.03)
    pause = spread(rng, 1, 16)
    for _ in range(10):
        run.switch(time, label, fault=replace(fault, earth=min(fault.earth, 0.3)))
        out = run.clear_fault(time + rng.choice([0.05, 0.4, 0.9]), label)
        run.truth.append((out + 2.5, None))
        time += np.ceil(2 * (out - time) + pause * rng.uniform(0.5, 1.5)) / 2


def injected(rng: Generator, conditions: Conditions, label: str) -> Scene:
    """A fault as a test set plays it into a relay: a step between two sets of phasors that no circuit need produce."""
    phases = ["ABC".index(letter) for letter in label.removesuffix("G")]
    normal, lag, left = balanced(1.0), np.exp(-1j * rng.uniform(0.2, 1.55)), rng.uniform(0, 0.85)
    load = normal * conditions.load * np.exp(-1j * rng.uniform(0, 0.6))
    size = max(conditions.load, 0.3) * spread(rng, 3, 20)
    current, voltage = load * rng.choice([0, 1, 1]), normal.copy()
    if len(phases) == 2 and not label.endswith("G"):
        across = (normal[phases[0]] - normal[phases[1]]) * np.array([0.5, -0.5])
        current[phases] += size * lag * across
        voltage[phases] -= (1 - left) * across
    else:
        current[phases] = size * lag * normal[phases]
        voltage[phases] *= left
    end = conditions.inception + spread(rng, 2, 25)
    afterwards = [np.zeros(6), np.concatenate([0 * load, normal]), np.concatenate([load, normal])][rng.integers(3)]
    steps = np.array([np.concatenate([load, normal]), np.concatenate([current, voltage]), afterwards]).T

    def signals(times: Floats) -> tuple[Floats, Floats]:
        rows = (steps[:, np.searchsorted([conditions.inception, end], times)] * np.exp(2j * np.pi * times)).real
        return rows[:3], rows[3:]

    return Scene(signals, [(-np.inf, "none"), (conditions.inception, label), (end, "none")])


def voltages_in_delta(scene: Scene, way: int) -> Scene:
    """Channels that are named for the phases, but are wired between them or on the other winding."""

    def signals(times: Floats) -> tuple[Floats, Floats]:
        current, voltage = scene.signals(times)
        return current, (voltage - np.roll(voltage, way, axis=0)) / np.sqrt(3)

    return Scene(signals, scene.truth)


def across_delta_star(scene: Scene) -> Scene:
    """The same event as the transformer's other winding sees it: no zero sequence, and phases taken in pairs."""

    def signals(times: Floats) -> tuple[Floats, Floats]:
        current, voltage = ((rows - rows[[1, 2, 0]]) / np.sqrt(3) for rows in scene.signals(times))
        return current, voltage

    apparent: dict[str | None, str | None] = {"AG": "CA", "BG": "AB", "CG": "BC", classes.OPEN: None}
    for pair in ("AB", "BC", "CA"):
        apparent |= {pair: classes.BEYOND, f"{pair}G": None}
    return Scene(signals, [(time, apparent.get(truth, truth)) for time, truth in scene.truth])
