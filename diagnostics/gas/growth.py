"""Whether a run of laboratory samples shows gas being made, through scatter, bad bottles and oil treatments.

Between two samples of a healthy unit a gas typically changes by a factor of 1.25, and one time in ten by 3 or more. So
each rise is measured from the median of three earlier samples, and must be borne out by a second gas or sample.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_high, median_low
from typing import Literal

from diagnostics.gas.ieee import TABLE_3, TABLE_4, Norms, gassiness
from diagnostics.gas.levels import EXTREME_CHANGES
from diagnostics.gas.sample import (
    BLEED_BACK,
    COMBUSTIBLE_GASES,
    FAULT_GASES,
    JUDGED_GASES,
    GasSample,
    amount,
    gas_name,
    years_between,
)
from diagnostics.series import DAY, YEAR, to_datetime

# The factors below were chosen on the tuning seed of `diagnostics.training.gas.fleet_trials`.
SAMPLES_USED = 12
SCATTER = 1.3  # a factor that says nothing
HELD_FACTOR = 1.6  # for a rise that two samples show
JUMP_FACTOR = 2.0  # for one that a single sample shows in two gases, or in acetylene
LONE_JUMP_FACTOR = 3.0  # or in one other gas
CLIMB_FACTOR = 1.15  # from each stretch of a long climb to the next
# The least rise that counts is the IEEE limit for a sealed unit, times this for a jump and for a lone one.
JUMP_RISES, LONE_JUMP_RISES = 2, 5
# Laboratories find 1 to 3 ppm of acetylene in one sample in eight from healthy units. DL/T 722 takes notice at 5.
TRACE_ACETYLENE, NOTABLE_ACETYLENE = 3, 5
RISE_STANDS = YEAR  # for so long after it began, unless the gas goes on climbing
STEADY_SAMPLES, STEADY_SPAN = 3, 118 * DAY  # as for the IEEE rate

# Oil has been treated, or a bottle spoiled, when most gases that stood above these levels fall to a third.
STRIPPED_FROM = {"h2": 20, "ch4": 10, "c2h6": 10, "c2h4": 10, "c2h2": 5, "co": 100, "co2": 1000}
STRIPPED_FACTOR, MOST = 3, 0.7
VOLATILE = {"h2", "co"}  # escape from a leaking bottle, and from any unit that breathes
REGAINED_IN_YEARS = 4  # a healthy unit returns to its old levels after a treatment


@dataclass(frozen=True)
class Rise:
    gas: str
    before: float  # ppm
    now: float
    since: int | None  # when it stood at `before`
    # `held` by two samples, a `climb` through several, a `jump` in the last alone, or `doubtful`: a jump that nothing
    # bears out.
    kind: Literal["held", "climb", "jump", "doubtful"]

    def __str__(self) -> str:
        since = f" since {to_datetime(self.since).date()}" if self.since is not None else ""
        return f"{gas_name(self.gas).capitalize()} rose from {amount(self.before)} to {amount(self.now)} ppm{since}."


@dataclass
class Run:
    """The samples since the oil was last treated, without spoiled bottles."""

    samples: list[GasSample] = field(default_factory=list)
    removed: dict[str, float] = field(default_factory=dict)  # the levels before that treatment
    unrecorded: bool = False  # the treatment shows only in the gases
    interrupted: bool = False  # the sample before the last was taken for a spoiled bottle

    @classmethod
    def of(cls, samples: Sequence[GasSample]) -> "Run":
        """Takes one compartment's samples, oldest first."""
        run = cls()
        for index, sample in enumerate(samples):
            usual = run.usual() if sample.degassed or run.has_fallen(sample) else {}
            fallen = _stripped(usual, sample) if usual else {}
            if fallen and not sample.degassed and index + 1 < len(samples) and _regained(fallen, samples[index + 1]):
                run.interrupted = index + 2 == len(samples)
            elif fallen or sample.degassed:
                run = cls([sample], usual, unrecorded=not sample.degassed)
            else:
                run.samples.append(sample)
        return run

    def has_fallen(self, sample: GasSample) -> bool:
        """A quick test that most samples fail: some gas is well under the last sample's or the one before."""
        for earlier in self.samples[-2:]:
            for gas, least in STRIPPED_FROM.items():
                level = earlier.ppm.get(gas, 0)
                if level >= least and gas in sample.ppm and STRIPPED_FACTOR * sample.found(gas) <= level:
                    return True
        return False

    def usual(self) -> dict[str, float]:
        """The level of each gas in the last three samples, which one high bottle cannot move."""
        levels = {gas: [s.found(gas) for s in self.samples[-3:] if gas in s.ppm] for gas in JUDGED_GASES}
        return {gas: median_low(found) for gas, found in levels.items() if found}

    def of_gas(self, gas: str) -> list[GasSample]:
        """The latest samples that measured a gas, oldest first."""
        return [sample for sample in self.samples if gas in sample.ppm][-SAMPLES_USED:]

    def is_known(self, gas: str) -> bool:
        """Whether there are samples enough to tell a steady level from a rising one."""
        times = [sample.time for sample in self.of_gas(gas) if sample.time is not None]
        return not self.interrupted and len(set(times)) >= STEADY_SAMPLES and times[-1] - times[0] >= STEADY_SPAN

    def is_steady(self, gas: str) -> bool:
        """Whether the last level is known to be within scatter of those before it."""
        samples = self.of_gas(gas)
        return self.is_known(gas) and samples[-1].found(gas) <= SCATTER * baseline(samples[:-1], gas)


