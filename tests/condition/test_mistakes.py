"""A mistake and its correction, and two people at once."""

from datetime import timedelta

import pytest

from fleet.alerts.lifecycle.timers import alerts_tend
from fleet.alerts.models import Alert
from fleet.analysis.driver import drain
from fleet.reports.models import Report
from tests.dashboard.forms import hidden


@pytest.mark.parametrize("rating", [175, None])
def test_correcting_a_rating_withdraws_the_overload_that_it_invented(new_unit, rating):
    unit = new_unit(rated_current=60)
    unit.run(current_a=120, top_oil_temp=46, ambient_temp=20)
    assert unit.get("condition")["restriction"] == "reduce_load"
    unit.api.patch("/api/v1/transformers/T1/", {"rated_current": rating}, format="json")
    drain()
    assert [concern for concern in unit.get("condition")["concerns"] if concern["kind"] != "data"] == []
    assert [alert for alert in unit.alerts() if alert["kind"] != "data"] == []


def test_currents_without_a_rating_are_stored_beside_an_old_load_alert(new_unit, wait):
    unit = new_unit(rated_current=None)
    unit.send(load=1.6)
    wait(hours=25)
    unit.now += timedelta(hours=25)
    unit.send(current_a=90)
    assert unit.get("readings")["results"][-1]["values"] == {"current_a": 90}


def test_a_form_opened_earlier_cannot_undo_a_colleagues_correction(unit):
    unit.report(withstand_passed=1, water=10)
    url = f"/reports/{Report.objects.get().id}/correct/"
    form = {"reason": "Typing", "date": Report.objects.get().date, "compartment": "main"}
    form |= hidden(unit.browser.get(url), "shown")
    unit.browser.post(url, form | {"withstand_passed": 0, "water": 10})
    reply = unit.browser.post(url, form | {"withstand_passed": 1, "water": 12}, follow=True)
    assert "changed after you opened" in reply.text
    assert Report.objects.get().values == {"withstand_passed": 0, "water": 10}


@pytest.mark.parametrize(("days_ago", "why"), [(-1, "Failed withstand test"), (2, "Repair not yet tested")])
def test_only_a_passed_test_lifts_a_failed_one(unit, days_ago, why):
    unit.report(5, withstand_passed=0)
    unit.event("repair", days_ago, faults=["d6"])
    assert unit.get("condition")["restrictions"][0]["text"] == f"Do not energise: {why}"
    unit.report(0, withstand_passed=1)
    assert unit.get("condition")["restrictions"] == []


@pytest.mark.parametrize("minutes_fast", [14, 60])
def test_a_fast_clock_leaves_no_load_on_offer(unit, minutes_fast):
    unit.carry()
    assert unit.get("thermal")["headroom"][0]["extra"] > 0
    unit.now += timedelta(minutes=minutes_fast)
    row = {"transformer": "T1", "time": unit.now, "values": {"load": 0.6, "top_oil_temp": 46.3}}
    unit.api.post("/api/v1/readings/", [row], format="json")
    drain()
    assert all(offer["extra"] <= 0 for offer in unit.get("thermal")["headroom"])


def test_a_spike_at_the_end_of_old_history_pages_nobody_when_live_readings_begin(unit):
    unit.run(hours=30, minutes_ago=400 * 24 * 60, top_oil_temp=60, load=0.8)
    unit.send(400 * 24 * 60 - 60, top_oil_temp=90, load=0.8)
    unit.send(top_oil_temp=45, load=0.6)
    alerts_tend()
    assert list(Alert.objects.filter(kind="sensor").values_list("type", "pages")) == [("spike", False)]
