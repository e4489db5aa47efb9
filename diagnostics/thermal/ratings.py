"""A unit's thermal constants and limits: from its nameplate where known, otherwise from the loading guides.

Oil: IEC 60076-7. Dry types: IEC 60076-11 and -12. The numbers follow other people's transcriptions of those
standards, not the printed text.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from diagnostics.unit import Unit


@dataclass(frozen=True)
class Constants:
    """The symbols of IEC 60076-7. Rises are in K at rated load and time constants in minutes."""

    x: float  # oil exponent
    y: float  # winding exponent
    k11: float
    k21: float
    k22: float
    oil_minutes: float
    winding_minutes: float
    top_oil_rise: float
    hot_spot_rise: float  # over top oil
    loss_ratio: float
    idle_share: float = 0.0  # of the hot-spot rise that is there with no load


# The rises are the guide's examples, each of which gives a hot spot of 98 °C at rated load and 20 °C.
OIL_CONSTANTS = {
    "distribution": Constants(0.8, 1.6, 1.0, 1.0, 2.0, 180, 4, 55, 23, 5),
    "ONAN": Constants(0.8, 1.3, 0.5, 2.0, 2.0, 210, 10, 52, 26, 6),
    "ONAF": Constants(0.8, 1.3, 0.5, 2.0, 2.0, 150, 7, 52, 26, 6),
    "OF": Constants(1.0, 1.3, 1.0, 1.3, 1.0, 90, 7, 56, 22, 6),
    "OD": Constants(1.0, 2.0, 1.0, 1.0, 1.0, 90, 7, 49, 29, 6),
}
DISTRIBUTION_MVA = 2.5
LARGE_MVA = 100


class DryClass(NamedTuple):
    winding_rise: float  # K, mean, at rated load
    rated_hot_spot: float  # °C at which insulation ages at the normal rate
    activation: float  # K, b in life = a·exp(b / T); a default that no source at hand confirms


# By the temperature of the insulation system: classes A, E, B, F, H, 200 and 220.
DRY_CLASSES = {
    105: DryClass(60, 95, 15900),
    120: DryClass(75, 110, 17212),
    130: DryClass(80, 120, 18115),
    155: DryClass(100, 145, 20475),
    180: DryClass(125, 170, 22979),
    200: DryClass(135, 190, 25086),
    220: DryClass(150, 210, 27285),
}
DEFAULT_INSULATION = 155  # class F, usual for cast resin
DRY_HOT_SPOT_FACTOR = 1.25  # hot-spot rise over mean winding rise
DRY_MINUTES = 30  # at the short end for dry windings, so that short overloads are not overrated
DRY_IDLE_SHARE = 0.4  # the core heats the coils: the EDP units stand 24 to 50 K above ambient at no load
DRY_EMERGENCY_MARGIN = 25  # K above the insulation system's temperature; a default that no source at hand confirms
# IEC 60076-14 gives solid insulation of these thermal classes, in ester or silicone, higher limits: K over the class
# for the hot spot, and °C for the top liquid. No source at hand confirms them.
HIGH_TEMPERATURE_CLASSES = (120, 130, 140)
HIGH_TEMPERATURE_NORMAL, HIGH_TEMPERATURE_EMERGENCY = (10, 120), (20, 130)
# The share of its rating that a unit keeps with no fans or pumps, as usual and at worst. Assumed: plates such as
# 24/32/40 MVA are common, and a forced-oil cooler does little by itself.
NATURAL_RATING = {"ONAF": (0.72, 0.6), "OF": (0.55, 0.3), "OD": (0.55, 0.3), "AF": (0.75, 0.66)}


@dataclass(frozen=True)
class Limits:
    hot_spot: float  # °C
    top_oil: float | None
    currents: dict[str, float]  # per unit, by the part that sets it


def dry_class(unit: Unit) -> DryClass:
    """The unit's class, or the next one down if its temperature lies between two."""
    system = unit.insulation_temp or DEFAULT_INSULATION
    return DRY_CLASSES[max((known for known in DRY_CLASSES if known <= system), default=min(DRY_CLASSES))]


def _oil_cooling(unit: Unit) -> str:
    """The rating belongs to the strongest stage of a code such as ONAN/ONAF. K and L stand for other fluids."""
    code = unit.cooling.upper().replace("K", "O").replace("L", "O")
    for stage in ("OD", "OF", "ONAF"):
        if stage in code:
            return stage
    return "distribution" if unit.rated_mva and unit.rated_mva <= DISTRIBUTION_MVA else "ONAN"


def has_fans(unit: Unit) -> bool:
    """Whether its cooling code names forced air, water or oil."""
    return "F" in unit.cooling.upper()


