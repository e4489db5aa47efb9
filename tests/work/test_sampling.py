from datetime import date

import pytest

from tests.condition.troubled import ARCING, CLEAN
from tests.fixtures import streamed


def schedule(unit, query=""):
    return {row["transformer"]: row for row in unit.api.get(f"/api/v1/sampling/?{query}").json()["results"]}


def due(unit):
    """In days from today, with the reason."""
    row = schedule(unit)[unit.code]
    return (date.fromisoformat(row["due"]) - unit.now.date()).days, row["reason"]


def test_each_oil_unit_has_a_date_and_the_longest_overdue_comes_first(new_unit):
    for code, criticality, days in [("LOW", 1, 400), ("NORMAL", 2, 400), ("VITAL", 4, 1004), ("GONE", 4, 2000)]:
        unit = new_unit(code, criticality=criticality, substation=code, region="North" if code == "VITAL" else "South")
        unit.report(days, **CLEAN)
    unit.api.patch("/api/v1/transformers/GONE/", {"retired": True}, format="json")
    new_unit("DRY", kind="dry", cooling="AN")
    assert due(new_unit("NEW")) == (30, "First sample")
    assert list(schedule(unit)) == ["VITAL", "NORMAL", "NEW", "LOW"]
    assert {code: row["days_overdue"] for code, row in schedule(unit, "overdue=true").items()} == {
        "VITAL": 821,
        "NORMAL": 35,
    }
    assert list(schedule(unit, "overdue=false")) == ["NEW", "LOW"]
    assert list(schedule(unit, "region=south")) == ["NORMAL", "LOW"]
    assert streamed(unit.api.get("/api/v1/sampling/?format=csv&overdue=true")).count("\n") == 3
    for page in ("/work/sampling/", "/work/sampling/sheet/"):
        assert [code in unit.page(page) for code in ("VITAL", "NORMAL", "NEW", "LOW")] == [True, True, True, False]
        assert "NORMAL" not in unit.page(f"{page}?region=North")


@pytest.mark.parametrize(
    ("values", "days"),
    [(ARCING, 1), (CLEAN | {"c2h2": 5}, 7), (CLEAN | {"water": 70}, 7)],
    ids=["arcing", "some acetylene", "wet"],
)
def test_a_report_that_asks_for_another_sample_sets_its_date(unit, values, days):
    unit.report(200, **CLEAN)
    unit.report(0, **values)
    assert "sample" in " ".join(action["text"] for action in unit.get("condition")["actions"]).lower()
    assert due(unit)[0] == days


@pytest.mark.parametrize(
    ("values", "days"), [({"buchholz_alarm": 1}, (1, 7)), ({"buchholz_trip": 1}, (1,)), (ARCING, (1,))]
)
def test_so_does_a_relay_or_a_monitor_until_the_sample_is_taken(unit, values, days):
    unit.report(100, **CLEAN)
    for minutes in (30, 20, 10, 0):
        unit.send(minutes, **{name: value + minutes / 10 * (value > 1) for name, value in values.items()})
    assert due(unit)[0] in days
    unit.report(0, **CLEAN)
    assert 30 <= due(unit)[0] <= 90


def test_a_main_tank_sample_does_not_answer_for_the_tap_changer(unit):
    unit.report(100, compartment="tap_changer", h2=500, ch4=100, c2h6=30, c2h4=200, c2h2=900)
    unit.report(20, compartment="tap_changer", h2=900, ch4=3000, c2h6=1500, c2h4=9000, c2h2=900)
    unit.report(0, **CLEAN)
    days, reason = due(unit)
    assert (days < 0, reason) == (True, "Tap changer gases")
    assert "sample_overdue" in [gap["gap"] for gap in unit.get("condition")["coverage"]]
