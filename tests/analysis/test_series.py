"""The worker's analysis of series, on simulated data."""

from dataclasses import replace

import numpy as np
import pytest
import zstandard
from django.utils import timezone

from diagnostics import pipeline
from diagnostics.series import DAY, HOUR, MINUTE, Series, to_micros
from diagnostics.simulation.sensor_faults import SensorFault, inject
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import WINDINGS, random_design
from fleet.analysis.driver import TOPICS, drain
from fleet.analysis.models import Checkpoint, Failure, Progress
from fleet.assets.models import Transformer
from fleet.changes.due import mark_due
from fleet.changes.models import Due
from fleet.formats.records import Readings
from fleet.intake.readings import readings_accept, readings_undo
from fleet.telemetry.reading import read_traces
from fleet.telemetry.store import ESTIMATED

START = 20_000 * DAY
END = START + 60 * DAY
LOST = END - 6 * HOUR


@pytest.fixture(scope="module")
def series():
    design = replace(random_design(5, "dry"), channels=(*WINDINGS, "load", "ambient_temp"), outages_per_year=0)
    faults = [
        SensorFault("dropout", "winding_temp_a", END - 5 * DAY, END - 4 * DAY),
        SensorFault("dropout", "winding_temp_b", LOST),
    ]
    return inject(simulate(design, START, END, 20 * MINUTE), faults)


@pytest.fixture
def unit(db):
    return Transformer.objects.create(code="D1", kind="dry")


def send(unit, series, source=0):
    names, count = list(series.values), len(series) * len(series.values)
    channel = np.arange(len(names), dtype=np.int32).repeat(len(series))
    times, values = np.tile(series.times, len(names)), np.concatenate(list(series.values.values()))
    zeros = np.zeros(count, np.int32)
    readings_accept(Readings([unit.code], names, zeros, channel, times, values, zeros), source=source)


def outline(findings):
    return sorted((f.condition, f.type, f.raised, f.cleared) for f in findings)


def stored(unit):
    assert not unit.failures.exists(), unit.failures.get().error
    return outline(row.as_result() for row in unit.findings.filter(source="series", withdrawn=False))


def test_the_worker_finds_what_the_pipeline_finds_whatever_the_order_of_arrival(unit, series, monkeypatch):
    monkeypatch.setattr("fleet.telemetry.reading.WINDOW", 3_000)
    late = (END - 5 * DAY - HOUR, END - 3 * DAY)
    for start, stop in [(START, late[0]), (late[1], END - HOUR), (END - HOUR, END), late]:
        send(unit, series.between(start, stop))
        drain()
    whole = pipeline.advance(unit.as_unit(), None, series)
    assert stored(unit) == outline(whole.findings)
    assert {"sensor:winding_temp_a", "sensor:winding_temp_b"} <= {finding.condition for finding in whole.findings}
    recovered = read_traces(unit.id, store=ESTIMATED)["winding_temp_b:recovered"]
    expected = whole.estimates.values["winding_temp_b:recovered"]
    np.testing.assert_allclose(recovered.values, expected[~np.isnan(expected)], atol=0.011)
    assert not Due.objects.exists()
    assert Checkpoint.objects.count() <= 8


def test_a_replay_leaves_an_acknowledged_alert_alone(api, unit, series):
    send(unit, series.between(START + DAY, END))
    drain()
    [alert] = unit.alerts.open()
    api.post(f"/api/v1/alerts/{alert.id}/acknowledge/", {"comment": "Seen"}, format="json")
    send(unit, series.between(START, START + DAY))
    drain()
    assert [(open_.id, open_.state) for open_ in unit.alerts.open()] == [(alert.id, "acknowledged")]


def test_findings_that_rested_on_an_undone_import_are_withdrawn(unit, series):
    send(unit, series.between(START, LOST))
    send(unit, series.between(LOST, END), source=7)
    drain()
    assert unit.findings.filter(cleared=None, kind="sensor").count() == 1
    readings_undo(7)
    drain()
    assert stored(unit) == outline(pipeline.advance(unit.as_unit(), None, series.between(START, LOST)).findings)
    assert "winding_temp_b:recovered" not in read_traces(unit.id, store=ESTIMATED)


