"""Where a recorded event was. The physical tests lead, the network weighs what they leave open, and doubt declines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform import network
from diagnostics.waveform.classes import CAUSES
from diagnostics.waveform.differential import parameters as p
from diagnostics.waveform.differential import relay
from diagnostics.waveform.differential.crosscheck import Crosscheck
from diagnostics.waveform.differential.features import features
from diagnostics.waveform.differential.quantities import Quantities
from diagnostics.waveform.differential.survey import survey
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.phasors import CYCLE
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.trace import Choice

Location: TypeAlias = Literal["internal", "external", "unknown"]


@dataclass(frozen=True)
class Differential:
    """What the windings' currents show together. Currents are RMS, on the first live winding's scale."""

    cause: str  # one of `classes.CAUSES`, "unpaired" or "unclear"
    confidence: float
    inside: float  # the chance of a fault inside
    start: float  # s
    end: float
    ratios: list[float]  # each winding's current times this is on that scale; 0 for one with no current
    clocks: list[int]  # and is advanced by this many steps of 30°; a reversed polarity adds six
    basis: str  # what settled them: "load", "nameplate" or "event"
    times: list[float]  # s, the end of each cycle
    operate: list[float]  # |Σ I|, in the phase with most
    restraint: list[float]  # Σ |I| / 2 in that phase, as the SEL-387 forms it
    harmonics: dict[int, float]  # of the differential current, over its fundamental, where that is largest
    stays: float  # the share of the current that does not come out again, likewise
    stays_at_first: float  # the same for the change in the first quarter cycle
    rise: float  # of the largest current, over what it was before
    unbalance: float  # of the differential current: 0 for three equal phases, 0.5 for one or two
    offset: float = 0.0  # its direct current over its fundamental, a cycle after it began
    unexplained: float = 0.0  # the most that it reaches, over what saturation could cause

    @property
    def may_be_internal(self) -> bool:
        """Whether a fault inside is likely enough to warn of."""
        return self.cause == "internal" or (self.cause == "unclear" and self.inside >= p.WORTH_A_WARNING)


def locate(recording: Recording, windings: Sequence[Choice], nameplate: Nameplate) -> Differential | None:
    """The gravest of the record's episodes. None if nothing happens in it that can be judged."""
    if len(windings) < 2:
        return None
    judged = [
        _described(found, _chances(features(found, rival))) for found, rival in survey(recording, windings, nameplate)
    ]
    return _gravest(judged) if judged else None


def _gravest(judged: list[Differential]) -> Differential:
    """A fault inside, or else a doubt of one, or else the heaviest. What follows a clearing comes last."""
    shared = int(np.argmax(np.count_nonzero([found.ratios for found in judged], axis=0)))

    def gravity(found: Differential) -> tuple[float, ...]:
        rose = found.rise > p.FAULT_RISE
        is_news = rose or found.unexplained > 1  # and not just a current transformer that saturates late
        in_doubt = is_news and found.cause in ("unclear", "unpaired") and found.inside >= p.WORTH_A_WARNING
        size = max(found.restraint) / (found.ratios[shared] or np.inf)
        return found.cause == "internal", in_doubt, rose, size

    return max(judged, key=gravity)


def _chances(row: Floats) -> Floats:
    """The probability of each of `CAUSES`."""
    return network.softmax(network.scores(network.shipped(network.CAUSE_WEIGHTS), row[None]))[0]


def _decide(found: Quantities, chances: Floats) -> str:
    """One of `CAUSES`; "unpaired" if the currents are not those of one transformer; or else "unclear"."""
    clocks = np.round(np.angle(found.pairing.factors) / (np.pi / 6)) % 6
    if not found.pairing.balances_load or (found.pairing.is_firm and np.isin(clocks, p.UNBUILT_CLOCKS).any()):
        return "unpaired"
    cause, inside, proofs = CAUSES[chances.argmax()], chances[0], _proofs(found)
    if "internal" in proofs:
        return "internal" if inside >= p.SURE_WITH_PROOF else "unclear"
    if _is_ruled_out(cause, found, inside) or (cause == "internal" and proofs):
        return "unclear"
    if cause in proofs:
        return cause if inside < p.RULED_OUT_WITH_PROOF else "unclear"
    return cause if chances.max() >= p.SURE and (cause == "internal" or inside < p.RULED_OUT) else "unclear"


