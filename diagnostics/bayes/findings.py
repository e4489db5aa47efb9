"""What a unit's reports ask of people: a function of its reports and events as they now stand, and of nothing else.

Each kind of trouble has a finding of its own, so that an alert acknowledged for wet oil cannot hide arcing found later.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from diagnostics.bayes.diagnosis import CRITICAL_ABOVE, MODEL, WARN_ABOVE, Diagnosis, RankedFault, day
from diagnostics.bayes.follow_up import next_sample, next_tap_changer_sample, reminders
from diagnostics.findings import SEVERITY_RANK, Finding, Severity
from diagnostics.gas import laboratory
from diagnostics.reports.codes import (
    BUSHING,
    COMPONENTS,
    CONDITIONS,
    FAR,
    FAULT_INSIDE,
    FAULTS,
    GAS_FAMILIES,
    GAS_PATTERNS,
    GAS_SYMPTOMS,
    LEAKED_GAS,
    REPAIRABLE,
    SCORCHED_PAPER,
    SULPHUR,
    TAP_CHANGER_GAS,
    UNRANKED,
    WINDING_TESTS,
)
from diagnostics.reports.gas_samples import BUSHING_GAS, MONITOR
from diagnostics.reports.history import FOUND, Held, History
from diagnostics.reports.symptoms import Result
from diagnostics.series import DAY

PAGED_WITHIN = 90 * DAY  # assumed: a test result or a trip that is older than this is history, and pages nobody
CLEAR_LEADER = 0.5  # below this, a summary names the runner-up too

_TYPES = {
    **dict.fromkeys(("m7", "m8"), "discharge"),
    **dict.fromkeys(("m6", "m15", "m16"), "paper_or_oil_decay"),
    **dict.fromkeys(FAULTS, "confirmed_fault"),
    **dict.fromkeys(("m21", "m23"), "winding_movement"),
    "m9": "overheating",
    SCORCHED_PAPER: "hot_spot_involving_paper",
    LEAKED_GAS: "leak_from_the_tap_changer",
    BUSHING: "bushing_defect",
    SULPHUR: "corrosive_sulphur",
    TAP_CHANGER_GAS: "tap_changer_gases",
}
_ANY_OTHER = "abnormal_test_result"
_WINDING_DEFECTS = {"d6": "Shorted turns", "d3": "Winding deformation"}
_ACTIONS: dict[Severity, str] = {
    "info": "Repeat the test at the next opportunity.",
    "warning": "Have an engineer review the unit this week, and avoid overload until then.",
    "critical": "Call a transformer specialist today. If the unit is out of service, do not energise it until then.",
}
_DEFECT_ACTION = (
    "Do not energise the unit; if it is in service, arrange to switch it out. Call a transformer specialist today."
)


@dataclass(frozen=True)
class Conclusion:
    finding: Finding
    pages: bool  # a recent result bears it out
    reports: frozenset[int | None] = frozenset()  # those of its episode; None stands for an inspection


def conclude(history: History, results: Sequence[Result], diagnosis: Diagnosis, now: int) -> list[Conclusion]:
    """The findings that are open now. `results` are those that stand."""
    abnormal = [result for result in results if result.grade and result.node not in (*CONDITIONS, *GAS_PATTERNS)]
    abnormal.sort(
        key=lambda r: (bool(_defect(r, diagnosis)), SEVERITY_RANK[r.severity], r.grade, r.time, r.check), reverse=True
    )
    groups: dict[str, list[Result]] = {}
    for result in abnormal:
        if result.check not in (MONITOR, FAULT_INSIDE):  # a monitor and a recording raise their own alerts
            groups.setdefault(_type_of(result, history), []).append(result)
    _join_mixed_gases(groups, history)
    # What the network adds to the results' own severity goes to the gravest of them.
    in_network = [result for result in abnormal if result.node not in UNRANKED]
    gravest = max(in_network, key=lambda result: (bool(_defect(result, diagnosis)), result.weight), default=None)
    conclusions = []
    for name, group in groups.items():
        called_for = [group[0].severity, *([diagnosis.severity or "info"] if gravest in group else [])]
        severity = "critical" if _defect(group[0], diagnosis) else max(called_for, key=SEVERITY_RANK.__getitem__)
        episode = [result for standing in group for result in history.held[standing.check].episode]
        telling = [*group, *(result for result in episode if result.severity != "info")]
        finding = _finding(name, group, severity, history, diagnosis, now)
        pages = any(now - result.time <= PAGED_WITHIN for result in telling)
        conclusions.append(Conclusion(finding, pages, frozenset(result.report for result in episode)))
    return conclusions + [Conclusion(finding, pages=False) for finding in reminders(history, now)]


def was_shown(history: History, finding: Finding) -> bool:
    """Whether the reports, as they now stand, showed in its time what an earlier finding said.

    If so, later evidence has overtaken it. If not, it rested on something since corrected, rejected or removed.
    """
    if finding.type not in (*_TYPES.values(), _ANY_OTHER):
        return finding.evidence.get("report") in (None, *history.results)
    least = SEVERITY_RANK[finding.evidence.get("own_severity", "info")]
    first, last = finding.started - DAY, finding.evidence.get("tested")
    return any(
        result.grade
        and _type_of(result, history) == finding.type
        and SEVERITY_RANK[result.severity] >= least
        and (result.report == finding.evidence["report"] or (last is not None and first < result.time <= last))
        for results in (history.found, *history.results.values())
        for result in results
    )


def _type_of(result: Result, history: History) -> str:
    return _TYPES.get((history.pattern_of(result) or result).node, _ANY_OTHER)


def _defect(result: Result, diagnosis: Diagnosis) -> str:
    """The name of what a result proves, if that makes the unit unfit for service."""
    if result.node == "m4":
        return "Failed withstand test"
    if result.node == BUSHING and result.grade >= FAR:
        return "Bushing past its far limit"
    if result.node in WINDING_TESTS and not result.defect:  # the tests may confirm their two causes only together
        chances = {fault.code: fault.probability for fault in diagnosis.faults if fault.code in _WINDING_DEFECTS}
        sure = [_WINDING_DEFECTS[fault] for fault, chance in chances.items() if chance >= CRITICAL_ABOVE]
        either = "Shorted turns or winding deformation" if sum(chances.values()) >= CRITICAL_ABOVE else ""
        return sure[0] if sure else either
    return result.defect or _WINDING_DEFECTS.get(result.node, "")


def _join_mixed_gases(groups: dict[str, list[Result]], history: History) -> None:
    """One sample that shows both discharge and overheating is one piece of news, unless the overheating came first."""
    arcing, heat = history.held.get("m7"), history.held.get("m9")
    if not (arcing and heat and arcing.episode and heat.episode and {"discharge", "overheating"} <= groups.keys()):
        return
    if arcing.result.report == heat.result.report and arcing.episode[0].time <= heat.episode[0].time:
        groups["discharge"] += groups.pop("overheating")


def _finding(
    name: str, group: list[Result], severity: Severity, history: History, diagnosis: Diagnosis, now: int
) -> Finding:
    lead, defect = group[0], _defect(group[0], diagnosis)
    if severity == "critical" and any(result.node not in (*GAS_SYMPTOMS, TAP_CHANGER_GAS) for result in group):
        defect = defect or "Acute fault shown by tests"
    held = [history.held[result.check] for result in group]
    gases = [item for item in held if item.result.node in GAS_SYMPTOMS]
    summary = f"{lead.text}, in the report of {day(lead.time)}."
    if lead.confirmation:
        summary += f" {lead.confirmation}."
    if lead.text == FOUND:
        summary = f"The inspection of {day(lead.time)} found: {REPAIRABLE[lead.node].lower()}."
    action = _DEFECT_ACTION if defect else _action(lead, severity, history)
    evidence: dict[str, Any] = {
        "report": lead.report,
        "tested": lead.time,
        "own_severity": lead.severity,
        "component": COMPONENTS[(history.pattern_of(lead) or lead).node],
        "results": list(dict.fromkeys(f"{day(result.time)}: {result.text}" for result in group)),
        "alerting": {result.node: result.text for result in reversed(group) if result.severity != "info"},
        "tests": {r.check: [r.grade, r.excess] for r in group if r.node not in (*GAS_SYMPTOMS, TAP_CHANGER_GAS)},
    } | ({"defect": defect} if defect else {})
    if bubbling := [result.bubbles_at for result in group if result.bubbles_at]:
        evidence["bubbles_at"] = min(bubbling)
    if gases:
        sample = next_sample(history, gases[0], severity)
        summary += sample.news
        action = sample.action if sample.action and lead.node in GAS_SYMPTOMS else f"{action} {sample.action}".strip()
        evidence["alerting"] |= sample.alerting
        evidence |= _gas_evidence(history, group, gases[0]) | ({"due": str(day(sample.due))} if sample.due else {})
    if lead.node == TAP_CHANGER_GAS:
        sample = next_tap_changer_sample(held[0])
        summary, action = summary + sample.news, sample.action or action
        evidence |= {"due": str(day(sample.due or lead.time)), "ppm": history.levels_of(lead)}
    elif lead.node not in GAS_SYMPTOMS and (work := history.work_beside(lead)):
        action += f" If the test came before that day's {work.name}, give both their times of day."
    causes = [fault for fault in diagnosis.faults if any(item.node == lead.node for item in fault.evidence_for)]
    if causes and lead.node not in FAULTS and not (lead.node in GAS_SYMPTOMS and severity == "info"):
        summary += f" {_cause_text(causes, diagnosis.no_fault)}"
        for test in diagnosis.next_tests[:1]:
            action += f" Most telling test: {test.name}{' (needs an outage)' if test.outage else ''}."
    episode = [result for item in held for result in item.episode]
    return Finding(
        condition=f"report:{name}",
        kind="report",
        type=name,
        channel="",
        severity=severity,
        started=min(now, *(result.time for result in episode)),
        raised=min(now, min((result.time for result in episode if result.severity != "info"), default=lead.time)),
        summary=summary,
        action=action,
        model=MODEL,
        evidence=evidence | {"fault": causes[0].code if causes else None},
    )


def _action(lead: Result, severity: Severity, history: History) -> str:
    if lead.action and severity != "critical":
        return lead.action
    if lead.check == BUSHING_GAS or lead.rising:
        return history.assessments[lead.report or 0].action
    if lead.node not in (*GAS_FAMILIES, TAP_CHANGER_GAS):
        return _ACTIONS[severity]
    gas = history.assessments[lead.report or 0]
    return gas.action if gas.severity == severity or lead.node == TAP_CHANGER_GAS else laboratory.ACTIONS[severity]


def _gas_evidence(history: History, group: list[Result], held: Held) -> dict[str, Any]:
    """It is suspect if all that makes it as grave as it is comes from samples in doubt."""
    gravest = [result for result in group if result.severity == group[0].severity]
    doubted = all(r.node in GAS_SYMPTOMS and r.report in history.gases.doubts and not r.confirmation for r in gravest)
    return {"ppm": history.gases.levels or history.levels_of(held.result)} | ({"suspect": True} if doubted else {})


def _cause_text(causes: list[RankedFault], no_fault: float) -> str:
    """Says so when the ranking favours no fault, so that a cause at 6 % is not read as the diagnosis."""
    named = causes[: 1 if causes[0].probability >= CLEAR_LEADER else 2]
    chances = " or ".join(f"{fault.name.lower()} ({percent(fault.probability)})" for fault in named)
    if 1 - no_fault >= WARN_ABOVE:
        return f"Likeliest cause: {chances}."
    return f"A fault is not confirmed ({percent(1 - no_fault)} so far). Likeliest, if there is one: {chances}."


def percent(chance: float) -> str:
    """Tests alone never make a fault certain or impossible."""
    return "under 1 %" if chance < 0.005 else f"{100 * min(chance, 0.99):.0f} %"
