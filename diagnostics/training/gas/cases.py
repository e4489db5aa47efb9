"""The public sets of labelled gas cases, read into one table with each case's copies marked."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from python_calamine import CalamineWorkbook
from scipy.sparse.csgraph import connected_components

from diagnostics.gas.sample import FAULT_GASES
from diagnostics.series import Floats

NORMAL = "normal"
MILD_THERMAL = "T1/T2"  # where a source does not tell the two apart
SAME_WITHIN = 0.02
SWAPPED = [0, 1, 3, 2, 4]  # ethane for ethylene
# Two runs of china-2321 have those columns exchanged. Their rows that recur elsewhere match only when swapped back,
# and their arcs and hot faults hold more ethane than ethylene, which no other run's do.
SWAPPED_ROWS = [*range(107), *range(1223, 1645)]
# This run also has D1 and D2 exchanged: of its 26 discharges that recur elsewhere, 21 bear the other label there.
RELABELLED_ROWS = range(1496, 1645)

TC10 = "iec-tc10"
SOURCES = {f"{TC10}.csv": "label", "li-2019.csv": "Type", "china-355.xlsx": "故障类型", "china-2321.xlsx": "故障类型"}
LABELS = {
    "正常": NORMAL,
    "局部放电": "PD",
    "低能放电": "D1",
    "高能放电": "D2",
    "低温过热": "T1",
    "中温过热": "T2",
    "中低温过热": MILD_THERMAL,
    "高温过热": "T3",
    "Partial discharge": "PD",
    "Spark discharge": "D1",
    "Arc discharge": "D2",
    "Low-temperature overheating": "T1",
    "Middle-temperature overheating": "T2",
    "Low/Middle-temperature overheating": MILD_THERMAL,
    "High-temperature overheating": "T3",
}
MISSCANNED = str.maketrans("屮溫髙", "中温高")


def _first_sheet(path: Path) -> pd.DataFrame:
    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    return pd.DataFrame([[None if cell == "" else cell for cell in row] for row in rows], columns=header)


def _read(path: Path, label: str) -> pd.DataFrame:
    table = pd.read_csv(path) if path.suffix == ".csv" else _first_sheet(path)
    # Below detection, TC 10 leaves a gas blank and one other row writes -1.
    gases = table[[gas.upper() for gas in FAULT_GASES]].astype(float).fillna(0).clip(lower=0).rename(columns=str.lower)
    return gases.assign(label=table[label].str.translate(MISSCANNED).replace(LABELS), source=path.stem, row=table.index)


def read_rows(data: Path) -> pd.DataFrame:
    """Every row as published, with `case` shared by the copies of one case and `tc10` set on the TC 10 cases."""
    folder = data / "dga-cases"
    rows = pd.concat([_read(folder / name, label) for name, label in SOURCES.items()], ignore_index=True)
    rows["case"] = group_copies(ppm_of(rows))
    rows["tc10"] = rows.case.isin(rows.case[rows.source == TC10])
    return rows


def ppm_of(rows: pd.DataFrame) -> Floats:
    """One row for each case, in the order of `FAULT_GASES`."""
    return rows[list(FAULT_GASES)].to_numpy(copy=True)


def five_classes(labels: Iterable[str]) -> NDArray[np.str_]:
    """The labels with T1 and T2 merged, since some sources do not tell them apart."""
    return np.array([MILD_THERMAL if label in ("T1", "T2") else label for label in labels])


def _agreeing(first: Floats, second: Floats, slack: float = 0.0) -> NDArray[np.int_]:
    """For each pair of rows, how many gases agree."""
    agree = [
        np.abs(a[:, None] - b) <= SAME_WITHIN * np.maximum(a[:, None], b) + slack
        for a, b in zip(first.T, second.T, strict=True)
    ]
    return np.sum(agree, axis=0, dtype=np.int8)


def group_copies(ppm: Floats) -> NDArray[np.int32]:
    """A number for each row, shared by its copies.

    Copies agree in four gases of five, or in all five shares, since some were reprinted as percentages. Either may
    hold only with ethane and ethylene exchanged.
    """
    shares = ppm / ppm.sum(axis=1, keepdims=True)
    alike = np.zeros((len(ppm), len(ppm)), bool)
    for order in (slice(None), SWAPPED):
        alike |= _agreeing(ppm, ppm[:, order]) >= 4
        alike |= _agreeing(shares, shares[:, order], slack=1e-4) == 5
    return connected_components(alike, directed=False)[1]


def distinct_cases(rows: pd.DataFrame, repair: bool = True) -> pd.DataFrame:
    """One row for each case: its most trustworthy copy among those that bear its commonest label."""
    compiled = rows.source == "china-2321"
    rows = rows.assign(
        swapped=compiled & rows.row.isin(SWAPPED_ROWS),
        relabelled=compiled & rows.row.isin(RELABELLED_ROWS),
        percentages=np.isclose(ppm_of(rows).sum(axis=1), 100, atol=0.05),
        merged=rows.label == MILD_THERMAL,
        reprint=rows.source != TC10,
    )
    if repair:
        rows.loc[rows.relabelled, "label"] = rows.label[rows.relabelled].map({"D1": "D2", "D2": "D1"})
        rows.loc[rows.swapped, list(FAULT_GASES)] = ppm_of(rows[rows.swapped])[:, SWAPPED]
    rows["coarse"] = five_classes(rows.label)
    rows["dissent"] = -rows.groupby(["case", "coarse"]).case.transform("size")
    best_first = rows.sort_values(["reprint", "dissent", "percentages", "swapped", "merged"], kind="stable")
    return best_first.drop_duplicates("case").sort_index().reset_index(drop=True)
