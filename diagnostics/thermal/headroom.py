"""How much steady load a unit can carry from now, within its normal cyclic limits."""

from dataclasses import dataclass, field

import numpy as np

from diagnostics.load import HIGHEST_LOAD
from diagnostics.thermal import iec
from diagnostics.thermal.bounds import Bound
from diagnostics.thermal.forecast import Forecaster, Knowledge, grid
from diagnostics.thermal.model import ThermalState
from diagnostics.thermal.present import present
from diagnostics.unit import Unit

HORIZONS = (30, 120, 1440)  # minutes
LOAD_UNKNOWN = "The load is not known: it needs a load channel, or currents or power with the unit's rating"


@dataclass(frozen=True)
class Allowance:
    minutes: int
    load: float  # per unit
    limited_by: str  # the name of a bound, or "present load" when extra is withheld
    ambient: float  # °C, the highest forecast for the period
    hot_spot: float  # °C, the highest in the period at that load, by the cautious estimate
    life_hours: float  # of insulation, used in the period at that load, likewise


@dataclass(frozen=True)
class Headroom:
    allowances: list[Allowance]  # empty when nothing can be said
    withheld: list[str]  # why no more than the present load is offered, or nothing at all
    assumed: list[str] = field(default_factory=list)


def headroom(unit: Unit, state: ThermalState, now: int, known: Knowledge | None = None) -> Headroom:
    """The allowance for each of HORIZONS, by the cautious forecast and the normal limits of IEC 60076-7."""
    known, seen = known or Knowledge(), present(state, now)
    withheld = [*known.restrictions, *known.doubts, *seen.doubts]
    if seen.stale or seen.load is None:
        return Headroom([], withheld + [LOAD_UNKNOWN] * (not seen.stale))
    forecaster = Forecaster(unit, seen, known)
    bounds = forecaster.bounds + [Bound("load", "normal", seen.load, "present load")] * bool(withheld)
    allowances = []
    for minutes in HORIZONS:
        times = grid(minutes)
        load, bound = forecaster.highest_load(bounds, times, np.full(len(times), HIGHEST_LOAD))
        assert bound
        course = forecaster.run(times, np.array(load))
        hot_spot = course.cautious["hot_spot"][0]
        life = iec.life_used(unit, times, hot_spot)
        allowances.append(
            Allowance(minutes, load, bound.name, float(course.ambient.max()), float(hot_spot.max()), life)
        )
        bounds = [*bounds, Bound("load", "normal", load, bound.name)]  # a longer period allows no more
    return Headroom(allowances, withheld, forecaster.assumptions())
