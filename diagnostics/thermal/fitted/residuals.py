"""Corrects a model by what the unit has lately measured: where it starts from, and what it goes on adding."""

from typing import NamedTuple

import numpy as np

from diagnostics.series import HOUR, MINUTE, Floats
from diagnostics.thermal.fitted import equations
from diagnostics.thermal.fitted.equations import BULK, FAST
from diagnostics.thermal.fitted.fitting import Model
from diagnostics.thermal.fitted.history import History
from diagnostics.thermal.lag import lag
from diagnostics.unit import Unit

# Chosen on the development units of `training/thermal/headroom_trial.py`.
DRIFT_MINUTES = 120  # over which the residual is averaged
DRIFT_FADES = 600  # minutes, once the unit has its own model: what is left is mostly weather
TREND = 90 * MINUTE  # over which a growing residual shows where it is heading
ABNORMAL = (3.0, 5.0)  # standard deviations, between which heat turns from weather into a fault that lasts


class Residuals(NamedTuple):
    """K over the model at each row of a history, with a column for the bulk and one for the gradient."""

    now: Floats
    drift: Floats  # the ordinary part of what it has lately been
    excess: Floats  # abnormal heat, at the size that it is heading for


def residuals(unit: Unit, model: Model, history: History, states: Floats) -> Residuals:
    """`states` are those of the model's best constants. Without a top oil, a lasting residual is the bulk's."""
    oil = history.top_oil - equations.top_oil(states)
    winding = history.hot_spot(unit) - equations.hot_spot(states)
    has_oil = not np.isnan(oil[-1])
    both = np.column_stack([oil, winding - oil] if has_oil else [winding, np.zeros(len(oil))])
    for column in both.T:
        seen = ~np.isnan(column)
        column[:] = np.interp(history.times, history.times[seen], column[seen]) if seen[-1] else 0
    if has_oil and not model.knows_winding:
        both[:, 1] = np.maximum(both[:, 1], 0)
    usual = lag(both, np.exp(-history.minutes / DRIFT_MINUTES), both[0])
    recent = lag(both, np.exp(-history.minutes * MINUTE / (HOUR / 4)), both[0])

    minutes = model.best.winding_minutes if unit.kind == "dry" else model.best.bulk_minutes
    keep = np.exp(-TREND / MINUTE / minutes)
    before = np.interp(history.times - TREND, history.times, recent[:, 0])
    heading = np.maximum(usual, recent)
    heading[:, 0] = np.maximum(heading[:, 0], (recent[:, 0] - keep * before) / (1 - keep))
    abnormal = ((recent / model.noise - ABNORMAL[0]) / (ABNORMAL[1] - ABNORMAL[0])).clip(0, 1)
    if not has_oil:
        both = np.column_stack([usual[:, 0], both[:, 0] - usual[:, 0]])
    return Residuals(both, (1 - abnormal) * usual, abnormal * heading)


def corrected(states: Floats, residual: Floats) -> Floats:
    """The states, moved by a residual in the bulk and one in the gradient."""
    moved = np.array(states)
    moved[..., [BULK, FAST]] += residual
    return moved


def fading(model: Model, minutes: Floats) -> Floats:
    """The share of the drift that is left after so long. An unfitted model's error stays."""
    return np.exp(-minutes / DRIFT_FADES) if model.hours else np.ones(minutes.shape)
