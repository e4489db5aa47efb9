"""The fleet's replacement plan, from the stored health scores and the costs in the asset register."""

from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet

from diagnostics.health.replacement import Candidates, costs_by_rating, schedule
from fleet.assets.models import Transformer
from fleet.findings.models_health import CONSEQUENCE

_OUTLOOK = ("score", "forecast_score", "failure_probability", "forecast_failure_probability")


class Replacement(NamedTuple):
    unit: int
    due: int  # years from now
    year: int | None  # likewise; None if it is not funded
    cost: int | None  # its own, or one assumed from its rating


def replacement_plan(
    units: QuerySet[Transformer], *, years: int, from_band: int, budget: int | None, per_customer: int
) -> list[Replacement]:
    """`per_customer` prices the failure of a unit that states its customers, but no cost of a failure."""
    columns = ["id", "criticality", "rated_mva", "replacement_cost", "failure_cost", "customers"]
    columns += [f"health__{name}" for name in _OUTLOOK]
    rows = list(units.filter(health__score__isnull=False).order_by("id").values_list(*columns))
    ids, criticality, ratings, costs, losses, customers, *outlook = np.array(rows, float).reshape(-1, len(columns)).T
    if np.isnan(costs).any():
        priced = Transformer.objects.filter(replacement_cost__isnull=False, rated_mva__isnull=False).order_by()
        known = priced.filter(simulated=units.filter(simulated=True).exists())
        known_costs = np.array(known.values_list("replacement_cost", "rated_mva"), float).reshape(-1, 2)
        costs = costs_by_rating(costs, ratings, *known_costs.T).round()
    losses = np.where(np.isnan(losses), np.nan_to_num(customers) * per_customer, losses)
    weights = np.array([CONSEQUENCE[level] for level in criticality.tolist()])
    slots = schedule(Candidates._make([*outlook, weights, costs, losses]), years, from_band, budget)
    keys, prices = ids.astype(int).tolist(), np.nan_to_num(costs).astype(int).tolist()
    return [Replacement(keys[slot.unit], slot.due, slot.year, prices[slot.unit] or None) for slot in slots]
