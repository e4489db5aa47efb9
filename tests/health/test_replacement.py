"""The replacement plan, and the exports of it and of the ranking."""

import csv

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from diagnostics.health.replacement import Candidates, schedule
from fleet.assets.models import Substation, Transformer
from fleet.findings.health import health_store
from fleet.findings.models_health import HealthScore
from tests.fixtures import streamed
from tests.health.given import ARCING, CLEAN, report
from tests.health.test_ranking import score, unit

NOW = timezone.localdate().year


@pytest.fixture
def client(signed_in_as):
    return signed_in_as("viewer")


def scored(code, now, in_five_years=None, cost=1_000_000, **fields):
    later = in_five_years or now
    transformer = Transformer.objects.create(code=code, kind="oil", replacement_cost=cost, **fields)
    figures = {"score": now, "forecast_score": later, "band": 4, "risk": now, "assessed": timezone.localdate()}
    chances = {"failure_probability": now / 100, "forecast_failure_probability": later / 100}
    health_store(scores=[HealthScore(transformer=transformer, **figures, **chances)])


def exported(client, url, **query):
    text = streamed(client.get(url, query | {"format": "csv"}))
    return list(csv.DictReader(text.removeprefix("\ufeff").splitlines()))


def planned(client, **query):
    rows = client.get("/health/plan/", query).context["rows"]
    assert [(row["Transformer"], row["Replace in"]) for row in exported(client, "/health/plan/", **query)] == [
        (row.transformer.code, str(row.year or "Not funded")) for row in rows
    ]
    return [(row.transformer.code, row.year and row.year - NOW) for row in rows]


def test_the_example_in_the_manual(client):
    scored("A", 8.5, cost=3_000_000)
    scored("B", 7, customers=20_000)
    scored("C", 7)
    scored("D", 5.5, 7.5)  # 6.22 in two years, and 6.62 in three
    scored("SOUND", 2, 3)
    scored("RETIRED", 9, retired=True)
    scored("SIMULATED", 9, simulated=True)
    assert planned(client) == [("A", 0), ("B", 0), ("C", 0), ("D", 3)]
    assert planned(client, budget="2M") == [("A", 1), ("B", 1), ("C", 2), ("D", 3)]
    assert planned(client, budget="2,000,000", years=1) == [("B", 0), ("C", 0), ("A", None)]
    assert planned(client, from_band=5, years=5) == [("A", 0)]
    totals = client.get("/health/plan/?budget=2M&years=3").context["totals"]
    assert [(year.spent, year.left) for _, year in totals] == [(0, 2e6), (4e6, 0), (1e6, 1e6)]


def test_a_unit_with_no_cost_takes_that_of_its_rating_or_else_is_listed_as_unfunded(client):
    scored("PRICED", 2, cost=900_000, rated_mva=40)
    scored("SMALL", 2, cost=30_000, rated_mva=1)
    scored("ALIKE", 7, cost=None, rated_mva=30)
    scored("HUGE", 9, cost=None, rated_mva=400)
    scored("UNRATED", 8, cost=None)
    Transformer.objects.create(code="UNSCORED", kind="oil")
    assert planned(client, budget="1M") == [("ALIKE", 0), ("HUGE", None), ("UNRATED", None)]
    page = client.get("/health/plan/?budget=1M").text
    assert all(said in page for said in ("900,000<br><small>assumed", "and 2 with no cost", "1 unit has no health"))


def test_the_plan_reads_the_scores_that_the_worker_stores_and_takes_a_region(client):
    for code, region, gases in (("T1", "North", ARCING), ("T2", "South", ARCING), ("T3", "North", CLEAN)):
        transformer = unit(code, age=10, substation=Substation.objects.create(name=code, region=region))
        report(code, 5, **gases)
        score(transformer)
    assert planned(client, region="North") == [("T1", 0)]


@pytest.mark.parametrize("query", ["budget=lots", "budget=-5", "years=0", "years=", "from_band=9", "per_customer=1e30"])
def test_an_impossible_assumption_is_named_and_nothing_is_planned(client, query):
    page = client.get(f"/health/plan/?{query}")
    assert list(page.context["form"].errors) == [query.partition("=")[0]]
    assert "rows" not in page.context


@given(st.integers(0, 2**32), st.integers(1, 20), st.integers(0, 5_000))
def test_no_year_spends_more_than_has_been_granted_and_no_due_unit_is_lost(seed, years, budget):
    random = np.random.default_rng(seed)
    now, cost = random.uniform(0.5, 10, 40), random.integers(1, 4_000, 40).astype(float)
    slots = schedule(Candidates(now, now * 1.2, now / 99, now / 80, np.ones(40), cost, cost[::-1]), years, 4, budget)
    assert sorted(slot.unit for slot in slots) == np.flatnonzero(now * 1.2 ** ((years - 1) / 5) >= 6.5).tolist()
    funded = [slot for slot in slots if slot.year is not None]
    assert all(slot.year >= slot.due for slot in funded)
    for year in range(years):
        assert sum(cost[slot.unit] for slot in funded if slot.year <= year) <= budget * (year + 1)


def test_the_ranking_s_export_is_the_list_on_screen_in_plain_cells(client):
    north = Substation.objects.create(name="Münster", region="North")
    scored("T1", 6.6, substation=north, name="=1+1")
    scored("T2", 9, substation=north)
    scored("T3", 10)
    scored("T4", 10, substation=north, retired=True)
    for query in ({"q": "munster"}, {"region": "North"}):
        rows = exported(client, "/health/", **query)
        assert [(row["Rank"], row["Transformer"], row["Name"]) for row in rows] == [
            ("2", "T2", ""),
            ("3", "T1", "'=1+1"),
        ]
        assert [row.transformer.code for row in client.get("/health/", query).context["rows"]] == ["T2", "T1"]
    assert 'href="?q=munster&amp;format=csv"' in client.get("/health/?q=munster").text
    Transformer.objects.create(code="T5", kind="dry")
    assert [(row["Transformer"], row["Band"]) for row in exported(client, "/health/", view="unassessed")] == [
        ("T5", "Not assessed")
    ]


def test_queries_do_not_grow_with_the_plan(client):
    counts = []
    for numbers in (range(2), range(2, 30)):
        for number in numbers:
            scored(f"T{number}", 7, substation=Substation.objects.create(name=number))
        with CaptureQueriesContext(connection) as queries:
            client.get("/health/plan/?budget=2M")
        counts.append(len(queries))
    assert counts[1] <= counts[0]
