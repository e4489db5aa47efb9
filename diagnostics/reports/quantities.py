"""What a test report can hold: each measured quantity with its name and unit, and the report itself."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from diagnostics.channels import CHANNELS
from diagnostics.gas.sample import GASES, GasSample
from diagnostics.reports.codes import BUSHING, EXCITATION, FREQUENCY_RESPONSE, IMPEDANCE, SULPHUR

Compartment: TypeAlias = Literal["main", "tap_changer", "bushing"]

SIDES = ("hv", "lv")
PHASES = ("a", "b", "c")
LINES = ("ab", "bc", "ca")
# The ends of the bushings' names, and their labels. N is the neutral, and TV the tertiary winding.
BUSHING_PLACES = {
    f"{side}_{phase}".removeprefix("hv_"): f"{side} {phase}".upper()
    for side in (*SIDES, "tv")
    for phase in (*PHASES, *("n" if side in SIDES else ""))
}


@dataclass(frozen=True)
class Field:
    label: str
    unit: str
    group: str
    # What an instrument could read. These catch typing errors and wrong units; they are not limits of health.
    highest: float = 1e9
    lowest: float = 0.0
    choices: tuple[str, ...] = ()  # of a verdict: what 0, 1, 2... stand for


def _each(name: str, parts: tuple[str, ...], label: str, unit: str, group: str, top: float = 1e9) -> dict[str, Field]:
    return {name.format(part): Field(label.format(part.upper()), unit, group, top) for part in parts}


GAS, OIL, INSULATION, WINDINGS, BUSHINGS = "Gases", "Oil quality", "Insulation", "Windings", "Bushings"
_DEFORMATIONS = ("Normal", "Slight deformation", "Obvious deformation", "Severe deformation")

FIELDS = {
    **{gas: Field(CHANNELS[gas].label, "ppm", GAS, 1e6) for gas in GASES},
    "water": Field("Water", "ppm", OIL, 1e6),
    "breakdown_voltage": Field("Breakdown voltage", "kV", OIL, 200, 1),
    "breakdown_voltage_d877": Field("Breakdown voltage by D877", "kV", OIL, 200, 1),
    "breakdown_voltage_d1816_1mm": Field("Breakdown voltage by D1816, 1 mm", "kV", OIL, 200, 1),
    "breakdown_voltage_d1816_2mm": Field("Breakdown voltage by D1816, 2 mm", "kV", OIL, 200, 1),
    "acidity": Field("Acidity", "mg KOH/g", OIL, 20),
    "interfacial_tension": Field("Interfacial tension", "mN/m", OIL, 100, 1),
    "oil_tan_delta": Field("Oil tan δ at 90 °C", "%", OIL, 1000),
    "oil_power_factor_25": Field("Oil power factor at 25 °C", "%", OIL, 100),
    "oil_power_factor_100": Field("Oil power factor at 100 °C", "%", OIL, 100),
    "oil_resistivity": Field("Oil resistivity at 90 °C", "GΩ·m", OIL),
    "furan_2fal": Field("2-furfural", "ppm", OIL, 1000),
    "hmf": Field("5-hydroxymethyl-2-furfural", "ppm", OIL, 1000),
    "furfuryl_alcohol": Field("2-furfuryl alcohol", "ppm", OIL, 1000),
    "acetylfuran": Field("2-acetylfuran", "ppm", OIL, 1000),
    "methylfurfural": Field("5-methyl-2-furfural", "ppm", OIL, 1000),
    "water_saturation": Field("Water saturation as reported", "%", OIL, 1000),
    "inhibitor": Field("Oxidation inhibitor", "%", OIL, 5),
    "corrosive_sulphur": Field("Corrosive sulphur found", "", OIL, 1, choices=("Not corrosive", "Corrosive")),
    "colour": Field("Colour", "", OIL, 8),
    "viscosity": Field("Viscosity", "mm²/s", OIL, 1000),
    "relative_density": Field("Relative density", "", OIL, 2, 0.5),
    "dbds": Field("Dibenzyl disulphide", "ppm", OIL, 1e6),
    "passivator": Field("Metal passivator", "ppm", OIL, 10_000),
    "polymerisation": Field("Paper's degree of polymerisation", "", OIL, 2500, 50),
    "oil_temp": Field("Oil temperature at sampling", "°C", OIL, 150, -60),
    "test_temp": Field("Winding temperature during tests", "°C", INSULATION, 150, -60),
    **_each("insulation_15s_{}", SIDES, "{} insulation resistance, 15 s", "MΩ", INSULATION),
    **_each("insulation_60s_{}", SIDES, "{} insulation resistance, 60 s", "MΩ", INSULATION),
    **_each("insulation_600s_{}", SIDES, "{} insulation resistance, 600 s", "MΩ", INSULATION),
    "absorption_ratio": Field("Absorption ratio, 60 s / 15 s", "", INSULATION, 100, 0.1),
    "polarisation_index": Field("Polarisation index", "", INSULATION, 100, 0.1),
    **_each("tan_delta_{}", SIDES, "{} winding tan δ", "%", INSULATION, 1000),
    **_each("leakage_current_{}", SIDES, "{} DC leakage current", "µA", INSULATION),
    **_each("leakage_voltage_{}", SIDES, "{} DC test voltage", "kV", INSULATION, 1000),
    "withstand_passed": Field("Withstand test", "", INSULATION, 1, choices=("Failed", "Passed")),
    "partial_discharge": Field("Partial discharge", "pC", INSULATION),
    "core_insulation": Field("Core insulation resistance", "MΩ", INSULATION),
    "core_earth_current": Field("Core earth current", "A", INSULATION, 10_000),
    "ratio_error": Field("Turns ratio error, worst phase", "%", WINDINGS, 100, -100),
    **_each("resistance_hv_{}", PHASES, "HV winding resistance {}", "Ω", WINDINGS),
    **_each("resistance_lv_{}", PHASES, "LV winding resistance {}", "Ω", WINDINGS),
    **_each("resistance_hv_{}", LINES, "HV line-to-line resistance {}", "Ω", WINDINGS),
    **_each("resistance_lv_{}", LINES, "LV line-to-line resistance {}", "Ω", WINDINGS),
    "resistance_unbalance": Field("Winding resistance unbalance", "%", WINDINGS, 300),
    "short_circuit_impedance": Field("Short-circuit impedance", "%", WINDINGS, 100, 1),
    "impedance_nameplate": Field("Nameplate impedance", "%", WINDINGS, 100, 1),
    "impedance_change": Field("Impedance change as reported", "%", WINDINGS, 100, -100),
    **_each("short_circuit_impedance_{}", PHASES, "Short-circuit impedance, phase {}", "%", WINDINGS, 100),
    **_each("excitation_current_{}", PHASES, "Excitation current, phase {}", "mA", WINDINGS),
    "frequency_response": Field("Frequency-response verdict", "", WINDINGS, 3, choices=_DEFORMATIONS),
    **{
        f"bushing_{name}_{place}": Field(f"{label[:2]} bushing {label[3:]} {quantity}", unit, BUSHINGS, top)
        for place, label in BUSHING_PLACES.items()
        for name, quantity, unit, top in (("capacitance", "capacitance", "pF", 1e9), ("tan_delta", "tan δ", "%", 1000))
    },
}
# These test the transformer itself, whichever compartment the report's oil was drawn from.
ELECTRICAL = frozenset(name for name, spec in FIELDS.items() if spec.group not in (GAS, OIL))

_NAMES_BEGIN = {
    "m1": ("core_earth_current",),
    "m2": ("leakage_current",),
    "m3": ("absorption_ratio", "polarisation_index", "insulation_15s", "insulation_600s"),
    "m4": ("withstand_passed",),
    "m5": ("water",),
    "m8": ("partial_discharge",),
    "m10": ("breakdown_voltage",),
    "m11": ("insulation_60s",),
    "m12": ("tan_delta",),
    "m13": ("ratio_error",),
    "m14": ("resistance",),
    "m15": ("furan", "polymerisation"),
    "m16": ("acidity", "interfacial_tension", "oil_tan_delta", "oil_power_factor", "oil_resistivity"),
    "m17": ("core_insulation",),
    IMPEDANCE: ("short_circuit_impedance", "impedance_change"),
    EXCITATION: ("excitation",),
    FREQUENCY_RESPONSE: ("frequency_response",),
    BUSHING: ("bushing",),
    SULPHUR: ("dbds", "corrosive_sulphur", "passivator"),
}
# The symptom that each quantity tests, gases apart.
SYMPTOM_OF = {name: node for node, starts in _NAMES_BEGIN.items() for name in FIELDS if name.startswith(starts)}


@dataclass(frozen=True)
class Report:
    """One day's results for one transformer. A quantity that is absent was not measured."""

    time: int  # the start of its day
    values: dict[str, float]
    # "<" where the value is a detection limit (0 for a bare "ND"), ">" where it is the top of the instrument's range
    qualifiers: dict[str, str] = field(default_factory=dict)
    compartment: Compartment = "main"
    review: Literal["", "confirmed", "rejected"] = ""  # an engineer's word on a suspect sample
    id: int = 0
    clock: int | None = None  # microseconds into the day, if known

    @property
    def levels(self) -> dict[str, float]:
        """The values to judge, in which a result below detection counts as zero. They are not to be altered."""
        if not self.qualifiers:
            return self.values
        return {name: 0.0 if self.qualifiers.get(name) == "<" else value for name, value in self.values.items()}

    @property
    def gas_sample(self) -> GasSample | None:
        ppm = {gas: self.values[gas] for gas in GASES if gas in self.values}
        if self.compartment == "bushing":  # its oil is sealed apart, and has rules of its own
            return None
        below = frozenset(gas for gas in ppm if self.qualifiers.get(gas) == "<")
        return GasSample(ppm, self.time, below, self.compartment == "tap_changer") if ppm else None


def in_words(name: str, written: str) -> str:
    """A value as it is shown to people: a verdict, which is stored as a number, by its name."""
    choices = FIELDS[name].choices if name in FIELDS else ()
    return choices[int(written)] if choices and written.isdecimal() else written
