from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from fleet.accounts.models import AuditEntry, Token, User
from fleet.assets.models import Transformer

NEW = {"code": "T1", "kind": "oil", "criticality": 2, "fluid": "mineral"}


@pytest.fixture
def admin(signed_in_as):
    return signed_in_as("admin")


def test_a_transformer_is_added_and_retiring_it_keeps_its_history(admin, api):
    admin.post("/setup/new-transformer/", NEW | {"external_ids": "maximo: A:1\n\nsap: 7"})
    assert Transformer.objects.get().external_ids == {"maximo": "A:1", "sap": "7"}
    assert b"This code is in use" in admin.post("/setup/new-transformer/", NEW | {"code": "t1"}).content
    api.post("/api/v1/readings/", {"transformer": "T1", "time": "2026-01-01", "values": {"load": 1}}, format="json")
    admin.post("/setup/transformers/T1/", NEW | {"retired": "on"})
    assert admin.get("/").context["lines"] == []
    assert len(api.get("/api/v1/transformers/T1/readings/").json()["results"]) == 1


def test_two_sensors_cannot_share_a_historian_tag(admin, transformer):
    assert admin.post("/setup/transformers/T1/new-sensor/", {"channel": "load", "tag": "N.T1.KW"}).status_code == 302
    assert (
        b"Another sensor"
        in admin.post("/setup/transformers/T1/new-sensor/", {"channel": "h2", "tag": "n.t1.kw"}).content
    )


def sign_in(name, password):
    return Client().post("/sign-in/", {"username": name, "password": password}).status_code


def test_a_new_person_gets_a_password_and_guessing_it_is_throttled(admin):
    reply = admin.post("/setup/people/new/", {"username": "night", "role": "dispatcher", "is_active": "on"})
    assert sign_in("night", reply.context["secret"]) == 302
    assert AuditEntry.objects.filter(actor="night", action="signed in").exists()
    assert {sign_in("night", "guess") for _ in range(8)} == {200, 429}
    assert sign_in("night", reply.context["secret"]) == 429


def test_the_last_administrator_cannot_be_removed(admin):
    reply = admin.post(
        f"/setup/people/{User.objects.get().id}/", {"username": "admin", "role": "viewer", "is_active": "on"}
    )
    assert b"only administrator" in reply.content


@pytest.mark.parametrize("end", ["revoked", "expired"])
def test_a_token_is_stored_hashed_and_works_until_it_ends(admin, end):
    secret = admin.post("/setup/tokens/", {"name": "maximo", "role": "viewer"}).context["secret"]
    caller = Client(headers={"Authorization": f"Bearer {secret}"})
    assert secret not in str([*Token.objects.values(), *AuditEntry.objects.values()])
    assert caller.get("/api/v1/transformers/").status_code == 200
    if end == "revoked":
        admin.post(f"/setup/tokens/{Token.objects.get().id}/revoke/")
    else:
        Token.objects.update(expires=timezone.now() - timedelta(seconds=1))
    assert caller.get("/api/v1/transformers/").status_code == 401


def test_pages_allow_scripts_only_from_the_site_itself(admin):
    assert "default-src 'self'" in admin.get("/")["Content-Security-Policy"]


def test_an_unknown_host_name_and_a_stale_form_are_told_what_to_do(db):
    assert b"COILWATCH_HOSTS" in Client(headers={"Host": "coilwatch.invalid"}).get("/").content
    assert b"reload it" in Client(enforce_csrf_checks=True).post("/sign-in/").content
