import pytest
from django.core.management import call_command
from django.utils import timezone

from fleet.assets.limits import own_limits
from fleet.assets.models import Limit, Transformer
from fleet.reports.models import Report
from tests.dashboard.forms import as_opened

IMPOSSIBLE = [
    ({"voltage_kv": 20, "low_voltage_kv": 110}, "is above the high"),
    ({"kind": "dry", "cooling": "ONAN"}, "not a dry type"),
    ({"cooling": "AN"}, "not an oil-immersed unit"),
    ({"year_built": 2090}, "2090 is in the future"),
]


@pytest.fixture
def admin(signed_in_as):
    return signed_in_as("admin")


@pytest.mark.parametrize(("values", "cause"), IMPOSSIBLE)
def test_forms_rest_and_imports_refuse_a_nameplate_alike(admin, api, transformer, tmp_path, capsys, values, cause):
    url, values = "/setup/transformers/T1/", {"kind": "oil"} | values
    assert cause in admin.post(url, as_opened(admin.get(url)) | values).text
    assert cause in api.patch("/api/v1/transformers/T1/", values, format="json").text
    assert cause in api.post("/api/v1/transformers/", {"code": "T2", **values}, format="json").text
    (file := tmp_path / "list.csv").write_text(f"code,{','.join(values)}\nT1,{','.join(map(str, values.values()))}\n")
    call_command("import_transformers", file)
    assert cause in "".join(capsys.readouterr())
    assert Transformer.objects.values_list("kind", "cooling", "low_voltage_kv", "year_built").get() == (
        "oil",
        "",
        None,
        None,
    )


def test_what_was_stored_earlier_stays_editable(admin, api, transformer):
    api.post("/api/v1/reports/", {"transformer": "T1", "date": "2026-01-05", "h2": 9}, format="json")
    Report.objects.update(date="0026-01-05")
    Transformer.objects.update(voltage_kv=20, low_voltage_kv=110, cooling="AN", year_built=2090)
    Limit.objects.create(transformer=transformer, channel="top_oil_temp", critical=950)
    for url, change in {
        "/setup/transformers/T1/": {"name": "North"},
        "/transformers/T1/limits/": {"load-warning": 1.1},
        f"/reports/{Report.objects.get().id}/correct/": {"reason": "Typing", "h2": "90", "date": "0026-01-05"},
    }.items():
        assert admin.post(url, as_opened(admin.get(url)) | change).status_code == 302
    assert (
        api.patch("/api/v1/transformers/T1/", {"name": "South", "year_built": 2090}, format="json").status_code == 200
    )


def test_limits_that_nothing_could_reach_are_refused_in_the_sensors_own_unit(admin, transformer):
    transformer.sensors.create(channel="winding_temp_2", unit="°F")
    url = "/transformers/T1/limits/"
    assert "at most 250 °C" in admin.post(url, {"top_oil_temp-critical": 950}).text
    assert "at most 3 p.u." in admin.post(url, {"load-critical": 120}).text
    admin.post(url, {"winding_temp_2-critical": 300})
    assert own_limits(transformer) == {"winding_temp_2": (None, 300)}


def test_a_report_or_an_event_of_the_year_26_is_refused(admin, api, transformer):
    for reply in (
        admin.post("/transformers/T1/reports/new/", {"date": "0026-01-05", "h2": 9}),
        admin.post("/transformers/T1/events/new/", {"date": "0026-01-05", "kind": "lightning"}),
        api.post("/api/v1/events/", {"transformer": "T1", "date": "0026-01-05", "kind": "lightning"}, format="json"),
    ):
        assert "before 1900" in reply.text
    api.post("/api/v1/reports/", {"transformer": "T1", "date": "0026-01-05", "h2": 9}, format="json")
    assert not Report.objects.exists()


def test_the_set_up_page_has_every_field_of_its_form(admin, transformer):
    page = admin.get("/setup/transformers/T1/")
    assert [name for name in page.context["form"].fields if f'name="{name}"' not in page.text] == []


def test_an_alert_on_an_own_sensor_keeps_its_label_and_unit_and_says_what_clears_it(admin, api, transformer):
    transformer.sensors.create(channel="p1", label="Tank pressure", unit="kPa")
    admin.post("/transformers/T1/limits/", {"p1-warning": 60})
    api.post("/api/v1/readings/", {"transformer": "T1", "time": timezone.now(), "values": {"p1": 70}}, format="json")
    page = admin.get(transformer.alerts.get().get_absolute_url()).text
    assert "<dt>Tank pressure</dt><dd>70 kPa" in page
    assert "Tank pressure stays below 57 kPa for 15 minutes." in page


def test_a_verdict_is_shown_in_words(admin, api, transformer):
    api.post("/api/v1/reports/", {"transformer": "T1", "date": "2026-01-05", "withstand_passed": 1}, format="json")
    url = f"{Report.objects.get().get_absolute_url()}correct/"
    page = admin.post(url, as_opened(admin.get(url)) | {"reason": "Typing", "withstand_passed": 0}, follow=True)
    assert "Withstand test: Passed → Failed" in page.text


def test_a_form_does_not_speak_of_a_file(admin, transformer):
    reply = admin.post("/transformers/T1/reports/new/", {"date": "2026-01-05", "co2": "2,500"})
    assert reply.context["form"].errors == {"co2": ["'2,500' could be 2500 or 2.5. Write whichever is meant."]}
