from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from procrastinate.contrib.django import app

from fleet.changes.feed import changes_expire
from fleet.changes.sql import fetch


@app.periodic(cron="* * * * *")
@app.task(name="tidy_jobs", queue="imports")
def tidy_jobs(timestamp: int = 0) -> None:
    """Every job drains a table, so the newest of each task does the work of all that wait.

    A job whose worker was killed stays `doing`, and loses its worker when the next one starts.
    """
    fetch(
        """DELETE FROM procrastinate_jobs WHERE id IN (
            SELECT id FROM procrastinate_jobs
            WHERE (status = 'doing' AND worker_id IS NULL) OR (status = 'todo' AND id NOT IN (
                SELECT max(id) FROM procrastinate_jobs WHERE status = 'todo' GROUP BY task_name
            )) FOR UPDATE SKIP LOCKED
        )"""
    )


@app.periodic(cron="47 2 * * *")
@app.task(name="expire_changes", queue="imports")
def expire_changes(timestamp: int = 0) -> None:
    if settings.KEEP_CHANGES_DAYS:
        changes_expire(timezone.now() - timedelta(days=settings.KEEP_CHANGES_DAYS))