def _is_ruled_out(cause: str, found: Quantities, inside: float) -> bool:
    """Whether the physics leaves too little room for the network's answer."""
    pairing, active = found.pairing, found.active
    if cause == "internal" and pairing.is_firm:  # it carried load, so it was not being energised
        return bool(found.shares[active].max() < p.PASSES)
    if cause == "internal":
        return inside < p.CERTAIN and _looks_like_inrush(found)
    if cause == "through":
        is_mispaired = not pairing.is_firm and inside >= p.RULED_OUT_IF_MISPAIRED and Crosscheck.of(found).fails
        return is_mispaired or _stays_undistorted(found)
    if cause == "inrush" and inside >= p.RULED_OUT_BY_INRUSH:
        return True
    if cause in ("inrush", "overexcitation"):
        return bool(found.harmonics[active][:, [2, 5]].max() < p.LEAST_HARMONICS)
    return False


def _stays_undistorted(found: Quantities) -> bool:
    """Whether three cycles have a differential current that no saturated core explains."""
    return bool(np.sum(found.active & (found.unexplained > p.CLEAN) & (found.shares > p.LEAST_OPERATE)) >= 3)


def _looks_like_inrush(found: Quantities) -> bool:
    """From nothing, in even pulses with rests between them. A saturated current transformer's are cut off sharply."""
    slopes = np.diff(np.abs(found.differential[: 2 * CYCLE]))
    return bool(
        np.abs(found.before).max() < p.DEAD
        and np.median(found.unrest[found.active]) < p.RESTS
        and np.quantile(found.harmonics[found.active, 2], p.FEWEST_CYCLES) > relay.BLOCKS[2]
        and abs(np.sum(slopes**3)) < p.EVEN_PULSES * np.sum(np.abs(slopes) ** 3)
    )


def _proofs(found: Quantities) -> set[str]:
    """What the currents show by Kirchhoff's law alone."""
    pairing, active = found.pairing, found.active
    alone = np.count_nonzero(pairing.factors) == 1
    if (
        found.rise > p.FAULT_RISE
        and _stays_undistorted(found)
        and (alone or (pairing.is_firm and found.first_shares[2] > p.STAYS))
    ):
        return {"internal"}
    is_settled = pairing.is_firm or (pairing.is_usual and np.count_nonzero(pairing.factors) == 2)
    if is_settled and found.rise > p.THROUGH_RISE and found.shares[active].max() < p.PASSES:
        return {"through"}
    return set()


def _described(found: Quantities, chances: Floats) -> Differential:
    pairing, episode, cause = found.pairing, found.episode, _decide(found, chances)
    first = pairing.factors[np.flatnonzero(pairing.factors)[0]]
    factors = pairing.factors / first
    clocks = np.round(np.angle(factors) / (np.pi / 6)).astype(int) * (-1 if episode.swapped else 1) % 12
    ends, operate, restraint = found.characteristic(first)
    worst = int(found.operate.argmax() if cause != "internal" else (found.operate * found.unexplained).argmax())
    positive, negative = np.abs(found.sequences.sum(axis=0)[worst])
    length = episode.currents.shape[-1] / (CYCLE * episode.frequency)
    return Differential(
        cause,
        float(chances[CAUSES.index(cause)]) if cause in CAUSES else 0.0,
        float(chances[0]),
        episode.start,
        episode.start + length,
        np.abs(factors).tolist(),
        clocks.tolist(),
        "nameplate" if pairing.by_nameplate else "load" if pairing.is_firm else "event",
        np.round(episode.start + ends / (CYCLE * episode.frequency), 4).tolist(),
        operate.tolist(),
        restraint.tolist(),
        {order: float(found.harmonics[worst, order]) for order in (2, 3, 5)},
        float(found.shares[worst]),
        float(found.first_shares[2]),
        found.rise,
        float(negative / (positive + negative + found.noise)),
        float(found.harmonics[1, 0]),
        float(found.unexplained.max()),
    )
