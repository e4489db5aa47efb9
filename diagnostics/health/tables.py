"""The tables of the Common Network Asset Indices Methodology (CNAIM), version 2.1, for transformers."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal, TypeAlias

VoltageClass: TypeAlias = Literal["HV", "EHV", "132 kV"]


@dataclass(frozen=True)
class Bands:
    """One value more than edges. A band includes its upper edge."""

    edges: tuple[float, ...]
    values: tuple[float, ...]

    def __call__(self, measured: float) -> float:
        return self.values[bisect_left(self.edges, measured)]


def voltage_class(kv: float | None) -> VoltageClass:
    """HV covers 6.6 to 20 kV and EHV 33 to 66 kV; the edges are those classes' highest voltages for equipment."""
    if kv is None or kv > 72.5:
        return "132 kV"
    return "EHV" if kv > 24 else "HV"


NORMAL_LIFE, SHORTER_LIFE, SHORTER_FROM = 60, 50, 1980  # years; main tanks above HV that were built since age sooner
INDOORS, INDOOR_SHARE = 0.9, 0.25  # the least location factor, and the share of any excess that reaches a unit indoors
HARSH_INCREMENT = 0.05  # for each harsh location factor after the worst
UTILISATION = Bands((50, 70, 100), (1, 1.05, 1.1, 1.4))  # peak load, % of the rating
UTILISATION_HV = Bands((50, 70, 100), (0.9, 0.95, 1, 1.4))  # Table 33
TAP_CHANGES = Bands((7, 14, 28), (0.9, 1, 1.2, 1.3))  # a day
COAST = Bands((1, 5, 10, 20), (1.35, 1.1, 1.05, 1, 0.9))  # km
ALTITUDE = Bands((100, 200, 300), (0.9, 1, 1.05, 1.1))  # m
CORROSION = Bands((1, 2, 3, 4), (0.9, 0.95, 1, 1.1, 1.25))  # category

_WORSENING = (0, 2, 4, 8, 10)
_WATER = Bands((15, 30, 40, 50), _WORSENING)
_BREAKDOWN = Bands((30, 40, 50), (10, 4, 2, 0))
OIL_WEIGHTS = {"water": 80, "acidity": 125, "breakdown_voltage": 80}
OIL_SCORES: dict[VoltageClass, dict[str, Bands]] = {
    "HV": {"water": _WATER, "acidity": Bands((0.15, 0.3, 0.5), (2, 4, 8, 10)), "breakdown_voltage": _BREAKDOWN},
    "EHV": {"water": _WATER, "acidity": Bands((0.1, 0.15, 0.3, 0.4), _WORSENING), "breakdown_voltage": _BREAKDOWN},
    "132 kV": {
        "water": Bands((15, 20, 30, 40), _WORSENING),
        "acidity": Bands((0.05, 0.1, 0.2, 0.3), _WORSENING),
        "breakdown_voltage": Bands((40, 50, 60), (10, 4, 2, 0)),
    },
}
OIL_FACTOR = Bands((50, 200, 500, 1000), (0.9, 1, 1.05, 1.1, 1.2))
OIL_FACTOR_HV = Bands((250, 500, 1000), (1, 1.1, 1.2, 1.4))
OIL_COLLAR = Bands((1000,), (0.5, 5.5))

_HYDROCARBON = Bands((10, 20, 50, 150), (0, 2, 4, 10, 16))
GAS_WEIGHTS = {"h2": 50, "ch4": 30, "c2h6": 30, "c2h4": 30, "c2h2": 120}
GAS_SCORES = {
    "h2": Bands((20, 40, 100, 200), (0, 2, 4, 10, 16)),
    "ch4": _HYDROCARBON,
    "c2h6": _HYDROCARBON,
    "c2h4": _HYDROCARBON,
    "c2h2": Bands((1, 5, 20, 100), _WORSENING),
}
GAS_FACTOR = Bands((-5, 5, 25, 100), (0.9, 1, 1.1, 1.2, 1.5))  # % change of the score
GAS_SCORE_PER_POINT = 220
FURAN_FACTOR = Bands((4, 5, 6, 7), (1, 1.1, 1.25, 1.4, 1.6))  # ppm
FURAN_COLLAR = (2.33, 0.68)  # a factor, and the power of the ppm

# For each state short of good: its factor and its collar.
OBSERVED = {
    "main_tank": {"some": (1.4, 4.0), "substantial": (1.8, 8.0)},
    "coolers": {"some": (1.2, 0.5), "substantial": (1.4, 5.5)},
    "bushings": {"some": (1.2, 0.5), "substantial": (1.4, 5.5)},
    "kiosk": {"some": (1.1, 0.5), "substantial": (1.2, 0.5)},
    "cable_boxes": {"some": (1.1, 0.5), "substantial": (1.3, 0.5)},
}
# Table 81 gives the tank's. Coolers, bushings and kiosk are not inputs at HV; where surveyed, they count as at EHV.
OBSERVED_HV = OBSERVED | {"main_tank": {"some": (1.25, 3.0), "substantial": (1.4, 8.0)}}
MEASURED = {
    "partial_discharge": {"medium": (1.1, 0.5), "high, unconfirmed": (1.3, 5.5), "high, confirmed": (1.5, 8.0)},
    "temperature": {"moderately high": (1.2, 0.5), "very high": (1.4, 5.5)},
}

FAILURE_SCALE: dict[VoltageClass, float] = {"HV": 0.000078, "EHV": 0.000454, "132 kV": 0.000454}  # K
FAILURE_SHAPE = 1.087  # C
BAND_STARTS = (3, 5.5, 6.5, 8)  # of HI2 to HI5
