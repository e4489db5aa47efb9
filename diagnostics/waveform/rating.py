"""A record's currents beside the transformer's rating: whether they can be true, and how hard they were on it."""

from dataclasses import replace

from diagnostics.waveform import parameters as p
from diagnostics.waveform.differential.survey import expected
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.naming import is_primary
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.result import Diagnosis
from diagnostics.waveform.stages import Stage
from diagnostics.waveform.stress import Stress
from diagnostics.waveform.trace import Choice
from diagnostics.waveform.withstand import highest_multiple, judge


def rated_range(recording: Recording, choice: Choice, nameplate: Nameplate, winding: str) -> tuple[float, float] | None:
    """The least and the greatest that the chosen currents' rating can be, in A. None if they are not in amperes."""
    channels = [recording.analog[index] for role, index in choice.items() if role.startswith("current")]
    return nameplate.rated_currents(winding) if is_primary(channels) else None


def against_rating(recording: Recording, found: Diagnosis, nameplate: Nameplate) -> Diagnosis:
    """Adds the rated current and the withstand. Currents that cannot be true lose their standing as primary ones."""
    stress, stage = found.stress, found.stage
    if not (stress and stage and stress.is_primary):
        return found
    rated = rated_range(recording, found.choice, nameplate, found.winding or _winding(found, nameplate))
    if doubt := _doubt(found, stress, stage, nameplate, rated):
        note = f"{doubt} The current ratio is probably wrong, so the currents are left out of the unit's duty."
        return replace(found, stress=replace(stress, is_primary=False, is_plausible=False), notes=[*found.notes, note])
    found = replace(found, notes=found.notes + _ratio_note(found, nameplate, recording))
    if not (rated and nameplate.rated_mva):
        return found
    # Where the winding is not known, the highest-voltage one that could have carried the current is the cautious guess.
    could_be = [own for own in rated if stress.rms < _most_through(nameplate) / 2 * own]
    own = could_be[0] if could_be else rated[1]
    if own == float("inf"):
        return found
    passed = found.faults and found.location != "internal"
    return replace(
        found, rated_current=own, withstand=judge(nameplate, stress.rms / own, found.duration) if passed else None
    )


def _most_through(nameplate: Nameplate) -> float:
    """In times the rated current. A mistyped impedance, or that of another pair of windings, must not hide a fault."""
    return p.MOST_THROUGH * max(highest_multiple(nameplate), highest_multiple(replace(nameplate, impedance=None)))


def _winding(found: Diagnosis, nameplate: Nameplate) -> str:
    """The winding that the recorded voltage, or the currents' ratio to the other winding's, points to."""
    stage, differential = found.stage, found.differential
    phasors = (stage.before or stage.during) if stage else {}
    kv = max((phasor.rms for role, phasor in phasors.items() if "voltage" in role), default=0) * 3**0.5 / 1e3
    if differential and differential.cause == "through" and len(differential.ratios) == 2 and all(differential.ratios):
        own = [winding.items() <= found.choice.items() for winding in found.windings]
        if any(own) and abs(differential.ratios[1] - 1) > p.RATIO_MATCH:
            return "high-voltage" if differential.ratios[own.index(True)] == max(differential.ratios) else "low-voltage"
    sides = {"high-voltage": nameplate.voltage_kv, "low-voltage": nameplate.low_voltage_kv}
    matched = [side for side, rated in sides.items() if rated and abs(kv / rated - 1) < p.VOLTAGE_MATCH]
    return matched[0] if matched and not found.windings else ""


def _doubt(
    found: Diagnosis, stress: Stress, stage: Stage, nameplate: Nameplate, rated: tuple[float, float] | None
) -> str:
    if stress.rms > p.MOST_AMPERES:
        return "No power system carries such a current."
    if not (rated and nameplate.rated_mva):
        return ""
    if (load := stage.load / rated[1]) > p.MOST_LOAD and not found.is_cut_off:
        return f"The load before the event would be {load:,.0f} times the rating."
    multiple = stress.rms / rated[1]
    if found.location == "external" and multiple > _most_through(nameplate):
        return f"No transformer lets {multiple:,.0f} times its rated current through."
    return ""


def _ratio_note(found: Diagnosis, nameplate: Nameplate, recording: Recording) -> list[str]:
    differential, rule = found.differential, expected(recording, found.windings, nameplate)
    if not (differential and rule.ratio and rule.is_binding):
        return []
    if differential.basis != "load" or differential.cause == "unpaired":
        return []
    measured, plate = (max(ratio, 1 / ratio) for ratio in (differential.ratios[1], rule.ratio))
    if abs(measured / plate - 1) < p.RATIO_MATCH:
        return []
    return [f"The loads show a ratio of {measured:.3g}, but the nameplate gives {plate:.3g}. Check the current ratios."]
