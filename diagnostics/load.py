"""Per-unit load, however it is measured. Where two measures disagree, the higher counts."""

from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from typing import TypeAlias

import numpy as np

from diagnostics.series import DAWN, HOUR, Floats, Series
from diagnostics.unit import Unit

Latest: TypeAlias = Mapping[str, tuple[int, float]]  # each channel's newest time and value

CURRENTS = ("current_a", "current_b", "current_c")
PAIR = ("active_power", "reactive_power")
POWERS = (*PAIR, "apparent_power")
LOAD_CHANNELS = ("load", *CURRENTS, *POWERS)
SAME_TIME = HOUR  # readings this close to the newest still tell of the present load
# The most that an idle input shows, in p.u., A, MVA and V, by the group of its channel.
NOISE = {"load": 0.02, "current": 5.0, "power": 0.2, "voltage": 10.0}
RATING_MISMATCH = "rating_mismatch"  # the type of finding that says that load and rating cannot both be right
HIGHEST_LOAD = 3.0  # p.u. IEC 60076-7 allows 2 at most, for half an hour.
SHORT_CIRCUIT = 25.0  # p.u., through the lowest usual impedance, 4 %. More power than this is in kW, not MW.


def rated_current(unit: Unit) -> float | None:
    """In A, where the currents are measured: as stated, or else from the MVA and that winding's kV, for three phases.

    If no winding is named it is the high-voltage one's, which makes the most of any current and so hides no overload.
    """
    kv = {"": unit.voltage_kv, "hv": unit.voltage_kv, "lv": unit.low_voltage_kv}.get(unit.measured_winding)
    return unit.rated_current or (1000 * unit.rated_mva / (3**0.5 * kv) if unit.rated_mva and kv else None)


def winding_is_assumed(unit: Unit) -> bool:
    """Whether the rated current rests on a guess. The currents then count only for want of another measure."""
    return not (unit.rated_current or unit.measured_winding) and rated_current(unit) is not None


def rated_values(unit: Unit) -> dict[str, float]:
    """What each channel that measures load reads at 1 p.u. Those that the nameplate cannot scale are left out."""
    ratings = {"load": 1.0} | dict.fromkeys(CURRENTS, rated_current(unit)) | dict.fromkeys(POWERS, unit.rated_mva)
    return {name: rating for name, rating in ratings.items() if rating}


def measures(series: Series, before: Latest | None = None) -> dict[str, Floats]:
    """Those that the series has of `load` (p.u.), `current` (A, the highest phase) and `power` (MVA). No sign is kept.

    MW and MVAr are paired in each row. Given the readings `before` the series, they may also arrive apart.
    """
    values = series.values
    sizes = {name: np.abs(values[name]) for name in ("load", *CURRENTS, "apparent_power") if name in values}
    found = {"load": [sizes.get("load")], "current": [sizes.get(name) for name in CURRENTS]}
    found["power"] = [sizes.get("apparent_power")]
    if pair := [values[name] for name in PAIR if name in values]:
        active, reactive = (_standing(series, name, before) for name in PAIR)
        found["power"].append(np.where(np.isnan(pair).all(axis=0), np.nan, np.hypot(active, np.nan_to_num(reactive))))
    present = {name: [column for column in columns if column is not None] for name, columns in found.items()}
    return {name: reduce(np.fmax, columns) for name, columns in present.items() if columns}


def per_unit_measures(unit: Unit, series: Series, before: Latest | None) -> dict[str, Floats]:
    """Those `measures` that the nameplate can scale, in p.u."""
    ratings = {"load": 1.0, "current": rated_current(unit), "power": unit.rated_mva}
    loads = {name: size / rating for name, size in measures(series, before).items() if (rating := ratings[name])}
    if "current" in loads and winding_is_assumed(unit):
        others = (_standing(series, name, before) for name in ("load", "active_power", "apparent_power"))
        loads["current"] = np.where(np.isnan(_highest(others, len(series))), loads["current"], np.nan)
    return loads


def per_unit_load(unit: Unit, series: Series, before: Latest | None = None) -> Floats:
    """The load in each row, in p.u. and in either direction. NaN where it is not known.

    Each row stands alone unless `before` is given: `{}` for a whole series, and `newest` of the earlier pieces for a
    piece. Channels that arrive in different rows are then read together.
    """
    loads = per_unit_measures(unit, series, before)
    if "current" in loads and winding_is_assumed(unit):  # more than a transformer could carry disproves the guess
        loads["current"] = np.where(loads["current"] > HIGHEST_LOAD, np.nan, loads["current"])
    if "power" in loads:
        loads["power"] = np.where(loads["power"] > SHORT_CIRCUIT, np.nan, loads["power"])
    return _highest(loads.values(), len(series))


def newest(series: Series, before: Latest) -> dict[str, tuple[int, float]]:
    """`before`, brought up to the end of the series for each channel that measures load."""
    latest = dict(before)
    for name in LOAD_CHANNELS:
        if name in series.values and (rows := np.flatnonzero(~np.isnan(series.values[name]))).size:
            latest[name] = int(series.times[rows[-1]]), float(series.values[name][rows[-1]])
    return latest


def present_load(unit: Unit, latest: Latest) -> tuple[int, float] | None:
    """The time and the load in p.u., from each channel's newest time and value. None if it is not measured."""
    readings = {name: latest[name] for name in rated_values(unit) if name in latest}
    time = max((time for time, _ in readings.values()), default=0)
    row = {name: np.array([value], float) for name, (at, value) in readings.items() if time - at <= SAME_TIME}
    load = float(per_unit_load(unit, Series(np.array([time]), row))[0])
    return None if np.isnan(load) else (time, load)


def blind_spots(unit: Unit, channels: Collection[str]) -> list[str]:
    """What is unknown or assumed about the load of a unit that reports these channels, as sentences."""
    sent = {name for name in LOAD_CHANNELS if name in channels and name != "reactive_power"}
    usable = sent & rated_values(unit).keys()
    if not usable:
        lacking = {"rated current": sent & {*CURRENTS}, "rating in MVA": sent & {*POWERS}}
        return [f"Without the {rating}, overload cannot be seen." for rating, needed in lacking.items() if needed]
    if winding_is_assumed(unit) and not (usable := usable - {*CURRENTS}):
        return ["The currents are taken to be the high-voltage winding's, since the nameplate does not say."]
    if usable == {"active_power"} and "reactive_power" not in channels:
        return ["Without MVAr, the load is understated when the power factor is poor."]
    return []


def _standing(series: Series, name: str, before: Latest | None) -> Floats:
    """A channel's column. With `before`, each reading also fills the blanks within SAME_TIME after it."""
    column = series.values[name] if name in series.values else np.full(len(series), np.nan)
    if before is None or not (blank := np.isnan(column)).any():
        return column
    time, value = before.get(name, (DAWN, np.nan))
    last = np.cumsum(~blank)
    ages = series.times - np.append(time, series.times[~blank])[last]
    return np.where(np.abs(ages) <= SAME_TIME, np.append(value, column[~blank])[last], np.nan)


def _highest(columns: Iterable[Floats], rows: int) -> Floats:
    return reduce(np.fmax, columns, np.full(rows, np.nan))
