"""Turns episodes of overheating into thermal findings, with the cause that PT-TNNet names."""

from dataclasses import dataclass, replace
from math import isnan, nan
from typing import Any

import numpy as np

from diagnostics.findings import Finding
from diagnostics.temperature.faults.validation import corrected
from diagnostics.temperature.open_findings import Ledger
from diagnostics.temperature.overheating import window, wording
from diagnostics.temperature.overheating.signs import LOCAL_SIGNS, UNIT_SIGNS
from diagnostics.temperature.parameters import CRITICAL_EXCESS
from diagnostics.temperature.sensors import AMBIENT, BIAS, PHASE_A, PHASE_C, SENSORS, listed
from diagnostics.temperature.state import WHOLE_UNIT, Episode, Parts
from diagnostics.thermal.cause import OVERLOAD, Cause, measured_overload, name_cause, sensor_offset
from diagnostics.thermal.window import WINDOW
from diagnostics.unit import Unit

MODEL = "heat/2"
_UNNAMED_BASES = ("nameplate", "sisters", *wording.NOTICES)


@dataclass
class Heat:
    """A unit at one row, as its thermal findings see it."""

    unit: Unit
    memory: Parts
    names: list[str]  # of its sensors
    causes: dict[str, Cause]  # as last named, by condition
    sisters: tuple[str, ...]
    ledger: Ledger
    time: int

    def publish(self, restate: bool) -> None:
        """State the findings whose episodes have changed, or all that are open."""
        core, sensors = self.memory.core, self.memory.sensors
        for place, one in enumerate(sensors):
            if (episode := one.episode).changed or (restate and episode.open):
                self._state(f"thermal:{self.names[place]}", episode, LOCAL_SIGNS, place)
        for (condition, signs), episode in zip(UNIT_SIGNS.items(), core.episodes, strict=True):
            if episode.changed or (restate and episode.open):
                self._state(condition, episode, signs, 0 if condition == "thermal:unit" and len(sensors) == 1 else None)

    def _state(self, condition: str, episode: Episode, signs: tuple[str, ...], place: int | None) -> None:
        core, basis = self.memory.core, signs[episode.basis]
        time, now = self.time, self._figures()
        if episode.changed and episode.open and (cause := self._cause(condition, episode, basis, place, now)):
            self.causes[condition] = cause
        episode.changed, cause = False, self.causes.get(condition)
        if signs[0] in wording.QUANTITIES:
            seen = wording.levels(episode, signs)
        else:
            subject = int(core.sister_sensor) if basis == "sisters" else place
            name, reading = (
                ("", nan) if subject is None else (self.names[subject], corrected(self.memory.sensors[subject]))
            )
            seen = wording.excess(episode, signs, name, reading, self.sisters, self._explainers(signs))
        figures = (now if episode.open else {}) | seen.figures
        evidence: dict[str, Any] = {"basis": seen.basis}
        evidence |= {name: round(float(one), 2) for name, one in figures.items() if not isnan(one)}
        summary, checks = seen.summary, cause.action if cause else wording.NO_CAUSE
        if basis == "baseline" and not episode.stepped and (place is None or self.memory.sensors[place].mode != BIAS):
            checks += f" {wording.MAY_BE_THE_SENSOR if place is not None else wording.MAY_BE_AN_INPUT}"
        if condition in ("thermal:unit", "thermal:design") and core.air.borrowed and self.unit.ambient_from:
            summary += f" The ambient is that of {listed(self.unit.ambient_from)}."
            evidence["neighbours"] = list(self.unit.ambient_from)
        if seen.basis == "sisters" and self.sisters:
            evidence["sisters"] = list(self.sisters)
        if pressing := self._is_pressing(figures):
            evidence["too_hot"] = True
        finding = Finding(
            condition=condition,
            kind="thermal",
            type=cause.fault if cause else "overheating",
            channel="" if place is None else self.names[place],
            severity="critical" if episode.critical else "warning",
            started=int(episode.started),
            raised=time,
            summary=f"{summary} {cause.explanation if cause else ''}".rstrip(),
            action=wording.action(checks, pressing, bool(episode.critical), figures.get("load", 0)),
            model=cause.model if cause else MODEL,
            evidence=evidence | (cause.evidence() if cause else {}),
        )
        if seen.basis in wording.NOTICES:
            finding = replace(finding, type=seen.basis, severity="info", action=wording.NOTICES[seen.basis])
        self.ledger.report(finding)
        if not episode.open:
            self.ledger.clear(condition, time)
            self.causes.pop(condition, None)

    def _explainers(self, signs: tuple[str, ...]) -> str:
        core = self.memory.core
        if signs is LOCAL_SIGNS and core.episodes[WHOLE_UNIT].open:  # its excess is then only that over the others
            return "the rest of the unit, which is itself too hot"
        known = [name for name, used in (("load", core.load.used), ("ambient", core.air.used)) if used]
        return listed([*known, "the unit's own past"]) + (" explain" if known else " explains")

    def _figures(self) -> dict[str, float]:
        core = self.memory.core
        hot_spot = core.heating.hot_spot if core.heating.time == core.feed.time else nan
        figures = core.load.per_unit, core.air.value, hot_spot, core.heating.measured_top_oil
        return dict(zip(("load", AMBIENT, "hot_spot", "top_oil"), map(float, figures), strict=True))

    def _is_pressing(self, figures: dict[str, float]) -> bool:
        rating = self.memory.core.rating
        most = {"hot_spot": rating.hot_spot[0], "top_oil": rating.top_oil[0], "load": rating.current[0]}
        return any(figures.get(name, 0) > most[name] for name in most) or figures.get("excess", 0) >= CRITICAL_EXCESS

    def _cause(
        self, condition: str, episode: Episode, basis: str, place: int | None, now: dict[str, float]
    ) -> Cause | None:
        if basis in _UNNAMED_BASES:
            return None
        if episode.stepped:
            return sensor_offset(MODEL)
        earlier = self.causes.get(condition) if self.time - episode.started > 2 * WINDOW else None
        named = None if basis == "current" else self._ask_network(basis, place, earlier)
        if condition != "thermal:loading" or (named and named.type != "normal"):
            return named
        # The network reads hourly departures from a baseline. It misses a brief overload, and heat that was modelled.
        return measured_overload(MODEL) if now["load"] > OVERLOAD else None

    def _ask_network(self, basis: str, place: int | None, earlier: Cause | None) -> Cause | None:
        core, sensors = self.memory.core, self.memory.sensors
        means, expected = window.means(core, sensors, self.memory.window, place)
        values, rating = means.values, core.load.rated[core.load.source]
        rated = not isnan(rating) and core.load.credit >= 0 and core.load.mismatch < 0
        if not expected:
            return None
        if "load" in values:
            values["load"] = values["load"] / (rating if rated else np.fmax.reduce(values["load"], initial=1e-9))
        if basis == "symmetry" and place is not None:
            # There may be no healthy past, so the other sensors stand for health.
            channel = SENSORS[sensors[place].role]
            outer = [
                values[SENSORS[role]] for role in (PHASE_A, PHASE_C) if SENSORS[role] in expected.keys() - {channel}
            ]
            expected = {name: values[name] for name in expected} | {channel: np.fmax.reduce(outer or [values[channel]])}
        return name_cause(self.unit, means, expected, rated, earlier)
