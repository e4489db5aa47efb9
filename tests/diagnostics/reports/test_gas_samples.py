"""How much the gases count for, and which faults they point to. The faults expected are in docs/rules/ranking.md."""

import numpy as np
import pytest

from diagnostics.bayes.diagnosis import diagnose
from diagnostics.bayes.findings import conclude
from diagnostics.gas.monitor import advance
from diagnostics.reports.gas_samples import monitor_result
from diagnostics.reports.history import History
from diagnostics.reports.quantities import Report
from diagnostics.series import DAY, HOUR
from diagnostics.simulation.gassing import GassingFault, simulate_gases
from diagnostics.unit import Unit

UNIT = Unit("oil")
CLEAN = {"h2": 10, "ch4": 4, "c2h6": 3, "c2h4": 1, "c2h2": 0}
HOT = {"h2": 28, "ch4": 30, "c2h6": 9, "c2h4": 64, "c2h2": 0}
WARM = {"h2": 30, "ch4": 130, "c2h6": 160, "c2h4": 20, "c2h2": 0}
SPARKING = {"h2": 300, "ch4": 30, "c2h6": 5, "c2h4": 15, "c2h2": 90}
ARCING = {"h2": 800, "ch4": 200, "c2h6": 30, "c2h4": 300, "c2h2": 400}


def monitored(kind, ppm_per_day):
    """What a monitor shows after a fault has gassed from day 60 to day 90."""
    series = simulate_gases(np.arange(0, 90 * DAY, 4 * HOUR), 3, [GassingFault(kind, 60 * DAY, ppm_per_day)])
    return [monitor_result(finding) for finding in advance(UNIT, None, series)[1] if finding.severity != "info"]


def ranked(network, reports, observed=()):
    history = History(UNIT, [Report(day * DAY, values, id=day) for day, values in reports.items()])
    results = history.standing(observed)
    diagnosis = diagnose(network, UNIT, results)
    conclusions = conclude(history, results, diagnosis, max(reports, default=0) * DAY)
    return diagnosis, " ".join(conclusion.finding.summary for conclusion in conclusions)


def test_a_lone_modest_sample_alerts_and_says_that_no_fault_is_confirmed(network):
    diagnosis, said = ranked(network, {1: CLEAN, 88: HOT})

    assert (diagnosis.severity, diagnosis.no_fault > 0.5) == ("warning", True)
    assert f"A fault is not confirmed ({100 * (1 - diagnosis.no_fault):.0f} % so far)" in said


def test_a_rise_seen_by_both_laboratory_and_monitor_is_a_fault(network):
    monitor = monitored("T3", 2)
    diagnosis, said = ranked(network, {1: CLEAN, 88: HOT | {"resistance_unbalance": 0.5}}, monitor)

    assert ranked(network, {}, monitor)[0].no_fault > 0.5
    assert diagnosis.no_fault < 0.05
    assert "The online monitor confirms a rise. Likeliest cause: core earthed" in said


def test_a_monitors_rise_of_the_other_family_confirms_nothing(network):
    assert "confirms" not in ranked(network, {1: CLEAN, 88: HOT}, monitored("D2", 0.5))[1]


def test_a_rise_that_a_second_sample_bears_out_is_a_fault(network):
    diagnosis, said = ranked(network, {1: CLEAN, 88: HOT, 95: HOT})

    assert diagnosis.no_fault < 0.05
    assert "Two samples confirm a rise" in said


@pytest.mark.parametrize(
    "reports",
    [
        {1: WARM, 200: {gas: 1.15 * ppm for gas, ppm in WARM.items()}, 400: WARM},
        {1: WARM, 100: WARM, 200: CLEAN, 300: WARM, 400: WARM},
    ],
    ids=["laboratory scatter", "one bad bottle"],
)
def test_a_high_but_steady_level_is_no_confirmed_rise(network, reports):
    assert ranked(network, reports)[0].no_fault > 0.5


def test_a_monitor_alone_shows_a_fault_only_by_a_large_rise(network):
    assert ranked(network, {}, monitored("D2", 0.5))[0].no_fault > 0.5
    assert ranked(network, {}, monitored("PD", 20))[0].no_fault < 0.2


def test_normal_tests_do_not_explain_extreme_gases_away(network):
    normal = {"partial_discharge": 50, "ratio_error": 0.1, "breakdown_voltage": 65, "co": 200, "co2": 2000, "water": 8}
    assert ranked(network, {1: ARCING | normal})[0].no_fault < 0.2


def test_a_floating_part_leads_for_sparking_but_not_for_arcing(network):
    oil = {"breakdown_voltage": 65, "water": 8, "co": 200, "co2": 2000}

    assert ranked(network, {1: SPARKING | oil})[0].faults[0].code == "d4"
    assert ranked(network, {1: ARCING | oil})[0].faults[0].code != "d4"
    assert ranked(network, {80: CLEAN | oil}, monitored("D2", 20))[0].faults[0].code != "d4"


def test_a_little_acetylene_is_not_made_critical_by_being_confirmed(network):
    little = CLEAN | {"h2": 30, "ch4": 8, "c2h4": 8, "c2h2": 9}
    diagnosis, _ = ranked(network, {1: CLEAN, 88: little, 95: little})

    assert (diagnosis.severity, diagnosis.no_fault < 0.05) == ("warning", True)


def test_shorted_turns_explain_both_the_ratio_and_the_resistance(network):
    diagnosis, _ = ranked(network, {1: ARCING | {"ratio_error": 2.5, "resistance_unbalance": 6}})

    assert [fault.code for fault in diagnosis.faults if fault.probability > 0.2] == ["d6"]


def test_old_steady_gas_is_not_made_an_alert_by_the_network(network):
    old = {"h2": 60, "ch4": 150, "c2h6": 60, "c2h4": 240, "c2h2": 0, "co": 1000, "co2": 1400}
    diagnosis, said = ranked(network, dict.fromkeys((1, 400, 800, 1200), old))

    assert (diagnosis.no_fault < 0.5, diagnosis.severity) == (True, "info")
    assert "no sign that it is active" in said
