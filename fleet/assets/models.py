from dataclasses import fields
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from diagnostics.channels import describe
from diagnostics.gas.fluids import FLUID_NAMES
from diagnostics.series import to_micros
from diagnostics.unit import Unit
from fleet.assets.plausibility import nameplate_faults

valid_code = RegexValidator(
    r"\A\w([\w .,:#+()&-]*[\w)#+.])?\Z", "Start with a letter or digit; then use letters, digits, spaces and .,:#+()&-_"
)
valid_channel = RegexValidator(
    r"\A(?!(time|transformer)\Z)[^\W_]\w{0,63}\Z", "Use up to 64 letters, digits and underscores, as in bushing_temp_a."
)


def valid_external_ids(ids: object) -> None:
    if not isinstance(ids, dict) or not all(isinstance(value, str) for value in ids.values()):
        raise ValidationError('Give each system\'s name with its id as text, such as {"maximo": "A-1042"}.')


def _rating(label: str, lowest: float, highest: float, help_text: str = "") -> Any:
    validators = [MinValueValidator(lowest), MaxValueValidator(highest)]
    return models.FloatField(label, null=True, blank=True, validators=validators, help_text=help_text)


def _count(label: str, highest: int, help_text: str, lowest: int = 0) -> Any:
    validators = [MinValueValidator(lowest), MaxValueValidator(highest)]
    return models.BigIntegerField(label, null=True, blank=True, validators=validators, help_text=help_text)


class Substation(models.Model):
    name = models.CharField(max_length=100)
    region = models.CharField(
        max_length=100, blank=True, db_default="", help_text="Lists can be narrowed to it, and people subscribe to it."
    )
    transfer_minutes = _count(
        "minutes needed after a trip",
        1440,
        "To move load away. A parallel group that could not carry it that long raises a warning; 0 turns that off.",
    )
    simulated = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="one_substation_a_name", violation_error_message="This name is in use."
            )
        ]

    def __str__(self) -> str:
        return self.name


