"""Scores the health of units whose reports, survey, nameplate or findings have changed."""

from collections.abc import Sequence
from datetime import date

import msgspec
from django.utils import timezone

from diagnostics.bayes.diagnosis import MODEL
from diagnostics.health import cnaim
from diagnostics.health import score as health
from diagnostics.health.record import Record, Results, record_of, with_results
from diagnostics.unit import Unit
from fleet.alerts.trips import history_release
from fleet.analysis.driver import Work
from fleet.assets.models import Transformer
from fleet.changes.models import Due
from fleet.findings.condition import conditions_of
from fleet.findings.health import as_score, health_reconstruct, health_store, units_without_a_past
from fleet.findings.models_health import Survey
from fleet.reports.models import Ranking
from fleet.reports.selectors import histories

RECONSTRUCTED_DATES = 4


def analyse(batch: Sequence[Work]) -> None:
    today, units = timezone.localdate(), [work.transformer.id for work in batch]
    history_release(units)
    surveys, conditions = Survey.objects.in_bulk(units), conditions_of(units)
    records = _records([work.transformer for work in batch])
    newcomers = units_without_a_past(units, today)
    scores, pasts = [], {}
    for transformer in (work.transformer for work in batch):
        unit, (record, every) = transformer.as_unit(), records[transformer.id]
        known = surveys[transformer.id].as_inputs() if transformer.id in surveys else cnaim.Inputs()
        score = as_score(transformer, health.score(unit, today.year, known, record, conditions[transformer.id]), today)
        score.tested = record[-1].day if record else None
        scores.append(score)
        if transformer.id in newcomers:
            pasts[transformer] = _past(unit, known, every or record, today)
    health_reconstruct(pasts=pasts, today=today)
    health_store(scores=scores)


def _records(transformers: Sequence[Transformer]) -> dict[int, Record]:
    """As the ranking left them. A unit whose ranking is out of date has its reports replayed here."""
    units = [transformer.id for transformer in transformers]
    due = Due.objects.filter(topic="ranking", transformer_id__in=units).values("transformer_id")
    ranked = Ranking.objects.filter(pk__in=units, model=MODEL).exclude(pk__in=due).exclude(record=b"")
    records = {unit: msgspec.msgpack.decode(record, type=Record) for unit, record in ranked.values_list("pk", "record")}
    if unranked := [transformer for transformer in transformers if transformer.id not in records]:
        records |= {unit: record_of(history) for unit, history in histories(unranked, brief=True).items()}
    return records


def _past(unit: Unit, known: cnaim.Inputs, record: Sequence[Results], today: date) -> dict[date, cnaim.Health]:
    """Its health on the latest days when that could have changed: with a report, or with a new year of age."""
    days = {results.day for results in record} | {date(today.year - back, 1, 1) for back in (0, 1)}
    past = {}
    for day in sorted(day for day in days if day < today)[-RECONSTRUCTED_DATES:]:
        so_far = [results for results in record if results.day <= day]
        if so_far and isinstance(health := cnaim.assess(unit, day.year, with_results(known, so_far)), cnaim.Health):
            past[day] = health
    return past
