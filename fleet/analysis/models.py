from django.db import models

from fleet.assets.models import Transformer


class Progress(models.Model):
    """Where a unit's series analysis stands. It can always be rebuilt from the readings."""

    transformer = models.OneToOneField(Transformer, models.CASCADE, primary_key=True, related_name="progress")
    state = models.BinaryField()
    time = models.BigIntegerField(help_text="Of the newest reading analysed, in microseconds.")
    catching_up = models.BooleanField(default=False)
    learning = models.BooleanField(default=True)
    checked = models.BooleanField(default=False, help_text="Some method applies to its channels.")
    status = models.JSONField(null=True, help_text="A diagnostics.status.Status.")


class Checkpoint(models.Model):
    """An earlier state, from which the analysis replays when late data arrives."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="+", db_index=False)
    time = models.BigIntegerField()
    state = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["transformer", "time"])]


class Failure(models.Model):
    """A unit whose analysis raised an error. It waits alone, and its page says so."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="failures", db_index=False)
    topic = models.CharField(max_length=20)
    error = models.TextField()
    attempts = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["transformer", "topic"], name="one_failure_a_topic")]
