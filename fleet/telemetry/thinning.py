"""Few enough points to draw, with every peak and every gap still there."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from diagnostics.series import DAWN
from fleet.telemetry import points as pts
from fleet.telemetry.reading import Trace, read_traces, windows
from fleet.telemetry.store import Store

GAP = 4  # a pause this many times the usual step is drawn as a gap
NEIGHBOURS = np.arange(-5, 6)


def read_thinned(
    unit: int, start: int, stop: int, width: int, wanted: Mapping[Store, Collection[str]]
) -> dict[str, Trace]:
    """Reads and thins a window at a time, so that memory does not grow with the span."""
    parts: dict[str, list[Trace]] = defaultdict(list)
    tails: dict[str, Trace] = {}  # the end of the last window, by which a gap between windows is judged
    for span in windows(unit, start, stop, scale=2):
        for store, channels in wanted.items():
            for name, trace in read_traces(unit, *span, channels, store).items():
                tail = tails.get(name)
                whole = _joined([tail, trace]) if tail else trace
                thinned = thin(whole, width)
                new = thinned.times > (tail.times[-1] if tail else DAWN)
                parts[name].append(Trace(thinned.times[new], thinned.values[new]))
                tails[name] = Trace(whole.times[NEIGHBOURS[0] :].copy(), whole.values[NEIGHBOURS[0] :].copy())
    return {name: _joined(traces) for name, traces in parts.items()}


def _joined(traces: list[Trace]) -> Trace:
    return Trace(np.concatenate([trace.times for trace in traces]), np.concatenate([trace.values for trace in traces]))


def thin(trace: Trace, width: int) -> Trace:
    """The lowest and highest value in each bucket of `width` microseconds, and a NaN in each gap wider than one."""
    times, values = trace
    first = np.flatnonzero(pts.starts(times // width))
    sizes = np.diff(first, append=len(times))
    gaps = _gaps(times, width)
    keep = np.zeros(len(times), bool)
    keep[[0, -1]] = keep[gaps] = keep[gaps + 1] = True
    for extreme in (np.minimum, np.maximum):
        reached = np.flatnonzero(values == extreme.reduceat(values, first).repeat(sizes))
        keep[reached[np.searchsorted(reached, first)]] = True
    kept = np.flatnonzero(keep)
    at = np.searchsorted(kept, gaps) + 1
    return Trace(np.insert(times[kept], at, times[gaps] + 1), np.insert(values[kept], at, np.nan))


def _gaps(times: np.ndarray, width: int) -> np.ndarray:
    """The positions that a gap follows. The usual step is judged nearby, since a feed's rate can change."""
    steps = np.diff(times)
    wide = np.flatnonzero(steps > width)
    if not len(wide):
        return wide
    nearby = steps[np.clip(wide[:, None] + NEIGHBOURS, 0, len(steps) - 1)]
    return wide[steps[wide] > GAP * np.quantile(nearby, 0.7, axis=1, method="lower")]
