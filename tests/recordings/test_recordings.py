import io
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from benchmarks.comtrade import station_record
from diagnostics.simulation.waveform import simulate_through_fault
from diagnostics.waveform.advice import advise
from diagnostics.waveform.diagnose import diagnose
from diagnostics.waveform.recording import Digital
from fleet.analysis import recordings as analysis
from fleet.analysis.driver import drain
from fleet.assets.models import Transformer
from fleet.formats.comtrade.write import write_comtrade
from fleet.intake.recordings import recordings_undo, take_recordings
from fleet.recordings.duty import through_fault_duty
from fleet.recordings.models import Recording

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def fault(label="BG", trigger=NOON, seed=1, device="relay"):
    return simulate_through_fault(label, trigger=trigger, rated_current=400, voltage_kv=110, seed=seed, device=device)


def files_of(recording, stem="fault"):
    return list(zip([f"{stem}.cfg", f"{stem}.DAT"], write_comtrade(recording), strict=True))


def post(api, files, **fields):
    uploads = [SimpleUploadedFile(*file) for file in files]
    return api.post("/api/v1/recordings/", {"transformer": "T1", "files": uploads, **fields}, format="multipart")


def diagnosed(transformer, recording, **options):
    (added,) = take_recordings(transformer, files_of(recording), **options).added
    drain()
    assert not transformer.failures.filter(topic="recordings").exists()
    return Recording.objects.get(id=added.id)


def duty(transformer):
    return through_fault_duty([transformer.id])[transformer.id]


def among_bays(recording):
    """The same fault on four feeders of one busbar, of which the third is the transformer's."""
    currents = [
        replace(channel, name=f"Bay {bay} {channel.name}", gain=channel.gain / bay)
        for bay in range(1, 5)
        for channel in recording.analog[:3]
    ]
    return replace(recording, analog=(*currents, *recording.analog[3:]))


def test_a_fault_sent_over_rest_is_diagnosed_and_shown_on_the_transformer_page(transformer, api, signed_in_as):
    (stored,) = post(api, files_of(fault())).json()["stored"]
    assert (stored["pending"], stored["class"]) == (True, "")
    drain()

    (listed,) = api.get("/api/v1/recordings/?transformer=t1").json()["results"]
    assert (listed["class"], listed["through_fault"], listed["time"]) == ("BG", True, "2024-05-01T12:00:00Z")
    assert listed["channels"]["current_b"] == "IB"
    assert api.get("/api/v1/transformers/T1/through-faults/").json()["count"] == 1
    finding = transformer.findings.get(kind="recording")
    assert (finding.type, finding.severity, finding.raised) == ("through_fault", "warning", NOON)
    viewer = signed_in_as("dispatcher")
    assert "Phase B to earth" in viewer.get("/transformers/T1/recordings/panel/").text
    assert "Window used" in viewer.get(finding.evidence["url"]).text


def test_the_download_holds_the_bytes_that_were_sent(transformer, api):
    files = [*files_of(fault()), ("fault.hdr", b"Tripped by \xff")]
    (stored,) = post(api, files).json()["stored"]
    response = api.get(f"/api/v1/recordings/{stored['id']}/files/")
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    assert [(name, archive.read(name)) for name in archive.namelist()] == files


def test_a_record_sent_twice_is_stored_once_and_a_bad_one_costs_no_good_one(transformer, api):
    post(api, files_of(fault()))
    reply = post(api, [*files_of(fault(), "renamed"), *files_of(fault("AB"), "other"), ("lone.dat", b"1")]).json()
    assert (len(reply["stored"]), reply["repeated"]) == (1, ["renamed.cfg"])
    assert "lone.cfg is missing" in reply["refused"][0]["cause"]
    assert post(api, [("lone.dat", b"1")]).status_code == 400
    assert post(api, files_of(fault()), transformer="T9").json() == {"transformer": ["No transformer has this code."]}
    assert transformer.recordings.count() == 2


