from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagnostics.series import DAY, HOUR, MINUTE, Series
from diagnostics.thermal.fitted.history import history_of
from diagnostics.thermal.forecast import Knowledge
from diagnostics.thermal.headroom import HORIZONS, headroom
from diagnostics.thermal.heating import advance
from diagnostics.thermal.ratings import OIL_CONSTANTS
from diagnostics.training.thermal.headroom_trial import DEVELOPMENT, KINDS, Subject, allowances, study_overshoot
from diagnostics.unit import Unit

NOW = 20_000 * DAY
MEDIUM = Unit("oil", "ONAF", rated_mva=40)


def constant(times, **values):
    return Series(times, {name: np.full(len(times), value, dtype=float) for name, value in values.items()})


def settled(unit=MEDIUM, recovered=None, **values):
    """The state after a day like this, and that day."""
    series = constant(NOW + np.arange(-24, 1) * HOUR, **{"load": 0.6, "ambient_temp": 20} | values)
    return advance(unit, series, recovered=recovered)[0], Knowledge(history_of(unit, series))


def room(start, unit=MEDIUM, now=NOW, **known):
    return headroom(unit, start[0], now, replace(start[1], **known))


def loads(start, unit=MEDIUM, now=NOW, **known):
    return [allowance.load for allowance in room(start, unit, now, **known).allowances]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    unit=st.sampled_from([MEDIUM, Unit("oil", rated_mva=1), Unit("oil", "ODAF", rated_mva=90), Unit("dry", "AF")]),
    load=st.floats(0, 0.95),
    ambient=st.floats(-10, 35),
)
def test_carrying_the_allowed_load_keeps_the_limit_and_gives_up_little_of_what_the_guide_allows(unit, load, ambient):
    state, _ = start = settled(unit, load=load, ambient_temp=ambient)
    limit = 120 if unit.kind == "oil" else 155

    def peak(load, minutes):
        future = constant(NOW + np.arange(1, minutes + 1) * MINUTE, load=load, ambient_temp=ambient)
        return advance(unit, future, state)[1].values["hot_spot"].max()

    for allowance in room(start, unit).allowances:
        assert peak(allowance.load, allowance.minutes) <= limit + 0.05
        # A distribution unit gives up more, because it is taken to heat as fast as a larger one.
        more = (1.4 if unit.rated_mva == 1 else 1.25) * allowance.load
        if allowance.limited_by == "hot spot" and more < 1.5:
            assert peak(more, allowance.minutes) > limit


@pytest.mark.parametrize(("unit", "cooling"), [(MEDIUM, "ONAF"), (Unit("oil", rated_mva=1.6), "distribution")])
def test_an_overload_is_safe_on_a_unit_that_heats_faster_and_further_than_is_typical(monkeypatch, unit, cooling):
    allowed = room(settled(unit), unit).allowances
    typical = OIL_CONSTANTS[cooling]
    monkeypatch.setitem(OIL_CONSTANTS, cooling, replace(typical, x=1.0, y=2.0, k21=2.0, oil_minutes=75 / typical.k11))
    state, _ = settled(unit)
    for allowance in allowed:
        future = constant(NOW + np.arange(1, allowance.minutes + 1) * MINUTE, load=allowance.load, ambient_temp=20)
        assert allowance.load > 1
        assert 100 < advance(unit, future, state)[1].values["hot_spot"].max() < 118


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_units_keep_their_limits_and_their_own_models_give_up_little(kind):
    subjects = [Subject(seed, kind, days=30) for seed in DEVELOPMENT[:8]]
    learned = [(one, *one.learn()) for one in subjects]
    allowed, over = np.array([allowances(*each) for each in learned]).T
    possible = np.array([[one.true_headroom(minutes) for one in subjects] for minutes in HORIZONS])
    assert over.max() < 0
    assert max(study_overshoot(*each) for each in learned) < 0
    fitted = [known.model is not None for *_, known in learned]
    assert (allowed / possible)[:, fitted].mean() > 0.9


def test_shorter_periods_allow_more():
    short, medium, long = loads(settled())
    assert 1.5 >= short > medium > long > 1


@pytest.mark.parametrize(
    ("unit", "load", "part"),
    [
        (Unit("oil", rated_mva=40, bushing_rating=1.1, tap_changer_rating=1.2), 1.1, "bushing"),
        (Unit("oil", rated_mva=40, tap_changer_rating=1.05), 1.05, "tap changer"),
        (Unit("oil", rated_mva=300), 1.3, "current"),
        (Unit("oil"), 1.3, "current"),
    ],
)
def test_the_weakest_part_caps_the_load(unit, load, part):
    first = room(settled(unit, load=0.2), unit).allowances[0]
    assert (first.load, first.limited_by) == (load, part)


def test_hot_oil_can_be_the_limit():
    unit = Unit("oil", rated_mva=40, top_oil_rise=60, hot_spot_rise=5)
    assert room(settled(unit), unit).allowances[-1].limited_by == "top oil"


def test_running_hotter_than_the_model_costs_headroom_but_running_cooler_earns_none():
    usual = settled()
    assert loads(settled(top_oil_temp=usual[0].top_oil + 15))[-1] < loads(usual)[-1] - 0.1
    assert loads(settled(top_oil_temp=usual[0].top_oil - 15))[-1] <= loads(usual)[-1]


def test_a_cool_night_does_not_promise_a_cool_day():
    ambient = np.full(25, 15.0)
    ambient[10:14] = 33
    start = settled(ambient_temp=ambient)
    assert [allowance.ambient for allowance in room(start).allowances] == [15, 15, 33]
    assert loads(start)[-1] < loads(settled(ambient_temp=15))[-1] - 0.08


def test_any_reason_to_withhold_allows_no_more_than_the_present_load():
    result = room(settled(), restrictions=["It is gassing"])
    assert [(each.load, each.limited_by) for each in result.allowances] == [(0.6, "present load")] * 3
    assert result.withheld


def test_an_overloaded_unit_is_told_how_far_to_come_down():
    state = settled(load=1.4)
    short, medium, long = loads(state, restrictions=["thermal"])
    assert 1.25 > short >= medium >= long
    assert loads(state, restrictions=["gas"]) == loads(state)


def test_an_estimated_input_allows_no_extra_load():
    assert loads(settled(recovered=np.arange(25) == 24)) == [0.6] * 3
    assert min(loads(settled(recovered=np.arange(25) == 20))) > 1


def test_one_stale_input_allows_no_extra_load():
    result = room(settled(top_oil_temp=np.where(np.arange(25) < 20, 45, np.nan)))
    assert result.withheld == ["The top-oil reading is stale"]
    assert result.allowances[0].load == 0.6


def test_stale_readings_or_an_unknown_load_give_no_figures():
    assert loads(settled(), now=NOW + 2 * HOUR) == []
    assert loads(settled(load=np.nan, top_oil_temp=50)) == []
