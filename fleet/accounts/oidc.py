"""Signing in through an OpenID Connect provider. Authlib checks the state, the nonce and the ID token."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from fleet.accounts.audit import audit
from fleet.accounts.models import User
from fleet.accounts.roles import Role

TIMEOUT = 10  # seconds for each request to the provider
ROLES = (Role.ADMIN, Role.ENGINEER, Role.DISPATCHER, Role.VIEWER)  # the first whose groups match is given
_REQUIRED = ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")
_DEFAULTS = {"NAME": "your organisation", "SCOPES": "openid profile email", "GROUPS_CLAIM": "groups", "DAYS": "7"}
_DEFAULTS |= {f"{role.upper()}S": "" for role in ROLES}


class NotAdmitted(Exception):
    """The provider vouches for them, but they may not use this site."""


@dataclass(frozen=True, repr=False)
class Provider:
    issuer: str
    client_id: str
    client_secret: str
    name: str
    scopes: str
    groups_claim: str
    groups: dict[Role, set[str]]
    lasts: timedelta

    def redirect(self, request: HttpRequest, back: str) -> HttpResponse:
        return self._client().authorize_redirect(request, back)

    def claims(self, request: HttpRequest) -> dict[str, Any]:
        """Of the person whom the provider has sent back. Some providers give groups only when asked afterwards."""
        client = self._client()
        token = client.authorize_access_token(request)
        if "id_token" not in token:  # only that says who issued it, and for whom
            raise ValueError("The provider sent no ID token.")
        claims = dict(token["userinfo"])
        if self.groups_claim not in claims and "userinfo_endpoint" in client.server_metadata:
            claims = dict(client.userinfo(token=token)) | claims
        return claims

    def role_of(self, claims: Mapping[str, Any]) -> Role | None:
        said = claims.get(self.groups_claim, [])
        groups = set(map(str, said if isinstance(said, list) else [said]))
        return next((role for role in ROLES if self.groups[role] & groups), None)

    def _client(self) -> Any:
        """A new one each time, so that a provider that is down is noticed before anyone is sent there."""
        from authlib.integrations.django_client import OAuth  # most sites and processes never need it

        return OAuth().register(
            "provider",
            client_id=self.client_id,
            client_secret=self.client_secret,
            server_metadata_url=f"{self.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": self.scopes, "code_challenge_method": "S256", "default_timeout": TIMEOUT},
        )


def configured_provider() -> Provider | None:
    """From the COILWATCH_OIDC_ variables, if any is set."""
    if not (given := {name: value.strip() for name, value in settings.OIDC.items() if value.strip()}):
        return None
    chosen = _DEFAULTS | given
    groups = {role: {name.strip() for name in chosen[f"{role.upper()}S"].split(",")} - {""} for role in ROLES}
    issuer = urlsplit(chosen.get("ISSUER", ""))
    faults = [
        *(f"{name} is not a setting" for name in given if name not in (*_REQUIRED, *_DEFAULTS)),
        *(f"{name} is missing" for name in _REQUIRED if name not in given),
    ]
    if issuer.scheme != "https" and issuer.hostname not in ("localhost", "127.0.0.1", "::1"):
        faults.append("ISSUER must start with https://")
    if not any(groups.values()):
        faults.append("ADMINS, _ENGINEERS, _DISPATCHERS or _VIEWERS must name a group")
    if "openid" not in chosen["SCOPES"].split():
        faults.append("SCOPES must include openid")
    if not re.fullmatch(r"\d{1,3}(\.\d+)?", chosen["DAYS"]) or not float(chosen["DAYS"]):
        faults.append("DAYS must be a number above 0 and under 1000")
    if faults:
        raise ImproperlyConfigured(f"COILWATCH_OIDC_{faults[0]}.")
    texts = {name.lower(): chosen[name] for name in (*_REQUIRED, "NAME", "SCOPES", "GROUPS_CLAIM")}
    return Provider(**texts, groups=groups, lasts=timedelta(days=float(chosen["DAYS"])))


def person_admit(claims: Mapping[str, Any], role: Role | None) -> User:
    """Their account, made if need be. Found by issuer and subject alone: anyone can claim a name or an address."""
    identity = f"{claims['iss']} {claims['sub']}"
    with transaction.atomic():
        user = User.objects.select_for_update().filter(identity=identity).first()
        if user and not role:
            user.sign_in_epoch += 1
            user.save()
            audit("the provider", "signed out everywhere", user, cause="in no group that has a role")
        elif role and (not user or user.role != role):
            user = user or _new_person(identity, claims)
            user.role = role
            user.save()
            audit("the provider", "set person", user, role=role, email=user.email, identity=identity)
    if not (user and role):
        raise NotAdmitted("You are in no group that may use Coilwatch. Ask your administrator.")
    if not user.is_active:
        raise NotAdmitted("Your account here is disabled. Ask your administrator.")
    return user


def _new_person(identity: str, claims: Mapping[str, Any]) -> User:
    said = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    name = re.sub(r"[^\w.@+-]", "_", User.normalize_username(str(said)))[:140]
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    user = User(identity=identity, username=next(one for one in names if not User.named(one).exists()))
    user.set_unusable_password()
    email = str(claims.get("email", ""))
    if claims.get("email_verified") not in (False, "false") and re.fullmatch(r"[^\s@]{1,64}@[\w.-]{1,189}", email):
        user.email = email
    return user
