"""Simulated fault recordings, of feeders and of transformers. The demo's own record is made here."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from diagnostics.simulation.waveform import faults, lookalikes
from diagnostics.simulation.waveform.faults import Conditions, Scene
from diagnostics.simulation.waveform.feeder_circuit import BUS, LINE, Circuit, Fault, Run, balanced
from diagnostics.simulation.waveform.recorder import Recorder, record
from diagnostics.waveform.recording import Digital, Recording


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
