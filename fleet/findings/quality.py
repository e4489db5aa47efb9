"""Readings with a mark of how far each can be trusted, raw or gathered into intervals."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diagnostics.series import DOOM, Series, to_micros
from fleet.findings.models import Finding
from fleet.telemetry.reading import read_series
from fleet.telemetry.store import ESTIMATED

# From best to worst. A suspect value was measured while its sensor was faulty, and has no estimate in its place.
QUALITIES = ("measured", "recovered", "suspect")


@dataclass(frozen=True)
class Marked:
    """Both frames are indexed by time. `quality` indexes QUALITIES, and has no columns for plain measured values."""

    values: pd.DataFrame
    quality: pd.DataFrame

    def gathered(self, interval: int, statistic: str) -> "Marked":
        """One row for each interval, at its start, with the worst quality in it."""
        starts = self.values.index // interval * interval
        return Marked(self.values.groupby(starts).agg(statistic), self.quality.groupby(starts).max())


def measured(unit: int, start: int, stop: int, channels: Collection[str]) -> Marked:
    values = _frame(read_series({unit: (start, stop)}, channels)[unit], channels)
    return Marked(values, pd.DataFrame(index=values.index))


def best(unit: int, start: int, stop: int, channels: Collection[str]) -> Marked:
    """The measured value where it is trusted, otherwise the estimate."""
    names = {f"{channel}:recovered": channel for channel in channels}
    recovered = _frame(read_series({unit: (start, stop)}, names, ESTIMATED)[unit], names).rename(columns=names)
    values, recovered = measured(unit, start, stop, channels).values.align(recovered, axis=0)
    quality = pd.DataFrame(0, index=values.index, columns=values.columns)
    faults = Finding.objects.filter(transformer_id=unit, kind="sensor", channel__in=channels, withdrawn=False)
    for channel, started, cleared in faults.values_list("channel", "started", "cleared"):
        quality.loc[to_micros(started) : (to_micros(cleared) - 1 if cleared else DOOM), channel] = 2
    values = recovered.fillna(values)
    return Marked(values, quality.mask(recovered.notna(), 1).where(values.notna()))


def _frame(series: Series, columns: Collection[str]) -> pd.DataFrame:
    return pd.DataFrame(series.values, index=series.times, columns=list(columns), dtype=np.float64)
