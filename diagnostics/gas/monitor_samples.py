"""An online monitor's readings, condensed into a few samples that the laboratory methods can take."""

import numpy as np

from diagnostics.gas.monitor import readable
from diagnostics.gas.sample import GASES, GasSample
from diagnostics.series import Series, Times

FEWEST_READINGS = 3  # whose median one spike cannot move


def condense(series: Series, count: int) -> list[GasSample]:
    """The medians of up to `count` equal runs of readings, and last that of the newest three."""
    gases = [gas for gas in GASES if gas in series.values]
    if not gases:
        return []
    ppm = readable(np.array([series.values[gas] for gas in gases]))
    if len(gases) > 2:
        ppm[:, ~(ppm > 0).any(axis=0)] = np.nan  # out of service
    read = {gas: np.flatnonzero(~np.isnan(values)) for gas, values in zip(gases, ppm, strict=True)}
    rows = np.flatnonzero(~np.isnan(ppm).all(axis=0))
    if not len(rows):
        return []

    def sample(time_row: int, chosen: dict[str, Times]) -> GasSample:
        medians = {g: float(np.median(ppm[gases.index(g), r])) for g, r in chosen.items() if len(r)}
        return GasSample(medians, int(series.times[time_row]))

    earlier = rows[:-FEWEST_READINGS]
    runs = (
        np.array_split(earlier, min(count, len(earlier) // FEWEST_READINGS)) if len(earlier) >= FEWEST_READINGS else []
    )
    past = [sample(run[-1], {gas: r[(r >= run[0]) & (r <= run[-1])] for gas, r in read.items()}) for run in runs]
    return [*past, sample(rows[-1], {gas: r[-FEWEST_READINGS:] for gas, r in read.items()})]
