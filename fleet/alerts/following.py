"""Alerts follow findings: they open, worsen and clear as those do."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from django.utils import timezone

from diagnostics.findings import SEVERITY_RANK
from diagnostics.series import to_micros
from fleet.alerts.ledger import Ledger, locked
from fleet.alerts.models import CRITICAL, Alert, Entry
from fleet.alerts.overlap import LOADING, restates_a_limit
from fleet.alerts.states import Event, State
from fleet.alerts.suppression import Expectations
from fleet.assets.models import Transformer
from fleet.findings.models import Finding
from fleet.telemetry.models import Latest

NEWS = timedelta(hours=24)  # older data are shown without email or sound


def is_recent(moment: datetime) -> bool:
    return timezone.now() - moment < NEWS


def alerts_follow(findings: Sequence[Finding], pages: Mapping[int, bool]) -> None:
    """Bring alerts into step with these changed findings. `pages` says by id which are news; else age decides."""
    if findings:
        Follower(findings, pages).run()


def alert_raise(ledger: Ledger, alert: Alert, expected: str) -> None:
    """The condition begins or returns. `expected` is the reason, if any, to suppress a new warning."""
    is_new, alert.cleared = alert.state == State.CLOSED, None
    what = "Raised" if is_new else "Returned"
    if alert.severity == CRITICAL:
        ledger.apply(alert, Event.RAISE_CRITICAL, what, comment=alert.summary)
    elif expected and is_new:
        alert.reason = expected
        ledger.apply(alert, Event.RAISE_EXPECTED, "Raised, and suppressed", comment=f"{alert.summary}\n{expected}")
    else:
        ledger.apply(alert, Event.RAISE, what, comment=alert.summary)


def alert_clear(ledger: Ledger, alert: Alert, when: datetime) -> None:
    """What was history when it came, and is over, needs nobody's acknowledgement."""
    alert.cleared = when
    is_history = not alert.pages and alert.state == State.UNACKNOWLEDGED
    ledger.apply(alert, Event.DISMISS if is_history else Event.CLEAR, "Cleared")


def alert_dismiss(ledger: Ledger, alert: Alert, why: str) -> None:
    alert.cleared = alert.cleared or ledger.now
    ledger.apply(alert, Event.DISMISS, "Withdrawn", comment=why)


