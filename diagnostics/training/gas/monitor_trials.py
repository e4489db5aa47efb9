"""Measures the online rules on real monitors' records: untouched, and with gas added."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from diagnostics.findings import Finding
from diagnostics.gas.ieee import Norms
from diagnostics.gas.monitor import UNCONFIRMED, MonitorState, advance
from diagnostics.gas.sample import JUDGED_GASES
from diagnostics.series import DAY, YEAR, Floats, Series
from diagnostics.unit import Unit

UNIT = Unit("oil")
TRIAL_EVERY = 23 * DAY  # so that trials start on every day of the week and month
WATCHED = 7 * DAY


def alerts(findings: list[Finding]) -> list[Finding]:
    """Those that would open an alert."""
    return [finding for finding in findings if finding.severity != "info"]


def plain_limit_alerts(series: Series) -> int:
    """How often any gas crosses its 95th percentile."""
    above = np.array([series.values[gas] > Norms(False, None).levels(gas)[1] for gas in JUDGED_GASES])
    return int((np.diff(above.astype(int), prepend=0) > 0).sum())


def trials(series: Series, length: int = WATCHED) -> Iterator[tuple[MonitorState, Series]]:
    """The state at regular moments, with the readings that follow, wherever the monitor worked on through a week."""
    state = None
    for start in range(series.times[0] + TRIAL_EVERY, series.times[-1] - length, TRIAL_EVERY):
        state, _ = advance(UNIT, state, series.between(start - TRIAL_EVERY, start))
        ahead = series.between(start, start + length)
        ahead = ahead[ahead.values["co2"] > 0]
        if len(np.unique(ahead.between(start, start + WATCHED).times // DAY)) >= 7:
            yield state, ahead


def with_gas(series: Series, gas: str, added: Callable[[Floats], Floats | float]) -> Series:
    """Adds ppm as a function of the days since the first reading."""
    days = (series.times - series.times[0]) / DAY
    return Series(series.times, series.values | {gas: series.values[gas] + added(days)})


def days_to_alert(state: MonitorState, ahead: Series, gas: str, ppm_per_day: float) -> float:
    """From the start of a steady rise added to real readings. Infinite if it never alerts."""
    _, findings = advance(UNIT, state, with_gas(ahead, gas, lambda days: ppm_per_day * days))
    raised = [f.raised for f in alerts(findings) if f.raised >= ahead.times[0] and gas in f.evidence["gases"]]
    return (min(raised) - ahead.times[0]) / DAY if raised else np.inf


def step_is_caught(state: MonitorState, ahead: Series) -> bool:
    """Whether 10 ppm more acetylene shows as unconfirmed on its first reading, and alerts on its second."""
    stepped = with_gas(ahead, "c2h2", lambda days: 10.0)
    state, first = advance(UNIT, state, stepped[:1])
    _, second = advance(UNIT, state, stepped[1:2])
    shown = any(f.condition == UNCONFIRMED and f.channel == "c2h2" and f.cleared is None for f in first)
    return shown and [f.raised for f in alerts(first + second) if f.channel == "c2h2"] == [ahead.times[1]]


def measure(series: Series) -> dict[str, float]:
    """One record's alerts as it is, and how soon acetylene that is added to it alerts."""
    years = (series.times[-1] - series.times[0]) / YEAR
    count = len(alerts(advance(UNIT, None, series)[1]))
    weeks = list(trials(series))
    delays = [days_to_alert(state, ahead, "c2h2", 1) for state, ahead in weeks]
    return {
        "years": years,
        "alerts": count,
        "a year": count / years,
        "plain limits, a year": plain_limit_alerts(series) / years,
        "trials": len(weeks),
        "1 ppm/day: median days": float(np.median(delays)),
        "worst": max(delays),
        "steps caught": sum(step_is_caught(state, ahead) for state, ahead in weeks),
    }


def slow_rises(series: Series) -> dict[str, float]:
    """The median days until each of several slower rises alerts."""
    spans = list(trials(series, length=120 * DAY))[::3]
    return {
        f"{gas} {rate:g} ppm/day": float(np.median([days_to_alert(*span, gas, rate) for span in spans]))
        for gas, rate in (("c2h2", 0.1), ("c2h4", 1), ("c2h4", 5), ("h2", 2), ("h2", 10))
    }


def report(monitors: dict[str, Series]) -> dict[str, pd.DataFrame]:
    """The tables by title, with a row for each monitor."""
    tables = {
        "Online monitors: alerts untouched, and with acetylene added": measure,
        "Median days to alert": slow_rises,
    }
    return {
        title: pd.DataFrame([row(series) for series in monitors.values()], index=list(monitors)).round(1)
        for title, row in tables.items()
    }
