"""The simulated transformers that the differential network learns from, and the rows that are made of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from diagnostics.simulation.waveform.transformer import EXTERNAL, INTERNAL
from diagnostics.simulation.waveform.transformer_records import Record
from diagnostics.training.waveform.cases import Rows, as_arrays
from diagnostics.training.waveform.transformers import records
from diagnostics.waveform.classes import CAUSES
from diagnostics.waveform.differential.features import features
from diagnostics.waveform.differential.survey import survey
from diagnostics.waveform.naming import PHASES
from diagnostics.waveform.phasors import CYCLE
from diagnostics.waveform.trace import Choice

BATCH = 3_000  # transformers for each seed
# The hardest questions get batches of their own: two infeeds or a through-fault, and a fault behind inrush or another.
_THREE_WINDINGS = {
    "mix": {"terminal fault": 0.45, "turn fault": 0.05, "winding to earth": 0.05, EXTERNAL: 0.45},
    "windings": (3,),
}
_DISGUISED = {"mix": {"switched onto a fault": 0.35, "inrush": 0.35, "evolving fault": 0.3}}
_KINDS: list[dict[str, Any]] = [{}, {"harsh": True}, _THREE_WINDINGS, _DISGUISED]
BATCHES = {20 + n: _KINDS[n % len(_KINDS)] for n in range(11)}  # by seed


def training_rows(seed: int) -> Rows:
    """The features of each episode in one of `BATCHES`, and its cause as an index of `CAUSES`."""
    return as_arrays(
        row for record in records(BATCH, seed, unseen=False, **BATCHES[seed]) for row in cause_rows(record)
    )


def windings_of(record: Record) -> list[Choice]:
    """Each winding's three channels."""
    return [{f"current_{p}": 3 * winding + n for n, p in enumerate(PHASES)} for winding in range(len(record.scales))]


def cause_rows(record: Record) -> Iterator[tuple[np.ndarray, int]]:
    """The differential quantities of each episode, with its cause."""
    event = record.event
    for found, rival in survey(record.recording, windings_of(record), record.nameplate):
        start = found.episode.start * record.frequency
        end = start + found.episode.currents.shape[-1] / CYCLE
        if end < event.inception + 0.5 and event.circuit.energised < start + 1:  # before the event, but in service
            cause = "inrush" if np.isfinite(event.circuit.energised) else "through"
        elif end < event.inception + 1:
            continue
        elif event.kind not in INTERNAL:
            cause = {EXTERNAL: "through", "load change": "through"}.get(event.kind, event.kind)
        elif record.shows and min(end, event.inside[1]) - max(start, event.inside[0]) > 1:
            cause = "internal"
        else:
            continue
        yield features(found, rival), CAUSES.index(cause)
