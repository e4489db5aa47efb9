"""One recording in, one answer out. The first fault in a record names it; when in doubt, the answer is `unknown`."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from diagnostics.waveform import classes, grid, network
from diagnostics.waveform.choose import propose
from diagnostics.waveform.naming import winding_of
from diagnostics.waveform.phasors import CYCLE, HOPS, TINY, each_cycle, sequences, unbalance
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.stages import UNCONFIRMED, Model, Stage, read_stages
from diagnostics.waveform.stress import Stress, measure, spells
from diagnostics.waveform.trace import Choice, Trace, on_grid, traces
from diagnostics.waveform.trips import own_trips

_SURE = 0.7  # the chance of a short circuit from which one is reported
_DOUBTFUL = 0.35  # and from which "no fault" is withheld
_NAMED = 0.5  # the probability that a class needs
_STEADY_CYCLES = 15


@dataclass(frozen=True)
class Diagnosis:
    label: str  # one of the ten faults, "inrush", "none" or "unknown"
    confidence: float  # 0 for "unknown"
    reason: str = ""  # why it is "unknown", or what "none" rests on
    suspicious: bool = False  # "unknown", with signs that something did happen
    stage: Stage | None = None  # the one that decided
    faults: list[Stage] = field(default_factory=list)  # every stage that is a short circuit, named or not
    stress: Stress | None = None
    trips: list[str] = field(default_factory=list)  # of the transformer's own protection
    choice: Choice = field(default_factory=dict)
    several_bays: bool = False  # the channels were picked among several bays, and not by a person
    winding: str = ""  # as the channel names have it
    frequency: float | None = None
    rotation: str = ""
    notes: list[str] = field(default_factory=list)
    model: str = network.MODEL

    @property
    def duration(self) -> float:
        return sum(end - start for start, end in spells(self.faults))


@dataclass
class _Survey:
    """What is kept of a record's traces, which are let go one by one."""

    stages: list[Stage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    frequency: float | None = None
    rotation: str = ""
    cycles: float = 0.0
    restless: bool = False
    voltage_unbalance: float = 0.0
    neutral_shifted: bool = False
    unexplained: bool = False

    def add(self, trace: Trace, model: Model) -> None:
        stages = read_stages(trace, model)
        self.stages += stages
        self.unexplained |= bool(stages) and _is_unexplained(trace, stages)
        self.notes += trace.notes
        self.cycles += len(trace) / CYCLE
        self.restless |= trace.current.restless or trace.voltage.restless
        if self.frequency is None and (trace.current.live or trace.voltage.live):
            self.frequency, self.rotation = trace.frequency, "ACB" if trace.swapped else "ABC"
        if trace.voltage.live:
            zero, positive, negative = np.median(np.abs(sequences(trace.voltage.track)), axis=1)
            self.voltage_unbalance = max(self.voltage_unbalance, float(np.median(unbalance(trace.voltage.track))))
            self.neutral_shifted |= zero > 0.25 * positive and negative < 0.1 * positive


def _is_unexplained(trace: Trace, stages: list[Stage]) -> bool:
    """Whether something large happens that no window covers."""
    covered = 2**0.5 * max(max(stage.current, stage.load) for stage in stages)
    if trace.current.level.max() > 3 * covered:
        return True
    earlier, last = np.abs(trace.voltage.track[:, -2 * HOPS :][:, [0, -1]]).T
    return bool(
        trace.seconds(len(trace) - 2 * CYCLE) > stages[-1].start
        and (earlier - last).max() > 0.2 * trace.voltage.level.max()
    )


def diagnose(recording: Recording, choice: Choice | None = None, model: Model | None = None) -> Diagnosis:
    """`choice` overrides the channels that would be found, and `model` the shipped network."""
    several_bays = False
    if choice is None:
        proposal = propose(recording)
        choice, several_bays = proposal.choice, proposal.several_bays
    survey = _Survey()
    for trace in traces(recording, choice):
        survey.add(trace, model or partial(network.probabilities, network.shipped()))

    found = _verdict(survey) if survey.stages else _without_signal(survey, choice)
    if found.label in ("none", "unknown") and not found.faults:
        if name := _residual_that_rose(recording, choice):
            found = _decline(f"{name} shows an earth fault, but the recorded phases do not show which one it is on.")
        elif found.label == "none" and survey.unexplained:
            found = _decline("There is a surge or a dip that is too short, or too near the record's end, to name.")
        elif found.label == "none" and (name := _channel_with_a_gap(recording, choice)):
            found = _decline(f"{name} lacks samples for a time, in which a fault could lie.")
    measured = found.faults or ([found.stage] if found.stage else [])
    phases = [recording.analog[index] for role, index in sorted(choice.items()) if not role.startswith("residual")]
    return replace(
        found,
        stress=measure(recording, choice, measured, _load(survey.stages, measured[0])) if measured else None,
        trips=own_trips(recording),
        choice=choice,
        several_bays=several_bays,
        winding=winding_of(phases[0]) if phases else "",
        frequency=survey.frequency,
        rotation=survey.rotation,
        notes=[*recording.notes, *dict.fromkeys(survey.notes), *_frequency_note(recording, survey)],
    )


def _decline(reason: str, stage: Stage | None = None, *, suspicious: bool = True) -> Diagnosis:
    return Diagnosis("unknown", 0.0, reason, suspicious, stage)


def _without_signal(survey: _Survey, choice: Choice) -> Diagnosis:
    if all(role.startswith("residual") for role in choice):
        return _decline("No set of phase currents or voltages was found among the channels.", suspicious=False)
    if not survey.cycles or survey.frequency:
        return _decline("The record holds no three cycles of waveform at four or more samples each.", suspicious=False)
    if survey.restless:
        return _decline("The channels change, but carry no 50 or 60 Hz waveform.")
    return Diagnosis("none", UNCONFIRMED, "The channels are dead from start to end.")


def _verdict(survey: _Survey) -> Diagnosis:
    stages = _without_ripples(survey.stages)
    worst = max(stages, key=lambda stage: stage.short_circuit)
    unchanging = not stages[0].has_inception and all(stage.resembles(stages[0]) for stage in stages)
    if unchanging and not survey.neutral_shifted:
        return _unchanging(survey, worst)
    if faults := [stage for stage in stages if stage.short_circuit >= _SURE and stage.is_sinusoidal]:
        found, heaviest = _name(faults), max(stage.current for stage in faults)
        # A line with one pole open can pass for a fault, but not for one that draws current.
        return replace(found, faults=[s for s in faults if s is found.stage or s.current >= 0.15 * heaviest])
    for stage in stages:
        if stage.state == "inrush" and stage.confidence >= _NAMED and worst.short_circuit < _DOUBTFUL:
            return Diagnosis("inrush", min(stage.confidence, 1 - worst.short_circuit), stage=stage)
    if worst.short_circuit >= _DOUBTFUL:
        return _decline("There is a disturbance that may or may not be a short circuit.", worst)
    for stage in stages:
        if stage.state == classes.OPEN and stage.has_inception and stage.end - stage.start > 0.1:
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
        begun = any(earlier.short_circuit >= _DOUBTFUL for earlier in kept)
        if begun or not kept or not stage.has_inception or stage.state != "ABC" or stage.is_a_step:
            kept.append(stage)
    return kept


def _unchanging(survey: _Survey, stage: Stage) -> Diagnosis:
    if stage.state == "inrush" and stage.confidence >= _NAMED:
        return Diagnosis("inrush", min(stage.confidence, UNCONFIRMED), stage=stage)
    if stage.short_circuit < _DOUBTFUL and survey.voltage_unbalance < 0.1:
        return Diagnosis("none", stage.confidence, "The signals are steady from start to end.", stage=stage)
    if survey.cycles >= _STEADY_CYCLES and survey.voltage_unbalance < 0.1:
        return Diagnosis("none", _NAMED, "The currents are uneven, but steady from start to end.", stage=stage)
    return _decline("The phases are unbalanced throughout, with no sound cycle to compare them with.", stage)


def _name(faults: list[Stage]) -> Diagnosis:
    """A flicker before the fault proper is passed over if it cannot be named."""
    first_spell = [stage for stage in faults if stage.start <= spells(faults)[0][1]]
    stage = next((s for s in first_spell if s.confidence >= _NAMED), faults[0])
    if stage.confidence < _NAMED:
        return _decline("There is a short circuit, but its phases are unclear.", stage)
    if stage.state not in classes.FAULTS:
        return _decline(
            "There is a short circuit whose phases this winding does not show. A fault between two phases on the far "
            "side of a delta–star transformer looks like this.",
            stage,
        )
    return Diagnosis(stage.state, stage.confidence, stage=stage)


def _load(stages: list[Stage], first: Stage) -> float:
    """The current before the event or, in a record that opens during it, at the end."""
    return first.load if first.has_inception else stages[-1].current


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
            rose = held > 8 * size[0].min() + TINY and held > 0.15 * size[1:].max(initial=0)
            if rose and grid.is_live(signals[:1], 5 * steps[0]):
                return recording.analog[index].name
    return None


def _channel_with_a_gap(recording: Recording, choice: Choice) -> str | None:
    """A gap too long to bridge, between samples that are there."""
    for channel in (recording.analog[index] for index in choice.values()):
        rows = np.flatnonzero(~np.isnan(channel.values))
        if ((np.diff(rows) > 1) & (np.diff(recording.times[rows]) > grid.LONGEST_STEP)).any():
            return channel.name
    return None


def _frequency_note(recording: Recording, survey: _Survey) -> list[str]:
    if recording.frequency and survey.frequency and abs(recording.frequency - survey.frequency) > 5:
        return [f"The file declares {recording.frequency:g} Hz, but the signal is at {survey.frequency:.1f} Hz."]
    return []
