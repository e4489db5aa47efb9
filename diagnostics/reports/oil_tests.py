"""Grades the tests of a unit's fluid: water, breakdown, oxidation, signs of the paper's age, and sulphur."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from diagnostics.oil import moisture, paper
from diagnostics.reports.codes import ABNORMAL, FAR, NORMAL, SULPHUR
from diagnostics.reports.limits import limit_in

if TYPE_CHECKING:
    from diagnostics.reports.symptoms import Grader, Result

_OXIDATION = (
    *("acidity", "interfacial_tension", "oil_resistivity"),
    *("oil_tan_delta", "oil_power_factor_25", "oil_power_factor_100"),
)
_BREAKDOWN = "breakdown_voltage"

_WATER_ACTIONS = {
    ABNORMAL: "Sample again while the unit is warm, noting the oil's temperature. Check the breather and the seals.",
    FAR: "Avoid overload, since wet paper bubbles. Check the breather and the seals, and sample again this week, "
    "noting the oil's temperature. If it is still wet, plan to dry the unit.",
}
_PAPER_ACTIONS = {
    ABNORMAL: "Measure furans yearly, and keep the unit cool and dry to slow its ageing.",
    FAR: "Avoid overload, and limit its exposure to through-faults. Have an engineer plan its replacement or "
    "rewinding: treating the oil does not restore the paper.",
}
_RETEST_SULPHUR = "Test one sample for corrosive sulphur (IEC 62535), DBDS and passivator"


def grade_oil(grader: "Grader") -> Iterator["Result"]:
    """The results for the report that `grader` is reading."""
    values, fluid = grader.values, grader.unit.fluid
    # Each method has its own limits, but a later test by any of them answers an earlier one.
    for name in values:
        if name.startswith(_BREAKDOWN):
            yield grader.judge(limit_in(fluid, name) or name, values[name], check=_BREAKDOWN)
    if water := _water(grader):
        wet = bool(water.grade) and not ("water" in values and moisture.is_slight(fluid, values["water"]))
        bubbles_at = moisture.bubbles_at(fluid, *map(values.get, ("water", "water_saturation", "oil_temp")))
        yield replace(water, action=_WATER_ACTIONS.get(water.grade, ""), bubbles_at=bubbles_at if wet else None)
    for result in _paper(grader):
        end = "The paper is near the end of its life. " * (result.grade == FAR)
        yield replace(result, text=end + result.text, action=_PAPER_ACTIONS.get(result.grade, ""))
    for name in _OXIDATION:
        if name in values and (key := limit_in(fluid, name)):
            yield grader.judge(key, values[name], check=name)
    yield from _sulphur(grader)


def _water(grader: "Grader") -> "Result | None":
    """By relative saturation where that is known, since hot oil draws water from the paper and cold oil returns it."""
    values, fluid = grader.values, grader.unit.fluid
    ppm, celsius, percent = values.get("water"), values.get("oil_temp"), values.get("water_saturation")
    key = limit_in(fluid, "water") or "water"
    by_amount = None if ppm is None else grader.judge(key, ppm, check="water")
    if ppm is not None and celsius is not None:
        percent = moisture.saturation(fluid, ppm, celsius)
    remembered = grader.references["m5"]
    if percent is None:
        # With no temperature, water that would still be wet at that of the last wet sample answers nothing.
        then = remembered.get("wet_at")
        is_unanswered = ppm is not None and then is not None and moisture.saturation(fluid, ppm, then) > moisture.WET
        return None if is_unanswered and by_amount and not by_amount.grade else by_amount
    result = grader.judge("water_saturation", percent, check="water", amount=f"{percent:.0f} %")
    text = result.text + ("" if ppm is None else f", from {ppm:g} ppm")
    if celsius is not None:
        text += f" at {celsius:.0f} °C{moisture.in_paper(percent, celsius)}"
    if ppm is not None and result.grade == FAR and moisture.is_slight(fluid, ppm):
        result, text = _watched(result), f"{text}; so little water in a cold sample proves nothing"
    elif ppm is not None and not result.grade and moisture.would_condense(fluid, ppm):
        result, text = _watched(result), f"{text}; water could condense if the oil cooled quickly"
    elif ppm is not None and celsius is not None and not result.grade and moisture.is_paper_wet(fluid, ppm, celsius):
        result = _watched(result)
    remembered.clear()
    if result.grade and celsius is not None:
        remembered["wet_at"] = celsius
    if by_amount and (key, grader.voltage_class) in grader.overrides and by_amount.grade > result.grade:
        return by_amount  # the owner's own rule
    return replace(result, text=text)


def _paper(grader: "Grader") -> Iterator["Result"]:
    """Each stands by itself: a sample of paper comes from where one can be cut, which is seldom the hottest place."""
    values, unit = grader.values, grader.unit
    if (furans := values.get("furan_2fal")) is not None:
        result = grader.judge("furan_2fal", furans)
        estimate = paper.from_furans(furans, unit.upgraded_paper) if unit.fluid == "mineral" else ""
        yield replace(result, text=result.text + estimate)
    if degree := grader.report.values.get("polymerisation"):
        yield grader.judge("polymerisation", degree)


def _sulphur(grader: "Grader") -> Iterator["Result"]:
    """Sulphur alerts unless the same sample shows enough passivator or, for DBDS, passes the test for corrosion."""
    values = grader.values
    corrosive, passivator = values.get("corrosive_sulphur"), values.get("passivator")
    dbds = grader.judge("dbds", values["dbds"]) if "dbds" in values else None
    at_risk = bool(corrosive or (dbds and dbds.grade))
    protected = False
    if passivator is not None:
        result = grader.judge("passivator", passivator, waived="" if passivator or at_risk else "none was added")
        protected = bool(passivator) and not result.grade
        result = replace(result, action="Top the passivator up to 100 ppm.")
        yield _watched(result) if result.grade and not at_risk else result
    action = "Measure the passivator yearly." if protected else "Consider a passivator, or changing the oil."
    if corrosive is not None:
        grade, text = (FAR, "Corrosive sulphur found") if corrosive else (NORMAL, "No corrosive sulphur found")
        result = replace(grader.result("corrosive_sulphur", SULPHUR, grade, text), action=action)
        yield _watched(result) if corrosive and protected else result
    if dbds and dbds.grade:
        if not (protected or corrosive):
            action = (
                f"{_RETEST_SULPHUR}, and consider a passivator." if corrosive is None else f"{_RETEST_SULPHUR} yearly."
            )
        dbds = replace(dbds, text=f"{dbds.text}, a risk of corrosive sulphur", action=action)
        yield _watched(dbds) if protected or corrosive == 0 else dbds
    elif dbds:
        yield dbds


def _watched(result: "Result") -> "Result":
    return replace(result, grade=ABNORMAL, severity="info")
