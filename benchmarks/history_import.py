"""History from CSV, by `import_readings` and over HTTP, beside InfluxDB on the same values.

The usual file is two years of one transformer: eleven channels every ten minutes. The analysis worker is paused.
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.common import cpu_seconds, paused
from benchmarks.influx import influx
from tests.site import MANAGE, Site

CHANNELS = {
    **{f"winding_temp_{phase}": 70 for phase in "abc"},
    **{f"current_{phase}": 900 for phase in "abc"},
    **{f"voltage_{phase}": 400 for phase in "abc"},
    "top_oil_temp": 55,
    "ambient_temp": 15,
}
TWO_YEARS = 2 * 365 * 144
INFLUX_BATCH = 5000  # lines, as its documentation advises
REPEATED_BELOW = 12_000_000  # values. A smaller file's request, and the peer's, are the median of three
LARGEST_UPLOAD = 256 * 2**20
EMPTY = "TRUNCATE telemetry_measuredday, telemetry_measuredarrival, telemetry_latest, assets_sensor CASCADE"


def spelled(column: pd.Series, spell: Callable[[Any], str]) -> pa.Array:
    """Each distinct cell is written once, since pandas would take longer over a file than the whole benchmark."""
    places, distinct = pd.factorize(column)
    return pa.array(list(map(spell, distinct))).take(pa.array(places, mask=places < 0))


def as_lines(columns: list[pa.Array], separator: str, end: str = "\n") -> pa.Array:
    cells = pc.binary_join_element_wise(*columns, separator, null_handling="replace")
    return pc.binary_join_element_wise(cells, end, "")


def text_of(lines: pa.Array) -> bytes:
    return "".join(lines.to_pylist()).encode()


def plain(rows: pd.DataFrame, path: Path) -> None:
    lines = as_lines([spelled(rows[name], str) for name in rows], ",")
    path.write_bytes(f"{','.join(rows)}\n".encode() + text_of(lines))


def continental(rows: pd.DataFrame, path: Path) -> None:
    numbers = [spelled(rows[name], lambda value: str(value).replace(".", ",")) for name in CHANNELS]
    cells = [spelled(rows.time, "{:%d.%m.%Y %H:%M}".format), spelled(rows.transformer, str), *numbers]
    path.write_bytes(f"{';'.join(rows)}\r\n".encode() + text_of(as_lines(cells, ";", "\r\n")))


def long(rows: pd.DataFrame, path: Path) -> None:
    plain(rows.melt(["time", "transformer"], var_name="tag").sort_values("time", kind="stable"), path)


@dataclass(frozen=True)
class Case:
    name: str
    units: int
    rows: int = TWO_YEARS  # of each unit
    step: str = "10min"
    interleaved: bool = False
    empty: float = 0  # the share of cells
    save: Callable[[pd.DataFrame, Path], None] = plain

    @property
    def codes(self) -> list[str]:
        return [f"H{number}" for number in range(self.units)]

    def frame(self) -> pd.DataFrame:
        random, shape = np.random.default_rng(0), (self.units * self.rows, len(CHANNELS))
        times = np.tile(pd.date_range("2020-01-01", periods=self.rows, freq=self.step), self.units)
        daily = np.sin((times - times[0]) / np.timedelta64(1, "D") * 2 * np.pi)[:, None]
        values = ((1 + 0.1 * daily + random.normal(0, 0.02, shape)) * list(CHANNELS.values())).round(1)
        values[random.random(shape) < self.empty] = np.nan
        rows = pd.DataFrame({"time": times, "transformer": np.repeat(self.codes, self.rows)})
        rows[list(CHANNELS)] = values
        return rows.sort_values("time", kind="stable") if self.interleaved else rows


CASES = [
    Case("1 unit, 2 years", 1),
    Case("10 units, 2 years", 10),
    Case("30 units, 2 years", 30),
    Case("10 units; 31.01.2020, decimal commas, gaps", 10, empty=0.02, save=continental),
    Case("1,000 units interleaved, a day of minutes", 1000, 1440, "1min", interleaved=True),
    Case("4 units, a row for each value", 4, save=long),
]


def line_protocol(rows: pd.DataFrame) -> list[bytes]:
    fields = [spelled(rows[name], f"{name}={{}}".format) for name in CHANNELS]
    columns = [
        spelled(rows.transformer, "readings,transformer={}".format),
        pc.binary_join_element_wise(*fields, ",", null_handling="skip"),
        spelled(rows.time.dt.as_unit("s").astype(int), str),
    ]
    lines = as_lines(columns, " ")
    return [text_of(lines[start : start + INFLUX_BATCH]) for start in range(0, len(lines), INFLUX_BATCH)]


def time_influx(batches: list[bytes]) -> tuple[float, float]:
    """Seconds, and CPU seconds. Only the requests are timed: the peer is running, and gets its format ready-made."""
    with influx() as peer:
        if peer is None:
            return np.nan, np.nan
        server = psutil.Process(peer.pid)
        cpu, start = cpu_seconds(server), time.perf_counter()
        for batch in batches:
            peer.write(batch)
        return time.perf_counter() - start, cpu_seconds(server) - cpu


def time_command(site: Site, path: Path, values: int) -> tuple[float, float]:
    """The seconds and peak megabytes of the whole command, its start included. Linux only."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([*MANAGE, "import_readings", path], env=site.environment, stdout=subprocess.PIPE) as command:
        while command.poll() is None:
            status = Path(f"/proc/{command.pid}/status").read_text()
            peak = max(peak, int(status.partition("VmHWM:")[2].partition("kB")[0] or 0))
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        assert f"added {values:,} values".encode() in command.communicate()[0]
    return seconds, peak / 1000


def time_request(site: Site, path: Path, values: int) -> tuple[float, float]:
    if len(body := path.read_bytes()) > LARGEST_UPLOAD:
        return np.nan, np.nan
    servers = site.child("web"), site.postmaster()
    cpu, start = cpu_seconds(*servers), time.perf_counter()
    assert site.api("readings/", body, content_type="text/csv")["stored"] == values
    return time.perf_counter() - start, cpu_seconds(*servers) - cpu


def measure(site: Site, case: Case) -> str:
    rows = case.frame()
    values = int(rows[list(CHANNELS)].count().sum())
    case.save(rows, path := site.folder / "history.csv")
    site.sql(EMPTY)
    command, peak = time_command(site, path, values)
    batches, runs = line_protocol(rows), []
    for _ in range(3 if values < REPEATED_BELOW else 1):
        site.sql(EMPTY)
        runs.append((*time_request(site, path, values), *time_influx(batches)))
    request, cpu, peer, peer_cpu = np.median(runs, axis=0)
    ours = f"{command:9.2f} {peer / command:6.1f} {peak:8.0f} {request:8.2f} {cpu:5.1f} {peer / request:6.1f}"
    return f"{case.name:44} {values:11,} {peer:10.2f} {peer_cpu:5.1f} {ours}"


def main(only: list[int] | None = None) -> None:
    cases = [CASES[row - 1] for row in only] if only else CASES
    print(f"{'Times are seconds':44}      values   InfluxDB   CPU   command  ratio  peak MB     HTTP   CPU  ratio")
    with Site() as site, paused(site, "analysis"):
        codes = max((case.codes for case in cases), key=len)
        site.api("transformers/", [{"code": code, "kind": "oil"} for code in codes])
        for case in cases:
            print(measure(site, case), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", type=int, help="rows of the table, from 1")
    main(**vars(parser.parse_args()))
