"""Load limits apply to load however it is measured."""

from random import Random

import pytest

from fleet.alerts.models import Alert
from fleet.assets.limits import Levels, limits_set
from fleet.assets.models import Transformer
from fleet.findings.models import Finding
from fleet.intake.readings import readings_undo

PHASES = ("current_a", "current_b", "current_c")


@pytest.fixture(autouse=True)
def rated(transformer):
    Transformer.objects.update(rated_current=200, rated_mva=40)


def found():
    findings = Finding.objects.filter(withdrawn=False).order_by("started")
    return [(row.channel, row.severity, row.cleared is None) for row in findings]


def test_phase_currents_raise_the_one_alert_that_load_does(api, minutes_ago):
    row = {"transformer": "T1", "time": minutes_ago(1).isoformat(), "values": dict.fromkeys(PHASES, 380)}
    api.post("/api/v1/readings/", [row], format="json")
    alert = Alert.objects.get()
    assert (alert.kind, alert.channel, alert.severity, alert.pages) == ("limit", "load", "critical", True)
    assert (alert.summary, alert.action) == (
        "Load reached 1.9 p.u.; its critical limit is 1.8 p.u.",
        "Reduce the load now.",
    )


@pytest.mark.parametrize(("amperes", "alerts"), [(219.9, 0), (220, 1), (-220, 1)])
def test_a_units_own_load_limit_applies_to_its_currents(send, transformer, amperes, alerts):
    limits_set(transformer=transformer, limits={"load": Levels(1.1)}, actor="test")
    send({1: amperes}, "current_b")
    assert found() == [("load", "warning", True)] * alerts


def test_currents_without_a_rating_are_not_load_and_the_limits_page_says_so(send, signed_in_as):
    Transformer.objects.update(rated_current=None)
    send({1: 3800}, "current_a")
    assert found() == []
    assert "rated current" in signed_in_as("engineer").get("/transformers/T1/limits/").text


@pytest.mark.parametrize("hot", ["load", *PHASES])
def test_the_higher_measure_counts_though_each_arrives_by_itself(send, hot):
    for age, load in {90: 1.9, 70: 1.9, 50: 1.9, 30: 0.5, 10: 0.5}.items():
        for channel in ("load", *PHASES):
            send({age: (load if channel == hot else 0.5) * (1 if channel == "load" else 200)}, channel)
        assert found() == [("load", "critical", age > 10)]


def post(api, when, **values):
    api.post("/api/v1/readings/", [{"transformer": "T1", "time": when.isoformat(), "values": values}], format="json")


@pytest.mark.parametrize(
    ("winding", "values", "peak"),
    [
        ("", {"active_power": -48, "reactive_power": 36}, 1.5),
        ("", {"active_power": 48, "reactive_power": 35}, None),
        ("", {"active_power": 76}, 1.9),
        ("", {"apparent_power": 64}, 1.6),
        ("", {"reactive_power": 76}, None),
        ("", {"active_power": 20_000}, None),
        ("", {"current_a": 350}, 2),
        ("", {"current_a": 663}, None),
        ("", {"current_a": 350, "active_power": 20}, None),
        ("hv", {"current_a": 350, "active_power": 20}, 2),
        ("lv", {"current_a": 663}, None),
        ("lv", {"current_a": 1120}, 1.6),
        ("other", {"current_a": 350}, None),
    ],
)
def test_power_and_a_derived_rated_current_are_checked_at_intake(api, minutes_ago, winding, values, peak):
    nameplate = {"rated_current": None, "voltage_kv": 132, "low_voltage_kv": 33, "measured_winding": winding}
    api.patch("/api/v1/transformers/T1/", nameplate, format="json")
    post(api, minutes_ago(1), **values)
    assert [round(row.evidence["peak"], 2) for row in Finding.objects.all()] == ([peak] if peak else [])


def test_mw_and_mvar_count_together_though_each_arrives_by_itself(send):
    send({50: 52}, "active_power")
    assert found() == []
    send({49: 32}, "reactive_power")
    assert found() == [("load", "warning", True)]
    send({40: 5, 20: 5}, "reactive_power")
    assert found() == [("load", "warning", False)]


def test_a_late_phase_raises_but_cannot_clear(send):
    send({90: 100, 70: 100, 50: 100, 10: 320}, "current_a")
    send({90: 380, 70: 100, 50: 100, 30: 100}, "current_b")
    assert found() == [("load", "critical", False), ("load", "warning", True)]


def test_undoing_one_phase_leaves_what_the_others_show(send, imported):
    send({30: 100, 10: 320}, "current_a")
    imported({30: 380, 10: 380}, "current_b")
    assert found() == [("load", "critical", True)]
    readings_undo(7)
    assert found() == [("load", "warning", True)]
    assert Alert.objects.open().get().summary.startswith("Load reached 1.6 p.u.")


def test_undoing_another_import_leaves_an_overload_alone(send, imported):
    send({30: 380, 10: 100}, "current_a")
    send({29: 100, 9: 100}, "current_b")
    imported({5: 60})
    readings_undo(7)
    assert not Finding.objects.get().withdrawn


@pytest.mark.parametrize("seed", range(4))
def test_phases_in_any_order_within_a_cycle_give_the_findings_of_their_highest(send, seed):
    random = Random(seed)
    other = Transformer.objects.create(code="T2", kind="oil", rated_mva=40)
    for age in range(100, 0, -10):
        amperes = {phase: random.choice([100] * 9 + [310, 380]) for phase in random.sample(PHASES, 3)}
        for phase, value in amperes.items():
            send({age: value}, phase)
        send({age: max(amperes.values()) / 200}, "load", ["T2"])
        open_now = Finding.objects.filter(cleared=None)
        assert open_now.filter(transformer=other).exists() == open_now.exclude(transformer=other).exists()
    peaks = [max(row.evidence["peak"] for row in unit.findings.all()) for unit in Transformer.objects.all()]
    assert peaks[0] == peaks[1]
