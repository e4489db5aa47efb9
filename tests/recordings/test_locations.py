from dataclasses import replace
from datetime import timedelta
from importlib import import_module

import pytest
from django.db import connection
from django.utils import timezone

from diagnostics.simulation.waveform.feeder_circuit import balanced
from diagnostics.waveform.recording import Analog
from fleet.alerts.models import Alert
from fleet.analysis.driver import drain
from fleet.assets.models import Transformer
from fleet.changes.due import mark_due
from fleet.intake.recordings import take_recordings
from fleet.recordings.models import Recording, RecordingFile
from tests.recordings.test_recordings import diagnosed, duty, fault, files_of
from tests.recordings.windings import NOON, two_windings
from tests.reports.samples import record


@pytest.fixture
def unit(transformer):
    Transformer.objects.filter(id=transformer.id).update(rated_mva=40, voltage_kv=110, low_voltage_kv=20)
    return transformer


def lately():
    return timezone.now() - timedelta(minutes=1)


def standing(unit):
    return [(row.type, row.severity) for row in unit.findings.filter(kind="recording", withdrawn=False)]


def test_a_fault_inside_is_critical_pages_and_is_no_through_fault(unit, api, signed_in_as):
    recording = diagnosed(unit, two_windings(inside=True, trips=True, start=lately()))
    assert (standing(unit), duty(unit).count) == ([("internal_fault", "critical")], 0)
    alert = Alert.objects.get(condition=f"recording:{recording.id}")
    assert (alert.pages, "Do not re-energise" in alert.action) == (True, True)
    assert [row["id"] for row in api.get("/api/v1/recordings/?location=internal").json()["results"]] == [recording.id]
    page = signed_in_as("dispatcher").get(recording.get_absolute_url()).text
    assert "inside the transformer" in page
    assert "Operate, p.u." in page


def test_a_fault_inside_forbids_energising_and_leads_the_ranking_until_it_is_repaired(unit, api):
    diagnosed(unit, two_windings(inside=True, trips=True, start=lately()))
    assert "not energise" in api.get("/api/v1/transformers/T1/condition/").text.lower()
    first = api.get("/api/v1/transformers/T1/diagnosis/").json()["faults"][0]
    assert (first["code"], first["evidence_for"][0]["text"]) == ("d6", "A fault inside the transformer was recorded")
    assert not unit.findings.filter(kind="report").exists()

    record(api, "repair", "d9")
    drain()
    assert api.get("/api/v1/transformers/T1/diagnosis/").json()["no_fault"] > 0.8


def test_a_severe_fault_outside_is_counted_and_its_tests_fall_due(unit):
    diagnosed(unit, two_windings(inside=False, fault=balanced(-7j)))
    finding = unit.findings.get(kind="recording")
    assert (finding.type, duty(unit).count, finding.evidence["due"]) == ("through_fault", 1, "2024-05-08")
    assert "7.0 times the rated current" in finding.summary


def test_an_engineer_can_have_a_declined_record_counted_and_take_that_back(transformer, api, api_as, signed_in_as):
    whole = two_windings(inside=False, fault=balanced(-10j), offset=False)
    recording = diagnosed(transformer, replace(whole, analog=whole.analog[:3]))
    url, verdict = f"/api/v1/recordings/{recording.id}/", {"class": "ABC", "location": "external"}
    assert duty(transformer).count == 0
    assert api_as("ingest").patch(url, verdict, format="json").status_code == 403
    assert "how it is known" in api.patch(url, verdict, format="json").text
    assert api.patch(url, verdict | {"class": "none", "reason": "?"}, format="json").status_code == 400

    assert api.patch(url, verdict | {"reason": "Feeder 3's relay"}, format="json").status_code == 200
    drain()
    assert [api.get(url).json()[name] for name in ("class", "location", "set_class")] == ["ABC", "external", "ABC"]
    assert (duty(transformer).count, duty(transformer).i2t > 0) == (1, True)
    engineer = signed_in_as("engineer")
    page = engineer.get(recording.get_absolute_url()).text
    assert "<dd>at least " in page
    assert "Feeder 3" in page

    engineer.post(f"/recordings/{recording.id}/verdict/", {"set_location": "internal", "set_reason": "Inspected"})
    drain()
    assert (standing(transformer), duty(transformer).count) == ([("internal_fault", "critical")], 0)
    engineer.post(f"/recordings/{recording.id}/verdict/", {"set_location": ""})
    drain()
    assert Recording.objects.get().summary == recording.summary


