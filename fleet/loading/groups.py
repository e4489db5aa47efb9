"""Keeps each parallel group's answer current, and warns when it falls under the time that the utility needs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from time import monotonic

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from diagnostics import findings
from diagnostics.series import to_datetime, to_micros
from diagnostics.thermal.groups import HORIZON, Answer, Member, Outlook, outlook
from fleet.alerts.services import findings_report
from fleet.assets.models import Substation, Transformer
from fleet.changes.live import announce
from fleet.findings.models import Finding
from fleet.loading.models import UNANSWERED, Group
from fleet.loading.subjects import subjects_of
from fleet.loading.wording import in_words

SOURCE, CONDITION = "groups", "outlook:trip"
BATCH = 50
FRESH = timedelta(seconds=50)
CLEARS_AT = 1.5  # times the minutes needed, so that a warning does not come and go


def grouped() -> QuerySet[Transformer]:
    return Transformer.objects.filter(retired=False).exclude(parallel_group="")


def groups_in(region: str) -> QuerySet[Group]:
    groups = Group.objects.select_related("substation")
    return groups.filter(substation__region=region) if region else groups


def key_of(substation: int | None, name: str) -> str:
    return f"{substation or ''}:{name.casefold()}"


def minutes_needed(substation: Substation | None) -> int:
    own = substation.transfer_minutes if substation else None
    return settings.TRANSFER_MINUTES if own is None else own


def groups_now(substation: Substation) -> list[Group]:
    """Worked out afresh, with what to shed, and not stored."""
    now, members = timezone.now(), _members(list(grouped().filter(substation=substation)))
    groups = []
    for key, (name, units) in sorted(members.items()):
        groups.append(group := Group(key=key, substation=substation, name=name))
        _answer(group, units, outlook(list(units.values()), to_micros(now)), now)
    return groups


def groups_refresh(seconds: float) -> int:
    """Brings the list of groups into step with the register, and refreshes the oldest answers for so long."""
    deadline, ids = monotonic() + seconds, _register()
    due = Group.objects.filter(
        Q(refreshed=None) | Q(refreshed__lt=timezone.now() - FRESH) | Q(refreshed__gt=timezone.now())
    )
    oldest = due.select_related("substation").defer("answer").order_by(F("refreshed").asc(nulls_first=True), "id")
    waiting, done = list(oldest), 0
    while done < len(waiting) and monotonic() < deadline:
        batch = waiting[done : done + BATCH]
        _refresh(batch, [unit for group in batch for unit in ids.get(group.key, [])])
        done += len(batch)
    return done


def _register() -> dict[str, list[int]]:
    ids, groups = defaultdict(list), {}
    for unit, substation, name in grouped().values_list("id", "substation", "parallel_group"):
        ids[key := key_of(substation, name)].append(unit)
        groups[key] = substation, name
    stored = set(Group.objects.values_list("key", flat=True))
    Group.objects.filter(key__in=stored - groups.keys()).delete()
    new = [Group(key=key, substation_id=site, name=name) for key, (site, name) in groups.items() if key not in stored]
    Group.objects.bulk_create(new, ignore_conflicts=True)
    for row in _warnings().exclude(transformer__in=grouped()):
        findings_report(row.transformer_id, SOURCE, [replace(row.as_result(), cleared=to_micros(timezone.now()))])
    return ids


def _members(transformers: Sequence[Transformer]) -> dict[str, tuple[str, dict[int, Member]]]:
    """By key, each group's name and its units by id."""
    groups: dict[str, tuple[str, dict[int, Member]]] = {}
    for subject in subjects_of(transformers):
        one = subject.transformer
        _, units = groups.setdefault(key_of(one.substation_id, one.parallel_group), (one.parallel_group, {}))
        units[one.id] = Member(one.code, subject.unit, subject.now, subject.known, one.impedance)
    return groups


