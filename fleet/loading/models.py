"""Both tables can always be rebuilt from the readings and the register."""

from functools import cached_property

import msgspec
from django.db import models
from django.dispatch import receiver

from diagnostics.thermal.groups import Outlook
from fleet.analysis.models import replayed
from fleet.assets.models import Substation, Transformer

UNANSWERED = 0  # the urgency of a group with no answer: after those that fall short, and before the rest


class Fit(models.Model):
    """A unit's thermal model and usual load. It is made when first needed, and then about daily."""

    transformer = models.OneToOneField(Transformer, models.CASCADE, primary_key=True, related_name="+")
    made = models.DateTimeField(db_index=True)
    until = models.BigIntegerField(help_text="The time of the newest reading then analysed, in microseconds.")
    hours_covered = models.FloatField(help_text="By all the readings then analysed.")
    basis = models.BigIntegerField(help_text="A checksum of the nameplate, and of the times that were left out.")
    learned = models.BinaryField(help_text="A fleet.loading.fits.Learned.")


@receiver(replayed)
def _forget_fit(unit: int, **_: object) -> None:
    Fit.objects.filter(transformer=unit).delete()


class Group(models.Model):
    """The standing answer for the units of one substation that have the same `parallel_group`."""

    key = models.CharField(max_length=100, unique=True)
    substation = models.ForeignKey(Substation, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=40)
    units = models.JSONField(default=list, help_text="Their codes.")
    refreshed = models.DateTimeField(null=True)
    urgency = models.FloatField(default=UNANSWERED, help_text="The lower, the sooner it is listed.")
    is_thin = models.BooleanField(default=False)
    answer = models.JSONField(null=True, help_text="A diagnostics.thermal.groups.Outlook.")

    @cached_property
    def outlook(self) -> Outlook:
        return msgspec.convert(self.answer, Outlook) if self.answer else Outlook(unknown=["Still to be worked out"])
