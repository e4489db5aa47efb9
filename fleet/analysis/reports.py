"""Ranks units' faults from their reports, their series and their recordings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.db.models import Q
from django.utils import timezone

from diagnostics import findings
from diagnostics.bayes.diagnosis import Diagnosis, day, diagnose
from diagnostics.bayes.findings import Conclusion, conclude
from diagnostics.bayes.gases import monitor_result
from diagnostics.bayes.history import History
from diagnostics.bayes.network import network_for
from diagnostics.bayes.nodes import ABNORMAL, OVERLOAD
from diagnostics.bayes.symptoms import Result
from diagnostics.series import to_micros
from fleet.alerts.services import findings_report
from fleet.analysis.driver import Work
from fleet.analysis.models import Progress
from fleet.changes.feed import record_changes
from fleet.findings.models import Finding
from fleet.reports.models import Ranking
from fleet.reports.selectors import histories, parameters_in_force

SOURCE = "ranking"
# How long a monitor's alert stays evidence after the gas has stopped rising, unless it is answered sooner.
MONITOR_MEMORY = timedelta(days=365)
_RANKING_FIELDS = ["diagnosis", "assessed", "severity", "no_fault", "fault", "probability", "resample_by", "updated"]


def analyse(batch: Sequence[Work]) -> None:
    now = timezone.now()
    network = network_for(parameters_in_force())
    replayed = histories([work.transformer for work in batch])
    observed = _seen_in_service(list(replayed), now)
    open_findings: dict[int, dict[str, findings.Finding]] = defaultdict(dict)
    for row in Finding.objects.filter(transformer__in=replayed, source=SOURCE, cleared=None):
        open_findings[row.transformer_id][row.condition] = row.as_result()

    rankings = []
    for unit, history in replayed.items():
        results = history.standing(observed[unit])
        diagnosis = diagnose(network, history.unit, results)
        rankings.append(_ranking(unit, history, diagnosis, now))
        conclusions = conclude(history, results, diagnosis, to_micros(now), open_findings[unit])
        _report(unit, conclusions, open_findings[unit], to_micros(now))
    _store(rankings)


def _seen_in_service(units: list[int], now: datetime) -> dict[int, list[Result]]:
    """Evidence from outside the reports: gas monitors, overload and through-faults."""
    seen = defaultdict(list)
    recent = Q(cleared=None) | Q(cleared__gt=now - MONITOR_MEMORY)
    alerts = Finding.objects.filter(recent, transformer__in=units, kind="gas", withdrawn=False).exclude(severity="info")
    for row in alerts:
        if result := monitor_result(row.as_result()):
            seen[row.transformer_id].append(result)
    overloads: Any = Progress.objects.filter(transformer__in=units).values_list("transformer", "status__last_overload")
    for unit, time in overloads:
        if time:
            seen[unit].append(Result(OVERLOAD, OVERLOAD, ABNORMAL, time, "The unit was overloaded"))
    return seen


def _ranking(unit: int, history: History, diagnosis: Diagnosis, now: datetime) -> Ranking:
    doubt, first = history.gases.pending, diagnosis.faults[0]
    return Ranking(
        transformer_id=unit,
        diagnosis=msgspec.to_builtins(diagnosis),
        assessed=bool(diagnosis.symptoms or diagnosis.severity),
        severity=diagnosis.severity or "",
        no_fault=diagnosis.no_fault,
        fault=first.code,
        probability=first.probability,
        resample_by=day(doubt.resample_by) if doubt and doubt.resample_by else None,
        updated=now,
    )


def _store(rankings: list[Ranking]) -> None:
    stored = Ranking.objects.filter(pk__in=[ranking.pk for ranking in rankings])
    before = {unit: rest for unit, *rest in stored.values_list("pk", "diagnosis", "resample_by")}
    changed = [ranking for ranking in rankings if before.get(ranking.pk) != [ranking.diagnosis, ranking.resample_by]]
    Ranking.objects.bulk_create(changed, update_conflicts=True, unique_fields=["pk"], update_fields=_RANKING_FIELDS)
    record_changes("ranking", [(ranking.pk, ranking.pk) for ranking in changed])


def _report(unit: int, conclusions: list[Conclusion], was_open: dict[str, findings.Finding], now: int) -> None:
    """Passes on only what has changed. An open finding keeps the time at which it was raised."""
    ended = dict(was_open)
    for conclusion in conclusions:
        finding = conclusion.finding
        if report := finding.evidence["report"]:
            finding = replace(finding, evidence=finding.evidence | {"url": f"/reports/{report}/"})
        if known := ended.pop(finding.condition, None):
            finding = replace(finding, started=known.started, raised=known.raised)
        if finding != known:
            findings_report(unit, SOURCE, [finding], page=conclusion.pages)
    if ended:
        findings_report(unit, SOURCE, [replace(finding, cleared=now) for finding in ended.values()])
