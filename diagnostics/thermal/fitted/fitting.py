"""Fits a unit's thermal constants to its history, and says how uncertain they remain.

It is Bayesian least squares around the loading guide's constants. So whatever the readings cannot tell, above all what
happens beyond the loads seen, falls back to the guide and keeps the guide's uncertainty.
"""

from dataclasses import dataclass, replace

import numpy as np

from diagnostics.series import DAY, HOUR, Floats, Mask
from diagnostics.thermal.fitted import equations, thermostat
from diagnostics.thermal.fitted.equations import COLUMN, Parameters
from diagnostics.thermal.fitted.history import History
from diagnostics.thermal.fitted.priors import BULK, FAN_GAIN, FANS, LATE_START, QUICKER_WINDING, Prior, priors
from diagnostics.thermal.ratings import has_fans
from diagnostics.unit import Unit

WINDOW = 60 * DAY
# Assumed, or chosen on the development units of `training/thermal/headroom_trial.py`.
FEWEST_HOURS = 48
SETTLING = 6 * HOUR  # after a gap, until the model has forgotten how it started
INDEPENDENT_HOURS = 6.0  # wind and sun keep a residual alike for this long
LEAST_NOISE = 0.4  # K
UNFITTED_NOISE = 2.0  # K
OUTLIER = 3.0  # standard deviations, beyond which a reading counts for less
PRIOR_TAIL = 2.0  # likewise for a constant, so that strong evidence overrules a wrong nameplate
LASTING = 0.98  # the quantile of load that counts as seen
LEAST_GRADIENT = 0.4  # of the nameplate's. A winding sensor that shows less is not at the hot spot.
LEAST_DRY_GRADIENT = 0.3  # of its highest rise. Fans that hold a temperature level can hide how fast a winding heats.
NUDGE = 0.2  # standard deviations by which each variant departs, small enough for its effect to be linear
ROUNDS, CONVERGED = 25, 0.05


@dataclass(frozen=True)
class Model:
    """The best constants, and variants whose effects, added in quadrature, make NUDGE standard deviations."""

    best: Parameters
    lean: list[float]  # what the cautious estimate adds to them, before any uncertainty
    variants: list[list[float]]  # each as its difference from the best
    noise: tuple[float, float] = (UNFITTED_NOISE, UNFITTED_NOISE)  # K: the usual residual of the bulk and the gradient
    hours: float = 0  # of readings that it was fitted on
    knows_winding: bool = False


def unfitted(unit: Unit) -> Model:
    """The nameplate's and the loading guide's constants."""
    space = _Space(*priors(unit))
    return space.model(np.zeros(len(space.spreads)), np.eye(len(space.spreads)))


def fit(unit: Unit, history: History, like: Model | None = None) -> Model | None:
    """None if there are too few hours with load, ambient and a temperature. The search starts from `like`, if given."""
    history = history[~np.isnan(history.ambient)]
    usable = settled(history)
    has_oil, has_winding = (usable & ~np.isnan(column) for column in (history.top_oil, history.winding))
    has_oil, has_winding = (rows & (_hours(history, rows) >= FEWEST_HOURS) for rows in (has_oil, has_winding))
    if not (rows := has_oil | has_winding).any():
        return None

    usual, spreads = priors(unit, bool(has_oil.any()), bool(has_winding.any()))
    usual = usual._replace(seen=max(float(np.quantile(history.load[rows], LASTING)), 0.1))
    if unit.kind == "dry":
        least = LEAST_DRY_GRADIENT * float(np.quantile((history.hot_spot(unit) - history.ambient)[rows], LASTING))
        spreads["gradient"] = spreads["gradient"]._replace(lowest=max(least, 1))
    if switching := thermostat.settings(unit, history):
        watch_winding = float(np.isnan(history.top_oil).all())
        usual = usual._replace(fan_start=switching[0], fan_stop=switching[1], fans_watch_winding=watch_winding)
        usual = usual._replace(fan_gain=FAN_GAIN if has_fans(unit) else 1)
        spreads |= FANS
    space = _Space(usual, spreads)
    searched = np.array([has_winding.any() or name in BULK for name in spreads])
    first = like.best if like else usual
    point, precision, noise = _Search(unit, history, space, has_oil, has_winding, searched).run(space.point(first))

    model = space.model(point, np.linalg.inv(np.linalg.cholesky(precision)))
    if has_oil.any() and has_winding.any() and model.best.gradient < LEAST_GRADIENT * usual.gradient:
        return fit(unit, replace(history, winding=np.full(len(history), np.nan)))
    model.lean[COLUMN.fan_start] = LATE_START[unit.kind] * bool(switching)
    if unit.kind == "oil" and has_winding.any():
        model.lean[COLUMN.winding_minutes] = -QUICKER_WINDING * model.best.winding_minutes
    return replace(model, noise=noise, hours=_hours(history, rows), knows_winding=bool(has_winding.any()))


def follow(unit: Unit, parameters: Floats, history: History) -> Floats:
    """The states of each row of `parameters` through the history. Measured temperatures only switch the fans."""
    return equations.respond(parameters, 0, *_inputs(unit, parameters[0], history))[0]


def _inputs(unit: Unit, parameters: Floats, history: History) -> tuple[Floats, ...]:
    fans = np.full(len(history), np.nan)
    if (start := parameters[COLUMN.fan_start]) > (stop := parameters[COLUMN.fan_stop]):
        watched = history.hot_spot(unit) if parameters[COLUMN.fans_watch_winding] else history.top_oil
        fans[1:] = np.where(np.isnan(watched), np.nan, thermostat.running(watched, start, stop))[:-1]
        fans = np.where(np.isnan(history.fans), fans, history.fans)
    return history.minutes, history.load, history.winding_load, history.ambient, fans


