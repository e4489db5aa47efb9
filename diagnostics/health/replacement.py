"""Which units to replace in which year, within a budget. The rules are our own; docs/health.md gives an example."""

from typing import NamedTuple

import numpy as np

from diagnostics.health.tables import BAND_STARTS
from diagnostics.series import Floats, Mask

FORECAST_YEARS = 5


class Candidates(NamedTuple):
    """Each has a value for every unit."""

    score: Floats
    forecast_score: Floats
    probability: Floats  # of failure, a year
    forecast_probability: Floats
    weight: Floats  # for its criticality
    cost: Floats  # of replacing it; NaN if not known
    loss: Floats  # what a failure would cost besides


class Slot(NamedTuple):
    unit: int  # its place among the candidates
    due: int  # years from now until it reaches the chosen band
    year: int | None  # years from now until it is replaced; None if it is not funded


def schedule(units: Candidates, years: int, from_band: int, budget: float | None) -> list[Slot]:
    """Those that reach band HI`from_band` within `years`, in the order of replacement. `budget` is for each year.

    The worst band goes first, and within it the greatest expected loss for the cost. Money is saved up for the next in
    line, so that cheap units cannot starve a costly one, unless all that is left of the plan would not pay for it.
    """
    bands = 1 + np.searchsorted(BAND_STARTS, _course(units.score, units.forecast_score, years), side="right")
    stake = units.weight * (1 + np.nan_to_num(units.loss / units.cost))
    merits = np.minimum(_course(units.probability, units.forecast_probability, years), 1) * stake[:, None]

    def in_order(chosen: Mask, year: int) -> list[int]:
        rows = np.flatnonzero(chosen)
        return rows[np.lexsort((-merits[rows, year], -bands[rows, year]))].tolist()

    due = np.where(bands >= from_band, np.arange(years), years).min(axis=1)
    waiting, dues = due < years, due.tolist()
    costs, budget = (units.cost.tolist(), budget) if budget is not None else ([0] * len(dues), 0)
    slots, saved = [], 0.0
    for year in range(years):
        saved += budget
        for unit in in_order(waiting & (due <= year), year):
            if costs[unit] <= saved:
                saved -= costs[unit]
                waiting[unit] = False
                slots.append(Slot(unit, dues[unit], year))
            elif costs[unit] <= saved + budget * (years - 1 - year):
                break
    return slots + [Slot(unit, dues[unit], None) for unit in in_order(waiting, 0)]


def costs_by_rating(costs: Floats, ratings: Floats, known_costs: Floats, known_ratings: Floats) -> Floats:
    """Fills each NaN cost with the mean of those known at the nearest rating, if that is within a factor of 2."""
    if not len(known_costs):
        return costs
    sizes, group = np.unique(np.log2(known_ratings), return_inverse=True)
    means = np.bincount(group, known_costs) / np.bincount(group)
    nearest = np.searchsorted((sizes[1:] + sizes[:-1]) / 2, np.log2(ratings))
    return np.where(np.isnan(costs) & (np.abs(np.log2(ratings) - sizes[nearest]) <= 1), means[nearest], costs)


def _course(now: Floats, forecast: Floats, years: int) -> Floats:
    """Grows at a steady rate through the forecast, as CNAIM's scores do."""
    return now[:, None] * np.maximum(forecast / now, 1)[:, None] ** (np.arange(years) / FORECAST_YEARS)
