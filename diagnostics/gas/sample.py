"""A sample of dissolved gases, in µL/L (ppm), and the names of the faults that gases can show."""

from dataclasses import dataclass

from diagnostics.channels import CHANNELS
from diagnostics.series import YEAR
from diagnostics.unit import Unit

# The gases that faults in oil make, in the order that every array of five uses.
FAULT_GASES = ("h2", "ch4", "c2h6", "c2h4", "c2h2")
COMBUSTIBLE_GASES = (*FAULT_GASES, "co")
JUDGED_GASES = (*COMBUSTIBLE_GASES, "co2")
GASES = (*JUDGED_GASES, "o2", "n2")
FORMULAS = dict(zip(GASES, ("H₂", "CH₄", "C₂H₆", "C₂H₄", "C₂H₂", "CO", "CO₂", "O₂", "N₂"), strict=True))

# What a laboratory can detect, IEC 60567.
DETECTION_LIMITS = dict(zip(GASES, (2.0, 0.1, 0.1, 0.1, 0.1, 5.0, 10.0, 500.0, 2000.0), strict=True))
# A laboratory's relative uncertainty, CIGRE TB 783.
LABORATORY_ERROR = 0.15
BEYOND_ERROR = 1.5  # a factor that two such errors cannot give
# The most that seeps back out of the paper after degassing, as a share of the gas removed. Our own figure.
BLEED_BACK = 0.2
# The least acetylene that IEC 60599 calls typical where a tap changer shares its oil or gas with the tank.
TAP_CHANGER_ACETYLENE = 60

DISCHARGES, THERMAL_FAULTS = ("PD", "D1", "D2"), ("T1", "T2", "T3")  # of IEC 60599
FAULTS = (*DISCHARGES, *THERMAL_FAULTS)
FAULT_NAMES = {
    "PD": "partial discharge",
    "D1": "low-energy discharge",
    "D2": "high-energy discharge",
    "T1": "thermal fault below 300 °C",
    "T2": "thermal fault of 300–700 °C",
    "T3": "thermal fault above 700 °C",
    "T3-H": "above 700 °C, in oil only",
    "DT": "thermal fault with discharge",
    "S": "stray gassing",
    "O": "overheating below 250 °C",
    "C": "possible carbonisation of paper",
    "ND": "not determined",
}


@dataclass(frozen=True)
class GasSample:
    """A gas that was not measured is absent from `ppm`.

    For a gas in `below`, `ppm` holds the limit that the laboratory stated, or 0 if it stated none.
    """

    ppm: dict[str, float]
    time: int | None = None
    below: frozenset[str] = frozenset()
    tap_changer: bool = False  # drawn from the tap changer's compartment
    degassed: bool = False  # a degassing or oil change is on record since the sample before
    furan_2fal: float | None = None  # ppm, if measured in the same oil

    @property
    def has_fault_gases(self) -> bool:
        """Whether it measured hydrogen or any hydrocarbon."""
        return not self.ppm.keys().isdisjoint(FAULT_GASES)

    def found(self, gas: str) -> float:
        """What the sample is known to hold, for comparing with limits: nothing, if the gas was below detection."""
        return 0.0 if gas in self.below else self.ppm[gas]

    def for_ratios(self) -> dict[str, float]:
        """Each measured gas, never zero. One below a stated limit counts as half of it, its expected value."""
        return {
            gas: max(self.ppm[gas] / 2 if gas in self.below else self.ppm[gas], limit)
            for gas, limit in DETECTION_LIMITS.items()
            if gas in self.ppm
        }


def years_between(earlier: GasSample, later: GasSample) -> float:
    """Zero if either sample has no date."""
    return 0.0 if earlier.time is None or later.time is None else (later.time - earlier.time) / YEAR


def gas_name(gas: str) -> str:
    """As in a sentence: acetylene for c2h2."""
    return CHANNELS[gas].label.lower()


def amount(ppm: float) -> str:
    """A concentration or rate, to as many digits as a laboratory would report."""
    return f"{ppm:,.0f}" if abs(ppm) >= 20 else f"{round(ppm, 1) or 0:g}"


def why_not_judged(unit: Unit) -> str:
    """Why a unit has no gases to judge, or nothing if it has."""
    return "A dry-type transformer has no oil to judge." if unit.kind == "dry" else ""