def test_the_best_values_are_exported_with_their_quality(api, unit, series):
    send(unit, series)
    drain()
    [row] = api.get("/api/v1/transformers/D1/readings/", {"values": "best", "start": "2024-12-02T23:30Z"}).json()[
        "results"
    ]
    assert (row["quality"]["winding_temp_a"], row["quality"]["winding_temp_b"]) == ("measured", "recovered")
    assert abs(row["values"]["winding_temp_b"] - row["values"]["winding_temp_a"]) < 20
    assert read_traces(unit.id)["winding_temp_b"].values[-1] == 0


def test_a_state_that_cannot_be_read_is_rebuilt_from_the_readings(unit, series):
    send(unit, series)
    drain()
    before = stored(unit)
    Checkpoint.objects.update(state=zstandard.compress(b"\x01"))
    Progress.objects.update(holder=None)
    mark_due("series", {unit.id: END})
    drain()
    assert stored(unit) == before


def test_a_unit_whose_analysis_fails_backs_off_alone(unit, transformer, series, monkeypatch):
    advance = pipeline.advance
    monkeypatch.setattr(
        pipeline, "advance", lambda given, *rest: advance(given, *rest) if given.kind == "dry" else 1 / 0
    )
    for each in (transformer, unit):
        send(each, series.between(START, START + DAY))
    drain()
    assert list(Progress.objects.exclude(status=None).values_list("transformer__code", flat=True)) == ["D1"]
    failure = Failure.objects.get()
    assert (failure.transformer, failure.attempts) == (transformer, 1)
    assert to_micros(failure.retry_at) > to_micros(timezone.now())

    monkeypatch.undo()
    Failure.objects.update(retry_at="2020-01-01T00:00Z")
    drain()
    assert (Progress.objects.exclude(status=None).count(), Failure.objects.count(), Due.objects.count()) == (2, 0, 0)


def test_a_current_reading_waits_for_one_turn_of_history_at_most(unit, series, monkeypatch):
    for code in "ABC":
        send(Transformer.objects.create(code=code, kind="oil"), series.between(START, START + 2 * DAY))
    advance, kinds = pipeline.advance, []

    def noting(given, *rest):
        if not kinds:
            send(unit, Series(np.array([to_micros(timezone.now())]), {"winding_temp": np.array([60.0])}))
        kinds.append(given.kind)
        return advance(given, *rest)

    monkeypatch.setattr(pipeline, "advance", noting)
    monkeypatch.setattr("fleet.analysis.replay.TURN", 0)
    drain()
    assert kinds == 2 * ["oil"] + ["dry"] + 4 * ["oil"]  # a replay's last hours are a step of their own


def test_a_unit_with_a_late_value_is_analysed_although_the_others_never_catch_up(unit, transformer, monkeypatch):
    turns = []

    def busy(batch):
        turns.append(batch[0].unit)
        if len(turns) == 2:
            mark_due("replay", {unit.id: START})
        if len(turns) < 20:
            mark_due("series", [transformer.id])

    monkeypatch.setattr("fleet.analysis.series.analyse", busy)
    monkeypatch.setattr("fleet.analysis.replay.analyse", lambda batch: turns.append(batch[0].unit))
    monkeypatch.setitem(TOPICS, "series", ("fleet.analysis.series.analyse", 1))
    mark_due("series", [transformer.id])
    drain()
    assert unit.id in turns[:6]


def test_undoing_an_import_leaves_an_alert_for_a_limit_that_is_still_passed(unit):
    now = to_micros(timezone.now())
    send(unit, Series(np.array([now]), {"winding_temp": np.array([152.0])}))
    send(unit, Series(np.array([now - MINUTE]), {"winding_temp": np.array([170.0])}), source=7)
    readings_undo(7)
    [alert] = unit.alerts.open().filter(cleared=None)
    assert (alert.severity, "152" in alert.summary) == ("critical", True)
