"""A unit's present hot spot and the insulation life it has used, as `heating` follows them through its readings."""

from dataclasses import dataclass, field

from diagnostics.thermal.inputs import HOLD
from diagnostics.thermal.ratings import DRY_HOT_SPOT_FACTOR, assumed_ratings
from diagnostics.unit import Unit

# With no ambient sensor, each sum takes the less favourable of these, in °C. A warm day is the worse for a
# prediction; a cool one makes a measured temperature a larger rise.
WARM_AMBIENT = 30.0  # the hottest month's average under the standards' normal service conditions
COOL_AMBIENT = 10.0


@dataclass(frozen=True)
class ThermalState:
    """All that is needed to carry on, and to work out the headroom."""

    time: int
    since: int
    # The time and value of the last reading of each input: load, ambient, top_oil and winding.
    latest: dict[str, tuple[int, float]] = field(default_factory=dict)
    modelled: tuple[float, float, float] = (0, 0, 0)  # the loading guide's states, from load and ambient alone
    top_oil: float = 0  # measured where possible; for a dry type, the air
    hot_spot: float = 0
    life_used_hours: float = 0
    hours_covered: float = 0
    recovered_at: int | None = None  # when an input was last an estimate

    def reading(self, name: str) -> float | None:
        """An input's value as of `time`, or None if the model had to do without it."""
        if name in self.latest and self.time - self.latest[name][0] <= HOLD:
            return self.latest[name][1]
        return None


def assumptions(unit: Unit, state: ThermalState) -> list[str]:
    """Every input that was assumed rather than measured or read from the nameplate, in words."""
    load, ambient, top_oil, winding = (state.reading(name) for name in ("load", "ambient", "top_oil", "winding"))
    missing = [
        (ambient is None, f"Ambient is {COOL_AMBIENT:g} or {WARM_AMBIENT:g} °C, whichever is worse"),
        (load is None and top_oil is not None, "The load is what the top-oil rise implies"),
        (top_oil is None and winding is None, "Temperatures follow from the load, since none is measured"),
        (unit.kind == "dry" and winding is not None, f"The hot-spot rise is {DRY_HOT_SPOT_FACTOR} times that measured"),
        (unit.kind == "oil" and not unit.upgraded_paper, "The paper is not thermally upgraded"),
    ]
    return [words for applies, words in missing if applies] + assumed_ratings(unit)
