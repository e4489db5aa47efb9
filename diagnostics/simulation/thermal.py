"""A physical simulation of a transformer's temperatures, healthy or with thermal faults.

A longer run begins with exactly the values of a shorter one. Each run warms itself up first, so one that starts
later, or has another step, follows the same course closely.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from diagnostics.series import DAY, HOUR, MINUTE, Floats, Series, Times
from diagnostics.simulation import thermal_site as site
from diagnostics.simulation.thermal_design import CURRENTS, PHASES, VOLTAGES, WINDINGS, Design
from diagnostics.thermal.lag import lag

TICK = 10 * MINUTE  # the longest step of the physics, and how often the thermostat looks
WARM_UP = 3 * DAY  # ten times the longest time constant
# Shares of a local fault's rise that spread to the rest of the transformer.
WINDING_TO_BULK = 0.15
CONTACT_TO_OIL = 0.15
CONTACT_TO_DRY_WINDING = 0.3
RAIN_COOLING, SUN = 0.3, 7.0  # the share of the rise that a downpour takes off, and the K that full sun adds


@dataclass(frozen=True)
class Fault:
    """`size` is the extra heat in K at rated load, where the fault shows most.

    For an overload it is the load reached, per unit, and for high ambient the °C reached. `phase` is ignored where
    shared oil or air spreads the heat over all three.
    """

    cause: Literal["winding", "tap_changer", "magnetic_circuit", "cooling", "overload", "high_ambient"]
    onset: int
    size: float
    ramp: int = 0  # how long it takes to reach its size
    phase: str | None = None
    end: int | None = None

    def progress(self, times: Times) -> Floats:
        """From 0 to 1, how far the fault has grown at each time."""
        grown = np.clip((times - self.onset) / max(self.ramp, 1), 0, 1)
        return grown if self.end is None else grown * (times < self.end)


@dataclass(frozen=True)
class Run:
    measured: Series
    truth: Series  # every channel, fitted or not, without noise; also `hot_spot`


@dataclass(frozen=True)
class _Duty:
    """What the transformer is put through. Currents are per unit, with a column for each phase."""

    times: Times
    ambient: Floats
    load: Floats
    currents: Floats
    voltage: Floats


@dataclass(frozen=True)
class _Heat:
    """The rises that each phase is heading for, with sound cooling and the fans running."""

    bulk: Floats
    gradient: Floats
    contact: Floats
    # The resistance of the cooling, relative to sound cooling with the fans running.
    fans_running: Floats
    fans_stopped: Floats


def simulate(design: Design, start: int, end: int, step: int, faults: Sequence[Fault] = ()) -> Series:
    """What the fitted sensors read at `start`, and every `step` before `end`."""
    return run(design, start, end, step, faults).measured


def run(design: Design, start: int, end: int, step: int, faults: Sequence[Fault] = ()) -> Run:
    """The readings and the truth behind them. Times and the step are in microseconds."""
    samples = np.arange(start, end, step, dtype=np.int64)
    ticks = np.arange((start - WARM_UP) // TICK * TICK, max(start, end), TICK, dtype=np.int64)
    times = np.sort(np.concatenate([ticks, samples[samples % TICK != 0]]), kind="stable")
    duty = _duty(design, times, faults)
    channels = _electrical(design, duty) | _temperatures(design, duty, _heat(design, duty, faults))
    rows = np.searchsorted(times, samples)
    truth = Series(samples, {name: values[rows] for name, values in channels.items()})
    return Run(Series(samples, {name: _read(design, truth, name) for name in design.channels}), truth)


def _duty(design: Design, times: Times, faults: Sequence[Fault]) -> _Duty:
    ambient, load = site.ambient(design, times), site.load(design, times)
    for fault in faults:
        if fault.cause == "high_ambient":
            hot = fault.size + 0.8 * site.wander(design.seed, "hot air", times, 3 * HOUR)
            ambient = ambient + fault.progress(times) * (hot - ambient)
        elif fault.cause == "overload":
            high = fault.size * (1 + 0.02 * site.wander(design.seed, "overload", times, HOUR))
            load = load + fault.progress(times) * (high - load)
    live = site.energised(design, times)
    shares = np.column_stack([site.wander(design.seed, name, times, 9 * HOUR) for name in CURRENTS])
    currents = np.abs(load * live)[:, None] * (1 + design.unbalance * (shares - shares.mean(axis=1, keepdims=True)))
    voltage = live * (1.01 - 0.015 * load + 0.008 * site.wander(design.seed, "voltage", times, 4 * HOUR))
    return _Duty(times, ambient, load * live, currents, voltage)


def _extra(faults: Sequence[Fault], cause: str, times: Times, by_phase: bool = True) -> Floats:
    """The size that faults of one cause have reached, for each time and phase."""
    extra = np.zeros((len(times), 3))
    for fault in faults:
        if fault.cause == cause:
            phases = [not by_phase or fault.phase in (None, phase) for phase in PHASES]
            extra += np.outer(fault.size * fault.progress(times), phases)
    return extra


def _heat(design: Design, duty: _Duty, faults: Sequence[Fault]) -> _Heat:
    build, times, dry = design.build, duty.times, design.unit.kind == "dry"
    copper, iron = duty.currents**2, duty.voltage[:, None] ** 2
    winding = _extra(faults, "winding", times) * copper
    contact = _extra(faults, "tap_changer", times) * copper
    losses = (iron + build.loss_ratio * copper.mean(axis=1, keepdims=True)) / (1 + build.loss_ratio)
    draught = 1 + design.draught * site.wander(design.seed, "draught", times, 6 * HOUR)[:, None]
    bulk = build.bulk_rise * losses**build.bulk_exponent * draught
    if design.outdoors:
        bulk = (
            bulk * (1 - RAIN_COOLING * site.rain(design, times))[:, None] + SUN * site.sunshine(design, times)[:, None]
        )
    bulk += WINDING_TO_BULK * winding.mean(axis=1, keepdims=True)
    bulk = bulk + _extra(faults, "magnetic_circuit", times, by_phase=dry) * iron
    gradient = build.gradient * duty.currents**build.winding_exponent * design.phase_gains + winding
    if dry:
        bulk *= np.sqrt(design.phase_gains)
        gradient += CONTACT_TO_DRY_WINDING * contact
    else:
        bulk += CONTACT_TO_OIL * contact.max(axis=1, keepdims=True)
    cooled_rise = build.bulk_rise + dry * build.gradient
    resistance = 1 + _extra(faults, "cooling", times, by_phase=dry) / cooled_rise
    # A failed fan shows only while it is called for; blocked cooling, which is worse than no fans, shows always.
    stopped = np.maximum(resistance, 1 + (design.fan_gain - 1) * np.array(design.fan_shares))
    return _Heat(bulk, gradient, build.contact_rise * copper.mean(axis=1) + contact.max(axis=1), resistance, stopped)


def _fans(design: Design, duty: _Duty, heat: _Heat) -> Floats:
    """1 while the thermostat calls for the fans. It watches the top oil, or a dry type's hottest winding."""
    if design.fan_gain == 1:
        return np.zeros(len(duty.times))
    ticks = duty.times % TICK == 0
    rise = (heat.bulk + (design.unit.kind == "dry") * heat.gradient)[ticks]
    running = duty.ambient[ticks] + (rise * heat.fans_running[ticks]).max(axis=1)
    stopped = duty.ambient[ticks] + (rise * heat.fans_stopped[ticks]).max(axis=1)
    minutes = design.build.winding_minutes * 1.5 if design.unit.kind == "dry" else design.build.bulk_minutes
    gain = 1 - float(np.exp(-TICK / MINUTE / minutes))
    temperature, on, states = float(running[0]), False, []
    for with_fans, without in zip(running.tolist(), stopped.tolist(), strict=True):
        states.append(on)
        temperature += gain * ((with_fans if on else without) - temperature)
        on = temperature > (design.fan_stop if on else design.fan_start)
    return np.array([*states, on], dtype=float)[np.cumsum(ticks) - ticks] * (duty.voltage > 0)


