"""History from CSV: `import_readings` beside InfluxDB, and the reader alone beside pandas.

The usual file is two years of one transformer: eleven channels every ten minutes. Larger ones hold more transformers.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.influx import influx
from fleet.config.embedded import EmbeddedDatabase
from fleet.formats.series import Options, SeriesFile
from tests.site import MANAGE, Site

ROWS = 2 * 365 * 144
UNITS = (1, 10, 30)
CHANNELS = {
    **{f"winding_temp_{phase}": 70 for phase in "abc"},
    **{f"current_{phase}": 900 for phase in "abc"},
    **{f"voltage_{phase}": 400 for phase in "abc"},
    "top_oil_temp": 55,
    "ambient_temp": 15,
}
INFLUX_BATCH = 5000  # lines, as its documentation advises


def unit_history(number: int) -> pd.DataFrame:
    random = np.random.default_rng(number)
    daily = np.sin(np.arange(ROWS) * 2 * np.pi / 144)
    values = {
        name: (usual * (1 + 0.1 * daily + random.normal(0, 0.02, ROWS))).round(1) for name, usual in CHANNELS.items()
    }
    return pd.DataFrame(values, index=pd.date_range("2020-01-01", periods=ROWS, freq="10min", name="time"))


def write_csv(path: Path, codes: list[str]) -> None:
    for number, code in enumerate(codes):
        unit_history(number).assign(transformer=code).to_csv(path, mode="a", header=number == 0)


def line_protocol(codes: list[str]) -> Iterator[bytes]:
    template = "readings,transformer={} " + ",".join(f"{name}={{}}" for name in CHANNELS) + " {}\n"
    for number, code in enumerate(codes):
        history = unit_history(number)
        rows = zip(history.to_numpy().tolist(), history.index.as_unit("s").astype(int), strict=True)
        lines = [template.format(code, *values, second) for values, second in rows]
        for start in range(0, ROWS, INFLUX_BATCH):
            yield "".join(lines[start : start + INFLUX_BATCH]).encode()


def time_influx(codes: list[str]) -> float | None:
    """Only the requests are timed: the peer gets its own format ready-made."""
    with influx() as peer:
        if peer is None:
            return None
        seconds = 0.0
        for batch in line_protocol(codes):
            start = time.perf_counter()
            peer.write(batch)
            seconds += time.perf_counter() - start
        return seconds


def time_import(site: Site, path: Path, values: int) -> tuple[float, float, float]:
    """The seconds, CPU seconds and peak megabytes of the whole command, its start included. Linux only."""
    start, cpu, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with subprocess.Popen([*MANAGE, "import_readings", path], env=site.environment, stdout=subprocess.PIPE) as command:
        while command.poll() is None:
            status = Path(f"/proc/{command.pid}/status").read_text()
            peak = max(peak, int(status.partition("VmHWM:")[2].partition("kB")[0] or 0))
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        assert f"added {values:,} values".encode() in command.communicate()[0]
    return seconds, sum(os.times()[2:4]) - cpu, peak / 1000


def time_readers(path: Path) -> tuple[float, float]:
    """CPU seconds for ours, and for pandas with the times parsed."""
    start = time.process_time()
    with path.open("rb") as file:
        sum(map(len, SeriesFile(file, Options()).chunks()))
    middle = time.process_time()
    sum(map(len, pd.read_csv(path, parse_dates=["time"], chunksize=100_000)))
    return middle - start, time.process_time() - middle


def measure(site: Site, folder: Path, count: int) -> str:
    codes, values = [f"S{count}-{number}" for number in range(count)], count * ROWS * len(CHANNELS)
    (assets := folder / "assets.csv").write_text("\n".join(["code", *codes]))
    site.command("import_transformers", assets)
    write_csv(path := folder / f"{count}.csv", codes)
    seconds, cpu, peak = time_import(site, path, values)
    peer, (ours, pandas) = time_influx(codes), time_readers(path)
    against = f"{values / peer / 1e6:10.2f} {peer / seconds:6.1f}" if peer else f"{'-':>10} {'-':>6}"
    return (
        f"{values:12,} {path.stat().st_size / 1e6:5.0f} {seconds:8.1f} {cpu:6.1f} "
        f"{peak:8.0f} {values / seconds / 1e6:8.2f} "
        f"{against} {values / ours / 1e6:8.1f} {values / pandas / 1e6:8.1f}"
    )


def main() -> None:
    print("Rates are millions of values a second. No worker runs, so the analysis that follows is not timed.")
    print("      values    MB  seconds    CPU  peak MB   import   InfluxDB  ratio   reader   pandas")
    site = Site()
    with tempfile.TemporaryDirectory() as folder, EmbeddedDatabase(site.folder).joined():
        for count in UNITS:
            print(measure(site, Path(folder), count), flush=True)
    shutil.rmtree(site.folder)


if __name__ == "__main__":
    main()
