from datetime import timedelta
from typing import get_args

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from diagnostics.findings import Kind
from fleet.alerts.models import Alert, Delivery
from fleet.analysis.driver import drain
from fleet.assets.models import Transformer
from fleet.intake.reports import reports_undo
from fleet.reports.models import LearnedLinks, Report
from fleet.work.models import LARGEST_ATTACHMENT, Case, Method
from fleet.work.ordered_tests import GASES, TESTS
from tests.condition.troubled import ARCING, CLEAN
from tests.dashboard.forms import as_opened
from tests.fixtures import streamed
from tests.specimen import HOSTILE


def done(unit):
    return {task["text"]: bool(task["done"]) for task in unit.read(unit.case)["tasks"]}


def record(unit):
    counted = ("alerts", "confirmed", "false", "other_fault", "benign")
    return {row["method"]: [row[name] for name in counted] for row in unit.read("track-record/")["results"]}


def test_a_gas_alert_orders_a_sample_and_the_rankings_next_test(gassing):
    suggested = gassing.get("diagnosis")["next_tests"][0]["name"]
    assert done(gassing) == {GASES: False, suggested: False}
    gassing.report(0, **ARCING)
    assert done(gassing) == {GASES: True, suggested: False}
    assert all(TESTS.values())


def test_no_other_report_completes_a_test(gassing, new_unit):
    gassing.report(900, **CLEAN)
    gassing.report(9, **CLEAN)  # from before the alert
    gassing.report(0, water=9)
    gassing.report(0, compartment="tap_changer", **CLEAN)
    new_unit("T2").report(0, **CLEAN)
    assert not any(done(gassing).values())


@pytest.mark.parametrize("way", ["rejected", "undone"])
def test_a_test_is_open_again_when_its_report_no_longer_counts(gassing, way):
    gassing.post(f"{gassing.case}tasks/", {"text": "Turns ratio"})
    gassing.report(0, ratio_error=0.1)
    assert done(gassing)["Turns ratio"]
    report = Report.objects.latest("id")
    if way == "rejected":
        gassing.browser.post(f"/reports/{report.id}/review/", {"review": "rejected", "reason": "Wrong unit"})
    else:
        Report.objects.filter(id=report.id).update(sources=[77])
        reports_undo(77)
    drain()
    assert not done(gassing)["Turns ratio"]
    assert gassing.read(gassing.case)["timeline"][-1]["what"] == "Task reopened"


def test_a_task_that_a_person_reopens_waits_for_another_report(gassing):
    gassing.report(0, **ARCING)
    gassing.post(f"tasks/{gassing.read(gassing.case)['tasks'][0]['id']}/done/", {"done": False})
    gassing.report(0, water=9)
    assert not done(gassing)[GASES]


@pytest.mark.parametrize("outcome", ["confirmed", "other_fault", "sensor", "benign", "nothing_found"])
def test_closing_ends_no_condition_and_no_alert(gassing, outcome):
    before = gassing.get("condition"), gassing.alerts()
    closed = gassing.post(f"{gassing.case}close/", {"outcome": outcome, "comment": "Looked inside"})
    assert (closed["outcome"], closed["found"]) == (outcome, "Looked inside")
    assert (gassing.get("condition"), gassing.alerts()) == before
    assert [event["kind"] for event in gassing.read("events/")["results"]] == ["inspection"]
    assert "Closing the case has not ended this" in gassing.page(f"/work/{gassing.case}")


@pytest.mark.parametrize(("fault", "restriction"), [("d10", "add_no_load"), ("d6", "do_not_energise")])
def test_a_fault_named_on_closing_stands_until_repaired_but_raises_no_alert(unit, person, fault, restriction):
    person("dispatcher")
    unit.report(5, **CLEAN)
    case = unit.post("cases/", {"transformer": "T1", "title": "Noise"})
    unit.post(f"cases/{case['id']}/close/", {"outcome": "other_fault", "faults": [fault]})
    unit.report(0, water=8)
    assert unit.get("condition")["restriction"] == restriction
    assert (Alert.objects.count(), Delivery.objects.count()) == (0, 0)
    unit.post(f"cases/{case['id']}/reopen/", {"comment": "To see the repair through"})
    assert unit.get("condition")["restriction"] == restriction
    unit.event("inspection", faults=["d1"])  # outside any case, so nobody is known to be dealing with it
    assert [alert["type"] for alert in unit.alerts()] == ["confirmed_fault"]


