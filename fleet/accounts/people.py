import secrets

from django.db import transaction

from fleet.accounts.audit import audit
from fleet.accounts.models import User


@transaction.atomic
def password_generate(*, user: User, actor: object) -> str:
    """Give a new or existing person a random password, and return it."""
    password = secrets.token_urlsafe(12)
    user.set_password(password)
    user.full_clean()
    user.save()
    audit(actor, "generated a password", user, role=user.role)
    return password


@transaction.atomic
def person_save(*, user: User, actor: object) -> None:
    """Store a validated person. A new one cannot sign in until they have a password."""
    user.save()
    audit(actor, "set person", user, role=user.role, email=user.email, may_sign_in=user.is_active)
