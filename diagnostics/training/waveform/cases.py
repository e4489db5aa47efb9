"""Simulated records with their truth, and the training rows that the diagnosis's own steps make of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from diagnostics.simulation.waveform import faults, lookalikes
from diagnostics.simulation.waveform.faults import Conditions, Scene
from diagnostics.simulation.waveform.recorder import CURRENTS, LINE_VOLTAGES, VOLTAGES, Recorder, record
from diagnostics.waveform import classes
from diagnostics.waveform.events import event_at, find_events
from diagnostics.waveform.features import features
from diagnostics.waveform.phasors import WINDOW
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.trace import Choice, traces

Rows: TypeAlias = tuple[np.ndarray, np.ndarray]  # features and labels

TRAINING_RATES = (4, 8, 12, 16, 20, 20, 24, 24, 32, 32, 48, 64)  # samples a cycle
UNSEEN_RATES = (10, 14.4, 18, 28, 36, 50, 80, 128)
BOTH = CURRENTS + VOLTAGES
TWO_CURRENTS = ("current_a", "current_c")
_WIRINGS = {
    BOTH: 0.37,
    CURRENTS: 0.26,
    VOLTAGES: 0.15,
    CURRENTS + LINE_VOLTAGES: 0.08,
    LINE_VOLTAGES: 0.02,
    TWO_CURRENTS: 0.03,
    TWO_CURRENTS + VOLTAGES: 0.03,
    TWO_CURRENTS + LINE_VOLTAGES: 0.06,
}


@dataclass(frozen=True)
class Case:
    recording: Recording
    choice: Choice
    truth: list[tuple[float, str | None]]  # from when, in seconds

    def truth_between(self, start: float, end: float) -> str | None:
        """The state that holds through nearly all of that time, if there is one."""
        states = [next(s for since, s in reversed(self.truth) if since <= t) for t in np.linspace(start, end, 8)]
        return states[3] if states.count(states[3]) >= 7 else None


def is_held_out(conditions: Conditions) -> bool:
    """A fifth of the cells of source strength by fault resistance by inception angle never appear in training."""
    cells = int(np.log(conditions.source) * 2), int(conditions.resistance * 5), int(conditions.inception % 1 * 10)
    return sum(cells) % 5 == 0


def draw_conditions(rng: Generator, *, unseen: bool) -> Conditions:
    """From the held-out cells, or from the others."""
    while is_held_out(conditions := Conditions.draw(rng)) != unseen:
        pass
    return conditions


def make_case(rng: Generator, scene: Scene, conditions: Conditions, recorder: Recorder) -> Case:
    """The scene as this recorder has it, with its truth in seconds."""
    recording, choice = record(rng, scene, recorder, conditions.length)
    truth = sorted(scene.truth, key=lambda change: change[0])
    return Case(recording, choice, [((time - recorder.opens) / recorder.frequency, state) for time, state in truth])


def training_case(rng: Generator) -> Case:
    """A fault or a look-alike, on a random wiring."""
    conditions, kind = draw_conditions(rng, unseen=False), rng.random()
    roles = list(_WIRINGS)[rng.choice(len(_WIRINGS), p=list(_WIRINGS.values()))]
    recorder = Recorder.draw(rng, rng.choice(TRAINING_RATES), roles)
    has_current = "current_a" in roles
    if kind < 0.57:
        # Earth faults on one phase are the commonest kind, and the most varied.
        label = str(rng.choice(classes.FAULTS, p=[0.13] * 3 + [0.08] * 6 + [0.13]))
        if conditions.earthing == "solid" and rng.random() < 0.12:
            scene = faults.injected(rng, conditions, label)
        else:
            scene = faults.short_circuit(rng, conditions, label, eventful=True)
        scene = _observable(scene, conditions, roles)
        if not conditions.floats and rng.random() < 0.12:
            scene = faults.across_delta_star(scene)
        elif not conditions.floats and roles == BOTH and rng.random() < 0.08:
            scene = faults.voltages_in_delta(scene, rng.choice([-1, 1]))
        if rng.random() < 0.07:
            recorder = replace(recorder, opens=conditions.inception + rng.uniform(-1, 3))
    elif kind < 0.66 and has_current:
        scene = lookalikes.inrush(rng, conditions)
    elif kind < 0.7 and has_current:
        scene = lookalikes.lost_phase(rng, conditions)
    else:
        scene = lookalikes.NO_FAULT[rng.integers(len(lookalikes.NO_FAULT))](rng, conditions)
    return make_case(rng, scene, conditions, recorder)


def _observable(scene: Scene, conditions: Conditions, roles: tuple[str, ...]) -> Scene:
    """Leaves out the earth faults that this wiring cannot show, which would teach the network to guess."""
    if "voltage_a" in roles or not (conditions.floats or "current_b" not in roles):
        return scene
    return replace(scene, truth=[(time, None if state in ("AG", "BG", "CG") else state) for time, state in scene.truth])


def labelled_rows(rng: Generator, case: Case) -> Iterator[tuple[np.ndarray, int]]:
    """The features of each window with one true state, and its index in `STATES`."""
    for trace in traces(case.recording, case.choice):
        found = find_events(trace)
        if len(found) > 1 and rng.random() < 0.3:
            # Real signals are restless, and set off inceptions where the simulation is calm.
            onset = int(rng.integers(found[1].window, len(trace) - WINDOW + 1))
            found.append(event_at(trace, onset, min((e.onset for e in found if e.onset > onset), default=len(trace))))
        for event in found:
            state = case.truth_between(trace.seconds(event.window), trace.seconds(event.window + WINDOW))
            if state == "none" and not event.onset and rng.random() < 0.5:
                continue  # nearly every record opens this way
            if state == "inrush" and not trace.current.live:
                state = "none"
            if state and (trace.current.live or trace.voltage.live):
                state = classes.renamed(state, "ACB") if trace.swapped else state
                yield features(trace, event), classes.STATES.index(state)


def training_rows(records: int, seed: int) -> Rows:
    """From so many records of feeders."""
    rng = np.random.default_rng(seed)
    return as_arrays(pair for _ in range(records) for pair in labelled_rows(rng, training_case(rng)))


def as_arrays(pairs: Iterable[tuple[np.ndarray, int]]) -> Rows:
    """Features and labels as the networks take them."""
    rows, labels = zip(*pairs, strict=True)
    return np.array(rows, dtype=np.float32), np.array(labels)
