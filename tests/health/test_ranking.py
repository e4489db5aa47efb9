from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from diagnostics.gas.monitor import advance
from diagnostics.series import DAY, HOUR, to_micros
from diagnostics.simulation.gassing import GassingFault, simulate_gases
from fleet.alerts.services import findings_report
from fleet.analysis import health
from fleet.analysis.driver import Work
from fleet.assets.models import Transformer
from fleet.changes.models import Change, Due
from fleet.findings.health import ranking_on
from fleet.findings.models_health import HealthScore, HealthSnapshot
from fleet.findings.tasks import age_health_scores
from fleet.reports.models import Report
from tests.fixtures import streamed
from tests.health.given import ARCING, CLEAN, days_ago, report

pytestmark = pytest.mark.django_db


def unit(code="T1", age=30, **fields):
    year = age and timezone.localdate().year - age
    return Transformer.objects.create(code=code, kind="oil", voltage_kv=132, year_built=year, **fields)


def score(*transformers):
    health.analyse([Work(transformer) for transformer in transformers])
    return HealthScore.objects.get(transformer=transformers[0])


def test_the_worked_example_comes_through_reports_and_a_survey(api):
    """As in tests/diagnostics/health/test_cnaim.py."""
    transformer = unit(criticality=4)
    report("T1", 400, h2=30, ch4=15, c2h6=15, c2h4=60, c2h2=6, water=18)
    report("T1", 20, h2=150, ch4=44.2, c2h6=16.2, c2h4=47, c2h2=8.5)
    report("T1", 10, acidity=0.08, breakdown_voltage=57)
    assert api.patch("/api/v1/transformers/T1/survey/", {"kiosk": "rusty"}, format="json").status_code == 400
    assert api.patch("/api/v1/transformers/T1/survey/", {"utilisation": 60}, format="json").status_code == 200
    score(transformer)

    stored = api.get("/api/v1/transformers/T1/health/").json()
    assert (stored["score"], stored["band"], stored["forecast_score"]) == (5.818, 3, 7.642)
    assert stored["risk"] == pytest.approx(2.5 * 3.155, abs=0.002)
    assert {d["name"]: d["factor"] for d in stored["drivers"]} == {
        "Dissolved gases": 1.2,
        "Oil quality": 1.1,
        "Age": None,
    }
    assert stored["tested"] == str(days_ago(10))
    assert api.get("/api/v1/health/?transformer=t1").json()["results"] == [stored]
    assert "T1,4,5.818,3" in streamed(api.get("/api/v1/health/?format=csv"))


def test_criticality_orders_units_of_equal_health_and_retired_ones_drop_out():
    units = [unit("A"), unit("B", criticality=3), unit("C", criticality=4, retired=True), unit("D")]
    for transformer in units:
        report(transformer.code, 5, **CLEAN)
    score(*units)
    ranks = {unit: place.rank for unit, place in ranking_on(timezone.localdate()).items()}
    assert list(ranks.items()) == [(units[1].id, 1), (units[0].id, 2), (units[3].id, 2)]


def test_a_unit_without_the_inputs_is_not_assessed_and_told_why(api, signed_in_as):
    unit("NEVER-SEEN")
    ageless = unit("AGELESS", age=None)
    report("AGELESS", 5, **CLEAN)
    assert score(ageless).score is None
    page = signed_in_as("viewer").get("/health/?view=unassessed").text
    assert "Ranked (0)" in page
    assert "Needs the year built." in page
    assert "Needs a gas, oil or furan result." in page
    assert api.get("/api/v1/transformers/NEVER-SEEN/health/").json()["score"] is None


def test_imported_history_shows_which_units_moved(signed_in_as):
    moved, still = unit("MOVED"), unit("STILL")
    for code, latest in (("MOVED", ARCING), ("STILL", CLEAN)):
        report(code, 500, **CLEAN)
        report(code, 30, **latest)
    score(moved, still)
    page = signed_in_as("viewer").get("/health/?view=moved").text
    assert "MOVED" in page
    assert "worse" in page
    assert "STILL" not in page
    assert "Moved (0)" in signed_in_as("viewer").get(f"/health/?since={days_ago(20)}").text


