"""How the estimator states a channel's fault, for `findings` to put into words."""

from math import isnan, nan

from diagnostics.compiled import kernel
from diagnostics.temperature.sensors import DROPOUT, SOUND
from diagnostics.temperature.state import Core, Track


@kernel
def report(core: Core, track: Track, kind: int, since: int, expected: float) -> None:
    """Raise the fault or bring its figures up to date. `expected` is what the channel should read, or NaN."""
    fault = track.fault
    if fault.type == SOUND:
        fault.since, fault.peak, fault.moved = since, 0.0, 0.0
    if fault.type != kind or fault.tie:
        fault.type, fault.tie, fault.changed, core.news = kind, False, True, True
    fault.measured, fault.expected, fault.sound_for = track.value, expected, 0.0
    if not isnan(expected) and abs(track.value - expected) > abs(fault.peak):
        fault.peak = track.value - expected


@kernel
def report_silence(core: Core, track: Track) -> None:
    """A dropout in which the channel reads nothing at all."""
    report(core, track, DROPOUT, track.at, nan)
    track.fault.measured = nan


@kernel
def withdraw(core: Core, track: Track) -> None:
    """Ends the fault, if there is one."""
    fault = track.fault
    if fault.type != SOUND:
        fault.type, fault.tie, fault.changed, core.news = SOUND, False, True, True
