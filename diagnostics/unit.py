"""What the methods know about a transformer. Only `kind` is required; None means not known."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class OwnSensor(NamedTuple):
    """A channel of the user's own, whose reading less `zero`, times `scale`, is in °C."""

    channel: str
    scale: float = 1.0
    zero: float = 0.0


@dataclass(frozen=True)
class Unit:
    kind: Literal["oil", "dry"]
    cooling: str = ""  # IEC 60076-2 or -11 code: ONAN, ONAF, OFAF, ODAF, AN, AF...
    rated_mva: float | None = None
    rated_current: float | None = None  # A, on the side where current_a|b|c are measured; see `load.rated_current`
    voltage_kv: float | None = None  # of the highest winding
    low_voltage_kv: float | None = None
    measured_winding: Literal["", "hv", "lv", "other"] = ""  # where current_a|b|c are measured; empty if not said
    year_built: int | None = None
    fluid: Literal["mineral", "natural_ester", "sunflower_ester", "synthetic_ester", "ester", "silicone"] = "mineral"
    sealed: bool = False
    tap_changer_shares_oil: bool = False
    upgraded_paper: bool = False
    insulation_temp: int | None = None  # °C, a dry type's insulation system: 155 for IEC class F
    top_oil_rise: float | None = None  # K at rated load, from the heat run
    hot_spot_rise: float | None = None  # K over top oil at rated load (over ambient for a dry type)
    loss_ratio: float | None = None  # load loss over no-load loss
    bushing_rating: float | None = None  # per unit of rated current
    tap_changer_rating: float | None = None  # per unit of rated current
    learn_from: int | None = None  # baselines start afresh at this time, after a repair or a sensor change
    learn_until: int | None = None  # baselines are fitted on data before this time, instead of deciding for themselves
    # Channels of the user's own that measure a winding or the top oil, such as `lv_winding_temp`.
    own_windings: tuple[OwnSensor, ...] = ()
    own_top_oils: tuple[OwnSensor, ...] = ()
    ambient_from: tuple[str, ...] = ()  # codes of the units whose ambient makes the series' `site_ambient`
