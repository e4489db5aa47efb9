"""Readings for a unit of which another writer holds something."""

import json
from datetime import UTC, datetime

import psycopg
import pytest
from django.db import connection

from fleet.assets.models import Transformer
from fleet.findings.models import Finding
from fleet.telemetry.reading import latest_values


@pytest.mark.parametrize("table", ["telemetry_latest", "findings_finding"])
def test_the_other_units_are_stored_and_the_sender_is_asked_to_repeat(transactional_db, api, monkeypatch, table):
    def send(value):
        now = datetime.now(UTC).isoformat()
        rows = [{"transformer": code, "time": now, "values": {"top_oil_temp": value}} for code in "ABCDE"]
        return api.generic("POST", "/api/v1/readings/", json.dumps(rows), "application/json")

    monkeypatch.setattr("fleet.intake.readings.PATIENCE", 0)
    units = [Transformer.objects.create(code=code, kind="oil").id for code in "ABCDE"]
    send(120)
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute(f"SELECT FROM {table} WHERE transformer_id = %s FOR UPDATE", [units[1]])
        assert send(130).status_code == 503
    assert [latest_values(units)[unit]["top_oil_temp"].value for unit in units] == [130, 120, 130, 130, 130]
    assert [row.evidence["peak"] for row in Finding.objects.order_by("transformer")] == [130, 120, 130, 130, 130]
