"""The usual grid transformer: top oil, MW and MVAr, often no ambient, and inputs that can fail too."""

from dataclasses import replace

import numpy as np
import pytest

from diagnostics.load import CURRENTS
from diagnostics.pipeline import advance
from diagnostics.series import DAY, HOUR, MINUTE, Series
from diagnostics.simulation.feeds import FEEDS
from diagnostics.simulation.sensor_faults import SensorFault, inject
from diagnostics.simulation.thermal import Fault, simulate
from diagnostics.training.sensors import healthy
from diagnostics.training.sensors.inputs import warmed
from diagnostics.unit import OwnSensor
from tests.diagnostics.temperature.units import (
    DRY,
    LEARNED,
    LONE_OIL,
    OIL,
    ONSET,
    START,
    STEP,
    A,
    B,
    C,
    alerts,
    brief,
    changed,
    later,
    learned,
    replaced,
    watch,
)

GRID = replace(LONE_OIL, channels=(OIL, "active_power", "reactive_power"))


def renamed(series, **names):
    return Series(series.times, {names.get(name, name): column for name, column in series.values.items()})


def test_heat_is_found_from_top_oil_and_power_alone():
    step = advance(GRID.unit, learned(GRID), warmed(later(GRID), ONSET, 22))
    assert (brief(step), brief(watch(GRID))) == ([("thermal", OIL)], [])


def test_a_leap_that_no_oil_could_make_is_the_sensors_fault_however_long_it_lasts():
    series = later(GRID)
    leapt = (series.times >= ONSET) & (series.times < ONSET + HOUR)
    step = advance(GRID.unit, learned(GRID), changed(series, top_oil_temp=np.where(leapt, 239, series.values[OIL])))
    assert brief(step) == [("sensor", OIL)]
    assert list(replaced(step, OIL)) == list(series.times[leapt])


def test_a_step_of_8_k_within_one_reading_is_put_down_to_the_sensor_but_counts_as_heat():
    step = watch(DRY, SensorFault("bias", A, ONSET, size=8))
    (finding,) = alerts(step)
    assert (finding.kind, finding.type, finding.channel) == ("thermal", "sensor_offset", A)
    assert not len(replaced(step, A))


def test_a_sudden_fall_with_no_witness_is_a_tie_that_a_later_fault_does_not_hide_behind():
    fall, spike = SensorFault("bias", OIL, ONSET, size=-8), ONSET + 5 * HOUR
    (tie,) = watch(GRID, fall).findings
    assert (tie.severity, "cannot tell which" in tie.summary) == ("info", True)
    (alert,) = alerts(watch(GRID, fall, SensorFault("spike", OIL, spike, spike + 1, -30)))
    assert (alert.type, alert.raised) == ("spike", spike)


@pytest.mark.parametrize(
    "faults",
    [
        [SensorFault("bias", "ambient_temp", ONSET, size=20)],
        [SensorFault("bias", "ambient_temp", ONSET, size=-15)],
        [SensorFault("bias", CURRENTS[1], ONSET, gain=0.5)],
        [SensorFault("stuck", name, ONSET) for name in CURRENTS],
    ],
    ids=["ambient up", "ambient down", "one current halved", "all currents stuck"],
)
def test_a_faulty_input_is_named_for_as_long_as_it_lasts_and_neither_invents_nor_hides_heat(faults):
    series = inject(later(DRY, 4), faults)
    found = alerts(advance(DRY.unit, learned(DRY), series))
    assert {(one.kind, one.channel, one.cleared) for one in found} == {("sensor", one.channel, None) for one in faults}
    hot = advance(DRY.unit, learned(DRY), warmed(series, ONSET + DAY, 22))
    assert ("thermal", "") in brief(hot)


def test_power_with_no_rating_stands_in_for_stuck_currents_and_shows_an_overload():
    design = replace(DRY, channels=(*DRY.channels, "active_power"))
    unit, overload = replace(DRY.unit, rated_mva=None), [Fault("overload", ONSET + 8 * HOUR, 1.25)]
    series = simulate(design, START, LEARNED + DAY, STEP, overload)
    step = advance(unit, None, inject(series, [SensorFault("stuck", name, LEARNED) for name in CURRENTS]))
    assert step.status.thermal.reading("load") == pytest.approx(1.25, abs=0.1)
    assert "thermal:design" not in {one.condition for one in step.findings}


def test_the_whole_unit_running_away_is_told_within_the_hour():
    series = later(DRY)
    heat = np.clip(4 * (series.times - ONSET) / STEP, 0, 40)
    step = advance(DRY.unit, learned(DRY), changed(series, **{name: series.values[name] + heat for name in (A, B, C)}))
    reached = series.times[heat >= 20][0]
    assert min(one.raised for one in alerts(step) if one.kind == "thermal") <= reached + HOUR


@pytest.mark.parametrize("channels", [GRID.channels, (OIL,)], ids=["with power", "oil alone"])
def test_gaps_that_were_filled_with_the_last_values_raise_nothing(channels):
    series = simulate(replace(GRID, channels=channels), START, START + 60 * DAY, 15 * MINUTE)
    held, rng = np.arange(len(series)), np.random.default_rng(0)
    for row in rng.integers(100, len(series), 30):
        held[row : row + rng.integers(4, 13)] = held[row]
    assert alerts(advance(GRID.unit, None, Series(series.times, series[held].values))) == []


@pytest.mark.parametrize("channel", ["ambient_temp", "load"])
def test_an_input_that_falls_silent_is_a_dropout_until_it_is_back(channel):
    series, back = later(LONE_OIL, 4), ONSET + 2 * DAY
    silent = np.where((series.times >= ONSET) & (series.times < back), np.nan, series.values[channel])
    (finding,) = alerts(advance(LONE_OIL.unit, learned(LONE_OIL), changed(series, **{channel: silent})))
    assert (finding.type, finding.channel, finding.cleared) == ("dropout", channel, back)


