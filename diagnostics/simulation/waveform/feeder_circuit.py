"""A three-phase network, solved exactly between switchings.

    source ── bus ── breaker, line ── far node ── load or far source
               │                         │
      capacitance, other load     capacitance        (a fault can be at either node)

Everything is in per unit with time in cycles, so an inductance equals its reactance. The state is five triples: the
three branch currents and the two node voltages. Its course is the forced response plus the natural modes, which is
where the DC offset, the ringing and the slow recovery of a resonant-earthed network come from.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform.phasors import TURN, Phasors

SOURCE, BUS, LINE, FAR, LOAD = (slice(3 * n, 3 * n + 3) for n in range(5))
OPEN = 1e6  # the resistance of an open pole or an isolated neutral


@dataclass(frozen=True)
class Fault:
    phases: tuple[int, ...] = ()
    arc: float = 1e-3  # resistance from each phase to the fault point
    earth: float = OPEN  # and from there to earth
    at_bus: bool = False

    def conductance(self) -> Floats:
        """The 3 × 3 matrix between the phases, in per unit."""
        each = np.array([1 / self.arc if phase in self.phases else 0.0 for phase in range(3)])
        return np.diag(each) - np.outer(each, each) / (each.sum() + 1 / self.earth)


@dataclass(frozen=True)
class Circuit:
    """Each branch is given by its positive- and zero-sequence impedance."""

    source: tuple[complex, complex]
    line: tuple[complex, complex]
    load: tuple[complex, complex]
    bus_capacitance: float
    far_capacitance: float
    other_load: float  # conductance at the bus
    emf: dict[float, Phasors] = field(default_factory=dict)  # by frequency, the source's three phases
    far_emf: dict[float, Phasors] = field(default_factory=dict)
    fault: Fault = Fault()
    open_poles: tuple[int, ...] = ()
    far_open: bool = False  # the far end's poles open with ours


def balanced(amplitude: complex, order: int = 1) -> Phasors:
    """Three phasors in A-B-C rotation, for a harmonic of this order."""
    return amplitude * TURN.conj() ** order


def _matrix(positive: complex, zero: complex) -> np.ndarray:
    return positive * np.eye(3) + (zero - positive) / 3


class Solution:
    """A circuit's state from `start` on: steady, or carrying on from `state`."""

    def __init__(self, circuit: Circuit, start: float, state: Floats | None = None) -> None:
        self.circuit, self.start = circuit, start
        storage, coupling = _equations(circuit)
        self._orders = np.array(sorted({*circuit.emf, *circuit.far_emf}))
        drive = np.zeros((len(self._orders), 15, 1), dtype=complex)
        for row, order in zip(drive, self._orders, strict=True):
            row[SOURCE, 0], row[LOAD, 0] = circuit.emf.get(order, 0), -circuit.far_emf.get(order, 0)
        self._forced = np.linalg.solve(1j * self._orders[:, None, None] * storage - coupling, drive)[:, :, 0].T
        self._rates, self._modes = np.zeros(0), np.zeros((15, 0))
        if state is not None:
            rates, modes = np.linalg.eig(np.linalg.solve(storage, coupling))
            modes = modes * np.linalg.solve(modes, state - self.at(np.array([start]))[:, 0])
            # Skin effect damps the ringing, and the fastest modes are gone before a recorder could see them.
            rates = rates - 0.06 * np.maximum(np.abs(rates.imag) - 2, 0)
            seen = (np.abs(rates) < 60) & (rates.imag >= 0)
            self._rates, self._modes = rates[seen], modes[:, seen] * np.where(rates[seen].imag > 0, 2, 1)

    def at(self, times: Floats) -> Floats:
        """The state (axis 0) at these times, in cycles."""
        forced = self._forced @ np.exp(2j * np.pi * np.outer(self._orders, times))
        natural = self._modes @ np.exp(2 * np.pi * np.outer(self._rates, times - self.start))
        return (forced + natural).real


