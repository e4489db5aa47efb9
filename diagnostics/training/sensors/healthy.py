"""False alerts on healthy simulated units, in weather, with fans that may not be reported, and on awkward feeds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from diagnostics.findings import Finding
from diagnostics.pipeline import advance
from diagnostics.series import DAY, HOUR, MINUTE, YEAR, Series
from diagnostics.simulation.feeds import FEEDS
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import Design, random_design
from diagnostics.training.sensors.field import alerts

STEPS = (10 * MINUTE, 15 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR)


def grid_design(seed: int) -> Design:
    """Oil units stand outdoors. A third of them report top oil, MW and MVAr, and only half of those an ambient."""
    design, rng = random_design(seed), np.random.default_rng([seed, 2])
    if design.unit.kind == "dry":
        return design
    if rng.random() < 1 / 3:
        ambient = ("ambient_temp",) * (rng.random() < 0.5)
        design = replace(design, channels=("top_oil_temp", "active_power", "reactive_power", *ambient))
    return replace(design, outdoors=True)


def year_of(seed: int, span: int = YEAR, feed: Callable[[Series], Series] | None = None) -> tuple[Design, Series]:
    """A unit and its readings. The seed also sets the season, the step and, unless given, the feed."""
    design, start = grid_design(seed), 54 * YEAR // DAY * DAY + seed * 37 % 365 * DAY
    return design, (feed or FEEDS[seed % len(FEEDS)])(simulate(design, start, start + span, STEPS[seed % len(STEPS)]))


def false_alerts(seed: int) -> list[Finding]:
    """In one unit's first year. Passing a loading limit is no false alert: the simulator then really does."""
    design, series = year_of(seed)
    return [one for one in alerts(advance(design.unit, None, series).findings) if one.condition != "thermal:loading"]
