"""The explained ranking of one unit: faults with their evidence, the tests worth doing, and whether to alert."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

from diagnostics.findings import SEVERITY_RANK, Severity
from diagnostics.reports.codes import (
    CONDITIONS,
    FAULTS,
    GAS_FAMILIES,
    GAS_PATTERNS,
    GAS_SYMPTOMS,
    OIL_ONLY_FAULTS,
    SYMPTOMS,
)
from diagnostics.reports.symptoms import Result
from diagnostics.series import to_datetime
from diagnostics.unit import Unit

if TYPE_CHECKING:
    from diagnostics.bayes.network import Network, Posterior, Unrelated

MODEL = "bayes/3"
# Assumed.
WARN_ABOVE = 0.5  # the chance of any fault
CRITICAL_ABOVE = 0.9  # the chance of an acute fault
TESTS_PROPOSED = 3


@dataclass(frozen=True)
class Evidence:
    node: str
    text: str
    date: date
    without: float  # the fault's probability if this were not known


@dataclass(frozen=True)
class RankedFault:
    code: str
    name: str
    probability: float
    evidence_for: list[Evidence]
    evidence_against: list[Evidence]


@dataclass(frozen=True)
class ProposedTest:
    name: str
    outage: bool
    bits: float  # the information it is expected to give about the faults


@dataclass(frozen=True)
class Diagnosis:
    no_fault: float
    faults: list[RankedFault]  # most probable first
    symptoms: dict[str, bool]  # whether each symptom that was tested is abnormal
    next_tests: list[ProposedTest]  # the most telling first
    severity: Severity | None  # None when nothing is abnormal


def diagnose(network: "Network", unit: Unit, results: Iterable[Result]) -> Diagnosis:
    """Ranks the faults on the results that stand. Where several bear on one node, the worst counts."""
    ordered = sorted(results, key=lambda result: (result.weight, result.time))
    deciding = {result.node: result for result in ordered if result.node in network.parameters.leaks}
    impossible = dict.fromkeys(OIL_ONLY_FAULTS if unit.kind == "dry" else (), 0)
    grades = {node: result.grade for node, result in deciding.items()}
    kinds = {result.node: result.kinds for result in ordered if result.kinds}
    unrelated = network.parameters.unrelated(grades)
    posterior = network.query(grades | impossible, kinds, unrelated)
    for node in network.parameters.direct.keys() & grades.keys() if unrelated else ():
        rest = {other: grade for other, grade in grades.items() if other != node}
        if grades[node]:  # without a direct measurement, the normal results would count again
            lacking = network.query(rest | impossible, kinds, network.parameters.unrelated(rest))
            posterior = replace(posterior, without=posterior.without | {node: list(lacking.faults.values())})
    faults = [
        _explain(network, posterior, index, fault, deciding, unrelated)
        for index, fault in enumerate(FAULTS)
        if fault not in impossible
    ]
    return Diagnosis(
        no_fault=posterior.no_fault,
        faults=sorted(faults, key=lambda fault: -fault.probability),
        symptoms={symptom: bool(deciding[symptom].grade) for symptom in SYMPTOMS if symptom in deciding},
        next_tests=_propose(unit, posterior),
        severity=_severity(
            posterior, [r for r in ordered if r.grade and r.node in deciding.keys() - CONDITIONS.keys()]
        ),
    )


@lru_cache(4096)
def day(time: int) -> date:
    """The UTC date of a time in microseconds."""
    return to_datetime(time).date()


def _explain(
    network: "Network",
    posterior: "Posterior",
    index: int,
    fault: str,
    deciding: dict[str, Result],
    unrelated: "Unrelated",
) -> RankedFault:
    links, probability = network.parameters.links, posterior.faults[fault]
    sides: tuple[list[Evidence], list[Evidence]] = ([], [])
    for node, result in deciding.items():
        if (node, fault) in unrelated:
            continue
        if node == fault or fault in links.get(node, ()) or node in links.get(fault, ()):
            without = posterior.without[node][index]
            text = f"{result.text}. {result.confirmation}" if result.confirmation else result.text
            sides[bool(result.grade)].append(Evidence(node, text, day(result.time), without))
    against, supporting = (sorted(side, key=lambda item: -abs(item.without - probability)) for side in sides)
    return RankedFault(fault, FAULTS[fault], probability, supporting, against)


def _propose(unit: Unit, posterior: "Posterior") -> list[ProposedTest]:
    """The most telling untried tests, and the best that needs no outage if they all need one."""
    possible = [(test, bits) for test, bits in posterior.untried if unit.kind == "oil" or not test.needs_oil]
    chosen = possible[:TESTS_PROPOSED]
    if all(test.outage for test, _ in chosen):
        chosen += [(test, bits) for test, bits in possible if not test.outage][:1]
    return [ProposedTest(test.name, test.outage, bits) for test, bits in chosen]


def _severity(posterior: "Posterior", abnormal: list[Result]) -> Severity | None:
    """The graver of what the network concludes and what the results call for alone, so that neither hides a fault."""
    if not abnormal:
        return None
    called_for: list[Severity] = [result.severity for result in abnormal]
    # The gases of one bottle are not independent signs, and their own severity has weighed their history.
    if all(result.node in (*GAS_SYMPTOMS, *GAS_PATTERNS) and result.report is not None for result in abnormal):
        return max(called_for, key=SEVERITY_RANK.__getitem__)
    if 1 - posterior.no_fault >= WARN_ABOVE:
        called_for.append("warning")
    # Whether gases alone can wait depends on their amount, which their own severity weighs and the network does not.
    if posterior.acute >= CRITICAL_ABOVE and any(
        result.node not in (*GAS_FAMILIES, *GAS_PATTERNS) for result in abnormal
    ):
        called_for.append("critical")
    return max(called_for, key=SEVERITY_RANK.__getitem__)
