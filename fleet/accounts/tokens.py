import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from fleet.accounts.audit import audit
from fleet.accounts.models import Token
from fleet.changes.sql import fetch


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def token_create(*, name: str, role: str, expires: datetime | None = None, actor: object) -> str:
    """Returns the secret, which cannot be shown again."""
    secret = f"cw_{secrets.token_urlsafe(32)}"
    token = Token(name=name, role=role, expires=expires, digest=_digest(secret))
    token.full_clean()
    token.save()
    audit(actor, "created token", name, role=role, expires=expires)
    return secret


@transaction.atomic
def token_revoke(*, token: Token, actor: object) -> None:
    token.revoked = token.revoked or timezone.now()
    token.save()
    audit(actor, "revoked token", token.name)


def tokens_for(given: Iterable[str]) -> dict[str, Token]:
    """Those in force, by their secrets. In SQL, since the ORM would take longer than a small request takes to store."""
    by_digest = {_digest(secret): secret for secret in given}
    rows = fetch(
        """SELECT digest, id, name, role FROM accounts_token
        WHERE digest = ANY(%b::text[]) AND revoked IS NULL AND coalesce(expires > now(), true)""",
        list(by_digest),
        prepare=True,
    )
    return {by_digest[digest]: Token.from_db("default", ["id", "name", "role"], row) for digest, *row in rows}
