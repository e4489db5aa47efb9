from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from tests.condition.troubled import ARCING, CLEAN
from tests.site import eventually, serious_findings

SCAN = b"%PDF-1.7 the laboratory's own report"


def test_a_gassing_unit_goes_from_its_alert_to_a_closed_case_that_the_track_record_counts(site, browser):
    site.api("transformers/", {"code": "CASE", "kind": "oil", "substation": "Case Lane", "region": "Cases"})
    for days, gases in ((200, CLEAN), (3, ARCING)):
        site.api("reports/", {"transformer": "CASE", "date": str(timezone.localdate() - timedelta(days)), **gases})
    (alert,) = eventually(lambda: site.api("alerts/?transformer=CASE")["results"])
    page = site.sign_in(browser)
    page.goto(f"/alerts/{alert['id']}/")
    page.get_by_role("button", name="Open a case").click()
    page.wait_for_url("/work/cases/*/")

    page.get_by_label("Test or task").fill("Winding resistance")
    page.get_by_role("button", name="Add task").click()
    expect(page.get_by_role("link", name="Enter results of Winding resistance")).to_be_visible()
    page.get_by_role("link", name="Enter results of Dissolved gas analysis").click()
    for gas, ppm in ARCING.items():
        page.locator(f"[name={gas}]").fill(str(ppm + 40))
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("/reports/*/")
    site.wait_for_analysis()
    page.goto("/transformers/CASE/")
    expect(page.get_by_role("region", name="Cases")).to_contain_text("Next oil sample")
    page.get_by_role("region", name="Cases").get_by_role("row").get_by_role("link").click()
    tasks = page.get_by_role("region", name="Tasks").get_by_role("row")
    expect(tasks.filter(has_text="Dissolved gas analysis")).to_contain_text("Done, by the report")
    expect(tasks.filter(has_text="Winding resistance")).to_contain_text("To do")

    page.get_by_label("File").set_input_files({"name": "<b>lab.pdf", "mimeType": "application/pdf", "buffer": SCAN})
    page.get_by_role("button", name="Attach").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="<b>lab.pdf").click()
    assert download.value.path().read_bytes() == SCAN
    assert serious_findings(page) == []

    page.get_by_role("link", name="Close the case").click()
    page.get_by_label("The diagnosis was right").check()
    page.get_by_label("Discharge in oil").check()
    page.get_by_label("In your words").fill("Flashover marks on the lead.")
    page.get_by_role("button", name="Close the case").click()
    expect(page.get_by_text("Closing the case has not ended this")).to_be_visible()
    site.wait_for_analysis()
    assert [(one["id"], one["active"]) for one in site.api("alerts/?transformer=CASE")["results"]] == [
        (alert["id"], True)
    ]

    page.goto("/work/record/?region=Cases")
    cells = page.get_by_role("row").filter(has_text="Laboratory gases").get_by_role("cell")
    expect(cells).to_have_text(["1", "1 (100\u202f%)", "0 (0\u202f%)", "0", "0", "0"])
    assert page.problems == []
