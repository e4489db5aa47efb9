"""The order of the fleet page. It handles every unit, so it works on plain ids."""

from collections.abc import Callable, Mapping
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import QuerySet

from diagnostics.condition.assessment import ALERTING, Status
from fleet.alerts.models import Alert
from fleet.assets.models import Transformer
from fleet.assets.search import natural
from fleet.dashboard.fleet.key_figures import hottest_of, load_of
from fleet.findings.condition import forbidden_units
from fleet.telemetry.reading import latest_values

Units = QuerySet[Transformer]

UNANSWERED = "unanswered"  # nothing stands, but an alert that is over has yet to be acknowledged
PARTS = ("critical", "warning", UNANSWERED, "info", "unknown", "normal")


def _codes(units: Units) -> dict[int, str]:
    found = units.aggregate(ids=ArrayAgg("id", default=[]), codes=ArrayAgg("code", default=[]))
    return dict(zip(found["ids"], map(natural, found["codes"]), strict=True))


def _substations(units: Units) -> dict[int, str]:
    return {unit: natural(name) for unit, name in _column("substation__name")(units).items()}


def _column(name: str) -> Callable[[Units], dict[int, Any]]:
    return lambda units: dict(units.filter(**{f"{name}__isnull": False}).order_by().values_list("id", name))


def _temperatures(units: Units) -> dict[int, float]:
    latest = latest_values(units.order_by().values_list("id", flat=True))
    return {unit: latest[unit][channel].value for unit, channel in hottest_of(latest).items()}


def _loads(units: Units) -> dict[int, float]:
    transformers = units.order_by().in_bulk()
    loads = {unit: load_of(transformers[unit], values) for unit, values in latest_values(transformers).items()}
    return {unit: load.value for unit, load in loads.items() if load}


# By name: its label, each unit's value, and whether the highest comes first. A minus before the name reverses it.
SORTS: dict[str, tuple[str, Callable[[Units], Mapping[int, Any]], bool]] = {
    "code": ("Code", _codes, False),
    "substation": ("Substation", _substations, False),
    "hottest": ("Hottest", _temperatures, True),
    "load": ("Load", _loads, True),
    "health": ("Health", _column("health__score"), True),
    "reading": ("Last reading", _column("latest__time"), False),
}


def in_order(
    units: Units, statuses: Mapping[int, Status], sort: str, grouped: bool
) -> tuple[list[int], dict[int, str]]:
    """The ids of those that have a status, and the part of the page that each belongs in. Simulated ones come last."""
    codes = _codes(units)
    ids = sorted(codes.keys() & statuses.keys(), key=codes.__getitem__)
    parts = {unit: status.level for unit, status in statuses.items()}
    waiting = parts.keys() & Alert.objects.waiting().values_list("transformer", flat=True)
    parts |= {unit: UNANSWERED for unit in waiting if parts[unit] not in ALERTING}
    if sort:
        _, values_of, highest_first = SORTS[sort.removeprefix("-")]
        ids = _by(ids, values_of(units), reverse=highest_first != sort.startswith("-"))
    else:  # each sort is stable, so the last one counts most
        for first in (set(forbidden_units().values_list("id", flat=True)), waiting):
            ids.sort(key=first.__contains__, reverse=True)
        ranks = {part: place for place, part in enumerate(PARTS)}
        ids.sort(key=lambda unit: ranks[parts[unit]])
    if grouped:
        ids = _by(ids, _substations(units))
    ids.sort(key=set(units.filter(simulated=True).order_by().values_list("id", flat=True)).__contains__)
    return ids, parts


def _by(ids: list[int], values: Mapping[int, Any], reverse: bool = False) -> list[int]:
    """Those with no value come last."""
    known = sorted(filter(values.__contains__, ids), key=values.__getitem__, reverse=reverse)
    return known + [unit for unit in ids if unit not in values]
