"""The health score reads what the ranking left, unless that is out of date."""

import pytest

from fleet.analysis import health
from fleet.analysis.driver import Work, drain
from fleet.assets.models import Transformer
from fleet.findings.models_health import HealthScore
from fleet.reports.models import Ranking
from tests.health.given import ARCING, CLEAN, report


@pytest.fixture
def unit(db):
    unit = Transformer.objects.create(code="T1", kind="oil", year_built=2015)
    report("T1", 300, **CLEAN, water=10)
    drain()
    return unit


def scored(unit):
    health.analyse([Work(unit)])
    return HealthScore.objects.values_list("score", "drivers", "tested").get()


def test_it_is_the_same_from_the_stored_record_as_from_the_reports(unit, monkeypatch):
    report("T1", 5, water=14)
    drain()
    with monkeypatch.context() as patch:
        patch.delattr(health, "histories")
        stored = scored(unit)
    Ranking.objects.update(record=b"")  # as an earlier release left it
    assert scored(unit) == stored


def test_a_report_that_is_still_to_be_ranked_counts(unit):
    before = scored(unit)[0]
    report("T1", 1, **ARCING)
    assert scored(unit)[0] > before + 3
