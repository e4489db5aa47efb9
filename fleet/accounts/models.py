from django.contrib.auth.models import AbstractUser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models.functions import Now

from fleet.accounts.roles import Role


class User(AbstractUser):
    role = models.CharField(
        max_length=12, choices=[choice for choice in Role.choices if choice[0] != Role.INGEST], default=Role.VIEWER
    )

    class Meta:
        ordering = ["username"]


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


class AuditEntry(models.Model):
    time = models.DateTimeField(db_default=Now())
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=60)
    subject = models.TextField()
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)


class Secret(models.Model):
    name = models.CharField(max_length=30, primary_key=True)
    value = models.TextField()
