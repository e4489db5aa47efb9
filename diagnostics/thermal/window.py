"""What PT-TNNet sees of a unit: two days of hourly quantities that mean the same on any transformer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diagnostics.series import HOUR, Floats, Series
from diagnostics.thermal.inputs import VOLTAGES, WINDINGS, ambient_of, highest, load_of
from diagnostics.thermal.lag import lag
from diagnostics.unit import Unit

STEP = HOUR
STEPS = 48
WINDOW = STEPS * STEP
HARMONICS = 16  # down to a period of about three hours
TIME_FEATURES = 17
FOURIER_FEATURES = 20
CONTEXT_FEATURES = 8
USUAL_AMBIENT = 20.0  # °C
NOISE_FLOOR = 3.0  # K; departures are scaled by their peak, but small ones are not blown up
STEADY_RANGE = 0.15  # per unit; less than this moves the temperatures no more than a baseline's own errors do
# Columns of `Window.time`.
LOSSES, AMBIENT, DEPARTURES = 2, 4, 9


class Fitted(NamedTuple):
    """Which measurements the window holds."""

    dry: bool
    load: bool
    ambient: bool
    top_oil: bool
    winding: bool
    phases: bool
    tap_changer: bool


@dataclass(frozen=True)
class Window:
    fitted: Fitted
    context: Floats  # (CONTEXT_FEATURES,)
    time: Floats  # (STEPS, TIME_FEATURES)
    fourier: Floats  # (HARMONICS, FOURIER_FEATURES)


def describe(unit: Unit, measured: Series, expected: dict[str, Floats]) -> Window:
    """The window that ends with the last row of `measured`. `expected` has the same rows."""
    hourly = _hourly(_columns(unit, measured, expected), measured)
    known = {name: not np.isnan(values).all() for name, values in hourly.items()}
    windings = sorted((name for name in WINDINGS if known[name]), key=lambda name: -np.nanmean(hourly[name]))
    fitted = Fitted(
        dry=unit.kind == "dry",
        load=known["load"],
        ambient=known["ambient"],
        top_oil=known["top_oil_temp"],
        winding=bool(windings),
        phases=len(windings) > 1,
        tap_changer=known["tap_changer_temp"],
    )
    departures = _departures(hourly, windings or ["winding_temp"])
    scale = NOISE_FLOOR + np.abs(np.nan_to_num(departures)).max()
    duty = _duty(hourly, (windings or ["winding_temp"])[0])
    seen = ~np.isnan(departures).all(axis=1)
    time = np.nan_to_num(np.column_stack([seen, duty, 2 * departures / scale]))
    fourier = _spectra(time[:, LOSSES], time[:, DEPARTURES:], time[:, AMBIENT])
    return Window(fitted, np.array([*fitted, np.log(scale / 10)]), time, fourier)


def load_was_steady(time: Floats) -> bool:
    """Whether the load has hardly changed in the hours when the unit was hot."""
    heat = time[:, DEPARTURES:].max(axis=1)
    return bool(np.ptp(np.sqrt(time[heat >= heat.max() / 2, LOSSES] / 2)) < STEADY_RANGE)


def _columns(unit: Unit, measured: Series, expected: dict[str, Floats]) -> dict[str, Floats]:
    """The duty, and for each temperature its departure from the expected value and that value."""
    blank = np.full(len(measured), np.nan)
    columns = {
        "load": load_of(unit, measured),
        "ambient": ambient_of(measured),
        "voltage": highest(measured, VOLTAGES, (0, np.inf)),
        "fans": measured.values.get("fans_on", blank),
    }
    for name in (*WINDINGS, "top_oil_temp", "tap_changer_temp"):
        columns[f"expected {name}"] = expected.get(name, blank)
        columns[name] = highest(measured, [name]) - expected[name] if name in expected else blank
    return columns


def _hourly(columns: dict[str, Floats], measured: Series) -> dict[str, Floats]:
    hour = STEPS - 1 - (measured.times[-1] - measured.times) // STEP
    table = np.column_stack(list(columns.values()))[hour >= 0]
    hours, starts = np.unique(hour[hour >= 0], return_index=True)
    seen = np.isfinite(table)
    counts = np.add.reduceat(seen, starts)
    means = np.full((STEPS, len(columns)), np.nan)
    means[hours] = np.add.reduceat(np.where(seen, table, 0), starts) / np.where(counts, counts, np.nan)
    return dict(zip(columns, means.T, strict=True))


def _departures(hourly: dict[str, Floats], windings: list[str]) -> Floats:
    """The windings go from the most affected to the least, so that it does not matter which phase is at fault."""
    hottest, middle, coolest = (hourly[windings[index]] for index in (0, len(windings) // 2, -1))
    oil, tap_changer = hourly["top_oil_temp"], hourly["tap_changer_temp"]
    surroundings = np.where(np.isnan(oil), coolest, oil)
    differences = [hottest - oil, hottest - coolest, tap_changer - surroundings]
    return np.column_stack([oil, hottest, middle, coolest, tap_changer, *differences])


def _duty(hourly: dict[str, Floats], winding: str) -> Floats:
    load, ambient, voltage = hourly["load"], hourly["ambient"], hourly["voltage"]
    losses = np.nan_to_num(load**2)
    air = np.where(np.isnan(ambient), USUAL_AMBIENT, ambient)
    return np.column_stack(
        [
            np.clip(10 * (load - 1), 0, 2),
            2 * losses,
            2 * lag(losses, np.full(STEPS, np.exp(-1 / 2.5)), losses[0]),
            (ambient - USUAL_AMBIENT) / 10,
            np.clip(10 * (voltage / np.fmax.reduce(voltage, initial=1) - 1), -2, 0),
            2 * hourly["fans"] - 1,
            (hourly["expected top_oil_temp"] - air) / 25,
            (hourly[f"expected {winding}"] - air) / 30,
        ]
    )


def _spectra(losses: Floats, departures: Floats, ambient: Floats) -> Floats:
    """Each harmonic with its phase counted from that of the load losses.

    The real part is then the heat that follows the load at once, and the imaginary part the heat that lags it.
    """
    spectra = np.fft.rfft(np.column_stack([losses, ambient, departures]), axis=0)[:HARMONICS] / STEPS
    spectra *= np.exp(-1j * np.angle(spectra[:, :1]))
    spectra *= 1 + np.sqrt(4 * np.arange(HARMONICS))[:, None]  # the higher harmonics are far weaker
    return np.column_stack([spectra.real, spectra.imag])
