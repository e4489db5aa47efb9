"""How well a model predicts readings that it was not fitted on, given the load and ambient that really came."""

from dataclasses import dataclass

import numpy as np

from diagnostics.series import DAY, HOUR, MINUTE, Floats
from diagnostics.thermal.fitted import equations
from diagnostics.thermal.fitted.fitting import Model, fit, follow, settled, unfitted
from diagnostics.thermal.fitted.history import STEP, History
from diagnostics.thermal.fitted.residuals import corrected, fading, residuals
from diagnostics.thermal.ratings import DRY_HOT_SPOT_FACTOR
from diagnostics.unit import Unit

MONTH = 30 * DAY
HORIZONS = (2, 24)  # hours
EVERY = 5 * HOUR  # a forecast starts, so that all times of day have their turn
FEWEST = 8  # forecasts


@dataclass(frozen=True)
class Score:
    """Root-mean-square errors in K, for each of HORIZONS."""

    quantity: str  # "top oil" or "winding"
    days: int
    fitted: list[float]
    guide: list[float]


def fit_and_score(unit: Unit, history: History) -> tuple[Model | None, Score | None]:
    """The model for the whole history, and how one fitted without its last month, or last half, predicted that."""
    if not len(history):
        return None, None
    history, last = history[~np.isnan(history.ambient)], int(history.times[-1])
    since = max(last - MONTH, (int(history.times[0]) + last) // 2) if len(history) else last
    earlier = fit(unit, history[history.times < since])
    model = fit(unit, history, earlier)
    if not (model and earlier):
        return model, None
    on_oil = np.isfinite(history.top_oil[history.times >= since]).any()
    own, usual = (errors(unit, one, history, since, bool(on_oil)) for one in (earlier, unfitted(unit)))
    if np.isfinite(own).sum(axis=0).min() < FEWEST:
        return model, None
    fitted, guide = (np.sqrt(np.nanmean(one**2, axis=0)).round(2).tolist() for one in (own, usual))
    return model, Score("top oil" if on_oil else "winding", round((last - since) / DAY), fitted, guide)


def origins(history: History, since: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows at which forecasts start, and those that each must predict; -1 where a gap is in the way."""
    times, gaps = history.times, np.isinf(history.minutes).cumsum()
    starts = np.unique(times.searchsorted(np.arange(since, times[-1], EVERY)))
    starts = starts[settled(history)[starts]]
    wanted = times[starts, None] + HOUR * np.array(HORIZONS)
    ends = np.minimum(times.searchsorted(wanted - STEP // 2), len(times) - 1)
    return starts, np.where((np.abs(times[ends] - wanted) < HOUR) & (gaps[ends] == gaps[starts, None]), ends, -1)


def errors(unit: Unit, model: Model, history: History, since: int, on_oil: bool) -> Floats:
    """Predicted less measured, in K, as forecasts × HORIZONS. Each starts from the temperatures measured then.

    The guide's constants are given no more than that start. A fitted model also carries its recent residual.
    """
    measured = history.top_oil if on_oil else history.winding
    history = history[: np.flatnonzero(np.isfinite(measured)).max(initial=0) + 1]
    starts, ends = origins(history, since)
    if not len(starts):
        return np.empty((0, len(HORIZONS)))
    best = np.array([model.best])
    states = follow(unit, best, history)[0]
    residual = residuals(unit, model, history, states)
    rows = np.minimum(starts[:, None] + np.arange(1, max((ends - starts[:, None]).max(), 1) + 1), len(history) - 1)
    elapsed = (history.times[rows] - history.times[starts, None]) / MINUTE
    carried = (residual.drift[starts, :, None] * fading(model, elapsed)[:, None]) * bool(model.hours)
    inputs = (
        history.minutes[rows],
        history.load[rows],
        history.winding_load[rows],
        history.ambient[rows] + carried[:, 0],
    )
    course = equations.respond(best, corrected(states[starts], residual.now[starts])[:, None], *inputs)[:, 0]
    predicted = equations.top_oil(course) if on_oil else equations.hot_spot(course) + carried[:, 1]
    if unit.kind == "dry":
        predicted = history.ambient[rows] + (predicted - history.ambient[rows]) / DRY_HOT_SPOT_FACTOR
    missed = np.take_along_axis(predicted - measured[rows], np.maximum(ends - starts[:, None] - 1, 0), axis=1)
    return np.where((ends > 0) & np.isfinite(measured[starts, None]), missed, np.nan)
