from datetime import timedelta

import pytest
from django.utils import timezone

from fleet.assets.models import Substation, Transformer
from fleet.loading.groups import groups_refresh
from fleet.loading.models import Group


@pytest.fixture
def pair(new_unit):
    return [new_unit(code, substation="Quay", parallel_group=name) for code, name in (("T1", "A"), ("T2", "a"))]


def refreshed(unit):
    Group.objects.update(refreshed=None)
    groups_refresh(60)
    return unit.api.get("/api/v1/groups/").json()["results"]


def site():
    return f"/substations/{Substation.objects.get().id}/"


def warnings(units):
    return [alert for unit in units for alert in unit.alerts() if alert["kind"] == "outlook" and not alert["cleared"]]


def test_a_trip_now_is_the_study_of_both_loads_on_the_other_unit(pair):
    for unit, load in zip(pair, (0.7, 0.75), strict=True):
        unit.run(load=load, ambient_temp=30)
    [group] = refreshed(pair[0])
    trip, study = group["now"][0], pair[1].post("transformers/T2/study/", {"extra_mva": 28})
    assert (group["units"], trip["tripped"], trip["carrier"], trip["load"]) == (["T1", "T2"], "T1", "T2", 1.45)
    assert (trip["minutes"], trip["minutes_cautious"]) == pytest.approx((study["minutes"], study["minutes_cautious"]))
    assert trip["shed_mva"] == study["shed"][0]["mva"]
    assert f"Shed {trip['shed_mva']:.1f} MVA within {int(trip['minutes_cautious'])} min" in pair[0].page(site())
    assert "1 of 1 could not last" in pair[0].page("/groups/")


def test_the_coming_peak_warns_once_a_day_ahead_restricts_nothing_and_clears(pair, api):
    now = timezone.now()
    for unit in pair:
        rows = [
            {
                "transformer": unit.code,
                "time": now - timedelta(hours=back),
                "values": {"load": 0.8 if 4 <= back % 24 <= 8 else 0.4 + back % 2 / 100, "ambient_temp": 25 + back % 3},
            }
            for back in range(72)
        ]
        unit.post("readings/", rows)
    for _ in range(2):
        [group] = refreshed(pair[0])
    assert group["now"][0]["minutes_cautious"] > 14 * 60
    assert group["peak"][0]["minutes_cautious"] < 60
    assert (now + timedelta(hours=14)).isoformat() < group["peak"][0]["time"] < (now + timedelta(hours=21)).isoformat()
    [alert] = warnings(pair)
    assert "trips around" in alert["summary"]
    assert "Parallel group" in pair[0].page(f"/alerts/{alert['id']}/")
    assert "Thin margin after a trip" in pair[0].page("/")
    assert [unit.get("condition")["restriction"] for unit in pair] == [None, None]

    one, other = Transformer.objects.all()
    form = {"transfer_minutes": 0, f"unit_{one.id}": "A", f"unit_{other.id}": "A"}
    assert pair[0].browser.post(f"/setup{site()}groups/", form).status_code == 302
    assert (refreshed(pair[0])[0]["is_thin"], warnings(pair)) == (False, [])


def test_a_warning_outlasts_silence_but_not_its_group(pair, wait):
    for unit in pair:
        unit.run(load=0.8, ambient_temp=30)
    refreshed(pair[0])
    wait(hours=3)
    assert "The load of T1 is not known now" in refreshed(pair[0])[0]["unknown"]
    assert "No answer" in pair[0].page(site())
    assert "and 1 has no answer" in pair[0].page("/groups/")
    assert len(warnings(pair)) == 1
    Transformer.objects.update(parallel_group="")
    assert (refreshed(pair[0]), warnings(pair)) == ([], [])


@pytest.mark.parametrize(("impedances", "load"), [((None, 10, 10), 0.5 + 20 / 60), ((10, 20, 10), 1.0)])
def test_load_divides_by_rating_and_impedance(new_unit, impedances, load):
    for code, mva, impedance in zip(("T1", "T2", "T3"), (40, 40, 20), impedances, strict=True):
        unit = new_unit(code, substation="Quay", parallel_group="A", rated_mva=mva, impedance=impedance)
        unit.run(hours=2, load=0.5, ambient_temp=10)
    trip = refreshed(unit)[0]["now"][0]
    assert (trip["load"], trip["minutes_cautious"]) == (pytest.approx(load, abs=0.001), None)


def test_a_partner_that_is_restricted_or_switched_out_is_no_cover(pair):
    for unit in pair:
        unit.carry(load=0.4, top_oil_temp=35)
    assert not refreshed(pair[0])[0]["is_thin"]
    pair[1].report(h2=400, c2h2=60, c2h4=90, ch4=100, c2h6=20)
    [group] = refreshed(pair[0])
    assert [bool(trip["restricted"]) for trip in group["now"]] == [True, False]
    assert group["is_thin"]
    assert "Not permitted" in pair[0].page(site())
    pair[1].send(load=0)
    assert "No other unit in service" in pair[0].page(site())
    assert warnings(pair) == []


def daily(unit, base, last_hour):
    """Eight days with an evening peak, which is six hours away. The newest load is `last_hour` times the usual."""
    rows = [
        {
            "transformer": unit.code,
            "time": unit.now - timedelta(hours=back),
            "values": {
                "load": (base + 0.2 * (14 <= back % 24 <= 18) + back % 2 / 100) * (last_hour if back == 0 else 1),
                "ambient_temp": 25 + back % 3,
            },
        }
        for back in range(8 * 24)
    ]
    unit.post("readings/", rows)


def test_after_a_trip_the_survivor_is_forecast_to_keep_both_loads(pair):
    daily(pair[0], 0.55, last_hour=2)
    daily(pair[1], 0.55, last_hour=0)
    assert min(point["load"] for point in pair[0].post("transformers/T1/study/", {})["curve"]) > 1.05
    [group] = refreshed(pair[0])
    left = group["as_it_is"]
    assert (left["tripped"], left["carrier"], left["load"]) == ("T2", "T1", pytest.approx(1.51, abs=0.03))
    assert 0 < left["minutes_cautious"] < 7 * 60
    for path in (site(), "/groups/"):
        assert "With T2 out" in pair[0].page(path)


def test_the_load_of_a_unit_that_is_out_still_counts_at_the_peak(new_unit):
    for code, share in (("T1", 1.5), ("T2", 1.5), ("T3", 0)):
        daily(unit := new_unit(code, substation="Quay", parallel_group="A"), 0.35, last_hour=share)
    [group] = refreshed(unit)
    assert (group["peak"][0]["load"], group["is_thin"]) == (pytest.approx(3 * 0.555, abs=0.04), True)


def test_a_load_that_reads_nothing_under_warm_oil_earns_no_headroom_and_casts_doubt(pair):
    pair[0].carry()
    pair[1].carry(load=0, top_oil_temp=60)
    doubt = "It reads no load, but its oil is as warm as under load"
    assert doubt in pair[1].get("thermal")["withheld"]
    assert all(offer["extra"] <= 0 for offer in pair[1].get("thermal")["headroom"])
    assert refreshed(pair[0])[0]["doubts"] == [f"T2: {doubt}"]


def test_a_faulty_load_sensor_casts_doubt_on_its_own_trip(pair):
    for unit in pair:
        unit.carry(load=0.3, top_oil_temp=35)
    Transformer.objects.get(code="T2").findings.create(
        kind="sensor", type="stuck", channel="load", severity="warning", started=unit.now, raised=unit.now
    )
    assert "T2: A sensor of its load is faulty" in pair[0].page(site())
