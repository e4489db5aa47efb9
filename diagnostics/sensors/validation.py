"""Judges each temperature reading in turn: sound, faulty, or really hot.

The sensors that are sound form a group, in which each vouches for the others. The SPE detects that the group has
stopped agreeing, in its steps or in its levels, and the tree says who left. What happens next follows one rule: in
doubt, heat is real. A sensor that reads low is faulty. One that reads high is hot, unless no transformer could do it.
"""

from dataclasses import dataclass
from math import exp, isnan, nan

import numpy as np
from numpy.typing import NDArray

from diagnostics.sensors import tree, wording
from diagnostics.sensors.baseline import Baseline
from diagnostics.sensors.feed import SHORTEST_BREAK
from diagnostics.sensors.ledger import Ledger
from diagnostics.sensors.names import SENSORS, Verdict
from diagnostics.sensors.pca import Group, Spread, total
from diagnostics.sensors.watch import STUCK_MOVE, STUCK_SIGMAS, Watch
from diagnostics.series import DAY, HOUR, MINUTE, SECOND, Floats, Times

SPIKE_FLOOR = 10.0  # K
SPIKE_FACTOR = 1.15  # of the step tolerance
SPIKE_LENGTH = 30 * MINUTE  # a jump that lasts this long is a bias, or heat
# K per microsecond. With no cooling at all, copper at twice its rated current gains about 12 K a minute.
FASTEST_HEATING = 20 / MINUTE
SMOOTHING = 15 * SECOND
PERSISTENCE = 40 * MINUTE  # at the tolerance; larger departures need less, down to a ninth
RECOVERY = HOUR  # of normal readings, before a sensor is believed again
LINGER = 30 * MINUTE  # a finding stays open this long, so that a burst of spikes is one alert
SILENCE = 30 * MINUTE
WANDER, WANDER_TIME = 3.0, 3 * DAY  # K; healthy phases shift against each other by this much over the seasons
# How much more evidence "this sensor reads low" needs than "that one is hot": usually, and after recent heat.
FOR_HEAT, FOR_RECENT_HEAT, RECENT = 5.0, 25.0, 3 * DAY
LONE_FLOOR = 10.0  # K; rain and wind cool a unit in ways that only a second sensor could vouch for

_VERDICTS = {"sound": Verdict.TRUSTED, "jumped": Verdict.DOUBTED, "hot": Verdict.HOT}


@dataclass
class ValidatorState:
    watches: dict[int, Watch]
    time: int = 0
    group: Group = ()
    hot_at: int = 0

    def follows_break(self, times: Times, period: Floats) -> NDArray[np.bool_]:
        """The rows that come long after the last temperature, though other channels may have gone on."""
        return np.diff(times, prepend=self.time) > np.fmax(2.5 * np.fmin.reduce(period, axis=1), SHORTEST_BREAK)

    def rebase(self, shift: list[float], old: Spread, new: Spread, afresh: bool) -> None:
        """Carry on under another baseline, from which each sensor's last reading departs by `shift` more."""
        before = [0.0] * len(SENSORS)
        for sensor, watch in self.watches.items():
            before[sensor] = watch.recent - watch.offset
        after = [level + change for level, change in zip(before, shift, strict=True)]
        for sensor, watch in self.watches.items():
            watch.recent, watch.lowest = watch.recent + shift[sensor], []
            if afresh:
                watch.offset = 0.0
                if watch.mode not in ("dropout", "stuck"):
                    watch.enter("sound", self.time)
            elif watch.anchor:
                moved = new.departure(sensor, self.group, after) - old.departure(sensor, self.group, before)
                watch.anchor += 0.0 if isnan(moved) else moved


@dataclass(frozen=True)
class Rows:
    """The validator's input. Tables are rows × SENSORS."""

    times: Times
    readings: Floats  # NaN where a reading is overdue
    expected: Floats
    widen: Floats
    period: Floats
    resumed: NDArray[np.bool_]
    repeated: NDArray[np.bool_]
    energised: NDArray[np.bool_]


@dataclass(frozen=True)
class Judged:
    """Rows × SENSORS."""

    verdict: NDArray[np.int8]
    estimate: Floats  # from the baseline and the other sound sensors
    tolerance: Floats
    step: Floats  # the size of the change that they do not explain, over one reading or two
    clean_until: Floats  # for a faulty reading: when its error may have begun
    spikes_proved: list[tuple[int, int]]  # start and sensor: the readings withheld were indeed false
    heat_vanished: list[tuple[int, int]]  # row and sensor: an excess ended in one step, as real heat cannot


