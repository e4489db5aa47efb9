"""Training and evaluating the network that places a fault inside or outside a transformer, on simulation alone."""

from pathlib import Path

LAYERS, STEPS = (96, 48), 6_000
NOISE = 0.3  # of each feature's spread. Less lets the network learn its records by heart


def train(data: Path) -> None:
    """Simulates the transformers, and fits the network to their episodes."""
    import numpy as np
    from safetensors.numpy import save_file

    from diagnostics.training.differential import cases
    from diagnostics.training.waveform.fit import Shape, fit_network
    from diagnostics.waveform.classes import CAUSES
    from diagnostics.waveform.network import CAUSE_WEIGHTS

    batches = []
    for seed in cases.BATCHES:
        batches.append(cases.training_rows(seed))
        print(f"Simulated {cases.BATCH * len(batches):,} of {cases.BATCH * len(cases.BATCHES):,} transformers.")
    rows, labels = map(np.concatenate, zip(*batches, strict=True))
    save_file(fit_network(rows, labels, len(CAUSES), Shape(LAYERS, LAYERS), STEPS, noise=NOISE), CAUSE_WEIGHTS)


def evaluate(data: Path) -> None:
    """Prints its accuracy beside a plain relay's."""
    from diagnostics.training.differential import evaluation

    evaluation.report()
