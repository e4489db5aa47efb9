"""What a diagnosis means for the transformer, and what to do about it."""

from dataclasses import dataclass

from diagnostics.findings import Severity
from diagnostics.waveform.diagnose import Diagnosis

_LEAST_THROUGH_FAULT = 1.5  # times the rated current; less is within what the loading guides allow
_FIRST_CYCLE = 0.025  # s. Decaying DC offset passes for an inception as soon as a cycle can be compared


@dataclass(frozen=True)
class Advice:
    type: str
    severity: Severity
    action: str


def is_through_fault(found: Diagnosis, least_rated_current: float | None) -> bool:
    """Whether the record shows the transformer itself carrying a short circuit's current."""
    stress = found.stress
    if not (found.faults and stress and stress.rose) or found.trips or found.several_bays or found.winding == "other":
        return False
    return not (stress.is_primary and stress.rms < _LEAST_THROUGH_FAULT * (least_rated_current or 0))


def advise(found: Diagnosis, through_fault: bool) -> Advice | None:
    """None when there is nothing to report."""
    if found.trips and found.winding != "other":
        action = "Do not re-energise until the gas relay, dissolved gases, ratio and insulation have been checked."
        return Advice("protection_trip", "critical", action)
    if through_fault:
        action = (
            "Check which protection operated; the currents alone do not say where the fault was. After a heavy or "
            "repeated fault, sample the gases and compare short-circuit impedance or frequency response."
        )
        return Advice("through_fault", "warning", action)
    if found.faults and found.several_bays:
        action = "The recorder covers several bays. Choose this transformer's channels to learn what it carried."
        return Advice("network_fault", "warning", action)
    if found.faults:
        # An earth fault that draws no current can stand for hours, with full line voltage on the sound phases.
        # A record that opens during the fault has no load to compare its current with.
        is_shown = found.stress is not None and found.faults[0].start > _FIRST_CYCLE
        spared = found.winding == "other" or (is_shown and found.label not in ("AG", "BG", "CG"))
        action = "The record does not show this transformer carrying fault current. Check that the fault was cleared."
        return Advice("network_fault", "info" if spared else "warning", action)
    if found.label == "unknown":
        action = "Open the recording, check the choice of channels, and have a protection engineer look at it."
        return Advice("unclear_recording", "warning" if found.suspicious else "info", action)
    if found.label == "inrush":
        return Advice("inrush", "info", "Normal when energising. If protection tripped, review its inrush restraint.")
    return None
