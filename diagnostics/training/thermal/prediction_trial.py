"""Predicts temperatures 2 and 24 hours ahead, with each unit's fitted constants and with the loading guide's."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from diagnostics.series import DAY, Floats
from diagnostics.thermal.fitted.backtest import HORIZONS, MONTH, errors, origins
from diagnostics.thermal.fitted.fitting import WINDOW, fit, unfitted
from diagnostics.thermal.fitted.history import History, history_of
from diagnostics.thermal.ratings import constants
from diagnostics.training.sensors.field import END, T06_LEARNED, turbine
from diagnostics.training.thermal.headroom_trial import Subject
from diagnostics.unit import Unit

FINAL = range(5_200_000, 5_200_500)
PEER_UNITS = 40  # the peer is slow


def both(unit: Unit, history: History, since: int, on_oil: bool) -> Floats:
    """The errors after `since` of a model fitted before it, then those of the guide's constants."""
    model = fit(unit, history[(history.times < since) & (history.times >= since - WINDOW)])
    assert model
    return np.hstack([errors(unit, one, history, since, on_oil) for one in (model, unfitted(unit))])


def peer_errors(unit: Unit, history: History, since: int) -> Floats:
    """Of the top oil by Alliander's transformer-thermal-model, with the same nameplate and the same starts."""
    from transformer_thermal_model.cooler import CoolerType
    from transformer_thermal_model.model import Model
    from transformer_thermal_model.schemas import InputProfile, UserTransformerSpecifications
    from transformer_thermal_model.schemas.thermal_model.initial_state import InitialTopOilTemp
    from transformer_thermal_model.transformer import PowerTransformer

    rated = constants(unit)
    nameplate = UserTransformerSpecifications(
        load_loss=rated.loss_ratio,
        no_load_loss=1,
        nom_load_sec_side=1,
        amb_temp_surcharge=0,
        top_oil_temp_rise=rated.top_oil_rise,
    )
    transformer = PowerTransformer(user_specs=nameplate, cooling_type=CoolerType[unit.cooling])
    found = []
    for start, ends in zip(*origins(history, since), strict=True):
        part = history[start : max(ends.max(), start + 1) + 1]
        profile = InputProfile.create(pd.to_datetime(part.times, unit="us"), part.load, part.ambient)
        first = InitialTopOilTemp(initial_top_oil_temp=part.top_oil[0])
        missed = (
            Model(profile, transformer, initial_condition=first).run().top_oil_temp_profile.to_numpy() - part.top_oil
        )
        found.append([missed[end - start] if end > 0 else np.nan for end in ends])
    return np.array(found)


def report_simulated(seeds: Iterable[int] = FINAL) -> None:
    """Each unit is fitted on 45 days, and predicts the next 30."""
    for kind in ("oil", "viscous"):
        tops, windings = [], []
        peers: list[Floats] = []
        for subject in (Subject(seed, kind, days=75) for seed in seeds):
            unit, since = subject.unit, subject.now - MONTH
            history = history_of(unit, subject.readings())
            if np.isnan(history.ambient).all():
                continue
            tops.append(both(unit, history, since, True))
            if np.isfinite(history.winding).any():
                windings.append(both(unit, history, since, False))
            if len(peers) < PEER_UNITS and unit.cooling in ("ONAN", "ONAF") and (unit.rated_mva or 0) > 2.5:
                peers.append(np.hstack([tops[-1][:, : len(HORIZONS)], peer_errors(unit, history, since)]))
        _print(f"{kind}, top oil", tops)
        _print(f"{kind}, winding", windings)
        _print(f"{kind}, top oil, against Alliander's model", peers)


def report_field(data: Path) -> None:
    """Each week is predicted by a model fitted before it. Rows that the source filled by repeating are left out."""
    unit, series = Unit("dry", rated_current=1700), turbine(data, "T06")
    table = np.column_stack(list(series.values.values()))
    history = history_of(unit, series[np.append(True, (table[1:] != table[:-1]).any(axis=1))])
    weeks = range(T06_LEARNED, END - 7 * DAY, 7 * DAY)
    found = [both(unit, history[history.times < since + 8 * DAY], since, False) for since in weeks]
    _print("T06, hottest winding", [np.vstack(found)])


def report(data: Path) -> None:
    """Prints the errors on field data, and then in simulation."""
    print(f"\nRoot-mean-square error in K, {' and '.join(map(str, HORIZONS))} hours ahead")
    report_field(data)
    report_simulated()


def _print(name: str, units: list[Floats]) -> None:
    each = np.array([np.sqrt(np.nanmean(one**2, axis=0)) for one in units])
    fitted, guide = np.split(each, 2, axis=1)
    halved = 100 * (fitted <= guide / 2).mean(axis=0)
    print(
        f"  {name} ({len(units)}): fitted {fitted.mean(axis=0).round(2)}, the guide's {guide.mean(axis=0).round(2)}; "
        f"halved on {halved.round()} % of units"
    )
