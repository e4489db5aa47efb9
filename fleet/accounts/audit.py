"""The lasting record of who changed what."""

from typing import Any

from fleet.accounts.models import AuditEntry

COMMAND_LINE = "command line"


def audit(actor: object, action: str, subject: object, **details: Any) -> None:
    AuditEntry.objects.create(actor=str(actor), action=action, subject=str(subject), details=details)
