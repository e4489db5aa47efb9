"""Hourly means of the last two days, from which PT-TNNet names the cause of heat."""

from math import isnan, nan

import numpy as np

from diagnostics.compiled import higher, kernel
from diagnostics.series import HOUR, Floats, Series
from diagnostics.temperature.inputs.load import held
from diagnostics.temperature.sensors import AMBIENT, FANS, SENSORS, VOLTAGE, WITHHELD
from diagnostics.temperature.state import Core, Sensors
from diagnostics.thermal.inputs import VOLTAGES
from diagnostics.thermal.window import STEPS as HOURS

DUTY = ("load", AMBIENT, "fans_on", VOLTAGES[0])  # the first columns; then each sensor's reading and expected value


@kernel
def extend(core: Core, sensors: Sensors, window: Floats) -> None:
    """The rows are a ring of hours, and then the counts of the newest."""
    hour = core.feed.time // HOUR
    for skipped in range(max(core.hour + 1, hour - HOURS + 1), hour + 1):
        for column in range(window.shape[1]):
            window[skipped % HOURS, column], window[HOURS, column] = nan, 0
    core.hour, load = hour, core.load
    volts = held(core, VOLTAGE)
    duty = higher(load.value, load.per_unit * load.rated[load.source]), core.air.value, held(core, FANS), volts
    for column in range(window.shape[1]):
        if column < 4:
            value = duty[column]
        else:
            one = sensors[column // 2 - 2]
            value = (
                (one.expected if one.fitted else nan) if column % 2 else one.reading if one.verdict <= WITHHELD else nan
            )
        if not isnan(value):
            window[HOURS, column] += 1
            mean = window[hour % HOURS, column]
            window[hour % HOURS, column] = value if isnan(mean) else mean + (value - mean) / window[HOURS, column]


def means(core: Core, sensors: Sensors, window: Floats, subject: int | None) -> tuple[Series, dict[str, Floats]]:
    """Measured and expected values under the standard channels' names.

    Of several sensors like one channel, the `subject` counts, or else the one that stands furthest above its baseline.
    """
    hours = int(core.hour) + 1 - HOURS + np.arange(HOURS)
    table = window[hours % HOURS].astype(float).T
    measured = {name: column for name, column in zip(DUTY, table, strict=False) if not np.isnan(column).all()}
    expected = {}
    for place in sorted(range(len(sensors)), key=lambda one: (one == subject, np.nan_to_num(sensors[one].residual))):
        name, (reading, baseline) = SENSORS[sensors[place].role], table[4 + 2 * place : 6 + 2 * place]
        if not np.isnan(reading).all():
            measured[name], expected[name] = reading, reading if np.isnan(baseline).all() else baseline
    return Series(hours * HOUR, measured), expected
