"""A link that stays down is one alert. Each unit behind it gets a finding, and one of those findings alerts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from fleet.alerts.maintenance import Expectations
from fleet.alerts.models import WARNING
from fleet.alerts.services import findings_store
from fleet.assets.models import Transformer
from fleet.assets.selectors import transformer_ids
from fleet.changes.sql import fetch
from fleet.findings.models import Finding
from fleet.intake.models import Import
from fleet.intake.validation import INBOX
from fleet.sources.models import Link, Point, Source

SOURCE, TYPE = "sources", "dead_link"
WORKER = "link:worker"  # the condition of all links that no process reads; any other is "link:" and a source's id
GRACE = timedelta(seconds=60)  # a restart of the peer or a short break in the network is no outage
# So many links that fail so close together have one cause.
MANY, TOGETHER = 5, timedelta(minutes=2)
INBOX_REMEMBERS = timedelta(days=30)
NAMED = 5
_LOCK = 0x6F757467


@transaction.atomic
def outages_check(*, worker_expected: bool = True) -> None:
    """Without `worker_expected`, links that nobody reads raise no new alert."""
    if fetch("SELECT pg_try_advisory_xact_lock(%s::bigint)", _LOCK) != [(True,)]:
        return
    now = timezone.now()
    stored: dict[str, dict[int, Finding]] = defaultdict(dict)
    for finding in Finding.objects.filter(source=SOURCE, cleared=None):
        stored[finding.condition][finding.transformer_id] = finding
    known = {
        key: name for name, rows in stored.items() for row in rows.values() for key in row.evidence.get("sources", [])
    }
    troubled = Q(state=Link.State.DOWN) | Q(confirmed__lt=now - Link.UNATTENDED_AFTER)
    links = list(Link.objects.filter(troubled).select_related("source").order_by("since", "source"))
    outages = _grouped([link for link in links if link.shown_state == Link.State.DOWN], known, now)
    unattended = [link for link in links if link.shown_state == "unattended"]
    if unattended and not worker_expected:
        return
    if unattended:
        outages[WORKER] = unattended

    changed = []
    for condition in outages.keys() | stored.keys():
        changed += _follow(condition, outages.get(condition, []), stored[condition], now)
    findings_store(changed, changed)


def _grouped(down: Sequence[Link], known: dict[int, str], now: datetime) -> dict[str, list[Link]]:
    """By condition. A link stays in the outage that it first joined, until it is back."""
    conditions = {link.pk: known[link.pk] for link in down if known.get(link.pk, WORKER) != WORKER}
    for link in down:
        if link.pk in conditions or now - link.since < GRACE:
            continue
        along = [other for other in down if abs(other.since - link.since) < TOGETHER]
        if len(along) < MANY:
            along = [other for other in along if other.source.address == link.source.address]  # behind one gateway
        joined = (conditions[other.pk] for other in along if other.pk in conditions)
        conditions[link.pk] = next(joined, f"link:{link.pk}")
    outages = defaultdict(list)
    for link in down:
        if link.pk in conditions:
            outages[conditions[link.pk]].append(link)
    return outages


def _follow(condition: str, links: list[Link], stored: dict[int, Finding], now: datetime) -> list[Finding]:
    """The findings of one outage that must change."""
    behind = _units_behind(links)
    alerting = next((unit for unit, finding in stored.items() if finding.severity == WARNING), None)
    # The unit that carries the alert keeps it while the outage lasts, or the rest would raise a second one.
    units = behind | ({alerting: stored[alerting].transformer} if alerting and behind else {})
    changed = [finding for unit, finding in stored.items() if unit not in units]
    for finding in changed:
        finding.cleared = now
    if not units:
        return changed
    alerting = alerting or _most_important(list(units.values()))
    since = min(link.confirmed if condition == WORKER else link.since for link in links)
    what, action = _described(condition, links, since)
    for unit in units:
        finding = stored.get(unit) or Finding(
            transformer_id=unit, source=SOURCE, condition=condition, kind="data", type=TYPE, started=since, raised=now
        )
        fields: dict[str, object] = {"severity": "info", "action": action, "model": "sources/1", "evidence": {}}
        fields["summary"] = "A link that carries this unit's values is down, so they are not being watched."
        if unit == alerting:
            cut_off = _listed([transformer.code for transformer in behind.values()])
            fields["summary"] = f"{what} Values of {cut_off} are not arriving."
            fields |= {"severity": WARNING, "evidence": {"sources": [link.pk for link in links]}}
        elif len(links) == 1:
            fields["summary"] = f"{what} This unit's values from it are not being watched."
        if any(getattr(finding, name) != value for name, value in fields.items()):
            vars(finding).update(fields)
            changed.append(finding)
    return changed


def _units_behind(links: Sequence[Link]) -> dict[int, Transformer]:
    units = set(Point.objects.filter(source__in=[link.pk for link in links]).values_list("transformer", flat=True))
    if any(link.source.kind == Source.Kind.INBOX for link in links):
        lately = Import.objects.filter(actor=INBOX, created__gt=timezone.now() - INBOX_REMEMBERS)
        lists = lately.order_by().values_list("outcome__codes", flat=True).distinct()
        units |= set(transformer_ids(code for codes in lists for code in codes or []).values())
    return {unit.id: unit for unit in Transformer.objects.filter(id__in=units, retired=False)}


def _most_important(units: list[Transformer]) -> int:
    """One on which the alert would not be suppressed or go unmailed, if there is any."""
    expected = Expectations(units)
    quiet = {unit for unit, windows in expected.windows.items() if windows} | expected.de_energised
    return min(units, key=lambda unit: (unit.simulated, unit.id in quiet, -unit.criticality, unit.id)).id


def _described(condition: str, links: Sequence[Link], since: datetime) -> tuple[str, str]:
    """What has happened, and what to do."""
    clock, meanwhile = f"{timezone.localtime(since):%Y-%m-%d %H:%M}", "Until then, watch the units by other means."
    if condition == WORKER:
        return f"No process has read the sources since {clock}.", f"Have `coilwatch sources` started again. {meanwhile}"
    action = f"Check the device, its supply and its network. The Sources page shows the link. {meanwhile}"
    if len(links) == 1:
        return f"The link to {links[0].source} has been down since {clock}. {links[0].cause}", action
    return f"The links to {_listed([link.source.name for link in links])} have been down since {clock}.", action


def _listed(names: list[str]) -> str:
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED:,} more" if len(names) > NAMED else "")
