"""Transformers drawn at random, with events inside and outside them."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.random import Generator

from diagnostics.series import Floats
from diagnostics.simulation.waveform.faults import impedance, spread
from diagnostics.simulation.waveform.feeder_circuit import balanced
from diagnostics.simulation.waveform.transformer_circuit import (
    CORE,
    INSIDE,
    LEAKAGE,
    OPEN,
    OUTSIDE,
    STEPS,
    SYSTEM,
    TERMINALS,
    Circuit,
    three,
)
from diagnostics.waveform.classes import FAULTS
from diagnostics.waveform.nameplate import Nameplate

INTERNAL = ("turn fault", "winding to earth", "terminal fault", "switched onto a fault", "evolving fault")
HARMLESS = ("inrush", "overexcitation", "load change", "failed current circuit")
EXTERNAL = "external fault"

# A third letter after "+" is a buried delta, with no terminals.
GROUPS = (
    *("YNd1", "YNd11", "Yd11", "YNd5", "Dyn1", "Dyn11", "Dyn5", "YNyn0", "YNyn0+d", "Yyn0", "Dd0"),
    *("YNyn0d1", "YNyn0d11", "YNy0d11", "YNd11d11", "Dyn1yn1", "Dyn11yn11", "YNyn0d5"),
)
_DELTAS = {1: np.eye(3) - np.roll(np.eye(3), 1, axis=1), -1: np.eye(3) - np.roll(np.eye(3), -1, axis=1)}


@dataclass(frozen=True)
class Design:
    group: str
    reactance: float  # between the first two windings
    source: float  # behind the winding that feeds it
    mva: float
    kv: tuple[float, float, float]

    @classmethod
    def draw(cls, rng: Generator) -> "Design":
        """From 10 to 400 MVA and 66 to 400 kV. Reactances are in per unit."""
        high = float(rng.choice([66, 110, 132, 220, 400]))
        low = high / spread(rng, 1.8, 12)
        kv = (high, low, low / spread(rng, 1, 5))
        return cls(str(rng.choice(GROUPS)), spread(rng, 0.06, 0.2), spread(rng, 0.015, 0.25), spread(rng, 10, 400), kv)

    @property
    def windings(self) -> list[tuple[str, int]]:
        """Each one's connection and clock number."""
        return Nameplate(vector_group=self.group).windings

    def rated(self, winding: int) -> float:
        """Its rated current, in A."""
        return self.mva * 1e3 / (3**0.5 * self.kv[winding])


@dataclass
class Event:
    """What happens to a design. Times are in cycles."""

    kind: str
    design: Design
    inception: float
    harsh: bool = False  # see `transformer_records.simulate`
    circuit: Circuit = field(default_factory=Circuit)
    sources: list[int] = field(default_factory=list)
    inside: tuple[float, float] = (np.inf, np.inf)  # when a fault inside begins, and when its breakers part
    outside: tuple[float, float] = (np.inf, np.inf)
    fault: str = ""  # the phases of a fault at a terminal
    winding: int = 0  # whose terminal that is


def _sequences(positive: complex, zero: complex) -> np.ndarray:
    return positive * np.eye(3) + (zero - positive) / 3


@cache
def coupling_of(group: str, winding: int) -> Floats:
    """Takes a winding's terminal voltages to those across its three coils, so that it has its clock number."""
    windings = Nameplate(vector_group=group).windings
    (first, _), (connection, clock) = windings[0], windings[winding]
    wanted = np.exp(1j * np.pi / 6 * (clock + (first == "d")))
    shapes = [delta / 3**0.5 for delta in _DELTAS.values()] if connection == "d" else [np.eye(3)]
    options = [sign * np.roll(shape, turn, axis=1) for shape in shapes for sign in (1, -1) for turn in range(3)]
    return min(options, key=lambda option: abs((option @ balanced(1.0))[0] - wanted))