def test_a_snapshot_that_was_really_taken_is_never_rewritten(api):
    transformer = unit()
    HealthSnapshot.objects.create(transformer=transformer, date=days_ago(1), score=2, risk=1.3)
    report("T1", 300, **ARCING)
    score(transformer)
    snapshots = api.get("/api/v1/health/snapshots/").json()["results"]
    assert [(row["date"], row["score"]) for row in snapshots] == [(str(days_ago(1)), 2), (str(days_ago(0)), 10)]


def test_scoring_again_changes_nothing():
    transformer = unit()
    report("T1", 5, **ARCING)
    score(transformer)
    score(transformer)
    assert Change.objects.filter(entity="health").count() == 1
    assert HealthSnapshot.objects.filter(reconstructed=False).count() == 1


def test_rejected_and_tap_changer_gases_do_not_count():
    transformer = unit()
    report("T1", 50, **CLEAN)
    before = score(transformer).score
    report("T1", 20, **ARCING, compartment="tap_changer")
    report("T1", 10, **ARCING)
    Report.objects.filter(date=days_ago(10)).update(review="rejected")
    assert score(transformer).score == before


def test_oil_treatment_does_not_make_the_paper_younger():
    transformer = unit()
    report("T1", 400, furan_2fal=5)
    report("T1", 10, furan_2fal=0.2)
    assert score(transformer).band == 4


def test_partial_discharge_is_confirmed_by_a_second_test():
    transformer = unit()
    report("T1", 40, partial_discharge=900)
    assert score(transformer).score == 5.5
    report("T1", 10, partial_discharge=800)
    assert score(transformer).score == 8


def test_a_monitor_and_overheating_count_before_the_next_sample():
    transformer = unit()
    report("T1", 100, **CLEAN)
    now = to_micros(timezone.now())
    series = simulate_gases(np.arange(now - 9 * DAY, now, 4 * HOUR), 1, [GassingFault("D2", now - DAY, 0, 900)])
    *_, arcing = advance(transformer.as_unit(), None, series)[1]
    hot = replace(arcing, condition="thermal", kind="thermal", type="cooling", severity="critical")
    findings_report(transformer.id, "series", [hot])
    assert score(transformer).score == 5.5
    findings_report(transformer.id, "series", [arcing])
    assert score(transformer).band == 5


def test_units_are_scored_again_in_a_new_year():
    old, fresh, unseen = unit("OLD"), unit("FRESH"), unit("UNSEEN")
    score(old, fresh)
    HealthScore.objects.filter(transformer=old).update(assessed=timezone.localdate() - timedelta(days=366))
    age_health_scores()
    assert set(Due.objects.filter(topic="health").values_list("transformer_id", flat=True)) == {old.id, unseen.id}


def test_only_an_engineer_records_a_survey_and_it_moves_the_score(signed_in_as):
    transformer, url = unit(), "/transformers/T1/survey/"
    assert signed_in_as("dispatcher").post(url, {"main_tank": "substantial"}).status_code == 403
    assert "less than or equal to 300" in signed_in_as("engineer").post(url, {"utilisation": 900}).text
    assert signed_in_as("engineer").post(url, {"main_tank": "substantial"}).status_code == 302
    assert Due.objects.filter(topic="health").exists()
    assert score(transformer).score == 8
    assert "Main tank: substantial deterioration" in signed_in_as("viewer").get("/transformers/T1/health/").text


@pytest.mark.parametrize("query", ["since=soon", "view=x&page=-1", "q=%00", "since=0001-01-01", "q=<blink>"])
def test_an_odd_query_still_gives_the_page(signed_in_as, query):
    response = signed_in_as("viewer").get(f"/health/?{query}")
    assert response.status_code == 200
    assert "<blink>" not in response.text


def test_queries_do_not_grow_with_the_fleet(signed_in_as, django_assert_max_num_queries):
    units = [unit(f"T{number}") for number in range(30)]
    for transformer in units:
        report(transformer.code, 5, **CLEAN)
    client = signed_in_as("viewer")
    with django_assert_max_num_queries(15):
        score(*units)
    with django_assert_max_num_queries(15):
        assert "Ranked (30)" in client.get("/health/").text
