import io
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.utils import timezone

from fleet.assets.models import Transformer
from fleet.intake import imports, uploads
from fleet.intake.drafts import guess_kind
from fleet.intake.importers.registry import IMPORTERS
from fleet.intake.models import Import, SavedMapping, UploadPart
from fleet.telemetry.reading import latest_values

AMBIGUOUS = "Stamp,Probe 7\n01/02/2024 10:00,149\n"


@pytest.fixture
def client(signed_in_as):
    return signed_in_as("engineer")


def upload(client, **files):
    sent = [SimpleUploadedFile(f"{name}.csv", text.encode()) for name, text in files.items()]
    return client.post("/imports/", {"files": sent}, follow=True)


def confirm(client, job, **choices):
    response = client.post(job.get_absolute_url(), {"kind": job.kind, "start": "", **choices})
    imports.imports_drain()
    job.refresh_from_db()
    return response


def column(header, target, unit="", place="mapping", code=""):
    return {"header": header, "place": place, "target": target, "unit": unit, "code": code} | dict.fromkeys(
        ("was", "was_unit", "was_code"), ""
    )


def newest(transformer):
    return {channel: found.value for channel, found in latest_values([transformer.id]).get(transformer.id, {}).items()}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Asset,Site,Commissioning date,Rating (MVA)\nT1,North,2001-01-01,40", "transformers"),
        ("code\nT1", "transformers"),
        ("date,transformer,X\n2024-01-01,T1,4", "readings"),
        ("time,tag,value\n2024-01-01,h2,4", "readings"),
        ("date,H2\n2024-01-01,4", "readings"),
        ("date,H2,CH4,CO\n2024-01-01 04:00,4,5,6\n2024-01-01 08:00,4,5,6", "readings"),
        ("Sample date,Time,H2,CH4,CO\n2024-01-01,04:00,4,5,6\n2024-01-01,08:00,4,5,6", "readings"),
        ("date,H2,CH4,C2H2\n2023-01-01 09:30,4,5,0\n2024-01-01 11:00,4,5,90", "reports"),
        ("date,unit,H2,CH4,C2H2\n2024-01-01 09:30,T1,4,5,0\n2024-01-01 11:00,T2,4,5,90", "reports"),
        ("time,Load,Oil temp,Power factor\n2024-01-01 04:00,0.5,50,0.9", "readings"),
        ("Date sampled,H2,CH4,C2H2,Ambient temp,Load (%)\n2024-01-01,4,5,90,12,60", "reports"),
        ("time (ms),IA,IB,IC\n" + "".join(f"{n / 4},1,2,3\n" for n in range(20)), "recordings"),
        ("time,IA,IB,IC\n" + "".join(f"2024-01-01 10:00:00.{n:03},1,2,3\n" for n in range(20)), "recordings"),
        ("time,IA,IB,IC\n" + "".join(f"{45300 + n / 1440},1,2,3\n" for n in range(20)), "readings"),
        ("date,H2,CH4,CO\n2024-01-01,4,5,6", "reports"),
        ("Sample date,H2,CH4,Oil temp\n2024-01-01 09:30,4,5,50", "reports"),
        ("date,unit,BDV (kV)\n2024-01-01 09:30,T1,60", "reports"),
    ],
)
def test_what_a_file_holds_is_guessed_from_its_header(text, kind):
    assert guess_kind(uploads.File("x.csv", io.BytesIO(text.encode()))) == kind


def test_the_preview_asks_what_stays_open_and_stores_nothing_until_it_is_settled(client, transformer):
    assert "could be day first or month first" in upload(client, export=AMBIGUOUS).text
    job = Import.objects.get()
    assert "Choose the transformer" in confirm(client, job, date_order="mdy").text
    assert (job.state, newest(transformer)) == ("draft", {})
    confirm(client, job, date_order="mdy", transformer="T1", **column("Probe 7", "top_oil_temp", "°F"))
    assert (job.state, newest(transformer)) == ("done", {"top_oil_temp": 65})
    assert not UploadPart.objects.exists()
    assert not SavedMapping.objects.exists()


def test_remembered_choices_serve_the_next_upload_and_the_command_until_forgotten(client, transformer, tmp_path):
    upload(client, T1_january=AMBIGUOUS)
    choices = {"transformer": "T1", "date_order": "dmy", "remember": "on"}
    confirm(client, Import.objects.get(), **choices, **column("Probe 7", "top_oil_temp", "°F"))
    page = upload(client, T1_march=AMBIGUOUS.replace("/02/", "/03/")).text
    assert "1 Mar 2024 10:00" in page
    assert "Converted from °F" in page

    (path := tmp_path / "april.csv").write_text("Stamp,Probe 7\n01/04/2024 10:00,140\n")
    call_command("import_readings", path, "--transformer", "T1", stdout=io.StringIO())
    assert newest(transformer) == {"top_oil_temp": 60}

    client.post(f"/imports/choices/{SavedMapping.objects.get().id}/forget/")
    assert "could be day first" in upload(client, T1_may=AMBIGUOUS).text


