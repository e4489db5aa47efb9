"""Says when a unit's load and its rating cannot both be right. It silences nothing: an overload alerts all the same."""

from math import isnan, nan

import numpy as np

from diagnostics.compiled import higher, kernel, lower
from diagnostics.findings import Finding
from diagnostics.load import HIGHEST_LOAD, RATING_MISMATCH, rated_current
from diagnostics.series import DAWN, DAY, HOUR, MINUTE
from diagnostics.temperature.open_findings import Ledger
from diagnostics.temperature.state import Core, Sensors
from diagnostics.unit import Unit

CONDITION, MODEL = "data:rating", "rating/1"
# How long each sign must last: a load that protection would have cleared, an overload that leaves the unit cool after
# two oil time constants (IEC 60076-7, table 4), two measures that disagree, and a slight load that heats the unit.
LASTS = (30 * MINUTE, 6 * HOUR, 6 * HOUR, 6 * HOUR)
# At 1.5 p.u. that guide's example units rise about 100 K, which is more than 55 °C even in a frost of -30 °C.
HEAVY, COOL = 1.5, 55.0
# Taps, unbalance and a power factor of 0.7 together stay under this ratio. Below 0.3 p.u., meters are too coarse.
UNLIKE, TELLING = 1.6, 0.3
# Up to 0.15 p.u. the load adds under 5 K even to a dry winding, so it cannot move one by this standard deviation.
SLIGHT, FOLLOWS = 0.15, 2.5
CLEAR_AFTER = 3 * DAY  # without a sign, which outlasts a weekend's light load
ACTION = (
    "Check the unit's rating, the winding on which its currents are measured, and the units of the readings. "
    "Until then take any overload as real, and do not rely on headroom or ageing."
)


@kernel
def check(core: Core, sensors: Sensors, hottest: float) -> None:
    """Follows the signs through a row. `hottest` is the highest sound temperature, in °C."""
    load, time, high, low, count = core.load, core.feed.time, nan, nan, 0
    for measure in load.measures:
        high, low, count = higher(high, measure * 1.0), lower(low, measure * 1.0), count + (not isnan(measure))
    swing = 0.0  # of a temperature with the load, as the baseline has learned it
    for place in range(len(sensors)):
        swing = max(swing, sensors[place].mature * (sensors[place].unloaded[place] / 2) ** 0.5)
    slight = load.peak / load.rated[load.source] < SLIGHT and high < 2 * SLIGHT and swing > FOLLOWS
    judged = count > 0, high < HEAVY or not isnan(high + hottest), count > 1, count > 0
    shows = high > HIGHEST_LOAD, high >= HEAVY and hottest < COOL, high >= TELLING and high > UNLIKE * low, slight
    for sign in range(len(LASTS)):
        if judged[sign]:
            if time - load.sign_seen[sign] > DAY:
                load.sign_since[sign] = time
            load.sign_seen[sign] = time if shows[sign] else DAWN
            if shows[sign] and time - load.sign_since[sign] >= LASTS[sign]:
                load.questioned_at = time
                if load.mismatch < 0:
                    load.mismatch, core.news = sign, True
    if load.mismatch >= 0 and count and time - load.questioned_at > CLEAR_AFTER:
        load.mismatch, core.news = -1, True


def publish(unit: Unit, core: Core, ledger: Ledger) -> None:
    """Bring the finding into line with the signs."""
    sign, time = int(core.load.mismatch), int(core.feed.time)
    if sign < 0:
        ledger.clear(CONDITION, time)
    elif CONDITION not in ledger.open:
        sources = (
            f" of {rated_current(unit) or 0:,.0f} A by the currents",
            f" of {unit.rated_mva or 0:g} MVA by the power",
            " by the load channel",
        )
        measures = core.load.measures
        high, low = (
            f"{100 * measures[one]:.0f} %{sources[one]}" for one in (np.nanargmax(measures), np.nanargmin(measures))
        )
        hottest = np.fmax.reduce(core.heating.latest[2:])
        why = "which no transformer could carry", f"yet after hours of overload the unit reads only {hottest:.0f} °C"
        warmed = "yet the unit's temperature follows it as that of a well-loaded unit does"
        reason = (*why, f"but {low}", warmed)[sign]
        summary = f"The load and the rating cannot both be right: the load was {high}, {reason}."
        began = int(core.load.sign_since[sign])
        ledger.report(Finding(CONDITION, "data", RATING_MISMATCH, "", "warning", began, time, summary, ACTION, MODEL))
