"""Every page in the URL list, in Chromium: on a desk and a phone, light and dark, by keyboard, and on paper.

The walk takes a light desk and a dark phone. With a folder named in SCREENSHOTS it takes all four, and saves them.
"""

import math
import os
import re
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import pypdfium2
import pytest
from django import forms
from django.apps import apps
from playwright.sync_api import expect

from fleet.accounts.models import User
from fleet.dashboard.safety.edits import EditForm
from tests.site import box_of
from tests.specimen import HOSTILE, send_to_site
from tests.test_every_url import routes

CODE, SISTER = "WALK", "WALK-2"
DESK, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}
VIEWS = [(DESK, "light"), (DESK, "dark"), (PHONE, "dark"), (PHONE, "light")]
WORDS = {"code": CODE, "channel": "top_oil_temp", "kind": "readings", "key": "water"}
NOT_PAGES = r"api/|healthz|metrics|sign-out/|sign-in/.|.*/traces/|.*/browse/"  # the last needs an OPC UA server

AXE = """async () => {
    if (document.documentElement.scrollWidth > innerWidth) return ["It scrolls sideways"];
    const { violations } = await axe.run({ exclude: [".chart > *"] }, { resultTypes: ["violations"] });
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    return serious.flatMap(({ id, nodes }) => nodes.slice(0, 2).map(({ html }) => `${id}: ${html.slice(0, 200)}`));
}"""
SETTLED = """() => !document.querySelector(".htmx-request, [aria-busy=true]")
    && [...document.querySelectorAll(".chart")].every((chart) =>
        !chart.checkVisibility() || chart.layout?.width === chart.clientWidth)"""
FRAMES = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture(scope="module")
def walked(site):
    send_to_site(site, CODE)
    alike = {"design": "W", "parallel_group": "A", "rated_mva": 40}
    site.api(f"transformers/{CODE}/", alike, method="PATCH")
    site.api("transformers/", {"code": SISTER, "kind": "oil", "substation": HOSTILE, "manufacturer": HOSTILE, **alike})
    site.wait_for_analysis()
    yield site
    for code in (CODE, SISTER):
        site.api(f"transformers/{code}/", {"retired": True}, method="PATCH")


@pytest.fixture
def furnished(walked, browser, closed_port):
    """A page on a site with one of everything. A new kind of object fails the walk until it is added here."""
    site, page = walked, walked.sign_in(browser)
    point = {"transformer": CODE, "channel": "h2", "register": 1}
    source = {"name": CODE, "kind": "modbus", "address": f"127.0.0.1:{closed_port}", "enabled": False}
    added = site.api("sources/", source | {"points": [point]})
    columns = "alerts_destination (name, address, service, level, region)"
    site.sql(
        f"INSERT INTO {columns} VALUES (%s, %s, 'JSON', 'critical', %s)", CODE, f"json://{source['address']}", CODE
    )
    page.goto("/imports/")
    table = b"transformer,date,h2\nWALK,2026-01-05,9\n"
    page.get_by_label("Files").set_input_files({"name": "lab.csv", "mimeType": "text/csv", "buffer": table})
    page.wait_for_url("**/imports/*/")
    yield page
    site.request(f"/api/v1/sources/{added['id']}/", method="DELETE")
    site.sql("DELETE FROM alerts_destination WHERE name = %s", CODE)


def filled(site, route):
    models = {str(model._meta.verbose_name_plural): model for model in apps.get_models()} | {"people": User}

    def newest(match):
        table = match[1] in models and models[match[1]]._meta.db_table
        return f"{match[1]}/{(table and site.sql(f'SELECT max(id) FROM {table}')[0][0]) or 0}"

    return "/" + re.sub(r"<\w+:(\w+)>", lambda match: WORDS[match[1]], re.sub(r"(\w+)/<int:\w+>", newest, route))


def settle(page):
    page.evaluate(FRAMES)
    page.wait_for_function(SETTLED)


def faults_of(page, path):
    faults, folder = [], os.environ.get("SCREENSHOTS")
    for size, theme in VIEWS if folder else VIEWS[::2]:
        page.set_viewport_size(size)
        page.evaluate("(theme) => document.documentElement.dataset.theme = theme", theme)
        settle(page)
        found = page.evaluate(AXE)
        faults += [f"{path} at {size['width']}, {theme}: {fault}" for fault in found]
        if folder:
            page.evaluate("document.dispatchEvent(new Event('theme'))")
            page.screenshot(path=Path(folder, f"{size['width']}-{theme}{path.replace('/', '_')}.png"), full_page=True)
    return faults


