from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from fleet.sources.models import Link, Point, Source
from tests.dashboard.forms import hidden
from tests.sources.peers import HOST


@pytest.fixture
def upload(signed_in_as):
    engineer = signed_in_as("engineer")

    def upload(source, content, **more):
        file = SimpleUploadedFile("points.csv", content.encode() if isinstance(content, str) else content)
        reply = engineer.post(f"/sources/{source.id}/points/file/", {"file": file, **more})
        return reply.context["faults"] if reply.status_code == 200 else []

    return upload


def test_a_connection_can_be_tried_before_it_is_saved(signed_in_as, transformer, device):
    device.set(25, 71)
    form = {"name": "M", "address": device.address, "interval": 60, "monitor": "tecsystem_nt935", "transformer": "t1"}
    admin = signed_in_as("admin")
    tried = admin.post("/sources/new/modbus/", form, headers={"HX-Request": "true"})
    assert tried.context["trial"].values[0] == {"point": "T1/winding_temp_a", "value": 71, "cause": ""}
    assert b"Say which transformer" in admin.post("/sources/new/modbus/", form | {"transformer": ""}).content
    assert not Source.objects.exists()
    assert admin.post("/sources/new/modbus/", form | {"monitor": "vaisala_mht410"}).status_code == 302
    assert (Source.objects.get().unit_id, Point.objects.count()) == (240, 4)
    assert transformer.sensors.get(channel="probe_oil_temp").unit == "°C"


def test_a_point_is_changed_or_removed_but_never_silently_replaces_another(add, signed_in_as):
    source = add("mqtt", HOST, {"channel": "h2", "topic": "a"}, {"channel": "co", "topic": "b"})
    engineer, url = signed_in_as("engineer"), f"/sources/{source.id}/points/{source.points.last().id}/"
    form = {"transformer": "T1", "channel": "h2", "topic": "c"}
    assert b"already read from a" in engineer.post(url, form).content
    engineer.post(url, form | {"channel": "ch4", "scale": "0.1"})
    engineer.post(f"/sources/{source.id}/points/{source.points.first().id}/remove/")
    assert list(source.points.values_list("channel", "topic", "scale")) == [("ch4", "c", 0.1)]
    assert Source.objects.get().revision == source.revision + 2


def test_points_come_from_a_file_as_a_spreadsheet_saves_it(add, upload):
    source = add("modbus", HOST, {"channel": "co", "register": 1}, {"channel": "h2", "register": 2})
    table = "Map of North\r\n\r\nTransformer;Channel;Register;Format;Word order;Scale;Unit;Comment\r\n"
    table += "t1;H2;34;Float32;cdab;;;x\r\nT1;top_oil_temp;7;;;0,1;°F;\r\n"
    assert upload(source, table.encode("utf-8-sig")) == []
    assert list(source.points.values_list("channel", "register", "order", "scale", "unit")) == [
        ("co", 1, "ABCD", 1, ""),
        ("h2", 34, "CDAB", 1, ""),
        ("top_oil_temp", 7, "ABCD", 0.1, "°F"),
    ]
    assert upload(source, table, replace="on") == []
    assert source.points.count() == 2


def test_a_file_with_a_fault_names_each_line_and_changes_nothing(add, upload):
    source = add("modbus", HOST, {"channel": "co", "register": 1})
    faults = upload(source, "transformer,channel,register\nT1,h2,3\nT9,h2,4\nT1,ch4,x\n", replace="on")
    assert [fault.partition(":")[0] for fault in faults] == ["Line 3, transformer", "Line 4, register"]
    assert "'factor' is not known" in upload(source, "transformer,channel,register,factor\nT1,h2,3,0.1\n")[0]
    assert source.points.get().channel == "co"


def test_exported_points_are_no_formulas_and_import_back_equal(add, upload, signed_in_as):
    source = add("mqtt", HOST, {"channel": "h2", "topic": "=1*2/a,b", "field": "@x", "scale": 1e-05, "offset": -1.234})
    before = list(source.points.values(*Point.settings("mqtt")))
    table = signed_in_as("engineer").get(f"/sources/{source.id}/points/all.csv").content
    assert b"\"'=1*2/a,b\",'@x" in table
    assert upload(source, table, replace="on") == []
    assert list(source.points.values(*Point.settings("mqtt"))) == before


def test_a_link_that_no_worker_confirms_does_not_look_connected(add, signed_in_as):
    add("modbus", HOST)
    viewer = signed_in_as("viewer")
    Link.objects.update(state="up")
    assert b"Connected" in viewer.get("/sources/").content
    Link.objects.update(confirmed=timezone.now() - timedelta(minutes=2))
    page = viewer.get("/sources/").content
    assert (b"Connected" in page, b"No worker" in page) == (False, True)


def test_a_page_left_open_does_not_undo_what_another_admin_changed(add, api, signed_in_as):
    source = add("modbus", HOST)
    admin, url = signed_in_as("admin"), f"/sources/{source.id}/settings/"
    form = {"name": "M", "address": source.address, "unit_id": 1, "interval": 30, "enabled": "on"}
    opened = hidden(admin.get(url), "shown")
    api.patch(f"/api/v1/sources/{source.id}/", {"enabled": False}, format="json")
    assert b"changed after you opened" in admin.post(url, form | opened).content
    assert not Source.objects.get().enabled
    assert admin.post(url, form | hidden(admin.get(url), "shown")).status_code == 302


def test_a_unit_that_is_only_mapped_says_where_its_points_are(add, signed_in_as):
    add("mqtt", HOST, {"channel": "h2", "topic": "a"})
    page = signed_in_as("engineer").post("/setup/transformers/T1/remove/").content
    assert (b"Its points are mapped under" in page, b"as retired" in page) == (True, False)
