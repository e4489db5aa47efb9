from django.db import models
from django.db.models.functions import Now


class Due(models.Model):
    """A unit needs analysing. Marks are only inserted and deleted: writers that updated them would deadlock."""

    topic = models.CharField(max_length=20)
    transformer_id = models.IntegerField(null=True)
    since = models.BigIntegerField(null=True, help_text="The earliest time that changed, in microseconds.")
    created = models.DateTimeField(db_default=Now())
    bundle = models.BinaryField(null=True, help_text="In place of a transformer: many, each with its own `since`.")

    class Meta:
        indexes = [models.Index(fields=["topic", "created"]), models.Index(fields=["transformer_id"])]


class Change(models.Model):
    """An entry of the change feed."""

    transaction = models.BigIntegerField(help_text="PostgreSQL's id of the writing transaction, plus the era's start.")
    entity = models.CharField(max_length=20)
    entity_id = models.BigIntegerField()
    transformer_id = models.IntegerField(null=True)
    time = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["transaction", "id"])]


class Era(models.Model):
    """A restored database counts its transactions afresh. Each era starts above the last, so cursors stay valid."""

    start = models.BigIntegerField()


class Heartbeat(models.Model):
    queue = models.CharField(max_length=20, primary_key=True)
    time = models.DateTimeField()