def _answer(group: Group, units: Mapping[int, Member], found: Outlook, now: datetime) -> None:
    """Groups that fall short are listed first, then those with no answer, then the rest by their time and load."""
    worst = min(found.worst, key=lambda one: (one.permitted, -one.load), default=None)
    group.is_thin = bool(worst and worst.permitted < minutes_needed(group.substation))
    group.urgency = UNANSWERED
    if worst:
        group.urgency += 1 + min(worst.permitted, HORIZON + 10 - worst.load) - 2 * HORIZON * group.is_thin
    group.units, group.refreshed = [member.code for member in units.values()], now
    group.answer = msgspec.to_builtins(found)


def _refresh(groups: Sequence[Group], ids: Sequence[int]) -> None:
    members, now = _members(list(grouped().filter(id__in=ids))), timezone.now()
    warned = {row.transformer_id: row for row in _warnings().filter(transformer__in=ids)}
    for group in groups:
        group.name, units = members.get(group.key, (group.name, {}))
        found = outlook(list(units.values()), to_micros(now), shed_within=CLEARS_AT * minutes_needed(group.substation))
        _answer(group, units, found, now)
        _warn(group, units, found, [warned[unit] for unit in units if unit in warned], to_micros(now))
    fields = ["name", "units", "refreshed", "urgency", "is_thin", "answer"]
    with transaction.atomic():
        kept = set(
            Group.objects.filter(id__in=[one.id for one in groups])
            .select_for_update()
            .order_by("id")
            .values_list("id", flat=True)
        )
        Group.objects.bulk_create(
            [one for one in groups if one.id in kept], update_conflicts=True, update_fields=fields, unique_fields=["id"]
        )
        announce("groups", ids)


def _warnings() -> QuerySet[Finding]:
    return Finding.objects.filter(source=SOURCE, cleared=None)


def _warn(group: Group, units: Mapping[int, Member], found: Outlook, held: Sequence[Finding], time: int) -> None:
    """One finding a group, which stays with the unit that it began on. Without an answer, nothing changes.

    A restriction or a partner out of service raises none, since people already know of those.
    """
    needed, shortest = minutes_needed(group.substation), found.shortest
    if not shortest and needed and len(units) > 1:
        return
    is_short = shortest and shortest.lasts < needed * (CLEARS_AT if held else 1)
    for row in held[bool(is_short) :]:
        findings_report(row.transformer_id, SOURCE, [replace(row.as_result(), cleared=time)])
    if shortest and is_short:
        raised = to_micros(held[0].raised) if held else time
        carrier = next(unit for unit, member in units.items() if member.code == shortest.carrier)
        finding = _finding(group, shortest, needed, raised, time)
        if not held or (held[0].summary, held[0].action) != (finding.summary, finding.action):
            findings_report(held[0].transformer_id if held else carrier, SOURCE, [finding])


def _finding(group: Group, answer: Answer, needed: int, raised: int, now: int) -> findings.Finding:
    """Its figures are rounded, so that it is not rewritten every minute."""
    when = "now" if answer.time <= now else f"around {timezone.localtime(to_datetime(answer.time)):%H:00 on %A}"
    lasts = in_words(answer.lasts // 5 * 5) if answer.lasts >= 5 else "under 5 min"
    summary = (
        f"If {answer.tripped} trips {when}, {answer.carrier} would carry up to {answer.load:.1f} p.u. and could reach "
        f"an emergency limit ({answer.limited_by}) in {lasts}. The time needed to move load is {in_words(needed)}."
    )
    amount = f"about {answer.shed:.{0 if answer.shed >= 3 else 1}f} MVA" if answer.shed else "load"
    action = f"Move load away from group {group.name} beforehand, or be ready to shed {amount} that soon after a trip."
    evidence = {"url": reverse("substation", args=[group.substation_id]) if group.substation_id else reverse("groups")}
    return findings.Finding(
        CONDITION,
        "outlook",
        "thin_margin_after_a_trip",
        "",
        "warning",
        raised,
        raised,
        summary,
        action,
        "groups/1",
        None,
        evidence,
    )