def test_only_an_engineer_may_change_or_delete(transformer, api_as, signed_in_as):
    recording = diagnosed(transformer, fault())
    sender = api_as("ingest")
    assert sender.delete(f"/api/v1/recordings/{recording.id}/").status_code == 403
    assert sender.patch(f"/api/v1/recorders/{recording.recorder_id}/", {}, format="json").status_code == 403
    assert post(api_as("dispatcher"), files_of(fault())).status_code == 403
    assert signed_in_as("dispatcher").post(f"/recordings/{recording.id}/delete/").status_code == 403
    assert signed_in_as("engineer").post(f"/recordings/{recording.id}/delete/").status_code == 302
    assert not transformer.recordings.exists()


def test_duty_adds_up_faults_but_counts_one_seen_by_two_recorders_once(transformer):
    first = diagnosed(transformer, fault())
    diagnosed(transformer, fault(trigger=NOON + timedelta(seconds=3), device="backup"))
    diagnosed(transformer, replace(fault(), station="the same record, saved again"))
    second = diagnosed(transformer, fault("ABC", NOON + timedelta(days=1)))
    diagnosed(transformer, fault("inrush", NOON + timedelta(days=2)))
    total = duty(transformer)
    assert (total.count, total.analysed, total.latest) == (2, 5, second.time)
    assert total.i2t == pytest.approx(first.i2t + second.i2t)


def test_a_bay_that_a_person_chose_is_remembered_and_only_then_counted(transformer, signed_in_as):
    recording = diagnosed(transformer, among_bays(fault()))
    assert (recording.label, recording.channels["current_a"], duty(transformer).count) == ("BG", "Bay 1 IA", 0)

    engineer, url = signed_in_as("engineer"), f"/recordings/{recording.id}/channels/"
    assert "chosen twice" in engineer.post(url, {"current_a": 6, "current_b": 6}).text
    assert engineer.post(url, {"current_a": 6, "current_b": 7, "current_c": 8}).status_code == 302
    later = diagnosed(transformer, among_bays(fault("CA", NOON + timedelta(days=1))))
    assert (later.label, later.channels["current_a"], duty(transformer).count) == ("CA", "Bay 3 IA", 2)
    assert Recording.objects.get(id=recording.id).peak_current == pytest.approx(recording.peak_current / 3)


def test_a_missing_current_ratio_keeps_a_fault_out_of_i2t_until_it_is_given(transformer, api):
    primary = fault()
    secondary = [replace(channel, gain=channel.gain / 200, to_primary=None) for channel in primary.analog]
    recording = diagnosed(transformer, replace(primary, analog=tuple(secondary)))
    assert (duty(transformer).count, duty(transformer).unscaled, duty(transformer).i2t) == (1, 1, 0)

    url = f"/api/v1/recorders/{recording.recorder_id}/"
    assert api.patch(url, {"choice": {"current_a": 0, "current_c": 99}}, format="json").status_code == 400
    assert api.patch(url, {"current_ratio": 200}, format="json").status_code == 200
    drain()
    assert duty(transformer).peak == pytest.approx(np.abs(primary.analog[1].values).max(), rel=1e-3)


def test_a_trip_by_the_transformers_own_protection_is_critical_and_no_through_fault(transformer):
    recording = fault()
    diagnosed(transformer, replace(recording, digital=(Digital("87T Trip", recording.digital[0].words),)))
    assert (transformer.findings.get(kind="recording").severity, duty(transformer).count) == ("critical", 0)


def test_a_record_goes_with_its_finding_when_the_last_import_that_brought_it_is_undone(transformer):
    diagnosed(transformer, fault(), source=7)
    take_recordings(transformer, files_of(fault()), source=8)
    assert (recordings_undo(7), recordings_undo(8)) == (0, 1)
    drain()
    assert transformer.findings.get(kind="recording").withdrawn
    assert duty(transformer).analysed == 0


@pytest.mark.parametrize("year", [1970, 2099])
def test_a_recorder_with_a_wrong_clock_is_taken_to_be_reporting_now(transformer, year):
    recording = diagnosed(transformer, fault(trigger=NOON.replace(year=year)))
    assert not recording.has_own_time
    assert timezone.now() - recording.time < timedelta(minutes=5)


def test_a_time_without_an_offset_is_on_the_clock_that_the_sender_names(transformer, api):
    reply = post(api, files_of(fault(trigger=NOON.replace(tzinfo=None))), zone="Europe/Berlin").json()
    assert reply["stored"][0]["time"] == "2024-05-01T10:00:00Z"


