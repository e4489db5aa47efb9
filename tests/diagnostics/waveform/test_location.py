"""The truth of each record is what the simulator was told to do, or what was written into its currents."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pytest

from diagnostics.simulation.waveform import lookalikes
from diagnostics.simulation.waveform import transformer_circuit as circuits
from diagnostics.simulation.waveform.feeder_circuit import balanced
from diagnostics.simulation.waveform.recorder import CURRENTS, Recorder
from diagnostics.simulation.waveform.transformer import EXTERNAL
from diagnostics.training.differential import evaluation
from diagnostics.training.differential.cases import windings_of
from diagnostics.training.waveform.cases import draw_conditions, make_case
from diagnostics.training.waveform.transformers import records
from diagnostics.waveform import wording
from diagnostics.waveform.advice import advise, is_through_fault
from diagnostics.waveform.diagnose import Known, diagnose
from diagnostics.waveform.differential.crosscheck import Crosscheck
from diagnostics.waveform.differential.survey import survey
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.recording import Digital
from diagnostics.waveform.withstand import judge
from tests.recordings.windings import NAMEPLATE, PHASE_FAULT, two_windings, windings


@cache
def unseen(kinds, count):
    return list(records(count, 7, unseen=True, mix=dict.fromkeys(kinds, 1)))


def test_faults_on_unseen_designs_are_placed_and_inrush_is_not_one():
    cases = unseen((*evaluation.FAULTS_INSIDE, EXTERNAL, "inrush"), 90)
    outcomes = Counter(
        evaluation.outcome(case, diagnose(case.recording, known=Known(case.nameplate))) for case in cases
    )
    assert outcomes["right"] >= 84
    assert outcomes["wrong"] == 0


def test_neither_units_nor_the_order_of_windings_nor_the_phases_names_change_the_location():
    rng = np.random.default_rng(0)
    for case in unseen((*evaluation.FAULTS_INSIDE, EXTERNAL, "inrush"), 90)[:12]:
        analog, phases = case.recording.analog, rng.permutation(3)
        changed = [
            replace(analog[3 * place + n], raw=analog[3 * winding + phase].raw * 10.0**winding, to_primary=None)
            for place, winding in enumerate(rng.permutation(len(analog) // 3))
            for n, phase in enumerate(phases)
        ]
        assert diagnose(replace(case.recording, analog=tuple(changed))).location == diagnose(case.recording).location


@pytest.mark.parametrize("clock", [0, 1, 5, 11])
@pytest.mark.parametrize("polarity", [1, -1])
def test_the_load_gives_the_ratio_and_the_clock_number_in_either_polarity(clock, polarity):
    for inside in (False, True):
        found = diagnose(two_windings(inside=inside, clock=clock, polarity=polarity))
        assert (found.location, found.differential.basis) == ("internal" if inside else "external", "load")
        assert found.differential.ratios == pytest.approx([1, 20 / 110], rel=0.01)
        assert found.differential.clocks == [0, (clock + 6 * (polarity < 0)) % 12]


def test_operate_and_restraint_are_those_of_the_closed_form():
    # A balanced fault that adds 8 p.u. to the load of 0.5 p.u. on one side, at 210 A for 1 p.u.
    differential = diagnose(two_windings(inside=True, fault=balanced(8.0), offset=False)).differential
    assert max(differential.operate) == pytest.approx(8 * 210, rel=0.02)
    assert max(differential.restraint) == pytest.approx((8.5 + 0.5) / 2 * 210, rel=0.02)


@pytest.mark.parametrize("rate", [12, 20, 64])
@pytest.mark.parametrize(("inside", "fault"), [(True, PHASE_FAULT), (False, balanced(-8j))], ids=["inside", "outside"])
def test_a_fault_through_saturated_current_transformers_is_no_inrush(inside, fault, rate):
    found = diagnose(two_windings(inside=inside, fault=fault, saturates=8, rate=rate))
    assert (found.location, found.label) == (("internal", "BC") if inside else ("external", "ABC"))


def test_without_load_the_nameplate_pairs_the_windings():
    found = diagnose(two_windings(inside=False, load=0), known=Known(NAMEPLATE))
    assert (found.location, found.differential.basis) == ("external", "nameplate")
    assert diagnose(two_windings(inside=True, load=0), known=Known(NAMEPLATE)).location == "internal"


def test_a_third_winding_that_feeds_a_fault_outside_is_no_fault_inside():
    loads = [balanced(0.8), balanced(-0.5 * np.exp(0.1j)), balanced(-0.8 + 0.5 * np.exp(0.1j))]
    found = diagnose(windings(loads, [0.7 * PHASE_FAULT, -PHASE_FAULT, 0.3 * PHASE_FAULT], [0, 0, 11]))
    assert (found.location, len(found.windings)) == ("external", 3)


def test_currents_that_are_not_one_transformers_are_not_placed_inside_it():
    inside = two_windings(inside=True, trips=True)
    spare = [replace(channel, raw=0 * channel.raw) for channel in inside.analog[3:]]
    feeders = [replace(channel, name=f"Feeder {n // 3} I{'ABC'[n % 3]}") for n, channel in enumerate(inside.analog)]
    copy = [replace(channel, name=channel.name.replace("W1", "W2")) for channel in inside.analog[:3]]
    others = [
        replace(inside, analog=(*inside.analog[:3], *spare)),
        replace(inside, analog=tuple(feeders)),
        replace(inside, analog=(*inside.analog[:3], *copy)),
        replace(inside, digital=(Digital("87L Trip", np.zeros(len(inside.times), int)),)),
        windings([balanced(0.5), balanced(0.3 * np.exp(0.26j))], [PHASE_FAULT, 0 * PHASE_FAULT], [0, 0]),
    ]
    assert [(found.label, found.location) for found in map(diagnose, others)] == [("BC", "unknown")] * 5


def test_an_open_current_circuit_is_no_fault_inside():
    found = diagnose(windings([balanced(0.8), balanced(-0.8)], [0 * PHASE_FAULT, [0.8, 0, 0]], [0, 0], offset=False))
    assert (found.label, found.location, found.differential.cause) == ("unknown", "unknown", "failed current circuit")


def test_one_winding_alone_places_a_fault_only_if_the_load_goes_on():
    def alone(**changes):
        recording = two_windings(inside=False, **changes)
        return diagnose(replace(recording, analog=recording.analog[:3]))

    assert (alone().location, is_through_fault(alone())) == ("external", True)
    tripped = alone(trips=True)
    assert (tripped.location, is_through_fault(tripped)) == ("unknown", False)
    assert (advise(tripped, False).type, advise(tripped, False).severity) == ("unplaced_fault", "warning")


@pytest.mark.parametrize(
    ("mva", "multiple", "allowed"),
    # C57.109's thermal points; then 2 s at the highest current, which is 1 / (1.3 × 10 %) here, and I²t below it.
    [(40, 2, 1800), (40, 3, 300), (0.4, 11.3, 10), (40, 1 / 0.13, 2), (40, 0.8 / 0.13, 2 / 0.8**2)],
)
def test_the_withstand_curve_has_the_standards_points(mva, multiple, allowed):
    assert judge(Nameplate(mva), multiple, 1).allowed == pytest.approx(allowed)


@pytest.mark.parametrize(("size", "asks"), [(2.5, False), (7, True)])
def test_only_a_severe_through_fault_asks_for_tests(size, asks):
    found = diagnose(two_windings(inside=False, fault=balanced(-1j * size)), known=Known(NAMEPLATE))
    assert found.withstand.multiple == pytest.approx(abs(0.5 - 1j * size), rel=0.03)
    assert ("frequency response" in advise(found, is_through_fault(found)).action) == asks


def test_a_wrong_ratio_is_named_and_its_currents_are_not_believed():
    recording = two_windings(inside=False)
    for factor, known in ((2000, Known()), (40, Known(NAMEPLATE))):
        scaled = tuple(replace(channel, to_primary=factor) for channel in recording.analog)
        found = diagnose(replace(recording, analog=scaled), known=known)
        assert not found.stress.is_primary
        assert "check the ratio" in wording.summary(found)
        assert "e+" not in wording.summary(found)


def test_a_steady_current_is_judged_by_the_rating_and_else_not_called_sound():
    def steady(size, nameplate):
        recording = windings([balanced(size)], [np.zeros(3)], [0], names=["HV"])
        found = diagnose(recording, known=Known(nameplate))
        return found.label, advise(found, False).severity, advise(found, False).type

    judged = [steady(size, NAMEPLATE) for size in (0.9, 3, 8)]
    assert judged == [
        ("unknown", "info", "unclear_recording"),
        ("unknown", "warning", "unclear_recording"),
        ("ABC", "warning", "unplaced_fault"),
    ]
    assert steady(8, Nameplate())[0] == "unknown"


def test_the_circuit_gives_the_textbook_fault_current_and_inrush_peak():
    def one_coil():
        circuit = circuits.Circuit(knee=1.2, rounding=0.005, air_core=0.2, magnetising=0)
        for branch, reactance in ((circuits.LEAKAGE[0], 0.06), (circuits.SYSTEM[0], 0.04)):
            rows = circuits.three(branch)
            circuit.impedance[rows, rows], circuit.closes[rows] = np.eye(3) * reactance * 1j + 1e-6, -np.inf
            circuit.incidence[rows, circuits.three(circuits.TERMINALS[0])] = np.eye(3)
        circuit.incidence[:3, :3], circuit.emf[circuits.three(circuits.SYSTEM[0]), 0] = -np.eye(3), -balanced(1.0)
        return circuit

    shorted, energised, inside = one_coil(), one_coil(), circuits.three(circuits.INSIDE)
    shorted.incidence[inside, :3], shorted.closes[inside] = np.eye(3), -np.inf
    shorted.impedance[inside, inside] = np.eye(3) * 0.1j
    energised.closes[circuits.three(circuits.SYSTEM[0])] = energised.energised = 0.75  # at phase A's voltage zero
    energised.remanence = np.array([0.5, 0, 0])
    peaks = np.abs(circuits.solve([shorted, energised], 2)[0][:, 0, 0]).max(axis=1)
    assert peaks == pytest.approx([1 / 0.2, (2 + 0.5 - 1.2) / (0.1 + 0.2)], rel=0.02)


@pytest.mark.parametrize(
    "name", ["I{w}{p}", "I{w}_{p}", "I{n}", "CT{w}_{p}", "CT{w}:{letter}", "I{side}:{p}", "I{letter}"]
)
def test_three_windings_in_secondary_amperes_are_paired_under_terse_names(name):
    loads = [balanced(0.8), balanced(-0.5 * np.exp(0.1j)), balanced(-0.8 + 0.5 * np.exp(0.1j))]
    recording = windings(loads, [0.7 * PHASE_FAULT, -PHASE_FAULT, 0.3 * PHASE_FAULT], [0, 0, 11])
    analog = tuple(
        replace(
            channel,
            name=name.format(
                w=n // 3 + 1, p=n % 3 + 1, n=n + 1, letter="ABC"[n % 3], side=("prim", "sec", "ter")[n // 3]
            ),
            unit="",
            raw=channel.raw / (60, 300, 600)[n // 3],
            to_primary=None,
        )
        for n, channel in enumerate(recording.analog)
    )
    found = diagnose(replace(recording, analog=analog))
    assert (found.label, found.location, len(found.windings)) == ("BC", "external", 3)


def test_a_fault_inside_that_a_loose_pairing_can_fit_away_is_not_called_inrush():
    # The 160th is a three-winding unit switched onto a fault, with no load to settle its ratios.
    case = next(islice(records(3000, 300, unseen=True, mix=evaluation.FAULTS_INSIDE), 159, None))
    assert (case.event.kind, len(case.scales)) == ("switched onto a fault", 3)
    assert evaluation.outcome(case, diagnose(case.recording, known=Known(case.nameplate))) != "wrong"


@pytest.mark.parametrize("second", [0.3, 1.7])
def test_a_heavy_fault_fed_from_both_sides_does_not_bend_the_ratio_that_a_light_load_gives(second):
    found = diagnose(windings([balanced(0.06), balanced(-0.06)], [PHASE_FAULT, second * PHASE_FAULT], [0, 11]))
    assert found.location == "internal"
    assert found.differential.ratios == pytest.approx([1, 20 / 110], rel=0.03)


def test_infeeds_that_a_pairing_can_cancel_are_given_away_by_the_loads_harmonics():
    # The 190th has three sources, and its loads' fundamentals balance under a pairing that makes it pass through.
    case = next(islice(records(2000, 700, unseen=True, mix=evaluation.FAULTS_INSIDE), 189, None))
    assert (case.event.kind, len(case.event.sources)) == ("terminal fault", 3)
    ((found, _),) = survey(case.recording, windings_of(case), case.nameplate)
    assert (found.pairing.passes_through, Crosscheck.of(found).fails) == (True, True)
    assert diagnose(case.recording, known=Known(case.nameplate)).location != "external"


def test_a_fault_outside_is_placed_by_its_own_course_and_not_by_its_clearing():
    case = next(islice(records(1000, 701, unseen=True, mix={EXTERNAL: 1}), 36, None))
    assert len(list(survey(case.recording, windings_of(case), case.nameplate))) == 2
    found = diagnose(case.recording, known=Known(case.nameplate))
    assert (found.location, found.differential.rise > 10) == ("external", True)


def test_noise_in_a_healthy_records_residual_current_opens_no_alert():
    rng, alerts = np.random.default_rng(1), 0
    for kind in (lookalikes.steady, lookalikes.load_step) * 30:
        conditions = draw_conditions(rng, unseen=True)
        case = make_case(rng, kind(rng, conditions), conditions, Recorder.draw(rng, 20, CURRENTS))
        advice = advise(diagnose(case.recording, case.choice), False)
        alerts += bool(advice and advice.severity != "info")
    assert alerts <= 2
