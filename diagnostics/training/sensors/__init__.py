"""Sensor validation, recovery and the decision between sensor and transformer."""

from pathlib import Path


def train(data: Path) -> None:
    """The LSTM learns from simulation alone, so `data` is not read."""
    from diagnostics.training.sensors import network

    network.train()


def evaluate(data: Path) -> None:
    """Prints the figures, from the field data in that folder."""
    from diagnostics.training.sensors import evaluation

    evaluation.report(data)
