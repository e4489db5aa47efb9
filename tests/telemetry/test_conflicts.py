"""Two gateways that read the same units."""

from datetime import timedelta

import pytest
from django.utils import timezone

from fleet.alerts.models import Alert
from fleet.assets.models import Transformer
from fleet.telemetry import conflicts
from fleet.telemetry.models import Conflict


@pytest.fixture
def both(api, monkeypatch):
    """Each sends its value for the same minutes, from two units. Returns how many conflicts each unit then has."""
    monkeypatch.setattr(conflicts, "MOST_MATERIAL", 300)
    units = [Transformer.objects.create(code=code, kind="oil") for code in "AB"]
    times = (timezone.now() - timedelta(minutes=ago) for ago in range(1200, 0, -1))

    def send(minutes, *values):
        moments = [next(times).isoformat() for _ in range(minutes)]
        for value in values:
            rows = [{"transformer": c, "time": t, "values": {"top_oil_temp": value}} for t in moments for c in "AB"]
            receipt = api.post("/api/v1/readings/", rows, format="json").json()
        assert receipt["conflicting"] == len(rows)
        return [unit.conflicts.count() for unit in units]

    return send


def test_their_differences_are_kept_only_up_to_a_bound_which_leaves_room_for_material_ones(both):
    assert both(60, 61.2, 61.201) == [60, 60]
    assert both(200, 61.2, 61.201) == [100, 100]
    assert both(1, 61.2, 70) == [101, 101]
    assert both(400, 61.2, 70) == both(10, 61.2, 70) == both(10, 130, 130.001) == [300, 300]


def test_a_hot_value_alerts_and_is_kept_however_many_differed_before(both):
    both(400, 61.2, 70)
    assert both(1, 61.2, 130) == [301, 301]
    assert Conflict.objects.filter(value=130).count() == Alert.objects.filter(severity="critical").count() == 2
