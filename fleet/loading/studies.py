"""Studies of one unit, for its page and for the API."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.core.exceptions import ValidationError
from django.utils import timezone

from diagnostics.load import HIGHEST_LOAD
from diagnostics.thermal.study import Reached, Scenario, Shed, Study, soonest, study
from fleet.assets.models import Transformer
from fleet.loading.subjects import Subject, subject_of

LONGEST_HOURS, USUAL_HOURS = 168, 24
AMBIENT_RANGE = (-60, 60)


@dataclass(frozen=True)
class Result:
    subject: Subject
    study: Study
    time: datetime  # at which it starts
    hours: float

    @property
    def doubts(self) -> list[str]:
        """Why its starting point may be wrong, and whatever else its page shows no banner for."""
        shown = [restricted.text for restricted in self.subject.condition.binding]
        return [reason for reason in self.withheld if reason not in shown]

    @cached_property
    def withheld(self) -> list[str]:
        """Why the unit should take no more than its present load, whatever its temperatures allow."""
        known, now = self.subject.known, self.subject.now
        return [*known.restrictions, *known.doubts, *(now.doubts if now else [])]

    @property
    def first(self) -> Reached | None:
        """The first emergency limit, a restriction included."""
        return soonest(self.study.limits, "emergency")

    @property
    def shed(self) -> list[tuple[Shed, float | None]]:
        """Each with its amount in MVA, the emergency level's first."""
        rating = self.subject.unit.rated_mva
        return [(one, rating and rating * one.amount) for one in reversed(self.study.shed)]


def per_unit(transformer: Transformer, mva: float) -> float:
    if not transformer.rated_mva:
        raise ValidationError("This unit's rating in MVA is not known. Enter it, or give the load in per unit.")
    return mva / transformer.rated_mva


def hours_for(minutes: Sequence[float]) -> float:
    """How long to follow a profile, if nobody says: a day, or until an hour after its last row."""
    if minutes[-1] >= 60 * LONGEST_HOURS:
        raise ValidationError(f"The profile runs for over {LONGEST_HOURS} hours. Check the unit of its times.")
    return min(max(USUAL_HOURS, minutes[-1] / 60 + 1), LONGEST_HOURS)


def study_run(transformer: Transformer, scenario: Scenario) -> Result:
    if (highest := max(scenario.load or [0]) + scenario.extra) > HIGHEST_LOAD:
        raise ValidationError(
            f"That is {highest:.4g} times the unit's rating, and a study goes up to {HIGHEST_LOAD:g}. "
            "Check whether the load is in per unit, per cent or MVA."
        )
    if scenario.ambient and not all(AMBIENT_RANGE[0] <= one <= AMBIENT_RANGE[1] for one in scenario.ambient):
        raise ValidationError("Give each ambient in °C, from {} to {}.".format(*AMBIENT_RANGE))
    subject = subject_of(transformer)
    if not (scenario.load or (subject.now and not subject.now.stale and subject.now.load is not None)):
        raise ValidationError("Its present load is not known, so it cannot be forecast. Give a load or a profile.")
    return Result(subject, study(subject.unit, subject.now, subject.known, scenario), timezone.now(), scenario.hours)
