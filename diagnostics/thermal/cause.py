"""Names the cause of overheating, and says where a unit's sensors cannot tell two causes apart."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from diagnostics.series import Floats, Series
from diagnostics.thermal.window import Fitted, describe, load_was_steady
from diagnostics.unit import Unit

MODEL = "pt-tnnet/1"
OVERLOAD = 1.1  # per unit; a wind or solar unit at full output reads a few percent over its rating
HIGH_AMBIENT = 40.0  # °C, where the standards' normal service conditions end
PLAUSIBLE = 0.15  # a rival cause with this share of the probability is named too


class Wording(NamedTuple):
    name: str
    check: str


FAULTS = {
    "winding": Wording("winding overheating", "have the winding resistance and turns ratio measured"),
    "tap_changer": Wording("tap changer overheating", "have the tap contacts inspected, and avoid changing taps"),
    "magnetic_circuit": Wording("core overheating", "check for overvoltage, and have the core earthing tested"),
    "cooling": Wording("a cooling failure", "check the {cooling}"),
    "overload": Wording("overload", "move load to another transformer"),
    "high_ambient": Wording("high ambient temperature", "check the ventilation around the transformer"),
}
CAUSES = ("normal", *FAULTS)
UNDECIDED = " Core overheating cannot be ruled out until the load has varied."
SHED = "Stay within the headroom shown for this unit, by moving load to another transformer if need be."
COOLING_PARTS = {"oil": "radiator valves, oil level and any fans or pumps", "dry": "air ducts, filters and any fans"}


@dataclass(frozen=True)
class Cause:
    type: str  # `fault`, or "normal" if that is the most probable
    fault: str  # the most probable given that the heat is real
    alternatives: tuple[str, ...]  # other faults that cannot be ruled out
    probabilities: dict[str, float]
    explanation: str
    action: str  # besides what to do about the load
    model: str = MODEL

    def evidence(self) -> dict[str, Any]:
        """As a finding stores it."""
        rounded = {cause: round(probability, 3) for cause, probability in self.probabilities.items()}
        return {"cause": self.fault, "alternatives": list(self.alternatives), "probabilities": rounded}


def name_cause(
    unit: Unit, measured: Series, expected: dict[str, Floats], rated: bool = True, earlier: Cause | None = None
) -> Cause:
    """Judge the two days that end with the last row of `measured`.

    `expected` holds, for each temperature channel and row, what a healthy unit would read at that load and ambient.
    Pass `rated=False` if `load` is scaled to the unit's usual peak because its rating is not known.
    `earlier` is the verdict on other days of the same fault, which counts for more than any two days do.
    """
    from diagnostics.thermal.network import shipped

    window = describe(unit, measured, expected)
    scores = shipped().probabilities(window.context[None], window.time[None], window.fourier[None])[0]
    if not rated:
        scores[CAUSES.index("overload")] = 0
    if not window.fitted.ambient:  # it is then named as what cannot be ruled out, since in doubt heat is real
        scores[CAUSES.index("high_ambient")] = 0
    scores = scores / scores.sum()
    if earlier and earlier.probabilities:
        scores = (scores + 2 * np.array([earlier.probabilities[cause] for cause in CAUSES])) / 3
    return conclude(scores, window.fitted, load_was_steady(window.time))


def measured_overload(model: str) -> Cause:
    """The load itself shows the cause, so no network is asked."""
    return Cause("overload", "overload", (), {}, "", SHED, model)


def sensor_offset(model: str) -> Cause:
    """A rise that came within one reading. The network's hourly means are too coarse to tell that from a lag."""
    explanation = "It rose in one step and stayed, where real heat takes time to build, so the sensor may be at fault."
    action = "Have the sensor checked against a second reading, and treat the heat as real until then."
    return Cause("sensor_offset", "sensor_offset", (), {}, explanation, action, model)


def conclude(scores: Floats, fitted: Fitted, steady_load: bool) -> Cause:
    """Words the probabilities of CAUSES, naming the rivals and what the sensors cannot separate."""
    probabilities = dict(zip(CAUSES, scores.tolist(), strict=True))
    fault, *others = sorted(FAULTS, key=lambda cause: -probabilities[cause])
    faulty = sum(probabilities[cause] for cause in FAULTS)
    # Only a change of load tells a hot core from poor cooling. Until there is one, the commoner fault goes first.
    undecided = steady_load and fitted.load and fault in ("cooling", "magnetic_circuit")
    if undecided:
        fault, others = "cooling", [cause for cause in others if cause not in ("cooling", "magnetic_circuit")]
    hidden = inseparable(fault, fitted)
    rivals = [cause for cause in others if cause not in hidden and probabilities[cause] > PLAUSIBLE * faulty]
    return Cause(
        type=fault if scores.argmax() else "normal",
        fault=fault,
        alternatives=(*rivals, *hidden, *["magnetic_circuit"] * undecided),
        probabilities=probabilities,
        explanation=_explanation([fault, *rivals], hidden) + UNDECIDED * undecided,
        action=_action([fault, *rivals], fitted),
    )


def inseparable(fault: str, fitted: Fitted) -> dict[str, str]:
    """The causes that would look like `fault` on these sensors, each with the measurement that is lacking."""
    bulk_only = not fitted.dry and not fitted.winding
    coils_only = not fitted.dry and not fitted.top_oil and not fitted.phases
    lookalikes = [
        (not fitted.tap_changer, "tap changer temperature", {"tap_changer", "winding" if fitted.dry else "cooling"}),
        (bulk_only, "winding temperature", {"winding", "cooling"}),
        (coils_only, "top-oil temperature", {"winding", "cooling"}),
        (not fitted.ambient, "ambient temperature", {"high_ambient", "magnetic_circuit"}),
        (not fitted.load, "load", {"overload", "winding", "cooling", "magnetic_circuit"}),
    ]
    lacking = [(sensor, causes) for lacks, sensor, causes in lookalikes if lacks and fault in causes]
    return {cause: sensor for sensor, causes in lacking for cause in FAULTS if cause in causes - {fault}}


def _either(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} or {words[-1]}"


def _explanation(likely: list[str], hidden: dict[str, str]) -> str:
    sentence = f"The pattern points to {_either([FAULTS[cause].name for cause in likely])}"
    if not hidden:
        return f"{sentence}."
    lacking, lookalikes = list(dict.fromkeys(hidden.values())), [FAULTS[cause].name for cause in hidden]
    return f"{sentence}; with no {_either(lacking)} reading, {_either(lookalikes)} could look the same."


def _action(likely: list[str], fitted: Fitted) -> str:
    if likely == ["overload"]:
        return SHED
    parts = COOLING_PARTS["dry" if fitted.dry else "oil"]
    # Cooling comes first after any defect: it fails most often, and checking it needs no outage.
    suspects = likely if likely == ["high_ambient"] else dict.fromkeys(["cooling", *likely])
    checks = [FAULTS[cause].check.format(cooling=parts) for cause in suspects]
    if not fitted.dry and likely[0] in ("winding", "tap_changer", "magnetic_circuit"):
        checks.insert(1, "take an oil sample for gas analysis")
    steps = "; ".join(checks)
    return f"{steps[0].upper()}{steps[1:]}."
