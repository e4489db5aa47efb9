"""Reading binary COMTRADE records beside the `comtrade` package's numpy mode, and diagnosing them."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import comtrade
import numpy as np

from diagnostics.simulation.waveform import simulate_through_fault
from diagnostics.waveform.diagnose import diagnose
from diagnostics.waveform.recording import Recording
from fleet.formats.comtrade.bundle import bundles_at
from fleet.formats.comtrade.write import write_comtrade

# Bays of six analog and sixteen digital channels, seconds at 2,400 Hz, and the data type.
SIZES = [
    (1, 0.2, "BINARY"),
    (2, 2, "BINARY"),
    (16, 0.5, "BINARY"),
    (2, 20, "BINARY32"),
    (2, 20, "FLOAT32"),
    (16, 90, "BINARY"),
]


def station_record(bays: int, seconds: float) -> Recording:
    """Load, and a fault at the end."""
    fault = simulate_through_fault("BG", trigger=datetime.now(UTC), rated_current=400, voltage_kv=110)
    count = int(seconds * 2400)
    rows = np.concatenate([np.resize(np.arange(48), count // 48 * 48), np.arange(720)])[-count:]
    return replace(
        fault,
        times=np.arange(count) / 2400,
        analog=tuple(replace(c, name=f"Bay {n} {c.name}", raw=c.raw[rows]) for n in range(bays) for c in fault.analog),
        digital=(replace(fault.digital[0], words=fault.digital[0].words[rows]),) * 16 * bays,
    )


def read_everything(path: Path) -> list[np.ndarray]:
    """Channels are scaled on demand, so all of them are asked for here."""
    recording = next(bundles_at([path])).read()
    return [channel.values for channel in recording.analog] + [channel.values for channel in recording.digital]


def cpu_seconds(job: Callable[[], object]) -> float:
    """The best of as many runs as fit in half a second."""
    runs: list[float] = []
    while sum(runs) < 0.5:
        start = time.process_time()
        job()
        runs.append(time.process_time() - start)
    return min(runs)


def main() -> None:
    print(f"{'Record':24}{'Coilwatch, ms':>15}{'comtrade, ms':>15}{'ratio':>8}{'diagnosis, ms':>16}  class")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "record.cfg"
        for bays, seconds, data_type in SIZES:
            cfg, dat = write_comtrade(station_record(bays, seconds), data_type)
            path.write_bytes(cfg)
            path.with_suffix(".dat").write_bytes(dat)
            ours = cpu_seconds(partial(read_everything, path))
            theirs = cpu_seconds(partial(comtrade.load, str(path), use_numpy_arrays=True, ignore_warnings=True))
            recording = next(bundles_at([path])).read()
            label, diagnosis = diagnose(recording).label, cpu_seconds(partial(diagnose, recording))
            times = f"{ours * 1e3:15.2f}{theirs * 1e3:15.1f}{theirs / ours:8.1f}{diagnosis * 1e3:16.0f}"
            print(f"{f'{len(dat) / 1e6:.2f} MB {data_type}':24}{times}  {label}")


if __name__ == "__main__":
    main()
