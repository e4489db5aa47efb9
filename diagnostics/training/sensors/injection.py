"""Injects sensor faults into sound readings, one case at a time, and scores what the pipeline makes of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from diagnostics.findings import Finding
from diagnostics.pipeline import State, advance
from diagnostics.series import HOUR, Floats, Series
from diagnostics.simulation.sensor_faults import FaultType, SensorFault, inject
from diagnostics.training.sensors.field import alerts
from diagnostics.unit import Unit

LENGTH = 12 * HOUR  # of a stuck reading, a bias or a loss; a drift goes on until its deadline
NOTICEABLE = 5.0  # K: a drifting or stuck sensor is due an hour after its error reaches this
STUCK_MOVE = 3.0
SIZES = {"spike": (15, 40), "drift": (0.5, 2), "bias": (5, 10), "dropout": (0, 0), "stuck": (0, 0)}


@dataclass(frozen=True)
class Case:
    faults: list[SensorFault]
    truth: Series  # from the start of the faults


@dataclass(frozen=True)
class Outcome:
    case: Case
    detected: bool
    right_sensor: bool  # and no other
    right_type: bool
    findings: list[Finding]


def spans(series: Series, since: int, rng: np.random.Generator) -> Iterator[Series]:
    """Random spans without a gap or a frozen row, in or just before them."""
    step, first = int(np.median(np.diff(series.times))), int(np.searchsorted(series.times, since))
    frozen = ~np.diff(np.column_stack(list(series.values.values())), axis=0).any(axis=1)
    broken = frozen | (np.diff(series.times) > step)
    count = LENGTH // step + 1
    while True:
        row = int(rng.integers(first + 3, len(series) - count))
        if not broken[row - 3 : row + count - 1].any():
            yield series[row : row + count]


def draw(
    series: Series, since: int, kind: FaultType, channels: Sequence[str], count: int, together: int = 1, seed: int = 0
) -> list[Case]:
    """Random cases from `since` on, of the SIZES in K or K an hour."""
    rng = np.random.default_rng([seed, list(SIZES).index(kind)])
    cases: list[Case] = []
    for truth in spans(series, since, rng):
        chosen, start = rng.choice(channels, together, replace=False).tolist(), int(truth.times[0])
        if kind == "stuck" and any(np.ptp(truth.values[name][:-1]) < STUCK_MOVE for name in chosen):
            continue
        end = {"spike": start + 1, "drift": None}.get(kind, start + LENGTH)
        sizes = rng.uniform(*SIZES[kind], together) * rng.choice([-1, 1], together)
        cases.append(
            Case([SensorFault(kind, name, start, end, size) for name, size in zip(chosen, sizes, strict=True)], truth)
        )
        if len(cases) == count:
            break
    return cases


def unlike_drifts(series: Series, since: int, channels: Sequence[str], count: int, seed: int) -> list[Case]:
    """Two sensors that drift low from one moment, the slower at 30 to 70 % of the faster's 1.5 to 2 K an hour."""
    rng, cases = np.random.default_rng(seed), []
    for truth in islice(spans(series, since, rng), count):
        rates = -rng.uniform(1.5, 2) * np.array([1, rng.uniform(0.3, 0.7)])
        pairs = zip(rng.choice(channels, 2, replace=False).tolist(), rates.tolist(), strict=True)
        cases.append(Case([SensorFault("drift", name, int(truth.times[0]), None, rate) for name, rate in pairs], truth))
    return cases


def steps_seen(unit: Unit, series: Series, since: int, channel: str, count: int, seed: int) -> Floats:
    """For each step of 6 to 10 K: its size, and whether it had a finding, and an alert, within three hours."""
    rng, results = np.random.default_rng(seed), []
    truths = list(islice(spans(series, since, rng), count))
    before = dict(states(unit, series, [int(truth.times[0]) for truth in truths]))
    for truth in truths:
        start, size = int(truth.times[0]), rng.uniform(6, 10) * rng.choice([-1, 1])
        found = advance(unit, before[start], inject(truth, [SensorFault("bias", channel, start, None, size)])).findings
        timely = [one for one in found if one.channel == channel and start <= one.raised <= start + 3 * HOUR]
        results.append((size, bool(timely), bool(alerts(timely))))
    return np.array(results)


def states(unit: Unit, series: Series, times: list[int]) -> Iterator[tuple[int, State]]:
    """The pipeline's state on the untouched series just before each of `times`, in order."""
    state = None
    for time in sorted(set(times)):
        state = advance(unit, state, series.between(0, time)).state
        yield time, state


def deadline(fault: SensorFault, truth: Series) -> int:
    """By when the fault must be found, in microseconds."""
    if fault.type in ("spike", "dropout"):
        return fault.start
    if fault.type == "bias":
        return fault.start + HOUR
    readings = truth.values[fault.channel]
    reached = truth.times[np.abs(fault.applied(truth.times, readings) - readings) >= NOTICEABLE]
    return int(reached[0]) + HOUR if len(reached) else int(truth.times[-1])


def score(unit: Unit, series: Series, cases: list[Case]) -> list[Outcome]:
    """Every other case keeps the readings' own resolution, so that a fraction cannot give a fault away."""
    before = dict(states(unit, series, [case.faults[0].start for case in cases]))
    outcomes = []
    for number, case in enumerate(cases):
        whole_degrees = number % 2 and not (case.truth.values[case.faults[0].channel] % 1).any()
        state = before[case.faults[0].start]
        step = advance(unit, state, inject(case.truth, case.faults, 1.0 if whole_degrees else 0.0))
        raised = alerts(step.findings, case.faults[0].start)
        named = [[one for one in raised if one.channel == fault.channel] for fault in case.faults]
        timely = [[one for one in raised if one.raised <= deadline(fault, case.truth)] for fault in case.faults]
        detected = all(timely)
        right_sensor = all(
            any(one.channel == fault.channel for one in found) for fault, found in zip(case.faults, timely, strict=True)
        ) and sum(map(len, named)) == len(raised)
        right_type = right_sensor and all(map(_typed, case.faults, (found[0] for found in named)))
        outcomes.append(Outcome(case, detected, right_sensor, right_type, raised))
    return outcomes


def _typed(fault: SensorFault, finding: Finding) -> bool:
    upward = fault.type in ("bias", "drift") and fault.size > 0
    return finding.type == fault.type or (upward and finding.kind == "thermal")
