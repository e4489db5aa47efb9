"""From findings to alerts, and what people then do with them."""

from datetime import timedelta

import pytest
from django.db import IntegrityError
from django.utils import timezone

from diagnostics.series import DAWN
from fleet.alerts.lifecycle import responses
from fleet.alerts.lifecycle.timers import alerts_tend
from fleet.alerts.models import Alert, Delivery, Maintenance
from fleet.alerts.services import findings_report
from fleet.assets.models import Substation, Transformer
from fleet.changes.models import Due

DAY = 24 * 60
HOUR = timedelta(hours=1)


@pytest.fixture(autouse=True)
def dispatcher(person):
    return person("dispatcher")


def now(alert):
    alert.refresh_from_db()
    return alert.severity, alert.state, alert.deliveries.count()


def plan(**place):
    time = timezone.now()
    window = Maintenance(starts=time - HOUR, ends=time + HOUR, reason="Fan change", **place)
    responses.maintenance_plan(window=window, actor="test")


def test_a_finding_opens_one_alert_however_often_it_is_reported(report):
    assert report() == report() == report(raised=12)
    assert now(Alert.objects.get()) == ("warning", "unacknowledged", 1)


def test_the_database_refuses_a_second_open_alert_for_a_condition(report):
    alert = report()
    alert.id = None
    with pytest.raises(IntegrityError):
        alert.save()


def test_information_opens_no_alert(report):
    assert report("info") is None


def test_an_old_finding_shows_without_email_and_needs_no_acknowledgement_once_over(report):
    alert = report(raised=9 * DAY)
    assert now(alert) == ("warning", "unacknowledged", 0)
    report(raised=9 * DAY, cleared=8 * DAY)
    assert now(alert) == ("warning", "closed", 0)


def test_the_caller_can_say_what_is_news(report):
    assert now(report(raised=9 * DAY, page=True))[2] == 1
    assert now(report(kind="gas", page=False))[2] == 0


def test_an_old_fault_that_worsens_on_todays_readings_pages(report, send):
    report(raised=9 * DAY)
    send({1: 60})
    assert now(report("critical", raised=9 * DAY)) == ("critical", "unacknowledged", 1)


def test_an_event_waits_only_for_acknowledgement(report):
    alert = report(raised=5, cleared=5)
    assert now(alert) == ("warning", "cleared_unacknowledged", 1)
    assert responses.alert_acknowledge(alert=alert, actor="test").state == "closed"


def test_an_earlier_episode_does_not_clear_the_open_one_but_can_worsen_it(report):
    alert = report(raised=10)
    responses.alert_acknowledge(alert=alert, actor="test")
    report(raised=200, cleared=190)
    assert now(alert) == ("warning", "acknowledged", 1)
    report("critical", raised=100, cleared=90)
    assert now(alert) == ("critical", "unacknowledged", 2)
    assert alert.active


def test_a_withdrawn_finding_closes_its_alert_and_says_why(report, transformer):
    alert = report()
    findings_report(transformer.id, "series", [], complete_since=DAWN)
    assert now(alert)[1] == "closed"
    assert "no longer holds" in alert.history.last().comment


def test_an_episode_restated_with_other_times_does_not_alert_again(report):
    alert = report(raised=60, cleared=30)
    report(raised=55, cleared=25, complete_since=DAWN)
    assert now(alert) == ("warning", "cleared_unacknowledged", 1)
    responses.alert_acknowledge(alert=alert, actor="test")
    report(raised=50, cleared=20, complete_since=DAWN)
    assert (Alert.objects.count(), Delivery.objects.count()) == (1, 1)


def test_a_simulated_unit_alerts_but_is_never_mailed(report, wait):
    Transformer.objects.update(simulated=True)
    alert = report("critical")
    wait(minutes=20)
    alerts_tend()
    assert now(alert) == ("critical", "unacknowledged", 0)