def _temperatures(design: Design, duty: _Duty, heat: _Heat) -> dict[str, Floats]:
    build, dry = design.build, design.unit.kind == "dry"
    elapsed = np.diff(duty.times, prepend=duty.times[0]) / MINUTE

    def follow(target: Floats, minutes: float) -> Floats:
        return lag(target, np.exp(-elapsed / minutes), target[0])

    fans = _fans(design, duty, heat)
    resistance = np.where(fans[:, None] > 0, heat.fans_running, heat.fans_stopped)
    air = follow(duty.ambient, build.winding_minutes if dry else build.bulk_minutes)
    bulk = follow(heat.bulk * resistance, build.bulk_minutes)
    target = heat.gradient * resistance if dry else heat.gradient
    gradient = build.overshoot * follow(target, build.winding_minutes)
    gradient -= (build.overshoot - 1) * follow(target, build.bulk_minutes / 2)
    windings = air[:, None] + bulk + gradient
    hottest = windings.max(axis=1)
    channels = dict(zip(WINDINGS, windings.T, strict=True)) | {
        "winding_temp": hottest,
        "hot_spot": hottest + (0.25 * (hottest - air) if dry else 0),
        "tap_changer_temp": air
        + (0.6 if dry else 0.9) * bulk.mean(axis=1)
        + follow(heat.contact, build.contact_minutes),
        "ambient_temp": duty.ambient,
        "fans_on": fans,
    }
    return channels if dry else channels | {"top_oil_temp": air + bulk[:, 0]}


def _electrical(design: Design, duty: _Duty) -> dict[str, Floats]:
    phase_volts = 1000 * (design.unit.voltage_kv or 0.4) / 3**0.5
    return {
        "load": duty.load,
        "active_power": 0.95 * duty.load * (design.unit.rated_mva or 1),
        "reactive_power": 0.312 * np.abs(duty.load) * (design.unit.rated_mva or 1),
        "energised": (duty.voltage > 0).astype(float),
        "tap_position": np.round(9 + 4 * duty.load),
        **dict(zip(CURRENTS, duty.currents.T * (design.unit.rated_current or 1000), strict=True)),
        **{name: duty.voltage * phase_volts * (1 + 0.002 * (index - 1)) for index, name in enumerate(VOLTAGES)},
    }


def _read(design: Design, truth: Series, channel: str) -> Floats:
    values = truth.values[channel]
    if "_temp" not in channel:
        return values.round(3 if channel == "load" or "power" in channel else 1)
    values = values + design.noise * site.normal(design.seed, channel, truth.times)
    return ((values / design.resolution).round() * design.resolution).round(6) if design.resolution else values
