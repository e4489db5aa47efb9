import csv
import io

from fleet.accounts.models import AuditEntry
from fleet.api import transformers
from fleet.assets.models import Transformer
from fleet.changes.models import Due
from tests.fixtures import streamed

URL = "/api/v1/transformers/"


def test_a_code_and_a_kind_are_enough(api):
    reply = api.post(URL, {"code": "T1", "kind": "oil"}, format="json")
    assert (reply.status_code, reply.json()["code"], reply.json()["health_score"]) == (201, "T1", None)
    assert api.get(URL).json()["results"] == [reply.json()] == [api.get(f"{URL}t1/").json()]


def test_a_list_adds_its_valid_rows_and_names_the_others(api, transformer):
    sent = [
        {"code": "T2", "kind": "dry", "substation": "North", "external_ids": {"maximo": "A-1"}},
        {"code": "t1", "kind": "oil"},
        {"code": "T3", "kind": "gas"},
        {"code": "a/b", "kind": "oil"},
        {"code": "T4", "kind": "oil", "substation": "north"},
        {"code": "T4", "kind": "oil"},
    ]
    reply = api.post(URL, sent, format="json").json()
    assert [(unit["code"], unit["substation"]) for unit in reply["results"]] == [("T2", "North"), ("T4", "North")]
    assert [(r["row"], r["field"]) for r in reply["refused"]] == [(2, "code"), (3, "kind"), (4, "code"), (6, "code")]
    assert api.post(URL, sent, format="json").status_code == 400


def test_a_change_is_audited_and_has_the_unit_analysed_again_only_if_the_methods_would_see_it(api, transformer):
    api.patch(f"{URL}T1/", {"name": "North 1"}, format="json")
    assert not Due.objects.filter(topic="series").exists()
    api.patch(f"{URL}T1/", {"rated_current": 210}, format="json")
    assert Due.objects.filter(topic="series").exists()
    assert AuditEntry.objects.latest("id").details == {"rated_current": [None, 210]}


def test_a_change_keeps_one_that_was_made_since_the_unit_was_read(api, transformer, monkeypatch):
    monkeypatch.setattr(transformers, "transformer_or_404", lambda code: transformer)
    Transformer.objects.update(rated_mva=40)
    api.patch(f"{URL}T1/", {"name": "North 1"}, format="json")
    assert Transformer.objects.values_list("name", "rated_mva").get() == ("North 1", 40)


def test_lists_come_in_pages(api):
    api.post(URL, [{"code": f"T{number}", "kind": "oil"} for number in range(3)], format="json")
    first = api.get(f"{URL}?limit=2").json()
    last = api.get(first["next"]).json()
    assert [unit["code"] for unit in first["results"] + last["results"]] == ["T0", "T1", "T2"]
    assert last["next"] is None


def test_a_formula_or_a_line_break_in_a_name_stays_text_in_csv(api):
    api.post(URL, {"code": "T1", "kind": "oil", "name": '=HYPERLINK("x")\nsecond', "rated_mva": 40}, format="json")
    [row] = csv.DictReader(io.StringIO(streamed(api.get(f"{URL}?format=csv"))))
    assert (row["name"], row["rated_mva"]) == ('\'=HYPERLINK("x")\nsecond', "40.0")


def test_a_misspelt_field_is_refused_and_not_dropped(api, transformer):
    reply = api.patch(f"{URL}T1/", {"retird": True}, format="json")
    assert (reply.status_code, reply.json()) == (400, {"retird": ["There is no such field. Did you mean retired?"]})
    assert api.post(f"{URL}T1/sensors/", {"channel": "load", "tags": "N.T1"}, format="json").status_code == 400
    repair = {"transformer": "T1", "date": "2024-07-01", "kind": "repair", "fault": ["d9"]}
    assert "faults?" in api.post("/api/v1/events/", repair, format="json").json()["fault"][0]


def test_what_was_fetched_can_be_sent_back(api, transformer):
    assert api.patch(f"{URL}T1/", api.get(f"{URL}T1/").json(), format="json").status_code == 200


def test_a_standard_channel_takes_no_other_unit_since_nothing_would_be_converted(api, transformer):
    def set_unit(channel, unit):
        return api.post(f"{URL}T1/sensors/", {"channel": channel, "unit": unit}, format="json")

    assert "always in °C" in set_unit("top_oil_temp", "°F").json()["unit"][0]
    assert set_unit("top_oil_temp", "°C").status_code == set_unit("bottom_oil", "°F").status_code == 201
