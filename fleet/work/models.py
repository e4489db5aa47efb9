from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from fleet.alerts.models import Alert
from fleet.assets.models import Transformer
from fleet.reports.models import Event, Report

LONGEST_TEXT = 2_000
LARGEST_ATTACHMENT = 20 * 2**20  # bytes


class Outcome(models.TextChoices):
    CONFIRMED = "confirmed", "The diagnosis was right"
    OTHER_FAULT = "other_fault", "Another fault in the transformer"
    SENSOR = "sensor", "A faulty sensor, link or sample"
    BENIGN = "benign", "A real but harmless cause"
    NOTHING_FOUND = "nothing_found", "Nothing was found"


class Method(models.TextChoices):
    """What raised an alert: its finding's kind, with the laboratory's gases apart from other reports."""

    LABORATORY = "laboratory", "Laboratory gases"
    REPORT = "report", "Oil and electrical tests"
    GAS = "gas", "Online monitors"
    THERMAL = "thermal", "Overheating"
    LIMIT = "limit", "Limits and contacts"
    RECORDING = "recording", "Fault recordings"
    OUTLOOK = "outlook", "Parallel groups"
    SENSOR = "sensor", "Sensor faults"
    DATA = "data", "Data links"


class Case(models.Model):
    """One problem on one transformer, from the first look to what was found."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="cases")
    alerts = models.ManyToManyField(Alert, through="CaseAlert", related_name="cases")
    title = models.CharField(max_length=200)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="cases")
    due = models.DateField()
    work_order = models.CharField(max_length=100, blank=True, help_text="Its reference in the asset system.")
    opened = models.DateTimeField(default=timezone.now)
    opened_by = models.CharField(max_length=200)

    closed = models.DateTimeField(null=True)
    closed_by = models.CharField(max_length=200, blank=True)
    outcome = models.CharField(max_length=16, choices=Outcome.choices, blank=True)
    found = models.TextField(blank=True, help_text="The comment with which it was closed.")
    inspection = models.OneToOneField(Event, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [
            models.Index(fields=["due", "id"], condition=Q(closed=None), name="open_cases"),
            models.Index(fields=["closed", "id"], name="cases_by_closing"),
        ]

    def __str__(self) -> str:
        return f"Case {self.id}, {self.transformer}: {self.title}"

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.id])

    @property
    def alert_ids(self) -> list[int]:
        return sorted(link.alert_id for link in self.links.all())

    @property
    def overdue(self) -> bool:
        return not self.closed and self.due < timezone.localdate()


class CaseAlert(models.Model):
    """An alert in a case, and its line in the track record."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="links", db_index=False)
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="+")
    method = models.CharField(max_length=12, choices=Method.choices)
    told = models.DateField(help_text="When Coilwatch first raised it, however old its data were.")
    outcome = models.CharField(max_length=16, blank=True, help_text="Only in the alert's last case to close.")
    days_ahead = models.PositiveIntegerField(null=True, help_text="From `told` to the inspection.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "alert"], name="an_alert_once_in_a_case")]


class Task(models.Model):
    case = models.ForeignKey(Case, models.CASCADE, related_name="tasks")
    text = models.CharField(max_length=200, help_text="The name of a test makes it one that its report completes.")
    due = models.DateField(null=True, blank=True)
    created = models.DateTimeField(default=timezone.now)
    done = models.DateTimeField(null=True)
    done_by = models.CharField(max_length=200, blank=True, help_text="Empty if a report completed it.")
    report = models.ForeignKey(Report, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["due"], condition=Q(done=None), name="open_tasks")]

    @property
    def overdue(self) -> bool:
        return bool(self.due and not self.done and self.due < timezone.localdate())


class WithoutContent(models.Manager["Attachment"]):
    def get_queryset(self) -> models.QuerySet["Attachment"]:
        return super().get_queryset().defer("content")


class Attachment(models.Model):
    """It is kept in the database, so that every process has it and every backup holds it."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=255)
    size = models.PositiveIntegerField(help_text="In bytes.")
    content = models.BinaryField()
    added = models.DateTimeField(default=timezone.now)
    added_by = models.CharField(max_length=200)

    objects = WithoutContent()

    class Meta:
        ordering = ["id"]


class CaseEntry(models.Model):
    """A line of a case's timeline."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="timeline")
    time = models.DateTimeField(default=timezone.now)
    what = models.CharField(max_length=40)
    actor = models.CharField(max_length=200, blank=True, help_text="Empty where no person acted.")
    comment = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]


class ReviewReader(models.Model):
    """A person who gets the weekly review by email."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")
    region = models.CharField(max_length=100, blank=True)
    mailed = models.DateTimeField(default=timezone.now, help_text="Or when they asked for it.")
