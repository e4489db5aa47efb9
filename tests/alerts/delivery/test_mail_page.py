import pytest
from django.test import Client

from fleet.alerts.delivery.outbox import mail_send
from fleet.alerts.delivery.recipients import subscriptions_set
from fleet.alerts.models import Delivery, Subscription
from fleet.assets.models import Substation, Transformer
from tests.dashboard.forms import as_opened


def page_of(user, url="/alerts/email/"):
    client = Client()
    client.force_login(user)
    return client.get(url).text


def test_one_refused_address_is_shown_to_its_owner_and_in_the_outbox_but_alarms_nobody(person, report, relay, wait):
    typo, sound, relay.refused = person("typo"), person("sound"), {"typo"}
    report("critical")
    mail_send()
    wait(hours=1)
    assert "Mail is not being sent" not in page_of(sound)
    assert "refuses your email" not in page_of(sound)
    assert "refuses your email" in page_of(typo)
    assert "550 No such user" in page_of(sound, "/alerts/email/outbox/")


def test_when_every_address_is_refused_everyone_is_told(person, report, relay):
    first, _, relay.refused = person("first"), person("second"), {"first", "second"}
    report()
    mail_send()
    assert "Mail is not being sent." in page_of(first, "/alerts/")


def test_a_viewer_who_chose_nothing_is_not_mailed_and_the_site_says_that_nobody_is(person, report):
    viewer = person("viewer", "viewer")
    subscriptions_set(user=viewer, address=viewer.email, levels={None: "nothing"})
    report("critical")
    assert not Delivery.objects.exists()
    assert "Mail is not being sent" in page_of(viewer, "/alerts/")
    assert "may reach nobody" in page_of(viewer)
    subscriptions_set(user=viewer, address=viewer.email, levels={None: "critical"})
    assert "may reach nobody" not in page_of(viewer)


@pytest.mark.parametrize(("half", "message"), [("level", "Choose the substation"), ("substation", "Choose what you")])
def test_half_an_exception_is_not_saved(signed_in_as, half, message):
    client, exception = (
        signed_in_as("viewer"),
        {"substation": Substation.objects.create(name="N").id, "level": "critical"},
    )
    page = client.post("/alerts/email/", {"everywhere": "warning", half: exception[half]}, follow=True).text
    assert (message in page, "Saved" in page, Subscription.objects.count()) == (True, False, 0)
    client.post("/alerts/email/", {"everywhere": "warning"} | exception)
    assert Subscription.objects.count() == 2


def test_a_substation_s_level_comes_before_its_region_s_and_that_before_the_fleet_s(person, report, signed_in_as):
    client = signed_in_as("viewer")
    for name, region in {"Alder": "Nord Süd", "Birch": "Nord Süd", "Cedar": "West"}.items():
        site = Substation.objects.create(name=name, region=region)
        Transformer.objects.create(code=name, kind="oil", substation=site)
    page = client.get("/alerts/email/")
    chosen = {page.context["form"].regions[0].name: "warning", "address": "viewer@example.com", "level": "nothing"}
    client.post("/alerts/email/", as_opened(page) | chosen | {"substation": Substation.objects.get(name="Birch").id})
    for unit in Transformer.objects.all():
        report(unit=unit)
    assert [row.alert.subject for row in Delivery.objects.all()] == ["Alder"]
    Substation.objects.update(region="")
    assert "nord süd (now without substations)" in client.get("/alerts/email/").text