class Transformer(models.Model):
    class Kind(models.TextChoices):
        OIL = "oil", "Oil-immersed"
        DRY = "dry", "Dry-type"

    class Criticality(models.IntegerChoices):
        LOW = 1
        NORMAL = 2
        HIGH = 3
        VITAL = 4

    COOLING = ["ONAN", "ONAF", "OFAN", "OFAF", "OFWF", "ODAF", "ODWF", "KNAN", "KNAF", "AN", "AF"]
    INSULATION = {105: "A", 120: "E", 130: "B", 140: "140", 155: "F", 180: "H", 200: "200", 220: "220"}

    id = models.AutoField(primary_key=True)
    code = models.CharField(max_length=64, unique=True, validators=[valid_code])
    name = models.CharField(max_length=200, blank=True)
    kind = models.CharField(max_length=3, choices=Kind.choices)
    substation = models.ForeignKey(Substation, models.PROTECT, null=True, blank=True, related_name="transformers")
    parallel_group = models.CharField(
        max_length=40,
        blank=True,
        db_default="",
        default="",
        help_text="Units of a substation that share one load have the same name here.",
    )
    criticality = models.PositiveSmallIntegerField(choices=Criticality.choices, default=Criticality.NORMAL)
    external_ids = models.JSONField(default=dict, blank=True, validators=[valid_external_ids])

    manufacturer = models.CharField(max_length=100, blank=True)
    design = models.CharField(max_length=100, blank=True, help_text="The maker's type. Units of one type are sisters.")
    serial_number = models.CharField(max_length=100, blank=True)
    year_built = models.PositiveSmallIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1900), MaxValueValidator(2100)]
    )
    rated_mva = _rating("rating, MVA", 0.001, 3000)
    voltage_kv = _rating("high voltage, kV", 0.1, 1500)
    low_voltage_kv = _rating("low voltage, kV", 0.1, 1500)
    rated_current = _rating(
        "rated current, A", 0.1, 200_000, "Where the currents are measured. If empty, it follows from the MVA and kV."
    )
    measured_winding = models.CharField(
        "currents measured on",
        max_length=5,
        blank=True,
        choices={"hv": "High-voltage winding", "lv": "Low-voltage winding", "other": "Another winding, or not known"},
        help_text="Needed only without a rated current. If empty, the high-voltage winding is assumed.",
    )
    impedance = _rating("impedance, %", 1, 60, "Short-circuit, on the rating above. Through-faults are judged by it.")
    vector_group = models.CharField(max_length=20, blank=True)
    cooling = models.CharField(max_length=4, blank=True, choices=[(code, code) for code in COOLING])

    fluid = models.CharField(max_length=20, default="mineral", choices=FLUID_NAMES)
    sealed = models.BooleanField(default=False, help_text="The oil does not breathe air.")
    tap_changer_shares_oil = models.BooleanField(default=False)
    upgraded_paper = models.BooleanField("thermally upgraded paper", default=False)
    insulation_temp = models.PositiveSmallIntegerField(
        "insulation system",
        null=True,
        blank=True,
        choices=[(temp, f"{temp} °C (IEC class {letter})") for temp, letter in INSULATION.items()],
        help_text="Of a dry type. In ester or silicone, a class of 120, 130 or 140 raises the loading limits.",
    )
    top_oil_rise = _rating("top-oil rise, K", 5, 120, "At rated load, from the heat run.")
    hot_spot_rise = _rating("hot-spot rise, K", 1, 200, "Over top oil, or over ambient for a dry type.")
    loss_ratio = _rating("loss ratio", 0.1, 1000, "Load loss over no-load loss.")
    bushing_rating = _rating("bushing rating, p.u.", 0.1, 10)
    tap_changer_rating = _rating("tap-changer rating, p.u.", 0.1, 10)

    replacement_cost = _count("replacement cost", 10**13, "Installed. Use one currency for all costs.", lowest=1)
    failure_cost = _count("cost of a failure", 10**13, "Beyond the new unit: lost supply, hire, clean-up, penalties.")
    customers = _count("customers served", 10**8, "Who lose supply if it fails.")

    learn_from = models.DateTimeField(
        null=True, blank=True, help_text="Learn normal behaviour afresh from here, after a repair or a sensor change."
    )
    learn_until = models.DateTimeField(
        null=True, blank=True, help_text="The end of a period known to be healthy. Usually left empty."
    )
    retired = models.BooleanField(default=False, help_text="No longer watched. Its history is kept.")
    registered = models.DateField(default=timezone.localdate, editable=False)
    simulated = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["code"]
        constraints = [
            models.UniqueConstraint(
                Lower("code"), name="one_transformer_a_code", violation_error_message="This code is in use."
            )
        ]

    def __str__(self) -> str:
        return self.code

    def get_absolute_url(self) -> str:
        return reverse("transformer", args=[self.code])

    def clean(self) -> None:
        if faults := nameplate_faults(vars(self), Transformer.objects.filter(id=self.id).first()):
            raise ValidationError(faults)

    def as_unit(self) -> Unit:
        """The nameplate as the diagnostics take it."""
        known = {field.name: getattr(self, field.name) for field in fields(Unit) if hasattr(self, field.name)}
        return Unit(**{name: to_micros(v) if isinstance(v, datetime) else v for name, v in known.items()})  # type: ignore[arg-type]


class Sensor(models.Model):
    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="sensors", db_index=False)
    channel = models.CharField(max_length=64, validators=[valid_channel])
    label = models.CharField(max_length=100, blank=True)
    unit = models.CharField(max_length=20, blank=True, help_text="Only for a channel that is not a standard one.")
    tag = models.CharField("historian tag", max_length=200, blank=True)

    class Meta:
        ordering = ["channel"]
        constraints = [
            models.UniqueConstraint(fields=["transformer", "channel"], name="one_sensor_a_channel"),
            models.UniqueConstraint(
                Lower("tag"),
                condition=~models.Q(tag=""),
                name="one_sensor_a_tag",
                violation_error_message="Another sensor has this tag.",
            ),
        ]

    def __str__(self) -> str:
        return self.label or describe(self.channel).label

    @property
    def shown_unit(self) -> str:
        return describe(self.channel).unit or self.unit


class Limit(models.Model):
    """A unit's own upper limits for one channel, in place of the defaults for its kind."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="limits", db_index=False)
    channel = models.CharField(max_length=64, validators=[valid_channel])
    warning = models.FloatField(null=True, blank=True)
    critical = models.FloatField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["transformer", "channel"], name="one_limit_a_channel")]
