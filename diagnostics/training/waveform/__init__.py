"""Training and evaluating the waveform network. Both use simulation alone, so neither reads the field data."""

from pathlib import Path

RECORDS = 40_000
STEPS = 12_000


def train(data: Path) -> None:
    import numpy as np
    from safetensors.numpy import save_file

    from diagnostics.training.waveform import search
    from diagnostics.training.waveform.cases import training_rows
    from diagnostics.training.waveform.fit import fit
    from diagnostics.waveform.network import WEIGHTS

    rows, labels = training_rows(RECORDS, seed=0)
    print(f"Simulated {RECORDS:,} records, which gave {len(rows):,} windows.")
    loss, position = search.grey_wolf(search.validation_loss(rows, labels), np.random.default_rng(0))
    shape = search.shape_at(position)
    print(
        f"The grey wolves chose hidden layers {shape.plain} and, behind attention, {shape.attended}: loss {loss:.4f}."
    )
    save_file(fit(rows, labels, shape, STEPS), WEIGHTS)


def evaluate(data: Path) -> None:
    from diagnostics.training.waveform.evaluation import report

    report()
