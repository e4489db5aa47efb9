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
