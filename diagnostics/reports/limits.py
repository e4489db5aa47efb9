"""Limits for test results by voltage class, each with its source.

The standards' figures come from published transcriptions, not from the printed standards.
"""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from diagnostics.oil.moisture import EXTREMELY_WET, WET
from diagnostics.reports.codes import ABNORMAL, BUSHING, EXCITATION, FAR, IMPEDANCE, NORMAL, SULPHUR

VOLTAGE_CLASSES = ("Up to 40.5 kV", "40.5 to 72.5 kV", "72.5 to 170 kV", "Above 170 kV")
_CLASS_TOPS = (40.5, 72.5, 170)
ASSUMED_KV = 110  # for a unit whose voltage is not on record

# The limit, then the far limit.
Pair: TypeAlias = tuple[float, float]
# By limit and voltage class, the pairs that replace the defaults.
Overrides: TypeAlias = Mapping[tuple[str, int], Pair]


@dataclass(frozen=True)
class Limit:
    label: str
    unit: str
    symptom: str
    defaults: tuple[Pair, ...]  # one for each voltage class, or one for all
    source: str  # of the limit; far limits are Coilwatch's own unless it says otherwise

    @property
    def is_minimum(self) -> bool:
        return self.defaults[0][1] < self.defaults[0][0]

    def default(self, voltage_class: int) -> Pair:
        """The limit and the far limit for a voltage class, in this limit's unit."""
        return self.defaults[min(voltage_class, len(self.defaults) - 1)]

    def grade(self, value: float, pair: Pair) -> int:
        """NORMAL, ABNORMAL past the first of the pair, or FAR past the second."""
        sign = -1 if self.is_minimum else 1
        return FAR if sign * value > sign * pair[1] else ABNORMAL if sign * value > sign * pair[0] else NORMAL


def voltage_class(voltage_kv: float | None) -> int:
    """The index into VOLTAGE_CLASSES for a winding's kV, or for ASSUMED_KV if that is not known."""
    return bisect_left(_CLASS_TOPS, voltage_kv or ASSUMED_KV)


_POOR_OIL = "IEC 60422:2024 Table 5, poor oil"
_CHINESE_PRACTICE = "Chinese preventive-test practice, from one source"
_UNVERIFIED = "Customary value, not checked against a standard"
_OUR_OWN = "Assumed by Coilwatch"
_US_OIL = "IEEE C57.106-2015, oil in service, in the nearest voltage class"
_PAPER = "DL/T 596-1996, as applied in a published case"
_NATURAL_ESTER = "One oil laboratory's limits for natural ester in service"
_SYNTHETIC_ESTER = "IEC 61203:1992, from one source"
_SILICONE = "IEEE C57.111, from one source"
_TEST_SET = "A test set's manual"

