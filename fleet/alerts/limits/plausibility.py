"""Limits that no reading can reach, or that every reading passes."""

from diagnostics.channels import describe
from diagnostics.load import HIGHEST_LOAD
from diagnostics.thermal.inputs import TEMPERATURE_RANGE
from fleet.assets.limits import heated_as

# By channel group. The hottest insulation system is rated for 220 °C.
RANGES = {"temperature": (0, TEMPERATURE_RANGE[1]), "load": (0, HIGHEST_LOAD), "gas": (0, 1e6)}


def limit_fault(channel: str, unit: str, limit: float) -> str:
    """Why this cannot be the channel's limit, or nothing. `unit` is that of a user's own sensor."""
    described, value = describe(channel), limit
    if like := heated_as(channel, unit):
        described, value = describe(like[0]), float(like[1].apply(limit))
    elif unit == "°C":
        described = describe("top_oil_temp")
    if (span := RANGES.get(described.group)) and not span[0] < value <= span[1]:
        return f"It must be above {span[0]} and at most {span[1]:,.0f} {described.unit.removesuffix('.')}."
    return ""
