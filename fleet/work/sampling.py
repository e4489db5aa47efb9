"""The sampling round: which units' oil is due, the longest overdue first."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from fleet.assets.models import Transformer
from fleet.findings.sampling import Schedule, schedules_of

TOGETHER = timedelta(days=30)  # samples that fall due this soon after a visit are worth taking on it


@dataclass(frozen=True)
class Visit:
    transformer: Transformer
    schedule: Schedule

    @property
    def days_overdue(self) -> int:
        return max(0, (timezone.localdate() - self.schedule.due).days)

    @property
    def reason(self) -> str:
        until = max(self.schedule.due, timezone.localdate()) + TOGETHER
        return "; ".join(dict.fromkeys(sample.reason for sample in self.schedule.samples if sample.due <= until))


def due_by(transformers: QuerySet[Transformer], day: date = date.max) -> list[tuple[int, Schedule]]:
    due = [entry for entry in schedules_of(transformers).items() if entry[1].due <= day]
    return sorted(due, key=lambda entry: (entry[1].due, entry[0]))


def visits(entries: Sequence[tuple[int, Schedule]]) -> list[Visit]:
    """The part of `due_by` that is to be shown, with its transformers."""
    shown = ("code", "name", "criticality", "simulated", "serial_number", "fluid", "substation__name")
    units = Transformer.objects.select_related("substation").only(*shown).in_bulk([unit for unit, _ in entries])
    return [Visit(units[unit], schedule) for unit, schedule in entries if unit in units]
