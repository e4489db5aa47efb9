"""What drives a transformer's temperatures: load, ambient and fans, each seen through several thermal lags."""

from dataclasses import dataclass, field

import numpy as np

from diagnostics.load import CURRENTS, HIGHEST_LOAD, NOISE, per_unit_load
from diagnostics.series import DAY, HOUR, MINUTE, Floats, Mask, Series, Times
from diagnostics.temperature.faults import ambient
from diagnostics.temperature.inputs.feed import Feed
from diagnostics.temperature.open_findings import Ledger
from diagnostics.temperature.sensors import AMBIENT
from diagnostics.thermal.hold import HOLD, carried, held
from diagnostics.thermal.inputs import VOLTAGES
from diagnostics.thermal.lag import lag
from diagnostics.unit import Unit

# Minutes: from a small winding to the core and oil of a large unit. A regression on them finds the unit's own.
LAGS = (5, 20, 60, 180, 720)
# Columns of `Drivers.table`, after the constant. Losses go with the square of the load; with the load itself beside
# them, a regression can also follow the lower exponents of natural and forced cooling.
COLUMNS = {"ambient": [1, 2, 3], "load": list(range(4, 14)), "fans": [14, 15, 16], "unbalance": [17, 18]}
REFERENCE_AMBIENT = 20.0
SETTLING = 4 * HOUR  # after the load was unknown for a time, the lags need this long to catch up
LATE = 1.5  # of a channel's period
REWARMING = 12 * HOUR  # a unit that was switched off can take this long to get back to its usual temperatures
MISREAD_AFTER = DAY  # a `load` that stays too large to be per unit is an overload for this long, then a wrong unit

_INPUTS = (AMBIENT, "load", "fans_on", "energised", *CURRENTS, *VOLTAGES)
_AMBIENT, _HEAT, _LOAD, _FANS, _SKEW_A, _SKEW_C = range(6)


@dataclass
class DriverState:
    source: str = ""  # "load" or "current", whichever came first: their scales differ
    lags: Floats = field(default_factory=lambda: np.full((1 + len(LAGS), 6), np.nan))
    time: int = 0
    loaded_at: int = 0  # when the load was last known
    unsettled_at: int = 0
    air: ambient.AmbientState = field(default_factory=ambient.AmbientState)
    credit: int = 0  # rises with each `load` that could be per unit, and falls faster with each that could not
    credited_at: int = 0  # when a `load` was last taken to be per unit
    idle_at: int = 0  # when it was last switched off, or carried nothing

    @property
    def per_unit(self) -> bool:
        return self.credit >= 0

    def forget_lost_source(self) -> None:
        """Let the other source take over, for a baseline that starts afresh."""
        if self.time - self.loaded_at > HOLD:
            self.source, self.loaded_at = "", 0
            self.lags[:, [_HEAT, _LOAD, _SKEW_A, _SKEW_C]] = np.nan


@dataclass(frozen=True)
class Drivers:
    table: Floats  # the regressors; 0 for an input that was never seen
    known: dict[str, Mask]  # for each group of COLUMNS: its input is up to date
    air: Floats  # the screened ambient reading, less any offset
    air_read: Floats  # as it was read
    base: Floats  # ambient through a three-hour lag, from which temperature rises are counted
    load: Floats  # in the units of the source, as measured
    loading: Floats  # per unit, by the highest measure of it; NaN if there is none
    slow_load: Floats  # root mean square over about three hours
    unbalance: Floats  # by how much the losses in phases A and C exceed that in B, as shares of the mean
    late: Mask  # rows × (ambient, load): a reading has been missed
    settled: Mask
    energised: Mask
    idled: Mask  # it may have been switched off lately
    per_unit: Mask  # the `load` channel is in the units it should be, and not in megawatts or percent
    misread: Mask  # it is not, and there is no other measure of the load

    def __getitem__(self, rows: Mask) -> "Drivers":
        parts = {name: part[rows] for name, part in vars(self).items() if name != "known"}
        return Drivers(known={group: mask[rows] for group, mask in self.known.items()}, **parts)


