"""Walks every list with a region. A new list of units fails here until it takes one."""

import re
from datetime import timedelta

import pytest

from fleet.assets.models import Transformer
from tests.condition.conftest import new_unit  # noqa: F401
from tests.condition.troubled import ARCING
from tests.fixtures import streamed
from tests.test_every_url import routes

# Forms that offer every unit or place, the audit log, and the alert bar.
WHOLE_FLEET = r".*/(new|plan|email|audit|bar)/.*|imports/.*"


def shown(client, url):
    """Without the alert bar, and the filters' choices."""
    reply = client.get(url)
    text = streamed(reply) if reply.streaming else reply.content.decode(errors="replace")
    return re.sub(r"<header class=\"masthead\">.*?<main|<select.*?</select>", "", text, flags=re.DOTALL)


@pytest.mark.django_db(transaction=True)  # or the change feed holds everything back
def test_a_region_narrows_every_list_that_names_a_unit(new_unit, signed_in_as, closed_port):  # noqa: F811
    for code, region in (("ALDER", "North"), ("BIRCH", "South")):
        unit = new_unit(code, substation=code, region=region, parallel_group="1")
        new_unit(f"{code}2", substation=code, parallel_group="1")
        unit.report(40, **ARCING)
        unit.event("lightning")
        unit.send(top_oil_temp=100)
        unit.answer("shelve", minutes=60, reason="Known")
        unit.send(minutes_ago=-1, buchholz_trip=1)
        Transformer.objects.get(code=code).maintenance.create(starts=unit.now, ends=unit.now + timedelta(1))
        unit.post("cases/", {"transformer": code, "title": "Gas"})
        points = [{"transformer": code, "channel": gas, "topic": gas} for gas in ("h2", "co")]
        unit.post("sources/", {"name": code, "kind": "mqtt", "address": f"127.0.0.1:{closed_port}", "points": points})
    client, lists = signed_in_as("admin"), []
    paths = [path for path, _ in routes() if "<" not in path and "sign-" not in path and "schema" not in path]
    for path in (path for path in paths if path == "health/plan/" or not re.fullmatch(WHOLE_FLEET, path)):
        if "BIRCH" in shown(client, f"/{path}"):
            narrowed = shown(client, f"/{path}?region=north")
            lists.append((path, "ALDER" in narrowed, "BIRCH" in narrowed, client.get(f"/{path}?region=X").status_code))
    assert [one for one in lists if one[1:] != (True, False, 404)] == []
    expected = {"", "wall/", "health/plan/", "work/review/", "work/sampling/sheet/", "sources/", "api/v1/changes/"}
    assert expected <= {path for path, *_ in lists}
    assert [one["name"] for one in client.get("/api/v1/sources/?region=North").json()["results"]] == ["ALDER"]
    assert 'href="/work/?region=North"' in client.get("/?region=North").text
