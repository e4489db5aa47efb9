"""One transformer's series through every method that applies.

`advance` is pure, and decides each finding only from data up to the time it is raised. So the worker, which feeds a
series in pieces, and the `diagnose` command, which feeds it whole, reach the same findings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from diagnostics import partners
from diagnostics.channels import CHANNELS, describe
from diagnostics.findings import Finding
from diagnostics.gas import monitor as gas
from diagnostics.oil import probe
from diagnostics.series import Floats, Mask, Series
from diagnostics.status import Profile, Status
from diagnostics.temperature import overview
from diagnostics.temperature.monitor import Monitor, MonitorState
from diagnostics.temperature.open_findings import Ledger
from diagnostics.temperature.sensors import SITE_AMBIENT, listed
from diagnostics.unit import Unit

GAS_LEARNING_DAYS = 3  # before a gas monitor's usual levels are known
_GASES = {name for name, channel in CHANNELS.items() if channel.group == "gas"}


@dataclass
class State:
    """All that is carried from one piece to the next. `diagnostics.codec` saves it."""

    time: int  # of the newest row seen
    sensors: MonitorState | None = None
    gases: gas.MonitorState | None = None
    open_findings: dict[str, Finding] = field(default_factory=dict)  # the gas monitor keeps its own
    rhythms: dict[str, partners.Rhythm] = field(default_factory=dict)
    moisture: probe.ProbeState = field(default_factory=probe.ProbeState)


@dataclass(frozen=True)
class Step:
    unit: Unit
    state: State
    findings: list[Finding]  # each episode that was raised, changed or cleared, as it now stands
    # "<channel>:expected" and, where a reading is lost or distrusted, "<channel>:recovered", ":low" and ":high".
    # It can begin before the series, because a high reading gets its estimate only once it has proved to be a spike.
    estimates: Series
    discounted: dict[str, Mask] = field(default_factory=dict)  # by channel: the rows whose reading was set aside

    @cached_property
    def status(self) -> Status:
        """It takes longer than a live turn does, so it is worked out only if it is asked for."""
        state = self.state
        status = Status(state.time, learning=False, blind_spots=["Overheating cannot be seen without a temperature."])
        status = _with_gases(
            overview.status(self.unit, state.time, state.sensors) if state.sensors else status, state.gases
        )
        return (
            replace(status, blind_spots=[*status.blind_spots, probe.BLIND_SPOT]) if state.moisture.unpaired else status
        )


def advance(unit: Unit, state: State | None, series: Series, sisters: Sequence[Profile] = ()) -> Step:
    """Carry `state` through the rows that are later than it. `sisters` are the profiles of units of the same design.

    The series may hold `site_ambient`: the ambient that the units in `unit.ambient_from` measure.
    """
    state = state or State(int(series.times[0]) - 1 if len(series) else 0)
    if len(series) and series.times[0] <= state.time:
        series = series[int(np.searchsorted(series.times, state.time, side="right")) :]
    if not len(series):
        return Step(unit, state, [], Series(series.times, {}))
    gases = [column for name, column in series.values.items() if name in _GASES]
    others = [column for name, column in series.values.items() if name not in _GASES and name != SITE_AMBIENT]
    state = _copy(state, int(series.times[-1]))

    ledger, findings = Ledger(state.open_findings), list[Finding]()
    filled = {"gases": _filled(gases, len(series)), "instruments": _filled(others, len(series))}
    for name, reported in filled.items():
        partners.follow(name, state.rhythms.setdefault(name, partners.Rhythm()), series.times, reported, ledger)
    if gases:
        state.gases, findings = gas.advance(unit, state.gases, series)
    if unit.kind == "oil":
        findings += probe.advance(unit, state.moisture, series)

    if state.sensors is None and filled["instruments"].any():
        state.sensors = MonitorState.begin(int(series.times[filled["instruments"]][0]))
    estimates, discounted = Series(series.times, {}), {}
    if state.sensors is not None:
        monitor = Monitor(unit, state.sensors, ledger, series)
        monitor.advance(sisters)
        estimates, discounted = monitor.estimates.series(), monitor.estimates.set_aside(series)
    findings = sorted([*findings, *ledger.changes()], key=lambda finding: (finding.raised, finding.condition))
    return Step(unit, state, findings, estimates, discounted)


def _copy(state: State, time: int) -> State:
    """The gas monitor copies its own state, when it has readings."""
    rhythms = {name: partners.Rhythm(**vars(rhythm)) for name, rhythm in state.rhythms.items()}
    sensors, moisture = state.sensors and state.sensors.copy(), probe.ProbeState(**vars(state.moisture))
    return State(time, sensors, state.gases, dict(state.open_findings), rhythms, moisture)


def _filled(columns: list[Floats], rows: int) -> Mask:
    return np.asarray(~np.isnan(np.fmax.reduce(columns))) if columns else np.zeros(rows, bool)


def _with_gases(status: Status, state: gas.MonitorState | None) -> Status:
    if state is None or not state.trends:
        return status
    check = f"Rises and levels of {listed([describe(name).label.lower() for name in sorted(state.trends)])}."
    new = max(len(trend.days) for trend in state.trends.values()) < GAS_LEARNING_DAYS
    return replace(status, checks=[*status.checks, check], learning=status.learning if status.checks else new)
