"""What sets a recorder off without being a short circuit."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from diagnostics.series import Floats
from diagnostics.simulation.waveform.faults import ALL_POLES, Conditions, Scene, impedance, measured, network, spread
from diagnostics.simulation.waveform.feeder_circuit import BUS, FAR, LINE, OPEN, SOURCE, Fault, Run, balanced
from diagnostics.waveform import classes


def steady(rng: Generator, conditions: Conditions) -> Scene:
    """Load throughout, at times with a small step in the voltage."""
    circuit = network(rng, conditions)
    run = Run(circuit)
    if rng.random() < 0.6:  # a tap change, or a shallow dip or swell from far away
        change = rng.uniform(0.9, 1.06) + rng.normal(0, 0.008, 3)
        emfs = {name: {f: e * change for f, e in getattr(circuit, name).items()} for name in ("emf", "far_emf")}
        run.switch(conditions.inception, "none", 1.0, **emfs)
        run.switch(conditions.inception + spread(rng, 1, 80), "none", emf=circuit.emf, far_emf=circuit.far_emf)
    return measured(run)


def transient(rng: Generator, conditions: Conditions) -> Scene:
    """A surge or a flash of load that is over within half a cycle."""
    run = Run(network(rng, conditions))
    phases = tuple(rng.permutation(3)[: 1 if not conditions.floats and rng.random() < 0.5 else 2])
    earth = 1e-3 if len(phases) == 1 else OPEN
    run.switch(conditions.inception, "none", fault=Fault(phases, spread(rng, 0.5, 5), earth))
    run.switch(conditions.inception + rng.uniform(0.03, 0.4), "none", fault=Fault())
    return measured(run)


def load_step(rng: Generator, conditions: Conditions) -> Scene:
    """Load comes or goes, on all phases or on fewer."""
    run = Run(network(rng, conditions, passive=True))
    load = np.exp(1j * rng.uniform(0.1, 0.8)) / min(conditions.load * spread(rng, 0.05, 3.5), 1.2)
    if rng.random() < 0.25:  # a load on one or two phases, small beside the rest
        resistance = 1 / (conditions.load * rng.uniform(0.1, 0.4))
        phases = tuple(rng.permutation(3)[: 1 if conditions.earthing == "solid" and rng.random() < 0.5 else 2])
        run.switch(conditions.inception, "none", fault=Fault(phases, resistance, 1e-3 if len(phases) == 1 else OPEN))
    else:
        run.switch(conditions.inception, "none", load=(load, run.circuit.load[1]), far_emf={})
    return measured(run, SOURCE if rng.random() < 0.3 else LINE)


def switching(rng: Generator, conditions: Conditions) -> Scene:
    """A breaker opens or closes on a sound feeder, or a capacitor bank is switched in."""
    circuit, time, kind = network(rng, conditions), conditions.inception, rng.random()
    run = Run(replace(circuit, open_poles=ALL_POLES, far_open=True) if kind < 0.35 else circuit)
    if kind < 0.35:
        poles = rng.permutation(3).tolist()
        for closed, delay in enumerate(np.sort(rng.uniform(0, 0.3, 3)), 1):
            run.switch(time + delay, "none", open_poles=tuple(poles[closed:]))
    elif kind < 0.8:
        run.open_breaker(time, ALL_POLES, "none")
    else:
        bank = spread(rng, 0.05, 0.4)
        run.switch(time, "none", circuit.far_capacitance / bank, far_capacitance=bank)
    return measured(run, LINE, FAR if rng.random() < 0.4 else BUS)


def motor_start(rng: Generator, conditions: Conditions) -> Scene:
    """A motor runs up over 20 to 600 cycles, and takes 3 to 40 % of the voltage."""
    dip = spread(rng, 0.03, 0.4)
    locked = impedance(rng, conditions.source * (1 - dip) / dip, 2.5, 15)
    # A circuit that feeds more than this motor is built for more, and carries a fair share of the starting current.
    circuit = network(rng, replace(conditions, load=spread(rng, 0.2, 2) / abs(locked)), passive=True)
    alone = rng.random() < 0.7
    circuit = replace(circuit, far_emf={}, line=(0.002 + 0.004j,) * 2)
    run = Run(replace(circuit, open_poles=ALL_POLES) if alone else circuit)
    others = 0 if alone else 1 / circuit.load[0]
    lasts, running = spread(rng, 20, 600), 6 * abs(locked) * np.exp(0.5j)
    for progress, speed in ((0, 0), (0.8, 0.03), (0.85, 0.08), (0.9, 0.2), (0.95, 0.5), (1, 1)):
        if (time := conditions.inception + progress * lasts) < conditions.length:
            motor = locked + speed * (running - locked)
            run.switch(time, "none", open_poles=(), load=(1 / (1 / motor + others), complex(OPEN, 1)))
    return measured(run)


def power_swing(rng: Generator, conditions: Conditions) -> Scene:
    """The far source slips against ours, until the breaker parts them. It may also be closed out of step."""
    circuit = network(rng, conditions)
    far_emf = {1 + spread(rng, 0.005, 0.09) * rng.choice([-1, 1]): balanced(np.exp(2j * np.pi * rng.random()))}
    circuit = replace(circuit, load=(impedance(rng, spread(rng, 0.1, 1), 5, 30), circuit.load[1]), far_emf=far_emf)
    run = Run(replace(circuit, open_poles=ALL_POLES) if rng.random() < 0.5 else circuit)
    run.switch(conditions.inception, "none", open_poles=())
    run.open_breaker(conditions.inception + 8 + conditions.length * rng.uniform(0.2, 1.5), ALL_POLES, "none")
    return measured(run)


def supply_loss(rng: Generator, conditions: Conditions) -> Scene:
    """The incomer opens, and motors hold the voltage up as they slow down, or a line rings with its reactors."""
    before = measured(Run(network(rng, conditions, passive=True)))
    decay, slowing, left = spread(rng, 0.2, 30), spread(rng, 1e-4, 4e-3), rng.choice([0, rng.uniform(0, 0.6)])
    rings, pitch = rng.random() < 0.35, rng.uniform(0.6, 1) + rng.normal(0, 0.04, (3, 1))

    def signals(times: Floats) -> tuple[Floats, Floats]:
        since = np.maximum(times - conditions.inception, 0)
        current, voltage = before.signals(times - slowing * since**2)
        envelope = np.exp(-since / decay)
        if rings:
            ringing = (balanced(1.0)[:, None] * np.exp(2j * np.pi * (conditions.inception + pitch * since))).real
            return current * (since == 0), np.where(since > 0, ringing * envelope**0.3, voltage)
        return current * envelope * np.where(since > 0, left, 1), voltage * envelope

    return Scene(signals, before.truth)


def lost_phase(rng: Generator, conditions: Conditions) -> Scene:
    """A conductor parts or a pole stays open, or else a voltage transformer's fuse blows."""
    run, phase = Run(network(rng, replace(conditions, load=max(conditions.load, 0.1)))), int(rng.integers(3))
    if rng.random() < 0.6:
        run.open_breaker(conditions.inception, (phase,), classes.OPEN)
        return measured(run)
    sound, left = measured(run), rng.uniform(0, 0.5)

    def signals(times: Floats) -> tuple[Floats, Floats]:
        current, voltage = sound.signals(times)
        voltage[phase, times > conditions.inception] *= left
        return current, voltage

    return Scene(signals, [*sound.truth, (conditions.inception, classes.OPEN)])


