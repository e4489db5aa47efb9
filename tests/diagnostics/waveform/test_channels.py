from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from diagnostics.simulation.waveform import simulate_through_fault
from diagnostics.waveform.choose import propose
from diagnostics.waveform.naming import phase_sets, winding_of
from diagnostics.waveform.recording import Analog, Digital, Recording
from diagnostics.waveform.trips import own_trips


def sets_in(names, unit="A", phases=None):
    names = names.split("|")
    channels = [Analog(name, unit, np.zeros(1), phase) for name, phase in zip(names, phases or [""] * 99, strict=False)]
    return ["|".join(names[index] for _, index in sorted(found.members.items())) for found in phase_sets(channels)]


@pytest.mark.parametrize(
    "names",
    [
        "IA|IB|IC",
        "IL1|IL2|IL3",
        "iL1-S1|iL2-S1|iL3-S1",
        "I1|I2|I3",
        "IR|IS|IT",
        "IR|IY|IB",
        "I_U|I_V|I_W",
        "IA|IB|IV",
        "IAW|IBW|ICW",
        "IAS|IBS|ICS",
        "Red current|Yellow current|Blue current",
        "Current RED|Current WHITE|Current BLUE",
        "F1-IA|F2-IB|F3-IC",
        "CH 9 I L1|CH 10 I L2|CH 11 I L3",
        "MPI3p1:I A|MPI3p1:I B|MPI3p1:I C",
        "BUS A 25 A|BUS B 25 B|BUS C 25 C",
        "Iа|Iв|Iс",
        "IA ВН|IВ ВН|IС ВН",
        "Ток ф.А|Ток ф.Б|Ток ф.С",
        "Ток Ж|Ток З|Ток К",
        "高压侧A相电流|高压侧B相电流|高压侧C相电流",
        "Corriente fase 1|Corriente fase 2|Corriente fase 3",
        "Strom L1|Strom L2|Strom L3",
        "ＩＡ|ＩＢ|ＩＣ",
        "I_L1_A|I_L2_A|I_L3_A",
        "LINE_A_IL1|LINE_A_IL2|LINE_A_IL3",
        "Ia|Ic",
    ],
)
def test_phases_are_found_in_any_alphabet_and_any_order(names):
    assert sets_in(names + "|IN") == [names]
    assert sets_in("|".join(["3I0", *reversed(names.split("|"))])) == [names]


@pytest.mark.parametrize(
    "names",
    ["VAN|VBN|VCN", "UL1E|UL2E|UL3E", "U1|U2|U3", "V1N|V2N|V3N", "VR|VS|VT", "UU|UV|UW", "VA|VB|VV", "URN|USN|UTN"],
)
def test_voltages_to_earth_are_not_mistaken_for_voltages_between_phases(names):
    channels = [Analog(name, "kV", np.zeros(1)) for name in names.split("|")]
    assert [found.members for found in phase_sets(channels)] == [{"a": 0, "b": 1, "c": 2}]


@pytest.mark.parametrize(
    "names",
    ["Vab|Vbc|Vca", "U12|U23|U31", "UL12|UL23|UL31", "UL1-L2|UL2-L3", "U21|U32", "Uав|Uвс", "VRY|VYB|VBR", "Uab|Ucb"],
)
def test_voltages_between_phases_are_known_as_such(names):
    channels = [Analog(name, "V", np.zeros(1), phase) for name, phase in zip(names.split("|"), "ABC", strict=False)]
    (found,) = phase_sets(channels)
    assert found.members == dict(zip(("ab", "bc", "ca"), range(len(channels)), strict=False))


def test_two_voltages_to_earth_are_no_set():
    assert sets_in("VA|VB", unit="V") == []


def test_windings_that_are_listed_phase_by_phase_are_kept_apart():
    assert sets_in("IA1|IA2|IA3|IB1|IB2|IB3|IC1|IC2|IC3") == ["IA1|IB1|IC1", "IA2|IB2|IC2", "IA3|IB3|IC3"]
    assert sets_in("IAR|IBR|ICR|IAS|IBS|ICS|IAT|IBT|ICT") == ["IAR|IBR|ICR", "IAS|IBS|ICS", "IAT|IBT|ICT"]


