"""Brings a record's class and its differential current to one answer. Where they disagree, neither is believed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from diagnostics.waveform import classes
from diagnostics.waveform import parameters as p
from diagnostics.waveform.differential.locate import Differential
from diagnostics.waveform.differential.parameters import RULED_OUT, SURE
from diagnostics.waveform.result import Diagnosis
from diagnostics.waveform.stages import Stage


@dataclass(frozen=True)
class Reading:
    """The class that one winding's channels give, and the stages behind it."""

    found: Diagnosis
    stages: list[Stage]

    def as_fault(self, found: Diagnosis) -> Diagnosis:
        """Where the stages hold no short circuit, the heaviest ones stand for it."""
        if found.faults or not self.stages:
            return found
        stages = [stage for stage in self.stages if stage.has_inception] or self.stages
        heaviest = max(stages, key=lambda stage: stage.current)
        faults = [s for s in stages if s is heaviest or s.current > max(p.SAME_FAULT * heaviest.current, s.load)]
        return replace(found, stage=faults[0], faults=faults)


def place(first: Reading, others: Iterable[Reading], differential: Differential | None) -> Reading:
    """`others` are the other windings, which are only read if the first cannot name the fault."""
    if not differential or differential.cause == "unpaired":
        is_external = not first.found.windings and _stayed_in_service(first)
        found = replace(first.found, location="external" if is_external else "unknown", differential=differential)
        if differential and found.label == "none" and _hints_at_shorted_turns(differential):
            found = _declined(found, "The windings' loads do not quite balance, and then part further in one phase.")
        return replace(first, found=found)
    reading = first
    if differential.cause in ("internal", "through") and first.found.label not in classes.FAULTS:
        readings = [first, *others]
        reading = max(readings, key=lambda own: (own.found.label in classes.FAULTS, bool(own.found.faults)))
    return replace(reading, found=replace(_reconciled(reading, differential), differential=differential))


def _reconciled(reading: Reading, differential: Differential) -> Diagnosis:
    found, cause = reading.found, differential.cause
    if cause == "internal":
        if not found.faults and _looks_like_a_load(found, differential):
            return _declined(found, "One set of currents changes alone, but as a load's would. Check the channels.")
        named = found if found.faults else reading.as_fault(_declined(found, ""))
        return replace(named, location="internal")
    if cause == "through":
        if found.faults:  # what follows a fault says nothing of where it was
            is_aftermath = differential.rise < 1 and differential.start > found.faults[0].start + p.FIRST_CYCLE
            return found if is_aftermath else replace(found, location="external")
        if differential.rise > p.HEAVY_RISE and not (found.label == "none" and _is_one_to_one(differential)):
            declined = _declined(found, "It may have been a fault or a heavy load.")
            return replace(declined, location="external", suspicious=found.suspicious)
        return _declined(found, "It looks like inrush, but passed through.") if found.label == "inrush" else found
    if cause == "unclear":
        is_denied = found.label == "inrush" or (found.label == "none" and differential.inside >= RULED_OUT)
        return _declined(found, "") if is_denied else found
    if cause == "failed current circuit":
        return replace(_declined(found, ""), faults=[])
    if found.faults:
        return _declined(found, "One winding shows a short circuit, but the differential current is a magnetising one.")
    label, confidence = "inrush" if cause == "inrush" else "none", differential.confidence
    agreed = found.confidence if found.label == label else p.UNCONFIRMED
    return replace(found, label=label, confidence=min(confidence, agreed), reason="", suspicious=False)


def _declined(found: Diagnosis, reason: str) -> Diagnosis:
    return replace(found, label="unknown", confidence=0.0, reason=reason, suspicious=True)


def _looks_like_a_load(found: Diagnosis, differential: Differential) -> bool:
    """Without voltages, only its lasting offset tells a three-phase fault from another circuit's load."""
    is_load = found.label == "none" or bool(found.stage and found.stage.state == "none" and not found.suspicious)
    is_inductive = differential.offset > p.FAULT_OFFSET and not any("voltage" in role for role in found.choice)
    return is_load and differential.unbalance < p.BALANCED_DIFFERENTIAL and not is_inductive


def _hints_at_shorted_turns(differential: Differential) -> bool:
    """An inrush that has not died away unbalances one transformer's loads. Another circuit's load step is even."""
    is_uneven = differential.unbalance >= p.BALANCED_DIFFERENTIAL
    return differential.basis == "load" and differential.inside >= SURE and is_uneven


def _is_one_to_one(differential: Differential) -> bool:
    ratios = np.array(differential.ratios)
    return bool((np.abs(ratios[ratios > 0] - 1) < p.ONE_TO_ONE).all())


def _stayed_in_service(reading: Reading) -> bool:
    """From one winding alone, only this places a fault: it was cleared, and the load went on."""
    found, last = reading.found, reading.stages[-1] if reading.stages else None
    if not (found.faults and last) or found.trips or found.several_bays or found.winding == "other" or found.is_cut_off:
        return False
    load, heaviest = found.faults[0].load, max(stage.current for stage in found.faults)
    returned = p.LOAD_RETURNS[0] * load < last.current < min(p.LOAD_RETURNS[1] * load, p.SAME_FAULT * heaviest)
    is_sound = last.state == "none" and last.start > found.faults[-1].start and last.outlasts_record
    return is_sound and returned and load > p.IN_SERVICE * heaviest and found.duration > p.SHORTEST_FAULT
