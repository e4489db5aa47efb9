"""From data sent or imported, through the real workers, to pages in a real browser."""

import io

import pandas as pd
import pytest
from playwright.sync_api import expect

from diagnostics.training.bayes import WORKED_CASE
from tests.fielddata import field_file
from tests.site import box_of, serious_findings
from tests.specimen import HOSTILE, send_to_site


def trace_names(page):
    expect(page.locator("#readings .legendtext").first).to_be_visible()
    return page.locator("#readings .legendtext").all_text_contents()


def test_each_of_the_four_methods_turns_data_sent_over_rest_into_a_result_on_the_page(site, browser):
    send_to_site(site, "FOUR")
    page = site.sign_in(browser)
    page.get_by_role("link", name="FOUR", exact=True).first.click()

    findings = page.locator("#history")
    expect(findings.get_by_role("row").filter(has_text="Winding B sensor dropped out")).to_contain_text("pca")
    expect(findings.get_by_role("row").filter(has_text="Cooling failure")).to_contain_text("pt-tnnet")
    expect(page.locator("#recordings")).to_contain_text("CA")
    expect(page.locator("#ranking")).to_contain_text("ischarge")
    expect(page.locator("#verdict")).to_contain_text("The transformer needs attention")
    assert {"Winding B", "Winding B, expected", "Winding B, recovered (estimate)"} <= set(trace_names(page))

    assert HOSTILE in [name.replace("\u200b", "") for name in trace_names(page)]
    expect(page.get_by_role("heading", level=1)).to_contain_text(HOSTILE)
    assert page.locator("a[href*='x.invalid'], a[*|href*='x.invalid'], #planted").count() == 0
    assert serious_findings(page) == []

    with page.expect_response(lambda reply: "traces/" in reply.url and "start=" in reply.url) as zoomed:
        page.locator("#readings").scroll_into_view_if_needed()
        box = box_of(page.locator("#readings .nsewdrag").first)
        page.mouse.move(box["x"] + 300, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 400, box["y"] + 100, steps=4)
        page.mouse.up()
    start, stop = zoomed.value.json()["layout"]["xaxis"]["range"]
    assert 6 < (stop - start) / 3_600_000 < 24

    page.get_by_role("button", name="24 h").click()
    later = {"transformer": "FOUR", "time": "2026-10-01T00:10Z", "values": {"tap_changer_temp": 51}}
    site.api("readings/", [later])
    expect(page.locator("#readings .legendtext").filter(has_text="Tap changer").first).to_be_visible()
    for path in ("/", "/setup/", "/setup/transformers/FOUR/", "/setup/tokens/", "/api/v1/docs/"):
        page.goto(path)
        assert path.startswith("/api/") or serious_findings(page) == []
    expect(page.get_by_text("/api/v1/readings/").first).to_be_visible()
    assert page.problems == []


def test_field_data_are_imported_diagnosed_shown_and_exported_whole(site, browser):
    series = {"T06": "edp/T06.csv", "T01": "edp/T01.csv", "D": "gas-monitors/Transformer_D_Lancaster.csv"}
    files = {code: field_file(name) for code, name in series.items()}
    kinds = {"T06": "dry", "T01": "dry", "D": "oil", "RELAY": "oil", "PAPER": "oil"}
    site.api("transformers/", [{"code": f"FIELD-{code}", "kind": kind} for code, kind in kinds.items()])
    site.api("transformers/FIELD-PAPER/", {"voltage_kv": 110, "rated_mva": 20}, method="PATCH")
    for code, path in files.items():
        site.command("import_readings", path, "--transformer", f"FIELD-{code}")
    site.command("import_recordings", field_file("comtrade/esticonv/3.cfg"), "--transformer", "FIELD-RELAY")
    site.api("reports/", {"transformer": "FIELD-PAPER", "date": "2008-05-15", **WORKED_CASE})
    site.wait_for_analysis()

    for code, path in files.items():
        exported = pd.read_csv(io.StringIO(site.api(f"transformers/FIELD-{code}/readings/?format=csv")))
        original = pd.read_csv(path, index_col=0)
        original = original[~original.index.duplicated()]
        assert len(exported) == len(original)
        totals = [sorted(frame.select_dtypes("number").sum()) for frame in (exported, original)]
        assert totals[0] == pytest.approx(totals[1], rel=1e-12)

    page = site.sign_in(browser)
    for code, panel, shown in [
        ("T01", "#verdict", "Cooling failure (Winding C)"),
        ("T06", "#checks", "learned"),
        ("D", "#gases", "Hydrogen"),
        ("RELAY", "#recordings", "BG"),
        ("PAPER", "#ranking", "Damp insulation"),
    ]:
        page.goto(f"/transformers/FIELD-{code}/")
        expect(page.locator(panel)).to_contain_text(shown)
    assert page.problems == []
