"""When a unit's oil is next to be sampled, from its criticality and what has been found."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from diagnostics.findings import Severity
from diagnostics.gas.assessment import CONFIRM_DAYS, RESAMPLE_DAYS

# IEEE C57.104-2019 and IEC 60599 leave intervals to the owner, so these are assumed. Yearly is the usual practice.
ROUTINE = {1: timedelta(730), 2: timedelta(365), 3: timedelta(274), 4: timedelta(183)}  # by criticality
WATCHED = {"info": timedelta(90), "warning": timedelta(90), "critical": timedelta(30)}
FIRST_WITHIN = timedelta(30)  # of entering the register
GRACE = timedelta(60)  # for a late round and the laboratory, before the last sample stops speaking for the unit

_WITHIN = RESAMPLE_DAYS | {"info": CONFIRM_DAYS}
_ASKS = re.compile(r"(?<!one )\b(re)?sampled?\b|dissolved gases", re.IGNORECASE)


class Trouble(NamedTuple):
    """What the schedule needs of a concern about the transformer."""

    title: str
    severity: Severity
    action: str
    raised: date
    due: date | None = None  # of its action
    tested: date | None = None  # of the report that it rests on
    is_gas: bool = False


class Sample(NamedTuple):
    """One reason to take a sample, and by when."""

    due: date
    reason: str


def samples_due(criticality: int, registered: date, last: date | None, troubles: Iterable[Trouble]) -> list[Sample]:
    """The earliest first. `last` is the day of the main tank's newest gas sample."""
    routine = (
        Sample(last + ROUTINE[criticality], "Routine") if last else Sample(registered + FIRST_WITHIN, "First sample")
    )
    return sorted([routine, *filter(None, (_called_for(trouble, last) for trouble in troubles))])


def _called_for(trouble: Trouble, last: date | None) -> Sample | None:
    """The advice itself is read, so that the schedule cannot leave out a sample that people were told to take."""
    asks, within = _asks_for_a_sample(trouble.action), timedelta(_WITHIN[trouble.severity])
    if trouble.due and (asks or trouble.is_gas):
        return Sample(trouble.due, trouble.title)
    if asks and (trouble.tested or not last or last < trouble.raised):
        return Sample((trouble.tested or trouble.raised) + within, trouble.title)
    if trouble.severity != "info" or (trouble.is_gas and not trouble.tested):
        return Sample(max(trouble.raised, last or date.min) + WATCHED[trouble.severity], trouble.title)
    return None


@lru_cache(1024)
def _asks_for_a_sample(action: str) -> bool:
    return bool(_ASKS.search(action))
