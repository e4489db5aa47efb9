"""The network's reading of each event in a trace, with its confidence cut where there is reason to doubt it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform import classes
from diagnostics.waveform.events import Event, find_events
from diagnostics.waveform.features import features
from diagnostics.waveform.phasors import TINY, WINDOW, fit
from diagnostics.waveform.rule import phasors_around, sequence_rule
from diagnostics.waveform.trace import ThreePhase, Trace

Model: TypeAlias = Callable[[Floats], Floats]  # rows of features to the probabilities of `classes.STATES`

# The network has only met simulations, so it is never allowed more than this without a second opinion.
UNCONFIRMED = 0.85


@dataclass(frozen=True)
class Phasor:
    rms: float
    degrees: float


@dataclass(frozen=True)
class Stage:
    """One state of the network during a record. Times are in seconds, and phases are the record's own."""

    state: str  # one of `classes.STATES`
    confidence: float
    probabilities: dict[str, float]
    start: float
    end: float
    window: tuple[float, float]
    has_inception: bool  # false when the record opens in this state
    outlasts_record: bool
    is_sinusoidal: bool
    before: dict[str, Phasor]  # by role
    during: dict[str, Phasor]

    @property
    def short_circuit(self) -> float:
        return sum(self.probabilities[state] for state in classes.SHORT_CIRCUITS)

    @property
    def current(self) -> float:
        """RMS, in the largest phase."""
        return _largest_current(self.during)

    @property
    def load(self) -> float:
        return _largest_current(self.before)

    @property
    def is_a_step(self) -> bool:
        """Whether the current rose or a voltage moved. A fault cannot begin without either."""
        voltages = [(self.before[role].rms, now.rms) for role, now in self.during.items() if "volt" in role]
        full = max((max(pair) for pair in voltages), default=0.0)
        return self.current > 1.3 * self.load or any(abs(now - before) > 0.05 * full for before, now in voltages)


def _largest_current(phasors: dict[str, Phasor]) -> float:
    return max((phasor.rms for role, phasor in phasors.items() if role.startswith("current")), default=0.0)


def read_stages(trace: Trace, model: Model) -> list[Stage]:
    events = find_events(trace) if trace.current.live or trace.voltage.live else []
    if not events:
        return []
    chances = model(np.array([features(trace, event) for event in events]))
    return [_stage(trace, event, own) for event, own in zip(events, chances, strict=True)]


def _stage(trace: Trace, event: Event, chances: Floats) -> Stage:
    state, confidence = classes.STATES[chances.argmax()], float(chances.max())
    if state in classes.FAULTS and (sequence_rule(trace, event) != state or not event.onset):
        confidence = min(confidence, UNCONFIRMED)
    phases = "ACB" if trace.swapped else "ABC"
    before, during = _phasors(trace, event, phases)
    return Stage(
        classes.renamed(state, phases),
        confidence,
        dict(zip(classes.STATES, chances[classes.renaming(phases)].tolist(), strict=True)),
        trace.seconds(event.onset),
        trace.seconds(event.end),
        (trace.seconds(event.window), trace.seconds(event.window + WINDOW)),
        has_inception=event.onset > 0,
        outlasts_record=event.end >= len(trace),
        is_sinusoidal=any(_is_sinusoidal(part, event) for part in (trace.current, trace.voltage) if part.live),
        before=before if event.onset else {},
        during=during,
    )


def _is_sinusoidal(part: ThreePhase, event: Event) -> bool:
    """A signal that has collapsed passes too: it is what a close fault does to the voltage."""
    _, harmonics, remainder = fit(part.samples, event.window)
    fundamental, others = np.abs(harmonics[:, 0]).max(), np.abs(harmonics[:, 1:]).max() + remainder.max()
    return bool(fundamental > others or others < 0.05 * part.level.max())


def _phasors(trace: Trace, event: Event, phases: str) -> tuple[dict[str, Phasor], dict[str, Phasor]]:
    """Angles are from phase A's voltage before the event, or failing that from the largest current."""
    parts = {name: part for name in ("voltage", "current") if (part := getattr(trace, name)).live}
    values = {name: phasors_around(part, event) for name, part in parts.items()}
    normal, faulted = next(iter(values.values()))
    reference = normal[0] if abs(normal[0]) > 0.02 * np.abs(faulted).max() else faulted[np.abs(faulted).argmax()]
    before, during = (
        {
            f"{name}_{letter.lower()}": Phasor(
                float(abs(z) / 2**0.5), float(np.angle(z / (reference + TINY), deg=True))
            )
            for name, pair in values.items()
            for letter, z in sorted(zip(phases, pair[when], strict=True))
        }
        for when in range(2)
    )
    return before, during
