import io
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError, call_command

from diagnostics.series import DAWN, DOOM, to_datetime
from diagnostics.simulation.waveform import simulate_through_fault
from fleet.assets.models import Sensor, Substation, Transformer
from fleet.formats.comtrade.write import write_comtrade
from fleet.formats.tabular import tables
from fleet.intake.imports import import_undo, imports_drain, outcome_of
from fleet.intake.models import Import
from fleet.telemetry.reading import read_series
from tests.fielddata import field_file
from tests.fixtures import streamed


@pytest.fixture
def run(db, tmp_path):
    """Runs an import command on the given text, and returns what it printed."""

    def command(kind, text, *arguments):
        (path := tmp_path / "file.csv").write_text(text, encoding="utf-8")
        out = io.StringIO()
        try:
            call_command(f"import_{kind}", path, *arguments, stdout=out, stderr=out)
        except CommandError:
            out.write("FAILED")
        return out.getvalue()

    return command


def stored(transformer):
    series = read_series({transformer.id: (DAWN, DOOM)}).get(transformer.id)
    return {
        (channel, to_datetime(time)): value
        for channel, column in (series.values.items() if series else ())
        for time, value in zip(series.times, column.tolist(), strict=True)
        if value == value
    }


def at(hour):
    return datetime(2024, 7, 1, hour, tzinfo=UTC)


def undo(job):
    import_undo(job=job, actor="test")
    imports_drain()
    job.refresh_from_db()
    assert job.state == "undone"
    return outcome_of(job).undone


def test_readings_are_converted_stored_once_and_accounted_for(run, transformer, settings):
    settings.TIME_ZONE = "Europe/London"
    text = "time,X,Heater (kW),Remark\n2024-07-01 13:00,149,900,ok\nnoon,1,2,no\n"
    printed = run("readings", text, "--transformer", "t1", "--map", "X=top_oil_temp (°F)")
    assert stored(transformer) == {("top_oil_temp", at(12)): 65, ("heater_kw", at(12)): 900}
    assert "Remark -> not used" in printed
    assert "Refused row 3, time: 'noon' is not a valid date and time." in printed
    assert "added 2 values, skipped 0 already stored, refused 1." in printed
    assert transformer.sensors.filter(channel="heater_kw", label="Heater", unit="kW").exists()
    assert "added 0 values, skipped 2" in run("readings", text, "--transformer", "T1", "--map", "X=top_oil_temp (°F)")


def test_the_first_value_wins_late_data_is_taken_and_the_future_is_refused(run, transformer):
    run("readings", "time,transformer,h2\n2024-07-01T12:00Z,T1,10\n")
    later = "time,transformer,h2\n2024-07-01T12:00Z,T1,99\n2024-07-01T09:00Z,T1,8\n2150-01-01T00:00Z,T1,1\n"
    printed = run("readings", later)
    assert stored(transformer) == {("h2", at(9)): 8, ("h2", at(12)): 10}
    assert "kept aside 1 that differ" in printed
    assert "Refused row 4, time: The time is in the future." in printed


def test_a_historian_tag_finds_its_sensor(run, transformer):
    Sensor.objects.create(transformer=transformer, channel="top_oil_temp", tag="NRTH.AI0042.PV")
    run("readings", "time,tag,value,unit\n2024-07-01T12:00Z,nrth.ai0042.pv,149,degF\n")
    assert stored(transformer) == {("top_oil_temp", at(12)): 65}


