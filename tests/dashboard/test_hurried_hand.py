"""In Chromium, on a running site."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from tests.site import box_of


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
    return box_of(control)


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
    assert box_of(button)["y"] == pytest.approx(place["y"], abs=1)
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


def test_a_hand_that_has_not_moved_since_its_last_click_is_guarded_too(site, page):
    for code in ("STILL-1", "STILL-2"):
        send(site, code, top_oil_temp=99)
    page.goto("/alerts/?q=STILL-")
    button = page.get_by_role("button", name="Acknowledge", exact=True).first
    place = rest_on(page, button)
    page.reload()
    button = page.locator(f"#{button.get_attribute('id')}")
    send(site, "STILL-3", top_oil_temp=120)
    expect(page.get_by_role("row").filter(has_text="STILL-3")).to_be_visible()
    assert box_of(button)["y"] == pytest.approx(place["y"], abs=1)


def test_a_refusal_keeps_what_was_chosen_and_typed(site, page):
    send(site, "KEPT-1", top_oil_temp=99)
    page.goto("/alerts/?q=KEPT-1")
    page.get_by_label("Comment").fill("Crew sent")
    page.get_by_role("button", name="Acknowledge ticked").click()
    expect(page.get_by_role("status")).to_contain_text("Tick the alerts")
    expect(page.get_by_label("Comment")).to_have_value("Crew sent")

    page.get_by_role("link", name="Top oil above its limit").click()
    page.get_by_label("How long to shelve").select_option("15")
    page.get_by_role("button", name="Shelve for").click()
    expect(page.get_by_role("alert")).to_contain_text("Give a reason")
    expect(page.get_by_label("How long to shelve")).to_have_value("15")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_contain_text("KEPT-1")


def test_an_impossible_value_is_refused_where_the_eye_is(site, page):
    site.api("transformers/", {"code": "NEVER-1", "kind": "oil"})
    report = {"Date of sample or test": "2026-01-05", "Carbon dioxide": "2,500"}
    for path, typed, cause in [
        ("/transformers/NEVER-1/limits/", {"Top oil critical": "950"}, "at most 250 °C"),
        ("/setup/transformers/NEVER-1/", {"High voltage": "20", "Low voltage": "110"}, "is above the high"),
        ("/transformers/NEVER-1/reports/new/", {"Hydrogen": "9", "Date of sample": "0026-01-05"}, "before 1900"),
        ("/transformers/NEVER-1/reports/new/", report, "could be 2500 or 2.5"),
        ("/setup/people/new/", {"User name": "ADMIN"}, "only in letter case"),
    ]:
        page.goto(path)
        for label, text in typed.items():
            page.get_by_label(label).fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_text(cause).first).to_be_in_viewport()
        expect(page.locator(":focus")).to_have_attribute("aria-invalid", "true")
        expect(page.get_by_label(label)).to_have_value(text)


def test_a_unit_shows_every_window_that_holds_its_warnings(site, page):
    site.api("transformers/", {"code": "HELD-1", "kind": "oil", "substation": "Held"})
    for reason, query in {"Busbar work": "", "Fan change": "?transformer=HELD-1"}.items():
        page.goto(f"/alerts/maintenance/plan/{query}")
        page.get_by_label("Or a whole substation").select_option(label="None" if query else "Held")
        page.get_by_label("Reason").fill(reason)
        page.get_by_role("button", name="Plan maintenance").dblclick()
        page.wait_for_url("/alerts/maintenance/")
    page.goto("/transformers/HELD-1/")
    send(site, "HELD-1", top_oil_temp=99)
    expect(page.locator("#alerts tbody")).to_contain_text("Suppressed")
    for reason in ("Busbar work", "Fan change"):
        expect(page.locator("#alerts .notice", has_text=reason)).to_have_count(1)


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
