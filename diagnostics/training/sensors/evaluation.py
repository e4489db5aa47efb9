"""Prints every figure in docs/sensors.md. One set of defaults serves every unit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from diagnostics.findings import Finding
from diagnostics.pipeline import advance
from diagnostics.series import DAY, MINUTE, SECOND, YEAR, Series, to_datetime
from diagnostics.simulation.sensor_faults import TYPES
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import random_design
from diagnostics.training.sensors import field, injection, losses, overheating, paper
from diagnostics.training.sensors.field import END, MONTH, T01_RELEARNED, T01_REPAIRED, T06_LEARNED, WINDINGS, alerts
from diagnostics.unit import Unit

DRY = Unit("dry", rated_current=1700)
T06_UNIT = replace(DRY, learn_until=T06_LEARNED)
T01_UNIT = replace(DRY, learn_from=T01_RELEARNED[0], learn_until=T01_RELEARNED[1])
FIXED_ALARM = 130.0  # °C, the sensor paper's controller
HEALTHY_SEEDS, HEALTHY_SPAN = range(800_000, 800_040), 180 * DAY


def report(data: Path) -> None:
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
    print("\nRecovery over 12-hour losses: mean absolute error")
    recovery("T06", T06_UNIT, t06, WINDINGS, 300)
    recovery("T01 after its repair", T01_UNIT, repaired, WINDINGS, 100)
    recovery("T06, phase A alone", T06_UNIT, lone, WINDINGS[:1], 50)
    paper_protocol()
    real_heat()


def _count(name: str, found: list[Finding], span: float) -> None:
    thermal = sum(finding.kind == "thermal" for finding in found)
    months = span / MONTH
    counts = f"{len(found) - thermal:3} sensor {thermal:3} thermal"
    print(f"  {name:46} {counts} in {months:5.1f} months: {len(found) / months:.2f} a month")


def false_alerts(t06: Series, t01: Series, ett: Series) -> None:
    print("False alerts on healthy units")
    runs = [
        ("T06, learned until 2017-07-31", T06_UNIT, t06, T06_LEARNED),
        ("T06, learning by itself", DRY, t06, int(t06.times[0])),
        ("T01 from 2017-09-01, relearned after repair", T01_UNIT, t01, T01_RELEARNED[1]),
        ("T01 from 2017-09-01, relearning by itself", DRY, t01, T01_RELEARNED[1]),
        ("ETT oil unit, learning by itself", Unit("oil"), ett, int(ett.times[0])),
    ]
    for name, unit, series, since in runs:
        _count(name, alerts(advance(unit, None, series).findings, since), series.times[-1] - since)
    found = []
    for seed in HEALTHY_SEEDS:
        design, start = random_design(seed), 54 * YEAR // DAY * DAY + seed % 40 * 9 * DAY
        found += alerts(advance(design.unit, None, simulate(design, start, start + HEALTHY_SPAN, 10 * MINUTE)).findings)
    _count(f"{len(HEALTHY_SEEDS)} simulated units", found, len(HEALTHY_SEEDS) * HEALTHY_SPAN)
    flags = paper.flagged(t06.between(field.moment("2017-06-01"), T06_LEARNED), t06.between(T06_LEARNED, END))
    monthly = paper.episodes(flags) / ((END - T06_LEARNED) / MONTH)
    print(f"  The paper's settings on T06: {flags.mean():.0%} of readings, in {monthly:.0f} episodes a month")


def broken_fan(t01: Series) -> None:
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


def recovery(name: str, unit: Unit, series: Series, channels: Sequence[str], count: int) -> None:
    errors, covered, given = losses.trial(unit, series, channels, count)
    print(f"  {name}, {count} losses: {given:.1%} of readings estimated; the 90 % band covers {covered:.1%}")
    for method, error in errors.items():
        print(f"    {method:40} {error:.3f} K")


def paper_protocol() -> None:
    print("\nThe paper's protocol, simulated at 1 Hz on three units: time to the first estimate; mean and worst error")
    runs = [paper.protocol(seed) for seed in range(900_000, 900_003)]
    for results in zip(*runs, strict=True):
        fault, errors = results[0][0], np.concatenate([result[2] for result in results])
        delay = max(np.inf if result[1] is None else result[1] / SECOND for result in results)
        print(f"  {fault.type:8} {fault.channel} {delay:5.0f} s {errors.mean():6.3f} K {errors.max():6.3f} K")


def real_heat() -> None:
    trials = [(one.peak, one.hidden, one.reported, one.sensor_blamed) for one in overheating.trials(100, 10)]
    peak, hidden, reported, blamed = np.array(trials).T
    print(
        f"\nSimulated overheating, watched for two to three days: hidden in {hidden.sum():.0f} of {len(trials):,} cases"
    )
    print(f"  A sensor alert came too in {(blamed * reported).sum():.0f}, and alone in {(blamed > reported).sum():.0f}")
    for low, high in ((0, 5), (5, 10), (10, 20), (20, np.inf)):
        chosen = (peak >= low) & (peak < high)
        print(
            f"  {low} to {high} K at a sensor: {chosen.sum():4} cases, thermal alert in {reported[chosen].mean():.1%}"
        )
