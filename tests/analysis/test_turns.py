"""Awkward feeds, restarts and upgrades: what the worker concludes, and how much it does for it."""

from dataclasses import make_dataclass, replace
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from diagnostics import codec, pipeline
from diagnostics.series import DAY, HOUR, MINUTE, Series, to_micros
from diagnostics.simulation.sensor_faults import SensorFault, inject
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import WINDINGS, random_design
from fleet.alerts.lifecycle.timers import alerts_tend
from fleet.alerts.models import Entry
from fleet.analysis import backlog, driver, memory, replay, shares
from fleet.analysis import series as live
from fleet.analysis.driver import drain
from fleet.analysis.models import Checkpoint, Progress, Replay, Worker
from fleet.assets.models import Transformer
from fleet.changes.due import mark_due, mark_series
from fleet.changes.models import Change, Due
from fleet.changes.sql import fetch
from fleet.findings.condition import condition_of
from fleet.telemetry.reading import read_traces
from fleet.telemetry.store import ESTIMATED
from tests.analysis.test_series import outline, send, stored

NOW = to_micros(timezone.now()) // HOUR * HOUR - 4 * HOUR  # when the live readings begin
START, STEP = NOW - 40 * DAY, 10 * MINUTE
B = "winding_temp_b"


@pytest.fixture(scope="module")
def healthy():
    design = replace(random_design(5, "dry"), channels=(*WINDINGS, "load", "ambient_temp"), outages_per_year=0)
    return simulate(design, START, NOW + 4 * HOUR, STEP)


@pytest.fixture
def unit(db):
    return Transformer.objects.create(code="D1", kind="dry")


@pytest.fixture
def analysed(monkeypatch):
    """The number of rows in each call of the pipeline."""
    advance, rows = pipeline.advance, []
    monkeypatch.setattr(pipeline, "advance", lambda *given: rows.append(len(given[2])) or advance(*given))
    return rows


@pytest.fixture
def short_turns(monkeypatch):
    monkeypatch.setattr("fleet.telemetry.reading.WINDOW", 8_000)
    monkeypatch.setattr(replay, "TURN", 0)


@pytest.fixture
def large_fleet(monkeypatch):
    monkeypatch.setattr("fleet.analysis.subjects.LARGE_FLEET", 0)


def begin(unit, series):
    send(unit, series.between(START, NOW))
    drain()


def row(series, number, *channels):
    one = series.between(NOW + number * STEP, NOW + (number + 1) * STEP)
    return Series(one.times, {name: one.values[name] for name in channels or one.values})


def one_round():
    next(driver.rounds())


def offset(series, start, kelvin=25):
    return Series(series.times, series.values | {B: series.values[B] - kelvin * (series.times >= start)})


def whole(unit, series, rows):
    return pipeline.advance(unit.as_unit(), None, series.between(START, NOW + rows * STEP))


def pages():
    alerts_tend()
    return Entry.objects.filter(annunciation=True, alert__pages=True).count()


def test_a_value_from_long_ago_with_each_reading_hides_no_fault_and_no_lag(unit, healthy, short_turns):
    faulty = offset(healthy, NOW)
    begin(unit, faulty)
    caught_up = 0
    for number in range(24):
        send(unit, row(faulty, number))
        send(unit, Series(np.array([START + DAY + number]), {"tap_position": np.array([3.0])}))
        before = backlog.waiting_since(backlog.waiting())
        one_round()
        since = backlog.waiting_since(backlog.waiting())
        caught_up += since > before
        if number == 11:
            assert [alert.channel for alert in unit.alerts.open()] == [B]
            assert not caught_up
    assert caught_up
    drain()
    assert (unit.alerts.count(), pages(), Due.objects.count(), Replay.objects.count()) == (1, 1, 0, 0)
    assert not Progress.objects.get().catching_up


@pytest.mark.parametrize(("late", "together"), [("ambient_temp", True), ("ambient_temp", False), (B, False)])
def test_a_late_channel_costs_a_few_rows_and_changes_nothing(unit, healthy, analysed, large_fleet, late, together):
    begin(unit, healthy)
    checkpoints = set(Checkpoint.objects.filter(time__lt=NOW - HOUR).values_list("id", flat=True))
    for number in range(14):
        if number == 3:
            analysed.clear()
        send(unit, row(healthy, number, *(healthy.values.keys() - {late})))
        if not together:
            drain()
        if number:
            send(unit, row(healthy, number - 1, late))
        drain()
    assert max(analysed) <= 3
    assert checkpoints & set(Checkpoint.objects.values_list("id", flat=True))
    assert not Due.objects.exists()
    send(unit, row(healthy, 13, late))
    drain()
    expected = whole(unit, healthy, 14)
    assert stored(unit) == outline(expected.findings)
    traces = read_traces(unit.id, NOW, store=ESTIMATED)
    assert f"{B}:recovered" not in traces
    np.testing.assert_allclose(
        traces[f"{B}:expected"].values, expected.estimates.values[f"{B}:expected"][-14:], 0, 0.011
    )


