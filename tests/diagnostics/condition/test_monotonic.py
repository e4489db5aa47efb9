"""More or worse evidence never makes any answer more reassuring."""

from dataclasses import replace
from datetime import date

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from diagnostics.condition.assessment import Evidence, assess
from diagnostics.condition.concerns import Concern
from diagnostics.condition.coverage import Coverage
from diagnostics.condition.loading import permitted_headroom
from diagnostics.findings import Finding
from diagnostics.health.cnaim import Health, Inputs
from diagnostics.health.record import Results
from diagnostics.health.score import score
from diagnostics.series import DAY, HOUR, Series
from diagnostics.thermal.heating import advance
from diagnostics.unit import Unit

NOW = 20_800 * DAY
UNIT = Unit("oil", cooling="ONAF", rated_mva=40, voltage_kv=132, year_built=2005)
SEVERITIES = ["info", "warning", "critical"]
ALARM = {"normal": 0, "info": 1, "unknown": 2, "warning": 3, "critical": 4}
KINDS = [
    ("limit", "above_limit", "top_oil_temp", {}),
    ("limit", "above_limit", "load", {}),
    ("limit", "above_limit", "h2", {}),
    ("limit", "protection_operated", "buchholz_trip", {}),
    ("thermal", "cooling", "", {"basis": "baseline"}),
    ("thermal", "overload", "", {"too_hot": True}),
    ("gas", "rise", "c2h2", {"ppm": {"c2h2": 30}}),
    ("report", "discharge", "", {"ppm": {"c2h2": 60}, "suspect": True, "report": 2}),
    ("report", "abnormal_test_result", "", {"defect": "Failed withstand test"}),
    ("sensor", "stuck", "winding_temp", {}),
    ("data", "frozen", "", {}),
    ("recording", "through_fault", "", {}),
    ("recording", "protection_trip", "", {}),
]
GAPS = ["stale", "interrupted", "misdated", "failed", "analysing", "learning", "unjudged"]


@st.composite
def concerns(draw):
    kind, type_, channel, evidence = draw(st.sampled_from(KINDS))
    severity, raised = draw(st.sampled_from(SEVERITIES)), NOW - draw(st.sampled_from([HOUR, 3 * DAY, 500 * DAY]))
    cleared = raised if kind == "recording" or draw(st.booleans()) else None
    action = f"{severity} {type_} {channel}"
    finding = Finding(type_, kind, type_, channel, severity, raised, raised, "", action, "", cleared, evidence)
    return Concern(0, type_, finding, channel)


evidences = st.builds(
    Evidence,
    findings=st.lists(concerns(), max_size=3),
    coverage=st.builds(Coverage, **dict.fromkeys(Coverage._fields, st.booleans()))
    | st.just(Coverage(sends=True, checked=True)),
    in_service=st.sampled_from([None, NOW, NOW - 600 * DAY]),
)


def graver(concern):
    severity = SEVERITIES[min(SEVERITIES.index(concern.severity) + 1, 2)]
    return replace(concern, finding=replace(concern.finding, severity=severity))


@st.composite
def worsened(draw):
    """Some evidence, and the same with a new finding, graver ones, ones that have not ended, or less coverage."""
    before = draw(evidences)
    still_open = [replace(one, finding=replace(one.finding, cleared=None)) for one in before.findings]
    changes = [
        {"findings": [*before.findings, draw(concerns())]},
        {"findings": [graver(concern) for concern in before.findings]},
        {"findings": still_open},
        {"coverage": before.coverage._replace(**{draw(st.sampled_from(GAPS)): True})},
    ]
    return assess(before, NOW), assess(replace(before, **draw(st.sampled_from(changes))), NOW)


def thermal_state(load, top_oil, ambient=20):
    times = NOW + np.arange(-12, 1) * HOUR
    values = {"load": load, "ambient_temp": ambient, "top_oil_temp": top_oil}
    return advance(UNIT, Series(times, {name: np.full(len(times), float(one)) for name, one in values.items()}))[0]


def extra(state, condition):
    """The most load that is offered over the present, for each period."""
    allowances = permitted_headroom(UNIT, state, NOW, condition).allowances
    return np.maximum([allowance.load - state.reading("load") for allowance in allowances] or [0] * 3, 0)


def figures(health):
    if not isinstance(health, Health):
        return np.zeros(3)
    return np.array([health.score, health.failure_probability, health.forecast(5)])


STATE = thermal_state(0.6, 48)
RECORD = [
    Results(date(2025, 1, 1), {"h2": 30, "c2h2": 0, "water": 12}, report=1),
    Results(date(2026, 1, 1), {"h2": 35, "c2h2": 2}, report=2),
]


@settings(max_examples=500)
@given(worsened(), st.sampled_from([UNIT, replace(UNIT, year_built=None)]))
def test_worse_findings_or_less_coverage_never_reassure(pair, unit):
    before, after = pair
    assert ALARM[after.status.level] >= ALARM[before.status.level]
    assert (after.restriction or 0) >= (before.restriction or 0)
    assert {action.text for action in before.actions if action.severity != "info"} <= {a.text for a in after.actions}
    assert (extra(STATE, after) <= extra(STATE, before)).all()
    scores = [figures(score(unit, 2026, Inputs(), RECORD, condition)) for condition in pair]
    assert (scores[1] >= scores[0]).all()


@settings(max_examples=60)
@given(st.floats(0.1, 1.4), st.floats(25, 110), st.floats(0, 30))
def test_hotter_oil_never_buys_more_load(load, top_oil, more):
    quiet = assess(Evidence(coverage=Coverage(sends=True, checked=True)), NOW)
    assert (extra(thermal_state(load, top_oil + more), quiet) <= extra(thermal_state(load, top_oil), quiet)).all()


@settings(max_examples=300)
@given(
    st.dictionaries(st.sampled_from(["h2", "c2h2", "c2h4", "water", "furan_2fal"]), st.floats(0, 120), min_size=1),
    st.floats(1, 8),
    st.integers(1950, 2026),
    st.booleans(),
    evidences,
)
def test_a_worse_result_never_improves_the_health_score_or_its_forecast(values, factor, built, tap_changer, evidence):
    unit, condition = replace(UNIT, year_built=built), assess(evidence, NOW)

    def health(scale):
        last = Results(date(2026, 6, 1), {name: scale * value for name, value in values.items()}, tap_changer, 2)
        return figures(score(unit, 2026, Inputs(), [RECORD[0], last], condition))

    assert (health(factor) >= health(1) - 1e-9).all()