def test_every_page_is_accessible_and_fits_at_both_widths_in_both_themes(walked, furnished):
    page, faults, seen = furnished, [], []
    page.add_init_script(files("axe_playwright_python").joinpath("axe.min.js").read_text())
    for path in (filled(walked, route) for route, _ in routes() if not re.match(NOT_PAGES, route)):
        reply = page.request.get(path, max_redirects=0)
        if reply.status not in (200, 302, 405):
            faults.append(f"{path} gives {reply.status}")
        elif reply.body().startswith(b"<!doctype"):  # else it is a file, an action, or a panel of another page
            page.set_viewport_size(DESK)
            page.goto(path)
            faults += faults_of(page, path)
            seen.append(path)
    assert faults + page.problems == [], "\n".join(faults)
    assert len(seen) > 50


def test_every_form_that_edits_what_is_stored_is_guarded_against_going_stale():
    def descendants(form):
        return {form}.union(*map(descendants, form.__subclasses__()))

    list(routes())  # which imports them all
    ours = {form for form in descendants(forms.ModelForm) if form.__module__.startswith("fleet.")}
    only_add = {"TokenForm", "WindowForm"}
    assert {form.__name__ for form in ours if not issubclass(form, EditForm)} == only_add


def type_sizes(sheet):
    text = sheet.get_textpage()
    for index in range(text.count_chars()):
        if not chr(pypdfium2.raw.FPDFText_GetUnicode(text, index)).isspace():
            pypdfium2.raw.FPDFText_GetMatrix(text, index, scale := pypdfium2.raw.FS_MATRIX())
            yield pypdfium2.raw.FPDFText_GetFontSize(text, index) * math.hypot(scale.c, scale.d)


def test_the_printed_report_is_whole_legible_named_and_dated(walked, browser):
    walked.sql(
        """INSERT INTO findings_finding (transformer_id, source, condition, kind, type, channel, severity, started,
            raised, cleared, withdrawn, summary, action, model, evidence)
        SELECT id, 'test', n, 'data', 'gap', '', 'info', day, day, day, false, 'Entry' || n || '.', '', '', '{}'
        FROM assets_transformer, generate_series(1, 13) n, make_date(2026, 1, n) day WHERE code = %s""",
        CODE,
    )
    page = walked.sign_in(browser, viewport={"width": 2560, "height": 1300}, color_scheme="dark")
    page.goto(f"/transformers/{CODE}/")
    settle(page)
    page.clock.set_fixed_time(datetime(2031, 5, 6, 7, 8, tzinfo=UTC))
    headings = page.locator("main section > header h2").all_inner_texts()
    assert len(headings) > 9
    for paper in ("A4", "Letter"):
        sheets = list(pypdfium2.PdfDocument(page.pdf(format=paper)))
        texts = [sheet.get_textpage().get_text_range() for sheet in sheets]
        whole = " ".join(" ".join(texts).split())
        expected = [*headings, "Winding B, expected", "Duval triangle 1", *(f"Entry{n}." for n in range(1, 14))]
        assert [words for words in expected if words not in whole] == []
        assert all(CODE in text and "printed 2031-05-06 07:08" in text for text in texts)
        assert min(size for sheet in sheets for size in type_sizes(sheet)) >= 8
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"


def test_a_zoom_says_how_to_leave_it_and_a_reload_keeps_the_period(walked, browser):
    page = walked.sign_in(browser)

    def days():
        settle(page)
        ends = page.evaluate("document.querySelector('#readings .chart')._fullLayout.xaxis._rl")
        return (ends[1] - ends[0]) / 86_400_000

    page.goto(f"/transformers/{CODE}/")
    page.get_by_role("button", name="30 days").click()
    assert days() == pytest.approx(31, abs=1)
    plot = page.locator("#readings .nsewdrag").first
    plot.drag_to(plot, source_position={"x": 300, "y": 100}, target_position={"x": 400, "y": 100}, force=True, steps=4)
    page.wait_for_url(re.compile("start="))
    page.reload()
    assert 1 < days() < 4
    page.get_by_role("button", name="Reset zoom").click()
    assert days() == pytest.approx(31, abs=1)


def test_the_fleet_is_searched_and_sorted_as_people_write_and_count(site, browser):
    site.api("transformers/", [{"code": f"ORD{n}", "kind": "dry", "substation": "Münster"} for n in (100, 99)])
    page = site.sign_in(browser)
    page.get_by_label("Search").fill("munster")
    page.keyboard.press("Enter")
    expect(page.locator(".units tbody tr")).to_have_text([re.compile(rf"ORD{n}\s+Münster") for n in (99, 100)])
    for order in ("code", "-code"):
        page.locator(".units thead").get_by_role("link", name="Transformer").click()
        page.wait_for_url(re.compile(f"sort={order}"))
    expect(page.locator(".units tbody th")).to_have_text(["ORD100", "ORD99"])


