"""The truth of each record is what the simulator was told to do."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from diagnostics.simulation.waveform import faults, lookalikes, simulate_through_fault
from diagnostics.simulation.waveform.feeder_circuit import LINE, Circuit, Fault, Run, balanced
from diagnostics.simulation.waveform.recorder import CURRENTS, LINE_VOLTAGES, VOLTAGES, Recorder, record
from diagnostics.training.waveform import search
from diagnostics.training.waveform.evaluation import unseen_cases
from diagnostics.waveform import wording
from diagnostics.waveform.classes import FAULTS, renamed
from diagnostics.waveform.diagnose import diagnose
from diagnostics.waveform.recording import Analog, Recording

quick = settings(derandomize=True, max_examples=20, deadline=None)
labels, seeds = st.sampled_from([*FAULTS, "inrush", "none"]), st.integers(0, 9999)
CONDITIONS = faults.Conditions("solid", source=0.1, resistance=0.3, inception=5.3, load=0.5, length=40)


def simulated(label, seed=1):
    when = datetime(2024, 1, 1, tzinfo=UTC)
    return simulate_through_fault(label, trigger=when, rated_current=400, voltage_kv=110, seed=seed)


def rewired(recording, change):
    """`change` takes the six rows of samples, currents first, to new ones."""
    rows = change(np.array([channel.raw for channel in recording.analog]))
    return replace(recording, analog=tuple(replace(c, raw=row) for c, row in zip(recording.analog, rows, strict=True)))


def seen(scene, roles=CURRENTS + VOLTAGES, **settings):
    return record(np.random.default_rng(0), scene, Recorder(roles=roles, **settings), CONDITIONS.length)[0]


def stepped(*states, cycles=8):
    """Currents that hold each set of three phasors in turn."""
    times = np.arange(40 * cycles * len(states)) / 2000
    rows = (np.repeat(np.array(states).T, 40 * cycles, axis=1) * np.exp(2j * np.pi * 50 * times)).real
    return Recording(
        times, tuple(Analog(f"I{p}", "A", row, to_primary=1.0) for p, row in zip("ABC", rows, strict=True))
    )


@quick
@given(labels, seeds, st.sampled_from(["BCA", "CAB", "ACB", "BAC", "CBA"]))
def test_renaming_the_phases_renames_the_class_in_either_rotation(label, seed, phases):
    (case, _), order = next(unseen_cases((label,), 1, seed)), [phases.index(letter) for letter in "ABC"]
    original = diagnose(case.recording)
    turned = diagnose(rewired(case.recording, lambda rows: rows[order + [3 + n for n in order]]))
    assert turned.label == renamed(original.label, phases)
    assert turned.confidence == pytest.approx(original.confidence, abs=1e-4)


@quick
@given(labels, seeds, st.floats(-4, 6), st.floats(-4, 6))
def test_scaling_changes_nothing(label, seed, current, voltage):
    case, _ = next(unseen_cases((label,), 1, seed))
    original = diagnose(case.recording)
    scaled = diagnose(rewired(case.recording, lambda rows: rows * 10 ** np.repeat([current, voltage], 3)[:, None]))
    assert (scaled.label, scaled.confidence) == (original.label, pytest.approx(original.confidence, abs=1e-4))


@quick
@given(labels, seeds, st.sampled_from([(1, 6), (1, 4), (5, 12), (2, 3), (5, 3), (8, 1)]), st.sampled_from([50, 60]))
def test_neither_the_sample_rate_nor_a_wrongly_declared_frequency_changes_the_class(label, seed, ratio, frequency):
    original = simulated(label, seed)
    resampled = rewired(original, lambda rows: resample_poly(rows, *ratio, axis=1, padtype="antireflect"))
    times = np.arange(len(resampled.analog[0].raw)) * original.times[1] * ratio[1] / ratio[0] * 50 / frequency
    found = diagnose(replace(resampled, times=times, digital=()))
    assert found.label == diagnose(original).label
    assert found.frequency == pytest.approx(frequency, abs=0.2)


@pytest.mark.parametrize("channels", [slice(0, 3), slice(3, 6), slice(0, 6)], ids=["currents", "voltages", "both"])
def test_each_fault_is_named_from_currents_or_voltages_or_both(channels):
    recordings = [simulated(label) for label in FAULTS]
    assert tuple(diagnose(replace(r, analog=r.analog[channels])).label for r in recordings) == FAULTS


def test_unseen_conditions_are_named_and_look_alikes_are_not_called_faults():
    assert sum(diagnose(case.recording).label == label for case, label in unseen_cases(FAULTS, 200, seed=7)) >= 196
    assert sum(diagnose(case.recording).label in FAULTS for case, _ in unseen_cases(("none",), 100, seed=7)) <= 2


def test_peak_duration_and_i2t_are_those_of_the_closed_form():
    load = balanced(100.0)
    found = diagnose(stepped(load, load + np.array([0, 2000, 0]) * balanced(-1j), load))
    amplitude = abs(100 - 2000j)
    assert found.label == "BG"
    assert found.stage.start == pytest.approx(0.16, abs=0.002)
    assert found.duration == pytest.approx(0.16, abs=0.005)
    assert found.stress.peak == pytest.approx(amplitude, rel=0.005)
    assert found.stress.i2t == pytest.approx(amplitude**2 / 2 * 0.16, rel=0.02)


def test_an_evolving_and_reclosed_fault_is_named_by_its_first_stage():
    load, two_phase = balanced(100.0), np.array([0, -1500, 1500])
    found = diagnose(stepped(load, load + two_phase, balanced(-1800j), load * 0, balanced(-1800j), load * 0))
    assert (found.label, found.stress.shots) == ("BC", 2)
    assert "It became ABC at 0.32 s" in wording.summary(found)


@pytest.mark.parametrize("earthing", ["isolated", "resonant"])
def test_an_earth_fault_with_no_fault_current_is_named_from_voltages_and_else_not_denied(earthing):
    scene = faults.short_circuit(np.random.default_rng(3), replace(CONDITIONS, earthing=earthing), "CG", eventful=False)
    full = seen(scene)
    assert (diagnose(full).label, diagnose(full).stress.rose) == ("CG", False)

    between = seen(scene, LINE_VOLTAGES)
    residual = Analog("3U0", "V", sum(channel.values for channel in full.analog[3:]))
    found = diagnose(replace(between, analog=(*between.analog, residual)))
    assert (found.label, found.suspicious) == ("unknown", True)
    assert "3U0 shows an earth fault" in found.reason


def test_a_delta_star_unit_turns_an_earth_fault_into_two_phases_and_hides_a_phase_fault():
    def beyond(label):
        scene = faults.short_circuit(np.random.default_rng(2), CONDITIONS, label, eventful=False)
        return diagnose(seen(faults.across_delta_star(scene)))

    assert beyond("AG").label == "CA"
    assert wording.headline(beyond("BC")) == "Short circuit, not named"


def test_a_reversed_or_unwired_channel_is_put_right_and_mentioned():
    motor = seen(lookalikes.motor_start(np.random.default_rng(4), CONDITIONS), CURRENTS + LINE_VOLTAGES)
    unwired = diagnose(rewired(motor, lambda rows: rows * np.array([1, 0, 1, 1, 1])[:, None]))
    assert (unwired.label, unwired.notes) == (
        "none",
        ["Current B is not wired, and was worked out from the other two."],
    )
    turned = diagnose(rewired(simulated("AB"), lambda rows: rows * np.array([1, -1, 1, 1, 1, 1])[:, None]))
    assert (turned.label, turned.notes) == ("AB", ["The polarity of current B is reversed, and was put right."])


@pytest.mark.parametrize("samples", [slice(0, 60), slice(0, None, 24), slice(0, 545)], ids=["short", "slow", "cut off"])
def test_a_record_that_cannot_show_its_fault_is_declined_and_not_cleared(samples):
    whole = simulated("AG")
    part = replace(rewired(whole, lambda rows: rows[:, samples]), times=whole.times[samples], digital=())
    assert (diagnose(part).label, diagnose(part).confidence) == ("unknown", 0)


def test_noise_is_no_fault_and_a_signal_at_another_frequency_is_declined():
    whole = simulated("AG")
    assert diagnose(rewired(whole, lambda rows: np.random.default_rng(0).normal(size=rows.shape))).label == "none"
    assert diagnose(replace(whole, times=whole.times / 8)).label == "unknown"


def test_the_circuit_gives_the_textbook_earth_fault_current_and_offset():
    # I = 3E / (Z1 + Z2 + Z0), and an R-L loop closed at voltage zero peaks at 1 + exp(-πR/X) times that.
    z1, z0, far = 0.01 + 0.1j, 0.02 + 0.2j, 1e6 + 1j
    run = Run(Circuit((z1 / 2, z0 / 2), (z1 / 2, z0 / 2), (far, far), 1e-4, 1e-4, 1e-3, {1.0: balanced(1.0)}))
    run.switch(0.25, "AG", fault=Fault((0,), 1e-5, 1e-5))
    first, settled = (np.abs(run.states(np.linspace(t, t + 1, 500))[LINE][0]).max() for t in (0.25, 30))
    assert settled == pytest.approx(3 / abs(2 * z1 + z0), rel=0.002)
    assert first / settled == pytest.approx(1 + np.exp(-np.pi * 0.1), rel=0.01)


def test_the_wolves_beat_random_search_on_a_smooth_bowl_at_equal_cost():
    def best(method):
        trials = []

        def bowl(point):
            trials.append(point)
            return float(np.sum((point - 0.3) ** 2))

        return np.mean([method(bowl, np.random.default_rng(seed))[0] for seed in range(20)]), len(trials)

    (wolves, wolf_trials), (random, random_trials) = best(search.grey_wolf), best(search.random_search)
    assert wolf_trials == random_trials
    assert wolves < 0.7 * random
