"""Readings that stand still while the transformer does not."""

from math import inf, isnan, nan

from diagnostics.compiled import kernel
from diagnostics.series import HOUR
from diagnostics.temperature import parameters as p
from diagnostics.temperature.faults.jumps import enter
from diagnostics.temperature.inputs.feed import surprise
from diagnostics.temperature.sensors import DRIFT, HOT, PHASE_C, SOUND, STUCK, WINDING
from diagnostics.temperature.state import Core, Sensor, Sensors


@kernel
def follow(core: Core, sensors: Sensors) -> None:
    """Adds up how far each witness says that each sensor should have moved since it last did."""
    for place in range(len(sensors)):
        one = sensors[place]
        moved = one.track.changed > core.feed.scanned
        for across in range(len(sensors)):
            other = sensors[across]
            if moved:
                one.moves[across] = 0
            elif one.fitted and other.fitted and not isnan(other.step):
                one.moves[across] += one.expected_step + (
                    other.step * one.share / other.share if across != place else 0
                )
        if moved and one.mode == STUCK and not isnan(one.reading):
            _release(core, one, len(sensors) > 1)
        # Such a sensor is no firm witness against one that has moved.
        flat = (core.feed.time - one.track.changed) / HOUR >= max(1 / 3, 2 * one.track.pace) - 1e-6
        borne_out = 0
        for across in range(len(sensors)):
            borne_out += one.moves[across] * one.moves[place] > 0 and abs(one.moves[across]) > p.STUCK_MOVE
        doubtful = flat and borne_out > 1 and abs(one.moves[place]) > p.STUCK_MOVE and one.role <= PHASE_C
        one.overdue = one.moves[place] if doubtful and one.mode == SOUND else 0.0


@kernel
def check(core: Core, sensors: Sensors) -> None:
    """Finds the sensors that have stood still for longer than their witnesses allow."""
    time = core.feed.time
    for place in range(len(sensors)):
        one = sensors[place]
        track, flat = one.track, (time - one.track.changed) / HOUR
        if isnan(one.reading) or track.changed > core.feed.scanned:
            continue
        moved, tolerance = _witnessed(core, sensors, place, flat)
        if one.mode == STUCK:
            track.fault.moved = max(track.fault.moved, moved)
            far = track.resolution < p.FINE or abs(one.reading - one.estimate) >= p.PROOF_KELVIN
            alone = 4 if len(sensors) == 1 and not track.resolution < p.FINE else 1
            one.impossible |= flat >= alone * p.PROOF_HOURS and far and time - core.hot_at > 6 * HOUR
        elif one.mode == SOUND or one.mode == DRIFT or one.mode == HOT:
            if time - core.hot_at < 6 * HOUR or core.baseline.dose > 0:  # the others no longer say how it should move
                tolerance = max(tolerance, p.PROOF_KELVIN) if flat >= p.PROOF_HOURS else inf
            lifeless = (
                one.fitted and one.reading != 0 and surprise(track, time) > p.LIFELESS and core.feed.changed == time
            )
            lifeless &= track.resolution < p.FINE and (
                moved >= 8 * track.resolution + 0.02 or flat >= 1.5 * p.PROOF_HOURS
            )
            if (lifeless or moved >= tolerance or flat >= 72) and not (core.feed.alone and flat < 2 * p.REPORTED_GAP):
                enter(core, one, STUCK)
                one.clean_until, one.impossible, one.offset = track.changed, lifeless and flat < 1 / 3, 0.0
                track.fault.moved = moved


@kernel
def _witnessed(core: Core, sensors: Sensors, place: int, flat: float) -> tuple[float, float]:
    """How far the sensor should have moved since it last did, and how far it might have without showing it.

    The witnesses are the baseline and each sensor that has moved. Two must agree, so that one sensor that really heats
    cannot condemn its steady neighbours.
    """
    one, witnesses, distant = sensors[place], 0, inf
    up, down, second_up, second_down = 0.0, 0.0, 0.0, 0.0
    for across in range(len(sensors)):
        other = sensors[across]
        if across != place and (other.mode != SOUND or core.switched_at > one.track.changed - HOUR):
            one.moves[across] = nan
        alike = (other.role <= WINDING) == (one.role <= WINDING)
        lively = other.track.changed > one.track.changed and not isnan(other.reading + one.moves[across])
        if lively and not alike:  # oil and windings are poor witnesses of each other, but can speak for one
            distant = min(distant, abs(one.moves[across]))
        if across == place or (lively and alike):
            move, witnesses = one.moves[across] * 1.0, witnesses + (across != place)
            up, second_up = max(up, move), max(second_up, min(up, move))
            down, second_down = max(down, -move), max(second_down, min(down, -move))
    moved, track = max(second_up, second_down) if witnesses else min(max(up, down), distant), one.track
    notch = p.STUCK_MOVE * (min(track.resolution, 5.0) if track.resolution > 1 else 1.0) + 1.5 * (track.repeats == 0)
    young = 0.0 if one.mature else 4 * one.noise
    unsure = core.baseline.uncertainty**0.5 + (core.load.doubt * one.highest_rise if core.load.used else 0.0)
    if witnesses > 1 and flat >= max(1 / 3, 2 * track.pace) - 1e-6:
        tolerance = max(notch, young, 3 * _scatter(sensors, place)) + unsure / 16
        if moved >= tolerance and one.strained_at < track.changed:
            one.strained_at = core.feed.time
        # A sound sensor that is this far behind soon moves a notch.
        overdue = one.strained_at > track.changed and core.feed.time - one.strained_at >= 2 * HOUR
        return max(moved, tolerance * overdue), tolerance * (1.0 if overdue else 1.45)
    if flat >= max(p.SETTLED, 5 * track.pace) - 1e-6 and core.feed.time - core.load.idle_at > 12 * HOUR:
        # Sun and rain can hold oil level against its load, and sensors that all stand still speak for each other.
        poor = 1.6 if one.role > WINDING or (len(sensors) > 1 and not witnesses) else 1.0
        return moved, poor * max(2 * notch, young, 1.1 * one.levels[place] ** 0.5) + unsure / 2
    return moved, inf


@kernel
def _scatter(sensors: Sensors, place: int) -> float:
    """Of the sensor's residual against another's, on average."""
    one, total, count = sensors[place], 0.0, 0
    for across in range(len(sensors)):
        other = sensors[across]
        if across != place and other.fitted and (other.role <= WINDING) == (one.role <= WINDING):
            total, count = total + one.levels[place] - one.levels[across] ** 2 / other.levels[across], count + 1
    return max(total / count, 0.0) ** 0.5


@kernel
def _release(core: Core, one: Sensor, witnessed: bool) -> None:
    """One that comes unstuck jumps back. One that moves on by a notch was drifting against the true change."""
    notch = abs(one.reading - one.track.previous) <= max(1.5 * one.track.resolution, 1.0)
    enter(core, one, DRIFT if witnessed and notch and one.departure < -2 * one.sigma else SOUND)
    one.score, one.step = p.CONVINCED * (one.mode == DRIFT), nan
