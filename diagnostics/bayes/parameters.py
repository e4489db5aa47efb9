"""The network's probabilities: the paper's, and defaults for a fleet in service. docs/rules/ranking.md says why."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from diagnostics.reports.codes import ABNORMAL, FAR

Links: TypeAlias = dict[str, dict[str, float]]
# How gas divides between the three kinds of its family: PD, D1 and D2, or T1, T2 and T3.
Shares: TypeAlias = tuple[float, ...]
EVEN: Shares = (1 / 3, 1 / 3, 1 / 3)
LEAK = "leak"
# Assumed: the share of FAR gas results that are PROVEN, when a fault causes them and when nothing does.
PROVEN_IF_CAUSED, PROVEN_IF_LEAKED = 0.5, 0.05


class Direct(NamedTuple):
    """A test that measures some faults themselves, and not just an effect that they may have."""

    faults: tuple[str, ...]
    grade: int  # from which normal results of other tests no longer count against those faults
    checked_by: tuple[str, ...] = ()  # the tests that still do, since they measure the same thing


@dataclass(frozen=True)
class Parameters:
    leaks: dict[str, float]  # the chance of each node with none of its causes present; for a root, its prior
    links: Links  # effect, then cause: the chance that the cause alone brings the effect about
    # The share of abnormal results that are FAR, when a fault causes them and when nothing does.
    far_if_caused: float = 0.0
    far_if_leaked: float = 0.0
    kinds: dict[str, dict[str, Shares]] = field(default_factory=dict)  # gas symptom, then its cause or LEAK
    direct: dict[str, Direct] = field(default_factory=dict)  # by symptom

    def unrelated(self, grades: Mapping[str, int]) -> frozenset[tuple[str, str]]:
        """Each normal symptom, with a fault that it cannot speak against because a direct measurement shows it."""
        shown = [direct for node, direct in self.direct.items() if grades.get(node, 0) >= direct.grade]
        return frozenset(
            (node, fault)
            for direct in shown
            for node, grade in grades.items()
            for fault in direct.faults
            if not grade and node not in direct.checked_by and fault in self.links.get(node, ())
        )

    def with_links(self, links: Links) -> "Parameters":
        """These parameters with some links added, changed or, where the new value is 0, removed."""
        merged = {node: self.links.get(node, {}) | links.get(node, {}) for node in self.links | links}
        return replace(self, links={node: {c: p for c, p in causes.items() if p} for node, causes in merged.items()})


# Table 6 as printed. It describes units already known to be faulty, and serves only as a baseline.
PAPER = Parameters(
    leaks={
        **{"c1": 0.09, "c2": 0.01, "c3": 0.08},
        **{"d1": 0.2271, "d4": 0.0798, "d5": 0.0506, "d7": 0.1421, "d9": 0.0717},
        **dict.fromkeys(("d2", "d3", "d6", "d8", "d10"), 0.5),
        **dict.fromkeys(("d11", "d12"), 0.0),  # not in the paper
        **{f"m{number}": 0.01 for number in range(1, 15)},
    },
    links={
        "d2": {"c1": 0.6},
        "d3": {"c2": 0.6, "c3": 0.6},
        "d6": {"c1": 0.6, "c2": 0.6, "c3": 0.6},
        "d8": {"c3": 0.6},
        "d10": {"c1": 0.6, "c3": 0.6},
        "m1": {"d1": 0.90},
        "m2": {"d5": 0.56, "d9": 0.716},
        "m3": {"d5": 0.75},
        "m4": {"d8": 0.82},
        "m5": {"d2": 0.267, "d5": 0.718, "d7": 0.416, "d9": 0.60},
        "m6": {"d2": 0.816, "d3": 0.721, "d6": 0.681, "d7": 0.759},
        "m7": {"d1": 0.189, "d3": 0.681, "d4": 0.863, "d6": 0.515, "d7": 0.879, "d8": 0.289, "d9": 0.70, "d10": 0.231},
        "m8": {"d1": 0.30, "d3": 0.75, "d4": 0.90, "d6": 0.90, "d7": 0.90, "d8": 0.35, "d9": 0.90},
        "m9": {"d1": 0.818, "d2": 0.219, "d3": 0.149, "d8": 0.713, "d9": 0.20, "d10": 0.674},
        "m10": {"d2": 0.887, "d9": 0.758},
        "m11": {"d1": 0.85, "d2": 0.87},
        "m12": {"d2": 0.754, "d5": 0.808},
        "m13": {"d3": 0.80, "d6": 0.80},
        "m14": {"d10": 0.87},
    },
)

# Assumed, so that about 8 % of units have a fault: slow faults that a unit can carry for years are the common ones,
# and winding damage, which soon trips it, is rare.
_FAULT_LEAKS = {
    **{"d1": 0.010, "d2": 0.012, "d3": 0.001, "d4": 0.006, "d5": 0.012},
    **{"d6": 0.001, "d7": 0.005, "d8": 0.005, "d9": 0.010, "d10": 0.010},
    **{"d11": 0.001, "d12": 0.001},
}
# Assumed shares of healthy units past each limit. Oil results vary with sampling and weather; geometry does not.
_SYMPTOM_LEAKS = {
    **{"m1": 0.005, "m2": 0.02, "m3": 0.05, "m4": 0.001, "m5": 0.05, "m6": 0.05, "m7": 0.03, "m8": 0.02},
    **{"m9": 0.05, "m10": 0.04, "m11": 0.02, "m12": 0.03, "m13": 0.002, "m14": 0.005, "m15": 0.01, "m16": 0.05},
    **{"m17": 0.01, "m18": 0.01, "m19": 0.0005, "m20": 0.0005, "m21": 0.01, "m22": 0.03, "m23": 0.02},
    "r1": 0.0003,  # a flashover at a bushing is inside the current transformers too
}
_CHANGED_LINKS = {
    # Transformers are built to survive these events, so one of them makes a fault a few times likelier and no more.
    "d2": {"c1": 0.02},
    "d3": {"c2": 0.005, "c3": 0.02},
    "d6": {"c1": 0.005, "c2": 0.02, "c3": 0.01},
    "d8": {"c3": 0.01},
    "d10": {"c1": 0.01, "c3": 0.01},
    # In the paper's Table 5 but missing from its Table 6; 0.7 is the least support that Table 5 admits.
    "m10": {"d5": 0.7},
    "m11": {"d5": 0.7, "d1": 0},
    # The core's share of m11, with an assumed link from damp.
    "m17": {"d1": 0.85, "d5": 0.3},
    # Assumed. Table 6 lets only stray flux fail a withstand test, which is a test of insulation.
    "m4": {"d6": 0.7, "d7": 0.7},
    # Assumed. Shorted or burnt turns change a phase's resistance, which Table 6 puts down to the tap changer alone.
    "m14": {"d6": 0.5},
    "m15": {"d2": 0.8},
    "m16": {"d2": 0.6},
    # Assumed. The other half are faults of leads and selectors, which gas in the main tank.
    "m18": {"d10": 0.5},
    # Assumed. A hot lead or stray flux now and then reaches paper, and an arc seldom leaves so little hydrogen.
    "m6": {"d11": 0.5},
    "m7": {"d12": 0.9},
    "m9": {"d11": 0.9},
    "m19": {"d11": 0.9, "d8": 0.01, "d10": 0.01},
    "m20": {"d12": 0.9, "d4": 0.02, "d9": 0.02},
    # Assumed. Shorted turns draw a differential current at once; the others, only when they end in a flashover.
    "r1": {"d6": 0.9, "d3": 0.3, "d7": 0.08, "d9": 0.05, "d10": 0.03},
    # Assumed. Frequency response sees smaller movements than impedance does. Excitation sees the core and contacts too.
    "m21": {"d3": 0.7, "d6": 0.3},
    "m22": {"d6": 0.85, "d1": 0.2, "d10": 0.2},
    "m23": {"d3": 0.9, "d6": 0.6},
}
# Table 6 gives each fault all the signs of an advanced case. But spent paper can lie in sound oil, and a buckled
# winding makes no gas. Tests that scatter must be past their far limit.
_DIRECT = {
    "m1": Direct(("d1",), FAR, ("m17",)),
    "m5": Direct(("d5",), FAR, ("m3", "m12")),
    "m13": Direct(("d3", "d6"), FAR, ("m21", "m22", "m23")),
    "m14": Direct(("d10",), FAR),
    "m15": Direct(("d2",), ABNORMAL),
    "m17": Direct(("d1",), FAR, ("m1",)),
    "m18": Direct(("d10",), FAR, ("m14",)),
    "m21": Direct(("d3",), ABNORMAL, ("m23",)),
    "m22": Direct(("d6",), FAR, ("m13", "m23")),
    "m23": Direct(("d3",), ABNORMAL, ("m21",)),
}
# Assumed, from the energy that each fault can draw. A floating part or a core strap can only spark, while shorted turns
# carry power current. Contacts and core loops run hotter than stray flux or old paper. Sound oil gives off more
# ethane than ethylene, which reads as T1.
_KINDS: dict[str, dict[str, Shares]] = {
    "m7": {
        **dict.fromkeys(("d1", "d8"), (0.1, 0.7, 0.2)),
        **dict.fromkeys(("d3", "d10", "d12"), (0.1, 0.3, 0.6)),
        **dict.fromkeys(("d7", "d9"), (0.25, 0.25, 0.5)),
        "d4": (0.25, 0.7, 0.05),
        "d6": (0.02, 0.08, 0.9),
        LEAK: EVEN,
    },
    "m9": {
        **dict.fromkeys(("d1", "d9", "d10"), (0.2, 0.3, 0.5)),
        **dict.fromkeys(("d3", "d8", "d11"), (0.35, 0.35, 0.3)),
        "d2": (0.35, 0.45, 0.2),
        LEAK: (0.45, 0.35, 0.2),
    },
}

FLEET = Parameters(
    PAPER.leaks | _FAULT_LEAKS | _SYMPTOM_LEAKS,
    PAPER.links,
    far_if_caused=0.5,
    far_if_leaked=0.02,
    kinds=_KINDS,
    direct=_DIRECT,
).with_links(_CHANGED_LINKS)
