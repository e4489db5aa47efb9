from datetime import timedelta
from time import monotonic

from django.utils import timezone
from procrastinate.contrib.django import app

from fleet.loading.groups import groups_refresh
from fleet.loading.models import Fit
from fleet.loading.subjects import subjects_of

# Seconds of each minute.
FOR_GROUPS, FOR_FITS = 15, 6


@app.periodic(cron="* * * * *")
@app.task(name="refresh_groups", queue="imports")
def refresh_groups(timestamp: int = 0) -> None:
    groups_refresh(FOR_GROUPS)


@app.periodic(cron="* * * * *")
@app.task(name="refit_models", queue="imports")
def refit_models(timestamp: int = 0) -> None:
    """Fits again those that are a day old, so that nobody who asks has to wait."""
    deadline, now = monotonic() + FOR_FITS, timezone.now()
    old = Fit.objects.filter(made__lt=now - timedelta(days=1), transformer__retired=False).order_by("made")
    for fit in old.select_related("transformer")[:200]:
        if monotonic() > deadline:
            return
        if old.filter(pk=fit.pk).update(made=now):  # first, so that one that fails cannot hold up the rest
            subjects_of([fit.transformer], fit_afresh=True)
