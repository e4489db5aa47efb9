"""The equations of IEC 60076-7, widened by what real units add: offsets, thermostatic fans and a core that heats.

With the constants of `guide` they give the loading guide's own results. One compiled loop runs many sets of constants
through many courses of load at once, and serves fitting, scoring and every forecast.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from diagnostics.series import Floats
from diagnostics.thermal.bounds import Quantity
from diagnostics.thermal.ratings import constants
from diagnostics.unit import Unit

# The states: ambient as the unit feels it, the oil's rise, the gradient's two terms, and 1 while the fans run.
AIR, BULK, FAST, SLOW, FANS = range(5)
HOT_COPPER = 110.0  # °C, about the hottest at which constants are measured. Resistance goes as 235 + °C.


class Parameters(NamedTuple):
    """Rises are in K at rated load with any fans running, and time constants in minutes."""

    rise: float  # of the top oil, or of a dry type's core and enclosure
    x: float
    loss_ratio: float
    bulk_minutes: float
    offset: float  # K that does not follow the load: sunshine, a warm room, a sensor's error
    gradient: float  # of the hot spot over the bulk
    y: float
    winding_minutes: float
    overshoot: float  # k21
    flow_minutes: float  # in which the overshoot fades
    gradient_offset: float
    idle_share: float
    fan_gain: float  # the rise with the fans stopped, over that with them running
    fan_lag: float  # the power of that gain by which the oil is then slower
    fan_start: float  # °C
    fan_stop: float
    fans_watch_winding: float  # 1 where those are of the hot spot, and 0 of the top oil
    quickening: float  # the power of its rise by which the oil gets faster, as convection does
    copper: float  # how far the oil's rise follows the resistance of a winding that is over HOT_COPPER
    seen: float  # p.u.: the highest lasting load that it was fitted on
    bend: float  # added to the exponents above that load, where nothing is known
    dry: float  # 1 for a dry type, whose fans cool the winding itself


COLUMN: Any = Parameters(*range(len(Parameters._fields)))  # where each is, in an array of them


def guide(unit: Unit) -> Parameters:
    """From the nameplate and the loading guide alone."""
    rated = constants(unit)
    return Parameters(
        rise=rated.top_oil_rise,
        x=rated.x,
        loss_ratio=rated.loss_ratio,
        bulk_minutes=rated.k11 * rated.oil_minutes,
        offset=0,
        gradient=rated.hot_spot_rise,
        y=rated.y,
        winding_minutes=rated.k22 * rated.winding_minutes,
        overshoot=rated.k21,
        flow_minutes=rated.oil_minutes / rated.k22,
        gradient_offset=0,
        idle_share=rated.idle_share,
        fan_gain=1,
        fan_lag=0.5,
        fan_start=0,
        fan_stop=0,
        fans_watch_winding=0,
        quickening=0,
        copper=0,
        seen=1,
        bend=0,
        dry=unit.kind == "dry",
    )


def respond(
    parameters: Floats,
    start: ArrayLike,
    minutes: ArrayLike,
    load: Floats,
    winding_load: Floats,
    ambient: ArrayLike,
    fans: ArrayLike = np.nan,
) -> Floats:
    """The states at the end of each step, as courses × models × steps × states.

    `parameters` has a row for each model, and `start` is [courses ×] models × states. The others are [courses ×]
    steps, in minutes, p.u. and °C. A step of infinite length ends in the steady state. Unless `fans` says when they
    run, the first model's thermostat switches them for all, so that the models differ smoothly.
    """
    given = minutes, load, winding_load, ambient, fans
    inputs = np.empty((len(given), *np.broadcast_shapes((1, 1), *map(np.shape, given))))
    for row, values in zip(inputs, given, strict=True):
        row[:] = values
    states = np.empty((inputs.shape[1], len(parameters), inputs.shape[2] + 1, FANS + 1))
    states[:, :, 0] = start
    _compiled()(np.array(parameters, float), inputs, states)
    return states[:, :, 1:]


def top_oil(states: Floats) -> Floats:
    """°C. For a dry type, the temperature around its windings."""
    return states[..., AIR] + states[..., BULK]


def gradient(states: Floats) -> Floats:
    """K by which the hot spot stands above `top_oil`."""
    return states[..., FAST] - states[..., SLOW]


def hot_spot(states: Floats) -> Floats:
    """°C."""
    return top_oil(states) + gradient(states)


TEMPERATURES: dict[Quantity, Callable[[Floats], Floats]] = {"hot_spot": hot_spot, "top_oil": top_oil}


@cache
def _compiled() -> Callable[[Floats, Floats, Floats], None]:
    from diagnostics.compiled import entry  # here, so that a process that forecasts nothing never loads numba

    return entry(_advance)


def _advance(parameters: Floats, inputs: Floats, states: Floats) -> None:
    for course in range(states.shape[0]):
        for model in range(states.shape[1]):
            rise, x, ratio, bulk_minutes, offset, gradient, y, winding_minutes, overshoot = parameters[model, :9]
            flow_minutes, gradient_offset, idle, fan_gain, fan_lag, fan_start, fan_stop = parameters[model, 9:16]
            on_winding, quickening, copper, seen, bend, dry = parameters[model, 16:]
            air, bulk, fast, slow, fans = states[course, model, 0]
            below = (seen / max(seen, 1)) ** bend  # so that the rises stay those at rated load
            slower = fan_gain**-fan_lag
            last_minutes, last_load, last_own = -1.0, -1.0, -1.0
            for step in range(inputs.shape[2]):
                minutes, load, own = inputs[0, course, step], inputs[1, course, step], inputs[2, course, step]
                ambient, told = inputs[3, course, step], inputs[4, course, step]
                if minutes != last_minutes:
                    last_minutes = minutes
                    fast_gain = 1 - math.exp(-minutes / winding_minutes)
                    slow_gain = 1 - math.exp(-minutes / flow_minutes)
                if load != last_load or own != last_own:
                    last_load, last_own = load, own
                    beyond = below * (load / seen) ** bend if load > seen else below
                    losses = math.log((1 + ratio * load * load) / (1 + ratio))
                    bulk_rise = rise * math.exp(x * losses) * beyond
                    pace = math.exp(quickening * x * losses) / bulk_minutes
                    heating = own**y * beyond
                    winding_rise = gradient * (heating + idle * max(1 - heating, 0))
                if not math.isnan(told):
                    fans = told
                elif model:
                    fans = states[course, 0, step + 1, FANS]
                elif math.isinf(minutes):
                    fans = 1.0 if ambient + (bulk_rise + on_winding * winding_rise) * fan_gain > fan_start else 0.0
                else:
                    fans = 1.0 if air + bulk + on_winding * (fast - slow) > (fan_stop if fans else fan_start) else 0.0
                gain = 1 - math.exp(-minutes * pace * (1.0 if fans else slower))
                resistance = 1.0 if fans else fan_gain
                target = winding_rise * (resistance if dry else 1.0)
                air += (fast_gain if dry else gain) * (ambient - air)
                resistance *= 1 + copper * max(min(air + bulk + fast - slow, 2 * HOT_COPPER) - HOT_COPPER, 0) / (
                    235 + HOT_COPPER
                )
                bulk += gain * (bulk_rise * resistance + offset - bulk)
                fast += fast_gain * (overshoot * target + gradient_offset - fast)
                slow += slow_gain * ((overshoot - 1) * target - slow)
                for state, value in enumerate((air, bulk, fast, slow, fans)):
                    states[course, model, step + 1, state] = value
