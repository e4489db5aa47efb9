"""Tasks that order a test: which test to suggest, and which report completes it."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta

from django.utils import timezone

from diagnostics.condition.concerns import subject_of
from diagnostics.gas.sample import FAULT_GASES
from diagnostics.reports.codes import FIELD_TESTS
from diagnostics.reports.quantities import ELECTRICAL, SYMPTOM_OF
from fleet.alerts.models import Alert
from fleet.assets.models import Transformer
from fleet.findings.condition import condition_of
from fleet.findings.sampling import schedules_of
from fleet.reports.models import Ranking, Report
from fleet.work.models import Case, Task
from fleet.work.timeline import note

GASES, TAP_CHANGER_GASES = FIELD_TESTS[0].name, "Tap changer's gas analysis"
TURNAROUND = timedelta(days=14)  # a sample may already be at the laboratory when its test is ordered
# Each test, with the quantities of which its report has at least one.
TESTS = {
    GASES: set(FAULT_GASES),
    TAP_CHANGER_GASES: set(FAULT_GASES),
    **{t.name: {name for name, node in SYMPTOM_OF.items() if node in t.symptoms} for t in FIELD_TESTS[1:]},
}


def tests_for(transformer: Transformer) -> list[str]:
    return list(TESTS) if transformer.kind == "oil" else [test.name for test in FIELD_TESTS if not test.needs_oil]


def suggested_tests(case: Case, alerts: Sequence[Alert]) -> dict[str, date | None]:
    """A fresh sample for alerts about gas, and the ranking's most telling test, each with any date that it has."""
    unit, tests = case.transformer_id, dict[str, date | None]()
    findings = {alert.finding_id for alert in alerts if subject_of(alert.kind, alert.type) == "transformer"}
    if not findings:
        return tests
    schedule = schedules_of(Transformer.objects.filter(id=unit)).get(unit)
    for concern in condition_of(unit).of_gases().concerns:
        if schedule and concern.id in findings and concern.measures != "water":
            name = TAP_CHANGER_GASES if concern.finding.type == "tap_changer_gases" else GASES
            tests[name] = max(schedule.due, timezone.localdate())
    if ranking := Ranking.objects.filter(pk=unit).exclude(severity="").exclude(next_test="").first():
        tests.setdefault(ranking.next_test, None)
    return tests


def tasks_follow_reports(units: Collection[int]) -> None:
    """Brings ordered tests into line with the reports as they now stand, so a rejection or an undo reopens one."""
    ordered = Task.objects.filter(case__transformer__in=units, case__closed=None, text__in=TESTS, done_by="")
    for task in ordered.select_related("case").select_for_update(of=["self"]):
        report = _report_for(task)
        if report and not (task.done and task.report_id == report.id):
            task.done, task.report = timezone.now(), report
            note(task.case, "Task done", comment=f"{task.text}, by the report of {report.date}")
        elif task.done and not report:
            task.done, task.report = None, None
            note(task.case, "Task reopened", comment=f"{task.text}: its report no longer counts")
        else:
            continue
        task.save()


def _report_for(task: Task) -> Report | None:
    """History that is imported later completes nothing, and nor does a sample from before the case's alerts."""
    raised = [timezone.localdate(time) for time in task.case.alerts.values_list("raised", flat=True)]
    since = max(timezone.localdate(task.created) - TURNAROUND, min(raised, default=date.min))
    reports = Report.objects.filter(
        transformer=task.case.transformer_id,
        entered__gte=task.created,
        date__gte=min(since, timezone.localdate(task.created)),
        values__has_any_keys=list(TESTS[task.text]),
    )
    if not TESTS[task.text] <= ELECTRICAL:
        reports = reports.filter(compartment="tap_changer" if task.text == TAP_CHANGER_GASES else "main")
    return reports.exclude(review=Report.Review.REJECTED).order_by("id").first()
