"""Tests a pairing on the currents before the event, in what it was not fitted to.

Unless the load settles it, some pairing may turn two infeeds into a through-fault and still balance the load's
fundamental. But Kirchhoff's law also holds for the load's harmonics, and in the rests of an inrush that lingers.
"""

from dataclasses import dataclass

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform.differential import parameters as p
from diagnostics.waveform.differential.quantities import Quantities, rms
from diagnostics.waveform.phasors import CYCLE

_ORDERS = [-1, -5, 7]  # of the space vector: unbalance, and then the harmonics that rectifiers draw


@dataclass(frozen=True)
class Crosscheck:
    """Currents are in multiples of their noise."""

    shares: Floats  # for each sample of the cycle before, the share that does not come out again
    loads: Floats  # of the two windings that carried most, the lesser first
    stays: Floats  # |Σ I| of the load, for each of `_ORDERS`
    flows: Floats  # Σ |I| likewise

    @classmethod
    def of(cls, found: Quantities) -> "Crosscheck":
        """Under the pairing of these quantities."""
        noise = found.input_noise + p.LEAST_NOISE
        orders = np.fft.fft(found.pairing.referred(found.episode.load))[:, _ORDERS] / CYCLE / found.scale
        before, faint = found.before / noise, noise / CYCLE**0.5  # the noise of one order
        shares = np.abs(before.sum(axis=0)) / (np.abs(before).sum(axis=0) + p.OVER_NOISE)
        stays, flows = np.abs(orders.sum(axis=0)) / faint, np.abs(orders).sum(axis=0) / faint
        return cls(shares, np.sort(rms(before))[-2:], stays, flows)

    @property
    def harmonic_share(self) -> float:
        """Of the load's harmonics, the share that does not come out again."""
        return float(self.stays[1:].sum() / (self.flows[1:].sum() + p.FAINT_HARMONICS))

    @property
    def fails(self) -> bool:
        """Whether two loaded windings never balanced, or their harmonics plainly did not."""
        never = self.loads[0] > p.CLEAR_OF_NOISE and np.sort(self.shares)[2] > p.NEVER_BALANCED
        return bool(never or (self.harmonic_share > p.HARMONICS_STAY and self.stays[1:].max() > p.OVER_NOISE))
