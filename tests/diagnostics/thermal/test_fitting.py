from dataclasses import replace

import numpy as np
import pytest

from diagnostics.series import DAY, HOUR, MINUTE, Series
from diagnostics.simulation.thermal import Fault, run
from diagnostics.simulation.thermal_design import random_design
from diagnostics.thermal import iec
from diagnostics.thermal.fitted import equations
from diagnostics.thermal.fitted.backtest import fit_and_score
from diagnostics.thermal.fitted.fitting import fit
from diagnostics.thermal.fitted.habits import coming_load, usual_week
from diagnostics.thermal.fitted.history import Span, history_of
from diagnostics.thermal.forecast import Forecaster, Knowledge, grid
from diagnostics.thermal.heating import advance
from diagnostics.thermal.present import present
from diagnostics.thermal.ratings import constants
from diagnostics.unit import Unit

NOW = 20_000 * DAY + 15 * HOUR
SENSORS = ("top_oil_temp", "winding_temp", "ambient_temp", "load")
DESIGN = replace(random_design(3002, "oil"), channels=SENSORS, profile="daily", peak_load=0.9, outages_per_year=0)
DESIGN = replace(DESIGN, fan_gain=1.0, unit=Unit("oil", "ONAN", rated_mva=10))


def measured(design=DESIGN, days=30, faults=()):
    return run(design, NOW - days * DAY, NOW + 1, 10 * MINUTE, faults).measured


def forecast(series, model, load, minutes, unit=DESIGN.unit):
    known = Knowledge(history_of(unit, series[-150:]), model)
    course = Forecaster(unit, present(advance(unit, series)[0], NOW), known).run(grid(minutes), np.array(load))
    return course.best["hot_spot"].max(), course.cautious["hot_spot"].max()


@pytest.mark.parametrize("unit", [Unit("oil", "ONAF"), Unit("oil", "ODAF"), Unit("oil", rated_mva=1), Unit("dry")])
def test_with_the_guides_constants_the_equations_are_the_guides(unit):
    rng = np.random.default_rng(1)
    minutes, load, ambient = np.append(np.inf, rng.uniform(1, 90, 99)), rng.uniform(0, 2, 100), rng.uniform(-9, 40, 100)
    ours = equations.respond(np.array([equations.guide(unit)]), 0, minutes, load, load, ambient)[0, 0]
    assert equations.hot_spot(ours) == pytest.approx(
        iec.hot_spot(iec.respond(constants(unit), minutes, load, ambient, np.zeros(3)))
    )


def test_it_finds_the_constants_that_the_unit_was_built_with_and_halves_the_guides_error():
    model, score = fit_and_score(DESIGN.unit, history_of(DESIGN.unit, measured()))
    assert model.best.rise + model.best.offset == pytest.approx(DESIGN.build.bulk_rise, rel=0.06)
    assert model.best.bulk_minutes == pytest.approx(DESIGN.build.bulk_minutes, rel=0.1)
    assert (np.array(score.fitted) < np.array(score.guide) / 2).all()
    assert (score.quantity, score.days) == ("top oil", 15)


@pytest.mark.parametrize("reports_them", [False, True])
def test_it_finds_where_fans_start_and_what_they_do(reports_them):
    channels = (*SENSORS, *["fans_on"] * reports_them)
    design = replace(DESIGN, fan_gain=1.4, fan_start=50, fan_stop=44, unit=Unit("oil", "ONAF"), channels=channels)
    best = fit(design.unit, history_of(design.unit, measured(design))).best
    assert (best.fan_start, best.fan_stop) == pytest.approx((50, 44), abs=2)
    assert best.fan_gain == pytest.approx(1.4, abs=0.15)


def test_strong_evidence_overrules_a_rating_that_is_far_out():
    series = measured()
    series.values["load"][:] *= 0.6
    score = fit_and_score(DESIGN.unit, history_of(DESIGN.unit, series))[1]
    assert score.fitted[1] < score.guide[1] / 4


