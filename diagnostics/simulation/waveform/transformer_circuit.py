"""A transformer of up to three windings with a saturating core, stepped through time for many records at once.

    system ── breaker ── terminal ── leakage ── core ── leakage ── terminal ── breaker ── system
                                                 └───── leakage ── terminal ── breaker ── system

Everything is in per unit with time in cycles. The nodes are the three limbs and each winding's three terminals. Each
branch is three coupled R-L conductors. One more branch is a fault inside the current transformers, and one a fault
outside them. The steps are second-order backward differences, which do not ring after a switching.
"""

from dataclasses import dataclass, field, fields

import numpy as np

from diagnostics.series import Floats, Mask

STEPS = 64  # a cycle
OPEN = 1e5  # the resistance of an open pole or an isolated neutral
ORDERS = np.array([1, 5, 7])
LEAKAGE, SYSTEM, INSIDE, OUTSIDE = (0, 1, 2), (3, 4, 5), 6, 7  # the branches
CORE, TERMINALS = 0, (1, 2, 3)  # the nodes
_H = 2 * np.pi / STEPS


def three(index: int) -> slice:
    """The conductors of a branch, or the phases of a node."""
    return slice(3 * index, 3 * index + 3)


@dataclass
class Circuit:
    """Conductor by conductor: incidence · node voltages + EMF = impedance · current."""

    incidence: Floats = field(default_factory=lambda: np.zeros((24, 12)))
    impedance: np.ndarray = field(default_factory=lambda: np.eye(24, dtype=complex))
    emf: np.ndarray = field(default_factory=lambda: np.zeros((24, len(ORDERS)), dtype=complex))
    closes: Floats = field(default_factory=lambda: np.full(24, np.inf))
    opens: Floats = field(default_factory=lambda: np.full(24, np.inf))  # at the first current zero after this
    swell: Floats = field(default_factory=lambda: np.array([0.0, 1.0, 0.0]))  # of the EMFs: when, over how long, by
    energised: float = -np.inf  # until then the limbs keep their remanence
    remanence: Floats = field(default_factory=lambda: np.zeros(3))
    knee: float = 1.2
    rounding: float = 0.02  # of the knee; 0.005 at least
    air_core: float = 0.2  # the saturated reactance
    magnetising: float = 0.002
    core_loss: float = 0.001


def solve(circuits: list[Circuit], cycles: int) -> tuple[Floats, Floats]:
    """The currents into each winding's zone, and its terminal voltages: (circuit, winding, phase, step)."""
    batch = Circuit(**{f.name: np.array([getattr(c, f.name) for c in circuits]) for f in fields(Circuit)})  # type: ignore[arg-type]
    knee, rounding, air_core, magnetising, energised = (
        np.reshape(getattr(batch, name), (-1, 1))
        for name in ("knee", "rounding", "air_core", "magnetising", "energised")
    )
    closed, every = batch.closes < 0, np.arange(len(circuits))
    (now, before), (flux, earlier) = _steady(batch, closed)
    response = _response(batch, closed, every, 1.5 / _H)
    # What the current transformers see: the windings' own currents, and that of a fault inside them.
    zone = np.zeros((len(circuits), 9, 24))
    for branch in (*LEAKAGE, INSIDE):
        zone[:, :, three(branch)] = batch.incidence[:, three(branch), 3:].transpose(0, 2, 1)
    inductance, emf = batch.impedance.imag / _H, np.concatenate([batch.emf.real, -batch.emf.imag], axis=2)
    seen = np.zeros((cycles * STEPS, len(circuits), 18))
    for step in range(len(seen)):
        time, angles = step / STEPS, ORDERS * step * _H
        swell = 1 + batch.swell[:, 2:] * np.clip((time - batch.swell[:, :1]) / batch.swell[:, 1:2], 0, 1)
        drive = swell * (emf @ np.concatenate([np.cos(angles), np.sin(angles)]))
        drive += np.matvec(inductance, 2 * now - 0.5 * before)
        free = np.matvec(response[:, :, :24], drive)
        # The limbs' currents and fluxes must agree: Newton's method, from where the flux was heading.
        target = (2 * flux - 0.5 * earlier + _H * free[:, 24:27]) / 1.5
        coupling, guess = response[:, 24:27, 24:] * _H / 1.5, 2 * flux - earlier
        excess = np.exp(np.clip((np.abs(guess) - knee) / rounding, -40, 300))
        drawn = magnetising * guess + np.sign(guess) * rounding * np.log1p(excess) / air_core
        slope = magnetising + excess / (1 + excess) / air_core
        error = target + np.matvec(coupling, drawn) - guess
        move = np.linalg.solve(np.eye(3) - coupling * slope[:, None], error[..., None])[..., 0]
        live = time >= energised
        flux, earlier = np.where(live, guess + move, batch.remanence), np.where(live, flux, batch.remanence)
        state = free + np.matvec(response[:, :, 24:], (drawn + slope * move) * live)
        now, before = state[:, :24], now
        seen[step, :, :9], seen[step, :, 9:] = np.matvec(zone, now), state[:, 27:]

        parts = (time >= batch.opens) & (~closed | (now * before <= 0) | (time >= batch.opens + 1))
        wanted = (time >= batch.closes) & ~parts
        if len(switched := np.flatnonzero((wanted != closed).any(axis=1))):
            closed = wanted
            response[switched] = _response(batch, closed, switched, 1.5 / _H)
    currents, voltages = seen.transpose(1, 2, 0).reshape(len(circuits), 2, 3, 3, -1).swapaxes(0, 1)
    return currents, voltages


