"""Forecasts a unit's temperatures from how it is now. Headroom, studies and parallel groups all ask this one engine.

Each forecast has a best estimate and a cautious one. The cautious one gives no credit for running cooler than the
model, and adds CAUTION standard deviations of all that is uncertain: the constants, the residual and the weather.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from diagnostics.series import HOUR, Floats
from diagnostics.thermal.bounds import SHORT_TIME, Bound, Quantity, bounds_of
from diagnostics.thermal.fitted import equations
from diagnostics.thermal.fitted.equations import AIR, BULK, COLUMN
from diagnostics.thermal.fitted.fitting import NUDGE, Model, follow, unfitted
from diagnostics.thermal.fitted.habits import coming_ambient, coming_load
from diagnostics.thermal.fitted.history import History
from diagnostics.thermal.fitted.priors import CAUTION
from diagnostics.thermal.fitted.residuals import corrected, fading, residuals
from diagnostics.thermal.model import WARM_AMBIENT
from diagnostics.thermal.present import Present
from diagnostics.thermal.ratings import DRY_HOT_SPOT_FACTOR, assumed_ratings, has_fans, natural_rating
from diagnostics.unit import Unit

# Chosen on the development units of `training/thermal/headroom_trial.py`.
WEATHER = 1.3  # K, the standard deviation of a forecast ambient
WEATHER_MINUTES = 240  # in which it grows to that
UNSTEADY = 0.025  # the least standard deviation of any rise: still air, and a load that is not quite steady
# Assumed. Abnormal heat is scaled up with the load, but as if seen at this load or more: at light load it comes mostly
# from stopped fans and sunshine.
TELLING_LOAD = 0.7
LIGHT_LOAD = 0.2  # p.u., below which the windings' shares of the load say nothing
LEAST_RISE = 40.0  # K, of which a band is taken as a share
WOBBLE = 0.5  # K by which a temperature that is over its limit may still rise, and count as getting no hotter

RISES, OFFSETS = [COLUMN.rise, COLUMN.gradient], [COLUMN.offset, COLUMN.gradient_offset]
BEST, WARY, UNSTEADIER = 0, 1, 2  # rows of a forecaster's parameters. The model's variants of the wary one follow.

_unfitted = lru_cache(1024)(unfitted)


@dataclass(frozen=True)
class Knowledge:
    """What is known of a unit beside its nameplate and its present state."""

    recent: History | None = None  # about a day of it
    model: Model | None = None
    week: Sequence[float] = ()  # its usual load
    bounds: Sequence[Bound] = ()  # from its condition and its owner
    restrictions: Sequence[str] = ()
    ceiling: Bound | None = None  # the load that they leave it
    doubts: Sequence[str] = ()  # why its state may be out of date


class Course(NamedTuple):
    """Each quantity as courses × times, in °C or p.u."""

    minutes: Floats  # from now
    ambient: Floats
    best: dict[Quantity, Floats]
    cautious: dict[Quantity, Floats]


def grid(minutes: float) -> Floats:
    """Times from 0 that lie close at first, while a winding heats, and 15 minutes apart later."""
    times = np.concatenate([np.arange(10), np.arange(10, 30, 2), np.arange(30, 120, 5), np.arange(120, minutes, 15)])
    return np.append(times[times < minutes], minutes).astype(float)


class Forecaster:
    """One unit, ready to be put through any course of load. Its present load must be known."""

    def __init__(
        self, unit: Unit, now: Present, known: Knowledge, fans_lost: float = 0, air: float | None = None
    ) -> None:
        """`fans_lost` is a share of them all. `air`, in °C, is the asker's word on an ambient that nothing measures."""
        if now.ambient is None and (recent := known.recent) and now.time - recent.times[-1] < HOUR:
            now = replace(now, ambient=None if np.isnan(nearby := recent.ambient[-1]) else float(nearby))
        self.unit, self.now, self.known, self.fans_lost = unit, now, known, fans_lost
        self.bounds = bounds_of(unit, known.bounds)
        self.recent = _ending_in(now, known.recent, WARM_AMBIENT if air is None else min(air, WARM_AMBIENT))
        self.model = model = known.model if known.model and now.ambient is not None else _unfitted(unit)
        self.load = float(self.recent.load[-1])
        self.winding_share = max(float(self.recent.winding_load[-1]) / max(self.load, LIGHT_LOAD), 1)

        wary = np.add(model.best, model.lean)
        parameters = np.vstack([model.best, wary, wary, wary + model.variants])
        states = follow(unit, parameters, self.recent)
        residual, drift, self.excess = (part[-1] for part in residuals(unit, model, self.recent, states[BEST]))
        self.start, self.drift = self._anchored(states[:, -1], residual), float(drift[0])
        self.parameters = self._as_it_runs(parameters, drift)
        if fans_lost:
            self.parameters = _without_fans(unit, self.parameters, fans_lost)

    def _anchored(self, states: Floats, residual: Floats) -> Floats:
        """Every variant starts at the temperatures that are measured, whatever it would have predicted."""
        apart = np.column_stack([equations.top_oil(states), equations.gradient(states)])
        apart -= apart[BEST]
        if self.now.top_oil is None:
            moved = np.outer(apart.sum(axis=1), [0, self.now.winding is not None])
        else:
            moved = apart * [1, self.now.winding is not None and self.model.knows_winding]
        return corrected(states, residual - moved)

    def _as_it_runs(self, parameters: Floats, drift: Floats) -> Floats:
        """A unit that is abnormally hot stays so, and the more at a higher load."""
        loads = np.array([[self.load], [max(self.load, TELLING_LOAD)]])
        steady = equations.respond(parameters[:1], 0, np.inf, loads, loads * self.winding_share, 0, fans=1)[:, 0, 0]
        rises = np.maximum(np.column_stack([steady[:, BULK], equations.gradient(steady)]), 1)
        excess = self.excess
        if self.now.top_oil is None:  # the heat cannot be placed, so all of the rise takes its share
            rises, excess = rises.sum(axis=1, keepdims=True), excess[:1]
        parameters[:, RISES] *= 1 + excess / rises[1]
        parameters[:, OFFSETS] += self.excess * (1 - rises[0] / rises[1])
        parameters[BEST, COLUMN.gradient_offset] += drift[1]
        parameters[WARY:, OFFSETS] += np.maximum(drift, 0)
        unsteady = NUDGE * max(UNSTEADY, self.model.noise[0] / float(rises[1, 0]) if self.model.hours else 0)
        parameters[UNSTEADIER, RISES] *= 1 + unsteady
        parameters[UNSTEADIER, COLUMN.bulk_minutes] /= 1 + unsteady
        return parameters

    def usual_load(self, minutes: Floats) -> Floats:
        """The unit's own forecast load in p.u., so many minutes from now."""
        return coming_load(self.known.week, self.recent, minutes)

    def run(self, minutes: Floats, load: Floats, ambient: Floats | None = None) -> Course:
        """Each is [courses ×] times. A load holds in the step before its time. With no ambient, that is forecast."""
        minutes, load = np.broadcast_arrays(*np.atleast_2d(minutes, load))
        air = coming_ambient(self.recent, minutes) if ambient is None else np.broadcast_to(ambient, minutes.shape)
        steps = np.diff(minutes, prepend=0), load, load * self.winding_share
        drift = self.drift * fading(self.model, minutes)
        best = equations.respond(self.parameters[:WARY], self.start[:WARY], *steps, air + drift)[:, 0]
        varied = equations.respond(self.parameters[WARY:], self.start[WARY:], *steps, air)
        noise = self.model.noise[0] * bool(self.model.hours) * np.expm1(-minutes / self.model.best.winding_minutes)
        weather = np.zeros(minutes.shape)
        if ambient is None and self.now.ambient is not None:
            weather = WEATHER * np.expm1(-minutes / WEATHER_MINUTES) ** 2

        loads: dict[Quantity, Floats] = {"load": load, "winding_load": steps[2]}
        course = Course(minutes, air, dict(loads), loads)
        for quantity, measure in equations.TEMPERATURES.items():
            each = measure(varied)
            variance = ((each[:, 1:] - each[:, :1]) ** 2).sum(axis=1) / NUDGE**2 + noise**2 + weather**2
            rise = np.maximum(each[:, 0] - air, LEAST_RISE)
            band = rise * np.expm1(np.minimum(CAUTION * np.sqrt(variance) / rise, 1))  # errors in constants multiply
            course.best[quantity] = measure(best)
            course.cautious[quantity] = np.maximum(each[:, 0] + band, course.best[quantity])
        # The running filter may put the hot spot higher than the fitted model does.
        higher = max(self.now.hot_spot - float(equations.hot_spot(self.start[BEST])), 0)
        filtered = course.best["hot_spot"] + higher * np.exp(-minutes / self.model.best.winding_minutes)
        course.cautious["hot_spot"] = np.maximum(course.cautious["hot_spot"], filtered)
        for estimate in (course.best, course.cautious) if self.unit.kind == "dry" else ():
            estimate["winding"] = best[..., AIR] + (estimate["hot_spot"] - best[..., AIR]) / DRY_HOT_SPOT_FACTOR
        return course

    def highest_load(
        self, bounds: Sequence[Bound], minutes: Floats, load: Floats, since: float = 0, ambient: Floats | None = None
    ) -> tuple[float, Bound | None]:
        """The highest cap on `load`, put on after `since` minutes, that keeps the bounds; and the one that sets it.

        A temperature that is over its limit by then must get no hotter, and be back under it in SHORT_TIME.
        """
        scales = {"load": 1.0, "winding_load": self.winding_share}
        ceilings = [(one.value / scales[one.quantity], one) for one in bounds if one.is_load]
        cap, setter = min([*ceilings, (float(load.max()), None)], key=lambda pair: pair[0])
        heat, later, lowest = [one for one in bounds if not one.is_load], minutes >= since, 0.0
        for step in (0.1, 0.01):
            caps = np.append(np.arange(lowest, cap - 1e-9, step).round(2), cap)
            course = self.run(minutes, np.where(minutes > since, np.minimum(load, caps[:, None]), load), ambient)
            passed = np.zeros((len(heat), len(caps)), bool)
            for row, bound in zip(passed, heat, strict=True):
                values = course.cautious[bound.quantity][:, later]
                at_first = values[0, 0] + WOBBLE if values[0, 0] > bound.value else bound.value
                row[:] = (values > np.where(minutes[later] < since + SHORT_TIME, at_first, bound.value)).any(axis=1)
            if not passed.any():
                return cap, setter
            too_high = int(passed.any(axis=0).argmax())
            lowest, cap = float(caps[max(too_high - 1, 0)]), float(caps[too_high])
            setter = heat[int(passed[:, too_high].argmax())]
        return lowest, setter

    def assumptions(self, forecasts_ambient: bool = True) -> list[str]:
        """What its forecasts rest on, in words."""
        unit, now, model = self.unit, self.now, self.model
        measured = now.top_oil is not None or now.winding is not None
        usual, lowest = natural_rating(unit)
        notes = [
            (forecasts_ambient and now.ambient is None, f"Ambient is {WARM_AMBIENT:g} °C, since none is measured"),
            (forecasts_ambient and now.ambient is not None, "Ambient repeats its last day"),
            (not measured, "Temperatures follow from the load, since none is measured"),
            (self.excess.sum() >= 1, f"It runs {self.excess.sum():.0f} K hotter than its model, and goes on doing so"),
            (model.hours, f"Above {model.best.seen:.2f} p.u., the most seen, the model leans on the nameplate"),
            (model.hours and not model.knows_winding, "The hot spot's gradient over the oil is the nameplate's"),
            (
                model.hours and has_fans(unit) and model.best.fan_gain < 1.05,
                "No fans have been seen to start, so no further cooling is counted on",
            ),
            (self.fans_lost and usual < 1, f"With no fans it is rated at {usual:.0%}, or cautiously {lowest:.0%}"),
            (self.fans_lost and usual == 1, "It has no fans to lose"),
            (self.winding_share > 1, f"Its most loaded winding stays at {self.winding_share:.2f} times its load"),
            (unit.kind == "dry" and measured, f"The hot-spot rise is {DRY_HOT_SPOT_FACTOR} times that measured"),
            (unit.kind == "oil" and not unit.upgraded_paper, "The paper is not thermally upgraded"),
        ]
        ratings = assumed_ratings(unit, bool(model.hours), model.knows_winding, not self.fans_lost)
        return [words for applies, words in notes if applies] + ratings


