"""An open finding gives its figures as they are now, and its peak as a peak."""

from dataclasses import replace

import numpy as np
import pytest

from diagnostics.pipeline import advance
from diagnostics.series import DAY, HOUR, MINUTE, SECOND
from diagnostics.simulation.sensor_faults import SensorFault
from diagnostics.simulation.thermal import Fault, simulate
from diagnostics.temperature.overheating import findings
from tests.diagnostics.temperature.units import DRY, LEARNED, ONSET, START, A, B, alerts, changed, later, learned, watch


def with_error(channel, days, sizes):
    """The one alert, for an error that goes through `sizes` on those days after the onset."""
    series = later(DRY, days[-1] + 0.34)
    error = np.interp(series.times, ONSET + np.array(days) * DAY, sizes)
    step = advance(DRY.unit, learned(DRY), changed(series, **{channel: series.values[channel] + error}))
    (finding,) = alerts(step)
    return finding, series.values[channel][-1] + error[-1]


def test_an_excess_that_has_grown_is_given_as_it_is_now():
    finding, reading = with_error(B, [0, 1, 4, 5], [0, 18, 21, 21])
    assert finding.evidence["excess"] == pytest.approx(21, abs=1.5)
    assert f"at {reading:.0f} °C, is {finding.evidence['excess']:.0f} K hotter" in finding.summary


def test_an_excess_that_has_fallen_is_given_with_its_peak():
    finding, _ = with_error(B, [0, 1, 2, 3], [0, 22, 9, 9])
    assert (finding.evidence["excess"], finding.evidence["peak_excess"]) == pytest.approx((9, 22), abs=1.5)
    assert f"peaked at {finding.evidence['peak_excess']:.0f} K" in finding.summary


@pytest.mark.parametrize(("size", "severity"), [(27, "warning"), (31, "critical")])
def test_30_kelvin_is_critical_however_slowly_it_is_reached(size, severity):
    finding, _ = with_error(A, [0, 1, 12, 13], [0, 26, size, size])
    assert finding.severity == severity
    assert finding.action.startswith("Add no load") == (severity == "warning")


def test_heat_that_has_cleared_is_told_by_its_peak():
    finding, _ = with_error(B, [0, 1, 2, 5], [0, 15, 0, 0])
    assert finding.cleared
    assert f"was up to {finding.evidence['peak_excess']:.0f} K hotter" in finding.summary


def test_a_drifting_sensors_error_is_given_as_it_is_now():
    finding, reading = with_error(B, [0, 1, 2], [0, -18, -12])
    assert finding.evidence["measured"] - finding.evidence["expected"] == pytest.approx(-12, abs=2)
    assert finding.evidence["peak_error"] == pytest.approx(-18, abs=2)
    assert f"reads {reading:.0f} °C" in finding.summary
    assert "peaked at" in finding.summary


@pytest.mark.parametrize("kind", ["stuck", "dropout"])
def test_a_lasting_sensor_fault_says_how_long_it_has_lasted(kind):
    (lasting,) = alerts(watch(DRY, SensorFault(kind, A, ONSET)))
    (ended,) = alerts(watch(DRY, SensorFault(kind, A, ONSET, ONSET + 12 * HOUR)))
    assert "for 40 hours" in lasting.summary
    assert "for 12 hours" in ended.summary


def test_a_fast_feed_is_restated_every_five_minutes_without_asking_the_network(monkeypatch):
    heat, since = [Fault("winding", ONSET, 25, HOUR, "c")], ONSET + 6 * HOUR
    state = advance(DRY.unit, learned(DRY), later(DRY, heat=heat).between(LEARNED, since)).state
    fine = replace(DRY, resolution=0.1)  # so that the figures differ each time
    fast = simulate(fine, START + 24 * DAY, since + 20 * MINUTE, 20 * SECOND, heat).between(since, since + DAY)
    monkeypatch.setattr(findings, "name_cause", lambda *_, **__: pytest.fail("The cause was named again"))
    restated = 0
    for row in range(len(fast)):
        step = advance(DRY.unit, state, fast[row : row + 1])
        state, restated = step.state, restated + len(step.findings)
    assert restated == 4
