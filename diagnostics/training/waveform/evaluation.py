"""The shipped network beside its baselines, on simulated conditions that training never saw."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from diagnostics.simulation.waveform import faults, lookalikes
from diagnostics.simulation.waveform.recorder import CURRENTS, VOLTAGES, Recorder
from diagnostics.training.waveform import search
from diagnostics.training.waveform.cases import BOTH, UNSEEN_RATES, Case, draw_conditions, make_case, training_rows
from diagnostics.training.waveform.fit import Shape, fit
from diagnostics.waveform import classes, network
from diagnostics.waveform.diagnose import diagnose
from diagnostics.waveform.events import find_events
from diagnostics.waveform.features import PAPER_FEATURES, features
from diagnostics.waveform.rule import sequence_rule
from diagnostics.waveform.trace import traces

BASELINE_RECORDS, BASELINE_STEPS = 10_000, 2_000
_OUTCOMES = ("right", "later stage", "declined", "missed", "wrong >0.9")
_TEN = len(classes.FAULTS)


def unseen_cases(
    labels: tuple[str, ...], count: int, seed: int, roles: tuple[str, ...] = BOTH, *, eventful: bool = False
) -> Iterator[tuple[Case, str]]:
    """Held-out conditions, at sample rates that training does not use. The labels take turns."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        label, conditions = labels[number % len(labels)], draw_conditions(rng, unseen=True)
        if label in classes.FAULTS:
            scene = faults.short_circuit(rng, conditions, label, eventful=eventful)
        else:
            kind = (
                lookalikes.inrush if label == "inrush" else lookalikes.NO_FAULT[rng.integers(len(lookalikes.NO_FAULT))]
            )
            scene = kind(rng, conditions)
        yield make_case(rng, scene, conditions, Recorder.draw(rng, rng.choice(UNSEEN_RATES), roles)), label


def report() -> None:
    """Prints all the tables."""
    whole_records()
    rows, labels = training_rows(BASELINE_RECORDS, seed=0)
    baselines(rows, labels)
    optimisers(rows, labels)


def whole_records() -> None:
    """Prints how whole diagnoses fare, for each wiring."""
    print(f"{'Whole records, simulated':46}{'cases':>6}" + "".join(f"{key:>13}" for key in _OUTCOMES))
    sets = {
        "Ten faults, currents and voltages": unseen_cases(classes.FAULTS, 2000, 101),
        "Ten faults, currents only": unseen_cases(classes.FAULTS, 600, 102, CURRENTS),
        "Ten faults, voltages only": unseen_cases(classes.FAULTS, 600, 103, VOLTAGES),
        "Ten faults, some evolving, arcing or reclosed": unseen_cases(classes.FAULTS, 600, 104, eventful=True),
        "Inrush, currents only": unseen_cases(("inrush",), 300, 105, CURRENTS),
        "No fault, currents and voltages": unseen_cases(("none",), 600, 106),
        "No fault, currents only": unseen_cases(("none",), 600, 107, CURRENTS),
    }
    for name, cases in sets.items():
        tally: Counter[str] = Counter()
        for case, label in cases:
            found = diagnose(case.recording, case.choice)
            tally["cases"] += 1
            tally["right"] += found.label == label
            is_later = (
                found.label in classes.FAULTS and found.label != label and found.label in dict(case.truth).values()
            )
            tally["later stage"] += is_later
            tally["declined"] += found.label == "unknown"
            tally["missed"] += label in classes.FAULTS and found.label in ("none", "inrush")
            tally["wrong >0.9"] += found.label != label and not is_later and found.confidence > 0.9
        print(f"{name:46}{tally['cases']:6}" + "".join(f"{tally[key] / tally['cases']:13.2%}" for key in _OUTCOMES))


def _fault_windows(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features of the event nearest each fault's true inception, the rule's answer, and the truth."""
    found = []
    for case, label in unseen_cases(classes.FAULTS, count, 101):
        inception = next(time for time, state in case.truth if state == label)
        trace = next(traces(case.recording, case.choice))
        event = min(find_events(trace), key=lambda event: abs(trace.seconds(event.onset) - inception))
        truth = classes.renamed(label, "ACB") if trace.swapped else label
        found.append((features(trace, event), *map(classes.FAULTS.index, (sequence_rule(trace, event), truth))))
    rows, ruled, truths = map(np.array, zip(*found, strict=True))
    return rows.astype(np.float32), ruled, truths


def baselines(rows: np.ndarray, labels: np.ndarray) -> None:
    """Every method is given the fault's window, and picks one of the ten classes."""
    tests, ruled, truths = _fault_windows(2000)
    shipped, is_fault = network.shipped(), labels < _TEN
    shape = Shape(*(_widths(shipped, channel) for channel in network.CHANNELS))
    papers = np.zeros(rows.shape[1], dtype=np.float32)
    papers[PAPER_FEATURES] = 1
    with_voltages = is_fault & rows[:, PAPER_FEATURES].any(axis=1)

    def by_network(own: Shape, mask: np.ndarray | int = 1, among: np.ndarray | slice = slice(None)) -> np.ndarray:
        weights = fit((rows * mask)[among], labels[among], own, BASELINE_STEPS)
        return network.probabilities(weights, tests * mask)[:, :_TEN].argmax(axis=1)

    def by_scikit(model: object) -> np.ndarray:
        return make_pipeline(StandardScaler(), model).fit(rows[is_fault], labels[is_fault]).predict(tests)

    methods: dict[str, Callable[[], np.ndarray]] = {
        f"Shipped network {shape.plain} + {shape.attended}": lambda: network.probabilities(shipped, tests)[
            :, :_TEN
        ].argmax(axis=1),
        "Dual channel": lambda: by_network(shape),
        "Plain channel alone": lambda: by_network(replace(shape, attended=None)),
        "Attention channel alone": lambda: by_network(replace(shape, plain=None)),
        "Dual channel, the paper's six features": lambda: by_network(shape, papers, with_voltages),
        "Plain MLP (scikit-learn)": lambda: by_scikit(MLPClassifier(early_stopping=True, random_state=0)),
        "SVM": lambda: by_scikit(SVC(C=10)),
        "Sequence-component rule": lambda: ruled,
    }
    print(
        f"\nTen classes on {len(tests)} fault windows. All but the first are trained on {BASELINE_RECORDS:,} records."
    )
    for name, answers in methods.items():
        print(f"{name:52}{np.mean(answers() == truths):8.1%}")


def _widths(weights: dict[str, np.ndarray], channel: str) -> tuple[int, ...]:
    return tuple(len(weights[name]) for name in sorted(weights) if name.startswith(channel) and "bias" in name)[:-1]


def optimisers(rows: np.ndarray, labels: np.ndarray) -> None:
    """Prints the grey wolves beside random search."""
    print(f"\nBest validation loss after {search.WOLVES * search.ROUNDS} trials, for three seeds")
    fitness = search.validation_loss(rows, labels)
    for name, method in (("Grey wolf", search.grey_wolf), ("Random search", search.random_search)):
        losses = [method(fitness, np.random.default_rng(seed))[0] for seed in range(3)]
        print(f"{name:16}{'  '.join(f'{loss:.4f}' for loss in losses)}   mean {np.mean(losses):.4f}")
