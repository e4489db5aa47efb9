"""The samples and retests that are due after an abnormal result, a doubt or work on the unit."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from typing import Any

from diagnostics.bayes.diagnosis import MODEL, day
from diagnostics.findings import Finding, Severity
from diagnostics.gas import laboratory
from diagnostics.gas.assessment import RESAMPLE_DAYS, Assessment
from diagnostics.gas.laboratory import RECORD_TREATMENT
from diagnostics.reports.codes import COMPONENTS, GAS_SYMPTOMS
from diagnostics.reports.history import Held, History
from diagnostics.series import DAY, to_micros

CHECK_WORK_WITHIN = 30 * DAY  # assumed: time enough for gas to show, or for a crew to return
UNTESTED_FOR = 365 * DAY  # assumed: after this, a repair is history whose tests were not entered


@dataclass(frozen=True)
class NextSample:
    """What a gas finding gains from the work and samples that followed its result."""

    due: int | None
    news: str = ""  # for its summary
    action: str = ""  # in place of the usual one
    alerting: dict[str, str] = field(default_factory=dict)  # trouble that an earlier acknowledgement did not cover


def next_sample(history: History, held: Held, severity: Severity) -> NextSample:
    """No work clears gas by itself: it awaits a confirming sample."""
    work, check = held.work, history.confirmation
    if work and held.awaits_sample:
        due = work.time + CHECK_WORK_WITHIN
        if check and held.result.time <= check.repair.time:
            action = f"Take a confirming sample by {day(due)}, after a spell on load. Avoid overload until then."
            return NextSample(due, f" The repair of {day(check.repair.time)} awaits a confirming sample.", action)
        verb = "does not explain these gases" if work.kind == "repair" else "removed the gas, not its cause"
        action = f"{laboratory.ACTIONS[severity]} A confirming sample is due by {day(due)} at the latest."
        return NextSample(due, f" The {work.name} of {day(work.time)} {verb}.", action)
    if held.result.left_over:
        due = held.result.time + CHECK_WORK_WITHIN
        return NextSample(due, action=f"Take another sample by {day(due)}, to confirm the repair. Avoid overload.")
    if work and held.returned:
        again = f"Gas is there again after the {work.name} of {day(work.time)}"
        latest = "" if held.returned is held.result else f", on {day(held.returned.time)}: {held.returned.text}"
        due = held.returned.time + RESAMPLE_DAYS[held.returned.severity] * DAY
        return NextSample(due, f" {again}{latest}.", alerting={f"after {day(work.time)}": again})
    if held.milder:
        newest = held.milder[-1].time
        if history.assessments.get(held.milder[-1].report or 0, Assessment()).treated:
            news = f" The sample of {day(newest)} has lost most of its gas, and no treatment is on record."
            return NextSample(newest + CHECK_WORK_WITHIN, news, f"{laboratory.ACTIONS[severity]} {RECORD_TREATMENT}")
        news = f" The sample of {day(newest)} was milder, but more are needed to bear that out."
        untreated = RESAMPLE_DAYS["warning"] * DAY if severity == "critical" else CHECK_WORK_WITHIN
        return NextSample(newest + (3 * CHECK_WORK_WITHIN if work else untreated), news)
    gas = history.assessments.get(held.result.report or 0)
    if gas and gas.due and gas.severity == severity:
        return NextSample(to_micros(datetime.fromisoformat(gas.due).replace(tzinfo=UTC)))
    return NextSample(held.result.time + RESAMPLE_DAYS[severity] * DAY)


def next_tap_changer_sample(held: Held) -> NextSample:
    """When a tap changer with abnormal gases is to be sampled again, after any repair or milder sample."""
    if held.work and held.awaits_sample:
        due = held.work.time + CHECK_WORK_WITHIN
        news = f" The repair of {day(held.work.time)} awaits a confirming sample."
        return NextSample(due, news, f"Sample the tap changer by {day(due)}, once it has operated on load.")
    if held.milder:
        newest = held.milder[-1].time
        news = f" The sample of {day(newest)} was milder. Record any repair; otherwise another must bear that out."
        return NextSample(newest + CHECK_WORK_WITHIN, news)
    return NextSample(held.result.time + RESAMPLE_DAYS[held.result.severity] * DAY)


def reminders(history: History, now: int) -> Iterator[Finding]:
    """Findings that ask for a sample or a test by a date."""
    if doubt := history.gases.pending:
        sampled = doubt.sample.time or 0
        due = doubt.resample_by or sampled
        summary = f"The sample of {day(sampled)} contradicts the unit's history. {doubt.reason}"
        action = f"Resample by {day(due)}, or have an engineer confirm or reject the sample."
        if doubt.direction == "fell":
            action = f"{RECORD_TREATMENT} {action}"
        evidence = {"report": doubt.report, "suspect": True, "component": "main_tank", "ppm": history.gases.levels}
        yield _reminder("suspect_sample", min(now, sampled), day(due), summary, action, evidence)
    else:
        yield from _gases_to_watch(history, now)
    if history.retests:
        first = history.retests[0]
        due = first.work.time + CHECK_WORK_WITHIN
        results = "; ".join(dict.fromkeys(retest.result.text for retest in history.retests))
        summary = f"Not tested again since the {first.work.name} of {day(first.work.time)}. Before it: {results}."
        evidence = {"report": first.result.report, "component": COMPONENTS[first.result.node]}
        action = f"Repeat these tests by {day(due)}, to confirm the work."
        reminder = _reminder("retest_due", min(now, first.work.time), day(due), summary, action, evidence)
        if any(one.result.severity == "critical" and now - one.work.time < UNTESTED_FOR for one in history.retests):
            action = "Do not energise the unit until these tests have been repeated, to confirm the work."
            evidence = reminder.evidence | {"defect": "Repair not yet tested"}
            reminder = replace(reminder, severity="warning", action=action, evidence=evidence)
        yield reminder
    if repair := history.needs_follow_up:
        due = repair.time + CHECK_WORK_WITHIN
        summary = f"The oil was sampled too soon after the repair of {day(repair.time)} for a fault to show again."
        action = f"Take another sample by {day(due)}, after a spell on load."
        yield _reminder(
            "sample_due", min(now, repair.time), day(due), summary, action, {"report": None, "component": "main_tank"}
        )


def _gases_to_watch(history: History, now: int) -> Iterator[Finding]:
    """The newest sample is unusual, though it shows no fault."""
    if not history.newest_gas:
        return
    report, sample = history.newest_gas
    gas, sampled = history.assessments[report], sample.time or 0
    if gas.due and not any(result.grade and result.node in GAS_SYMPTOMS for result in history.results[report]):
        summary = f"{gas.summary.rstrip('.')}, in the report of {day(sampled)}."
        evidence = {"report": report, "component": "main_tank", "ppm": history.gases.levels}
        yield _reminder("gases_to_watch", min(now, sampled), gas.due, summary, gas.action, evidence)


def _reminder(type: str, since: int, due: date | str, summary: str, action: str, evidence: dict[str, Any]) -> Finding:
    evidence = evidence | {"due": str(due)}
    return Finding(
        f"report:{type}", "report", type, "", "info", since, since, summary, action, MODEL, evidence=evidence
    )