def test_the_band_widens_as_the_loads_seen_fall_short_of_the_one_asked():
    bands = []
    for peak in (1.1, 0.35):
        series = measured(replace(DESIGN, peak_load=peak))
        best, cautious = forecast(series, fit(DESIGN.unit, history_of(DESIGN.unit, series)), 1.15, 600)
        bands.append(cautious - best)
    assert 1.4 * bands[0] < bands[1]


def test_a_day_of_readings_or_none_of_ambient_gives_no_model():
    assert fit_and_score(DESIGN.unit, history_of(DESIGN.unit, measured(days=1))) == (None, None)
    blind = measured(replace(DESIGN, channels=("top_oil_temp", "load")))
    assert fit_and_score(DESIGN.unit, history_of(DESIGN.unit, blind)) == (None, None)


def test_a_winding_sensor_that_reads_like_the_oil_is_not_taken_for_the_hot_spot():
    series = measured()
    series.values["winding_temp"][:] = series.values["top_oil_temp"] + 1
    model = fit(DESIGN.unit, history_of(DESIGN.unit, series))
    assert (model.knows_winding, model.best.gradient) == (False, pytest.approx(26))


@pytest.mark.parametrize(
    ("cause", "hours"), [("cooling", 2), ("cooling", 48), ("winding", 2), ("magnetic_circuit", 48)]
)
def test_a_unit_that_runs_hot_now_is_forecast_as_hot(cause, hours):
    fault = Fault(cause, NOW - hours * HOUR, 25)
    series = measured(faults=[fault])
    model = fit(DESIGN.unit, history_of(DESIGN.unit, series, [Span("", fault.onset, NOW)]))
    best, cautious = forecast(series, model, 1.1, 360)
    true = run(DESIGN, NOW, NOW + 6 * HOUR, 10 * MINUTE, [fault, Fault("overload", NOW, 1.1)]).truth.values["hot_spot"]
    assert best > forecast(measured(), model, 1.1, 360)[0] + 20
    assert cautious > true.max()


def test_the_coming_load_follows_the_usual_week_from_the_present_load():
    series = measured(replace(DESIGN, profile="industrial"), days=35)
    past, future = series[:-144], series[-145:]
    history = history_of(DESIGN.unit, past)
    load = coming_load(usual_week(history), history[-170:], (future.times - future.times[0]) / MINUTE)
    assert load[0] == pytest.approx(future.values["load"][0])
    assert np.abs(load - future.values["load"]).mean() < future.values["load"].std() / 3


def test_channels_that_arrive_in_rows_of_their_own_give_the_same_model():
    whole = measured()
    times = np.sort(np.concatenate([whole.times + 1_000_000 * lag for lag in range(len(SENSORS))]))
    apart = {name: np.full(len(times), np.nan) for name in SENSORS}
    for lag, name in enumerate(SENSORS):
        apart[name][lag :: len(SENSORS)] = whole.values[name]
    one, other = (fit(DESIGN.unit, history_of(DESIGN.unit, series)).best for series in (whole, Series(times, apart)))
    assert (other.rise, other.gradient) == pytest.approx((one.rise, one.gradient), rel=0.03)


@pytest.mark.parametrize(
    ("cooling", "fan_gain", "counted"), [("ONAF", 1.4, 1.4), ("ONAF", 1.0, 1.0), ("ONAN", 1.4, 1.0)]
)
def test_fans_that_have_never_started_count_only_as_far_as_the_nameplate_shows_them(cooling, fan_gain, counted):
    unit = Unit("oil", cooling, top_oil_rise=DESIGN.build.bulk_rise)
    design = replace(DESIGN, unit=unit, peak_load=0.6, fan_gain=fan_gain, fan_start=75, fan_stop=70)
    best = fit(unit, history_of(unit, measured(design))).best
    assert best.fan_gain == pytest.approx(counted, abs=0.12)
    assert best.rise + best.offset > 0.95 * unit.top_oil_rise
