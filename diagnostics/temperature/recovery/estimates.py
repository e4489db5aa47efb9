"""Collects the expected and recovered values of one run into a series."""

from dataclasses import dataclass

import numpy as np

from diagnostics.series import Floats, Mask, Series, Times
from diagnostics.temperature import estimator
from diagnostics.temperature.recovery.losses import Loss, recover
from diagnostics.temperature.sensors import AIR, AMBIENT, DEAD, FAULTY, LOW, SPIKE, TRACKS, WITHHELD
from diagnostics.temperature.state import Parts

PARTS = ("recovered", "low", "high")


@dataclass(frozen=True)
class Withheld:
    """An estimate for a high reading, to be given only if that reading proves to have been a spike."""

    sensor: int
    time: int
    parts: tuple[float, float, float]


class Estimates:
    """For the rows of one series, by their place in it."""

    def __init__(self, times: Times, names: list[str]) -> None:
        self.times, self.names = times, names
        self.columns: dict[str, Floats] = {}
        self.discounted: dict[str, Mask] = {}
        self._earlier: list[Withheld] = []

    def _column(self, name: str) -> Floats:
        if name not in self.columns:
            self.columns[name] = np.full(len(self.times), np.nan)
        return self.columns[name]

    def add_expected(self, first: int, facts: Floats, count: int) -> None:
        """From the estimator's outputs for the rows from `first` on."""
        expected = facts[:, estimator.OUTPUTS : estimator.OUTPUTS + count]
        for sensor, blank in enumerate(np.isnan(np.fmax.reduce(expected)).tolist()):
            if not blank:
                self._column(f"{self.names[sensor]}:expected")[first : first + len(facts)] = expected[:, sensor]

    def add_lost(
        self, memory: Parts, losses: dict[int, Loss], withheld: list[Withheld], first: int, table: Floats, out: Floats
    ) -> list[Withheld]:
        """For rows that end at the last that `memory` has seen. Returns the estimates that are still withheld."""
        facts, count = out[:, memory.trail.shape[1] :], len(memory.sensors)
        self._discount(
            AMBIENT, first + np.flatnonzero((facts[:, estimator.AIR_DISCOUNTED] == 1) & ~np.isnan(table[:, AIR]))
        )
        for sensor, one in enumerate(memory.sensors):
            verdict, readings = facts[:, sensor - count], table[:, TRACKS + sensor]
            # Where there is heat, only a reading that is no temperature at all is set aside, and none is estimated.
            cool = np.nan_to_num(facts[:, estimator.OVERHEATED]).astype(int) >> sensor & 1 == 0
            bad = (verdict == DEAD) | (((verdict == FAULTY) | (verdict == LOW)) & cool)
            self._discount(self.names[sensor], first + np.flatnonzero(bad))
            rows = np.flatnonzero((verdict >= WITHHELD) & cool)
            if len(rows) and one.member and one.fitted and memory.core.baseline.hours > 0:
                parts = recover(memory, losses, sensor, self.times[first + rows], out[rows])
                parts = np.where(
                    verdict[rows] == LOW, np.maximum(parts, np.nan_to_num(readings[rows], nan=-np.inf)), parts
                )
                waits = verdict[rows] == WITHHELD
                for row, three in zip((first + rows[waits]).tolist(), parts[:, waits].T.tolist(), strict=True):
                    withheld = [*withheld, Withheld(sensor, int(self.times[row]), tuple(three))]
                self._add(sensor, first + rows[~waits], parts[:, ~waits])
            if not memory.core.lost >> sensor & 1 or one.overheated:
                losses.pop(sensor, None)
            if one.mode != SPIKE:
                for proved in (held for held in withheld if held.sensor == sensor and one.proved):
                    self._prove(proved)
                withheld, one.proved = [held for held in withheld if held.sensor != sensor], False
        return withheld

    def _add(self, sensor: int, rows: Times, parts: Floats) -> None:
        if not np.isnan(parts).all():
            for part, values in zip(PARTS, parts, strict=True):
                self._column(f"{self.names[sensor]}:{part}")[rows] = values

    def _prove(self, held: Withheld) -> None:
        if held.time >= self.times[0]:
            self._add(held.sensor, np.searchsorted(self.times, [held.time]), np.array(held.parts)[:, None])
        elif not np.isnan(held.parts[0]):
            self._earlier.append(held)

    def _discount(self, channel: str, rows: Times) -> None:
        if len(rows):
            self.discounted.setdefault(channel, np.zeros(len(self.times), bool))[rows] = True

    def set_aside(self, series: Series) -> dict[str, Mask]:
        """By channel, the rows of `series` whose reading was discounted, there or in the row that ended its scan."""
        for channel, mask in self.discounted.items():
            if channel in series.values and len(read := np.flatnonzero(~np.isnan(series.values[channel]))):
                mask[read[np.searchsorted(read, np.flatnonzero(mask[read[0] :]) + read[0], side="right") - 1]] = True
        return self.discounted

    def series(self) -> Series:
        """Preceded by the times of any earlier readings that have now proved to be spikes."""
        if not self._earlier:
            return Series(self.times, self.columns)
        earlier = sorted({held.time for held in self._earlier})
        whole = Estimates(np.append(earlier, self.times), self.names)
        whole.columns = {
            name: np.append(np.full(len(earlier), np.nan), values) for name, values in self.columns.items()
        }
        for held in self._earlier:
            whole._prove(held)
        return whole.series()
