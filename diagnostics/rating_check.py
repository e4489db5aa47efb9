"""Says when a unit's load and its rating cannot both be right. It silences nothing: an overload alerts all the same."""

from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from diagnostics import load
from diagnostics.findings import Finding
from diagnostics.series import DAWN, DAY, HOUR, MINUTE, Floats, Mask, Series
from diagnostics.unit import Unit

CONDITION, RATING_MISMATCH, MODEL = "data:rating", "rating_mismatch", "rating/1"
# How long each sign must last. Protection would have cleared an `impossible` load, and in two oil time constants
# (IEC 60076-7, table 4) a real overload warms any unit that is `cool`.
LASTS = {"impossible": 30 * MINUTE, "cool": 6 * HOUR, "unlike": 6 * HOUR}
# At 1.5 p.u. that guide's example units rise about 100 K, which is more than 55 °C even in a frost of -30 °C.
HEAVY, COOL = 1.5, 55.0
# Taps, unbalance and a power factor of 0.7 together stay under this ratio. Below 0.3 p.u., meters are too coarse.
UNLIKE, TELLING = 1.6, 0.3
LONGEST_STEP = DAY  # between two readings that show one spell of a sign
CLEAR_AFTER = 3 * DAY  # without a sign, which outlasts a weekend's light load
TEMPERATURES = ("top_oil_temp", "winding_temp", "winding_temp_a", "winding_temp_b", "winding_temp_c")
WORDS = {"load": "the load channel", "current": "the currents", "power": "the power"}
ACTION = (
    "Check the unit's rating, the winding on which its currents are measured, and the units of the readings. "
    "Until then take any overload as real, and do not rely on headroom or ageing."
)


@dataclass
class RatingState:
    latest: dict[str, tuple[int, float]] = field(default_factory=dict)  # as `load.newest` gives it
    runs: dict[str, tuple[int, int]] = field(default_factory=dict)  # the first and last time of each sign that shows
    finding: Finding | None = None  # while it is open
    proven: int = 0  # when a sign last showed that had lasted


def advance(unit: Unit, state: RatingState, series: Series) -> list[Finding]:
    """Carry `state` through the rows, in place. Returns each episode that was raised or cleared, as it now stands."""
    loads = load.per_unit_measures(unit, series, state.latest)
    state.latest = load.newest(series, state.latest)
    if not loads:
        return []
    high = reduce(np.fmax, loads.values())
    if len(loads) == 1 and not (state.runs or state.finding or (high >= HEAVY).any()):
        return []
    blank = np.full(len(series), np.nan)
    hottest = reduce(np.fmax, (series.values.get(name, blank) for name in TEMPERATURES))
    compared = np.isfinite(list(loads.values())).sum(axis=0) > 1
    signs = {  # where each can be judged, and where it shows
        "impossible": (np.isfinite(high), high > load.HIGHEST_LOAD),
        "cool": (np.isfinite(high + hottest) | (high < HEAVY), (high >= HEAVY) & (hottest < COOL)),
        "unlike": (compared, (high >= TELLING) & (high > UNLIKE * reduce(np.fmin, loads.values()))),
    }
    began = {name: _lasting(state, name, series, *sign) for name, sign in signs.items()}
    proven = np.isfinite(reduce(np.fmax, began.values()))
    proven_at = np.maximum.accumulate(np.append(state.proven, np.where(proven, series.times, state.proven)))
    over = np.isfinite(high) & (series.times - proven_at[1:] > CLEAR_AFTER)
    state.proven, changes, row = int(proven_at[-1]), list[Finding](), 0
    while (ahead := np.flatnonzero((over if state.finding else proven)[row:])).size:
        row += int(ahead[0])
        time = int(series.times[row])
        if state.finding:
            changes[-1:], state.finding = [replace(state.finding, cleared=time)], None
        else:
            sign = next(name for name in began if np.isfinite(began[name][row]))
            seen = {name: float(column[row]) for name, column in loads.items() if np.isfinite(column[row])}
            summary = _summary(unit, sign, seen, float(hottest[row]))
            state.finding = Finding(
                CONDITION, "data", RATING_MISMATCH, "", "warning", int(began[sign][row]), time, summary, ACTION, MODEL
            )
            changes.append(state.finding)
    return changes


def _lasting(state: RatingState, sign: str, series: Series, judged: Mask, shows: Mask) -> Floats:
    """In each row where the sign has shown for long enough, the time at which it began to. NaN elsewhere."""
    began = np.full(len(series), np.nan)
    times, shows = series.times[judged], shows[judged]
    if not len(times):
        return began
    first, last = state.runs.pop(sign, (0, DAWN))
    goes_on = np.append(True, shows[:-1]) & (np.diff(times, prepend=last) <= LONGEST_STEP)
    starts = np.maximum.accumulate(np.where(goes_on, first if goes_on[0] else DAWN, times))
    if shows[-1]:
        state.runs[sign] = int(starts[-1]), int(times[-1])
    began[judged] = np.where(shows & (times - starts >= LASTS[sign]), starts, np.nan)
    return began


def _summary(unit: Unit, sign: str, loads: dict[str, float], hottest: float) -> str:
    high, low = max(loads, key=loads.__getitem__), min(loads, key=loads.__getitem__)
    rating = {"current": f" of {load.rated_current(unit) or 0:,.0f} A", "power": f" of {unit.rated_mva or 0:g} MVA"}
    said = {
        name: f"{value:.0%}{rating.get(name, '')} by {WORDS[name]}".replace("%", " %") for name, value in loads.items()
    }
    why = {
        "impossible": "which no transformer could carry",
        "cool": f"yet after hours of overload the unit reads only {hottest:.0f} °C",
        "unlike": f"but {said[low]}",
    }
    return f"The load and the rating cannot both be right: the load was {said[high]}, {why[sign]}."
