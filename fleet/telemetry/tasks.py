from django.db import transaction
from procrastinate.contrib.django import app

from fleet.telemetry.store import MEASURED
from fleet.telemetry.writing import lock_units

UNITS_AT_ONCE = 100  # their intake waits meanwhile


@app.periodic(cron="* * * * *")
@app.task(name="seal", queue="imports")
def seal(timestamp: int = 0) -> None:
    while units := MEASURED.unsealed(UNITS_AT_ONCE):
        with transaction.atomic():
            lock_units(units)
            MEASURED.seal(units)
