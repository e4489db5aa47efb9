"""The few figures that sum up a unit's readings: its hottest point, its load and the last day's trend."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from diagnostics.channels import CHANNELS
from diagnostics.load import present_load
from diagnostics.series import DAY
from fleet.assets.limits import HEATED, limited_as
from fleet.assets.models import Sensor, Transformer
from fleet.findings.models import Finding
from fleet.telemetry.channels import channel_names
from fleet.telemetry.reading import Trace, Value, latest_values
from fleet.telemetry.store import MEASURED
from fleet.telemetry.thinning import thin

SPARK_WIDTH, SPARK_HEIGHT = 96, 22
SMALLEST_RANGE = 10  # K; without it, noise would look like a swing


@dataclass
class KeyFigures:
    time: int | None = None
    channel: str = ""  # the hottest one whose sensor is trusted
    temperature: Value | None = None
    load: Value | None = None  # per cent
    sparkline: str = ""  # an SVG path


def key_figures(transformers: Collection[Transformer]) -> dict[int, KeyFigures]:
    latest = latest_values(transformer.id for transformer in transformers)
    hottest, found = hottest_of(latest), {}
    for transformer in transformers:
        values, channel = latest.get(transformer.id, {}), hottest.get(transformer.id, "")
        newest = max((value.time for value in values.values()), default=None)
        found[transformer.id] = KeyFigures(newest, channel, values.get(channel), load_of(transformer, values))
    _draw_sparklines(found)
    return found


def hottest_of(latest: Mapping[int, Mapping[str, Value]]) -> dict[int, str]:
    """Each unit's hottest channel whose sensor is trusted."""
    faults = Finding.objects.filter(transformer__in=latest, kind="sensor", cleared=None)
    faulty = set(faults.values_list("transformer_id", "channel"))
    own = Sensor.objects.filter(transformer__in=latest).exclude(channel__in=CHANNELS).exclude(unit="")
    units = {(key, name): unit for key, name, unit in own.values_list("transformer_id", "channel", "unit")}
    found, standard = {}, cache(limited_as)
    for key, values in latest.items():
        temperatures = [name for name in values if standard(name, units.get((key, name), "")) in HEATED]
        if trusted := [name for name in temperatures if (key, name) not in faulty]:
            recent = max(values[name].time for name in trusted) - DAY
            found[key] = max(trusted, key=lambda name: (values[name].time > recent, values[name].value))
    return found


def load_of(transformer: Transformer, values: Mapping[str, Value]) -> Value | None:
    load = present_load(transformer.as_unit(), values)
    return load and Value(load[0], 100 * load[1])


def _draw_sparklines(found: dict[int, KeyFigures]) -> None:
    spans = {unit: (g.temperature.time - DAY, g.temperature.time + 1) for unit, g in found.items() if g.temperature}
    ids = {name: key for key, name in channel_names().items()}
    for unit, points in MEASURED.read(spans, {ids[found[unit].channel] for unit in spans}).by_unit():
        points = points[points.channel == ids[found[unit].channel]]
        if len(points):
            times, values = thin(Trace(points.time, points.value), DAY // 32)
            low, high = np.nanmin(values), np.nanmax(values)
            x = (times - spans[unit][0]) / DAY * SPARK_WIDTH
            y = SPARK_HEIGHT * (0.5 - (values - (low + high) / 2) / max(high - low, SMALLEST_RANGE))
            steps = " ".join("M" if b != b else f"{a:.1f},{b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True))
            found[unit].sparkline = f"M {steps}"
