"""Lasting faults of the ambient and the currents, and heat of the whole unit, laid over sound readings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from diagnostics.findings import Finding
from diagnostics.load import CURRENTS
from diagnostics.pipeline import State, advance
from diagnostics.series import DAY, HOUR, Series
from diagnostics.simulation import feeds
from diagnostics.simulation.sensor_faults import SensorFault, inject
from diagnostics.temperature.sensors import AMBIENT, SENSORS
from diagnostics.training.sensors import healthy
from diagnostics.training.sensors.field import alerts
from diagnostics.training.sensors.injection import states
from diagnostics.unit import Unit

KINDS = ("ambient", "one current", "all currents")
WATCHED, HEAT = 4 * DAY, 22.0


@dataclass(frozen=True)
class Outcome:
    named: bool  # on that input and no other, in a finding that is still open at the end
    invented: bool  # a thermal alert
    heat_found: bool  # when the whole unit runs hot from the second day on


def warmed(series: Series, onset: int, size: float, channels: tuple[str, ...] = SENSORS) -> Series:
    """With heat that builds up through a lag of 90 minutes."""
    heat = size * (1 - np.exp(-np.maximum(series.times - onset, 0) / (1.5 * HOUR)))
    values = {name: one + heat if name in channels else one for name, one in series.values.items()}
    return Series(
        series.times, {name: one if (series.values[name] % 1).any() else one.round() for name, one in values.items()}
    )


def onsets(unit: Unit, series: Series, since: int, count: int, seed: int) -> Iterator[tuple[State, Series]]:
    """The state before each of some random rows, and the days from there."""
    times = series.times[(series.times > since) & (series.times < series.times[-1] - WATCHED)]
    for time, state in states(unit, series, np.random.default_rng(seed).choice(times, count).tolist()):
        yield state, series.between(time, time + WATCHED)


def simulated(seeds: Iterable[int]) -> Iterator[tuple[Unit, State, Series]]:
    """Those of the units that measure ambient and three currents, after 40 days."""
    for seed in seeds:
        if {AMBIENT, *CURRENTS} <= set(healthy.grid_design(seed).channels):
            design, series = healthy.year_of(seed, 50 * DAY, feeds.regular)
            for onset in onsets(design.unit, series, int(series.times[0]) + 40 * DAY, 1, seed):
                yield design.unit, *onset


def _faults(kind: str, start: int, rng: np.random.Generator) -> list[SensorFault]:
    if kind == "ambient":
        return [SensorFault("bias", AMBIENT, start, size=round(rng.uniform(10, 20)) * rng.choice([-1, 1]))]
    if kind == "one current":
        return [SensorFault("bias", CURRENTS[rng.integers(3)], start, gain=0.5)]
    return [SensorFault("stuck", name, start) for name in CURRENTS]


def trial(unit: Unit, state: State, truth: Series, kind: str, rng: np.random.Generator) -> Outcome:
    """One fault of the KINDS from the first row of `truth`, without heat and then with it."""
    start = int(truth.times[0])
    faults = _faults(kind, start, rng)
    faulty, channels = inject(truth, faults), {fault.channel for fault in faults}
    found, hot = (
        alerts(advance(unit, state, one).findings, start) for one in (faulty, warmed(faulty, start + DAY, HEAT))
    )
    blamed = {one.channel for one in found if one.kind == "sensor"}
    lasting = any(one.kind == "sensor" and one.cleared is None for one in found)
    return Outcome(lasting and blamed <= channels, _heat(found) is not None, _heat(hot) is not None)


def whole_unit(unit: Unit, state: State, truth: Series, size: float) -> float:
    """The days until heat of that size is found; infinite if it is not."""
    start = int(truth.times[0])
    raised = _heat(alerts(advance(unit, state, warmed(truth, start, size)).findings, start))
    return np.inf if raised is None else (raised - start) / DAY


def _heat(found: list[Finding]) -> int | None:
    return min((one.raised for one in found if one.kind == "thermal"), default=None)