def test_a_broken_sensor_flattens_nothing_and_an_own_one_keeps_its_name(site, browser):
    site.api("transformers/", {"code": "OWN-1", "kind": "oil"})
    site.api("transformers/OWN-1/sensors/", {"channel": "p1", "label": "Tank pressure", "unit": "kPa"})
    page = site.sign_in(browser)
    page.goto("/transformers/OWN-1/limits/")
    page.get_by_label("Tank pressure warning").fill("60")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    now, usual = datetime.now(UTC), {"top_oil_temp": 60, "winding_temp": 70, "p1": 50}
    rows = [(now - timedelta(minutes=5), usual), (now, usual | {"winding_temp": 850, "p1": 70})]
    site.api("readings/", [{"transformer": "OWN-1", "time": time.isoformat(), "values": v} for time, v in rows])
    expect(page.locator("#readings")).to_contain_text("Winding off scale, to 850 °C")
    assert page.evaluate("document.querySelector('#readings .chart')._fullLayout.yaxis.range[1]") < 100
    page.locator("#alerts").get_by_role("link", name="Tank pressure").click()
    expect(page.locator("#summary")).to_contain_text("Tank pressure stays below 57 kPa for 15 minutes.")
    site.api("transformers/OWN-1/", {"retired": True}, method="PATCH")


def heat(site, code):
    site.api("transformers/", {"code": code, "kind": "oil"})
    site.api(
        "readings/", [{"transformer": code, "time": datetime.now(UTC).isoformat(), "values": {"top_oil_temp": 106}}]
    )
    return site.api(f"alerts/?transformer={code}&kind=limit")["results"][0]["id"]


def test_on_a_phone_the_bar_and_the_fleet_can_be_read_and_an_alert_answered(site, browser):
    alert = heat(site, "PHONE-1")
    page = site.sign_in(browser, viewport=PHONE, has_touch=True, is_mobile=True)
    page.goto("/?q=PHONE-1")
    assert box_of(page.locator(".units .summary"))["width"] > 300
    sound = box_of(page.locator("#sound"))
    for link in page.locator(".alert-line a:visible").all():
        box = box_of(link)
        assert box["x"] + box["width"] <= (
            sound["x"] if box["y"] < sound["y"] + sound["height"] - 2 else PHONE["width"]
        )
    assert box_of(page.locator(".alert-line .first"))["width"] > 300
    page.goto(f"/alerts/{alert}/")
    expect(page.get_by_text("Reduce the load now, start")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Acknowledge")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Acknowledge").tap()
    expect(page.get_by_role("status")).to_contain_text("Acknowledged PHONE-1")


def test_a_shift_by_keyboard_alone(site, browser):
    heat(site, "KEYS-1")
    page = site.sign_in(browser)
    keys = page.keyboard

    def reach(control):
        for _ in range(80):
            if control.evaluate("(control) => control === document.activeElement"):
                return
            keys.press("Tab")
        pytest.fail(f"Tab does not reach {control}")

    def use(role, name):
        reach(page.get_by_role(role, name=name, exact=True).first)
        with page.expect_navigation():
            keys.press("Enter")

    def write(label, text):
        reach(page.get_by_label(label, exact=True))
        keys.type(text)

    use("link", "Alerts")
    write("Search", "KEYS-1 limit")
    with page.expect_navigation():
        keys.press("Enter")
    keys.press("j")
    with page.expect_navigation():
        keys.press("a")
    expect(page.get_by_role("status")).to_contain_text("Acknowledged KEYS-1")
    use("link", "Top oil above its limit")
    write("Comment or reason", "Fan being changed")
    use("button", "Shelve for")
    use("button", "Restore now")
    use("button", "Acknowledge")
    use("link", "Open KEYS-1")
    use("link", "Plan maintenance")
    write("Reason", "Fans")
    use("button", "Plan maintenance")
    reach(page.get_by_role("row").filter(has_text="KEYS-1").get_by_role("button", name="End now"))
    keys.press("Enter")
    expect(page.get_by_role("button", name="Keep it")).to_be_focused()
    keys.press("Shift+Tab")
    keys.press("Enter")
    expect(page.get_by_role("row").filter(has_text="KEYS-1")).to_contain_text("Ended")
    reach(page.locator(".menu summary"))
    keys.press("Enter")
    use("button", "Sign out")
    assert (page.url, page.problems) == (f"{site.url}/sign-in/", [])