def follow(state: DriverState, feed: Feed, rated_current: float | None, ceiling: float, ledger: Ledger) -> Drivers:
    """Carry `state` through the rows. A load far above the rating, or else the `ceiling`, is no regressor."""
    age = feed.pick(feed.age, _INPUTS)
    inputs = held(feed.pick(feed.values, _INPUTS), age)
    late = np.isnan(inputs) | (age > LATE * feed.pick(feed.period, _INPUTS))
    air = ambient.screen(state.air, feed.times, state.time, inputs[:, 0], ledger)
    squares = inputs[:, 4:7] ** 2
    stated = np.abs(inputs[:, 1])
    credit = state.credit + np.cumsum((stated <= HIGHEST_LOAD) - 9 * (stated > HIGHEST_LOAD))
    state.credit = int(credit[-1])
    credited = (credit >= 0) & (stated > NOISE["load"])
    credited_at = np.maximum.accumulate(np.maximum(feed.times * credited, state.credited_at))
    state.credited_at, counts = int(credited_at[-1]), (credit >= 0) | (feed.times - credited_at < MISREAD_AFTER)
    load = _load(state, stated, credit >= 0, squares, rated_current or np.nan)
    measures = np.column_stack([np.where(counts, stated, np.nan), inputs[:, 4:7]])
    loading = _loading(rated_current, feed.times, measures, late[:, [1, 4, 5, 6]])
    load[np.where(np.isnan(loading) | (credit < 0), load > ceiling, loading > HIGHEST_LOAD)] = np.nan
    skew = (squares[:, [0, 2]] - squares[:, [1]]) + 0 * load[:, None]
    signals = np.column_stack([air, load**2, load, inputs[:, 2], skew])

    fresh = ~np.isnan(signals)
    lags = smooth(signals, feed.times - np.append(state.time, feed.times[:-1]), LAGS, state.lags)
    state.lags, state.time = lags[-1].copy(), int(feed.times[-1])
    lags = lags[:, 1:]
    base, slow_heat = lags[:, 3, _AMBIENT], lags[:, 3, _HEAT]
    columns = [np.ones(len(air)), base - REFERENCE_AMBIENT, lags[:, [1, 4], _AMBIENT] - base[:, None]]
    columns += [lags[:, :, _HEAT], lags[:, :, _LOAD], lags[:, [0, 2, 3], _FANS], lags[:, 2, _SKEW_A:]]
    table = np.column_stack(columns)
    table[np.isnan(table)] = 0

    squares_seen = np.fmax.reduce(squares, axis=1)
    mean_square = slow_heat if state.source == "current" else squares_seen
    energised = ~((inputs[:, 3] == 0) | (np.fmax.reduce(np.abs(inputs[:, 7:]), axis=1) == 0))
    idle_at = np.maximum.accumulate(np.maximum(feed.times * (~energised | (load == 0)), state.idle_at))
    state.idle_at = int(idle_at[-1])
    sources = [1, 4, 5, 6] if rated_current else [4, 5, 6] if state.source == "current" else [1]
    return Drivers(
        table=table,
        known=dict(zip(COLUMNS, fresh[:, [_AMBIENT, _LOAD, _FANS, _SKEW_A]].T, strict=True)),
        air=air,
        air_read=inputs[:, 0],
        base=base,
        load=load,
        loading=loading,
        slow_load=np.sqrt(slow_heat),
        unbalance=np.clip(lags[:, 3, _SKEW_A:] / (mean_square[:, None] + 1e-9), -3, 3),
        late=np.column_stack([late[:, 0], late[:, sources].all(axis=1)]),
        settled=_settled(state, feed, fresh[:, _LOAD]),
        energised=energised,
        idled=feed.times - idle_at < REWARMING,
        per_unit=credit >= 0,
        misread=~counts & np.isnan(loading),
    )


def smooth(signals: Floats, elapsed: Times, minutes: tuple[int, ...], last: Floats) -> Floats:
    """Rows × (the signal, then each lag) × signals. A blank repeats the last value; a lag starts at the first."""
    columns = np.arange(signals.shape[1])
    latest = carried(last[0], signals, ~np.isnan(signals))[1:]
    unseen = np.isnan(latest)
    first = latest[unseen.argmin(axis=0), columns]
    first[np.isnan(first)] = 0
    target, start = np.where(unseen, first, latest), np.where(np.isnan(last), first, last)
    lags = np.empty((len(signals), 1 + len(minutes), len(columns)))
    lags[:, 0] = latest
    for place, constant in enumerate(minutes, 1):
        lags[:, place] = lag(target, np.exp(elapsed / (-constant * MINUTE)), start[place])
    return np.where(unseen[:, None], np.nan, lags)


def _load(state: DriverState, load: Floats, per_unit: Mask, squares: Floats, rated: float) -> Floats:
    """The regressor, in the units of the source that the baseline knows. Given the rating, the other stands in."""
    load = np.where(per_unit & (load > HIGHEST_LOAD), np.nan, load)
    count = (~np.isnan(squares)).sum(axis=1)
    current = np.sqrt(np.nansum(squares, axis=1) / np.where(count, count, np.nan))
    if not state.source:
        seen = np.flatnonzero(~np.isnan(load) | (count > 0))
        if len(seen):
            state.source = "current" if count[seen[0]] else "load"
    if state.source == "current":
        return np.where(count, current, np.where(per_unit, load, np.nan) * rated)
    return np.where(np.isnan(load) & per_unit, current / rated, load)


def _loading(rated_current: float | None, times: Times, measures: Floats, late: Mask) -> Floats:
    """Per unit, from rows × (load, each current). A measure that is late counts only while all are."""
    timely, any_age = (
        per_unit_load(
            Unit("oil", rated_current=rated_current),
            Series(times, dict(zip(("load", *CURRENTS), table.T, strict=True))),
        )
        for table in (np.where(late, np.nan, measures), measures)
    )
    return np.where(np.isnan(timely), any_age, timely)


def _settled(state: DriverState, feed: Feed, loaded: Mask) -> Mask:
    loaded_at = np.maximum.accumulate(np.append(state.loaded_at, feed.times * loaded))
    late = feed.times - loaded_at[:-1] > HOUR
    broken = (late & feed.resumed) | (~loaded & (loaded_at[1:] > 0)) | (loaded & (loaded_at[:-1] == 0))
    unsettled_at = np.maximum.accumulate(np.maximum(feed.times * broken, state.unsettled_at))
    state.loaded_at, state.unsettled_at = int(loaded_at[-1]), int(unsettled_at[-1])
    return (feed.times - unsettled_at >= SETTLING) | (loaded_at[1:] == 0)
