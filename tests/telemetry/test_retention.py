import subprocess
from datetime import timedelta

import numpy as np
from django.db.models import F
from django.utils import timezone

from diagnostics.series import DAWN, DAY, DOOM, HOUR, to_micros
from fleet.alerts.limits.changes import limits_undo
from fleet.changes.feed import record_changes
from fleet.changes.models import Change
from fleet.changes.tasks import expire_changes
from fleet.findings.models import Finding
from fleet.intake.readings import points_accept
from fleet.telemetry import points
from fleet.telemetry.channels import channel_ids
from fleet.telemetry.models import Conflict
from fleet.telemetry.retention import expired_before, readings_expire
from fleet.telemetry.store import ESTIMATED, MEASURED
from fleet.telemetry.tasks import expire_readings
from fleet.telemetry.writing import write
from tests.site import MANAGE


def test_old_readings_are_deleted_only_when_the_site_asks(transformer, settings):
    today = to_micros(timezone.now()) // DAY * DAY
    times = np.arange(today - 100 * DAY, today, HOUR)
    history = points.make(transformer.id, channel_ids(["load"])["load"], times, 0.5, 0)
    write(history)
    ESTIMATED.append(history)
    write(points.make(transformer.id, history.channel[0], times[[0, -1]], 0.9, 0))

    def kept():
        return [store.read({transformer.id: (DAWN, DOOM)}).time.tolist() for store in (MEASURED, ESTIMATED)]

    expire_readings()
    assert (kept(), Conflict.objects.count(), expired_before()) == ([times.tolist()] * 2, 2, DAWN)
    settings.KEEP_READINGS_DAYS = 30
    expire_readings()
    assert kept() == [times[-30 * 24 :].tolist()] * 2
    assert (Conflict.objects.get().time, expired_before()) == (times[-1], today - 30 * DAY)


def test_a_finding_outlives_the_readings_that_it_rested_on(transformer):
    began = to_micros(timezone.now()) - 100 * DAY
    values = np.r_[np.full(10, 130), np.full(2000, 60)]
    channel = channel_ids(["top_oil_temp"])["top_oil_temp"]
    points_accept(points.make(transformer.id, channel, began + np.arange(len(values)) * HOUR, values, 1))
    readings_expire(began + 10 * DAY)
    limits_undo(transformer.id)
    assert not Finding.objects.get().withdrawn


def test_the_feed_keeps_its_recent_entries_and_each_objects_last(db, settings):
    record_changes("alert", [(1, None), (2, None), (1, None), (3, None)])
    record_changes("finding", [(1, None)])
    Change.objects.update(time=F("time") - timedelta(days=31))
    record_changes("alert", [(3, None), (3, None)])
    expire_changes()
    assert Change.objects.count() == 7
    settings.KEEP_CHANGES_DAYS = 30
    expire_changes()
    left = list(Change.objects.order_by("id").values_list("entity", "entity_id"))
    assert left == [("alert", 2), ("alert", 1), ("finding", 1), ("alert", 3), ("alert", 3)]


def test_an_age_that_would_delete_everything_is_refused(monkeypatch):
    monkeypatch.setenv("COILWATCH_KEEP_READINGS_DAYS", "-1")
    done = subprocess.run([*MANAGE, "--version"], capture_output=True, text=True)
    assert (done.returncode, "whole number of days" in done.stderr) == (1, True)
