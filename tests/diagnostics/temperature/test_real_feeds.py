"""Readings as utilities send them, and units as utilities run them."""

from dataclasses import replace

import numpy as np
import pytest

from diagnostics.pipeline import advance
from diagnostics.series import DAY, HOUR, MINUTE, Series
from diagnostics.simulation import thermal_site
from diagnostics.simulation.feeds import on_change, scattered
from diagnostics.simulation.sensor_faults import SensorFault, inject
from diagnostics.simulation.thermal import Fault, simulate
from diagnostics.simulation.thermal_design import CURRENTS, WINDINGS, random_design
from diagnostics.thermal.headroom import headroom
from tests.diagnostics.temperature.test_pipeline import in_pieces
from tests.diagnostics.temperature.units import (
    DRY,
    LEARNED,
    LONE_OIL,
    OIL,
    ONSET,
    START,
    STEP,
    A,
    C,
    alerts,
    brief,
    changed,
    later,
    learned,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

END = LEARNED + 2 * DAY
OIL_AND_WINDING = replace(LONE_OIL, channels=(*LONE_OIL.channels, "winding_temp"), profile="industrial")


def two_hourly(series):
    rare = np.where(series.times % (2 * HOUR), np.nan, 1)
    return changed(series, **{name: series.values[name] * rare for name in WINDINGS})


def without(series, since, *channels):
    return changed(series, **{name: np.where(series.times < since, series.values[name], np.nan) for name in channels})


@pytest.mark.parametrize("feed", [scattered, on_change, two_hourly])
def test_heat_is_found_and_nothing_else_however_the_readings_are_timed(feed):
    series = feed(simulate(DRY, START, END, STEP, [Fault("winding", ONSET, 15, 2 * HOUR, "c")]))
    step = advance(DRY.unit, None, series)
    assert brief(step) == [("thermal", C)]
    assert ONSET < alerts(step)[0].raised < ONSET + 12 * HOUR
    assert not step.status.learning


@pytest.mark.parametrize("feed", [scattered, on_change])
def test_such_feeds_give_the_same_findings_in_pieces(feed):
    faults = [SensorFault("dropout", A, START + 3 * DAY, START + 3 * DAY + HOUR)]
    series = feed(inject(simulate(DRY, START, START + 4 * DAY, STEP), faults))
    whole = advance(DRY.unit, None, series)
    assert brief(whole) == [("sensor", A)]
    assert whole.discounted[A][series.values[A] == 0].all()
    assert in_pieces(DRY.unit, series, list(range(1, len(series), 7)))[0] == whole.findings


@pytest.mark.parametrize("feed", [scattered, on_change])
def test_a_sensor_that_falls_silent_in_such_a_feed_is_still_found(feed):
    step = advance(DRY.unit, None, without(feed(simulate(DRY, START, END, STEP)), ONSET, A))
    (finding,) = alerts(step)
    assert (finding.kind, finding.channel, finding.cleared) == ("sensor", A, None)
    assert finding.raised < ONSET + 6 * HOUR


def test_a_fan_state_that_is_sent_only_when_it_changes_is_learned():
    design = replace(LONE_OIL, fan_gain=1.4, fan_start=50, fan_stop=44, channels=(*LONE_OIL.channels, "fans_on"))
    series = simulate(design, START, END, STEP)
    fans = series.values["fans_on"]
    switches = np.where(np.diff(fans, prepend=-1), fans, np.nan)
    assert np.nansum(switches) > 5
    assert not advance(design.unit, None, changed(series, fans_on=switches)).status.learning


@pytest.mark.parametrize("hours", [4, 8])
def test_readings_hours_apart_may_differ_widely(hours):
    series = simulate(OIL_AND_WINDING, START, END, hours * HOUR)
    assert np.abs(np.diff(series.values["winding_temp"])).max() > 25
    assert alerts(advance(OIL_AND_WINDING.unit, None, series)) == []


def test_a_feed_that_becomes_slower_than_the_one_learned_raises_nothing():
    design = replace(random_design(605), outages_per_year=0)
    series = simulate(design, START, START + 36 * DAY, 5 * MINUTE)
    slowed = series[(series.times < START + 27 * DAY) | (series.times % HOUR == 0)]
    assert alerts(advance(design.unit, None, slowed)) == []


def test_temperatures_that_all_hang_are_stuck_as_soon_as_the_load_should_have_moved_them():
    series = inject(later(DRY, days=1), [SensorFault("stuck", name, ONSET - 3 * HOUR) for name in WINDINGS])
    found = alerts(advance(DRY.unit, learned(DRY), series))
    assert sorted((one.type, one.channel) for one in found) == [("stuck", name) for name in WINDINGS]


@pytest.mark.parametrize(
    ("design", "lost"),
    [
        (OIL_AND_WINDING, ["load"]),
        (replace(LONE_OIL, channels=(OIL, "ambient_temp", *CURRENTS), resolution=1.0), CURRENTS),
        (replace(random_design(505), outages_per_year=0), ["ambient_temp"]),
    ],
)
def test_losing_the_load_or_the_ambient_is_that_inputs_dropout_and_nothing_else(design, lost):
    series = without(later(design, days=8), LEARNED + 2 * DAY, *lost)
    found = alerts(advance(design.unit, learned(design), series))
    assert [(one.type, one.channel) for one in found] == [("dropout", lost[0])]


def test_a_baseline_is_learned_again_without_an_ambient_that_is_gone_for_good():
    step = advance(LONE_OIL.unit, learned(LONE_OIL), without(later(LONE_OIL, days=170), ONSET, "ambient_temp"))
    assert [(one.type, one.channel) for one in alerts(step)] == [("dropout", "ambient_temp")]
    assert step.status.learned_from > ONSET + 14 * DAY


@pytest.mark.parametrize("channels", [DRY.channels, ("winding_temp", "ambient_temp", "load")])
def test_an_outage_that_shows_only_as_no_load_raises_nothing(monkeypatch, channels):
    design = replace(DRY, channels=channels)
    state = learned(design)
    monkeypatch.setattr(thermal_site, "energised", lambda _, times: (times < ONSET) | (times > ONSET + 4 * DAY))
    assert alerts(advance(design.unit, state, later(design, days=7))) == []


def test_a_standby_unit_that_takes_load_learns_again_and_its_overload_is_seen():
    design = replace(LONE_OIL, peak_load=0.03)
    duty = [Fault("overload", ONSET, 0.7, HOUR), Fault("overload", ONSET + 5 * DAY, 1.6)]
    step = advance(design.unit, learned(design), later(design, days=6, heat=duty))
    assert [(finding.condition, finding.type) for finding in alerts(step)] == [("thermal:loading", "overload")]
    assert step.status.learned_from > ONSET


def test_a_lone_sensor_is_not_doubted_under_a_load_that_was_never_met():
    design = replace(random_design(506), outages_per_year=0, peak_load=0.4)
    series = later(design, days=6, heat=[Fault("overload", LEARNED + DAY, 0.9, HOUR)])
    assert alerts(advance(design.unit, learned(design), series)) == []


def test_the_load_channel_serves_where_currents_come_without_a_rating():
    series = simulate(replace(DRY, channels=(*DRY.channels, "load")), START, START + DAY, STEP)
    status = advance(replace(DRY.unit, rated_current=None), None, series).status
    assert status.thermal.reading("load") == series.values["load"][-1]
    assert not any("overload cannot" in sentence for sentence in status.blind_spots)


def test_the_load_channel_takes_over_from_currents():
    hot = later(replace(DRY, channels=(*WINDINGS, "ambient_temp", "load")), heat=[Fault("cooling", ONSET, 30)])
    assert ("thermal", "") in brief(advance(DRY.unit, learned(DRY), hot))


def test_no_extra_load_is_offered_once_the_load_reading_is_stale():
    series = without(later(LONE_OIL).between(LEARNED, ONSET + 2 * HOUR), ONSET, "load")
    thermal = advance(LONE_OIL.unit, learned(LONE_OIL), series).status.thermal
    assert headroom(LONE_OIL.unit, thermal, int(series.times[-1])).withheld == ["The load reading is stale"]


def test_a_frozen_feed_is_stale_from_its_last_change():
    series = later(DRY).between(LEARNED, ONSET + 110 * MINUTE)
    rows = np.minimum(np.arange(len(series)), np.searchsorted(series.times, ONSET))
    frozen = Series(series.times, {name: column[rows] for name, column in series.values.items()})
    thermal = advance(DRY.unit, learned(DRY), frozen).status.thermal
    assert headroom(DRY.unit, thermal, int(series.times[-1])).allowances == []


def test_heat_is_found_where_the_load_comes_far_more_often_than_the_temperatures():
    series = simulate(DRY, START, START + 3 * DAY, STEP, [Fault("winding", START - 9 * DAY, 45, phase="c")])
    rare = np.where(series.times % (4 * HOUR), np.nan, 1)
    step = advance(DRY.unit, None, changed(series, **{name: series.values[name] * rare for name in WINDINGS}))
    assert brief(step) == [("thermal", C)]
