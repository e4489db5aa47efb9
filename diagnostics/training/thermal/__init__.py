"""Trains PT-TNNet, on simulation alone, and evaluates it and the thermal models."""

from pathlib import Path


def train(data: Path) -> None:
    """Rebuilds PT-TNNet's weights, from simulation alone."""
    from diagnostics.training.thermal.cases import training_cases
    from diagnostics.training.thermal.fit import fit, save

    save(fit(training_cases()))


def evaluate(data: Path) -> None:
    """Prints the figures. `data` is the folder of public field data."""
    from diagnostics.training.thermal import (
        cases,
        field_trials,
        headroom_trial,
        prediction_trial,
        trials,
        worked_examples,
    )

    worked_examples.report()
    prediction_trial.report(data)
    headroom_trial.report()
    field_trials.report(data)
    models = trials.contenders(cases.training_cases())
    trials.report_naming(models, cases.simulate_cases(cases.TEST_UNITS, cases.WINDOWS))
    trials.report_watching(models, cases.TEST_UNITS[:400])
