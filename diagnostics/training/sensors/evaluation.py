"""Prints the temperature figures of docs/validation.md. One set of defaults serves every unit."""

import sys
from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import chain
from pathlib import Path

import numpy as np

from diagnostics.findings import Finding
from diagnostics.pipeline import advance
from diagnostics.series import DAY, SECOND, YEAR, Series, to_datetime
from diagnostics.simulation.sensor_faults import TYPES
from diagnostics.training.sensors import ablation, field, healthy, injection, inputs, losses, overheating, paper
from diagnostics.training.sensors.field import END, MONTH, T01_RELEARNED, T01_REPAIRED, T06_LEARNED, WINDINGS, alerts
from diagnostics.unit import Unit

DRY = Unit("dry", rated_current=1700)
T06_UNIT = replace(DRY, learn_until=T06_LEARNED)
T01_UNIT = replace(DRY, learn_from=T01_RELEARNED[0], learn_until=T01_RELEARNED[1])
FIXED_ALARM = 130.0  # °C, the sensor paper's controller
HEALTHY_SEEDS, INPUT_SEEDS = range(900_000, 900_200), range(930_000, 930_200)
ETT_LEARNED = field.moment("2017-07-01")


def report(data: Path) -> None:
    """`data` is the folder of public field data."""
    t06, t01, ett = field.turbine(data, "T06"), field.turbine(data, "T01"), field.grid_unit(data)
    repaired = t01.between(T01_RELEARNED[0], END)
    lone, oil = field.only(t06, *WINDINGS[1:]), Unit("oil", learn_until=field.moment("2017-01-01"))
    false_alerts(t06, t01, ett)
    broken_fan(t01)
    print("\nInjected sensor faults: % detected in time, on the right sensor and no other, and with the right type")
    faults("T06, one of three phases", T06_UNIT, t06, WINDINGS, 200)
    faults("T06, two phases together", T06_UNIT, t06, WINDINGS, 50, together=2)
    faults("T06, phase A alone with load and ambient", T06_UNIT, lone, WINDINGS[:1], 50)
    faults("T01 after its repair, whose fans switch unreported", T01_UNIT, repaired, WINDINGS, 60)
    faults("ETT, top oil alone, hourly", oil, ett, ["top_oil_temp"], 50)
    unlike_drifts(t06)
    lone_steps(ett)
    faulty_inputs(t06)
    print("\nRecovery over 12-hour losses: mean absolute error")
    recovery("T06", T06_UNIT, t06, WINDINGS, 300)
    recovery("T01 after its repair", T01_UNIT, repaired, WINDINGS, 100)
    recovery("T06, phase A alone", T06_UNIT, lone, WINDINGS[:1], 50)
    paper_protocol()
    real_heat()
    for method in ablation.WITHOUT:
        print(f"\nWithout {method}", flush=True)
        ablation.run_without(method, ablated, t06, t01)


def ablated(t06: Series, t01: Series) -> None:
    """The trials that each ablation repeats."""
    _count("T06", alerts(advance(T06_UNIT, None, t06).findings, T06_LEARNED), END - T06_LEARNED)
    faults("T06, one of three phases", T06_UNIT, t06, WINDINGS, 200)
    faults("T06, two phases together", T06_UNIT, t06, WINDINGS, 50, together=2)
    unlike_drifts(t06)
    broken_fan(t01)
    sys.stdout.flush()


def _count(name: str, found: list[Finding], span: float) -> None:
    thermal = sum(finding.kind == "thermal" for finding in found)
    months = span / MONTH
    counts = f"{len(found) - thermal:3} sensor {thermal:3} thermal"
    print(f"  {name:46} {counts} in {months:5.1f} months: {len(found) / months:.2f} a month")


