import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from diagnostics.series import DAY, HOUR, MINUTE, Series
from diagnostics.thermal import network
from diagnostics.thermal.cause import CAUSES, name_cause
from diagnostics.thermal.lag import lag
from diagnostics.training.thermal.cases import TRAINING_UNITS, simulate_cases
from diagnostics.unit import Unit

TIMES = 20_000 * DAY + np.arange(288) * 10 * MINUTE
LOAD = 0.65 + 0.3 * np.sin(2 * np.pi * TIMES / DAY)
PHASES = ("winding_temp_a", "winding_temp_b", "winding_temp_c")
EVERYTHING = (*PHASES, "top_oil_temp", "tap_changer_temp", "ambient_temp", "load")


def follow(target, minutes):
    return lag(target, np.full(len(target), np.exp(-10 / minutes)), target[0])


def oil_unit(cause, channels=EVERYTHING, phase=2, load=LOAD):
    """Textbook behaviour, written without the simulator that the network learned from."""
    load = np.maximum(load, 1.3 * (cause == "overload") * (np.arange(288) > 200))
    ambient = np.full(288, 47.0 if cause == "high_ambient" else 18.0)
    rise = follow(50 * ((1 + 6 * load**2) / 7) ** 0.8, 120)
    expected = {"top_oil_temp": ambient + rise, "tap_changer_temp": ambient + 0.9 * rise}
    expected |= dict.fromkeys(PHASES, ambient + rise + 20 * load**1.6)
    everywhere = {"cooling": 0.4 * rise, "magnetic_circuit": 14}.get(cause, 0)
    measured = {name: values + everywhere for name, values in expected.items()}
    measured[PHASES[phase]] += 20 * load**2 * (cause == "winding")
    measured["tap_changer_temp"] += follow(20 * load**2, 40) * (cause == "tap_changer")
    measured = {name: values.round() for name, values in measured.items()} | {"load": load, "ambient_temp": ambient}
    return Series(TIMES, {name: measured[name] for name in channels}), expected


@pytest.mark.parametrize("cause", CAUSES)
def test_each_textbook_case_gets_its_name(cause):
    assert name_cause(Unit("oil"), *oil_unit(cause)).type == cause


def test_the_shipped_network_names_the_faults_of_units_it_has_not_seen():
    cases = simulate_cases(range(TRAINING_UNITS.stop, TRAINING_UNITS.stop + 80), windows=2)
    named = network.shipped().probabilities(*cases.inputs).argmax(axis=1)
    assert f1_score(cases.labels[cases.equipped], named[cases.equipped], average="macro") > 0.94


def test_it_does_not_matter_which_phase_is_hot():
    first, last = (name_cause(Unit("oil"), *oil_unit("winding", phase=phase)) for phase in (0, 2))
    assert first.probabilities == pytest.approx(last.probabilities)


def test_with_top_oil_alone_it_says_what_it_cannot_separate():
    cause = name_cause(Unit("oil"), *oil_unit("cooling", ("top_oil_temp", "ambient_temp", "load")))
    assert cause.fault == "cooling"
    assert {"winding", "tap_changer"} <= set(cause.alternatives)
    assert "no tap changer temperature or winding temperature reading" in cause.explanation
    assert "any fans or pumps" in cause.action


def test_with_every_sensor_a_clear_case_has_one_cause():
    cause = name_cause(Unit("oil"), *oil_unit("winding"))
    assert (cause.alternatives, cause.explanation) == ((), "The pattern points to winding overheating.")
    assert "oil sample" in cause.action


@pytest.mark.parametrize("truth", ["cooling", "magnetic_circuit"])
def test_under_a_steady_load_cooling_is_named_and_the_core_is_not_ruled_out(truth):
    cause = name_cause(Unit("oil"), *oil_unit(truth, load=np.full(288, 0.5)))
    assert (cause.fault, cause.alternatives) == ("cooling", ("magnetic_circuit",))
    assert "until the load has varied" in cause.explanation


def test_without_a_rating_nothing_is_called_overload():
    assert name_cause(Unit("oil"), *oil_unit("overload"), rated=False).probabilities["overload"] == 0


@pytest.mark.parametrize("rows", [slice(None, None, 6), slice(144, None), TIMES % DAY > 5 * HOUR])
def test_hourly_readings_a_short_window_and_gaps_give_the_same_name(rows):
    measured, expected = oil_unit("winding")
    assert (
        name_cause(Unit("oil"), measured[rows], {name: row[rows] for name, row in expected.items()}).type == "winding"
    )


def test_a_window_with_nothing_in_it_still_gives_plain_numbers():
    blank = Series(TIMES[:1], {"top_oil_temp": np.array([np.nan]), "load": np.array([np.inf])})
    json.dumps(name_cause(Unit("oil"), blank, {}).evidence(), allow_nan=False)


def test_a_branch_equals_a_standard_encoder_layer_read_at_its_class_token():
    branch = network.shipped().branches[0]
    layer = torch.nn.TransformerEncoderLayer(128, 8, 256, dropout=0, batch_first=True)
    layer.self_attn, layer.norm1, layer.norm2 = branch.attention, branch.attention_norm, branch.output_norm
    layer.linear1, _, layer.linear2 = branch.feed_forward
    torch.manual_seed(0)
    context, rows = torch.randn(5, 8), torch.randn(5, 48, 17)
    torch.testing.assert_close(branch(context, rows), layer(branch.tokenise(context, rows))[:, 0])


def test_headroom_and_the_wording_load_without_torch():
    check = "import sys, diagnostics.thermal.headroom, diagnostics.thermal.cause; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
