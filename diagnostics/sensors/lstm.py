"""The paper's recovery network, an LSTM of 12 units that first reads 24 steps. It is trained in torch and run here."""

from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from diagnostics.series import DAY, MINUTE, Floats, Mask

STEPS, UNITS, INPUTS = 24, 12, 9
WEIGHTS = Path(__file__).with_name("lstm.safetensors")


def inputs(
    residual: Floats,
    known: Mask,
    usual: Floats,
    elapsed: Floats,
    lost_for: Floats,
    moved: Floats,
    change: Floats,
    helped: Mask,
) -> Floats:
    """One row for each step, in terms that carry over between units.

    `residual` is what the unit's own regression misses where the reading is `known`, and `usual` is its mean over
    the last days, both in standard deviations. `moved` is how far that regression is from its value at the last
    known reading, and `change` how far it moved in this step, in K. `helped` says that other sensors feed it.
    """
    columns = (
        np.where(known, np.clip(residual, -5, 5), 0),
        known,
        np.clip(usual, -5, 5),
        np.log10(np.clip(elapsed / (10 * MINUTE), 1e-3, 100)),
        np.log10(1 + np.minimum(lost_for, 2 * DAY) / (10 * MINUTE)),
        np.tanh(moved / 30),
        np.tanh(np.abs(moved) / 15),
        np.tanh(np.abs(change) / 5),
        helped,
    )
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


@cache
def _weights() -> dict[str, Floats]:
    return {name: values.astype(float) for name, values in load_file(WEIGHTS).items()}


def run(steps: Floats, memory: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and spread of the residual at each step, and the memory (hidden and cell state) after the last."""
    weights = _weights()
    fed = steps @ weights["lstm.weight_ih_l0"].T + weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
    recurrent, (hidden, cell) = weights["lstm.weight_hh_l0"], memory
    outputs = np.empty((len(steps), UNITS))
    for step, drive in enumerate(fed):
        gates = drive + recurrent @ hidden
        admit, forget, _, emit = (0.5 + 0.5 * np.tanh(gates / 2)).reshape(4, UNITS)  # torch's order of gates
        cell = forget * cell + admit * np.tanh(gates[2 * UNITS : 3 * UNITS])
        outputs[step] = hidden = emit * np.tanh(cell)
    mean, log_spread = (outputs @ weights["head.weight"].T + weights["head.bias"]).T
    return mean, np.exp(log_spread), np.array([hidden, cell])
