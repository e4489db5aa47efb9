"""What the series pipeline costs: in a batch, live, and as `diagnose series` on two years of field data."""

import resource
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from diagnostics import codec
from diagnostics.pipeline import State, advance
from diagnostics.series import DAY, HOUR, MINUTE, SECOND
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import CURRENTS, WINDINGS, Design, random_design
from tests.fielddata import ROOT

START = 20_000 * DAY
DESIGN = replace(random_design(1, "dry"), channels=(*WINDINGS, "ambient_temp", *CURRENTS), outages_per_year=0)
GRID = replace(random_design(1, "oil"), channels=("top_oil_temp", "active_power", "reactive_power"), outages_per_year=0)
PAPER_MS = 1.0  # for one diagnosis of three sensors, on the paper's own monitor


def batch(name: str, span: int, step: int) -> None:
    series = simulate(DESIGN, START, START + span, step)
    began = time.process_time()
    advance(DESIGN.unit, None, series)
    each = 1000 * (time.process_time() - began) / len(series)
    print(f"{f'{name}, {len(series):,} rows':44}{each:8.3f} ms a row, {PAPER_MS / each:.0f} times the paper's rate")


def live(design: Design, rows: int, units: int = 1000, turns: int = 10) -> None:
    """A batch of units, each with a state of its own that is decoded before its turn and encoded after it."""
    learned = START + 25 * DAY
    states = [codec.encode(advance(design.unit, None, simulate(design, START, learned, 10 * MINUTE)).state)] * units
    series = simulate(design, learned, learned + rows * turns * MINUTE, MINUTE)
    began = time.process_time()
    for first in range(0, len(series), rows):
        new = series[first : first + rows]
        states = [codec.encode(advance(design.unit, codec.decode(saved, State), new).state) for saved in states]
    each, name = 1000 * (time.process_time() - began) / turns / units, f"live, {design.unit.kind}, {rows} at a time"
    print(f"{name:44}{each:8.3f} ms a unit, state {len(states[0]) / 1000:.1f} kB")


def command(path: Path) -> None:
    began = time.perf_counter()
    manage = Path(__file__).parents[1] / "manage.py"
    subprocess.run([sys.executable, manage, "diagnose", "series", path, "--json"], check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    elapsed, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
    print(f"{f'diagnose series {path.name}':44}{elapsed:8.1f} s, {cpu:.1f} s of it on the CPU")


def main() -> None:
    print("CPU time, learning included. A row holds three winding temperatures, ambient and three currents.")
    advance(DESIGN.unit, None, simulate(DESIGN, START, START + DAY, HOUR))  # loads the compiled estimator
    batch("hourly", 365 * DAY, HOUR)
    batch("every 10 minutes", 365 * DAY, 10 * MINUTE)
    batch("every minute", 365 * DAY, MINUTE)
    batch("every second", DAY, SECOND)
    live(DESIGN, 1)
    live(GRID, 1)
    live(DESIGN, 10)
    if (ROOT / "edp" / "T06.csv").exists():
        command(ROOT / "edp" / "T06.csv")


if __name__ == "__main__":
    main()
