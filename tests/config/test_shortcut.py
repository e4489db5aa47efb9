"""Requests that arrive together, through the whole ASGI application."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from fleet.accounts.models import Token
from fleet.accounts.tokens import token_create, token_revoke
from fleet.alerts.models import Alert
from fleet.assets.models import Transformer
from fleet.changes.sql import fetch
from fleet.config import shortcut
from fleet.config.asgi import application

NOW = datetime.now(UTC)


def row(code, ago=0, **values):
    return {"transformer": code, "time": (NOW - timedelta(minutes=ago)).isoformat(), "values": values}


@pytest.fixture
def post(transactional_db):
    """Sends the requests at once. Each is a body, or a body with the headers that differ."""
    Transformer.objects.bulk_create(Transformer(code=code, kind="oil") for code in "ABCDEFGHI")
    secret = token_create(name="gateway", role="ingest", actor="test")

    async def one(body, changes=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        usual = {"host": "localhost", "authorization": f"Bearer {secret}", "content-type": "application/json"}
        headers = usual | {"content-length": str(len(body))} | dict(changes)
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        scope = {"type": "http", "scheme": "http", "method": "POST", "path": "/api/v1/readings/", "headers": encoded}
        incoming, outgoing = asyncio.Queue(), asyncio.Queue()
        incoming.put_nowait({"type": "http.request", "body": body[:1], "more_body": True})
        incoming.put_nowait({"type": "http.request", "body": body[1:]})
        await application(scope, incoming.get, outgoing.put)
        status, text = outgoing.get_nowait()["status"], outgoing.get_nowait()["body"]
        return status, json.loads(text) if text.startswith(b"{") else None

    async def together(requests):
        return await asyncio.gather(*(one(*sent) if isinstance(sent, tuple) else one(sent) for sent in requests))

    return lambda *requests: asyncio.run(asyncio.wait_for(together(requests), 90))


def commits():
    return fetch("SELECT count(DISTINCT xmin::text) FROM telemetry_measuredarrival")[0][0]


MIXED = [
    [row("A", load=0.5, top_oil_temp=130)],
    [row("B", 1, load=0.5), row("B", 1, load=0.5), row("B", 1, load=0.6), row("C", fans_on=2)],
    [row("X", load=0.5)],
    [row("D", load=0.5), row("X", load=1), {**row("E", load=1), "time": "soon"}, row("E", -600, load=1)],
    [row("a", load=0.5, top_oil_temp=60, h2=3)],
    [row("F", load="0.5", h2=None)],
    [row("G", ago, load=0.5) for ago in range(300)],
    [row(code, ago, load=0.5) for code in "HXYI" for ago in range(150)],
    b"[{",
    [],
]


def test_each_sender_gets_the_reply_that_it_would_get_alone_from_the_view(post, monkeypatch):
    together = post(*MIXED)
    assert Alert.objects.filter(severity="critical").get().transformer.code == "A"
    fetch("TRUNCATE telemetry_measuredarrival, telemetry_latest")
    monkeypatch.setattr(shortcut, "_is_plain", lambda *request: False)
    assert together == [reply for body in MIXED for reply in post(body)]
    assert [status for status, _ in together] == [200, 200, 400, 200, 200, 200, 200, 200, 400, 400]


def test_they_share_a_commit(post):
    assert {reply["stored"] for _, reply in post(*([row(code, load=0.5)] for code in "ABCDEFGH"))} == {1}
    assert commits() == 1


def test_nobody_gets_in_with_the_others(post):
    viewer, revoked = (token_create(name=role, role=role, actor="test") for role in ("viewer", "admin"))
    token_revoke(token=Token.objects.get(role="admin"), actor="test")
    strangers = [{"authorization": f"Bearer {secret}"} for secret in (viewer, revoked, "")] + [{"host": "elsewhere"}]
    replies = post([row("A", load=0.5)], *(([row("B", load=0.5)], headers) for headers in strangers))
    assert [status for status, _ in replies] == [200, 403, 401, 401, 400]
    assert fetch("SELECT count(*) FROM telemetry_measuredarrival") == [(1,)]


def test_plain_http_is_left_to_django_on_an_https_site(settings):
    settings.SECURE_SSL_REDIRECT = True
    headers = {b"host": b"localhost", b"authorization": b"Bearer x"}
    headers |= {b"content-type": b"application/json", b"content-length": b"2"}
    plain = [shortcut._is_plain({"method": "POST", "scheme": scheme}, headers) for scheme in ("https", "http")]
    assert plain == [True, False]


def test_a_request_that_is_refused_whole_costs_no_other(post):
    endless = [row("B", **{f"c{number}": 1 for number in range(1001)})]
    assert [status for status, _ in post([row("A", load=0.5)], endless)] == [200, 400]


def test_too_many_waiting_are_turned_away(post, monkeypatch):
    monkeypatch.setattr(shortcut, "MOST_SMALL_SENDERS", 2)
    assert [status for status, _ in post(*([row(code, load=0.5)] for code in "ABC"))] == [200, 200, 429]
