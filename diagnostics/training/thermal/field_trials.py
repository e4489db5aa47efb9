"""PT-TNNet on two wind-turbine transformers from EDP Open Data, fed by the product's own pipeline."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from diagnostics import pipeline
from diagnostics.findings import Finding
from diagnostics.series import DAY, HOUR, Floats, Series
from diagnostics.thermal.cause import name_cause
from diagnostics.thermal.inputs import WINDINGS, load_of
from diagnostics.thermal.lag import lag
from diagnostics.thermal.window import WINDOW
from diagnostics.training.sensors.field import T01_REPAIRED, T06_LEARNED, turbine
from diagnostics.training.thermal.cases import SHOWS_HOURS, SHOWS_KELVIN
from diagnostics.unit import Unit

TURBINE = Unit("dry", rated_current=1700)
PHASES = WINDINGS[:3]
T06_RATED_RISE = 65  # K over ambient at full load
ADDED_KELVIN = 20


def names_for_the_broken_fan(series: Series) -> list[Finding]:
    """The alert on phase C as it stood at the end of each week before the repair."""
    state, alert, weekly = None, None, []
    for start in range(int(series.times[0]), T01_REPAIRED, 7 * DAY):
        if len(week := series.between(start, min(start + 7 * DAY, T01_REPAIRED))):
            step = pipeline.advance(TURBINE, state, week)
            state = step.state
            alert = next((found for found in step.findings if found.condition == "thermal:winding_temp_c"), alert)
            weekly += [alert] if alert and alert.cleared is None else []
    return weekly


def daily_windows(series: Series) -> Iterator[tuple[Series, dict[str, Floats]]]:
    """Measured and expected values, for each day after the baseline was learned."""
    estimates = pipeline.advance(replace(TURBINE, learn_until=T06_LEARNED), None, series).estimates
    for end in range(T06_LEARNED + WINDOW, int(series.times[-1]), DAY):
        measured, columns = series.between(end - WINDOW, end), estimates.between(end - WINDOW, end).values
        if len(measured):
            yield measured, {name: columns[f"{name}:expected"] for name in PHASES}


def added_heat(measured: Series) -> dict[str, Floats]:
    """The shape that each defect adds to a phase, as a share of its size at rated load."""
    losses = np.nan_to_num(load_of(TURBINE, measured)) ** 2
    keep = np.exp(-np.diff(measured.times, prepend=measured.times[0]) / HOUR)
    rise = measured.values[PHASES[0]] - measured.values["ambient_temp"]
    return {
        "winding": lag(losses, keep, losses[0]),
        "magnetic_circuit": np.ones(len(measured)),
        "cooling": rise / T06_RATED_RISE,
    }


def names_for_added_heat(windows: list[tuple[Series, dict[str, Floats]]]) -> dict[str, Counter[str]]:
    """Real readings and real baseline errors, with a made-up fault on one phase, on the days when it would show."""
    names: dict[str, Counter[str]] = defaultdict(Counter)
    for day, (measured, expected) in enumerate(windows):
        phase = PHASES[day % 3]
        for cause, shape in added_heat(measured).items():
            if (ADDED_KELVIN * shape >= SHOWS_KELVIN).mean() * WINDOW >= SHOWS_HOURS * HOUR:
                hot = {phase: (measured.values[phase] + ADDED_KELVIN * shape).round()}
                names[cause][name_cause(TURBINE, Series(measured.times, measured.values | hot), expected).fault] += 1
    return names


def report(data: Path) -> None:
    """Skips if `data` lacks the EDP files."""
    if not (data / "edp").exists():
        print(f"\nField trials skipped: {data / 'edp'} was not found")
        return
    weekly = names_for_the_broken_fan(turbine(data, "T01"))
    offered = sum("cooling" in (alert.type, *alert.evidence.get("alternatives", ())) for alert in weekly)
    print(
        f"\nT01, broken fan: the alert's cause in each of {len(weekly)} weeks: {dict(Counter(a.type for a in weekly))}"
    )
    print(
        f"  cooling named, first or as not ruled out, in {offered}; first called {weekly[0].type if weekly else None}"
    )
    windows = list(daily_windows(turbine(data, "T06")))
    verdicts = Counter(name_cause(TURBINE, *window).type for window in windows)
    print(f"T06, healthy: the network's own verdict on each day: {dict(verdicts)}")
    for cause, names in names_for_added_heat(windows).items():
        print(f"  with {ADDED_KELVIN} K of {cause} heat added to one phase: {dict(names)}")
