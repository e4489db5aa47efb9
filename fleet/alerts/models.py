from typing import cast

from django.conf import settings
from django.db import models
from django.db.models import Case, F, Q, Value, When
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from fleet.accounts.models import User
from fleet.alerts.lifecycle.states import LABELS, SET_ASIDE, SHOWN, WAITING, State
from fleet.assets.models import Substation, Transformer
from fleet.findings.models import Finding

CRITICAL, WARNING = "critical", "warning"
SEVERITIES = {WARNING: "Warning", CRITICAL: "Critical"}
STATES = {state.value: label for state, label in LABELS.items()}
_OPEN = ~Q(state=State.CLOSED.value)

# Higher comes first: by severity, then unacknowledged, acknowledged, cleared. Alerts that are set aside rank 1.
URGENCY = Case(
    When(state=State.CLOSED, then=0),
    When(state__in=SET_ASIDE, then=1),
    default=Case(When(severity=CRITICAL, then=20), default=10)
    + Case(When(state=State.UNACKNOWLEDGED, then=2), When(state=State.ACKNOWLEDGED, then=1), default=0),
)


class AlertQuerySet(models.QuerySet["Alert"]):
    def open(self) -> "AlertQuerySet":
        return self.filter(_OPEN)

    def shown(self) -> "AlertQuerySet":
        return self.open().filter(state__in=SHOWN)

    def waiting(self) -> "AlertQuerySet":
        """Those that someone has yet to acknowledge."""
        return self.open().filter(state__in=WAITING)

    def set_aside(self) -> "AlertQuerySet":
        return self.open().filter(state__in=SET_ASIDE)

    def by_urgency(self) -> "AlertQuerySet":
        return self.order_by(URGENCY.desc(), "-annunciated", "-id")

    def with_places(self) -> "AlertQuerySet":
        return self.select_related("transformer__substation", "substation")


class Alert(models.Model):
    """One condition that needs a person. It stays one alert, however often the condition returns, until it closes."""

    # A dead link has no transformer and no finding. If the whole fleet's feed is dead it has no substation either.
    transformer = models.ForeignKey(Transformer, models.CASCADE, null=True, related_name="alerts")
    substation = models.ForeignKey(Substation, models.CASCADE, null=True, related_name="link_alerts")
    finding = models.ForeignKey(Finding, models.CASCADE, null=True, related_name="alerts")
    earlier = models.ForeignKey(
        Finding,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The gravest other episode that still waits to be acknowledged.",
    )
    condition = models.CharField(max_length=120)
    kind = models.CharField(max_length=12)
    type = models.CharField(max_length=40)
    channel = models.CharField(max_length=64, blank=True)
    title = models.CharField(max_length=160)
    summary = models.TextField()
    action = models.TextField(help_text="What to do.")

    severity = models.CharField(max_length=8, choices=SEVERITIES)
    state = models.CharField(max_length=24, choices=STATES, default=State.CLOSED.value)
    raised = models.DateTimeField(help_text="The time of the data that last raised it.")
    cleared = models.DateTimeField(null=True, help_text="Null while the condition is present.")
    pages = models.BooleanField(default=False, help_text="Its data were recent, so it sounds and is mailed.")
    pages_if_confirmed = models.BooleanField(
        default=False, db_default=False, help_text="It came from old readings, and pages if recent ones bear it out."
    )
    ppm_told = models.JSONField(default=dict, db_default={}, help_text="The gases when it last asked for an answer.")

    annunciated = models.DateTimeField(default=timezone.now, help_text="When it last asked for acknowledgement.")
    annunciations = models.PositiveIntegerField(default=0)
    mailed = models.DateTimeField(null=True)
    escalated = models.DateTimeField(null=True)
    acknowledged = models.DateTimeField(null=True)
    acknowledged_by = models.CharField(max_length=200, blank=True)
    shelved_until = models.DateTimeField(null=True)
    reason = models.TextField(blank=True, help_text="Why it is shelved, suppressed or out of service.")

    objects = AlertQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["state"], condition=_OPEN, name="open_alerts"),
            models.Index(fields=["raised"], name="alerts_by_time"),
        ]
        constraints = [
            models.UniqueConstraint(
                Coalesce("transformer", Value(0)), F("condition"), condition=_OPEN, name="one_open_alert"
            )
        ]

    def __str__(self) -> str:
        return f"{self.subject}: {self.title}"

    def get_absolute_url(self) -> str:
        return reverse("alert", args=[self.id])

    @property
    def subject(self) -> str:
        return str(self.transformer or self.substation or "Whole fleet")

    @property
    def place(self) -> Substation | None:
        return self.transformer.substation if self.transformer else self.substation

    @property
    def simulated(self) -> bool:
        owner = self.transformer or self.substation
        return bool(owner and owner.simulated)

    @property
    def active(self) -> bool:
        return self.cleared is None

    @property
    def waiting(self) -> bool:
        return self.state in WAITING

    @property
    def set_aside(self) -> bool:
        return self.state in SET_ASIDE

    @property
    def as_seen(self) -> str:
        """Names the alert as a page showed it, so that an action on that page cannot quieten a later annunciation."""
        return f"{self.id}-{self.annunciations}"


