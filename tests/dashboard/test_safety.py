from datetime import timedelta

import pytest
from django.utils import timezone

from fleet.accounts.models import Token, User
from fleet.alerts.models import Alert, Maintenance
from fleet.assets.limits import own_limits
from fleet.assets.models import Transformer
from fleet.reports.models import Event, Report
from tests.dashboard.forms import as_opened, hidden

STALE = "changed after you opened the page"


@pytest.fixture
def admin(signed_in_as):
    return signed_in_as("admin")


@pytest.fixture
def alert(api, transformer):
    reading = {"transformer": "T1", "time": timezone.now().isoformat(), "values": {"top_oil_temp": 99}}
    api.post("/api/v1/readings/", reading, format="json")
    return Alert.objects.get()


def saved_at_the_second_try(client, url, theirs, mine):
    """Two people open a form, and the other saves first. Gives the page that refused."""
    first, second = as_opened(client.get(url)), as_opened(client.get(url))
    assert client.post(url, first | theirs).status_code == 302
    refused = client.post(url, second | mine)
    assert STALE in refused.text
    assert client.post(url, as_opened(refused)).status_code == 302
    return refused.text


def test_an_old_form_does_not_erase_other_limits(admin, transformer):
    url = "/transformers/T1/limits/"
    page = saved_at_the_second_try(admin, url, {"top_oil_temp-warning": 85}, {"load-warning": 1.1})
    assert "Top oil warning is now “85.0”" in page
    assert own_limits(transformer) == {"top_oil_temp": (85, None), "load": (1.1, None)}


def test_an_old_form_does_not_bring_back_a_retired_unit(admin, transformer):
    page = saved_at_the_second_try(admin, "/setup/transformers/T1/", {"retired": "on"}, {"name": "North"})
    assert "Retired is now ticked" in page
    assert Transformer.objects.values_list("retired", "name").get() == (True, "North")


def test_an_old_form_does_not_restore_a_corrected_value(admin, api, transformer):
    api.post("/api/v1/reports/", {"transformer": "T1", "date": "2026-01-05", "c2h2": 50, "h2": 9}, format="json")
    url, why = f"/reports/{Report.objects.get().id}/correct/", {"reason": "Typing"}
    saved_at_the_second_try(admin, url, why | {"c2h2": "5"}, why | {"h2": "90"})
    assert Report.objects.get().values == {"c2h2": 5, "h2": 90}


def test_where_both_changed_a_field_the_second_is_told_and_decides(admin, transformer):
    page = saved_at_the_second_try(admin, "/setup/transformers/T1/", {"criticality": 4}, {"criticality": 1})
    assert "Criticality is now “Vital”" in page
    assert Transformer.objects.get().criticality == 1


def test_a_form_sent_twice_is_acted_on_once_but_one_opened_anew_counts(admin, alert):
    now = timezone.localtime()
    window = {"transformer": "T1", "reason": "Oil", "starts": now, "ends": now + timedelta(hours=1)}
    for url, form, made in [
        ("/alerts/maintenance/plan/", window, Maintenance.objects),
        ("/transformers/T1/events/new/", {"kind": "lightning", "date": "2026-01-01"}, Event.objects),
        (
            f"/alerts/{alert.id}/respond/",
            {"do": "comment", "seen": 1, "comment": "x"},
            alert.history.filter(comment="x"),
        ),
        ("/setup/tokens/", {"name": "maximo", "role": "viewer"}, Token.objects.filter(name="maximo")),
    ]:
        sent = form | hidden(admin.get("/"), "csrfmiddlewaretoken")
        assert admin.post(url, sent)["Location"] == admin.post(url, sent)["Location"]
        assert (made.count(), "sent a second time" in admin.get("/").text) == (1, True)
        admin.post(url, form | hidden(admin.get("/"), "csrfmiddlewaretoken"))
        assert made.count() == 2


def test_reloading_a_new_password_does_not_replace_it(admin, person):
    url = f"/setup/people/{person('night').id}/"
    form = as_opened(admin.get(url)) | {"new_password": "on"}
    password = admin.post(url, form).context["secret"]
    assert admin.post(url, form).url == "/setup/people/"
    assert User.objects.get(username="night").check_password(password)


def test_pages_and_fragments_are_not_cached_for_each_other(admin):
    for headers in ({}, {"HX-Request": "true"}):
        reply = admin.get("/alerts/", headers=headers)
        assert ("HX-Request" in reply["Vary"], "no-store" in reply["Cache-Control"]) == (True, True)


def test_a_refused_shelving_keeps_its_length_and_its_address_leads_to_the_alert(admin, alert):
    url = f"/alerts/{alert.id}/respond/"
    assert '"15" selected' in admin.post(url, {"do": "shelve", "seen": 1, "minutes": 15, "comment": ""}).text
    assert admin.get(url, headers={"Accept": "text/html"}).url == alert.get_absolute_url()


def test_a_comment_outlives_an_empty_choice_and_a_quicker_colleague(admin, signed_in_as, alert):
    url = "/alerts/acknowledge/"
    assert 'value="Crew sent"' in admin.post(url, {"comment": "Crew sent"}, follow=True).text
    assert f"Acknowledged {alert}." in signed_in_as("dispatcher").post(url, {"these": alert.as_seen}, follow=True).text
    page = admin.post(url, {"these": alert.as_seen, "comment": "Crew sent"}, follow=True).text
    assert f"already answered {alert}. Your comment was added." in page
    assert alert.history.values_list("actor", "comment").latest("id") == ("admin", "Crew sent")
