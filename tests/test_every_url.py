"""Walks every URL as each role and as nobody. A new URL fails here until its right is stated."""

import re

from django.db import transaction
from django.test import Client
from django.urls import get_resolver

from fleet.accounts.models import Token, User
from fleet.accounts.tokens import token_create
from fleet.alerts.models import Alert, Destination, Maintenance
from fleet.analysis.driver import drain
from fleet.assets.models import Substation, Transformer
from fleet.findings.models import Finding
from fleet.recordings.models import Recorder, Recording
from fleet.reports.models import Event, Report
from fleet.sources.models import Link, Point, Source
from fleet.work.models import Attachment, Case, Task
from tests.specimen import HOSTILE, send_case, send_specimen

ADMINS = {"admin"}
ENGINEERS = ADMINS | {"engineer"}
DISPATCHERS = ENGINEERS | {"dispatcher"}
VIEWERS = DISPATCHERS | {"viewer"}
SENDERS = ENGINEERS | {"ingest"}
ANYONE = VIEWERS | {"ingest", "nobody"}

# The first pattern that matches decides.
PAGES = {
    r"healthz|sign-in/.*|sign-out/|api/v1/": ANYONE,
    r"sources/(new/\w+|\d+/(settings|trust|remove))/": ADMINS,
    r"sources/\d+/(points/.+|test/)": ENGINEERS,
    r"sources/(\d+/|coilwatch.der)?": VIEWERS,
    r"setup/(people|tokens|audit|destinations)/.*": ADMINS,
    r"work/(cases/\d+/(close|reopen)|record/links)/": ENGINEERS,
    r"work/(cases/(open|\d+/(change|add))|tasks/\d+/done)/|alerts/\d+/case/": DISPATCHERS,
    r"work/((cases|attachments)/\d+/|sampling/(sheet/)?|review/|record/)?": VIEWERS,
    r"(setup|imports)/.*|.*/(new|correct|review|remove|delete|channels|limits|survey|release|revoke)/": ENGINEERS,
    r"test-limits/.+|findings/\d+/explanation/|recordings/\d+/verdict/": ENGINEERS,
    r"alerts/(acknowledge/|\d+/respond/|maintenance/.+|email/retry/)": DISPATCHERS,
    r"|password/|wall/|health/(plan/)?|test-limits/|(alerts|transformers|findings|reports|recordings)/.*": VIEWERS,
    r"groups/|substations/\d+/": VIEWERS,
}
API_WRITES = {
    r"api/v2/write": SENDERS,
    r"transformers/T1/study/": VIEWERS,
    r"sources/(\d+/)?": ADMINS,
    r"sources/\d+/(points|test)/": ENGINEERS,
    r"cases/\d+/(close|reopen)/|attachments/\d+/": ENGINEERS,
    r"cases/(\d+/((comment|tasks|attachments)/)?)?|tasks/\d+/done/": DISPATCHERS,
    r"(readings|reports|recordings)/": SENDERS,
    r"alerts/(\d+/)?(acknowledge|comment|shelve|restore)/": DISPATCHERS,
    r"(transformers|recordings|recorders|events)/.*|alerts/\d+/out-of-service/|findings/\d+/explanation/": ENGINEERS,
}


def routes(patterns=None, prefix=""):
    for pattern in patterns or get_resolver().url_patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern), pattern.callback


def filled(route):
    """The route with real objects in it."""
    models = {
        "recordings": Recording,
        "recorders": Recorder,
        "maintenance": Maintenance,
        "alerts": Alert,
        "reports": Report,
        "events": Event,
        "findings": Finding,
        "substations": Substation,
        "people": User,
        "tokens": Token,
        "destinations": Destination,
        "sources": Source,
        "points": Point,
        "cases": Case,
        "tasks": Task,
        "attachments": Attachment,
    }

    def number(match):
        found = models[match[1]].objects.order_by("pk").first() if match[1] in models else None
        return f"{match[1]}/{found.pk if found else 1}"

    words = {"<str:code>": "T1", "<str:channel>": "top_oil_temp", "<slug:kind>": "readings", "<slug:key>": "water"}
    return re.sub(r"<\w+:\w+>", lambda match: words[match[0]], re.sub(r"(\w+)/<int:\w+>", number, route))


def allowed(rules, path):
    return next(roles for pattern, roles in rules.items() if re.fullmatch(pattern, path))


def attempts():
    for route, view in routes():
        path = filled(route)
        if not hasattr(view, "cls"):
            yield from ((method, path, allowed(PAGES, path), "session") for method in ("get", "post"))
            continue
        for method in ("get", "post", "put", "patch", "delete"):
            if hasattr(view.cls, method) and method in view.cls.http_method_names:
                roles = VIEWERS if method == "get" else allowed(API_WRITES, path.removeprefix("api/v1/"))
                yield from ((method, path, roles, way) for way in ("token", "session"))


def test_each_url_admits_exactly_the_roles_it_should_and_shows_text_as_text(api, signed_in_as, closed_port):
    send_specimen(lambda path, body, kind: api.generic("POST", f"/api/v1/{path}", body, kind), "T1")
    drain()
    send_case(lambda path, body, kind: api.generic("POST", f"/api/v1/{path}", body, kind).json(), "T1")
    point = {"transformer": "T1", "channel": "h2", "topic": HOSTILE.replace("+", ""), "field": HOSTILE}
    source = {"name": HOSTILE, "kind": "mqtt", "address": f"127.0.0.1:{closed_port}", "points": [point]}
    assert api.post("/api/v1/sources/", source, format="json").status_code == 201
    said = dict.fromkeys(("what", "cause", "topic", "field", "value"), HOSTILE) | {"count": 1, "time": 1}
    Link.objects.update(state="down", cause=HOSTILE, refusals=[said], waiting=[said])
    Destination.objects.create(name=HOSTILE, address=f"json://127.0.0.1:{closed_port}", region=HOSTILE)
    Substation.objects.update(region=HOSTILE)
    Transformer.objects.create(code="T1 sister", kind="oil")
    Transformer.objects.update(design=HOSTILE)
    bearers = {role: token_create(name=HOSTILE, role=role, actor=HOSTILE) for role in ANYONE - {"nobody"}}
    people = {role: signed_in_as(role).cookies["sessionid"].value for role in VIEWERS}
    wrong, pages_with_names = [], 0
    for method, path, roles, way in attempts():
        for role in ANYONE:
            client = Client()
            if way == "token" and role in bearers:
                client = Client(headers={"Authorization": f"Bearer {bearers[role]}"})
            elif role in people:
                client.cookies["sessionid"] = people[role]
            elif role != "nobody":
                continue
            with transaction.atomic():
                reply = getattr(client, method)(f"/{path}")
                transaction.set_rollback(True)
            refused = reply.status_code in (401, 403) or reply.get("Location", "").startswith("/sign-in/?next")
            if refused == (role in roles) and reply.status_code != 405 and path != "sign-out/":
                wrong.append((method, path, role, way, reply.status_code))
            if reply.get("Content-Type", "").startswith("text/html"):
                assert b'<a href="//x.invalid"' not in reply.content, path
                pages_with_names += b"x.invalid" in reply.content
    assert wrong == []
    assert pages_with_names > 20
