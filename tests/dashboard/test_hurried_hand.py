"""In Chromium, on a running site."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect


@pytest.fixture
def page(site, browser):
    page = site.sign_in(browser)
    yield page
    assert page.problems == []


def send(site, code, **values):
    if site.request(f"/api/v1/transformers/{code}/")[0] == 404:
        site.api("transformers/", {"code": code, "kind": "oil"})
    site.api("readings/", [{"transformer": code, "time": datetime.now(UTC).isoformat(), "values": values}])


def states(site, code):
    return {alert["channel"]: alert["state"] for alert in site.api(f"alerts/?transformer={code}&kind=limit")["results"]}


def rest_on(page, control):
    control.hover()
    return control.bounding_box()


def press(page):
    page.mouse.down()
    page.mouse.up()


def test_a_trip_that_arrives_under_the_pointer_is_shown_and_not_acknowledged(site, page):
    send(site, "HAND-1", top_oil_temp=99)
    page.goto("/alerts/?q=HAND-")
    button = page.get_by_role("row").filter(has_text="HAND-1").get_by_role("button")
    place = rest_on(page, button)
    send(site, "HAND-2", buchholz_trip=1)
    expect(page.get_by_role("row").filter(has_text="HAND-2")).to_be_in_viewport()
    assert button.bounding_box()["y"] == pytest.approx(place["y"], abs=1)
    press(page)
    expect(page.get_by_role("status")).to_contain_text("Acknowledged HAND-1: Top oil")
    assert states(site, "HAND-2") == {"buchholz_trip": "unacknowledged"}

    page.goto("/transformers/HAND-2/")
    page.get_by_label("Comment").wait_for()
    rest_on(page, page.get_by_role("button", name="Acknowledge"))
    send(site, "HAND-2", pressure_relief_trip=1)
    expect(page.get_by_role("button", name="Acknowledge all")).to_be_visible()
    press(page)
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    assert set(states(site, "HAND-2").values()) == {"unacknowledged"}

    page.get_by_label("Comment").fill("Crew sent")
    page.get_by_role("heading", level=1).click()
    site.api("alerts/acknowledge/", {"ids": [one["id"] for one in site.api("alerts/?transformer=HAND-2")["results"]]})
    expect(page.get_by_role("alert")).to_contain_text("You had written: Crew sent")
    site.api("transformers/HAND-2/", {"retired": True}, method="PATCH")


def test_back_gives_the_whole_page_with_filters_that_match_its_list(site, page):
    send(site, "BACK-1", top_oil_temp=99)
    page.goto("/alerts/?q=BACK-")
    send(site, "BACK-2", top_oil_temp=99)
    page.get_by_role("link", name="BACK-2", exact=True).click()
    page.wait_for_url("/transformers/BACK-2/")
    page.go_back()
    expect(page.get_by_role("region", name="Alert bar")).to_be_visible()
    page.get_by_label("Severity").select_option("critical")
    expect(page.get_by_text("No alerts here match")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("link", name="BACK-2", exact=True)).to_be_visible()
    expect(page.get_by_label("Severity")).to_have_value("")
    site.api("alerts/acknowledge/", {"ids": [one["id"] for one in site.api("alerts/?severity=warning")["results"]]})


def test_double_clicks_reloads_removals_and_old_forms(site, page):
    site.api("transformers/", {"code": "TWICE-1", "kind": "oil"})

    def events():
        return len(site.api("events/?transformer=TWICE-1")["results"])

    page.goto("/transformers/TWICE-1/events/new/")
    page.get_by_label("What happened").select_option("lightning")
    page.get_by_role("button", name="Save").dblclick()
    page.wait_for_url("/transformers/TWICE-1/")
    assert events() == 1

    page.goto("/transformers/TWICE-1/reports/")
    for answer in ("Keep it", "Remove"):
        assert events() == 1
        page.get_by_role("button", name="Remove the lightning").click()
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
    expect(page.get_by_role("status")).to_contain_text("Removed")
    assert events() == 0

    form = {"kind": "lightning", "date": "2026-01-01"}
    form["csrfmiddlewaretoken"] = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    cookies = {"Cookie": "; ".join(f"{one['name']}={one['value']}" for one in page.context.cookies())}
    request = Request(f"{site.url}/transformers/TWICE-1/events/new/", urlencode(form).encode(), cookies)
    with ThreadPoolExecutor(3) as hands:
        list(hands.map(lambda _: urlopen(request).close(), range(3)))
    assert events() == 1

    page.goto("/setup/tokens/")
    page.get_by_label("Name").fill("twice")
    page.get_by_label("Role").select_option("viewer")
    page.get_by_role("button", name="Create token").click()
    page.locator("#secret").wait_for()
    page.reload()
    expect(page.get_by_role("row").filter(has_text="twice")).to_have_count(1)

    page.goto("/setup/transformers/TWICE-1/")
    site.api("transformers/TWICE-1/", {"retired": True}, method="PATCH")
    page.get_by_label("Name", exact=True).fill("North")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Retired is now ticked")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("/transformers/TWICE-1/")
    assert site.api("transformers/TWICE-1/").items() >= {"name": "North", "retired": True}.items()
