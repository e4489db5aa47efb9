"""The load that a unit may be offered: its thermal headroom, bound by its condition."""

from diagnostics.condition.assessment import RETIRED, Condition
from diagnostics.condition.concerns import Restriction
from diagnostics.condition.coverage import ANALYSING, FAILED, MISDATED, SILENT
from diagnostics.thermal.headroom import Headroom, headroom
from diagnostics.thermal.model import ThermalState
from diagnostics.unit import Unit

_OUT_OF_DATE = (
    FAILED,
    SILENT,
    MISDATED,
    ANALYSING,
)  # the thermal state may be older than the readings, or than the unit


def why_withheld(condition: Condition) -> list[str]:
    """Each reason in the condition for offering no more than the present load."""
    retired = ["The unit is retired"] * (condition.status == RETIRED)
    gaps = [gap.text.rstrip(".") for gap in condition.lacks(*_OUT_OF_DATE)]
    is_wet = any(one.finding.evidence.get("bubbles_at") and not one.restriction for one in condition.concerns)
    wet = ["Its paper may be wet enough to bubble"] * is_wet  # below the hot spot that the headroom allows
    return [*retired, *(restricted.text for restricted in condition.binding), *wet, *gaps]


def permitted_headroom(unit: Unit, state: ThermalState, now: int, condition: Condition) -> Headroom:
    """No figure is given for a unit that must stay off, nor one that lets a unit keep a load that it must reduce."""
    room = headroom(unit, state, now, why_withheld(condition))
    keeps_its_load = bool(room.allowances) and room.allowances[0].load >= (state.reading("load") or 0)
    if (
        condition.status == RETIRED
        or condition.restriction == Restriction.DO_NOT_ENERGISE
        or (condition.restriction == Restriction.REDUCE_LOAD and keeps_its_load)
    ):
        return Headroom([], room.withheld)
    return room