def test_a_load_that_falls_to_nothing_while_the_oil_stays_warm_is_the_transducers_fault():
    step = watch(LONE_OIL, SensorFault("dropout", "load", ONSET + 4 * HOUR), days=6)
    assert [(one.kind, one.channel, one.cleared) for one in alerts(step)] == [("sensor", "load", None)]


def test_heat_behind_a_lone_sensor_that_reads_low_is_told_in_full():
    series = inject(warmed(later(LONE_OIL, 3), ONSET + DAY, 50), [SensorFault("bias", OIL, ONSET, size=-15)])
    bias, heat = alerts(advance(LONE_OIL.unit, learned(LONE_OIL), series))
    assert (bias.type, bias.cleared, heat.severity) == ("bias", None, "critical")
    assert heat.evidence["measured"] == pytest.approx(series.values[OIL][-1] + 15, abs=2)


def test_a_fall_that_outlasts_any_rain_becomes_an_alert_where_the_ambient_is_known():
    series = inject(simulate(LONE_OIL, START, LEARNED + 3 * DAY, HOUR), [SensorFault("bias", OIL, ONSET, size=-8)])
    assert [(one.severity, one.cleared is None) for one in advance(LONE_OIL.unit, None, series).findings] == [
        ("info", False),
        ("warning", True),
    ]


def test_heat_on_the_fifth_day_does_not_become_part_of_the_scatter():
    series = warmed(simulate(LONE_OIL, START, START + 8 * DAY, STEP), START + 4 * DAY, 25)
    assert brief(advance(LONE_OIL.unit, None, series)) == [("thermal", OIL)]


def test_a_step_in_the_neighbours_ambient_invents_no_heat():
    series = inject(
        simulate(LONE_OIL, START, LEARNED + 2 * DAY, STEP), [SensorFault("bias", "ambient_temp", ONSET, size=-15)]
    )
    assert alerts(advance(LONE_OIL.unit, None, renamed(series, ambient_temp="site_ambient"))) == []


def test_the_status_promises_nothing_of_a_sensor_that_is_stuck():
    status = watch(LONE_OIL, SensorFault("stuck", OIL, ONSET)).status
    assert not any("running hot" in check for check in status.checks)
    assert any("no sound temperature" in spot for spot in status.blind_spots)


@pytest.mark.parametrize(("times", "peak_load", "expected"), [(10, 0.9, ["rating_mismatch"]), (1, 0.1, [])])
def test_a_rating_ten_times_too_large_is_told_from_a_unit_that_is_really_idle(times, peak_load, expected):
    design = replace(GRID, peak_load=peak_load)
    unit = replace(design.unit, rated_mva=times * design.unit.rated_mva)
    step = advance(unit, None, simulate(design, START, LEARNED, STEP))
    assert [one.type for one in alerts(step) if one.kind == "data"] == expected


def test_a_load_that_was_always_a_set_figure_is_not_stuck():
    series = simulate(LONE_OIL, START, START + 3 * DAY, STEP)
    step = advance(LONE_OIL.unit, None, changed(series, load=np.full(len(series), 0.8)))
    assert ("sensor", "load") not in brief(step)


def test_a_sensor_that_the_whole_unit_has_caught_up_with_is_not_said_to_be_normal():
    series = warmed(warmed(later(DRY, 1), ONSET, 30, (A,)), ONSET + 10 * HOUR, 30, (B, C))
    found = {one.condition: one for one in alerts(advance(DRY.unit, learned(DRY), series))}
    assert found["thermal:unit"].cleared is None
    assert "the rest of the unit, which is itself too hot" in found[f"thermal:{A}"].summary


def test_two_phases_that_drift_low_at_unlike_rates_are_both_named():
    step = watch(DRY, SensorFault("drift", A, ONSET, size=-2), SensorFault("drift", C, ONSET, size=-0.8), days=1)
    assert {("sensor", A), ("sensor", C)} <= set(brief(step))


def test_a_unit_with_no_ambient_borrows_its_neighbours_and_says_whose():
    unit = replace(LONE_OIL.unit, ambient_from=("T2",))
    series = warmed(simulate(LONE_OIL, START, LEARNED + 3 * DAY, STEP), ONSET, 9)
    (finding,) = alerts(advance(unit, None, renamed(series, ambient_temp="site_ambient")))
    assert (finding.kind, finding.evidence["neighbours"]) == ("thermal", ["T2"])
    assert "ambient is that of T2" in finding.summary


def test_a_second_winding_is_diagnosed_like_the_first():
    unit = replace(DRY.unit, own_windings=(OwnSensor("lv_winding_temp"),))
    series = inject(simulate(DRY, START, LEARNED + DAY, STEP), [SensorFault("bias", B, ONSET, size=-9)])
    assert brief(advance(unit, None, renamed(series, winding_temp_b="lv_winding_temp"))) == [
        ("sensor", "lv_winding_temp")
    ]


@pytest.mark.parametrize("design", [DRY, LONE_OIL], ids=["dry", "oil"])
def test_cooling_that_fails_over_months_is_not_learned_as_a_season(design):
    step = watch(design, heat=[Fault("cooling", ONSET, 25, 120 * DAY)], days=120)
    assert {one.kind for one in alerts(step)} == {"thermal"}


@pytest.mark.parametrize("feed", FEEDS)
def test_weather_and_awkward_feeds_raise_nothing(feed):
    design = replace(healthy.grid_design(100_069), outdoors=True)  # its three voltages come one after another
    assert alerts(advance(design.unit, None, feed(simulate(design, START, START + 40 * DAY, 30 * MINUTE)))) == []
