import pytest

from fleet.assets.models import Transformer


@pytest.fixture
def act(api_as, report):
    alert = report()

    def post(verb, role="dispatcher", **body):
        reply = api_as(role).post(f"/api/v1/alerts/{alert.id}/{verb}/", body, format="json")
        return reply.json() if reply.status_code == 200 else reply.status_code

    return post


def test_alerts_are_listed_by_transformer(api, report):
    alert = report()
    (listed,) = api.get("/api/v1/alerts/?transformer=t1&open=true").json()["results"]
    expected = {"id": alert.id, "state": "unacknowledged", "severity": "warning", "channel": "winding_temp_b"}
    assert expected.items() <= listed.items()
    Transformer.objects.create(code="T2", kind="oil")
    assert api.get("/api/v1/alerts/?transformer=T2").json()["results"] == []


def test_acknowledging_records_who_and_why_and_can_be_repeated(act):
    assert act("acknowledge", "viewer") == 403
    assert act("acknowledge", seen=0) == 409
    act("acknowledge", comment="Crew sent")
    alert = act("acknowledge")
    assert (alert["state"], alert["acknowledged_by"]) == ("acknowledged", "test dispatcher (token)")
    assert [(entry["what"], entry["comment"]) for entry in alert["history"][1:]] == [("Acknowledged", "Crew sent")]


def test_shelving_needs_a_reason_and_a_bounded_time(act, report):
    assert act("shelve", minutes=30) == act("shelve", reason="Known", minutes=1e9) == 400
    assert act("shelve", reason="Known", minutes="nan") == 400
    assert act("shelve", reason="Known", minutes=1440)["state"] == "shelved"
    assert act("acknowledge") == 409
    assert act("restore")["state"] == "unacknowledged"
    report("critical")
    assert act("shelve", reason="Known", minutes=1440) == 400


def test_only_an_engineer_takes_an_alert_out_of_service(act):
    assert act("out-of-service", reason="Sensor removed") == 403
    assert act("out-of-service", "engineer", reason="Sensor removed")["state"] == "out_of_service"


def test_many_are_acknowledged_at_once(api, report):
    ids = [report(kind=kind).id for kind in ("gas", "sensor")]
    assert api.post("/api/v1/alerts/acknowledge/", {"ids": [*ids, 10**9]}, format="json").json() == {"acknowledged": 2}
