"""Which channels share an axis in the figure of a unit's readings."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from diagnostics.channels import CHANNELS, describe
from fleet.assets.models import Sensor


@dataclass(frozen=True)
class Row:
    title: str
    unit: str
    height: int = 110  # pixels
    main: bool = False  # shown without being asked for
    from_zero: bool = True
    stepped: bool = False
    labels: dict[str, str] = field(default_factory=dict)  # by channel


TEMPERATURE = Row("Temperature", "°C", 270, main=True, from_zero=False)
LOAD = Row("Load", "p.u.", main=True)
POWER = Row("Power", "", main=True)  # in whichever of MW, MVAr and MVA the unit has
CURRENT = Row("Current", "A", main=True)
FAULT_GASES = Row("Fault gases", "ppm", 170, main=True)
ACETYLENE = Row("Arcing gas", "ppm", 80, main=True)  # a few ppm matter, and would vanish beside the others
CARBON_OXIDES = Row("Carbon oxides", "ppm")
AIR = Row("Air in oil", "ppm")
MOISTURE = Row("Moisture", "ppm")
VOLTAGE = Row("Voltage", "V", from_zero=False)
TAP = Row("Tap changer", "", stepped=True)
STATES = Row("States", "", 70, stepped=True)

ORDER = [TEMPERATURE, LOAD, POWER, CURRENT, FAULT_GASES, ACETYLENE, CARBON_OXIDES, AIR, MOISTURE, VOLTAGE, TAP, STATES]
BY_CHANNEL = {"c2h2": ACETYLENE, "co": CARBON_OXIDES, "co2": CARBON_OXIDES, "o2": AIR, "n2": AIR, "water": MOISTURE}
BY_GROUP = {
    "temperature": TEMPERATURE,
    "load": LOAD,
    "power": POWER,
    "current": CURRENT,
    "gas": FAULT_GASES,
    "voltage": VOLTAGE,
    "tap": TAP,
    "state": STATES,
}


def rows_for(sensors: Iterable[Sensor]) -> list[Row]:
    fitted = {sensor.channel: sensor for sensor in sensors}
    labels: dict[str, dict[str, str]] = {row.title: {} for row in ORDER}
    for channel in (name for name in CHANNELS if name in fitted):
        row = BY_CHANNEL.get(channel) or BY_GROUP[describe(channel).group]
        labels[row.title][channel] = str(fitted[channel])
    others = [
        Row("Other", sensor.unit, from_zero=False, labels={channel: str(sensor)})
        for channel, sensor in fitted.items()
        if channel not in CHANNELS
    ]
    units = {POWER.title: ", ".join(describe(channel).unit for channel in labels[POWER.title])}
    shown = (row for row in ORDER if labels[row.title])
    return [replace(row, unit=units.get(row.title, row.unit), labels=labels[row.title]) for row in shown] + others
