from datetime import timedelta

import pytest
from django.utils import timezone

from fleet.analysis.driver import drain
from fleet.assets.models import Transformer

PAGE = "/transformers/T1/thermal/"
API = "/api/v1/transformers/T1/thermal/"
RATED = {"load": 1.0, "ambient_temp": 20, "top_oil_temp": 72}


@pytest.fixture
def unit(db):
    return Transformer.objects.create(code="T1", kind="oil", cooling="ONAF", rated_mva=40, bushing_rating=1.12)


def send(api, values, age=timedelta(0)):
    last = timezone.now() - age
    times = [last - timedelta(hours=hours) for hours in range(10, -1, -1)]
    rows = [{"transformer": "T1", "time": time.isoformat(), "values": values} for time in times]
    assert api.post("/api/v1/readings/", rows, format="json").status_code < 300
    drain()


def test_readings_give_the_hot_spot_life_used_and_headroom_on_the_page_and_over_rest(unit, api, signed_in_as):
    send(api, RATED)
    body = api.get(API).json()
    assert (body["hot_spot"], body["life_used_hours"], body["withheld"]) == (98, 10, [])
    assert [offer["minutes"] for offer in body["headroom"]] == [30, 120, 1440]
    first, _, last = body["headroom"]
    assert (first["load"], first["mva"], first["limited_by"]) == (1.12, 44.8, "bushing")
    assert (1 < last["load"] < 1.12, last["limited_by"]) == (True, "hot spot")

    page = signed_in_as("viewer").get(PAGE).text
    for shown in ("44.8 MVA", f"{last['load']:.2f} p.u.", "Bushing", "Top oil rises 52 K at rated load"):
        assert shown in page


@pytest.mark.parametrize(
    ("kind", "severity", "cleared", "extra"),
    [
        ("thermal", "warning", False, False),
        ("gas", "warning", False, False),
        ("report", "warning", False, False),
        ("limit", "warning", False, False),
        ("sensor", "warning", False, False),
        ("gas", "warning", True, True),
        ("thermal", "info", False, True),
    ],
)
def test_only_an_open_alert_withholds_the_extra_load(unit, api, signed_in_as, kind, severity, cleared, extra):
    send(api, RATED)
    now = timezone.now()
    unit.findings.create(kind=kind, severity=severity, started=now, raised=now, cleared=now if cleared else None)
    assert [offer["extra"] > 0 for offer in api.get(API).json()["headroom"]] == [extra] * 3
    assert ("Add no load" in signed_in_as("viewer").get(PAGE).text) != extra


def test_old_readings_keep_the_life_used_but_give_no_headroom(unit, api, signed_in_as):
    send(api, RATED, age=timedelta(hours=5))
    body = api.get(API).json()
    assert (body["stale"], body["headroom"], body["life_used_hours"]) == (True, [], 10)
    assert "The readings are stale" in signed_in_as("viewer").get(PAGE).text


def test_a_unit_without_readings_says_so(unit, api, signed_in_as):
    assert api.get(API).json()["hot_spot"] is None
    assert "Send or import readings" in signed_in_as("viewer").get(PAGE).text
    assert api.get("/api/v1/transformers/T2/thermal/").status_code == 404
