"""The network's reading of each event in a trace, with its confidence cut where there is reason to doubt it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform import classes
from diagnostics.waveform import parameters as p
from diagnostics.waveform.events import Event, find_events
from diagnostics.waveform.features import features
from diagnostics.waveform.phasors import TINY, WINDOW, fit
from diagnostics.waveform.rule import phasors_around, sequence_rule
from diagnostics.waveform.trace import Trace

Model: TypeAlias = Callable[[Floats], Floats]  # rows of features to the probabilities of `classes.STATES`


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
        """The chance of any short circuit, named or not."""
        return sum(self.probabilities[state] for state in classes.SHORT_CIRCUITS)

    @property
    def current(self) -> float:
        """RMS, in the largest phase."""
        return _largest_current(self.during)

    @property
    def load(self) -> float:
        """The current before it, likewise."""
        return _largest_current(self.before)

    @property
    def unbalance(self) -> float:
        """How far the smallest phase current falls short of the largest, as a share of that."""
        least = min((phasor.rms for role, phasor in self.during.items() if role.startswith("current")), default=0.0)
        return 1 - least / (self.current + TINY)

    @property
    def is_a_surge(self) -> bool:
        """Whether a flowing current rose as far as a fault's does."""
        return self.has_inception and self.current > p.SURGE * self.load

    @property
    def is_a_step(self) -> bool:
        """Whether the current rose or a voltage moved. A fault cannot begin without either."""
        voltages = [(self.before[role].rms, now.rms) for role, now in self.during.items() if "volt" in role]
        full = max((max(pair) for pair in voltages), default=0.0)
        return self.current > p.STEP_CURRENT * self.load or any(
            abs(now - before) > p.STEP_VOLTAGE * full for before, now in voltages
        )

    def resembles(self, other: "Stage") -> bool:
        """Whether each RMS current and voltage is about the same in both."""
        for quantity in ("current", "voltage"):
            roles = [role for role in self.during.keys() | other.during.keys() if role.startswith(quantity)]
            sizes = np.array([[own.during[r].rms if r in own.during else 0.0 for r in roles] for own in (self, other)])
            if roles and np.ptp(sizes, axis=0).max() > p.RESEMBLES * sizes.max():
                return False
        return True


def _largest_current(phasors: dict[str, Phasor]) -> float:
    return max((phasor.rms for role, phasor in phasors.items() if role.startswith("current")), default=0.0)


def read_stages(trace: Trace, model: Model) -> list[Stage]:
    """A stage for each event of the trace; none if its channels are dead."""
    events = find_events(trace) if trace.current.live or trace.voltage.live else []
    if not events:
        return []
    chances = model(np.array([features(trace, event) for event in events]))
    return [_stage(trace, event, own) for event, own in zip(events, chances, strict=True)]


def _stage(trace: Trace, event: Event, chances: Floats) -> Stage:
    state, confidence = classes.STATES[chances.argmax()], float(chances.max())
    if not _is_confirmed(state, trace, event):
        confidence = min(confidence, p.UNCONFIRMED)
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
        is_sinusoidal=_is_sinusoidal(trace, event),
        before=before if event.onset else {},
        during=during,
    )


def _is_sinusoidal(trace: Trace, event: Event) -> bool:
    """Either quantity will do. So will a collapse of all that is recorded, as when a close fault takes the voltage."""
    clean, collapsed = [], []
    for part in (part for part in (trace.current, trace.voltage) if part.live):
        offset, harmonics, remainder = fit(part.samples, event.window)
        fundamental = np.abs(harmonics[:, 0]).max()
        others = np.abs(harmonics[:, 1:]).max() + remainder.max() + np.abs(offset).max() / 3
        collapsed.append(fundamental + others < p.COLLAPSED * part.level.max())
        clean.append(fundamental > others and not collapsed[-1])
    return any(clean) or all(collapsed)


def _is_confirmed(state: str, trace: Trace, event: Event) -> bool:
    load, current = (np.abs(phasors).max() for phasors in phasors_around(trace.current, event))
    normal, voltage = phasors_around(trace.voltage, event)
    if state == "none":  # it takes both currents and voltages to earth to show every kind of fault
        is_calm = trace.current.live and np.abs(voltage).min() >= p.CALM_VOLTAGE * np.abs(normal).min()
        return (
            trace.voltage.has_zero_sequence
            and is_calm
            and current <= p.CALM_RISE * load + p.CALM_FLOOR * trace.current.level.max()
        )
    if state not in classes.FAULTS:
        return True
    if state in ("AB", "BC", "CA") and not trace.voltage.has_zero_sequence:
        return False  # with the neutral isolated, only the voltages show whether earth is involved
    if state == "ABC" and not (trace.current.live and np.abs(voltage).max() < p.FAULT_DIP * np.abs(normal).max()):
        return False  # a large motor draws such currents too, and an opening breaker takes the voltage away
    if np.abs(voltage - normal).max() < p.LEAST_DIP * np.abs(normal).max():
        return False  # it may be a load on one or two phases
    return event.onset > 0 and sequence_rule(trace, event) == state


def _phasors(trace: Trace, event: Event, phases: str) -> tuple[dict[str, Phasor], dict[str, Phasor]]:
    """Angles are from phase A's voltage before the event, or failing that from the largest current."""
    parts = {name: part for name in ("voltage", "current") if (part := getattr(trace, name)).live}
    values = {name: phasors_around(part, event) for name, part in parts.items()}
    normal, faulted = next(iter(values.values()))
    largest = faulted[np.abs(faulted).argmax()]
    reference = normal[0] if abs(normal[0]) > p.ANGLE_REFERENCE * abs(largest) else largest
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
