"""Fits PT-TNNet to simulated cases."""

import torch
from safetensors.torch import save_file

from diagnostics.thermal.network import WEIGHTS, PTTNNet
from diagnostics.training.thermal.cases import Cases

EPOCHS = 11
BATCH = 256
LEARNING_RATE = 2e-3


def fit(cases: Cases, fourier: bool = True, epochs: int = EPOCHS) -> PTTNNet:
    """Trains from a fixed seed. `fourier` keeps the Fourier branch."""
    torch.manual_seed(0)
    network = PTTNNet(fourier)
    inputs, labels = [torch.from_numpy(part) for part in cases.inputs], torch.from_numpy(cases.labels)
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=epochs * -(-len(labels) // BATCH), pct_start=0.1
    )
    for _ in range(epochs):
        for batch in torch.randperm(len(labels)).split(BATCH):
            scores = network(*(part[batch].float() for part in inputs))
            # Smoothing keeps the network from being surer than a simulation can make it.
            loss = torch.nn.functional.cross_entropy(scores, labels[batch], label_smoothing=0.02)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network.eval()


def save(network: PTTNNet) -> None:
    """Overwrites the shipped weights."""
    save_file({name: weights.half() for name, weights in network.state_dict().items()}, WEIGHTS)
