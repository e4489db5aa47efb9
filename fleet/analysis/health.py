"""Scores the health of units whose reports, survey, nameplate or findings have changed."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from django.utils import timezone

from diagnostics.bayes.fields import Report
from diagnostics.findings import Finding
from diagnostics.health import cnaim
from diagnostics.health.record import USED, Results, with_findings, with_results
from diagnostics.series import to_datetime
from fleet.analysis.driver import Work
from fleet.assets.models import Transformer
from fleet.findings import models
from fleet.findings.health import as_score, health_reconstruct, health_store, units_without_a_past
from fleet.findings.models_health import HealthScore, Survey
from fleet.reports.selectors import reports_of

RECONSTRUCTED_DATES = 4


def analyse(batch: Sequence[Work]) -> None:
    today, units = timezone.localdate(), [work.transformer.id for work in batch]
    reports, surveys, findings = reports_of(units), Survey.objects.in_bulk(units), _open_findings(units)
    newcomers = units_without_a_past(units, today)
    scores, pasts = [], {}
    for work in batch:
        unit = work.transformer.id
        record = _record(reports[unit])
        known = surveys[unit].as_inputs() if unit in surveys else cnaim.Inputs()
        scores.append(_score(work.transformer, known, record, today, findings[unit]))
        if unit in newcomers:
            days = _turning_points(record, today)
            pasts[unit] = [_score(work.transformer, known, [r for r in record if _day(r) <= d], d) for d in days]
    health_reconstruct(pasts=pasts, today=today)
    health_store(scores=scores)


def _record(reports: Sequence[Report]) -> list[Results]:
    counted = (report for report in reports if report.review != "rejected" and USED & report.values.keys())
    return [Results(report.time, report.levels, report.compartment == "tap_changer") for report in counted]


def _day(results: Results) -> date:
    return to_datetime(results.time).date()


def _turning_points(record: Sequence[Results], today: date) -> list[date]:
    """The latest days on which the score could have changed: with a report, or with a new year of age."""
    days = {_day(results) for results in record} | {date(today.year - back, 1, 1) for back in (0, 1)}
    return sorted(day for day in days if record and _day(record[0]) <= day < today)[-RECONSTRUCTED_DATES:]


def _score(
    transformer: Transformer,
    known: cnaim.Inputs,
    record: Sequence[Results],
    day: date,
    findings: Sequence[Finding] = (),
) -> HealthScore:
    inputs = with_findings(with_results(known, record), findings)
    score = as_score(transformer, cnaim.assess(transformer.as_unit(), day.year, inputs), day)
    score.tested = _day(record[-1]) if record else None
    return score


def _open_findings(units: Sequence[int]) -> dict[int, list[Finding]]:
    findings = defaultdict(list)
    for row in models.Finding.objects.filter(transformer__in=units, cleared=None, kind__in=["gas", "thermal"]):
        findings[row.transformer_id].append(row.as_result())
    return findings
