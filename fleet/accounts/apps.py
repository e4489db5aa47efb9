from typing import Any

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class AccountsConfig(AppConfig):
    name = "fleet.accounts"

    def ready(self) -> None:
        from fleet.accounts.oidc import configured_provider  # models cannot be imported while the apps load

        configured_provider()  # a mistake in its settings stops the start, and not the sign-in page
        user_logged_in.connect(_audit_sign_in)


def _audit_sign_in(request: Any, user: Any, **_: Any) -> None:
    from fleet.accounts.audit import audit

    audit(user, "signed in", user, address=request.META.get("REMOTE_ADDR"))
