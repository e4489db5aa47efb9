"""Every limit on one unit's loading, in one form: the guide's, its parts' ratings, its paper's and its owner's."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from diagnostics.thermal.ratings import emergency_limits, limits
from diagnostics.unit import Unit

Quantity: TypeAlias = Literal["hot_spot", "top_oil", "winding", "load", "winding_load"]
Level: TypeAlias = Literal["normal", "emergency"]

LEVELS: tuple[Level, ...] = ("normal", "emergency")
SHORT_TIME = 30  # minutes for which IEC 60076-7 allows more than the current of long-time loading


class Bound(NamedTuple):
    """`winding` is a dry type's hottest sensor, and `winding_load` the load of the winding nearest its own rating."""

    quantity: Quantity
    level: Level
    value: float  # °C or p.u.
    name: str  # what sets it, in a few words
    grace: float = 0  # minutes for which it may be passed

    @property
    def is_load(self) -> bool:
        return self.quantity in ("load", "winding_load")


def bounds_of(unit: Unit, others: Iterable[Bound] = ()) -> list[Bound]:
    """The loading guide's and the nameplate's, with those `others` that are stricter than the guide's."""
    normal, emergency = limits(unit), emergency_limits(unit)
    bounds = []
    for level, limit in zip(LEVELS, (normal, emergency), strict=True):
        bounds.append(Bound("hot_spot", level, limit.hot_spot, "hot spot"))
        if limit.top_oil is not None:
            bounds.append(Bound("top_oil", level, limit.top_oil, "top oil"))
    bounds += [Bound("load", "emergency", value, part) for part, value in normal.currents.items() if part != "current"]
    bounds += [
        Bound("winding_load", "normal", normal.currents["current"], "current"),
        Bound("winding_load", "emergency", normal.currents["current"], "long-time current", SHORT_TIME),
        Bound("winding_load", "emergency", emergency.currents["current"], "short-time current"),
    ]
    usual = {(bound.quantity, bound.level): bound.value for bound in bounds if not bound.is_load}
    return bounds + [one for one in others if one.value < usual.get((one.quantity, one.level), float("inf"))]


def binding(bounds: Iterable[Bound], level: Level) -> list[Bound]:
    """Those that loading at this level must keep. Normal loading keeps the emergency limits too."""
    return [bound for bound in bounds if level == "normal" or bound.level == level]
