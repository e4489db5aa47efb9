"""What a diagnosis means for the transformer, and what to do about it."""

from dataclasses import dataclass

from diagnostics.findings import Severity
from diagnostics.waveform import parameters as p
from diagnostics.waveform.result import Diagnosis

_TESTS = "dissolved gases, short-circuit impedance and frequency response"
_KEEP_OFF = "Do not re-energise until the gas relay, dissolved gases, ratio and insulation have been checked."


@dataclass(frozen=True)
class Advice:
    type: str
    severity: Severity
    action: str


def carried_fault_current(found: Diagnosis) -> bool:
    """Whether the record shows a short circuit's current in one of the transformer's own windings."""
    stress = found.stress
    if not (found.faults and stress) or found.several_bays or found.winding == "other":
        return False
    if found.by_engineer and found.location == "external":
        return True
    rated = found.nameplate.rated_currents(found.winding) if stress.is_primary else None
    if rated and stress.rms > p.HEAVIEST_LOAD * rated[1]:  # even if it fills the record
        return True
    return stress.rose and not (rated and stress.rms < p.LEAST_THROUGH_FAULT * rated[0])


def is_through_fault(found: Diagnosis) -> bool:
    """Whether the transformer carried the current of a fault that is known to have been outside it."""
    return found.location == "external" and carried_fault_current(found)


def is_internal_fault(found: Diagnosis) -> bool:
    """Whether the fault was inside this transformer's zone."""
    return found.location == "internal" and found.winding != "other"


def advise(found: Diagnosis, through_fault: bool) -> Advice | None:
    """None when there is nothing to report."""
    if found.winding == "other":
        return _elsewhere(found)
    if is_internal_fault(found):
        return Advice("internal_fault", "critical", f"{_KEEP_OFF} Inspect the bushings and leads too.")
    if found.trips:
        passed = " The currents show a fault outside, so review the relay as well." * (found.location == "external")
        return Advice("protection_trip", "critical", _KEEP_OFF + passed)
    if through_fault:
        return _through_fault(found)
    may_be_internal = found.differential and found.differential.may_be_internal and not found.by_engineer
    if found.location == "unknown" and (may_be_internal or carried_fault_current(found)):
        action = (
            "The record does not show whether the fault was inside the transformer. If the unit tripped, check its "
            "protection and gases before re-energising. Then set the location, so that a through-fault is counted."
        )
        severe = f" Either way it was severe: test {_TESTS}." if found.withstand and found.withstand.is_severe else ""
        return Advice("unplaced_fault", "warning", action + severe)
    if found.faults:
        return _network_fault(found)
    if found.label == "unknown":
        action = "Open the recording, check the choice of channels, and have a protection engineer look at it."
        return Advice("unclear_recording", "warning" if found.suspicious else "info", action)
    if found.label == "inrush":
        return Advice("inrush", "info", "Normal when energising. If protection tripped, review its inrush restraint.")
    if found.differential and found.differential.cause == "overexcitation" and not found.by_engineer:
        action = "Check the voltage, the frequency and the tap position. If it lasted, sample the gases."
        return Advice("overexcitation", "warning", action)
    return None


def _through_fault(found: Diagnosis) -> Advice:
    if found.withstand and found.withstand.share >= 1:
        action = (
            f"It went beyond the withstand curve. Have {_TESTS} tested now, and find out why it was cleared so late."
        )
        return Advice("through_fault", "critical", action)
    if found.withstand and found.withstand.is_severe:
        action = f"It was severe enough to move the windings. Test {_TESTS}, and compare with earlier results."
    elif found.withstand:
        action = "It was well within the withstand curve, and needs no tests by itself. Check that it was cleared."
    elif found.rated_current:
        action = "The current was within what the unit can carry for a time. Check that the fault was cleared."
    else:
        action = f"It cannot be judged without the unit's rating and a current ratio. If it was heavy, test {_TESTS}."
    return Advice("through_fault", "warning", action)


def _network_fault(found: Diagnosis) -> Advice:
    if found.several_bays:
        action = "The recorder covers several bays. Choose this transformer's channels to learn what it carried."
        return Advice("network_fault", "warning", action)
    # An earth fault that draws no current can stand for hours, with full line voltage on the sound phases.
    # A record that opens during the fault has no load to compare its current with.
    is_shown = found.stress is not None and found.faults[0].start > p.FIRST_CYCLE
    spared = is_shown and found.label not in ("AG", "BG", "CG")
    action = "The record does not show this transformer carrying fault current. Check that the fault was cleared."
    return Advice("network_fault", "info" if spared else "warning", action)


def _elsewhere(found: Diagnosis) -> Advice | None:
    if found.label == "none":
        return None
    kind = "network_fault" if found.faults else "inrush" if found.label == "inrush" else "unclear_recording"
    return Advice(kind, "info", "This was recorded on other plant, and says nothing of the transformer.")
