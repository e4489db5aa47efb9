"""Local accounts: what ends a sign-in, the lockout, and what is audited."""

from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from fleet.accounts.models import AuditEntry, Token, User
from tests.dashboard.forms import as_opened

PASSWORD = "a long enough one"


@pytest.fixture
def anna(db):
    return User.objects.create_user("anna", password=PASSWORD)


def sign_in(password=PASSWORD, client=None):
    return (client or Client()).post("/sign-in/", {"username": "anna", "password": password}).status_code


def edit(admin, user, **changes):
    page = f"/setup/people/{user.id}/"
    return admin.post(page, as_opened(admin.get(page)) | changes)


def test_enabling_a_person_again_does_not_sign_their_old_browser_back_in(anna, signed_in_as):
    admin = signed_in_as("admin")
    sign_in(client=(old := Client()))
    edit(admin, anna, email="anna@example.com")
    assert old.get("/").status_code == 200
    edit(admin, anna, is_active="")
    edit(admin, anna, is_active="on")
    assert old.get("/").status_code == 302
    sign_in(client=old)
    assert old.get("/").status_code == 200


def test_attempts_during_a_lockout_do_not_lengthen_it(anna, wait, monkeypatch):
    monkeypatch.setattr("axes.handlers.proxy.now", timezone.now)
    assert [sign_in("wrong") for _ in range(8)][-2:] == [200, 429]
    wait(minutes=14)
    assert (sign_in(), sign_in("wrong")) == (429, 429)
    wait(minutes=2)
    assert sign_in() == 302


def test_a_new_password_ends_a_lockout(anna):
    assert [sign_in("wrong") for _ in range(8)][-1] == 429
    assert sign_in(call_command("login", "anna")) == 302


def test_changing_one_s_own_password_is_audited_and_signs_out_only_the_other_browsers(anna):
    here, there = Client(), Client()
    sign_in(client=here), sign_in(client=there)
    new = "quite another one"
    here.post("/password/", {"old_password": PASSWORD, "new_password1": new, "new_password2": new})
    entry = AuditEntry.objects.latest("id")
    assert (entry.actor, entry.action, entry.details) == ("anna", "changed their password", {"role": "viewer"})
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 302)


def test_a_name_that_differs_only_in_case_is_refused_but_stored_twins_stay_editable(anna, signed_in_as):
    admin = signed_in_as("admin")
    with pytest.raises(CommandError, match="anna exists, and differs"):
        call_command("login", "Anna")
    assert "differs from this" in admin.post("/setup/people/new/", {"username": "ANNA", "role": "viewer"}).text
    assert edit(admin, anna, username="Anna").status_code == 302
    assert edit(admin, User.objects.create(username="anna"), role="engineer").status_code == 302


def test_a_token_that_has_already_expired_is_refused(signed_in_as):
    sent = {"name": "Gateway", "role": "ingest", "expires": timezone.now() - timedelta(days=1)}
    assert "This time has passed." in signed_in_as("admin").post("/setup/tokens/", sent).text
    assert not Token.objects.exists()
