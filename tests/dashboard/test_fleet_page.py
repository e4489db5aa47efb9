from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from diagnostics.findings import Finding
from diagnostics.series import to_micros
from fleet.alerts.services import findings_report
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
    return [(line.transformer.code, line.condition.status.label) for line in reply.context["lines"]]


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
    assert [count for _, _, count in page().context["tiles"]] == [1, 1, 5, 0, 0]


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


def test_a_unit_that_no_method_watches_does_not_pass_for_normal(api, page):
    for code, values in {"GAS": {"h2": 5}, "TAP": {"tap_position": 3}, "UNHEARD": {"h2": 5}}.items():
        add(api, code)
        api.post("/api/v1/readings/", {"transformer": code, "time": timezone.now(), "values": values}, format="json")
    add(api, "OLD")
    api.post("/api/v1/reports/", {"transformer": "OLD", "date": "2005-01-01", "h2": 5}, format="json")
    drain()
    behind_dead_link = Finding("silence", "data", "no_readings", "", "info", 0, 0, "", "", "")
    findings_report(Transformer.objects.get(code="UNHEARD").id, "silence", [behind_dead_link])
    assert listed(page()) == [("GAS", "Learning"), ("OLD", "No data"), ("TAP", "Limits only"), ("UNHEARD", "Silent")]


def test_heat_is_told_before_a_newer_sensor_fault_and_is_never_denied(api, page):
    add(api, "A", 100)
    now = to_micros(timezone.now())
    stuck = Finding("sensor:winding_temp", "sensor", "stuck", "winding_temp", "warning", now, now, "", "", "")
    unit = Transformer.objects.get()
    findings_report(unit.id, "series", [stuck])
    assert page().context["lines"][0].condition.concerns[0].subject == "transformer"
    heat = unit.alerts.get(kind="limit")
    api.post(f"/api/v1/alerts/{heat.id}/shelve/", {"reason": "Known", "minutes": 60}, format="json")
    verdict = page("transformers/A/verdict/").content.decode()
    assert "The transformer needs attention" in verdict
    assert "Nothing has been found in the transformer" not in verdict


def test_a_faulty_sensor_alone_does_not_vouch_for_the_transformer(api, page):
    add(api, "A", 50)
    now = to_micros(timezone.now())
    stuck = Finding("sensor:top_oil_temp", "sensor", "stuck", "top_oil_temp", "warning", now, now, "", "", "")
    findings_report(Transformer.objects.get().id, "series", [stuck])
    assert "a faulty sensor would have shown can go unseen" in page("transformers/A/verdict/").content.decode()


def test_reports_that_nothing_judged_do_not_make_a_unit_normal(api, page):
    for code, fluid, more in [
        ("ESTER", "ester", {"c2h2": 400}),
        ("REJECTED", "mineral", {"review": "rejected"}),
        ("SOUND", "mineral", {"ch4": 3, "c2h6": 2, "c2h4": 1, "c2h2": 0}),
        ("TAP", "mineral", {"compartment": "tap_changer"}),
    ]:
        add(api, code, fluid=fluid)
        report = {"transformer": code, "date": timezone.localdate(), "h2": 5, **more}
        assert api.post("/api/v1/reports/", report, format="json").status_code == 201
    drain()
    assert listed(page()) == [
        ("ESTER", "Critical"),
        ("REJECTED", "No data"),
        ("TAP", "Not assessed"),
        ("SOUND", "No alert"),
    ]


def test_a_critical_unit_says_what_to_do_without_a_click(api, page):
    add(api, "A", 120)
    assert Transformer.objects.get().alerts.get().action in page().content.decode()


def test_it_is_sorted_as_people_count(api, page):
    for code, heat, place in [("T100", 50, "Bay 9"), ("T99", 120, "Bay 10"), ("t7", 70, ""), ("T8", None, "")]:
        add(api, code, heat, substation=place)
    for query, codes in {
        "": "T99 t7 T8 T100",
        "?sort=code": "t7 T8 T99 T100",
        "?sort=-code": "T100 T99 T8 t7",
        "?sort=hottest": "T99 t7 T100 T8",
        "?sort=-hottest": "T100 t7 T99 T8",
        "?sort=substation": "T100 T99 t7 T8",
        "?sort=reading": "T100 T99 t7 T8",
        "?sort=nonsense": "T99 t7 T8 T100",
    }.items():
        assert " ".join(code for code, _ in listed(page(query))) == codes
    for code, load in {"T8": 0.9, "T100": 0.2}.items():
        api.post(
            "/api/v1/readings/", {"transformer": code, "time": timezone.now(), "values": {"load": load}}, format="json"
        )
    assert [code for code, _ in listed(page("?sort=load"))] == ["T8", "T100", "t7", "T99"]


@pytest.mark.parametrize("words", ["munster", "MÜNSTER+strasse", "sn-77", "A-1042", "lodz"])
def test_every_list_finds_a_unit_by_any_of_its_names_and_shows_where_it_is(api, signed_in_as, words):
    names = {"name": "Łódź", "substation": "Münster Straße", "serial_number": "SN-77"}
    add(api, "FOUND", 120, external_ids={"maximo": "A-1042"}, **names)
    add(api, "OTHER", 100)
    for url in ("/", "/alerts/", "/setup/"):
        content = signed_in_as("engineer").get(f"{url}?q={words}").text.partition("<main")[2]
        assert ("FOUND" in content, "Münster Straße" in content.partition("<table")[2], "OTHER" in content) == (
            True,
            True,
            False,
        )
