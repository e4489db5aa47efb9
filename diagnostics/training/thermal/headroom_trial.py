"""Loads simulated units as their headroom allows, and sees how hot they really get."""

from dataclasses import replace

import numpy as np

from diagnostics.series import DAY, HOUR, MINUTE
from diagnostics.simulation.thermal import Fault, run, simulate
from diagnostics.simulation.thermal_design import Design, random_design
from diagnostics.thermal.headroom import HORIZONS, headroom
from diagnostics.thermal.model import advance
from diagnostics.thermal.ratings import limits

UNITS = 1000
STEP = 5 * MINUTE


def overshoots(design: Design, now: int) -> list[tuple[float, float]]:
    """For each period, the allowed load, and the K by which the true hot spot then passes its limit."""
    state, _ = advance(design.unit, simulate(design, now - 2 * DAY, now + 1, STEP))
    assert state
    peaks = []
    for allowance in headroom(design.unit, state, now).allowances:
        end = now + allowance.minutes * MINUTE + 1
        truth = run(design, now, end, STEP, [Fault("overload", now, allowance.load)]).truth
        peaks.append((allowance.load, truth.values["hot_spot"].max() - limits(design.unit).hot_spot))
    return peaks


def report() -> None:
    print(f"\nHeadroom on {UNITS} simulated units of each kind: true hot spot minus its limit, K")
    for kind in ("oil", "dry"):
        designs = [replace(random_design(seed, kind), outages_per_year=0) for seed in range(UNITS)]
        table = np.array([overshoots(design, 20_000 * DAY + 43 * design.seed * HOUR) for design in designs])
        for minutes, loads, column in zip(HORIZONS, *table.T, strict=True):
            median, high, worst = np.percentile(column, [50, 95, 100])
            print(
                f"  {kind}, {minutes:4} min: median {median:+.0f}, 95th centile {high:+.0f}, worst {worst:+.0f}; "
                f"{(column > 0).sum()} over the limit; median load {np.median(loads):.2f}"
            )
