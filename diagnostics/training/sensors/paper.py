"""The paper's method as printed, which the evaluation uses as a baseline, and its own test protocol, simulated."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from diagnostics.pipeline import advance
from diagnostics.series import DAY, SECOND, YEAR, Floats, Mask, Series
from diagnostics.simulation.sensor_faults import SensorFault, inject
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import random_design
from diagnostics.training.sensors.field import WINDINGS

CONFIDENCE, AGREEMENT = 0.90, 0.5  # sections 2.2 and 2.3
A, B, C = WINDINGS
# Section 3.1: type, sensor, first and last second, and size. The text gives no size for the impulses, and no sign for
# the drift of 0.01 °C a second. Upward, that is heat by this product's rule, so the protocol runs it downward.
PROTOCOL = [
    ("spike", A, 1200, 1230, 20.0),
    ("spike", B, 1700, 1730, 20.0),
    ("stuck", B, 8000, 13000, 0.0),
    ("dropout", C, 20000, 26000, 0.0),
    ("drift", C, 31000, 35000, -36.0),
    ("bias", A, 40000, 44000, 10.0),
    ("bias", B, 50000, 54000, -10.0),
    ("bias", B, 64000, 74000, -10.0),
    ("bias", C, 64000, 74000, -20.0),
]


def spe_limit(eigenvalues: Floats, confidence: float) -> float:
    """Jackson and Mudholkar (1979), for the components left out. The paper misprints the first θ1 as θ2."""
    theta1, theta2, theta3 = (float((eigenvalues**power).sum()) for power in (1, 2, 3))
    h0 = 1 - 2 * theta1 * theta3 / (3 * theta2**2)
    deviate = NormalDist().inv_cdf(confidence)
    return theta1 * (deviate * (2 * theta2 * h0**2) ** 0.5 / theta1 + 1 + theta2 * h0 * (h0 - 1) / theta1**2) ** (
        1 / h0
    )


def _table(series: Series) -> Floats:
    return np.column_stack([series.values[name] for name in WINDINGS])


def flagged(learned: Series, tested: Series) -> Mask:
    """The rows in which the SPE of the raw temperatures passes its limit, and the sensors also disagree."""
    sound, table = _table(learned), _table(tested)
    variances, axes = np.linalg.eigh(np.corrcoef(sound.T))
    spe = ((((table - sound.mean(axis=0)) / sound.std(axis=0)) @ axes[:, :-1]) ** 2).sum(axis=1)
    return (spe > spe_limit(variances[:-1], CONFIDENCE)) & (np.ptp(table, axis=1) > AGREEMENT)


def episodes(flags: Mask) -> int:
    """How many alarms the flagged readings make."""
    return int((np.diff(flags.astype(int), prepend=0) == 1).sum())


def protocol(seed: int) -> list[tuple[SensorFault, int | None, Floats]]:
    """One day to learn, then the paper's day of faults, at 1 Hz on three sensors alone that agree within 0.5 °C.

    Returns each fault, the microseconds until its first estimate, and the errors of its estimates.
    """
    design = replace(
        random_design(seed, "dry"),
        channels=WINDINGS,
        profile="daily",
        phase_gains=(1.0, 1.004, 0.998),
        unbalance=0.0005,
        fan_gain=1.0,
        outages_per_year=0,
        noise=0.01,
        resolution=0.01,
    )
    day = 53 * YEAR // DAY * DAY
    truth = simulate(design, day - DAY, day + DAY, SECOND)
    faults = [
        SensorFault(kind, name, day + first * SECOND, day + last * SECOND, size)  # type: ignore[arg-type]
        for kind, name, first, last, size in PROTOCOL
    ]
    estimates = advance(replace(design.unit, learn_until=day), None, inject(truth, faults)).estimates.values
    results = []
    for fault in faults:
        errors = np.abs(estimates.get(f"{fault.channel}:recovered", np.nan) - truth.values[fault.channel])
        given = (truth.times >= fault.start) & (truth.times < (fault.end or 0)) & ~np.isnan(errors)
        results.append((fault, int(truth.times[given][0]) - fault.start if given.any() else None, errors[given]))
    return results
