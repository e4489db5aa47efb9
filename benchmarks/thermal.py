"""The thermal model beside Alliander's transformer-thermal-model, and the cost of headroom and of naming a cause."""

import time
import timeit
from collections.abc import Callable

import pandas as pd

from diagnostics.series import DAY, MINUTE, Series
from diagnostics.simulation.thermal import run
from diagnostics.simulation.thermal_design import random_design
from diagnostics.thermal.cause import name_cause
from diagnostics.thermal.headroom import headroom
from diagnostics.thermal.heating import advance

START = 20_000 * DAY
DESIGN = random_design(1, "oil")


def milliseconds(work: Callable[[], object]) -> float:
    """CPU time, the best of five."""
    return 1000 * min(timeit.repeat(work, timer=time.process_time, number=1, repeat=5))


def peer(series: Series) -> Callable[[], object]:
    from transformer_thermal_model.cooler import CoolerType
    from transformer_thermal_model.model import Model
    from transformer_thermal_model.schemas import InputProfile, UserTransformerSpecifications
    from transformer_thermal_model.transformer import PowerTransformer

    nameplate = UserTransformerSpecifications(load_loss=6, no_load_loss=1, nom_load_sec_side=1, amb_temp_surcharge=0)
    transformer = PowerTransformer(user_specs=nameplate, cooling_type=CoolerType.ONAN)
    times = pd.to_datetime(series.times, unit="us")
    profile = InputProfile.create(times, abs(series.values["load"]), series.values["ambient_temp"])
    return Model(profile, transformer).run


def compare(rows: int) -> None:
    truth = run(DESIGN, START, START + rows * MINUTE, MINUTE).truth
    series = Series(truth.times, {name: truth.values[name] for name in ("load", "ambient_temp")})
    ours, theirs = milliseconds(lambda: advance(DESIGN.unit, series)), milliseconds(peer(series))
    print(f"{f'thermal model, {rows:,} rows':34}{ours:10.2f}{theirs:10.2f}{theirs / ours:8.1f}")


def main() -> None:
    print(f"{'':34}{'ms':>10}{'peer, ms':>10}{'ratio':>8}")
    for rows in (144, 1440, 144_000):
        compare(rows)
    days = run(DESIGN, START, START + 2 * DAY, 10 * MINUTE)
    state, _ = advance(DESIGN.unit, days.measured)
    assert state
    print(f"{'headroom, three periods':34}{milliseconds(lambda: headroom(DESIGN.unit, state, state.time)):10.2f}")
    print(
        f"{'naming a cause':34}{milliseconds(lambda: name_cause(DESIGN.unit, days.measured, days.truth.values)):10.2f}"
    )


if __name__ == "__main__":
    main()
