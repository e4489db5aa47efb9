"""What an online monitor's findings say, and how severe they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from diagnostics.findings import Finding, Severity
from diagnostics.gas.laboratory import EXTREME_CHANGES, EXTREME_LEVELS
from diagnostics.gas.sample import FAULT_GASES, FAULT_NAMES, amount, gas_name
from diagnostics.gas.trend import Trend
from diagnostics.gas.verdict import Verdict, shipped
from diagnostics.series import DAY, HOUR
from diagnostics.unit import Unit

MODEL = "gas-monitor/1"
ACTIONS: dict[Severity, str] = {
    "warning": "Have a laboratory sample taken within a few days to check the monitor. Avoid overload until then.",
    "critical": "Call a transformer specialist now, and have a laboratory sample taken today. "
    "Be ready to unload or switch out the unit.",
}


@dataclass(frozen=True)
class Episode:
    finding: Finding
    last_rise: int
    before: dict[str, float]  # each gas that is part of the episode, with its level at the start
    background: dict[str, float]  # every gas's level at the start

    @property
    def is_rise(self) -> bool:
        return self.finding.type == "rise"


def extend(
    known: Episode | None,
    unit: Unit,
    condition: str,
    time: int,
    type: str,
    gases: Sequence[str],
    trends: Mapping[str, Trend],
) -> Episode:
    """Opens an episode of the `rise` or `level` type, or brings one up to date, now that `gases` have gone higher."""
    background = {gas: trend.calm_level for gas, trend in trends.items()} | (known.background if known else {})
    before = (known.before if known else {}) | {gas: background[gas] for gas in gases}
    now = {gas: trend.confirmed for gas, trend in trends.items() if time - trend.time < DAY or gas in before}
    started = known.finding.started if known else min(trends[gas].calm_at for gas in gases)
    rises = {gas: now[gas] - level for gas, level in before.items()} if type == "rise" else {}
    lead = known.finding.channel if known else max(gases, key=lambda gas: now[gas] / trends[gas].threshold)

    severity: Severity = "critical" if known and known.finding.severity == "critical" else "warning"
    if _any_reach({gas: now[gas] for gas in before}, EXTREME_LEVELS) or _any_reach(rises, EXTREME_CHANGES):
        severity = "critical"
    evidence: dict[str, Any] = {"ppm": now, "gases": list(before)}
    if rises:
        # The gas that is new tells of the present fault; the rest is the unit's past.
        telling = {gas: now[gas] - background[gas] - trends[gas].noise for gas in now}
        seen = _rise_text(lead, before, now, time - started)
        evidence["before"] = before
    else:
        telling = now
        seen = f"Gas is above the level of 95 % of units in service: {_levels_text(before, now)}"
    verdict = shipped().verdict(telling) if unit.fluid == "mineral" and set(before) & set(FAULT_GASES) else None
    if verdict:
        evidence |= {"fault": verdict.fault, "probabilities": verdict.probabilities}
    finding = Finding(
        condition=condition,
        kind="gas",
        type=type,
        channel=lead,
        severity=severity,
        started=started,
        raised=known.finding.raised if known else time,
        summary=f"{seen}; {_cause_text(verdict, list(before))}.",
        action=ACTIONS[severity],
        model=MODEL,
        evidence=evidence,
    )
    return Episode(finding, time, before, background)


def unconfirmed(condition: str, time: int, gases: Sequence[str], trends: Mapping[str, Trend]) -> Finding | None:
    if not gases:
        return None
    lead = max(gases, key=lambda gas: (gas == "c2h2", trends[gas].value / trends[gas].threshold))
    trend = trends[lead]
    summary = (
        f"Unconfirmed: the monitor reads {amount(trend.value)} ppm of {gas_name(lead)}, "
        f"against a usual {amount(trend.calm_level)} ppm."
    )
    action = "Wait for the monitor's next analysis, or start one by hand. If the rise holds, an alert follows."
    evidence = {"ppm": {gas: trends[gas].value for gas in gases}}
    return Finding(condition, "gas", "unconfirmed", lead, "info", time, time, summary, action, MODEL, evidence=evidence)


def steady(condition: str, time: int, limits: Mapping[str, float], trends: Mapping[str, Trend]) -> Finding | None:
    if not limits:
        return None
    lead = max(limits, key=lambda gas: trends[gas].level / limits[gas])
    levels = {gas: trends[gas].level for gas in limits}
    summary = f"Gas is high but not rising quickly: {_levels_text(limits, levels)}."
    action = "Keep to laboratory sampling at shortened intervals. A fresh rise raises an alert."
    evidence = {"ppm": levels, "limits": dict(limits)}
    return Finding(condition, "gas", "steady", lead, "info", time, time, summary, action, MODEL, evidence=evidence)


def out_of_service(condition: str, since: int, time: int) -> Finding:
    summary = "The gas monitor sends only zeros or error codes, so the oil is not being watched."
    action = "Have the monitor serviced. Until then, rely on laboratory samples."
    return Finding(condition, "gas", "monitor_out_of_service", "", "info", since, time, summary, action, MODEL)


def _any_reach(ppm: Mapping[str, float], limits: Mapping[str, float]) -> bool:
    return any(ppm[gas] >= limit for gas, limit in limits.items() if gas in ppm)


def _levels_text(gases: Mapping[str, float], ppm: Mapping[str, float]) -> str:
    return ", ".join(f"{gas_name(gas)} {amount(ppm[gas])} ppm" for gas in gases)


def _rise_text(lead: str, before: Mapping[str, float], now: Mapping[str, float], span: int) -> str:
    period = f"{span / DAY:.0f} days" if span >= 2 * DAY else f"{max(span / HOUR, 2):.0f} hours"
    text = f"{gas_name(lead).capitalize()} rose from {amount(before[lead])} to {amount(now[lead])} ppm within {period}"
    others = [gas_name(gas) for gas in before if gas != lead]
    return f"{text}, along with {' and '.join(others)}" if others else text


def _cause_text(verdict: Verdict | None, gases: Sequence[str]) -> str:
    if verdict:
        share = 100 * verdict.probabilities[verdict.fault]
        return f"the likeliest cause is {FAULT_NAMES[verdict.fault]} ({verdict.fault}, {share:.0f} %)"
    if "c2h2" in gases:
        return "acetylene comes from arcing or very hot metal"
    return "paper may be overheating" if gases == ["co"] else "this monitor measures too few gases to name the cause"
