"""If any one unit of a parallel group trips, now or at the coming peak, how long can the others carry its load?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from diagnostics.load import NOISE
from diagnostics.series import MINUTE, Floats
from diagnostics.thermal.bounds import binding
from diagnostics.thermal.fitted.habits import load_at
from diagnostics.thermal.forecast import Forecaster, Knowledge, grid
from diagnostics.thermal.present import Present
from diagnostics.thermal.study import reached, shedding, soonest
from diagnostics.unit import Unit

HORIZON = 1440  # minutes: how far ahead the peak is sought, and for how long the load is then followed
BEFORE_THE_PEAK = np.array([0, 60, 150])  # minutes. A trip while the load still rises can be the worse.
IN_SERVICE = 0.1  # p.u. Beside a unit with this load, one with none cannot be in parallel.
AFTER = grid(HORIZON)
DAY_AHEAD = np.arange(0, HORIZON + 1, 15.0)
UNTIL_THE_TRIP = np.linspace(0, 1, len(DAY_AHEAD) // 2)


class Member(NamedTuple):
    code: str
    unit: Unit
    now: Present | None
    known: Knowledge
    impedance: float | None = None  # %


@dataclass(frozen=True)
class Answer:
    """For one trip, how the unit that reaches an emergency limit first would fare. No minutes means over a day."""

    tripped: str
    time: int  # of the trip
    carrier: str = ""  # empty if no other unit is in service
    load: float = 0  # p.u. of the carrier, at its highest in the day after
    minutes: float | None = 0
    minutes_cautious: float | None = 0
    limited_by: str = ""
    shed: float | None = None  # MVA from the whole group, to keep every emergency limit
    restricted: list[str] = field(default_factory=list)  # what forbids the others to take the load at all

    @property
    def lasts(self) -> float:
        """Minutes by the cautious forecast, whatever forbids it."""
        return np.inf if self.minutes_cautious is None else self.minutes_cautious

    @property
    def permitted(self) -> float:
        return 0 if self.restricted else self.lasts


@dataclass(frozen=True)
class Outlook:
    now: list[Answer] = field(default_factory=list)  # one for each unit in service
    peak: list[Answer] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # why there is no answer
    doubts: list[str] = field(default_factory=list)  # why an answer may not hold
    as_it_is: Answer | None = None  # while a unit is out: how the others fare with no further trip

    @property
    def by_trip(self) -> list[tuple[Answer, Answer]]:
        return list(zip(self.now, self.peak, strict=True))

    @property
    def worst(self) -> list[Answer]:
        """The worst trip now, and the worst at the peak."""
        return [_worst(answers) for answers in (self.now, self.peak) if answers]

    @property
    def shortest(self) -> Answer | None:
        """By heat and ratings alone, among trips that leave a unit to carry the load."""
        return min((one for one in (*self.now, *self.peak) if one.carrier), key=lambda one: one.lasts, default=None)


def outlook(members: Sequence[Member], time: int, shed_within: float = HORIZON) -> Outlook:
    """Load divides among the others as rating over impedance, or as rating alone where an impedance is not known.

    What to shed is worked out only where a limit comes within `shed_within` minutes.
    """
    everyone = members
    members = [one for one in members if _is_read(one) or not (one.known.ceiling and one.known.ceiling.value == 0)]
    unknown = [f"The load of {one.code} is not known now" for one in members if not _is_read(one)]
    unknown += [f"The rating of {one.code} in MVA is not known" for one in members if not one.unit.rated_mva]
    if unknown or not members:
        return Outlook(unknown=unknown or ["No unit is in service"])
    forecasters = {one.code: Forecaster(one.unit, one.now, one.known) for one in members if one.now}
    if any(one.load > IN_SERVICE for one in forecasters.values()):
        forecasters = {code: one for code, one in forecasters.items() if one.load > NOISE["load"]}
    impedances = [one.impedance or 0 for one in members if one.code in forecasters]
    ratings = np.array([one.unit.rated_mva for one in forecasters.values()], float)
    weights = ratings / impedances if all(impedances) else ratings

    out = [one for one in everyone if one.code not in forecasters]

    def coming(minutes: Floats) -> Floats:
        """Each unit's load. They already carry that of any unit that is out, and will carry its rise too."""
        rise = sum((_usual_rise(one, time, minutes) for one in out), np.zeros(minutes.shape))
        own = np.array([one.usual_load(minutes) for one in forecasters.values()])
        return own + np.multiply.outer(weights / weights.sum() / ratings, rise)

    total = ratings @ coming(DAY_AHEAD)
    trips = np.append(0, np.maximum(DAY_AHEAD[total.argmax()] - BEFORE_THE_PEAK, 0))
    minutes = np.hstack([np.outer(trips, UNTIL_THE_TRIP), trips[:, None] + AFTER])
    loads = coming(minutes)
    is_after = np.arange(minutes.shape[1]) >= len(UNTIL_THE_TRIP)

    now: list[Answer] = []
    peak: list[Answer] = []
    for lost, tripped in enumerate(forecasters):
        answers = []
        for index, (code, carrier) in enumerate(forecasters.items()):
            if index != lost:
                share = weights[index] / (weights.sum() - weights[lost])
                load = loads[index] + is_after * share * loads[lost] * ratings[lost] / ratings[index]
                mva = float(ratings[index] / share)
                answers.append(_carried(Answer(tripped, time, code), carrier, minutes, load, mva, shed_within))
        for when, found in enumerate((now, peak)):
            tried = [each[when] for each in answers] or [Answer(tripped, time)]
            found.append(_together(tried, _restricted(forecasters, tripped)))
    doubts = [f"{one.code}: {why}" for one in members if one.now for why in (*one.known.doubts, *one.now.doubts)]
    names, wholes = ", ".join(one.code for one in out), ratings * weights.sum() / weights
    left = [
        _carried(Answer(names, time, code), carrier, minutes, load, float(mva), shed_within)[0]
        for (code, carrier), load, mva in zip(forecasters.items(), loads, wholes, strict=True)
        if out
    ]
    if not left:
        return Outlook(now, peak, doubts=doubts)
    return Outlook(now, peak, doubts=doubts, as_it_is=_together(left, _restricted(forecasters)))


