"""One transformer's series through every method that applies.

`advance` is pure, and decides each finding only from data up to the time it is raised. So the worker, which feeds a
series in pieces, and the `diagnose` command, which feeds it whole, reach the same findings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from diagnostics import codec
from diagnostics.channels import describe
from diagnostics.findings import Finding
from diagnostics.gas import monitor as gas
from diagnostics.sensors import learning, overview
from diagnostics.sensors.ledger import Ledger
from diagnostics.sensors.monitor import Monitor, MonitorState
from diagnostics.series import Mask, Series
from diagnostics.status import Profile, Status
from diagnostics.unit import Unit


@dataclass
class State:
    """All that is carried from one piece to the next. `diagnostics.codec` saves it."""

    time: int  # of the newest row seen
    sensors: MonitorState | None = None
    gases: gas.MonitorState | None = None
    open_findings: dict[str, Finding] = field(default_factory=dict)  # the gas monitor keeps its own


@dataclass(frozen=True)
class Step:
    state: State
    findings: list[Finding]  # each episode that was raised, changed or cleared, as it now stands
    # "<channel>:expected" and, where a reading is lost or distrusted, "<channel>:recovered", ":low" and ":high".
    # It can begin before the series, because a high reading gets its estimate only once it has proved to be a spike.
    estimates: Series
    status: Status
    discounted: dict[str, Mask] = field(default_factory=dict)  # by channel: the rows whose reading was set aside


def advance(unit: Unit, state: State | None, series: Series, sisters: Sequence[Profile] = ()) -> Step:
    """Carry `state` through the rows that are later than it. `sisters` are the profiles of units of the same design."""
    if state is None:
        state = State(int(series.times[0]) - 1 if len(series) else 0)
    else:
        state = codec.decode(codec.encode(state), State)  # a deep copy, and faster than `copy.deepcopy`
    series = series[int(np.searchsorted(series.times, state.time, side="right")) :]
    if len(series):
        state.time = int(series.times[-1])

    findings: list[Finding] = []
    if any(describe(name).group == "gas" for name in series.values):
        state.gases, findings = gas.advance(unit, state.gases, series)
    readings = _without_gases(series)
    if state.sensors is None and len(readings):
        state.sensors = MonitorState(learning.begin(int(readings.times[0])))
    if state.sensors is None:
        return Step(state, findings, Series(series.times, {}), Status(state.time, learning=False))

    ledger = Ledger(state.open_findings)
    monitor = Monitor(unit, state.sensors, ledger, sisters)
    monitor.advance(readings)
    findings = sorted([*findings, *ledger.changes()], key=lambda finding: (finding.raised, finding.condition))
    status = overview.status(unit, state.time, state.sensors, monitor.baseline)
    return Step(
        state, findings, monitor.estimates.series(series.times), status, monitor.estimates.discounted(series.times)
    )


def _without_gases(series: Series) -> Series:
    values = {name: column for name, column in series.values.items() if describe(name).group != "gas"}
    if not values:
        return Series(series.times[:0], {})
    filled = np.asarray(~np.isnan(list(values.values())).all(axis=0))
    return Series(series.times, values) if filled.all() else Series(series.times, values)[filled]
