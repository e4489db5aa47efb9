"""A through-fault against the withstand curves of IEEE C57.109, which are limits for one event, not for a lifetime."""

from dataclasses import dataclass

import numpy as np

from diagnostics.waveform.nameplate import Nameplate

# C57.109 as public protection software has it; the standard itself was not read. Currents are in multiples of rated.
_THERMAL = np.log([(2, 1800), (3, 300), (4.75, 60), (6.3, 30), (11.3, 10), (25, 2), (40, 1250 / 40**2)]).T  # and s
_FULL_FAULT_SECONDS = 2.0  # the mechanical curve is I²t = 2 s at the highest current
# Up to each three-phase rating in MVA (categories I to IV), the share of that current above which it applies.
_MECHANICAL_FROM = {0.5: np.inf, 5: 0.7, np.inf: 0.5}
# The least impedance up to each rating, after IEC 60076-5 Table 1; from memory, unverified.
_LEAST_IMPEDANCE = {0.63: 0.04, 1.25: 0.05, 2.5: 0.06, 6.3: 0.07, 25: 0.08, 40: 0.1, 63: 0.11, np.inf: 0.125}
# Our own choices.
_USUAL_OVER_LEAST = 1.3  # for the impedance of a usual unit with the system behind it
_WITH_SYSTEM = 1.1  # over the nameplate's impedance, for the system behind it
_SEVERE_CURRENT = 0.7  # of the highest, which gives half the force that the windings were built for
_SEVERE_SHARE = 0.5  # of the time that the curve allows


@dataclass(frozen=True)
class Withstand:
    multiple: float  # of the rated current, symmetrical
    of_highest: float  # the share of the current of a bolted fault at the terminals
    allowed: float  # s at this current
    share: float  # of that time

    @property
    def is_severe(self) -> bool:
        """Whether the windings may have moved, so that tests are due."""
        return self.of_highest >= _SEVERE_CURRENT or self.share >= _SEVERE_SHARE


def _for_rating(table: dict[float, float], mva: float) -> float:
    return next(value for limit, value in table.items() if mva <= limit)


def highest_multiple(nameplate: Nameplate) -> float:
    """The symmetrical current of a bolted fault at the terminals, over the rated one.

    Without the nameplate's impedance, it is that of a usual unit of this size.
    """
    if nameplate.impedance:
        return 100 / (_WITH_SYSTEM * nameplate.impedance)
    return 1 / (_USUAL_OVER_LEAST * _for_rating(_LEAST_IMPEDANCE, nameplate.rated_mva or 0))


def judge(nameplate: Nameplate, multiple: float, seconds: float) -> Withstand | None:
    """`multiple` of the rated current for `seconds`. None without a rating, or below twice it, where no curve runs."""
    if not nameplate.rated_mva or multiple < np.exp(_THERMAL[0, 0]):
        return None
    highest = max(highest_multiple(nameplate), multiple)
    allowed = float(np.exp(np.interp(np.log(multiple), *_THERMAL)))
    if multiple > _for_rating(_MECHANICAL_FROM, nameplate.rated_mva) * highest:
        allowed = min(allowed, _FULL_FAULT_SECONDS * (highest / multiple) ** 2)
    return Withstand(multiple, multiple / highest, allowed, seconds / allowed)
