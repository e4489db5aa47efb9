"""What a change in its condition does to one alert."""

from datetime import datetime

from fleet.alerts.lifecycle.ledger import Ledger
from fleet.alerts.lifecycle.states import Event, State
from fleet.alerts.models import CRITICAL, Alert
from fleet.findings.models import Finding

RECORDED = "Recorded"  # the entry for an episode that was over when it came to light, beside an open alert
FADED = "Eased below a warning"  # the entry for an alert that clears while its finding goes on


def alert_describe(alert: Alert, finding: Finding) -> None:
    """It takes the finding's words, after those of any critical episode that nobody has seen."""
    alert.finding = finding
    for name in ("kind", "type", "channel", "title", "summary", "action"):
        setattr(alert, name, getattr(finding, name))
    if not alert.waiting:
        alert.earlier = None
    if alert.earlier and alert.earlier.severity == CRITICAL != finding.severity:
        alert.summary = f"Earlier: {alert.earlier.summary} Since then: {finding.summary}"


def alert_raise(ledger: Ledger, alert: Alert, expected: str) -> None:
    """The condition begins or returns. `expected` is the reason, if any, to suppress a warning."""
    is_new, alert.cleared = alert.state == State.CLOSED, None
    what = "Raised" if is_new else "Returned"
    if alert.severity == CRITICAL:
        ledger.apply(alert, Event.RAISE_CRITICAL, what, comment=alert.summary)
    elif expected and not alert.set_aside:
        alert.reason = expected
        ledger.apply(alert, Event.RAISE_EXPECTED, f"{what}, and suppressed", comment=f"{alert.summary}\n{expected}")
    else:
        ledger.apply(alert, Event.RAISE, what, comment=alert.summary)


def alert_worsen(ledger: Ledger, alert: Alert, news: bool) -> None:
    alert.severity, alert.pages = CRITICAL, alert.pages or news
    ledger.apply(alert, Event.RAISE_CRITICAL, "Became critical", comment=alert.summary, worse=True)


def alert_renew(ledger: Ledger, alert: Alert, what: str = "Confirmed by recent data") -> None:
    """It is no more severe, but there is news that an earlier answer to it cannot have covered."""
    alert.pages = True
    ledger.touch(alert)
    if alert.active:
        ledger.apply(alert, Event.RENEW, what, comment=alert.summary)


def alert_clear(ledger: Ledger, alert: Alert, when: datetime, what: str = "Cleared") -> None:
    """What was history when it came, and is over, needs nobody's acknowledgement."""
    alert.cleared = when
    event = Event.CLEAR
    if alert.state == State.UNACKNOWLEDGED and not alert.pages:
        event = Event.DISMISS
    elif alert.state == State.SUPPRESSED and alert.pages and alert.annunciations and not alert.acknowledged:
        event = Event.CLEAR_UNANSWERED
    ledger.apply(alert, event, what)


def alert_dismiss(ledger: Ledger, alert: Alert, why: str) -> None:
    alert.cleared = alert.cleared or ledger.now
    ledger.apply(alert, Event.DISMISS, "Withdrawn", comment=why)
