"""Values that differ from the one stored for their channel and time, and how many of them are kept.

Two gateways that read one unit can disagree in every value for years. A file's conflicts, and those with a file's
values, are all kept, since they take the stored ones' place when an import is undone.
"""

import numpy as np

from fleet.changes.sql import fetch
from fleet.telemetry import points as pts
from fleet.telemetry.points import LIVE, Points

# Of a unit's live conflicts: how many there may be when one more is kept, if it differs slightly or materially.
MOST_SLIGHT, MOST_MATERIAL = 100, 2_000
SLIGHT_SHARE, SLIGHT_AMOUNT = 0.001, 0.01  # rounding, finer than any instrument here measures


def ration(conflicts: Points, stored: Points) -> tuple[Points, Points]:
    """Of sorted conflicts, each with its stored value: those to keep, and the material ones there is no room for."""
    is_live = (conflicts.source == LIVE) & (stored.source == LIVE)
    if not is_live.any():
        return conflicts, pts.NONE
    firsts, counts = conflicts.unit_places
    known = fetch(
        f"""SELECT (SELECT count(*) FROM (
            SELECT FROM telemetry_conflict WHERE transformer_id = unit AND source = {LIVE} LIMIT {MOST_MATERIAL}
        ) kept) FROM unnest(%b::int[]) WITH ORDINALITY AS sent(unit, place) ORDER BY place""",
        conflicts.unit_spans[0],
    )
    is_slight = np.isclose(conflicts.value, stored.value, SLIGHT_SHARE, SLIGHT_AMOUNT)
    room = np.ones(len(conflicts), bool)
    for kind, most in ((is_live & is_slight, MOST_SLIGHT), (is_live & ~is_slight, MOST_MATERIAL)):
        earlier = kind.cumsum() - kind
        room &= ~kind | (earlier + (np.ravel(known) - earlier[firsts]).repeat(counts) < most)
    return conflicts[room], conflicts[~room & ~is_slight]


def keep_aside(conflicts: Points) -> Points:
    """Returns those that were not known, sorted."""
    if not len(conflicts):
        return conflicts
    rows = fetch(
        """INSERT INTO telemetry_conflict (transformer_id, channel_id, time, value, source)
        SELECT * FROM unnest(%b::int[], %b::int[], %b::bigint[], %b::float8[], %b::int[])
        ON CONFLICT DO NOTHING RETURNING transformer_id, channel_id, time, value, source""",
        *(conflicts.unit, conflicts.channel, conflicts.time, conflicts.value.tolist(), conflicts.source),
    )
    return pts.from_rows(rows).sorted()
