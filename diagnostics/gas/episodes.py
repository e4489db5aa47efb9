"""What an online monitor's findings say, and how severe they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from diagnostics.findings import Finding, Severity
from diagnostics.gas.levels import EXTREME_CHANGES, dangerous_level, extreme_level
from diagnostics.gas.sample import BEYOND_ERROR, FAULT_GASES, TAP_CHANGER_ACETYLENE, amount, gas_name
from diagnostics.gas.trend import RULES, Trend
from diagnostics.gas.verdict import in_words, verdict_for
from diagnostics.series import DAY, HOUR, MINUTE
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
    story: str = ""  # the rise as it happened, in words
    peak: float = 0.0  # of the leading gas, as the story gives it
    jump: tuple[float, int] = (0.0, 0)  # that gas's largest rise within a day: ppm, and how long it took
    settled: bool = False  # no longer rising, and open only because its level is dangerous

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
    """Opens an episode of the `rise` or `level` type, or adds to one, now that `gases` have gone higher."""
    background = {gas: trend.calm_level for gas, trend in trends.items()} | (known.background if known else {})
    before = (known.before if known else {}) | {gas: background[gas] for gas in gases}
    now = {gas: trend.confirmed for gas, trend in trends.items() if time - trend.time < DAY or gas in before}
    lead = known.finding.channel if known else max(gases, key=lambda gas: now[gas] / trends[gas].threshold)
    step = trends[lead].step
    sudden = type == "rise" and lead in gases and step.end - step.start <= DAY
    started = known.finding.started if known else step.start if sudden else min(trends[g].calm_at for g in gases)
    evidence: dict[str, Any] = {"gases": list(before), "component": "main_tank"}
    story, peak, jump = (known.story, known.peak, known.jump) if known else ("", 0.0, (0.0, 0))
    telling = now
    if type == "rise":
        # The gas that is new tells of the present fault; the rest is the unit's past.
        telling = {gas: now[gas] - background[gas] - trends[gas].noise for gas in now}
        evidence["before"] = before
        if sudden:
            jump = max(jump, (now[lead] - step.start_level, step.end - step.start))
        if lead in gases:
            peak = now[lead]
            story = _story(lead, trends[lead], before[lead], (step.end if sudden else time) - started, jump)
    verdict = verdict_for(unit.fluid, telling) if set(before) & set(FAULT_GASES) else None
    if verdict:
        evidence |= {"fault": verdict.fault, "probabilities": verdict.probabilities}
    severity: Severity = known.finding.severity if known else "warning"
    raised = known.finding.raised if known else time
    finding = Finding(condition, "gas", type, lead, severity, started, raised, "", "", MODEL, evidence=evidence)
    return Episode(finding, time, before, background, story, peak, jump)


def is_critical(episode: Episode, unit: Unit, trends: Mapping[str, Trend]) -> bool:
    """Whether two readings in a row have reached an extreme level or rise."""
    now = {gas: trends[gas].confirmed for gas in episode.before}
    rises = {gas: now[gas] - level for gas, level in episode.before.items()} if episode.is_rise else {}
    return any(level >= extreme_level(unit.fluid, g) for g, level in now.items()) or _any_reach(rises, EXTREME_CHANGES)


def is_dangerous(episode: Episode, unit: Unit, trends: Mapping[str, Trend]) -> bool:
    """Whether a gas stands too high for its alert to end, though it may have stopped rising."""
    excused = {"c2h2": TAP_CHANGER_ACETYLENE} if unit.tap_changer_shares_oil else {}
    return any(trends[g].level >= max(dangerous_level(unit.fluid, g), excused.get(g, 0)) for g in episode.before)


def with_severity(episode: Episode, severity: Severity) -> Episode:
    """The episode with its finding at that severity."""
    return replace(episode, finding=replace(episode.finding, severity=severity))


def as_now(episode: Episode, trends: Mapping[str, Trend]) -> Episode:
    """Words an episode's finding with the latest readings."""
    finding, lead = episode.finding, episode.finding.channel
    newest = max(trend.time for trend in trends.values())
    now = {gas: trend.value for gas, trend in trends.items() if newest - trend.time < DAY or gas in episode.before}
    if episode.settled:
        seen = f"Gas has stopped rising, but stands at a dangerous level: {_levels_text(episode.before, now)}"
    elif episode.is_rise:
        seen = episode.story or f"{gas_name(lead).capitalize()} rose from {amount(episode.before[lead])} ppm"
        moved = amount(now[lead]) != amount(episode.peak)
        seen = f"{seen} and is now {amount(now[lead])} ppm" if moved else seen.rstrip(",")
        if others := [f"{gas_name(gas)} (now {amount(now[gas])} ppm)" for gas in episode.before if gas != lead]:
            seen += f", along with {' and '.join(others)}"
    else:
        seen = f"Gas passed the level of 95 % of units in service, and is now: {_levels_text(episode.before, now)}"
    summary = f"{seen}; {_cause_text(finding.evidence.get('probabilities', {}), list(episode.before))}."
    evidence = finding.evidence | {"ppm": now, "held": {gas: trends[gas].held for gas in now}}
    return replace(
        episode, finding=replace(finding, summary=summary, action=ACTIONS[finding.severity], evidence=evidence)
    )