class Entry(models.Model):
    """A line of an alert's lasting record."""

    alert = models.ForeignKey(Alert, models.CASCADE, related_name="history")
    finding = models.ForeignKey(Finding, models.CASCADE, null=True, related_name="+")
    time = models.DateTimeField(default=timezone.now, db_index=True)
    what = models.CharField(max_length=40)
    actor = models.CharField(max_length=200, blank=True, help_text="Empty where no person acted.")
    comment = models.TextField(blank=True)
    state = models.CharField(max_length=24, choices=STATES)
    severity = models.CharField(max_length=8, choices=SEVERITIES)
    annunciation = models.BooleanField(default=False, help_text="It called for a dispatcher's attention.")

    class Meta:
        ordering = ["id"]


class Maintenance(models.Model):
    """Planned work on a transformer or a whole substation. Warnings that arise meanwhile are suppressed."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, null=True, blank=True, related_name="maintenance")
    substation = models.ForeignKey(Substation, models.CASCADE, null=True, blank=True, related_name="maintenance")
    starts = models.DateTimeField()
    ends = models.DateTimeField(db_index=True)
    reason = models.CharField(max_length=200)
    planned_by = models.CharField(max_length=200, editable=False)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(transformer=None) ^ Q(substation=None),
                name="maintenance_has_one_place",
                violation_error_message="Give either a transformer or a substation.",
            ),
            models.CheckConstraint(
                condition=Q(ends__gte=F("starts")),
                name="maintenance_runs_forwards",
                violation_error_message="It must end after it starts.",
            ),
        ]

    def __str__(self) -> str:
        return str(self.transformer or self.substation)


class Subscription(models.Model):
    """What a person is mailed about at one substation, in one region or, with neither, everywhere else."""

    class Level(models.TextChoices):
        WARNING = "warning", "Warnings and critical alerts"
        CRITICAL = "critical", "Critical alerts only"
        NOTHING = "nothing", "Nothing"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="subscriptions")
    substation = models.ForeignKey(Substation, models.CASCADE, null=True, related_name="+")
    region = models.CharField(max_length=100, blank=True, db_default="")
    level = models.CharField(max_length=8, choices=Level.choices)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                F("user"), Coalesce("substation", Value(0)), F("region"), name="one_subscription_a_place"
            )
        ]


class Destination(models.Model):
    """A chat room, a phone or a webhook that is told of alerts."""

    name = models.CharField(max_length=100, unique=True, help_text="Shown in the outbox, such as North on-call.")
    address = models.TextField(help_text="An Apprise address. It holds secrets, so it is never shown or logged.")
    service = models.CharField(max_length=100, editable=False)
    level = models.CharField("send", max_length=8, choices=Subscription.Level.choices, default=WARNING)
    region = models.CharField(max_length=100, blank=True)

    def __str__(self) -> str:
        return self.name


class Delivery(models.Model):
    """The outbox: a person or a destination is to be told of one alert. Rows sent together share one message."""

    class Purpose(models.TextChoices):
        ALERT = "alert"
        ESCALATION = "escalation"
        WITHDRAWAL = "withdrawal"
        TEST = "test"
        LETTER = "letter"  # an email that brings its own subject and text

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="deliveries", db_index=False
    )
    destination = models.ForeignKey(Destination, models.CASCADE, null=True, related_name="deliveries")
    recipient = models.GeneratedField(
        expression=Coalesce("user", -F("destination"), output_field=models.BigIntegerField()),
        output_field=models.BigIntegerField(),
        db_persist=True,
        help_text="One key for both: a person's id, or minus a destination's.",
    )
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="deliveries")
    purpose = models.CharField(max_length=12, choices=Purpose.choices)
    critical = models.BooleanField(default=False)
    created = models.DateTimeField(default=timezone.now)
    due = models.DateTimeField(null=True, default=timezone.now, help_text="Null once it is sent or given up.")
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True, help_text="Of the last attempt that failed.")
    refused = models.BooleanField(db_default=False, default=False, help_text="That failure was the recipient's own.")
    sent = models.DateTimeField(null=True)
    standing = models.BooleanField(
        db_default=False, default=False, help_text="Sent, and to be taken back if its open alert is withdrawn."
    )
    address = models.EmailField(blank=True, help_text="Where it was last sent or tried, if by email.")
    subject = models.TextField(blank=True, db_default="")
    text = models.TextField(blank=True, db_default="")

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(user=None) ^ Q(destination=None), name="delivery_has_one_recipient")
        ]
        indexes = [
            models.Index(fields=["due"], condition=Q(due__isnull=False), name="unsent_deliveries"),
            models.Index(fields=["recipient", "sent"], name="deliveries_by_recipient"),
            models.Index(fields=["alert"], condition=Q(standing=True), name="standing_deliveries"),
        ]

    @property
    def to(self) -> User | Destination:
        return self.user or cast(Destination, self.destination)
