"""All that the estimator carries from row to row, as records in one block of bytes.

Instants are microseconds, spans are hours and temperatures °C or K.
A change here needs a new VERSION of the stored analysis.
"""

from math import nan
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from diagnostics.compiled import Record, Rough, Time, kernel
from diagnostics.series import DAWN, Floats, Mask, Times
from diagnostics.temperature.parameters import LAGS
from diagnostics.temperature.recovery.lstm import STEPS
from diagnostics.temperature.sensors import MOST_SENSORS, TRACKS
from diagnostics.thermal.heating import Heating, Rating
from diagnostics.thermal.window import STEPS as WINDOW_HOURS

Bytes: TypeAlias = NDArray[np.uint8]

# What drives temperatures. Each signal is seen through all the LAGS.
AIR_SIGNAL, AIR_ERROR, LOSSES, LOAD_SIGNAL, STAGE, STAGE_LOSSES, SKEW_A, SKEW_C, SIGNALS = range(9)
TERMS = 25  # of the baseline; `inputs.drivers` lists them
SENSOR_LAGS = (20 / 60, 1.5, 8.0)  # recovery also looks at where the other sensors have been
PER_SENSOR = 1 + len(SENSOR_LAGS)
SIGNS = 4  # the most ways in which one condition shows
WHOLE_UNIT, DESIGN, LOADING, OVERLOAD, HIGH_AMBIENT, CONDITIONS = range(6)


class Fault(Record):
    """What a sensor finding says."""

    since: Time
    measured: Rough
    expected: Rough
    peak: Rough  # the largest error
    moved: Rough  # how far the other signals went while it was stuck
    sound_for: Rough
    type: int
    tie: bool  # weather could have done the same
    changed: bool  # and the finding has yet to follow


class Track(Record):
    """One channel's newest reading, and its habits."""

    value: float = nan
    at: Time = DAWN
    changed: Time = DAWN
    previous: Rough = nan
    held: Rough  # for how long the previous value stood
    interval: Rough = nan
    period: Rough = nan  # the shorter of its last two intervals, so that one gap does not pass for its rate
    age: Rough = nan  # 0 while a channel that is sent on change has had none to send
    pace: Rough = nan  # the period, or what stands for one in such a channel
    skipped: Rough = 0.12  # see `ON_CHANGE`; a new channel has the benefit of the doubt
    resolution: Rough = nan
    repeat_rate: Rough = 0.5
    longest: Rough  # that a sound value has stood
    repeats: int
    fresh: bool
    on_change: bool
    fault: Fault


class Episode(Record):
    """One thermal condition, with each of the signs by which it shows."""

    started: Time
    abnormal_for: float
    normal_for: float
    load_sum: float  # weighted towards high loads, at which most faults show
    load_weight: float
    rediagnosed_after: Rough
    diagnosed_at: Rough  # the highest excess at which its cause was named
    wait: Rough = nan  # the shortest that any abnormal sign asks for in this row
    excess: Annotated[Floats, "f4", SIGNS] = nan  # type: ignore[assignment]
    limit: Annotated[Floats, "f4", SIGNS]
    origin: Annotated[Floats, "f4", SIGNS]  # for a quantity with a fixed limit: the value from which its excess counts
    critical_from: Annotated[Floats, "f4", SIGNS]
    peaks: Annotated[Floats, "f4", SIGNS] = nan  # type: ignore[assignment]
    abnormal: Annotated[Mask, "u1", SIGNS]
    basis: int
    open: bool
    critical: bool
    vanished: bool  # the excess ended in one step
    stepped: bool  # and it began in one
    changed: bool


