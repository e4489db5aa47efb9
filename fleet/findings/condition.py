"""Gathers units' evidence from the database for `diagnostics.condition`, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.fields.json import KT
from django.utils import timezone

from diagnostics.channels import CHANNELS
from diagnostics.condition.assessment import Condition, Evidence, Status, assess, status_of, worst
from diagnostics.condition.concerns import Concern, forbids_energising
from diagnostics.condition.coverage import (
    INSTRUMENT_GROUPS,
    INSTRUMENTS_CURRENT,
    MONITOR_CURRENT,
    TESTS_CURRENT,
    Coverage,
)
from diagnostics.findings import Severity
from diagnostics.gas.sample import FAULT_GASES
from diagnostics.gas.tap_changer import TRIANGLE
from diagnostics.load import present_load
from diagnostics.series import to_micros
from fleet.assets.limits import limited_as
from fleet.assets.models import Sensor, Transformer
from fleet.changes.models import Due
from fleet.changes.sql import fetch
from fleet.findings.models import Finding, standing_findings
from fleet.findings.sampling import sampled_in_time, schedules_of
from fleet.reports.models import GAS_SAMPLES, Report
from fleet.telemetry.reading import latest_values

BEHIND = timedelta(minutes=2)  # readings are always waiting for analysis, but never this long
_INSTRUMENTS = [name for name, channel in CHANNELS.items() if channel.group in INSTRUMENT_GROUPS]


def condition_of(unit: int) -> Condition:
    return conditions_of([unit])[unit]


def conditions_of(units: Collection[int]) -> dict[int, Condition]:
    now, chosen = timezone.now(), Transformer.objects.filter(id__in=units)
    latest, findings = latest_values(units), defaultdict(list)
    for row in standing_findings(now).filter(transformer__in=units).select_related("transformer"):
        values = latest.get(row.transformer_id, {})
        reading = present_load(row.transformer.as_unit(), values) if row.channel == "load" else values.get(row.channel)
        findings[row.transformer_id].append(_concern(row, reading))
    today = timezone.localdate(now)
    overdue = {unit: plan.samples[0] for unit, plan in schedules_of(chosen).items() if plan.last and plan.due < today}
    conditions, analysed = {}, ("progress__status__last_in_service", "progress__status__blind_spots")
    for coverage, unit, retired, in_service, blind_spots in _coverage(chosen, now, "id", "retired", *analysed):
        times = {name: reading.time for name, reading in latest.get(unit, {}).items()}
        evidence = Evidence(findings[unit], coverage, retired, in_service, times, blind_spots or (), overdue.get(unit))
        conditions[unit] = assess(evidence, to_micros(now))
    return conditions


@transaction.atomic
def statuses_of(transformers: QuerySet[Transformer]) -> dict[int, Status]:
    """`Condition.status` alone. It is cheap enough to sort and count a whole fleet by."""
    # The plan's cost is far above that at which a stock server stops to compile a query, on every call.
    fetch("SELECT set_config('jit', 'off', true)")
    now = timezone.now()
    severities: dict[int, Severity | None] = {}
    standing: Any = standing_findings(now).exclude(kind="data", severity="info")  # those are gaps in coverage
    for unit, severity in standing.values_list("transformer", "severity").distinct():
        severities[unit] = worst([severity, severities.get(unit)])
    statuses: dict[int, Status] = {}
    for known, retired, units in _coverage(transformers, now, "retired", units=ArrayAgg("id")):
        statuses |= dict.fromkeys(units, status_of(None, known, retired))
        statuses |= {unit: status_of(severities[unit], known, retired) for unit in severities.keys() & units}
    return statuses


def forbidden_units() -> QuerySet[Transformer]:
    """Those in the fleet that must not be energised."""
    alike: Any = standing_findings(timezone.now()).values_list("type", "severity", KT("evidence__defect"))
    groups = alike.annotate(units=ArrayAgg("transformer"))
    units = {unit for *finding, units in groups if forbids_energising(*finding) for unit in units}
    return Transformer.objects.filter(id__in=units, retired=False)


def _concern(row: Finding, reading: tuple[int, float] | None = None) -> Concern:
    measures = row.channel and limited_as(row.channel)
    return Concern(row.id, row.title, row.as_result(), measures, reading)


def _coverage(
    transformers: QuerySet[Transformer], now: datetime, *more: str, **totals: Any
) -> Iterator[tuple[Any, ...]]:
    """How well each unit is watched, then more of its fields. With `totals`, units that are alike share a row."""
    own = {"transformer": OuterRef("id")}
    reports = Report.objects.filter(**own, date__gt=now - timedelta(microseconds=TESTS_CURRENT))
    reports = reports.exclude(review=Report.Review.REJECTED)
    tap_changer = reports.filter(values__has_any_keys=FAULT_GASES, compartment=Report.Compartment.TAP_CHANGER)
    waiting = Due.objects.filter(Q(topic__in=["ranking", "recordings"]) | Q(topic="series", created__lt=now - BEHIND))
    hours_old = Q(latest__time__lt=to_micros(now) - INSTRUMENTS_CURRENT)
    facts: dict[str, Any] = {
        "oil": Q(kind="oil"),
        "sends": Q(latest__time__isnull=False),
        "stale": Q(latest__time__lt=to_micros(now) - MONITOR_CURRENT)
        | (hours_old & Exists(Sensor.objects.filter(**own, channel__in=_INSTRUMENTS))),
        "interrupted": Exists(
            Finding.objects.filter(**own, type__in=["no_readings", "frozen", "dead_link"], cleared=None)
        ),
        "misdated": Exists(Finding.objects.filter(**own, source="clock", cleared=None)),
        "failed": Q(id__in=Transformer.objects.filter(failures__isnull=False).values("id")),
        "analysing": Exists(waiting.filter(transformer_id=OuterRef("id")))
        | Q(progress__catching_up=True)
        | Q(progress=None, latest__time__isnull=False),
        "checked": Q(progress__checked=True),
        "learning": Q(progress__learning=True),
        "tested": Exists(reports),
        "assessed": Q(ranking__assessed=True),
        "sampled": Exists(reports.filter(GAS_SAMPLES)),
        "lapsed": Q(latest__time__isnull=True) & ~sampled_in_time(),
        "unjudged": Exists(tap_changer.exclude(values__has_keys=TRIANGLE.gases)),
    }
    rows: Any = transformers.order_by().annotate(**facts).values_list(*Coverage._fields, *more).annotate(**totals)
    count = len(Coverage._fields)
    for row in rows:
        yield Coverage._make(map(bool, row[:count])), *row[count:]
