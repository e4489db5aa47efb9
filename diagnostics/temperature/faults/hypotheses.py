"""Weighs, by likelihood, which of a group of sensors are the odd ones.

As in the sensor paper, a principal component analysis detects and a tree of scenarios locates. The paper takes
components of raw temperatures. Here they are taken of departures from the baseline, so that phases may differ, and
differ more under load. The first component is whatever warms or cools all sensors together, and the squared prediction
error (SPE) is what is left. With three sensors the scenarios are the paper's seven: all agree, any one is odd, or any
two are. Each has a price, the cheapest stands, and the baseline arbitrates where the sensors alone cannot.

Groups are bit masks. Costs are negative logarithms of likelihood.
"""

from math import inf, isnan, log

from diagnostics.compiled import kernel
from diagnostics.temperature import parameters as p
from diagnostics.temperature.sensors import MOST_SENSORS, WINDING
from diagnostics.temperature.state import Work


@kernel
def fit(work: Work, group: int) -> float:
    """The cost if all of `group` are sound. Leaves their `common` departure and their `spe` in `work`."""
    size, volume, length, along, weight = 0, 0.0, 0.0, 0.0, 0.0
    for sensor in range(MOST_SENSORS):
        if group >> sensor & 1:
            work.count = size
            value, share, variance = _whiten(work, sensor)
            sigma = max(variance, 1e-6) ** 0.5
            value, share = value / sigma, share / sigma
            work.root[size, size], work.whitened[0, size], work.whitened[1, size] = sigma, value, share
            work.kept[size] = sensor
            size, volume = size + 1, volume + log(sigma)
            length, along, weight = length + value * value, along + value * share, weight + share * share
    work.count, work.common_weight = size, weight
    work.common = along / weight if size else 0.0
    first = along * work.common
    work.spe = length - first
    if size and not isnan(work.spread):
        along = work.common - work.anchor
        first = along**2 / work.spread
    # The whole unit can leave its baseline, so that is never dearer than a fault of its own.
    return work.spe / 2 + volume + min(first / 2, (work.warm if along > 0 else work.cool) + log(1 + first) / 2)


@kernel
def _whiten(work: Work, sensor: int) -> tuple[float, float, float]:
    """One more row of a Cholesky factor: the sensor's value, share and variance, less what those kept explain."""
    size, root = work.count, work.root
    value, share, variance = work.values[sensor], work.shares[sensor], work.covariance[sensor, sensor]
    for place in range(size):
        part = work.covariance[sensor, work.kept[place]]
        for earlier in range(place):
            part -= root[size, earlier] * root[place, earlier]
        part = root[size, place] = part / root[place, place]
        value, share = value - part * work.whitened[0, place], share - part * work.whitened[1, place]
        variance -= part * part
    return value, share, variance


@kernel
def departure(work: Work, sensor: int) -> float:
    """Of a sensor outside the group last fitted, from what that group implies. Leaves its `sigma` in `work`."""
    value, share, variance = _whiten(work, sensor)
    work.sigma = (max(variance, 1e-6) + (share * share / work.common_weight if work.count else 0.0)) ** 0.5
    return value - share * work.common


@kernel
def locate(work: Work, group: int, all_may_fail: bool) -> int:
    """The members of `group` that stand, which are then the group last fitted."""
    work.healthy = work.best = fit(work, group)
    best, suspected = group, False
    for sensor in range(MOST_SENSORS):
        work.if_sound[sensor] = work.healthy
        suspected |= group >> sensor & 1 == 1 and work.standing[sensor] != 0
    if work.spe < p.FAULT and not suspected and not (all_may_fail and work.common**2 * work.common_weight > p.FAULT):
        return group
    kept = group
    while kept:
        kept = (kept - 1) & group
        if kept or all_may_fail:
            cost = fit(work, kept) + _price(work, group, kept)
            if cost < work.best:
                best, work.best = kept, cost
            for place in range(work.count):
                work.if_sound[work.kept[place]] = min(work.if_sound[work.kept[place]], cost)
    fit(work, best)
    return best


@kernel
def _price(work: Work, group: int, kept: int) -> float:
    """Of the faults that would make the rest of `group` odd."""
    new, standing, high, low, only_windings, excused = 0, 0, False, False, kept != 0, False
    for sensor in range(MOST_SENSORS):
        if group >> sensor & 1:
            only_windings &= (work.roles[sensor] <= WINDING) != bool(kept >> sensor & 1)
        excused |= kept >> sensor & 1 == 1 and abs(work.standing[sensor]) == 1
        if (group & ~kept) >> sensor & 1:
            size = departure(work, sensor)
            if abs(size) < p.ODD * work.sigma:
                return inf
            high, low = high or size > 0, low or size < 0
            new, standing = (new, standing + 1) if size * work.standing[sensor] > 0 else (new + 1, standing)
    further = p.IN_DOUBT if only_windings and not low else p.FURTHER_FAULT  # one fault can heat every winding
    first = p.FAULT - further if new and not (excused and standing) else 0.0  # it may only move the blame
    return first + new * further + standing * min(p.STANDING_FAULT, further) + p.IN_DOUBT * (low + (low and high))
