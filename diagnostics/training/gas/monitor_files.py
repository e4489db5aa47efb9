"""The public records of four online gas monitors."""

from pathlib import Path

import numpy as np
import pandas as pd

from diagnostics.channels import CHANNELS
from diagnostics.series import Series

_CHANNEL_OF = {channel.label.lower(): name for name, channel in CHANNELS.items()}


def _read(path: Path) -> pd.DataFrame:
    if "Lancaster" in path.name:
        table, spelling = pd.read_csv(path, index_col=0), "%d/%m/%Y %H:%M"
    else:
        table, spelling = pd.read_csv(path, index_col=0, sep=";", decimal=","), "%Y-%m-%d %H:%M:%S"
    table.index = pd.to_datetime(table.index, format=spelling, errors="coerce")
    return table.rename(columns=lambda name: _CHANNEL_OF[name.removeprefix("MAIN: ").removesuffix(" (ppm)").lower()])


def read_monitors(data: Path) -> dict[str, Series]:
    """The gases, in ppm, of units D, F, G and I (Lewis, Wild and Allcock, doi 10.5281/zenodo.5796243)."""
    monitors = {}
    for unit in "DFGI":
        table = pd.concat(map(_read, sorted((data / "gas-monitors").glob(f"?ransformer_{unit}*.csv"))))
        table = table[table.index.notna() & ~table.index.duplicated()].sort_index()
        times = table.index.to_numpy("datetime64[us]").astype(np.int64)
        monitors[unit] = Series(times, {str(gas): table[gas].to_numpy(float) for gas in table})
    return monitors
