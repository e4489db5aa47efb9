"""The Bayesian network in pgmpy, and exact answers from it for any pattern of evidence.

Symptoms are leaves, so the joint distribution of the twelve faults (4,096 states) answers every question. pgmpy
eliminates the conditions once for each pattern of them, and each result then multiplies in one row of its table.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache, reduce
from itertools import product
from operator import mul
from typing import Any

import numpy as np

from diagnostics.bayes.parameters import EVEN, LEAK, PROVEN_IF_CAUSED, PROVEN_IF_LEAKED, Parameters, Shares
from diagnostics.reports.codes import (
    ABNORMAL,
    ACUTE_FAULTS,
    CONDITIONS,
    FAR,
    FAULT_INSIDE,
    FAULTS,
    FIELD_TESTS,
    PROVEN,
    SYMPTOMS,
    FieldTest,
)
from diagnostics.series import Floats

Pattern = tuple[tuple[str, int], ...]
Unrelated = frozenset[tuple[str, str]]

# One row for each joint state and one column for each fault. Row 0 is "no fault".
_STATES = np.array(list(product((0.0, 1.0), repeat=len(FAULTS))))
_PRESENT = dict(zip(FAULTS, _STATES.T, strict=True))
_ACUTE = np.max([_PRESENT[fault] for fault in ACUTE_FAULTS], axis=0)
_LEAVES = {*SYMPTOMS, FAULT_INSIDE}
_CACHED_PATTERNS = 4096  # about 5 kB each


@dataclass(frozen=True)
class Posterior:
    faults: dict[str, float]
    no_fault: float
    acute: float  # that at least one of the acute faults is present
    without: dict[str, list[float]]  # for each observed node, the faults as they would be without it
    untried: list[tuple[FieldTest, float]]  # with the bits each is expected to tell about the faults, most first


def build_model(parameters: Parameters) -> Any:
    """A pgmpy network of leaky noisy-OR nodes. State 0 is absent or normal; symptoms have a third state, FAR.

    Discharge and overheating gases each have two more leaves, such as "m7 kind" and "m7 proven", which are observed
    only beside an abnormal result.
    """
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    model = DiscreteBayesianNetwork([(cause, node) for node, causes in parameters.links.items() for cause in causes])
    model.add_nodes_from(parameters.leaks)
    for node, leak in parameters.leaks.items():
        causes = parameters.links.get(node, {})
        links = np.array(list(product((0, 1), repeat=len(causes)))) * list(causes.values())
        absent = (1 - leak) * np.prod(1 - links, axis=1)
        table = [absent, 1 - absent]
        if node in _LEAVES:
            not_far = (1 - leak * parameters.far_if_leaked) * np.prod(1 - links * parameters.far_if_caused, axis=1)
            table = [absent, not_far - absent, 1 - not_far]
        model.add_cpds(TabularCPD(node, len(table), table, list(causes), [2] * len(causes)))
    for symptom in parameters.kinds:
        causes = parameters.links[symptom]
        proven = np.where(np.arange(2 ** len(causes)), PROVEN_IF_CAUSED, PROVEN_IF_LEAKED)
        details = {"kind": list(_kind_table(parameters, symptom)), "proven": [1 - proven, proven]}
        for detail, table in details.items():
            node = f"{symptom} {detail}"
            model.add_edges_from((cause, node) for cause in causes)
            model.add_cpds(TabularCPD(node, len(table), table, list(causes), [2] * len(causes)))
    model.check_model()
    return model


def _kind_table(parameters: Parameters, symptom: str) -> Floats:
    """The leak and each cause that is present give their kinds of gas, in proportion to their links.

    A cause that only learning has linked favours no kind.
    """
    sources = {LEAK: parameters.leaks[symptom]} | parameters.links[symptom]
    weights = np.array(list(product((1,), *[(0, 1)] * (len(sources) - 1)))) * list(sources.values())
    mixed = weights @ np.array([parameters.kinds[symptom].get(source, EVEN) for source in sources])
    return mixed.T / mixed.sum(axis=1)


class Network:
    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.model = build_model(parameters)
        self._tables = {cpd.variable: _by_joint_state(cpd) for cpd in self.model.get_cpds() if cpd.variable in _LEAVES}
        self._kinds = {m: _by_joint_state(self.model.get_cpds(f"{m} kind")) for m in parameters.kinds}
        self._rows = {symptom: list(table) for symptom, table in self._tables.items()}  # by grade
        for symptom in parameters.kinds:
            proven = _by_joint_state(self.model.get_cpds(f"{symptom} proven"))[1]
            self._rows[symptom].insert(PROVEN, self._tables[symptom][FAR] * proven)
        self._prior = cache(self._eliminate_conditions)
        self._outcomes = cache(self._tabulate_outcomes)
        self._posterior = lru_cache(_CACHED_PATTERNS)(self._infer)

    def query(
        self, evidence: Mapping[str, int], kinds: Mapping[str, Shares] | None = None, unrelated: Unrelated = frozenset()
    ) -> Posterior:
        """`evidence` gives the state of any conditions, faults and symptoms. Results are shared: do not alter them.

        `kinds` is virtual evidence: the verdict's weights for the kinds of each abnormal gas symptom. `unrelated` pairs
        normal symptoms with faults whose link to them is cut.
        """
        known = {node: state for node, state in evidence.items() if node in self.parameters.leaks}
        if not self.parameters.far_if_leaked:
            known = {node: min(state, ABNORMAL) for node, state in known.items()}
        weighed = tuple((m, kinds[m]) for m in self._kinds if kinds and kinds.get(m) and known.get(m))
        return self._posterior(tuple(sorted(known.items())), weighed, unrelated)

    def _infer(self, pattern: Pattern, kinds: tuple[tuple[str, Shares], ...], unrelated: Unrelated) -> Posterior:
        conditions = tuple(item for item in pattern if item[0] in CONDITIONS)
        rows = {node: self._rows[node][state] for node, state in pattern if node in _LEAVES}
        rows |= {symptom: rows[symptom] * (shares @ self._kinds[symptom]) for symptom, shares in kinds}
        for symptom, fault in sorted(unrelated):  # a normal result's row is a product with one factor for each cause
            rows[symptom] = rows[symptom] / (1 - self.parameters.links[symptom][fault] * _PRESENT[fault])
        settled = {node: _PRESENT[node] == state for node, state in pattern if node in FAULTS}
        measured = reduce(np.multiply, rows.values(), np.ones(len(_STATES)))
        likelihood = reduce(np.multiply, settled.values(), measured)
        joint = self._prior(conditions) * likelihood
        joint /= joint.sum()

        left_out = {node: joint / row for node, row in rows.items()}
        for node, _ in conditions:
            left_out[node] = self._prior(tuple(item for item in conditions if item[0] != node)) * likelihood
        for node in settled:
            others = (mask for fault, mask in settled.items() if fault != node)
            left_out[node] = reduce(np.multiply, others, self._prior(conditions) * measured)
        joints = np.array([joint, *left_out.values()])
        marginals, *without = (joints @ _STATES / joints.sum(axis=1, keepdims=True)).tolist()
        return Posterior(
            faults=dict(zip(FAULTS, marginals, strict=True)),
            no_fault=float(joint[0]),
            acute=float(joint @ _ACUTE),
            without=dict(zip(left_out, without, strict=True)),
            untried=self._value_tests(joint, set(self._tables) - set(rows)),
        )

    def _value_tests(self, joint: Floats, unknown: set[str]) -> list[tuple[FieldTest, float]]:
        """The mutual information between the faults and the outcome of each test, or part of one, not yet done."""
        valued = []
        for test in FIELD_TESTS:
            if symptoms := tuple(symptom for symptom in test.symptoms if symptom in unknown):
                outcomes, noise = self._outcomes(symptoms)
                left = replace(test, name=SYMPTOMS[symptoms[0]]) if len(symptoms) == 1 < len(test.symptoms) else test
                valued.append((left, float(_entropy(outcomes @ joint) - noise @ joint)))
        return sorted(valued, key=lambda pair: -pair[1])

    def _tabulate_outcomes(self, symptoms: tuple[str, ...]) -> tuple[Floats, Floats]:
        """The chance of each combination of results in each joint state, and the entropy of that distribution."""
        outcomes = np.array([np.prod(rows, axis=0) for rows in product(*(self._tables[m] for m in symptoms))])
        return outcomes, _entropy(outcomes)

    def _eliminate_conditions(self, conditions: Pattern) -> Floats:
        """In a fixed order. pgmpy's own queries follow the order of sets, so their last digit differs between runs."""
        joint = reduce(mul, (self.model.get_cpds(node).to_factor() for node in (*CONDITIONS, *FAULTS)))
        joint.reduce(list(conditions), show_warnings=False)
        for node in CONDITIONS:
            if node in joint.variables:
                joint.marginalize([node])
        prior = joint.values.transpose([joint.variables.index(fault) for fault in FAULTS]).ravel()
        return prior / prior.sum()


_built: list[Network] = []


def network_for(parameters: Parameters) -> Network:
    """The same network, with its cache, for as long as the parameters stay the same."""
    if not _built or _built[0].parameters != parameters:
        _built[:] = [Network(parameters)]
    return _built[0]


def _by_joint_state(cpd: Any) -> Floats:
    """A symptom's table with one column for each joint state of the faults."""
    return np.ascontiguousarray(cpd.values[:, *(_PRESENT[cause].astype(int) for cause in cpd.variables[1:])])


def _entropy(chances: Floats) -> Floats:
    return -(chances * np.log2(np.maximum(chances, 1e-300))).sum(axis=0)
