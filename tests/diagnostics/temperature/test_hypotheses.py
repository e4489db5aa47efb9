import numpy as np
import pytest

from diagnostics.temperature.faults import hypotheses
from diagnostics.temperature.parameters import FAULT
from diagnostics.temperature.state import Work
from diagnostics.training.sensors.paper import spe_limit

ALL = 0b111


def weighed(departures, together=1.0):
    """Three sensors that stray together from the predictor by that many K, and from each other by 0.1 K."""
    work = Work.blank.copy()[0]
    work.values[:3], work.shares[:3], work.roles[:3] = departures, 1, range(3)
    work.covariance[:3, :3] = together**2 + 0.01 * np.eye(3)
    work.warm, work.cool, work.spread = np.inf, np.inf, np.nan
    return work


def standing(work):
    kept = hypotheses.locate(work, ALL, False)
    return tuple(sensor for sensor in range(3) if kept >> sensor & 1)


@pytest.mark.parametrize("confidence", [0.9, 0.99])
def test_the_papers_spe_limit_passes_its_share_of_normal_samples(confidence):
    variances = np.array([0.9, 0.25, 0.1])
    spe = (np.random.default_rng(0).normal(size=(200_000, 3)) ** 2) @ variances
    assert (spe <= spe_limit(variances, confidence)).mean() == pytest.approx(confidence, abs=0.01)


def test_the_spe_ignores_what_moves_every_sensor_and_sees_what_moves_one():
    together, apart = weighed([30.0, 30.0, 30.0]), weighed([0.0, 0.5, 0.0])
    for work in (together, apart):
        hypotheses.fit(work, ALL)
    assert (together.spe, together.common) == pytest.approx((0, 30), abs=1e-6)
    assert apart.spe > FAULT


def test_the_cost_of_health_is_the_normal_likelihood():
    values, covariance = np.array([0.4, 0.1, 0.3]), 1 + 0.01 * np.eye(3)
    expected = (values @ np.linalg.solve(covariance, values) + np.linalg.slogdet(covariance)[1]) / 2
    assert hypotheses.fit(weighed(values), ALL) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("departures", "stand"),
    [
        pytest.param([0.3, 0.1, 0.0], (0, 1, 2), id="all agree"),
        pytest.param([1.0, 0.45, 0.3], (1, 2), id="two pairs agree"),
        pytest.param([0.1, 0.0, -10.0], (0, 1), id="one pair agrees, and so does the predictor"),
        pytest.param([10.1, 10.0, 0.0], (2,), id="one pair agrees, but the predictor sides with the third"),
        pytest.param([10.0, 0.1, 0.0], (1, 2), id="the highest is alone"),
        pytest.param([0.0, -10.0, -20.0], (0,), id="no pair agrees"),
    ],
)
def test_the_tree_follows_the_scenarios_in_section_2_3_of_the_paper(departures, stand):
    assert standing(weighed(departures)) == stand


def test_in_doubt_one_sensor_is_taken_for_hot_rather_than_two_for_low():
    assert standing(weighed([0.0, -10.0, -10.1])) == (0,)
    assert standing(weighed([0.0, -10.0, -10.1], together=5)) == (1, 2)