def test_correcting_one_of_several_like_files_corrects_the_rest(client, transformer):
    upload(client, T1_a=AMBIGUOUS, T1_b="Stamp,Probe 7\n01/03/2024 10:00,140\n")
    second, first = Import.objects.all()
    confirm(client, first, date_order="dmy", remember="on", **column("Probe 7", "top_oil_temp", "°F"))
    client.post("/imports/start/", {"draft": second.id})
    imports.imports_drain()
    assert newest(transformer) == {"top_oil_temp": 60}


def test_a_tag_can_be_given_its_transformer_and_channel(client, transformer):
    upload(client, historian="time,tag,value\n2024-01-01,AI42,61\n")
    confirm(client, Import.objects.get(), **column("AI42", "top_oil_temp", place="tags", code="T1"))
    assert newest(transformer) == {"top_oil_temp": 61}


def test_the_templates_import_together_with_the_transformers_first(client):
    kinds = ["reports", "readings", "transformers"]
    upload(client, **{kind: client.get(f"/imports/templates/{kind}.csv").text for kind in kinds})
    client.post("/imports/start/", {"draft": Import.objects.values_list("id", flat=True)})
    imports.imports_drain()
    done = {job.kind: (job.state, job.outcome["added"], job.outcome["refused"]) for job in Import.objects.all()}
    assert done == {"transformers": ("done", 2, []), "readings": ("done", 17, []), "reports": ("done", 1, [])}
    assert all(column["target"] != "ignore" for job in Import.objects.all() for column in job.outcome["columns"])


def test_a_file_that_the_worker_cannot_understand_goes_back_to_its_preview(client, transformer):
    upload(client, T1=AMBIGUOUS)
    client.post("/imports/start/", {"draft": Import.objects.get().id})
    imports.imports_drain()
    assert Import.objects.get().state == "draft"
    assert "could be day first" in client.get("/imports/").text


def test_an_upload_in_many_parts_is_read_whole(client, transformer, monkeypatch):
    monkeypatch.setattr(uploads, "PART_BYTES", 7)
    upload(client, T1="time,h2\n" + "".join(f"2024-01-{day:02},{day}\n" for day in range(1, 32)))
    confirm(client, job := Import.objects.get())
    assert (job.outcome["added"], newest(transformer)) == (31, {"h2": 31})


def test_an_import_whose_worker_was_killed_is_run_again_with_whole_counts(client, transformer, monkeypatch):
    upload(client, T1="time,h2\n2024-01-01,1\n2024-01-02,2\n")
    job, store = Import.objects.get(), IMPORTERS["readings"].store

    def killed_at_the_end(*arguments):
        store(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(IMPORTERS["readings"], "store", killed_at_the_end)
        with pytest.raises(SystemExit):
            confirm(client, job)
    imports.imports_drain()
    job.refresh_from_db()
    assert (job.state, job.outcome["added"], job.outcome["repeated"]) == ("done", 2, 0)


def test_an_interrupted_command_is_marked_and_old_drafts_are_dropped(client):
    upload(client, old=AMBIGUOUS)
    Import.objects.update(created=timezone.now() - timedelta(days=8))
    Import.objects.create(kind="readings", name="cut short", state="running", attempts=1)
    imports.imports_drain()
    job = Import.objects.get()
    assert (job.name, job.state, job.can_be_undone) == ("cut short", "failed", True)


def test_markup_and_formulas_in_a_file_stay_text(client, transformer):
    pages = [upload(client, **{"T1 <i>": "time,<b>x,=1+1\n2024-01-01,<script>,1\n2024-01-02,1,?x\n2024-01-03,1,1\n"})]
    confirm(client, job := Import.objects.get())
    pages += [client.get("/imports/"), client.get(job.get_absolute_url())]
    assert "&lt;script&gt;" in pages[-1].text
    assert not any(markup in page.text for page in pages for markup in ("<b>x", "<script>", "<i>"))
    assert "3,'=1+1," in client.get(f"/imports/{job.id}/refused.csv").text


@pytest.mark.parametrize("role", ["viewer", "dispatcher", "ingest"])
def test_importing_takes_an_engineer(signed_in_as, role):
    assert upload(signed_in_as(role), T1=AMBIGUOUS).status_code == 403
    assert not Import.objects.exists()


def test_recordings_named_after_several_transformers_are_given_to_none_of_them(client, transformer):
    Transformer.objects.create(code="T2", kind="oil")
    for names, chosen in ((["T1_a.cff", "T1_b.cff"], "T1"), (["T1_a.cff", "T2_b.cff"], "")):
        page = client.post("/imports/", {"files": [SimpleUploadedFile(name, b"x") for name in names]}, follow=True)
        assert page.context["check"].transformer == chosen
