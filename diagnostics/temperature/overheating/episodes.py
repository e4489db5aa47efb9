"""Raises a thermal condition when its signs persist, and clears it only on evidence of health."""

from math import isnan, nan

from diagnostics.compiled import higher, kernel, lower
from diagnostics.series import HOUR
from diagnostics.temperature import parameters as p
from diagnostics.temperature.state import SIGNS, Core, Episode


@kernel
def show(episode: Episode, sign: int, excess: float, limit: float, abnormal: bool, wait: float) -> None:
    """One way in which the condition shows in this row. `excess` is NaN where it cannot be judged."""
    episode.excess[sign], episode.limit[sign], episode.abnormal[sign] = excess, limit, abnormal
    episode.critical_from[sign] = p.CRITICAL_EXCESS
    if abnormal:
        episode.wait = lower(episode.wait * 1.0, wait)


@kernel
def follow(core: Core, episode: Episode, hours: float, load: float, is_limit: bool) -> None:
    """Carry the episode through a row whose signs have been shown. `hours` is 0 after a break."""
    wait, episode.wait = episode.wait, nan
    if not isnan(wait):
        changed = _worsen(episode, core.feed.time, hours, load, wait)
    elif episode.open:
        changed = _mend(episode, core.feed.time, hours, load, is_limit)
    else:
        episode.abnormal_for, changed = max(episode.abnormal_for - (hours or 1.0), 0.0), False
    if changed:
        episode.changed = core.news = True


@kernel
def _worsen(episode: Episode, time: int, hours: float, load: float, wait: float) -> bool:
    """Returns whether the cause is to be named at this row. Earlier signs take precedence."""
    if not episode.open and not episode.abnormal_for:
        episode.started, episode.diagnosed_at, episode.load_sum, episode.load_weight = time, 0.0, 0.0, 0.0
        episode.peaks[:] = nan
        episode.critical, hours = False, 1e-9
    episode.abnormal_for += hours
    episode.normal_for, episode.vanished = 0.0, False
    if load > 0:
        episode.load_sum += hours * load**3
        episode.load_weight += hours * load**2
    first, was_critical = 0, episode.critical
    for sign in range(SIGNS - 1, -1, -1):
        if episode.abnormal[sign]:
            first, episode.peaks[sign] = sign, higher(episode.peaks[sign] * 1.0, episode.excess[sign] * 1.0)
            episode.critical |= episode.peaks[sign] >= episode.critical_from[sign]
    excess = episode.excess[first]
    if not episode.open:
        if episode.abnormal_for < wait - 1e-6:
            return False
        episode.open, episode.rediagnosed_after = True, episode.abnormal_for + 3
    elif episode.abnormal_for >= episode.rediagnosed_after and excess >= p.NORMAL_SHARE * episode.diagnosed_at:
        episode.rediagnosed_after = 2 * episode.abnormal_for
    elif not excess > 1.25 * episode.diagnosed_at and episode.critical == was_critical:
        return False
    episode.diagnosed_at, episode.basis = max(episode.diagnosed_at, excess), first
    return True


@kernel
def _mend(episode: Episode, time: int, hours: float, load: float, is_limit: bool) -> bool:
    """Returns whether it has cleared. A loading limit that is kept again leaves no fault behind."""
    for sign in range(SIGNS):
        needed = sign == episode.basis or (is_limit and not isnan(episode.peaks[sign]))
        if episode.excess[sign] > p.NORMAL_SHARE * episode.limit[sign]:
            episode.normal_for = max(episode.normal_for - hours, 0.0)
            return False
        if needed and isnan(episode.excess[sign]):
            return False
    wait = min(max(episode.abnormal_for, p.CLEARS_AFTER[0]), p.CLEARS_AFTER[1])
    if is_limit or (episode.vanished and time - episode.started < 48 * HOUR):
        wait = 1.0 if is_limit else p.SETTLED
    elif episode.load_weight and not load >= p.COMPARABLE * episode.load_sum / episode.load_weight:
        return False
    episode.normal_for += hours
    if episode.normal_for >= wait - 1e-6:
        episode.open, episode.abnormal_for, episode.stepped = False, 0.0, False
    return not episode.open
