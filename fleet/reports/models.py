from functools import cached_property
from typing import Any

import msgspec
import zstandard
from django.db import models
from django.urls import reverse
from django.utils import timezone

from diagnostics.bayes.diagnosis import Diagnosis
from diagnostics.gas.sample import FAULT_GASES
from diagnostics.reports.codes import REPAIRABLE
from fleet.assets.models import Transformer
from fleet.formats.reports.read import format_value

TIME_HELP = "The time of day at the site. It orders tests and work that share a date."
# Reports that count as a sample of the main tank's gases.
GAS_SAMPLES = models.Q(compartment="main", values__has_any_keys=list(FAULT_GASES)) & ~models.Q(review="rejected")


class Report(models.Model):
    """One day's test results. `diagnostics.reports.quantities` names the quantities and their units."""

    class Compartment(models.TextChoices):
        MAIN = "main", "Main tank"
        TAP_CHANGER = "tap_changer", "Tap changer"
        BUSHING = "bushing"

    class Review(models.TextChoices):
        CONFIRMED = "confirmed"
        REJECTED = "rejected"

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="reports", db_index=False)
    date = models.DateField()
    time = models.TimeField(null=True, blank=True, help_text=TIME_HELP)
    compartment = models.CharField(max_length=12, choices=Compartment.choices, default=Compartment.MAIN)
    values = models.JSONField()
    qualifiers = models.JSONField(default=dict)
    laboratory = models.CharField(max_length=200, blank=True)
    comment = models.TextField(blank=True)
    review = models.CharField(max_length=10, choices=Review.choices, blank=True)
    # Both versions are known again, so that loading the laboratory's file once more cannot undo a correction.
    digest = models.UUIDField(help_text="Of the date, time, compartment and values as they stand.")
    first_digest = models.UUIDField(help_text="Of the same as first received.")
    sources = models.JSONField(default=list, help_text="The imports that brought it; 0 stands for any other way in.")
    entered = models.DateTimeField(default=timezone.now)
    entered_by = models.CharField(max_length=200)

    class Meta:
        indexes = [
            models.Index(fields=["transformer", "date"]),
            models.Index(fields=["transformer", "date"], condition=GAS_SAMPLES, name="gas_samples"),
        ]

    def __str__(self) -> str:
        return f"{self.transformer}, report of {self.date}"

    def get_absolute_url(self) -> str:
        return reverse("report", args=[self.id])

    def written(self) -> dict[str, str]:
        """Each value as a laboratory writes it, such as 12.5, <0.5 or ND."""
        return {name: format_value(value, self.qualifiers.get(name, "")) for name, value in self.values.items()}


class Correction(models.Model):
    report = models.ForeignKey(Report, models.CASCADE, related_name="corrections")
    time = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=200)
    reason = models.TextField()
    changes = models.JSONField(help_text="For each field, its text before and after.")

    class Meta:
        ordering = ["-id"]


class Event(models.Model):
    """Something done to a unit, or that befell it, which changes what its reports mean."""

    class Kind(models.TextChoices):
        DEGASSING = "degassing", "Degassing or oil change"
        REPAIR = "repair"
        INSPECTION = "inspection"
        LIGHTNING = "lightning", "Lightning strike"

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="events")
    date = models.DateField()
    time = models.TimeField(null=True, blank=True, help_text=TIME_HELP)
    kind = models.CharField(max_length=12, choices=Kind.choices)
    faults = models.JSONField(default=list, help_text="The codes of the faults repaired, or found by the inspection.")
    same_oil = models.BooleanField(
        default=False, db_default=False, help_text="The oil was only degassed or dried, not changed or reclaimed."
    )
    closes_case = models.BooleanField(
        default=False, db_default=False, editable=False, help_text="So what it found is known, and raises no alert."
    )
    note = models.TextField(max_length=2000, blank=True)
    entered = models.DateTimeField(default=timezone.now)
    entered_by = models.CharField(max_length=200)

    def __str__(self) -> str:
        return f"{self.transformer}, {self.kind} of {self.date}"

    @property
    def fault_names(self) -> list[str]:
        return [REPAIRABLE[fault] for fault in self.faults]


class LimitOverride(models.Model):
    """The fleet's own limits for one test and voltage class, in place of those in `diagnostics.reports.limits`."""

    key = models.CharField(max_length=40)
    voltage_class = models.PositiveSmallIntegerField()
    limit = models.FloatField()
    far = models.FloatField()
    source = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "voltage_class"], name="one_override_a_class")]


class LearnedLinks(models.Model):
    """Links learned from the fleet's inspections. The newest row is in force."""

    links = models.JSONField(help_text="By symptom, then fault.")
    cases = models.PositiveIntegerField()
    applied = models.DateTimeField(default=timezone.now)


class Ranking(models.Model):
    """A unit's current diagnosis. It can always be rebuilt from the reports."""

    transformer = models.OneToOneField(Transformer, models.CASCADE, primary_key=True, related_name="ranking")
    packed = models.BinaryField(help_text="A diagnostics.bayes.diagnosis.Diagnosis, as JSON compressed with zstd.")
    record = models.BinaryField(db_default=b"", help_text="A diagnostics.health.record.Record, as MessagePack.")
    assessed = models.BooleanField(help_text="False while the probabilities are only those of the fleet at large.")
    severity = models.CharField(max_length=8, blank=True)
    no_fault = models.FloatField()
    fault = models.CharField(max_length=3, help_text="The code of the most probable fault.")
    probability = models.FloatField()
    next_test = models.CharField(max_length=100, blank=True)
    resample_by = models.DateField(null=True)
    model = models.CharField(max_length=60, db_default="", help_text="The version of the rules that made it.")
    updated = models.DateTimeField()

    @staticmethod
    def pack(diagnosis: Diagnosis) -> bytes:
        """Each result is quoted under several faults, so this is a fraction of the size and quicker to store."""
        return zstandard.compress(msgspec.json.encode(diagnosis))

    @cached_property
    def diagnosis(self) -> dict[str, Any]:
        return msgspec.json.decode(zstandard.decompress(self.packed))
