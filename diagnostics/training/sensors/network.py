"""Trains the recovery LSTM on simulated units. No field data is used."""

from dataclasses import replace

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from diagnostics.series import DAY, HOUR, MINUTE, SECOND, YEAR, Floats, Series
from diagnostics.simulation import thermal_site as site
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import Design, random_design
from diagnostics.temperature.recovery import lstm
from diagnostics.temperature.recovery.losses import regress
from diagnostics.temperature.sensors import SENSORS
from diagnostics.training.sensors import direct

SEEDS = range(300_000, 300_240)  # the evaluation draws its units from elsewhere
# The step between readings, and how long a unit is learned and then sampled.
SCHEDULES = [(10 * MINUTE, 60 * DAY, 40 * DAY)] * 5 + [
    (HOUR, 120 * DAY, 120 * DAY),
    (MINUTE, 10 * DAY, 6 * DAY),
    (10 * SECOND, DAY, DAY),
]
LOSSES_PER_UNIT, LOST_STEPS = 64, 72
EPOCHS, BATCH = 30, 256


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(lstm.INPUTS, lstm.UNITS, batch_first=True)
        self.head = nn.Linear(lstm.UNITS, lstm.OUTPUTS)

    def forward(self, steps: torch.Tensor, levels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The residual's mean and the logarithm of its spread, at each step of the loss."""
        outputs = self.head(self.lstm(steps)[0][:, lstm.STEPS :])
        return (outputs[..., :-1] * levels[:, None]).sum(-1), outputs[..., -1]


def _readings(design: Design, step: int, span: int, rng: np.random.Generator) -> Series:
    """In service each sensor also feels its own draughts, which come and go over hours and over weeks."""
    start = 50 * YEAR + int(rng.integers(365)) * DAY
    series = simulate(replace(design, resolution=0, outages_per_year=0), start, start + span, step)
    share, kelvin = rng.uniform(0, 0.02), rng.uniform(0, 0.4)
    for name in set(SENSORS) & set(series.values):
        column, own = series.values[name], np.random.default_rng([design.seed, SENSORS.index(name)])
        gusts = site.wander(design.seed, f"gusts {name}", series.times, int(own.uniform(2, 24) * HOUR))
        weeks = site.wander(design.seed, f"weeks {name}", series.times, int(own.uniform(4, 20) * DAY))
        column += share * (column - design.mean_ambient) * (gusts + 0.7 * weeks) + kelvin * weeks
        series.values[name] = (column / design.resolution).round() * design.resolution
    return series


def _examples(seed: int) -> list[tuple[Floats, Floats, Floats]]:
    """The network's inputs through STEPS readings and then a loss, the levels it blends, and the true residual."""
    rng = np.random.default_rng(seed)
    step, learning, sampling = SCHEDULES[seed % len(SCHEDULES)]
    design = random_design(seed)
    whole, examples = direct.learn(design.unit, _readings(design, step, learning + sampling, rng), learning), []
    sensors = [place for place, one in enumerate(whole.memory.sensors) if one.mature]
    for _ in range(LOSSES_PER_UNIT if sensors else 0):
        sensor = int(rng.choice(sensors))
        helpers = [other for other in sensors if other != sensor and rng.random() < 0.85]
        regression = regress(whole.memory, sensor, helpers)
        # Some losses skip ticks, so that the network also meets long ones.
        tick, stride = max(lstm.TICK // step, 1), int(rng.choice([1, 1, 1, 2]))
        first = int(rng.integers(learning // step, len(whole.times) - tick * stride * LOST_STEPS))
        rows = first + np.append(tick * np.arange(1 - lstm.STEPS, 1) - 1, tick * stride * np.arange(LOST_STEPS))
        lost = rows >= first
        known = rows < first - (rng.random() < 0.25) * tick * rng.integers(1, 2 * lstm.STEPS)
        rise, residual = whole.rows[rows] @ regression.weights, regression.residual(whole.rows[rows])
        usual = regression.residual(whole.usual[first - 1])
        steps = lstm.inputs(
            residual=residual,
            known=known,
            usual=usual,
            elapsed=np.array(tick * step / 1.0),
            lost_for=lost * (whole.times[rows] - whole.times[first - 1]) / 1.0,
            moved=lost * (rise - rise[lstm.STEPS - 1]),
            change=np.diff(rise, prepend=rise[0]),
            helped=np.array(bool(helpers)),
        )
        levels = lstm.level_weights(known[~lost]) @ np.append(residual[~lost], usual)
        examples.append((steps, np.append(levels, 1), residual[lost]))
    return examples


def train() -> None:
    """Writes the LSTM's weights."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    examples = [example for seed in SEEDS for example in _examples(seed)]
    steps, levels, residuals = (
        torch.tensor(np.array(part), dtype=torch.float32) for part in zip(*examples, strict=True)
    )
    network = Network()
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=EPOCHS * -(-len(steps) // BATCH))
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(steps)).split(BATCH):
            mean, log_spread = network(steps[batch], levels[batch])
            error = (residuals[batch] - mean) / log_spread.exp()
            # The normal likelihood, with straight tails so that a few wild errors do not set the band.
            loss = (nn.functional.huber_loss(error, 0 * error, reduction="none", delta=2.5) + log_spread).mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
    save_file(network.state_dict(), lstm.WEIGHTS)
    print(f"Trained on {len(steps):,} losses from {len(SEEDS)} simulated units; wrote {lstm.WEIGHTS.name}.")
