from itertools import pairwise

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagnostics import codec
from diagnostics.series import DAY, HOUR, MINUTE, Series
from diagnostics.simulation.thermal import run
from diagnostics.simulation.thermal_design import random_design
from diagnostics.thermal import iec
from diagnostics.thermal.heating import advance
from diagnostics.thermal.model import ThermalState, assumptions
from diagnostics.thermal.ratings import OIL_CONSTANTS, constants
from diagnostics.training.thermal import worked_examples
from diagnostics.unit import Unit

START = 20_000 * DAY


def steady(hours=24, **values):
    times = START + np.arange(hours + 1) * HOUR
    return Series(times, {name: np.full(len(times), float(value)) for name, value in values.items()})


def test_the_standards_overload_example_is_reproduced():
    result = worked_examples.overload()
    np.testing.assert_allclose(result.hot_spot, worked_examples.OVERLOAD[:, 2], atol=0.15)
    assert result.life_minutes == pytest.approx(worked_examples.OVERLOAD_LIFE_MINUTES, abs=1)


def test_the_standards_load_steps_are_reproduced():
    np.testing.assert_allclose(worked_examples.load_steps(), worked_examples.LOAD_STEPS[:, 2:], atol=1.5)


@pytest.mark.parametrize("cooling", ["ONAN", "ONAF"])
def test_temperatures_agree_with_allianders_model_on_irregular_steps(cooling):
    from transformer_thermal_model.cooler import CoolerType
    from transformer_thermal_model.model import Model
    from transformer_thermal_model.schemas import InputProfile, UserTransformerSpecifications
    from transformer_thermal_model.schemas.thermal_model.initial_state import InitialLoad
    from transformer_thermal_model.transformer import PowerTransformer

    rng = np.random.default_rng(0)
    times = START + np.cumsum(rng.integers(1, 60, 500)) * MINUTE
    load, ambient = rng.uniform(0, 1.5, 500), rng.uniform(10, 30, 500)
    nameplate = UserTransformerSpecifications(
        load_loss=700,
        no_load_loss=100,
        nom_load_sec_side=1,
        amb_temp_surcharge=0,
        top_oil_temp_rise=48,
        winding_oil_gradient=20,
        hot_spot_fac=1.2,
    )
    profile = InputProfile.create(pd.to_datetime(times, unit="us"), load, ambient)
    transformer = PowerTransformer(user_specs=nameplate, cooling_type=CoolerType[cooling])
    theirs = Model(profile, transformer, InitialLoad(initial_load=load[0])).run()

    unit = Unit("oil", cooling, top_oil_rise=48, hot_spot_rise=24, loss_ratio=7)
    _, ours = advance(unit, Series(times, {"load": load, "ambient_temp": ambient}))
    np.testing.assert_allclose(ours.values["expected_top_oil"], theirs.top_oil_temp_profile, atol=1e-6)
    np.testing.assert_allclose(ours.values["hot_spot"], theirs.hot_spot_temp_profile, atol=1e-6)


@pytest.mark.parametrize(
    ("unit", "hot_spot"),
    [
        *((Unit("oil", cooling), 98) for cooling in ("", "ONAN", "ONAF", "OFAF", "ODWF")),
        (Unit("oil", rated_mva=1), 98),
        (Unit("dry"), 145),
        (Unit("dry", insulation_temp=130), 120),
    ],
)
def test_rated_load_at_20_degrees_uses_a_day_of_life_in_a_day(unit, hot_spot):
    state, _ = advance(unit, steady(load=1, ambient_temp=20))
    assert state.hot_spot == pytest.approx(hot_spot)
    assert state.life_used_hours == pytest.approx(24)


def test_ageing_rates_match_the_guides_table():
    hot_spots = np.array([80, 98, 110, 122, 140])
    np.testing.assert_allclose(iec.ageing_rate(Unit("oil"), hot_spots), [0.125, 1, 4, 16, 128])
    upgraded = iec.ageing_rate(Unit("oil", upgraded_paper=True), hot_spots)
    np.testing.assert_allclose(upgraded, [0.036, 0.282, 1, 3.29, 17.2], rtol=0.01)


@pytest.mark.parametrize(("code", "stage"), [("onan/onaf", "ONAF"), ("KNAF", "ONAF"), ("ONAN/ONAF/OFAF", "OF")])
def test_a_cooling_code_is_read_by_its_strongest_stage(code, stage):
    assert constants(Unit("oil", code)) == OIL_CONSTANTS[stage]


