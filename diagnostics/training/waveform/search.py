"""Sizing the network with the grey wolf optimiser (Mirjalili, Mirjalili and Lewis, 2014)."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from diagnostics.series import Floats
from diagnostics.training.waveform.fit import Shape, fit
from diagnostics.waveform.network import probabilities

Fitness: TypeAlias = Callable[[Floats], float]  # of a point in the unit cube; lower is better

WOLVES, ROUNDS = 6, 8
DEEPEST, NARROWEST, WIDEST = 3, 16, 192
DIMENSIONS = 2 * (1 + DEEPEST)  # for each channel, its depth and the width of each possible layer
_TRIAL_STEPS = 200
_COST_PER_WEIGHT = 1e-7  # between networks that do equally well, the smaller wins


def grey_wolf(fitness: Fitness, rng: Generator, dimensions: int = DIMENSIONS) -> tuple[float, Floats]:
    """The best fitness and position after `WOLVES * ROUNDS` trials."""
    pack = rng.random((WOLVES, dimensions))
    leaders: list[tuple[float, Floats]] = []
    for reach in np.linspace(2, 0, ROUNDS + 1)[1:]:
        leaders = sorted([*leaders, *((fitness(wolf), wolf) for wolf in pack)], key=lambda tried: tried[0])[:3]
        # The update scales with a leader's distance from the origin, so the origin is put in the middle.
        prey = np.array([position for _, position in leaders])[:, None] - 0.5
        stride, emphasis = reach * rng.uniform(-1, 1, (3, *pack.shape)), rng.uniform(0, 2, (3, *pack.shape))
        pack = (0.5 + (prey - stride * np.abs(emphasis * prey - (pack - 0.5))).mean(axis=0)).clip(0, 1)
    return leaders[0]


def random_search(fitness: Fitness, rng: Generator, dimensions: int = DIMENSIONS) -> tuple[float, Floats]:
    """With as many trials as the wolves have."""
    return min(((fitness(point), point) for point in rng.random((WOLVES * ROUNDS, dimensions))), key=lambda t: t[0])


def shape_at(position: Floats) -> Shape:
    """The layers that a point in the unit cube stands for."""

    def widths(depth: float, *sizes: float) -> tuple[int, ...]:
        layers = sizes[: min(1 + int(depth * DEEPEST), DEEPEST)]
        return tuple(8 * round(NARROWEST * (WIDEST / NARROWEST) ** size / 8) for size in layers)

    return Shape(*(widths(*half) for half in position.reshape(2, -1).tolist()))


def validation_loss(rows: np.ndarray, labels: np.ndarray) -> Fitness:
    """The cross-entropy of a briefly trained network on the last fifth of the rows, which come from other records."""
    rows, labels = rows[:15_000], labels[:15_000]
    split = len(rows) * 4 // 5

    @cache
    def loss(shape: Shape) -> float:
        weights = fit(rows[:split], labels[:split], shape, _TRIAL_STEPS)
        right = probabilities(weights, rows[split:])[np.arange(len(rows) - split), labels[split:]]
        return float(-np.log(right + 1e-6).mean()) + _COST_PER_WEIGHT * sum(part.size for part in weights.values())

    return lambda position: loss(shape_at(position))
