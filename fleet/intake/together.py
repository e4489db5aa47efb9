"""Several senders' readings in one commit, with a receipt for each. It costs much the same for one unit or fifty."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np
from django.utils import timezone

from fleet.formats.series.json_readings import Row, read_rows
from fleet.intake.readings import Receipt, points_offer
from fleet.intake.validation import Validator
from fleet.telemetry import points as pts
from fleet.telemetry.points import LIVE, Numbers, Points


def units_named(rows: Sequence[Row]) -> set[str]:
    return {row.transformer.strip().casefold() for row in rows}


def readings_offer_together(messages: Sequence[Sequence[Row]]) -> list[tuple[Receipt, Points]]:
    """For messages that share no unit. With each receipt come its points whose units another writer holds."""
    ends = list(accumulate(map(len, messages)))
    readings = read_rows(dict(enumerate(chain.from_iterable(messages), 1)), timezone.get_default_timezone(), [])
    validate = Validator(LIVE, new_channels=False)
    points, refused = validate(readings)
    commits, left = points_offer(points.sorted()) if len(points) else ([], pts.NONE)

    units = np.array([validate.units[code] for code in readings.codes], np.int64)
    sent_by = np.zeros(len(units), np.int64)
    sent_by[readings.unit] = np.searchsorted(ends, readings.row)
    order = units.argsort()

    def senders(of: Points) -> Numbers:
        return sent_by[order[units.searchsorted(of.unit, sorter=order)]]

    counts = np.zeros((3, len(messages)), np.int64)
    for written in commits:
        for total, part in zip(counts, (written.stored, written.repeated, written.conflicting), strict=True):
            if len(part):
                total += np.bincount(senders(part), minlength=len(messages))
    receipts = [Receipt(*own) for own in counts.T.tolist()]
    for refusal in refused:
        sender = bisect_left(ends, refusal.row)
        receipts[sender].refused.append(replace(refusal, row=refusal.row - ends[sender] + len(messages[sender])))
        receipts[sender].refused_count += 1
    waiting = senders(left)
    return [(own, left[waiting == sender] if len(left) else left) for sender, own in enumerate(receipts)]