def test_a_fault_at_the_end_of_a_large_file_stores_nothing(run, transformer, monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_CHARS", 100)
    rows = "".join(f"2024-07-01T{hour:02}:00Z,1,2\n" for hour in range(24))
    printed = run("readings", f"time,h2,co\n{rows}time,co,h2\n", "--transformer", "T1")
    assert "Line 26 starts a second table" in printed
    assert printed.endswith("FAILED")
    assert stored(transformer) == {}


@pytest.mark.parametrize(
    ("kind", "text", "arguments", "message"),
    [
        ("readings", "time,h2\n2024-07-01,1\n", ["--transformer", "T9"], "No transformer has the code 'T9'"),
        ("readings", "time,h2\n", ["--transformer", "T1"], "no rows"),
        ("readings", "time,h2\nnever,1\n", ["--transformer", "T1"], "Refused row 2"),
        ("reports", "date,h2\n2024-07-01,1\n", [], "names no transformer"),
        ("reports", "transformer,h2\nT1,1\n", [], "No column of dates"),
    ],
)
def test_a_file_that_gives_nothing_fails_with_the_cause(run, transformer, kind, text, arguments, message):
    printed = run(kind, text, *arguments)
    assert message in printed
    assert printed.endswith("FAILED")


def test_undoing_readings_keeps_what_another_import_also_brought(run, transformer):
    run("readings", "time,transformer,h2,x\n2024-07-01T09:00Z,T1,1,5\n2024-07-01T12:00Z,T1,2,5\n")
    run("readings", "time,transformer,h2\n2024-07-01T12:00Z,T1,2\n")
    assert undo(Import.objects.last()) == "Removed 3 values. Kept 1 that another source also sent."
    assert stored(transformer) == {("h2", at(12)): 2}
    assert [sensor.channel for sensor in transformer.sensors.all()] == ["h2"]


def test_an_asset_list_adds_updates_and_is_undone(run, transformer):
    text = "code,site,rating (MVA),SAP id\nt1,North,40,77\nT2,north,63,\nT3,South,,\nT/4,,,\nT2,West,1,\n"
    printed = run("transformers", text)
    assert "added 2 transformers, changed 1, skipped 0 already stored, refused 2." in printed
    assert "taken as oil-immersed" in printed
    assert list(Transformer.objects.values_list("code", "substation__name", "rated_mva", "external_ids")) == [
        ("T1", "North", 40, {"sap": "77"}),
        ("T2", "North", 63, {}),
        ("T3", "South", None, {}),
    ]
    assert "added 0 transformers, skipped 3" in run("transformers", text)

    run("readings", "time,transformer,h2\n2024-07-01,T2,1\n")
    Transformer.objects.filter(code="T1").update(rated_mva=45)
    assert "Removed 1 transformer and changed 1 back. Kept 1 with data" in undo(Import.objects.last())
    assert list(Transformer.objects.values_list("code", "substation__name", "rated_mva")) == [
        ("T1", None, 45),
        ("T2", "North", 63),
    ]
    assert [site.name for site in Substation.objects.all()] == ["North"]


def test_reports_are_stored_once_and_undone(run, transformer):
    text = "Unit;Sample date;H2;C2H2\nT1;31.01.2024;21;<0,5\nT9;31.01.2024;1;1\n"
    assert "added 1 report, skipped 0 already stored, refused 1." in run("reports", text)
    assert transformer.reports.get().values == {"h2": 21, "c2h2": 0.5}
    assert "added 0 reports, skipped 1" in run("reports", text)
    assert [undo(job) for job in Import.objects.all()] == ["Removed 0 reports.", "Removed 1 report."]
    assert not transformer.reports.exists()


def test_a_recording_brings_its_data_file_and_is_stored_once_and_undone(transformer, tmp_path):
    fault = simulate_through_fault("BG", trigger=at(12), rated_current=420.0, voltage_kv=110.0, seed=1)
    for ending, content in zip(("cfg", "DAT"), write_comtrade(fault), strict=True):
        (tmp_path / f"fault.{ending}").write_bytes(content)
    out = io.StringIO()
    call_command("import_recordings", tmp_path / "fault.cfg", "--transformer", "T1", stdout=out)
    paths = [tmp_path / "absent.cfg", tmp_path / "fault.cfg"]
    with pytest.raises(CommandError, match=r"absent\.cfg"):
        call_command("import_recordings", *paths, "--transformer", "T1", stdout=out, stderr=out)
    assert "added 1 recording, skipped 0" in out.getvalue()
    assert "added 0 recordings, skipped 1" in out.getvalue()
    assert [undo(job) for job in Import.objects.all()] == ["Removed 0 recordings.", "Removed 1 recording."]


def test_exported_readings_import_back_equal(run, transformer, api):
    rows = "".join(f"2024-07-01T12:00:00.{i:06}Z,{1 / (i + 3)!r},{(-0.1) ** i!r},{i % 2 or ''}\n" for i in range(40))
    run("readings", f"time,load,Øje_1,fans_on\n{rows}", "--transformer", "T1")
    before = stored(transformer)
    assert len(before) == 100
    exported = streamed(api.get("/api/v1/transformers/T1/readings/?format=csv"))
    undo(Import.objects.get())
    assert stored(transformer) == {}
    run("readings", exported, "--transformer", "T1")
    assert stored(transformer) == before


def test_exported_reports_import_back_equal(run, transformer, api):
    text = (
        'Unit;Date;H2;C2H2;CO;BDV;Comment\nT1;31.01.2024;21,125;<0,5;ND;68;=1+1\nT1;01.03.2024;1,234;;;;"two\nlines"\n'
    )
    run("reports", text)
    fields = ("date", "values", "qualifiers", "comment")
    before = list(transformer.reports.order_by("date").values(*fields))
    assert len(before) == 2
    exported = streamed(api.get("/api/v1/reports/?format=csv"))
    undo(Import.objects.get())
    assert "added 2 reports" in run("reports", exported)
    assert list(transformer.reports.order_by("date").values(*fields)) == before


def test_an_exported_asset_list_imports_back_equal(run, api):
    run("transformers", "code,name,site,Rating (kVA),cooling,SAP id,criticality\nT1,=x,North,1234,AN,77,high\n")
    (before,) = api.get("/api/v1/transformers/").json()["results"]
    exported = streamed(api.get("/api/v1/transformers/?format=csv"))
    undo(Import.objects.get())
    assert "added 1 transformer" in run("transformers", exported)
    (after,) = api.get("/api/v1/transformers/").json()["results"]
    assert after | {"id": None} == before | {"id": None}


def test_a_field_file_is_stored_whole(transformer):
    """Its 9,075 rows of nine gases are newest first, with day-first dates."""
    path = field_file("gas-monitors/Transformer_D_Lancaster.csv")
    call_command("import_readings", path, "--transformer", "T1", stdout=io.StringIO())
    outcome = outcome_of(Import.objects.get())
    assert (outcome.accepted, outcome.refused) == (9075 * 9, [])
    assert stored(transformer)["h2", datetime(2015, 7, 9, 8, tzinfo=UTC)] == 111.0
