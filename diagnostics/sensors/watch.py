"""What is remembered about one sensor from reading to reading, and the checks that need no baseline."""

from dataclasses import dataclass, field
from math import nan

from diagnostics.series import HOUR, MINUTE
from diagnostics.thermal.inputs import TEMPERATURE_RANGE

ZERO_JUMP = 5.0  # K; outdoors, sound readings do pass through exactly 0 °C, but they come from nearby
OPEN_CIRCUIT_JUMP = 50.0  # K; a fire also takes a sensor off its scale, but by degrees

STUCK_SHORTEST = 20 * MINUTE
STUCK_MOVE = 2.2  # K, of the other sensors' estimate: more than rounding to whole degrees explains
STUCK_SIGMAS = 3.3
STUCK_ALONE = 4.0  # K, when the witnesses are fewer or poorer
# With no witness at all. Oil in steady weather can hold one whole degree for a day or two.
FLAT_FINE, FLAT_COARSE = 12 * HOUR, 72 * HOUR


@dataclass(slots=True)
class Watch:
    mode: str = "sound"  # or "jumped", "hot", or a fault type
    since: int = 0
    value: float = nan  # the last reading
    good: float = nan  # the last reading that stood
    recent: float = nan  # its departure from the baseline, smoothed over a few seconds
    offset: float = 0.0  # slow, bounded wander against the other sensors
    resolution: float = 1.0
    changed: int = 0  # when the reading last changed
    # While it has not: the estimate, the baseline and every reading, when the estimate was lowest and highest.
    lowest: list[float] = field(default_factory=list)
    highest: list[float] = field(default_factory=list)
    evidence: float = 0.0  # of a lasting departure, in microseconds, signed
    suspected: int = 0
    last_step: float = 0.0
    kick: float = 0.0  # the largest recent step, too small to judge by itself
    kicked: int = 0
    size: float = 0.0  # K, of the jump or departure that began the mode
    anchor: float = 0.0  # the departure before that jump
    impossible: bool = False  # the jump was faster than any transformer can heat
    normal_for: int = 0
    missing_for: int = 0
    sound_for: int = 0

    @property
    def faulty(self) -> bool:
        return self.mode not in ("sound", "jumped", "hot")

    def enter(self, mode: str, time: int, size: float = 0.0, anchor: float = 0.0) -> None:
        self.mode, self.since, self.size, self.anchor = mode, time, size, anchor
        self.evidence, self.normal_for, self.sound_for, self.impossible = 0.0, 0, 0, False

    def dropped_out(self, value: float, neighbour: float) -> bool:
        """`neighbour` is another sensor's reading, for a sensor that has never given a good one."""
        good = neighbour if self.good != self.good else self.good
        if value == 0:
            return self.mode == "dropout" or abs(good) > ZERO_JUMP
        if value > TEMPERATURE_RANGE[1]:
            return not value - good < OPEN_CIRCUIT_JUMP
        return value < TEMPERATURE_RANGE[0]

    def note(self, time: int, value: float) -> None:
        if value != self.value:
            # The smallest change seen, slowly forgotten, since a historian sometimes averages two readings.
            self.resolution = min(self.resolution * 1.05, abs(value - self.value), 1.0)
            self.value, self.changed, self.lowest = value, time, []

    def witness(self, snapshot: list[float]) -> float:
        """Note what the other signals say while this reading stands still. Returns how far the estimate has moved."""
        if not self.lowest:
            self.lowest = self.highest = snapshot
        elif snapshot[0] < self.lowest[0]:
            self.lowest = snapshot
        elif snapshot[0] > self.highest[0]:
            self.highest = snapshot
        return self.highest[0] - self.lowest[0]

    def is_stuck(self, time: int, others: list[int], tolerance: float, baseline_sigma: float) -> bool:
        """Two witnesses must have moved, so that one sensor that really heats cannot condemn its steady neighbours."""
        flat = time - self.changed
        estimate, baseline, *readings = (high - low for high, low in zip(self.highest, self.lowest, strict=True))
        moves = sorted((readings[other] for other in others), reverse=True)
        if len(moves) >= 2 and moves[1] >= 1.5 and estimate >= max(STUCK_MOVE, tolerance):
            return flat >= STUCK_SHORTEST
        if moves:
            return flat >= HOUR and min(moves[0], baseline) >= max(STUCK_ALONE, tolerance)
        return flat >= 2 * HOUR and baseline >= max(STUCK_ALONE, 3 * baseline_sigma)

    def flat_too_long(self, time: int) -> bool:
        return time - self.changed >= (FLAT_FINE if self.resolution < 0.4 else FLAT_COARSE)
