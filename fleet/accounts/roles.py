"""Who may do what. People and tokens each have one role."""

from typing import Literal, TypeAlias

from django.db import models

Right: TypeAlias = Literal["view", "respond", "send", "edit", "administer"]


class Role(models.TextChoices):
    VIEWER = "viewer"
    DISPATCHER = "dispatcher"
    ENGINEER = "engineer"
    ADMIN = "admin"
    INGEST = "ingest"


RIGHTS: dict[str, frozenset[Right]] = {
    Role.VIEWER: frozenset({"view"}),
    Role.DISPATCHER: frozenset({"view", "respond"}),
    Role.ENGINEER: frozenset({"view", "respond", "send", "edit"}),
    Role.ADMIN: frozenset({"view", "respond", "send", "edit", "administer"}),
    Role.INGEST: frozenset({"send"}),
}


def can(actor: object, right: Right) -> bool:
    """Whether a person or a token has the right. A visitor who has not signed in has no role, and so none."""
    return right in RIGHTS.get(getattr(actor, "role", ""), ())
