"""Links between faults and symptoms, learned from confirmed cases by association rules."""

from collections.abc import Sequence
from dataclasses import dataclass

from diagnostics.bayes.parameters import FLEET, Links, Parameters
from diagnostics.reports.codes import FAULTS, SYMPTOMS

MINIMUM_SUPPORT = 0.7  # the paper's threshold for a link
MINIMUM_CASES = 10  # for a link that the defaults lack; 70 % of fewer is too easily chance
DEFAULT_WEIGHT = 20  # the number of cases that a default link is worth


@dataclass(frozen=True)
class Case:
    faults: frozenset[str]  # found by inspection
    symptoms: dict[str, bool]  # whether each test done beforehand was abnormal


@dataclass(frozen=True)
class Rule:
    fault: str
    symptom: str
    tested: int
    abnormal: int
    support: float  # abnormal results among all cases of the fault
    link: float  # the confidence less the symptom's leak, smoothed towards the default

    @property
    def confidence(self) -> float:
        return self.abnormal / self.tested


def learn(cases: Sequence[Case], defaults: Parameters = FLEET) -> list[Rule]:
    """A rule for each default link that the cases bear on, and for each other pair with enough support.

    A default link is updated whatever its support: otherwise cases could only ever strengthen it.
    """
    rules = (_mine(cases, fault, symptom, defaults) for fault in FAULTS for symptom in SYMPTOMS)
    return [rule for rule in rules if rule]


def as_links(rules: Sequence[Rule]) -> Links:
    """The rules' links by symptom and fault, as `Parameters.with_links` takes them."""
    links: Links = {}
    for rule in rules:
        links.setdefault(rule.symptom, {})[rule.fault] = round(rule.link, 4)
    return links


def _mine(cases: Sequence[Case], fault: str, symptom: str, defaults: Parameters) -> Rule | None:
    causes = defaults.links.get(symptom, {})
    # Where a second fault could have caused the symptom, the case cannot say which did.
    rivals = causes.keys() - {fault}
    telling = [case for case in cases if fault in case.faults and not case.faults & rivals]
    results = [case.symptoms[symptom] for case in telling if symptom in case.symptoms]
    if not results:
        return None
    tested, abnormal = len(results), sum(results)
    support = abnormal / len(telling)
    if fault not in causes and (support < MINIMUM_SUPPORT or tested < MINIMUM_CASES):
        return None
    leak = defaults.leaks[symptom]
    caused = max(0.0, (abnormal / tested - leak) / (1 - leak))
    link = (tested * caused + DEFAULT_WEIGHT * causes.get(fault, 0.0)) / (tested + DEFAULT_WEIGHT)
    return Rule(fault, symptom, tested, abnormal, support, link)
