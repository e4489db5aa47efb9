"""Where the analysis of one unit stands, for its page. Plain values: `msgspec.to_builtins` makes JSON of them."""

from dataclasses import dataclass, field

from diagnostics.thermal.model import ThermalState


@dataclass(frozen=True)
class Profile:
    """A unit's baseline in brief, by which its sisters can be judged."""

    source: str  # "load" (per unit), "current" (A) or "power" (MVA)
    peak_load: float  # the highest lasting load it was learned on
    rises: dict[str, list[float]]  # by channel: the steady rise as a polynomial in load, highest power first
    code: str = ""  # the unit's own


@dataclass(frozen=True)
class Status:
    time: int
    learning: bool = True
    learned_from: int | None = None
    learned_until: int | None = None
    baseline: str = ""  # one sentence
    distrusted: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)  # sentences: what the fitted channels allow
    blind_spots: list[str] = field(default_factory=list)  # and what they do not
    last_overload: int | None = None
    last_in_service: int | None = None  # the newest row with `energised`, or load or current above noise
    thermal: ThermalState | None = None
    profile: Profile | None = None