LIMITS = {
    "core_earth_current": Limit("Core earth current", "A", "m1", ((0.1, 0.3),), _CHINESE_PRACTICE),
    "leakage_current_20": Limit("DC leakage at 20 °C, tested at up to 20 kV", "µA", "m2", ((83, 166),), _PAPER),
    "leakage_current_40": Limit("DC leakage at 20 °C, tested above 20 kV", "µA", "m2", ((100, 200),), _PAPER),
    "absorption_ratio": Limit("Absorption ratio", "", "m3", ((1.3, 1.05),), _PAPER),
    "polarisation_index": Limit("Polarisation index", "", "m3", ((1.5, 1.1),), _CHINESE_PRACTICE),
    "water": Limit("Water", "ppm", "m5", ((40, 50), (40, 50), (30, 40), (20, 30)), _POOR_OIL),
    "water_saturation": Limit(
        "Water saturation", "%", "m5", ((WET, EXTREMELY_WET),), "IEC 60422:2013, wet and extremely wet, from one source"
    ),
    "carbon_ratio_low": Limit("CO2/CO, with CO above 500 ppm", "", "m6", ((3, 1.5),), "IEC 60599"),
    "carbon_ratio_high": Limit("CO2/CO, with CO2 above 10,000 ppm", "", "m6", ((10, 50),), "IEC 60599"),
    "partial_discharge": Limit("Partial discharge", "pC", "m8", ((500, 1000),), _UNVERIFIED),
    "breakdown_voltage": Limit("Breakdown voltage", "kV", "m10", ((30, 25), (30, 25), (40, 30), (50, 40)), _POOR_OIL),
    "breakdown_voltage_d877": Limit(
        "Breakdown voltage by D877", "kV", "m10", ((26, 20),), "Customary in North America, from one source"
    ),
    "breakdown_voltage_d1816_1mm": Limit(
        "Breakdown voltage by D1816, 1 mm", "kV", "m10", ((23, 15), (23, 15), (28, 19), (30, 20)), _US_OIL
    ),
    "breakdown_voltage_d1816_2mm": Limit(
        "Breakdown voltage by D1816, 2 mm", "kV", "m10", ((40, 27), (40, 27), (47, 31), (50, 33)), _US_OIL
    ),
    "insulation_kept": Limit(
        "Insulation resistance against the last good test", "%", "m11", ((70, 30),), _CHINESE_PRACTICE
    ),
    "insulation_floor": Limit(
        "Insulation resistance at 20 °C", "MΩ", "m11", ((100, 30), (300, 100), (500, 200), (800, 300)), _OUR_OWN
    ),
    "core_insulation": Limit(
        "Core insulation", "MΩ", "m17", ((10, 1), (100, 10), (100, 10), (500, 50)), _CHINESE_PRACTICE
    ),
    "tan_delta": Limit(
        "Winding tan δ at 20 °C",
        "%",
        "m12",
        ((1.5, 3), (0.8, 1.5), (0.8, 1.5), (0.6, 1.2)),
        "DL/T 596 as recalled, unverified; IEEE C57.152 has 1 % in service",
    ),
    "tan_delta_dry": Limit("Winding tan δ of a dry type", "%", "m12", ((3, 8),), _OUR_OWN),
    "ratio_error": Limit("Turns ratio error", "%", "m13", ((0.5, 1),), "IEEE C57.152 and GB 1094.1"),
    "resistance_unbalance": Limit("Resistance unbalance", "%", "m14", ((2, 3),), _PAPER),
    "resistance_unbalance_small": Limit(
        "Resistance unbalance, up to 1.6 MVA", "%", "m14", ((4, 6),), _CHINESE_PRACTICE
    ),
    "line_resistance_unbalance": Limit("Line-to-line resistance unbalance", "%", "m14", ((1, 2),), _CHINESE_PRACTICE),
    "line_resistance_unbalance_small": Limit(
        "Line-to-line resistance unbalance, up to 1.6 MVA", "%", "m14", ((2, 4),), _CHINESE_PRACTICE
    ),
    "impedance_change": Limit(
        "Change of short-circuit impedance",
        "%",
        IMPEDANCE,
        ((2, 3),),
        "DL/T 1093 as recalled; far limit from a test set's manual",
    ),
    "impedance_spread": Limit(
        "Spread of the phases' impedances",
        "%",
        IMPEDANCE,
        ((2.5, 5),) * 3 + ((2, 4),),
        "DL/T 1093 as recalled, unverified",
    ),
    "excitation_small": Limit(
        "Mismatch of the outer phases' excitation, under 50 mA", "%", EXCITATION, ((10, 30),), _TEST_SET
    ),
    "excitation": Limit("Mismatch of the outer phases' excitation", "%", EXCITATION, ((5, 15),), _TEST_SET),
    "excitation_middle": Limit(
        "Middle phase's excitation, multiple of the outer", "", EXCITATION, ((1.5, 2.5),), _OUR_OWN
    ),
    "polymerisation": Limit(
        "Degree of polymerisation", "", "m15", ((350, 250),), "To match the limit for furans; far limit from CNAIM"
    ),
    "furan_2fal": Limit(
        "2-furfural", "ppm", "m15", ((2, 4),), "A degree of polymerisation of 345 by Chendong; far limit from DL/T 596"
    ),
    "acidity": Limit("Acidity", "mg KOH/g", "m16", ((0.3, 0.5), (0.3, 0.5), (0.2, 0.4), (0.15, 0.3)), _POOR_OIL),
    "interfacial_tension": Limit("Interfacial tension", "mN/m", "m16", ((22, 16),), _POOR_OIL),
    "oil_tan_delta": Limit("Oil tan δ at 90 °C", "%", "m16", ((50, 100), (50, 100), (50, 100), (20, 50)), _POOR_OIL),
    "oil_power_factor_25": Limit("Oil power factor at 25 °C", "%", "m16", ((0.5, 1),), _US_OIL),
    "oil_power_factor_100": Limit("Oil power factor at 100 °C", "%", "m16", ((5, 10),), _UNVERIFIED),
    "oil_resistivity": Limit(
        "Oil resistivity at 90 °C", "GΩ·m", "m16", ((0.2, 0.05), (0.2, 0.05), (0.2, 0.05), (3, 0.2)), _POOR_OIL
    ),
    "dbds": Limit("Dibenzyl disulphide", "ppm", SULPHUR, ((5, 50),), "IEC 60422:2013, from one source"),
    "passivator": Limit(
        "Metal passivator", "ppm", SULPHUR, ((70, 50),), "IEC 60422:2013, fair and poor, from one source"
    ),
    "water_natural_ester": Limit(
        "Water in natural ester", "ppm", "m5", ((450, 600), (450, 600), (350, 450), (200, 300)), _NATURAL_ESTER
    ),
    "acidity_natural_ester": Limit(
        "Acidity of natural ester", "mg KOH/g", "m16", ((0.5, 1), (0.5, 1), (0.3, 0.6)), _NATURAL_ESTER
    ),
    "oil_power_factor_25_natural_ester": Limit(
        "Power factor of natural ester at 25 °C", "%", "m16", ((3, 6),), _NATURAL_ESTER
    ),
    "water_synthetic_ester": Limit("Water in synthetic ester", "ppm", "m5", ((400, 600),), _SYNTHETIC_ESTER),
    "breakdown_voltage_synthetic_ester": Limit(
        "Breakdown voltage of synthetic ester",
        "kV",
        "m10",
        ((30, 25),) * 2 + ((40, 30), (50, 40)),
        f"{_SYNTHETIC_ESTER}; above 72.5 kV, as for mineral oil",
    ),
    "acidity_synthetic_ester": Limit("Acidity of synthetic ester", "mg KOH/g", "m16", ((2, 3),), _SYNTHETIC_ESTER),
    "oil_power_factor_25_synthetic_ester": Limit(
        "Power factor of synthetic ester at 25 °C", "%", "m16", ((1, 3),), _SYNTHETIC_ESTER
    ),
    "water_silicone": Limit("Water in silicone", "ppm", "m5", ((100, 150),), _SILICONE),
    "breakdown_voltage_d877_silicone": Limit(
        "Breakdown voltage of silicone by D877", "kV", "m10", ((25, 20),), _SILICONE
    ),
    "acidity_silicone": Limit("Acidity of silicone", "mg KOH/g", "m16", ((0.2, 0.4),), _SILICONE),
    "oil_power_factor_25_silicone": Limit("Power factor of silicone at 25 °C", "%", "m16", ((0.2, 0.5),), _SILICONE),
    "bushing_capacitance": Limit(
        "Bushing capacitance, change from the first test", "%", BUSHING, ((5, 10),), _UNVERIFIED
    ),
    "bushing_tan_delta": Limit("Bushing tan δ", "%", BUSHING, ((0.7, 1.5),), _UNVERIFIED),
    "bushing_tan_delta_rise": Limit("Bushing tan δ, multiple of the first test", "", BUSHING, ((2, 3),), _UNVERIFIED),
}


def limit_in(fluid: str, name: str) -> str | None:
    """The key of an oil test's limit in a fluid, if it has one. An ester counts as natural unless it is synthetic."""
    if fluid == "mineral":
        return name
    key = f"{name}_{'natural_ester' if fluid in ('ester', 'sunflower_ester') else fluid}"
    return key if key in LIMITS else None