@pytest.mark.parametrize("seed", range(3))
def test_restarts_and_any_order_of_arrival_lose_and_repeat_nothing(unit, healthy, large_fleet, seed):
    random = np.random.default_rng(seed)
    faulty = inject(healthy, [SensorFault("dropout", B, NOW + 4 * STEP, NOW + 9 * STEP)])
    begin(unit, faulty)
    for number in np.argsort(np.arange(22) + random.uniform(0, 2 * seed, 22)).tolist():
        send(unit, row(faulty, number))
        drain()
        if random.random() < 0.4:
            live._held.clear()
    expected = whole(unit, faulty, 22)
    assert stored(unit) == outline(expected.findings) != []
    assert unit.alerts.count() == 1
    recovered = expected.estimates.values[f"{B}:recovered"]
    found = read_traces(unit.id, store=ESTIMATED)[f"{B}:recovered"]
    np.testing.assert_allclose(found.values, recovered[~np.isnan(recovered)], 0, 0.011)


def test_a_worker_does_not_trust_its_memory_once_another_has_had_the_unit(unit, healthy):
    faulty = inject(healthy, [SensorFault("dropout", B, NOW + STEP, NOW + 6 * STEP)])
    begin(unit, faulty)

    def turn(*numbers):
        for number in numbers:
            send(unit, row(faulty, number))
        drain()

    turn(0, 6)
    first = live._held.pop(unit.id)
    turn(*range(1, 6))
    assert unit.findings.filter(channel=B, cleared=None).exists()
    live._held[unit.id] = first
    turn(*range(7, 24))
    assert stored(unit) == outline(whole(unit, faulty, 24).findings)


def test_workers_share_the_units_until_one_ends_or_hangs(db, monkeypatch):
    monkeypatch.setattr(shares, "RENEWED_EVERY", 0)
    units = [one.id for one in Transformer.objects.bulk_create(Transformer(code=n, kind="oil") for n in range(6))]
    first, second, taken = shares.Member(), shares.Member(), []
    monkeypatch.setattr(live, "analyse", lambda batch: taken.extend(span.unit for span in batch))

    def turn(member):
        taken.clear()
        next(driver.rounds(member.share))
        return set(taken)

    assert (first.share().workers, second.share().workers) == (1, 2)
    mark_due("series", dict.fromkeys(units, NOW))
    fetch("DELETE FROM procrastinate_jobs")
    own = turn(first)
    assert fetch("SELECT count(*) FROM procrastinate_jobs") == [(1,)]  # for the other, which may be idle
    assert (len(own), turn(first), turn(second)) == (3, set(), set(units) - own)

    other = Worker.objects.filter(id=second.id)
    other.update(seen=timezone.now() - timedelta(minutes=1))
    mark_due("series", dict.fromkeys(units, NOW))
    assert turn(first) == own  # the other has only been idle
    Due.objects.update(created=timezone.now() - timedelta(minutes=1))
    assert turn(first) == set(units) - own

    assert second.share().workers == 2
    other.update(backend=0)
    mark_due("series", dict.fromkeys(units, NOW))
    assert turn(first) == set(units)


def test_turns_of_one_row_and_of_several_come_to_the_state_of_the_whole(unit, healthy, analysed):
    begin(unit, healthy)
    for numbers in [(0,), (1,), (2, 3), (4,)]:
        for number in numbers:
            send(unit, row(healthy, number))
        analysed.clear()
        drain()
    held = live._held[unit.id].newest.unpacked()
    assert analysed == [1]
    assert codec.encode(held) == codec.encode(whole(unit, healthy, 5).state)


def test_a_large_fleets_quiet_turns_write_little(unit, large_fleet):
    def written():
        query = "SELECT relname, n_tup_ins + n_tup_upd FROM pg_stat_xact_user_tables WHERE relname LIKE 'analysis%%'"
        return dict(fetch(query))

    def minute(number):
        values = {"winding_temp": np.array([60 + number % 3 / 10]), "load": np.array([0.5 + number % 2 / 100])}
        send(unit, Series(np.array([NOW + number * MINUTE]), values))
        drain()

    minute(0)
    before, feed = written(), Change.objects.count()
    for number in range(1, 31):
        minute(number)
    assert written()["analysis_progress"] - before["analysis_progress"] == 6
    assert written()["analysis_checkpoint"] - before["analysis_checkpoint"] <= 1
    assert Change.objects.count() == feed
    assert Progress.objects.get().time > NOW + 25 * MINUTE