def _usual_rise(member: Member, time: int, minutes: Floats) -> Floats:
    """In MVA, by which its usual load so many minutes after `time` is over that at `time`."""
    if not (week := member.known.week):
        return np.zeros(minutes.shape)
    rise = load_at(week, time + minutes * MINUTE) - load_at(week, np.array(time))
    return np.maximum(rise, 0) * (member.unit.rated_mva or 0)


def _restricted(forecasters: Mapping[str, Forecaster], tripped: str = "") -> list[str]:
    others = {code: one.known for code, one in forecasters.items() if code != tripped}
    return [f"{code}: {reason}" for code, known in others.items() for reason in known.restrictions]


def _together(answers: Sequence[Answer], restricted: list[str]) -> Answer:
    """The worst of the carriers' answers to one trip, with the most that any of them needs shed."""
    shed = max((one.shed for one in answers if one.shed), default=None)
    return replace(_worst(answers), shed=shed, restricted=restricted)


def _is_read(member: Member) -> bool:
    return bool(member.now and not member.now.stale and member.now.load is not None)


def _worst(answers: Sequence[Answer]) -> Answer:
    return min(answers, key=lambda one: (one.permitted, one.lasts, -round(one.load, 2)))


def _carried(
    trip: Answer, carrier: Forecaster, minutes: Floats, load: Floats, mva: float, shed_within: float
) -> tuple[Answer, Answer]:
    """For the first row of `minutes`, and the worst of the rest. The group sheds `mva` to take 1 p.u. off this unit."""
    course, first = carrier.run(minutes, load), len(UNTIL_THE_TRIP)
    bounds = binding(carrier.bounds, "emergency")
    limits = [reached(bounds, course, row, first) for row in range(len(minutes))]

    def timed(row: int) -> Answer:
        limit = soonest(limits[row], "emergency")
        return replace(
            trip,
            time=trip.time + round(minutes[row, first]) * MINUTE,
            load=float(load[row, first:].max()),
            minutes=limit.minutes if limit else None,
            minutes_cautious=limit.minutes_cautious if limit else None,
            limited_by=limit.bound.name if limit else "",
        )

    def with_shed(row: int) -> Answer:
        if answers[row].lasts >= shed_within:
            return answers[row]
        shed = shedding(carrier, limits[row], "emergency", minutes[row], load[row], since=float(minutes[row, first]))
        return replace(answers[row], shed=shed.amount * mva if shed else None)

    answers = [timed(row) for row in range(len(minutes))]
    return with_shed(0), with_shed(answers.index(_worst(answers[1:]), 1))
