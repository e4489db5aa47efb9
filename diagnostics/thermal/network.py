"""PT-TNNet: transformer encoders over a time branch and a Fourier branch, fused before the classifier."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from diagnostics.series import Floats
from diagnostics.thermal import window

WEIGHTS = Path(__file__).with_name("pt_tnnet.safetensors")
CLASSES = 7
# The paper's sizes.
D_MODEL = 128
HEADS = 8
D_FF = 256
# Neighbouring hours, or harmonics, share a token.
TIME_PATCH = 3
FOURIER_PATCH = 2


def positional_encoding(positions: int) -> Tensor:
    """The sines and cosines of the original transformer, one row for each position."""
    angles = torch.arange(positions)[:, None] / 10000 ** (torch.arange(0, D_MODEL, 2) / D_MODEL)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class Branch(nn.Module):
    """One encoder layer, read at its class token.

    Nothing reads the layer's other outputs, so only that token is queried and fed forward: the same result at a
    quarter of the work.
    """

    positions: Tensor

    def __init__(self, steps: int, features: int, patch: int) -> None:
        super().__init__()
        self.patches = steps // patch
        self.embed = nn.Linear(patch * features, D_MODEL)
        self.context = nn.Linear(window.CONTEXT_FEATURES, D_MODEL)
        self.class_token = nn.Parameter(torch.zeros(1, 1, D_MODEL))
        self.register_buffer("positions", positional_encoding(self.patches + 1), persistent=False)
        self.attention = nn.MultiheadAttention(D_MODEL, HEADS, batch_first=True)
        self.feed_forward = nn.Sequential(nn.Linear(D_MODEL, D_FF), nn.ReLU(), nn.Linear(D_FF, D_MODEL))
        self.attention_norm = nn.LayerNorm(D_MODEL)
        self.output_norm = nn.LayerNorm(D_MODEL)

    def tokenise(self, context: Tensor, rows: Tensor) -> Tensor:
        """The class token and one token for each patch of rows, each with the unit's context and its position."""
        unit = self.context(context)[:, None]
        patches = torch.relu(self.embed(rows.reshape(len(rows), self.patches, -1)) + unit)
        # Scaling the embeddings up, as the original transformer does, keeps their positions from drowning them.
        return 4 * torch.cat([self.class_token + unit, patches], dim=1) + self.positions

    def forward(self, context: Tensor, rows: Tensor) -> Tensor:
        """The branch's summary of each window, of D_MODEL values."""
        tokens = self.tokenise(context, rows)
        query = tokens[:, :1]
        summary = self.attention_norm(query + self.attention(query, tokens, tokens)[0])
        return self.output_norm(summary + self.feed_forward(summary))[:, 0]


class PTTNNet(nn.Module):
    def __init__(self, fourier: bool = True) -> None:
        super().__init__()
        shapes = [
            (window.STEPS, window.TIME_FEATURES, TIME_PATCH),
            (window.HARMONICS, window.FOURIER_FEATURES, FOURIER_PATCH),
        ][: 1 + fourier]
        self.branches = nn.ModuleList(Branch(*shape) for shape in shapes)
        self.projections = nn.ModuleList(nn.Linear(D_MODEL, D_MODEL) for _ in shapes)
        self.classifier = nn.Sequential(
            nn.ReLU(), nn.Linear(len(shapes) * D_MODEL, D_MODEL), nn.ReLU(), nn.Linear(D_MODEL, CLASSES)
        )

    def forward(self, context: Tensor, time: Tensor, fourier: Tensor) -> Tensor:
        """The logits of the classes, for a batch of windows."""
        parts = zip(self.branches, self.projections, (time, fourier), strict=False)
        return self.classifier(torch.cat([project(branch(context, rows)) for branch, project, rows in parts], dim=1))

    def probabilities(self, *inputs: np.ndarray) -> Floats:
        """For a batch of contexts, time features and Fourier features."""
        with torch.inference_mode():
            return self(*(torch.from_numpy(part).float() for part in inputs)).double().softmax(dim=1).numpy()


@cache
def shipped() -> PTTNNet:
    """The network whose weights come with Coilwatch."""
    torch.set_num_threads(1)  # on one small window, more threads only wait for each other
    network = PTTNNet()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval()
