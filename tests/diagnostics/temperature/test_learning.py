from dataclasses import replace

import numpy as np

from diagnostics import codec
from diagnostics.pipeline import advance
from diagnostics.series import DAY, HOUR, Series
from diagnostics.simulation.sensor_faults import SensorFault, inject
from diagnostics.simulation.thermal import simulate
from tests.diagnostics.temperature.units import DRY, LEARNED, ONSET, START, STEP, A, B, alerts, changed, later, learned


def test_a_baseline_says_that_it_is_learning_and_then_on_what_it_was_learned():
    series = simulate(DRY, START, LEARNED, STEP)
    young = advance(DRY.unit, None, series.between(START, START + 6 * DAY))
    assert young.status.learning
    assert "of 21 days" in young.status.baseline
    mature = advance(DRY.unit, young.state, series).status
    assert not mature.learning
    assert START < mature.learned_from < START + DAY
    assert mature.learned_until > START + 21 * DAY


def test_a_stated_period_ends_learning_however_short_it_is():
    unit = replace(DRY.unit, learn_until=START + 5 * DAY + HOUR)
    status = advance(unit, None, simulate(DRY, START, LEARNED, STEP)).status
    assert not status.learning
    assert status.learned_until == unit.learn_until - STEP


def test_relearning_accepts_a_replaced_sensor():
    series = inject(later(DRY, days=30), [SensorFault("bias", A, ONSET, size=-7)])
    (before,) = alerts(advance(DRY.unit, learned(DRY), series))
    assert before.cleared is None
    step = advance(replace(DRY.unit, learn_from=ONSET + DAY), learned(DRY), series)
    (after,) = alerts(step)
    assert ONSET + DAY <= after.cleared <= ONSET + DAY + HOUR
    assert (step.status.learning, step.status.distrusted) == (False, [])
    assert step.status.learned_from >= ONSET + DAY


def test_relearning_accepts_a_sensor_that_was_taken_out():
    series = later(DRY, days=3)
    series = changed(series, **{A: np.where(series.times < ONSET, series.values[A], np.nan)})
    step = advance(replace(DRY.unit, learn_from=ONSET + DAY), learned(DRY), series)
    assert [(finding.type, finding.cleared) for finding in alerts(step)] == [("dropout", ONSET + DAY)]
    assert step.status.distrusted == []


def test_the_status_says_when_the_load_is_no_longer_known():
    series = later(DRY)
    temperatures = {name: column for name, column in series.values.items() if "temp" in name}
    step = advance(DRY.unit, learned(DRY), Series(series.times, temperatures))
    assert [(one.type, one.channel) for one in alerts(step)] == [("dropout", "current_a")]
    assert any("load is no longer" in sentence for sentence in step.status.blind_spots)


def test_a_sensor_that_dies_early_does_not_stop_the_others_being_learned():
    series = inject(simulate(DRY, START, START + 30 * DAY, STEP), [SensorFault("dropout", A, START + DAY)])
    step = advance(DRY.unit, None, series)
    assert (step.status.learning, step.status.distrusted) == (False, [A])
    assert [(finding.type, finding.cleared) for finding in alerts(step)] == [("dropout", None)]


def test_a_channel_that_is_fitted_later_joins_the_baseline():
    series = simulate(DRY, START, START + 10 * DAY, STEP)
    step = advance(
        DRY.unit, None, changed(series, **{B: np.where(series.times < START + 5 * DAY, np.nan, series.values[B])})
    )
    assert alerts(step) == []
    assert not np.isnan(step.estimates.values[f"{B}:expected"][-1])


def test_channels_may_report_at_different_rates():
    series = simulate(DRY, START, LEARNED + DAY, STEP)
    hourly = np.where(series.times % HOUR == 0, 1, np.nan)
    sparse = changed(series, **{name: series.values[name] * hourly for name in ("ambient_temp", B)})
    step = advance(DRY.unit, None, inject(sparse, [SensorFault("dropout", A, ONSET)]))
    assert [(finding.channel, finding.raised) for finding in alerts(step)] == [(A, ONSET)]
    assert not step.status.learning
    assert f"{B}:recovered" not in step.estimates.values


def test_a_unit_with_nothing_to_learn_is_not_left_learning():
    times = START + DAY * np.arange(30)
    for values in ({"h2": np.full(30, 20.0)}, {"load": np.linspace(0.2, 0.8, 30)}, {A: np.linspace(50, 60, 30)}):
        assert not advance(DRY.unit, None, Series(times, values)).status.learning


def test_a_learned_state_is_small():
    unit = replace(DRY.unit, learn_until=START + 5 * DAY)
    assert len(codec.encode(advance(unit, None, simulate(DRY, START, START + 7 * DAY, STEP)).state)) < 20_000