def minutes_to(bound: Bound, minutes: Floats, values: Floats) -> float | None:
    """When one course first passes the bound, counted from its first time. None if it never does."""
    over = values > bound.value + 1e-9
    if not over.any():
        return None
    if bound.is_load:  # which holds through the step before its time
        began = np.maximum.accumulate(np.where(over, minutes[0], minutes))
        lasted = np.flatnonzero(over & (minutes - began >= bound.grace))
        return float(began[lasted[0]] + bound.grace - minutes[0]) if len(lasted) else None
    pair = slice(max(int(over.argmax()) - 1, 0), int(over.argmax()) + 1)
    return float(np.interp(bound.value, values[pair], minutes[pair]) - minutes[0])


def _ending_in(now: Present, recent: History | None, unknown_ambient: float) -> History:
    """The recent history, with the validated present as its last row, and an ambient in every row."""
    values = np.array([now.load, now.load, now.ambient, now.top_oil, now.winding, None], float)
    history = History(np.array([now.time]), *values[:, None])
    if recent is not None and len(recent := recent[recent.times <= now.time]):
        if now.time - recent.times[-1] < HOUR:
            history.fans[:] = recent.fans[-1]
            if recent.winding_load[-1] > recent.load[-1]:
                history.winding_load[:] = max(recent.winding_load[-1], history.load[0])
        history = History(*map(np.append, recent[recent.times < now.time].columns(), history.columns()))
    if now.ambient is None:
        return replace(history, ambient=np.full(len(history), unknown_ambient))
    seen = ~np.isnan(history.ambient)
    return replace(history, ambient=np.interp(history.times, history.times[seen], history.ambient[seen]))


def _without_fans(unit: Unit, parameters: Floats, share: float) -> Floats:
    """With none, the unit reaches its rated rise at its natural rating, unless it has been seen to do worse."""
    usual, ratings = equations.guide(unit), np.repeat(natural_rating(unit), [WARY, len(parameters) - WARY])
    losses = (1 + usual.loss_ratio * ratings**2) / (1 + usual.loss_ratio)
    stopped = ratings**-usual.y if unit.kind == "dry" else losses**-usual.x
    fitted = parameters[:, COLUMN.fan_gain]
    gain = 1 + share * (np.maximum(stopped, fitted) - 1)
    lost = parameters.copy()
    lost[:, RISES if unit.kind == "dry" else RISES[:1]] *= gain[:, None]
    lost[:, COLUMN.fan_gain] = np.maximum(fitted / gain, 1)
    return lost
