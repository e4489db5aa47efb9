"""Follows one unit's hot spot and insulation ageing from reading to reading, by the equations of IEC 60076-7."""

from dataclasses import asdict
from math import exp, inf, isnan, nan
from typing import Annotated, Any

import numpy as np

from diagnostics.compiled import Record, Time, either, entry, higher, kernel
from diagnostics.load import HIGHEST_LOAD, per_unit_load
from diagnostics.series import DAWN, HOUR, MINUTE, Floats, Mask, Series, Times
from diagnostics.thermal import iec
from diagnostics.thermal.inputs import HOLD, IMPOSSIBLE, TEMPERATURE_RANGE, WINDINGS, ambient_of, highest
from diagnostics.thermal.model import COOL_AMBIENT, WARM_AMBIENT, ThermalState
from diagnostics.thermal.ratings import DRY_HOT_SPOT_FACTOR, constants, emergency_limits, limits
from diagnostics.unit import Unit

INPUTS = ("load", "ambient", "top_oil", "winding")


class Rating(Record):
    """The nameplate, as `ratings` and `iec` read it. Each limit is that for normal loading, then for an emergency."""

    x: float
    y: float
    k21: float
    top_oil_rise: float
    hot_spot_rise: float
    loss_ratio: float
    idle_share: float
    minutes: Annotated[Floats, "f8", 3]
    ageing: Annotated[Floats, "f8", 3]
    hot_spot: Annotated[Floats, "f8", 2]
    top_oil: Annotated[Floats, "f8", 2]
    current: Annotated[Floats, "f8", 2]
    dry: bool
    fans: bool  # it may have some


class Heating(Record):
    """A `ThermalState` while it is being followed, and what the last row showed."""

    time: Time = DAWN
    since: Time = DAWN
    recovered_at: Time = DAWN
    read_at: Annotated[Times, "i8", len(INPUTS)] = DAWN  # type: ignore[assignment]
    latest: Annotated[Floats, "f8", len(INPUTS)] = nan  # type: ignore[assignment]
    modelled: Annotated[Floats, "f8", 3]
    top_oil: float
    hot_spot: float
    life_used_hours: float
    hours_covered: float
    measured_top_oil: float = nan
    expected_top_oil: float = nan  # by the nameplate, from load and ambient alone
    expected_winding: float = nan
    load_implied: bool  # the hot spot rests on a load inferred from the oil


# The guide's equations serve arrays and `Constants` there, and here numbers and a `Rating`.
_rises: Any = kernel(iec.rises)
_steady_load: Any = kernel(iec.steady_load)
_ageing: Any = kernel(iec.ageing)


def rate(unit: Unit, rating: Rating) -> None:
    """Fills `rating` from the nameplate, and from IEC 60076-7 where that is silent."""
    used, both = constants(unit), (limits(unit), emergency_limits(unit))
    for name, value in asdict(used).items():
        if name in Rating.dtype.names:  # type: ignore[operator]
            setattr(rating, name, value)
    rating.minutes[:], rating.ageing[:] = iec.time_constants(used), iec.ageing_law(unit)
    rating.hot_spot[:] = [one.hot_spot for one in both]
    rating.top_oil[:] = [one.top_oil or inf for one in both]
    rating.current[:] = [min(one.currents.values()) for one in both]
    rating.dry, rating.fans = unit.kind == "dry", not unit.cooling or "F" in unit.cooling.upper()


