"""Records of a 40 MVA, 110/20 kV unit, written from phasors without the product's transformer simulator."""

from datetime import UTC, datetime

import numpy as np

from diagnostics.simulation.waveform.feeder_circuit import balanced
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.recording import Analog, Recording

NAMEPLATE = Nameplate(40, 110, 20, "YNd11")
PHASE_FAULT = np.array([0, -7, 7]) * np.exp(0.15j)
NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def windings(loads, faults, clocks, *, rate=32, saturates=None, trips=False, offset=True, names=None, start=NOON):
    """Per-unit phasors into each winding. The fault lasts from the fourth cycle to the tenth."""
    cycles = np.arange(16 * 192) / 192
    turning, during = np.exp(2j * np.pi * cycles), (cycles >= 4.2) & (cycles < 10.2 if offset else True)
    analog = []
    for number, (load, fault, clock) in enumerate(zip(loads, faults, clocks, strict=True)):
        wave = turning - offset * np.exp(2j * np.pi * 4.2 - (cycles - 4.2) / 1.5)
        rows = (np.outer(load, turning) + np.outer(fault, wave) * during).real * ~(trips & (cycles >= 10.2))
        if clock:  # the compensation matrix of a relay, the other way
            rows = 2 / 3 * np.cos(-np.pi / 6 * clock + 2 * np.pi / 3 * (np.arange(3) - np.arange(3)[:, None])) @ rows
        if saturates and number == 0:
            flux = np.zeros(3)
            for column in rows.T:
                reached = np.clip(flux + column * 2 * np.pi / 192, -saturates, saturates)
                column[:], flux = (reached - flux) * 192 / (2 * np.pi), reached
        rows = np.array([np.interp(np.arange(16 * rate) / rate, cycles, row) for row in rows])
        rows += np.random.default_rng(number).normal(0, 0.001, rows.shape)
        peak, name = 2**0.5 * 40e3 / (3**0.5 * (110, 20, 10)[number]), names[number] if names else f"W{number + 1}"
        analog += [Analog(f"I{p} {name}", "A", row * peak, to_primary=1.0) for p, row in zip("ABC", rows, strict=True)]
    return Recording(np.arange(16 * rate) / rate / 50, tuple(analog), frequency=50, start=start, trigger=0.0)


def two_windings(*, inside, fault=PHASE_FAULT, load=0.5, clock=11, polarity=1, **options):
    loads, faults = [balanced(load), -polarity * balanced(load)], [fault, -polarity * fault * (not inside)]
    return windings(loads, faults, [0, clock], **options)