def _response(batch: Circuit, closed: Mask, rows: np.ndarray, rate: complex) -> np.ndarray:
    """Takes the conductors' EMFs and the limbs' currents to the conductors' currents and the nodes' voltages."""
    impedance, incidence = batch.impedance[rows], batch.incidence[rows]
    admittance = np.linalg.inv(impedance.real + rate * impedance.imag + np.eye(24) * OPEN * ~closed[rows, None])
    shunt = np.eye(12) * (1 / OPEN + np.reshape(batch.core_loss, (-1, 1, 1))[rows] * (np.arange(12) < 3))
    fed = incidence.transpose(0, 2, 1) @ admittance
    drawn = np.concatenate([fed, np.broadcast_to(np.eye(12, 3), (len(rows), 12, 3))], axis=2)
    voltages = -np.linalg.solve(fed @ incidence + shunt, drawn)
    return np.concatenate([admittance @ (incidence @ voltages + np.eye(24, 27)), voltages], axis=1)


def _steady(batch: Circuit, closed: Mask) -> tuple[Floats, Floats]:
    """The currents and the fluxes one and two steps before the start."""
    currents, fluxes = np.zeros((2, len(closed), 24)), np.zeros((2, len(closed), 3))
    for column, order in enumerate(ORDERS):
        back = np.exp(-1j * order * _H * np.array([1, 2]))
        rate = (1.5 - 2 * back[0] + 0.5 * back[1]) / _H
        state = np.matvec(_response(batch, closed, np.arange(len(closed)), rate)[:, :, :24], batch.emf[:, :, column])
        currents += (back[:, None, None] * state[:, :24]).real
        fluxes += (back[:, None, None] * state[:, 24:27] / rate).real
    return currents, fluxes


@dataclass(frozen=True)
class Cores:
    """Current transformers' cores. Each field has one value for each current."""

    limit: Floats  # the symmetrical current that just saturates it
    remanence: Floats  # as a share of the saturation flux
    burden: Floats  # its reactance over its resistance
    lag: Floats  # the time constant in saturation, in radians
    rounding: Floats  # of the knee


def secondary(primary: Floats, cores: Cores) -> Floats:
    """What current transformers pass on. Time runs along the last axis. A full core takes the current itself."""
    passed = np.zeros((primary.shape[-1], *primary.shape[:-1]))
    flux, last = cores.remanence.copy(), primary[..., 0]
    for step, current in enumerate(np.moveaxis(primary, -1, 0)):
        held = flux - cores.burden * last / cores.limit
        reach = (_H + cores.burden) / cores.limit
        free = held + reach * current
        excess = cores.rounding * np.logaddexp(0, (np.abs(free) - 1) / cores.rounding)
        last = passed[step] = current - np.sign(free) * excess / (reach + cores.lag / cores.limit)
        flux = held + reach * last
    return np.moveaxis(passed, 0, -1)
