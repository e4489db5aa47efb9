"""An event on a feeder, as instrument transformers and a recorder pass it on."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, lfilter

from diagnostics.series import Floats
from diagnostics.simulation.waveform.faults import Scene, spread
from diagnostics.waveform.naming import PAIRS, PHASES
from diagnostics.waveform.recording import Analog, Recording
from diagnostics.waveform.trace import Choice

CURRENTS = ("current_a", "current_b", "current_c")
VOLTAGES = ("voltage_a", "voltage_b", "voltage_c")
LINE_VOLTAGES = ("voltage_ab", "voltage_bc")
_SETTLING = 2  # cycles that are simulated for the recorder's filter to settle, and thrown away


@dataclass(frozen=True)
class Recorder:
    samples_per_cycle: float = 32
    roles: tuple[str, ...] = CURRENTS + VOLTAGES
    frequency: float = 50.0
    noise: float = 0.001  # per unit
    gain_error: float = 0.003
    saturation: float = np.inf  # the symmetrical current, per unit, at which the current transformers saturate
    full_scale: float = np.inf  # the current at which the converter clips
    reverse_current: bool = False
    opens: float = 0.0  # cycles by which the record starts late

    @classmethod
    def draw(cls, rng: Generator, samples_per_cycle: float, roles: tuple[str, ...]) -> "Recorder":
        """With random noise, gain errors and saturation."""
        return cls(
            samples_per_cycle,
            roles,
            frequency=rng.choice([50, 60]) * (1 + rng.normal(0, 0.002)),
            noise=spread(rng, 2e-4, 8e-3),
            gain_error=spread(rng, 0.001, 0.012),
            saturation=spread(rng, 6, 80) if rng.random() < 0.45 else np.inf,
            full_scale=spread(rng, 5, 30) if rng.random() < 0.08 else np.inf,
            reverse_current=rng.random() < 0.5,
        )


def record(rng: Generator, scene: Scene, recorder: Recorder, cycles: float) -> tuple[Recording, Choice]:
    """Per-unit channels named IA, VA and so on, and which is which."""
    every = int(np.ceil(32 / recorder.samples_per_cycle))
    rate = recorder.samples_per_cycle * every
    times = recorder.opens + np.arange(-int(_SETTLING * rate), int(cycles * rate)) / rate
    current, voltage = scene.signals(times)
    if np.isfinite(recorder.saturation):
        current = np.array([_saturated(rng, phase, recorder.saturation, rate) for phase in current])
    current = current.clip(-recorder.full_scale, recorder.full_scale)
    signals = np.concatenate([-current if recorder.reverse_current else current, voltage, voltage - voltage[[1, 2, 0]]])
    signals = lfilter(*butter(2, 0.8 / every), signals)[:, int(_SETTLING * rate) :: every]
    signals *= 1 + rng.normal(0, recorder.gain_error, (9, 1))
    signals += rng.normal(0, recorder.noise, (9, 1)) + rng.normal(0, recorder.noise, signals.shape)

    rows = dict(zip([*CURRENTS, *(f"voltage_{phase}" for phase in PHASES + PAIRS)], signals, strict=True))
    analog = tuple(
        Analog(f"{'I' if role in CURRENTS else 'V'}{role[8:].upper()}", "A" if role in CURRENTS else "V", rows[role])
        for role in recorder.roles
    )
    seconds = np.arange(signals.shape[1]) / (recorder.samples_per_cycle * recorder.frequency)
    recording = Recording(seconds, analog, frequency=round(recorder.frequency, -1))
    return recording, {role: index for index, role in enumerate(recorder.roles)}


def _saturated(rng: Generator, primary: Floats, limit: float, rate: float) -> Floats:
    """A current transformer with a resistive burden: once its core is full, the secondary current collapses."""
    step, flux = 2 * np.pi / rate / limit, rng.uniform(-0.5, 0.5)
    if np.abs(flux + step * np.cumsum(primary)).max() < 1:
        return primary
    leak = rng.uniform(0.05, 0.5)  # how much of the excess flux the saturated core still takes up
    secondary = []
    for sample in primary.tolist():
        wanted = flux + step * sample
        reached = wanted if abs(wanted) <= 1 else (1 + leak * (abs(wanted) - 1)) * (1 if wanted > 0 else -1)
        secondary.append((reached - flux) / step)
        flux = reached
    return np.array(secondary)