def natural_rating(unit: Unit) -> tuple[float, float]:
    """In p.u. with every fan and pump stopped: the usual figure, and the lowest. Unknown cooling may have fans."""
    if unit.cooling and not has_fans(unit):
        return 1.0, 1.0
    return NATURAL_RATING.get("AF" if unit.kind == "dry" else _oil_cooling(unit), NATURAL_RATING["ONAF"])


def constants(unit: Unit) -> Constants:
    """The loading guide's for its cooling type, with the heat run's figures where the nameplate has them."""
    if unit.kind == "dry":
        # The same equations with no oil: what they call top oil is then the surrounding air.
        rise = unit.hot_spot_rise or DRY_HOT_SPOT_FACTOR * dry_class(unit).winding_rise
        exponent = 2.0 if "AF" in unit.cooling.upper() else 1.6
        return Constants(1, exponent, 1, 1, 1, DRY_MINUTES, DRY_MINUTES, 0, rise, 1, DRY_IDLE_SHARE)
    usual = OIL_CONSTANTS[_oil_cooling(unit)]
    return replace(
        usual,
        top_oil_rise=unit.top_oil_rise or usual.top_oil_rise,
        hot_spot_rise=unit.hot_spot_rise or usual.hot_spot_rise,
        loss_ratio=unit.loss_ratio or usual.loss_ratio,
    )


def _maybe_large(unit: Unit) -> bool:
    return unit.kind == "oil" and (unit.rated_mva is None or unit.rated_mva > LARGE_MVA)


def _high_temperature_class(unit: Unit) -> int | None:
    is_allowed = unit.fluid != "mineral" and unit.insulation_temp in HIGH_TEMPERATURE_CLASSES
    return unit.insulation_temp if is_allowed else None


def limits(unit: Unit) -> Limits:
    """For normal cyclic loading, in °C and p.u."""
    ratings = {
        "bushing": unit.bushing_rating,
        "tap changer": unit.tap_changer_rating,
        "current": 1.3 if _maybe_large(unit) else 1.5,
    }
    currents = {part: rating for part, rating in ratings.items() if rating}
    if unit.kind == "dry":
        return Limits(unit.insulation_temp or DEFAULT_INSULATION, None, currents)
    if system := _high_temperature_class(unit):
        return Limits(system + HIGH_TEMPERATURE_NORMAL[0], HIGH_TEMPERATURE_NORMAL[1], currents)
    return Limits(120, 105, currents)


def emergency_limits(unit: Unit) -> Limits:
    """The temperatures of long-time emergency loading, above which bubbles can form, and the short-time current."""
    currents = {"current": 1.5 if _maybe_large(unit) else 1.8}
    if unit.kind == "dry":
        return Limits(limits(unit).hot_spot + DRY_EMERGENCY_MARGIN, None, currents)
    if system := _high_temperature_class(unit):
        return Limits(system + HIGH_TEMPERATURE_EMERGENCY[0], HIGH_TEMPERATURE_EMERGENCY[1], currents)
    return Limits(140, 115, currents)


def assumed_ratings(unit: Unit, fitted: bool = False, knows_winding: bool = False, fans: bool = True) -> list[str]:
    """What stands in for missing nameplate data, in words, less what a fitted model has learned instead."""
    used, oil = constants(unit), unit.kind == "oil"
    assumptions = [
        (not unit.cooling, f"Cooling is {'ONAN' if oil else 'AN'}"),
        (has_fans(unit) and fans, "All fans and pumps run when called for"),
        (oil and not unit.rated_mva, f"The current limit is that of a unit above {LARGE_MVA} MVA"),
        (oil and not (unit.top_oil_rise or fitted), f"Top oil rises {used.top_oil_rise:g} K at rated load"),
        (
            not (unit.hot_spot_rise or knows_winding),
            f"The hot spot is {used.hot_spot_rise:g} K above {'top oil' if oil else 'ambient'} at rated load",
        ),
        (oil and not (unit.loss_ratio or fitted), f"Load loss is {used.loss_ratio:g} times no-load loss"),
        (not oil and not unit.insulation_temp, f"Insulation is class F ({DEFAULT_INSULATION} °C)"),
        (
            oil and not fitted,
            f"Time constants are {used.oil_minutes:g} min for the oil and {used.winding_minutes:g} for the winding",
        ),
        (not (oil or fitted), f"The winding's time constant is {DRY_MINUTES} min"),
        (oil and not unit.bushing_rating, "The bushings do not limit the load"),
        (oil and not unit.tap_changer_rating, "The tap changer does not limit the load"),
    ]
    return [words for applies, words in assumptions if applies]
