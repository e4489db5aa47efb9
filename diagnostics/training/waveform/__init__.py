"""Training and evaluating the network that names faults, on simulation alone."""

from pathlib import Path

RECORDS, STEPS = 40_000, 12_000  # of feeders, from which the network that names faults learns first
REPLAYED, REFINING_STEPS = 16_000, 1_500  # windows of the same, shown again beside the transformers' records
BATCH = 3_000  # transformers for each seed
SOFT_SHARES = {10: 0.0, 11: 0.0, 12: 0.0, 13: 1.0, 14: 1.0, 15: 1.0}  # by seed: sharp and gradual saturation


def train(data: Path) -> None:
    """Sizes the network and fits it on feeders, then refines it on transformers."""
    import numpy as np
    from safetensors.numpy import save_file

    from diagnostics.training.waveform import cases, search, transformers
    from diagnostics.training.waveform.fit import fit
    from diagnostics.waveform.network import WEIGHTS

    rows, labels = cases.training_rows(RECORDS, seed=0)
    print(f"Simulated {RECORDS:,} feeder records, which gave {len(rows):,} windows.")
    loss, position = search.grey_wolf(search.validation_loss(rows, labels), np.random.default_rng(0))
    shape = search.shape_at(position)
    print(
        f"The grey wolves chose hidden layers {shape.plain} and, behind attention, {shape.attended}: loss {loss:.4f}."
    )
    weights = fit(rows, labels, shape, STEPS)

    states = [transformers.training_rows(BATCH, *batch) for batch in SOFT_SHARES.items()]
    print(f"Simulated {BATCH * len(SOFT_SHARES):,} transformer records.")
    rows, labels = map(np.concatenate, zip((rows[:REPLAYED], labels[:REPLAYED]), *states, strict=True))
    save_file(fit(rows, labels, weights, REFINING_STEPS), WEIGHTS)


def evaluate(data: Path) -> None:
    """Prints its accuracy beside the baselines."""
    from diagnostics.training.waveform import evaluation

    evaluation.report()
