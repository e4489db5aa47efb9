import pytest

from fleet.formats.assets.read import read_transformers


@pytest.mark.parametrize(
    ("heading", "cell"), [("Impedance (%)", "12.5"), ("%Z", "12.5"), ("uk", "12.5 %"), ("Impedance", "8.3/12.5")]
)
def test_an_asset_list_gives_the_impedance(heading, cell):
    found = read_transformers(f"code,{heading}\nT1,{cell}\n".encode())
    assert found.rows == [(2, {"code": "T1", "impedance": 12.5})]