class Sensor(Record):
    """A temperature of the transformer."""

    track: Track
    episode: Episode
    since: Time  # of its mode
    judged_at: Time = DAWN
    usable_at: Time = DAWN
    strained_at: Time  # since when the others have been further than it could hide by rounding
    clean_until: Time  # readings from here on may hold its fault
    reading: float = nan
    expected: float  # from load and ambient
    residual: float  # the reading less that
    estimate: float = nan  # from the sound sensors too
    standing: float = nan  # what counts in the hot spot
    wander: float
    ceiling: float = nan  # the most that it could have heated to
    score: float  # the evidence against it
    lags: Annotated[Floats, "f8", len(SENSOR_LAGS)] = nan  # type: ignore[assignment]
    step: Rough = nan  # of the residual, since the scan before
    expected_step: Rough
    departure: Rough  # of the residual from what the sound sensors imply
    sigma: Rough
    jump: Rough  # its first reading's
    offset: Rough  # what is left of that
    rebound: Rough  # recent sudden moves, which a move back only undoes
    kick: Rough  # recent steps
    first_kick: Rough
    overdue: Rough  # the move that the baseline expects of it, while it stands still
    moves: Annotated[Floats, "f4", MOST_SENSORS]  # since it last changed: how far each witness says it should have
    # What was learned.
    weights: Annotated[Floats, "f4", TERMS]
    first_weights: Annotated[Floats, "f4", TERMS]  # as they were when it became mature
    levels: Annotated[Floats, "f4", MOST_SENSORS]  # its row of the covariance of residuals,
    steps: Annotated[Floats, "f4", MOST_SENSORS]  # of their steps,
    unloaded: Annotated[Floats, "f4", MOST_SENSORS]  # and of what the load explains
    share: Rough = 1.0  # its loading on the first principal component
    noise: Rough = 50.0
    highest_rise: Rough
    switch: Rough  # its kick when the cooling stage goes from 0 to 1
    whole: Rough  # the share of its readings that are whole degrees
    sister: Annotated[Floats, "f4", 3] = nan  # type: ignore[assignment]
    role: int
    mode: int
    verdict: int
    member: bool  # the baseline is learning it
    fitted: bool
    mature: bool
    impossible: bool  # no heat could explain it
    proved: bool  # its last jump was a spike
    overheated: bool


class Feed(Record):
    time: Time = DAWN
    changed: Time  # when any value last did
    live: Time = DAWN  # the last row that brought news
    scattered: Time = DAWN  # when a temperature last came close behind another row
    scanned: Time = DAWN
    gap_from: Time = DAWN  # while a gap has yet to be reported
    elapsed: float  # since the last row
    interval: float  # since the last scan
    repeats: int
    frozen: bool
    resumed: bool  # the row follows a break
    broken: bool  # and so does the scan
    idle: bool  # every lively channel repeats itself, as when a gap was filled with the last values
    alone: bool  # there is one channel, so such a gap looks like a stuck sensor


class Air(Record):
    known_at: Time = DAWN
    since: Time
    value: float = nan  # the ambient that is believed
    good: float = nan  # the last of the sensor's own that was
    usual: float = nan  # its mean over about a day,
    month: float = nan  # and over weeks
    usual_before: float
    offset: float  # by which the sensor is taken, or suspected, to read high
    evidence: float  # that the unit has not followed it
    apart: float  # its usual lead over the neighbours'
    compared_for: float
    drift: float  # the weather as the unit itself shows it, while no ambient is known
    suspected: bool
    witnessed: bool  # the offset is measured against the neighbours
    borrowed: bool
    late: bool
    used: bool  # by the baseline


