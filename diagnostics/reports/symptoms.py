"""Measured values to graded results: temperature correction, derived quantities and limits."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from diagnostics.findings import SEVERITY_RANK, Severity
from diagnostics.gas.explanations import MUCH_CO2
from diagnostics.reports.codes import ABNORMAL, BUSHING, FAR, NORMAL
from diagnostics.reports.limits import LIMITS, Overrides, voltage_class
from diagnostics.reports.oil_tests import grade_oil
from diagnostics.reports.quantities import BUSHINGS, ELECTRICAL, FIELDS, SIDES, WINDINGS, Report
from diagnostics.reports.winding_tests import grade_bushings, grade_windings
from diagnostics.unit import Unit

# Customary factors for each 10 K of oil-paper insulation. Leakage current is the inverse of resistance.
RESISTANCE_PER_10K = 1.5
TAN_DELTA_PER_10K = 1.3
# MΩ at 20 °C. Insulation as good as this has ratios near 1, and readings that scatter, with nothing wrong.
ABSORPTION_WAIVER = 3000
EXCELLENT_INSULATION = 10_000
SHORT_TO_EARTH = 1  # MΩ; assumed: no damp or aged winding reads so low
# ppm. Below these, CO2/CO says nothing: CO is the IEEE 90th percentile for a breathing unit, CO2 is from IEC 60599.
TELLING_OXIDES = {"co": 500, "co2": MUCH_CO2}
CARBON = "carbon_oxides"

_DIRECT = ("core_earth_current", "core_insulation", "partial_discharge", "ratio_error")


@dataclass(frozen=True)
class Result:
    """One observation, such as the HV winding's tan δ on a day, and what it means for a node of the network."""

    check: str  # what was measured; only a later result of the same check replaces it
    node: str
    grade: int
    time: int
    text: str
    severity: Severity = "info"  # the least alert it calls for, whatever the network makes of it
    report: int | None = None
    kinds: tuple[float, ...] = ()  # of a gas symptom: the verdict's weights for the three faults of its family
    rising: bool = False  # a monitor's gas or a laboratory's carbon oxides rose, and do not merely stand high
    confirmation: str = ""  # what bears out a rise of gas
    excess: float = 0.0  # the figure as a multiple of its limit, or the inverse where that is a minimum
    ended: bool = False  # the monitor's alert has cleared
    left_over: bool = False  # gas from before a repair, which is not rising
    bubbles_at: int | None = None  # °C, where its water suggests paper that could bubble under extra load
    action: str = ""  # what to do about it, where the test has advice of its own
    defect: str = ""  # what it proves by itself, if that makes the unit unfit for service

    @property
    def weight(self) -> tuple[int, int]:
        return self.grade, SEVERITY_RANK[self.severity]


