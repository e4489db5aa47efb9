"""One recording in, one answer out: its class, where the fault was, and what it did to the transformer."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from diagnostics.waveform import classes, network
from diagnostics.waveform.choose import propose
from diagnostics.waveform.differential.locate import Location, locate
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.naming import winding_of
from diagnostics.waveform.placing import Reading, place
from diagnostics.waveform.rating import against_rating, rated_range
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.result import Diagnosis
from diagnostics.waveform.stages import Model, Stage
from diagnostics.waveform.stress import measure
from diagnostics.waveform.trace import Choice, wrong_quantity
from diagnostics.waveform.trips import own_trips
from diagnostics.waveform.verdict import classify


@dataclass(frozen=True)
class Known:
    """What people have said about the transformer, the recorder and this record."""

    nameplate: Nameplate = field(default_factory=Nameplate)
    winding: str = ""  # where the chosen channels are measured; "other" for other plant
    label: str = ""
    location: Location | None = None


def diagnose(
    recording: Recording, choice: Choice | None = None, model: Model | None = None, known: Known | None = None
) -> Diagnosis:
    """`choice` overrides the channels that would be found, and `model` the shipped network that names faults."""
    known, model = known or Known(), model or partial(network.probabilities, network.shipped())
    notes = list(recording.notes)
    if choice and (problem := wrong_quantity(choice, recording.analog)):
        choice = None
        notes.append(f"{problem} The channels chosen for this recorder were set aside.")
    proposal = propose(recording, choice)
    is_own = known.winding != "other" and not proposal.several_bays
    nameplate = known.nameplate if is_own else Nameplate()

    def read(channels: Choice) -> Reading:
        phases = [recording.analog[index] for role, index in sorted(channels.items()) if "residual" not in role]
        winding = (known.winding if channels == proposal.choice else "") or (winding_of(phases[0]) if phases else "")
        found, stages = classify(recording, channels, model, rated_range(recording, channels, nameplate, winding))
        return Reading(replace(found, winding=winding), stages)

    windings = proposal.windings if is_own else []
    others = [] if choice else [winding for winding in windings if not winding.items() <= proposal.choice.items()]
    first = read(proposal.choice)
    of_record: dict[str, Any] = {
        "windings": windings,
        "trips": own_trips(recording),
        "several_bays": proposal.several_bays,
    }
    first = replace(first, found=replace(first.found, **of_record))
    reading = place(first, map(read, others), locate(recording, windings, nameplate))
    found = _as_told(reading, known)
    if measured := found.faults or ([found.stage] if found.stage else []):
        found = replace(found, stress=measure(recording, found.choice, measured, _load(reading.stages, measured[0])))
    found = replace(found, **of_record, notes=notes + found.notes)
    return replace(against_rating(recording, found, nameplate), nameplate=known.nameplate)


def _load(stages: list[Stage], first: Stage) -> float:
    """The current before the event or, in a record that opens during it, at the end."""
    return first.load if first.has_inception else stages[-1].current


def _as_told(reading: Reading, known: Known) -> Diagnosis:
    """An engineer's word stands. A fault that the network did not see is taken to be the heaviest stage."""
    found = reading.found
    if not (known.label or known.location):
        return found
    if known.label:
        found = replace(found, label=known.label, confidence=0.0, reason="", suspicious=False)
    if known.label in ("none", "inrush"):
        return replace(found, faults=[], location="unknown", by_engineer=True)
    found = replace(found, location=known.location or found.location, by_engineer=True)
    if found.label not in classes.FAULTS and found.location == "unknown":
        return found
    if found.label in ("none", "inrush"):
        found = replace(found, label="unknown", confidence=0.0, reason="", suspicious=True)
    return reading.as_fault(found)
