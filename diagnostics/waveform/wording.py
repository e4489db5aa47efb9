"""A diagnosis in words, for the page, the alert and the command line."""

from diagnostics.waveform.classes import FAULTS, NAMES
from diagnostics.waveform.diagnose import Diagnosis


def with_unit(value: float, unit: str) -> str:
    return f"{value / 1000:.3g} k{unit}" if value >= 999.5 else f"{value:.3g} {unit}"


def amperes(value: float) -> str:
    return with_unit(value, "A")


def heating(i2t: float) -> str:
    return f"{i2t / 1e6:,.1f} kA²s" if i2t >= 1e8 else f"{i2t / 1e6:.3g} kA²s" if i2t >= 1e3 else f"{i2t:.3g} A²s"


def span(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def headline(found: Diagnosis) -> str:
    if found.label in FAULTS:
        return f"{NAMES[found.label]} fault ({found.label})"
    if found.faults:
        return "Short circuit, not named"
    return "Disturbance, not named" if found.suspicious else NAMES[found.label]


def summary(found: Diagnosis) -> str:
    facts = []
    if found.stress and (found.faults or found.label == "inrush"):
        scale = "" if found.stress.is_primary else " as recorded (the file gives no current ratio)"
        facts.append(f"peak {amperes(found.stress.peak)}{scale}")
    if found.faults:
        cut_off = found.faults[-1].outlasts_record or not found.faults[0].has_inception
        facts.append(f"lasting {'at least ' if cut_off else ''}{span(found.duration)}")
    if found.faults and found.stress and found.stress.shots > 1:
        facts.append(f"in {found.stress.shots} shots")
    text = headline(found) + (f": {', '.join(facts)}." if facts else ".")
    tripped = f"The transformer's own protection tripped: {', '.join(found.trips[:4])}." if found.trips else ""
    return " ".join(filter(None, [text, _development(found), found.reason, tripped]))


def _development(found: Diagnosis) -> str:
    """Only a fault that draws in more phases is news; what follows a breaker's opening is not."""
    for stage in found.faults:
        spread = stage.state == "ABC" != found.label or set(stage.state) > set(found.label)
        if found.label in FAULTS and stage.state in FAULTS and spread and stage.confidence > 0.8:
            return f"It became {stage.state} at {stage.start:.2f} s."
    return ""
