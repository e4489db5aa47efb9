"""Regions, costs and customers on the asset record, and the region filter of every list."""

import pytest
from django.utils import timezone

from fleet.alerts.models import Alert
from fleet.api.lists import ExportedList
from fleet.assets.models import Substation, Transformer
from fleet.formats.assets.amounts import read_amount
from fleet.intake import imports
from fleet.intake.models import Import
from tests.intake.test_import_pages import confirm, upload
from tests.test_every_url import routes

UNITS = "/api/v1/transformers/"


def regions():
    return dict(Substation.objects.values_list("name", "region"))


def test_a_region_is_set_through_a_unit_and_keeps_one_spelling(api):
    sent = [
        {"code": "T1", "kind": "oil", "substation": "Alder", "region": "North", "replacement_cost": 900_000},
        {"code": "T2", "kind": "oil", "substation": "Birch", "region": "NORTH", "customers": 12_000},
        {"code": "T3", "kind": "oil", "substation": "Alder", "region": None},
        {"code": "T4", "kind": "oil"},
        {"code": "T5", "kind": "oil", "region": "North"},
    ]
    reply = api.post(UNITS, sent, format="json").json()
    assert [unit["region"] for unit in reply["results"]] == ["North", "North", "North", None]
    assert [(refusal["row"], refusal["field"]) for refusal in reply["refused"]] == [(5, "region")]
    assert api.patch(f"{UNITS}T2/", {"region": "South"}, format="json").json()["region"] == "South"
    assert [unit["code"] for unit in api.get(UNITS, {"region": "north"}).json()["results"]] == ["T1", "T3"]


def test_an_asset_list_sets_regions_and_costs_and_undoing_it_puts_them_back(signed_in_as):
    client = signed_in_as("engineer")
    Transformer.objects.create(code="T1", kind="oil", substation=Substation.objects.create(name="Alder", region="Old"))
    rows = 'T1,,North,450,"12,000"\nT2,Birch,South,1.2M,\nT3,birch,West,,\nT4,,West,,\n'
    upload(client, assets=f"code,site,District,Replacement cost (k€),Customers served\n{rows}")
    confirm(client, job := Import.objects.get())
    assert regions() == {"Alder": "North", "Birch": "South"}
    stored = Transformer.objects.values_list("replacement_cost", "customers")
    assert list(stored) == [(450_000, 12_000), (1_200_000, None), (None, None), (None, None)]
    page = client.get(job.get_absolute_url()).text
    assert "An earlier row puts birch in South." in page
    assert "A region is made of substations" in page
    client.post(f"/imports/{job.id}/undo/")
    imports.imports_drain()
    assert regions() == {"Alder": "Old"}


@pytest.mark.parametrize(
    ("cell", "heading", "amount"),
    [
        ("£1,200,000", "Cost", 1_200_000),
        ("1.200.000,50 €", "Cost", 1_200_000),
        ("250.000", "Cost (EUR)", 250_000),
        ("USD 1.25m", "Cost", 1_250_000),
        ("1.250", "Cost (£m)", 1_250_000),
        ("1,5", "Cost (M€)", 1_500_000),
        ("1,250", "Cost ($000)", 1_250_000),
        ("450", "Cost (kEUR)", 450_000),
        ("450 K€", "Cost (£m)", 450_000),
    ],
)
def test_amounts_as_people_write_them(cell, heading, amount):
    assert read_amount(cell, heading, ".") == amount


@pytest.mark.parametrize("cell", ["about 5", "5 lakh", "1-2M", "£"])
def test_what_is_no_amount_is_refused(cell):
    with pytest.raises(ValueError, match="is not a"):
        read_amount(cell, "Cost", ".")


def test_a_region_s_alerts_include_its_dead_links_and_the_whole_fleet_s(api):
    places = [{}]
    for name in ("North", "South"):
        site = Substation.objects.create(name=f"{name} site", region=name)
        places += [{"substation": site}, {"transformer": Transformer.objects.create(code=name, substation=site)}]
    places.append({"transformer": Transformer.objects.create(code="Nowhere")})
    ids = [Alert.objects.create(**place, raised=timezone.now()).id for place in places]
    assert sorted(alert["id"] for alert in api.get("/api/v1/alerts/?region=North").json()["results"]) == ids[:3]


def test_every_list_of_the_api_takes_a_region_and_refuses_an_unknown_one(api):
    Substation.objects.create(name="Alder", region="North")
    lists = [route for route, view in routes() if issubclass(getattr(view, "cls", object), ExportedList)]
    assert len(lists) >= 10
    for route in (route for route in lists if "<" not in route):
        assert [api.get(f"/{route}?region={name}").status_code for name in ("North", "Nord")] == [200, 404], route
