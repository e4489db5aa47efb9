import asyncio

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from django.utils import timezone

from diagnostics.series import MINUTE, SECOND, to_datetime, to_micros
from fleet.alerts.models import Alert
from fleet.analysis.driver import drain
from fleet.assets.models import Substation, Transformer
from fleet.demo import feed, lifecycle, monitors, script
from fleet.demo.models import Demo
from fleet.demo.removal import demo_remove
from fleet.loading.groups import groups_refresh
from fleet.loading.models import Group
from fleet.sources.models import Source
from fleet.sources.probing import source_test
from fleet.telemetry.models import EstimatedDay, MeasuredArrival, MeasuredDay
from fleet.telemetry.reading import latest_values


@pytest.fixture
def cast(monkeypatch):
    def choose(*numbers):
        for module in (feed, lifecycle, monitors):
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


def test_it_shows_an_open_case_a_closed_one_and_an_overdue_sample(api, cast):
    cast(21, 23, 30)
    for _ in range(3):
        lifecycle.demo_prepare()
        drain()

    def listed(path, *names):
        return [tuple(row[name] for name in names) for row in api.get(f"/api/v1/{path}").json()["results"]]

    assert listed("cases/", "transformer", "outcome") == [("SIM-21", ""), ("SIM-30", "sensor")]
    assert listed("sampling/?overdue=true", "transformer", "reason")[0] == ("SIM-23", "Routine")
    assert listed("track-record/", "method", "confirmed", "simulated") == [("sensor", 1, True)]
    demo_remove()
    assert listed("cases/", "id") == []


def test_one_pair_has_a_thin_margin_and_the_other_has_not(db, cast):
    cast(31, 32, 36, 37)
    lifecycle.demo_prepare()
    drain()
    groups_refresh(60)
    assert [(group.units, group.is_thin) for group in Group.objects.order_by("urgency")] == [
        (["SIM-31", "SIM-32"], True),
        (["SIM-36", "SIM-37"], False),
    ]
    assert list(Alert.objects.open().values_list("kind", flat=True)) == ["outlook"]
    assert (demo_remove(), Group.objects.count()) == (4, 0)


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


def test_units_on_modbus_are_polled_from_the_demos_own_server_and_by_no_other_route(db, cast, monkeypatch):
    async def here(work, *arguments):  # another thread would not see this test's transaction
        return await sync_to_async(work)(*arguments)

    async def read():
        async with monitors.serving():
            source = await Source.objects.aget()
            points = [point async for point in source.points.select_related("transformer")]
            return source, await asyncio.to_thread(source_test, source, points)

    cast(38)
    monkeypatch.setattr(monitors, "in_thread", here)
    lifecycle.demo_prepare()
    unit = Transformer.objects.get().id
    before = latest_values([unit])[unit]
    feed.feed(Demo.objects.get().began, to_micros(timezone.now()) + MINUTE)
    assert latest_values([unit])[unit] == before
    for _ in ("first start", "restart"):
        source, trial = async_to_sync(read)()
        assert (source.peer.host, source.simulated) == ("127.0.0.1", True)
        polled = {one["point"].removeprefix("SIM-38/"): one["value"] for one in trial.values}
        assert polled == pytest.approx({name: value.value for name, value in before.items()}, abs=2)
    demo_remove()
    assert not Source.objects.exists()
