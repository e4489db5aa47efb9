"""On a running site: real PostgreSQL, workers, an SMTP server and Chromium."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect
from websockets import ConnectionClosed, InvalidStatus

from tests.alerts.feed import open_feed, receive, session_cookie
from tests.site import eventually, serious_findings

COUNT_TONES = """
    window.tones = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (when) { window.tones++; start.call(this, when); };"""


def heat(site, code, value=120):
    if site.request(f"/api/v1/transformers/{code}/")[0] == 404:
        site.api("transformers/", {"code": code, "kind": "oil"})
    site.api(
        "readings/", [{"transformer": code, "time": datetime.now(UTC).isoformat(), "values": {"top_oil_temp": value}}]
    )
    (alert,) = site.api(f"alerts/?transformer={code}&kind=limit")["results"]
    return alert


def mail_about(mailbox, name, code):
    mine = [message for message in mailbox.messages if message["To"] == f"{name}@example.com"]
    return [message for message in mine if code in message.get_body(["plain"]).get_content()]


def test_an_over_temperature_is_seen_mailed_once_acknowledged_and_read_back(site, browser, mailbox, colleague):
    page = site.sign_in(browser)
    page.goto("/alerts/?q=HOT-1", wait_until="networkidle")

    heat(site, "HOT-1")
    row = page.get_by_role("row").filter(has_text="HOT-1")
    expect(row).to_contain_text("Top oil reached 120 °C")
    expect(page.get_by_role("region", name="Alert bar")).to_contain_text("HOT-1")
    eventually(lambda: mail_about(mailbox, colleague, "HOT-1"))

    page.get_by_label("Comment").fill("Load moved to HOT-2")
    row.get_by_role("button", name="Acknowledge").click()
    expect(row).to_contain_text("by admin")
    (alert,) = site.api("alerts/?transformer=HOT-1")["results"]
    assert (alert["state"], alert["severity"], alert["channel"]) == ("acknowledged", "critical", "top_oil_temp")
    assert site.api(f"alerts/{alert['id']}/")["history"][-1]["comment"] == "Load moved to HOT-2"
    eventually(lambda: not site.sql("SELECT id FROM alerts_delivery WHERE due IS NOT NULL"))
    assert len(mail_about(mailbox, colleague, "HOT-1")) == 1
    assert page.problems == []


def test_a_shift_on_two_screens(site, browser):
    desk, second = site.sign_in(browser), site.sign_in(browser, color_scheme="dark")
    second.add_init_script(COUNT_TONES)
    second.goto("/alerts/?q=SHIFT")
    second.get_by_role("button", name="Sound off").click()
    eventually(lambda: second.evaluate("tones"))
    tones = second.evaluate("tones")
    row = second.get_by_role("row").filter(has_text="SHIFT-1")

    alert = heat(site, "SHIFT-1", 106)
    expect(row).to_contain_text("Unacknowledged")
    eventually(lambda: second.evaluate("tones") > tones)
    findings = serious_findings(second)

    desk.get_by_role("region", name="Alert bar").get_by_role("link", name="SHIFT-1").click()
    expect(desk.locator("#evidence .chart .main-svg").first).to_be_visible()
    findings += serious_findings(desk)
    desk.get_by_label("Comment or reason").fill("Crew on the way")
    desk.get_by_role("button", name="Acknowledge").click()
    expect(desk.get_by_role("region", name="History")).to_contain_text("Crew on the way")
    expect(row).to_contain_text("by admin")

    desk.get_by_label("Comment or reason").fill("Fan being changed")
    desk.get_by_role("button", name="Shelve").click()
    expect(row).to_have_count(0)
    site.sql("UPDATE alerts_alert SET shelved_until = now() WHERE id = %s", alert["id"])
    expect(row).to_contain_text("Unacknowledged")
    expect(desk.get_by_role("region", name="History")).to_contain_text("Shelving expired")

    second.keyboard.press("j")
    second.keyboard.press("x")
    heat(site, "SHIFT-2")
    expect(second.get_by_role("row").filter(has_text="SHIFT-2")).to_be_visible()
    second.keyboard.press("a")
    expect(row).to_contain_text("by admin")

    for path in ("/wall/", "/alerts/email/", "/alerts/performance/", "/transformers/SHIFT-1/limits/"):
        desk.goto(path)
        findings += serious_findings(desk)
    assert findings + desk.problems + second.problems == []


def test_a_lost_connection_is_unmistakable_and_the_page_catches_up(site, browser):
    page, sockets, refused, reachable = site.sign_in(browser), [], [], [True]

    def route(socket):
        if reachable:
            sockets.append(socket)
            socket.connect_to_server()
        else:
            refused.append(socket)

    page.route_web_socket("**/ws/alerts/*", route)
    page.goto("/alerts/?q=MISSED")
    eventually(lambda: page.wait_for_timeout(50) or sockets)
    reachable.clear()
    sockets[0].close()
    expect(page.get_by_role("alert")).to_contain_text("Connection lost")
    assert page.title().startswith("Connection lost")

    heat(site, "MISSED-1")
    row = page.get_by_role("row").filter(has_text="MISSED-1")
    expect(row).to_have_count(0)
    reachable.append(True)
    for socket in refused:
        socket.close()
    expect(row).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert page.problems == []


def test_senders_racing_on_one_unit_give_one_alert_and_one_email(site, mailbox, colleague):
    site.api("transformers/", {"code": "RACE-1", "kind": "oil"})
    with ThreadPoolExecutor(8) as senders:
        alerts = list(senders.map(lambda step: heat(site, "RACE-1", 110 + step / 100), range(16)))
    assert len({alert["id"] for alert in alerts}) == 1
    eventually(lambda: not site.sql("SELECT id FROM alerts_delivery WHERE due IS NOT NULL"))
    assert len(mail_about(mailbox, colleague, "RACE-1")) == 1


def test_the_feed_needs_a_signed_in_person_on_this_sites_own_page(site):
    for cookie, origin in [("", None), (session_cookie(site), "http://elsewhere.invalid")]:
        with pytest.raises(InvalidStatus, match="403"):
            open_feed(site, cookie, origin)


@pytest.mark.parametrize("how", ["is_active=false", "sign_in_epoch=1", "signed_out"])
def test_a_socket_is_closed_once_its_person_is(site, colleague, how):
    cookie = session_cookie(site, colleague)
    with open_feed(site, cookie) as feed:
        receive(feed, "status")
        if how != "signed_out":
            site.sql(f"UPDATE accounts_user SET {how} WHERE username = %s", colleague)
        else:
            site.sql("DELETE FROM django_session WHERE strpos(%s, session_key) > 0", cookie)
        with pytest.raises(ConnectionClosed, match="4401"):
            receive(feed, "nothing")


def test_the_feed_outlives_a_database_restart(site):
    with open_feed(site, session_cookie(site)) as feed:
        receive(feed, "status")
        site.postmaster().kill()
        receive(feed, "unavailable")
        receive(feed, "*")
        eventually(site.is_healthy)
        alert = heat(site, "RESTART-1")
        pushed = eventually(lambda: [one for one in receive(feed, "alerts")["alerts"] if one["id"] == alert["id"]])
    assert pushed[0].items() <= alert.items()
    assert {"transformer", "severity", "state", "summary"} <= pushed[0].keys()


def test_email_arrives_after_the_server_was_down_and_the_worker_was_killed_mid_send(site, mailbox, colleague):
    sending = threading.Event()

    async def hang(server, session, envelope):
        sending.set()
        await asyncio.sleep(15)
        return "451 Too late"

    mailbox.stop()
    try:
        alert = heat(site, "MAIL-1")
        eventually(lambda: site.sql("SELECT id FROM alerts_delivery WHERE alert_id = %s AND error <> ''", alert["id"]))
        mailbox.handle_DATA = hang
    finally:
        mailbox.start()
    try:
        assert sending.wait(60)
        site.child("alerts").kill()
    finally:
        del mailbox.handle_DATA
    heat(site, "MAIL-2")
    eventually(lambda: mail_about(mailbox, colleague, "MAIL-1") and mail_about(mailbox, colleague, "MAIL-2"))
