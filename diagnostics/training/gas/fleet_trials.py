"""Measures how many units the laboratory rules put in alert: in a simulated fleet, and in a real one."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from diagnostics.bayes.diagnosis import diagnose
from diagnostics.bayes.findings import conclude
from diagnostics.bayes.network import network_for
from diagnostics.bayes.parameters import FLEET
from diagnostics.condition.assessment import worst
from diagnostics.findings import Severity
from diagnostics.gas.sample import GASES, JUDGED_GASES, GasSample
from diagnostics.reports.history import History
from diagnostics.reports.quantities import Report
from diagnostics.series import YEAR
from diagnostics.simulation.laboratory import START, SampledUnit, simulate_fleet
from diagnostics.unit import Unit

# Choose constants on the first only.
SEEDS = {"tuning": 1, "scoring": 2}
UNITS = 2000
MONTERO_COLUMNS = (
    *("Hydrogen", "Methane", "Ethane", "Ethylene", "Acetylene"),
    *("Carbon Monoxide", "Carbon Dioxide", "Oxygen", "Nitrogen"),
)


def severity_of(unit: Unit, samples: Sequence[GasSample]) -> Severity | None:
    """That of the gravest finding that a user has, once these samples are in."""
    reports = [Report(s.time or 0, s.ppm, dict.fromkeys(s.below, "<"), id=key) for key, s in enumerate(samples, 1)]
    history = History(unit, reports)
    results = history.standing()
    conclusions = conclude(history, results, diagnose(network_for(FLEET), unit, results), reports[-1].time)
    return worst(conclusion.finding.severity for conclusion in conclusions)


def is_in_alert(unit: Unit, samples: Sequence[GasSample]) -> bool:
    """Whether these samples, oldest first, leave a warning or a critical finding."""
    return severity_of(unit, samples) in ("warning", "critical")


def healthy_in_alert(fleet: Sequence[SampledUnit]) -> float:
    """The percentage in alert after their last sample."""
    return 100 * float(np.mean([is_in_alert(each.unit, each.samples) for each in fleet]))


def faults_in_alert(fleet: Sequence[SampledUnit], sample: int) -> float:
    """The percentage that have alerted by the first or second sample that shows them, of those that have two."""
    alerted = [
        any(is_in_alert(each.unit, each.samples[: each.shows_from + 1 + later]) for later in range(sample))
        for each in fleet
        if each.shows_from is not None and each.shows_from + 1 < len(each.samples)
    ]
    return 100 * float(np.mean(alerted))


def faults_still_in_alert(fleet: Sequence[SampledUnit]) -> float:
    """The percentage in alert after their last sample, which may be decades after the fault began."""
    return healthy_in_alert([each for each in fleet if each.shows_from is not None])


def scatter(fleet: Sequence[SampledUnit]) -> pd.DataFrame:
    """The factor by which each gas changes between samples, with a gas under 1 ppm counted as 1."""
    steps = [
        [max(later.ppm[gas], 1) / max(earlier.ppm[gas], 1) for gas in JUDGED_GASES]
        for each in fleet
        for earlier, later in pairwise(each.samples)
    ]
    factors = np.quantile(np.exp(np.abs(np.log(steps))), [0.5, 0.9], axis=0)
    table = pd.DataFrame(factors, index=["median", "one in ten"], columns=list(JUDGED_GASES))
    traces = np.mean([sample.ppm["c2h2"] >= 1 for each in fleet for sample in each.samples])
    return table.round(2).rename_axis(f"{100 * traces:.0f} % of samples hold acetylene")


def read_montero(data: Path) -> list[SampledUnit]:
    """The units' reports without repeats. They have no dates, so they are taken as yearly, in their numbered order."""
    table = pd.read_csv(data / "oil-montero" / "reports.csv", sep=";", encoding="latin-1", dtype=str)
    gases = table[list(MONTERO_COLUMNS)].apply(pd.to_numeric, errors="coerce").set_axis(list(GASES), axis=1)
    rows = gases.assign(unit=table["Transformer"].str.strip().replace("", None))
    rows = rows.dropna(subset="unit").dropna(subset=list(JUDGED_GASES), how="all").drop_duplicates()
    return [
        SampledUnit(
            Unit("oil"),
            [
                GasSample({str(gas): float(ppm) for gas, ppm in row.dropna().items()}, START + year * YEAR)
                for year, (_, row) in enumerate(reports[list(GASES)].iterrows())
            ],
        )
        for _, reports in rows.groupby("unit")
    ]


def simulated(seed: int, count: int = UNITS) -> dict[str, float]:
    """The percentages in alert among `count` healthy simulated units, and as many faulty ones."""
    healthy, faulty = (simulate_fleet(count, seed, faulty) for faulty in (False, True))
    return {
        "healthy in alert": healthy_in_alert(healthy),
        "faults by the first sample": faults_in_alert(faulty, 1),
        "by the second": faults_in_alert(faulty, 2),
        "at the last": faults_still_in_alert(faulty),
    }


def report(data: Path) -> dict[str, pd.DataFrame]:
    """The tables by title: the simulator's scatter, the simulated fleets, and the real one."""
    real = read_montero(data)
    ends = pd.Series([severity_of(each.unit, each.samples) or "normal" for each in real])
    return {
        "Simulated scatter": scatter(simulate_fleet(UNITS, SEEDS["scoring"], faulty=False)),
        "Simulated fleet, %": pd.DataFrame({name: simulated(seed) for name, seed in SEEDS.items()}).T.round(1),
        f"Montero's {len(real)} units after their last report, %": (100 * ends.value_counts(normalize=True))
        .round(1)
        .to_frame(),
    }