def _equations(circuit: Circuit) -> tuple[Floats, Floats]:
    """storage · dx/dt = coupling · x + the EMFs."""
    storage, coupling, identity = np.zeros((15, 15)), np.zeros((15, 15)), np.eye(3)
    for branch, impedances in ((SOURCE, circuit.source), (LINE, circuit.line), (LOAD, circuit.load)):
        impedance = _matrix(*impedances)
        storage[branch, branch], coupling[branch, branch] = impedance.imag, -impedance.real
    for node, capacitance, feeding, fed in (
        (BUS, circuit.bus_capacitance, SOURCE, LINE),
        (FAR, circuit.far_capacitance, LINE, LOAD),
    ):
        storage[node, node], coupling[node, node] = capacitance * identity, -0.04 * capacitance * identity
        coupling[node, feeding], coupling[feeding, node] = identity, -identity
        coupling[node, fed], coupling[fed, node] = -identity, identity
    coupling[BUS, BUS] -= _matrix(circuit.other_load, 0).real
    faulted = BUS if circuit.fault.at_bus else FAR
    coupling[faulted, faulted] -= circuit.fault.conductance()
    poles = np.diag([OPEN if phase in circuit.open_poles else 0.0 for phase in range(3)])
    coupling[LINE, LINE] -= poles
    coupling[LOAD, LOAD] -= poles * circuit.far_open
    return storage, coupling


class Run:
    """A circuit through a series of switchings, and what was truly happening when."""

    def __init__(self, circuit: Circuit) -> None:
        self._solutions = [Solution(circuit, -np.inf)]
        self.truth: list[tuple[float, str | None]] = [(-np.inf, "none")]  # None: no single right answer

    @property
    def circuit(self) -> Circuit:
        """As it stands after the latest switching."""
        return self._solutions[-1].circuit

    def switch(self, time: float, truth: str | None, keep_charge: float = 1.0, **changes: object) -> None:
        """`keep_charge` is the share of the far node's voltage that is left, as when an empty capacitor is joined."""
        time = max(time, self._solutions[-1].start)
        state = self._solutions[-1].at(np.array([time]))[:, 0]
        state[FAR] *= keep_charge
        self._solutions.append(Solution(replace(self.circuit, **changes), time, state))  # type: ignore[arg-type]
        self.truth.append((time, truth))

    def open_breaker(self, time: float, poles: tuple[int, ...], truth: str | None) -> float:
        """Each pole parts at its next current zero. Returns the time of the last, in cycles."""

        def opened(pole: int) -> dict[str, object]:
            return {"open_poles": (*self.circuit.open_poles, pole), "far_open": True}

        return self._interrupt(time, poles, lambda state: state[LINE], opened, truth)

    def clear_fault(self, time: float, truth: str | None) -> float:
        """The fault goes out by itself, or another breaker takes it away."""

        def current(state: Floats) -> Floats:
            return self.circuit.fault.conductance() @ state[BUS if self.circuit.fault.at_bus else FAR]

        def without(phase: int) -> dict[str, object]:
            fault = self.circuit.fault
            return {"fault": replace(fault, phases=tuple(p for p in fault.phases if p != phase))}

        return self._interrupt(time, self.circuit.fault.phases, current, without, truth)

    def _interrupt(
        self,
        time: float,
        phases: tuple[int, ...],
        current: Callable[[Floats], Floats],
        change: Callable[[int], dict[str, object]],
        truth: str | None,
    ) -> float:
        """Each phase lets go at its own next current zero. Returns the time of the last."""
        left, time = list(phases), max(time, self._solutions[-1].start)
        while left:
            times = time + np.linspace(0.005, 0.7, 80)
            flow = current(self._solutions[-1].at(times))[left]
            crossed = (flow * flow[:, :1] <= 0) | (np.abs(flow).max(axis=1, keepdims=True) < 1e-3)
            crossed[:, -1] = True
            first = crossed.argmax(axis=1)
            time, phase = float(times[first.min()]), left.pop(int(first.argmin()))
            self.switch(time, None if left else truth, 1.0, **change(phase))
        return time

    def states(self, times: Floats) -> Floats:
        """The state (axis 0) at these times, in cycles and in order."""
        edges = [*np.searchsorted(times, [solution.start for solution in self._solutions]), len(times)]
        parts = zip(self._solutions, edges, edges[1:], strict=False)
        return np.concatenate([solution.at(times[first:last]) for solution, first, last in parts], axis=1)
