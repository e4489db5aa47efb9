from datetime import timedelta

import pytest

from fleet.assets.models import Transformer
from fleet.findings.condition import statuses_of
from tests.condition.troubled import CLEAN


def test_a_vital_unit_last_sampled_33_months_ago_is_told_to_sample_until_it_is(new_unit):
    unit = new_unit(criticality=4)
    unit.report(1004, **CLEAN)
    unit.report(3, water=8)
    unit.report(2, compartment="tap_changer", **CLEAN)
    due, condition = str(unit.now.date() - timedelta(1004 - 183)), unit.get("condition")
    assert (condition["status"], condition["level"]) == ("Sample overdue", "unknown")
    assert [status.label for status in statuses_of(Transformer.objects.all()).values()] == ["Sample overdue"]
    assert [action["due"] for action in condition["actions"]] == [due]
    for page in ("verdict", "gases"):
        assert f"Have an oil sample analysed: it was due on {due}" in unit.page(page)
        assert "routine sampling" not in unit.page(page)
    assert unit.alerts() == []
    unit.report(1, **CLEAN)
    assert (unit.get("condition")["status"], unit.get("condition")["actions"]) == ("No alert", [])
    assert "Keep to routine sampling" in unit.page("gases")


@pytest.mark.parametrize(
    ("criticality", "days", "told", "status"),
    [
        (4, 183, False, "No alert"),
        (4, 184, True, "No alert"),
        (4, 250, True, "Sample overdue"),
        (1, 700, False, "No alert"),
    ],
)
def test_a_late_sample_is_asked_for_at_once_and_changes_the_status_later(new_unit, criticality, days, told, status):
    unit = new_unit(criticality=criticality)
    unit.report(days, **CLEAN)
    condition = unit.get("condition")
    assert (bool(condition["actions"]), condition["status"]) == (told, status)
    assert ("sample_overdue" in [gap["gap"] for gap in condition["coverage"]]) == told


def test_sound_temperatures_do_not_excuse_an_overdue_sample(unit):
    unit.report(500, **CLEAN)
    unit.carry()
    assert "Have an oil sample analysed" in unit.page()
    assert "Its oil sample is overdue" in unit.page()
