import secrets

from fleet.accounts.models import Secret


def secret_key() -> str:
    """The key that signs sessions, made at its first use."""
    return Secret.objects.get_or_create(name="secret_key", defaults={"value": secrets.token_urlsafe(50)})[0].value
