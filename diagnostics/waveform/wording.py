"""A diagnosis in words, for the page, the alert and the command line."""

from diagnostics.waveform import parameters as p
from diagnostics.waveform.classes import FAULTS, NAMES
from diagnostics.waveform.differential.locate import Differential
from diagnostics.waveform.result import Diagnosis

LOCATIONS = {"internal": "Inside the transformer", "external": "Outside the transformer", "unknown": "Not known"}


def with_unit(value: float, unit: str) -> str:
    """Three figures, in thousands where that is shorter, and never with an exponent."""
    value, unit = (value / 1000, f"k{unit}") if value >= 999.5 else (value, unit)
    return f"{value:,.0f} {unit}" if value >= 999.5 else f"{round(value, 4):.3g} {unit}"


def amperes(value: float) -> str:
    """A current in A or kA."""
    return with_unit(value, "A")


def heating(i2t: float) -> str:
    """An I²t, given in A²s."""
    return f"{i2t / 1e6:,.1f} kA²s" if i2t >= 1e8 else f"{i2t / 1e6:.3g} kA²s" if i2t >= 1e3 else f"{i2t:.3g} A²s"


def span(seconds: float) -> str:
    """A time in ms or s."""
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def duration(found: Diagnosis) -> str:
    """How long the fault lasted, or "" if there was none."""
    return f"{'at least ' * found.is_cut_off}{span(found.duration)}" if found.faults else ""


def headline(found: Diagnosis) -> str:
    """The answer in a few words."""
    side = {"internal": " inside the transformer", "external": " outside the transformer"}.get(found.location, "")
    if found.label in FAULTS:
        return f"{NAMES[found.label]} fault ({found.label}){side}"
    if found.faults:
        return f"Short circuit{side}" if side else "Short circuit, not named"
    if found.label == "none" and _shows(found, "overexcitation"):
        return "Overexcitation"
    return f"Disturbance{side or ', not named'}" if found.suspicious else NAMES[found.label]


def summary(found: Diagnosis) -> str:
    """The answer with its figures and reasons, in a few sentences."""
    facts = []
    if (stress := found.stress) and (found.faults or found.label == "inrush"):
        why = "the file gives no current ratio" if stress.is_plausible else "which cannot be true: check the ratio"
        facts.append(f"peak {amperes(stress.peak)}{'' if stress.is_primary else f' as recorded ({why})'}")
    if found.faults:
        facts.append(f"lasting {duration(found)}")
    if found.faults and stress and stress.shots > 1:
        facts.append(f"in {stress.shots} shots")
    text = headline(found) + (f": {', '.join(facts)}." if facts else ".")
    tripped = f"The transformer's own protection tripped: {', '.join(found.trips[:4])}." if found.trips else ""
    return " ".join(filter(None, [text, _development(found), grounds(found), found.reason, _duty(found), tripped]))


def grounds(found: Diagnosis) -> str:
    """One sentence on what the location rests on, or "" if there is nothing to say of it."""
    if found.by_engineer:
        return "An engineer set this."
    is_news = found.label != "none" or _shows(found, "overexcitation")
    if found.differential and is_news and not _shows(found, "unpaired"):
        return differential_sentence(found.differential)
    return "The load went on after the fault was cleared." if found.location == "external" else ""


def differential_sentence(found: Differential) -> str:
    """What the windings' currents show together."""
    stays, second, fifth = (f"{share * 100:.0f} %" for share in (found.stays, found.harmonics[2], found.harmonics[5]))
    if found.cause == "internal" and sum(map(bool, found.ratios)) == 1:
        return f"Current flowed into one winding and out of none, with {second} second harmonic."
    if found.cause == "through" and found.stays > p.SATURATED:
        return "What flowed in also flowed out, but for the error of a saturated current transformer."
    return {
        "internal": f"{stays} of the windings' current did not come out again, with {second} second harmonic.",
        "through": "What flowed in also flowed out.",
        "inrush": f"The differential current comes in magnetising pulses, with {second} second harmonic.",
        "overexcitation": f"The differential current is the core's, with {fifth} fifth harmonic.",
        "failed current circuit": "A current vanished on one side alone, as when a measuring circuit opens.",
        "unpaired": "The sets of currents do not balance under load, so they are not one transformer's windings.",
        "unclear": "The windings' currents do not settle whether there was a fault inside.",
    }[found.cause]


def _shows(found: Diagnosis, cause: str) -> bool:
    return bool(found.differential and found.differential.cause == cause and not found.by_engineer)


def _duty(found: Diagnosis) -> str:
    if not (found.withstand and found.location == "external"):
        return ""
    multiple, allowed = found.withstand.multiple, span(found.withstand.allowed)
    return f"That is {multiple:.1f} times the rated current, which the withstand curve allows for {allowed}."


def _development(found: Diagnosis) -> str:
    """Only a fault that draws in more phases is news; what follows a breaker's opening is not."""
    for stage in found.faults:
        spread = stage.state == "ABC" != found.label or set(stage.state) > set(found.label)
        if found.label in FAULTS and stage.state in FAULTS and spread and stage.confidence > p.SPREAD:
            return f"It became {stage.state} at {stage.start:.2f} s."
    return ""
