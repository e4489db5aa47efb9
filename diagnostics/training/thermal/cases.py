"""Labelled windows from simulated units, judged against baselines as imperfect as those learned in the field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from diagnostics.series import DAY, HOUR, MINUTE, Floats, Series
from diagnostics.simulation import thermal_site
from diagnostics.simulation.thermal import Fault, Run, run
from diagnostics.simulation.thermal_design import PHASES, VOLTAGES, WINDINGS, Design, random_design
from diagnostics.thermal.cause import CAUSES, FAULTS, HIGH_AMBIENT, OVERLOAD
from diagnostics.thermal.lag import lag
from diagnostics.thermal.window import WINDOW, Window, describe

# Seeds of simulated units. Settings were chosen on others again, from 500,000.
TRAINING_UNITS = range(9000)
MORE_DRY_UNITS = range(10_000, 17_000, 2)  # dry types are the harder to learn: no oil sets the windings apart
TEST_UNITS = range(1_000_000, 1_002_000)
WINDOWS = 3  # of each fault on each unit

STEP = 30 * MINUTE
EPOCH = 20_000 * DAY
LEARNING = 28 * DAY
WATCHED = 10 * DAY  # a fault begins two days into this
ONSET = 2 * DAY
# A fault shows in a window once it has added this many K to a fitted sensor, or passed the overload or ambient
# threshold, for this many hours. A winding fault on a windless day, say, cannot be named by anything.
SHOWS_KELVIN = 5.0
SHOWS_HOURS = 3.0
TEMPERATURES = (*WINDINGS, "winding_temp", "top_oil_temp", "tap_changer_temp")
DEFECTS = ("winding", "tap_changer", "magnetic_circuit", "cooling")
LAG_HOURS = (0.3, 1.0, 3.0, 12.0)

Inputs: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]  # context, time and Fourier features, a row a window


@dataclass(frozen=True)
class Cases:
    context: np.ndarray
    time: np.ndarray
    fourier: np.ndarray
    labels: np.ndarray  # indices into CAUSES
    equipped: np.ndarray  # the unit has all it takes to separate the six faults

    @property
    def inputs(self) -> Inputs:
        return self.context, self.time, self.fourier

    def __add__(self, other: "Cases") -> "Cases":
        return Cases(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def regressors(series: Series) -> Floats:
    """The measured load, losses, ambient and fans through several lags, to which a baseline is fitted."""
    blank = np.zeros(len(series))
    load, air, fans = (series.values.get(name, blank) for name in ("load", "ambient_temp", "fans_on"))
    drivers = np.column_stack([np.abs(load), load**2, air / 20, fans])
    hours = np.diff(series.times, prepend=series.times[0]) / HOUR
    lagged = [lag(drivers, np.exp(-hours / tau), drivers[0]) for tau in LAG_HOURS]
    return np.column_stack([np.ones(len(series)), *lagged])


def fit_baseline(inputs: Floats, temperatures: Floats) -> np.ndarray:
    """The weights of a ridge regression."""
    return np.linalg.solve(inputs.T @ inputs + 0.02 * np.eye(inputs.shape[1]), inputs.T @ temperatures)


class Specimen:
    """One simulated unit, to be given one fault after another. Even seeds are dry types.

    An `equipped` unit has a rating, a healthy past and every sensor needed to separate the six faults.
    """

    def __init__(self, seed: int, equipped_share: float = 0.5) -> None:
        self.rng = rng = np.random.default_rng([seed, 1])
        design = random_design(seed, "oil" if seed % 2 else "dry")
        if design.unit.kind == "dry" and design.fan_gain > 1 and rng.random() < 0.5:
            design = _with_rough_fans(design, rng)
        self.equipped = rng.random() < equipped_share
        self.design = replace(design, channels=_fitted(design, self.equipped, rng))
        self.rated = self.equipped or rng.random() < 0.7
        self.temperatures = [name for name in self.design.channels if name in TEMPERATURES]
        learned = EPOCH + int(rng.integers(365)) * DAY
        self.start = learned + LEARNING + int(rng.integers(20 * 24)) * HOUR
        healthy = run(self.design, learned, self.start + WATCHED, STEP)
        past, self.twin = healthy.measured.between(learned, learned + LEARNING), healthy.truth[-(WATCHED // STEP) :]
        self.weights = fit_baseline(regressors(past), self._table(past))

    def _table(self, series: Series) -> Floats:
        return np.column_stack([series.values[name] for name in self.temperatures])

    def fault(self, cause: Any, sudden: bool = False) -> Fault:
        """One of that cause, with a random size and ramp."""
        rng, oil = self.rng, self.design.unit.kind == "oil"
        sizes = {"overload": (1.15, 1.45), "high_ambient": (42, 55), "magnetic_circuit": (8, 20 if oil else 25)}
        one_phase = 0.6 if cause in ("cooling", "magnetic_circuit") else 0.85
        slowest = 6 * HOUR if cause in ("overload", "high_ambient") else 3 * DAY
        return Fault(
            cause,
            onset=self.start + ONSET,
            size=rng.uniform(*sizes.get(cause, (10, 35))),
            ramp=0 if sudden else int(slowest * rng.random() ** 3),
            phase=PHASES[rng.integers(3)] if rng.random() < one_phase else None,
        )

    def watch(self, faults: list[Fault]) -> tuple[Run, dict[str, Floats]]:
        """A run, and what the baseline expects of it."""
        watched = run(self.design, self.start, self.start + WATCHED, STEP, faults)
        expected = regressors(watched.measured) @ self.weights
        expected += self._field_error(watched.truth, expected - watched.truth.values["ambient_temp"][:, None])
        return watched, dict(zip(self.temperatures, expected.T, strict=True))

    def _field_error(self, series: Series, rise: Floats) -> Floats:
        """What no simulation holds: slow errors shared by all sensors, smaller ones of each, and a wrong gain."""
        rng, seed = self.rng, int(self.rng.integers(2**31))

        def slow(stream: str) -> Floats:
            parts = [thermal_site.wander(seed, f"{stream} {hours}", series.times, hours * HOUR) for hours in (7, 60)]
            return np.sum(parts, axis=0)

        shared = rng.uniform(0.2, 1.2) * slow("shared")[:, None] + rng.normal(0, 0.015) * rise
        return shared + rng.uniform(0.05, 0.3) * np.column_stack([slow(name) for name in self.temperatures])

    def showing(self, fault: Fault, truth: Series, twin: Series) -> np.ndarray:
        """For each row, whether the fault shows."""
        if fault.cause == "overload":
            return truth.values["load"] > OVERLOAD
        if fault.cause == "high_ambient":
            return truth.values["ambient_temp"] > HIGH_AMBIENT
        # The slightest fault can shift the moment when the fans start, and so part the run from its twin.
        grown = fault.size * fault.progress(truth.times) >= SHOWS_KELVIN
        return grown & ((self._table(truth) - self._table(twin)).max(axis=1) >= SHOWS_KELVIN)

    def window(self, watched: Run, expected: dict[str, Floats], rows: slice | np.ndarray) -> Window:
        """The network's inputs for those rows."""
        measured = watched.measured[rows]
        if not self.rated and "load" in measured.values:
            measured.values["load"] = measured.values["load"] / np.abs(measured.values["load"]).max(initial=1e-9)
        return describe(self.design.unit, measured, {name: row[rows] for name, row in expected.items()})

    def _judged_by_symmetry(self, faults: list[Fault]) -> bool:
        """With no healthy past, a fault on one phase is measured against the cooler outer phase."""
        if self.equipped or WINDINGS[0] not in self.temperatures or not faults or faults[0].phase is None:
            return False
        local = DEFECTS if self.design.unit.kind == "dry" else ("winding",)
        return faults[0].cause in local and self.rng.random() < 0.35

    def cases(self, cause: str, count: int) -> Iterator[Window]:
        """Windows that end at random, early ones more often."""
        if cause == "overload" and not self.rated:
            return
        rng, twin = self.rng, self.twin
        faults = [] if cause == "normal" else [self.fault(cause)]
        if cause in DEFECTS and rng.random() < 0.1:
            # A defect must be named even while the unit is also overloaded or in hot air.
            stress = self.fault(rng.choice(["overload", "high_ambient"]))
            faults.append(replace(stress, size=1.15 if stress.cause == "overload" else 43))
            twin = run(self.design, self.start, self.start + WATCHED, STEP, faults[1:]).truth
        watched, expected = self.watch(faults)
        if self._judged_by_symmetry(faults):
            expected |= dict.fromkeys(WINDINGS, np.fmin(*(watched.measured.values[name] for name in WINDINGS[::2])))
        shows = self.showing(faults[0], watched.truth, twin) if faults else np.zeros(len(twin))
        for age in (WATCHED - ONSET) * rng.random(count) ** 1.5:
            rows = self._rows(int(ONSET + age) // STEP)
            hours = shows[rows].sum() * STEP / HOUR
            if cause == "normal" or hours >= SHOWS_HOURS:
                yield self.window(watched, expected, rows)

    def _rows(self, end: int) -> np.ndarray:
        """The rows of a window; one in seven has a gap of up to a day."""
        rows = np.arange(end - WINDOW // STEP, end)
        if self.rng.random() < 1 / 7:
            first = self.rng.integers(-24, len(rows) - 6)
            return np.delete(rows, slice(max(first, 0), min(max(first + self.rng.integers(48), 0), len(rows) - 2)))
        return rows


def _with_rough_fans(design: Design, rng: np.random.Generator) -> Design:
    """Strong fans that run on long after the load has fallen and cool the phases unevenly, as in wind turbines."""
    return replace(
        design,
        fan_gain=rng.uniform(1.4, 2.0),
        fan_stop=design.fan_start - rng.uniform(15, 35),
        fan_shares=tuple(rng.uniform(0.7, 1.1, 3).tolist()),
    )


def _fitted(design: Design, complete: bool, rng: np.random.Generator) -> tuple[str, ...]:
    oil = design.unit.kind == "oil"
    windings = [WINDINGS, WINDINGS, ("winding_temp",)][rng.integers(3) if oil or not complete else 0]
    has_winding = complete or not oil or rng.random() < 0.55
    optional = [
        (windings, has_winding),
        (("top_oil_temp",), oil and (complete or not has_winding or rng.random() < 0.85)),
        (("tap_changer_temp",), complete or rng.random() < 0.15),
        (("ambient_temp",), complete or rng.random() < 0.8),
        (("load",), complete or rng.random() < 0.92),
        (VOLTAGES[:1], rng.random() < 0.4),
        (("fans_on",), design.fan_gain > 1 and rng.random() < 0.5),
    ]
    return tuple(name for names, present in optional if present for name in names)


def stacked(windows: Sequence[Window]) -> Inputs:
    """As arrays of half precision."""
    context, time, fourier = zip(*((window.context, window.time, window.fourier) for window in windows), strict=True)
    return np.array(context, np.float16), np.array(time, np.float16), np.array(fourier, np.float16)


def simulate_cases(seeds: range, windows: int, equipped_share: float = 0.5) -> Cases:
    """Up to `windows` cases of each fault from each unit, and half as many again of health."""
    rows = []
    for seed in seeds:
        specimen = Specimen(seed, equipped_share)
        for cause in CAUSES:
            count = windows if cause in FAULTS else windows * 3 // 2
            for window in specimen.cases(cause, count):
                inputs = (part.astype(np.float16) for part in (window.context, window.time, window.fourier))
                rows.append((*inputs, CAUSES.index(cause), specimen.equipped))
    return Cases(*map(np.array, zip(*rows, strict=True)))


def training_cases() -> Cases:
    """Those that the shipped network learned from."""
    return simulate_cases(TRAINING_UNITS, WINDOWS) + simulate_cases(MORE_DRY_UNITS, WINDOWS, equipped_share=1)
