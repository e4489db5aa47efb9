"""Says in words how far a unit's baseline has come, and what its sensors let us check."""

from dataclasses import replace
from math import isnan
from operator import mul

from diagnostics import load
from diagnostics.channels import describe
from diagnostics.series import DAWN, HOUR, to_datetime
from diagnostics.status import Profile, Status
from diagnostics.temperature import parameters as p
from diagnostics.temperature.baseline import learning
from diagnostics.temperature.inputs import drivers
from diagnostics.temperature.inputs.load import SOURCES
from diagnostics.temperature.monitor import MonitorState
from diagnostics.temperature.open_findings import duration
from diagnostics.temperature.overheating.signs import common_limit
from diagnostics.temperature.sensors import AIR, DROPOUT, INPUTS, PHASE_A, PHASE_C, SITE, STUCK, VOLTAGE, listed
from diagnostics.temperature.state import TERMS, Core, Sensor, Sensors, plain
from diagnostics.thermal.heating import state_of
from diagnostics.unit import Unit


def status(unit: Unit, time: int, state: MonitorState) -> Status:
    """As of `time`, in microseconds."""
    core, places = plain(state.memory, state.count)
    baseline = core.baseline
    sensors = {name: one for name, one in zip(state.names, places, strict=False) if one.track.at != DAWN}
    fitted = {name: one for name, one in sensors.items() if one.fitted}
    slow = not fitted and all(one.track.period > p.SLOWEST_LEARNED for one in sensors.values())
    faults = {name: one.track.fault for name, one in sorted(sensors.items())}
    faults |= {name: track.fault for name, track in zip(INPUTS[:VOLTAGE], core.inputs, strict=False)}
    thermal = state_of(core.heating)
    if thermal and core.feed.frozen:  # its values are as old as their last change
        thermal = replace(thermal, time=min(thermal.time, int(core.feed.changed)))
    heated = any(one.open for one in core.episodes) or any(one.episode.open for one in places)
    return Status(
        time=time,
        learning=state.learner.learning and not slow,
        learned_from=int(baseline.first) if fitted else None,
        learned_until=int(baseline.last) if fitted else None,
        baseline=_progress(unit, state, core, places, slow)
        if sensors
        else "No temperature of the transformer is measured, so there is no baseline.",
        distrusted=[name for name, fault in faults.items() if fault.type and not fault.tie],
        checks=_checks(unit, core, sensors, fitted) if sensors else [],
        blind_spots=_blind_spots(unit, core, sensors),
        last_overload=None if core.load.overloaded_at == DAWN else int(core.load.overloaded_at),
        last_in_service=None if core.load.served_at == DAWN else int(core.load.served_at),
        thermal=thermal,
        profile=None if heated else _profile(state, core, fitted),
    )


def _day(time: int) -> str:
    return to_datetime(time).date().isoformat()


def _progress(unit: Unit, state: MonitorState, core: Core, sensors: Sensors, slow: bool) -> str:
    learner, baseline = state.learner, core.baseline
    if slow:
        return "Temperatures come less often than every 2 hours, too rarely to learn a baseline."
    if not learner.learning:
        span = f"{_day(baseline.first)} to {_day(baseline.last)}"
        return f"The baseline was learned from {duration(baseline.hours * HOUR)} of sound readings, {span}."
    if learning.never_healthy(core, sensors):
        return "The unit has no healthy past to learn from. It is judged against physics until the overheating clears."
    end = learner.stated_end(unit)
    goal = f"until {_day(end)}" if end else f"{baseline.hours // 24:.0f} of {p.LEARNING / 24:.0f} days"
    return f"The baseline is still learning ({goal}), so only large departures are found."


def _checks(unit: Unit, core: Core, sensors: dict[str, Sensor], fitted: dict[str, Sensor]) -> list[str]:
    checks = [f"Spikes, dropouts and stuck readings on {listed(describe(name).label for name in sorted(sensors))}."]
    fitted = {name: one for name, one in fitted.items() if one.mode not in (STUCK, DROPOUT)}
    if len(fitted) > 1:
        sizes = (f"{4 * one.sigma:.0f} K on {describe(name).label}" for name, one in sorted(fitted.items()))
        checks.append(f"Bias, drift and local heat, from about {listed(sizes)}.")
    if fitted and not (core.load.used and isnan(core.load.value)):
        checks.append(f"The whole unit running hot, from about {common_limit(core) + 1:.0f} K.")
    if {PHASE_A, PHASE_C} <= {one.role for one in sensors.values()}:
        checks.append("Phases that differ by more than a sound unit's do, whatever the baseline says.")
    if any(one.switch for one in fitted.values()):
        checks.append("A cooling stage that is not reported, as the temperatures show it.")
    if core.inputs[SITE].at != DAWN and unit.ambient_from:
        use = "is taken from" if core.air.borrowed else "is compared with that of"
        checks.append(f"The ambient {use} {listed(unit.ambient_from)}.")
    return checks


def _blind_spots(unit: Unit, core: Core, sensors: dict[str, Sensor]) -> list[str]:
    count = len(sensors)
    reported = [name for name, track in zip(INPUTS, core.inputs, strict=False) if track.at != DAWN]
    of_load = load.blind_spots(unit, reported)
    if core.load.misread:
        of_load.append("The load is too large to be per unit, so overload cannot be seen.")
    if not count:
        return ["Sensor faults and overheating cannot be seen without a temperature of the transformer.", *of_load]
    has_air, has_load = core.air.known_at != DAWN, core.load.known_at != DAWN
    unread = all(one.mode in (STUCK, DROPOUT) for one in sensors.values())
    spots = {
        "There is no sound temperature at present, so overheating cannot be seen.": unread,
        "With one temperature, a small drift cannot be seen, and a lost reading is estimated only briefly.": count == 1,
        "With two temperatures, one that drifts low can be taken for heat on the other.": count == 2,
        "Without load or current, heat from load cannot be told from heat from a fault.": not has_load,
        "Without ambient, a rise that takes a week or more passes for weather.": not has_air,
        "The load is no longer known, so only heat beyond that of the highest load can be seen.": has_load
        and isnan(core.load.value),
        "Ambient is no longer known, so only a large rise of the whole unit can be seen.": has_air
        and isnan(core.air.value),
        "No neighbour vouches for the ambient sensor, so its drift may pass for heat, or hide some.": has_air
        and (core.inputs[SITE].at == DAWN and core.inputs[AIR].at != DAWN),
    }
    return [words for words, applies in spots.items() if applies] + of_load


def _profile(state: MonitorState, core: Core, fitted: dict[str, Sensor]) -> Profile | None:
    if not fitted or core.baseline.hours < p.YOUNG or not (core.air.used and core.load.used):
        return None
    # Ambient, fans and unbalance are taken at their means.
    means, rises = (state.parts().moments[:TERMS] / core.baseline.hours).tolist(), {}
    means[drivers.LOSS_TERMS : drivers.STAGE_TERMS] = [0] * (drivers.STAGE_TERMS - drivers.LOSS_TERMS)
    for name, one in fitted.items():
        weights = one.weights[:]
        square = weights[drivers.LOSS_TERMS : drivers.LOAD_TERMS]
        linear = weights[drivers.LOAD_TERMS : drivers.STAGE_TERMS]
        rises[name] = [sum(square), sum(linear), sum(map(mul, means, weights))]
    return Profile(SOURCES[core.load.source], float(core.load.peak), rises)
