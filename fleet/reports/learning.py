"""What the fleet's inspections would change in the fault ranking's links."""

from dataclasses import dataclass

from diagnostics.bayes.learning import Rule, as_links, learn
from diagnostics.bayes.parameters import FLEET, Links
from diagnostics.reports.codes import FAULTS, SYMPTOMS
from fleet.reports.selectors import confirmed_cases, parameters_in_force


@dataclass(frozen=True)
class LinkChange:
    fault: str
    symptom: str
    rule: Rule | None  # None where a link returns to its default
    before: float
    after: float


@dataclass(frozen=True)
class Proposal:
    cases: int
    links: Links
    changes: list[LinkChange]


def links_proposed(*, reset: bool = False) -> Proposal:
    """With `reset`, the way back to the defaults."""
    cases = [] if reset else confirmed_cases()
    rules = {(rule.symptom, rule.fault): rule for rule in learn(cases)}
    links = as_links(list(rules.values()))
    now, new = parameters_in_force().links, FLEET.with_links(links).links
    changes = [
        LinkChange(FAULTS[d], SYMPTOMS[m], rules.get((m, d)), now[m].get(d, 0), new[m].get(d, 0))
        for d in FAULTS
        for m in SYMPTOMS
        if now[m].get(d) != new[m].get(d)
    ]
    return Proposal(len(cases), links, changes)
