from datetime import timedelta

import numpy as np
import pytest
import zstandard
from django.db import transaction
from django.db.models import F
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from diagnostics.series import DAWN, DAY, DOOM, HOUR, MINUTE
from fleet.assets.models import Transformer
from fleet.changes.sql import fetch
from fleet.telemetry import packing, points, store, undoing
from fleet.telemetry.channels import channel_ids
from fleet.telemetry.models import Conflict, MeasuredArrival, MeasuredDay
from fleet.telemetry.reading import latest_values, read_traces, windows
from fleet.telemetry.store import MEASURED
from fleet.telemetry.tasks import seal
from fleet.telemetry.thinning import read_thinned
from fleet.telemetry.writing import write

START = 20_000 * DAY
finite = st.floats(allow_nan=False, allow_infinity=False)


def send(transformer, times, values, source=0):
    return write(points.make(transformer.id, channel_ids(["load"])["load"], np.array(times), values, source))


def stored(transformer):
    trace = read_traces(transformer.id).get("load")
    return dict(zip(trace.times.tolist(), trace.values.tolist(), strict=True)) if trace else {}


@given(st.lists(st.lists(finite | finite.map(lambda x: round(x, 2)), min_size=1, max_size=6), min_size=1, max_size=4))
@example([[0.0, -0.0, 0.0], [5e-324, -1.7e308, 1.7e308], [0.0, 0.127, 0.255, 33.023, -0.001], [9e15, -9e15]])
def test_packed_days_come_back_bit_for_bit(days):
    values = np.concatenate(days)
    original = points.make(1, 2, START + np.arange(len(values)) ** 2, values, np.arange(len(values)) % 2)
    edges = np.cumsum([0, *map(len, days)])
    packed = packing.pack(original, edges[:-1])
    back = packing.unpack([(1, 2, len(day), data) for day, data in zip(days, packed, strict=True)])
    assert back.records().tobytes() == original.records().tobytes()


@pytest.mark.parametrize(("layout", "values"), [(0, np.array([1 / 3, -2.5]).view("<i8")), (1, [61_200, -700])])
def test_days_in_the_wide_layouts_are_read(layout, values):
    data = bytes([layout]) + zstandard.compress(np.array([[START, MINUTE], values, [4, 9]], "<i8").tobytes())
    first, second = (61.2, 60.5) if layout else (1 / 3, -2.5)
    assert packing.unpack([(1, 2, 2, data)]).rows() == [(1, 2, START, first, 4), (1, 2, START + MINUTE, second, 9)]


def test_history_around_a_stored_day_leaves_that_day_whole(transformer, monkeypatch):
    monkeypatch.setattr(store, "HISTORY", 0)
    send(transformer, START + np.arange(5) * DAY, 0.5)
    send(transformer, START + np.array([0, 1, 3]) * DAY + 1, 0.6)
    assert list(stored(transformer).values()) == [0.5, 0.6, 0.5, 0.6, 0.5, 0.5, 0.6, 0.5]


value = st.tuples(st.integers(0, 1), st.integers(1, 2), st.integers(0, 9), st.integers(0, 2))
batch = st.tuples(st.lists(value, min_size=1, max_size=12), st.sampled_from(["recent", "history", "seal"]))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(batch, max_size=5))
def test_the_first_value_wins_however_values_arrive_and_are_sealed(db, monkeypatch, batches):
    with transaction.atomic():
        units = [Transformer.objects.create(code=code, kind="oil").id for code in "AB"]
        channels = [None, *channel_ids(["a", "b"]).values()]
        expected = {}
        for sent, route in batches:
            monkeypatch.setattr(store, "HISTORY", 0 if route == "history" else 1000)
            rows = [(units[unit], channels[channel], START + step * 7 * HOUR, v, 0) for unit, channel, step, v in sent]
            before = len(expected)
            differing = sum(expected.setdefault(row[:3], row[3]) != row[3] for row in rows)
            written = write(points.from_rows(rows))
            assert (len(written.stored), len(written.conflicting)) == (len(expected) - before, differing)
            assert len(written.repeated) == len(rows) - len(written.stored) - differing
            if route == "seal":
                MEASURED.seal(units)
        found = MEASURED.read(dict.fromkeys(units, (DAWN, DOOM))).rows()
        assert [(row[:3], row[3]) for row in found] == sorted(expected.items())
        middle = MEASURED.read({units[0]: (START + 7 * HOUR, START + 35 * HOUR)}, [channels[1]]).rows()
        assert middle == [r for r in found if r[:2] == (units[0], channels[1]) and 7 <= (r[2] - START) / HOUR < 35]
        transaction.set_rollback(True)


def test_a_late_value_does_not_become_the_latest(transformer):
    send(transformer, [START + HOUR], [0.8])
    assert send(transformer, [START], [0.3]).before.time.min() > START
    assert latest_values([transformer.id])[transformer.id]["load"] == (START + HOUR, 0.8)


@pytest.mark.parametrize("at_once", [0, 10**6])
def test_a_few_late_values_are_compared_with_years_of_stored_ones(transformer, monkeypatch, at_once):
    send(transformer, START + np.arange(2000) * DAY, 0.5)
    monkeypatch.setattr("fleet.telemetry.reading.WINDOW", 300)
    monkeypatch.setattr("fleet.telemetry.writing.COMPARED_AT_ONCE", at_once)
    written = send(transformer, START + np.array([0, 900 * DAY + 1, 1000 * DAY, 1999 * DAY]), [0.5, 0.6, 0.7, 0.5])
    assert [part.value.tolist() for part in (written.stored, written.repeated, written.new_conflicts)] == [
        [0.6],
        [0.5, 0.5],
        [0.7],
    ]