@kernel
def step(now: Heating, rating: Rating, time: int, inputs: tuple[float, float, float, float], ages: bool) -> None:
    """Take in one row of INPUTS, NaN where it has none. Measurements outrank the model."""
    now.measured_top_oil = now.expected_top_oil = now.expected_winding = nan
    idle = isnan(inputs[0]) and isnan(inputs[2]) and isnan(inputs[3])
    if now.since == DAWN:
        if idle:
            return
        now.since = time
    for place in range(len(INPUTS)):
        if not isnan(inputs[place]):
            now.read_at[place], now.latest[place] = time, inputs[place]
    if idle:
        return
    load, ambient, top_oil, winding = _held(now, 0, time), _held(now, 1, time), _held(now, 2, time), _held(now, 3, time)
    cool, loaded = either(ambient, COOL_AMBIENT), not isnan(load)
    # Such values count in the hot spot. They are as likely a wrong rating or a broken sensor, so they use no life.
    wild = load > HIGHEST_LOAD or higher(top_oil, winding) > TEMPERATURE_RANGE[1]
    if not loaded and not isnan(top_oil):
        load = _steady_load(rating, top_oil - cool)
    minutes = (time - now.time) / MINUTE if time - now.time <= HOLD else inf
    oil, first, second = _rises(rating, min(either(load, 1.0), HIGHEST_LOAD))
    targets, states = (either(ambient, WARM_AMBIENT) + oil, first, second), now.modelled
    for place in range(3):
        states[place] = targets[place] + (states[place] - targets[place]) * exp(-minutes / rating.minutes[place])
    gradient = states[1] - states[2]
    if rating.dry:
        winding = higher(winding, cool + DRY_HOT_SPOT_FACTOR * (winding - cool))
    now.hot_spot = either(higher(winding, top_oil + max(gradient, 0.0)), states[0] + gradient)
    now.time, now.top_oil, now.measured_top_oil = time, either(top_oil, states[0]), top_oil
    if minutes < inf and ages and not wild:
        now.life_used_hours += _ageing(rating.ageing, now.hot_spot) * minutes * MINUTE / HOUR
        now.hours_covered += minutes * MINUTE / HOUR
    now.load_implied = not loaded and not winding >= now.hot_spot
    if loaded:  # a dry type's sensors read about the mean winding temperature, not the hot spot
        now.expected_top_oil = states[0]
        now.expected_winding = states[0] + gradient / (DRY_HOT_SPOT_FACTOR if rating.dry else 1.0)


@kernel
def _held(now: Heating, place: int, time: int) -> float:
    return now.latest[place] if time - now.read_at[place] <= HOLD else nan


def state_of(now: Heating) -> ThermalState | None:
    """From a `plain` view. None until a load or temperature has been seen."""
    if now.since == DAWN:
        return None
    readings = zip(INPUTS, now.read_at, now.latest, strict=True)
    return ThermalState(
        time=now.time,
        since=now.since,
        latest={name: (time, value) for name, time, value in readings if time != DAWN},
        modelled=tuple(now.modelled),
        top_oil=now.top_oil,
        hot_spot=now.hot_spot,
        life_used_hours=now.life_used_hours,
        hours_covered=now.hours_covered,
        recovered_at=None if now.recovered_at == DAWN else now.recovered_at,
    )


def advance(
    unit: Unit, series: Series, state: ThermalState | None = None, recovered: Mask | None = None
) -> tuple[ThermalState | None, Series]:
    """The model alone, on readings taken at their word. `recovered` marks the rows that hold an estimate.

    The trace has `hot_spot`, and the `expected_top_oil` that the nameplate predicts, in °C.
    """
    now, rating, possible = Heating.blank.copy(), Rating.blank.copy(), (TEMPERATURE_RANGE[0], IMPOSSIBLE)
    for name, value in vars(state).items() if state else ():
        if name == "latest":
            now["read_at"], now["latest"] = zip(*(value.get(one, (DAWN, nan)) for one in INPUTS), strict=True)
        elif value is not None:
            now[name] = value
    if recovered is not None and recovered.any():
        now["recovered_at"] = series.times[recovered][-1]
    rate(unit, rating[0])
    top_oil = highest(series, ["top_oil_temp"] if unit.kind == "oil" else [], possible)
    table = np.column_stack(
        [per_unit_load(unit, series, {}), ambient_of(series), top_oil, highest(series, WINDINGS, possible)]
    )
    trace = np.full((2, len(series)), nan)
    _follow(now, rating, np.array(series.times), table, trace)
    return state_of(Heating.plain(now)), Series(series.times, {"hot_spot": trace[0], "expected_top_oil": trace[1]})


@entry
def _follow(now: np.ndarray, rating: np.ndarray, times: Times, table: Floats, trace: Floats) -> None:
    for row in range(len(times)):
        step(now[0], rating[0], times[row], (table[row, 0], table[row, 1], table[row, 2], table[row, 3]), True)
        if now[0].time == times[row]:
            trace[0, row], trace[1, row] = now[0].hot_spot, now[0].expected_top_oil
