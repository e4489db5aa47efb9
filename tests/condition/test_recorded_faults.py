"""A relay's record, from its upload to the unit's condition, and what people then make of it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from diagnostics.simulation.waveform.feeder_circuit import balanced
from fleet.alerts.lifecycle.timers import alerts_tend
from fleet.alerts.models import Alert, Entry
from fleet.analysis.driver import drain
from fleet.assets.models import Transformer
from fleet.findings.models import Finding
from fleet.intake.recordings import take_recordings
from fleet.recordings.models import Recording
from fleet.reports.services import report_correct
from tests.dashboard.forms import hidden
from tests.recordings.test_locations import as_an_earlier_release_left_it
from tests.recordings.test_recordings import files_of, post
from tests.recordings.windings import two_windings

SEVERE = balanced(-7j)
GASES = {"h2": 10, "ch4": 5, "c2h6": 5, "c2h4": 2, "c2h2": 0}


@pytest.fixture
def unit(new_unit):
    return new_unit(voltage_kv=110, low_voltage_kv=20, rated_current=210)


def sent(unit, days_ago=0.001, **record):
    (stored,) = post(unit.api, files_of(two_windings(start=unit.now - timedelta(days_ago), **record))).json()["stored"]
    drain()
    return stored["id"]


def patch(unit, path, **body):
    reply = unit.api.patch(f"/api/v1/{path}/", body, format="json")
    assert reply.status_code == 200, reply.content
    drain()


def state(unit):
    ranked = "inside the transformer was recorded" in str(unit.get("diagnosis"))
    return unit.get("condition")["restriction"], unit.get("health")["band"], ranked


def pages():
    """How often people have been called, once the timers have had their turn."""
    Finding.objects.exclude(recorded=None).update(recorded=timezone.now() - timedelta(minutes=5))
    alerts_tend()
    return Entry.objects.filter(annunciation=True, alert__pages=True).count()


FORBIDDEN, FREE = ("do_not_energise", 4, True), (None, None, False)


def test_a_fault_inside_forbids_energising_until_it_is_released(unit):
    sent(unit, inside=True, trips=True)
    assert ([alert["severity"] for alert in unit.alerts()], pages()) == (["critical"], 1)
    unit.answer()
    assert state(unit) == FORBIDDEN
    assert "Do not energise" in unit.page()
    unit.post("transformers/T1/release/", {"reason": "A bushing flashed over, and was cleaned"})
    patch(unit, "transformers/T1", rated_mva=50)
    assert (state(unit)[0], pages()) == (None, 1)


@pytest.mark.parametrize("wrong", [{"location": "external"}, {"class": "inrush"}])
def test_the_restriction_the_score_and_the_ranking_follow_a_mistake_and_its_correction(unit, wrong):
    path = f"recordings/{sent(unit, inside=True, trips=True)}"
    patch(unit, path, reason="Meant for another record", **wrong)
    assert state(unit) == FREE
    patch(unit, path, **dict.fromkeys(wrong, ""))
    assert state(unit) == FORBIDDEN


def test_they_follow_a_recorder_that_is_marked_as_other_plant_and_back(unit):
    path = f"recorders/{Recording.objects.get(id=sent(unit, inside=True, trips=True)).recorder_id}"
    patch(unit, path, winding="other")
    assert (state(unit), unit.alerts()) == (FREE, [])
    patch(unit, path, winding="")
    assert state(unit) == FORBIDDEN


def test_a_release_does_not_cover_a_fault_that_is_placed_inside_afterwards(unit):
    path = f"recordings/{sent(unit, inside=True, trips=True)}"
    unit.answer()
    unit.post("transformers/T1/release/", {"reason": "Taken for a feeder's fault"})
    patch(unit, path, location="external", reason="The feeder's relay started")
    patch(unit, path, location="internal", reason="Acetylene in the gas relay")
    assert (state(unit), pages()) == (FORBIDDEN, 2)


def test_an_archives_record_pages_nobody_however_it_is_placed(unit):
    path = f"recordings/{sent(unit, 800, inside=False)}"
    patch(unit, path, location="internal", reason="The repair's file")
    assert (pages(), state(unit)[0]) == (0, None)


def test_an_upgrade_pages_nobody_later_either(unit):
    record = two_windings(inside=True, start=unit.now - timedelta(days=20))
    (recording,) = take_recordings(Transformer.objects.get(), files_of(record)).added
    as_an_earlier_release_left_it(recording)
    drain()
    assert (pages(), state(unit)[0]) == (0, "do_not_energise")


def test_an_engineer_cannot_overrule_a_colleague_unawares(unit):
    number = sent(unit, inside=False)
    url = f"/recordings/{number}/verdict/"
    form = {"set_location": "external", "set_reason": "Feeder 3"}
    form |= hidden(unit.browser.get(url), "shown")
    patch(unit, f"recordings/{number}", location="internal", reason="Acetylene in the gas relay")
    reply = unit.browser.post(url, form)
    drain()
    assert (state(unit), "Acetylene in the gas relay" in reply.text) == (FORBIDDEN, True)
    assert unit.browser.post(url, form | hidden(reply, "shown")).status_code == 302


def test_a_rating_entered_later_judges_the_records_and_pages_nobody(new_unit):
    unit = new_unit(rated_mva=None, voltage_kv=110, low_voltage_kv=20)
    sent(unit, 3, inside=False, fault=SEVERE)
    assert asked(unit) == []
    patch(unit, "transformers/T1", rated_mva=40)
    assert (len(asked(unit)), pages(), Alert.objects.filter(pages=True).count()) == (1, 0, 0)


def asked(unit):
    drain()
    return [action["text"] for action in unit.get("condition")["actions"] if action["due"]]


def test_a_severe_through_faults_tests_are_asked_for_until_they_are_entered(unit):
    sent(unit, 10, inside=False, fault=SEVERE)
    unit.report(11, values={**GASES, "frequency_response": 0})
    assert "gases, and short-circuit impedance" in asked(unit)[0]
    assert "may have moved the windings" in unit.page()
    unit.report(5, values=GASES)
    assert asked(unit)[0].startswith("Test short-circuit impedance")
    unit.report(2, values={"impedance_change": 0.2})
    assert asked(unit) == []
    last = Transformer.objects.get().reports.latest("date")
    report_correct(report_id=last.id, reason="Another unit's", actor="engineer", review="rejected")
    assert len(asked(unit)) == 1
