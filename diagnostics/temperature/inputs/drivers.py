"""What drives a transformer's temperatures: air, load and cooling, each seen through several thermal lags."""

from math import cos, isnan, nan, pi, sin

from diagnostics.compiled import either, gain, kernel
from diagnostics.series import DAY, Floats
from diagnostics.temperature.inputs.load import held
from diagnostics.temperature.parameters import LAGS, STALE
from diagnostics.temperature.sensors import FANS
from diagnostics.temperature.state import (
    AIR_ERROR,
    AIR_SIGNAL,
    LOAD_SIGNAL,
    LOSSES,
    SKEW_A,
    SKEW_C,
    STAGE,
    STAGE_LOSSES,
    Core,
)

USUAL_AMBIENT = 20.0  # °C
# Where each group of the baseline's terms begins, after the constant. Losses go with the square of the load; with the
# load itself beside them, a regression can also follow the lower exponents of natural and forced cooling. A thermostat
# that nobody reports bends the line, which the last two terms allow for.
AIR_TERMS, LOSS_TERMS, LOAD_TERMS, STAGE_TERMS = 1, 4, 9, 12
COOLED_TERMS, SKEW_TERMS, DAY_TERMS, BENT_TERMS = 17, 19, 21, 23
SLOW = 3  # the place in LAGS of the lag through which a whole unit follows its air and load


@kernel
def fans_unreported(core: Core) -> bool:
    """Whether the unit may have fans whose state is not sent."""
    return core.rating.fans and core.inputs[FANS].at < 0


@kernel
def follow(core: Core) -> None:
    """Carry the lags through a row. An input that is not known tends to its recent mean."""
    air, load, hours = core.air, core.load, core.feed.elapsed
    stage = either(held(core, FANS), nan if core.inputs[FANS].at > 0 else core.stage * 1.0)
    mean = either(load.currents[0] ** 2 + load.currents[1] ** 2 + load.currents[2] ** 2, nan) / 3
    skew = load.value**2 / (mean + 1e-9)
    for lag in range(len(LAGS)):
        share = gain(hours, LAGS[lag])
        _lag(core, AIR_SIGNAL, lag, share, either(air.value, air.usual))
        _lag(core, AIR_ERROR, lag, share, air.offset if air.suspected else 0.0)
        _lag(core, LOSSES, lag, share, load.value**2)
        _lag(core, LOAD_SIGNAL, lag, share, load.value)
        _lag(core, STAGE, lag, share, stage)
        _lag(core, STAGE_LOSSES, lag, share, stage * load.value**2)
        _lag(core, SKEW_A, lag, share, skew * (load.currents[0] ** 2 - load.currents[1] ** 2))
        _lag(core, SKEW_C, lag, share, skew * (load.currents[2] ** 2 - load.currents[1] ** 2))
    unknown = isnan(load.value) or (core.feed.resumed and hours > STALE)
    # A winding can follow a load that nobody saw within the hour, and the whole unit takes hours to forget it.
    load.doubt += gain(hours, STALE / 2 if unknown else 2 * STALE) * (unknown - load.doubt)
    if not isnan(air.value) and air.used:
        air.drift -= gain(hours, LAGS[SLOW]) * air.drift
    core.datum = air.drift + (either(core.lags[AIR_SIGNAL, SLOW], USUAL_AMBIENT) if air.used else USUAL_AMBIENT)


@kernel
def _lag(core: Core, signal: int, lag: int, share: float, target: float) -> None:
    now = core.lags[signal, lag]
    target = either(target, core.lags[signal, len(LAGS) - 1])
    core.lags[signal, lag] = target if isnan(now) else now + share * (target - now)


@kernel
def terms(core: Core, row: Floats) -> None:
    """Fills the start of `row`. An input that the baseline does not use gives 0."""
    lags, air = core.lags, core.lags[AIR_SIGNAL, SLOW] if core.air.used else nan
    loaded, angle = 1.0 if core.load.used else 0.0, 2 * pi * (core.feed.time % DAY) / DAY
    row[0], row[AIR_TERMS], row[DAY_TERMS], row[DAY_TERMS + 1] = 1.0, air - USUAL_AMBIENT, cos(angle), sin(angle)
    row[AIR_TERMS + 1], row[AIR_TERMS + 2] = lags[AIR_SIGNAL, 1] - air, lags[AIR_SIGNAL, 4] - air
    for lag in range(len(LAGS)):
        row[LOSS_TERMS + lag], row[STAGE_TERMS + lag] = loaded * lags[LOSSES, lag], lags[STAGE, lag]
    for place in range(STAGE_TERMS - LOAD_TERMS):
        row[LOAD_TERMS + place] = loaded * lags[LOAD_SIGNAL, 1 + place]
    for place in range(2):
        row[COOLED_TERMS + place] = loaded * lags[STAGE_LOSSES, 1 + 2 * place]
        row[SKEW_TERMS + place] = loaded * lags[SKEW_A + place, 2]
    row[BENT_TERMS], row[BENT_TERMS + 1] = row[AIR_TERMS] * row[LOSS_TERMS + 2], row[AIR_TERMS] ** 2
    for term in range(BENT_TERMS + 2):
        row[term] = either(row[term], 0.0)
