"""The learned verdict: a small network that names the fault from whichever of the five fault gases were measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from diagnostics.gas.duval import TRIANGLE_3
from diagnostics.gas.sample import DETECTION_LIMITS, DISCHARGES, FAULT_GASES, FAULT_NAMES, FAULTS, THERMAL_FAULTS
from diagnostics.series import Floats

MODEL = "gas-verdict/2"
WEIGHTS = Path(__file__).with_name("verdict.safetensors")
FEWEST_GASES = 2  # one gas gives no ratio
# Gases that fail an IEEE test, but lie below the 95th percentile, count as a fault from this probability.
FAULT_THRESHOLD = 0.5
SURE_OF_KIND = 0.6  # below this, only the family is named
FAMILIES = {"a discharge": DISCHARGES, "a thermal fault": THERMAL_FAULTS}
ZONE_VOTES = {"DT": ("D2", "T3"), "S": ("PD", "T1")}
# No labelled cases of other fluids are public. Triangle 3 is trusted as far as triangle 1 proves right in mineral oil;
# the rest of the probability goes to its answer's family, and to any fault.
TRIANGLE_SHARES = (0.55, 0.35, 0.1)
SCATTERED = (0.8, 1.0, 1.25)  # each gas is tried at these multiples
PD_HYDROGEN = 0.85  # as a share of the fault gases. The triangle leaves hydrogen out

FLOORS = np.array([DETECTION_LIMITS[gas] for gas in FAULT_GASES])
_OVER, _UNDER = np.triu_indices(len(FAULT_GASES), 1)
# Shares of all five gases, of the hydrocarbons, and of the gases of Duval's first triangle.
_GROUPS = np.array([[1, 1, 1, 1, 1], [0, 1, 1, 1, 1], [0, 1, 0, 1, 1]], float)


def features(ppm: Floats) -> Floats:
    """Levels, ratios and shares for rows of the five gases. What depends on a missing (NaN) gas is zero."""
    measured = ~np.isnan(ppm)
    floored = np.fmax(ppm, FLOORS)
    logs = np.log10(floored)
    ratios = np.clip(logs[:, _OVER] - logs[:, _UNDER], -3, 3) * (measured[:, _OVER] & measured[:, _UNDER])
    grouped = (floored * measured)[:, None, :] * _GROUPS
    shares = grouped / np.maximum(grouped.sum(axis=2, keepdims=True), FLOORS.min())
    levels = np.minimum(logs, 4) * measured / 2  # too few cases lie above 10,000 ppm to learn a trend there
    return np.concatenate([~measured, levels, ratios, 3 * shares[:, _GROUPS > 0]], axis=1)


@dataclass(frozen=True)
class Verdict:
    probabilities: dict[str, float]  # of each fault, given that there is one
    fault_probability: float | None  # that there is one, among mineral-oil units as likely to be faulty as healthy

    @property
    def fault(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)


@dataclass(frozen=True)
class Network:
    weights: Mapping[str, Floats]  # `weight.N` and `bias.N` for each layer

    def predict(self, ppm: Floats) -> tuple[Floats, Floats]:
        """For each row: the probabilities of `FAULTS`, and the probability of any fault."""
        signal = features(ppm)
        for layer in range(len(self.weights) // 2):
            signal = (np.maximum(signal, 0) if layer else signal) @ self.weights[f"weight.{layer}"]
            signal += self.weights[f"bias.{layer}"]
        odds = np.exp(signal[:, :-1] - signal[:, :-1].max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True), (1 + np.tanh(signal[:, -1] / 2)) / 2

    def verdict(self, ppm: Mapping[str, float]) -> Verdict | None:
        """None when too few gases were measured."""
        if sum(gas in ppm for gas in FAULT_GASES) < FEWEST_GASES:
            return None
        named, any_fault = self.predict(np.array([[ppm.get(gas, np.nan) for gas in FAULT_GASES]], float))
        return Verdict(dict(zip(FAULTS, named[0].round(4).tolist(), strict=True)), round(float(any_fault[0]), 4))


@cache
def shipped() -> Network:
    """The network whose weights come with Coilwatch."""
    return Network({name: array.astype(float) for name, array in load_file(WEIGHTS).items()})


def verdict_for(fluid: str, ppm: Mapping[str, float], network: Network | None = None) -> Verdict | None:
    """The network's verdict in mineral oil, and triangle 3's in any other fluid. None with too few gases."""
    if fluid == "mineral":
        return (network or shipped()).verdict(ppm)
    triangle = TRIANGLE_3[fluid]
    if any(gas not in ppm for gas in triangle.gases):
        return None
    ppm = {gas: max(ppm[gas], DETECTION_LIMITS[gas]) for gas in FAULT_GASES if gas in ppm}
    zones = ["PD"]
    if ppm.get("h2", 0) < PD_HYDROGEN * sum(ppm.values()) or ppm["c2h2"] > ppm["ch4"]:
        tries = product(*([ppm[gas] * factor for factor in SCATTERED] for gas in triangle.gases))
        zones = [triangle.zone(dict(zip(triangle.gases, gases, strict=True))) for gases in tries]
    votes = dict.fromkeys(FAULTS, 0.0)
    for zone in zones:
        for fault in (faults := ZONE_VOTES.get(zone, (zone,))):
            votes[fault] += 1 / len(faults) / len(zones)
    own, kin, anything = TRIANGLE_SHARES
    probabilities = {
        fault: round(own * votes[fault] + kin * sum(map(votes.__getitem__, family)) / 3 + anything / len(FAULTS), 4)
        for family in FAMILIES.values()
        for fault in family
    }
    return Verdict(probabilities, None)


def in_words(probabilities: Mapping[str, float]) -> str:
    """The likeliest fault with its probability, or only its family where the kind is unsure."""
    fault, *others = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    if probabilities[fault] >= SURE_OF_KIND:
        return f"{FAULT_NAMES[fault]} ({fault}, {100 * probabilities[fault]:.0f} %)"
    name, family = next((name, family) for name, family in FAMILIES.items() if fault in family)
    pair = sorted([fault, next(other for other in others if other in family)], key=FAULTS.index)
    return f"{name} ({' or '.join(pair)}, {100 * sum(probabilities[kind] for kind in pair):.0f} %)"
