"""PT-TNNet on two wind-turbine transformers from EDP Open Data, fed by the product's own pipeline."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from diagnostics import pipeline
from diagnostics.findings import Finding
from diagnostics.series import DAY, Series
from diagnostics.thermal.cause import name_cause
from diagnostics.thermal.inputs import WINDINGS
from diagnostics.thermal.window import WINDOW
from diagnostics.training.sensors.field import T01_REPAIRED, T06_LEARNED, turbine
from diagnostics.unit import Unit

TURBINE = Unit("dry", rated_current=1700)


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


def verdicts_in_health(series: Series) -> Counter[str]:
    """What the network alone makes of each day after the baseline was learned."""
    estimates = pipeline.advance(replace(TURBINE, learn_until=T06_LEARNED), None, series).estimates
    verdicts: Counter[str] = Counter()
    for end in range(T06_LEARNED + WINDOW, int(series.times[-1]), DAY):
        measured, columns = series.between(end - WINDOW, end), estimates.between(end - WINDOW, end).values
        if len(measured):
            expected = {name: columns[f"{name}:expected"] for name in WINDINGS if name in series.values}
            verdicts[name_cause(TURBINE, measured, expected).type] += 1
    return verdicts


def report(data: Path) -> None:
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
    print(f"T06, healthy: the network's verdict on each day: {dict(verdicts_in_health(turbine(data, 'T06')))}")