class Validator:
    def __init__(self, state: ValidatorState, baseline: Baseline, ledger: Ledger) -> None:
        self.state, self.watches, self.ledger = state, state.watches, ledger
        self.baseline, self.levels, self.steps = baseline, baseline.levels, baseline.steps
        # The row in hand; the lists have an entry for each of SENSORS.
        self.row = self.time = self.elapsed = 0
        self.widen, self.resumed = 1.0, False
        self.readings: list[float] = []
        self.expected: list[float] = []
        self.level = [nan] * len(SENSORS)  # departure from the baseline
        self.step = [0.0] * len(SENSORS)  # its change since the last reading
        self.still = [0] * len(SENSORS)  # how long the previous value had stood
        self.proved: list[tuple[int, int]] = []
        self.vanished: list[tuple[int, int]] = []

    def run(self, rows: Rows) -> Judged:
        results, self.period = [], rows.period
        columns = (rows.times, rows.readings, rows.expected, rows.widen, rows.resumed, rows.repeated, rows.energised)
        for self.row, values in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
            self.time, self.readings, self.expected, self.widen, self.resumed, repeated, energised = values
            self.elapsed = 0 if self.resumed else self.time - self.state.time
            self.state.time = self.time
            present = self._screen()
            group = self._check_steps(tuple(i for i in present if self.watches[i].mode == "sound"))
            if len(group) < len(present):
                group = self._follow_outsiders(present, group)
            group = self._check_stuck(present, group, repeated)
            if group and energised:
                group = self._check_levels(group)
            results.append(self._conclude(present, group))
        verdict, estimate, tolerance, step, clean_until = np.array(results).transpose(2, 0, 1)
        return Judged(verdict.astype(np.int8), estimate, tolerance, step, clean_until, self.proved, self.vanished)

    def _screen(self) -> list[int]:
        """The sensors that give a temperature at all."""
        present = []
        for sensor, value in enumerate(self.readings):
            watch = self.watches.get(sensor)
            if value != value:
                if watch:
                    self._count_silence(sensor, watch, self.period[self.row, sensor])
                continue
            if watch is None:
                watch = self.watches[sensor] = Watch(changed=self.time)
            watch.missing_for = 0
            if not 0 < value < 200 and watch.dropped_out(value, float(np.nanmax(self.readings))):
                if watch.mode != "dropout":
                    self._condemn(sensor, "dropout", self.time, watch.good)
                continue
            error = value - self.expected[sensor]
            self.level[sensor] = error - watch.offset
            self.step[sensor] = 0.0 if watch.recent != watch.recent else error - watch.recent
            self.still[sensor] = self.time - watch.changed
            present.append(sensor)
        return present

    def _count_silence(self, sensor: int, watch: Watch, period: float) -> None:
        watch.missing_for += self.elapsed
        watch.recent = nan
        if watch.mode != "dropout" and watch.missing_for >= SILENCE and watch.missing_for >= 4 * period:
            self._condemn(sensor, "dropout", self.time - watch.missing_for, watch.good)

    def _step_widening(self) -> float:
        return self.widen if self.elapsed > MINUTE or self.resumed else 1.0

    def _step_tolerance(self, sensor: int, group: Group) -> float:
        tolerance = self.steps.predict(sensor, group).tolerance
        if self.resumed:
            tolerance = max(tolerance, 1.5 * self.levels.predict(sensor, group).tolerance, SPIKE_FLOOR)
        return tolerance * self._step_widening()

    def _check_steps(self, group: Group) -> Group:
        if not group:
            return group
        components, kept = self.steps.components(group), group
        if len(group) > 1 and components.alarmed(self.step):
            kept = tree.locate(self.steps, group, self.step, self._step_widening())
            self._note_kicks(group)
        if abs(self.step[kept[0]]) > 3 and all(self._leapt(sensor, len(group)) for sensor in kept):
            kept = ()
        if kept is group:
            return group
        return tuple(sensor for sensor in group if sensor in kept or not self._jump(sensor, kept))

    def _leapt(self, sensor: int, company: int) -> bool:
        """Whether it jumped against the baseline alone. All of a group must leap like a spike to be doubted."""
        tolerance = self._step_tolerance(sensor, ())
        return abs(self.step[sensor]) > (max(SPIKE_FLOOR, SPIKE_FACTOR * tolerance) if company > 1 else tolerance)

    def _note_kicks(self, group: Group) -> None:
        for sensor in group:
            watch, kick = self.watches[sensor], self.steps.departure(sensor, group, self.step)
            if abs(kick) > abs(watch.kick) or self.time - watch.kicked > 2 * HOUR:
                watch.kick, watch.kicked = kick, self.time

    def _jump(self, sensor: int, group: Group) -> bool:
        watch, size = self.watches[sensor], self.steps.departure(sensor, group, self.step)
        tolerance = self._step_tolerance(sensor, group)
        if abs(size) <= tolerance or self.readings[sensor] == watch.value:
            return False
        watch.enter("jumped", self.time, size, self.levels.departure(sensor, group, self.level) - size)
        impossible = self._impossible(sensor, size)
        if impossible or abs(size) > max(SPIKE_FLOOR, SPIKE_FACTOR * tolerance):
            watch.mode, watch.impossible = "spike", impossible
            self._report(sensor, self.readings[sensor] - size)
        return True

    def _impossible(self, sensor: int, size: float) -> bool:
        return abs(size) > FASTEST_HEATING * (self.still[sensor] + SMOOTHING)

    def _follow_outsiders(self, present: list[int], group: Group) -> Group:
        for sensor in present:
            watch = self.watches[sensor]
            if watch.mode == "sound" or (watch.since == self.time and watch.mode in ("jumped", "spike")):
                continue
            prediction = self.levels.predict(sensor, group)
            departure, tolerance = self.levels.departure(sensor, group, self.level), prediction.tolerance * self.widen
            if watch.mode in ("jumped", "spike"):
                self._follow_jump(sensor, group, departure, prediction.sigma)
            elif watch.mode == "stuck":
                self._follow_stuck(sensor, departure)
            elif watch.mode == "dropout":
                self._follow_dropout(sensor, departure, tolerance)
            else:
                self._follow_offset(sensor, group, departure, tolerance, prediction.sigma)
        return tuple(sensor for sensor in present if self.watches[sensor].mode == "sound")

    def _stepped_back(self, sensor: int, group: Group, remaining: float, tolerance: float) -> bool:
        """Whether one step has just undone most of the departure."""
        step = self.steps.departure(sensor, group, self.step)
        sudden = abs(step) > 0.7 * self._step_tolerance(sensor, group)
        return sudden and step * self.watches[sensor].size < 0 and abs(remaining) < min(tolerance, 0.7 * abs(step))

    def _follow_jump(self, sensor: int, group: Group, departure: float, sigma: float) -> None:
        watch = self.watches[sensor]
        remaining, large = departure - watch.anchor, watch.mode == "spike"
        if remaining / watch.size < 0.45 or self._stepped_back(sensor, group, remaining, abs(watch.size)):
            if large:
                self.proved.append((watch.since, sensor))
            watch.enter("sound", self.time)
        elif watch.impossible and self._impossible(sensor, self.step[sensor]):
            watch.size = remaining
        elif self.time - watch.since >= SPIKE_LENGTH:
            if not large and abs(watch.size) < 2.5 * sigma:
                watch.enter("sound", self.time)  # nothing here could tell when so small an offset ends
            elif watch.size < 0 or watch.impossible:
                watch.mode = "bias"
                self._report(sensor, self.readings[sensor] - remaining)
            else:
                self._believe(sensor)

    def _follow_stuck(self, sensor: int, departure: float) -> None:
        watch, value = self.watches[sensor], self.readings[sensor]
        if value == watch.value:
            return
        # A sensor that comes unstuck jumps back. One that moves on by a notch was drifting against the true change.
        if abs(value - watch.value) <= 1.5 * watch.resolution and abs(departure) > 2 and self.baseline.sensors:
            self._condemn(sensor, "drift", watch.since, value - departure, departure)
            if departure < 0:
                return
        watch.enter("sound", self.time)

    def _follow_dropout(self, sensor: int, departure: float, tolerance: float) -> None:
        if departure < -2 * tolerance:
            self._condemn(sensor, "bias", self.time, self.readings[sensor] - departure, departure)
        else:
            self.watches[sensor].enter("sound", self.time)

    def _follow_offset(self, sensor: int, group: Group, departure: float, tolerance: float, sigma: float) -> None:
        """A sensor that is hot, biased or drifting."""
        watch = self.watches[sensor]
        remaining = departure - watch.anchor
        if self._stepped_back(sensor, group, remaining, tolerance):
            if watch.mode == "hot":
                self.vanished.append((self.row, sensor))
                self.state.hot_at = 0
            watch.enter("sound", self.time)
            return
        if watch.mode == "hot":
            self.state.hot_at = self.time
        elif remaining > (1.3 * watch.size if watch.impossible and watch.size > 0 else 0) + tolerance:
            self._believe(sensor)  # whatever was wrong with the sensor, it now shows heat on top
            return
        normal = min(remaining / watch.size, departure / watch.size * 1.5) < 0.5 * min(1.0, tolerance / abs(watch.size))
        watch.normal_for = watch.normal_for + self.elapsed if normal else 0
        untraceable = abs(watch.size) < 2.5 * sigma and self.time - watch.since > DAY
        if watch.normal_for >= RECOVERY or untraceable:
            watch.enter("sound", self.time)

    def _believe(self, sensor: int) -> None:
        """Take the reading as heat. A thermal finding then speaks for it, in place of any sensor finding."""
        watch, condition = self.watches[sensor], f"sensor:{SENSORS[sensor]}"
        if watch.mode == "spike":
            self.ledger.amend(condition, **wording.spike_lasted(sensor, watch.size))
        self.ledger.clear(condition, self.time)
        watch.mode, watch.size, watch.impossible, self.state.hot_at = "hot", abs(watch.size), False, self.time

    def _check_stuck(self, present: list[int], group: Group, repeated: bool) -> Group:
        regrouped, self.state.group = group != self.state.group or self.resumed, group
        kept = group
        for sensor in present:
            watch, value = self.watches[sensor], self.readings[sensor]
            if value != watch.value:
                watch.note(self.time, value)
            if watch.mode not in ("sound", "drift"):
                continue
            if regrouped:
                watch.lowest = []
            if self.resumed:
                watch.changed = self.time
            prediction, expected = self.levels.predict(sensor, group), self.expected[sensor]
            estimate = expected + watch.offset + total(prediction.terms, self.level)
            moved = watch.witness([estimate, expected, *self.readings])
            if watch.changed == self.time:
                continue
            others = [other for other in group if other != sensor]
            if (moved >= STUCK_MOVE and self._is_stuck(sensor, others, prediction.sigma)) or (
                watch.flat_too_long(self.time) and not repeated
            ):
                self._condemn(sensor, "stuck", watch.changed, estimate, moved)
                kept = tuple(other for other in kept if other != sensor)
        return kept

    def _is_stuck(self, sensor: int, others: list[int], sigma: float) -> bool:
        if not self.time - self.watches[sensor].changed >= 2 * self.period[self.row, sensor]:
            return False
        tolerance = STUCK_SIGMAS * sigma * self.widen if sensor in self.baseline.sensors else 0
        if self.baseline.learning or not tolerance:
            tolerance = max(tolerance, 7.0)
        return self.watches[sensor].is_stuck(self.time, others, tolerance, self.baseline.sigma[sensor] * self.widen)

    def _check_levels(self, group: Group) -> Group:
        components, kept = self.levels.components(group), group
        common = total(components.common, self.level)
        # A unit that is far colder or warmer than expected is outside what was learned, as after an outage.
        widen = self.widen * max(1.0, abs(common) / 3) if len(group) > 1 else self.widen
        if len(group) == 1:
            kept = () if self.level[group[0]] < -LONE_FLOOR else group
        elif components.alarmed(self.level):
            for_heat = FOR_RECENT_HEAT if self.time - self.state.hot_at < RECENT else FOR_HEAT
            kept = tree.locate(self.levels, group, self.level, widen, for_heat)
        left = False
        for sensor in group:
            if sensor in kept:
                if self.watches[sensor].evidence:
                    self._forget(self.watches[sensor])
            else:
                left |= self._suspect(sensor, kept, widen)
        if kept is group and len(group) > 1 and self.baseline.sensors:
            self._wander(group)
        return tuple(sensor for sensor in group if self.watches[sensor].mode == "sound") if left else group

    def _forget(self, watch: Watch) -> None:
        remaining = max(0.0, abs(watch.evidence) - (PERSISTENCE if self.resumed else self.elapsed))
        watch.evidence = remaining if watch.evidence > 0 else -remaining

    def _suspect(self, sensor: int, group: Group, widen: float) -> bool:
        """Add to the evidence against a sensor. Returns whether it is now enough."""
        watch, departure = self.watches[sensor], self.levels.departure(sensor, group, self.level)
        ratio = departure / (self.levels.predict(sensor, group).tolerance * widen)
        if abs(ratio) < (1.0 if not group else 0.7):
            return False
        if watch.evidence * ratio <= 0:
            watch.evidence, watch.suspected = 0.0, self.time
        watch.evidence += max(self.elapsed, 1) * ratio * min(abs(ratio), 9 / abs(ratio))
        if abs(watch.evidence) < PERSISTENCE * (1 if group else 6) or watch.suspected == self.time:
            return False
        sudden = watch.kick / departure > 0.6 and watch.suspected - watch.kicked < HOUR
        if departure > 0:
            watch.enter("hot", watch.suspected, departure)
            self.state.hot_at = self.time
        else:
            fault = "bias" if sudden else "drift"
            self._condemn(sensor, fault, watch.suspected, self.readings[sensor] - departure, departure)
        return True

    def _wander(self, group: Group) -> None:
        learned = [sensor for sensor in group if sensor in self.baseline.sensors]
        mean = sum([self.level[sensor] for sensor in learned]) / max(len(learned), 1)
        for sensor in learned:
            watch = self.watches[sensor]
            offset = watch.offset + (self.level[sensor] - mean) * self.elapsed / WANDER_TIME
            watch.offset = WANDER if offset > WANDER else -WANDER if offset < -WANDER else offset

    def _condemn(self, sensor: int, fault: str, since: int, estimate: float, size: float = 1.0) -> None:
        self.watches[sensor].enter(fault, since, size)
        self._report(sensor, estimate)

    def _report(self, sensor: int, estimate: float) -> None:
        watch = self.watches[sensor]
        reading = self.readings[sensor]
        moved = watch.size if watch.mode == "stuck" else nan
        self.ledger.report(
            wording.sensor_fault(SENSORS[sensor], watch.mode, watch.since, self.time, reading, estimate, moved)
        )

    def _conclude(self, present: list[int], group: Group) -> list[tuple[float, ...]]:
        results: list[tuple[float, ...]] = [(Verdict.ABSENT, nan, nan, 0.0, nan)] * len(SENSORS)
        keep = exp(-self.elapsed / SMOOTHING) if self.elapsed else 0.0
        for sensor, watch in self.watches.items():
            prediction, expected = self.levels.predict(sensor, group), self.expected[sensor]
            estimate = expected + watch.offset + total(prediction.terms, self.level)
            step = 0.0
            if sensor in present:
                watch.recent = self.readings[sensor] - expected - keep * self.step[sensor]
                verdict = _VERDICTS.get(watch.mode) if watch.mode in _VERDICTS else self._discount(sensor, estimate)
                if verdict == Verdict.TRUSTED:
                    watch.good = self.readings[sensor]
                    step, before = self.steps.departure(sensor, group, self.step), watch.last_step
                    watch.last_step, step = step, max(abs(step), abs(step + before))
                    if self.ledger.open:
                        self._linger(sensor, watch)
                elif verdict == Verdict.HOT:
                    watch.good, estimate = self.readings[sensor], estimate + watch.anchor
            else:
                verdict = Verdict.MISSING if isnan(self.readings[sensor]) else Verdict.FAULTY
            clean_until = watch.since - DAY if watch.mode == "drift" else watch.since
            results[sensor] = (verdict, estimate, prediction.tolerance * self.widen, step, clean_until)
        return results

    def _discount(self, sensor: int, estimate: float) -> Verdict:
        """A faulty sensor's reading is set aside, unless it is high and a transformer could have produced it."""
        watch = self.watches[sensor]
        if watch.mode == "spike" and watch.size > 0 and not watch.impossible:
            return Verdict.WITHHELD
        if watch.mode == "stuck" and self.readings[sensor] > estimate and self.time - watch.changed < 3 * HOUR:
            return Verdict.DOUBTED
        if watch.mode in ("drift", "bias") and watch.size < 0 and self.readings[sensor] > estimate + 2:
            return Verdict.DOUBTED
        return Verdict.FAULTY

    def _linger(self, sensor: int, watch: Watch) -> None:
        watch.sound_for += self.elapsed
        if watch.sound_for >= LINGER:
            self.ledger.clear(f"sensor:{SENSORS[sensor]}", self.time)