def false_alerts(t06: Series, t01: Series, ett: Series) -> None:
    """On the healthy field units, and on 200 simulated unit-years."""
    print("False alerts on healthy units")
    runs = [
        ("T06, learned until 2017-07-31", T06_UNIT, t06, T06_LEARNED),
        ("T06, learning by itself", DRY, t06, int(t06.times[0])),
        ("T01 from 2017-09-01, relearned after repair", T01_UNIT, t01, T01_RELEARNED[1]),
        ("T01 from 2017-09-01, relearning by itself", DRY, t01, T01_RELEARNED[1]),
        ("ETT oil unit, learning by itself", Unit("oil"), ett, int(ett.times[0])),
        ("ETT with MW and MVAr", Unit("oil"), field.with_power(ett), int(ett.times[0])),
    ]
    for name, unit, series, since in runs:
        findings = advance(unit, None, series).findings
        _count(name, alerts(findings, since), series.times[-1] - since)
        if ties := sum(one.kind == "sensor" and one.severity == "info" for one in findings):
            print(f"    and {ties} ties between sensor and weather, which open no alert")
    found = [healthy.false_alerts(seed) for seed in HEALTHY_SEEDS]
    _count(f"{len(found)} simulated units, {sum(map(bool, found))} with any", [*chain(*found)], len(found) * YEAR)
    flags = paper.flagged(t06.between(field.moment("2017-06-01"), T06_LEARNED), t06.between(T06_LEARNED, END))
    monthly = paper.episodes(flags) / ((END - T06_LEARNED) / MONTH)
    print(f"  The paper's settings on T06: {flags.mean():.0%} of readings, in {monthly:.0f} episodes a month")


def broken_fan(t01: Series) -> None:
    """The one real fault in the field data."""
    print("\nT01's broken fan, with no learning period given")
    step = advance(DRY, None, t01)
    for finding in alerts(step.findings):
        if finding.raised < T01_REPAIRED:
            cleared = (
                "never" if finding.cleared is None else f"{(finding.cleared - T01_REPAIRED) / DAY:.1f} days after it"
            )
            print(
                f"  {finding.kind} {finding.type} on {finding.channel}: raised {to_datetime(finding.raised):%Y-%m-%d},"
            )
            print(f"  {(T01_REPAIRED - finding.raised) / DAY:.0f} days before the repair; cleared {cleared}")
    faulty, hot = t01.times < T01_REPAIRED, WINDINGS[2]
    replaced = ~np.isnan(step.estimates.values.get(f"{hot}:recovered", np.nan)) | step.discounted.get(hot, False)
    print(f"  Its readings replaced before the repair: {(replaced & faulty).sum()}")
    print(f"  Readings above a fixed {FIXED_ALARM:g} °C alarm: {(t01.values[hot] > FIXED_ALARM).sum()}")


def faults(name: str, unit: Unit, series: Series, channels: Sequence[str], each: int, together: int = 1) -> None:
    """`each` cases of each type, on `together` sensors at once."""
    print(f"  {name}, {each} of each type")
    cases = [
        case for kind in TYPES for case in injection.draw(series, unit.learn_until or 0, kind, channels, each, together)
    ]
    outcomes = injection.score(unit, series, cases)
    for kind in (*TYPES, "all"):
        scores = [
            (one.detected, one.right_sensor, one.right_type)
            for one in outcomes
            if kind in ("all", one.case.faults[0].type)
        ]
        print(f"    {kind:8}", *(f"{100 * share:6.1f}" for share in np.mean(scores, axis=0)))


def unlike_drifts(t06: Series) -> None:
    """Two phases that drift low, one faster than the other."""
    outcomes = injection.score(T06_UNIT, t06, injection.unlike_drifts(t06, T06_LEARNED, WINDINGS, 100, 0))
    named = [({fault.channel for fault in one.case.faults}, {it.channel for it in one.findings}) for one in outcomes]
    both, only = np.mean([(drifted <= blamed, drifted == blamed) for drifted, blamed in named], axis=0)
    print(f"  T06, 100 drifts of two phases at unlike rates: both named in {both:.0%}, and only they in {only:.0%}")


