from fleet.changes.sql import fetch
from fleet.changes.tasks import tidy_jobs
from fleet.changes.workers import beat, stopped_workers, wake


def test_waiting_jobs_do_not_pile_up_and_a_killed_workers_job_goes(db):
    wake("seal", "imports")
    fetch("UPDATE procrastinate_jobs SET status = 'doing'")
    for task in ("analyse", "analyse", "analyse", "send_mail"):
        wake(task, "any")
    tidy_jobs()
    assert fetch("SELECT task_name FROM procrastinate_jobs ORDER BY id") == [("analyse",), ("send_mail",)]


def test_the_site_is_healthy_only_while_every_queue_has_a_worker(db, client):
    for queue in ("alerts", "imports"):
        beat(queue)
    assert (stopped_workers(), client.get("/healthz").status_code) == (["analysis"], 503)
    beat("analysis")
    assert client.get("/healthz").status_code == 200
    fetch("UPDATE changes_heartbeat SET time = time - interval '1 minute'")
    assert client.get("/healthz").status_code == 503
