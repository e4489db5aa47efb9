from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from fleet.accounts.roles import Role


class User(AbstractUser):
    role = models.CharField(
        max_length=12, choices=[choice for choice in Role.choices if choice[0] != Role.INGEST], default=Role.VIEWER
    )
    identity = models.TextField(  # noqa: DJ001
        null=True, unique=True, editable=False, help_text="The issuer and subject, if a provider signs them in."
    )
    sign_in_epoch = models.PositiveIntegerField(
        default=0, db_default=0, editable=False, help_text="Raising it ends all their sign-ins."
    )

    class Meta:
        ordering = ["username"]

    @classmethod
    def named(cls, name: str) -> models.QuerySet["User"]:
        return cls.objects.filter(username__iexact=name)

    def clean(self) -> None:
        """Names that an earlier release stored may differ in case alone, and stay valid."""
        super().clean()
        namesakes = User.named(self.username)
        if (other := namesakes.first()) and not namesakes.filter(username=self.username).exists() and other != self:
            raise ValidationError({"username": f"{other} exists, and differs from this only in letter case."})

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}{self.sign_in_epoch or ''}"


class Token(models.Model):
    """An API caller. Only a hash of the secret is kept. In a request it stands where a person would."""

    name = models.CharField(max_length=100, help_text="What uses it, such as the gateway's name.")
    role = models.CharField(max_length=12, choices=Role.choices)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    expires = models.DateTimeField(null=True, blank=True)
    revoked = models.DateTimeField(null=True, blank=True)

    is_authenticated = True

    def __str__(self) -> str:
        return f"{self.name} (token)"

    def clean(self) -> None:
        if not self.pk and self.expires and self.expires <= timezone.now():
            raise ValidationError({"expires": "This time has passed."})


class AuditEntry(models.Model):
    time = models.DateTimeField(db_default=Now())
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=60)
    subject = models.TextField()
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)


class Secret(models.Model):
    name = models.CharField(max_length=30, primary_key=True)
    value = models.TextField()
