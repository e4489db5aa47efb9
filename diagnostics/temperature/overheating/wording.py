"""What a dispatcher reads about heat: the figures as they are now, the peak, and what to do."""

from dataclasses import dataclass
from math import isfinite, isnan, nan

import numpy as np

from diagnostics.channels import describe
from diagnostics.load import HIGHEST_LOAD
from diagnostics.temperature.overheating.episodes import Episode, Sign
from diagnostics.temperature.sensors import SENSORS

_COMPARED_WITH = {
    "baseline": "load, ambient and the unit's own past explain",
    "windings": "the unit's other sensors explain",
    "symmetry": "the {beside}",
    "nameplate": "its nameplate allows for this load and ambient",
    "sisters": "on sister units at the same load and ambient",
}
# The name of each quantity in the evidence, in a sentence, and the form of its value.
_QUANTITIES = {
    "hot_spot": ("hot_spot", "The hot spot", "about {:.0f} °C"),
    "implied_hot_spot": ("hot_spot", "The hot spot, if load is what heats the oil,", "about {:.0f} °C"),
    "top_oil": ("top_oil", "Top oil", "{:.0f} °C"),
    "current": ("load", "The load", "{:.2f} p.u."),
    "overload": ("load", "The load", "{:.2f} p.u."),
    "high_ambient": ("ambient_temp", "Ambient", "{:.0f} °C"),
}
_RATINGS = {"overload": "the unit's rating", "high_ambient": "the 40 °C that transformers are rated for"}
NOTICES = {
    "overload": "No action is needed while the hot spot stays within its limit. Check the headroom before adding load.",
    "high_ambient": "Expect less headroom. Indoors, check the room's ventilation.",
}
NO_CAUSE = (
    "Check the cooling, and that the ratings entered for this unit are right. After a repair, relearn the baseline."
)
MAY_BE_THE_SENSOR = "A sensor that reads high looks the same, so treat the heat as real until it has been checked."


@dataclass(frozen=True)
class Seen:
    basis: str
    summary: str
    figures: dict[str, float]  # NaN where unknown


def excess(episode: Episode, signs: list[Sign], row: int, channel: str, readings: dict[str, float]) -> Seen:
    """Heat beyond what something explains, by the comparison that shows it most."""
    judged = [one for one in signs if episode.open and one.basis in episode.peaks and not isnan(one.excess[row])]
    peaks, highest = episode.peaks, max(episode.peaks.values())
    shown, size = max(peaks, key=lambda basis: peaks[basis]), nan
    if judged:
        best = max(judged, key=lambda one: _strength(one, row))
        shown, size = best.basis, float(best.excess[row])
    peak = highest if episode.critical else peaks[shown]
    basis, _, named = shown.partition(":")
    reading = readings.get(named or channel, nan)
    subject, is_, was = (describe(named or channel).label if named or channel else "The unit"), "is", "was"
    if basis == "windings":
        subject, is_, was = "All three windings", "are", "were"
    than = _COMPARED_WITH[basis].format(beside="phases beside it" if channel == SENSORS[1] else "other outer phase")
    if isnan(size):
        unknown = ", and cannot be judged at present" * episode.open
        return Seen(basis, f"{subject} {was} up to {peak:.0f} K hotter than {than}{unknown}.", {"peak_excess": peak})
    at = "" if isnan(reading) else f", at {reading:.0f} °C,"
    summary = f"{subject}{at} {is_} {f'{size:.0f} K' if size > 0.5 else 'now no'} hotter than {than}."
    if round(peak) > round(size):
        summary += f" The excess peaked at {peak:.0f} K."
    return Seen(basis, summary, {"measured": reading, "expected": reading - size, "excess": size, "peak_excess": peak})


def _strength(one: Sign, row: int) -> tuple[bool, float]:
    """Of abnormal signs the largest counts; of others, that nearest its limit."""
    limit = 1.0 if one.abnormal[row] else np.broadcast_to(one.limit, one.excess.shape)[row]
    return bool(one.abnormal[row]), float(one.excess[row] / limit)


def levels(episode: Episode, signs: list[Sign], row: int) -> Seen:
    """A sentence for each quantity that has passed its fixed limit."""
    sentences, figures = [], {}
    for one in (one for one in signs if one.basis in episode.peaks):
        name, subject, form = _QUANTITIES[one.basis]
        origin = one.origin or 0.0
        now, peak = float(one.excess[row]), episode.peaks[one.basis]
        figures[f"peak_{name}"] = origin + peak
        value, highest = form.format(origin + now), form.format(origin + peak)
        if not episode.open or not isfinite(now):
            unknown = ", and is not known at present" * episode.open
            sentences.append(f"{subject} peaked at {highest}, {_standing(one, peak)}{unknown}.")
        else:
            earlier = f"; it peaked at {highest}" if peak > now and value != highest else ""
            sentences.append(f"{subject} is {value}, {_standing(one, now)}{earlier}".removesuffix(".") + ".")
    return Seen(episode.basis, " ".join(sentences), figures)


def _standing(one: Sign, excess: float) -> str:
    if excess >= one.critical:
        return "past the emergency limit"
    limit = _RATINGS.get(one.basis, "the limit for normal loading")
    if excess > one.limit:
        return f"above {limit}"
    return "no longer well above its rating" if one.basis == "overload" else f"back within {limit}"


def action(checks: str, pressing: bool, critical: bool, load: float) -> str:
    """`pressing` says that the unit is too hot or too heavily loaded at this moment."""
    if pressing:
        first = "Reduce the load now."
    else:
        first = "Keep the load down." if critical else "Add no load, and reduce it if the temperature keeps rising."
    wild = " If the load cannot be this high, correct its sensor or the rated current." * (load > HIGHEST_LOAD)
    return f"{first} {checks}{wild}"
