"""The heat and ageing equations of IEC 60076-7.

Three states each follow a first-order lag: the top-oil temperature and two rises, whose difference is the hot
spot's gradient over the oil. They are the columns of every array of states here.
"""

from collections.abc import Callable

import numpy as np

from diagnostics.series import Floats
from diagnostics.thermal.lag import lag
from diagnostics.thermal.ratings import Constants, dry_class
from diagnostics.unit import Unit

NORMAL_LIFE_HOURS = 180_000  # at an ageing rate of 1
# The ageing laws mean nothing far above the emergency limits, and one wild reading must not use up a lifetime.
HOTTEST_AGEING_OIL = 180  # °C
HOTTEST_AGEING_DRY = 60  # K above the rated hot spot


def rises(constants: Constants, load: Floats) -> tuple[Floats, Floats, Floats]:
    """Where each state settles at a steady load, per unit: the top oil in K over ambient, and the rest as they are."""
    losses = (1 + constants.loss_ratio * load**2) / (1 + constants.loss_ratio)
    heating = load**constants.y
    gradient = constants.hot_spot_rise * (heating + constants.idle_share * np.maximum(1 - heating, 0))
    return constants.top_oil_rise * losses**constants.x, constants.k21 * gradient, (constants.k21 - 1) * gradient


def targets(constants: Constants, load: Floats, ambient: Floats | float) -> Floats:
    """Where each state settles at a steady load, per unit, and ambient, °C."""
    top_oil, *gradients = rises(constants, load)
    return np.stack([ambient + top_oil, *gradients], axis=-1)


def steady_load(constants: Constants, top_oil_rise: Floats) -> Floats:
    """The steady load that would give this rise of the top oil over ambient."""
    losses = np.maximum(top_oil_rise / constants.top_oil_rise, 0) ** (1 / constants.x)
    return np.sqrt(np.maximum(losses * (1 + constants.loss_ratio) - 1, 0) / constants.loss_ratio)


def time_constants(constants: Constants) -> Floats:
    """Of the three states, in minutes."""
    oil, winding = constants.oil_minutes, constants.winding_minutes
    return np.array([constants.k11 * oil, constants.k22 * winding, oil / constants.k22])


def exponential_form(step_over_tau: Floats) -> Floats:
    """Exact for a load that is steady through the step, and stable for any step."""
    return np.exp(-step_over_tau)


def difference_form(step_over_tau: Floats) -> Floats:
    """The form of the guide's worked example. It needs steps of at most half the shortest time constant."""
    return 1 - step_over_tau


def respond(
    constants: Constants,
    minutes: Floats,
    load: Floats,
    ambient: Floats | float,
    initial: Floats,
    form: Callable[[Floats], Floats] = exponential_form,
) -> Floats:
    """The states at the end of each step of `minutes`. A step of infinite length ends in the steady state."""
    each = zip(targets(constants, load, ambient).T, time_constants(constants), initial, strict=True)
    return np.column_stack([lag(target, form(minutes / tau), start) for target, tau, start in each])


def gradient(states: Floats) -> Floats:
    """The hot spot's rise over the top oil, K."""
    return states[..., 1] - states[..., 2]


def hot_spot(states: Floats) -> Floats:
    """In °C."""
    return states[..., 0] + gradient(states)


def ageing_law(unit: Unit) -> tuple[float, float, float]:
    """The hot spot of normal ageing and the hottest that counts, in °C, and Arrhenius's constant in K; 0 for kraft."""
    if unit.kind == "dry":
        _, rated, activation = dry_class(unit)
        return rated, rated + HOTTEST_AGEING_DRY, activation
    return (110, HOTTEST_AGEING_OIL, 15000) if unit.upgraded_paper else (98, HOTTEST_AGEING_OIL, 0)


def ageing(law: tuple[float, float, float], hot_spot: Floats | float) -> Floats:
    """The relative ageing rate at this hot spot, °C: by Arrhenius or, for kraft paper, doubling every 6 K."""
    celsius = np.minimum(hot_spot, law[1])
    return np.exp(law[2] / (law[0] + 273) - law[2] / (celsius + 273)) if law[2] else np.exp2((celsius - law[0]) / 6)


def ageing_rate(unit: Unit, hot_spot: Floats | float) -> Floats:
    """Hours of insulation life used in an hour at this hot spot, °C."""
    return ageing(ageing_law(unit), hot_spot)


def life_used(unit: Unit, minutes: Floats, hot_spot: Floats) -> float:
    """Hours of insulation life used along a course of the hot spot, °C, at these times."""
    return float(np.trapezoid(ageing_rate(unit, hot_spot), minutes / 60))