def test_a_field_added_deep_in_the_state_changes_its_version():
    def state(*names):
        trend = make_dataclass("Trend", [(name, float) for name in names])
        return make_dataclass("State", [("trends", dict[str, trend] | None)])

    assert memory.layout(state("level")) == memory.layout(state("level")) != memory.layout(state("level", "noise"))
    assert "'erratic_until'" in repr(memory.layout(pipeline.State))


def upgrade():
    Progress.objects.update(version=0)
    live._held.clear()


def test_a_state_of_another_version_is_rebuilt_and_pages_nobody_about_the_past(unit, healthy):
    old = SensorFault("dropout", "winding_temp_a", NOW - 9 * HOUR, NOW - 8 * HOUR)
    faulty = inject(healthy, [old, SensorFault("dropout", B, NOW - 2 * HOUR)])
    begin(unit, faulty)
    unit.alerts.all().delete()
    unit.findings.filter(channel=B).delete()  # as if the last release had missed this one
    unit.findings.update(type="stuck")  # and seen the other differently
    upgrade()
    for number in range(2):
        send(unit, row(faulty, number))
        drain()
    assert [(alert.channel, alert.pages) for alert in unit.alerts.open()] == [(B, False)]
    assert pages() == 0
    assert unit.findings.get(channel=old.channel, withdrawn=False).type == "stuck"
    assert Progress.objects.values_list("learning", "catching_up", "inherited").get() == (False, False, None)


def test_a_unit_is_diagnosed_while_it_waits_for_its_state_to_be_rebuilt(unit, healthy, monkeypatch):
    faulty = offset(inject(healthy, [SensorFault("dropout", "winding_temp_a", NOW - 2 * HOUR)]), NOW + 4 * STEP)
    begin(unit, faulty)
    [known] = unit.alerts.open()
    upgrade()
    with monkeypatch.context() as queue:
        queue.delitem(driver.TOPICS, "replay")  # the rest of a large fleet is ahead of it
        for number in range(20):
            send(unit, row(faulty, number))
            drain()
    assert Progress.objects.values_list("learning", "catching_up").get() == (False, True)
    alerts = list(unit.alerts.open().order_by("id").values_list("id", "cleared", "pages"))
    assert [(key == known.id, cleared, paged) for key, cleared, paged in alerts] == [(1, None, 1), (0, None, 1)]
    drain()
    assert stored(unit) == outline(whole(unit, faulty, 20).findings)
    assert (list(unit.alerts.open().order_by("id").values_list("id", "cleared", "pages")), pages()) == (alerts, 2)


def test_a_batch_reads_its_own_marks_however_many_wait(db, monkeypatch):
    def read():
        query = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'changes_due'"
        return fetch(query)[0][0]

    units = [one.id for one in Transformer.objects.bulk_create(Transformer(code=n, kind="oil") for n in range(600))]
    for minute in range(50):
        mark_due("series", dict.fromkeys(units, NOW + minute * MINUTE))
    batches, before = [], read()
    monkeypatch.setattr(live, "analyse", batches.append)
    monkeypatch.setattr(driver, "MOST_MARKS", 1_020)
    one_round()
    assert [{span.since for span in batch} for batch in batches] == [{NOW}]
    assert read() - before < 5_000
    assert Due.objects.count() == (600 - 20) * 50

    Due.objects.update(created=timezone.now() - timedelta(hours=4))
    before = read()
    condition_of(units[-1])
    assert 0 < read() - before < 200


def test_bundled_marks_become_one_a_unit_and_keep_their_age(db, monkeypatch):
    units = np.array(
        [one.id for one in Transformer.objects.bulk_create(Transformer(code=n, kind="oil") for n in range(30))]
    )
    mark_series(units[:25], NOW + units[:25])
    Due.objects.update(created=(long_ago := timezone.now() - timedelta(hours=4)))
    mark_series(units, NOW + MINUTE + units)
    assert (Due.objects.count(), backlog.waiting_since(backlog.waiting())) == (2, long_ago)
    assert fetch("SELECT count(*) FROM procrastinate_jobs") == [(1,)]
    monkeypatch.setattr(live, "analyse", lambda batch: {span.unit for span in batch})
    one_round()
    marks = Due.objects.order_by("transformer_id").values_list("transformer_id", "since", "created")
    assert [(since - unit, created == long_ago) for unit, since, created in marks] == (
        25 * [(NOW, True)] + 5 * [(NOW + MINUTE, False)]
    )
