"""Follows one unit's hot spot and insulation ageing through its readings, a piece at a time."""

from dataclasses import dataclass, field, replace

import numpy as np

from diagnostics.load import HIGHEST_LOAD, per_unit_load
from diagnostics.series import DAY, HOUR, MINUTE, Floats, Mask, Series
from diagnostics.thermal import iec
from diagnostics.thermal.hold import HOLD, carried, held
from diagnostics.thermal.inputs import IMPOSSIBLE, TEMPERATURE_RANGE, WINDINGS, ambient_of, highest
from diagnostics.thermal.lag import lag
from diagnostics.thermal.ratings import DRY_HOT_SPOT_FACTOR, assumed_ratings, constants
from diagnostics.unit import Unit

# With no ambient sensor, each sum takes the less favourable of these, in °C. A warm day is the worse for a
# prediction; a cool one makes a measured temperature a larger rise.
WARM_AMBIENT = 30.0  # the hottest month's average under the standards' normal service conditions
COOL_AMBIENT = 10.0
EXCESS_MINUTES = 180  # long enough to average out a wrong time constant


@dataclass(frozen=True)
class ThermalState:
    """All that is needed to carry on, and to work out the headroom."""

    time: int
    since: int
    # The time and value of the last reading of each input: load, ambient, top_oil and winding.
    latest: dict[str, tuple[int, float]] = field(default_factory=dict)
    ambient_peaks: tuple[float, float] = (-273.0, -273.0)  # on the day of the last ambient reading, and the day before
    modelled: tuple[float, float, float] = (0, 0, 0)  # the loading guide's states, from load and ambient alone
    top_oil: float = 0  # measured where possible; for a dry type, the air
    hot_spot: float = 0
    excess: tuple[float, float] = (0, 0)  # K by which top oil and gradient have lately stood above the model
    life_used_hours: float = 0
    hours_covered: float = 0
    recovered_at: int | None = None  # when an input was last an estimate

    def reading(self, name: str) -> float | None:
        """An input's value as of `time`, or None if the model had to do without it."""
        if name in self.latest and self.time - self.latest[name][0] <= HOLD:
            return self.latest[name][1]
        return None


def advance(
    unit: Unit, series: Series, state: ThermalState | None = None, recovered: Mask | None = None
) -> tuple[ThermalState | None, Series]:
    """Carry `state` through later readings. `recovered` marks the rows that hold an estimate.

    The trace has a row for each of `series`: `hot_spot`, `top_oil` where it is measured, `load_implied` (1 where
    the hot spot rests on a load inferred from the oil), and what the nameplate predicts from load and ambient alone, as
    `expected_winding` and, with oil, `expected_top_oil`. The state stays None until a load or temperature is seen.
    """
    inputs = _inputs(unit, series)
    rows = ~(np.isnan(inputs.values["load"]) & np.isnan(inputs.values["top_oil"]) & np.isnan(inputs.values["winding"]))
    names = ["hot_spot", "top_oil", "load_implied", "expected_winding", *["expected_top_oil"] * (unit.kind == "oil")]
    trace = Series(series.times, {name: np.full(len(series), np.nan) for name in names})
    if state is None:
        if not rows.any():
            return None, trace
        first = int(rows.argmax())
        inputs.values["ambient"][:first] = np.nan
        state = ThermalState(time=int(series.times[first]) - HOLD - 1, since=int(series.times[first]))
    latest, peaks = _latest(inputs, state), _ambient_peaks(inputs, state)
    if rows.any():
        state, columns = _step(unit, _held(inputs, state)[rows], state)
        for name in names:
            trace.values[name][rows] = columns[name]
    recovered_at = state.recovered_at
    if recovered is not None and recovered.any():
        recovered_at = int(series.times[recovered][-1])
    return replace(state, latest=latest, ambient_peaks=peaks, recovered_at=recovered_at), trace


def assumptions(unit: Unit, state: ThermalState) -> list[str]:
    """Every input that was assumed rather than measured or read from the nameplate, in words."""
    load, ambient, top_oil, winding = (state.reading(name) for name in ("load", "ambient", "top_oil", "winding"))
    missing = [
        (ambient is None, f"Ambient is {COOL_AMBIENT:g} or {WARM_AMBIENT:g} °C, whichever is worse"),
        (load is None and top_oil is not None, "The load is what the top-oil rise implies"),
        (top_oil is None and winding is None, "Temperatures follow from the load, since none is measured"),
        (unit.kind == "dry" and winding is not None, f"The hot-spot rise is {DRY_HOT_SPOT_FACTOR} times that measured"),
        (unit.kind == "oil" and not unit.upgraded_paper, "The paper is not thermally upgraded"),
    ]
    return [words for applies, words in missing if applies] + assumed_ratings(unit)


