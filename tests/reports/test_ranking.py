import datetime
import io

import pytest
from django.core.management import call_command
from django.utils import timezone

from diagnostics.findings import Finding
from diagnostics.reports.codes import FAULTS
from diagnostics.series import to_micros
from diagnostics.training.bayes import WORKED_CASE
from fleet.alerts.models import Alert
from fleet.alerts.services import findings_report
from fleet.analysis.driver import drain
from fleet.analysis.models import Progress
from fleet.assets.models import Transformer
from fleet.changes.due import mark_due
from fleet.changes.models import Change
from fleet.formats.reports.read import from_json
from fleet.intake.reports import reports_accept
from fleet.reports.selectors import confirmed_cases, parameters_in_force
from fleet.reports.services import event_record
from tests.fixtures import streamed
from tests.reports.samples import ARCING, CLEAN, alerting, record


def evidence_for(diagnosis, code):
    return [item["node"] for fault in diagnosis["faults"] if fault["code"] == code for item in fault["evidence_for"]]


def test_the_worked_case_goes_from_rest_to_an_explained_ranking(api, send, diagnosis):
    send(WORKED_CASE | {"core_insulation": 140})
    result = diagnosis()

    assert result["faults"][0]["name"] == "Damp insulation"
    assert result["faults"][0]["evidence_for"][0]["date"] == str(timezone.localdate())
    assert alerting(result) == {"discharge": "warning", "abnormal_test_result": "warning"}
    assert any("Likeliest cause: damp insulation" in finding["summary"] for finding in result["findings"])
    brief = api.get("/api/v1/rankings/").json()["results"][0]
    assert (brief["fault"], brief["next_test"]) == ("d5", result["next_tests"][0]["name"])
    assert "Damp insulation" in streamed(api.get("/api/v1/rankings/?format=csv"))


def test_a_normal_report_raises_nothing(send, diagnosis):
    send(CLEAN)

    assert (diagnosis()["assessed"], diagnosis()["findings"]) == (True, [])


def test_an_untested_unit_is_not_called_healthy(transformer, diagnosis):
    mark_due("ranking", [transformer.id])

    assert (diagnosis()["assessed"], diagnosis()["findings"], len(diagnosis()["faults"])) == (False, [], len(FAULTS))


def test_a_ranking_that_waits_for_the_worker_says_so(api, transformer):
    reports_accept(from_json({"transformer": "T1", "date": "2024-01-01"} | ARCING), actor="test")

    assert api.get("/api/v1/transformers/T1/diagnosis/").json()["state"] == "pending"


def test_one_finding_lasts_through_a_clean_bottle_and_degassing_until_a_sample_confirms_the_repair(
    api, transformer, send, diagnosis
):
    send(ARCING, days_ago=30)
    send(CLEAN, days_ago=25)
    assert diagnosis()["resample_by"] == str(timezone.localdate() + datetime.timedelta(days=5))
    record(api, "degassing", days_ago=20)
    assert alerting(diagnosis()) == {"discharge": "critical"}

    assert record(api, "repair").status_code == 400
    record(api, "repair", "d9", days_ago=20)
    assert alerting(diagnosis()) == {"discharge": "critical"}
    send(CLEAN)
    assert diagnosis()["findings"] == []
    assert not transformer.findings.get(type="discharge").withdrawn


def test_new_trouble_is_not_hidden_behind_an_open_finding(send, diagnosis):
    send({"water": 70, "bushing_capacitance_a": 400}, days_ago=5)
    send(ARCING | {"bushing_capacitance_a": 425})

    assert alerting(diagnosis()) == {
        "abnormal_test_result": "warning",
        "discharge": "critical",
        "bushing_defect": "warning",
    }


@pytest.mark.parametrize(("days_ago", "pages"), [(60, True), (120, False)])
def test_an_abnormal_report_opens_one_alert_which_pages_if_it_is_recent(send, days_ago, pages):
    send(ARCING, days_ago)

    assert [(alert.severity, alert.pages) for alert in Alert.objects.all()] == [("critical", pages)]


def test_a_bad_bushing_found_by_inspection_alerts_until_it_is_replaced(api, diagnosis):
    record(api, "inspection", "bushing")
    assert alerting(diagnosis()) == {"bushing_defect": "warning"}

    record(api, "repair", "bushing")
    assert diagnosis()["findings"] == []


def test_events_in_service_are_evidence_but_raise_no_second_alert(api, transformer, diagnosis):
    now = to_micros(timezone.now())
    evidence = {"fault": "D2", "gases": ["c2h2"]}
    rise = Finding("gas:acetylene", "gas", "rise", "c2h2", "critical", now, now, "Rose.", "", "", evidence=evidence)
    findings_report(transformer.id, "series", [rise])
    Progress.objects.create(transformer=transformer, time=now, status={"last_overload": now})
    record(api, "lightning")

    assert set(evidence_for(diagnosis(), "d6")) == {"m7", "c1", "c2"}
    assert diagnosis()["no_fault"] < 0.1
    assert alerting(diagnosis()) == {"rise": "critical"}


def test_ranking_again_changes_nothing_and_takes_no_more_queries_for_more_units(db, django_assert_max_num_queries):
    fleet = Transformer.objects.bulk_create(Transformer(code=f"U{number}", kind="oil") for number in range(100))
    reports_accept(from_json([{"transformer": t.code, "date": "2024-01-01"} | ARCING for t in fleet]), actor="test")
    drain()
    mark_due("ranking", [transformer.id for transformer in fleet])
    changes = Change.objects.count()

    with django_assert_max_num_queries(50):
        drain()
    assert Change.objects.count() == changes


def inspect(code, simulated=False):
    """A unit whose core was found earthed, though its earth current was normal."""
    transformer = Transformer.objects.create(code=code, kind="oil", simulated=simulated)
    reports_accept(from_json({"transformer": code, "date": "2024-01-01", "core_earth_current": 0.01}), actor="test")
    for day in (2, 3):
        event_record(
            transformer=transformer, kind="inspection", date=datetime.date(2024, 1, day), faults=["d1"], actor=""
        )


def test_learning_shows_its_changes_and_applies_them_only_on_request(send, diagnosis):
    for number in range(20):
        inspect(f"U{number}")
    inspect("DEMO", simulated=True)
    send({"core_earth_current": 0.2})
    before, shown = diagnosis()["faults"][0]["probability"], io.StringIO()

    call_command("learn_links", stdout=shown)
    assert len(confirmed_cases()) == 20
    assert "0 of 20" in shown.getvalue()
    assert parameters_in_force().links["m1"]["d1"] == 0.9

    call_command("learn_links", "--apply", stdout=shown)
    assert parameters_in_force().links["m1"]["d1"] == 0.45  # twenty cases weigh as much as the default
    assert diagnosis()["faults"][0]["probability"] < before

    call_command("learn_links", "--reset", stdout=shown)
    assert diagnosis()["faults"][0]["probability"] == before


def test_a_recorded_through_fault_is_evidence_of_winding_damage(transformer, diagnosis):
    recorder = transformer.recorders.create(channels=[])
    now = timezone.now()
    transformer.recordings.create(
        recorder=recorder, time=now, received=now, has_own_time=True, pending=False, label="AB", through_fault=True
    )
    mark_due("ranking", [transformer.id])

    assert evidence_for(diagnosis(), "d3") == ["c3"]
    assert diagnosis()["findings"] == []
