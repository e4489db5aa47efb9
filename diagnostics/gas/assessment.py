"""What a compartment's laboratory samples show."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from diagnostics.findings import Severity
from diagnostics.gas.explanations import Explanation
from diagnostics.gas.growth import Rise
from diagnostics.gas.ieee import Exceedance
from diagnostics.gas.methods import METHODS
from diagnostics.gas.sample import GasSample
from diagnostics.gas.verdict import MODEL
from diagnostics.series import DAY, to_datetime

# Days to the next sample. The standards leave these to the owner.
RESAMPLE_DAYS: dict[Severity, int] = {"info": 90, "warning": 7, "critical": 1}
CONFIRM_DAYS = 30  # where one sample has shown something new


@dataclass(frozen=True)
class Assessment:
    status: int | None = None  # IEEE C57.104-2019; None for a tap changer, and when the sample is not judged
    not_judged: str = ""
    reasons: list[str] = field(default_factory=list)
    exceeded: list[Exceedance] = field(default_factory=list)
    rates: dict[str, float] = field(default_factory=dict)  # ppm a year
    concern: bool = False  # the gases show a fault, even if too few were measured to name it
    fault: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)  # given that there is a fault
    fault_probability: float | None = None
    methods: dict[str, str | None] = field(default_factory=lambda: dict.fromkeys(METHODS))
    three_ratio_code: str | None = None
    discharge: bool | None = None  # by the three-ratio code, or triangle 3 in other fluids; None where it cannot be had
    overheating: bool | None = None
    severity: Severity | None = None
    notes: list[str] = field(default_factory=list)
    summary: str = ""
    action: str = ""
    model: str = MODEL
    component: str = "main_tank"
    explanation: Explanation | None = None
    rises: list[Rise] = field(default_factory=list)  # beyond what laboratories' scatter explains
    treated: bool = False  # this sample is of oil that was evidently treated, with no treatment on record
    due: str | None = None  # the ISO date for the next sample, where routine sampling will not do

    def as_json(self) -> dict[str, Any]:
        """As plain values, for the API and `diagnose reports`."""
        return msgspec.to_builtins(self)


def due_date(sample: GasSample, severity: Severity | None, to_confirm: bool = False) -> str | None:
    """When the sample after this one is due, as an ISO date."""
    if sample.time is None or severity is None:
        return None
    days = min(RESAMPLE_DAYS[severity], CONFIRM_DAYS) if to_confirm else RESAMPLE_DAYS[severity]
    return to_datetime(sample.time + days * DAY).date().isoformat()
