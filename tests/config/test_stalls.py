"""A process that stops without ending, in a site of real processes."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psutil
import psycopg

from tests.config.suspending import suspended
from tests.site import MANAGE, eventually


def reading(code, value, ago=0):
    moment = datetime.now(UTC) - timedelta(seconds=ago)
    return {"transformer": code, "time": moment.isoformat(), "values": {"top_oil_temp": value}}


def test_a_held_unit_delays_no_other_unit_and_no_page(site):
    site.api("transformers/", [{"code": code, "kind": "oil"} for code in ("HELD", "BURNING", "BESIDE")])
    site.api("readings/", [reading("HELD", 60, ago=100)])
    with ThreadPoolExecutor(32) as senders, psycopg.connect(site.database.url) as writer:
        unit = "SELECT id FROM assets_transformer WHERE code = 'HELD'"
        writer.execute(f"SELECT FROM telemetry_latest WHERE transformer_id = ({unit}) FOR UPDATE")
        waiting = [senders.submit(site.api, "readings/", [reading("HELD", 60, ago)]) for ago in range(1, 16)]
        waiting += [senders.submit(site.api, "readings/", reading("HELD", "60", ago)) for ago in range(16, 31)]
        both = senders.submit(site.api, "readings/", [reading("HELD", 60), reading("BESIDE", 130)])

        assert site.api("readings/", [reading("BURNING", 130)])["stored"] == 1
        (alert,) = site.api("alerts/?transformer=BURNING")["results"]
        site.api(f"alerts/{alert['id']}/acknowledge/", {"comment": "Seen"})
        eventually(lambda: site.api("alerts/?transformer=BESIDE")["results"])
        assert not any(request.done() for request in [*waiting, both])
    assert [request.result()["stored"] for request in [*waiting, both]] == [1] * 30 + [2]


def test_an_import_that_is_suspended_lets_go_of_its_unit_and_finishes_when_it_goes_on(site):
    site.api("transformers/", {"code": "CTRL-Z", "kind": "oil"})
    (file := site.folder / "history.csv").write_text("time,transformer,top_oil_temp\n2024-01-01T00:00Z,CTRL-Z,55\n")
    stuck = (
        "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE 'INSERT INTO telemetry_extent%'"
    )
    with psycopg.connect(site.database.url) as gate, psycopg.connect(site.database.url, autocommit=True) as watch:
        gate.execute("LOCK telemetry_extent")  # so that it is caught while it stores the unit
        command = subprocess.Popen([*MANAGE, "import_readings", file], env=site.environment, stdout=subprocess.PIPE)
        importer = psutil.Process(command.pid)
        while True:
            assert command.poll() is None
            if not watch.execute(stuck).fetchall():
                time.sleep(0.01)
                continue
            with suspended(importer):
                if watch.execute(stuck).fetchall():
                    gate.commit()
                    assert site.api("readings/", [reading("CTRL-Z", 130)])["stored"] == 1
                    break
    assert b"added 1 value" in command.communicate()[0]
    eventually(lambda: "Ended the transaction of a process that has stalled" in site.log.read_text())


def test_a_process_that_runs_may_hold_a_unit_as_long_as_it_needs(site):
    site.api("transformers/", {"code": "UNHURRIED", "kind": "oil"})
    job = """if True:
        import time
        from django.db import transaction
        from fleet.telemetry.writing import lock_units
        with transaction.atomic():
            lock_units([Transformer.objects.get(code="UNHURRIED").id])
            time.sleep(4.5)
            print("Still there:", Transformer.objects.exists())"""
    assert "Still there: True" in site.command("shell", "--command", job)


def test_up_replaces_a_hung_worker_and_the_health_check_answers_while_the_database_is_paused(site):
    hung, others = site.child("imports"), {child.pid for child in site.children()}
    with suspended(hung):
        with suspended(site.postmaster()):
            assert site.request("/healthz", token="") == (503, {"database": False})
        eventually(lambda: "worker imports has hung" in site.log.read_text())
    eventually(lambda: {child.pid for child in site.children()} - others)
    assert not hung.is_running()
    assert site.log.read_text().count("has hung") == 1
    eventually(site.is_healthy)
