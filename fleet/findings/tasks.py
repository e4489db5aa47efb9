from django.db import transaction
from django.utils import timezone
from procrastinate.contrib.django import app

from fleet.assets.models import Transformer
from fleet.changes.due import mark_due


@app.periodic(cron="7 * * * *")
@app.task(name="age_health_scores", queue="analysis")
def age_health_scores(timestamp: int = 0) -> None:
    """Units grow a year older on 1 January. This also scores any that nothing else has asked for."""
    stale = Transformer.objects.filter(retired=False).exclude(health__assessed__year=timezone.localdate().year)
    with transaction.atomic():
        mark_due("health", stale.values_list("id", flat=True))
