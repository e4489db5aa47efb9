"""Webhooks, against a receiver on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fleet.accounts.models import AuditEntry
from fleet.alerts.delivery import outbox
from fleet.alerts.delivery.outbox import mail_send
from fleet.alerts.delivery.recipients import mail_letter
from fleet.alerts.delivery.schedule import unsent
from fleet.alerts.lifecycle.timers import alerts_tend
from fleet.alerts.models import Delivery, Destination
from fleet.assets.models import Substation, Transformer
from fleet.dashboard.alerts.status import mail_trouble
from tests.alerts.delivery.test_outbox import sending
from tests.dashboard.forms import as_opened
from tests.site import eventually

SECRET = "s3cret-t0ken"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(self.path)
        self.server.answering.wait(60)
        if self.server.status == 200:
            self.server.messages.append(message)
        self.send_response(self.server.status)
        self.send_header("Location", self.path)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hook)
    server.status, server.messages, server.calls, server.answering = 200, [], [], threading.Event()
    server.address = f"json://127.0.0.1:{server.server_port}/{SECRET}"
    server.answering.set()
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.answering.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def hook(db, receiver):
    return lambda name="Hook", **choices: Destination.objects.create(name=name, address=receiver.address, **choices)


def test_an_admin_adds_and_tests_a_webhook_on_a_site_with_no_mail_server(signed_in_as, receiver):
    admin = signed_in_as("admin")
    admin.post("/setup/destinations/new/", {"name": "On call", "new_address": receiver.address, "level": "warning"})
    page = f"/setup/destinations/{Destination.objects.get().id}/"
    admin.post(page, as_opened(admin.get(page)) | {"level": "critical"})
    admin.post(f"{page}test/")
    mail_send()
    assert (receiver.calls, receiver.messages[0]["title"]) == ([f"/{SECRET}"], "Test message")
    assert "Critical alerts only" in admin.get("/setup/destinations/").text
    admin.post(f"{page}remove/")
    assert not Destination.objects.exists()


@pytest.mark.parametrize("address", ["http://127.0.0.1:{}/x", "json://127.0.0.1:{0}/a json://127.0.0.1:{0}/b", "x"])
def test_what_is_not_one_address_is_refused_and_not_shown_again(signed_in_as, receiver, address):
    sent = {"name": "Hook", "new_address": address.format(receiver.server_port) + SECRET, "level": "warning"}
    page = signed_in_as("admin").post("/setup/destinations/new/", sent).text
    assert "write jsons://" in page
    assert SECRET not in page


@pytest.mark.parametrize("status", [503, 302, None])
def test_a_webhook_arrives_after_an_outage_and_its_address_is_never_shown(
    status, receiver, closed_port, person, relay, report, wait, signed_in_as, caplog
):
    admin, receiver.status = signed_in_as("admin"), status
    address = receiver.address if status else f"json://127.0.0.1:{closed_port}/{SECRET}"
    admin.post("/setup/destinations/new/", {"name": "Hook", "new_address": address, "level": "warning"})
    person("anna")
    alert = report("critical")
    mail_send()
    assert (len(relay.messages), receiver.messages, mail_trouble()) == (1, [], "")
    pages = ["/alerts/email/outbox/", "/setup/destinations/", f"/setup/destinations/{Destination.objects.get().id}/"]
    shown = "".join(admin.get(page).text for page in pages)
    assert (f"HTTP status {status}" if status else "was not reached") in shown
    assert "Sending to Hook failed" in caplog.text
    assert SECRET not in f"{shown}{caplog.text}{list(AuditEntry.objects.values())}{list(Delivery.objects.values())}"
    receiver.status = 200
    Destination.objects.update(address=receiver.address)
    wait(minutes=2)
    mail_send()
    (message,) = receiver.messages
    assert (message["title"], message["type"]) == (f"Critical: T1. {alert.title}", "failure")
    assert alert.summary in message["message"]
    assert f"What to do: {alert.action}" in message["message"]
    assert message["message"].endswith(alert.get_absolute_url())
    assert not unsent().exists()


@pytest.mark.django_db(transaction=True)
def test_hung_webhooks_delay_no_email(hook, receiver, person, report, relay, monkeypatch):
    monkeypatch.setattr(outbox, "SLOW", 3600)  # or they would make way in any case, after a second
    receiver.answering.clear()
    hung = [hook(f"Hook {number}") for number in range(outbox.AT_ONCE + 1)]
    report("critical")
    with sending(relay):
        eventually(lambda: len(receiver.calls) == len(hung))
        person("anna")
        report(kind="gas")
        eventually(Delivery.objects.filter(user__username="anna", sent__isnull=False).exists)
        assert receiver.messages == []
        receiver.answering.set()


def test_a_destination_gets_its_own_level_and_region_and_their_escalations(hook, receiver, report, wait):
    Transformer.objects.update(substation=Substation.objects.create(name="Alder", region="North"))
    hook("north", region="North"), hook("south", region="South"), hook("critical", level="critical")
    hook("paused", level="nothing")
    report()
    assert [row.to.name for row in unsent()] == ["north"]
    report("critical", kind="gas")
    mail_send()
    wait(minutes=16)
    alerts_tend()
    assert sorted(row.to.name for row in unsent()) == ["critical", "north"]
    mail_send()
    assert receiver.messages[-1]["title"].startswith("Still unacknowledged. Critical: T1 at Alder.")


def test_a_flood_is_one_message_that_fits_a_text_message(hook, receiver, send):
    hook()
    codes = [Transformer.objects.create(code=f"{number:064}", kind="oil").code for number in range(30)]
    send({1: 1}, "buchholz_trip", codes)
    mail_send()
    (message,) = receiver.messages
    assert message["title"].startswith("30 alerts, 30 critical")
    assert message["message"].startswith("DO NOT ENERGISE.")
    assert "And 26 more." in message["message"]
    assert len(message["title"] + message["message"]) < 1600


def test_a_letter_goes_by_email_alone_after_the_alerts_and_pauses_none(hook, receiver, person, report, relay):
    hook()
    mail_letter([anna := person("anna")], "Weekly\nreview", "All is well.")
    mail_send()
    mail_letter([anna], "Another", "Less so.")
    report()
    mail_send()
    subjects = [message["Subject"].split(":")[0] for message in relay.messages]
    assert subjects == ["[Coilwatch] Weekly review", "[Coilwatch] Warning", "[Coilwatch] Another"]
    assert relay.messages[0].get_content().strip() == "All is well."
    assert len(receiver.messages) == 1
