"""A unit's gas monitor and its other instruments usually report separately. Each shows when the other has stopped."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from diagnostics.findings import Finding
from diagnostics.series import DAY, HOUR, Mask, Times
from diagnostics.temperature.open_findings import Ledger, duration

MISSED = 4  # of its own intervals, and of its partner's readings
# Gas monitors pause for days to calibrate or change carrier gas.
SHORTEST = {"gases": 5 * DAY, "instruments": 3 * HOUR}
WORDS = {
    "gases": ("gas_monitor_stopped", "gas monitor has", "gassing"),
    "instruments": ("instruments_stopped", "temperature and load instruments have", "overheating"),
}


@dataclass
class Rhythm:
    last: int | None = None  # the time of its last reading
    step: int = 0  # the interval before that
    waited: int = 0  # how long its partner has been reporting since then
    time: int = 0  # of the last row of either


def follow(name: str, rhythm: Rhythm, times: Times, reported: Mask, ledger: Ledger) -> None:
    """Carry `rhythm` through a unit's rows. A gap in all of them is no sign against either."""
    condition = f"data:{name}"
    switches = (np.flatnonzero(reported[1:] != reported[:-1]) + 1).tolist() if len(times) > 1 else []
    edges = [0, *switches, len(times)]
    for start, stop in pairwise(edges if len(times) else []):
        if reported[start]:
            ledger.clear(condition, int(times[start]))
            before = int(times[stop - 2]) if stop - start > 1 else rhythm.last
            rhythm.last, rhythm.waited = int(times[stop - 1]), 0
            rhythm.step = 0 if before is None else rhythm.last - before
        elif rhythm.last is not None and rhythm.step:
            allowed = max(SHORTEST[name], MISSED * rhythm.step)
            pauses = np.diff(times[start:stop], prepend=rhythm.time)
            waited = rhythm.waited + np.minimum(pauses, allowed // MISSED).cumsum()
            if waited[-1] > allowed:
                for now in times[start:stop][waited > allowed][[0, -1]].tolist():  # raised, and as it now stands
                    ledger.report(_stopped(name, condition, rhythm.last, now))
            rhythm.waited = int(waited[-1])
        rhythm.time = int(times[stop - 1])


def _stopped(name: str, condition: str, last: int, now: int) -> Finding:
    type_, subject, unseen = WORDS[name]
    summary = f"The {subject} sent nothing for {duration(now - last)}, while other readings kept arriving."
    action = f"Check the supply and the data link. Until then, {unseen} cannot be seen."
    return Finding(condition, "data", type_, "", "warning", last, now, summary, action, "feed/1")
