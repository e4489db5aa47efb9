from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from diagnostics.health import cnaim, tables
from fleet.assets.models import Transformer

# What a failure costs at each criticality, against a normal unit.
CONSEQUENCE = {1: 0.7, 2: 1.0, 3: 1.5, 4: 2.5}
BAND_NAMES = {1: "good", 2: "serviceable", 3: "deteriorating", 4: "poor", 5: "end of life"}
STATES = {"good": "Good", "some": "Some deterioration", "substantial": "Substantial deterioration"}


class HealthScore(models.Model):
    """A unit's health score. The figures are null, and `reason` says why, when it is not assessed."""

    transformer = models.OneToOneField(Transformer, models.CASCADE, related_name="health")
    score = models.FloatField(null=True, help_text="From 0.5 when new to 10 at worst.")
    band = models.PositiveSmallIntegerField(null=True, help_text="1 to 5, for HI1 to HI5.")
    failure_probability = models.FloatField(null=True, help_text="A year, from 0 to 1, with minor failures.")
    risk = models.FloatField(null=True, help_text="The failure probability in per cent, weighed by criticality.")
    forecast_score = models.FloatField(null=True, help_text="In five years.")
    forecast_failure_probability = models.FloatField(null=True)
    years_to_end_of_life = models.FloatField(null=True, help_text="Until band HI5.")
    drivers = models.JSONField(default=list)
    missing = models.JSONField(default=list, help_text="Inputs that counted as neutral for want of a value.")
    reason = models.TextField(blank=True, help_text="Why it is not assessed, or has no score by CNAIM.")
    tested = models.DateField(null=True, help_text="The date of the newest result used.")
    cnaim_score = models.FloatField(null=True, help_text="CNAIM's own, before a defect or a trip raises it.")
    doubt = models.TextField(blank=True, help_text="Why its band is not confirmed.")
    assessed = models.DateField(help_text="When the score last changed or was confirmed.")

    def __str__(self) -> str:
        if self.band is None:
            return "Not assessed"
        return f"HI{self.band}, {'unconfirmed' if self.doubt else BAND_NAMES[self.band]}"

    @property
    def failure_percent(self) -> float | None:
        return self.failure_probability and 100 * self.failure_probability

    @property
    def level(self) -> str:
        """The badge that goes with the band."""
        return {None: "unknown", 3: "info", 4: "warning", 5: "critical"}.get(self.band, "normal")


class HealthSnapshot(models.Model):
    """A unit's score from `date` until its next snapshot. A day without a change needs no row."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="health_snapshots", db_index=False)
    date = models.DateField()
    score = models.FloatField(null=True)
    risk = models.FloatField(null=True)
    reconstructed = models.BooleanField(default=False, help_text="Worked out later, from the reports up to its date.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["transformer", "date"], name="one_health_snapshot_a_day")]


def _state(label: str) -> Any:
    return models.CharField(label, max_length=12, blank=True, choices=STATES)


def _number(label: str, lowest: float, highest: float, help_text: str = "") -> Any:
    validators = [MinValueValidator(lowest), MaxValueValidator(highest)]
    return models.FloatField(label, null=True, blank=True, validators=validators, help_text=help_text)


class Survey(models.Model):
    """What an engineer knows of a unit's outward condition, duty and site. Every part is optional."""

    transformer = models.OneToOneField(Transformer, models.CASCADE, primary_key=True, related_name="survey")
    main_tank = _state("main tank")
    coolers = _state("coolers")
    bushings = _state("bushings")
    kiosk = _state("control kiosk")
    cable_boxes = _state("cable boxes")
    utilisation = _number("peak load, %", 0, 300, "Of the rating, in normal running.")
    tap_changes = _number("tap changes a day", 0, 10_000)
    coast_km = _number("distance from the coast, km", 0, 5000)
    altitude_m = _number("altitude, m", -500, 6000)
    corrosion = models.PositiveSmallIntegerField(
        "corrosion category", null=True, blank=True, choices=[(n, f"C{n}") for n in range(1, 6)]
    )
    indoors = models.BooleanField(default=False)

    def as_inputs(self) -> cnaim.Inputs:
        given = ("utilisation", "tap_changes", "coast_km", "altitude_m", "corrosion", "indoors")
        observed = {part: getattr(self, part) for part in tables.OBSERVED if getattr(self, part)}
        return cnaim.Inputs(observed=observed, **{name: getattr(self, name) for name in given})
