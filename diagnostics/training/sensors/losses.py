"""Recovery of a lost sensor over twelve hours, beside simpler estimates."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from diagnostics.pipeline import advance
from diagnostics.series import Floats, Series
from diagnostics.simulation.sensor_faults import inject
from diagnostics.temperature.recovery.losses import regress
from diagnostics.training.sensors import direct, injection
from diagnostics.unit import Unit


def trial(
    unit: Unit, series: Series, channels: Sequence[str], count: int, seed: int = 0
) -> tuple[dict[str, float], float, float]:
    """Each method's mean absolute error, the share of readings inside the band, and the share that got an estimate."""
    assert unit.learn_until
    cases = injection.draw(series, unit.learn_until, "dropout", channels, count, seed=seed)
    before = dict(injection.states(unit, series, [case.faults[0].start for case in cases]))
    simpler = _simpler(unit, series, channels, unit.learn_until)
    errors, inside = defaultdict(list), []
    for case in cases:
        (fault,), span = case.faults, case.truth[:-1]
        truth, rows = span.values[fault.channel], np.searchsorted(series.times, span.times)
        estimates = advance(unit, before[fault.start], inject(span, case.faults)).estimates.values
        value, low, high = (estimates.get(f"{fault.channel}:{part}", np.nan) for part in ("recovered", "low", "high"))
        guesses = {
            "Coilwatch": value,
            "the same, not rounded to whole degrees": (low + high) / 2,
            **{method: by_channel[fault.channel][rows] for method, by_channel in simpler.items()},
            "holding the last value": series.values[fault.channel][rows[0] - 1],
        }
        for method, guess in guesses.items():
            errors[method].append(np.abs(guess - truth))
        inside.append((truth >= low) & (truth <= high))
    given = ~np.isnan(errors["Coilwatch"])
    means = {method: float(np.nanmean(error)) for method, error in errors.items()}
    return means, float(np.array(inside)[given].mean()), float(given.mean())


def _simpler(unit: Unit, series: Series, channels: Sequence[str], until: int) -> dict[str, dict[str, Floats]]:
    """Estimates for every row, by method and channel, fitted on the rows before `until`."""
    whole = direct.learn(unit, series, until - int(series.times[0]))
    own, siblings, learned = {}, {}, series.times < until
    for name in channels:
        sensor, readings = whole.names.index(name), series.values[name]
        helpers = [other for other in range(len(whole.names)) if other != sensor]
        regression = regress(whole.memory, sensor, helpers)
        own[name] = readings - np.interp(series.times, whole.times, regression.sigma * regression.residual(whole.rows))
        others = np.column_stack([np.ones(len(series)), *(series.values[whole.names[other]] for other in helpers)])
        siblings[name] = others @ np.linalg.lstsq(others[learned], readings[learned])[0]
    return {"its regression without the LSTM": own, "regression on the other phases": siblings}
