"""Kills and suspends a site's own processes while it works. COILWATCH_TEST_KILLS sets how many times in all."""

import csv
import http.client
import os
import random
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice

import psutil
import psycopg

from tests.config.suspending import suspended
from tests.site import Mailbox, Site, eventually

KILLS = int(os.environ.get("COILWATCH_TEST_KILLS", 8))
ROLES = ["postgres", "web", "alerts", "analysis", "imports", "sources"]
# Seconds: over at once, long enough to lose its transactions, and long enough to be replaced.
SUSPENSIONS = [0.3, 1, 4, 14]


class Gateway(threading.Thread):
    """Sends rounds of readings, and repeats a round until it is accepted. The first `hot` units overheat."""

    def __init__(self, site, codes):
        super().__init__()
        self.site, self.codes = site, codes
        self.accepted, self.overheated, self.hot = [], [], 1
        self.first = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=6)
        self.finish = threading.Event()

    def run(self):
        turn = hot = None
        while not self.finish.wait(0.1):
            if turn != len(self.accepted):  # a round is repeated as it was
                turn, hot = len(self.accepted), self.codes[: self.hot]
            moment = (self.first + timedelta(seconds=turn)).strftime("%Y-%m-%dT%H:%M:%SZ")
            rows = [
                {
                    "transformer": code,
                    "time": moment,
                    "values": {"top_oil_temp": 110 if code in hot else 60, "water": turn / 1000},
                }
                for code in self.codes
            ]
            with suppress(OSError, http.client.HTTPException):
                if self.site.request("/api/v1/readings/", rows)[0] == 200:
                    self.accepted.append(moment)
                    self.overheated = hot


def strikes(chance):
    """Each role with each fault, in random order: None to kill it, or for how long to suspend it.

    A short run kills the database, the web process and each worker, and suspends three of them briefly.
    """
    first = [(role, None) for role in ROLES[:5]] + list(zip(chance.sample(ROLES[:5], 3), SUSPENSIONS, strict=False))
    every = [(role, fault) for role in ROLES for fault in [None] * len(SUSPENSIONS) + SUSPENSIONS]
    yield from chance.sample(first, len(first))
    while True:
        yield from chance.sample(every, len(every))


def strike(site, role, seconds):
    with suppress(psutil.Error, OSError, StopIteration):  # it may still be dead from the last time
        victim = site.postmaster() if role == "postgres" else site.child(role)
        if victim.status() == psutil.STATUS_ZOMBIE:
            return False
        if seconds is None:
            victim.kill()
        else:
            with suspended(victim):
                time.sleep(seconds)
        return True
    return False


def hurry(site):
    """Make sealing and mailing due now, as they would be after a wait."""
    with suppress(psycopg.Error):
        site.sql("UPDATE telemetry_measuredarrival SET received = received - interval '2 hours'")
        site.sql("UPDATE alerts_delivery SET due = now() WHERE due > now()")
        site.sql("INSERT INTO procrastinate_jobs (queue_name, task_name) VALUES ('imports', 'seal')")


def rounds_stored(site, code, accepted):
    """One more may have been stored than was answered."""
    lines = csv.DictReader(site.api(f"transformers/{code}/readings/?format=csv").splitlines())
    stored = [(line["time"], float(line["water"])) for line in lines]
    assert stored[: len(accepted)] == [(when, turn / 1000) for turn, when in enumerate(accepted)]
    return len(stored)


def test_nothing_accepted_is_lost_when_processes_are_killed_or_suspended():
    chance, mailbox = random.Random(1), Mailbox()
    mailbox.start()
    with Site(EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}") as site:
        site.command("login", "night", "--role", "dispatcher", "--email", "night@example.org")
        codes = [f"K{number:04}" for number in range(3 * KILLS + 3)]
        site.api("transformers/", [{"code": code, "kind": "oil"} for code in codes])
        batches = Gateway(site, codes[3:])
        gateways = [batches, *(Gateway(site, [code]) for code in codes[:3])]  # small senders share commits
        for gateway in gateways:
            gateway.start()
        try:
            for role, seconds in islice(strikes(chance), KILLS):
                sent = len(batches.accepted)
                eventually(lambda sent=sent: len(batches.accepted) > sent + 3)
                batches.hot += 1  # its email is under way at the strike
                eventually(lambda sent=sent: len(batches.accepted) > sent + 6)
                hurry(site)
                batches.hot += 1  # and this one's alert
                time.sleep(chance.uniform(0, 0.15))
                eventually(partial(strike, site, role, seconds))
                batches.hot += 1  # and this one overheats while the site recovers
            sent = len(batches.accepted)
            eventually(lambda: len(batches.accepted) > sent + 1)
        finally:
            for gateway in gateways:
                gateway.finish.set()
                gateway.join()
        eventually(site.is_healthy)

        hurry(site)
        eventually(lambda: site.sql("SELECT count(*) FROM telemetry_measuredarrival") == [(0,)])

        exported = sum(rounds_stored(site, code, gateway.accepted) for gateway in gateways for code in gateway.codes)
        counted = site.sql("SELECT sum(count) FROM telemetry_measuredday")
        assert counted == [(2 * exported,)]  # a value stored twice would not show in the export

        overheated = {code for gateway in gateways for code in gateway.overheated}
        assert overheated == set(codes)
        alerts = [alert["transformer"] for alert in site.api("alerts/?limit=2000&kind=limit")["results"]]
        assert len(alerts) == len(set(alerts))
        assert set(alerts) == overheated

        def all_mailed():
            hurry(site)
            text = "".join(message.get_body(["plain"]).get_content() for message in mailbox.messages)
            return all(code in text for code in overheated)

        eventually(all_mailed, timeout=180)
        site.wait_for_analysis()
        print(f"{KILLS} strikes, {2 * exported:,} values, {len(alerts)} alerts, {len(mailbox.messages)} emails")
    mailbox.stop()