def test_an_archive_larger_than_one_batch_is_all_diagnosed(transformer, monkeypatch):
    monkeypatch.setattr(analysis, "AT_ONCE", 2)
    take_recordings(transformer, [file for n in range(5) for file in files_of(fault(seed=n), f"r{n}")])
    drain()
    assert list(transformer.recordings.values_list("label", flat=True)) == ["BG"] * 5


def test_names_in_a_record_stay_text_on_its_pages(transformer, signed_in_as):
    recording, markup = fault(device="<b>relay</b>"), "<img src=x> "
    analog = tuple(replace(channel, name=markup + channel.name) for channel in recording.analog)
    digital = (replace(recording.digital[0], name=markup),)
    url = diagnosed(transformer, replace(recording, analog=analog, digital=digital)).get_absolute_url()
    for page in (url, f"{url}channels/"):
        text = signed_in_as("engineer").get(page).text
        assert "&lt;img src=x&gt;" in text
        assert "<img src=x" not in text
        assert "<b>relay" not in text


def test_a_record_with_no_phases_still_has_a_page(transformer, signed_in_as):
    recording = fault()
    stored = diagnosed(transformer, replace(recording, analog=recording.analog[:1]))
    assert stored.label == "unknown"
    assert "No three-phase set was found" in signed_in_as("engineer").get(stored.get_absolute_url()).text


def test_a_record_of_50_mb_is_accepted_and_diagnosed(transformer, api):
    files = files_of(station_record(bays=16, seconds=90))
    assert len(files[1][1]) > 50e6
    assert post(api, files).status_code == 200
    drain()
    assert transformer.recordings.get().label == "BG"


@pytest.mark.parametrize(("now", "day"), [("2024-05-01T13:00Z", (5, 1)), ("2024-08-20T13:00Z", (1, 5))])
def test_todays_fault_from_a_relay_that_writes_the_month_first_is_no_archive(transformer, monkeypatch, now, day):
    (name, cfg), dat = files_of(fault())
    monkeypatch.setattr(timezone, "now", lambda: datetime.fromisoformat(now))
    (added,) = take_recordings(transformer, [(name, cfg.replace(b"01/05/2024", b"05/01/2024")), dat]).added
    assert (added.time.month, added.time.day) == day


def test_secondary_values_that_are_labelled_primary_still_count_as_a_through_fault(transformer):
    Transformer.objects.filter(id=transformer.id).update(rated_mva=76, voltage_kv=110)
    record = fault("BC")
    scales = [1 / 400] * 3 + [1 / 1100] * 3
    analog = tuple(
        replace(channel, gain=channel.gain * (channel.to_primary or 1) * scale, to_primary=1.0)
        for channel, scale in zip(record.analog, scales, strict=True)
    )
    stored = diagnosed(transformer, replace(record, analog=analog))
    assert (stored.label, stored.through_fault, stored.i2t) == ("BC", True, None)


def test_a_fault_that_overruns_the_converter_is_named_and_one_in_a_gap_is_not_denied():
    record = fault("BG")
    wave = record.analog[1].values

    def label(**changes):
        return diagnose(
            replace(record, analog=(record.analog[0], replace(record.analog[1], **changes), *record.analog[2:]))
        ).label

    step = 0.3 * np.abs(wave).max() / 2**15
    counts = np.round(wave / step).clip(-(2**15), 2**15 - 1).astype(np.int16)
    assert label(raw=counts, gain=step, missing=(-(2**15),)) == "BG"
    assert label(raw=np.where(np.abs(wave) > 2**15 * step, np.nan, wave), gain=1.0) == "unknown"


def test_a_record_that_opens_during_a_fault_is_not_said_to_spare_the_unit():
    record = fault("BC")
    stage = diagnose(record).stage
    rows = slice(*np.searchsorted(record.times, [stage.start, stage.end]))
    analog = tuple(replace(channel, raw=channel.raw[rows]) for channel in record.analog)
    found = diagnose(replace(record, times=record.times[rows] - record.times[rows][0], analog=analog, digital=()))
    assert (found.label, advise(found, through_fault=False).severity) == ("BC", "warning")
