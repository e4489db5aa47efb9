"""The class of a record, from one set of channels. The first fault names it; when in doubt, it is `unknown`."""

from dataclasses import dataclass, field, replace

import numpy as np

from diagnostics.waveform import classes, grid
from diagnostics.waveform import parameters as p
from diagnostics.waveform.phasors import CYCLE, HOPS, TINY, cycles, distortion, each_cycle, sequences, unbalance
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.result import Diagnosis
from diagnostics.waveform.stages import Model, Stage, read_stages
from diagnostics.waveform.stress import spells
from diagnostics.waveform.trace import Choice, ThreePhase, Trace, on_grid, traces


@dataclass
class _Survey:
    """What is kept of a record's traces, which are let go one by one."""

    stages: list[Stage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    frequency: float | None = None
    rotation: str = ""
    cycles: float = 0.0
    seconds: float = 0.0  # of the whole record
    restless: bool = False
    voltage_unbalance: float = 0.0
    neutral_shifted: bool = False
    unexplained: bool = False
    has_voltages: bool = False
    has_earth_voltages: bool = False
    earth_current_moved: bool = False
    earth_current_rose: bool = False

    def add(self, trace: Trace, model: Model) -> None:
        stages = read_stages(trace, model)
        self.stages += stages
        self.unexplained |= bool(stages) and _is_unexplained(trace, stages)
        self.notes += trace.notes
        self.cycles += len(trace) / CYCLE
        self.restless |= trace.current.restless or trace.voltage.restless
        if self.frequency is None and (trace.current.live or trace.voltage.live):
            self.frequency, self.rotation = trace.frequency, "ACB" if trace.swapped else "ABC"
        self.has_voltages |= trace.voltage.live
        self.has_earth_voltages |= trace.voltage.has_zero_sequence
        if trace.current.has_zero_sequence:
            moved, rose = _earth_current_steps(trace.current)
            self.earth_current_moved |= moved
            self.earth_current_rose |= rose
        if trace.voltage.live:
            zero, positive, negative = np.median(np.abs(sequences(trace.voltage.track)), axis=1)
            self.voltage_unbalance = max(self.voltage_unbalance, float(np.median(unbalance(trace.voltage.track))))
            self.neutral_shifted |= zero > p.SHIFTED_ZERO * positive and negative < p.SHIFTED_NEGATIVE * positive


def _earth_current_steps(current: ThreePhase) -> tuple[bool, bool]:
    """Whether the phases' sum may have moved for two cycles, and whether it plainly rose.

    Both go beyond what unequal current transformers explain. The first withholds "no fault"; the second alerts.
    """
    phasors = each_cycle(current.samples)
    if phasors.shape[1] < 3:
        return False, False
    zero, change = sequences(phasors)[0], np.abs(phasors - phasors[:, :1]).max(axis=0)
    ripple = distortion(cycles(current.samples.mean(axis=0, keepdims=True)))
    noise = np.quantile(ripple, p.QUIET_RESIDUAL) / (CYCLE / 2) ** 0.5  # of a cycle's phasor
    level = np.abs(phasors).max(axis=0)
    mismatch = np.where(level > p.SURGE * level[0], p.SATURATED_MISMATCH, p.MISMATCH) * change
    stands = np.abs(zero - zero[0]) > mismatch + p.SIGMAS * noise + current.step + p.LEAST_EARTH_CURRENT * level
    jitter = max(noise, np.median(np.abs(np.diff(zero))))
    rises = stands & (np.abs(zero) - abs(zero[0]) > p.PLAIN_JITTERS * jitter + p.PLAIN_EARTH_CURRENT * level)
    return bool((stands[1:] & stands[:-1]).any()), bool((rises[1:] & rises[:-1]).any())


def _is_unexplained(trace: Trace, stages: list[Stage]) -> bool:
    """Whether something large happens that no window covers."""
    covered = 2**0.5 * max(max(stage.current, stage.load) for stage in stages)
    if trace.current.level.max() > p.UNCOVERED_SURGE * covered:
        return True
    earlier, last = np.abs(trace.voltage.track[:, -2 * HOPS :][:, [0, -1]]).T
    return bool(
        trace.seconds(len(trace) - 2 * CYCLE) > stages[-1].start
        and (earlier - last).max() > p.UNCOVERED_DIP * trace.voltage.level.max()
    )


def classify(
    recording: Recording, choice: Choice, model: Model, rated: tuple[float, float] | None
) -> tuple[Diagnosis, list[Stage]]:
    """The class, and all the stages that were weighed. `rated` is the range of the rated current, in primary A."""
    survey = _Survey(seconds=float(recording.times[-1]))
    for trace in traces(recording, choice):
        survey.add(trace, model)

    found = _verdict(survey) if survey.stages else _without_signal(survey, choice)
    if found.label in ("none", "unknown") and not found.faults:
        if heavy := _beyond_any_load(survey, rated):
            found = heavy
        elif name := _residual_that_rose(recording, choice):
            found = _decline(f"{name} shows an earth fault, but the recorded phases do not show which one it is on.")
        elif found.label == "none" and survey.unexplained:
            found = _decline("There is a surge or a dip that is too short, or too near the record's end, to name.")
        elif found.label == "none" and (name := _channel_with_a_gap(recording, choice)):
            found = _decline(f"{name} lacks samples for a time, in which a fault could lie.")
        elif found.label == "none" and survey.stages and (doubt := _left_open(survey, rated)):
            found = replace(doubt, stage=found.stage)
    notes = [*dict.fromkeys(survey.notes), *_frequency_note(recording, survey)]
    return replace(
        found, choice=choice, frequency=survey.frequency, rotation=survey.rotation, notes=notes
    ), survey.stages


def _beyond_any_load(survey: _Survey, rated: tuple[float, float] | None) -> Diagnosis | None:
    """Whatever it looks like, and even if it fills the record, such a current is a short circuit."""
    heavy = [s for s in survey.stages if rated and s.is_sinusoidal and s.current > p.HEAVIEST_LOAD * rated[1]]
    if not heavy or not rated or (survey.seconds > p.LONGEST_FAULT and _is_unchanging(survey.stages)):
        return None
    reason = f"No load draws {heavy[0].current / rated[1]:.0f} times the rated current."
    label = "ABC" if heavy[0].unbalance < p.EVEN else "unknown"
    return Diagnosis(label, p.UNCONFIRMED * (label == "ABC"), reason, label == "unknown", heavy[0], heavy)


def _left_open(survey: _Survey, rated: tuple[float, float] | None) -> Diagnosis | None:
    """Why "no fault" cannot be said of a record that the network finds nothing in."""
    stages, highest = survey.stages, max(stage.current for stage in survey.stages)
    is_overload = bool(rated and highest > p.OVERLOAD * rated[1])
    if _is_unchanging(stages) and survey.seconds > p.LONGEST_FAULT:
        return None
    if _is_unchanging(stages) and is_overload:
        return _decline("The current is steady, but far above the rating. A fault may fill the record.")
    if survey.earth_current_rose and not survey.has_earth_voltages:
        return _decline("The residual current rises, as in an earth fault that draws little current.")
    if not survey.has_voltages and (doubt := _left_open_by_currents(stages, rated, is_overload)):
        return doubt
    if survey.earth_current_moved and not survey.has_earth_voltages:
        return _decline("The residual current wavers. A faint earth fault cannot be ruled out.", suspicious=False)
    return None


def _left_open_by_currents(
    stages: list[Stage], rated: tuple[float, float] | None, is_overload: bool
) -> Diagnosis | None:
    highest = max(stage.current for stage in stages)
    if _is_unchanging(stages):
        unseen = "an earth fault that draws no current" if rated else "a fault that fills the record"
        return _decline(f"The currents are steady, but without voltages {unseen} looks the same.", suspicious=False)
    if (surges := [stage for stage in stages if stage.is_a_surge]) and not (rated and highest <= p.OVERLOAD * rated[0]):
        reason = "The current rises steeply. Without voltages, a fault cannot be told from a heavy load."
        return _decline(reason, suspicious=is_overload or any(map(_was_cleared, surges)))
    if any(stage.short_circuit >= p.DOUBTFUL for stage in stages):
        return _decline("The current falls, as it would if a fault upstream took the voltage.", suspicious=False)
    return None


def _was_cleared(surge: Stage) -> bool:
    """Whether it ended as a fault would. A motor takes longer to run up, and the network knows a power swing."""
    is_brief = surge.end - surge.start < p.BRIEF_SURGE
    return not surge.outlasts_record and surge.short_circuit >= (p.FAINT_DOUBT if is_brief else p.SOME_DOUBT)


def _is_unchanging(stages: list[Stage]) -> bool:
    return not stages[0].has_inception and all(stage.resembles(stages[0]) for stage in stages)


def _decline(reason: str, stage: Stage | None = None, *, suspicious: bool = True) -> Diagnosis:
    return Diagnosis("unknown", 0.0, reason, suspicious, stage)


def _without_signal(survey: _Survey, choice: Choice) -> Diagnosis:
    if all(role.startswith("residual") for role in choice):
        return _decline("No set of phase currents or voltages was found among the channels.", suspicious=False)
    if not survey.cycles or survey.frequency:
        return _decline("The record holds no three cycles of waveform at four or more samples each.", suspicious=False)
    if survey.restless:
        return _decline("The channels change, but carry no 50 or 60 Hz waveform.")
    return Diagnosis("none", p.UNCONFIRMED, "The channels are dead from start to end.")


def _verdict(survey: _Survey) -> Diagnosis:
    stages = _without_ripples(survey.stages)
    worst = max(stages, key=lambda stage: stage.short_circuit)
    if _is_unchanging(stages) and not survey.neutral_shifted:
        return _unchanging(survey, worst)
    if faults := [stage for stage in stages if stage.short_circuit >= p.SURE and stage.is_sinusoidal]:
        found, heaviest = _name(faults), max(stage.current for stage in faults)
        # A line with one pole open can pass for a fault, but not for one that draws current.
        return replace(found, faults=[s for s in faults if s is found.stage or s.current >= p.LESSER_FAULT * heaviest])
    for stage in stages:
        if stage.state == "inrush" and stage.confidence >= p.NAMED and worst.short_circuit < p.DOUBTFUL:
            return Diagnosis("inrush", min(stage.confidence, 1 - worst.short_circuit), stage=stage)
    if worst.short_circuit >= p.DOUBTFUL:
        return _decline("There is a disturbance that may or may not be a short circuit.", worst)
    for stage in stages:
        if stage.state == classes.OPEN and stage.has_inception and stage.end - stage.start > p.LOST_PHASE_SECONDS:
            return _decline("One phase is lost: an open pole or conductor, or a failed measuring circuit.", stage)
    if survey.restless or not all(stage.is_sinusoidal for stage in stages if stage.state != "none"):
        return _decline("Some channels change, but carry no clean 50 or 60 Hz waveform.", worst)
    confidence = min(s.confidence if s.state == "none" else 1 - s.short_circuit for s in stages)
    shown = max(stages, key=lambda stage: (stage.has_inception, stage.current))
    return Diagnosis("none", confidence, "Nothing that changes in the record looks like a short circuit.", stage=shown)


def _without_ripples(stages: list[Stage]) -> list[Stage]:
    """A three-phase fault cannot begin with a stage that merely carries on from the one before."""
    kept: list[Stage] = []
    for stage in stages:
        begun = any(earlier.short_circuit >= p.DOUBTFUL for earlier in kept)
        if begun or not kept or not stage.has_inception or stage.state != "ABC" or stage.is_a_step:
            kept.append(stage)
    return kept


def _unchanging(survey: _Survey, stage: Stage) -> Diagnosis:
    if stage.state == "inrush" and stage.confidence >= p.NAMED:
        return Diagnosis("inrush", min(stage.confidence, p.UNCONFIRMED), stage=stage)
    if stage.short_circuit < p.DOUBTFUL and survey.voltage_unbalance < p.EVEN_VOLTAGES:
        return Diagnosis("none", stage.confidence, "The signals are steady from start to end.", stage=stage)
    if survey.cycles >= p.STEADY_CYCLES and survey.voltage_unbalance < p.EVEN_VOLTAGES:
        return Diagnosis("none", p.NAMED, "The currents are uneven, but steady from start to end.", stage=stage)
    return _decline("The phases are unbalanced throughout, with no sound cycle to compare them with.", stage)


def _name(faults: list[Stage]) -> Diagnosis:
    """A flicker before the fault proper is passed over if it cannot be named."""
    first_spell = [stage for stage in faults if stage.start <= spells(faults)[0][1]]
    stage = next((s for s in first_spell if s.confidence >= p.NAMED), faults[0])
    if stage.confidence < p.NAMED:
        return _decline("There is a short circuit, but its phases are unclear.", stage)
    if stage.state not in classes.FAULTS:
        return _decline(
            "There is a short circuit whose phases this winding does not show. A fault between two phases on the far "
            "side of a delta–star transformer looks like this.",
            stage,
        )
    return Diagnosis(stage.state, stage.confidence, stage=stage)


def _residual_that_rose(recording: Recording, choice: Choice) -> str | None:
    """A residual channel that is far above its own quiet level for two cycles, and not small beside its phases."""
    for quantity in ("voltage", "current"):
        if (index := choice.get(f"residual_{quantity}")) is None:
            continue
        phases = [own for role, own in choice.items() if role.startswith(quantity)]
        scales = np.array([recording.analog[own].to_primary or 1.0 for own in (index, *phases)])[:, None]
        for _, _, signals, steps in on_grid(recording, [index, *phases]):
            size = np.abs(each_cycle(signals)) / scales  # as at the relay's terminals, where they compare best
            held = np.minimum(size[0, 1:], size[0, :-1]).max()
            rose = held > p.RESIDUAL_RISE * size[0].min() + TINY and held > p.RESIDUAL_SHARE * size[1:].max(initial=0)
            if rose and grid.is_live(signals[:1], p.RESIDUAL_STEPS * steps[0]):
                return recording.analog[index].name
    return None


def _channel_with_a_gap(recording: Recording, choice: Choice) -> str | None:
    """A gap too long to bridge, between samples that are there."""
    for channel in (recording.analog[index] for index in choice.values()):
        rows = np.flatnonzero(~np.isnan(channel.values))
        if ((np.diff(rows) > 1) & (np.diff(recording.times[rows]) > p.LONGEST_STEP)).any():
            return channel.name
    return None


def _frequency_note(recording: Recording, survey: _Survey) -> list[str]:
    if recording.frequency and survey.frequency and abs(recording.frequency - survey.frequency) > p.MISDECLARED_HZ:
        return [f"The file declares {recording.frequency:g} Hz, but the signal is at {survey.frequency:.1f} Hz."]
    return []
