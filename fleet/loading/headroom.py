"""A unit's hot spot, ageing and load headroom as they stand now, for its page and for the API."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from django.utils import timezone

from diagnostics.condition.assessment import Condition
from diagnostics.condition.loading import permitted_headroom
from diagnostics.load import rated_current
from diagnostics.series import to_datetime, to_micros
from diagnostics.thermal.bounds import bounds_of
from diagnostics.thermal.fitted.backtest import Score
from diagnostics.thermal.headroom import HORIZONS, Allowance
from diagnostics.thermal.iec import NORMAL_LIFE_HOURS, ageing_rate
from diagnostics.thermal.model import assumptions
from diagnostics.thermal.study import Reached, Scenario, soonest, study
from diagnostics.unit import Unit
from fleet.assets.models import Transformer
from fleet.loading.subjects import subject_of


@dataclass(frozen=True)
class Offer:
    allowance: Allowance
    extra: float  # per unit, over the present load; negative when load must be shed
    mva: float | None
    amperes: float | None


@dataclass(frozen=True)
class Loading:
    transformer: str
    condition: Condition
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
    accuracy: Score | None = None
    emergency: Reached | None = None  # the first such limit at the present load, for a unit that cannot keep that load

    @property
    def doubts(self) -> list[str]:
        """The reasons for withholding load, other than the unit's restrictions."""
        restrictions = [restricted.text for restricted in self.condition.binding]
        return [reason for reason in self.withheld if reason not in restrictions]

    @property
    def must_shed(self) -> bool:
        return bool(self.headroom) and self.headroom[0].extra < 0

    @property
    def life_used_percent(self) -> float | None:
        return None if self.life_used_hours is None else 100 * self.life_used_hours / NORMAL_LIFE_HOURS


def loading_of(transformer: Transformer) -> Loading:
    subject = subject_of(transformer)
    unit, state, now, known = subject.unit, subject.state, subject.now, subject.known
    limit = min(bound.value for bound in bounds_of(unit, known.bounds) if bound.quantity == "hot_spot")
    if not (state and now):
        withheld = [*known.restrictions, *known.doubts, "No load or temperature has been analysed yet"]
        return Loading(transformer.code, subject.condition, limit, withheld)
    room = permitted_headroom(unit, state, to_micros(timezone.now()), subject.condition, subject.unbound)
    emergency = None
    if room.allowances and now.load and room.allowances[-1].load < now.load:
        steady = study(unit, now, replace(known, ceiling=None), Scenario(HORIZONS[-1] / 60, load=[now.load]))
        emergency = soonest(steady.limits, "emergency")
    return Loading(
        transformer=transformer.code,
        condition=subject.condition,
        hot_spot_limit=limit,
        withheld=room.withheld,
        time=to_datetime(now.time),
        stale=now.stale,
        load=now.load,
        hot_spot=now.hot_spot,
        ageing_rate=float(ageing_rate(unit, now.hot_spot)),
        since=to_datetime(now.ageing.since),
        life_used_hours=now.ageing.life_used_hours,
        hours_covered=now.ageing.hours_covered,
        headroom=[_offer(unit, allowance, now.load or 0) for allowance in room.allowances],
        assumed=room.assumed or assumptions(unit, state),
        accuracy=subject.learned.score,
        emergency=emergency,
    )


def _offer(unit: Unit, allowance: Allowance, present: float) -> Offer:
    mva, amperes = (rating and rating * allowance.load for rating in (unit.rated_mva, rated_current(unit)))
    return Offer(allowance, allowance.load - present, mva, amperes)
