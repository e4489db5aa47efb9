"""Runs the estimator over a unit's rows. Between its runs, baselines are fitted and findings put into words."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from diagnostics import codec, load
from diagnostics.series import MINUTE, Floats, Series
from diagnostics.status import Profile
from diagnostics.temperature import estimator
from diagnostics.temperature.baseline import fit, learning
from diagnostics.temperature.baseline.learning import Learner
from diagnostics.temperature.faults import findings
from diagnostics.temperature.inputs import rating
from diagnostics.temperature.inputs.load import SOURCES
from diagnostics.temperature.inputs.table import enrol, table_of
from diagnostics.temperature.open_findings import Ledger
from diagnostics.temperature.overheating.findings import Heat
from diagnostics.temperature.recovery.estimates import Estimates, Withheld
from diagnostics.temperature.recovery.losses import Loss
from diagnostics.temperature.sensors import AMBIENT, INPUTS, MOST_SENSORS, OTHER, TRACKS, VOLTAGE
from diagnostics.temperature.state import PER_SENSOR, TERMS, Core, Parts, parts, resized
from diagnostics.thermal import heating
from diagnostics.thermal.cause import Cause
from diagnostics.unit import Unit

BLOCK_ROWS = 4096  # bounds memory at one reading a second
RESTATED_EVERY = 5 * MINUTE  # open findings take the present figures at the first row in each such span of the clock
FEWEST_SISTERS = 2


@dataclass
class MonitorState:
    learner: Learner
    memory: np.ndarray  # see `state`
    time: int = 0
    nameplate: int = 0  # a checksum of the unit and sisters that `memory` was told of
    names: list[str] = field(default_factory=list)  # the sensors' channels, in the order in which they first came
    others: list[str] = field(default_factory=list)
    sisters: tuple[str, ...] = ()
    causes: dict[str, Cause] = field(default_factory=dict)
    losses: dict[int, Loss] = field(default_factory=dict)
    withheld: list[Withheld] = field(default_factory=list)
    troubled: bool = False  # a reading is lost or set aside

    @classmethod
    def begin(cls, time: int) -> "MonitorState":
        """For a unit whose first row is at `time`, in microseconds."""
        return cls(learning.begin(time), resized(None, 0, 0))

    def copy(self) -> "MonitorState":
        """One that `Monitor` may change."""
        return MonitorState(
            *(Learner(**vars(self.learner)), self.memory.copy(), self.time, self.nameplate, self.names, self.others),
            *(self.sisters, dict(self.causes), {key: replace(loss) for key, loss in self.losses.items()}),
            *(self.withheld, self.troubled),
        )

    @property
    def count(self) -> int:
        return min(len(self.names), MOST_SENSORS)

    def parts(self) -> Parts:
        """Views into `memory`."""
        return parts(self.memory, self.count)


class Monitor:
    """Takes one series, and changes `state` in place."""

    def __init__(self, unit: Unit, state: MonitorState, ledger: Ledger, series: Series) -> None:
        self.unit, self.state, self.ledger, self.series = unit, state, ledger, series
        self.estimates = Estimates(series.times, state.names)

    def advance(self, sisters: Sequence[Profile]) -> None:
        """Through the whole series. `sisters` are the profiles of units of the same design."""
        unit, state, times = self.unit, self.state, self.series.times
        arrivals, first = enrol(unit, self.series, state.names, state.others), 0
        restated = self._last_restatement()
        while first < len(times):
            while arrivals and arrivals[0][0] <= first:
                self._add_channel(*arrivals.pop(0)[1:])
            told = (unit, sisters, Core.plain(state.memory).load.source) if sisters else unit
            if (nameplate := zlib.crc32(codec.encode(told))) != state.nameplate:
                self._read_nameplate(sisters)
                state.nameplate = nameplate
            if times[first] >= (due := state.learner.due(unit)):
                state.learner = learning.review(state.learner, unit, int(times[first]), state.parts())
                self._publish(False, int(times[first]))
                due = state.learner.due(unit)
            stop = len(times) if times[-1] < due else int(np.searchsorted(times, due))
            stop = min(stop, first + BLOCK_ROWS, arrivals[0][0] if arrivals else stop)
            stop = restated + 1 if first <= restated < stop else stop
            stop = self._block(first, stop)
            if stop == restated + 1 and self.ledger.open:
                self._publish(True)
            first = stop
        state.time = int(times[-1])

    def _last_restatement(self) -> int:
        """Only the last restatement can be seen from outside. -1 if there is none."""
        times = self.series.times
        tick = int(times[-1]) // RESTATED_EVERY * RESTATED_EVERY
        return -1 if tick <= self.state.time else 0 if times[0] >= tick else int(np.searchsorted(times, tick))

    def _add_channel(self, name: str, role: int | None) -> None:
        state, count = self.state, self.state.count
        if role is None:
            state.others = [*state.others, name][: TRACKS - OTHER]
            return
        self.estimates.names = state.names = [*state.names, name]
        if state.count > count:
            state.memory, state.nameplate, state.losses = resized(state.memory, count, state.count), 0, {}
            memory = state.parts()
            memory.sensors[-1].role, memory.core.baseline.hours = role, 0.0
            fit.unlearn(memory.core, memory.sensors, [count])

    def _read_nameplate(self, sisters: Sequence[Profile]) -> None:
        unit, (core, sensors, *_) = self.unit, self.state.parts()
        heating.rate(unit, core.rating)
        core.load.rated[:] = load.rated_current(unit) or np.nan, unit.rated_mva or np.nan, 1.0
        core.load.winding_assumed = load.winding_is_assumed(unit)
        source = SOURCES[core.load.source] if core.load.source >= 0 else sisters[0].source if sisters else ""
        sisters = [sister for sister in sisters if sister.source == source]
        core.sister_peak = np.median([sister.peak_load for sister in sisters]) if sisters else np.nan
        for name, one in zip(self.state.names, sensors, strict=False):
            rises = [sister.rises[name] for sister in sisters if name in sister.rises]
            one.sister[:] = (
                np.mean(_middle(rises, core.sister_peak), axis=0) if len(rises) >= FEWEST_SISTERS else np.nan
            )
        self.state.sisters = tuple(sister.code for sister in sisters if sister.code)[:3] or self.state.sisters

    def _block(self, first: int, stop: int) -> int:
        """Returns the next row, which is before `stop` if the baseline has to be reviewed at once."""
        state, count = self.state, self.state.count
        series = self.series if stop - first == len(self.series) else self.series[first:stop]
        times, table = np.array(series.times), table_of(self.unit, series, state.names, state.others)
        width = TERMS + PER_SENSOR * count
        out, row = np.full((len(times), width + estimator.OUTPUTS + 2 * count), np.nan), 0
        while row < len(times) and state.learner.next_review:
            start, (row, news, troubled) = row, estimator.run(state.memory, count, times, table, out, row)
            if troubled or state.troubled:
                lost = state.parts(), state.losses, state.withheld, first + start, table[start:row], out[start:row]
                state.withheld, state.troubled = self.estimates.add_lost(*lost), troubled
            if news:
                state.learner.next_review *= not state.parts().core.new_cooling
                self._publish(False)
        self.took(first, out[:row, :width], out[:row, width:])
        return first + row

    def took(self, first: int, rows: Floats, facts: Floats) -> None:
        """After each block, with the rows that the baseline learns from."""
        self.estimates.add_expected(first, facts, self.state.count)

    def _publish(self, restate: bool, time: int | None = None) -> None:
        state, ledger, memory = self.state, self.ledger, self.state.parts()
        core, time = memory.core, time or int(memory.core.feed.time)
        findings.publish_feed(ledger, core)
        rating.publish(self.unit, core, ledger)
        groups = (INPUTS[:VOLTAGE], core.inputs["fault"]), (state.names, memory.sensors["track"]["fault"])  # type: ignore[call-overload]
        for names, faults in groups:
            for place in np.flatnonzero(faults["changed"] | (restate & (faults["type"] > 0))).tolist():
                borrowed = names[place] == AMBIENT and core.air.borrowed
                findings.publish(ledger, names[place], faults[place], time, self.unit.ambient_from if borrowed else ())
                faults[place].changed = False
        if restate or core.episodes["changed"].any() or memory.sensors["episode"]["changed"].any():  # type: ignore[call-overload]
            Heat(self.unit, memory, state.names, state.causes, state.sisters, ledger, time).publish(restate)


def _middle(polynomials: list[list[float]], load: float) -> list[list[float]]:
    """The one or two that give the median at that load."""
    ordered = sorted(polynomials, key=lambda terms: np.polyval(terms, load))
    return ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]
