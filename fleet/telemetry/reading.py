"""Reading values back, by channel name."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from diagnostics.series import DAWN, DOOM, Floats, Series, Times
from fleet.changes.sql import fetch
from fleet.formats.records import to_series
from fleet.telemetry import points as pts
from fleet.telemetry.channels import channel_names
from fleet.telemetry.store import MEASURED, Store

WINDOW = 200_000  # values that a long job holds at once


class Trace(NamedTuple):
    times: Times
    values: Floats


class Value(NamedTuple):
    time: int
    value: float


def read_series(
    spans: Mapping[int, tuple[int, int]], channels: Collection[str] | None = None, store: Store = MEASURED
) -> dict[int, Series]:
    """Each unit's values from its start up to its stop, on one time axis."""
    names = channel_names()
    found = {
        unit: to_series(points.time, points.channel, points.value, names)
        for unit, points in store.read(spans, _ids(names, channels)).by_unit()
    }
    return {unit: found.get(unit) or Series(np.empty(0, np.int64), {}) for unit in spans}


def read_traces(
    unit: int, start: int = DAWN, stop: int = DOOM, channels: Collection[str] | None = None, store: Store = MEASURED
) -> dict[str, Trace]:
    """Each channel on its own time axis. Channels with no value in the span are left out."""
    names = channel_names()
    points = store.read({unit: (start, stop)}, _ids(names, channels))
    return {names[channel]: Trace(part.time, part.value) for _, channel, part in points.by_sensor()}


def latest_values(units: Iterable[int]) -> dict[int, dict[str, Value]]:
    """Each unit's newest measured value on each channel. Units with none are left out."""
    names = channel_names()
    rows = fetch("SELECT points FROM telemetry_latest WHERE transformer_id = ANY(%b::int[])", list(units))
    latest: dict[int, dict[str, Value]] = {}
    for unit, channel, time, value, _ in pts.from_bytes(points for (points,) in rows).rows():
        latest.setdefault(unit, {})[names[channel]] = Value(time, value)
    return latest


def stored_span(unit: int) -> tuple[int, int] | None:
    """The times of a unit's first and last measured value."""
    [(first, last)] = fetch(
        f"""SELECT least(
            (SELECT min(first) FROM {MEASURED.arrivals} WHERE transformer_id = unit),
            (SELECT first FROM {MEASURED.days} WHERE transformer_id = unit ORDER BY day, first LIMIT 1)
        ), (SELECT time FROM telemetry_latest WHERE transformer_id = unit) FROM (SELECT %s::int AS unit) asked""",
        unit,
    )
    return None if first is None or last is None else (first, last)


def windows(unit: int, start: int, stop: int, scale: float = 1) -> Iterator[tuple[int, int]]:
    """Splits a span into parts that each hold a bounded number of the unit's measured values."""
    while start < stop:
        end = min(stop, MEASURED.window_end(unit, start, math.ceil(scale * WINDOW)))
        yield start, end
        start = end


def _ids(names: Mapping[int, str], channels: Collection[str] | None) -> list[int] | None:
    return None if channels is None else [key for key, name in names.items() if name in channels]