def held_ppm(evidence: Mapping[str, Any]) -> dict[str, float]:
    """The gases of a finding, to act on. A monitor's `ppm` is its latest reading, which may be a spike."""
    return evidence.get("held", evidence.get("ppm", {}))


def gas_grown(then: Mapping[str, float], now: Mapping[str, float]) -> str:
    """A sentence on the gas that has grown the most between two sets of levels in ppm, or nothing within scatter."""
    bars = {
        gas: max(BEYOND_ERROR * then[gas], then[gas] + RULES[gas].least_rise)
        for gas in RULES
        if gas in then and gas in now
    }
    gas = max(bars, key=lambda gas: now[gas] / bars[gas], default=None)
    if gas is None or now[gas] < bars[gas]:
        return ""
    return f"{gas_name(gas).capitalize()} has risen further, from {amount(then[gas])} to {amount(now[gas])} ppm."


def unconfirmed(condition: str, time: int, gases: Sequence[str], trends: Mapping[str, Trend]) -> Finding | None:
    """A note that these gases read high, though no second reading has borne that out. None without any."""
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
    """A note that the gases in `limits` stand above those ppm without rising. None without any."""
    if not limits:
        return None
    lead = max(limits, key=lambda gas: trends[gas].level / limits[gas])
    levels = {gas: trends[gas].value for gas in limits}
    summary = f"Gas is high but not rising quickly: {_levels_text(limits, levels)}."
    action = "Keep to laboratory sampling at shortened intervals. A fresh rise raises an alert."
    evidence = {"ppm": levels, "held": {gas: trends[gas].held for gas in limits}, "limits": dict(limits)}
    return Finding(condition, "gas", "steady", lead, "info", time, time, summary, action, MODEL, evidence=evidence)


def out_of_service(condition: str, since: int, time: int) -> Finding:
    """A note that the monitor has sent no real reading `since` then."""
    summary = "The gas monitor sends only zeros or error codes, so the oil is not being watched."
    action = "Have the monitor serviced. Until then, rely on laboratory samples."
    return Finding(condition, "gas", "monitor_out_of_service", "", "info", since, time, summary, action, MODEL)


def _any_reach(ppm: Mapping[str, float], limits: Mapping[str, float]) -> bool:
    return any(ppm[gas] >= limit for gas, limit in limits.items() if gas in ppm)


def _levels_text(gases: Mapping[str, float], ppm: Mapping[str, float]) -> str:
    return ", ".join(f"{gas_name(gas)} {amount(ppm[gas])} ppm" for gas in gases)


def _story(gas: str, trend: Trend, before: float, span: int, jump: tuple[float, int]) -> str:
    text = f"{gas_name(gas).capitalize()} rose from {amount(before)} to {amount(trend.confirmed)} ppm"
    text += f" within {_period(span)}"
    if jump[0] >= (trend.confirmed - before) / 2 and 0 < jump[1] < span / 2:
        text += f" ({amount(jump[0])} ppm of that within {_period(jump[1])})"
    if trend.degassing:
        text = f"{text}, returning after a fall from {amount(trend.degassing.before)} ppm,"
    return text


def _period(span: int) -> str:
    for name, length in (("days", DAY), ("hours", HOUR), ("minutes", MINUTE)):
        if span >= 2 * length:
            return f"{span / length:.0f} {name}"
    return f"{max(60 * span / MINUTE, 2):.0f} seconds"


def _cause_text(probabilities: Mapping[str, float], gases: Sequence[str]) -> str:
    if probabilities:
        return f"the likeliest cause is {in_words(probabilities)}"
    if "c2h2" in gases:
        return "acetylene comes from arcing or very hot metal"
    return "paper may be overheating" if gases == ["co"] else "this monitor measures too few gases to name the cause"
