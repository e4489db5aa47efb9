"""Runs the benchmarks one after another, each in a process of its own: `python -m benchmarks [NAME...]`."""

import os
import subprocess
import sys
from pathlib import Path

SHARED = {"__init__", "__main__", "common", "influx"}
names = sys.argv[1:] or sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - SHARED)
statuses = []
for name in names:
    print(f"\n== {name}", flush=True)
    statuses.append(
        subprocess.call([sys.executable, "-m", f"benchmarks.{name}"], env={"OMP_NUM_THREADS": "1", **os.environ})
    )
sys.exit(any(statuses))
