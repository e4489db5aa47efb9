"""The weekly review: what is critical, what got worse, what is overdue, which cases are open, and what is down."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import F, Func, IntegerField, OuterRef, Q, QuerySet, Subquery, Value
from django.urls import reverse
from django.utils import timezone

from diagnostics.health.score import UNFIT
from diagnostics.health.tables import BAND_STARTS
from fleet.alerts.models import CRITICAL, Alert, AlertQuerySet
from fleet.assets.models import Transformer
from fleet.assets.regions import in_no_region, in_region
from fleet.findings.condition import conditions_of, forbidden_units
from fleet.findings.models import standing_findings
from fleet.findings.models_health import HealthScore, HealthSnapshot
from fleet.work.models import Case, Task
from fleet.work.sampling import due_by, visits

WEEK = timedelta(days=7)
LISTED = 15  # in each section
_NOT_THE_TRANSFORMER = Q(kind__in=["sensor", "data"])


@dataclass(frozen=True)
class Line:
    where: str
    what: str
    url: str
    when: str
    level: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    count: int
    lines: list[Line]
    url: str  # of a list that has them all

    @property
    def unlisted(self) -> int:
        return self.count - len(self.lines)


def weekly_review(region: str = "", *, simulated: bool = True) -> list[Section]:
    units, alerts = in_region(Transformer.objects.all(), region), in_region(Alert.objects.all(), region)
    covered = units | in_no_region() if region else units  # or no region's review would have them
    if not simulated:
        units, covered = units.filter(simulated=False), covered.filter(simulated=False)
        alerts = alerts.exclude(transformer__simulated=True).exclude(substation__simulated=True)
    today = timezone.localdate()

    def link(name: str, **query: object) -> str:
        return reverse(name, query=query | ({"region": region} if region else {}))

    cases = Case.objects.filter(closed=None, transformer__in=units).select_related("transformer", "owner")
    units = units.filter(retired=False)
    late = due_by(units, today - timedelta(days=1))
    tasks = Task.objects.filter(done=None, due__lt=today, case__in=cases).select_related("case__transformer")
    samples = [
        Line(str(visit.transformer), visit.reason, visit.transformer.get_absolute_url(), f"due {visit.schedule.due}")
        for visit in visits(late[:LISTED])
    ]
    down = alerts.filter(_NOT_THE_TRANSFORMER, cleared=None).open()
    return [
        _critical(covered, reverse("fleet", query={"level": CRITICAL})),
        _section("New or worse alerts", _worse(alerts), _alert_line, link("alerts")),
        _section("Health bands that got worse", _declined(units, today - WEEK), _health_line, link("health")),
        Section("Overdue samples", len(late), samples, link("sampling", within=-1)),
        _section("Overdue tasks", tasks.order_by("due", "id"), _task_line, link("cases")),
        _section("Open cases", cases.order_by("due", "id"), _case_line, link("cases")),
        _section("Sensors and links that are down", _gravest_first(down), _alert_line, link("alerts")),
    ]


def _section(title: str, rows: QuerySet[Any], line: Any, url: str) -> Section:
    return Section(title, rows.count(), [line(row) for row in rows[:LISTED]], url)


def _critical(units: QuerySet[Transformer], url: str) -> Section:
    """By their condition, which outlasts the week's news, an acknowledgement and a closed case."""
    standing = standing_findings(timezone.now()).filter(severity=CRITICAL)
    critical = units.filter(retired=False, id__in=set(standing.values_list("transformer", flat=True)))
    forbidden = Q(id__in=forbidden_units().values("id"))
    shown = list(
        critical.annotate(forbidden=forbidden).order_by("simulated", "-forbidden", "-criticality", "code")[:LISTED]
    )
    conditions, lines = conditions_of([unit.id for unit in shown]), []
    for unit in shown:
        if concerns := conditions[unit.id].concerns:
            restriction = conditions[unit.id].restriction
            told = restriction.text if restriction else "still stands"
            lines.append(Line(str(unit), concerns[0].title, unit.get_absolute_url(), told, CRITICAL))
    return Section("Critical units", critical.count(), lines, url)


def _worse(alerts: AlertQuerySet) -> AlertQuerySet:
    """Imported history that was over when it came, and alerts that were withdrawn, are no news."""
    news = alerts.filter(Q(cleared=None) | Q(pages=True), annunciated__gte=timezone.now() - WEEK)
    return _gravest_first(news.exclude(_NOT_THE_TRANSFORMER).filter(finding__withdrawn=False))


def _gravest_first(alerts: AlertQuerySet) -> AlertQuerySet:
    return alerts.select_related("transformer", "substation").order_by("severity", "-cleared", "-annunciated")


def _declined(units: QuerySet[Transformer], since: date) -> QuerySet[HealthScore]:
    snapshots = HealthSnapshot.objects.filter(transformer=OuterRef("transformer"), date__lte=since)
    then = Subquery(snapshots.order_by("-date").values("score")[:1])
    band = Func(then, Value(list(map(float, BAND_STARTS))), function="width_bucket", output_field=IntegerField())
    moved = HealthSnapshot.objects.filter(date__gt=since).values("transformer")
    scores = HealthScore.objects.filter(transformer__in=units, band__gt=1).filter(transformer__in=moved)
    worse = Q(band__gt=F("was")) | Q(was=None, score__gte=UNFIT)
    return scores.annotate(was=band + 1).filter(worse).select_related("transformer").order_by("-score")


def _alert_line(alert: Alert) -> Line:
    ended = "unit retired" if alert.transformer and alert.transformer.retired else "now over"
    since = f"since {timezone.localdate(alert.raised)}" if alert.active else ended
    return Line(alert.subject, alert.title, alert.get_absolute_url(), since, alert.severity)


def _health_line(health: Any) -> Line:
    was = f"was HI{health.was}" if health.was else "was not assessed"
    return Line(str(health.transformer), str(health), health.transformer.get_absolute_url(), was)


def _task_line(task: Task) -> Line:
    return Line(str(task.case.transformer), task.text, task.case.get_absolute_url(), f"due {task.due}")


def _case_line(case: Case) -> Line:
    when = f"{case.owner or 'no owner'}, {'overdue since' if case.overdue else 'due'} {case.due}"
    return Line(str(case.transformer), case.title, case.get_absolute_url(), when)
