from datetime import timedelta

from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from fleet.accounts.models import User
from fleet.alerts.delivery.outbox import mail_send
from fleet.alerts.models import Alert
from fleet.assets.models import Substation, Transformer
from fleet.work.models import ReviewReader
from fleet.work.review_email import reviews_mail
from tests.condition.troubled import ARCING, CLEAN

LISTS = [
    *(f"/work/{page}" for page in ("", "?show=closed", "sampling/", "sampling/sheet/", "review/", "record/")),
    *(f"/api/v1/{path}/" for path in ("cases", "sampling", "track-record")),
]


def review(unit, query=""):
    sections = unit.browser.get(f"/work/review/{query}").context["sections"]
    return {one.title: {line.where for line in one.lines} for one in sections if one.count}


def test_the_review_has_what_got_worse_this_week_and_all_that_is_outstanding(new_unit, wait):
    worse, late, sound = (new_unit(code, substation=code, region=code) for code in ("WORSE", "LATE", "SOUND"))
    for unit, days in ((worse, 200), (late, 500), (sound, 10)):
        unit.report(days, **CLEAN)
    worse.report(0, **ARCING)
    new_unit("FIRST", year_built=None).report(0, **ARCING)
    case = late.post("cases/", {"transformer": "LATE", "title": "Fans"})
    late.post(f"cases/{case['id']}/tasks/", {"text": "Order a fan", "due": late.now.date() - timedelta(1)})
    link = {"kind": "data", "state": "shelved", "severity": "warning", "raised": late.now}
    Alert.objects.create(substation=Substation.objects.get(name="SOUND"), **link)
    outstanding = {"Overdue tasks": {"LATE"}, "Open cases": {"LATE"}, "Sensors and links that are down": {"SOUND"}}
    news = {"New or worse alerts": {"WORSE"}, "Health bands that got worse": {"WORSE"}}
    outstanding |= {"Critical units": {"FIRST", "WORSE"}}
    assert review(late) == {key: {"FIRST", "WORSE"} for key in news} | outstanding | {"Overdue samples": {"LATE"}}
    assert review(late, "?region=WORSE") == news | {"Critical units": {"FIRST", "WORSE"}}  # FIRST is in no region
    assert review(late, "?region=SOUND")["Critical units"] == {"FIRST"}
    assert "1 unit is in no region" in late.page("/?region=SOUND")
    wait(days=8)
    assert review(late) == outstanding | {"Overdue samples": {"LATE", "WORSE", "FIRST"}}


def test_a_unit_that_must_not_be_energised_stays_in_the_review_after_its_case_is_closed(unit, wait):
    unit.report(5, **CLEAN)
    case = unit.post("cases/", {"transformer": "T1", "title": "Noise"})
    unit.post(f"cases/{case['id']}/close/", {"outcome": "other_fault", "faults": ["d6"]})
    wait(days=8)
    assert review(unit) == {"Critical units": {"T1"}}
    assert "Shorted turnsDo not energise" in unit.page("/work/review/")


def test_retiring_a_unit_neither_hides_its_open_case_nor_calls_its_fault_over(gassing):
    gassing.api.patch("/api/v1/transformers/T1/", {"retired": True}, format="json")
    sections = review(gassing)
    assert (sections["Open cases"], "Critical units" in sections) == ({"T1"}, False)
    assert "Arcing Retired" in gassing.page("/work/")
    assert "Arcing Retired" in gassing.page(f"/work/{gassing.case}")


def test_no_list_takes_more_queries_for_more_rows(new_unit):
    def queries_with(code):
        unit = new_unit(code, substation=code)
        unit.report(200, **CLEAN)
        unit.report(5, **ARCING)
        for closing in (True, False):
            opened = {"transformer": code, "title": "Gas", "alerts": [unit.alerts()[0]["id"]], "owner": "engineer"}
            case = unit.post("cases/", opened)["id"]
            unit.post(f"cases/{case}/tasks/", {"text": "Look", "due": "2020-01-01"})
            if closing:
                unit.post(f"cases/{case}/close/", {"outcome": "confirmed"})
        counts = {}
        for path in LISTS:
            with CaptureQueriesContext(connection) as queries:
                assert unit.browser.get(path).status_code == 200
            counts[path] = len(queries)
        return counts

    assert queries_with("T1") == queries_with("T2")


def test_the_email_goes_once_a_week_to_those_who_asked_and_leaves_out_the_demo(new_unit, settings, relay):
    settings.EMAIL_ENABLED = True
    for code in ("NORTH", "SOUTH", "DEMO"):
        unit = new_unit(code, substation=code, region="South" if code == "SOUTH" else "North & East")
        unit.report(500, **CLEAN)
    Transformer.objects.filter(code="DEMO").update(simulated=True)
    User.objects.update(email="engineer@example.com")
    unit.browser.post("/work/review/?region=North+%26+East", {"start": ""})

    def sent_after(days):
        ReviewReader.objects.update(mailed=F("mailed") - timedelta(days))
        reviews_mail()
        mail_send()
        return len(relay.messages)

    assert [sent_after(days) for days in (0, 7, 0, 21)] == [0, 1, 1, 2]
    assert "Weekly review of North & East" in relay.messages[0]["Subject"]
    assert "Overdue samples: 1 - NORTH: Routine" in " ".join(relay.messages[0].get_content().split())
    Substation.objects.update(region="")
    assert sent_after(7) == 3
    assert "Overdue samples: 2" in relay.messages[2].get_content()
    unit.browser.post("/work/review/", {"stop": ""})
    assert sent_after(7) == 3
