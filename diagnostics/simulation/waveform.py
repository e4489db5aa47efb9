"""Simulated fault recordings: an event on a circuit, seen through instrument transformers and a recorder."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
from numpy.random import Generator
from scipy.signal import butter, lfilter

from diagnostics.series import Floats
from diagnostics.simulation import waveform_faults as faults
from diagnostics.simulation import waveform_lookalikes as lookalikes
from diagnostics.simulation.waveform_circuit import BUS, LINE, Circuit, Fault, Run, balanced
from diagnostics.simulation.waveform_faults import Conditions, Scene, spread
from diagnostics.waveform.naming import PAIRS, PHASES
from diagnostics.waveform.recording import Analog, Digital, Recording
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


def simulate_through_fault(
    label: str,
    *,
    trigger: datetime,
    rated_current: float,
    voltage_kv: float,
    seed: int = 0,
    station: str = "",
    device: str = "",
) -> Recording:
    """What a transformer's relay records of a fault just beyond it, in primary units. Also "inrush" and "none"."""
    rng = np.random.default_rng(seed)
    conditions = Conditions("solid", 0.12, 0.2, 10 + rng.random(), rng.uniform(0.4, 0.8), 30)
    cleared = conditions.inception + rng.uniform(4, 8)
    if label in ("inrush", "none"):
        scene = (lookalikes.inrush if label == "inrush" else lookalikes.steady)(rng, conditions)
    else:
        scene = _feeder_fault(label, conditions, cleared)
    recording, _ = record(rng, scene, Recorder(samples_per_cycle=48), conditions.length)
    peaks = {"A": rated_current * np.sqrt(2), "V": voltage_kv * 1e3 * np.sqrt(2 / 3)}
    cycles = recording.times * 50
    picked_up = (cycles > conditions.inception + 0.6) & (cycles < cleared + 1) & (label not in ("inrush", "none"))
    return replace(
        recording,
        analog=tuple(replace(channel, gain=peaks[channel.unit], to_primary=1.0) for channel in recording.analog),
        digital=(Digital("Overcurrent start", picked_up.astype(np.uint8)),),
        station=station,
        device=device,
        start=trigger - timedelta(seconds=conditions.inception / 50),
        trigger=conditions.inception / 50,
    )


def _feeder_fault(label: str, conditions: Conditions, cleared: float) -> Scene:
    source, line, load = complex(0.008, conditions.source), 0.01 + 0.03j, np.exp(0.35j) / conditions.load
    run = Run(Circuit((source, source), (line, 3 * line), (load, 1e6 + 1j), 0.02, 0.005, 0.1, {1.0: balanced(1.0)}))
    phases = tuple("ABC".index(letter) for letter in label.removesuffix("G"))
    run.switch(conditions.inception, label, fault=Fault(phases, 0.003, 0.005 if label.endswith("G") else 1e6))
    run.clear_fault(cleared, "none")
    return faults.measured(run, LINE, BUS)