def test_a_shelved_warning_may_come_and_go_and_is_back_when_shelving_expires(report, wait):
    alert = responses.alert_shelve(alert=report(raised=50), actor="test", reason="Known", duration=HOUR)
    report(raised=50, cleared=40)
    report(raised=30)
    alerts_tend()
    assert now(alert) == ("warning", "shelved", 1)
    wait(minutes=61)
    alerts_tend()
    assert now(alert) == ("warning", "unacknowledged", 2)


def test_a_shelved_alert_that_has_cleared_closes_when_shelving_expires(report, wait):
    alert = responses.alert_shelve(alert=report(), actor="test", reason="Known", duration=HOUR)
    report(cleared=5)
    wait(minutes=61)
    alerts_tend()
    assert now(alert) == ("warning", "closed", 1)


@pytest.mark.parametrize("how", ["shelved", "out_of_service", "suppressed"])
def test_nothing_hides_a_warning_that_becomes_critical(report, transformer, how):
    if how == "suppressed":
        plan(transformer=transformer)
    alert = report()
    if how == "shelved":
        responses.alert_shelve(alert=alert, actor="test", reason="Known", duration=HOUR)
    if how == "out_of_service":
        responses.alert_remove(alert=alert, actor="test", reason="Known")
    _, state, mailed = now(alert)
    assert state == how
    assert now(report("critical")) == ("critical", "unacknowledged", mailed + 1)


def test_shelving_does_not_hide_a_new_critical_episode(report):
    responses.alert_shelve(alert=report("critical", raised=50), actor="test", reason="Known", duration=HOUR)
    report("critical", raised=50, cleared=40)
    assert now(report("critical", raised=30)) == ("critical", "unacknowledged", 2)


def test_maintenance_of_a_substation_suppresses_its_warnings_until_it_ends(report, wait):
    Transformer.objects.update(substation=Substation.objects.create(name="North"))
    elsewhere = Transformer.objects.create(code="T2", kind="oil")
    plan(substation=Substation.objects.get())
    lasting, passing = report(), report(kind="sensor", cleared=5)
    alerts_tend()
    assert (now(lasting), now(passing)) == (("warning", "suppressed", 0), ("warning", "closed", 0))
    assert now(report("critical", kind="gas")) == ("critical", "unacknowledged", 1)
    assert now(report(unit=elsewhere))[1] == "unacknowledged"
    wait(minutes=61)
    alerts_tend()
    assert now(lasting) == ("warning", "unacknowledged", 1)


@pytest.mark.parametrize(("channel", "live"), [("energised", 1), ("voltage_a", 400)])
def test_a_de_energised_unit_raises_no_sensor_alert_but_its_gas_still_counts(report, send, channel, live):
    send({20: 0}, channel)
    sensor = report(kind="sensor")
    assert now(sensor) == ("warning", "suppressed", 0)
    assert now(report(kind="gas"))[1] == "unacknowledged"
    send({1: live}, channel)
    alerts_tend()
    assert now(sensor) == ("warning", "unacknowledged", 1)


def test_a_unit_that_carries_load_is_not_taken_for_de_energised(report, send):
    send({20: 0}, "energised")
    send({15: 0.6}, "load")
    assert now(report(kind="sensor"))[1] == "unacknowledged"


def test_an_acknowledgement_does_not_cover_a_worsening_that_the_person_has_not_seen(report):
    seen = report()
    report("critical")
    assert responses.alerts_acknowledge(seen={seen.id: seen.annunciations}, actor="test") == []
    with pytest.raises(responses.Refused):
        responses.alert_acknowledge(alert=seen, actor="test", seen=seen.annunciations)
    assert now(seen)[1] == "unacknowledged"


def test_a_retired_unit_has_no_alerts_until_it_is_watched_again(report):
    report()
    for retired, standing in [(True, 0), (False, 1)]:
        Transformer.objects.update(retired=retired)
        alerts_tend()
        assert Alert.objects.open().count() == standing


