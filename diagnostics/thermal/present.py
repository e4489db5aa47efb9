"""What a forecast needs of the running hot-spot filter. No other part of forecasting reads `ThermalState`."""

from dataclasses import dataclass
from typing import NamedTuple

from diagnostics.load import NOISE
from diagnostics.series import DAY, HOUR, MINUTE
from diagnostics.thermal.model import ThermalState

STALE = 90 * MINUTE  # hourly feeds are common
AHEAD = MINUTE  # by which sound clocks may differ
FORGOTTEN = 7 * DAY  # an input silent for this long is taken to be no longer fitted
RECOVERED = HOUR  # how long after an estimate the inputs count as measured again
UNCOOLED = 15  # K over the guide's top oil. Assumed: a large unit that cools slowly after a trip stays within 10.
INPUT_WORDS = {"load": "load", "ambient": "ambient", "top_oil": "top-oil", "winding": "winding"}


class Ageing(NamedTuple):
    since: int
    hours_covered: float
    life_used_hours: float


@dataclass(frozen=True)
class Present:
    """Validated readings as of `time`, in p.u. and °C. None where there is none."""

    time: int
    hot_spot: float
    load: float | None
    ambient: float | None
    top_oil: float | None
    winding: float | None
    ageing: Ageing
    stale: bool
    doubts: list[str]  # why they may not tell how the unit is now


def present(state: ThermalState, now: int) -> Present:
    """The unit as the filter last saw it, judged at `now`, in microseconds."""
    ages = {name: now - time for name, (time, _) in state.latest.items() if name in INPUT_WORDS}
    doubts = [f"The {INPUT_WORDS[name]} reading is stale" for name, age in ages.items() if STALE < age < FORGOTTEN]
    if state.time > now + AHEAD:
        doubts.append("A reading is dated in the future, and may hide newer ones")
    if state.recovered_at is not None and state.time - state.recovered_at < RECOVERED:
        doubts.append("A temperature is estimated, not measured")
    load = state.reading("load")
    if load is not None and load <= NOISE["load"] and state.top_oil > state.modelled[0] + UNCOOLED:
        doubts.append("It reads no load, but its oil is as warm as under load")
    stale = now - state.time > STALE
    return Present(
        time=state.time,
        hot_spot=state.hot_spot,
        **{name: state.reading(name) for name in INPUT_WORDS},
        ageing=Ageing(state.since, state.hours_covered, state.life_used_hours),
        stale=stale,
        doubts=["The readings are stale"] if stale else doubts,
    )
