"""Training and evaluation of PT-TNNet. Neither trains on field data."""

from pathlib import Path

# Seeds of simulated units. Settings were chosen on others again, from 500,000.
TRAINING_UNITS = range(9000)
TEST_UNITS = range(1_000_000, 1_002_000)
WINDOWS = 3  # of each fault on each unit


def train(data: Path) -> None:
    from diagnostics.training.thermal.cases import simulate_cases
    from diagnostics.training.thermal.fit import fit, save

    save(fit(simulate_cases(TRAINING_UNITS, WINDOWS)))


def evaluate(data: Path) -> None:
    from diagnostics.training.thermal import field_trials, trials, worked_examples
    from diagnostics.training.thermal.cases import simulate_cases

    worked_examples.report()
    field_trials.report(data)
    models = trials.contenders(simulate_cases(TRAINING_UNITS, WINDOWS))
    trials.report_naming(models, simulate_cases(TEST_UNITS, WINDOWS))
    trials.report_watching(models, TEST_UNITS[:400])
