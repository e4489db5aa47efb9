from procrastinate.contrib.django import app

from fleet.changes.due import mark_due
from fleet.reports.models import Ranking


@app.periodic(cron="17 2 * * *")
@app.task(name="age_evidence", queue="imports")
def age_evidence(timestamp: int = 0) -> None:
    """A gas monitor's old alerts lapse with time, so units with anything abnormal are ranked again each night."""
    mark_due("ranking", Ranking.objects.exclude(severity="").values_list("pk", flat=True))