class Load(Record):
    known_at: Time = DAWN
    credited_at: Time = DAWN  # when a `load` was last taken to be per unit
    idle_at: Time = DAWN
    overloaded_at: Time = DAWN
    served_at: Time = DAWN  # the newest row with `energised`, or a load above noise
    questioned_at: Time = DAWN  # when a sign last showed, and had lasted, that load and rating disagree
    sign_since: Annotated[Times, "i8", 4]
    sign_seen: Annotated[Times, "i8", 4] = DAWN  # type: ignore[assignment]
    measures: Annotated[Floats, "f4", 3] = nan  # type: ignore[assignment]
    credit: Time  # rises with each `load` that could be per unit, and falls faster with each that could not
    value: float = nan  # in the unit of its source
    per_unit: float = nan  # by the highest measure
    peak: float  # the highest lasting value learned
    doubt: float = 1.0  # how much of the lags rests on a load that was not known
    wild_for: float
    stir: float  # how far the losses have lately moved between scans, as a share of their peak
    scanned: float = nan  # the value at the last scan
    compared_for: float
    rated: Annotated[Floats, "f8", 3] = nan  # type: ignore[assignment]
    ratios: Annotated[Floats, "f8", 3] = nan  # type: ignore[assignment]
    currents: Annotated[Floats, "f8", 3]  # as believed
    shares: Annotated[Floats, "f8", 3] = 1.0  # type: ignore[assignment]
    odd_for: Annotated[Floats, "f4", 3]
    scatter: float
    highest_current: float
    source: int = -1
    mismatch: int = -1  # the sign that raised the finding
    winding_assumed: bool
    late: bool
    misread: bool
    suspect: bool
    belied: bool  # the temperatures have left a load that stands still
    energised: bool = True
    used: bool


