"""What a record's fault currents did to the winding that carried them."""

from dataclasses import dataclass

import numpy as np

from diagnostics.waveform import parameters as p
from diagnostics.waveform.grid import scale_of
from diagnostics.waveform.naming import is_primary
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.stages import Stage
from diagnostics.waveform.trace import Choice


@dataclass(frozen=True)
class Stress:
    """Currents are in primary amperes if `is_primary`, and otherwise as the file has them."""

    peak: float  # the highest instantaneous current
    rms: float  # the highest symmetrical current
    i2t: float  # A²s, in the phase that had most
    shots: int  # separate spells of fault current: reclosing onto the fault makes two
    is_primary: bool
    rose: bool  # to at least twice the load. A fault upstream, or to earth with the neutral isolated, does not.
    is_plausible: bool = True  # false if the file calls them primary, but no such current can flow


def spells(stages: list[Stage]) -> list[tuple[float, float]]:
    """The stages' times, with those that touch or overlap joined."""
    joined: list[tuple[float, float]] = []
    for stage in stages:
        if joined and stage.start <= joined[-1][1] + p.SPELL_GAP:
            joined[-1] = (joined[-1][0], max(stage.end, joined[-1][1]))
        else:
            joined.append((stage.start, stage.end))
    return joined


def measure(recording: Recording, choice: Choice, stages: list[Stage], load: float) -> Stress | None:
    """From the recorded samples through the stages. `load` is the RMS current before them. None without currents."""
    channels = [recording.analog[index] for role, index in choice.items() if role.startswith("current")]
    rms = max(stage.current for stage in stages)
    if not channels or not rms:
        return None
    peak, heating = 0.0, []
    for channel in channels:
        current, total = np.nan_to_num(channel.values) * scale_of(channel), 0.0
        for spell in spells(stages):
            rows = slice(*np.searchsorted(recording.times, spell))
            peak = max(peak, np.abs(current[rows]).max(initial=0))
            total += float(np.trapezoid(current[rows] ** 2, recording.times[rows]))
        heating.append(total)
    primary = is_primary(channels) and not (
        channels[0].to_primary == 1 and _has_secondary_voltages(recording, choice, stages)
    )
    shots = len(spells([stage for stage in stages if stage.current >= p.FAULT_RISE * load]))
    return Stress(float(peak), rms, float(max(heating)), shots, primary, rose=shots > 0)


def _has_secondary_voltages(recording: Recording, choice: Choice, stages: list[Stage]) -> bool:
    """A recorder whose ratios were left at 1 calls its values primary, so a heavy fault would seem a few amperes."""
    channels = [recording.analog[index] for role, index in choice.items() if role.startswith("voltage")]
    phasors = [item for stage in stages for item in (*stage.before.items(), *stage.during.items())]
    highest = max((phasor.rms for role, phasor in phasors if role.startswith("voltage")), default=0)
    return (
        all(channel.to_primary == 1 for channel in channels) and p.SECONDARY_VOLTS[0] < highest < p.SECONDARY_VOLTS[1]
    )
