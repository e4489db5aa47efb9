"""The rows that the estimator makes of a sound series, for training and for comparing simpler estimates."""

from dataclasses import dataclass, replace

import numpy as np

from diagnostics.series import HOUR, Floats, Series, Times
from diagnostics.temperature import estimator
from diagnostics.temperature.monitor import Monitor, MonitorState
from diagnostics.temperature.open_findings import Ledger
from diagnostics.temperature.state import Parts
from diagnostics.thermal.lag import lag
from diagnostics.unit import Unit


@dataclass(frozen=True)
class Rows:
    memory: Parts  # with the baseline
    names: list[str]
    times: Times
    rows: Floats
    usual: Floats  # the mean of the rows of the last days


class _Keeper(Monitor):
    kept: list[tuple[Times, Floats]]

    def took(self, first: int, rows: Floats, facts: Floats) -> None:
        scanned = ~np.isnan(facts[:, estimator.BASE])
        self.kept.append((self.series.times[first : first + len(rows)][scanned], rows[scanned]))


def learn(unit: Unit, series: Series, span: int) -> Rows:
    """A baseline from the first `span` of the series, and the rows of all of it."""
    start = int(series.times[0])
    keeper = _Keeper(replace(unit, learn_until=start + span), MonitorState.begin(start), Ledger({}), series)
    keeper.kept = []
    keeper.advance(())
    times, rows = (np.concatenate(part) for part in zip(*keeper.kept, strict=True))
    usual = lag(rows, np.exp(-np.minimum(np.diff(times, prepend=start), HOUR) / (48 * HOUR)), np.zeros(rows.shape[1]))
    return Rows(keeper.state.parts(), keeper.state.names, times, rows, usual / np.maximum(usual[:, :1], 1e-9))
