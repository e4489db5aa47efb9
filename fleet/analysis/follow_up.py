"""A severe through-fault's request for tests, which stays open until their results are entered."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from diagnostics.findings import Finding
from diagnostics.gas.sample import FAULT_GASES
from diagnostics.series import to_micros
from diagnostics.waveform.network import MODEL
from fleet.assets.models import Transformer
from fleet.recordings.models import Recording
from fleet.reports.models import Report

TESTS_WITHIN = timedelta(days=7)
HISTORY = timedelta(days=365)  # a record that was older when it arrived asks for nothing
_GASES, _WINDINGS = "dissolved gases", "short-circuit impedance or frequency response"
_WINDING_TESTS = ("short_circuit_impedance", "impedance_change", "frequency_response")


def is_severe(recording: Recording) -> bool:
    found = recording.diagnosis
    return bool(recording.through_fault and found and found.withstand and found.withstand.is_severe)


def due_date(recording: Recording) -> str:
    return (recording.time + TESTS_WITHIN).date().isoformat()


def tests_due(unit: Transformer, recordings: Sequence[Recording]) -> Iterator[Finding]:
    """One finding at most. It is dated by the first fault that lacks tests, and asks for those that the last lacks."""
    severe = sorted((r for r in recordings if is_severe(r) and r.received - r.time < HISTORY), key=lambda r: r.time)
    if not severe:
        return
    reports = unit.reports.filter(date__gte=timezone.localdate(severe[0].time), compartment=Report.Compartment.MAIN)
    entered = list(reports.exclude(review=Report.Review.REJECTED))
    if not (untested := [recording for recording in severe if _missing(unit, entered, recording.time)]):
        return
    first, last = untested[0], untested[-1]
    yield Finding(
        condition="recording:tests",
        kind="recording",
        type="tests_due",
        channel="",
        severity="info",
        started=to_micros(first.time),
        raised=to_micros(first.time),
        cleared=None,
        summary=f"A severe through-fault on {timezone.localdate(last.time):%-d %b %Y} may have moved the windings.",
        action=f"Test {', and '.join(_missing(unit, entered, last.time))}. Entering the results ends this request.",
        model=MODEL,
        evidence={"url": last.get_absolute_url(), "component": "winding", "due": due_date(first)},
    )


def _missing(unit: Transformer, reports: Sequence[Report], fault: datetime) -> list[str]:
    """On the fault's own day, a sample with no time may be the morning's. A winding test needs an outage, so is not."""
    local, done = timezone.localtime(fault), set() if unit.kind == "oil" else {_GASES}
    for report in reports:
        is_later = report.date > local.date()
        if report.date == local.date():
            is_later = report.time is None or report.time > local.time()
        if is_later and any(name.startswith(_WINDING_TESTS) for name in report.values):
            done.add(_WINDINGS)
        if is_later and report.values.keys() & FAULT_GASES and (report.time or report.date > local.date()):
            done.add(_GASES)
    return [test for test in (_GASES, _WINDINGS) if test not in done]
