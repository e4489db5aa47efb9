from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from diagnostics import findings
from diagnostics.condition.concerns import EVENT_STANDS, TRIPS
from diagnostics.series import to_micros
from fleet.assets.models import Transformer
from fleet.findings import models_health  # noqa: F401  (registers its models)
from fleet.findings.titles import title_of

# Findings that can bear on a unit's condition after they have ended.
EVENTS = Q(kind="recording") | Q(type__in=TRIPS)
_TRIP = Q(type__in=TRIPS, severity="critical")


class Severity(models.TextChoices):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"


class Finding(models.Model):
    """The stored form of `diagnostics.findings.Finding`, which describes the fields."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="findings", db_index=False)
    source = models.CharField(max_length=20, help_text="Which check keeps it up to date.")
    condition = models.CharField(max_length=120)
    kind = models.CharField(max_length=12)
    type = models.CharField(max_length=40)
    channel = models.CharField(max_length=64, blank=True)
    severity = models.CharField(max_length=8, choices=Severity.choices)
    started = models.DateTimeField()
    raised = models.DateTimeField()
    recorded = models.DateTimeField(
        null=True, default=timezone.now, help_text="When it came to light; null if before 0.3.0."
    )
    cleared = models.DateTimeField(null=True, blank=True)
    withdrawn = models.BooleanField(default=False, help_text="The data it rested on has changed, and it does not hold.")
    summary = models.TextField()
    action = models.TextField()
    model = models.CharField(max_length=60)
    evidence = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(fields=["transformer", "raised"]),
            models.Index(fields=["raised"], condition=EVENTS, name="trips_and_recorded_faults"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["transformer", "condition"], condition=Q(cleared=None), name="one_open_finding"
            )
        ]

    def __str__(self) -> str:
        return self.summary

    @property
    def title(self) -> str:
        return title_of(self.type, self.channel, self.evidence)

    def as_result(self) -> findings.Finding:
        values: dict[str, Any] = {name: getattr(self, name) for name in findings.Finding.__dataclass_fields__}
        values |= {name: to_micros(values[name]) for name in ("started", "raised", "cleared") if values[name]}
        return findings.Finding(**values)


def standing_findings(now: datetime) -> models.QuerySet[Finding]:
    """Open findings, trips that nobody has released, and recent recorded faults."""
    recent = Q(kind="recording", raised__gt=now - timedelta(microseconds=EVENT_STANDS)) & ~Q(severity="info")
    ended = EVENTS & (recent | _TRIP) & Q(withdrawn=False)
    return Finding.objects.filter(Q(cleared=None) | ended, release=None)


def standing_trips() -> models.QuerySet[Finding]:
    return Finding.objects.filter(_TRIP, withdrawn=False, release=None)


class Release(models.Model):
    """An engineer's word that a unit may be energised after this trip."""

    trip = models.OneToOneField(Finding, models.CASCADE, primary_key=True, related_name="release")
    time = models.DateTimeField()
    by = models.CharField(max_length=200, blank=True, help_text="Empty for a trip that came with the unit's history.")
    reason = models.TextField()


class Explanation(models.Model):
    """An engineer's word on why a finding needs no alert, with the finding as it then stood."""

    finding = models.OneToOneField(Finding, models.CASCADE, primary_key=True, related_name="explanation")
    time = models.DateTimeField(default=timezone.now)
    by = models.CharField(max_length=200)
    reason = models.TextField()
    severity = models.CharField(max_length=8, choices=Severity.choices)
    evidence = models.JSONField()
