"""Water in the fluid as relative saturation, and what it implies for the paper."""

from math import exp, log
from typing import TypeVar

from diagnostics.series import Floats

T = TypeVar("T", float, Floats)

KELVIN = 273.15
WET, EXTREMELY_WET = 20, 30  # % of saturation: the classes of IEC 60422:2013
ROOM = 20.0  # °C
WARM = 40.0  # °C. Assumed: in cooler oil the paper takes months to reach equilibrium, and its water is overstated.
HOT, WET_PAPER = 60.0, 3.0  # °C and % water. Assumed: such paper bubbles at 130 °C, within emergency loading.

# A and B of log10(ppm at saturation) = A - B / kelvin. Only mineral oil's are checked against published sources. An
# ester of unknown kind gets the curve that holds the least water, which is the cautious one.
_SOLUBILITY = {
    "mineral": (7.0895, 1567),
    **dict.fromkeys(("natural_ester", "sunflower_ester", "ester"), (5.3318, 684)),
    "synthetic_ester": (5.42, 629),
    "silicone": (6.2906, 1187),
}
# Assumed: about 2.5 m of oil over the hot spot, in a unit that breathes.
_TORR, _GAS_PERCENT = 925, 8
_PAPER_RANGE = (0.5, 8.0)  # % water, beyond which the two equations below mean nothing


def saturation(fluid: str, ppm: T, celsius: T) -> T:
    """Relative saturation in %, from water in mg/kg and the temperature of the fluid where it was sampled."""
    a, b = _SOLUBILITY[fluid]
    return 100 * ppm / 10 ** (a - b / (celsius + KELVIN))


def paper_water(percent: float, celsius: float) -> float:
    """Water in paper, in % of its weight, at equilibrium with fluid at that relative saturation (Fessler)."""
    kelvin = celsius + KELVIN
    atmospheres = percent / 100 * exp(9.3876 - 3826.36 / (kelvin - 45.47)) / 0.101325
    return 2.173e-5 * atmospheres**0.6685 * exp(4725.6 / kelvin)


def bubbling_temperature(water: float) -> float:
    """The hot spot, in °C, at which paper with that % of water gives off bubbles (IEEE C57.91, Annex A)."""
    degassed = 6996.7 / (22.454 + 1.4495 * log(water) - log(_TORR))
    return degassed - exp(0.473 * water) * _GAS_PERCENT**1.585 / 30 - 273


def bubbles_at(fluid: str, ppm: float | None, percent: float | None, celsius: float | None) -> int:
    """The bubbling temperature in °C that loading must respect, from water in mg/kg or else as % of saturation.

    Fluid that was cool, or whose temperature is not known, is taken at the coolest that tells of the paper.
    """
    warm = max(celsius or WARM, WARM)
    water = paper_water((percent or 0) if ppm is None else saturation(fluid, ppm, warm), warm)
    return round(bubbling_temperature(min(max(water, _PAPER_RANGE[0]), _PAPER_RANGE[1])))


def in_paper(percent: float, celsius: float) -> str:
    """A clause on the paper's water and its bubbling temperature, or nothing if the fluid was too cool to tell."""
    if celsius < WARM:
        return ""
    water = paper_water(percent, celsius)
    held = min(max(water, _PAPER_RANGE[0]), _PAPER_RANGE[1])
    wet, hot = ("about", "about") if held == water else ("under", "over") if held > water else ("over", "under")
    return f"; the paper holds {wet} {held:.1f} % water, and would bubble at {hot} {bubbling_temperature(held):.0f} °C"


def is_slight(fluid: str, ppm: float) -> bool:
    """Whether so little water looks wet only in cold fluid, where a few ppm of error decide the result."""
    return saturation(fluid, ppm, ROOM) <= WET


def is_paper_wet(fluid: str, ppm: float, celsius: float) -> bool:
    """Whether the paper is wet, even allowing that cooler fluid overstates it."""
    celsius = max(celsius, HOT)
    return paper_water(saturation(fluid, ppm, celsius), celsius) > WET_PAPER


def would_condense(fluid: str, ppm: float) -> bool:
    """Whether hot fluid holds more than it could if it cooled to 20 °C faster than the paper takes water back."""
    return saturation(fluid, ppm, ROOM) > 100
