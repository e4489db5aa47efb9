"""What a unit's condition adds to every answer about its loading: restrictions, doubts and wet paper."""

from dataclasses import replace

from diagnostics.condition.assessment import RETIRED, Condition
from diagnostics.condition.concerns import Restriction
from diagnostics.condition.coverage import ANALYSING, FAILED, MISDATED, SILENT
from diagnostics.load import LOAD_CHANNELS, RATING_MISMATCH
from diagnostics.thermal.bounds import Bound
from diagnostics.thermal.forecast import Knowledge
from diagnostics.thermal.headroom import Headroom, headroom
from diagnostics.thermal.model import ThermalState
from diagnostics.thermal.present import present
from diagnostics.unit import Unit

# With any of these, the thermal state may be older than the readings, or than the unit.
_OUT_OF_DATE = FAILED, SILENT, MISDATED, ANALYSING
BUBBLING_MARGIN = 10  # K that normal loading keeps below the bubbling temperature. Assumed, as that is a rough figure.
RESTRICTION = "restriction"


def bound_by(condition: Condition, known: Knowledge, load: float | None) -> Knowledge:
    """`known`, with all that the condition adds. `load` is the present one, in p.u."""
    restrictions = ["The unit is retired"] * (condition.status == RETIRED) + [one.text for one in condition.binding]
    doubts = [gap.text.rstrip(".") for gap in condition.lacks(*_OUT_OF_DATE)]
    doubts += ["Its load and its rating disagree"] * _has_wrong_rating(condition)
    faulty = {one.finding.channel for one in condition.alerting if one.subject == "sensor"}
    doubts += ["A sensor of its load is faulty, so it may carry more than it reads"] * bool(faulty & {*LOAD_CHANNELS})
    bounds = list(known.bounds)
    if celsius := min(filter(None, (one.finding.evidence.get("bubbles_at") for one in condition.concerns)), default=0):
        bounds.append(Bound("hot_spot", "emergency", celsius, "bubbling of wet paper"))
        bounds.append(Bound("hot_spot", "normal", celsius - BUBBLING_MARGIN, "wet paper"))
    ceiling = Bound("load", "emergency", 0 if _must_stay_off(condition) else load or 1e-6, RESTRICTION)
    return replace(
        known, bounds=bounds, restrictions=restrictions, doubts=doubts, ceiling=ceiling if restrictions else None
    )


def permitted_headroom(
    unit: Unit, state: ThermalState, now: int, condition: Condition, known: Knowledge | None = None
) -> Headroom:
    """No figure is given for a unit that must stay off, nor one that lets a unit keep a load that it must reduce."""
    load = present(state, now).load
    room = headroom(unit, state, now, bound_by(condition, known or Knowledge(), load))
    keeps_its_load = bool(room.allowances) and room.allowances[0].load >= (load or 0)
    must_reduce = condition.restriction == Restriction.REDUCE_LOAD
    if _must_stay_off(condition) or _has_wrong_rating(condition) or (must_reduce and keeps_its_load):
        return Headroom([], room.withheld)
    return room


def _must_stay_off(condition: Condition) -> bool:
    return condition.status == RETIRED or condition.restriction == Restriction.DO_NOT_ENERGISE


def _has_wrong_rating(condition: Condition) -> bool:
    return any(concern.finding.type == RATING_MISMATCH for concern in condition.concerns)
