"""From a unit's dated test results to the inputs of its health score."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from diagnostics.findings import Finding
from diagnostics.gas.episodes import held_ppm
from diagnostics.health import tables
from diagnostics.health.cnaim import Inputs
from diagnostics.reports.history import History
from diagnostics.reports.quantities import Report
from diagnostics.series import to_datetime

# CNAIM grades partial discharge in words. These are customary acceptance limits, in pC.
MEDIUM_DISCHARGE, HIGH_DISCHARGE = 300, 500
TEMPERATURE_STATES = {"warning": "moderately high", "critical": "very high"}
OUTSIDE_CAUSES = ("overload", "high_ambient")  # hot, but not through any defect
USED = {*tables.OIL_WEIGHTS, *tables.GAS_WEIGHTS, "furan_2fal", "polymerisation", "partial_discharge"}


@dataclass(frozen=True)
class Results:
    """One report's values, with those below detection as zero."""

    day: date
    values: Mapping[str, float]
    tap_changer: bool = False
    report: int = 0


class Record(NamedTuple):
    """A unit's results, oldest first."""

    current: list[Results]  # those that still count
    every: list[Results] | None  # with those that work has since put an end to; None if that is no different


def record_of(history: History) -> Record:
    """The results that a health score can use. Stray gases count as none."""
    stray = history.stray_gases

    def results(reports: Iterable[Report]) -> list[Results]:
        used = (
            (r, {name: 0.0 if name in stray else v for name, v in r.levels.items() if name in USED}) for r in reports
        )
        return [
            Results(to_datetime(r.time).date(), values, r.compartment == "tap_changer", r.id)
            for r, values in used
            if values and r.compartment != "bushing"
        ]

    current, every = results(history.current_reports), results(history.reports)
    return Record(current, None if every == current else every)


def with_results(inputs: Inputs, record: Sequence[Results]) -> Inputs:
    """Each quantity's latest value, oldest report first, so that a partial report hides nothing."""
    main, tap_changer = (_by_name(r for r in record if r.tap_changer == wanted) for wanted in (False, True))
    tests = _latest(main, tables.OIL_WEIGHTS)
    if "furan_2fal" in main:
        tests["furan_2fal"] = max(main["furan_2fal"])  # oil treatment removes furans, but the paper stays as old
    if "polymerisation" in main:
        tests["polymerisation"] = min(main["polymerisation"])
    discharge = _discharge_state(main.get("partial_discharge", []))
    return replace(
        inputs,
        tests=tests,
        gases=_latest(main, tables.GAS_WEIGHTS),
        previous_gases={gas: main[gas][-2] for gas in tables.GAS_WEIGHTS if len(main.get(gas, [])) > 1},
        tap_changer_tests=_latest(tap_changer, tables.OIL_WEIGHTS),
        measured={"partial_discharge": discharge} if discharge else {},
    )


def with_findings(inputs: Inputs, open_findings: Iterable[Finding]) -> Inputs:
    """Adds overheating, and gas that an online monitor has confirmed ahead of the next laboratory sample."""
    gases, measured = dict(inputs.gases), dict(inputs.measured)
    for finding in sorted(open_findings, key=lambda finding: finding.severity == "critical"):
        if finding.kind == "gas" and finding.type != "unconfirmed":
            for gas, ppm in held_ppm(finding.evidence).items():
                gases[gas] = max(ppm, gases.get(gas, 0))
        elif finding.kind == "thermal" and finding.severity != "info" and finding.type not in OUTSIDE_CAUSES:
            measured["temperature"] = TEMPERATURE_STATES[finding.severity]
    return replace(inputs, gases=gases, measured=measured)


def _by_name(record: Iterable[Results]) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for results in record:
        for name in USED & results.values.keys():
            values.setdefault(name, []).append(results.values[name])
    return values


def _latest(values: Mapping[str, Sequence[float]], names: Iterable[str]) -> dict[str, float]:
    return {name: values[name][-1] for name in names if name in values}


def _discharge_state(charges: Sequence[float]) -> str | None:
    if not charges or charges[-1] <= MEDIUM_DISCHARGE:
        return None
    if charges[-1] <= HIGH_DISCHARGE:
        return "medium"
    return "high, confirmed" if len(charges) > 1 and charges[-2] > HIGH_DISCHARGE else "high, unconfirmed"