def _in_service(rng: Generator, event: Event) -> None:
    """One winding has a source. Each of the others has another, a load, or nothing."""
    design, circuit, count = event.design, event.circuit, len(event.design.windings)
    share = rng.uniform(0.35, 0.65) if count == 2 else rng.uniform(0.5, 0.98)
    leakages = [design.reactance * share, design.reactance * (1 - share), design.reactance * spread(rng, 0.4, 2)]
    event.sources = [0 if rng.random() < 0.85 else 1]
    idle, quality = rng.random() < (0.35 if event.harsh else 0.12), spread(rng, 12, 60)
    ideal = event.harsh and rng.random() < 0.6  # sources and loads with no unbalance, harmonics or stray flow
    for winding, (connection, _) in enumerate(design.windings):
        coupling, leakage = coupling_of(design.group, winding), leakages[winding] * complex(1 / quality, 1)
        earthing = spread(rng, 0.5, 4) if winding and rng.random() < 0.25 else 0
        neutral = {"d": 0, "y": OPEN, "yn": earthing}[connection]
        _join(circuit, LEAKAGE[winding], _sequences(leakage, leakage + neutral), TERMINALS[winding], coupling)
        circuit.incidence[three(LEAKAGE[winding]), three(CORE)] = -np.eye(3)

        load = 0.0 if idle or (count == 3 and rng.random() < 0.15) else spread(rng, 0.08, 1.1) / (count - 1)
        emf = np.zeros((3, 3), dtype=complex)
        if winding == event.sources[0]:
            own = impedance(rng, design.source, 4, 50)
            emf[:, 0] = balanced(1.0) * (1 + rng.normal(0, 0.002, 3) * (not ideal))
        elif rng.random() < (0.4 if winding < 2 else 0.1) * (0.3 if idle else 1):
            own = impedance(rng, spread(rng, 0.03, 1), 4, 50)
            load = load or spread(rng, 0.01, 0.08) * (not ideal)  # two live networks are never quite alike
            flow = load * np.exp(1j * rng.uniform(-0.7, 0.4)) * rng.choice([-1, 1, 1])
            emf[:, 0] = balanced(1 - flow * (own + 1j * (design.source + design.reactance)))
            event.sources.append(winding)
        else:
            own = np.exp(1j * rng.uniform(0.02, 0.7)) / max(load, 1 / OPEN)
        if load and not ideal and winding != event.sources[0] and rng.random() < 0.7:  # unbalance and rectifiers
            sizes = [spread(rng, 0.002, 0.05) * load * abs(complex(own.real, n * own.imag)) for n in (1, 5, 7)]
            emf += np.array(
                [balanced(s * np.exp(2j * np.pi * rng.random()), n) for s, n in zip(sizes, (2, 5, 7), strict=True)]
            ).T
        # A network that this winding cannot earth has an earthing transformer of its own.
        earthed = winding in event.sources or connection != "yn"
        zero = own * spread(rng, 0.5, 3) if winding in event.sources else impedance(rng, spread(rng, 0.3, 2), 1, 10)
        _join(circuit, SYSTEM[winding], _sequences(own, zero if earthed else OPEN), TERMINALS[winding], np.eye(3))
        circuit.emf[three(SYSTEM[winding])] = -emf / (coupling @ balanced(1.0))[0]
    if count == 2 and ("+" in design.group or design.group == "Yyn0" or rng.random() < 0.6):
        # A buried delta, or the tank around a three-limb core, carries zero-sequence current as a third winding would.
        reactance = leakages[2] if "+" in design.group else spread(rng, 0.5, 2)
        _join(circuit, LEAKAGE[2], _sequences(OPEN, reactance * (0.1 + 1j)), CORE, np.eye(3))
    circuit.knee, circuit.rounding = rng.uniform(1.12, 1.3), spread(rng, 0.005, 0.025)
    circuit.air_core = spread(rng, 0.04, 0.4)
    circuit.magnetising, circuit.core_loss = spread(rng, 5e-4, 4e-3), spread(rng, 4e-4, 2e-3)
    if event.harsh:
        circuit.magnetising, circuit.core_loss = spread(rng, 5e-4, 0.02), spread(rng, 2e-4, 0.01)
        circuit.rounding = (circuit.knee - 1) / spread(rng, 4, 20)  # a round knee draws harmonics at rated voltage


def _join(circuit: Circuit, branch: int, impedances: np.ndarray, node: int, coupling: Floats) -> None:
    circuit.impedance[three(branch), three(branch)] = impedances
    circuit.incidence[three(branch), three(node)] = coupling
    circuit.closes[three(branch)] = -np.inf


def _strike(circuit: Circuit, branch: int, node: int, label: str, time: float, leg: complex, earth: float) -> None:
    _join(circuit, branch, leg * np.eye(3) + (earth if label.endswith("G") else OPEN), node, np.eye(3))
    circuit.closes[three(branch)] = [time if phase in label else np.inf for phase in "ABC"]


def _terminal_fault(rng: Generator, event: Event, branch: int, time: float, winding: int) -> None:
    label = str(rng.choice(FAULTS, p=[0.11] * 3 + [0.09] * 3 + [0.06] * 3 + [0.22]))
    leg = complex(spread(rng, 2e-4, 0.03))
    if branch == OUTSIDE and rng.random() < 0.4:  # some way down a feeder
        leg += impedance(rng, spread(rng, 0.005, 0.15), 1.5, 15)
    _strike(event.circuit, branch, TERMINALS[winding], label, time, leg, spread(rng, 2e-4, 0.3))
    if not event.fault:
        event.fault, event.winding = label, winding


def _fault_inside(rng: Generator, event: Event, kind: str, time: float, least: float = 0.3) -> None:
    """Shorted turns are a loop around one limb, which draws from `least` to ten times the rated current."""
    if kind == "terminal fault":
        _terminal_fault(rng, event, INSIDE, time, int(rng.integers(len(event.design.windings))))
    else:
        angle = rng.uniform(0.3, 1.5) if kind == "turn fault" else rng.uniform(0.02, 1.2)
        leg = np.exp(1j * angle) / spread(rng, least, 10)
        _strike(event.circuit, INSIDE, CORE, f"{rng.choice(list('ABC'))}G", time, leg, 0)
    parting = time + spread(rng, 2.2, 8) if rng.random() < 0.6 else np.inf
    event.inside = time, parting
    for branch in (INSIDE,) if event.harsh and rng.random() < 0.5 else SYSTEM:  # a study may just take the fault away
        event.circuit.opens[three(branch)] = parting + rng.uniform(0, 0.5)


