"""Kills a site's own processes while it works. COILWATCH_TEST_KILLS sets how many times."""

import http.client
import os
import random
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psutil
import psycopg

from tests.site import Mailbox, Site, eventually

KILLS = int(os.environ.get("COILWATCH_TEST_KILLS", 5))
ROLES = ["postgres", "web", "alerts", "analysis", "imports"]


class Gateway(threading.Thread):
    """Sends rounds of readings, and repeats a round until it is accepted. Now and then one more unit overheats."""

    def __init__(self, site, codes):
        super().__init__()
        self.site, self.codes = site, codes
        self.accepted, self.overheated = [], []
        self.first = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=6)
        self.finish = threading.Event()

    def run(self):
        while not self.finish.wait(0.1):
            turn = len(self.accepted)
            moment = (self.first + timedelta(seconds=turn)).strftime("%Y-%m-%dT%H:%M:%SZ")
            hot = self.codes[: 1 + turn // 6]
            rows = [
                {
                    "transformer": code,
                    "time": moment,
                    "values": {"top_oil_temp": 110 if code in hot else 60, "h2": turn},
                }
                for code in self.codes
            ]
            with suppress(OSError, http.client.HTTPException):
                if self.site.request("/api/v1/readings/", rows)[0] == 200:
                    self.accepted.append(moment)
                    self.overheated = hot


def kill(site, role):
    with suppress(psutil.Error, OSError, StopIteration):  # it may still be dead from the last time
        victim = site.postmaster() if role == "postgres" else site.child(role)
        if victim.status() != psutil.STATUS_ZOMBIE:
            victim.kill()
            return True
    return False


def hurry(site):
    """Make sealing and mailing due now, as they would be after a wait."""
    with suppress(psycopg.Error):
        site.sql("UPDATE telemetry_measuredarrival SET received = received - interval '2 hours'")
        site.sql("UPDATE alerts_delivery SET due = now() WHERE due > now()")
        site.sql("INSERT INTO procrastinate_jobs (queue_name, task_name) VALUES ('imports', 'seal')")


def test_nothing_accepted_is_lost_when_processes_are_killed():
    chance, mailbox = random.Random(1), Mailbox()
    mailbox.start()
    with Site(EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}") as site:
        site.command("login", "night", "--role", "dispatcher", "--email", "night@example.org")
        codes = [f"K{number:03}" for number in range(4 * KILLS)]
        site.api("transformers/", [{"code": code, "kind": "oil"} for code in codes])
        gateway = Gateway(site, codes)
        gateway.start()
        try:
            for turn in range(KILLS):
                sent = len(gateway.accepted)
                eventually(lambda sent=sent: len(gateway.accepted) > sent + 6)
                hurry(site)
                time.sleep(chance.uniform(0, 0.15))
                eventually(lambda turn=turn: kill(site, ROLES[turn % len(ROLES)]))
        finally:
            gateway.finish.set()
            gateway.join()
        eventually(site.is_healthy)

        hurry(site)
        eventually(lambda: site.sql("SELECT count(*) FROM telemetry_measuredarrival") == [(0,)])

        for code in codes:
            rows = eventually(
                lambda code=code: site.request(f"/api/v1/transformers/{code}/readings/")[1].get("results")
            )
            stored = [(row["time"], row["values"]["h2"]) for row in rows]
            assert stored[: len(gateway.accepted)] == [(moment, turn) for turn, moment in enumerate(gateway.accepted)]
        counted = "SELECT sum(count) FROM telemetry_measuredday"
        assert site.sql(counted) == [
            (2 * len(codes) * len(stored),)
        ]  # a value stored twice would not show in the export

        alerts = [
            alert["transformer"] for alert in site.api("alerts/?limit=2000")["results"] if alert["kind"] == "limit"
        ]
        assert len(alerts) == len(set(alerts))
        assert set(alerts) >= set(gateway.overheated)

        def all_mailed():
            hurry(site)
            text = "".join(message.get_body(["plain"]).get_content() for message in mailbox.messages)
            return all(code in text for code in gateway.overheated)

        eventually(all_mailed, timeout=180)
        site.wait_for_analysis()
    mailbox.stop()