def test_closing_again_corrects_the_faults_but_drops_none_unasked(unit):
    case = f"cases/{unit.post('cases/', {'transformer': 'T1', 'title': 'Noise'})['id']}/"
    stale = as_opened(unit.browser.get(f"/work/{case}close/"))
    words = {"outcome": "confirmed", "comment": "Seen"}

    def named():
        return [event["faults"] for event in unit.api.get("/api/v1/events/").json()["results"]]

    for faults in ({"faults": ["d6"]}, {}):
        unit.post(f"{case}close/", words | faults)
        unit.post(f"{case}reopen/", {"comment": "Again"})
        assert named() == [["d6"]]
    assert "nothing was saved" in unit.browser.post(f"/work/{case}close/", stale | words).text
    opened = as_opened(unit.browser.get(f"/work/{case}close/"))
    assert (opened["faults"], named()) == (["d6"], [["d6"]])
    unit.browser.post(f"/work/{case}close/", opened | words | {"faults": ["d10"]})
    drain()
    assert (named(), unit.get("condition")["restriction"]) == ([["d10"]], "add_no_load")
    assert "Faults: Turn-to-turn short circuit" in unit.page(f"/work/{case}")


def test_a_reopened_case_learns_that_its_report_was_rejected_meanwhile(gassing):
    gassing.report(0, **ARCING)
    gassing.post(f"{gassing.case}close/", {"outcome": "confirmed", "faults": ["d9"]})
    rejection = {"review": "rejected", "reason": "Wrong unit"}
    gassing.browser.post(f"/reports/{Report.objects.latest('id').id}/review/", rejection)
    drain()
    gassing.post(f"{gassing.case}reopen/", {"comment": "Wrong report"})
    assert not done(gassing)[GASES]


def test_nor_does_a_note_that_the_fault_bears_out(unit):
    unit.report(5, **CLEAN | {"h2": 160, "ratio_error": 0.7})
    assert [alert["type"] for alert in unit.alerts()] == ["discharge"]
    case = unit.post("cases/", {"transformer": "T1", "title": "Ratio"})
    unit.post(f"cases/{case['id']}/close/", {"outcome": "confirmed", "faults": ["d6"]})
    assert "Shorted turns" in unit.page()
    assert [alert["type"] for alert in unit.alerts()] == ["discharge"]
    unit.report(0, ratio_error=3)
    assert "Shorted turns" in [alert["title"] for alert in unit.alerts()]


@pytest.mark.parametrize(("fault", "severity"), [("d4", "warning"), ("d6", "critical")])
def test_an_alert_whose_result_the_fault_explains_lasts_until_the_repair(unit, wait, fault, severity):
    unit.report(5, resistance_unbalance=2.5)
    unit.answer()
    (alert,) = unit.alerts()
    case = unit.post("cases/", {"transformer": "T1", "title": "Resistance", "alerts": [alert["id"]]})
    unit.post(f"cases/{case['id']}/close/", {"outcome": "confirmed", "faults": [fault]})
    (kept,) = unit.alerts()
    assert (kept["id"], kept["active"], kept["severity"]) == (alert["id"], True, severity)
    assert kept["state"] == ("unacknowledged" if severity == "critical" else "acknowledged")
    wait(days=2)
    unit.event("repair", days_ago=-1, faults=[fault])
    unit.report(-2, resistance_unbalance=0.5)
    assert not any(one["active"] for one in unit.alerts())


@pytest.mark.parametrize(
    ("fault", "severity", "state"), [("d10", "warning", "acknowledged"), ("d9", "critical", "unacknowledged")]
)
def test_confirming_a_warning_disturbs_people_again_only_if_that_makes_it_critical(
    unit, person, fault, severity, state
):
    person("dispatcher")
    unit.report(200, **CLEAN)
    unit.report(5, **CLEAN | {"c2h2": 9, "h2": 60})
    unit.answer()
    (alert,), mailed = unit.alerts(), Delivery.objects.count()
    assert alert["severity"] == "warning"
    case = unit.post("cases/", {"transformer": "T1", "title": "Gas", "alerts": [alert["id"]]})
    unit.post(f"cases/{case['id']}/close/", {"outcome": "confirmed", "faults": [fault]})
    assert [(one["id"], one["severity"], one["state"]) for one in unit.alerts()] == [(alert["id"], severity, state)]
    assert Delivery.objects.count() == mailed + (severity == "critical")


