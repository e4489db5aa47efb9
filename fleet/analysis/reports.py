"""Ranks units' faults from their reports, their series and their recordings."""

import gc
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import msgspec
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from diagnostics.bayes.diagnosis import MODEL, Diagnosis, day, diagnose
from diagnostics.bayes.findings import conclude
from diagnostics.bayes.network import network_for
from diagnostics.condition.assessment import worst
from diagnostics.health.record import record_of
from diagnostics.reports.codes import ABNORMAL, FAULT_INSIDE, OVERLOAD, THROUGH_FAULT
from diagnostics.reports.gas_samples import monitor_result
from diagnostics.reports.history import History
from diagnostics.reports.probe_evidence import probe_result
from diagnostics.reports.symptoms import Result
from diagnostics.series import to_micros
from fleet.analysis.driver import Work
from fleet.analysis.models import Progress
from fleet.analysis.report_findings import Changes, stored_findings
from fleet.changes.feed import record_changes
from fleet.changes.live import announce
from fleet.findings.models import Finding
from fleet.recordings.duty import internal_faults, through_fault_duty
from fleet.reports.models import Correction, Event, Ranking, Report
from fleet.reports.selectors import histories, parameters_in_force
from fleet.work.ordered_tests import tasks_follow_reports

# How long a monitor's alert stays evidence after the gas has stopped rising, unless it is answered sooner.
MONITOR_MEMORY = timedelta(days=365)
_RANKING_FIELDS = [field.name for field in Ranking._meta.fields if not field.primary_key]


def analyse(batch: Sequence[Work]) -> None:
    _load_pgmpy()
    now = timezone.now()
    network = network_for(parameters_in_force())
    replayed = histories([work.transformer for work in batch], brief=True)
    observed = _seen_in_service(list(replayed), now)
    stored = stored_findings(list(replayed))
    restated = _ranked_by_earlier_rules(list(replayed))

    rankings, changes = [], Changes()
    for unit, history in replayed.items():
        results = history.standing(observed[unit])
        diagnosis = diagnose(network, history.unit, results)
        conclusions = conclude(history, results, diagnosis, to_micros(now))
        # Some results, such as a bushing's, are outside the network.
        severity = worst([diagnosis.severity, *(conclusion.finding.severity for conclusion in conclusions)])
        rankings.append(_ranking(unit, history, replace(diagnosis, severity=severity), now))
        changes.align(unit, stored[unit], conclusions, history)
    _store(rankings)
    changes.save(quiet=restated)
    tasks_follow_reports(list(replayed))


@cache
def _load_pgmpy() -> None:
    """Its imports leave 300,000 lasting objects, which every full garbage collection would walk unless frozen."""
    network_for(parameters_in_force()).query({})
    gc.collect()
    gc.freeze()


def _ranked_by_earlier_rules(units: list[int]) -> set[int]:
    """Units with nothing new since an earlier release ranked them. What this one makes of them pages nobody."""
    since = OuterRef("updated")
    entered = [
        Report.objects.filter(transformer=OuterRef("pk"), entered__gt=since),
        Correction.objects.filter(report__transformer=OuterRef("pk"), time__gt=since),
        Event.objects.filter(transformer=OuterRef("pk"), entered__gt=since),
    ]
    outdated = Ranking.objects.filter(*(~Exists(rows) for rows in entered), pk__in=units).exclude(model=MODEL)
    return set(outdated.values_list("pk", flat=True))


def _seen_in_service(units: list[int], now: datetime) -> dict[int, list[Result]]:
    """Evidence from outside the reports: gas monitors, overload and recorded faults."""
    seen = defaultdict(list)
    recent = Q(cleared=None) | Q(cleared__gt=now - MONITOR_MEMORY)
    alerts = Finding.objects.filter(recent, transformer__in=units, kind="gas", withdrawn=False).exclude(severity="info")
    for row in alerts:
        if result := probe_result(finding := row.as_result()) or monitor_result(finding):
            seen[row.transformer_id].append(result)
    overloads: Any = Progress.objects.filter(transformer__in=units).values_list("transformer", "status__last_overload")
    for unit, time in overloads:
        if time:
            seen[unit].append(Result(OVERLOAD, OVERLOAD, ABNORMAL, time, "The unit was overloaded"))
    for unit, duty in through_fault_duty(units).items():
        if duty.count and duty.latest:
            text = "A through-fault was recorded" if duty.count == 1 else f"{duty.count} through-faults were recorded"
            seen[unit].append(Result(THROUGH_FAULT, THROUGH_FAULT, ABNORMAL, to_micros(duty.latest), text))
    for unit, time in internal_faults(units, now - MONITOR_MEMORY).items():
        text = "A fault inside the transformer was recorded"
        seen[unit].append(Result(FAULT_INSIDE, FAULT_INSIDE, ABNORMAL, to_micros(time), text, ended=True))
    return seen


def _ranking(unit: int, history: History, diagnosis: Diagnosis, now: datetime) -> Ranking:
    doubt, first = history.gases.pending, diagnosis.faults[0]
    return Ranking(
        transformer_id=unit,
        packed=Ranking.pack(diagnosis),
        record=msgspec.msgpack.encode(record_of(history)),
        assessed=bool(diagnosis.symptoms or diagnosis.severity),
        severity=diagnosis.severity or "",
        no_fault=diagnosis.no_fault,
        fault=first.code,
        probability=first.probability,
        next_test=diagnosis.next_tests[0].name if diagnosis.next_tests else "",
        resample_by=day(doubt.resample_by) if doubt and doubt.resample_by else None,
        model=MODEL,
        updated=now,
    )


def _store(rankings: list[Ranking]) -> None:
    stored = Ranking.objects.filter(pk__in=[ranking.pk for ranking in rankings])
    before = {unit: rest for unit, *rest in stored.values_list("pk", "packed", "resample_by", "model", "record")}
    changed, recorded = [], []
    for ranking in rankings:
        *shown, record = before.get(ranking.pk, [None])
        if shown != [ranking.packed, ranking.resample_by, MODEL]:
            changed.append(ranking)
        elif record != ranking.record:  # which nobody sees, so it is no news
            recorded.append(ranking)
    for rows, fields in ((changed, _RANKING_FIELDS), (recorded, ["record"])):
        Ranking.objects.bulk_create(rows, update_conflicts=True, unique_fields=["pk"], update_fields=fields)
    record_changes("ranking", [(ranking.pk, ranking.pk) for ranking in changed])
    if len(changed) < len(rankings):
        announce("ranking", before)  # an open page may be saying that the ranking is being updated
