"""The estimator with one of its methods taken out. Each runs in a process of its own, which compiles it afresh."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from math import inf, log
from multiprocessing import get_context
from typing import Any, TypeVar

from diagnostics.compiled import kernel
from diagnostics.temperature import parameters
from diagnostics.temperature.faults import hypotheses
from diagnostics.temperature.faults.hypotheses import departure, fit
from diagnostics.temperature.sensors import MOST_SENSORS
from diagnostics.temperature.state import Work

T = TypeVar("T")


@kernel
def _fit_apart(work: Work, group: int) -> float:
    """Each sensor against its own baseline, with no component that they share."""
    work.count, work.spe, work.common_weight, along, volume = 0, 0.0, 0.0, 0.0, 0.0
    for sensor in range(MOST_SENSORS):
        if group >> sensor & 1:
            value, variance = work.values[sensor], work.covariance[sensor, sensor]
            work.kept[work.count], work.count = sensor, work.count + 1
            work.spe, work.common_weight = work.spe + value**2 / variance, max(work.common_weight, 1 / variance)
            along, volume = along + value, volume + log(variance) / 2
    work.common = along / max(work.count, 1)
    return work.spe / 2 + volume


@kernel
def _departure_apart(work: Work, sensor: int) -> float:
    work.sigma = work.covariance[sensor, sensor] ** 0.5
    return float(work.values[sensor])


@kernel
def _blame_the_furthest(work: Work, group: int, all_may_fail: bool) -> int:
    """The usual use of a PCA: when it detects, the sensor that contributes most is the faulty one."""
    furthest, kept = (2 * parameters.FAULT) ** 0.5, group
    for sensor in range(MOST_SENSORS):
        others = group & ~(1 << sensor)
        if others != group and (others or all_may_fail):
            fit(work, others)
            size = abs(departure(work, sensor)) / work.sigma
            furthest, kept = (size, others) if size > furthest else (furthest, kept)
        work.if_sound[sensor] = parameters.FAULT
    fit(work, kept)
    work.healthy, work.best = furthest**2 / 2 - parameters.FAULT, 0.0
    return kept


WITHOUT: dict[str, tuple[Any, dict[str, Any]]] = {
    "the PCA": (hypotheses, {"fit": _fit_apart, "departure": _departure_apart}),
    "the tree": (hypotheses, {"locate": _blame_the_furthest}),
    "the symmetry of the phases": (parameters, {"OUTER_LIMIT": inf, "MIDDLE_LIMIT": inf}),
}


def _take_out(method: str) -> None:
    module, replacements = WITHOUT[method]
    vars(module).update(replacements)


def run_without(method: str, trial: Callable[..., T], *arguments: Any) -> T:
    """Calls `trial` with one of the methods in WITHOUT taken out."""
    with ProcessPoolExecutor(1, get_context("spawn"), _take_out, (method,)) as pool:
        return pool.submit(trial, *arguments).result()
