"""What the differential network sees of one episode.

The floors in its ratios keep noise from passing for signal. They belong to the shipped weights, and change with them.
"""

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform.differential.crosscheck import Crosscheck
from diagnostics.waveform.differential.quantities import FIRST_SAMPLES, STRIDE, Quantities, course, rms, swing_of
from diagnostics.waveform.differential.windings import phases_of
from diagnostics.waveform.phasors import CYCLE, TINY, WINDOW, distortion, harmonics

_DIRECTIONS = np.exp(-1j * np.pi / 6 * np.arange(6))[:, None]  # each phase's own, and each between two phases


def features(found: Quantities, rival: Quantities) -> Floats:
    """One row for the network, from the episode under the pairing that is believed and under its rival."""
    parts = [_differential(found), _rests(found), _each_winding(found)]
    parts += [test(view) for view in (found, rival) for test in (_balance, _balance_before, _beyond_ratio_errors)]
    return np.concatenate(parts).clip(-8, 8)


def _log(ratio: Floats | float, floor: float = 0.003) -> Floats:
    return np.log10(ratio + floor)


def _ranks(values: Floats, shares: tuple[float, ...]) -> Floats:
    """Quantiles along the last axis, at a tenth of the cost of numpy's."""
    return np.sort(values)[..., np.round(np.array(shares) * (values.shape[-1] - 1)).astype(int)]


def _differential(found: Quantities) -> Floats:
    """The differential current's size, harmonics and shape, cycle by cycle."""
    pairing, episode = found.pairing, found.episode
    size, wave = np.abs(found.differential), course(found.differential)
    peak, rise = np.abs(wave).max(axis=1) + found.noise, np.diff(np.abs(wave))
    phases = harmonics(course(phases_of(found.differential)))
    leading = phases[..., 1] > 0.5 * phases[..., 1].max(axis=0)
    ranked, before = np.sort(found.sizes, axis=0)[::-1], rms(found.before)
    positive, negative = np.abs(found.sequences.sum(axis=0)).T
    resting = np.take_along_axis(np.abs(wave), course(found.swing).argmin(axis=1)[:, None], axis=1)[:, 0]
    through = course(np.abs(found.currents).sum(axis=0))
    closest = np.sort(np.abs(wave) / (through + found.noise) + (through < 0.4 * through.max(axis=1)[:, None]))
    courses = np.array(
        [
            found.shares,
            _log(found.shares),
            _log(found.operate),
            _log(found.restraint),
            _log(found.unexplained),
            *found.harmonics[:, [0, 2, 3, 5]].T.clip(max=2),
            np.where(leading, phases[..., 2] / (phases[..., 1] + found.noise), 2).min(axis=0).clip(max=2),
            _log(distortion(wave) / (found.operate + found.noise)),
            found.unrest,
            _log(found.unrest),
            _log(course(found.swing).min(axis=1) / found.noise),
            resting / peak,
            (rise**3).sum(axis=1) / ((np.abs(rise) ** 3).sum(axis=1) + found.noise**3),  # saturation cuts off sharply
            negative / (positive + negative + found.noise),
            negative / (np.abs(found.sequences[..., 1]).sum(axis=0) + 0.03 * found.restraint),
            ranked[1] / (ranked[0] + found.noise),
            _log((found.sizes + found.noise).T / (before + found.noise)).max(axis=1),
            _log((found.sizes + found.noise).T / (before + found.noise)).min(axis=1),
            rms(course(found.earth)).max(axis=0) / found.restraint,
            _log(closest[:, 0]),
            _log(closest[:, 3]),
        ]
    )
    active = found.active
    latest = np.flatnonzero(active)[-1]
    moments = np.array([0, 1, 2, 4, found.unexplained.argmax(), found.operate.argmax(), latest - 2]).clip(0, latest)
    late = np.abs(wave[moments[-1]])
    first = np.sort(np.abs(found.change[:, :STRIDE]).sum(axis=1))[::-1]
    enters = np.abs(found.change).sum(axis=0)
    loads = np.fft.fft(pairing.referred(episode.load))[:, 1] / CYCLE / found.scale
    faint = np.abs(pairing.factors) * episode.noise / found.scale / 3 + 1e-5
    # Two sources that feed one fault differ a little in their offsets' decay. A through-fault's sides do not.
    offsets = course(found.change).mean(axis=-1)[:, :3]
    return np.concatenate(
        [
            courses[:, moments].ravel(),
            _ranks(courses[:, active], (0.15, 0.5, 0.85)).ravel(),
            # An inrush only decays. A fault that joins it makes these grow.
            np.pad(courses[[2, 4, 6, 12, 13], 2:] - courses[[2, 4, 6, 12, 13], :-2], ((0, 0), (0, 1))).max(axis=1),
            found.first_shares,
            _log(found.first_shares),
            enters[FIRST_SAMPLES - 1].clip(max=3),
            size[:WINDOW:2] / (size[:WINDOW].max() + 0.05),
            np.roll(late, -late.argmax())[::2] / (late.max() + found.noise),
            _log(pairing.costs) / 2,
            _log(
                np.array(
                    [pairing.load, pairing.load_error, found.noise, before.max(), *(first[1:2] / (first[0] + TINY))]
                )
            ),
            _log(np.array([rms(found.before.sum(axis=0)), distortion(found.before).sum()])),
            _log(rms(pairing.referred(episode.load)).max(keepdims=True) / found.scale / (before.max() + found.noise)),
            np.log10(np.sort(np.abs(loads) / faint)[-2:] + 1),
            [abs(loads.sum()) / (np.abs(loads) + faint).sum()],
            _log(np.array([np.abs(offsets.sum(axis=0)).sum() / (np.abs(offsets).sum() + 0.02)])),
            [pairing.is_firm, pairing.by_nameplate, pairing.is_usual, np.count_nonzero(pairing.factors) - 2],
            [active.mean(), np.log(len(active))],
        ]
    )


