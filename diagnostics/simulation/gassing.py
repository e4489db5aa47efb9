"""What an online monitor reads from a transformer's oil, healthy or with a fault."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diagnostics.gas.sample import FAULT_GASES, JUDGED_GASES
from diagnostics.series import DAY, YEAR, Floats, Series, Times

# For each gas: the range of healthy levels in ppm, and a monitor's noise in ppm near zero.
HEALTHY = {
    "h2": (5, 28, 0.5),
    "ch4": (2, 13, 0.6),
    "c2h6": (2, 10, 0.9),
    "c2h4": (1, 12, 0.4),
    "c2h2": (0, 0.4, 0.15),
    "co": (80, 330, 1.5),
    "co2": (800, 3000, 10),
    "o2": (15_000, 28_000, 100),
    "n2": (55_000, 68_000, 300),
    "water": (4, 12, 0.2),
}
RELATIVE_NOISE = 0.01
SEASONAL_SWING = 0.08  # warm paper gives gas back to the oil
# Shares of hydrogen, methane, ethane, ethylene and acetylene, each well inside its fault's zone of Duval's triangle 1.
SHARES = {
    "PD": (0.93, 0.062, 0.007, 0.001, 0.0),
    "D1": (0.42, 0.08, 0.02, 0.08, 0.40),
    "D2": (0.36, 0.13, 0.02, 0.22, 0.27),
    "T1": (0.14, 0.42, 0.37, 0.07, 0.0),
    "T2": (0.10, 0.43, 0.14, 0.33, 0.0),
    "T3": (0.10, 0.27, 0.08, 0.54, 0.01),
}
# ppm of carbon oxides for each ppm of the fault gases, where the fault scorches some paper.
OXIDES = {"co": 0.1, "co2": 0.3}
# The share lost to the air in a day. Hydrogen dissolves least and so escapes first.
DAILY_LOSS = {"h2": 0.004, "co": 0.002}


@dataclass(frozen=True)
class GassingFault:
    kind: str  # a key of SHARES
    start: int
    ppm_per_day: float  # of the five fault gases together
    step_ppm: float = 0.0  # released at the start, as by a flashover
    end: int | None = None

    def gas(self, gas: str, times: Times) -> Floats:
        """How much of one gas the fault has put into the oil, and is still there."""
        share = SHARES[self.kind][FAULT_GASES.index(gas)] if gas in FAULT_GASES else OXIDES.get(gas, 0.0)
        loss = DAILY_LOSS.get(gas, 0.0003)
        age = np.maximum(times - self.start, 0) / DAY
        active = age if self.end is None else np.minimum(age, (self.end - self.start) / DAY)
        made = self.ppm_per_day * -np.expm1(-loss * active) / loss * np.exp(-loss * (age - active))
        return share * (made + self.step_ppm * np.exp(-loss * age) * (times >= self.start))


def simulate_gases(
    times: Times, seed: int, faults: Sequence[GassingFault] = (), gases: Sequence[str] = JUDGED_GASES
) -> Series:
    """Readings to 0.1 ppm. With the same seed and first time, a longer run begins with the same values."""
    values = {}
    for gas in gases:
        rng = np.random.default_rng([seed, list(HEALTHY).index(gas)])
        low, high, noise = HEALTHY[gas]
        truth = rng.uniform(low, high) * (1 - SEASONAL_SWING * np.cos(2 * np.pi * (times / YEAR - 0.08)))
        truth += sum(fault.gas(gas, times) for fault in faults)
        read = truth + np.hypot(noise, RELATIVE_NOISE * truth) * rng.normal(size=len(times))
        values[gas] = np.maximum(read, 0).round(1)
    return Series(times, values)
