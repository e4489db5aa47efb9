"""A unit's hot spot, ageing and load headroom as they stand now, for its page and for the API."""

from dataclasses import dataclass, field
from datetime import datetime

import msgspec
from django.utils import timezone

from diagnostics.series import to_datetime, to_micros
from diagnostics.thermal.headroom import STALE, Allowance, headroom
from diagnostics.thermal.iec import NORMAL_LIFE_HOURS, ageing_rate
from diagnostics.thermal.model import ThermalState, assumptions
from diagnostics.thermal.ratings import limits
from fleet.analysis.models import Progress
from fleet.assets.models import Transformer


@dataclass(frozen=True)
class Offer:
    allowance: Allowance
    extra: float  # per unit, over the present load; negative when load must be shed
    mva: float | None
    amperes: float | None


@dataclass(frozen=True)
class Loading:
    transformer: str
    hot_spot_limit: float
    withheld: list[str]
    time: datetime | None = None
    stale: bool = False
    load: float | None = None
    hot_spot: float | None = None
    ageing_rate: float | None = None
    since: datetime | None = None
    life_used_hours: float | None = None
    hours_covered: float | None = None
    headroom: list[Offer] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)

    @property
    def must_shed(self) -> bool:
        return bool(self.headroom) and self.headroom[0].extra < 0

    @property
    def life_used_percent(self) -> float | None:
        return None if self.life_used_hours is None else 100 * self.life_used_hours / NORMAL_LIFE_HOURS


def loading_of(transformer: Transformer) -> Loading:
    unit, now = transformer.as_unit(), to_micros(timezone.now())
    stored = Progress.objects.filter(transformer=transformer).values_list("status__thermal", flat=True).first()
    if not stored:
        return Loading(transformer.code, limits(unit).hot_spot, ["No load or temperature has been analysed yet"])
    state = msgspec.convert(stored, ThermalState, str_keys=True)
    # Findings rather than alerts: shelving or acknowledging an alert does not mend the unit.
    open_alerts = transformer.findings.filter(cleared=None).exclude(severity="info").values_list("kind", flat=True)
    room, load = headroom(unit, state, now, set(open_alerts)), state.reading("load")
    return Loading(
        transformer=transformer.code,
        hot_spot_limit=limits(unit).hot_spot,
        withheld=room.withheld,
        time=to_datetime(state.time),
        stale=now - state.time > STALE,
        load=load,
        hot_spot=state.hot_spot,
        ageing_rate=float(ageing_rate(unit, state.hot_spot)),
        since=to_datetime(state.since),
        life_used_hours=state.life_used_hours,
        hours_covered=state.hours_covered,
        headroom=[_offer(transformer, allowance, load or 0) for allowance in room.allowances],
        assumed=assumptions(unit, state),
    )


def _offer(transformer: Transformer, allowance: Allowance, present: float) -> Offer:
    mva, amperes = (rating and rating * allowance.load for rating in (transformer.rated_mva, transformer.rated_current))
    return Offer(allowance, allowance.load - present, mva, amperes)
