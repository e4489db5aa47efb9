from django.db import models
from django.dispatch import Signal

from fleet.assets.models import Transformer

replayed = Signal()  # a `unit`'s history was analysed again, so what else was learned from it is out of date


class Progress(models.Model):
    """Where a unit's series analysis stands. It can always be rebuilt from the readings. Times are microseconds."""

    transformer = models.OneToOneField(Transformer, models.CASCADE, primary_key=True, related_name="progress")
    time = models.BigIntegerField(help_text="Of the newest reading analysed when this was written.")
    catching_up = models.BooleanField(default=False, db_default=False, help_text="A replay is due or under way.")
    learning = models.BooleanField(default=True, db_default=True)
    checked = models.BooleanField(default=False, db_default=False, help_text="Some method applies to its channels.")
    status = models.JSONField(null=True, help_text="A diagnostics.status.Status.")
    version = models.IntegerField(db_default=0, help_text="Of the states in its checkpoints and its replay.")
    holder = models.BigIntegerField(null=True, help_text="Drawn by the worker that has its newest state in memory.")
    inherited = models.BigIntegerField(
        null=True, help_text="While a state is rebuilt: how far the lost one had got. What came before is no news."
    )


class Checkpoint(models.Model):
    """A saved state, from which the analysis goes on after a restart, or replays when late data arrive."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="+", db_index=False)
    time = models.BigIntegerField()
    state = models.BinaryField()
    provisional = models.BooleanField(db_default=False, help_text="It has not seen all earlier readings.")

    class Meta:
        indexes = [models.Index(fields=["transformer", "time"])]


class Replay(models.Model):
    """A replay that has begun and not yet caught up."""

    transformer = models.OneToOneField(Transformer, models.CASCADE, primary_key=True, related_name="+")
    time = models.BigIntegerField(help_text="How far it has got.")
    state = models.BinaryField()
    after = models.BigIntegerField(help_text="It restates the findings and estimates after this time.")
    marks = models.JSONField(help_text="The ids of the due marks that it answers.")
    restarts = models.IntegerField()


class Worker(models.Model):
    """An analysis worker that takes a share of the units."""

    id = models.BigIntegerField(primary_key=True)
    seen = models.DateTimeField(help_text="When it last looked for work.")
    backend = models.IntegerField(help_text="The database's process that served it then, and ends if it does.")


class Failure(models.Model):
    """A unit whose analysis raised an error. It waits alone, and its page says so."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="failures", db_index=False)
    topic = models.CharField(max_length=20)
    error = models.TextField()
    attempts = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["transformer", "topic"], name="one_failure_a_topic")]
