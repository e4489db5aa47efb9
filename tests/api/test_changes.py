import random
import threading
import time

import pytest
from django.db import connection, transaction

from fleet.analysis.driver import drain
from fleet.assets.models import Transformer
from fleet.changes.feed import begin_era, begin_era_if_moved, record_changes
from fleet.changes.models import Change

pytestmark = pytest.mark.django_db(transaction=True)


class Follower:
    def __init__(self, api):
        self.api, self.cursor, self.seen = api, "0-0", []

    def catch_up(self):
        while True:
            page = self.api.get("/api/v1/changes/", {"cursor": self.cursor, "limit": 7}).json()
            self.cursor, self.seen = page["cursor"], self.seen + page["results"]
            if not page["next"]:
                return [change["id"] for change in self.seen]


def in_thread(work):
    def run():
        try:
            work()
        finally:
            connection.close()

    thread = threading.Thread(target=run)
    thread.start()
    return thread


def test_a_change_that_commits_after_a_later_one_is_not_skipped(api):
    written, release = threading.Event(), threading.Event()

    @transaction.atomic
    def slow():
        record_changes("finding", [(1, None)])
        written.set()
        release.wait()

    follower, writer = Follower(api), in_thread(slow)
    written.wait()
    record_changes("finding", [(2, None)])
    held_back = follower.catch_up()
    release.set()
    writer.join()
    assert (held_back, follower.catch_up()) == ([], [1, 2])


def test_nothing_is_missed_or_repeated_under_overlapping_writers(api):
    def write(first):
        chance = random.Random(first)
        for key in range(first, first + 25):
            with transaction.atomic():
                record_changes("finding", [(key, None)])
                time.sleep(chance.uniform(0, 0.02))

    follower, writers = Follower(api), [in_thread(lambda first=first: write(first)) for first in range(0, 100, 25)]
    while any(writer.is_alive() for writer in writers):
        follower.catch_up()
    assert sorted(follower.catch_up()) == list(range(100))


def test_a_cursor_from_before_a_restore_still_sees_new_changes(api):
    follower = Follower(api)
    record_changes("finding", [(1, None)])
    follower.catch_up()
    Change.objects.update(transaction=10**9)  # as if written by a server that had counted much further
    follower.cursor = f"{10**9}-{Change.objects.get().id}"
    for key, begin in [(2, begin_era_if_moved), (3, begin_era)]:
        begin()
        record_changes("finding", [(key, None)])
    assert follower.catch_up() == [1, 2, 3]


def test_each_change_carries_its_object_as_it_is_now(api):
    api.post("/api/v1/transformers/", {"code": "T1", "kind": "oil", "year_built": 1990}, format="json")
    api.post("/api/v1/reports/", {"transformer": "T1", "date": "2026-01-01", "h2": 20, "water": 9}, format="json")
    api.post(
        "/api/v1/readings/", {"transformer": "T1", "time": "2026-01-01", "values": {"top_oil_temp": 120}}, format="json"
    )
    drain()
    follower = Follower(api)
    follower.catch_up()
    assert {change["entity"] for change in follower.seen} == {
        "transformer",
        "report",
        "finding",
        "alert",
        "ranking",
        "health",
    }
    assert {change["object"].get("transformer") or change["object"]["code"] for change in follower.seen} == {"T1"}
    Transformer.objects.all().delete()
    assert {change["object"] for change in api.get("/api/v1/changes/").json()["results"]} == {None}