def test_sealing_a_day_does_not_read_the_rest_of_history(transformer):
    fetch(
        """INSERT INTO telemetry_measuredday (transformer_id, day, channel, count, first, last, data)
        SELECT unit, day, 1, 0, 0, 0, '' FROM generate_series(1, 20) unit, generate_series(1, 500) day"""
    )
    fetch("ANALYZE telemetry_measuredday")
    MEASURED.append(points.make(np.arange(1, 21).repeat(5), np.tile(np.arange(1, 6), 20), np.full(100, START), 0.5, 0))
    scanned = "SELECT pg_stat_get_xact_tuples_returned('telemetry_measuredday'::regclass)"
    [(before,)] = fetch(scanned)
    MEASURED.seal(range(1, 21))
    assert fetch(scanned)[0][0] - before < 1000


def test_a_different_value_is_kept_aside_once(transformer):
    send(transformer, [START], [0.5])
    assert len(send(transformer, [START], [0.9]).new_conflicts) == 1
    assert len(send(transformer, [START], [0.9]).new_conflicts) == 0
    assert stored(transformer) == {START: 0.5}
    assert Conflict.objects.get().value == 0.9


def test_history_goes_straight_into_days_and_is_read_in_bounded_windows(transformer, monkeypatch):
    send(transformer, START + np.arange(3 * 1440) * MINUTE, 0.5)
    assert (MeasuredDay.objects.count(), MeasuredArrival.objects.count()) == (3, 0)
    monkeypatch.setattr("fleet.telemetry.reading.WINDOW", 2000)
    assert list(windows(transformer.id, DAWN, DOOM)) == [(DAWN, START + 2 * DAY), (START + 2 * DAY, DOOM)]


@pytest.mark.parametrize("sealed", [False, True])
def test_undoing_an_import_keeps_what_others_also_sent(transformer, sealed):
    send(transformer, [START - 1], [0.1])
    send(transformer, [START, START + 1, START + 2, START + 3], [1.0, 1.1, 1.2, 1.3], source=1)
    send(transformer, [START + 1, START + 2], [1.1, 9.9], source=2)
    if sealed:
        MEASURED.seal([transformer.id])

    assert undoing.unwrite(transformer.id, 1) == (2, START)
    assert stored(transformer) == {START - 1: 0.1, START + 1: 1.1, START + 2: 9.9}
    assert not Conflict.objects.exists()
    undoing.unwrite(transformer.id, 2)
    assert stored(transformer) == {START - 1: 0.1}
    assert latest_values([transformer.id])[transformer.id]["load"] == (START - 1, 0.1)


def test_arrivals_are_sealed_once_they_have_waited(transformer):
    send(transformer, [START], [0.5])
    seal()
    assert MeasuredArrival.objects.count() == 1
    MeasuredArrival.objects.update(received=F("received") - store.SEAL_AFTER - timedelta(minutes=1))
    seal()
    assert (MeasuredArrival.objects.count(), stored(transformer)) == (0, {START: 0.5})


def test_a_coarser_repeat_keeps_only_its_own_values_through_an_undo(transformer):
    send(transformer, START + np.arange(11), 0.5, source=1)
    send(transformer, [START, START + 10], 0.5)
    undoing.unwrite(transformer.id, 1)
    assert stored(transformer) == {START: 0.5, START + 10: 0.5}


def test_unsealed_arrivals_count_towards_a_window_and_are_sealed_in_parts(transformer, monkeypatch):
    for day in range(3):
        send(transformer, START + day * DAY + np.arange(10), 0.5)
    monkeypatch.setattr("fleet.telemetry.reading.WINDOW", 15)
    assert next(windows(transformer.id, DAWN, DOOM)) == (DAWN, START + 2 * DAY)
    monkeypatch.setattr(store, "SEALED_AT_ONCE", 300)
    MEASURED.seal([transformer.id])
    assert (MeasuredArrival.objects.count(), len(stored(transformer))) == (0, 30)


def test_a_trace_thinned_in_windows_keeps_its_peak_and_has_a_gap_only_where_there_is_one(transformer, monkeypatch):
    times = START + np.r_[0:2880, 3600:5760] * MINUTE
    send(transformer, times, np.where(times == times[1440], 99, 0.5))
    monkeypatch.setattr("fleet.telemetry.reading.WINDOW", 100)
    trace = read_thinned(transformer.id, START, START + 4 * DAY, HOUR, {MEASURED: ["load"]})["load"]
    assert (np.nanmax(trace.values), trace.times[np.isnan(trace.values)].tolist()) == (99, [times[2879] + 1])
    assert (np.diff(trace.times) > 0).all()


@pytest.mark.parametrize("sealed", [False, True])
def test_erasing_cuts_each_unit_at_its_own_time(db, sealed):
    times = np.arange(-3, 4) * 10 * HOUR
    for some in (times[:2], times[2:6], times[6:]):
        MEASURED.append(points.join(*(points.make(unit, 1, some, 0.5, 0) for unit in (1, 2, 3))))
    if sealed:
        MEASURED.seal([1, 2, 3])
    MEASURED.erase_from({1: times[2], 2: times[4]})
    left = MEASURED.read(dict.fromkeys((1, 2, 3), (DAWN, DOOM)))
    assert [own.time.tolist() for _, own in left.by_unit()] == [times[:stop].tolist() for stop in (2, 4, 7)]
