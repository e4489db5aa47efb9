"""A record's episodes, each with its pairing and its differential quantities."""

from collections.abc import Iterator, Sequence

import numpy as np

from diagnostics.waveform.differential.pairing import Expected, pair
from diagnostics.waveform.differential.quantities import Quantities, Views
from diagnostics.waveform.differential.windings import episodes
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.naming import is_primary, winding_of
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.trace import Choice


def expected(recording: Recording, windings: Sequence[Choice], nameplate: Nameplate) -> Expected:
    """What the nameplate says of these sets of currents. Its ratio only holds for primary amperes."""
    channels = [recording.analog[min(winding.values())] for winding in windings]
    clocks = [clock for _, clock in nameplate.windings]
    shifts = frozenset((one - other) % 6 for one in clocks for other in clocks)
    if not (nameplate.voltage_kv and nameplate.low_voltage_kv and len(channels) > 1 and is_primary(channels)):
        return Expected(shifts=shifts)
    way = -1 if winding_of(channels[0]) == "low-voltage" or winding_of(channels[1]) == "high-voltage" else 1
    ratio, clock = nameplate.low_voltage_kv / nameplate.voltage_kv, clocks[1] * way if len(clocks) == 2 else None
    return Expected(ratio**way, clock, len(channels) == 2 and len(clocks) <= 2, shifts)


def survey(recording: Recording, windings: Sequence[Choice], nameplate: Nameplate) -> Iterator[Views]:
    """Each episode's quantities under the pairing that is believed, and under its rival."""
    rule, proven = expected(recording, windings, nameplate), None
    for episode in episodes(recording, windings):
        pairing, rival = proven or pair(episode, rule)
        yield Quantities(episode, pairing), Quantities(episode, rival)
        if pairing.passes_through and np.count_nonzero(pairing.factors) == len(windings) and pairing.load < 1:
            proven = pairing, pairing
