"""Units whose live readings have stopped. Where a whole substation's have, or the whole fleet's, that is one alert."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from fleet.alerts.following import alert_clear, alert_raise
from fleet.alerts.ledger import Ledger, locked
from fleet.alerts.locks import try_lock
from fleet.alerts.models import WARNING, Alert
from fleet.alerts.services import findings_store
from fleet.alerts.suppression import Expectations
from fleet.findings.models import Finding
from fleet.telemetry.models import Latest

CONDITION = SOURCE = "silence"
MISSED_ARRIVALS = 3
SHORTEST = timedelta(minutes=10)
UNKNOWN_RHYTHM = timedelta(hours=36)  # after a single arrival; some monitors report once a day
FLEET = "link"  # the condition of the whole fleet's feed; a substation's is "link:ID"


@dataclass(frozen=True)
class Feed:
    unit: int
    substation: int | None
    simulated: bool
    heard: datetime
    allowed: timedelta
    overdue: float  # the quiet time, as a share of that allowed

    @property
    def links(self) -> list[str]:
        """The conditions of the links that carry it, widest first."""
        return [FLEET] * (not self.simulated) + [f"{FLEET}:{self.substation}"] * bool(self.substation)


@transaction.atomic
def silence_check(*, raising: bool = True) -> None:
    """Without `raising`, it only clears."""
    if not try_lock("silence"):
        return
    now = timezone.now()
    feeds = _feeds(now)
    findings = {row.transformer_id: row for row in Finding.objects.filter(condition=CONDITION, cleared=None)}
    silent = {feed.unit: feed for feed in feeds if feed.overdue >= 1 and (raising or feed.unit in findings)}
    covering = _follow_links(feeds, now, raising)

    changed = [finding for unit, finding in findings.items() if unit not in silent]
    for finding in changed:
        finding.cleared = now
    for unit, feed in silent.items():
        finding = findings.get(unit) or _new_finding(feed, now)
        if finding.severity != WARNING:  # a unit that had its own alert before the link died keeps it
            severity = WARNING if covering.isdisjoint(feed.links) else "info"
            if severity != finding.severity:
                finding.severity = severity
                changed.append(finding)
    findings_store(changed, changed)


def _feeds(now: datetime) -> list[Feed]:
    rows = Latest.objects.filter(live_at__isnull=False, transformer__retired=False).values_list(
        "transformer", "transformer__substation", "transformer__simulated", "live_at", "live_gap"
    )
    feeds = []
    for unit, substation, simulated, heard, gap in rows:
        assert heard
        allowed = UNKNOWN_RHYTHM if gap is None else max(SHORTEST, timedelta(seconds=MISSED_ARRIVALS * gap))
        feeds.append(Feed(unit, substation, simulated, heard, allowed, (now - heard) / allowed))
    return feeds


def _is_dead(feeds: Sequence[Feed]) -> bool:
    """Units behind a dead link fall due one by one. It is enough that two are late, and that the last one heard is."""
    late = [feed for feed in feeds if feed.overdue >= 0.5]
    if len(late) < 2:
        return False
    last_heard = max(feed.heard for feed in feeds)
    return any(feed.overdue >= 1 and last_heard - feed.heard < feed.allowed / 2 for feed in late)


def _follow_links(feeds: Sequence[Feed], now: datetime, raising: bool) -> set[str]:
    """Raise and clear link alerts. Returns the links that are dead, or only just back with units yet to report."""
    carried = defaultdict(list)
    for feed in feeds:
        for link in feed.links:
            carried[link].append(feed)
    link_alerts = Alert.objects.filter(transformer=None)
    alerts = {alert.condition: alert for alert in locked(link_alerts.open())}
    ledger = Ledger()
    for link, alert in alerts.items():
        if alert.active and (not carried[link] or any(feed.heard > alert.raised for feed in carried[link])):
            alert_clear(ledger, alert, now)

    covering = {link for link, alert in alerts.items() if alert.active or alert.cleared == now}
    covering |= set(link_alerts.filter(cleared__gt=now - SHORTEST).values_list("condition", flat=True))
    for link in sorted(carried):  # the fleet's comes first
        behind = carried[link]
        known = link in alerts and alerts[link].active
        within_fleet = link != FLEET and FLEET in covering and not all(feed.simulated for feed in behind)
        one_substation = link == FLEET and len({feed.substation or -feed.unit for feed in behind}) < 2
        if raising and not (known or within_fleet or one_substation) and _is_dead(behind):
            _raise_link(ledger, alerts.get(link) or Alert(condition=link), behind)
            covering.add(link)
    ledger.save()
    return covering


def _raise_link(ledger: Ledger, alert: Alert, feeds: Sequence[Feed]) -> None:
    since = _clock(max(feed.heard for feed in feeds))
    if alert.condition == FLEET:
        alert.summary = f"No readings have arrived from any of the {len(feeds)} live transformers since {since}."
        alert.action = "Check the gateway or historian that sends to Coilwatch, and that its token is still valid."
    else:
        alert.substation_id = feeds[0].substation
        alert.summary = f"No readings have arrived from any of its {len(feeds)} live transformers since {since}."
        alert.action = (
            "Check the substation's gateway, its supply and its data link. Until then, its units are not watched."
        )
    alert.kind, alert.type, alert.title = "data", "dead_link", "Data link down"
    alert.severity, alert.raised, alert.pages = WARNING, ledger.now, True
    alert_raise(ledger, alert, Expectations([]).reason(alert))


def _new_finding(feed: Feed, now: datetime) -> Finding:
    return Finding(
        transformer_id=feed.unit,
        source=SOURCE,
        condition=CONDITION,
        kind="data",
        type="no_readings",
        started=feed.heard,
        raised=now,
        summary=f"No readings have arrived since {_clock(feed.heard)}, so the unit is not being watched.",
        action="Check the unit's monitor, its supply and its link. Until then, watch the unit by other means.",
        model="silence/1",
    )


def _clock(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M}"
