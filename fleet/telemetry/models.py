"""Only `fleet.telemetry` touches the tables that hold values. Times in them are microseconds since 1970."""

from django.db import models
from django.db.models.functions import Now

from fleet.assets.models import Transformer


class Channel(models.Model):
    """Numbers the channel names, for the whole fleet."""

    id = models.AutoField(primary_key=True)
    name = models.CharField(max_length=80, unique=True)


class Arrival(models.Model):
    """The values that one unit sent at once, as packed points. They wait here until they are sealed into days."""

    transformer_id = models.IntegerField()
    first = models.BigIntegerField()
    last = models.BigIntegerField()
    points = models.BinaryField()
    received = models.DateTimeField(db_default=Now())

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["transformer_id", "last"], name="%(class)s_by_unit")]


class Day(models.Model):
    """One channel of one unit for one UTC day, compressed by `fleet.telemetry.packing`."""

    pk = models.CompositePrimaryKey("transformer_id", "day", "channel")
    first = models.BigIntegerField()
    last = models.BigIntegerField()
    transformer_id = models.IntegerField()
    day = models.IntegerField()
    channel = models.IntegerField()
    count = models.IntegerField()
    data = models.BinaryField()

    class Meta:
        abstract = True


class MeasuredArrival(Arrival):
    pass


class MeasuredDay(Day):
    pass


class EstimatedArrival(Arrival):
    pass


class EstimatedDay(Day):
    pass


class Latest(models.Model):
    """Each channel's newest measured value. Whoever changes a unit's measured values locks this row first."""

    transformer = models.OneToOneField(Transformer, models.CASCADE, primary_key=True, related_name="latest")
    points = models.BinaryField(db_default=b"")
    time = models.BigIntegerField(null=True, help_text="Of the newest value.")
    live_at = models.DateTimeField(null=True, help_text="When a current reading last arrived, other than in a file.")
    live_gap = models.FloatField(null=True, help_text="The longest recent pause between such arrivals, in seconds.")


class Conflict(models.Model):
    """A value that was kept aside because a different one was already stored for its channel and time."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="conflicts", db_index=False)
    channel = models.ForeignKey(Channel, models.PROTECT, db_index=False)
    time = models.BigIntegerField()
    value = models.FloatField()
    source = models.IntegerField()
    received = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["transformer", "channel", "time", "value"], name="one_conflict_a_value")
        ]


class Redated(models.Model):
    """A value from a sender whose clock was wrong, kept under its time of arrival because a limit alert rests on it."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="+", db_index=False)
    channel = models.IntegerField()
    time = models.BigIntegerField(help_text="Of its arrival.")
    stamp = models.BigIntegerField(help_text="The time that it was sent with.")
    value = models.FloatField()
    source = models.IntegerField(db_default=0, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["transformer", "time"]), models.Index(fields=["transformer", "stamp"])]


class SenderClock(models.Model):
    """Exists while a unit's live readings are not dated about now. Whoever changes it locks the unit first."""

    transformer = models.OneToOneField(Transformer, models.CASCADE, primary_key=True, related_name="+")
    state = models.BinaryField(help_text="A `fleet.alerts.clocks.tracking.Run`, in MessagePack.")


class Repeat(models.Model):
    """The times at which `source` repeated an import's values. If that import is undone, the values stay."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="+")
    channel = models.IntegerField()
    times = models.BinaryField(help_text="Packed by `fleet.telemetry.packing.pack_times`.")
    source = models.IntegerField()


class Qualifier(models.Model):
    """The times at which a file gave a bound, such as `>150`, for a channel's value."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="+")
    channel = models.CharField(max_length=80)
    text = models.CharField(max_length=40)
    value = models.FloatField(help_text="That is stored for it among the readings.")
    first = models.BigIntegerField()
    last = models.BigIntegerField()
    times = models.BinaryField(help_text="Packed by `fleet.telemetry.packing.pack_times`.")
    source = models.IntegerField(db_index=True)


class Extent(models.Model):
    """Where an import's values lie, so that undoing it need not search all history."""

    transformer = models.ForeignKey(Transformer, models.CASCADE, related_name="+")
    source = models.IntegerField(db_index=True)
    first = models.BigIntegerField()
    last = models.BigIntegerField()


class Horizon(models.Model):
    """Exists once readings have been deleted for their age."""

    time = models.BigIntegerField(help_text="Before which they were.")
