import hashlib
import secrets
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from fleet.accounts.audit import audit
from fleet.accounts.models import Token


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


def token_for(secret: str) -> Token | None:
    """In SQL, since the ORM would take longer to write the query than a small request takes to store."""
    query = "SELECT * FROM accounts_token WHERE digest = %s AND revoked IS NULL AND coalesce(expires > now(), true)"
    return next(iter(Token.objects.raw(query, [_digest(secret)])), None)
