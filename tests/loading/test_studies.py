from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from diagnostics.series import DAY, MINUTE, Series, to_datetime, to_micros
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import random_design
from diagnostics.thermal import iec
from diagnostics.thermal.ratings import constants
from diagnostics.unit import Unit
from fleet.analysis.driver import drain
from fleet.assets.limits import Levels, limits_set
from fleet.assets.models import Transformer
from fleet.intake.readings import readings_undo
from fleet.loading.models import Fit
from fleet.loading.subjects import subject_of
from fleet.loading.tasks import refit_models
from tests.analysis.test_series import send

PAGE = "/transformers/T1/study/"


def ask(unit, **question):
    return unit.post(f"transformers/{unit.code}/study/", question)


def limit(answer, quantity, value):
    return next(one for one in answer["limits"] if (one["quantity"], one["value"]) == (quantity, value))


def by_the_guide(start, load, ambient):
    """Minute by minute, for an ONAF unit that was steady at 20 °C."""
    rated = constants(Unit("oil", "ONAF"))
    first = iec.targets(rated, np.array(start), 20)
    return iec.hot_spot(iec.respond(rated, np.ones(len(load)), np.array(load), ambient, first))


def test_with_no_measured_temperature_the_best_estimate_is_the_guides(unit, api_as):
    unit.run(load=0.7, ambient_temp=20, minutes_ago=0)
    unit.api = api_as("viewer")
    answer = ask(unit, load=1.45, ambient=30, hours=12)
    hot_spot = by_the_guide(0.7, [1.45] * 720, 30)
    for value in (120, 140):
        reached = limit(answer, "hot_spot", value)
        assert reached["minutes"] == pytest.approx((hot_spot > value).argmax() + 0.5, abs=1)
        assert 0 < reached["minutes_cautious"] < reached["minutes"]
    assert limit(answer, "winding_load", 1.8)["minutes"] is None
    assert answer["life_hours"] == pytest.approx(iec.ageing_rate(Unit("oil"), hot_spot).sum() / 60, rel=0.02)
    assert all(point["hot_spot_cautious"] >= point["hot_spot"] for point in answer["curve"])


def test_shedding_as_told_keeps_the_limits_and_shedding_much_less_does_not(unit):
    unit.carry()
    for shed in ask(unit, mva=58, ambient=30)["shed"]:
        assert shed["mva"] == pytest.approx(58 - 40 * shed["load"], abs=0.01)
        for more, is_kept in ((0, True), (0.03, False)):
            profile = [{"minutes": 0, "mva": 58}, {"minutes": shed["by_minutes"], "load": shed["load"] + more}]
            after = ask(unit, profile=profile, ambient=30)["shed"]
            assert (shed["level"] not in [one["level"] for one in after]) == is_kept


def test_a_unit_stepped_to_an_overload_is_told_how_long_it_has(unit):
    unit.carry(minutes_ago=20)
    unit.send(load=1.26, ambient_temp=20, top_oil_temp=53, minutes_ago=0)
    answer = ask(unit, load=1.26)
    assert (answer["minutes"], answer["minutes_cautious"] > 30) == (None, True)
    assert f"at least {int(answer['minutes_cautious'])} min to an emergency limit" in unit.page("thermal")
    limits_set(transformer=Transformer.objects.get(), limits={"load": Levels(1.1, 1.4)}, actor="test")
    Transformer.objects.get().findings.create(
        kind="limit", channel="load", severity="warning", started=unit.now, raised=unit.now
    )
    assert unit.get("condition")["restriction"] == "reduce_load"
    assert "to an emergency limit" in unit.page("thermal")


def test_heat_and_lost_fans_each_shorten_the_time(unit):
    unit.carry()
    times = [
        ask(unit, load=1.4, **more)["minutes"]
        for more in (
            {"ambient": 20},
            {"ambient": 35},
            {"ambient": 35, "fans_lost": 0.5},
            {"ambient": 35, "fans_lost": True},
        )
    ]
    assert times == sorted(set(times), reverse=True)


def test_a_unit_without_readings_starts_from_a_stated_steady_state(unit):
    rated, light = ask(unit, load=1.45, ambient=20), ask(unit, load=1.45, ambient=20, start_load=0.5)
    assert rated["curve"][0]["hot_spot"] == 98
    assert "steady state at 1.00 p.u." in rated["assumed"][0]
    assert light["minutes"] > rated["minutes"]


