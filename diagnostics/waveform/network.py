"""The dual-channel network: a plain perceptron and one behind an attention layer, their outputs weighted.

The forward pass is written once, over an array module: numpy to diagnose, and torch to train.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from diagnostics.series import Floats
from diagnostics.waveform.classes import TURNS, renaming
from diagnostics.waveform.features import rolled

WEIGHTS = Path(__file__).with_name("network.safetensors")
CAUSE_WEIGHTS = Path(__file__).with_name("differential") / "network.safetensors"
MODEL = "gwo-mlp-attention/3"
CHANNELS = ("plain", "attended")


@cache
def shipped(path: Path = WEIGHTS) -> dict[str, np.ndarray]:
    """The weights that name a fault or, from `CAUSE_WEIGHTS`, those that weigh the differential quantities."""
    return load_file(path)


def scores(weights: Mapping[str, Any], rows: Any, xp: ModuleType = np) -> Any:
    """A score for each state. Weights that hold only one channel run that channel alone."""
    rows = (rows - weights["mean"]) / weights["spread"]
    outputs = []
    if "plain.0.weight" in weights:
        outputs.append(_perceptron(weights, "plain", rows))
    if "attended.0.weight" in weights:
        focus = xp.tanh(rows @ weights["attention.weight"] + weights["attention.bias"]) @ weights["attention.context"]
        outputs.append(_perceptron(weights, "attended", rows * softmax(focus, xp) * rows.shape[1]))
    return sum(weights["share"][channel] * output for channel, output in enumerate(outputs))


def probabilities(weights: Mapping[str, np.ndarray], rows: Floats) -> Floats:
    """Averaged over the three ways to name the phases, so that turning the phases turns the answer exactly."""
    views = [scores(weights, rolled(rows, turn))[:, renaming(phases)] for turn, phases in enumerate(TURNS)]
    return np.mean([softmax(view, np) for view in views], axis=0)


def _perceptron(weights: Mapping[str, Any], channel: str, rows: Any) -> Any:
    layer = 0
    while f"{channel}.{layer}.weight" in weights:
        rows = rows.clip(min=0) if layer else rows
        rows = rows @ weights[f"{channel}.{layer}.weight"] + weights[f"{channel}.{layer}.bias"]
        layer += 1
    return rows


def softmax(rows: Any, xp: ModuleType = np) -> Any:
    """Each row of scores as probabilities."""
    raised = xp.exp(rows - xp.amax(rows, axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)
