"""Weather, load and outages for the thermal simulator.

Each is a function of the seed and the time alone, so any stretch can be simulated without what came before it.
"""

import zlib

import numpy as np
from scipy.special import expit, ndtri

from diagnostics.series import DAY, HOUR, MINUTE, SECOND, YEAR, Floats, Mask, Times
from diagnostics.simulation.thermal_design import Design

HEALTHY_AMBIENT = 38.0  # °C; the standards' normal service conditions end at 40


def uniform(seed: int, stream: str, index: Times) -> Floats:
    """A number between 0 and 1 for each index, by the SplitMix64 hash."""
    key = (seed * 0xD1342543DE82EF95 + (zlib.crc32(stream.encode()) << 32)) % 2**64
    bits = index.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52


def normal(seed: int, stream: str, index: Times) -> Floats:
    """Standard normal noise that depends only on the seed, the stream and the index."""
    return ndtri(uniform(seed, stream, index))


def wander(seed: int, stream: str, times: Times, period: int) -> Floats:
    """Straight lines between standard normal values that lie `period` apart."""
    knots = np.arange(times[0] // period, times[-1] // period + 2)
    return np.interp(times, knots * period, normal(seed, stream, knots))


def _cycle(times: Times, period: int, peak: int) -> Floats:
    return np.cos(2 * np.pi * ((times - peak) % period) / period)


def ambient(design: Design, times: Times) -> Floats:
    """In °C, with seasons, days and weather."""
    season = 8 * _cycle(times, YEAR, 200 * DAY)
    day = (3.5 + wander(design.seed, "cloud", times, 2 * DAY)) * _cycle(times, DAY, 15 * HOUR)
    weather = 2.5 * wander(design.seed, "front", times, 3 * DAY) + 0.5 * wander(design.seed, "air", times, 2 * HOUR)
    if design.outdoors:
        weather = weather - 9 * _showers(design.seed, "front", times, 0.04, 8 * HOUR) - 4 * rain(design, times)
    return np.minimum(design.mean_ambient + season + day + weather, HEALTHY_AMBIENT)


def _showers(seed: int, stream: str, times: Times, daily: float, fading: int) -> Floats:
    """Spells of up to full strength that set in within half an hour, last up to ten hours, and fade."""
    total = np.zeros(len(times))
    for back in range(3):
        days = times // DAY - back
        strength = (uniform(seed, stream, days) < daily) * (0.3 + 0.7 * uniform(seed, f"{stream} strength", days))
        age = times - (days + uniform(seed, f"{stream} start", days)) * DAY
        over = np.maximum(age - 10 * HOUR * uniform(seed, f"{stream} length", days), 0)
        total = np.maximum(total, strength * np.clip(age / (30 * MINUTE), 0, 1) * np.exp(-over / fading))
    return total


def rain(design: Design, times: Times) -> Floats:
    """From 0 to 1, how wet the tank and radiators are."""
    return _showers(design.seed, "rain", times, 0.25 * design.outdoors, HOUR)


def sunshine(design: Design, times: Times) -> Floats:
    """From 0 to 1, the sun on the tank."""
    height = np.maximum(_cycle(times, DAY, 12 * HOUR) + 0.3 * _cycle(times, YEAR, 172 * DAY), 0) / 1.3
    clear = expit(2 * wander(design.seed, "cloud", times, 2 * DAY) + wander(design.seed, "haze", times, 3 * HOUR))
    return design.outdoors * height * clear * (1 - rain(design, times))


def energised(design: Design, times: Times) -> Mask:
    """Outages begin in the morning and last from 1 to 14 hours."""
    days = np.arange(times[0] // DAY, times[-1] // DAY + 1)
    out = uniform(design.seed, "outage", days) < design.outages_per_year / 365
    begins = days * DAY + 7 * HOUR
    ends = begins + out * (1 + 13 * uniform(design.seed, "outage length", days)) * HOUR
    day = times // DAY - days[0]
    return (times < begins[day]) | (times >= ends[day])


def load(design: Design, times: Times) -> Floats:
    """Per unit; negative when power flows in reverse."""
    shape = {"daily": _daily, "industrial": _industrial, "wind": _wind, "solar": _solar}[design.profile]
    flicker = 0.015 * wander(design.seed, "minutes", times, 7 * MINUTE)
    flicker += 0.004 * wander(design.seed, "seconds", times, 20 * SECOND)
    return design.peak_load * np.clip(shape(design.seed, times) * (1 + flicker), -1.02, 1.02)


def _weekend(times: Times) -> Mask:
    return (times // DAY + 3) % 7 >= 5  # 1 January 1970 was a Thursday


def _daily(seed: int, times: Times) -> Floats:
    day = 0.19 * _cycle(times, DAY, 15 * HOUR) + 0.09 * _cycle(times, 12 * HOUR, 8 * HOUR)
    slow = 0.06 * _cycle(times, YEAR, 15 * DAY) + 0.04 * wander(seed, "demand", times, DAY)
    return 0.7 + day + slow + 0.025 * wander(seed, "hours", times, HOUR) - 0.07 * _weekend(times)


def _industrial(seed: int, times: Times) -> Floats:
    shift = expit(25 * (_cycle(times, DAY, 13 * HOUR) + 0.1)) * np.where(_weekend(times), 0.45, 1)
    return 0.3 + shift * (0.58 + 0.07 * wander(seed, "process", times, 90 * MINUTE))


def _wind(seed: int, times: Times) -> Floats:
    speed = 1.5 * wander(seed, "wind", times, 30 * HOUR) + 1.1 * wander(seed, "squall", times, 5 * HOUR)
    speed += 0.4 * wander(seed, "gust", times, 30 * MINUTE)
    return np.clip(1.15 * expit(1.3 * speed - 0.3) - 0.07, 0, 1)


def _solar(seed: int, times: Times) -> Floats:
    sun = np.maximum(_cycle(times, DAY, 12 * HOUR) + 0.25 * _cycle(times, YEAR, 172 * DAY), 0)
    clear = expit(1 + 1.5 * wander(seed, "cloud", times, 2 * DAY) + wander(seed, "shade", times, 40 * MINUTE))
    return 0.8 * _daily(seed, times) - 1.6 * sun * clear