def baseline(samples: Sequence[GasSample], gas: str) -> float:
    """The level in the last three samples, which one low bottle cannot move. One below a limit counts as that."""
    return median_high(sample.ppm[gas] for sample in samples[-3:])


def _stripped(usual: Mapping[str, float], sample: GasSample) -> dict[str, float]:
    """The gases that a treatment would have taken out, with their earlier levels, if the sample looks treated."""
    high = {gas: level for gas, level in usual.items() if gas in sample.ppm and level >= STRIPPED_FROM[gas]}
    fallen = {gas: level for gas, level in high.items() if sample.found(gas) * STRIPPED_FACTOR <= level}
    return fallen if len(fallen) >= max(2, MOST * len(high)) and fallen.keys() - VOLATILE else {}


def _regained(fallen: Mapping[str, float], sample: GasSample) -> bool:
    """A fault brings its own gases back after a treatment, but not the carbon dioxide of decades."""
    back = {gas: 2 * sample.found(gas) > level for gas, level in fallen.items() if gas in sample.ppm}
    return not sample.degassed and back.get("co2", True) and sum(back.values()) >= max(1, MOST * len(back))


class _Gas:
    """One gas through a run."""

    def __init__(self, run: Run, norms: Norms, gas: str) -> None:
        self.gas, self.samples = gas, run.of_gas(gas)
        self.found = [sample.found(gas) for sample in self.samples]
        scale, removed = gassiness(norms.fluid, gas), run.removed.get(gas, 0.0)
        self.least = TRACE_ACETYLENE if gas == "c2h2" else TABLE_3[gas][0] * scale
        self.least_jump = NOTABLE_ACETYLENE if gas == "c2h2" else JUMP_RISES * self.least
        self.yearly = TABLE_4[gas][1] * scale + min(removed, norms.levels(gas)[1]) / REGAINED_IN_YEARS
        self.bled_back = run.samples[0].ppm.get(gas, 0.0) + BLEED_BACK * removed if removed else 0.0

    def exceeds(self, level: float, index: int, factor: float, least: float, seepage: bool = True) -> bool:
        """Whether a level stands above the baseline that ends at a sample, by more than a healthy unit adds."""
        before = max(baseline(self.samples[: index + 1], self.gas), self.bled_back if seepage else 0.0)
        years = years_between(self.samples[index], self.samples[-1])
        return level >= max(factor * before, before + least + self.yearly * years)

    def rise(self, index: int, kind: Literal["held", "climb", "jump", "doubtful"]) -> Rise:
        before = baseline(self.samples[: index + 1], self.gas)
        then = next(sample for sample in reversed(self.samples[: index + 1]) if sample.ppm[self.gas] == before)
        return Rise(self.gas, before, self.found[-1], then.time, kind)

    def jumped(self, factor: float, least: float) -> bool:
        return len(self.found) > 1 and self.exceeds(self.found[-1], len(self.found) - 2, factor, least)

    def confirmed(self) -> Iterator[Rise]:
        count, now = len(self.found), self.samples[-1].time or 0
        for index in range(count - 3, -1, -1):
            if index < count - 3 and now - (self.samples[index + 1].time or 0) > RISE_STANDS:
                break
            held = min(self.found[-1], max(self.found[max(index + 1, count - 3) : -1]))
            # Gas that returns after a treatment passes through what seepage would explain, so only the last must not.
            is_held = self.exceeds(held, index, HELD_FACTOR, self.least, seepage=False)
            if is_held and self.exceeds(self.found[-1], index, HELD_FACTOR, self.least):
                yield self.rise(index, "held")
        for size in range(2, count // 3 + 1):
            early, middle, late = (median_low(self.found[count - n * size :][:size]) for n in (3, 2, 1))
            index = count - 2 * size - 1
            climbing = late >= CLIMB_FACTOR * middle >= CLIMB_FACTOR**2 * early and self.found[-1] >= middle
            if climbing and self.exceeds(late, index, HELD_FACTOR, self.least):
                yield self.rise(index, "climb")


def rises(run: Run, norms: Norms) -> list[Rise]:
    """Each combustible gas of the last sample that is being made, or may be, and has passed its typical level."""
    latest, found = run.samples[-1], []
    for name in COMBUSTIBLE_GASES:
        if name not in latest.ppm or latest.found(name) <= (
            TRACE_ACETYLENE if name == "c2h2" else norms.levels(name)[0]
        ):
            continue
        gas = _Gas(run, norms, name)
        if rise := next(gas.confirmed(), None):
            found.append(rise)
        elif name in EXTREME_CHANGES and gas.jumped(HELD_FACTOR, EXTREME_CHANGES[name]):
            found.append(gas.rise(len(gas.found) - 2, "jump"))
        elif gas.jumped(JUMP_FACTOR, gas.least_jump):
            others = (_Gas(run, norms, other) for other in FAULT_GASES if other != name and other in latest.ppm)
            joined = any(other.jumped(HELD_FACTOR, other.least / 2) for other in others)
            borne_out = name == "c2h2" or joined or gas.jumped(LONE_JUMP_FACTOR, LONE_JUMP_RISES * gas.least)
            found.append(gas.rise(len(gas.found) - 2, "jump" if borne_out else "doubtful"))
    return found