class Follower:
    def __init__(self, findings: Sequence[Finding], pages: Mapping[int, bool]) -> None:
        self.findings = sorted(findings, key=lambda finding: (finding.cleared is None, finding.raised))
        self.pages = pages
        self.ledger = Ledger()
        self.units = Transformer.objects.select_related("substation").in_bulk({f.transformer_id for f in findings})
        alerts = Alert.objects.open().filter(transformer__in=self.units, condition__in={f.condition for f in findings})
        self.alerts = {(alert.transformer_id, alert.condition): alert for alert in locked(alerts)}
        self.told: dict[int | None, int] = defaultdict(int)  # the worst rank at which each finding has alerted
        for finding, severity in Entry.objects.filter(finding__in=findings).values_list("finding", "severity"):
            self.told[finding] = max(self.told[finding], SEVERITY_RANK[severity])

    @cached_property
    def expectations(self) -> Expectations:
        return Expectations(list(self.units.values()))

    def run(self) -> None:
        for finding in self.findings:
            if finding.withdrawn:
                self._withdraw(finding)
        for finding in self.findings:
            if not finding.withdrawn and not self.units[finding.transformer_id].retired:
                self._follow(finding)
        self.ledger.save()

    def _open_alert(self, finding: Finding) -> Alert | None:
        alert = self.alerts.get((finding.transformer_id, finding.condition))
        return alert if alert and alert.state != State.CLOSED else None

    def _withdraw(self, finding: Finding) -> None:
        """Analysing again may restate an episode with other times. That is the same alert, not a new one."""
        heir = next((other for other in self.findings if _restates(other, finding)), None)
        if heir:
            self.told[heir.id] = max(self.told[heir.id], self.told[finding.id])
        alert = self._open_alert(finding)
        if alert and alert.finding_id == finding.id:
            if heir:
                alert.finding = heir
                self.ledger.note(alert, "Analysed again", comment=heir.summary)
            else:
                alert_dismiss(self.ledger, alert, "The data it rested on have changed, and it no longer holds.")

    def _follow(self, finding: Finding) -> None:
        alert, rank = self._open_alert(finding), SEVERITY_RANK[finding.severity]
        untold = rank > self.told[finding.id]
        if alert and alert.finding_id == finding.id:
            self._update(alert, finding, untold)
        elif (untold or (rank and finding.cleared is None)) and not _is_redundant(finding):
            self._begin(alert, finding)

    def _is_news(self, finding: Finding) -> bool:
        """A fault that began long ago is news all the same if it is critical on today's readings."""
        if finding.id in self.pages:
            return self.pages[finding.id]
        if is_recent(finding.raised):
            return True
        current = Latest.objects.filter(transformer=finding.transformer_id, time__gt=to_micros(self.ledger.now - NEWS))
        return finding.severity == CRITICAL and finding.cleared is None and current.exists()

    def _begin(self, alert: Alert | None, finding: Finding) -> None:
        """An episode that no alert has told of."""
        news = self._is_news(finding)
        if alert and finding.cleared and (alert.active or not news):
            # An earlier episode, learnt of late, must not displace what the open alert says.
            if news and finding.severity == CRITICAL and alert.severity != CRITICAL:
                self._worsen(alert, finding, news)
            record = self._new_alert(finding)
            _describe(record, finding)
            record.cleared = finding.cleared
            self.ledger.note(record, "Recorded", comment=finding.summary)
            return
        if alert is None:
            alert = self.alerts[finding.transformer_id, finding.condition] = self._new_alert(finding)
        self._raise(alert, finding, news)
        if finding.cleared:
            alert_clear(self.ledger, alert, finding.cleared)

    def _new_alert(self, finding: Finding) -> Alert:
        unit = self.units[finding.transformer_id]
        return Alert(transformer=unit, condition=finding.condition, severity=finding.severity, raised=finding.raised)

    def _raise(self, alert: Alert, finding: Finding, news: bool) -> None:
        _describe(alert, finding)
        alert.raised, alert.pages = finding.raised, alert.pages or news
        if finding.severity == CRITICAL and alert.severity != CRITICAL:
            alert.cleared = None
            self._worsen(alert, finding, news)
            return
        if not alert.waiting:
            alert.severity = finding.severity
        alert_raise(self.ledger, alert, self.expectations.reason(alert))

    def _worsen(self, alert: Alert, finding: Finding, news: bool) -> None:
        alert.severity, alert.pages = CRITICAL, alert.pages or news
        self.ledger.apply(alert, Event.RAISE_CRITICAL, "Became critical", comment=finding.summary, worse=True)

    def _update(self, alert: Alert, finding: Finding, untold: bool) -> None:
        if finding.severity == "info":
            if alert.active:
                alert_clear(self.ledger, alert, finding.cleared or self.ledger.now)
            return
        if finding.cleared is None and not alert.active:
            self._raise(alert, finding, self._is_news(finding))
            return
        _describe(alert, finding)
        self.ledger.touch(alert)
        if finding.severity == CRITICAL and alert.severity != CRITICAL and (untold or finding.cleared is None):
            alert.cleared = None
            self._worsen(alert, finding, self._is_news(finding))
        elif not alert.pages and self.pages.get(finding.id):
            alert.pages = True
            if alert.state == State.UNACKNOWLEDGED:
                self.ledger.note(alert, "Confirmed by recent data", comment=finding.summary)
                self.ledger.annunciate(alert)
        elif finding.severity != alert.severity and not alert.waiting:  # a critical alert stays so until it is seen
            alert.severity = finding.severity
            if finding.cleared is None:
                self.ledger.note(alert, "Eased to a warning")
        if finding.cleared and alert.active:
            alert_clear(self.ledger, alert, finding.cleared)


def _is_redundant(finding: Finding) -> bool:
    return finding.condition == LOADING and Finding.objects.filter(restates_a_limit(), id=finding.id).exists()


def _describe(alert: Alert, finding: Finding) -> None:
    alert.finding = finding
    for name in ("kind", "type", "channel", "title", "summary", "action"):
        setattr(alert, name, getattr(finding, name))


def _restates(new: Finding, old: Finding) -> bool:
    if new.withdrawn or (new.transformer_id, new.condition) != (old.transformer_id, old.condition):
        return False
    return new.started <= (old.cleared or new.started) and old.started <= (new.cleared or old.started)