def _rests(found: Quantities) -> Floats:
    """How still the current lies between pulses, in each direction.

    Inrush rests, and a load swings alike in all directions. A fault on one limb keeps swinging in some of them.
    """
    pairing, active = found.pairing, found.active
    own = found.episode.currents[pairing.reference] * abs(pairing.factors[pairing.reference]) / found.scale
    strong = np.flatnonzero(active & (found.restraint > 0.25 * found.restraint[: np.argmax(active) + 4].max()))
    strong = strong[1:-2] if len(strong) > 4 else strong  # the first and the last are cut by the breaker
    rows = []
    for signals in (
        (_DIRECTIONS * found.differential).real,
        (_DIRECTIONS * found.currents[pairing.reference]).real,
        own,
    ):
        sizes = np.sort(course(signals)[:, strong].std(axis=-1).mean(axis=1))
        rows.append(_log(sizes[[0, -1]]))
        for lag in (2, 4):
            least = course(swing_of(signals, lag))[:, strong].min(axis=-1)
            for rests in np.sort(_ranks(least, (0, 0.5, 1)).T):
                uneven = (rests[-1] - rests[0]) / (rests[-1] + found.noise)
                rows.append(np.append(_log(rests[[0, len(rests) // 2, -1]]), uneven))
    return np.concatenate(rows)


def _each_winding(found: Quantities) -> Floats:
    """The three largest windings' own currents: which rose, which fell, and which a saturated core distorts."""
    order = np.argsort(-rms(found.change[:, : 2 * CYCLE]))[:3]
    moments = np.array([0, 2, 5]).clip(0, np.flatnonzero(found.active)[-1])
    cycles, sizes = course(found.currents[order])[:, moments], found.sizes[order][:, moments] + found.noise
    changes = np.fft.fft(course(found.change[order])[:, 0])[:, [1, -1]] / CYCLE
    before = np.fft.fft(found.before[order])[:, 1] / CYCLE
    turn = changes @ changes[0].conj() / (np.linalg.norm(changes, axis=1) * np.linalg.norm(changes[0]) + found.noise**2)
    lag = changes[:, 0] * before.conj() / ((np.abs(changes[:, 0]) + found.noise) * (np.abs(before) + found.noise))
    rows = np.column_stack(
        [
            _log(sizes),
            _log(distortion(cycles) / sizes),
            np.abs(cycles.mean(axis=-1)) / (sizes + 0.02),
            _log(np.abs(before)),
            _log(np.abs(found.currents[order, -STRIDE:]).mean(axis=1)),
            _log(rms(found.earth_change[order, : 2 * CYCLE])),
            turn.real,
            np.abs(turn.imag),
            lag.real,
            lag.imag,
        ]
    )
    return np.pad(rows * (found.pairing.factors[order] != 0)[:, None], ((0, 3 - len(rows)), (0, 0))).ravel()


def _balance(found: Quantities) -> Floats:
    """How closely the currents cancel. Two infeeds that a pairing turns into a through-fault never quite do."""
    pairing = found.pairing
    stays, enters = np.abs(found.change.sum(axis=0)), np.abs(found.change).sum(axis=0)
    shares, heavy = stays / (enters + TINY), enters >= 0.3 * enters[: 2 * CYCLE].max()
    first = np.flatnonzero(heavy)[0]
    onset = np.arange(first - 2, first + 8).clip(0, len(stays) - 1)
    loads = np.fft.fft(pairing.referred(found.episode.load))[:, 1] / CYCLE
    return np.concatenate(
        [
            _log(_ranks(shares[heavy], (0.02, 0.1, 0.25, 0.5, 0.75, 0.95)), 5e-4),
            _log(_ranks(shares[: 2 * CYCLE][heavy[: 2 * CYCLE]], (0.1, 0.3, 0.6, 0.9)), 5e-4),
            _log(stays[onset] / (enters[onset] + 0.02)),
            _log(_ranks(found.shares[found.active], (0, 0.5, 1)), 5e-4),
            _log(_ranks(found.unexplained[found.active], (0, 0.5, 1))),
            _log(np.array([found.input_noise, abs(loads.sum()) / (np.abs(loads).sum() + TINY)]), 2e-4),
            _log(np.array([np.abs(loads).max() / found.scale, distortion(course(found.differential)).max()])),
            [pairing.is_usual, pairing.balances_load, pairing.infeed_is_usual, np.log10(1 + pairing.infeed_cost)],
            [0, 0] if pairing.off_nameplate is None else [1, min(3 * pairing.off_nameplate, 2) - 0.5],
        ]
    )


def _balance_before(found: Quantities) -> Floats:
    """Whether the pairing also holds for what it was not fitted to."""
    check = Crosscheck.of(found)
    return np.concatenate(
        [
            _log(_ranks(check.shares, (0.05, 0.2, 0.5))),
            _log(check.loads, 1),
            _log(check.stays, 1),
            _log(check.flows, 1),
            check.stays / (check.flows + 6),
            [check.harmonic_share],
        ]
    )


def _beyond_ratio_errors(found: Quantities) -> Floats:
    """What stays inside, ever longer after the inception, once each phase may have a ratio error of its own."""
    stays, own = found.change.sum(axis=0), found.change[found.pairing.reference]
    errors = np.column_stack([own.real, own.imag, found.earth_change[found.pairing.reference]])
    left = []
    for length in (CYCLE // 4, CYCLE // 2, CYCLE, 2 * CYCLE):
        basis = errors[:length]
        fitted = np.linalg.solve(basis.T @ basis + 1e-3 * np.eye(3), basis.T @ stays[:length])
        left.append(rms(stays[:length] - basis @ fitted))
    return np.concatenate([_log(np.array(left), 3e-4), _log(np.array(left) / (found.input_noise + 3e-4), 0.5)])