class Baseline(Record):
    first: Time
    last: Time
    troubled_at: Time = DAWN  # when a fault was last open or a reading last jumped
    suspected_at: Time = DAWN  # when evidence of one was last building
    strayed_at: Time = DAWN  # when a sensor had last wandered as far as it may
    hours: float
    unlearned: float  # sound hours since the last row that was added
    step_count: float
    interval: float  # between the scans that it learned from
    uncertainty: float  # K², of the expected values in this row
    common: float  # the departure that all sound sensors share,
    slow_common: float  # its mean over about a day,
    unrest: float = 100.0  # its variance about that,
    sigma: float = 10.0  # and its usual size
    gusts: float = 1.0  # the recent variance of common steps, over the usual
    dose: float
    mean_rise: float
    scale: float = 1.0  # of the scatter's variance in this row: it grows with the rise
    switching: float  # from 1 to 0, as a change of the cooling stage settles
    floor: Rough
    first_air: Rough  # the mean ambient and rise that it had met when it became mature
    first_rise: Rough
    hottest: Annotated[Floats, "f4", 2]  # in each cooling stage
    root: Annotated[Floats, "f4", TERMS * (TERMS + 1) // 2]  # of the weights' covariance; a triangle
    learning: bool = True
    closed: bool
    restrained: bool  # later readings have asked for more than new conditions can excuse


class Core(Record):
    """What concerns the whole unit."""

    feed: Feed
    inputs: Annotated[list[Track], TRACKS]
    air: Air
    load: Load
    baseline: Baseline
    rating: Rating
    heating: Heating
    episodes: Annotated[list[Episode], CONDITIONS]
    lags: Annotated[Floats, "f8", SIGNALS, len(LAGS)] = nan  # type: ignore[assignment]
    datum: float  # the temperature from which rises are counted
    switched_at: Time = DAWN
    unsure_at: Time = DAWN  # when a switch could last have been missed
    left_at: Annotated[Floats, "f4", 2] = nan  # type: ignore[assignment]  # how hot it was when each stage last ended
    hot_at: Time = DAWN
    hour: Time  # the window's newest
    trail_times: Annotated[Times, "i8", STEPS]
    trail_sound: Annotated[Times, "i2", STEPS]  # a bit for each sensor
    trail_place: int
    stage: int  # of the cooling, as inferred
    lost: int  # a bit for each sensor
    sister_peak: Rough = nan  # the load up to which they have learned
    sister_sensor: int
    new_cooling: bool
    news: bool  # the findings, or recovery, have to follow before the next row


class Work(Record):
    """Room for weighing hypotheses. It is not saved."""

    values: Annotated[Floats, "f8", MOST_SENSORS]
    covariance: Annotated[Floats, "f8", MOST_SENSORS, MOST_SENSORS]
    shares: Annotated[Floats, "f8", MOST_SENSORS]
    roles: Annotated[Times, "i8", MOST_SENSORS]
    standing: Annotated[Floats, "f8", MOST_SENSORS]  # the sign of a fault that is already open
    root: Annotated[Floats, "f8", MOST_SENSORS + 1, MOST_SENSORS + 1]
    whitened: Annotated[Floats, "f8", 2, MOST_SENSORS]
    kept: Annotated[Times, "i8", MOST_SENSORS]
    if_sound: Annotated[Floats, "f8", MOST_SENSORS]  # the best explanation's cost, if that sensor is sound
    count: int
    common: float
    common_weight: float
    spe: float
    sigma: float
    healthy: float
    best: float
    anchor: float  # where the common departure is expected,
    spread: float  # and its variance there; NaN to go by the covariance
    warm: float
    cool: float


Sensors: TypeAlias = list[Sensor]


class Parts(NamedTuple):
    """Views into a unit's memory. A row holds the baseline's terms, each sensor's rise, then each through each lag."""

    core: Core
    sensors: Sensors
    moments: Floats  # sums of products of the rows learned, each weighted by its hours; a triangle
    trail: Floats  # a ring of the last rows, and then their mean over some days
    window: Floats


_CORE, _SENSOR = Core.dtype, Sensor.dtype
_CORE_BYTES, _SENSOR_BYTES = _CORE.itemsize, _SENSOR.itemsize


@kernel
def _ends(count: int) -> tuple[int, int, int, int]:
    width = TERMS + PER_SENSOR * count
    sensors = _CORE_BYTES + _SENSOR_BYTES * count
    moments = sensors + 4 * width * (width + 1)
    trail = moments + 4 * width * (STEPS + 1)
    return sensors, moments, trail, trail + 4 * (2 * count + 4) * (WINDOW_HOURS + 1)


def views(memory: Bytes, count: int) -> tuple[list[Core], Sensors, Floats, Floats, Floats]:
    """Of the memory of a unit with `count` sensors, in the order of `Parts`. Compiled code can call it."""
    sensors, moments, trail, window = _ends(count)
    return (
        memory[:_CORE_BYTES].view(_CORE),
        memory[_CORE_BYTES:sensors].view(_SENSOR),  # type: ignore[return-value]
        memory[sensors:moments].view(np.float64),
        memory[moments:trail].view(np.float32).reshape(STEPS + 1, TERMS + PER_SENSOR * count),
        memory[trail:window].view(np.float32).reshape(WINDOW_HOURS + 1, 2 * count + 4),
    )


def parts(memory: Bytes, count: int) -> Parts:
    """Views through numpy, which can be written."""
    cores, sensors, moments, trail, window = views(memory, count)
    return Parts(cores[0], sensors, moments, trail, window)


def plain(memory: Bytes, count: int) -> tuple[Core, Sensors]:
    """Views that are quick to read from Python."""
    return Core.plain(memory), [Sensor.plain(memory, _CORE_BYTES + _SENSOR_BYTES * place) for place in range(count)]


def resized(memory: Bytes | None, count: int, wanted: int) -> Bytes:
    """A memory with room for more sensors. The baseline's sums and the last rows start afresh."""
    larger = np.zeros(_ends(wanted)[-1], np.uint8)
    larger[: _ends(wanted)[0]] = np.frombuffer(Core.blank.tobytes() + wanted * Sensor.blank.tobytes(), np.uint8)
    window = parts(larger, wanted).window
    window[:-1] = nan
    if memory is not None:
        larger[: _ends(count)[0]] = memory[: _ends(count)[0]]
        window[:, : 4 + 2 * count] = parts(memory, count).window
    return larger