class Grader:
    """Grades one unit's reports, oldest first, and remembers the earlier values that later ones are compared with."""

    def __init__(self, unit: Unit, overrides: Overrides) -> None:
        self.unit, self.overrides = unit, overrides
        self.voltage_class = voltage_class(unit.voltage_kv)
        self.references: dict[str, dict[str, float]] = defaultdict(dict)  # by symptom

    def forget(self, symptoms: Collection[str]) -> None:
        """A repaired part starts a new series of values."""
        for symptom in symptoms:
            self.references.pop(symptom, None)

    def grade(self, report: Report) -> list[Result]:
        """A result for each test in the report, in the units of `FIELDS`. Fault gases are left to `gas_samples`."""
        self.report, self.values = report, report.levels
        if report.compartment != "main":
            self.values = {name: value for name, value in self.values.items() if name in ELECTRICAL}
        # Cast resin has no agreed correction, so a dry type's values are taken as read.
        self.warmth = (report.values.get("test_temp", 20) - 20) / 10 if self.unit.kind == "oil" else 0
        results = [*(grade_oil(self) if self.unit.kind == "oil" else ()), *self._direct(), *self._carbon_oxides()]
        if ELECTRICAL.isdisjoint(self.values):
            return results
        groups = {FIELDS[name].group for name in self.values if name in FIELDS}
        for group, grade in ((WINDINGS, grade_windings), (BUSHINGS, grade_bushings)):
            results += grade(self) if group in groups else ()
        for side in SIDES:
            results += [*self._insulation(side), *self._absorption(side), *self._losses(side)]
        return results

    def judge(
        self, key: str, value: float, part: str = "", check: str = "", waived: str = "", amount: str = ""
    ) -> Result:
        """A value of the present report against one of `LIMITS`. `amount` words it, in place of the bare figure."""
        limit = LIMITS[key]
        # The LV winding's voltage is not on record, so it gets the limits of the lowest class.
        rated = 0 if part == "lv" else self.voltage_class
        pair = self.overrides.get((key, rated)) or limit.default(rated)
        grade = NORMAL if waived else limit.grade(round(value, 9), pair)
        bound = waived or f"{'minimum' if limit.is_minimum else 'limit'} {pair[0]:g}"
        if amount:
            bound = f"{bound} {limit.unit}"
        amount = amount or f"{value:{',.0f' if value >= 100 else '.3g'}} {limit.unit}".strip()
        text = f"{limit.label}{f' ({part.upper()})' if part else ''}: {amount} ({bound})"
        excess = pair[0] / max(value, 1e-9) if limit.is_minimum else value / max(pair[0], 1e-9)
        return self.result(f"{check or key} {part}".strip(), limit.symptom, grade, text, excess)

    def result(self, check: str, node: str, grade: int, text: str, excess: float = 0.0) -> Result:
        """A result of the present report, with the severity that its grade calls for."""
        # A failing bushing can explode, so it is treated one step more gravely.
        steps: tuple[Severity, ...] = ("warning", "critical") if node == BUSHING else ("info", "warning")
        severity = steps[grade - ABNORMAL] if grade else "info"
        return Result(check, node, grade, self.report.time, text, severity, self.report.id, excess=excess)

    def _direct(self) -> Iterator[Result]:
        yield from (self.judge(name, abs(self.values[name])) for name in _DIRECT if name in self.values)
        if self.values.get("withstand_passed") == 1:
            yield Result("withstand", "m4", NORMAL, self.report.time, "Withstand test passed", "info", self.report.id)
        elif "withstand_passed" in self.values:
            yield Result("withstand", "m4", FAR, self.report.time, "Withstand test failed", "critical", self.report.id)

    def _carbon_oxides(self) -> Iterator[Result]:
        oxides = {gas: self.values[gas] for gas in TELLING_OXIDES if gas in self.values}
        if not oxides or self.unit.kind != "oil" or self.unit.fluid != "mineral":
            return
        high = [gas for gas, ppm in oxides.items() if ppm > TELLING_OXIDES[gas]]
        if not high:
            text = "Usual carbon oxides: " + ", ".join(f"{gas.upper()} {ppm:,.0f} ppm" for gas, ppm in oxides.items())
            yield Result(CARBON, "m6", NORMAL, self.report.time, text, "info", self.report.id)
        elif len(oxides) == 2 and all(oxides.values()):
            for gas in high:
                key = "carbon_ratio_low" if gas == "co" else "carbon_ratio_high"
                yield self.judge(key, oxides["co2"] / oxides["co"], check=CARBON)

    def _resistance_at_20(self, side: str) -> float | None:
        measured = self.values.get(f"insulation_60s_{side}")
        return None if measured is None else measured * RESISTANCE_PER_10K**self.warmth

    def _insulation(self, side: str) -> Iterator[Result]:
        if (resistance := self._resistance_at_20(side)) is None:
            return
        over_range = self.report.qualifiers.get(f"insulation_60s_{side}") == ">"
        result = self.judge("insulation_floor", resistance, side, "insulation")
        if (reference := self.references["m11"].get(side)) and resistance < EXCELLENT_INSULATION and not over_range:
            # A fall from far above the excellent level counts only from that level.
            kept = self.judge(
                "insulation_kept", 100 * resistance / min(reference, EXCELLENT_INSULATION), side, "insulation"
            )
            result = max(result, kept, key=lambda judged: judged.grade)
        if result.grade == NORMAL and not over_range:
            self.references["m11"][side] = resistance
        if resistance < SHORT_TO_EARTH and not over_range:
            result = replace(result, severity="critical", defect="Winding shorted to earth")
        yield result

    def _absorption(self, side: str) -> Iterator[Result]:
        """The ratios, from timed readings where there are any. A bare ratio is taken for the HV winding's."""
        resistance = self._resistance_at_20(side) or 0
        for key, early, late, waiver in (
            ("absorption_ratio", f"insulation_15s_{side}", f"insulation_60s_{side}", ABSORPTION_WAIVER),
            ("polarisation_index", f"insulation_60s_{side}", f"insulation_600s_{side}", EXCELLENT_INSULATION),
        ):
            ratio = self.values.get(key) if side == "hv" else None
            if self.values.get(early) and late in self.values and late not in self.report.qualifiers:
                ratio = self.values[late] / self.values[early]
            # Dry-type insulation hardly polarises, so its ratios are near 1 when it is sound.
            if ratio is not None and self.unit.kind == "oil":
                yield self.judge(key, ratio, side, waived=f"no limit above {waiver:,} MΩ" * (resistance > waiver))

    def _losses(self, side: str) -> Iterator[Result]:
        if (tan_delta := self.values.get(f"tan_delta_{side}")) is not None:
            key = "tan_delta" if self.unit.kind == "oil" else "tan_delta_dry"
            yield self.judge(key, tan_delta / TAN_DELTA_PER_10K**self.warmth, side)
        if (leakage := self.values.get(f"leakage_current_{side}")) is not None:
            key = "leakage_current_20" if self.values.get(f"leakage_voltage_{side}", 40) <= 20 else "leakage_current_40"
            yield self.judge(key, leakage / RESISTANCE_PER_10K**self.warmth, side, "leakage")
