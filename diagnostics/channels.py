"""The standard channels: their names, units and meaning."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Channel:
    label: str
    unit: str
    group: Literal["temperature", "current", "voltage", "load", "power", "gas", "tap", "state", "other"]


CHANNELS = {
    "winding_temp": Channel("Winding", "°C", "temperature"),
    **{f"winding_temp_{phase}": Channel(f"Winding {phase.upper()}", "°C", "temperature") for phase in "abc"},
    "top_oil_temp": Channel("Top oil", "°C", "temperature"),
    "tap_changer_temp": Channel("Tap changer", "°C", "temperature"),
    "ambient_temp": Channel("Ambient", "°C", "temperature"),
    **{f"current_{phase}": Channel(f"Current {phase.upper()}", "A", "current") for phase in "abc"},
    **{f"voltage_{phase}": Channel(f"Voltage {phase.upper()}", "V", "voltage") for phase in "abc"},
    "load": Channel("Load", "p.u.", "load"),
    "active_power": Channel("Active power", "MW", "power"),
    "reactive_power": Channel("Reactive power", "MVAr", "power"),
    "apparent_power": Channel("Apparent power", "MVA", "power"),
    "h2": Channel("Hydrogen", "ppm", "gas"),
    "ch4": Channel("Methane", "ppm", "gas"),
    "c2h6": Channel("Ethane", "ppm", "gas"),
    "c2h4": Channel("Ethylene", "ppm", "gas"),
    "c2h2": Channel("Acetylene", "ppm", "gas"),
    "co": Channel("Carbon monoxide", "ppm", "gas"),
    "co2": Channel("Carbon dioxide", "ppm", "gas"),
    "o2": Channel("Oxygen", "ppm", "gas"),
    "n2": Channel("Nitrogen", "ppm", "gas"),
    "water": Channel("Water", "ppm", "gas"),
    "tap_position": Channel("Tap position", "", "tap"),
    "energised": Channel("Energised", "", "state"),
    "fans_on": Channel("Fans on", "", "state"),
    "buchholz_alarm": Channel("Buchholz alarm", "", "state"),
    "buchholz_trip": Channel("Buchholz trip", "", "state"),
    "pressure_relief_trip": Channel("Pressure-relief trip", "", "state"),
    "differential_trip": Channel("Differential trip", "", "state"),
}


def describe(name: str) -> Channel:
    """A standard channel's description, or a plain one for a channel that a user added."""
    return CHANNELS.get(name) or Channel(name, "", "other")
