"""Puts channels that report at different rates on common rows, and finds gaps and frozen feeds."""

from dataclasses import dataclass, field

import numpy as np

from diagnostics.channels import describe
from diagnostics.findings import Finding
from diagnostics.series import HOUR, MINUTE, Floats, Mask, Series, Times
from diagnostics.temperature.inputs import cadence
from diagnostics.temperature.inputs.cadence import CadenceState
from diagnostics.temperature.open_findings import Ledger
from diagnostics.thermal.hold import carried

MODEL = "feed/1"
FROZEN, GAP = "data:frozen", "data:gap"
# Several live currents never repeat exactly for long. Whole-degree temperatures can, for most of a night.
LIVELY_GROUPS = ("current", "voltage", "load", "power", "other")
FROZEN_AFTER_LIVELY = HOUR
FROZEN_AFTER_QUIET = 12 * HOUR
FROZEN_REPEATS = 3
REPORTED_GAP = 3 * HOUR
SHORTEST_BREAK = 15 * MINUTE


@dataclass
class FeedState:
    names: list[str] = field(default_factory=list)
    # For each channel: its last value, the time of that value, and the last two intervals between values.
    last: Floats = field(default_factory=lambda: np.empty((4, 0)))
    time: int | None = None
    changed: int = 0  # when any value last changed
    repeats: int = 0  # scans since then
    live: int | None = None  # the last row that brought news
    frozen: bool = False
    cadence: CadenceState = field(default_factory=CadenceState)

    def period(self, channel: str) -> float:
        return float(self.last[2:, self.names.index(channel)].min())


@dataclass(frozen=True)
class Feed:
    """Rows that are not part of a frozen feed. Each column holds its channel's latest value."""

    times: Times
    names: list[str]
    values: Floats
    age: Floats  # of each value, in microseconds; 0 while a channel that reports on change has had none to report
    period: Floats  # at which each channel reports; NaN until it has reported twice
    gaps: Times  # since the row before
    resumed: Mask  # the row follows a break, so it cannot be compared with the one before
    repeated: Mask  # the row equals the one before, in two channels or more

    def __getitem__(self, rows: Mask) -> "Feed":
        parts = (self.values, self.age, self.period, self.gaps, self.resumed, self.repeated)
        return Feed(self.times[rows], self.names, *(part[rows] for part in parts))  # type: ignore[arg-type]

    def pick(self, table: Floats, channels: tuple[str, ...]) -> Floats:
        """The columns of `values`, `age` or `period` for these channels, NaN for those the unit lacks."""
        picked = np.full((len(self.times), len(channels)), np.nan)
        for place, channel in enumerate(channels):
            if channel in self.names:
                picked[:, place] = table[:, self.names.index(channel)]
        return picked


def read(state: FeedState, series: Series, ledger: Ledger) -> Feed:
    """Carry `state` through `series`, in which every row has at least one value."""
    if new := [name for name in series.values if name not in state.names]:
        state.names += new
        state.last = np.column_stack([state.last, np.full((4, len(new)), np.nan)])
    blank = np.full(len(series), np.nan)
    table = np.column_stack([series.values.get(name, blank) for name in state.names])
    gaps = np.diff(series.times, prepend=state.time or 0)
    values, age, period, intervals = _hold(state, series.times, table)

    groups = [describe(name).group for name in state.names]
    # A channel that has fallen silent repeats nothing.
    known = (age == 0) | (age < 2 * period)
    changed = ((values[1:] != values[:-1]) & known).any(axis=1)
    is_lively = (_has_three_digits(values[1:]) & known & [group in LIVELY_GROUPS for group in groups]).sum(axis=1) >= 2
    repeated = ~changed & (known.sum(axis=1) >= 2)

    quiet = cadence.on_change(state.cadence, values, intervals, age == 0, gaps) & (age > 0)
    quiet &= ((age <= cadence.LONGEST_QUIET) & (period <= cadence.SLOWEST_ON_CHANGE)) | [
        one == "state" for one in groups
    ]
    age, period = np.where(quiet, 0, age), np.where(quiet, cadence.ON_CHANGE_PERIOD, period)
    usual = np.fmin.reduce(period, axis=1)
    _report_gaps(state, series.times, usual, ledger)
    scans = ~(gaps < cadence.EARLY * usual)  # a scan that is spread over several rows counts once
    frozen = _find_frozen(state, series.times, repeated, scans, is_lively, ledger)

    news = ~(frozen | (repeated & is_lively))
    live = np.maximum.accumulate(np.append(-1 if state.live is None else state.live, np.where(news, series.times, -1)))
    resumed = news & ((live[:-1] < 0) | (series.times - live[:-1] > np.fmax(2.5 * usual, SHORTEST_BREAK)))
    state.time, state.live = int(series.times[-1]), int(live[-1])
    feed = Feed(series.times, state.names, values[1:], age, period, gaps, resumed, repeated)
    return feed[~frozen] if frozen.any() else feed


