"""The health score that people see: CNAIM's, held up to the unit's condition.

CNAIM measures wear. It has no input for a failed test or a trip, and it takes every sample at its word.
"""

from collections.abc import Sequence
from dataclasses import replace

from diagnostics.condition.assessment import Condition
from diagnostics.condition.concerns import Concern, Restriction
from diagnostics.health import cnaim, tables
from diagnostics.health.cnaim import Driver, Health, Inputs, NotAssessed
from diagnostics.health.record import Results, with_findings, with_results
from diagnostics.unit import Unit

UNFIT = tables.BAND_STARTS[2]  # where HI4 begins


def score(
    unit: Unit, year: int, survey: Inputs, record: Sequence[Results], condition: Condition
) -> Health | NotAssessed:
    """From 0.5 to 10, with `record` oldest first. A unit that is unfit for service has a score even without CNAIM's."""
    findings = [concern.finding for concern in condition.concerns]

    def assess(results: Sequence[Results]) -> Health | NotAssessed:
        return cnaim.assess(unit, year, with_findings(with_results(survey, results), findings))

    health, sound = assess(record), None
    doubted = {concern.finding.evidence.get("report") for concern in condition.concerns if concern.suspect}
    if isinstance(health, Health) and any(results.report in doubted for results in record):
        other = assess([results for results in record if results.report not in doubted])
        sound = other if isinstance(other, Health) else None
        if sound and sound.score > health.score:  # a doubtful sample earns no credit
            health = sound

    unfit = [concern for concern in condition.concerns if _makes_unfit(concern)]
    if isinstance(health, NotAssessed):
        if not unfit:
            return health
        health = Health((), tables.voltage_class(unit.voltage_kv), [], [], why_no_cnaim=health.reason)
    if unfit:
        driver = Driver("Condition", "; ".join(dict.fromkeys(one.title for one in unfit)), UNFIT)
        drivers = [driver, *health.drivers] if health.score <= UNFIT else [*health.drivers, driver]
        health = replace(health, floor=UNFIT, drivers=drivers)
    return replace(health, doubt=_doubt(health, sound, unfit))


def _makes_unfit(concern: Concern) -> bool:
    """Heat is left to CNAIM, as its cause may be load or a fan."""
    is_fault_inside = concern.severity == "critical" and concern.finding.kind in ("report", "gas")
    return concern.restriction == Restriction.DO_NOT_ENERGISE or is_fault_inside


def _doubt(health: Health, sound: Health | None, unfit: Sequence[Concern]) -> str:
    """Why the band may not hold. `sound` is the score without any suspect sample."""
    proven = any(not (concern.suspect or concern.is_trip) for concern in unfit)
    certain = max(sound.score if sound else health.cnaim_score or 0, UNFIT * proven)
    if cnaim.band(certain) >= health.band:
        return ""
    if sound or any(concern.suspect for concern in unfit):
        without = f" Without it, the score would be {certain:.1f}." if certain else ""
        return f"It rests on one sample that contradicts the unit's history.{without}"
    return "It rests on a trip that no engineer has yet released."
