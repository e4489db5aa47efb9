"""The network's nodes: conditions cause faults, and faults cause symptoms.

Codes follow Tables 2, 3 and 6 of "Fault Diagnosis of Traction Transformer Based on Bayesian Network". Symptoms m15 and
m16 are additions, because the paper has no test that measures ageing directly. The paper counts m17 as part of m11,
which would make an earthed core look like aged windings. It does not sample the tap changer's oil, which is m18, or
measure the windings' geometry and excitation, which are m21 to m23.
Faults d11 and d12, with the patterns of gas that tell them from the others (m19 and m20), are additions too.
"""

from dataclasses import dataclass

from diagnostics.gas.sample import DISCHARGES, THERMAL_FAULTS

# The states of a symptom. FAR is past a second limit, which healthy units seldom reach.
NORMAL, ABNORMAL, FAR = 0, 1, 2
# Discharge or overheating gases that are FAR and also extreme, or whose rise has been confirmed.
PROVEN = 3

OVERLOAD, LIGHTNING, THROUGH_FAULT = "c1", "c2", "c3"
CONDITIONS = {OVERLOAD: "Overload", LIGHTNING: "Lightning surge", THROUGH_FAULT: "Through-fault"}

FAULTS = {
    "d1": "Core earthed at several points",
    "d2": "Insulation ageing",
    "d3": "Winding deformation",
    "d4": "Floating-potential discharge",
    "d5": "Damp insulation",
    "d6": "Turn-to-turn short circuit",
    "d7": "Screen discharge",
    "d8": "Stray-flux overheating",
    "d9": "Discharge in oil",
    "d10": "Tap changer or lead fault",
    "d11": "Hot spot that involves paper",
    "d12": "Leak from the tap changer",
}
# These can end in a flashover with no further warning.
ACUTE_FAULTS = ("d3", "d6", "d7", "d9")
OIL_ONLY_FAULTS = ("d9",)

# Judged against limits, but outside the network.
BUSHING, SULPHUR = "bushing", "sulphur"
UNRANKED = {BUSHING: "Bushing", SULPHUR: "Corrosive sulphur"}
REPAIRABLE = {**FAULTS, BUSHING: "Bushing defect"}

SYMPTOMS = {
    "m1": "Core earth current",
    "m2": "DC leakage current",
    "m3": "Absorption ratio and polarisation index",
    "m4": "Withstand test",
    "m5": "Water in oil",
    "m6": "Carbon oxides",
    "m7": "Discharge gases",
    "m8": "Partial discharge",
    "m9": "Overheating gases",
    "m10": "Oil breakdown voltage",
    "m11": "Winding insulation resistance",
    "m12": "Winding tan δ",
    "m13": "Turns ratio",
    "m14": "Winding resistance",
    "m15": "Furans and degree of polymerisation",
    "m16": "Oil oxidation",
    "m17": "Core insulation resistance",
    "m18": "Tap changer's gases",
    "m19": "Scorched paper beside overheating",
    "m20": "Acetylene without hydrogen",
    "m21": "Short-circuit impedance",
    "m22": "Excitation current",
    "m23": "Frequency response",
}
GAS_SYMPTOMS = ("m6", "m7", "m9")
GAS_FAMILIES = {"m7": DISCHARGES, "m9": THERMAL_FAULTS}
FURANS = "m15"
TAP_CHANGER_GAS = "m18"
IMPEDANCE, EXCITATION, FREQUENCY_RESPONSE = "m21", "m22", "m23"
# The tests that can confirm shorted turns or deformation.
WINDING_TESTS = ("m13", IMPEDANCE, EXCITATION, FREQUENCY_RESPONSE)
# Patterns in the main tank's gases. Each is observed only beside the overheating or discharge gases that it qualifies.
SCORCHED_PAPER, LEAKED_GAS = GAS_PATTERNS = ("m19", "m20")
# A leaf like the symptoms, but seen in a relay's recording and in no report, so it is neither tested for nor learned.
FAULT_INSIDE = "r1"

# Where each symptom or fault lies.
COMPONENTS = {
    **dict.fromkeys(("m7", "m9", "d4", "d8", "d9"), "main_tank"),
    **dict.fromkeys((*WINDING_TESTS, "m14", "d3", "d6"), "winding"),
    **dict.fromkeys(("m1", "m17", "d1"), "core"),
    **dict.fromkeys(("m2", "m3", "m4", "m6", "m8", "m11", "m12", "m15", "d2", "d5", "d7"), "insulation"),
    **dict.fromkeys(("m5", "m10", "m16", SULPHUR), "oil"),
    **dict.fromkeys(("m18", "d10"), "tap_changer"),
    **dict.fromkeys(("m19", "d11"), "insulation"),
    **dict.fromkeys(("m20", "d12"), "tap_changer"),
    BUSHING: "bushing",
}


@dataclass(frozen=True)
class FieldTest:
    """Something a crew can be sent to do, and the symptoms it settles."""

    name: str
    symptoms: tuple[str, ...]
    outage: bool
    needs_oil: bool = False


# The withstand test is never proposed: it can destroy a unit that is already weak.
FIELD_TESTS = (
    FieldTest("Dissolved gas analysis", GAS_SYMPTOMS, outage=False, needs_oil=True),
    FieldTest("Water in oil", ("m5",), outage=False, needs_oil=True),
    FieldTest("Oil breakdown voltage", ("m10",), outage=False, needs_oil=True),
    FieldTest("Furans in oil", ("m15",), outage=False, needs_oil=True),
    FieldTest("Oil acidity and interfacial tension", ("m16",), outage=False, needs_oil=True),
    FieldTest("Core earth current", ("m1",), outage=False),
    FieldTest("DC leakage current", ("m2",), outage=True),
    FieldTest("Insulation resistance with polarisation index", ("m3", "m11"), outage=True),
    FieldTest("Core insulation resistance", ("m17",), outage=True),
    FieldTest("Partial discharge measurement", ("m8",), outage=True),
    FieldTest("Winding tan δ", ("m12",), outage=True),
    FieldTest("Turns ratio", ("m13",), outage=True),
    FieldTest("Winding resistance", ("m14",), outage=True),
    FieldTest("Short-circuit impedance", (IMPEDANCE,), outage=True),
    FieldTest("Excitation current", (EXCITATION,), outage=True),
    FieldTest("Frequency response", (FREQUENCY_RESPONSE,), outage=True),
)