@pytest.mark.parametrize("name", ["CH{n}", "I{z}", "I[{z}]", "I{w}[{q}]", "Out{w}:{p}"])
def test_six_or_nine_currents_that_are_only_counted_go_in_threes(name):
    for count in (6, 9):
        names = [name.format(z=z, n=z + 1, w=z // 3 + 1, q=z % 3, p=z % 3 + 1) for z in range(count)]
        assert sets_in("|".join(names)) == ["|".join(names[at : at + 3]) for at in range(0, count, 3)]


def test_three_inputs_lettered_a_b_and_c_do_not_make_a_set_of_their_first_phases():
    names = ["IL1|IL2|IL3", "IL1B|IL2B|IL3B"], ["IL1_A|IL2_A|IL3_A", "IL1_B|IL2_B|IL3_B", "IL1_C|IL2_C|IL3_C"]
    for bays in names:
        assert sets_in("|".join(bays)) == bays


def test_the_phase_field_serves_when_the_names_say_nothing():
    assert sets_in("north|east|south|west", phases="ABCN") == ["north|east|south"]
    assert sets_in("ch1|ch2|ch3") == []


def test_the_unit_outranks_the_name_but_a_name_will_do_without_one():
    assert sets_in("Ia|Ib|Ic", unit="deg") == []
    for unit in ("", "pu", "кА", "Amps", "A sec", "À", "I/In"):
        assert sets_in("Ia|Ib|Ic", unit=unit) == ["Ia|Ib|Ic"]


@pytest.mark.parametrize(
    ("name", "winding"),
    [
        ("HV IR", "high"),
        ("IA_LV", "low"),
        ("IA ВН", "high"),
        ("Ia НН", "low"),
        ("主变_中压侧_Ia", "middle"),
        ("CH 1 IA", ""),
    ],
)
def test_the_winding_is_read_from_the_name(name, winding):
    assert winding_of(Analog(name, "A", np.zeros(1))).removesuffix("-voltage") == winding


def test_among_bays_the_disturbed_one_is_chosen_with_its_own_voltages():
    def bay(label, name):
        when = datetime(2024, 1, 1, tzinfo=UTC)
        record = simulate_through_fault(label, trigger=when, rated_current=400, voltage_kv=110)
        return replace(record, analog=tuple(replace(c, name=f"{name} {c.name}") for c in record.analog))

    quiet, faulted, computed = bay("none", "North"), bay("CG", "South"), bay("CG", "Diff")
    trends = tuple(replace(c, name=f"SRC {c.name}", raw=50 + np.abs(c.raw)) for c in quiet.analog)
    record = replace(quiet, analog=trends + computed.analog[:3] + quiet.analog + faulted.analog)
    assert {record.analog[index].name.split()[0] for index in propose(record).choice.values()} == {"South"}


@pytest.mark.parametrize("label", ["AG", "BC"])
def test_of_two_windings_the_one_on_the_faults_side_is_chosen(label):
    record = simulate_through_fault(label, trigger=datetime(2024, 1, 1, tzinfo=UTC), rated_current=1, voltage_kv=20)
    star = record.analog[:3]
    delta = [replace(c, name=f"{c.name} W1", raw=2 * (c.raw - star[n - 1].raw)) for n, c in enumerate(star)]
    choice = propose(replace(record, analog=(*delta, *star))).choice
    assert choice == {"current_a": 3, "current_b": 4, "current_c": 5}


@pytest.mark.parametrize(
    ("name", "is_own"),
    [
        ("87T TRIP", True),
        ("XFMR PCNT DIFF OP", True),
        ("Buchholz trip", True),
        ("Срабатывание ДТО", True),
        ("1号主变_差动保护动作", True),
        ("87R", True),
        ("Diff> TRIP", True),
        ("Idiff Bias Trip", True),
        ("REF Trip HV", True),
        ("TR2PTDF1_OPERATE", True),
        ("PRV trip", True),
        ("87BL", False),
        ("Diff trip enabled", False),
        ("87L Trip", False),
        ("Bus diff trip", False),
        ("Buchholz alarm", False),
        ("87T trip blocked", False),
    ],
)
def test_only_a_trip_by_the_transformers_own_protection_points_inside_it(name, is_own):
    channels = (Digital(name, np.array([0, 0, 1])), Digital(name, np.array([1, 1, 1])))
    assert own_trips(Recording(np.arange(3.0), (), channels)) == [name] * is_own


def test_a_plain_differential_trip_in_a_lines_relay_is_not_the_transformers():
    channels = (Digital("Diff Trip", np.array([0, 0, 1])), Digital("Zone 1 Trip", np.array([0, 0, 0])))
    assert own_trips(Recording(np.arange(3.0), (), channels)) == []
