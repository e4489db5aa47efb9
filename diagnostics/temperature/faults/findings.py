"""What a dispatcher reads about a faulty sensor or feed."""

from math import isnan

from diagnostics.channels import describe
from diagnostics.findings import Finding
from diagnostics.series import DAWN, MINUTE
from diagnostics.temperature.open_findings import Ledger, duration
from diagnostics.temperature.sensors import AMBIENT, FAULT_TYPES, listed
from diagnostics.temperature.state import Core, Fault

MODEL, FEED_MODEL = "pca-tree/2", "feed/1"
FROZEN, GAP = "data:frozen", "data:gap"

_UNPROTECTED = "Until then this point has no thermal protection."
_ACTIONS = {
    "spike": "If it recurs, have the sensor's terminals, screen and earthing checked.",
    "dropout": f"Have the sensor's wiring and input card checked. {_UNPROTECTED}",
    "stuck": f"Have the sensor and its transmitter checked. {_UNPROTECTED}",
    "bias": "Have the sensor's seating and calibration checked. If it was moved or replaced, relearn the baseline.",
    "drift": "Have the sensor calibrated or replaced, then relearn the baseline.",
}
_OF_LOAD = (
    "Compare it with the relay's metering. If the phase really carries that, look for an open conductor; if not, have "
    "the current transformer's circuit and the transducer checked."
)
_OF_STUCK_LOAD = "Have the transducer and its data link checked. Until then, overload cannot be seen."
_OF_TIE = "None, if it has rained or turned cold. Otherwise have the sensor's seating checked."


def publish(ledger: Ledger, channel: str, fault: Fault, time: int, neighbours: tuple[str, ...] = ()) -> None:
    """Bring the channel's finding into line with its fault. `neighbours` are the units that stand in for it."""
    condition, kind = f"sensor:{channel}", FAULT_TYPES[fault.type]
    if not kind:
        if condition in ledger.open:
            _conclude(ledger, condition, fault, time)
        return
    if kind == "spike" and not fault.changed:
        return
    if condition in ledger.open and ledger.open[condition].severity == "info" and not fault.tie:
        ledger.clear(condition, time)
    group, figures = describe(channel).group, {"measured": fault.measured, "expected": fault.expected}
    seen, action = _seen(kind, fault, describe(channel).unit or "°C", time - fault.since), _ACTIONS[kind]
    if kind in ("bias", "drift"):
        figures["peak_error"] = fault.peak
    if kind == "bias" and fault.measured > fault.expected + 50:  # no calibration is that far out
        action = _ACTIONS["dropout"]
    if group in ("current", "load", "power"):
        action = _OF_STUCK_LOAD if isnan(fault.expected) else _OF_LOAD
    elif channel == AMBIENT:
        action = action.removesuffix(f" {_UNPROTECTED}")
        seen += f". The ambient of {listed(neighbours)} is used instead" if neighbours else ""
    if fault.tie:
        seen = f"fell by {fault.expected - fault.measured:.0f} K in one reading and stayed there. That is either a "
        seen, action = f"{seen}fault of the sensor or sudden weather, and the readings cannot tell which", _OF_TIE
    evidence = {name: round(float(value), 1) for name, value in figures.items() if not isnan(value)}
    ledger.report(
        Finding(
            condition=condition,
            kind="sensor",
            type=kind,
            channel=channel,
            severity="info" if fault.tie else "warning",
            started=int(fault.since),
            raised=time,
            summary=f"{describe(channel).label} sensor {seen}.",
            action=action,
            model=MODEL,
            evidence=evidence | ({"neighbours": list(neighbours)} if neighbours else {}),
        )
    )


def _seen(kind: str, fault: Fault, unit: str, lasting: int) -> str:
    reading, estimate = float(f"{fault.measured:.6g}"), float(fault.expected)
    if kind == "dropout":
        if isnan(reading):
            return f"has sent nothing for {duration(lasting)} while other channels report"
        if lasting < MINUTE:
            before = "" if isnan(estimate) else f" from {estimate:.0f} {unit}"
            return f"went{before} to {reading:g} {unit} at once, as a broken circuit does"
        return f"reads {reading:g} {unit}, as a broken circuit does. It has been faulty for {duration(lasting)}"
    if kind == "stuck":
        while_moving = f" while the other signals moved by {fault.moved:.0f} K" if fault.moved >= 2 else ""
        return f"has read exactly {reading:g} {unit} for {duration(lasting)}{while_moving}"
    error, of_error = abs(reading - estimate), "K" if unit == "°C" else unit
    offset = f", {error:.0f} {of_error} {'above' if reading > estimate else 'below'} the expected {estimate:.0f} {unit}"
    offset *= bool(error >= 0.5)  # not if it is unknown, or the other sensors have moved as far
    if kind == "spike":
        return f"jumped to {reading:.0f} {unit} in one reading{offset}"
    peak = f". The error peaked at {abs(fault.peak):.0f} {of_error}" * bool(abs(fault.peak) >= error + 1)
    did = "stepped away and stayed there" if kind == "bias" else "has drifted"
    return f"{did}: it reads {reading:.0f} {unit}{offset}{peak}"


def _conclude(ledger: Ledger, condition: str, fault: Fault, time: int) -> None:
    """Put a lasting fault that has ended in the past tense, with its peak."""
    finding = ledger.open[condition]
    if finding.type != "spike" and finding.severity != "info":
        unit, value = describe(finding.channel).unit or "°C", float(f"{fault.measured:.6g}")
        did = {
            "stuck": f"was stuck at {value:g} {unit}",
            "dropout": "sent nothing" if isnan(value) else f"read {value:g} {unit}, as a broken circuit does,",
        }.get(
            finding.type,
            f"read up to {abs(fault.peak):.0f} {unit.replace('°C', 'K')} {'high' if fault.peak > 0 else 'low'}",
        )
        lasted = duration(time - finding.started - float(fault.sound_for) * 60 * MINUTE)
        ledger.amend(condition, summary=f"{describe(finding.channel).label} sensor {did} for {lasted}.")
    ledger.clear(condition, time)


def publish_feed(ledger: Ledger, core: Core) -> None:
    """Bring the findings on gaps and a frozen feed into line."""
    feed, time = core.feed, int(core.feed.time)
    if feed.gap_from != DAWN:
        start, feed.gap_from = int(feed.gap_from), DAWN
        action = "Nothing was checked in that time. If gaps recur, check the data link."
        summary = f"No readings for {duration(time - start)}."
        ledger.report(Finding(GAP, "data", "gap", "", "info", start, time, summary, action, FEED_MODEL))
        ledger.clear(GAP, time)
    if feed.frozen or FROZEN in ledger.open:
        start = int(feed.changed) if feed.frozen else ledger.open[FROZEN].started
        repeated = f"Every channel {'has ' * bool(feed.frozen)}repeated the same value for {duration(time - start)}"
        summary = f"{repeated}: the feed {'is' if feed.frozen else 'was'} frozen."
        action = "Check the gateway or historian. The unit is not being watched until the values move again."
        ledger.report(Finding(FROZEN, "data", "frozen", "", "warning", start, time, summary, action, FEED_MODEL))
    if not feed.frozen:
        ledger.clear(FROZEN, time)
