"""Gathers all that a forecast needs of some units, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from django.utils import timezone

from diagnostics.channels import CHANNELS
from diagnostics.condition.assessment import Condition
from diagnostics.condition.loading import bound_by
from diagnostics.load import rated_values
from diagnostics.series import HOUR, to_micros
from diagnostics.thermal.bounds import LEVELS, Bound, Quantity
from diagnostics.thermal.fitted.fitting import WINDOW
from diagnostics.thermal.fitted.history import WINDING_LOADS
from diagnostics.thermal.forecast import Knowledge
from diagnostics.thermal.model import ThermalState
from diagnostics.thermal.present import Present, present
from diagnostics.unit import Unit
from fleet.analysis.models import Progress
from fleet.analysis.own_sensors import with_own_sensors
from fleet.assets.limits import WINDINGS, heated_as
from fleet.assets.models import Limit, Sensor, Transformer
from fleet.findings.condition import conditions_of
from fleet.loading.fits import KEPT, Basis, Learned, learned_of
from fleet.loading.readings import Stretch, doubted_spans, histories

RECENT = 25 * HOUR


@dataclass(frozen=True)
class Subject:
    transformer: Transformer
    unit: Unit
    condition: Condition
    state: ThermalState | None
    now: Present | None
    learned: Learned
    unbound: Knowledge  # without its condition

    @property
    def known(self) -> Knowledge:
        return bound_by(self.condition, self.unbound, self.now.load if self.now else None)


def subject_of(transformer: Transformer) -> Subject:
    return subjects_of([transformer])[0]


def subjects_of(transformers: Sequence[Transformer], fit_afresh: bool = False) -> list[Subject]:
    time, ids = to_micros(timezone.now()), [one.id for one in transformers]
    sensors: dict[int, dict[str, str]] = defaultdict(dict)
    for sensor in Sensor.objects.filter(transformer__in=ids).exclude(channel__in=CHANNELS):
        sensors[sensor.transformer_id][sensor.channel] = sensor.unit
    units = {one.id: with_own_sensors(one.as_unit(), sensors[one.id].items()) for one in transformers}
    bounds: dict[int, list[Bound]] = defaultdict(list)
    for limit in Limit.objects.filter(transformer__in=ids):
        bounds[limit.transformer_id] += _own_bounds(units[limit.transformer_id], limit, sensors[limit.transformer_id])

    stored = Progress.objects.filter(transformer__in=ids).values_list("transformer", "status__thermal")
    states = {unit: msgspec.convert(state, ThermalState, str_keys=True) for unit, state in stored if state}
    nows = {unit: present(state, time) for unit, state in states.items()}
    spans = doubted_spans(nows, min((now.time for now in nows.values()), default=time) - WINDOW - KEPT)
    learned = learned_of({unit: Basis(units[unit], now, spans[unit]) for unit, now in nows.items()}, fit_afresh)
    # Abnormal heat stays in the recent readings, so that a unit that runs hot is forecast as hot.
    faulty = {unit: [span for span in spans[unit] if span.channel] for unit in nows}
    recent = histories(
        {unit: Stretch(units[unit], now.time - RECENT, now.time, faulty[unit]) for unit, now in nows.items()}
    )

    conditions, subjects = conditions_of(ids), []
    for one in transformers:
        own = learned.get(one.id, Learned())
        known = Knowledge(recent.get(one.id), own.model, own.week, bounds[one.id])
        subjects.append(
            Subject(one, units[one.id], conditions[one.id], states.get(one.id), nows.get(one.id), own, known)
        )
    return subjects


def _own_bounds(unit: Unit, limit: Limit, sensors: Mapping[str, str]) -> Iterator[Bound]:
    """The owner's warning level binds normal loading, and the critical one emergency loading."""
    like, rated = heated_as(limit.channel, sensors.get(limit.channel, "")), rated_values(unit)
    quantity: Quantity
    if limit.channel in WINDING_LOADS:
        quantity, what, zero, scale = "winding_load", "load", 0.0, 1.0
    elif limit.channel in rated and limit.channel != "reactive_power":
        quantity, what, zero, scale = "load", "load", 0.0, 1 / rated[limit.channel]
    elif like and like[0] in WINDINGS:
        quantity, what, zero, scale = (
            "winding" if unit.kind == "dry" else "hot_spot",
            "winding",
            like[1].zero,
            like[1].scale,
        )
    elif like and like[0] == "top_oil_temp" and unit.kind == "oil":
        quantity, what, zero, scale = "top_oil", "top-oil", like[1].zero, like[1].scale
    else:
        return
    for level, value in zip(LEVELS, (limit.warning, limit.critical), strict=True):
        if value is not None:
            yield Bound(quantity, level, max((value - zero) * scale, 0), f"own {what} limit")
