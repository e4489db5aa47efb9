"""What a transformer's nameplate says about the currents in its records."""

import re
from dataclasses import dataclass

_WINDING = re.compile(r"(yn|zn|y|d|z|a)(\d{0,2})")


@dataclass(frozen=True)
class Nameplate:
    """Any of it may be missing."""

    rated_mva: float | None = None
    voltage_kv: float | None = None  # of the highest winding
    low_voltage_kv: float | None = None
    vector_group: str = ""
    impedance: float | None = None  # short-circuit, in per cent on `rated_mva`

    @property
    def windings(self) -> list[tuple[str, int]]:
        """Each winding's connection and clock number (IEC 60076-1), from the highest down. A buried one is left out."""
        found = _WINDING.findall(self.vector_group.partition("+")[0].casefold())
        return [(connection, int(clock or 0) % 12) for connection, clock in found]

    def rated_at(self, kv: float) -> float:
        """The rated current in A of a winding of this voltage; 0 without a rating."""
        return (self.rated_mva or 0) * 1e3 / (3**0.5 * kv)

    def rated_currents(self, winding: str = "") -> tuple[float, float] | None:
        """The least and the greatest that the winding's rated current can be, in A. The greatest may be infinite."""
        if not (self.rated_mva and self.voltage_kv):
            return None
        high = self.rated_at(self.voltage_kv)
        low = self.low_voltage_kv and self.rated_at(self.low_voltage_kv)
        if winding == "high-voltage":
            return high, high
        return (low, low) if low and winding == "low-voltage" else (high, low or float("inf"))
