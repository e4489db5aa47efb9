import numpy as np
import pytest

from diagnostics import pipeline
from diagnostics.oil import probe
from diagnostics.series import DAY, HOUR, Series
from diagnostics.unit import Unit

START = 20_000 * DAY


def readings(ppm_by_day, celsius):
    """Top oil each hour, and water every four hours on rows of its own."""
    times = START + np.arange(48 * len(ppm_by_day)) * HOUR // 2
    rows = np.arange(len(times))
    heat = np.where(rows % 2, np.nan, celsius + 3 * np.sin(rows / 48 * 2 * np.pi))
    return Series(times, {"top_oil_temp": heat, "water": np.where(rows % 8 == 1, np.repeat(ppm_by_day, 48), np.nan)})


def found(series, fluid="mineral"):
    return probe.advance(Unit("oil", fluid=fluid), probe.ProbeState(), series)


@pytest.mark.parametrize(
    ("fluid", "ppm", "celsius", "severities"),
    [
        ("mineral", 24, 15, ["warning"]),
        ("mineral", 34, 80, []),
        ("mineral", 30, 40, ["info"]),
        ("mineral", 9, -5, ["info"]),
        ("natural_ester", 150, 40, []),
        ("natural_ester", 600, 40, ["warning"]),
        ("mineral", 9999, 40, []),
        ("mineral", 15, -99, []),
    ],
)
def test_lasting_saturation_is_reported(fluid, ppm, celsius, severities):
    assert [finding.severity for finding in found(readings([ppm] * 5, celsius), fluid)] == severities


def test_one_damp_day_is_ignored_but_one_soaked_day_warns():
    assert found(readings([10, 10, 45, 10, 10], 40)) == []
    assert [finding.raised // DAY - START // DAY for finding in found(readings([10, 10, 80, 80], 40))] == [3]


def test_water_is_not_judged_on_an_old_temperature():
    series = readings([60] * 5, 30)
    series.values["top_oil_temp"][2:] = np.nan
    series.values["water"][:8] = np.nan
    assert found(series) == []


def test_the_pipeline_raises_and_clears_it_alike_in_pieces_and_whole():
    series, unit = readings([10, 70, 70, 70, 70, 10, 10, 10, 10], 50), Unit("oil")
    (whole,) = [one for one in pipeline.advance(unit, None, series).findings if one.type == probe.TYPE]
    state, pieces = None, []
    for start in range(0, len(series), 37):
        step = pipeline.advance(unit, state, series[start : start + 37])
        state, pieces = step.state, pieces + [one for one in step.findings if one.type == probe.TYPE]

    assert pieces[-1] == whole
    assert (whole.severity, whole.started, whole.cleared // DAY) == ("warning", START + DAY, START // DAY + 8)
    assert "would bubble" in pieces[0].summary


def test_water_with_no_temperature_is_a_stated_blind_spot():
    series = readings([60] * 2, 30)
    alone = Series(series.times, {"water": series.values["water"]})

    assert probe.BLIND_SPOT in pipeline.advance(Unit("oil"), None, alone).status.blind_spots
    assert probe.BLIND_SPOT not in pipeline.advance(Unit("oil"), None, series).status.blind_spots


def test_the_probes_own_temperature_comes_before_the_top_oils():
    series = readings([30] * 5, 65)
    assert found(series) == []
    series.values["probe_oil_temp"] = np.full(len(series), 25.0)
    assert [finding.severity for finding in found(series)] == ["warning"]


def test_wet_paper_in_hot_oil_is_watched():
    assert [(one.severity, one.evidence["bubbles_at"]) for one in found(readings([45] * 5, 60))] == [("info", 124)]