def test_restrictions_bind_a_study(unit):
    unit.carry()
    unit.report(h2=400, c2h2=60, c2h4=90, ch4=100, c2h6=20)
    more, same = ask(unit, load=0.9), ask(unit, load=0.6)
    assert (more["minutes_cautious"], more["limits"][0]["name"]) == (0, "restriction")
    assert more["shed"][0] == {"level": "emergency", "by_minutes": 0, "load": 0.6, "mva": 12}
    assert (same["minutes_cautious"], bool(same["withheld"])) == (None, True)
    assert "does not permit this load" in unit.page(f"{PAGE}?load=0.9")
    unit.send(buchholz_trip=1)
    assert (ask(unit, load=0.1)["minutes"], ask(unit, load=0.1)["shed"][0]["load"]) == (0, 0)


@pytest.mark.parametrize(
    ("nameplate", "name"), [({"bushing_rating": 1.2}, "bushing"), ({"tap_changer_rating": 1.1}, "tap changer")]
)
def test_a_parts_rating_is_passed_at_once(new_unit, nameplate, name):
    (unit := new_unit(**nameplate)).carry()
    answer = ask(unit, load=1.25)
    assert (answer["minutes"], answer["limits"][0]["name"]) == (0, name)


@pytest.mark.parametrize(
    ("channel", "levels", "name"),
    [
        ("top_oil_temp", (70, 80), "own top-oil limit"),
        ("winding_temp_b", (90, 100), "own winding limit"),
        ("current_a", (157.5, 175), "own load limit"),
    ],
)
def test_the_owners_limits_bind_headroom_and_studies(unit, channel, levels, name):
    unit.carry()
    limits_set(transformer=Transformer.objects.get(), limits={channel: Levels(*levels)}, actor="test")
    day = unit.get("thermal")["headroom"][-1]
    assert (day["limited_by"], 0.7 < day["load"] <= 0.95) == (name, True)
    own = [one for one in ask(unit, load=1.2)["limits"] if one["name"] == name and one["minutes"] is not None]
    assert [one["level"] for one in own] == ["normal", "emergency"]


@pytest.mark.parametrize(
    ("fluid", "system", "hottest"), [("natural_ester", 130, 150), ("natural_ester", None, 140), ("mineral", 130, 140)]
)
def test_ester_earns_higher_limits_only_with_a_nameplate_that_says_so(new_unit, fluid, system, hottest):
    limits = ask(new_unit(fluid=fluid, insulation_temp=system), load=1.4)["limits"]
    assert max(one["value"] for one in limits if one["quantity"] == "hot_spot") == hottest


def test_the_winding_nearest_its_own_rating_binds_a_three_winding_unit(new_unit):
    plain, three = new_unit("T1"), new_unit("T2")
    three.post("transformers/T2/sensors/", {"channel": "load_tv"})
    plain.carry()
    three.carry(load_tv=0.9)
    assert three.get("thermal")["headroom"][0]["load"] <= 1 < plain.get("thermal")["headroom"][0]["load"]
    assert (ask(plain, load=1.1)["minutes"], ask(three, load=1.1)["minutes"] <= 30) == (None, True)


@pytest.mark.parametrize(("ambient", "top_oil"), [(44, 70), (-10, 26)])
def test_missing_ambient_buys_no_more_load_than_the_neighbours_reading(new_unit, ambient, top_oil):
    seeing, blind = new_unit("T1", substation="Quay"), new_unit("T2", substation="Quay")
    seeing.run(load=0.6, top_oil_temp=top_oil, ambient_temp=ambient, minutes_ago=31)
    blind.run(load=0.6, top_oil_temp=top_oil)
    for own, borrowed in zip(*(one.get("thermal")["headroom"] for one in (seeing, blind)), strict=True):
        assert borrowed["load"] == pytest.approx(own["load"], abs=0.011)
    assert ask(blind, load=1.4)["minutes"] == pytest.approx(ask(seeing, load=1.4)["minutes"], abs=1)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"load": 58}, "per unit, per cent or MVA"),
        ({"load": "NaN"}, "valid number"),
        ({"lod": 1}, "no such field"),
        ({"load": 1, "mva": 40}, "only one"),
        ({"load": 1, "ambient": 95}, "from -60 to 60"),
        ({"load": 1, "hours": 9000}, "168"),
        ({"profile": [{"minutes": 5, "load": 1}]}, "start at 0"),
        ({"profile": [{"minutes": 0}]}, "either a load"),
        ({}, "present load is not known"),
    ],
)
def test_a_question_that_cannot_be_answered_is_told_why(unit, question, cause):
    reply = unit.api.post("/api/v1/transformers/T1/study/", question, format="json")
    assert (reply.status_code, cause in reply.content.decode()) == (400, True), reply.content


