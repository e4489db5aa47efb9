import pytest

from fleet.formats.assets.read import read_transformers
from fleet.formats.options import Options
from fleet.formats.records import FormatError
from tests.formats.spreadsheets import xlsx


def test_an_asset_register_is_read_as_kept():
    header = [
        "Asset ID",
        "Site",
        "Type",
        "Rating (kVA)",
        "Voltage",
        "Cooling",
        "Year",
        "Maximo ID",
        "Criticality",
        "Owner",
    ]
    rows = [
        ["Asset register"],
        header,
        ["T1", "North", "Oil-immersed", "40000/63000", "110/20 kV", "onan/onaf", 1987, 1042, "High", "Grid"],
        ["T2", "North", "Cast resin", 2500, "20 kV / 400 V", "n/a", "03.05.2011", None, None, "Grid"],
    ]
    found = read_transformers(xlsx({"Fleet": rows}))
    shared = {"substation": "North"}
    assert found.rows == [
        (3, shared | {"code": "T1", "kind": "oil", "rated_mva": 63, "voltage_kv": 110, "low_voltage_kv": 20}
         | {"cooling": "ONAF", "year_built": 1987, "external_ids": {"maximo": "1042"}, "criticality": 3}),
        (4, shared | {"code": "T2", "kind": "dry", "rated_mva": 2.5, "voltage_kv": 20, "low_voltage_kv": 0.4}
         | {"year_built": 2011}),
    ]  # fmt: skip
    assert found.description.lines()[-1] == "Owner -> not used (it is not a field of a transformer)"


def test_the_cooling_class_tells_the_kind_and_a_type_that_is_no_kind_is_left_out():
    found = read_transformers(b"Name;Type;Cooling\nT1;Power;AN\nT2;Distribution;OA/FA\n")
    assert [fields for _, fields in found.rows] == [
        {"code": "T1", "cooling": "AN", "kind": "dry"},
        {"code": "T2", "cooling": "ONAF", "kind": "oil"},
    ]


def test_a_bad_cell_costs_only_itself_and_a_bad_code_its_row():
    found = read_transformers(b"code,kind,rating\nT1,gas,50\nT2,oil,1000\n,oil,1\nT4,oil,1000 kVA\nTotal,,3\n")
    assert found.rows == [
        (2, {"code": "T1"}),
        (3, {"code": "T2", "kind": "oil"}),
        (5, {"code": "T4", "kind": "oil", "rated_mva": 1}),
    ]
    refused = [(refusal.row, refusal.field) for refusal in found.refused]
    assert refused == [(2, "kind"), (2, "rating"), (3, "rating"), (4, "code"), (6, "code")]
    assert "could be kVA or MVA" in found.refused[1].cause


def test_a_list_without_codes_asks_for_them_and_takes_a_mapping():
    data = b"Bay,Size\nB7,630\n"
    with pytest.raises(FormatError, match="No column of transformer codes"):
        read_transformers(data)
    found = read_transformers(data, Options(mapping={"bay": "code", "Size": "rated_mva (kVA)"}))
    assert found.rows == [(2, {"code": "B7", "rated_mva": 0.63})]


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("Voltage", "11/415", "V or kV"),
        ("HV,LV", "20,400", "above the high voltage"),
        ("Rated current", "210/1155", "several windings"),
    ],
)
def test_a_rating_that_could_be_read_two_ways_is_refused(header, row, cause):
    assert cause in read_transformers(f"code,{header}\nT1,{row}\n".encode()).refused[0].cause


@pytest.mark.parametrize(
    ("heading", "cell", "fields"),
    [
        ("Voltage (kV)", "15/400", {"voltage_kv": 400, "low_voltage_kv": 15}),
        ("Voltage", "138GrdY/79.7 kV", {"voltage_kv": 138}),
        ("Voltage", "69 Delta/12.47Y/7.2", {"voltage_kv": 69, "low_voltage_kv": 12.47}),
        ("Voltage", "138Y/13.8", {"voltage_kv": 138, "low_voltage_kv": 13.8}),
        ("Voltage", "110 ± 9x1.78 % / 20 kV", {"voltage_kv": 110, "low_voltage_kv": 20}),
        ("Voltage", "132 kV +10% -20%", {"voltage_kv": 132}),
        ("Cooling", "Air natural?", {}),
        ("Currents measured on", "LV winding", {"measured_winding": "lv"}),
        ("Rated current", "210/262/330", {"rated_current": 330}),
        ("Criticality", "Non-critical", {"criticality": 1}),
        ("Criticality", "Very high", {"criticality": 4}),
        ("Type", "Ester filled", {"kind": "oil", "fluid": "ester"}),
        ("Type", "Öl", {"kind": "oil"}),
        ("Type", "Oil-free", {"kind": "dry"}),
        ("Fluid", "Oil", {"fluid": "mineral"}),
        ("Fluid", "Ester", {"fluid": "ester"}),
        ("Fluid", "Envirotemp FR3", {"fluid": "natural_ester"}),
        ("Fluid", "natural_ester", {"fluid": "natural_ester"}),
        ("Fluid", "MIDEL 7131", {"fluid": "synthetic_ester"}),
        ("Fluid", "Natural ester (sunflower)", {"fluid": "sunflower_ester"}),
        ("Type", "Synthetic ester filled", {"kind": "oil", "fluid": "synthetic_ester"}),
        ("Fluid", "Air", {"kind": "dry"}),
    ],
)
def test_a_cell_is_taken_for_what_it_means(heading, cell, fields):
    assert read_transformers(f"code,{heading}\nT1,{cell}\n".encode()).rows == [(2, {"code": "T1"} | fields)]
