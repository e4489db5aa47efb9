import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from diagnostics.series import DAWN
from fleet.assets.models import Sensor, Transformer
from fleet.changes.models import Due
from tests.fixtures import streamed

URL = "/api/v1/readings/"
EXPORT = "/api/v1/transformers/T1/readings/"


def reading(time="2026-01-01T00:00:00Z", transformer="T1", **values):
    return {"transformer": transformer, "time": time, "values": values}


def post(api, *rows):
    return api.post(URL, rows, format="json")


def exported(api, query="", url=EXPORT):
    return list(csv.DictReader(io.StringIO(streamed(api.get(f"{url}?format=csv&{query}")))))


def test_a_reading_sent_twice_is_stored_once(api, transformer):
    first, second = (post(api, reading(top_oil_temp=61.2)).json() for _ in range(2))
    assert (first["stored"], second["stored"], second["repeated"]) == (1, 0, 1)
    assert exported(api) == [{"time": "2026-01-01T00:00:00Z", "transformer": "T1", "top_oil_temp": "61.2"}]
    assert [sensor.channel for sensor in transformer.sensors.all()] == ["top_oil_temp"]
    assert Due.objects.get(topic="series").since > DAWN


@pytest.mark.parametrize(
    ("row", "field", "cause"),
    [
        (reading(transformer="T9", load=1), "transformer", "T9"),
        (reading(transformer="T\0\ud800", load=1), "transformer", "No transformer"),
        (reading("yesterday", load=1), "time", "not a valid"),
        (reading("1970-01-01T00:00:05Z", load=1), "time", "clock"),
        (reading("2099-01-01T00:00:00Z", load=1), "time", "future"),
        (reading(top_oil_temp="hot"), "top_oil_temp", "number"),
        (reading(top_oil_temp=True), "top_oil_temp", "number"),
        (reading(top_oil_temp=[1]), "top_oil_temp", "number"),
        (reading(top_oil_temp=1e300), "top_oil_temp", "large"),
        (reading(top_oil_tmp=61), "top_oil_tmp", "Not a standard channel"),
        (reading(**{"top_oil_temp:expected": 61}), "top_oil_temp:expected", "letters"),
        (reading(buchholz_trip=2), "buchholz_trip", "0 or 1"),
        (reading(load=None), "values", "at least one"),
        ({"transformer": "T1"}, "time", "Give the time"),
        ("T1", "", "object"),
    ],
)
def test_a_bad_row_is_refused_with_its_field_and_cause_and_costs_no_good_row(api, transformer, row, field, cause):
    reply = post(api, reading(ambient_temp=12), row)
    assert (reply.status_code, reply.json()["stored"]) == (200, 1)
    [refusal] = reply.json()["refused"]
    assert (refusal["row"], refusal["field"]) == (2, field)
    assert cause in refusal["cause"]
    assert post(api, row).status_code == 400


def test_nan_costs_no_other_value(api, transformer):
    body = '[{"transformer": "t1", "time": "2026-01-01T00:00Z", "values": {"load": NaN, "Top_Oil_Temp": 61}}]'
    reply = api.post(URL, body, content_type="application/json").json()
    assert (reply["stored"], [refusal["field"] for refusal in reply["refused"]]) == (1, ["load"])


@pytest.mark.parametrize("body", ["", "[", "[" * 100_000, "[]", b"\xff\xfe\xfd"])
def test_a_body_that_holds_no_readings_gets_400(api, body):
    assert api.post(URL, body, content_type="application/json").status_code == 400


def test_a_clock_that_runs_slightly_fast_is_tolerated(api, transformer):
    assert post(api, reading((timezone.now() + timedelta(minutes=5)).isoformat(), load=1)).json()["stored"] == 1


def test_a_time_without_a_zone_is_the_sites_and_comes_back_in_utc(api, transformer, settings):
    settings.TIME_ZONE = "Europe/Berlin"
    post(api, reading("2026-07-01 12:00", load=1))
    assert api.get(EXPORT).json()["results"][0]["time"] == "2026-07-01T10:00:00Z"


def test_a_channel_of_ones_own_needs_its_sensor_first(api, transformer):
    api.post("/api/v1/transformers/T1/sensors/", {"channel": "oil_level", "unit": "%"}, format="json")
    assert post(api, reading(oil_level=80)).json()["stored"] == 1
    assert api.get(EXPORT).json()["units"] == {"oil_level": "%"}


def test_a_different_value_for_a_stored_time_is_reported(api, transformer):
    post(api, reading(load=0.5))
    assert post(api, reading(load=0.7)).json()["conflicting"] == 1
    [conflict] = api.get("/api/v1/conflicts/?transformer=T1").json()["results"]
    assert (conflict["time"], conflict["value"], exported(api)[0]["load"]) == ("2026-01-01T00:00:00Z", 0.7, "0.5")


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.floats(-1e12, 1e12).filter(lambda x: x or str(x) == "0.0"), min_size=1, max_size=8),
    st.integers(0, 999_999),
)
def test_exported_readings_import_back_equal(api, values, micros):
    first, second = (Transformer.objects.create(code=f"U{Transformer.objects.count()}", kind="oil") for _ in range(2))
    times = [f"2026-01-01T00:0{minute}:00.{micros:06}Z" for minute in range(len(values))]
    post(api, *(reading(time, first.code, load=v, h2=1.5) for time, v in zip(times, values, strict=True)))
    text = streamed(api.get(f"/api/v1/transformers/{first}/readings/?format=csv"))
    api.post(URL, text.replace(first.code, second.code), content_type="text/csv")
    again = exported(api, url=f"/api/v1/transformers/{second}/readings/")
    assert [float(row["load"]) for row in again] == values
    assert [row["time"].replace(":00Z", ":00.000000Z") for row in again] == times


@pytest.fixture
def hour_of_readings(api, transformer):
    post(api, *(reading(f"2026-01-01T00:{minute:02}:00Z", load=minute, h2=5) for minute in range(0, 60, 10)))


def test_the_export_is_narrowed_by_channel_start_and_end(api, hour_of_readings):
    rows = exported(api, "channel=load&start=2026-01-01T00:10Z&end=2026-01-01T00:30Z")
    assert [list(row.values())[2:] for row in rows] == [["10"], ["20"]]
    assert api.get(f"{EXPORT}?channel=co&format=csv").json() == {"channel": ["T1 has no channel co."]}


def test_json_pages_join_up(api, hour_of_readings):
    url, loads = f"{EXPORT}?limit=4", []
    while url:
        page = api.get(url).json()
        url, loads = page["next"], loads + [row["values"]["load"] for row in page["results"]]
    assert loads == [0, 10, 20, 30, 40, 50]


def test_values_are_gathered_into_intervals(api, hour_of_readings):
    assert [row["load"] for row in exported(api, "interval=30m&statistic=max")] == ["20", "50"]
    assert [(row["load"], row["load_quality"]) for row in exported(api, "interval=1h&values=best")] == [
        ("25", "measured")
    ]


def test_a_file_that_cannot_be_understood_stores_nothing(api, transformer):
    reply = api.post(f"{URL}?transformer=T1", "time,load\n01/02/2026 10:00,0.5\n", content_type="text/csv")
    assert reply.status_code == 400
    assert "month" in reply.json()["detail"]
    assert not Sensor.objects.exists()
