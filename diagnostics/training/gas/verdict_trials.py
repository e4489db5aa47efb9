"""Measures the verdict on cases that it was not trained on, beside the classical methods."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from diagnostics.gas.laboratory import assess
from diagnostics.gas.methods import METHODS
from diagnostics.gas.sample import FAULT_GASES, FAULTS, LABORATORY_ERROR, GasSample
from diagnostics.gas.verdict import Network, shipped
from diagnostics.series import Floats
from diagnostics.training.gas.cases import NORMAL, distinct_cases, five_classes, ppm_of
from diagnostics.training.gas.fit import fit_network
from diagnostics.unit import Unit

FOLDS = 5
BASELINES = ("triangle_1", "pentagon_1", "iec_60599", "rogers", "three_ratio")
NAMING = ("verdict", "confidence", "verdict, after the gate", "family")
CONFIDENCE_BINS = (0, 0.5, 0.7, 0.9, 1)
CLASS_OF = five_classes(FAULTS)


def cross_validate(cases: pd.DataFrame) -> dict[int, Network]:
    """For each case, a network that has seen no copy of it: the shipped one for TC 10, and a fold's for the rest."""
    networks = dict.fromkeys(cases.case[cases.tc10], shipped())
    others = cases[~cases.tc10]
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(others, others.coarse):
        networks |= dict.fromkeys(others.case.iloc[test], fit_network(others.iloc[train]))
    return networks


def leave_sources_out(cases: pd.DataFrame) -> dict[int, Network]:
    """For each case outside TC 10, a network trained only on the cases taken from other sources."""
    others = cases[~cases.tc10]
    networks: dict[int, Network] = {}
    for source, held_out in others.groupby("source"):
        networks |= dict.fromkeys(held_out.case, fit_network(others[others.source != source]))
    return networks


def judge(
    cases: pd.DataFrame, networks: dict[int, Network], read: Callable[[Floats], Floats] = np.copy
) -> pd.DataFrame:
    """Each case through the product's own assessment, as one sample of an otherwise unknown unit."""
    results = []
    for case, truth, row in zip(cases.case, five_classes(cases.label), read(ppm_of(cases)).tolist(), strict=True):
        sample = GasSample({gas: ppm for gas, ppm in zip(FAULT_GASES, row, strict=True) if not np.isnan(ppm)})
        assessment = assess(Unit("oil"), [sample], networks[case])
        probabilities = np.array(list(assessment.probabilities.values()))
        named = CLASS_OF[probabilities.argmax()]
        result = {
            "verdict": named == truth,
            "verdict, after the gate": named == truth and assessment.concern,
            "family": named.startswith("T") == truth.startswith("T"),
            "confidence": probabilities[named == CLASS_OF].sum(),
            "any fault named": assessment.concern,
            "alert": assessment.severity in ("warning", "critical"),
            "IEEE status 2 or 3": assessment.status != 1,
            "IEEE status 3": assessment.status == 3,
        }
        if len(sample.ppm) == len(FAULT_GASES):
            answers = five_classes(METHODS[key].answer(sample.for_ratios()) for key in BASELINES)
            result |= dict(zip(BASELINES, answers == truth, strict=True))
        results.append(result)
    return pd.DataFrame(results, index=cases.index)


def shares(sets: dict[str, pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """For each set of judged cases, its size and the mean of each column in per cent."""
    rows = {
        name: {"cases": len(found), **(100 * found.reindex(columns=columns).mean())} for name, found in sets.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").round(1)


def calibration(found: pd.DataFrame) -> pd.DataFrame:
    """The probability stated against the share that was right, by band of confidence."""
    bins = found.groupby(pd.cut(found.confidence.clip(upper=1), CONFIDENCE_BINS), observed=True)
    table = bins.agg(cases=("verdict", "size"), stated=("confidence", "mean"), right=("verdict", "mean"))
    error = np.average(abs(table.stated - table.right), weights=table.cases)
    return table.round(3).rename_axis(f"expected calibration error {error:.3f}")


def _noisy(ppm: Floats) -> Floats:
    return ppm * np.random.default_rng(0).uniform(1 - LABORATORY_ERROR, 1 + LABORATORY_ERROR, ppm.shape)


def _one_missing(ppm: Floats) -> Floats:
    missing = np.random.default_rng(0).integers(len(FAULT_GASES), size=(len(ppm), 1))
    return np.where(missing == np.arange(len(FAULT_GASES)), np.nan, ppm)


def report(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables by title. It fits a network for each fold and for each source left out."""
    cases, published = distinct_cases(rows), distinct_cases(rows, repair=False)
    networks = cross_validate(cases)
    tc10, others = cases[cases.tc10], cases[~cases.tc10 & (cases.label != NORMAL)]
    strangers = leave_sources_out(cases)
    found, new = judge(cases, networks), judge(others, strangers)
    naming = {
        "each source left out of training": new,
        **{f"  from {source}": new.loc[part.index] for source, part in others.groupby("source")},
        "  labelled PD": new.loc[others.index[others.label == "PD"]],
        "  rows that needed no repair": new.loc[others.index[~others.swapped]],
        "  as published, unrepaired": judge(published[published.case.isin(others.case)], strangers),
        "  each gas off by up to 15 %": judge(others, strangers, _noisy),
        "  one gas missing": judge(others, strangers, _one_missing),
        "the same cases, cross-validated": found.loc[others.index],
        "TC 10": found.loc[tc10.index],
        "  blanks read as not measured": judge(tc10, networks, lambda ppm: np.where(ppm > 0, ppm, np.nan)),
    }
    gate = {
        "normal cases": found[cases.label == NORMAL],
        "normal rows, with repeats": judge(rows[rows.label == NORMAL], networks),
        "faults outside TC 10": found.loc[others.index],
        "TC 10": found.loc[tc10.index],
    }
    return {
        "Fault named rightly, five classes, %": shares(naming, [*NAMING, *BASELINES]),
        "Is there a fault? %": shares(gate, ["any fault named", "alert", "IEEE status 2 or 3", "IEEE status 3"]),
        "Calibration with each source left out": calibration(new),
        "Calibration on TC 10": calibration(found.loc[tc10.index]),
    }
