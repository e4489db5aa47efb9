"""The simulated fleet, and what goes wrong in it. Times here count from the moment the demo began."""

from dataclasses import dataclass, field, replace

from diagnostics.series import DAY, HOUR, MINUTE, SECOND
from diagnostics.simulation.gassing import GassingFault
from diagnostics.simulation.sensor_faults import SensorFault
from diagnostics.simulation.thermal import Fault
from diagnostics.simulation.thermal_design import WINDINGS, Design, random_design

HISTORY = 90 * DAY
SUBSTATIONS = ["Ash Ridge", "Canal Basin", "East Quarry", "Harbour", "Mill Lane", "North Moor", "Orchard", "West Ferry"]
UNITS_EACH = 5


@dataclass(frozen=True)
class CaseStory:
    kind: str  # of the alert that it follows up
    work_order: str
    comment: str
    outcome: str = ""  # it stays open without one


@dataclass(frozen=True)
class Story:
    thermal: tuple[Fault, ...] = ()
    sensor: tuple[SensorFault, ...] = ()
    gassing: tuple[GassingFault, ...] = ()
    recordings: tuple[tuple[int, str], ...] = ()  # when, and the class that is simulated
    last_test: dict[str, float] = field(default_factory=dict)  # results that depart from a healthy unit's
    unsampled_for: int = 0
    case: CaseStory | None = None


STORIES = {
    3: Story(thermal=(Fault("cooling", onset=-30 * HOUR, size=30, ramp=HOUR),)),
    7: Story(gassing=(GassingFault("D2", start=30 * SECOND, ppm_per_day=20, step_ppm=90),)),
    10: Story(sensor=(SensorFault("dropout", "winding_temp_b", 20 * SECOND, 10 * HOUR),)),
    12: Story(recordings=((-41 * DAY, "inrush"), (-17 * DAY, "AB"), (45 * SECOND, "BG"))),
    17: Story(last_test={"water": 41, "tan_delta_hv": 2.4, "absorption_ratio": 1.12, "leakage_current_hv": 160}),
    21: Story(
        gassing=(GassingFault("T3", start=-30 * DAY, ppm_per_day=6),),
        case=CaseStory("gas", "WO-4471", "The laboratory collects a sample tomorrow."),
    ),
    23: Story(unsampled_for=1000 * DAY),
    25: Story(sensor=(SensorFault("drift", "winding_temp_a", -14 * HOUR, 30 * HOUR, size=-0.8),)),
    30: Story(
        sensor=(SensorFault("stuck", "winding_temp_c", -12 * DAY, -10 * DAY),),
        case=CaseStory("sensor", "WO-4398", "Its transmitter had frozen, and was replaced.", "sensor"),
    ),
    34: Story(recordings=((-6 * DAY - 37 * MINUTE, "inrush"),)),
}
# Parallel pairs of like units, with each one's peak load in p.u. In any season, neither of the first pair could
# carry both loads through the day's peak for an hour.
PAIRS = {(31, 32): 0.9, (36, 37): 0.45}
PAIRED = random_design(7_001_958, "oil")  # 40 MVA with fans, and rises near the most that the standard allows


@dataclass(frozen=True)
class DemoUnit:
    code: str
    name: str
    substation: str
    design: Design
    has_gas_monitor: bool
    story: Story
    on_modbus: bool  # its live temperatures and load are polled from a simulated monitor
    parallel_group: str = ""


def _unit(number: int) -> DemoUnit:
    site, place = divmod(number - 1, UNITS_EACH)
    dry = place == UNITS_EACH - 1
    story = STORIES.get(number, Story())
    design = random_design(7_000_000 + number, "dry" if dry else "oil")  # seeds that no model was trained on
    if pair := next((pair for pair in PAIRS if number in pair), None):
        design = replace(PAIRED, seed=design.seed, peak_load=PAIRS[pair])
    temperatures = WINDINGS if dry else ("top_oil_temp", "winding_temp")
    design = replace(
        design,
        channels=(*temperatures, "ambient_temp", "load"),
        profile="industrial" if dry else "daily",
        peak_load=0.95 if story.thermal else design.peak_load,
        outages_per_year=0,
        resolution=0.1,
    )
    return DemoUnit(
        code=f"SIM-{number:02}",
        name=f"{SUBSTATIONS[site]} {'auxiliary' if dry else f'T{place + 1}'}",
        substation=f"{SUBSTATIONS[site]} (simulated)",
        design=design,
        has_gas_monitor=not dry and place < 2,
        story=story,
        on_modbus=site == len(SUBSTATIONS) - 1 and place >= 2,  # those without a gas monitor
        parallel_group="A" if pair else "",
    )


FLEET = [_unit(number) for number in range(1, len(SUBSTATIONS) * UNITS_EACH + 1)]
