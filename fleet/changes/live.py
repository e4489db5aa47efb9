"""Notices that tell open pages what to fetch again. They are sent when the transaction commits, and never replayed."""

import json
from collections.abc import Iterable

from fleet.changes.sql import fetch

CHANNEL = "coilwatch"
MOST_UNITS = 600  # NOTIFY carries under 8,000 bytes


def announce(topic: str, units: Iterable[int]) -> None:
    """Pages receive `{"topic": ..., "units": [ids]}`; `units` is null where any unit may have changed."""
    ids = sorted(set(units))
    notice = {"topic": topic, "units": ids if 0 < len(ids) <= MOST_UNITS else None}
    fetch("SELECT pg_notify(%s, %s)", CHANNEL, json.dumps(notice, separators=(",", ":")), prepare=True)
