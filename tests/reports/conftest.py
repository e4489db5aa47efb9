import datetime

import pytest
from django.utils import timezone

from fleet.analysis.driver import drain


@pytest.fixture
def send(api, transformer):
    """Posts a report for T1 dated some days ago, runs the worker's job, and returns the report's id."""

    def post(values, days_ago=0):
        date = timezone.localdate() - datetime.timedelta(days=days_ago)
        reply = api.post("/api/v1/reports/", {"transformer": "T1", "date": str(date)} | values, format="json")
        assert (reply.status_code, reply.json()["refused"]) == (201, [])
        drain()
        return reply.json()["ids"][0]

    return post


@pytest.fixture
def diagnosis(api, transformer):
    def current():
        drain()
        reply = api.get("/api/v1/transformers/T1/diagnosis/").json()
        assert reply["state"] == "current"
        return reply

    return current
