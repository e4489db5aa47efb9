"""Brings a unit's channels, whatever they are called and in whatever unit, to the estimator's one table."""

import numpy as np

from diagnostics.channels import CHANNELS
from diagnostics.series import Floats, Series
from diagnostics.temperature.sensors import INPUTS, MOST_SENSORS, OTHER, SENSORS, TOP_OIL, TRACKS, VOLTAGE, WINDING
from diagnostics.thermal.inputs import VOLTAGES
from diagnostics.unit import OwnSensor, Unit

_INPUT_COLUMNS = {name: column for column, name in enumerate(INPUTS)}


def own_sensors(unit: Unit) -> dict[str, tuple[int, OwnSensor]]:
    """The user's own channels that are temperatures of the transformer, each with its role."""
    roles = ((WINDING, unit.own_windings), (TOP_OIL, unit.own_top_oils))
    return {one.channel: (role, one) for role, sensors in roles for one in sensors}


def enrol(unit: Unit, series: Series, names: list[str], others: list[str]) -> list[tuple[int, str, int | None]]:
    """The row in which each new channel first has a value, its name, and its role if it is a sensor. In that order."""
    own, new = own_sensors(unit), []
    for name, column in series.values.items():
        if name in names or name in _INPUT_COLUMNS or name in VOLTAGES or name in others:
            continue
        role = SENSORS.index(name) if name in SENSORS else own[name][0] if name in own else None
        if (role is not None or (name not in CHANNELS and len(others) < TRACKS - OTHER)) and not np.isnan(column).all():
            new.append((int(np.isnan(column).argmin()), name, role))
    return sorted(new, key=lambda one: one[:2])


def table_of(unit: Unit, series: Series, names: list[str], others: list[str]) -> Floats:
    """Rows × (INPUTS, two other channels, then each sensor in °C)."""
    table, own = np.full((len(series), TRACKS + min(len(names), MOST_SENSORS)), np.nan), own_sensors(unit)
    for name, values in series.values.items():
        if name in VOLTAGES:  # the highest phase shows whether it is live
            np.fmax(table[:, VOLTAGE], np.abs(values), out=table[:, VOLTAGE])
        elif name in _INPUT_COLUMNS:
            table[:, _INPUT_COLUMNS[name]] = values
        elif name in names:
            if name in own:  # a 0 is a broken circuit in any unit
                values = np.where(values == 0, 0, (values - own[name][1].zero) * own[name][1].scale)
            column = table[:, TRACKS + min(names.index(name), MOST_SENSORS - 1)]
            np.fmax(column, values, out=column)
        elif name in others:
            table[:, OTHER + others.index(name)] = values
    return table
