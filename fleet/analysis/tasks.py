import time

from django.db import transaction
from procrastinate.contrib.django import app

from fleet.analysis import driver
from fleet.changes.due import unbundle
from fleet.changes.workers import wake
from fleet.telemetry.store import ESTIMATED

# In seconds. A worker that is told to stop waits for its job.
LOOK_EVERY, LINGER, LONGEST_JOB = 0.025, 0.5, 2


@app.periodic(cron="* * * * * */10")  # picks up what a killed worker left, and units whose back-off has ended
@app.task(name="analyse", queue="analysis")
def analyse(timestamp: int = 0) -> None:
    """It keeps looking for a moment after the last work, for the sake of writers who found this job waiting."""
    from fleet.analysis import compiling, series  # not in the other processes, which never load the models

    compiling.compile_methods()  # it can take longer than a transaction may stay idle
    began = busy = time.monotonic()
    for worked in driver.rounds(series.own_share):
        now = time.monotonic()
        if worked:
            busy = now
        elif now - busy > LINGER:
            return
        else:
            time.sleep(LOOK_EVERY)
        if now - began > LONGEST_JOB:
            wake("analyse", "analysis")
            return


@app.periodic(cron="* * * * *")
@app.task(name="unbundle_marks", queue="imports")
def unbundle_marks(timestamp: int = 0) -> None:
    """So that each unit shows as waiting, even if the analysis worker has stopped."""
    unbundle()


@app.periodic(cron="* * * * *")
@app.task(name="seal_estimates", queue="imports")
def seal_estimates(timestamp: int = 0) -> None:
    while True:
        with transaction.atomic():
            units = driver.lock_units(ESTIMATED.unsealed(100))
            if not units:
                return
            ESTIMATED.seal(units)