def test_a_profile_gives_one_answer_however_it_is_typed_or_saved(unit):
    unit.carry()

    def shown(**form):
        page = unit.browser.post(PAGE, {"unit": "mva", **form}).text
        return page[page.index('aria-label="Limits"') :]

    saved = "Time;Load (%);Ambient (°F)\r\n23:00;100;68\r\n00:30;147,5;77\r\n06:00;50;68\r\n".encode("utf-16")
    expected = shown(profile="hour,load,ambient\n0,40,20\n1.5,59,25\n7,20,20")
    assert "<b>1 h 35 min</b>" in expected
    assert shown(file=SimpleUploadedFile("night.csv", saved)) == expected
    assert shown(profile="0 40 20\n1,5 59 25\n7 20 20") == expected
    assert shown(profile="minutes\tload p.u.\tambient\n0\t1\t20\n90\t1.475\t25\n420\t0.5\t20") == expected
    for typed, cause in {
        "hour,MW\n0,3": "in MVA",
        "time,load\n46401.9,40\n46402,50": "hours from 0",
        "0,40\n0,50": "no later",
        "hour,load\n0,x": "needs a number",
    }.items():
        assert cause in unit.browser.post(PAGE, {"profile": typed}).text


def test_a_unit_is_fitted_when_first_asked_and_again_when_its_basis_changes(new_unit, wait):
    design = random_design(3002, "oil")
    design = replace(design, channels=("top_oil_temp", "ambient_temp", "load"), fan_gain=1, profile="daily")
    unit, now = new_unit(cooling="ONAN"), to_micros(timezone.now())
    series = simulate(design, now - 10 * DAY, now, 30 * MINUTE)
    rows = [
        {
            "transformer": "T1",
            "time": to_datetime(time),
            "values": {name: column[row] for name, column in series.values.items()},
        }
        for row, time in enumerate(series.times)
    ]
    unit.post("readings/", rows)

    accuracy = unit.get("thermal")["accuracy"]
    assert accuracy["fitted"][1] < accuracy["guide"][1] / 2
    assert "its own model predicted the top oil" in unit.page("thermal")
    usual = [point["load"] for point in ask(unit)["curve"]]
    assert max(usual) - min(usual) > 0.15
    made = Fit.objects.get().made
    assert ask(unit, load=1.3)["accuracy"] == accuracy
    assert Fit.objects.get().made == made

    began = timezone.now() - timedelta(days=9)
    fault = Transformer.objects.get().findings.create(
        kind="sensor", channel="top_oil_temp", severity="warning", started=began, raised=began
    )
    assert ask(unit, load=1.3)["accuracy"] is None
    fault.delete()
    assert ask(unit, load=1.3)["accuracy"] == accuracy
    wait(hours=25)
    refit_models()
    assert Fit.objects.get().made > made + timedelta(days=1)
    unit.api.patch("/api/v1/transformers/T1/", {"learn_from": to_datetime(now - DAY)}, format="json")
    assert ask(unit, load=1.3)["accuracy"] is None


def test_an_import_that_is_undone_and_corrected_is_fitted_again(unit):
    times = to_micros(unit.now) - np.arange(72)[::-1] * 60 * MINUTE
    for source, load in ((7, 0.3), (8, 0.9)):
        values = {"load": load + 0.1 * (np.arange(72) % 24 > 18) + np.arange(72) % 2 / 100}
        send(Transformer.objects.get(), Series(times, values), source=source)
        drain()
        week = subject_of(Transformer.objects.get()).learned.week
        assert np.mean(week) == pytest.approx(values["load"].mean(), abs=0.01)
        readings_undo(source)
        drain()
