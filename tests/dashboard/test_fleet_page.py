from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from fleet.analysis.driver import drain
from fleet.analysis.models import Failure
from fleet.assets.models import Transformer


@pytest.fixture
def page(signed_in_as):
    client = signed_in_as("viewer")
    return lambda query="": client.get(f"/{query}")


def add(api, code, top_oil=None, age=timedelta(), **nameplate):
    api.post("/api/v1/transformers/", {"code": code, "kind": "oil", **nameplate}, format="json")
    if top_oil:
        row = {"transformer": code, "time": (timezone.now() - age).isoformat(), "values": {"top_oil_temp": top_oil}}
        api.post("/api/v1/readings/", [row], format="json")


def listed(reply):
    return [(line.transformer.code, line.standing.label) for line in reply.context["lines"]]


def test_what_needs_attention_comes_first_and_nothing_missing_passes_for_normal(api, page):
    add(api, "A")
    add(api, "B", 50)
    add(api, "C", 50, age=timedelta(days=3))
    add(api, "D", 50)
    add(api, "W", 100)
    add(api, "X", 120)
    drain()
    add(api, "E", 50)
    Failure.objects.create(transformer=Transformer.objects.get(code="D"), topic="series", retry_at=timezone.now())
    assert listed(page()) == [
        ("X", "Critical"),
        ("W", "Warning"),
        ("A", "No data"),
        ("B", "Learning"),
        ("C", "Old data"),
        ("D", "Not analysed"),
        ("E", "Analysing"),
    ]
    assert [count for _, _, count in page().context["tiles"]] == [1, 1, 5, 0]


def test_it_is_searched_filtered_and_grouped(api, page):
    add(api, "A", 120, substation="South")
    add(api, "B", substation="North", name="Grid one")
    add(api, "C", retired=True)
    for query, codes in {
        "?q=grid+NORTH": "B",
        "?level=critical": "A",
        "?group=on": "BA",
        "?show=retired": "C",
        "?q=%00": "AB",
    }.items():
        assert "".join(code for code, _ in listed(page(query))) == codes


def test_its_queries_do_not_grow_with_the_fleet(api, page):
    counts = []
    for first, last in ((0, 2), (2, 12)):
        for number in range(first, last):
            add(api, f"T{number}", 120, substation=f"S{number}")
        with CaptureQueriesContext(connection) as queries:
            page()
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_an_empty_site_says_what_to_do(signed_in_as):
    assert b"Import an asset list" in signed_in_as("admin").get("/").content
