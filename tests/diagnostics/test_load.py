"""Per-unit load from each way of measuring it, and the check of load against rating."""

from dataclasses import replace

import numpy as np
import pytest

from diagnostics import load
from diagnostics.pipeline import advance
from diagnostics.series import DAY, HOUR, MINUTE, Series
from diagnostics.unit import Unit
from tests.diagnostics.temperature.test_pipeline import in_pieces

UNIT = Unit("oil", rated_mva=40, voltage_kv=132, low_voltage_kv=33)  # 175 A and 700 A
NAN = np.nan


def rows(count, step=HOUR, **values):
    columns = {name: np.broadcast_to(np.array(value, float), count) for name, value in values.items()}
    return Series(1000 * DAY + step * np.arange(count), columns)


@pytest.mark.parametrize(
    ("changes", "values", "expected"),
    [
        ({}, {"active_power": -24, "reactive_power": 32}, 1),
        ({}, {"active_power": 24}, 0.6),
        ({}, {"reactive_power": 32}, NAN),
        ({}, {"apparent_power": 50, "active_power": 24, "load": 0.5}, 1.25),
        ({"rated_mva": None}, {"active_power": 24}, NAN),
        ({}, {"current_a": 100, "current_c": 350}, 2),
        ({}, {"current_a": 663}, NAN),
        ({}, {"current_a": 350, "active_power": 20}, 0.5),
        ({"measured_winding": "hv"}, {"current_a": 350, "active_power": 20}, 2),
        ({"measured_winding": "hv"}, {"current_a": 700}, 4),
        ({"measured_winding": "lv"}, {"current_a": 350}, 0.5),
        ({"measured_winding": "lv", "low_voltage_kv": None}, {"current_a": 350}, NAN),
        ({"measured_winding": "other"}, {"current_a": 350}, NAN),
        ({"measured_winding": "lv", "rated_current": 500}, {"current_a": 350}, 0.7),
    ],
)
def test_load_as_it_is_measured(changes, values, expected):
    unit = replace(UNIT, **changes)
    assert load.per_unit_load(unit, rows(1, **values))[0] == pytest.approx(expected, rel=1e-3, nan_ok=True)
    present = load.present_load(unit, {name: (5, value) for name, value in values.items()})
    assert present == (None if np.isnan(expected) else (5, pytest.approx(expected, rel=1e-3)))


def test_mw_and_mvar_that_arrive_apart_are_paired_for_an_hour():
    series = rows(4, 40 * MINUTE, active_power=[24, NAN, NAN, 24], reactive_power=[NAN, 32, NAN, NAN])
    np.testing.assert_allclose(load.per_unit_load(UNIT, series, {}), [0.6, 1, NAN, 0.6])


def test_power_shows_that_a_unit_is_in_service():
    series = rows(3, active_power=[-4, 0.1, 0])
    assert advance(UNIT, None, series).status.last_in_service == series.times[0]


@pytest.mark.parametrize(
    ("unit", "channels", "words"),
    [
        (Unit("oil"), ["active_power"], "rating in MVA"),
        (Unit("oil"), ["current_a"], "rated current"),
        (UNIT, ["current_a"], "high-voltage winding"),
        (UNIT, ["current_a", "active_power"], "Without MVAr"),
        (UNIT, ["current_a", "active_power", "reactive_power"], None),
    ],
)
def test_what_is_assumed_of_the_load_is_said(unit, channels, words):
    assert [words in text for text in load.blind_spots(unit, channels)] == ([True] if words else [])


def check(series, unit=UNIT):
    return [one for one in advance(unit, None, series).findings if one.type == "rating_mismatch"]


@pytest.mark.parametrize(
    ("values", "hours", "words"),
    [
        ({"current_a": 663}, 1, "379 % of 175 A by the currents, which no transformer could carry"),
        ({"current_a": 350, "top_oil_temp": 45}, 6, "reads only 45 °C"),
        ({"load": 0.9, "active_power": 12}, 6, "90 % by the load channel, but 30 % of 40 MVA by the power"),
    ],
)
def test_a_load_that_contradicts_its_rating_is_a_data_finding(values, hours, words):
    [found] = check(rows(24, **values))
    assert (found.kind, found.raised - found.started, found.cleared) == ("data", hours * HOUR, None)
    assert words in found.summary


def test_a_real_overload_and_a_passing_fault_current_are_not_doubted():
    assert check(rows(24, load=1.8, top_oil_temp=-20 + 130 * (1 - np.exp(-np.arange(24) / 3.5)))) == []
    assert check(rows(24, load=1.8)) == []
    assert check(rows(4, load=[0.5, 9, 0.5, 9])) == []


def test_the_finding_outlasts_a_weekend_and_clears_only_on_readings():
    [found] = check(rows(200, current_a=[663] * 5 + [300] * 60 + [663] * 5 + [NAN] * 100 + [100] * 30))
    assert found.cleared - found.started == 170 * HOUR


@pytest.mark.parametrize("seed", range(10))
def test_pieces_give_what_the_whole_does(seed):
    rng = np.random.default_rng(seed)
    level = np.repeat(rng.choice([0.5, 0.5, 0.5, 0.5, 0.5, 1.7, 4], 20), 20)
    scales = {"current_a": 175 * level, "active_power": 30 * level, "reactive_power": 9 * level, "top_oil_temp": 50}
    series = rows(400, **{name: np.where(rng.random(400) < 0.4, NAN, value) for name, value in scales.items()})
    found, _ = in_pieces(UNIT, series, sorted(rng.choice(np.arange(1, 400), 150, replace=False).tolist()))
    assert check(series)
    assert [one for one in found if one.type == "rating_mismatch"] == check(series)
