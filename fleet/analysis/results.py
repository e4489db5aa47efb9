"""Stores what a turn has concluded: findings, the units' status, and estimates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from diagnostics import codec
from diagnostics.findings import SEVERITY_RANK, Finding
from diagnostics.series import DAWN, DAY, MINUTE, Floats, Series, Times, to_datetime
from diagnostics.status import Status
from fleet.alerts.services import findings_report
from fleet.analysis.memory import VERSION, Memory
from fleet.analysis.neighbours import ambient_faults, dependants
from fleet.analysis.subjects import Subject
from fleet.changes.due import mark_due
from fleet.changes.sql import fetch
from fleet.findings.models import Finding as StoredFinding
from fleet.telemetry import points as pts
from fleet.telemetry.channels import channel_ids
from fleet.telemetry.store import ESTIMATED

EXPECTED_EVERY = 5 * MINUTE

Time = TypeVar("Time", int, Times)


def period(unit: int, time: Time, length: int) -> Time:
    """Numbers the periods of a length. Each unit's begin at another moment, so that a fleet's writes are spread."""
    return (time + unit * 7 * MINUTE) // length


def outline(findings: Sequence[Finding]) -> set[tuple[object, ...]]:
    """All but their figures. A change to it must be published at once."""
    return {
        (one.condition, one.raised, one.type, one.channel, one.severity, one.cleared, one.evidence.get("too_hot"))
        for one in findings
    }


def stored_findings(after: Mapping[int, int]) -> dict[int, list[Finding]]:
    """Each unit's that are open or ended after its time."""
    rows = after and fetch(
        """SELECT id FROM unnest(%b::int[], %b::timestamptz[]) AS asked(unit, after), LATERAL (
            SELECT id FROM findings_finding WHERE transformer_id = unit AND source = 'series' AND NOT withdrawn
                AND (cleared IS NULL OR cleared > after) OFFSET 0
        ) found""",
        *(list(after), [to_datetime(time) for time in after.values()]),
    )
    found = defaultdict(list)
    for row in StoredFinding.objects.filter(id__in=[key for (key,) in rows]) if rows else ():
        found[row.transformer_id].append(row.as_result())
    return found


def publish(subject: Subject, memory: Memory, stored: Sequence[Finding], after: int | None, figures: bool) -> bool:
    """Store the findings if their outline has changed, which it returns, or if `figures` are wanted too.

    With `after`, the memory has all that are open or ended after that time, and any others are withdrawn.
    """
    findings = memory.findings
    if memory.provisional_since is not None:
        findings, after = _vouched_for(findings, stored, memory.provisional_since), None
    now, before = outline(findings), outline(stored)
    is_changed = not now <= before if after is None else now != before
    if is_changed or (figures and any(finding not in stored for finding in findings)):
        changed = findings_report(subject.id, "series", findings, complete_since=after, quiet_until=subject.inherited)
        if is_changed or any(row.kind == "gas" for row in changed):
            reassess([subject.id])
    found, known = ambient_faults(findings), ambient_faults(stored)
    if spans := found - known if after is None else found ^ known:  # neighbours have used it, or gone without
        mark_due("replay", dependants({subject.id: min(started for started, _ in spans)}, mutual=False))
    return is_changed


def _vouched_for(findings: Sequence[Finding], stored: Sequence[Finding], since: int) -> list[Finding]:
    """A provisional state may raise and worsen. It may not ease or end what was found with more knowledge."""
    earlier = {one.condition: one.severity for one in stored if one.cleared is None and one.raised < since}
    return [
        one
        for one in findings
        if one.kind != "data"  # the readings that it skipped look like a gap
        and (
            one.cleared is None and SEVERITY_RANK[one.severity] > SEVERITY_RANK[earlier[one.condition]]
            if one.condition in earlier
            else one.raised >= since
        )
    ]


def reassess(units: Sequence[int]) -> None:
    mark_due("ranking", units)
    mark_due("health", units)


