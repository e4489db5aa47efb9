"""Fits the baseline: a regression of each sensor's rise on the drivers, with priors of physical size.

The priors also say how uncertain the fit is under conditions that it has not met, which widens the tolerances there.
"""

from functools import cache
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from diagnostics.load import NOISE
from diagnostics.series import Floats
from diagnostics.temperature import parameters as p
from diagnostics.temperature.inputs import drivers
from diagnostics.temperature.inputs.load import SOURCES
from diagnostics.temperature.sensors import PHASE_C, WINDING
from diagnostics.temperature.state import TERMS, Core, Sensors


@cache
def _upper(width: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(width)


def square(packed: Floats) -> Floats:
    """A symmetric matrix from its upper triangle."""
    width = isqrt(2 * len(packed))
    matrix = np.empty((width, width))
    matrix[_upper(width)] = matrix.T[_upper(width)] = packed
    return matrix


def priors(core: Core) -> Floats:
    """The standard deviation of each term's weight before anything is learned, in K for one of the term's units."""
    least = 2 * NOISE[SOURCES[core.load.source]]  # a unit that has only idled has shown nothing of its load
    peak, load, spread = max(core.load.peak, least), p.LOAD_PRIOR, np.empty(TERMS)
    thermostat = drivers.fans_unreported(core)
    spread[0] = 3 * load
    spread[drivers.AIR_TERMS :] = p.THERMOSTAT_PRIOR
    spread[drivers.AIR_TERMS] = p.THERMOSTAT_PRIOR if thermostat else p.AIR_PRIOR
    spread[drivers.LOSS_TERMS :] = load / peak**2
    spread[drivers.LOAD_TERMS :] = load / peak
    spread[drivers.STAGE_TERMS :] = load / 3
    spread[drivers.COOLED_TERMS :] = load / 3 / peak**2
    spread[drivers.DAY_TERMS :] = load / 10
    spread[drivers.BENT_TERMS :] = spread[drivers.AIR_TERMS] * np.array([1 / peak**2, 1 / 40])
    return spread


def unlearn(core: Core, sensors: Sensors, chosen: list[int]) -> None:
    """Any level passes, and a step must be well beyond what windings or oil do in minutes. Phases move together."""
    for place in chosen:
        one = sensors[place]
        one.fitted = one.mature = False
        one.wander = one.score = one.highest_rise = one.judged_at = 0
        one.share, one.weights[:], one.levels[:], one.unloaded[:] = 1.0, 0, 0, 0
        for across, other in enumerate(sensors):
            one.steps[across] = other.steps[place] = 3.0**2 * (max(one.role, other.role) <= PHASE_C)
            other.levels[place] = 0
        one.steps[place] = 1.2**2 + (3.0**2 if one.role <= WINDING else 1.0)


def fit(core: Core, sensors: Sensors, moments: Floats, chosen: list[int], maturing: bool) -> None:
    """Gives the chosen sensors their weights, and the unit their uncertainty."""
    products, spread, hours = square(moments), priors(core), core.baseline.hours
    rises = [TERMS + place for place in chosen]
    scaled, along = products[:TERMS, :TERMS] * np.outer(spread, spread), products[:TERMS, rises] * spread[:, None]
    variance, (sizes, axes) = 3.0**2, np.linalg.eigh(scaled)
    for _ in range(2):  # the weight of the priors depends on the scatter, and that on the fit
        evidence = variance * min(p.INDEPENDENT, hours / 4)
        root = axes / np.sqrt(sizes.clip(0) / evidence + 1)
        weights = root @ (root.T @ along) / evidence
        crossed = along.T @ weights
        levels = (products[np.ix_(rises, rises)] - crossed - crossed.T + weights.T @ scaled @ weights) / hours
        variance = max(float(levels.diagonal().mean()), 0.1**2)
    weights *= spread[:, None]
    if not any(one.mature and one.member and place not in chosen for place, one in enumerate(sensors)):
        core.baseline.root[:] = (np.linalg.qr(root.T, "r") * spread)[_upper(TERMS)]
    load = slice(drivers.LOSS_TERMS, drivers.STAGE_TERMS)
    means = products[0, :TERMS] / hours
    unloaded = 2 * weights[load].T @ (products[load, load] / hours - np.outer(means[load], means[load])) @ weights[load]
    young = min(p.LEARNING / hours, 1.0)
    for column, place in enumerate(chosen):
        one = sensors[place]
        if hours < p.YOUNG or not one.fitted:
            one.levels[chosen] = 4 * levels[column]
        elif maturing:  # the scatter so far is that of younger fits
            one.levels[chosen] += (levels[column] * (1 + young / 3) - one.levels[chosen]) * young
        one.weights[:], one.unloaded[chosen] = weights[:, column], unloaded[column]
        one.fitted = True
    _share(core, sensors, chosen, products[0, rises] / hours)


def restrain(core: Core, sensors: Sensors, usual: Floats, chosen: list[int]) -> None:
    """Keeps a slow fault out of a mature baseline, which may leave its first fit only as far as the conditions have.

    `usual` holds the terms' means over the last days.
    """
    baseline, members = core.baseline, [sensors[place] for place in chosen]
    first = np.array([one.first_weights @ usual for one in members])
    lifts = np.array([one.weights @ usual for one in members]) - first
    rise, air = abs(first.mean() - baseline.first_rise), abs(usual[drivers.AIR_TERMS] - baseline.first_air)
    excused = p.WANDER / 2 + p.EXTRAPOLATION * rise + priors(core)[drivers.AIR_TERMS] * air
    common = max(lifts.mean() - excused, 0.0) if core.air.used and core.load.used else 0.0
    apart, uneven = lifts - lifts.mean(), p.UNEVEN * (rise + p.AIR_PRIOR * air)
    for one, beyond in zip(members, common + apart - apart.clip(-uneven, uneven), strict=True):
        one.weights[0] -= beyond
    baseline.restrained = common > 0


def own_scatter(sensors: Sensors, chosen: list[int]) -> list[float]:
    """The variance of each chosen sensor's residual that the others' do not explain."""
    covariance = np.array([sensors[place].levels[chosen] for place in chosen], float) + 1e-4 * np.eye(len(chosen))
    return list(np.maximum(1 / np.linalg.pinv(covariance).diagonal(), 0))


def _share(core: Core, sensors: Sensors, chosen: list[int], mean_rises: Floats) -> None:
    """The first principal component, drawn towards what a change of cooling would do: in oil, the same to all."""
    fitted = [place for place, one in enumerate(sensors) if one.fitted]
    usual = np.ones(len(sensors))
    if core.rating.dry and core.air.used and mean_rises.min() > 1:
        usual[chosen] = (1 + mean_rises / mean_rises.mean()) / 2
    covariance = np.array([sensors[place].levels[fitted] for place in fitted], float)
    component = np.abs(np.linalg.eigh(covariance + 5.0**2 * np.outer(usual[fitted], usual[fitted]))[1][:, -1])
    for place, share in zip(fitted, component / component.mean(), strict=True):
        sensors[place].share = max(share, 0.2)
