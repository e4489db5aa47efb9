"""Evaluates the fault ranking. Its parameters are stated in `diagnostics.bayes.parameters`, so nothing is trained."""

from collections import Counter
from pathlib import Path

import numpy as np

from diagnostics.bayes.diagnosis import Diagnosis, diagnose
from diagnostics.bayes.learning import Case, learn
from diagnostics.bayes.network import Network
from diagnostics.bayes.parameters import FLEET, PAPER, Parameters
from diagnostics.gas.sample import FAULT_GASES
from diagnostics.reports.codes import FAULTS, SYMPTOMS
from diagnostics.reports.history import History
from diagnostics.reports.limits import Overrides
from diagnostics.reports.quantities import Report
from diagnostics.unit import Unit

# Tables 7 to 12 of the paper: a 20 MVA, 110 kV traction transformer. Its core reading is 14 MΩ there, 140 in the text.
WORKED_UNIT = Unit("oil", rated_mva=20, voltage_kv=110)
WORKED_CASE: dict[str, float] = {
    **{"h2": 150, "ch4": 44.2, "c2h6": 16.2, "c2h4": 47, "c2h2": 8.5, "breakdown_voltage": 57.15, "test_temp": 23.2},
    **{"resistance_hv_a": 1.187, "resistance_hv_b": 1.189, "resistance_hv_c": 1.194},
    **{"resistance_lv_a": 0.1188, "resistance_lv_b": 0.1196, "resistance_lv_c": 0.1195},
    **{"insulation_15s_hv": 4540, "insulation_60s_hv": 7250, "insulation_15s_lv": 3360, "insulation_60s_lv": 5250},
    **{"tan_delta_hv": 10.92, "tan_delta_lv": 0.81},
    **{"leakage_current_hv": 150, "leakage_voltage_hv": 40, "leakage_current_lv": 5, "leakage_voltage_lv": 20},
}
# Where the paper's limits for that unit differ from the defaults.
PAPER_LIMITS: Overrides = {
    ("tan_delta", 2): (3, 6),
    ("breakdown_voltage", 2): (35, 30),
    ("core_insulation", 2): (20, 2),
}

DISCHARGES, OVERHEATING = ("d4", "d7", "d9"), ("d1", "d8", "d10")


def train(data: Path) -> None:
    """Says that there is nothing to fit."""
    print("The Bayesian network has no weights to train. `learn_links` updates it from a fleet's own inspections.")


def evaluate(data: Path) -> None:
    """Prints the paper's worked case, the error of learned links and, if `data` has them, the public gas cases."""
    networks = {"paper": Network(PAPER), "defaults": Network(FLEET)}
    _worked_case(networks)
    _learning()
    if (data / "dga-cases").exists():
        _gas_cases(networks, data)


def judge(network: Network, values: dict[str, float], limits: Overrides | None = None) -> Diagnosis:
    """The ranking of the paper's unit after one report, whose values are in the units of `FIELDS`."""
    return diagnose(network, WORKED_UNIT, History(WORKED_UNIT, [Report(0, values)], limits=limits).standing())


def sample_cases(truth: Parameters, count: int, seed: int) -> list[Case]:
    """Inspections of faulty units: one fault, or two in a fifth of cases, with four tests in five done beforehand."""
    random = np.random.default_rng(seed)
    cases = []
    for _ in range(count):
        faults = frozenset(random.choice(list(FAULTS), 1 + (random.random() < 0.2), replace=False).tolist())
        symptoms = {}
        for symptom in SYMPTOMS:
            normal = (1 - truth.leaks[symptom]) * np.prod([1 - truth.links[symptom].get(d, 0) for d in faults])
            if random.random() < 0.8:
                symptoms[symptom] = bool(random.random() > normal)
        cases.append(Case(faults, symptoms))
    return cases


def _worked_case(networks: dict[str, Network]) -> None:
    print(f"{'Posteriors':34}{'none':>7}", *(f"{fault:>6}" for fault in FAULTS))
    for name, network in networks.items():
        limits = PAPER_LIMITS if name == "paper" else None
        rows = {"untested": {}, "worked case, core 140 MΩ": WORKED_CASE | {"core_insulation": 140}}
        if name != "paper":
            rows["worked case, core 14 MΩ"] = WORKED_CASE | {"core_insulation": 14}
        for label, values in rows.items():
            diagnosis = judge(network, values, limits)
            chances = {fault.code: fault.probability for fault in diagnosis.faults}
            print(f"{f'{name}, {label}':34}{diagnosis.no_fault:7.4f}", *(f"{chances[d]:6.4f}" for d in FAULTS))


def _learning() -> None:
    random = np.random.default_rng(0)
    links = {m: {d: random.uniform(0.1, 0.95) for d in FLEET.links[m]} for m in SYMPTOMS}
    truth = FLEET.with_links(links)
    print("\nLearning from simulated cases, with every true link drawn at random: mean error of the links")
    for count in (0, 100, 1000, 10_000):
        learned = {(rule.symptom, rule.fault): rule.link for rule in learn(sample_cases(truth, count, seed=1))}
        errors = [abs(learned.get((m, d), FLEET.links[m][d]) - p) for m in links for d, p in links[m].items()]
        invented = sum(fault not in links[symptom] for symptom, fault in learned)
        print(f"{count:>7,} cases  {np.mean(errors):.3f}  false links: {invented}")


def _gas_cases(networks: dict[str, Network], data: Path) -> None:
    from diagnostics.training.gas.cases import NORMAL, distinct_cases, read_rows

    cases = distinct_cases(read_rows(data))
    print("\nPublic gas cases, each as a lone report. The gas verdict was fitted on those outside TC 10.")
    print(f"{'':28}{'cases':>6}{'alert':>7}{'watch':>7}{'critical':>9}{'no fault < 50 %':>17}{'first fault fits':>18}")
    groups = {
        "normal": cases[cases.label == NORMAL],
        "faulty, TC 10": cases[cases.tc10 & (cases.label != NORMAL)],
        "faulty, others": cases[~cases.tc10 & (cases.label != NORMAL)],
    }
    for name, network in networks.items():
        for group, rows in groups.items():
            counts: Counter[str] = Counter()
            for label, ppm in zip(rows.label, rows[list(FAULT_GASES)].to_numpy().tolist(), strict=True):
                diagnosis = judge(network, dict(zip(FAULT_GASES, ppm, strict=True)))
                counts["alert"] += diagnosis.severity in ("warning", "critical")
                counts["critical"] += diagnosis.severity == "critical"
                counts["watch"] += diagnosis.severity == "info"
                counts["likely"] += diagnosis.no_fault < 0.5
                counts["fits"] += diagnosis.faults[0].code in (OVERHEATING if label[0] == "T" else DISCHARGES)
            shares = (f"{counts[name] / len(rows):.1%}" for name in ("alert", "watch", "critical", "likely", "fits"))
            alert, watch, critical, likely, fits = shares
            fits = "" if group == "normal" else fits
            print(f"{f'{name}, {group}':28}{len(rows):6}{alert:>7}{watch:>7}{critical:>9}{likely:>17}{fits:>18}")