def settled(history: History) -> Mask:
    """The rows that come long enough after any gap."""
    return history.times - np.maximum.accumulate(history.times * np.isinf(history.minutes)) >= SETTLING


def _hours(history: History, rows: Mask) -> float:
    return float(history.minutes[rows].sum() / 60)


class _Space:
    """The uncertain constants, each measured in standard deviations from its prior.

    The prior on the rise is the nameplate's, which a negative offset must not undercut. So it is taken net of one.
    """

    def __init__(self, usual: Parameters, spreads: dict[str, Prior]) -> None:
        self.usual, self.columns = np.array(usual, float), [getattr(COLUMN, name) for name in spreads]
        self.spreads, lowest, highest, relative, self.lean = np.array(list(spreads.values())).T
        self.relative, self.centre = relative > 0, self.usual[self.columns]
        self.lowest, self.highest = self._scaled(lowest), self._scaled(highest)

    def _scaled(self, values: Floats) -> Floats:
        ratios = np.divide(values, self.centre, out=np.ones(len(values)), where=self.relative)
        return np.where(self.relative, np.log(ratios), values - self.centre) / self.spreads

    def point(self, parameters: Parameters) -> Floats:
        parameters = parameters._replace(rise=parameters.rise + min(parameters.offset, 0))
        return self._scaled(np.array(parameters, float)[self.columns]).clip(self.lowest, self.highest)

    def parameters(self, points: Floats) -> Floats:
        rows, moved = np.tile(self.usual, (len(points), 1)), points * self.spreads
        rows[:, self.columns] = np.where(
            self.relative, self.centre * np.exp(moved * self.relative), self.centre + moved
        )
        rows[:, COLUMN.rise] -= np.minimum(rows[:, COLUMN.offset], 0)
        return rows

    def model(self, point: Floats, deviations: Floats) -> Model:
        best, *variants = self.parameters(np.vstack([point, point + NUDGE * deviations]))
        lean = np.zeros(len(best))
        lean[self.columns] = self.lean
        return Model(Parameters(*best.tolist()), lean.tolist(), (variants - best).round(6).tolist())


@dataclass
class _Search:
    """Damped Gauss-Newton steps within bounds, reweighted so that both readings and priors have heavy tails."""

    unit: Unit
    history: History
    space: _Space
    has_oil: Mask
    has_winding: Mask
    searched: Mask

    def __post_init__(self) -> None:
        self.inputs = _inputs(self.unit, self.space.usual, self.history)

    def residuals(self, points: Floats) -> list[Floats]:
        """For the top oil, and for the winding over it, each as points × readings."""
        states = equations.respond(self.space.parameters(points), 0, *self.inputs)[0]
        oil = equations.top_oil(states) - self.history.top_oil
        winding = equations.hot_spot(states) - self.history.hot_spot(self.unit) - np.where(self.has_oil, oil, 0)
        return [
            residual[:, rows] for residual, rows in ((oil, self.has_oil), (winding, self.has_winding)) if rows.any()
        ]

    def run(self, point: Floats) -> tuple[Floats, Floats, tuple[float, float]]:
        """The likeliest point, the precision matrix there, and the noise in K."""
        size, small, damping = len(point), 1e-3, 0.1
        counts = [
            _hours(self.history, rows) / INDEPENDENT_HOURS for rows in (self.has_oil, self.has_winding) if rows.any()
        ]
        for _ in range(ROUNDS):
            parts = self.residuals(np.vstack([point, point + small * np.eye(size)[self.searched]]))
            noises = [max(1.4826 * float(np.median(np.abs(part[0]))), LEAST_NOISE) for part in parts]
            weights = [
                count / part.shape[1] / (noise**2 + (part[0] / OUTLIER) ** 2)
                for part, noise, count in zip(parts, noises, counts, strict=True)
            ]
            residual, weight = np.concatenate([part[0] for part in parts]), np.concatenate(weights)
            slopes = np.zeros((size, len(residual)))
            slopes[self.searched] = (np.hstack([part[1:] for part in parts]) - residual) / small
            trust = 1 / (1 + (point / PRIOR_TAIL) ** 2)
            precision = (slopes * weight) @ slopes.T + np.diag(trust)
            downhill = -(slopes @ (weight * residual) + trust * point)
            free = np.where(downhill < 0, point > self.space.lowest, point < self.space.highest)
            cost, gained = weight @ residual**2 + trust @ point**2, 0.0
            for _ in range(6):
                step = np.zeros(size)
                step[free] = np.linalg.solve((precision + damping * np.eye(size))[free][:, free], downhill[free])
                tried = (point + step).clip(self.space.lowest, self.space.highest)
                gained = cost - weight @ np.hstack(self.residuals(tried[None]))[0] ** 2 - trust @ tried**2
                damping *= 0.3 if gained > 0 else 8
                if gained > 0:
                    point = tried
                    break
            if gained < CONVERGED:
                break
        spreads = [max(float(np.quantile(np.abs(part[0]), 0.9)) / 1.645, LEAST_NOISE) for part in parts]
        return point, precision, (spreads[0], spreads[-1] if self.has_winding.any() else UNFITTED_NOISE)
