"""Heat as a user meets it: readings in by the API, and the thermal state and alerts out."""

from datetime import timedelta

import pytest
from django.utils import timezone

from diagnostics.series import DAY, HOUR, MINUTE
from diagnostics.simulation.sensor_faults import SensorFault, inject
from diagnostics.simulation.thermal import simulate
from fleet.analysis import results
from fleet.analysis.driver import drain
from fleet.assets.models import Transformer
from tests.analysis.test_series import send
from tests.diagnostics.temperature.units import DRY, START, A


@pytest.fixture
def unit(db):
    return Transformer.objects.create(code="H1", kind="oil", rated_mva=20, rated_current=100)


def post(api, minutes_ago, **values):
    time = (timezone.now() - timedelta(minutes=minutes_ago)).isoformat()
    reply = api.post("/api/v1/readings/", [{"transformer": "H1", "time": time, "values": values}], format="json")
    assert reply.status_code < 300, reply.json()
    drain()


def add_sensor(api, measure):
    sensor = {"channel": "lv_winding_temp", "unit": measure}
    assert api.post("/api/v1/transformers/H1/sensors/", sensor, format="json").status_code < 300


def thermal(api):
    return api.get("/api/v1/transformers/H1/thermal/").json()


def test_a_second_winding_that_is_added_later_counts_in_the_hot_spot(api, unit):
    post(api, 20, top_oil_temp=50, load=0.6)
    assert thermal(api)["hot_spot"] == pytest.approx(63, abs=1)
    add_sensor(api, "°C")
    post(api, 10, top_oil_temp=50.1, load=0.61, lv_winding_temp=108)
    assert thermal(api)["hot_spot"] == 108
    assert not unit.alerts.exists()


def test_correcting_a_sensors_unit_withdraws_what_rested_on_it(api, unit):
    add_sensor(api, "°C")
    post(api, 20, top_oil_temp=50, load=0.6, lv_winding_temp=150)
    post(api, 10, top_oil_temp=50.1, load=0.61, lv_winding_temp=151)
    assert unit.findings.get(kind="thermal").severity == "critical"
    add_sensor(api, "°F")
    post(api, 0, top_oil_temp=50.2, load=0.6, lv_winding_temp=150)
    assert unit.findings.get(kind="thermal").withdrawn
    assert thermal(api)["life_used_hours"] < 0.1
    assert thermal(api)["hot_spot"] == pytest.approx(65.6, abs=0.1)


def test_a_modelled_hot_spot_past_140_is_a_critical_alert_with_its_present_figure(api, unit):
    for minutes_ago, amperes in [(40, 140), (20, 144), (0, 148)]:
        post(api, minutes_ago, current_a=amperes, ambient_temp=30)
        [alert] = unit.alerts.open()
        assert alert.severity == "critical"
        assert f"about {thermal(api)['hot_spot']:.0f} °C" in alert.summary


def test_new_figures_alone_rank_nothing_again(api, unit, monkeypatch):
    post(api, 20, load=1.4, ambient_temp=30)
    due = []
    monkeypatch.setattr(results, "mark_due", lambda topic, units: due.extend(units))
    post(api, 10, load=1.41, ambient_temp=30)
    assert (due, unit.findings.get(condition="thermal:loading").evidence["load"]) == ([], 1.41)


def test_a_fault_early_in_a_long_backlog_is_published(db, monkeypatch):
    monkeypatch.setattr("fleet.telemetry.reading.WINDOW", 3_000)
    unit = Transformer.objects.create(code="D1", kind="dry")
    lost = SensorFault("dropout", A, START + DAY + HOUR, START + DAY + 3 * HOUR)
    series = inject(simulate(DRY, START, START + 9 * DAY, 20 * MINUTE), [lost])
    for piece in (series.between(START, START + DAY), series.between(START + DAY, START + 9 * DAY)):
        send(unit, piece)
        drain()
    assert [finding.type for finding in unit.findings.all()] == ["dropout"]
