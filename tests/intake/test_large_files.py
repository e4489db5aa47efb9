"""Files of many blocks and batches, with the sizes turned down."""

import random
from pathlib import Path

import pytest

from diagnostics.series import DAWN, DAY, DOOM, HOUR, to_datetime
from fleet.assets.models import Transformer
from fleet.findings.models import Finding
from fleet.formats.tabular import tables
from fleet.intake import series, spool
from fleet.intake.options import site_options
from fleet.intake.series import series_check
from fleet.telemetry import store
from fleet.telemetry.models import Conflict, MeasuredArrival
from fleet.telemetry.reading import read_traces

START = 19_000 * DAY


@pytest.fixture
def fleet(transactional_db, monkeypatch):
    for module, name, size in [(tables, "BLOCK_CHARS", 900), (spool, "GROUPS", 4), (store, "HISTORY", 20)]:
        monkeypatch.setattr(module, name, size)
    for module in (spool, series):
        monkeypatch.setattr(module, "BATCH", 100)
    return {code: Transformer.objects.create(code=code, kind="oil").id for code in "ABCDEF"}


def accept(rows):
    lines = [f"{code},{to_datetime(time).isoformat()},{value}" for code, time, value in rows]
    with series_check("\n".join(["transformer,time,top_oil_temp", *lines]).encode(), site_options(), 1) as checked:
        return checked.store()


@pytest.mark.parametrize("lanes", [1, 2])
def test_the_first_value_in_the_file_wins_in_whatever_order_the_rows_come(fleet, monkeypatch, lanes):
    monkeypatch.setattr(series, "LANES", lanes)
    draw = random.Random(lanes)
    rows = [(draw.choice("ABCDEFX"), START + draw.randrange(200) * HOUR, draw.randrange(50, 53)) for _ in range(1200)]
    known = [row for row in rows if row[0] in fleet]
    first = {(code, time): value for code, time, value in reversed(known)}
    differing = [row for row in known if first[row[:2]] != row[2]]

    receipt = accept(rows)
    assert (receipt.stored, receipt.conflicting, receipt.accepted) == (len(first), len(differing), len(known))
    assert [refusal.row for refusal in receipt.refused] == [at for at, row in enumerate(rows, 2) if row[0] == "X"]
    assert Conflict.objects.count() == len(set(differing))
    traces = {code: read_traces(unit, DAWN, DOOM)["top_oil_temp"] for code, unit in fleet.items()}
    assert {(code, t): v for code, trace in traces.items() for t, v in zip(*trace, strict=True)} == first


def test_a_file_that_interleaves_the_fleet_goes_straight_into_days_with_its_limits_checked(fleet):
    accept(
        (code, START + hour * HOUR, 130 if code == "E" and 10 <= hour < 40 else 60)
        for hour in range(45)
        for code in fleet
    )
    assert not MeasuredArrival.objects.exists()
    finding = Finding.objects.get()
    assert (finding.transformer.code, finding.started) == ("E", to_datetime(START + 10 * HOUR))


def test_a_full_disk_while_reading_stores_nothing(fleet, monkeypatch):
    with Path("/dev/full").open("wb", buffering=0) as full:
        monkeypatch.setattr(series.tempfile, "SpooledTemporaryFile", lambda size: full)
        with pytest.raises(OSError, match="No space"):
            accept([("A", START, 60)])
    assert read_traces(fleet["A"]) == {}
