"""Findings from an online moisture probe.

Water moves between paper and fluid with each day's load, so whole days are judged, by their mean relative saturation.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from diagnostics.findings import Finding, Severity
from diagnostics.oil import moisture
from diagnostics.series import DAY, HOUR, Floats, Series, Times
from diagnostics.unit import Unit

MODEL = "moisture/1"
CONDITION, TYPE = "moisture", "wet_oil"
# All assumed.
DAYS = 3  # on which a level must hold, or have ended
SOAKED = 50  # %. Breakdown voltage falls steeply from here, so one such day is enough.
HYSTERESIS = 0.9
TEMPERATURE_HOLDS = 3 * HOUR
READABLE_PPM, READABLE_CELSIUS = (0, 9000), (-40, 150)  # exclusive; instruments send their error codes outside these

BLIND_SPOT = "Its water readings are not judged, for want of a recent oil temperature."

_ACTIONS: dict[Severity, str] = {
    "info": "Have the oil sampled for water while the unit is warm. Check the breather and the seals.",
    "warning": "Avoid overload, since wet paper bubbles. Check the breather and the seals, and have the oil sampled "
    "for water and breakdown voltage this week, to rule out the probe.",
}


class Day(NamedTuple):
    start: int
    percent: float
    ppm: float
    celsius: float


@dataclass
class ProbeState:
    top_oil: tuple[int, float] | None = None  # the newest reading, with its time
    day: int = 0
    # The day's count of readings, then their sums in thousandths. Integers add up alike in pieces and whole.
    sums: list[int] = field(default_factory=lambda: [0] * 4)
    days: list[Day] = field(default_factory=list)  # the last whole ones
    finding: Finding | None = None
    unpaired: bool = False  # the newest reading of water had no temperature to go with it


def advance(unit: Unit, state: ProbeState, series: Series) -> list[Finding]:
    """Carries `state` through `water` and the oil's temperature. Returns each finding that they touched, as it ends."""
    heat, before = series.values.get("top_oil_temp", ()), state.top_oil
    if (row := next((row for row in reversed(range(len(heat))) if _is_readable(float(heat[row]))), None)) is not None:
        state.top_oil = int(series.times[row]), float(heat[row])
    if "water" not in series.values:
        return []
    times, ppm, celsius = _paired(series, _temperature(series, "top_oil_temp"), before or (0, np.nan))
    paired = ~np.isnan(celsius)
    state.unpaired = not paired[-1] if len(times) else state.unpaired
    times, ppm, celsius = times[paired], ppm[paired], celsius[paired]
    if not len(times):
        return []
    rows = np.column_stack([moisture.saturation(unit.fluid, ppm, celsius), ppm, celsius])
    days, starts = np.unique(times // DAY, return_index=True)
    sums = np.add.reduceat(np.column_stack([np.ones(len(times)), np.rint(1000 * rows)]).astype(np.int64), starts)
    touched: dict[int, Finding] = {}
    for day, time, added in zip(days.tolist(), times[starts].tolist(), sums.tolist(), strict=True):
        count, *totals = state.sums
        if day != state.day and count:
            state.days = [*state.days, Day(state.day * DAY, *(total / count / 1000 for total in totals))][-DAYS:]
            state.sums = [0] * 4
            if finding := _judge(unit, state, time):
                touched[finding.raised] = finding
                state.finding = None if finding.cleared else finding
        state.day, state.sums = day, [held + more for held, more in zip(state.sums, added, strict=True)]
    return list(touched.values())


def _is_readable(heat: Any) -> Any:
    """For a number or an array. A dead sensor's exact zero is no reading."""
    return (heat > READABLE_CELSIUS[0]) & (heat < READABLE_CELSIUS[1]) & (heat != 0)


def _temperature(series: Series, channel: str) -> Floats:
    heat = series.values.get(channel, np.full(len(series), np.nan))
    return np.where(_is_readable(heat), heat, np.nan)


def _paired(series: Series, heat: Floats, before: tuple[int, float]) -> tuple[Times, Floats, Floats]:
    """Each reading of water with its time, and the probe's own temperature, or else a recent top oil's, or NaN."""
    known, ppm = ~np.isnan(heat), series.values["water"]
    when, heat = np.append(before[0], series.times[known]), np.append(before[1], heat[known])
    rows = np.flatnonzero((ppm > READABLE_PPM[0]) & (ppm < READABLE_PPM[1]))
    latest = np.cumsum(known)[rows]
    top_oil = np.where(series.times[rows] - when[latest] <= TEMPERATURE_HOLDS, heat[latest], np.nan)
    own = _temperature(series, "probe_oil_temp")[rows]
    return series.times[rows], ppm[rows], np.where(np.isnan(own), top_oil, own)


def _severity(unit: Unit, days: list[Day], held: Severity | None) -> Severity | None:
    telling = [0 if moisture.is_slight(unit.fluid, day.ppm) else day.percent for day in days]
    percents, whole = [day.percent for day in days], len(days) == DAYS
    if telling[-1] > SOAKED or (whole and min(telling) > moisture.EXTREMELY_WET):
        return "warning"
    if held == "warning" and max(percents) > HYSTERESIS * moisture.EXTREMELY_WET:
        return "warning"
    if whole and all(moisture.is_paper_wet(unit.fluid, day.ppm, day.celsius) for day in days):
        return "info"
    if (whole and min(percents) > moisture.WET) or (held and max(percents) > HYSTERESIS * moisture.WET):
        return "info"
    return None


def _judge(unit: Unit, state: ProbeState, now: int) -> Finding | None:
    held, last = state.finding, state.days[-1]
    if not (severity := _severity(unit, state.days, held.severity if held else None)):
        return replace(held, cleared=now) if held else None
    summary = (
        f"Water saturation averaged {last.percent:.0f} % over the last day (limit {moisture.WET} %), from "
        f"{last.ppm:.0f} ppm at {last.celsius:.0f} °C{moisture.in_paper(last.percent, last.celsius)}."
    )
    first = next((day.start for day in state.days if day.percent > moisture.WET), now)
    started, raised = (held.started, held.raised) if held else (first, now)
    evidence = {"component": "oil", "saturation": round(last.percent, 1)}
    if not moisture.is_slight(unit.fluid, last.ppm):
        evidence["bubbles_at"] = moisture.bubbles_at(unit.fluid, last.ppm, last.percent, last.celsius)
    return Finding(
        CONDITION, "gas", TYPE, "water", severity, started, raised, summary, _ACTIONS[severity], MODEL, None, evidence
    )
