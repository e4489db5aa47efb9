import re
from datetime import timedelta

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from fleet.alerts.models import Alert, Maintenance
from fleet.alerts.performance import PERIOD, floods, performance
from fleet.analysis.driver import drain
from fleet.analysis.models import Failure
from fleet.assets.limits import limits_for
from fleet.assets.models import Transformer
from fleet.changes.workers import QUEUES, beat


@pytest.fixture
def engineer(signed_in_as):
    return signed_in_as("engineer")


def test_a_flood_is_paged_with_the_worst_first_in_as_many_queries_and_is_acknowledged_at_once(engineer, send, report):
    codes = [f"U{number}" for number in range(499)]
    Transformer.objects.bulk_create(Transformer(code=code, kind="oil") for code in codes)
    worst = report("critical")
    with CaptureQueriesContext(connection) as few:
        engineer.get("/alerts/")
    usual = len(few)
    send({1: 96}, codes=codes)
    with CaptureQueriesContext(connection) as many:
        page = engineer.get("/alerts/").text
    assert len(many) == usual
    shown = re.findall(r'id="open-(\d+)"', page)
    assert (len(shown), shown[0]) == (50, str(worst.id))

    these = re.search(r'value="([^"]+)">Acknowledge all 500', page)[1]
    unseen = report(kind="gas")
    engineer.post("/alerts/acknowledge/", {"these": these, "comment": "Heat wave"})
    assert Alert.objects.waiting().get() == unseen


def test_a_refused_response_keeps_what_was_typed_and_comments_stay_text(engineer, report):
    alert = report()
    url, text = f"/alerts/{alert.id}/respond/", "<script>alert(1)</script>"
    assert "Give a reason." in engineer.post(url, {"do": "shelve", "seen": 1, "comment": " "}).text
    report("critical")
    page = engineer.post(url, {"do": "acknowledge", "seen": 1, "comment": text}).text
    assert "has worsened or returned" in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt;</textarea>" in page
    page = engineer.post(url, {"do": "acknowledge", "seen": 2, "comment": text}, follow=True).text
    assert "<p>&lt;script&gt;alert(1)" in page


def test_roles_limit_what_can_be_done_from_the_page(signed_in_as, report):
    alert = report()
    for role, action in [("viewer", "acknowledge"), ("dispatcher", "remove")]:
        reply = signed_in_as(role).post(f"/alerts/{alert.id}/respond/", {"do": action, "seen": 1, "comment": "x"})
        assert reply.status_code == 403


def test_acknowledging_returns_only_to_this_site(engineer):
    assert engineer.post("/alerts/acknowledge/", {"back": "//example.com/"}).url == "/alerts/"


def test_limits_are_set_per_unit_and_must_be_in_order(engineer, transformer):
    url = "/transformers/T1/limits/"
    assert "must be below the critical one, 105" in engineer.post(url, {"top_oil_temp-warning": 110}).text
    engineer.post(url, {"top_oil_temp-warning": 85})
    assert limits_for(transformer)["top_oil_temp"] == (85, 105)
    engineer.post(url, {"top_oil_temp-warning": ""})
    assert not transformer.limits.exists()


def test_maintenance_is_planned_for_one_place_and_can_be_ended_early(engineer, transformer):
    start, url = timezone.localtime(), "/alerts/maintenance/plan/"
    times = {
        "starts": f"{start:%Y-%m-%dT%H:%M}",
        "ends": f"{start + timedelta(hours=2):%Y-%m-%dT%H:%M}",
        "reason": "Oil",
    }
    assert "Give either a transformer or a substation." in engineer.post(url, times).text
    assert "No transformer has this code." in engineer.post(url, times | {"transformer": "T9"}).text
    assert "Under way" in engineer.post(url, times | {"transformer": "t1"}, follow=True).text
    assert "In maintenance" in engineer.get("/transformers/T1/alerts/").text
    engineer.post(f"/alerts/maintenance/{Maintenance.objects.get().id}/end/")
    assert "In maintenance" not in engineer.get("/transformers/T1/alerts/").text


def test_the_bar_says_when_a_worker_has_stopped(engineer):
    for queue in QUEUES.keys() - {"analysis"}:
        beat(queue)
    assert "A worker has stopped:</b> nothing is being diagnosed." in engineer.get("/").text
    beat("analysis")
    assert "A worker has stopped" not in engineer.get("/").text


@pytest.fixture
def workers_alive(db):
    for queue in QUEUES:
        beat(queue)


def test_the_bar_says_when_the_analysis_is_alive_but_behind(engineer, workers_alive, transformer, send, wait):
    send({1: 60})
    wait(seconds=100)
    assert "data-stopped" not in engineer.get("/alerts/").text
    wait(seconds=30)
    assert "data-stopped><b>The analysis is stuck or behind" in engineer.get("/alerts/").text
    drain()
    for queue in QUEUES:  # a first analysis compiles, which outlasts a heartbeat
        beat(queue)
    assert "data-stopped" not in engineer.get("/alerts/").text


def test_waiting_history_and_a_failing_unit_show_on_the_bar_without_alarm(
    engineer, workers_alive, transformer, send, wait
):
    send({5_000: 60})
    wait(minutes=5)
    page = engineer.get("/alerts/").text
    assert "History has waited" in page
    assert "data-stopped" not in page
    send({1: 60})
    Failure.objects.create(transformer=transformer, topic="series", retry_at=timezone.now())
    page = engineer.get("/alerts/").text
    assert 'The analysis fails on <a href="/transformers/T1/">' in page
    assert "have waited" not in page


def test_a_flood_runs_from_more_than_ten_alerts_until_fewer_than_five():
    counts = np.array([10, 11, 5, 4, 9, 30])
    assert [flood[1:] for flood in floods(np.arange(6) * PERIOD, counts)] == [(20, 16), (10, 30)]


def test_performance_counts_what_called_for_attention(engineer, report):
    for raised in (50, 40, 30):
        report(kind="sensor", raised=raised, cleared=raised - 5)
    report(kind="gas")
    standing = report(raised=3000)
    measured = performance(timedelta(days=1))
    assert (measured.total, [line["count"] for line in measured.frequent]) == (4, [3, 1])
    assert f'"{standing.get_absolute_url()}"' in engineer.get("/alerts/performance/").text.split("Present for")[1]


@pytest.mark.parametrize(("kind", "concern"), [("sensor", "Sensor"), ("thermal", "Transformer")])
def test_each_view_of_an_alert_says_whether_it_is_the_sensor_or_the_transformer(engineer, report, kind, concern):
    for url in ("/alerts/", "/wall/", report(kind=kind).get_absolute_url()):
        assert f'concern">{concern}<' in engineer.get(url).text
