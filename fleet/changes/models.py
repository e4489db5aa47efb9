from django.db import models
from django.db.models.functions import Now


class Due(models.Model):
    """A unit needs analysing. Marks are only inserted and deleted: writers that updated them would deadlock."""

    topic = models.CharField(max_length=20)
    transformer_id = models.IntegerField()
    since = models.BigIntegerField(null=True, help_text="The earliest time that changed, in microseconds.")
    created = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["transformer_id"])]


class TransactionId(models.Func):
    template = "pg_current_xact_id()::text::bigint"
    output_field = models.BigIntegerField()


class Change(models.Model):
    """An entry of the change feed."""

    transaction = models.BigIntegerField(db_default=TransactionId())
    entity = models.CharField(max_length=20)
    entity_id = models.BigIntegerField()
    transformer_id = models.IntegerField(null=True)
    time = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["transaction", "id"])]


class Heartbeat(models.Model):
    queue = models.CharField(max_length=20, primary_key=True)
    time = models.DateTimeField()