def test_a_hot_spot_finding_adds_no_alert_to_a_limit_alert_unless_it_is_worse_or_outlasts_it(report, send):
    send({300: 96})
    assert report(about="loading", raised=300).kind == "limit"
    send({280: 80, 260: 80})
    alerts_tend()
    assert not Alert.objects.filter(kind="thermal").exists()
    send({60: 80})
    alerts_tend()
    assert Alert.objects.filter(kind="thermal").exists()

    other = Transformer.objects.create(code="T2", kind="oil")
    send({1: 96}, codes=["T2"])
    assert now(report("critical", unit=other, about="loading")) == ("critical", "unacknowledged", 1)


def test_a_diagnosis_that_follows_a_limit_alert_at_once_is_shown_but_not_mailed_again(report, send, wait):
    send({1: 125}, "winding_temp_b")
    assert now(report()) == now(report(kind="sensor")) == ("warning", "unacknowledged", 0)
    assert now(report(kind="gas"))[2] == now(report("critical"))[2] == 1
    wait(minutes=16)
    assert now(report(about="unit"))[2] == 1


@pytest.mark.parametrize("acknowledged", [False, True])
def test_a_critical_fault_from_history_pages_once_the_analysis_finds_it_in_todays_readings(report, send, acknowledged):
    alert = report("critical", raised=9 * DAY)
    if acknowledged:
        responses.alert_acknowledge(alert=alert, actor="test")
    send({1: 60})
    alerts_tend()
    assert now(alert)[2] == 0
    Due.objects.all().delete()
    alerts_tend()
    alerts_tend()
    assert now(alert) == ("critical", "unacknowledged", 1)


def test_maintenance_does_not_swallow_an_event_from_before_it_that_is_learnt_of_late(report, transformer):
    plan(transformer=transformer)
    assert now(report(kind="recording", raised=90, cleared=90)) == ("warning", "cleared_unacknowledged", 1)


def test_a_limit_alert_set_aside_long_ago_does_not_speak_for_a_new_hot_spot(report, send):
    send({600: 300}, "tap_changer_temp")
    responses.alert_remove(alert=Alert.objects.get(), actor="test", reason="Broken sensor")
    send({1: 300}, "tap_changer_temp")
    Alert.objects.update(mailed=timezone.now() - 10 * HOUR)
    assert now(report("critical", about="loading")) == ("critical", "unacknowledged", 1)


def test_a_hot_spot_that_outlasts_its_limit_returns_to_an_alert_that_had_cleared(report, send):
    alert = report(about="loading", raised=500, cleared=450)
    send({300: 96})
    report(about="loading", raised=300)
    send({280: 80, 260: 80, 60: 80})
    alerts_tend()
    assert now(alert)[1] == "unacknowledged"


def test_heat_acknowledged_as_overload_asks_again_once_when_it_proves_to_be_a_defect(report):
    alert = report(cause="overload")
    for cause, mailed in [("high_ambient", 1), ("winding", 2), ("overload", 2), ("cooling", 2)]:
        responses.alert_acknowledge(alert=alert, actor="test")
        assert now(report(cause=cause))[2] == mailed


@pytest.mark.parametrize("how", ["cleared", "eased"])
def test_a_warning_that_returns_during_maintenance_is_held_but_not_forgotten(report, transformer, how):
    report(raised=90)
    report(raised=90, cleared=80) if how == "cleared" else report("info", raised=90)
    plan(transformer=transformer)
    raised = 10 if how == "cleared" else 90
    assert now(report(raised=raised)) == ("warning", "suppressed", 1)
    assert now(report(raised=raised, cleared=5)) == ("warning", "cleared_unacknowledged", 1)


def test_a_units_new_window_does_not_hide_its_substations_older_one(report, transformer):
    Transformer.objects.update(substation=Substation.objects.create(name="North"))
    plan(substation=Substation.objects.get())
    Maintenance.objects.create(transformer=transformer, starts=timezone.now(), ends=timezone.now() + 2 * HOUR)
    alert = report(raised=10)
    assert (alert.state, alert.reason) == ("suppressed", "Maintenance: Fan change")