def _inputs(unit: Unit, series: Series) -> Series:
    possible = TEMPERATURE_RANGE[0], IMPOSSIBLE
    columns = {
        "load": per_unit_load(unit, series),
        "ambient": ambient_of(series),
        "top_oil": highest(series, ["top_oil_temp"] if unit.kind == "oil" else [], possible),
        "winding": highest(series, WINDINGS, possible),
    }
    return Series(series.times, columns)


def _latest(inputs: Series, state: ThermalState) -> dict[str, tuple[int, float]]:
    latest = dict(state.latest)
    for name, values in inputs.values.items():
        (seen,) = np.nonzero(~np.isnan(values))
        if len(seen):
            latest[name] = int(inputs.times[seen[-1]]), float(values[seen[-1]])
    return latest


def _held(inputs: Series, state: ThermalState) -> Series:
    columns = dict(inputs.values)
    for name, values in inputs.values.items():
        fresh = ~np.isnan(values)
        if not fresh.all() and (name in state.latest or fresh.any()):
            saved = np.array(state.latest.get(name, (0, np.nan)))
            read_at, last = carried(saved, np.column_stack([inputs.times, values]), fresh[:, None])[1:].T
            columns[name] = held(last, inputs.times - read_at)
    return Series(inputs.times, columns)


def _ambient_peaks(inputs: Series, state: ThermalState) -> tuple[float, float]:
    seen = ~np.isnan(inputs.values["ambient"])
    if not seen.any():
        return state.ambient_peaks
    days, ambient = inputs.times[seen] // DAY, inputs.values["ambient"][seen]
    last_day = state.latest.get("ambient", (0, 0))[0] // DAY
    before = {last_day: state.ambient_peaks[0], last_day - 1: state.ambient_peaks[1]}
    today, yesterday = (ambient.max(where=days == day, initial=before.get(day, -273)) for day in days[-1] - [0, 1])
    return float(today), float(yesterday)


def _step(unit: Unit, inputs: Series, state: ThermalState) -> tuple[ThermalState, dict[str, Floats]]:
    rated = constants(unit)
    load, ambient, top_oil, winding = (inputs.values[name] for name in ("load", "ambient", "top_oil", "winding"))
    ambient, cool = _or(ambient, WARM_AMBIENT), _or(ambient, COOL_AMBIENT)
    loaded = ~np.isnan(load)
    if unit.kind == "oil" and not loaded.all():
        load = _or(load, iec.steady_load(rated, top_oil - cool))
    # Such values count in the hot spot. They are as likely a wrong rating or a broken sensor, so they use no life.
    wild = (inputs.values["load"] > HIGHEST_LOAD) | (np.fmax(top_oil, winding) > TEMPERATURE_RANGE[1])
    load = np.minimum(load, HIGHEST_LOAD)
    elapsed = inputs.times - np.append(state.time, inputs.times[:-1])
    covered = elapsed <= HOLD
    minutes = np.where(covered, elapsed / MINUTE, np.inf)

    modelled = iec.respond(rated, minutes, _or(load, 1.0), ambient, np.array(state.modelled))
    expected = iec.hot_spot(modelled)
    if unit.kind == "dry":
        winding = np.fmax(winding, cool + DRY_HOT_SPOT_FACTOR * (winding - cool))
    hot_spot = _or(np.fmax(winding, top_oil + np.maximum(iec.gradient(modelled), 0)), expected)
    top_oil = _or(top_oil, modelled[:, 0])

    above = np.column_stack([top_oil - modelled[:, 0], hot_spot - top_oil - iec.gradient(modelled)])
    excess = lag(above * loaded[:, None], np.exp(-minutes / EXCESS_MINUTES), state.excess)
    hours = (covered & ~wild) * elapsed / HOUR
    state = replace(
        state,
        time=int(inputs.times[-1]),
        modelled=tuple(modelled[-1].tolist()),
        top_oil=float(top_oil[-1]),
        hot_spot=float(hot_spot[-1]),
        excess=tuple(excess[-1].tolist()),
        life_used_hours=state.life_used_hours + float(iec.ageing_rate(unit, hot_spot) @ hours),
        hours_covered=state.hours_covered + float(hours.sum()),
    )
    # A dry type's sensors read about the mean winding temperature, not the hot spot.
    sensed = expected if unit.kind == "oil" else modelled[:, 0] + iec.gradient(modelled) / DRY_HOT_SPOT_FACTOR
    return state, {
        "hot_spot": hot_spot,
        "top_oil": inputs.values["top_oil"],
        "load_implied": ~loaded & ~(winding >= hot_spot),
        "expected_winding": np.where(loaded, sensed, np.nan),
        "expected_top_oil": np.where(loaded, modelled[:, 0], np.nan),
    }


def _or(values: Floats, fallback: Floats | float) -> Floats:
    return np.where(np.isnan(values), fallback, values)
