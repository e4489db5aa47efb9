"""Alerts follow findings: they open, worsen and clear as those do."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from django.utils import timezone

from diagnostics.findings import SEVERITY_RANK
from diagnostics.health.record import OUTSIDE_CAUSES
from fleet.alerts.lifecycle.closed_cases import alerts_pass_to_faults, follows_from_a_closing
from fleet.alerts.lifecycle.gathering import NEWS, recently_read
from fleet.alerts.lifecycle.ledger import Ledger, locked
from fleet.alerts.lifecycle.overlap import LOADING, restates_a_limit
from fleet.alerts.lifecycle.reinstatement import alert_reinstate, closed_alerts
from fleet.alerts.lifecycle.rising_gas import gas_risen
from fleet.alerts.lifecycle.states import State
from fleet.alerts.lifecycle.transitions import (
    FADED,
    RECORDED,
    alert_clear,
    alert_describe,
    alert_raise,
    alert_renew,
    alert_worsen,
)
from fleet.alerts.lifecycle.withdrawal import alert_withdraw, record_heirs, restates
from fleet.alerts.maintenance import Expectations
from fleet.alerts.models import CRITICAL, Alert, Entry
from fleet.assets.models import Transformer
from fleet.findings.models import Finding

DEFECT_FOUND = "Put down to a defect"
LATE = timedelta(hours=1)  # a finding first heard of this long after its data came with an import or a backfill


def is_recent(moment: datetime) -> bool:
    return timezone.now() - moment < NEWS


def alerts_follow(
    findings: Sequence[Finding],
    pages: Mapping[int, bool],
    additions: Mapping[int, str] | None = None,
    quiet: Collection[int] = (),
) -> None:
    """Bring alerts into step with these changed findings.

    `pages` says by id which are news; else age decides. `additions` gives any fresh trouble that one has taken in.
    Nobody is paged about the units in `quiet`.
    """
    if findings:
        Follower(findings, pages, additions or {}, quiet).run()


class Follower:
    def __init__(
        self,
        findings: Sequence[Finding],
        pages: Mapping[int, bool],
        additions: Mapping[int, str],
        quiet: Collection[int],
    ) -> None:
        self.findings = sorted(findings, key=lambda finding: (finding.cleared is None, finding.raised))
        self.pages, self.additions, self.quiet = pages, additions, quiet
        self.ledger = Ledger({finding.transformer_id for finding in findings if finding.source != "limits"})
        self.units = Transformer.objects.select_related("substation").in_bulk({f.transformer_id for f in findings})
        alerts = Alert.objects.open().filter(transformer__in=self.units, condition__in={f.condition for f in findings})
        self.alerts = {(alert.transformer_id, alert.condition): alert for alert in locked(alerts)}

    @cached_property
    def expectations(self) -> Expectations:
        return Expectations(list(self.units.values()))

    @cached_property
    def told(self) -> dict[int | None, int]:
        """The worst rank at which each finding has alerted."""
        told: dict[int | None, int] = defaultdict(int)
        for finding, severity in Entry.objects.filter(finding__in=self.findings).values_list("finding", "severity"):
            told[finding] = max(told[finding], SEVERITY_RANK[severity])
        return told

    @cached_property
    def closed(self) -> dict[int, Alert]:
        """For open findings, the alert that told of them and has closed."""
        return closed_alerts(
            [f for f in self.findings if f.cleared is None and self.told[f.id] and not self._open_alert(f)]
        )

    def run(self) -> None:
        withdrawn = [finding for finding in self.findings if finding.withdrawn]
        heirs = {finding: [other for other in self.findings if restates(other, finding)] for finding in withdrawn}
        for finding in withdrawn:
            record_heirs(finding, heirs[finding])
        for finding in withdrawn:
            self._withdraw(finding, heirs[finding])
        alerts_pass_to_faults(self.ledger, self.alerts, self.findings)
        for finding in self.findings:
            if not finding.withdrawn and not self.units[finding.transformer_id].retired:
                self._follow(finding)
        self.ledger.save()

    def _open_alert(self, finding: Finding) -> Alert | None:
        alert = self.alerts.get((finding.transformer_id, finding.condition))
        return alert if alert and alert.state != State.CLOSED else None

    def _withdraw(self, finding: Finding, heirs: Sequence[Finding]) -> None:
        alert = self._open_alert(finding)
        if alert and (alert.finding == finding or alert.waiting):
            alert_withdraw(self.ledger, alert, finding, heirs)

    def _follow(self, finding: Finding) -> None:
        alert, rank = self._open_alert(finding), SEVERITY_RANK[finding.severity]
        untold = rank > self.told[finding.id]
        if rank and not alert and (closed := self.closed.get(finding.id)):
            alert = self.alerts[finding.transformer_id, finding.condition] = closed
            if not alert_reinstate(self.ledger, alert, finding):
                alert.severity = finding.severity
                self._raise(alert, finding, self._is_news(finding))
                return
        if alert and alert.finding_id == finding.id:
            self._update(alert, finding, untold)
        elif (untold or (rank and finding.cleared is None)) and not _is_redundant(finding):
            self._begin(alert, finding)

    def _is_news(self, finding: Finding) -> bool:
        """A fault that began long ago is news all the same if it is critical on today's readings."""
        if finding.transformer_id in self.quiet:
            return False
        if finding.id in self.pages:
            return self.pages[finding.id]
        if is_recent(finding.raised):
            return True
        return finding.severity == CRITICAL and finding.cleared is None and _is_read(finding)

    def _begin(self, alert: Alert | None, finding: Finding) -> None:
        """An episode that no alert has told of."""
        news = self._is_news(finding)
        if alert and finding.cleared and (alert.active or not news):
            self._record_earlier(alert, finding, news)
            return
        if alert is None:
            alert = self.alerts[finding.transformer_id, finding.condition] = self._new_alert(finding)
        elif alert.finding and finding.kind != "report" and not (alert.earlier and alert.earlier.severity == CRITICAL):
            alert.earlier = alert.finding
        self._raise(alert, finding, news)
        if finding.cleared:
            alert_clear(self.ledger, alert, finding.cleared)

    def _record_earlier(self, alert: Alert, finding: Finding, news: bool) -> None:
        """An earlier episode, learnt of late, can worsen the open alert but must not displace what it says."""
        if news and finding.severity == CRITICAL != alert.severity and (present := alert.finding):
            alert_describe(alert, finding)
            alert_worsen(self.ledger, alert, news)
            alert.earlier = finding
            alert_describe(alert, present)
        record = self._new_alert(finding)
        alert_describe(record, finding)
        record.cleared = finding.cleared
        self.ledger.note(record, RECORDED, comment=finding.summary)

    def _new_alert(self, finding: Finding) -> Alert:
        unit = self.units[finding.transformer_id]
        return Alert(transformer=unit, condition=finding.condition, severity=finding.severity, raised=finding.raised)

    def _raise(self, alert: Alert, finding: Finding, news: bool) -> None:
        alert_describe(alert, finding)
        alert.raised, alert.pages = finding.raised, alert.pages or news
        self._hush(alert, finding)
        self._gather(alert, finding)
        if finding.severity == CRITICAL != alert.severity:
            alert.cleared = None
            alert_worsen(self.ledger, alert, news)
            return
        if not alert.waiting or finding.kind == "report":
            alert.severity = finding.severity
        # A finding that had eased below a warning keeps its first time, but as a warning it arises now.
        had_faded = alert.id and alert.history.filter(what=FADED, finding=finding).exists()
        alert_raise(self.ledger, alert, self.expectations.reason(alert, arose=None if had_faded else finding.raised))

    def _gather(self, alert: Alert, finding: Finding) -> None:
        """A reading that stands at a critical limit waits for nothing."""
        is_urgent = finding.kind == "limit" and finding.severity == CRITICAL and finding.cleared is None
        if self.ledger.now - finding.raised > LATE and not is_urgent:
            self.ledger.gather(alert)

    def _hush(self, alert: Alert, finding: Finding) -> None:
        """Call before it asks for an answer. What is silent for the age of its data may page on recent readings.

        They bear out a diagnosis of readings, and they show that a unit with a critical report is still in use.
        """
        is_quiet = finding.transformer_id in self.quiet
        is_grave_report = finding.kind == "report" and finding.severity == CRITICAL
        alert.pages = alert.pages and not is_quiet
        alert.pages_if_confirmed = (finding.source == "series" or is_grave_report) and not is_quiet

    def _update(self, alert: Alert, finding: Finding, untold: bool) -> None:
        if finding.severity == "info":
            if alert.active:
                alert_clear(self.ledger, alert, finding.cleared or self.ledger.now, FADED)
            return
        if finding.cleared is None and not alert.active:
            self._raise(alert, finding, self._is_news(finding))
            return
        is_defect_now = _proves_a_defect(alert, finding)
        alert_describe(alert, finding)
        self.ledger.touch(alert)
        if finding.severity == CRITICAL != alert.severity and (untold or finding.cleared is None):
            alert.cleared = None
            self._hush(alert, finding)
            alert_worsen(self.ledger, alert, self._is_news(finding))
        else:
            self._ease(alert, finding)
            self._renew(alert, finding, is_defect_now)
        if finding.cleared and alert.active:
            alert_clear(self.ledger, alert, finding.cleared)

    def _ease(self, alert: Alert, finding: Finding) -> None:
        """A critical spell in the readings that has paged stays critical until it is seen. Reports ease at once."""
        if finding.severity != alert.severity and (finding.kind == "report" or not (alert.waiting and alert.pages)):
            alert.severity = finding.severity
            if finding.cleared is None:
                self.ledger.note(alert, "Eased to a warning")

    def _renew(self, alert: Alert, finding: Finding, is_defect_now: bool) -> None:
        risen = gas_risen(alert, finding)
        if finding.transformer_id in self.quiet:
            return
        if not alert.pages and self.pages.get(finding.id):
            self._gather(alert, finding)
            alert_renew(self.ledger, alert)
        elif addition := self.additions.get(finding.id):
            if addition not in alert.summary:
                alert.summary = f"New: {addition}. Already known: {alert.summary}"
            alert_renew(self.ledger, alert, "More trouble found")
        elif is_defect_now:
            alert_renew(self.ledger, alert, DEFECT_FOUND)
        elif risen and finding.cleared is None and self.pages.get(finding.id, _is_read(finding)):
            alert.summary = f"{risen} {alert.summary}"
            alert_renew(self.ledger, alert, "Gas has risen further")


def _is_read(finding: Finding) -> bool:
    return recently_read().filter(transformer=finding.transformer_id).exists()


def _proves_a_defect(alert: Alert, finding: Finding) -> bool:
    """Heat that someone answered as overload or hot air has a cause inside. It is said once, lest a diagnosis waver."""
    changed = alert.kind == "thermal" and alert.type in OUTSIDE_CAUSES and finding.type not in OUTSIDE_CAUSES
    return changed and alert.pages and not alert.waiting and not alert.history.filter(what=DEFECT_FOUND).exists()


def _is_redundant(finding: Finding) -> bool:
    if follows_from_a_closing(finding):
        return True
    return finding.condition == LOADING and Finding.objects.filter(restates_a_limit(), id=finding.id).exists()
