import asyncio
import json
import logging
from pathlib import Path

import pytest

from fleet.config import guards
from fleet.config.logs import JsonFormatter


def scope(path="/api/v1/readings/", **headers):
    named = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    return {"method": "POST", "path": path, "headers": named}


def test_senders_are_turned_away_while_too_many_wait_but_acknowledgements_are_not(monkeypatch):
    monkeypatch.setattr(guards, "MOST_SENDERS", 2)
    entered, replies = [], []

    async def slow(scope, receive, send):
        entered.append(scope["path"])
        await asyncio.sleep(0)

    async def send(message):
        replies.append(message)

    async def main():
        app = guards.shed_load(slow)
        await asyncio.gather(*(app(s, None, send) for s in [scope()] * 3 + [scope("/api/v1/alerts/1/acknowledge/")]))
        await app(scope(), None, send)

    asyncio.run(main())
    assert len(entered) == 4
    assert (replies[0]["status"], dict(replies[0]["headers"])[b"retry-after"]) == (429, b"2")


@pytest.mark.parametrize(("known", "expected"), [(True, (5, 413)), (False, (0, 401))])
def test_an_endless_chunked_body_is_cut_off(settings, known, expected):
    settings.LARGEST_UPLOAD = 5 * 2**20
    received, replies = [], []

    async def reader(scope, receive, send):
        if scope["method"] == "OPTIONS":
            await send({"status": 200 if known else 401})
            return
        while (message := await receive())["type"] == "http.request":
            received.append(message)

    async def receive():
        return {"type": "http.request", "body": bytes(2**20), "more_body": True}

    async def send(message):
        replies.append(message)

    asyncio.run(
        guards.limit_bodies(reader)(scope(authorization="Bearer x", transfer_encoding="chunked"), receive, send)
    )
    assert (len(received), replies[0]["status"]) == expected


def test_a_structured_log_entry_is_one_line():
    line = JsonFormatter().format(logging.makeLogRecord({"msg": "two\nlines", "levelname": "ERROR"}))
    assert "\n" not in line
    assert json.loads(line)["message"] == "two\nlines"


def test_a_body_that_finds_the_disk_full_is_asked_for_again():
    replies = []

    async def spooling(scope, receive, send):
        Path("/dev/full").write_bytes(b"body")

    async def send(message):
        replies.append(message)

    asyncio.run(guards.limit_bodies(spooling)(scope(), None, send))
    assert (replies[0]["status"], dict(replies[0]["headers"])[b"retry-after"]) == (503, b"2")
