import numpy as np
from django.conf import settings
from django.db import transaction
from django.utils import timezone
from procrastinate.contrib.django import app

from diagnostics.series import DAY, to_micros
from fleet.telemetry.retention import readings_expire
from fleet.telemetry.store import MEASURED
from fleet.telemetry.writing import lock_free_units

UNITS_AT_ONCE = 100  # their intake waits meanwhile


@app.periodic(cron="* * * * *")
@app.task(name="seal", queue="imports")
def seal(timestamp: int = 0) -> None:
    while units := MEASURED.unsealed(UNITS_AT_ONCE):
        with transaction.atomic():
            _, held = lock_free_units(np.array(units))
            if len(held) == len(units):
                return
            MEASURED.seal(set(units) - set(held.tolist()))


@app.periodic(cron="17 * * * *")
@app.task(name="expire_readings", queue="imports")
def expire_readings(timestamp: int = 0) -> None:
    if settings.KEEP_READINGS_DAYS:
        readings_expire(to_micros(timezone.now()) - settings.KEEP_READINGS_DAYS * DAY)
