"""Signing in through a real provider on loopback."""

import time

import pytest
import requests
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.test import Client
from joserfc.jwk import RSAKey

from fleet.accounts.models import User
from fleet.accounts.oidc import configured_provider
from tests.accounts.provider import CLIENT, SECRET, Provider
from tests.accounts.test_people import PASSWORD, edit, sign_in

BACK = "http://127.0.0.1:8000/sign-in/provider/back/"


@pytest.fixture(scope="module")
def provider():
    running = Provider(BACK)
    yield running
    running.stop()


@pytest.fixture
def visit(provider, settings, db):
    """Takes a browser to the provider, and gives the address that it is sent back to."""
    settings.OIDC = {"ISSUER": provider.issuer, "CLIENT_ID": CLIENT, "CLIENT_SECRET": SECRET, "NAME": "Northgrid"}
    settings.OIDC |= {"ADMINS": "Grid admins", "DISPATCHERS": "control, night shift"}

    def visit(browser, subject="1", then="", in_token=None, **claims):
        usual = {"sub": subject, "preferred_username": "anna", "email": "anna@example.com", "groups": ["night shift"]}
        provider.person, provider.in_token = usual | claims, in_token or {}
        there = browser.get("/sign-in/provider/", {"next": then})["Location"]
        return requests.get(there, allow_redirects=False).headers["Location"]

    return visit


def signed_in(browser):
    page = browser.get("/")
    return page.context["user"] if page.status_code == 200 else None


def test_a_first_sign_in_makes_the_account_and_later_ones_follow_the_groups(visit, client, wait):
    assert "Sign in with Northgrid" in client.get("/sign-in/").text
    assert client.get(visit(client, then="/alerts/?severity=critical"))["Location"] == "/alerts/?severity=critical"
    anna = signed_in(client)
    assert (anna.username, anna.email, anna.role) == ("anna", "anna@example.com", "dispatcher")
    back = visit(other := Client(), then="//127.0.0.1:1/", groups=["control", "Grid admins"], preferred_username="ann")
    assert other.get(back)["Location"] == "/"
    assert (signed_in(other), signed_in(other).role) == (anna, "admin")
    wait(days=7, minutes=1)
    assert signed_in(other) is None


def test_someone_in_no_group_gets_no_account_and_loses_their_other_sign_ins(visit, client):
    assert client.get(visit(client, groups=["canteen"])).status_code == 403
    assert not User.objects.exists()
    client.get(visit(client))
    assert signed_in(client)
    assert "in no group" in (other := Client()).get(visit(other, groups=[])).text
    assert (signed_in(client), signed_in(other)) == (None, None)


def test_nobody_gains_an_account_by_claiming_its_address_or_name(visit, client):
    local = User.objects.create_user("Anna", "anna@example.com", PASSWORD, role="admin")
    client.get(visit(client, email_verified=True))
    (other := Client()).get(visit(other, subject="2", email_verified=False))
    people = [(one.username, one.role, one.email) for one in (signed_in(client), signed_in(other))]
    assert people == [("anna-2", "dispatcher", "anna@example.com"), ("anna-3", "dispatcher", "")]
    assert User.objects.get(id=local.id).identity is None


def test_an_answer_counts_only_once_with_its_own_state_in_the_browser_that_asked(visit, client):
    back = visit(client)
    assert (other := Client()).get(back).status_code == 400
    assert client.get(back.replace("state=", "state=x")).status_code == 400
    assert (signed_in(client), signed_in(other)) == (None, None)
    assert [client.get(back).status_code for _ in range(2)] == [302, 400]


@pytest.mark.parametrize(
    ("claim", "value"),
    [("iss", "http://127.0.0.1:1"), ("aud", "another client"), ("nonce", "another"), ("exp", int(time.time()) - 600)],
)
def test_a_token_with_a_wrong_claim_is_refused(visit, client, claim, value, caplog):
    assert "could not be confirmed" in client.get(visit(client, in_token={claim: value})).text
    (logged,) = [record.message for record in caplog.records if record.name == "fleet.dashboard.accounts"]
    assert (f"'{claim}'" if claim != "exp" else "expired") in logged
    assert not User.objects.exists()


def test_a_provider_that_calls_itself_by_another_name_is_refused(visit, client, provider, monkeypatch, caplog):
    back = visit(client, in_token={"iss": f"{provider.issuer}/other"})
    monkeypatch.setattr(provider, "calls_itself", f"{provider.issuer}/other")
    assert client.get(back).status_code == 400
    assert "mismatching_issuer" in caplog.text


def test_a_token_signed_with_another_key_is_refused(visit, client, provider, monkeypatch, caplog):
    monkeypatch.setattr(provider, "signing_key", RSAKey.generate_key(2048))
    assert client.get(visit(client)).status_code == 400
    assert "bad_signature" in caplog.text


def test_groups_that_the_token_lacks_are_asked_for(visit, client):
    client.get(visit(client, in_token={"groups": None}))
    assert signed_in(client).role == "dispatcher"


def test_an_admin_can_disable_such_a_person_but_give_them_no_password_or_role(visit, client, signed_in_as):
    client.get(visit(client))
    with pytest.raises(CommandError, match="can have no password"):
        call_command("login", "anna")
    edit(signed_in_as("admin"), signed_in(client), is_active="", role="admin", new_password="on")
    assert "is disabled" in client.get(visit(client)).text
    anna = User.objects.get(username="anna")
    assert (anna.role, anna.has_usable_password(), signed_in(client)) == ("dispatcher", False, None)


def test_while_the_provider_is_down_a_local_account_still_signs_in(visit, client, settings, closed_port):
    settings.OIDC = settings.OIDC | {"ISSUER": f"http://127.0.0.1:{closed_port}"}
    User.objects.create_user("anna", password=PASSWORD)
    page = client.get("/sign-in/provider/?next=/alerts/").text
    assert "cannot be reached" in page
    assert 'name="next" value="/alerts/"' in page
    assert sign_in(client=client) == 302


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"ISSUER": "http://login.invalid"}, "ISSUER must start with https"),
        ({"CLIENT_SECRET": ""}, "CLIENT_SECRET is missing"),
        ({"ADMIN": "x"}, "ADMIN is not a setting"),
        ({"VIEWERS": " "}, "must name a group"),
        ({"DAYS": "0"}, "DAYS must be"),
        ({"SCOPES": "email"}, "must include openid"),
    ],
)
def test_a_mistake_in_the_settings_is_named(settings, wrong, cause):
    settings.OIDC = {"ISSUER": "https://login.invalid", "CLIENT_ID": "a", "CLIENT_SECRET": "b", "VIEWERS": "c"} | wrong
    with pytest.raises(ImproperlyConfigured, match=cause):
        configured_provider()