class Standing(NamedTuple):
    memory: Memory
    status: Status | None
    catching_up: bool
    holder: int | None


def store_progress(standings: Mapping[int, Standing]) -> None:
    if not standings:
        return
    statuses = _with_past(standings)
    fetch(
        """INSERT INTO analysis_progress (version, transformer_id, time, catching_up, holder, learning, checked, status)
        SELECT %s, * FROM unnest(%b::int[], %b::bigint[], %b::bool[], %b::bigint[], %b::bool[], %b::bool[],
            %b::text[]::jsonb[])
        ON CONFLICT (transformer_id) DO UPDATE SET (time, catching_up, holder, learning, checked, status) =
            (excluded.time, excluded.catching_up, excluded.holder, excluded.learning, excluded.checked,
            excluded.status)""",
        VERSION,
        list(standings),
        [one.memory.time for one in standings.values()],
        [one.catching_up for one in standings.values()],
        [one.holder for one in standings.values()],
        [status is None or status.learning for status in statuses.values()],
        [bool(status and status.checks) for status in statuses.values()],
        [status and codec.to_json(status) for status in statuses.values()],
    )


def _with_past(standings: Mapping[int, Standing]) -> dict[int, Status | None]:
    """A provisional status keeps the events that it has not seen. An overload on a new day bears on the ranking."""
    statuses = {unit: one.status for unit, one in standings.items()}
    provisional = {unit for unit, one in standings.items() if one.memory.provisional_since is not None}
    asked = {unit: one for unit, one in statuses.items() if one and (one.last_overload or unit in provisional)}
    rows = asked and fetch(
        """SELECT transformer_id, (status ->> 'last_overload')::bigint, (status ->> 'last_in_service')::bigint
        FROM analysis_progress WHERE transformer_id = ANY(%b::int[])""",
        list(asked),
    )
    past, overloaded = {unit: events for unit, *events in rows or ()}, []
    for unit, status in asked.items():
        overload, in_service = past.get(unit, (None, None))
        if unit in provisional:
            statuses[unit] = replace(
                status,
                last_overload=status.last_overload or overload,
                last_in_service=status.last_in_service or in_service,
            )
        if status.last_overload and status.last_overload // DAY != (overload or DAWN) // DAY:
            overloaded.append(unit)
    reassess(overloaded)
    return statuses


class Estimates:
    """Gathers a turn's estimates. Recovered values are all kept, and expected ones thinned: they only guide the eye."""

    def __init__(self) -> None:
        self._columns: list[tuple[int, str, Times, Floats]] = []

    def add(self, unit: int, estimates: Series, drawn: Mapping[str, int]) -> Mapping[str, int]:
        """`drawn` gives the period of each expected trace's last point, and is returned as it then stands."""
        times = estimates.times
        last = period(unit, int(times[-1]), EXPECTED_EVERY) if len(times) else None
        for name, column in estimates.values.items():
            if drawn.get(name) == last or not (rows := np.isfinite(column).nonzero()[0]).size:
                continue
            if name.endswith(":expected"):
                periods = period(unit, times[rows], EXPECTED_EVERY)
                is_first = pts.starts(periods)
                is_first[0] = periods[0] != drawn.get(name)
                rows, drawn = rows[is_first], {**drawn, name: int(periods[-1])}
            self._columns.append((unit, name, times[rows], column[rows]))
        return drawn

    def store(self) -> None:
        if not self._columns:
            return
        units, names, times, values = zip(*self._columns, strict=True)
        ids, sizes = channel_ids(names), list(map(len, times))
        rounded = np.concatenate(values).round(2) + 0.0  # finer digits are noise, and would not compress
        channels = np.repeat([ids[name] for name in names], sizes)
        ESTIMATED.append(pts.make(np.repeat(units, sizes), channels, np.concatenate(times), rounded, pts.LIVE).sorted())
