"""What is stale, not measured or not judged. Missing is never normal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from diagnostics.channels import describe
from diagnostics.gas.sample import FAULT_GASES
from diagnostics.series import DAY, HOUR

INSTRUMENTS_CURRENT = 3 * HOUR  # three missed readings of an hourly feed, and about an oil time constant
MONITOR_CURRENT = 26 * HOUR  # a gas monitor that samples once a day is not yet late
TESTS_CURRENT = 3 * 365 * DAY  # the longest usual interval between routine oil samples
INSTRUMENT_GROUPS = ("temperature", "load", "current", "power")


class Coverage(NamedTuple):
    """How well a unit is watched, in facts that are cheap to have for a whole fleet."""

    oil: bool = True
    sends: bool = False  # it has readings
    stale: bool = False  # the newest is no longer current
    interrupted: bool = False  # a finding says that its feed is silent or frozen
    misdated: bool = False  # its sender's clock is wrong
    failed: bool = False
    analysing: bool = False
    checked: bool = False  # a method applies to its channels
    learning: bool = False
    tested: bool = False  # it has a report that is current and not rejected
    assessed: bool = False  # some test result has been judged
    sampled: bool = False  # a current report holds the main tank's fault gases
    lapsed: bool = False  # it sends no readings, and its routine sample is long overdue
    unjudged: bool = False  # it has gas results that no method covers


@dataclass(frozen=True)
class Gap:
    key: str
    text: str
    advice: str = ""
    label: str = ""  # of the unit's status; a gap with one keeps the unit from being called normal


FAILED = Gap(
    "failed",
    "The analysis of this unit failed.",
    "Limits are still checked, and the analysis will be tried again. Tell your administrator if this lasts.",
    "Not analysed",
)
SILENT = Gap("silent", "Its readings have stopped.", "Check its data link, and watch it by other means.", "Silent")
MISDATED = Gap(
    "misdated", "Its readings are wrongly dated, so only limits are checked.", "Set its sender's clock.", "Wrong clock"
)
NO_DATA = Gap("no_data", "Nothing recent is known of its condition.", "Send readings, or enter a report.", "No data")
ANALYSING = Gap("analysing", "Its newest data are still to be analysed.", "Limits are already checked.", "Analysing")
OLD = Gap(
    "old",
    "Its readings have ended, so nothing says how it is now.",
    "Send newer readings, or watch it by other means.",
    "Old data",
)
UNASSESSED = Gap(
    "unassessed",
    "No result in its test reports has been judged, and it sends no readings.",
    "Its fault ranking names the most telling test.",
    "Not assessed",
)
UNJUDGED = Gap(
    "gases_not_judged", "Some of its gas results are not judged.", "Have a specialist read them.", "Partly assessed"
)
UNSAMPLED = Gap(
    "gases_not_measured",
    "Its dissolved gases have not been measured in three years, so a fault inside could go unseen.",
    "Have an oil sample analysed.",
    "Partly assessed",
)
OVERDUE = Gap(
    "sample_overdue",
    "Its oil sample is overdue, so a fault inside could go unseen.",
    "Have an oil sample analysed.",
    "Sample overdue",
)
UNCHECKED = Gap(
    "unchecked", "No diagnosis applies to what it sends.", "Send a temperature or dissolved gases.", "Limits only"
)
LEARNING = Gap(
    "learning",
    "Still learning how this unit normally behaves.",
    "Until then it is checked against its limits and against physics, and a small fault could go unseen.",
    "Learning",
)


@lru_cache(4096)
def blinding_gaps(known: Coverage) -> tuple[Gap, ...]:
    """Those that keep a unit from being called normal, the widest first."""
    reports_only = known.tested and not known.sends
    applies = {
        FAILED: known.failed,
        SILENT: known.interrupted,
        MISDATED: known.misdated,
        NO_DATA: not (known.sends or known.tested),
        ANALYSING: known.analysing and (known.sends or known.tested),
        OLD: known.stale,
        UNASSESSED: reports_only and not known.assessed,
        UNJUDGED: known.unjudged,
        UNSAMPLED: reports_only and known.oil and not known.sampled,
        OVERDUE: reports_only and known.oil and known.sampled and known.lapsed,
        UNCHECKED: known.sends and not (known.checked or known.analysing),
        LEARNING: known.sends and known.checked and known.learning,
    }
    return tuple(gap for gap, found in applies.items() if found)


def lesser_gaps(known: Coverage, latest: Mapping[str, int], blind_spots: Sequence[str], now: int) -> list[Gap]:
    """What else cannot be seen. `latest` has the time of each channel's newest reading."""
    gaps = []
    stale = [describe(name).label for name, time in latest.items() if now - time > _current_for(name)]
    if stale and not known.stale:
        gaps.append(Gap("stale_channels", f"No longer current: {', '.join(stale)}."))
    monitored = any(now - latest[gas] <= TESTS_CURRENT for gas in FAULT_GASES if gas in latest)
    if known.oil and known.sends and not (known.sampled or monitored):
        gaps.append(Gap(UNSAMPLED.key, UNSAMPLED.text))
    if known.tested and not known.sends:
        gaps.append(Gap("no_readings", "It sends no readings, so nothing is known of it between tests."))
    return gaps + [Gap("blind_spot", text) for text in blind_spots]


def _current_for(channel: str) -> float:
    """Contacts and tap positions are often sent only when they change."""
    group = describe(channel).group
    return INSTRUMENTS_CURRENT if group in INSTRUMENT_GROUPS else MONITOR_CURRENT if group == "gas" else float("inf")
