import numpy as np
from django.db import transaction
from procrastinate.contrib.django import app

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