def test_closing_after_the_repair_does_not_bring_the_fault_back(unit, wait):
    case = unit.post("cases/", {"transformer": "T1", "title": "Noise"})
    unit.event("repair", faults=["d10"])
    wait(days=3)
    unit.post(f"cases/{case['id']}/close/", {"outcome": "confirmed", "faults": ["d10"]})
    assert unit.get("condition")["concerns"] == []


def test_the_track_record_counts_each_alert_once_by_its_last_word(gassing, wait):
    assert record(gassing) == {}
    wait(days=12)
    gassing.post(f"{gassing.case}close/", {"outcome": "sensor"})
    assert record(gassing) == {"laboratory": [1, 0, 1, 0, 0]}
    again = gassing.post("cases/", {"transformer": "T1", "title": "Again", "alerts": [gassing.alerts()[0]["id"]]})
    gassing.post(f"cases/{again['id']}/close/", {"outcome": "confirmed"})
    assert record(gassing) == {"laboratory": [1, 1, 0, 0, 0]}
    assert gassing.read("track-record/")["results"][0]["median_days_ahead"] == 12  # the sample itself is 17 days old
    gassing.post(f"cases/{again['id']}/reopen/", {"comment": "Wrong case"})
    assert record(gassing) == {"laboratory": [1, 0, 1, 0, 0]}
    assert len(gassing.read("events/")["results"]) == 1


def test_a_faulty_sensor_bears_out_an_alert_that_blamed_it(unit):
    assert set(get_args(Kind)) <= set(Method.values)
    said = {"transformer_id": Transformer.objects.get().id, "raised": unit.now}
    alerts = [Alert.objects.create(kind=kind, condition=kind, **said).id for kind in ("sensor", "thermal")]
    case = unit.post("cases/", {"transformer": "T1", "title": "Hot", "alerts": alerts})
    unit.post(f"cases/{case['id']}/close/", {"outcome": "sensor"})
    rows = unit.api.get("/api/v1/track-record/").json()["results"]
    assert [(row["method"], row["confirmed"], row["false"]) for row in rows] == [("thermal", 0, 1), ("sensor", 1, 0)]


def test_links_are_learned_from_the_page_only_as_they_were_shown(gassing):
    gassing.post(f"{gassing.case}close/", {"outcome": "confirmed", "faults": ["d9"]})
    assert "Discharge in oilDischarge gases1 of 1" in gassing.page("/work/record/links/")
    gassing.browser.post("/work/record/links/", {"cases": 0})
    assert not LearnedLinks.objects.exists()
    gassing.browser.post("/work/record/links/", {"cases": 1})
    assert "links learned from 1 inspection" in gassing.page("/work/record/")
    gassing.browser.post("/work/record/links/", {"reset": ""})
    assert "default links" in gassing.page("/work/record/")
    assert LearnedLinks.objects.latest("id").links == {}


def test_bad_requests_name_their_cause_and_store_nothing(gassing, new_unit, person):
    new_unit("T2")
    person("onlooker", "viewer")
    alert, case = gassing.alerts()[0]["id"], {"transformer": "T1", "title": "Fans"}
    for path, body, field in [
        ("cases/", case | {"transformer": "T9"}, "transformer"),
        ("cases/", case | {"transformer": "T2", "alerts": [alert]}, "alerts"),
        ("cases/", case | {"alerts": [alert + 99]}, "alerts"),
        ("cases/", case | {"owner": "onlooker"}, "owner"),
        ("cases/", case | {"workorder": "7"}, "workorder"),
        (f"{gassing.case}close/", {"comment": "Fine"}, "outcome"),
        (f"{gassing.case}close/", {"outcome": "nothing_found", "faults": ["d9"]}, "faults"),
        (f"{gassing.case}close/", {"outcome": "benign", "inspected": gassing.now.date() + timedelta(9)}, "inspected"),
    ]:
        reply = gassing.api.post(f"/api/v1/{path}", body, format="json")
        assert (reply.status_code, list(reply.json())) == (400, [field])
    assert [case["closed"] for case in gassing.read("cases/")["results"]] == [None]


