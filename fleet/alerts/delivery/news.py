"""What one message has to say, whichever way it goes."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings

from fleet.alerts.evidence import Evidence
from fleet.alerts.models import CRITICAL, Delivery
from fleet.findings.condition import conditions_of


class News:
    def __init__(self, deliveries: Sequence[Delivery]) -> None:
        self.alerts = sorted(
            {row.alert for row in deliveries if row.alert},
            key=lambda alert: (alert.severity != CRITICAL, not alert.active, alert.id),
        )
        self.withdrawn = deliveries[0].purpose == Delivery.Purpose.WITHDRAWAL
        self.escalated = any(row.purpose == Delivery.Purpose.ESCALATION for row in deliveries)
        self.heading = " ".join((deliveries[0].subject or self._heading()).split())  # names may hold line breaks

    def context(self, in_full: int, most: int) -> dict[str, Any]:
        """The first few alerts with their evidence, and up to `most` with their unit's condition."""
        listed = self.alerts[in_full:most]
        conditions = conditions_of({alert.transformer_id for alert in listed if alert.transformer_id})
        return {
            "heading": self.heading,
            "escalated": self.escalated,
            "withdrawn": self.withdrawn,
            "count": len(self.alerts),
            "in_full": [Evidence(alert) for alert in self.alerts[:in_full]],
            "listed": [(alert, conditions.get(alert.transformer_id or 0)) for alert in listed],
            "unlisted": len(self.alerts[most:]),
            "site": settings.SITE_URL,
        }

    def _heading(self) -> str:
        if not (alerts := self.alerts):
            return "Test message"
        first, prefix = alerts[0], "Still unacknowledged. " if self.escalated else ""
        if self.withdrawn:
            return f"Withdrawn: {first.subject}. {first.title}" + f", and {len(alerts) - 1} more" * (len(alerts) > 1)
        where = f"{first.subject} at {first.place}" if first.transformer and first.place else first.subject
        if len(alerts) == 1:
            return f"{prefix}{first.severity.capitalize()}: {where}. {first.title}"
        critical = sum(alert.severity == CRITICAL for alert in alerts)
        others = len({(alert.transformer_id, alert.substation_id) for alert in alerts}) - 1
        count = f"{len(alerts)} alerts, {critical} critical" if critical else f"{len(alerts)} warnings"
        return f"{prefix}{count}: {where}" + (f" and {others} more" if others else "")
