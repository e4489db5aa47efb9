"""Whole diagnoses of simulated transformers that training never saw, beside a plain percentage-differential relay."""

from collections import Counter, defaultdict

import numpy as np

from diagnostics.simulation.waveform.transformer import EXTERNAL, INTERNAL
from diagnostics.simulation.waveform.transformer_records import Record
from diagnostics.training.waveform.transformers import MIX, records
from diagnostics.waveform import grid
from diagnostics.waveform.advice import advise, is_through_fault
from diagnostics.waveform.diagnose import Known, diagnose
from diagnostics.waveform.differential import relay
from diagnostics.waveform.differential.windings import phases_of, space_vector
from diagnostics.waveform.result import Diagnosis

FAULTS_INSIDE = {kind: MIX[kind] for kind in INTERNAL[:4]}
SETS = {  # by seed: the events, their number, and whether they are harsh. No threshold was set on these seeds
    9600: (FAULTS_INSIDE, 2000, False),
    9601: ({EXTERNAL: 1.0}, 1000, False),
    9602: ({INTERNAL[4]: 1.0}, 150, False),
    9603: ({"inrush": 1.0}, 300, False),
    9604: ({"overexcitation": 1.0, "load change": 1.0, "failed current circuit": 1.0}, 210, False),
    9605: ({kind: MIX[kind] for kind in (*FAULTS_INSIDE, EXTERNAL, "inrush")}, 750, True),
}
_COLUMNS = ("right", "declined", "wrong", "alerts", "relay right")


def outcome(record: Record, found: Diagnosis) -> str:
    """A fault inside is wrong if it is called external, inrush or none; anything else, if it is called internal."""
    kind, is_denied = record.event.kind, found.label in ("inrush", "none")
    if kind in (*INTERNAL, EXTERNAL):
        truth = "external" if kind == EXTERNAL else "internal"
        return (
            "right" if found.location == truth else "wrong" if is_denied or found.location != "unknown" else "declined"
        )
    if found.location == "internal":
        return "wrong"
    cause = found.differential.cause if found.differential else ""
    is_right = {"inrush": found.label == "inrush", "load change": found.label == "none"}.get(kind, cause == kind)
    return "right" if is_right else "declined"


def relay_trips(record: Record) -> bool:
    """The relay is given what a setting engineer knows: the rating, the vector group and each polarity, but no tap."""
    recording, design = record.recording, record.event.design
    samples = grid.resample(recording.times, list(recording.analog), record.frequency).reshape(
        len(record.scales), 3, -1
    )
    to_primary = np.array([channel.to_primary or 1.0 for channel in recording.analog[::3]])
    per_unit = samples / (record.scales * to_primary)[:, None, None]
    per_unit[0] *= record.tap
    turns = np.exp(1j * np.pi / 6 * np.array([clock for _, clock in design.windings]))
    return relay.respond(phases_of(turns[:, None] * space_vector(per_unit))) == "trips"


def report() -> None:
    """Prints a row for each kind of event. The relay is right if it trips for faults inside only."""
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for seed, (mix, count, harsh) in SETS.items():
        for record in records(count, seed, unseen=True, mix=mix, harsh=harsh):
            kind, found = record.event.kind, diagnose(record.recording, known=Known(record.nameplate))
            rows = [f"harsh: {'inside' if kind in INTERNAL else kind}" if harsh else kind]
            if kind in (*FAULTS_INSIDE, EXTERNAL) and not harsh:
                rows += ["ALL FAULTS", *["ALL INSIDE"] * (kind != EXTERNAL), *["faults, saturated"] * record.saturated]
                rows.append(f"faults, {len(record.scales)} windings")
            advice = advise(found, is_through_fault(found))
            counts = {"cases": 1, outcome(record, found): 1, "alerts": int(bool(advice and advice.severity != "info"))}
            counts["relay right"] = int(relay_trips(record) == (kind in INTERNAL))
            for row in rows:
                tallies[row].update(counts)
    print(f"\n{'Transformers, simulated':30}{'cases':>6}" + "".join(f"{key:>16}" for key in _COLUMNS))
    for name, tally in sorted(tallies.items()):
        cells = (f"{tally[key]:8}{tally[key] / tally['cases']:8.1%}" for key in _COLUMNS)
        print(f"{name:30}{tally['cases']:6}" + "".join(cells))
