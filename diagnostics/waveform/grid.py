"""Samples at any rate, brought onto an even grid that is locked to the power frequency."""

from collections.abc import Iterator

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform import parameters as p
from diagnostics.waveform.naming import unit_factor
from diagnostics.waveform.phasors import CYCLE, TINY, cycles, each_cycle
from diagnostics.waveform.recording import Analog


def scale_of(channel: Analog) -> float:
    """Takes a channel's values to primary amperes or volts, as far as the file allows."""
    return (unit_factor(channel) or 1.0) * (channel.to_primary or 1.0)


def resolution(channel: Analog) -> float:
    """The converter's step in the units of `resample`, or 0 where the file holds no whole numbers."""
    sample = channel.raw[:: max(1, len(channel.raw) // p.STEP_SAMPLES)]
    sample = sample[np.isfinite(sample)]
    is_counted = len(sample) and sample.min() < sample.max() and (sample == np.round(sample)).all()
    return abs(channel.gain) * scale_of(channel) if is_counted else 0.0


def stretches(times: Floats) -> Iterator[slice]:
    """The parts of a record that are sampled fast enough to hold waveforms, and last a few cycles."""
    steps = np.diff(times)
    if not len(steps):
        return
    # Between their fast parts, recorders store RMS values at rates that would pass for a relay's slowest waveform.
    longest = p.LONGEST_STEP if np.quantile(steps, p.FAST_SHARE) > p.FAST_STEP else p.TREND_STEP
    edges = np.concatenate([[0], np.flatnonzero(steps > longest) + 1, [len(times)]])
    long_enough = np.flatnonzero(times[edges[1:] - 1] - times[edges[:-1]] >= p.SHORTEST_CYCLES / 60)
    for index in long_enough[: p.MOST_STRETCHES]:
        first, last = edges[index], edges[index + 1]
        for start in np.arange(times[first], max(times[last - 1] - 2, times[first] + TINY), p.PIECE_SECONDS):
            begin, end = np.searchsorted(times, [start, start + p.PIECE_SECONDS + 2])
            yield slice(begin, min(end, last))


def resample(times: Floats, channels: list[Analog], frequency: float) -> Floats:
    """A row for each channel, starting at `times[0]`. Short gaps are bridged, and skew is taken out."""
    step = 1 / (frequency * CYCLE)
    grid = times[0] + step * np.arange(int((times[-1] - times[0]) / step) + 1)
    rows = np.zeros((len(channels), len(grid)))
    values = np.array([channel.values * scale_of(channel) for channel in channels])
    alike: dict[tuple[float, bytes], list[int]] = {}  # channels that were sampled at the same times
    for index, channel in enumerate(channels):
        skew = channel.skew if abs(channel.skew) < p.LONGEST_STEP else 0.0
        alike.setdefault((skew, np.isnan(values[index]).tobytes()), []).append(index)
    for (skew, _), indexes in alike.items():
        if (present := ~np.isnan(values[indexes[0]])).sum() >= 4:
            rows[indexes] = _onto(grid, times[present] + skew, values[indexes].compress(present, axis=1), step)
    return rows


def _onto(grid: Floats, times: Floats, rows: Floats, step: float) -> Floats:
    if len(times) < len(grid) / 2:
        from scipy.interpolate import CubicSpline  # slow to import, and only the lowest rates need it

        return CubicSpline(times, rows, axis=1)(grid.clip(times[0], times[-1]))
    edges = np.append(grid - step / 2, grid[-1] + step / 2).clip(times[0], times[-1])
    if len(times) <= p.AVERAGED_FROM * len(grid) or not (np.diff(edges) > 0).all():
        return np.array([np.interp(grid, times, row) for row in rows])
    # Each point is the mean over its own step, which keeps high frequencies from folding down.
    areas = (np.concatenate([[0.0], np.cumsum(np.diff(times) * (row[1:] + row[:-1]) / 2)]) for row in rows)
    return np.array([np.diff(np.interp(edges, times, area)) for area in areas]) / np.diff(edges)


def power_frequency(times: Floats, channels: list[Analog], declared: float | None) -> tuple[float, Floats]:
    """The signal's own frequency, and the channels resampled at it. The declared one only breaks a tie."""
    nominals = (60.0, 50.0) if declared == 60 else (50.0, 60.0)
    tried = {nominal: resample(times, channels, nominal) for nominal in nominals}
    frequency = min(
        nominals,
        key=lambda nominal: _mismatch(tried[nominal]) * (1 if nominal == nominals[0] else p.UNDECLARED_PENALTY),
    )
    # A generator on its own, or a motor running down, can be far from either.
    power = _spectrum(tried[frequency]).sum(axis=0)
    peak = float(power.argmax() / tried[frequency].shape[1] * CYCLE * frequency)
    if p.LOWEST_HZ < peak < p.HIGHEST_HZ and abs(peak - frequency) > p.OFF_NOMINAL_HZ:
        tried[peak] = resample(times, channels, peak)
        frequency = peak if _mismatch(tried[peak]) < p.OFF_NOMINAL_GAIN * _mismatch(tried[frequency]) else frequency
    phasors = each_cycle(tried[frequency])
    turns = phasors[:, 1:] * phasors[:, :-1].conj()
    # Steady cycles vote, each by its share of its channel's level; a fault's jump in angle is outvoted.
    weights = np.sqrt(np.abs(turns) / (np.abs(turns).max(axis=1, keepdims=True, initial=0) + TINY))
    same_size = np.abs(np.diff(np.abs(phasors))) < p.STEADY_SIZE * np.abs(phasors[:, 1:])
    weights *= (same_size & (share_of_fundamental(tried[frequency])[:, 1:] > p.STEADY_SHARE)).astype(float)
    if weights.sum() < p.LEAST_VOTES:
        return frequency, tried[frequency]
    drift = np.quantile(np.angle(turns), 0.5, weights=weights, method="inverted_cdf") / (2 * np.pi)
    if not p.LEAST_DRIFT < abs(drift) < p.MOST_DRIFT:
        return frequency, tried[frequency]
    frequency *= 1 + float(drift)
    return frequency, resample(times, channels, frequency)


def _spectrum(signals: Floats) -> Floats:
    """The share of each channel's alternating energy in each frequency bin."""
    power = np.abs(np.fft.rfft(signals - signals.mean(axis=1, keepdims=True))) ** 2
    return power / (power.sum(axis=1, keepdims=True) + TINY**2)


def _mismatch(signals: Floats) -> float:
    """How much a cycle differs from the one before: least at the true frequency."""
    change = np.abs(signals[:, CYCLE:] - signals[:, :-CYCLE]).sum(axis=1)
    return float(np.sum(change / (np.abs(signals - signals.mean(axis=1, keepdims=True)).sum(axis=1) + TINY)))


def share_of_fundamental(signals: Floats) -> Floats:
    """For each cycle, the part of its alternating energy that lies at the power frequency."""
    return np.abs(each_cycle(signals)) ** 2 / 2 / (cycles(signals).var(axis=2) + TINY**2)


def is_live(signals: Floats, step: float) -> bool:
    """Whether any channel carries the power frequency, as against noise, hum of a few steps, or an RMS trend."""
    phasors, share = each_cycle(signals), share_of_fundamental(signals)
    size = np.abs(phasors)
    alternating = (size > p.LIVE_STEPS * step) & (size > p.LIVE_OVER_MEAN * np.abs(cycles(signals).mean(axis=2)) + TINY)
    repeated = (np.abs(np.diff(size)) < p.REPEAT_SIZE * size[:, 1:]) & (
        np.abs(np.diff(phasors)) < p.REPEAT_PHASOR * size[:, 1:]
    )
    steady = (alternating & (share > p.LIVE_SHARE))[:, 1:] & repeated
    burst = (
        alternating
        & (share > p.BURST_SHARE)
        & (size > p.BURST_RISE * np.quantile(size, p.QUIET, axis=1, keepdims=True))
    )
    return bool(burst.any() or (steady.sum(axis=1) >= np.clip(p.LIVE_TIME * steady.shape[1], *p.LIVE_CYCLES)).any())


def is_restless(signals: Floats, step: float) -> bool:
    """Whether any channel strays well beyond its own noise, or carries a tone."""
    noise = np.quantile(np.ptp(cycles(signals), axis=2), p.QUIET, axis=1)
    reach, power = np.ptp(signals, axis=1) - p.RESTLESS_STEPS * step - TINY, _spectrum(signals)
    tone = power.max(axis=1) > p.TONE_SHARE + p.TONE_BINS / power.shape[1]
    return bool(((reach > p.RESTLESS_RISE * noise) | (tone & (reach > 0))).any())
