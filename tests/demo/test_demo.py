import pytest
from django.utils import timezone

from diagnostics.series import MINUTE, SECOND, to_datetime, to_micros
from fleet.alerts.models import Alert
from fleet.analysis.driver import drain
from fleet.assets.models import Substation, Transformer
from fleet.demo import feed, lifecycle, script
from fleet.demo.models import Demo
from fleet.demo.removal import demo_remove
from fleet.telemetry.models import EstimatedDay, MeasuredArrival, MeasuredDay


@pytest.fixture
def cast(monkeypatch):
    def choose(*numbers):
        for module in (feed, lifecycle):
            monkeypatch.setattr(module, "FLEET", [script.FLEET[number - 1] for number in numbers])

    return choose


def test_the_real_methods_find_the_demos_faults_and_leave_a_sound_unit_alone(db, cast, monkeypatch):
    cast(1, 3, 7, 10, 12)
    earlier = to_datetime(to_micros(timezone.now()) - 3 * MINUTE)
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: earlier)
        lifecycle.demo_prepare()
    began = Demo.objects.get().began
    for seconds in range(15, 150, 15):
        feed.feed(began, began + seconds * SECOND + 1)
    drain()
    found = set(Alert.objects.open().values_list("transformer__code", "kind", "type"))
    assert found >= {
        ("SIM-03", "thermal", "cooling"),
        ("SIM-07", "gas", "rise"),
        ("SIM-10", "sensor", "dropout"),
        ("SIM-12", "recording", "through_fault"),
    }
    assert "SIM-01" not in {code for code, _, _ in found}


def test_it_feeds_no_real_unit_and_leaves_nothing_behind(db, cast):
    cast(1, 2)
    real = Transformer.objects.create(code="SIM-02", kind="oil")
    lifecycle.demo_prepare()
    drain()
    assert not real.sensors.exists()
    assert not real.reports.exists()
    assert demo_remove() == 1
    assert list(Transformer.objects.all()) == [real]
    assert not any(model.objects.exists() for model in (Substation, MeasuredDay, MeasuredArrival, EstimatedDay))
