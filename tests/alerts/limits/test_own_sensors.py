import pytest

from fleet.alerts.limits.broken_sensors import own_sensors_check
from fleet.alerts.models import Alert

LV = "lv_winding_temp"


@pytest.mark.parametrize(
    ("unit", "below", "value", "summary"),
    [
        ("°C", 119, 145, "LV winding reached 145 °C; its critical limit is 140 °C."),
        ("", 119, 145, "LV winding reached 145 °C; its critical limit is 140 °C."),
        ("°F", 247, 250, "LV winding reached 250 °F; its warning limit is 248 °F."),
    ],
)
def test_the_alert_has_the_sensors_label_and_unit(send, transformer, unit, below, value, summary):
    transformer.sensors.create(channel=LV, label="LV winding", unit=unit)
    send({2: below}, LV)
    assert not Alert.objects.exists()
    send({1: value}, LV)
    assert Alert.objects.get().summary == summary


@pytest.mark.parametrize(("unit", "hot", "within", "below"), [("°C", 121, 115, 114.5), ("°F", 250, 239.5, 238.5)])
def test_its_deadband_is_five_kelvin(send, transformer, unit, hot, within, below):
    transformer.sensors.create(channel=LV, unit=unit)
    send({90: hot, 80: within, 60: within}, LV)
    assert Alert.objects.get().active
    send({40: below, 20: below}, LV)
    assert not Alert.objects.get().active


@pytest.mark.parametrize("broken", [0, 850])
def test_a_broken_one_neither_raises_nor_clears_heat_and_is_told_of(send, transformer, broken):
    transformer.sensors.create(channel=LV, label="LV winding")
    send({90: 125, 60: broken, 30: broken}, LV)
    own_sensors_check()
    own_sensors_check()
    heat, sensor = Alert.objects.order_by("id")
    assert (heat.severity, heat.active, sensor.kind, sensor.pages) == ("warning", True, "sensor", True)
    assert sensor.summary.startswith(f"LV winding read {broken} °C")
    send({1: 125}, LV)
    own_sensors_check()
    assert not Alert.objects.get(kind="sensor").active
