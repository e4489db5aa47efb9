import hashlib
import secrets
from datetime import datetime

from django.db import transaction
from django.db.models.functions import Now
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
    return Token.objects.filter(digest=_digest(secret), revoked=None).exclude(expires__lte=Now()).first()
