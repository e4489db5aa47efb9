"""Fits the verdict network.

A committee of classifiers learns from the labelled cases. The network then learns the committee's answer for the
true gases from readings of them that are noisy and incomplete, so its probabilities allow for both.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from diagnostics.gas import duval, ratios
from diagnostics.gas.sample import FAULT_GASES, FAULTS, LABORATORY_ERROR
from diagnostics.gas.verdict import FEWEST_GASES, FLOORS, ZONE_VOTES, Network, features
from diagnostics.series import Floats
from diagnostics.training.gas.cases import MILD_THERMAL, NORMAL, ppm_of

EXAMPLES = 60_000
WIDTH = 64
EPOCHS = 40
BATCH = 256
# Nearly all training cases were labelled in China, some by the three-ratio code. Duval's zones were drawn from
# other cases, so they get a share of the vote. It grows with the total gas, because above 10,000 ppm the cases
# are few, and in cross-validation the classifiers do no better there than the zones.
DUVAL_SHARE = {1_000: 0.15, 10_000: 0.5}
# The three-ratio code's share of what is left: the best on average over the sources, each left out in turn. The votes
# are not sharpened. Ordinary cross-validation favours that, but it overclaims on a new source.
CODE_SHARE = 0.41


def duval_votes(ppm: Floats) -> Floats:
    """Half a vote each from triangle 1 and pentagon 1."""
    votes = np.zeros((len(ppm), len(FAULTS)))
    for row, gases in enumerate(np.fmax(ppm, FLOORS).tolist()):
        for diagram in (duval.TRIANGLE_1, duval.PENTAGON_1):
            zone = diagram.zone(dict(zip(FAULT_GASES, gases, strict=True)))
            faults = ZONE_VOTES.get(zone, (zone,))
            for fault in faults:
                votes[row, FAULTS.index(fault)] += 0.5 / len(faults)
    return votes


def code_votes(ppm: Floats) -> Floats:
    """One vote from the three-ratio code, spread evenly where it names nothing."""
    votes = np.zeros((len(ppm), len(FAULTS)))
    for row, gases in enumerate(np.fmax(ppm, FLOORS).tolist()):
        answer = ratios.three_ratio(dict(zip(FAULT_GASES, gases, strict=True)))
        faults = {"DT": ("D1", "D2"), "ND": FAULTS}.get(answer, (answer,))
        votes[row, [FAULTS.index(fault) for fault in faults]] = 1 / len(faults)
    return votes


@dataclass(frozen=True)
class Committee:
    name_fault: Callable[[Floats], Floats]
    any_fault: Callable[[Floats], Floats]


def fit_committee(cases: pd.DataFrame, seed: int) -> Committee:
    """The classifiers that name a fault and say whether there is one, with the classical methods' votes."""
    faulty = cases[cases.label != NORMAL]
    merged = faulty[faulty.label == MILD_THERMAL]
    faulty = pd.concat([faulty.drop(merged.index), merged.assign(label="T1"), merged.assign(label="T2")])
    members = [
        ExtraTreesClassifier(150, max_features=0.4, random_state=seed),
        HistGradientBoostingClassifier(
            learning_rate=0.06, max_iter=70, max_depth=4, max_features=0.3, random_state=seed
        ),
        make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(C=5), ensemble=False)),
    ]
    for member in members:
        member.fit(features(ppm_of(faulty)), faulty.label.map(FAULTS.index))

    def name_fault(ppm: Floats) -> Floats:
        learned = np.mean([member.predict_proba(features(ppm)) for member in members], axis=0)
        learned = (1 - CODE_SHARE) * learned + CODE_SHARE * code_votes(ppm)
        total = np.log(ppm.sum(axis=1, keepdims=True))
        share = np.interp(total, np.log(list(DUVAL_SHARE)), list(DUVAL_SHARE.values()))
        return (1 - share) * learned + share * duval_votes(ppm)

    measured = cases[~cases.percentages]  # percentages say nothing of the level
    gates = [
        ExtraTreesClassifier(100, min_samples_leaf=3, class_weight="balanced", random_state=seed),
        LogisticRegression(class_weight="balanced", max_iter=1000),
    ]
    for gate in gates:
        gate.fit(features(ppm_of(measured)), measured.label != NORMAL)
    return Committee(name_fault, lambda ppm: np.mean([g.predict_proba(features(ppm))[:, 1] for g in gates], axis=0))


def nearby_gases(ppm: Floats, rng: np.random.Generator) -> Floats:
    """Gases around the cases: most close by, some far off, and at other concentrations."""
    chosen = np.fmax(ppm[rng.integers(len(ppm), size=EXAMPLES)], FLOORS)
    reach = rng.choice([0.1, 0.3, 1.0], p=[0.45, 0.4, 0.15], size=(EXAMPLES, 1))
    return chosen * np.exp(reach * (rng.normal(size=chosen.shape) + 2 * rng.normal(size=(EXAMPLES, 1))))


def as_measured(ppm: Floats, rng: np.random.Generator) -> Floats:
    """Adds a laboratory's error, taken as two standard deviations, and leaves gases out of a third of the rows."""
    read = ppm * np.exp(rng.normal(0, LABORATORY_ERROR / 2, ppm.shape)) + rng.normal(0, FLOORS, ppm.shape)
    kind = rng.random((len(ppm), 1))
    at_random = (kind < 0.25) & (rng.random(ppm.shape) < 0.3)
    # Many reports leave a gas blank when it is too low to mention.
    too_low = (kind > 0.75) & ((ppm < 1) | (ppm < 0.002 * ppm.sum(axis=1, keepdims=True)))
    missing = at_random | too_low
    missing &= (~missing).sum(axis=1, keepdims=True) >= FEWEST_GASES
    return np.where(missing, np.nan, read)


def fit_network(cases: pd.DataFrame, seed: int = 0) -> Network:
    """Distils a committee fitted on these cases into the network that ships."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    committee = fit_committee(cases, seed)
    truth = nearby_gases(ppm_of(cases), rng)
    named, faulty = (torch.tensor(ask(truth)).float() for ask in (committee.name_fault, committee.any_fault))
    layers = [
        torch.nn.Linear(*shape)
        for shape in ((features(truth[:1]).size, WIDTH), (WIDTH, WIDTH), (WIDTH, len(FAULTS) + 1))
    ]
    model = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=EPOCHS * -(-EXAMPLES // BATCH))
    for _ in range(EPOCHS):
        inputs = torch.tensor(features(as_measured(truth, rng))).float()
        for batch in torch.randperm(EXAMPLES).split(BATCH):
            output = model(inputs[batch])
            loss = torch.nn.functional.cross_entropy(output[:, :-1], named[batch])
            loss += torch.nn.functional.binary_cross_entropy_with_logits(output[:, -1], faulty[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    weights = {}
    for index, layer in enumerate(layers):
        weights[f"weight.{index}"] = layer.weight.detach().numpy().T.copy()
        weights[f"bias.{index}"] = layer.bias.detach().numpy().copy()
    return Network(weights)
