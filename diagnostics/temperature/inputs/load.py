"""The load that is believed, from whichever of currents, power and `load` are sound.

The baseline keeps to one source, for which the others stand in. Limits take the highest measure, as in
`diagnostics.load`: in doubt, load is real.
"""

from math import hypot, isnan, log, nan

from diagnostics.compiled import either, higher, kernel
from diagnostics.load import HIGHEST_LOAD, NOISE
from diagnostics.series import DAY, HOUR
from diagnostics.temperature import parameters as p
from diagnostics.temperature.faults.reports import report, report_silence, withdraw
from diagnostics.temperature.inputs.feed import is_late, is_silent, surprise
from diagnostics.temperature.sensors import (
    ACTIVE,
    APPARENT,
    BIAS,
    CURRENT,
    DROPOUT,
    ENERGISED,
    LOAD,
    REACTIVE,
    SOUND,
    STUCK,
    VOLTAGE,
)
from diagnostics.temperature.state import Core
from diagnostics.thermal.cause import OVERLOAD
from diagnostics.thermal.inputs import HOLD

SOURCES = ("current", "power", "load")
_CURRENTS, _POWER, _LOAD = range(3)
_FIRST, _STOP = (CURRENT, ACTIVE, LOAD), (CURRENT + 3, APPARENT + 1, LOAD + 1)  # each source's inputs
_NOISE = tuple(NOISE[source] for source in SOURCES)


@kernel
def held(core: Core, column: int) -> float:
    """An input's value, or NaN if it is too old to stand."""
    return core.inputs[column].value if core.inputs[column].age <= HOLD / HOUR else nan


@kernel
def screen(core: Core) -> None:
    """Sets the `value` and `per_unit` of `core.load`, each NaN if it is not known."""
    load, time = core.load, core.feed.time
    stated = abs(held(core, LOAD))
    if not isnan(stated):
        load.credit += 1 if stated <= HIGHEST_LOAD else -9
        if load.credit >= 0 and stated > _NOISE[_LOAD]:
            load.credited_at = time
    counts = load.credit >= 0 or time - load.credited_at < DAY  # an overload for a day, and then a wrong unit
    own, stand_in, timely, overdue = nan, nan, nan, nan
    load.late, load.suspect, state = True, False, core.inputs[ENERGISED]
    serving = state.fresh
    for source in range(2, -1, -1):
        believed, highest = _measure(core, source)
        load.measures[source] = nan
        if isnan(highest):
            if load.used and source == load.source and is_silent(core.inputs[_newest(core, source)], p.SILENT_INPUT):
                report_silence(core, core.inputs[_newest(core, source)])
            continue
        late = True
        for column in range(_FIRST[source], _STOP[source]):
            late &= is_late(core.inputs[column])
            serving |= core.inputs[column].fresh and abs(core.inputs[column].value) > _NOISE[source]
        share = highest / load.rated[source]
        guessed = source == _CURRENTS and load.winding_assumed
        if not late and not (guessed and not isnan(higher(timely, overdue))) and (source != _LOAD or counts):
            load.measures[source] = share
        if (source != _LOAD or counts) and not (
            guessed and (share > HIGHEST_LOAD or not isnan(higher(timely, overdue)))
        ):
            timely, overdue = (timely, higher(overdue, share)) if late else (higher(timely, share), overdue)
        if _is_stuck(core, source, highest):
            load.suspect = True
        elif not isnan(believed):
            load.late &= late
            if load.source < 0 or load.known_at == time:
                load.source, load.known_at = source, time
            own = believed if source == load.source else own
            stand_in = either(believed * _ratio(core, source), stand_in) if source != load.source else stand_in
    if serving and not (state.fresh and state.value == 0):
        load.served_at = time
    load.per_unit = either(timely, overdue)
    if isnan(own) and load.suspect:  # the stand-in may have no rating of its own
        load.per_unit = higher(load.per_unit, stand_in / load.rated[load.source])
    load.misread = not counts and isnan(load.per_unit)
    if load.per_unit > OVERLOAD:
        load.overloaded_at = time
    load.value = either(own, stand_in)
    # A fault current, or a broken transducer, is no driver. What lasts is.
    wild = not load.per_unit <= HIGHEST_LOAD and load.value > 10 * load.peak > 0
    load.wild_for = load.wild_for + core.feed.elapsed if wild else 0.0
    if wild and load.wild_for < HOLD / HOUR:
        load.value = nan
    if not isnan(load.value):
        load.known_at = time
        _compare_sources(core, own)
    load.energised = held(core, ENERGISED) != 0 and held(core, VOLTAGE) != 0
    if not load.energised or load.value == 0:
        load.idle_at = time


@kernel
def _newest(core: Core, source: int) -> int:
    """The first of the source's inputs that was heard from last."""
    newest = _FIRST[source]
    for column in range(_FIRST[source], _STOP[source]):
        newest = column if core.inputs[column].at > core.inputs[newest].at + HOUR else newest
    return newest


@kernel
def _measure(core: Core, source: int) -> tuple[float, float]:
    """The value that is believed, and the highest that any of the source's channels gives."""
    if source == _CURRENTS:
        return _currents(core)
    size = abs(held(core, LOAD))
    if source == _POWER:
        size = higher(hypot(held(core, ACTIVE), either(held(core, REACTIVE), 0.0)), abs(held(core, APPARENT)))
    return size, size


