"""What a dispatcher reads about heat: the figures as they are now, the peak, and what to do."""

from dataclasses import dataclass
from math import isfinite, isnan

from diagnostics.channels import describe
from diagnostics.load import HIGHEST_LOAD
from diagnostics.temperature.sensors import PHASE_B, SENSORS, listed
from diagnostics.temperature.state import Episode

_COMPARED_WITH = {
    "baseline": "{explainers}",
    "windings": "the unit's other sensors explain",
    "symmetry": "the {beside}",
    "nameplate": "its nameplate allows for this load and ambient",
    "sisters": "on {sisters} at the same load and ambient",
}
# The name of each quantity in the evidence, in a sentence, and the form of its value.
QUANTITIES = {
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
MAY_BE_AN_INPUT = "An ambient or load that reads low looks the same, so check those sensors too."


@dataclass(frozen=True)
class Seen:
    basis: str
    summary: str
    figures: dict[str, float]  # NaN where unknown


def excess(
    episode: Episode, signs: tuple[str, ...], channel: str, reading: float, sisters: tuple[str, ...], explainers: str
) -> Seen:
    """Heat beyond what something explains, by the comparison that shows it most."""
    peaks = {sign: peak for sign, peak in enumerate(episode.peaks.tolist()) if not isnan(peak)}
    sizes = {sign: float(episode.excess[sign]) for sign in peaks if episode.open and not isnan(episode.excess[sign])}

    def strength(sign: int) -> tuple[bool, float]:
        """Of abnormal signs the largest counts; of others, that nearest its limit."""
        return bool(episode.abnormal[sign]), sizes[sign] / (1.0 if episode.abnormal[sign] else episode.limit[sign] or 1)

    shown = max(sizes, key=strength) if sizes else max(peaks, key=peaks.__getitem__)
    basis, peak = signs[shown], max(peaks.values()) if episode.critical else peaks[shown]
    subject, is_, was = describe(channel).label if channel else "The unit", "is", "was"
    if basis == "windings":
        subject, is_, was = "All three windings", "are", "were"
    than = _COMPARED_WITH[basis].format(
        explainers=explainers,
        beside="phases beside it" if channel == SENSORS[PHASE_B] else "other outer phase",
        sisters=f"its sisters {listed(sisters)}" if sisters else "sister units",
    )
    if not sizes:
        why = "until its load is steady" if basis == "sisters" else "at present"
        unknown = f", and cannot be judged {why}" * bool(episode.open)
        return Seen(basis, f"{subject} {was} up to {peak:.0f} K hotter than {than}{unknown}.", {"peak_excess": peak})
    size, at = sizes[shown], "" if isnan(reading) else f", at {reading:.0f} °C,"
    summary = f"{subject}{at} {is_} {f'{size:.0f} K' if size > 0.5 else 'now no'} hotter than {than}."
    if round(peak) > round(size):
        summary += f" The excess peaked at {peak:.0f} K."
    return Seen(basis, summary, {"measured": reading, "expected": reading - size, "excess": size, "peak_excess": peak})


def levels(episode: Episode, signs: tuple[str, ...]) -> Seen:
    """A sentence for each quantity that has passed its fixed limit."""
    sentences, figures = [], {}
    for sign, basis in enumerate(signs):
        now, peak, origin = (float(column[sign]) for column in (episode.excess, episode.peaks, episode.origin))
        if isnan(peak):
            continue
        name, subject, form = QUANTITIES[basis]
        figures[f"peak_{name}"] = origin + peak
        value, highest = form.format(origin + now), form.format(origin + peak)
        if not episode.open or not isfinite(now):
            unknown = ", and is not known at present" * bool(episode.open)
            sentences.append(f"{subject} peaked at {highest}, {_standing(episode, sign, basis, peak)}{unknown}.")
        else:
            earlier = f"; it peaked at {highest}" if peak > now and value != highest else ""
            standing = _standing(episode, sign, basis, now)
            sentences.append(f"{subject} is {value}, {standing}{earlier}".removesuffix(".") + ".")
    return Seen(signs[episode.basis], " ".join(sentences), figures)


def _standing(episode: Episode, sign: int, basis: str, excess: float) -> str:
    if excess >= episode.critical_from[sign]:
        return "past the emergency limit"
    limit = _RATINGS.get(basis, "the limit for normal loading")
    if excess > episode.limit[sign]:
        return f"above {limit}"
    return "no longer well above its rating" if basis == "overload" else f"back within {limit}"


def action(checks: str, pressing: bool, critical: bool, load: float) -> str:
    """`pressing` says that the unit is too hot or too heavily loaded at this moment."""
    if pressing:
        first = "Reduce the load now."
    else:
        first = "Keep the load down." if critical else "Add no load, and reduce it if the temperature keeps rising."
    wild = " If the load cannot be this high, correct its sensor or the rated current." * (load > HIGHEST_LOAD)
    return f"{first} {checks}{wild}"
