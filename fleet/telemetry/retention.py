"""Deleting old readings, on a site that asks for it."""

from django.db.models import Max

from diagnostics.series import DAWN, DAY
from fleet.assets.models import Transformer
from fleet.telemetry.models import Conflict, EstimatedDay, Extent, Horizon, MeasuredDay, Qualifier, Redated

UNITS_AT_ONCE = 100


def expired_before() -> int:
    """Earlier readings may have been deleted for their age. That they are missing disproves no finding."""
    return Horizon.objects.aggregate(time=Max("time", default=DAWN))["time"]


def readings_expire(before: int) -> None:
    """In whole UTC days, with their estimates. Each sensor's newest value is still shown."""
    day = before // DAY
    if day * DAY > expired_before():
        Horizon.objects.update_or_create(id=1, defaults={"time": day * DAY})
    units = list(Transformer.objects.values_list("id", flat=True))
    for start in range(0, len(units), UNITS_AT_ONCE):
        some = units[start : start + UNITS_AT_ONCE]
        for days in (MeasuredDay, EstimatedDay):
            days.objects.filter(transformer_id__in=some, day__lt=day).delete()
        for aside in (Conflict, Redated):
            aside.objects.filter(transformer__in=some, time__lt=day * DAY).delete()
    for spans in (Extent, Qualifier):
        spans.objects.filter(last__lt=day * DAY).delete()
