"""Rebuilds the gas verdict, and measures it, the laboratory rules and the online monitor's."""

from pathlib import Path

from safetensors.numpy import save_file

from diagnostics.gas.verdict import WEIGHTS
from diagnostics.training.gas import fleet_trials, monitor_trials
from diagnostics.training.gas.cases import distinct_cases, read_rows
from diagnostics.training.gas.monitor_files import read_monitors


def train(data: Path) -> None:
    """Leaves out TC 10 and all its copies, so that it stays a fair test of the shipped network."""
    from diagnostics.training.gas.fit import fit_network

    cases = distinct_cases(read_rows(data))
    save_file(dict(fit_network(cases[~cases.tc10]).weights), WEIGHTS)


def evaluate(data: Path) -> None:
    """Prints every table on gases in docs/validation.md, from the public records in `data`."""
    from diagnostics.training.gas import verdict_trials

    tables = fleet_trials.report(data) | monitor_trials.report(read_monitors(data))
    for title, table in (tables | verdict_trials.report(read_rows(data))).items():
        print(f"{title}\n{table.to_string()}\n")