def lone_steps(ett: Series) -> None:
    """Steps on top oil that has no witness."""
    unit = Unit("oil", learn_until=field.moment("2017-01-01"))
    steps = injection.steps_seen(unit, field.with_power(ett), ETT_LEARNED, "top_oil_temp", 200, 0)
    for way, chosen in (("up", steps[:, 0] > 0), ("down", steps[:, 0] < 0)):
        seen, alerted = steps[chosen, 1:].mean(axis=0)
        print(f"  ETT with power, {chosen.sum()} steps {way} of 6 to 10 K: seen {seen:.0%}, alert {alerted:.0%}")


def faulty_inputs(t06: Series) -> None:
    """Lasting faults of ambient and currents, and heat of the whole unit."""
    print("\nLasting faults of the inputs: % named on that input; with a thermal alert; with 22 K of later heat found")
    metered = Series(t06.times, field.only(t06, "power").values | {"active_power": t06.values["power"] / 1000})
    groups = {
        "T06": [(T06_UNIT, *onset) for onset in inputs.onsets(T06_UNIT, t06, T06_LEARNED, 60, 0)],
        "T06 with its power": [(T06_UNIT, *onset) for onset in inputs.onsets(T06_UNIT, metered, T06_LEARNED, 60, 0)],
        "Simulated": list(inputs.simulated(INPUT_SEEDS)),
    }
    for name, cases in groups.items():
        for kind in inputs.KINDS:
            rng = np.random.default_rng(0)
            shares = np.mean([astuple(inputs.trial(*case, kind, rng)) for case in cases], axis=0)
            print(f"  {f'{name}, {kind} ({len(cases)})':42}", *(f"{100 * share:6.1f}" for share in shares))
    for name, cases in groups.items():
        days = np.array([inputs.whole_unit(*case, 10) for case in cases])
        print(f"  {name}, 10 K on the whole unit: {(days <= 3).mean():.0%} in three days, median {np.median(days):.1f}")


def recovery(name: str, unit: Unit, series: Series, channels: Sequence[str], count: int) -> None:
    """Errors in K over `count` losses."""
    errors, covered, given = losses.trial(unit, series, channels, count)
    print(f"  {name}, {count} losses: {given:.1%} of readings estimated; the 90 % band covers {covered:.1%}")
    for method, error in errors.items():
        print(f"    {method:40} {error:.3f} K")


def paper_protocol() -> None:
    """The sensor paper's own day of faults."""
    print("\nThe paper's protocol, simulated at 1 Hz on three units: time to the first estimate; mean and worst error")
    runs = [paper.protocol(seed) for seed in range(900_000, 900_003)]
    for results in zip(*runs, strict=True):
        fault, errors = results[0][0], np.concatenate([result[2] for result in results])
        delay = max(np.inf if result[1] is None else result[1] / SECOND for result in results)
        print(f"  {fault.type:8} {fault.channel} {delay:5.0f} s {errors.mean():6.3f} K {errors.max():6.3f} K")


def real_heat() -> None:
    """A thousand simulated faults."""
    trials = [(one.peak, one.hidden, one.reported, one.sensor_blamed, one.named) for one in overheating.trials(100, 10)]
    peak, hidden, reported, blamed, named = np.array(trials).T
    print(
        f"\nSimulated overheating, watched for two to three days: hidden in {hidden.sum():.0f} of {len(trials):,} cases"
    )
    print(f"  A sensor alert came too in {(blamed * reported).sum():.0f}, and alone in {(blamed > reported).sum():.0f}")
    print(f"  The alert names the true cause first in {named.sum() / reported.sum():.0%}")
    for low, high in ((0, 5), (5, 10), (10, 20), (20, np.inf)):
        chosen = (peak >= low) & (peak < high)
        print(
            f"  {low} to {high} K at a sensor: {chosen.sum():4} cases, thermal alert in {reported[chosen].mean():.1%}"
        )
