"""How far a real unit's constants may lie from the loading guide's.

The spreads are assumed. At CAUTION standard deviations they reach the least favourable constants that IEC 60076-7
gives for any cooling type, and the 60 K top-oil rise that IEC 60076-2 allows.
"""

from typing import NamedTuple

from diagnostics.thermal.fitted.equations import Parameters, guide
from diagnostics.unit import Unit

CAUTION = 2.0  # standard deviations between the best estimate and the cautious one
DIRECTED_OVERSHOOT = 0.3  # over the guide's k21 at most, where pumps direct the oil through the winding
QUICKER_WINDING = 0.2  # the share by which a measured time constant may shorten in the hot, thin oil of an overload
USUAL_GRADIENT = 26  # K. The guide's examples go lower for some cooling types, but nothing binds a maker to that.
DRY_BULK_SHARE = 0.35  # of a dry type's rise that comes slowly, from its core and enclosure


class Prior(NamedTuple):
    spread: float  # a standard deviation
    lowest: float
    highest: float
    relative: bool = False  # the spread is that of its logarithm
    lean: float = 0  # how far above the guide's a typical unit's lies, where no sensor tells it


# Those that the top oil alone can tell.
BULK = ("rise", "x", "loss_ratio", "bulk_minutes", "quickening", "offset", "bend", "fan_gain", "fan_lag")
# Fans that have not been seen at work explain only as much as the unit runs hotter than its nameplate's rise.
FAN_GAIN = 1.35
LATE_START = {"oil": 2.0, "dry": 15.0}  # K by which a thermostat may lag a quick rise, in the cautious estimate
FANS = {"fan_gain": Prior(0.13, 1, 3, True), "fan_lag": Prior(0.4, 0, 1.2)}


def priors(unit: Unit, has_oil: bool = False, has_winding: bool = False) -> tuple[Parameters, dict[str, Prior]]:
    """The likeliest constants before any reading is seen, and the spread of each that is uncertain.

    Constants that a sensor will tell are given more room.
    """
    usual = guide(unit)
    if unit.kind == "oil":
        steeper = 0 if unit.hot_spot_rise or has_winding else max(USUAL_GRADIENT - usual.gradient, 0) / 2
        spreads = {
            "rise": Prior(0.05 if unit.top_oil_rise else 0.072, 3, 400, True),
            "x": _up_to(1, usual.x, 0.8, 1.2),
            "loss_ratio": Prior(0.1 if unit.loss_ratio else 0.3, 0.05, 2000, True),
            "copper": Prior(0.01, 0, 0, lean=1),
            "bulk_minutes": Prior(0.3, 15, 900, True),
            "gradient": Prior(0.06 if unit.hot_spot_rise else 0.072, 0.5, 400, True, steeper),
            "y": _up_to(2, usual.y, 1, 2.4),
            "winding_minutes": Prior(0.14, 2, 90, True),
            "overshoot": _up_to(2 if usual.y < 2 else usual.overshoot + DIRECTED_OVERSHOOT, usual.overshoot, 1, 3),
        }
    else:
        spreads = {
            "gradient": Prior(0.02, 0.5, 600, True),
            "y": _up_to(2, usual.y, 1.3, 2.4),
            "winding_minutes": Prior(0.1, 5, 300, True),
        }
    if not (has_oil or has_winding):
        return usual, spreads
    spreads |= {"offset": Prior(2, -30, 60), "bend": Prior(0.085, 0, 0.2)}
    if unit.kind == "oil":
        spreads["rise"] = spreads["rise"]._replace(spread=0.04 if unit.top_oil_rise else 0.08)
        usual = usual._replace(x=usual.x + spreads["x"].lean)
        spreads |= {"x": Prior(0.07, 0.8, 1.2), "quickening": Prior(0.15, 0, 0.6)}
        if has_winding:
            spreads |= {"gradient_offset": Prior(1.5, -20, 20), "overshoot": Prior(0.4, 1, 3), "y": Prior(0.3, 1, 2.4)}
            spreads["winding_minutes"] = Prior(0.35, 2, 90, True)
    else:
        rise = usual.gradient * DRY_BULK_SHARE
        usual = usual._replace(rise=rise, gradient=usual.gradient - rise, loss_ratio=0.7, bulk_minutes=200)
        usual = usual._replace(x=0.9, y=max(usual.y, 1.8), winding_minutes=60, idle_share=0)
        spreads |= {
            "rise": Prior(0.3, 1, 400, True),
            "loss_ratio": Prior(0.5, 0.3, 20, True),
            "bulk_minutes": Prior(0.4, 30, 480, True),
            "gradient": Prior(0.3, 5, 600, True),
            "y": Prior(0.15, 1.5, 2.4),
            "winding_minutes": Prior(0.5, 20, 300, True),
        }
    return usual, spreads


def _up_to(worst: float, usual: float, lowest: float, highest: float) -> Prior:
    """For a constant that may lie anywhere from the guide's figure to the worst, and a little beyond."""
    return Prior(max((worst - usual) / 3.3, 0.02 * worst), lowest, highest, lean=(worst - usual) / 2)
