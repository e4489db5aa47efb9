"""Yearly oil samples and electrical tests for the simulated oil units."""

import numpy as np

from diagnostics.series import DAY, YEAR, to_datetime
from fleet.demo.feed import gases
from fleet.demo.script import DemoUnit

YEARS = 4


def reports(unit: DemoUnit, began: int) -> list[dict[str, object]]:
    """Reports as REST takes them. The oil and the paper worsen a little with the unit's age."""
    rng = np.random.default_rng(unit.design.seed)
    times = began - unit.story.unsampled_for - int(rng.integers(4, 12)) * DAY - np.arange(YEARS)[::-1] * YEAR
    sampled = gases(unit, began, times)
    wear = rng.uniform(0.6, 1.3)
    results = []
    for index, time in enumerate(times.tolist()):
        date = to_datetime(time).date()
        age = wear * max(1, date.year - (unit.design.unit.year_built or date.year))
        usual = {
            "water": 5 + 0.12 * age,
            "breakdown_voltage": 74 - 0.2 * age,
            "acidity": 0.01 + 0.002 * age,
            "furan_2fal": 0.05 + 0.0003 * age**2,
            "tan_delta_hv": 0.25 + 0.003 * age,
            "absorption_ratio": 1.65,
            "resistance_unbalance": 0.5,
        }
        values = {name: round(value * rng.normal(1, 0.02), 3) for name, value in usual.items()}
        values |= {gas: float(column[index]) for gas, column in sampled.values.items()}
        if index == YEARS - 1:
            values |= unit.story.last_test
        results.append({"transformer": unit.code, "date": date.isoformat(), "laboratory": "Simulated", **values})
    return results