def inrush(rng: Generator, conditions: Conditions) -> Scene:
    """Each limb's flux starts from its remanence, and draws current while it is past the knee of the core."""
    alone = rng.random() < 0.7
    background = measured(Run(network(rng, replace(conditions, load=0.002) if alone else conditions, passive=True)))
    closing = conditions.inception + rng.uniform(0, 0.15, (3, 1))
    remanence = rng.uniform(0, 0.7) * balanced(np.exp(2j * np.pi * rng.random())).real[:, None]
    offset = remanence - (balanced(1.0)[:, None] * np.exp(2j * np.pi * closing)).imag
    offset *= max(1, 0.7 / np.abs(offset).max())
    knee, air_core, decay = rng.uniform(1.05, 1.3), spread(rng, 0.1, 0.6) + conditions.source, spread(rng, 3, 80)
    delta, circulating, was_dead = rng.random() < 0.4, rng.choice([0, rng.uniform(0.5, 1), 1]), rng.random() < 0.3

    def signals(times: Floats) -> tuple[Floats, Floats]:
        since = times - closing
        settled = np.clip(offset, 1 - knee, knee - 1)
        flux = (balanced(1.0)[:, None] * np.exp(2j * np.pi * times)).imag
        flux += settled + (offset - settled) / (1 + np.maximum(since, 0) / decay)
        drawn = np.sign(flux) * 0.03 * np.logaddexp(0, (np.abs(flux) - knee) / 0.03) / air_core
        drawn *= np.clip(since * 8, 0, 1)
        drawn = (drawn - drawn[[2, 0, 1]]) / np.sqrt(3) if delta else drawn - circulating * drawn.mean(axis=0)
        current, voltage = background.signals(times)
        voltage = voltage - 0.5 * conditions.source * np.gradient(drawn, times, axis=1) / (2 * np.pi)
        return current + drawn, voltage * (since > 0 if was_dead and alone else 1)

    return Scene(signals, [*background.truth, (conditions.inception, "inrush")])


NO_FAULT = (
    steady,
    transient,
    load_step,
    switching,
    switching,
    motor_start,
    motor_start,
    power_swing,
    power_swing,
    supply_loss,
)
