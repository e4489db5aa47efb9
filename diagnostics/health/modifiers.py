"""How test results and inspections modify the score that age alone would give, under CNAIM."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from diagnostics.gas.fluids import TYPICAL
from diagnostics.gas.ieee import TABLE_1
from diagnostics.gas.sample import amount, gas_name
from diagnostics.health import tables
from diagnostics.health.tables import VoltageClass
from diagnostics.oil import paper
from diagnostics.reports.limits import LIMITS, limit_in
from diagnostics.unit import Unit

NEW = 0.5
WORST = 10.0
# Not in CNAIM. Below this, healthy oil doubles its gas score whenever noise takes one gas across a band's edge.
TRACE_GAS_SCORE = 440
_DIVIDER = 1.5  # by which CNAIM lessens each factor after the worst
# ppm: the 90th percentiles of IEEE C57.104-2019 for sealed units of unknown age. Acetylene is excused in no fluid.
_TYPICAL_IN_MINERAL_OIL = {gas: TABLE_1[gas][0] for gas in ("h2", "ch4", "c2h6", "c2h4")}
_LIMITS_COMPARED = 2  # the voltage class, 72.5 to 170 kV
_OIL_TEXTS = {
    "water": "water {:.3g} ppm",
    "acidity": "acidity {:.3g} mg KOH/g",
    "breakdown_voltage": "breakdown {:.3g} kV",
}


@dataclass(frozen=True)
class Modifier:
    label: str
    detail: str
    factor: float  # multiplies the score
    collar: float = NEW  # the least that the score can then be


def combine(factors: Iterable[float], count: int) -> float:
    """The worst factor counts in full and the next few in part. If none is bad, the two best count likewise."""
    ordered = sorted([*factors, 1.0, 1.0], reverse=True)
    if ordered[0] > 1:
        return ordered[0] + sum(factor - 1 for factor in ordered[1:count] if factor > 1) / _DIVIDER
    return ordered[-1] + (ordered[-2] - 1) / _DIVIDER


def as_in_mineral_oil(values: Mapping[str, float], fluid: str) -> Mapping[str, float]:
    """Not in CNAIM. What a sound fluid holds more of than mineral oil does is scaled down in that ratio."""
    if fluid == "mineral":
        return values
    ratios = {gas: ppm / TYPICAL[fluid][gas] for gas, ppm in _TYPICAL_IN_MINERAL_OIL.items()}
    for name in ("water", "acidity"):
        mineral, own = (LIMITS[key].default(_LIMITS_COMPARED)[0] for key in (name, limit_in(fluid, name) or name))
        ratios[name] = mineral / own
    return {name: value * min(ratios.get(name, 1), 1) for name, value in values.items()}


def oil_score(tests: Mapping[str, float], voltage: VoltageClass) -> float:
    """CNAIM's oil condition score, from water in ppm, acidity in mg KOH/g and breakdown in kV."""
    scores = tables.OIL_SCORES[voltage]
    return sum(weight * scores[name](tests[name]) for name, weight in tables.OIL_WEIGHTS.items() if name in tests)


def gas_score(ppm: Mapping[str, float]) -> float:
    """CNAIM's dissolved gas score, from hydrogen and the hydrocarbons in ppm."""
    return sum(_gas_points(ppm).values())


def _gas_points(ppm: Mapping[str, float]) -> dict[str, float]:
    return {gas: weight * tables.GAS_SCORES[gas](ppm[gas]) for gas, weight in tables.GAS_WEIGHTS.items() if gas in ppm}


def oil(tests: Mapping[str, float], voltage: VoltageClass, fluid: str = "mineral") -> Modifier | None:
    """CNAIM's oil test modifier, from the tests of `oil_score`. None without any."""
    measured = [text.format(tests[name]) for name, text in _OIL_TEXTS.items() if name in tests]
    if not measured:
        return None
    score = oil_score(as_in_mineral_oil(tests, fluid), voltage)
    factor = (tables.OIL_FACTOR_HV if voltage == "HV" else tables.OIL_FACTOR)(score)
    if len(measured) < len(_OIL_TEXTS):
        factor = max(factor, 1)  # a test that was not done earns no credit
    return Modifier("Oil quality", f"Oil score {score:,.0f}: {', '.join(measured)}", factor, tables.OIL_COLLAR(score))


def gases(
    ppm: Mapping[str, float], previous: Mapping[str, float], voltage: VoltageClass, fluid: str = "mineral"
) -> Modifier | None:
    """CNAIM's gas modifier: a collar from the ppm, and a factor from the change of score. None without gases."""
    points, previous = _gas_points(as_in_mineral_oil(ppm, fluid)), as_in_mineral_oil(previous, fluid)
    if not points:
        return None
    score, factor = sum(points.values()), 1.0
    detail = f"Gas score {score:,.0f}"
    comparable = all(gas in previous for gas in points)
    if voltage != "HV" and comparable and (before := gas_score({gas: previous[gas] for gas in points})):
        if max(score, before) > TRACE_GAS_SCORE:
            factor = tables.GAS_FACTOR(round(100 * (score - before) / before, 9))
        detail += f", from {before:,.0f} in the sample before"
    if score:
        worst = max(points, key=points.__getitem__)
        detail += f"; {gas_name(worst)} at {amount(ppm[worst])} ppm adds most"
    return Modifier("Dissolved gases", detail, factor, min(max(score / tables.GAS_SCORE_PER_POINT, NEW), WORST))


def furans(tests: Mapping[str, float], unit: Unit) -> Modifier | None:
    """CNAIM has no input for a measured degree of polymerisation, which counts as the furans that would imply it."""
    found = []
    if (ppm := tests.get("furan_2fal")) is not None:
        estimate = paper.from_furans(ppm, unit.upgraded_paper) if unit.fluid == "mineral" else ""
        found.append((ppm, f"2-FAL {ppm:.3g} ppm{estimate}"))
    if degree := tests.get("polymerisation"):
        found.append((paper.furans_at(degree), f"Degree of polymerisation {degree:.0f}"))
    if not found:
        return None
    ppm, detail = max(found)
    return Modifier(
        "Paper ageing",
        detail,
        tables.FURAN_FACTOR(ppm),
        min(max(tables.FURAN_COLLAR[0] * ppm ** tables.FURAN_COLLAR[1], NEW), WORST),
    )


def observed(states: Mapping[str, str], voltage: VoltageClass) -> Modifier | None:
    """CNAIM's observed condition modifier, from each part's state in `tables.OBSERVED`."""
    table, count = (tables.OBSERVED_HV, 2) if voltage == "HV" else (tables.OBSERVED, 3)
    return _from_states("Inspection", "{part}: {state} deterioration", states, table, count)


def measured(states: Mapping[str, str]) -> Modifier | None:
    """CNAIM's measured condition modifier, from the states in `tables.MEASURED`."""
    return _from_states("Discharge and temperature", "{part} {state}", states, tables.MEASURED, count=2)


def _from_states(
    label: str, text: str, states: Mapping[str, str], table: Mapping[str, Mapping[str, tuple[float, float]]], count: int
) -> Modifier | None:
    found = {part: table[part][state] for part, state in states.items() if state in table[part]}
    if not found:
        return None
    detail = "; ".join(text.format(part=part.replace("_", " "), state=states[part]) for part in found)
    factors, collars = zip(*found.values(), strict=True)
    return Modifier(label, detail.capitalize(), combine(factors, count), max(collars))