@kernel
def _ratio(core: Core, source: int) -> float:
    """The baseline's source over this one: as seen, or else by their ratings."""
    load = core.load
    rated = load.rated[load.source] / load.rated[source] if load.credit >= 0 else nan
    return either(load.ratios[source], rated)


@kernel
def _compare_sources(core: Core, own: float) -> None:
    load = core.load
    if own > 0.3 * load.peak > 0 and not load.suspect and core.baseline.learning:
        for source in range(3):
            other = _measure(core, source)[0] if source != _CURRENTS else 0.0  # currents, if any, are the source
            if other > 0:
                ratio = load.ratios[source]
                load.ratios[source] = either(ratio + (own / other - ratio) / 100, own / other)


@kernel
def _currents(core: Core) -> tuple[float, float]:
    """A current that leaves the other two is replaced by them. Returns the root mean square, and the highest."""
    load, hours = core.load, min(core.feed.elapsed, p.STALE)
    a, b, c = abs(held(core, CURRENT)), abs(held(core, CURRENT + 1)), abs(held(core, CURRENT + 2))
    load.currents[0], load.currents[1], load.currents[2] = a, b, c
    middle = max(min(a, b), min(max(a, b), c)) if not isnan(a + b + c) else nan
    telling = middle > max(0.1 * load.highest_current, 2 * _NOISE[_CURRENTS])
    if telling:  # through a lag, so that a fault current does not count
        load.highest_current += max(middle - load.highest_current, 0.0) * hours / (hours + p.STALE)
    squares, count, tolerance = 0.0, 0, max(p.UNBALANCE, 6 * load.scatter**0.5)
    load.compared_for += hours if telling else 0.0
    for phase in range(3):
        track, error = core.inputs[CURRENT + phase], load.currents[phase] / middle - load.shares[phase]
        odd = telling and abs(error) > tolerance and load.compared_for > 24
        if telling:
            load.odd_for[phase] = min(max(load.odd_for[phase] + (hours if odd else -hours), 0.0), 2 * p.STALE)
        if telling and not odd and load.odd_for[phase] == 0:
            weight = hours / min(load.compared_for, p.LEARNING)
            load.shares[phase] += weight * error
            load.scatter += weight * (error**2 - load.scatter) / 3
        if odd and (load.odd_for[phase] >= 2 * p.STALE or track.fault.type != SOUND):
            flat = (core.feed.time - track.changed) / HOUR >= p.STALE
            kind = DROPOUT if track.value == 0 else STUCK if flat else BIAS
            report(core, track, kind, core.feed.time - int(2 * p.STALE * HOUR), middle * load.shares[phase])
        elif telling and load.odd_for[phase] == 0 and not isnan(track.fault.expected):
            withdraw(core, track)
        if (odd or load.odd_for[phase] > 0) and not isnan(middle):
            load.currents[phase] = middle * load.shares[phase]
        if not isnan(load.currents[phase]):
            squares, count = squares + load.currents[phase] ** 2, count + 1
    return (squares / count) ** 0.5 if count else nan, higher(higher(a, b), c)


@kernel
def _is_stuck(core: Core, source: int, size: float) -> bool:
    """Whether all the source's channels have lost their flicker. It is set aside, and reported if that lasts."""
    time, evidence, changed = core.feed.time, 0.0, 0
    for column in range(_FIRST[source], _STOP[source]):
        track = core.inputs[column]
        if not isnan(held(core, column)):
            evidence, changed = (
                evidence - min(track.repeats, 1000) * _log_rate(core, column),
                max(changed, track.changed),
            )
    flat = (time - changed) / HOUR
    # Plant at its limit can hold one load for hours, and is believed for as long as the temperatures bear it out.
    load, baseline = core.load, core.baseline
    if flat == 0 and source == load.source:
        load.belied = False
    elif size == 0 and source == load.source:  # it fell to nothing, and yet the unit has not cooled
        load.belied |= abs(
            core.inputs[_newest(core, source)].previous
        ) > load.peak / 5 and baseline.dose > p.COMMON_DOSE / 2 * max(baseline.sigma, 1.5)
        if load.belied:
            report(core, core.inputs[_newest(core, source)], DROPOUT, changed, nan)
            baseline.dose = 0.0 if load.doubt < 0.5 else baseline.dose
            return True
    elif flat >= p.SETTLED and source == load.source:
        load.belied |= abs(baseline.common - baseline.slow_common) > 2 * baseline.sigma + 1
    at_limit = source == load.source and size >= 0.9 * load.peak > 0 and not load.belied
    idle = min(_NOISE[source], load.peak / 20) if source == load.source and load.peak else _NOISE[source]
    wait = HOLD if source == _CURRENTS and not at_limit else 12 * HOUR
    stuck = size > idle and evidence > p.LIFELESS and not core.feed.idle
    stuck &= flat >= (wait / HOUR if at_limit else p.SETTLED)
    for column in range(_FIRST[source], _STOP[source]):
        track = core.inputs[column]
        if stuck and core.feed.changed - changed >= wait and surprise(track, time) > 0 and track.value != 0:
            report(core, track, STUCK, changed, nan)
        elif (flat == 0 or (track.fresh and isnan(track.fault.measured))) and isnan(track.fault.expected):
            withdraw(core, track)
    return stuck


@kernel
def _log_rate(core: Core, column: int) -> float:
    """Of a repeated reading. One that has never moved, or has stood for half a day before, had no flicker to lose."""
    track = core.inputs[column]
    return 0.0 if isnan(track.resolution) or track.longest >= p.SILENT_INPUT else log(max(track.repeat_rate, 0.01))
