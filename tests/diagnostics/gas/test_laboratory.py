"""Limits are those of IEEE C57.104-2019, tables 1 to 4."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagnostics.gas.laboratory import Assessment, assess
from diagnostics.gas.sample import FAULT_GASES, FAULTS, GASES, GasSample
from diagnostics.series import to_micros
from diagnostics.simulation.gassing import SHARES
from diagnostics.training.gas.cases import distinct_cases, five_classes, group_copies, ppm_of, read_rows
from diagnostics.unit import Unit
from tests.fielddata import field_file

UNIT = Unit("oil")
HEALTHY = {"h2": 12, "ch4": 6, "c2h6": 4, "c2h4": 2, "c2h2": 0, "co": 200, "co2": 1800}
ARCING = {"h2": 600, "ch4": 150, "c2h6": 25, "c2h4": 290, "c2h2": 380}
LOW_OXYGEN = {"o2": 3000, "n2": 60_000}


def sample(month=0, **ppm):
    return GasSample(HEALTHY | ppm, to_micros(datetime(2024 + month // 12, 1 + month % 12, 1, tzinfo=UTC)))


def failed(assessment):
    return [(exceedance.gas, exceedance.test) for exceedance in assessment.exceeded]


def test_healthy_oil_gets_no_fault_name_from_any_method():
    result = assess(UNIT, [sample()])
    assert (result.status, result.fault, result.severity) == (1, None, None)
    assert (result.discharge, result.overheating) == (False, False)
    assert not any(result.methods.values())


def test_the_traction_case_is_a_discharge_of_status_3():
    result = assess(UNIT, [GasSample({"h2": 150, "ch4": 44.2, "c2h6": 16.2, "c2h4": 47, "c2h2": 8.5})])
    assert (result.status, result.three_ratio_code, result.discharge, result.overheating) == (3, "101", True, False)
    assert result.summary.endswith("Acetylene is 8.5 ppm, above the 95th percentile of 7.")
    assert result.severity == "warning"


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("total", [600, 30_000])
def test_it_names_each_textbook_fault(fault, total):
    ppm = {gas: total * share for gas, share in zip(FAULT_GASES, SHARES[fault], strict=True)}
    assert assess(UNIT, [GasSample(ppm)]).fault == fault


@pytest.mark.parametrize(
    ("unit", "ppm", "status"),
    [
        (UNIT, {"ch4": 20}, 1),
        (UNIT, {"ch4": 21}, 2),
        (UNIT, {"ch4": 51}, 3),
        (UNIT, {"ch4": 51} | LOW_OXYGEN, 1),
        (UNIT, {"ch4": 51, "o2": 12_000, "n2": 60_000}, 1),
        (Unit("oil", sealed=True), {"ch4": 51}, 1),
        (Unit("oil", year_built=2020), {"ch4": 51} | LOW_OXYGEN, 2),
        (Unit("oil", year_built=2000), {"ch4": 51}, 2),
        (Unit("oil", year_built=1980), {"ch4": 31}, 3),
    ],
)
def test_levels_are_judged_by_oxygen_and_age(unit, ppm, status):
    assert assess(unit, [sample(**ppm)]).status == status


def test_a_change_counts_whatever_the_interval():
    result = assess(UNIT, [sample(0, h2=5), sample(40, h2=31)])
    assert (result.status, failed(result), result.rates) == (2, [("h2", "change")], {})


@pytest.mark.parametrize(("months", "status"), [((0, 1, 3), 1), ((0, 2, 4), 3), ((0, 12, 24), 1), ((0, 6, 12), 3)])
def test_a_rate_needs_three_samples_over_4_to_24_months(months, status):
    samples = [sample(month, c2h4=2 + 4 * step) for step, month in enumerate(months)]
    assert assess(UNIT, samples).status == status


def test_the_rate_is_in_ppm_a_year():
    result = assess(UNIT, [sample(month, h2=10 + month) for month in (0, 6, 12)])
    assert result.rates["h2"] == pytest.approx(12, abs=0.05)


def test_a_trace_of_acetylene_is_not_a_rise_but_a_whole_ppm_is():
    assert assess(UNIT, [sample(0), sample(3, c2h2=0.1), sample(6, c2h2=0.3)]).status == 1
    assert failed(assess(UNIT, [sample(0), sample(3, c2h2=1)])) == [("c2h2", "change")]


def test_below_detection_fails_no_limit_and_starts_no_rise():
    coarse = GasSample(HEALTHY | {"c2h2": 5}, below=frozenset({"c2h2"}))
    assert assess(UNIT, [coarse]).status == 1
    assert assess(UNIT, [coarse, sample(c2h2=1.5)]).status == 1


def test_a_gas_left_out_of_one_sample_is_compared_with_the_one_before():
    assert failed(assess(UNIT, [sample(0), GasSample({"co": 200}), sample(2, ch4=19)])) == [("ch4", "change")]


def test_arcing_is_critical_until_it_is_shown_to_have_stopped():
    assert assess(UNIT, [sample(**ARCING)]).severity == "critical"
    assert assess(UNIT, [sample(month, **ARCING) for month in (0, 3, 6)]).severity == "warning"


def test_a_mild_fault_that_is_steady_only_informs():
    warm = {"ch4": 120, "c2h6": 110, "c2h4": 20}
    assert assess(UNIT, [sample(**warm)]).severity == "warning"
    assert assess(UNIT, [sample(month, **warm) for month in (0, 6, 12)]).severity == "info"


def test_carbon_oxides_raise_the_status_but_name_no_fault():
    result = assess(UNIT, [sample(0, co=500), sample(6, co=900), sample(9, co=950)])
    assert (result.status, result.fault, result.severity) == (3, None, "warning")


def test_paper_is_implicated_by_a_low_ratio_of_the_oxides():
    assert "paper is probably involved" in assess(UNIT, [sample(**ARCING, co=900)]).notes[0]


def test_one_gas_can_show_a_fault_but_not_name_it():
    result = assess(UNIT, [GasSample({"c2h2": 50})])
    assert (result.concern, result.fault, result.discharge, result.severity) == (True, None, None, "critical")


def test_it_names_a_fault_without_every_gas():
    assert assess(UNIT, [GasSample({"h2": 9000, "ch4": 600, "c2h6": 40})]).fault == "PD"


def test_a_tap_changer_in_the_same_oil_excuses_some_acetylene_only():
    shared = Unit("oil", tap_changer_shares_oil=True)
    assert assess(UNIT, [sample(c2h2=30)]).fault in ("D1", "D2")
    assert assess(shared, [sample(c2h2=30)]).fault is None
    assert assess(shared, [sample(**ARCING)]).fault == "D2"


@pytest.mark.parametrize(
    ("unit", "samples", "words"),
    [
        (Unit("dry"), [GasSample(ARCING)], "dry-type"),
        (UNIT, [GasSample(ARCING, tap_changer=True)], "tap changer"),
        (UNIT, [GasSample({"o2": 20_000})], "No dissolved gases"),
        (UNIT, [], "No dissolved gases"),
    ],
)
def test_what_the_rules_do_not_cover_is_not_judged(unit, samples, words):
    result = assess(unit, samples)
    assert (result.status, result.fault, result.discharge, result.severity) == (None, None, None, None)
    assert words in result.not_judged


samples = st.builds(
    GasSample,
    st.dictionaries(st.sampled_from(GASES), st.sampled_from([0, 0.3, 7, 90, 2500, 1e6])),
    st.sampled_from([None, sample(0).time, sample(5).time, sample(11).time]),
    st.frozensets(st.sampled_from(GASES), max_size=2),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(samples, max_size=5))
def test_any_partial_history_gives_a_consistent_result_that_survives_json(history):
    result = assess(Unit("oil", year_built=1990), history)
    assert msgspec.json.decode(json.dumps(result.as_json(), allow_nan=False), type=Assessment) == result
    assert not result.probabilities or sum(result.probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert result.fault is None or (result.status > 1 and result.severity is not None)


def test_it_needs_neither_torch_nor_scikit_learn():
    code = (
        "import sys, diagnostics.gas.laboratory, diagnostics.gas.monitor; print({'torch', 'sklearn'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_copies_are_found_through_typos_swaps_and_percentages():
    case = [200.0, 100, 30, 150, 20]
    rows = [case, [900, 101, 30, 150, 20], [200, 100, 150, 30, 20], [40, 20, 6, 30, 4], [260, 80, 30, 150, 20]]
    assert group_copies(np.array(rows)).tolist() == [0, 0, 0, 0, 1]


def test_the_shipped_verdict_holds_up_on_tc_10_which_it_never_saw():
    cases = distinct_cases(read_rows(field_file("dga-cases").parent))
    tc10 = cases[cases.tc10]
    named = [assess(UNIT, [GasSample(dict(zip(FAULT_GASES, row, strict=True)))]).fault for row in ppm_of(tc10).tolist()]
    assert len(tc10) == 117
    assert (five_classes(map(str, named)) == five_classes(tc10.label)).mean() >= 0.82


def test_a_tap_changer_in_the_same_oil_excuses_a_slow_rise_of_acetylene_but_no_jump():
    unit = Unit("oil", tap_changer_shares_oil=True)
    assert assess(unit, [sample(0, c2h2=20), sample(12, c2h2=55)]).severity == "info"
    assert assess(unit, [sample(0, c2h2=2), sample(1, c2h2=55)]).severity == "critical"


def test_a_warning_for_carbon_oxides_does_not_say_that_there_is_no_fault():
    result = assess(UNIT, [sample(0), sample(1, co=5000)])
    assert (result.severity, result.summary[:39]) == ("warning", "Gas status 3: paper may be overheating.")
