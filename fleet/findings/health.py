"""Storing health scores, and ranking the fleet by them today or on any earlier date."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple

from django.db import transaction
from django.forms.models import model_to_dict
from django.utils import timezone

from diagnostics.health import cnaim, tables
from diagnostics.health.replacement import FORECAST_YEARS
from fleet.accounts.audit import audit
from fleet.assets.models import Transformer
from fleet.changes.due import mark_due
from fleet.changes.feed import record_changes
from fleet.changes.sql import fetch
from fleet.findings.models_health import CONSEQUENCE, HealthScore, HealthSnapshot, Survey

RESULT_FIELDS = [f.name for f in HealthScore._meta.fields if f.name not in ("id", "transformer", "assessed")]


def as_score(transformer: Transformer, result: cnaim.Health | cnaim.NotAssessed, day: date) -> HealthScore:
    """The row for a result, not yet saved."""
    if isinstance(result, cnaim.NotAssessed):
        return HealthScore(transformer=transformer, reason=result.reason, assessed=day)
    forecast, years = result.forecast(FORECAST_YEARS), result.years_until(tables.BAND_STARTS[-1])
    return HealthScore(
        transformer=transformer,
        score=round(result.score, 3),
        band=result.band,
        cnaim_score=result.cnaim_score and round(result.cnaim_score, 3),
        doubt=result.doubt,
        reason=result.why_no_cnaim,
        failure_probability=round(result.failure_probability, 6),
        risk=_risk(transformer, result),
        forecast_score=round(forecast, 3),
        forecast_failure_probability=round(cnaim.failure_probability(forecast, result.voltage_class), 6),
        years_to_end_of_life=years and round(years, 1),
        drivers=[vars(driver) for driver in result.drivers],
        missing=result.assumed,
        assessed=day,
    )


def health_of(transformer: Transformer) -> HealthScore:
    """The stored score. A unit that the worker has had no cause to look at has no results, and is told so."""
    if hasattr(transformer, "health"):
        return transformer.health
    today = timezone.localdate()
    return as_score(transformer, cnaim.assess(transformer.as_unit(), today.year, cnaim.Inputs()), today)


def health_store(*, scores: Sequence[HealthScore]) -> None:
    """Replaces the units' scores, with a snapshot of each one that moved."""
    stored = {row.transformer_id: row for row in HealthScore.objects.filter(transformer__in=_units(scores))}
    HealthScore.objects.bulk_create(
        scores, update_conflicts=True, unique_fields=["transformer"], update_fields=[*RESULT_FIELDS, "assessed"]
    )
    moved = [score for score in scores if _differ(score, stored.get(score.transformer_id), ("score", "risk"))]
    _store_snapshots([(s.transformer_id, s.assessed, s.score, s.risk) for s in moved], reconstructed=False)
    changed = [score for score in scores if _differ(score, stored.get(score.transformer_id), RESULT_FIELDS)]
    record_changes("health", [(unit, unit) for unit in _units(changed)])


def units_without_a_past(units: Iterable[int], today: date) -> set[int]:
    """Those that were not scored on any earlier day, so that their past may still be worked out from reports."""
    scored = HealthSnapshot.objects.filter(transformer__in=units, date__lt=today, reconstructed=False)
    return set(units) - set(scored.exclude(score=None).values_list("transformer", flat=True))


def health_reconstruct(*, pasts: Mapping[Transformer, Mapping[date, cnaim.Health]], today: date) -> None:
    """Replaces each unit's snapshots before today with these, which come oldest first."""
    HealthSnapshot.objects.filter(transformer__in=list(pasts), date__lt=today).delete()
    rows = []
    for transformer, past in pasts.items():
        for score, run in groupby(past.items(), key=lambda item: round(item[1].score, 3)):
            day, health = next(run)
            rows.append((transformer.id, day, score, _risk(transformer, health)))
    _store_snapshots(rows, reconstructed=True)


def survey_of(transformer: Transformer) -> Survey:
    return getattr(transformer, "survey", None) or Survey(transformer=transformer)


@transaction.atomic
def survey_save(*, survey: Survey, actor: object) -> None:
    survey.save()
    audit(actor, "recorded a condition survey", survey.transformer, **model_to_dict(survey, exclude=["transformer"]))
    mark_due("health", [survey.transformer_id])


def _units(scores: Iterable[HealthScore]) -> list[int]:
    return [score.transformer_id for score in scores]


def _differ(new: HealthScore, old: HealthScore | None, fields: Iterable[str]) -> bool:
    return old is None or any(getattr(new, name) != getattr(old, name) for name in fields)


def _risk(transformer: Transformer, health: cnaim.Health) -> float:
    return round(100 * health.failure_probability * CONSEQUENCE[transformer.criticality], 4)


def _store_snapshots(rows: Sequence[tuple[int, date, float | None, float | None]], reconstructed: bool) -> None:
    query = """
        INSERT INTO findings_healthsnapshot (reconstructed, transformer_id, date, score, risk)
        SELECT %s, * FROM unnest(%s::int[], %s::date[], %s::float8[], %s::float8[])
        ON CONFLICT (transformer_id, date) DO UPDATE SET score = excluded.score, risk = excluded.risk"""
    if rows:
        fetch(query, reconstructed, *map(list, zip(*rows, strict=True)))


class Place(NamedTuple):
    rank: int  # equal units share one
    score: float
    risk: float


def ranking_on(day: date) -> dict[int, Place]:
    """The units in service that had a score at the end of a day, the worst band first and by risk within it.

    Risk alone would put a new vital unit above a deteriorating one, as some chance of failure is there at any age.
    """
    query = """
        SELECT unit.id, rank() OVER (ORDER BY width_bucket(score, %s::float8[]) DESC, risk DESC, score DESC) AS place,
            score, risk
        FROM assets_transformer unit JOIN LATERAL (
            SELECT score, risk FROM findings_healthsnapshot
            WHERE transformer_id = unit.id AND date <= %s ORDER BY date DESC LIMIT 1
        ) latest ON score IS NOT NULL
        WHERE NOT unit.retired ORDER BY place, unit.id"""
    return {unit: Place(*place) for unit, *place in fetch(query, list(map(float, tables.BAND_STARTS)), day)}
