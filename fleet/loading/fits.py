"""Keeps each unit's fitted thermal model, and fits it again when it is old or what it rested on has changed."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from django.utils import timezone

from diagnostics.series import DAWN, DAY, HOUR
from diagnostics.thermal.fitted.backtest import Score, fit_and_score
from diagnostics.thermal.fitted.fitting import WINDOW, Model
from diagnostics.thermal.fitted.habits import usual_week
from diagnostics.thermal.fitted.history import Span
from diagnostics.thermal.present import Present
from diagnostics.unit import Unit
from fleet.loading.models import Fit
from fleet.loading.readings import Stretch, histories

VERSION = 1  # of `Learned`, and of how it is fitted
KEPT = 3 * DAY  # of newer readings, after which whoever asks waits for a new fit
YOUNG = 0.25  # likewise, as a share of the hours that it was made from
REWRITTEN = 6  # hours by which the history before it has grown or shrunk, as after an import or its undoing


@dataclass(frozen=True)
class Learned:
    model: Model | None = None
    score: Score | None = None
    week: list[float] = field(default_factory=list)


class Basis(NamedTuple):
    unit: Unit
    now: Present
    unusable: list[Span]

    def checksum(self, until: int) -> int:
        spans = sorted(span[:2] for span in self.unusable if span.start <= until < span.end + WINDOW)
        return zlib.crc32(repr((VERSION, self.unit, spans)).encode())


def learned_of(bases: Mapping[int, Basis], afresh: bool = False) -> dict[int, Learned]:
    """Fits whichever units need it, in about a tenth of a second each."""
    stored = {} if afresh else Fit.objects.in_bulk(bases)
    return {
        unit: msgspec.msgpack.decode(row.learned, type=Learned)
        if (row := stored.get(unit)) and _holds(row, basis)
        else _fit(unit, basis)
        for unit, basis in bases.items()
    }


def _holds(fit: Fit, basis: Basis) -> bool:
    passed, gained = basis.now.time - fit.until, basis.now.ageing.hours_covered - fit.hours_covered
    is_current = 0 <= passed <= min(KEPT, max(YOUNG * fit.hours_covered, 1) * HOUR)
    return is_current and abs(gained - passed / HOUR) < REWRITTEN and fit.basis == basis.checksum(fit.until)


def _fit(unit: int, basis: Basis) -> Learned:
    until = basis.now.time
    history = histories({unit: Stretch(basis.unit, until - WINDOW, until, basis.unusable)})[unit]
    model, score = fit_and_score(basis.unit, history[history.times >= (basis.unit.learn_from or DAWN)])
    learned = Learned(model, score, usual_week(history))
    values = {
        "made": timezone.now(),
        "until": until,
        "hours_covered": basis.now.ageing.hours_covered,
        "basis": basis.checksum(until),
        "learned": msgspec.msgpack.encode(learned),
    }
    row = Fit(transformer_id=unit, **values)
    Fit.objects.bulk_create([row], update_conflicts=True, update_fields=values, unique_fields=["transformer"])
    return learned
