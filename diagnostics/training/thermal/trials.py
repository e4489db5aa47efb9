"""PT-TNNet beside its ablation and two forests, on simulated units that none of them has seen."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import f1_score

from diagnostics.series import HOUR, Floats
from diagnostics.thermal.cause import CAUSES, FAULTS, conclude
from diagnostics.thermal.network import shipped
from diagnostics.thermal.window import WINDOW, Fitted, load_was_steady
from diagnostics.training.thermal.cases import ONSET, STEP, WATCHED, Cases, Inputs, Specimen, stacked
from diagnostics.training.thermal.fit import fit

Model: TypeAlias = Callable[..., Floats]  # from `Inputs` to a probability for each cause

TREES = 100
TREE_SHARE = 0.25  # of the windows that each tree draws, which keeps a forest's fitting to a few minutes
IN_A_ROW = 3  # hourly verdicts that make an alarm
PATIENCE = 48  # hours after a fault first shows


def _flat(*inputs: np.ndarray) -> np.ndarray:
    return np.hstack([part.reshape(len(part), -1) for part in inputs], dtype=np.float32)


def _forest(kind: type, training: Cases) -> Model:
    forest = kind(TREES, random_state=0, bootstrap=True, max_samples=TREE_SHARE).fit(
        _flat(*training.inputs), training.labels
    )
    return lambda *inputs: forest.predict_proba(_flat(*inputs))


def contenders(training: Cases) -> dict[str, Model]:
    """The shipped network, and the models that it is compared with."""
    return {
        "PT-TNNet": shipped().probabilities,
        "  without Fourier": fit(training, fourier=False).probabilities,
        "Random Forest": _forest(RandomForestClassifier, training),
        "Extra Trees": _forest(ExtraTreesClassifier, training),
    }


def _scores(model: Model, inputs: Inputs) -> Floats:
    starts = range(0, len(inputs[0]), 1024)
    return np.vstack([model(*(part[start : start + 1024] for part in inputs)) for start in starts])


def _table(title: str, columns: list[str], rows: dict[str, list[str]]) -> None:
    print(f"\n{title}")
    for name, cells in {"": columns, **rows}.items():
        print(f"  {name:18}" + "".join(f"{cell:>18}" for cell in cells))


def report_naming(models: dict[str, Model], test: Cases) -> None:
    """Macro F1, by the kind of unit and its sensors."""
    dry = test.context[:, 0] == 1
    groups = {
        "dry, equipped": dry & test.equipped,
        "oil, equipped": ~dry & test.equipped,
        "dry, others": dry & ~test.equipped,
        "oil, others": ~dry & ~test.equipped,
        "dry, all": dry,
        "oil, all": ~dry,
    }
    scores = {name: _scores(model, test.inputs) for name, model in models.items()}

    def by_group(named: np.ndarray) -> list[str]:
        return [f"{f1_score(test.labels[rows], named[rows], average='macro'):.3f}" for rows in groups.values()]

    table = {name: by_group(score.argmax(axis=1)) for name, score in scores.items()}
    causes = [
        conclude(score, Fitted(*(context[: len(Fitted._fields)] == 1).tolist()), load_was_steady(time))
        for score, context, time in zip(scores["PT-TNNet"], test.context, test.time, strict=True)
    ]
    table["PT-TNNet as worded"] = by_group(np.array([CAUSES.index(cause.type) for cause in causes]))
    table["windows"] = [str(rows.sum()) for rows in groups.values()]
    _table("Macro F1 over the seven classes", list(groups), table)

    named = scores["PT-TNNet"].argmax(axis=1)
    by_class = {
        group: [f"{f1:.3f}" for f1 in f1_score(test.labels[rows], named[rows], average=None)]
        for group, rows in list(groups.items())[:2]
    }
    _table("PT-TNNet's F1 by class", list(CAUSES), by_class)

    offered = np.array(
        [CAUSES[label] in (one.fault, *one.alternatives) for one, label in zip(causes, test.labels, strict=True)]
    )
    shares = [f"{offered[rows & (test.labels > 0)].mean():.1%}" for rows in groups.values()]
    _table("Faults whose true cause is named, first or as one not ruled out", list(groups), {"PT-TNNet": shares})


def _hourly(specimen: Specimen, cause: str) -> Inputs | None:
    """A window for each hour: of eight healthy days, or from when a sudden fault first shows, if it soon does."""
    faults = [] if cause == "normal" else [specimen.fault(cause, sudden=True)]
    watched, expected = specimen.watch(faults)
    first, last, each_hour = ONSET // STEP, WATCHED // STEP, HOUR // STEP
    if faults:
        first = int(specimen.showing(faults[0], watched.truth, specimen.twin).argmax())
        if not first or first + PATIENCE * each_hour >= last:
            return None
        last = first + PATIENCE * each_hour
    rows = (slice(end + 1 - WINDOW // STEP, end + 1) for end in range(first, last, each_hour))
    return stacked([specimen.window(watched, expected, window) for window in rows])


def _held(verdicts: np.ndarray) -> np.ndarray:
    return np.convolve(verdicts, np.ones(IN_A_ROW))[: len(verdicts)] == IN_A_ROW


def _delay(verdicts: np.ndarray) -> float:
    held = _held(verdicts)
    return float(held.argmax()) if held.any() else np.inf


def report_watching(models: dict[str, Model], seeds: range) -> None:
    """As if each model watched alone, once an hour. In the product, the baseline decides when to raise an alert."""
    specimens = [specimen for specimen in map(Specimen, seeds) if specimen.equipped]
    for kind in ("dry", "oil"):
        units = [specimen for specimen in specimens if specimen.design.unit.kind == kind]
        healthy = [inputs for unit in units if (inputs := _hourly(unit, "normal"))]
        faulty = [(cause, inputs) for unit in units[:40] for cause in FAULTS if (inputs := _hourly(unit, cause))]
        months = sum(len(inputs[0]) for inputs in healthy) / (24 * 30.44)
        table = {}
        for name, model in models.items():
            alarms = sum(
                (np.diff(_held(model(*inputs).argmax(axis=1) > 0).astype(int)) > 0).sum() for inputs in healthy
            )
            verdicts = [(CAUSES.index(cause), model(*inputs).argmax(axis=1)) for cause, inputs in faulty]
            detected = np.array([_delay(named > 0) for _, named in verdicts])
            right = np.array([_delay(named == label) for label, named in verdicts])
            delays = [np.percentile(hours, [50, 90], method="higher") for hours in (detected, right)]
            cells = [f"{median:.0f} / {slow:.0f}" for median, slow in delays]
            table[name] = [f"{alarms / months:.2f}", *cells, f"{np.isinf(detected).sum()}"]
        title = (
            f"Equipped {kind} units: {months:.0f} healthy months, {len(faulty)} sudden faults; median / 90th centile"
        )
        _table(title, ["false a month", "hours to detect", "hours to name", f"missed in {PATIENCE} h"], table)