def test_a_measured_temperature_outranks_the_model():
    assert advance(Unit("oil"), steady(load=1, ambient_temp=20, top_oil_temp=90))[0].hot_spot == pytest.approx(116)
    assert advance(Unit("oil"), steady(load=1, top_oil_temp=60, winding_temp=125))[0].hot_spot == 125
    dry = steady(ambient_temp=20, winding_temp_a=60, winding_temp_c=100)
    assert advance(Unit("dry"), dry)[0].hot_spot == pytest.approx(120)


def test_without_a_load_the_oil_rise_implies_one_and_the_model_says_so():
    state, trace = advance(Unit("oil"), steady(ambient_temp=20, top_oil_temp=72))
    assert state.hot_spot == pytest.approx(98)
    assert np.isnan(trace.values["expected_top_oil"]).all()
    assert "The load is what the top-oil rise implies" in assumptions(Unit("oil"), state)


def test_only_missing_inputs_are_listed_as_assumed():
    bare, rated = Unit("oil"), Unit("oil", top_oil_rise=50)
    assumed = assumptions(bare, advance(bare, steady(load=1))[0])
    assert {"Ambient is 10 or 30 °C, whichever is worse", "Top oil rises 52 K at rated load"} <= set(assumed)
    assumed = assumptions(rated, advance(rated, steady(load=1, ambient_temp=5))[0])
    assert not [words for words in assumed if words.startswith(("Ambient", "Top oil rises"))]


def test_reverse_power_and_currents_heat_like_forward_load():
    unit = Unit("oil", rated_current=200)
    ways = [steady(load=0.9), steady(load=-0.9), steady(current_a=170, current_b=180)]
    assert len({round(advance(unit, series)[0].hot_spot, 9) for series in ways}) == 1


def test_a_gap_uses_no_life_and_is_not_counted_as_covered():
    series = steady(load=1, ambient_temp=20)
    state, _ = advance(Unit("oil"), series[(series.times < START + 5 * HOUR) | (series.times > START + 19 * HOUR)])
    assert (state.hours_covered, state.life_used_hours) == pytest.approx((8, 8))


def test_an_open_circuit_reading_does_not_use_up_the_insulation():
    series = steady(load=1, ambient_temp=20, top_oil_temp=72)
    series.values["top_oil_temp"][7] = 850
    assert advance(Unit("oil"), series)[0].life_used_hours == pytest.approx(24)


def test_gas_readings_alone_give_no_thermal_state():
    assert advance(Unit("oil"), steady(h2=10))[0] is None


@pytest.mark.parametrize("seed", range(6))
def test_the_hot_spot_of_a_simulated_unit_is_estimated_within_a_few_kelvin(seed):
    design = random_design(seed)
    simulated = run(design, START, START + 10 * DAY, 10 * MINUTE)
    _, trace = advance(design.unit, simulated.measured)
    assert -3 < np.mean(trace.values["hot_spot"] - simulated.truth.values["hot_spot"]) < 10


@settings(derandomize=True, max_examples=40, deadline=None)
@given(seed=st.integers(0, 999), cuts=st.lists(st.integers(0, 150), max_size=6))
def test_pieces_give_what_the_whole_gives_with_gaps_blanks_and_saving(seed, cuts):
    design, rng = random_design(seed), np.random.default_rng(seed)
    series = run(design, START, START + 3000 * 5 * MINUTE, 5 * MINUTE).measured
    series = series[np.isin(np.arange(3000), rng.choice(3000, 150, replace=False))]
    for values in series.values.values():
        values[rng.random(150) < 0.4] = np.nan
    whole, trace = advance(design.unit, series)

    state, hot_spots = None, []
    for first, last in pairwise([0, *sorted(cuts), 150]):
        state, piece = advance(design.unit, series[first:last], state)
        state = codec.decode(codec.encode(state), ThermalState | None)
        hot_spots.append(piece.values["hot_spot"])
    np.testing.assert_allclose(np.concatenate(hot_spots), trace.values["hot_spot"])
    for name, value in msgspec.to_builtins(whole).items():
        assert getattr(state, name) == (value if name in ("latest", "recovered_at") else pytest.approx(value, rel=1e-9))