def _has_three_digits(values: Floats) -> Mask:
    """A current of 7.0 A can well repeat for an hour, and so shows nothing."""
    size = np.abs(values)
    return (size >= 100) | (np.abs(size - np.where(size >= 10, size.round(), size.round(1))) > 1e-6)


def _hold(state: FeedState, times: Times, table: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each channel's latest value, age, period and interval. Values and intervals follow a row of saved ones."""
    fresh = ~np.isnan(table)
    values = carried(state.last[0], table, fresh)
    seen = carried(state.last[1], times[:, None], fresh)
    interval = carried(state.last[2], times[:, None] - seen[:-1], fresh)
    earlier = carried(state.last[3], interval[:-1], fresh)
    state.last = np.array([values[-1], seen[-1], interval[-1], earlier[-1]])
    # The shorter of two intervals, so that one gap does not pass for the channel's rate.
    return values, times[:, None] - seen[1:], np.fmin(interval, earlier)[1:], interval


def _report_gaps(state: FeedState, times: Times, usual: Floats, ledger: Ledger) -> None:
    before = np.append(times[0] if state.time is None else state.time, times[:-1])
    for row in np.flatnonzero(times - before > np.maximum(6 * usual, REPORTED_GAP)):
        start, end = int(before[row]), int(times[row])
        summary = f"No readings for {duration(end - start)}."
        action = "Nothing was checked in that time. If gaps recur, check the data link."
        ledger.report(Finding(GAP, "data", "gap", "", "info", start, end, summary, action, MODEL))
        ledger.clear(GAP, end)


def _find_frozen(state: FeedState, times: Times, repeated: Mask, scans: Mask, lively: Mask, ledger: Ledger) -> Mask:
    if not state.frozen and not repeated.any():
        state.changed, state.repeats = int(times[-1]), 0
        return repeated
    rows = np.arange(len(times))
    origin = np.maximum.accumulate(np.where(repeated, -1, rows))
    changed = np.where(origin < 0, state.changed, times[origin])
    counted = scans.cumsum()
    repeats = counted - np.where(origin < 0, -state.repeats, counted[origin])
    frozen = (repeats >= FROZEN_REPEATS) & (
        times - changed >= np.where(lively, FROZEN_AFTER_LIVELY, FROZEN_AFTER_QUIET)
    )
    # Where it freezes or thaws, and at its last frozen row, which gives the finding its present length.
    for row in np.flatnonzero((frozen != np.append(state.frozen, frozen[:-1])) | (frozen > np.append(frozen[1:], 0))):
        start, now = int(changed[row]), int(times[row])
        if frozen[row]:
            summary = f"Every channel has repeated the same value for {duration(now - start)}: the feed is frozen."
            action = "Check the gateway or historian. The unit is not being watched until the values move again."
            ledger.report(Finding(FROZEN, "data", "frozen", "", "warning", start, now, summary, action, MODEL))
        else:
            ledger.clear(FROZEN, now)
    state.changed, state.repeats, state.frozen = int(changed[-1]), int(repeats[-1]), bool(frozen[-1])
    return frozen


def duration(span: float) -> str:
    if span < 1.5 * MINUTE:
        return "a minute" if span > MINUTE / 2 else "a moment"
    if span < 2 * HOUR:
        return f"{span / MINUTE:.0f} minutes"
    return f"{span / HOUR:.0f} hours" if span < 72 * HOUR else f"{span / HOUR / 24:.0f} days"
