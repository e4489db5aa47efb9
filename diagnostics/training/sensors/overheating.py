"""Real overheating on simulated units: is it ever hidden, and how often is it reported?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from diagnostics.pipeline import Step, advance
from diagnostics.series import DAY, HOUR, MINUTE, YEAR, Series
from diagnostics.simulation.thermal import Fault, simulate
from diagnostics.simulation.thermal_design import random_design
from diagnostics.temperature.sensors import SENSORS
from diagnostics.training.sensors.field import alerts

FIRST_SEED = 720_000  # apart from the units that the networks were trained on
LEARNED, WATCHED = 30 * DAY, 3 * DAY
CAUSES = ("winding", "tap_changer", "magnetic_circuit", "cooling")
RAMPS = (0, 0, HOUR, 6 * HOUR, DAY, 2 * DAY)
STEPS = (10 * MINUTE, 10 * MINUTE, 5 * MINUTE, 30 * MINUTE, HOUR)
VISIBLE = 1.0  # K; a reading with less of the fault's heat in it than this has none to hide


@dataclass(frozen=True)
class Trial:
    seed: int
    fault: Fault
    peak: float  # K, the most that the fault added to any reading
    hidden: bool  # a reading that held some of that heat was dropped, or replaced by a cooler value
    step: Step

    @property
    def reported(self) -> bool:
        return any(finding.kind == "thermal" for finding in alerts(self.step.findings))

    @property
    def named(self) -> bool:
        return any(finding.type == self.fault.cause for finding in alerts(self.step.findings))

    @property
    def sensor_blamed(self) -> bool:
        return any(finding.kind == "sensor" for finding in alerts(self.step.findings))


def trials(units: int, each: int, first_seed: int = FIRST_SEED) -> Iterator[Trial]:
    """`each` faults on each of `units` units, after a healthy month."""
    for seed in range(first_seed, first_seed + units):
        design, rng, step = random_design(seed), np.random.default_rng(seed), STEPS[seed % len(STEPS)]
        start = 52 * YEAR // DAY * DAY + int(rng.integers(365)) * DAY
        split, end = start + LEARNED, start + LEARNED + WATCHED
        healthy = simulate(design, start, end, step)
        state = advance(design.unit, None, healthy.between(start, split)).state
        for _ in range(each):
            fault = Fault(
                cause=CAUSES[rng.integers(len(CAUSES))],  # type: ignore[arg-type]
                onset=split + int(rng.integers(DAY)),
                size=rng.uniform(8, 50),
                ramp=RAMPS[rng.integers(len(RAMPS))],
                phase=("a", "b", "c", None)[rng.integers(4)],
            )
            faulty = simulate(design, start, end, step, [fault]).between(split, end)
            result = advance(design.unit, state, faulty)
            yield Trial(seed, fault, *_heat(healthy.between(split, end), faulty, result), result)


def _heat(healthy: Series, faulty: Series, step: Step) -> tuple[float, bool]:
    peak, hidden = 0.0, False
    for name in set(SENSORS) & set(faulty.values):
        measured, heat = faulty.values[name], faulty.values[name] - healthy.values[name]
        shown = np.where(step.discounted.get(name, False), -np.inf, measured)
        recovered = step.estimates.values.get(f"{name}:recovered", np.full(len(faulty), np.nan))[-len(faulty) :]
        shown = np.where(np.isnan(recovered), shown, recovered)
        peak = max(peak, float(heat.max()))
        hidden |= bool(((heat >= VISIBLE) & (shown < measured - VISIBLE)).any())
    return peak, hidden
