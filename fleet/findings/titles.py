"""A finding's name, in a few words."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from diagnostics.channels import describe

TITLES = {
    "spike": "{} sensor spiked",
    "drift": "{} sensor drifting",
    "dropout": "{} sensor dropped out",
    "stuck": "{} sensor stuck",
    "bias": "{} sensor biased",
    "rise": "{} rising",
    "unconfirmed": "{} reading unconfirmed",
    "steady": "{} high but steady",
    "above_limit": "{} above its limit",
    "winding": "Winding overheating",
    "tap_changer": "Tap-changer overheating",
    "magnetic_circuit": "Core overheating",
    "cooling": "Cooling failure",
    "sensor_offset": "Sudden rise, sensor or heat",
    "high_ambient": "High ambient temperature",
    "rating_mismatch": "Load and rating disagree",
    "gap": "Gap in the readings",
    "frozen": "Frozen feed",
    "through_fault": "Through-fault",
}


def title_of(type_: str, channel: str, evidence: Mapping[str, Any]) -> str:
    if "defect" in evidence:
        return evidence["defect"]
    described = replace(describe(channel), label=evidence.get("label") or describe(channel).label)
    if described.group == "state":  # a contact's name says it all
        return described.label
    title = TITLES.get(type_, type_.replace("_", " ").capitalize())
    if "{}" in title:
        return title.format(described.label)
    return f"{title} ({described.label})" if channel else title
