"""Random transformers for the thermal simulator: how each is built, loaded and measured."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from diagnostics.unit import Unit

PHASES = ("a", "b", "c")
WINDINGS = tuple(f"winding_temp_{phase}" for phase in PHASES)
CURRENTS = tuple(f"current_{phase}" for phase in PHASES)
VOLTAGES = tuple(f"voltage_{phase}" for phase in PHASES)


@dataclass(frozen=True)
class Build:
    """Two masses heat up: the bulk (the oil, or a dry type's core and enclosure) and, above it, each winding.

    Rises are in K at rated load with any fans running. Time constants are in minutes.
    """

    bulk_rise: float
    bulk_exponent: float
    bulk_minutes: float
    loss_ratio: float  # heat from load over heat from the core, as the bulk feels them
    gradient: float
    winding_exponent: float
    winding_minutes: float
    overshoot: float  # k21 of IEC 60076-7: the winding heats before the oil starts to flow
    contact_rise: float  # of the tap changer over its surroundings
    contact_minutes: float


@dataclass(frozen=True)
class Design:
    seed: int
    unit: Unit  # the nameplate: less than the simulator knows
    build: Build
    channels: tuple[str, ...]
    profile: Literal["daily", "industrial", "wind", "solar"]
    peak_load: float  # per unit
    unbalance: float  # typical departure of a phase current from the mean, as a fraction
    outages_per_year: float
    mean_ambient: float  # °C
    phase_gains: tuple[float, ...]  # each phase's rise, relative to the design
    fan_gain: float  # rise with the fans stopped over rise with them running; 1 without fans
    fan_start: float  # °C of the top oil, or of a dry type's hottest winding
    fan_stop: float
    draught: float  # how far wind and sun, which nothing measures, move the bulk rise, as a fraction
    noise: float  # K, standard deviation
    resolution: float  # K; 0 for none
    fan_shares: tuple[float, ...] = (1.0, 1.0, 1.0)  # how much of the fans' effect each phase of a dry type feels
    outdoors: bool = False  # it also meets showers, cold fronts and sunshine


def random_design(seed: int, kind: Literal["oil", "dry"] | None = None) -> Design:
    """A unit, its duty and its sensors, all drawn from the seed."""
    rng = np.random.default_rng(seed)
    oil = rng.random() < 0.6
    if kind is not None:
        oil = kind == "oil"
    fans = rng.random() < 0.5
    build = _oil_build(rng) if oil else _dry_build(rng)
    fan_start = rng.uniform(55, 70) if oil else rng.uniform(70, 100)
    middle_phase = rng.uniform(1.0, 1.06 if oil else 1.25)
    return Design(
        seed=seed,
        unit=_oil_nameplate(rng, build, fans) if oil else _dry_nameplate(rng, fans),
        build=build,
        channels=_channels(rng, oil, fans),
        profile=("daily", "daily", "daily", "industrial", "wind", "wind", "solar")[rng.integers(7)],
        peak_load=rng.uniform(0.65, 1.0),
        unbalance=rng.uniform(0.003, 0.03),
        outages_per_year=rng.uniform(0, 6),
        mean_ambient=rng.uniform(6, 19),
        phase_gains=tuple((rng.normal(1, 0.02, 3) * [1, middle_phase, 1]).tolist()),
        fan_gain=rng.uniform(1.2, 1.6) if fans else 1.0,
        fan_start=fan_start,
        fan_stop=fan_start - (rng.uniform(5, 10) if oil else rng.uniform(10, 20)),
        draught=rng.uniform(0.01, 0.04),
        noise=rng.uniform(0.03, 0.25),
        resolution=(1.0, 0.1, 0.1)[rng.integers(3)],
    )


def _oil_build(rng: np.random.Generator) -> Build:
    """Ranges around the constants of IEC 60076-7."""
    return Build(
        bulk_rise=rng.uniform(38, 55),
        bulk_exponent=rng.uniform(0.8, 1.0),
        bulk_minutes=rng.uniform(70, 210),
        loss_ratio=rng.uniform(4, 9),
        gradient=rng.uniform(14, 26),
        winding_exponent=rng.uniform(1.3, 2.0),
        winding_minutes=rng.uniform(5, 20),
        overshoot=rng.uniform(1, 2),
        contact_rise=rng.uniform(1, 5),
        contact_minutes=rng.uniform(20, 70),
    )


def _dry_build(rng: np.random.Generator) -> Build:
    """Cast-resin units stand 15 to 45 K above ambient with no load at all, because the core heats the coils."""
    return Build(
        bulk_rise=rng.uniform(22, 45),
        bulk_exponent=rng.uniform(0.8, 1.0),
        bulk_minutes=rng.uniform(150, 400),
        loss_ratio=rng.uniform(0.3, 1.2),
        gradient=rng.uniform(25, 42),
        winding_exponent=rng.uniform(1.6, 2.0),
        winding_minutes=rng.uniform(30, 120),
        overshoot=1.0,
        contact_rise=rng.uniform(8, 20),
        contact_minutes=rng.uniform(10, 40),
    )


def _oil_nameplate(rng: np.random.Generator, build: Build, fans: bool) -> Unit:
    sizes = ((16, 66), (31.5, 110), (40, 110), (63, 132), (180, 220)) if fans else ((1.6, 20), (6.3, 33), (10, 33))
    mva, kv = sizes[rng.integers(len(sizes))]
    heat_run = rng.random() < 0.5
    return Unit(
        kind="oil",
        cooling=("OFAF" if mva > 100 else "ONAF") if fans else "ONAN",
        rated_mva=mva,
        rated_current=_rated_current(mva, kv),
        voltage_kv=kv,
        year_built=int(rng.integers(1975, 2022)),
        top_oil_rise=round(build.bulk_rise, 1) if heat_run else None,
        hot_spot_rise=round(build.gradient, 1) if heat_run else None,
        loss_ratio=round(build.loss_ratio, 1) if heat_run else None,
    )


def _dry_nameplate(rng: np.random.Generator, fans: bool) -> Unit:
    mva, kv = ((0.63, 10), (1.0, 10), (1.6, 20), (2.5, 20), (4.0, 33))[rng.integers(5)]
    return Unit(
        kind="dry",
        cooling="AF" if fans else "AN",
        rated_mva=mva,
        rated_current=_rated_current(mva, kv),
        voltage_kv=kv,
        year_built=int(rng.integers(1995, 2024)),
        insulation_temp=(155, 155, 180)[rng.integers(3)],
    )


def _rated_current(mva: float, kv: float) -> float:
    return round(1000 * mva / (3**0.5 * kv), 1)


def _channels(rng: np.random.Generator, oil: bool, fans: bool) -> tuple[str, ...]:
    oil_sets = [(), ("winding_temp",), WINDINGS]
    dry_sets = [("winding_temp",), WINDINGS, WINDINGS, WINDINGS, WINDINGS]
    channels = ["top_oil_temp", *oil_sets[rng.integers(3)]] if oil else [*dry_sets[rng.integers(5)]]
    channels += CURRENTS if rng.random() < 0.5 else ["load"]
    optional = [
        (["tap_changer_temp"], 0.4 if oil else 0.2),
        (["ambient_temp"], 0.9),
        (list(VOLTAGES), 0.4),
        (["fans_on"], 0.5 if fans else 0),
    ]
    for names, share in optional:
        if rng.random() < share:
            channels += names
    return tuple(channels)
