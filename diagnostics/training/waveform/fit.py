"""Fitting the dual-channel network."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import torch

from diagnostics.waveform.classes import STATES, TURNS, renaming
from diagnostics.waveform.features import rolled
from diagnostics.waveform.network import scores

Weights: TypeAlias = dict[str, np.ndarray]

_LEARNING_RATE, _REFINING_RATE = 6e-3, 4e-4
_BATCH = 256
_ATTENTION_WIDTH = 32


@dataclass(frozen=True)
class Shape:
    """The widths of each channel's hidden layers. None leaves the channel out."""

    plain: tuple[int, ...] | None
    attended: tuple[int, ...] | None


def fit(rows: np.ndarray, labels: np.ndarray, start: Shape | Weights, steps: int) -> Weights:
    """The network that names a fault. It is shown each window under all three namings of the phases."""
    turned = np.concatenate([rolled(rows, turn) for turn in range(3)])
    renamed = np.concatenate([np.array(renaming(phases))[labels] for phases in TURNS])
    return fit_network(turned, renamed, len(STATES), start, steps)


def fit_network(
    rows: np.ndarray,
    labels: np.ndarray,
    outputs: int,
    start: Shape | Weights,
    steps: int,
    *,
    noise: float = 0.08,
) -> Weights:
    """From random weights of a shape or, more gently, on from weights that were fitted before."""
    torch.manual_seed(0)
    inputs, targets = torch.from_numpy(rows), torch.from_numpy(labels)
    if isinstance(start, Shape):
        fixed = {"mean": inputs.mean(dim=0), "spread": inputs.std(dim=0) + 0.05}
        learned, rate = _initial(start, rows.shape[1], outputs), _LEARNING_RATE
    else:
        learned, rate = {name: torch.tensor(part, requires_grad=True) for name, part in start.items()}, _REFINING_RATE
        fixed = {name: learned.pop(name).detach() for name in ("mean", "spread")}
    optimiser = torch.optim.AdamW(learned.values(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.15)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (_BATCH,))
        # Noise and soft targets keep the network from leaning on details that only a simulation has.
        noisy = inputs[batch] + noise * fixed["spread"] * torch.randn(_BATCH, rows.shape[1])
        loss = torch.nn.functional.cross_entropy(
            scores(fixed | learned, noisy, torch), targets[batch], label_smoothing=0.01
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return {name: tensor.detach().numpy() for name, tensor in (fixed | learned).items()}


def _initial(shape: Shape, inputs: int, outputs: int) -> dict[str, torch.Tensor]:
    weights = {}

    def add_layer(name: str, fan_in: int, fan_out: int) -> None:
        weights[f"{name}.weight"] = torch.randn(fan_in, fan_out) / fan_in**0.5
        weights[f"{name}.bias"] = torch.zeros(fan_out)

    channels = {name: widths for name, widths in vars(shape).items() if widths is not None}
    for name, widths in channels.items():
        for layer, sizes in enumerate(pairwise((inputs, *widths, outputs))):
            add_layer(f"{name}.{layer}", *sizes)
    if shape.attended is not None:
        add_layer("attention", inputs, _ATTENTION_WIDTH)
        weights["attention.context"] = torch.zeros(_ATTENTION_WIDTH, inputs)
    weights["share"] = torch.full((len(channels),), 1 / len(channels))
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}
