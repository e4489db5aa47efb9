"""Ambient from the other units of a substation, and sisters, by which units vouch for each other."""

from dataclasses import replace

import numpy as np
import pytest

from diagnostics.series import DAY, HOUR, MINUTE, Series, to_datetime
from diagnostics.simulation.thermal import Fault, simulate
from fleet.analysis.driver import drain
from fleet.analysis.neighbours import HOLDS_FOR, site_ambient
from fleet.assets.models import Substation, Transformer
from tests.analysis.test_series import START, send
from tests.diagnostics.temperature.units import DRY, LONE_OIL, STEP, changed

LEARNED = START + 25 * DAY


@pytest.fixture
def install(db):
    def make(code, ambient=None, kind="oil", at="North", **more):
        substation = Substation.objects.get_or_create(name=at)[0]
        unit = Transformer.objects.create(code=code, kind=kind, substation=substation, **more)
        if ambient:
            times = START + np.array(list(ambient)) * MINUTE
            send(unit, Series(times, {"ambient_temp": np.array(list(ambient.values()), float)}))
        return unit

    return make


def ambient_nearby(unit, time):
    air = site_ambient({unit.id: np.array([time])}).get(unit.id)
    return air and (air.values[0], air.codes)


def test_it_is_the_median_of_the_neighbours_of_the_same_kind(install):
    unit = install("T1", {0: 40})
    for code, value in {"T2": 10, "T3": 11, "T4": 30}.items():
        install(code, {0: value})
    install("INDOORS", {0: 25}, kind="dry")
    install("FAR", {0: 25}, at="South")
    Transformer.objects.filter(id=install("OLD", {0: 25}).id).update(retired=True)
    assert ambient_nearby(unit, START + HOUR) == (11, ("T2", "T3", "T4"))
    assert ambient_nearby(unit, START - 1) is ambient_nearby(unit, START + 2 * HOUR) is None


def test_a_faulty_sensor_counts_for_nothing_while_its_fault_lasts(install):
    unit, faulty = install("T1"), install("T2", {0: 12, 10: 50, 20: 14})
    install("T3", {0: 10, 10: 10, 20: 10})
    began, ended = (to_datetime(START + minutes * MINUTE) for minutes in (10, 20))
    faulty.findings.create(kind="sensor", channel="ambient_temp", started=began, raised=began, cleared=ended)
    assert site_ambient({unit.id: START + np.array([5, 15, 25]) * MINUTE})[unit.id].values.tolist() == [11, 10, 12]
    assert ambient_nearby(unit, START + 15 * MINUTE) == (10, ("T3",))


def test_many_units_at_once_get_what_a_plain_search_gives(install):
    random = np.random.default_rng(3)

    def minutes(most):
        return np.sort(random.choice(600, random.integers(1, most), replace=False))

    sent = [{int(minute): random.integers(30) for minute in minutes(20)} for _ in range(9)]
    units = [install(f"T{number}", ambient, at=f"S{number % 3}") for number, ambient in enumerate(sent)]
    asked = {unit.id: START + minutes(12) * MINUTE for unit in units}
    found = site_ambient(asked)
    for unit in units:
        beside = [
            own for other, own in zip(units, sent, strict=True) if other != unit and other.substation == unit.substation
        ]
        for row, time in enumerate(asked[unit.id] - START):
            held = [[value for at, value in own.items() if 0 <= time - at * MINUTE <= HOLDS_FOR] for own in beside]
            last = [values[-1] for values in held if values]
            given = found[unit.id].values[row] if unit.id in found else np.nan
            np.testing.assert_equal(given, np.median(last) if last else np.nan)


def feed(series_of, start, stop, every):
    for time in range(start, stop, every):
        for unit, series in series_of.items():
            send(unit, series.between(time, time + every))
        drain()


def found(unit):
    assert not unit.failures.exists()
    return list(unit.findings.filter(source="series", withdrawn=False, cleared=None).exclude(severity="info"))