def test_a_closed_case_is_not_closed_again_or_changed(gassing):
    gassing.post(f"{gassing.case}close/", {"outcome": "benign"})
    path = f"/api/v1/{gassing.case}"
    assert gassing.api.post(f"{path}close/", {"outcome": "confirmed"}, format="json").status_code == 409
    assert gassing.api.patch(path, {"title": "Other"}, format="json").status_code == 409
    late = gassing.browser.post(f"/work/{gassing.case}close/", {"outcome": "confirmed", "comment": "My long account"})
    assert "has closed this case" in late.text
    assert "My long account" in late.text
    assert (Case.objects.get().outcome, len(gassing.read("events/")["results"])) == ("benign", 1)


def test_two_people_who_open_a_case_from_one_alert_share_it(unit, signed_in_as):
    unit.report(**ARCING)
    path = f"/alerts/{unit.alerts()[0]['id']}/case/"
    assert signed_in_as("dispatcher").post(path).url == unit.browser.post(path).url
    case = Case.objects.get()
    assert (case.owner.username, case.due) == ("dispatcher", unit.now.date() + timedelta(7))


def test_an_old_page_does_not_undo_a_colleagues_change(gassing):
    opened = as_opened(gassing.browser.get(f"/work/{gassing.case}change/"))
    gassing.api.patch(f"/api/v1/{gassing.case}", {"work_order": "WO-7", "owner": "engineer"}, format="json")
    reply = gassing.browser.post(f"/work/{gassing.case}change/", opened | {"title": "Mine"})
    assert "Work order is now “WO-7”" in reply.text
    gassing.browser.post(f"/work/{gassing.case}change/", as_opened(reply))
    assert list(Case.objects.values_list("title", "work_order", "owner__username")) == [("Mine", "WO-7", "engineer")]
    assert gassing.read(gassing.case)["timeline"][-1]["comment"] == "Title: Arcing → Mine"


@pytest.mark.parametrize("name", ["<img src=x onerror=alert(1)>.html", 'a"; filename="b.svg', "отчёт № 5.pdf"])
def test_an_attachment_is_only_ever_downloaded(gassing, name):
    content = b"<script>alert(1)</script>\0\xff"
    sent = {"add": "file", "file": SimpleUploadedFile(name, content, "text/html")}
    assert gassing.browser.post(f"/work/{gassing.case}add/", sent).status_code == 302
    (file,) = gassing.read(gassing.case)["attachments"]
    assert file["name"] in gassing.page(f"/work/{gassing.case}")
    for client, path in ((gassing.browser, "/work"), (gassing.api, "/api/v1")):
        reply = client.get(f"{path}/attachments/{file['id']}/", headers={"Accept": "text/html"})
        assert (reply.content, reply["Content-Type"]) == (content, "application/octet-stream")
        assert (reply["Content-Disposition"][:11], reply["X-Content-Type-Options"]) == ("attachment;", "nosniff")
    assert gassing.api.delete(f"/api/v1/attachments/{file['id']}/").status_code == 204
    assert gassing.read(gassing.case)["attachments"] == []


def test_a_file_past_the_limit_is_refused(gassing):
    file = SimpleUploadedFile("scan.tif", bytes(LARGEST_ATTACHMENT + 1))
    assert "larger than 20 MiB" in gassing.browser.post(f"/work/{gassing.case}add/", {"add": "file", "file": file}).text
    assert gassing.read(gassing.case)["attachments"] == []


def test_a_title_stays_text_in_a_spreadsheet(unit):
    unit.post("cases/", {"transformer": "T1", "title": HOSTILE})
    assert ",\"'=1+1<a" in streamed(unit.api.get("/api/v1/cases/?format=csv"))


@pytest.mark.django_db(transaction=True)
def test_the_change_feed_follows_a_case(unit):
    case = unit.post("cases/", {"transformer": "T1", "title": "Fans"})
    cursor = unit.api.get("/api/v1/changes/").json()["cursor"]
    unit.post(f"cases/{case['id']}/close/", {"outcome": "benign"})
    changes = unit.api.get(f"/api/v1/changes/?cursor={cursor}").json()["results"]
    assert [(one["id"], one["object"]["outcome"]) for one in changes if one["entity"] == "case"] == [
        (case["id"], "benign")
    ]
