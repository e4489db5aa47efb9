"""Changes to people's accounts, each audited."""

import secrets

from axes.utils import reset
from django.core.exceptions import ValidationError
from django.db import transaction

from fleet.accounts.audit import audit
from fleet.accounts.models import User


@transaction.atomic
def password_generate(*, user: User, actor: object) -> str:
    """Give a new or existing person a random password, and return it."""
    if user.identity:  # or they would keep a way in after the provider had shut them out
        raise ValidationError(f"{user} signs in through the provider, and can have no password. Use another name.")
    password = secrets.token_urlsafe(12)
    user.set_password(password)
    user.full_clean()
    user.save()
    password_changed(user=user, actor=actor, action="generated a password")
    return password


def password_changed(*, user: User, actor: object, action: str) -> None:
    """Guesses at the old password no longer lock them out."""
    reset(username=user.username)
    audit(actor, action, user, role=user.role)


@transaction.atomic
def person_save(*, user: User, actor: object) -> None:
    """Store a validated person. A new one cannot sign in until they have a password."""
    if stored := User.objects.select_for_update().filter(id=user.id).first():
        user.sign_in_epoch = stored.sign_in_epoch + (stored.is_active != user.is_active)
    user.save()
    audit(actor, "set person", user, role=user.role, email=user.email, may_sign_in=user.is_active)
