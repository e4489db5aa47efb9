"""Units whose live readings have stopped. Where a whole substation's have, or the whole fleet's, that is one alert."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from fleet.alerts.lifecycle.ledger import Ledger, locked
from fleet.alerts.lifecycle.states import State
from fleet.alerts.lifecycle.transitions import alert_clear, alert_raise
from fleet.alerts.locks import try_lock
from fleet.alerts.maintenance import Expectations
from fleet.alerts.models import WARNING, Alert
from fleet.alerts.services import findings_store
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

    def is_excused(self, outages: Iterable[Alert], now: datetime) -> bool:
        """Its link is dead, or only just back. A unit that the outage cut off has until its next report is due."""
        for outage in outages:
            was_cut_off = outage.raised < self.heard + self.allowed + SHORTEST
            grace = max(SHORTEST, self.allowed / 2) if was_cut_off else SHORTEST
            if outage.cleared is None or now < outage.cleared + grace:
                return True
        return False


@transaction.atomic
def silence_check(*, raising: bool = True) -> None:
    """Without `raising`, it only clears."""
    if not try_lock("silence"):
        return
    now = timezone.now()
    feeds = _without_dead_sources(_feeds(now), now)
    findings = {row.transformer_id: row for row in Finding.objects.filter(condition=CONDITION, cleared=None)}
    silent = {feed.unit: feed for feed in feeds if feed.overdue >= 1 and (raising or feed.unit in findings)}
    outages = _follow_links(feeds, now, raising)

    changed = [finding for unit, finding in findings.items() if unit not in silent]
    for finding in changed:
        finding.cleared = now
    for unit, feed in silent.items():
        finding = findings.get(unit) or _new_finding(feed, now)
        if finding.severity != WARNING:  # a unit that had its own alert before the link died keeps it
            severity = "info" if any(feed.is_excused(outages[link], now) for link in feed.links) else WARNING
            if severity != finding.severity:
                finding.severity = severity
                changed.append(finding)
    findings_store(changed, changed)


def _feeds(now: datetime) -> list[Feed]:
    """Those that may be late, and all that share their links. One just heard vouches for the whole fleet's link."""
    live, lately = Latest.objects.filter(live_at__isnull=False, transformer__retired=False), now - SHORTEST / 2
    if witness := live.filter(live_at__gt=lately, transformer__simulated=False).values_list("pk", flat=True)[:1]:
        places = live.filter(live_at__lte=lately).values("transformer__substation")
        live = live.filter(Q(live_at__lte=lately) | Q(transformer__substation__in=places) | Q(pk=witness[0]))
    rows = live.values_list("transformer", "transformer__substation", "transformer__simulated", "live_at", "live_gap")
    feeds = []
    for unit, substation, simulated, heard, gap in rows:
        assert heard
        allowed = UNKNOWN_RHYTHM if gap is None else max(SHORTEST, timedelta(seconds=MISSED_ARRIVALS * gap))
        feeds.append(Feed(unit, substation, simulated, heard, allowed, (now - heard) / allowed))
    return feeds


def _without_dead_sources(feeds: list[Feed], now: datetime) -> list[Feed]:
    """A source that is down has its own alert, which covers the units that fell silent with it."""
    longest = max([SHORTEST, *(feed.allowed for feed in feeds)])
    outages = defaultdict(list)
    for finding in Finding.objects.filter(Q(cleared=None) | Q(cleared__gt=now - longest), type="dead_link"):
        outages[finding.transformer_id].append(finding)

    def is_covered(feed: Feed, outage: Finding) -> bool:
        fell_silent_with_it = outage.started - feed.allowed < feed.heard < outage.raised
        return fell_silent_with_it and now < (outage.cleared or now) + max(SHORTEST, feed.allowed / 2)

    return [feed for feed in feeds if not any(is_covered(feed, outage) for outage in outages[feed.unit])]


def _is_dead(feeds: Sequence[Feed]) -> bool:
    """Units behind a dead link fall due one by one. It is enough that two are late, and that the last one heard is."""
    late = [feed for feed in feeds if feed.overdue >= 0.5]
    if len(late) < 2:
        return False
    last_heard = max(feed.heard for feed in feeds)
    return any(feed.overdue >= 1 and last_heard - feed.heard < feed.allowed / 2 for feed in late)


def _follow_links(feeds: Sequence[Feed], now: datetime, raising: bool) -> dict[str, list[Alert]]:
    """Raise and clear link alerts. Returns, by link, those that stand or have cleared lately."""
    carried = defaultdict(list)
    for feed in feeds:
        for link in feed.links:
            carried[link].append(feed)
    link_alerts = Alert.objects.filter(transformer=None, type="dead_link")
    alerts = {alert.condition: alert for alert in locked(link_alerts.open())}
    ledger = Ledger()
    for link, alert in alerts.items():
        if alert.active and (not carried[link] or any(feed.heard > alert.raised for feed in carried[link])):
            alert_clear(ledger, alert, now)

    lately = now - max([SHORTEST, *(feed.allowed for feed in feeds)])
    outages = defaultdict(list)
    for alert in (*alerts.values(), *link_alerts.filter(state=State.CLOSED, cleared__gt=lately)):
        outages[alert.condition].append(alert)
    for link in sorted(carried):  # the fleet's comes first
        behind = carried[link]
        known = link in alerts and alerts[link].active
        within_fleet = link != FLEET and all(
            FLEET in feed.links and feed.is_excused(outages[FLEET], now) for feed in behind if feed.overdue >= 1
        )
        one_substation = link == FLEET and len({feed.substation or -feed.unit for feed in behind}) < 2
        if raising and not (known or within_fleet or one_substation) and _is_dead(behind):
            alert = alerts.get(link) or Alert(condition=link)
            _raise_link(ledger, alert, behind)
            outages[link].append(alert)
    ledger.save()
    return outages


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