@pytest.mark.parametrize("neighbour_first", [True, False])
def test_heat_is_judged_by_a_neighbours_ambient_whichever_history_comes_first(install, neighbour_first):
    unit, neighbour = install("T1"), install("T2")
    hot = simulate(LONE_OIL, START, LEARNED + 2 * DAY, STEP, [Fault("cooling", LEARNED, 25)])
    sent = [(unit, {name: hot.values[name] for name in ("top_oil_temp", "load")})]
    sent.insert(not neighbour_first, (neighbour, {"ambient_temp": hot.values["ambient_temp"]}))
    for one, values in sent:
        send(one, Series(hot.times, values))
        drain()
    [finding] = found(unit)
    assert (finding.kind, finding.evidence["neighbours"], "T2" in finding.summary) == ("thermal", ["T2"], True)


@pytest.mark.parametrize(("kelvin", "heat"), [(-30, 0), (30, 15)])
def test_an_ambient_that_proves_faulty_neither_invents_nor_hides_a_neighbours_heat(install, kelvin, heat):
    unit, sound, faulty = install("T1"), install("T2"), install("T3")
    stop = LEARNED + 2 * DAY
    healthy = simulate(LONE_OIL, START, stop, STEP)
    own = simulate(LONE_OIL, START, stop, STEP, [Fault("cooling", LEARNED, heat)]) if heat else healthy
    air = healthy.values["ambient_temp"]
    series_of = {
        unit: Series(own.times, {name: own.values[name] for name in ("top_oil_temp", "load")}),
        sound: Series(own.times, {"ambient_temp": air}),
        faulty: changed(healthy, ambient_temp=air + kelvin * (own.times >= LEARNED)),
    }
    feed(series_of, START, stop, stop - START)
    assert [finding.channel for finding in found(faulty)] == ["ambient_temp"]
    assert [finding.kind for finding in found(unit)] == ["thermal"] * bool(heat)


@pytest.mark.parametrize("kelvin", [-15, 15])
def test_of_two_neighbours_that_disagree_only_the_drifting_ambient_is_blamed(install, kelvin):
    unit, neighbour = install("T1"), install("T2")
    sound = simulate(LONE_OIL, START, LEARNED + 3 * DAY, STEP)
    error = kelvin * np.clip((sound.times - LEARNED) / DAY, 0, 1)
    series_of = {unit: changed(sound, ambient_temp=sound.values["ambient_temp"] + error), neighbour: sound}
    feed(series_of, START, LEARNED, LEARNED - START)
    feed(series_of, LEARNED, LEARNED + 3 * DAY, 4 * HOUR)
    [finding] = found(unit)
    assert (finding.kind, finding.channel, finding.evidence["neighbours"]) == ("sensor", "ambient_temp", ["T2"])
    assert "T2" in finding.summary
    assert [(alert.transformer, alert.kind) for one in series_of for alert in one.alerts.all()] == [(unit, "sensor")]


def test_a_unit_that_was_never_healthy_is_judged_by_sisters_that_learned_after_it(install):
    units = [install(f"D{number}", kind="dry", at=f"S{number}", design="X") for number in range(3)]
    heat = [[Fault("cooling", START - 9 * DAY, 35)], [], []]
    series_of = {
        unit: simulate(replace(DRY, seed=seed), START, LEARNED + 2 * DAY, STEP, heat[seed])
        for seed, unit in enumerate(units)
    }
    for unit, series in series_of.items():
        feed({unit: series}, START, LEARNED, LEARNED - START)
    assert not found(units[0])
    feed(series_of, LEARNED, LEARNED + 2 * DAY, 4 * HOUR)
    [finding], *others = map(found, units)
    assert (finding.evidence["sisters"], "D1 and D2" in finding.summary, others) == (["D1", "D2"], True, [[], []])
