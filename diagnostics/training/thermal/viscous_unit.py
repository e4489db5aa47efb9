"""A second simulator of oil units, whose physics share nothing with the loading guide's lags.

Two heat capacities exchange heat through oil whose viscosity falls as it warms (after Susa, Lehtonen and Nordman).
Copper's resistance rises with its temperature, fans switch in two stages, the sun shines, and the thermometer lags.
"""

import math
from dataclasses import dataclass

import numpy as np

from diagnostics.compiled import entry
from diagnostics.series import DAY, HOUR, MINUTE, Floats, Series
from diagnostics.simulation import thermal_site as site
from diagnostics.simulation.thermal_design import Design

WARM_UP = 3 * DAY


@dataclass(frozen=True)
class ViscousUnit:
    """It takes its nameplate, rated rises, sensors, weather and load from an oil `design`."""

    design: Design

    def run(
        self, start: int, end: int, step: int, onset: int | None = None, overload: float = 0
    ) -> tuple[Series, Floats]:
        """What its sensors read, and the true hot spot and top oil. From `onset` it carries `overload`, in p.u."""
        design, build = self.design, self.design.build
        times = np.arange(start - WARM_UP, end, MINUTE)
        load, ambient = np.abs(site.load(design, times)), site.ambient(design, times)
        if onset is not None:
            load[times > onset] = overload
        rng = np.random.default_rng([design.seed, 1])
        clear = 0.6 + 0.3 * site.wander(design.seed, "sun", times, DAY).clip(-2, 1.3)
        sun = rng.uniform(0, 0.08) * clear * np.maximum(np.cos(2 * np.pi * (times % DAY / DAY - 0.5)), 0)
        wind = 1 + design.draught * site.wander(design.seed, "wind speed", times, 4 * HOUR)
        oil, hot_spot, shown = _heat(
            *(load, ambient, sun, wind, build.bulk_rise, build.gradient, build.loss_ratio),
            *(rng.uniform(90, 260), rng.uniform(4, 12), rng.uniform(0, 0.3), rng.uniform(2, 12)),
            *(design.fan_gain, design.fan_start),
        )
        rows = slice(WARM_UP // MINUTE, None, step // MINUTE)
        values = {"top_oil_temp": shown, "winding_temp": hot_spot, "ambient_temp": ambient}
        fitted = {"winding_temp" if name.startswith("winding") else name for name in design.channels}
        readings = {
            name: (column[rows] + design.noise * site.normal(design.seed, name, times[rows])) / design.resolution
            for name, column in values.items()
            if name in fitted
        }
        readings = {name: column.round() * design.resolution for name, column in readings.items()}
        return Series(times[rows], readings | {"load": load[rows]}), np.array([hot_spot[rows], oil[rows]])


@entry
def _heat(
    load: Floats,
    ambient: Floats,
    sun: Floats,
    wind: Floats,
    rise: float,
    gradient: float,
    ratio: float,
    oil_minutes: float,
    winding_minutes: float,
    n: float,
    sensor_minutes: float,
    fan_gain: float,
    fan_start: float,
) -> Floats:
    """The top oil, hot spot and thermometer in each minute. `n` is the exponent of natural convection."""
    out = np.empty((3, len(load)))
    oil = hot = shown = ambient[0] + rise / 2
    first = second = False
    for i in range(len(load)):
        thick = math.exp(2797.3 / (oil + 273) - 2797.3 / (rise + 293))
        warm = (235 + hot) / (255 + rise + gradient)
        copper = load[i] ** 2 * (0.85 * warm + 0.15 / warm)  # eddy loss falls as resistance rises
        first, second = oil > fan_start - 8 * first, oil > fan_start + 6 - 8 * second
        cooling = wind[i] / (1 + (fan_gain - 1) * (1 - 0.6 * first - 0.4 * second))
        over_air, over_oil = (oil - ambient[i]) / rise, (hot - oil) / gradient
        shed = cooling * over_air * (abs(over_air) / thick**0.5) ** n
        oil += ((1 + ratio * copper) / (1 + ratio) + sun[i] - shed) * rise / oil_minutes
        hot += (copper - over_oil * (abs(over_oil) / thick) ** n) * gradient / winding_minutes
        shown += (oil - shown) / sensor_minutes
        out[0, i], out[1, i], out[2, i] = oil, hot, shown
    return out
