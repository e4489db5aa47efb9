import json
from datetime import timedelta

import pytest
from django.utils import timezone

from fleet.assets.models import Limit, Sensor

HOUR = 3_600_000  # as a time axis counts


@pytest.fixture
def figure(signed_in_as):
    client = signed_in_as("viewer")
    return lambda query="": json.loads(client.get(f"/transformers/T1/traces/{query}").content)


def send(api, step, readings):
    """The last is of now."""
    now = timezone.now()
    rows = [{"transformer": "T1", "time": now - n * step, "values": v} for n, v in enumerate(reversed(readings))]
    assert api.post("/api/v1/readings/", rows[::-1], format="json").json()["refused"] == []
    return now.timestamp() * 1000


@pytest.mark.parametrize(("step", "hours"), [(timedelta(minutes=1), 1), (timedelta(hours=1), 24)])
def test_new_trouble_is_drawn_close_up_after_its_course_and_clear_of_the_frame(api, transformer, figure, step, hours):
    newest = send(api, step, [{"top_oil_temp": 60}] * 200 + [{"top_oil_temp": 120}])
    start, stop = figure()["layout"]["xaxis"]["range"]
    assert (stop - start) / HOUR == pytest.approx(hours, rel=0.05)
    assert (stop - newest) / (stop - start) > 0.01


def test_a_channel_in_trouble_is_drawn_unasked_however_many_there_are(api, transformer, figure):
    own = [f"probe_{number:02}" for number in range(30)]
    Sensor.objects.bulk_create(Sensor(transformer=transformer, channel=name) for name in own)
    Limit.objects.create(transformer=transformer, channel=own[-1], critical=5)
    send(api, timedelta(), [{"top_oil_temp": 60, **dict.fromkeys(own, 9)}])
    assert [line["name"] for line in figure()["data"]] == ["Top oil", own[-1]]
    assert figure("?all=true")["data"][-1]["name"] == own[-1]


@pytest.mark.parametrize(("reading", "is_cut"), [(850, True), (190, False)])
def test_a_broken_sensor_leaves_the_scale_to_the_others_but_real_heat_is_drawn(
    api, transformer, figure, reading, is_cut
):
    usual = [{"top_oil_temp": 55 + step, "winding_temp": 70} for step in range(10)]
    send(api, timedelta(minutes=5), [*usual, {"top_oil_temp": 60, "winding_temp": reading}])
    drawn = figure()
    assert (drawn["layout"]["yaxis"].get("range", [0, 999])[1] < 80) == is_cut
    assert ("Winding off scale, to 850 °C" in [line["name"] for line in drawn["data"]]) == is_cut


def test_a_limit_line_says_whose_it_is(api, transformer, figure):
    send(api, timedelta(), [{"top_oil_temp": 80, "winding_temp_a": 110, "winding_temp_b": 110}])
    labels = [shape["label"]["text"] for shape in figure()["layout"]["shapes"] if shape["type"] == "line"]
    assert labels == ["Top oil warning 95 °C", "Winding warning 120 °C"]
