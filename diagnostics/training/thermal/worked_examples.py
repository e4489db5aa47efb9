"""The two worked examples of IEC 60076-7, with the values that the standard gives and those that the model does."""

from typing import NamedTuple

import numpy as np

from diagnostics.series import Floats
from diagnostics.thermal import iec
from diagnostics.thermal.ratings import constants
from diagnostics.unit import Unit

# 2005 edition, annex C, every three minutes: ambient, load and hot spot.
# fmt: off
OVERLOAD = np.array([
    (30.3, 0.81, 90.5), (29.9, 0.87, 91.6), (29.8, 0.88, 92.7), (29.5, 0.86, 93.2), (29.6, 0.90, 94.3),
    (29.5, 0.92, 95.6), (29.5, 0.95, 97.2), (28.9, 0.96, 98.6), (29.0, 0.97, 100.0), (28.6, 1.00, 101.6),
    (28.0, 1.70, 118.6), (28.7, 1.70, 132.1), (27.8, 1.73, 143.5), (28.1, 1.72, 152.4), (27.9, 1.69, 158.8),
    (27.1, 1.68, 163.6), (26.9, 1.71, 168.2), (26.7, 1.69, 171.5), (27.2, 1.67, 173.6), (26.7, 1.68, 175.7),
    (26.9, 1.63, 176.1), (26.5, 1.59, 175.6), (26.2, 1.53, 173.8), (26.3, 1.49, 171.5), (25.4, 1.41, 167.8),
    (25.6, 1.38, 164.3), (25.3, 1.32, 160.1), (24.8, 1.28, 156.0), (24.5, 1.21, 151.1), (24.3, 1.19, 146.8),
    (24.1, 0.87, 136.9), (24.3, 0.88, 129.1), (24.1, 0.87, 122.8), (23.4, 0.86, 117.5), (23.6, 0.85, 113.1),
    (23.8, 0.87, 110.0), (23.1, 0.83, 106.6), (23.3, 0.86, 104.5), (23.1, 0.85, 102.6), (22.3, 0.82, 100.4),
    (22.2, 0.86, 99.3),
])
# 2018 edition, as Alliander's transformer-thermal-model tests it: until which minute, load, top oil and hot spot.
LOAD_STEPS = np.array([
    (190, 1.0, 61.9, 83.8), (365, 0.6, 44.4, 54.0), (500, 1.5, 89.2, 127.0),
    (705, 0.3, 35.0, 37.54), (730, 2.1, 67.9, 138.6), (745, 0.0, 60.3, 75.3),
])
# fmt: on
OVERLOAD_LIFE_MINUTES = 8851


class Overload(NamedTuple):
    hot_spot: Floats
    life_minutes: float


def overload() -> Overload:
    """IEC 60076-7's overload example, in its difference form."""
    unit = Unit("oil", "ONAF", top_oil_rise=45, hot_spot_rise=35, loss_ratio=8, upgraded_paper=True)
    ambient, load, _ = OVERLOAD.T
    start = iec.targets(constants(unit), load, ambient)[0]
    hot_spot = iec.hot_spot(
        iec.respond(constants(unit), np.full(len(load), 3.0), load, ambient, start, iec.difference_form)
    )
    return Overload(hot_spot, 3 * float(iec.ageing_rate(unit, hot_spot[1:]).sum()))


def load_steps() -> Floats:
    """Top oil and hot spot at the end of each step."""
    unit = Unit("oil", "ONAF", top_oil_rise=38.3, hot_spot_rise=1.4 * 14.5, loss_ratio=1000)
    minutes = np.diff(LOAD_STEPS[:, 0], prepend=0)
    states = iec.respond(constants(unit), minutes, LOAD_STEPS[:, 1], 25.6, np.array([38.3, 0, 0]))
    return np.column_stack([states[:, 0], iec.hot_spot(states)])


def report() -> None:
    """Prints the distance in K from the guide's own results."""
    result = overload()
    print("Worked examples of IEC 60076-7")
    print(f"  overload: hot spot within {np.abs(result.hot_spot - OVERLOAD[:, 2]).max():.2f} K", end="; ")
    print(f"life used {result.life_minutes:.1f} min (standard: {OVERLOAD_LIFE_MINUTES})")
    print(f"  load steps: top oil and hot spot within {np.abs(load_steps() - LOAD_STEPS[:, 2:]).max():.2f} K")