def _fault_outside(rng: Generator, event: Event, lasts: float) -> None:
    """A feeder's breaker clears it, or else that winding's own. An earthed star also feeds its own source's side."""
    design, parting = event.design, event.inception + lasts
    winding = int(rng.choice([w for w in range(len(design.windings)) if event.sources != [w]]))
    if design.group.startswith("YN") and "d" in design.group and rng.random() < 0.12:
        winding, event.fault = 0, str(rng.choice(FAULTS[:3]))
        _strike(event.circuit, OUTSIDE, TERMINALS[0], event.fault, event.inception, 1e-3, spread(rng, 2e-4, 0.1))
    else:
        _terminal_fault(rng, event, OUTSIDE, event.inception, winding)
    event.outside, event.circuit.opens[three(OUTSIDE)] = (event.inception, parting), parting
    if rng.random() < 0.3:
        event.circuit.opens[three(SYSTEM[winding])] = parting


def _energise(rng: Generator, event: Event) -> None:
    circuit, closing = event.circuit, event.inception + rng.uniform(0, 0.15, 3) * (rng.random() < 0.6)
    loaded = rng.random() < 0.3
    for winding, branch in enumerate(SYSTEM):
        if winding in event.sources or not loaded:
            circuit.closes[three(branch)] = closing if winding == event.sources[0] else np.inf
        if winding != event.sources[0]:
            circuit.emf[three(branch)] = 0
    circuit.energised = closing.min()
    circuit.remanence = rng.uniform(0, 0.85) * balanced(np.exp(2j * np.pi * rng.random())).real


def _switch_onto_fault(rng: Generator, event: Event, time: float) -> None:
    _energise(rng, event)
    _fault_inside(rng, event, str(rng.choice(INTERNAL[:3])), time, least=0.5)
    if event.fault in FAULTS[:3] and event.winding != event.sources[0]:
        # With its breaker open, a winding with no earthed neutral draws nothing through one phase to earth.
        event.circuit.closes[three(INSIDE)][("ABC".index(event.fault[0]) + 1) % 3] = time
        event.fault = ""


def draw_event(rng: Generator, kind: str, design: Design, harsh: bool) -> Event:
    """The design in service, with an event of this kind: one of `INTERNAL`, `EXTERNAL` or `HARMLESS`."""
    event = Event(kind, design, spread(rng, 1.5, 5), harsh)
    _in_service(rng, event)
    circuit, time = event.circuit, event.inception
    circuit.emf *= np.exp(2j * np.pi * rng.random() * np.array([1, 5, 7]))
    if kind in (*INTERNAL[:3], EXTERNAL) and rng.random() < 0.06:  # an earlier inrush has not yet died away
        circuit.energised, offset = 1 / STEPS, rng.uniform(0.2, 0.6) * balanced(np.exp(2j * np.pi * rng.random()))
        circuit.remanence = (
            1j * circuit.emf[three(SYSTEM[event.sources[0]]), 0] @ coupling_of(design.group, event.sources[0]).T
            + offset
        ).real
    elif kind in (*INTERNAL[:3], EXTERNAL) and harsh and rng.random() < 0.12:  # a study that starts from rest
        circuit.energised = circuit.closes[three(SYSTEM[0]).start : three(SYSTEM[2]).stop] = 1 / STEPS
        time = event.inception = time + 2
    if kind in INTERNAL[:3]:
        _fault_inside(rng, event, kind, time)
    elif kind == "switched onto a fault":
        _switch_onto_fault(rng, event, time)
    elif kind == "evolving fault" and rng.random() < 0.35:  # the insulation holds for a few cycles of inrush
        _switch_onto_fault(rng, event, time + rng.uniform(1, 6))
    elif kind == "evolving fault":  # a fault outside breaks something inside
        _fault_outside(rng, event, spread(rng, 3, 12))
        _fault_inside(rng, event, str(rng.choice(INTERNAL[:3])), time + rng.uniform(0.7, 3), least=2)
    elif kind == EXTERNAL:
        _fault_outside(rng, event, spread(rng, 2.5, 25))
    elif kind == "inrush":
        _energise(rng, event)
    elif kind == "overexcitation":
        circuit.swell = np.array([time, spread(rng, 0.02, 4), circuit.knee * rng.uniform(1.02, 1.2) - 1])
    elif kind == "load change":
        winding = 1 - event.sources[0]
        if rng.random() < 0.6:
            leg = np.exp(1j * rng.uniform(0.1, 1.2)) / spread(rng, 0.1, 0.8)
            _strike(circuit, OUTSIDE, TERMINALS[winding], "ABC", time, leg, OPEN)
        else:
            circuit.opens[three(SYSTEM[int(rng.integers(2))])] = time
    return event
