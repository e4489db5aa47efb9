from dataclasses import replace

import numpy as np
import pytest

from diagnostics.series import DAY, HOUR, MINUTE, SECOND
from diagnostics.simulation.thermal import Fault, run, simulate
from diagnostics.simulation.thermal_design import random_design

START = 20_000 * DAY
END = START + 6 * DAY


def plain(kind):
    return replace(random_design(3, kind), fan_gain=1.0, profile="daily", outages_per_year=0)


def excess(design, fault):
    healthy, faulty = (run(design, START, END, HOUR, faults).truth.values for faults in ([], [fault]))
    return {name: faulty[name] - healthy[name] for name in healthy}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("step", [7 * SECOND, 10 * MINUTE, HOUR])
def test_a_longer_run_begins_with_the_same_values(seed, step):
    design = random_design(seed)
    short, long = (simulate(design, START + 1, START + rows * step, step) for rows in (50, 400))
    for name in design.channels:
        np.testing.assert_array_equal(short.values[name], long.values[name][:50])


@pytest.mark.parametrize("seed", range(8))
def test_a_later_and_finer_run_continues_the_same_course(seed):
    design = random_design(seed)
    whole = run(design, START, END + HOUR, 10 * MINUTE).truth.between(END, END + 1)
    later = run(design, END, END + MINUTE, SECOND).truth
    assert later.values["winding_temp"][0] == pytest.approx(whole.values["winding_temp"][0], abs=0.5)


@pytest.mark.parametrize("seed", range(30))
def test_a_healthy_unit_stays_within_its_limits_for_a_year(seed):
    design = random_design(seed)
    truth = run(design, START, START + 365 * DAY, HOUR).truth.values
    assert truth["winding_temp"].max() < (120 if design.unit.kind == "oil" else 140)
    assert np.abs(truth["load"]).max() < 1.05
    assert truth["ambient_temp"].max() < 40


def test_a_winding_fault_heats_its_own_phase_from_its_onset():
    extra = excess(plain("dry"), Fault("winding", START + DAY, 20, phase="b"))
    assert not extra["winding_temp_b"][:25].any()
    assert extra["winding_temp_b"][48:].mean() > 5 * extra["winding_temp_a"][48:].mean() > 0


def test_core_heat_does_not_follow_the_load():
    extra = excess(plain("oil"), Fault("magnetic_circuit", START, 10))["top_oil_temp"][48:]
    np.testing.assert_allclose(extra, 10, atol=0.5)


def test_failed_cooling_heats_the_oil_and_the_windings_alike():
    extra = excess(plain("oil"), Fault("cooling", START, 15))
    assert extra["top_oil_temp"][48:].min() > 2
    np.testing.assert_allclose(extra["winding_temp_a"], extra["top_oil_temp"], atol=1e-9)


def test_a_repaired_fault_leaves_no_heat():
    extra = excess(plain("oil"), Fault("tap_changer", START, 20, end=START + DAY))["tap_changer_temp"]
    assert extra[:24].max() > 5
    assert extra[-1] == pytest.approx(0, abs=0.01)


def test_solar_power_reverses_the_load_but_not_the_currents():
    truth = run(replace(plain("oil"), profile="solar"), START, END, HOUR).truth.values
    assert truth["load"].min() < -0.1 < 0 <= truth["current_a"].min()