@pytest.mark.parametrize("inside", [False, True])
def test_marking_a_record_as_other_plant_ends_its_alert(unit, api, inside):
    recording = diagnosed(unit, two_windings(inside=inside, start=lately()))
    assert Alert.objects.get(kind="recording").waiting
    api.patch(f"/api/v1/recorders/{recording.recorder_id}/", {"winding": "other"}, format="json")
    drain()
    assert not Alert.objects.open().filter(kind="recording").exists()
    assert (standing(unit), duty(unit).count) == ([("network_fault", "info")], 0)


def test_voltages_and_angles_are_refused_as_currents(transformer, api):
    whole = fault()
    angles = tuple(Analog(f"I{phase} angle", "", whole.analog[0].raw) for phase in "ABC")
    url = f"/api/v1/recorders/{diagnosed(transformer, replace(whole, analog=whole.analog + angles)).recorder_id}/"
    for first, name in ((3, "VA (V)"), (6, "IA angle")):
        choice = {f"current_{phase}": first + n for n, phase in enumerate("abc")}
        reply = api.patch(url, {"choice": choice}, format="json")
        assert (reply.status_code, f"{name} is not a current" in reply.text) == (400, True)


def as_an_earlier_release_left_it(recording):
    """Diagnosed as inrush, with no alert, and then upgraded."""
    result = {"label": "inrush", "confidence": 0.78, "model": "gwo-mlp-attention/1"}
    Recording.objects.filter(id=recording.id).update(result=result, label="inrush", location="unknown", pending=False)
    with connection.cursor() as cursor:
        cursor.execute(import_module("fleet.recordings.migrations.0003_location").Migration.operations[-1].sql)


def test_an_upgrade_diagnoses_stored_records_again_and_pages_nobody(unit):
    (recording,) = take_recordings(unit, files_of(two_windings(inside=True, start=lately()))).added
    as_an_earlier_release_left_it(recording)
    drain()
    assert standing(unit) == [("internal_fault", "critical")]
    assert not Alert.objects.filter(pages=True).exists()


def test_a_stored_record_that_was_misread_stops_counting_and_keeps_its_page(transformer, signed_in_as):
    recording = diagnosed(transformer, fault(trigger=NOON))
    config = RecordingFile.objects.get(name="fault.cfg")
    config.content = bytes(config.content).replace(b".", b",", 1)
    config.save()
    as_an_earlier_release_left_it(recording)
    drain()
    assert duty(transformer).count == 0
    assert "decimal points" in signed_in_as("engineer").get(recording.get_absolute_url()).text


def test_a_rating_given_later_judges_the_stored_records(transformer):
    Transformer.objects.filter(id=transformer.id).update(rated_mva=None)
    assert diagnosed(transformer, two_windings(inside=False)).diagnosis.withstand is None
    Transformer.objects.filter(id=transformer.id).update(rated_mva=40, voltage_kv=110, low_voltage_kv=20)
    mark_due("recordings", [transformer.id])
    drain()
    assert Recording.objects.get().diagnosis.withstand.is_severe


def test_the_nameplates_impedance_decides_whether_a_through_fault_was_severe(transformer, api):
    url, severe = f"/api/v1/transformers/{transformer.code}/", []
    diagnosed(transformer, two_windings(inside=False, fault=balanced(-4j)))
    for impedance in (None, 20):  # at 20 %, four times the rating is nearly a bolted fault
        nameplate = {"rated_mva": 40, "voltage_kv": 110, "low_voltage_kv": 20, "impedance": impedance}
        assert api.patch(url, nameplate, format="json").status_code == 200
        drain()
        severe.append(Recording.objects.get().diagnosis.withstand.is_severe)
    assert severe == [False, True]
