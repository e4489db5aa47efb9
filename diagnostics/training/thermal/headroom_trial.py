"""Loads simulated units as their headroom and their studies allow, and sees how hot they really get.

Constants were chosen on DEVELOPMENT. FINAL was first run after that, and gives the figures that are reported.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from diagnostics.series import DAY, HOUR, MINUTE, Floats, Series
from diagnostics.simulation.thermal import Fault, run
from diagnostics.simulation.thermal_design import random_design
from diagnostics.thermal.bounds import bounds_of
from diagnostics.thermal.fitted.fitting import fit
from diagnostics.thermal.fitted.history import history_of
from diagnostics.thermal.forecast import Forecaster, Knowledge, grid, minutes_to
from diagnostics.thermal.headroom import HORIZONS, headroom
from diagnostics.thermal.heating import advance
from diagnostics.thermal.model import ThermalState
from diagnostics.thermal.present import present
from diagnostics.thermal.ratings import limits
from diagnostics.training.thermal.viscous_unit import ViscousUnit

DEVELOPMENT, FINAL = range(3000, 3600), range(5_300_000, 5_300_500)
KINDS = ("oil", "viscous", "dry")
DAYS = 45
STEP = 10 * MINUTE


@dataclass
class Subject:
    """A simulated unit at the end of its history."""

    seed: int
    kind: Literal["oil", "viscous", "dry"]
    days: int = DAYS

    def __post_init__(self) -> None:
        self.design = replace(random_design(self.seed, "dry" if self.kind == "dry" else "oil"), outages_per_year=0)
        self.unit, self.now = self.design.unit, 20_000 * DAY + 43 * (self.seed % 1000) * HOUR

    def readings(self) -> Series:
        """What its sensors read, every ten minutes until now."""
        span = self.now - self.days * DAY, self.now + 1, STEP
        return ViscousUnit(self.design).run(*span)[0] if self.kind == "viscous" else run(self.design, *span).measured

    def learn(self) -> tuple[ThermalState, Knowledge]:
        """Its thermal state now, and the model fitted to its readings."""
        series = self.readings()
        state, _ = advance(self.unit, series[-432:])
        assert state
        history = history_of(self.unit, series)
        return state, Knowledge(history[history.times > self.now - 25 * HOUR], fit(self.unit, history))

    def peaks(self, load: float, minutes: float) -> Floats:
        """The true hot spot and top oil at their highest, in °C, if it carries that load from now."""
        span = self.now, self.now + int(minutes * MINUTE) + 1, MINUTE if minutes <= 120 else 5 * MINUTE
        if self.kind == "viscous":
            return ViscousUnit(self.design).run(*span, self.now, load)[1].max(axis=1)
        truth = run(self.design, *span, [Fault("overload", self.now, load)]).truth.values
        return np.array([truth["hot_spot"].max(), truth.get("top_oil_temp", np.zeros(1)).max()])

    def overshoot(self, load: float, minutes: float) -> float:
        """K by which it then passes the nearer of its normal limits."""
        limit = limits(self.unit)
        return float((self.peaks(load, minutes) - [limit.hot_spot, limit.top_oil or np.inf]).max())

    def true_headroom(self, minutes: int) -> float:
        """The highest load in p.u. that really keeps its normal limits for so long."""
        low, high = 0.0, limits(self.unit).currents["current"]
        if self.overshoot(high, minutes) <= 0:
            return high
        for _ in range(8):
            middle = (low + high) / 2
            low, high = (middle, high) if self.overshoot(middle, minutes) <= 0 else (low, middle)
        return (low + high) / 2


def allowances(subject: Subject, state: ThermalState, known: Knowledge) -> list[tuple[float, float]]:
    """For each period, the allowed load, and the K by which the unit then passes a limit."""
    room = headroom(subject.unit, state, subject.now, known)
    return [(one.load, subject.overshoot(one.load, one.minutes)) for one in room.allowances]


def study_overshoot(subject: Subject, state: ThermalState, known: Knowledge) -> float:
    """The most K past any temperature limit, if an overload of 1.2 to 1.7 p.u. is kept for its cautious minutes."""
    load, times = np.random.default_rng(subject.seed).uniform(1.2, 1.7), grid(720)
    course = Forecaster(subject.unit, present(state, subject.now), known).run(times, np.array(load))
    overs = [-np.inf]
    for bound in bounds_of(subject.unit):
        if not bound.is_load and (minutes := minutes_to(bound, times, course.cautious[bound.quantity][0])) != 0:
            overs.append(subject.peaks(load, minutes or times[-1])[int(bound.quantity == "top_oil")] - bound.value)
    return max(overs)


def report(seeds: Iterable[int] = FINAL) -> None:
    """Prints how far each kind of unit passes its limits, and how much load is given up."""
    print("\nHeadroom and studies on simulated units: the true temperature minus its limit, K")
    for kind in KINDS:
        rooms, studies = [], []
        for subject in (Subject(seed, kind) for seed in seeds):  # type: ignore[arg-type]
            state, known = subject.learn()
            best = [subject.true_headroom(minutes) for minutes in HORIZONS]
            rooms.append(np.column_stack([allowances(subject, state, known), best]))
            studies.append(study_overshoot(subject, state, known))
        for minutes, (loads, over, possible) in zip(HORIZONS, np.transpose(rooms, (1, 2, 0)), strict=True):
            print(f"  {kind}, {minutes:4} min: {_safety(over)}; gives up {100 * np.mean(1 - loads / possible):.1f} %")
        print(f"  {kind}, studies: {_safety(np.array(studies))}")


def _safety(over: Floats) -> str:
    return f"median {np.median(over):+.0f}, worst {over.max():+.1f}, {(over > 0).sum()} of {len(over)} over"
