"""Headings, numbers and dates, one cell at a time."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagnostics.series import to_datetime
from fleet.formats.codes import Register
from fleet.formats.options import Options
from fleet.formats.records import FormatError
from fleet.formats.series.cells import state_of
from fleet.formats.series.channel_names import guess_channel
from fleet.formats.series.read import read_series
from fleet.formats.series.targets import Targets
from fleet.formats.tabular.dates import date_order, parse_time
from fleet.formats.tabular.numbers import decimal_mark, parse_number, parse_numbers
from fleet.formats.tabular.tables import read_tables

HEADINGS = {
    "h2": ["MAIN: Hydrogen (ppm)", "H₂", "H2 [µl/l]", "Hydrogen (H2)", "h2_ppm", "DGA.H2.PV", "Hydrogen (H2) (ppm)"],
    "c2h2": ["C₂H₂", "Acetylene ppm"],
    "co": ["CO", "Carbon Monoxide (ppm)"],
    "co2": ["CO2", "CO₂ (ppm)"],
    "water": ["H2O", "Moisture in oil (mg/kg)"],
    "top_oil_temp": ["Oil temp (°F)", "OTI", "TopOilTemp", "top_oil_temp_c", "Top oil °C", "Öltemperatur", "Oil (°C)"],
    "winding_temp": ["WTI", "Hot-spot temperature", "HV winding temp [K]", "Winding (C)"],
    "winding_temp_b": ["Trafo_Phase2_Temp", "Winding temp L2", "B phase winding temperature", "Winding Temp 2"],
    "ambient_temp": ["Amb_Temp", "Outdoor air temperature", "Ambient (degF)"],
    "tap_changer_temp": ["OLTC oil temp", "Tap changer temperature"],
    "current_a": [
        "Ia",
        "IL1 (kA)",
        "Current A",
        "Current (A)",
        "Phase A amps",
        "CurPhase1",
        "Load (A)",
        "Load current L1 [A]",
    ],
    "current_c": ["Current (C)", "I_L3", "Current C (A)"],
    "voltage_a": ["Va", "U L1 (kV)", "Volt_Ph1"],
    "load": ["Load (%)", "Loading p.u.", "load_pct"],
    "active_power": ["Load (MW)", "MW", "kW", "P [kW]", "Total active power", "HV_MW_avg", "Power (W)", "LoadMW"],
    "reactive_power": ["MVAr", "Q (Mvar)", "Load kVAr", "Reactive power", "kvar", "Blindleistung", "MVAR"],
    "apparent_power": ["load_mva", "Loading (kVA)", "S (MVA)", "Apparent power", "kVA"],
    "tap_position": ["Tap", "OLTC position"],
    "fans_on": ["Fans running", "Fan status"],
    "buchholz_trip": ["Buchholz trip"],
    None: [
        *(
            "Gear oil temp",
            "Gen_Phase1_Temp",
            "Bottom oil temp",
            "Oil level",
            "Oil temp alarm",
            "OTI_A",
            "Oil temp min",
        ),
        *("Top oil rise", "Water (%RS)", "Moisture (%)", "H2 rate (ppm/day)", "H2 (ppm/day)"),
        *("TAP: Hydrogen (ppm)", "OLTC: Acetylene", "Neutral current", "Fan current A", "VL12", "Voltage AB", "CH4/H2"),
        *("Power", "Active", "Power factor", "Fan power (kW)", "Losses (kW)", "Rating (MVA)", "Feeder 3 MW", "Load W"),
        *("Energy (kWh)", "Reactive power (MW)", "Power L1 (kW)", "Total", "Total current A", "Solar (W/m2)", "W"),
        *("Air pressure", "Wind speed", "Oil temp (°Ra)", "Thyristor phase 1 temp", "Cooling water temp"),
    ],
}


@pytest.mark.parametrize(("heading", "channel"), [(h, channel) for channel, all_ in HEADINGS.items() for h in all_])
def test_a_heading_names_a_standard_channel_only_where_its_meaning_is_plain(heading, channel):
    guess = guess_channel(heading)
    assert (guess and guess.channel) == channel


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        *(("1,234.5", ".", 1234.5), ("1.234,5", ",", 1234.5), ("1 234,5", ",", 1234.5), ("1'234.5", ".", 1234.5)),
        *(("1,234", ".", 1234), ("1,234", ",", 1.234), ("0,5", ".", 0.5), ("1,2E-3", ",", 0.0012)),
        *(("−3", ".", -3), ("(3.5)", ".", -3.5), ("3.5-", ".", -3.5), ("１２", ".", 12)),
        *((word, ".", None) for word in ("", "-", "Bad", "#N/A", "NaN", "I/O Timeout", "#DIV/0!")),
    ],
)
def test_numbers_are_read_as_written_alone_and_in_a_column(text, mark, value):
    assert parse_number(text, mark) == value
    np.testing.assert_equal(parse_numbers(pa.array([text]), mark), ([np.nan if value is None else value], {}))


@pytest.mark.parametrize("text", ["inf", "1e999", "12abc", "1.2.3", "1_000", "0x10", "12 5", "1,234"])
def test_what_is_no_number_is_refused(text):
    values, causes = parse_numbers(pa.array(["7", text]), "")
    assert values[0] == 7
    assert np.isnan(values[1])
    assert text in causes[1]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,"))
def test_any_float_comes_back_exactly(numbers, mark):
    assert parse_numbers(pa.array([repr(n).replace(".", mark) for n in numbers]), mark)[0].tolist() == numbers


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ("a;b\n1,234;0,5", ","),
        ("a;b\n1.234;0,5", ","),
        ('a,b\n"1,234",0.5', "."),
        ("a,b\n1.234,2", "."),
        ("a;b\n0.5;0,5", ""),
    ],
)
def test_the_decimal_mark_is_settled_by_the_whole_table(text, mark):
    assert decimal_mark(read_tables(text.encode())[0]) == mark


@pytest.mark.parametrize(("text", "mark"), [("a;b\n1.234;5", ","), ("a;b\n1.234;0.5", ".")])
def test_a_chosen_decimal_mark_settles_only_what_the_table_leaves_open(text, mark):
    assert decimal_mark(read_tables(text.encode())[0], given=",") == mark


@pytest.mark.parametrize("text", ["a;b\n1,234;5", "a;b\n1.234;5"])
def test_a_decimal_mark_that_stays_open_is_asked_for(text):
    with pytest.raises(FormatError, match=r"Line 2: '1.234' could hold a decimal mark"):
        decimal_mark(read_tables(text.encode())[0])


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31 18:00", "2024/1/31 18:00:00.000", "2024-01-31T19:00+01:00", "2024-01-31 20:00:00 CEST"),
        *("31/01/2024 18:00", "1/31/24 6:00 PM", "31.01.2024, 18.00", "31-Jan-24 18:00:00", "Jan 31st, 2024 6pm"),
        *("Wed, 31 Jan 2024 18:00:00 GMT", "31 January 2024 at 18:00", "2024年1月31日 18:00", "20240131T180000Z"),
        *("20240131180000", "45322.75", "45322,75", "1706724000", "1706724000000", "2024-01-31 13:00:00-0500"),
    ],
)
def test_one_moment_in_many_spellings(text):
    assert parse_time(text, date_order([text])) == datetime(2024, 1, 31, 18, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["2023-02-29", "2024-01-31 25:00", "2024-01-31 00s:00", "2024-01-31 9:00 IST", "12", ""]
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(ValueError, match="time"):
        parse_time(text, "dmy")


@pytest.mark.parametrize(
    ("texts", "order"),
    [(["01/02/2024", "13/02/2024"], "dmy"), (["01/02/2024", "02/13/2024"], "mdy"), (["01.02.2024"], "dmy")],
)
def test_day_or_month_first_is_settled_by_all_dates(texts, order):
    assert date_order(texts) == order


@pytest.mark.parametrize(
    "texts",
    [["01/02/2024", "03/02/2024"], ["13/02/2024", "02/14/2024"], ["24-01-15", "24-01-16"], ["24/01/15", "1/13/15"]],
)
def test_an_order_that_stays_open_is_asked_for(texts):
    with pytest.raises(FormatError, match="--date-order"):
        date_order(texts)


@pytest.mark.parametrize(
    ("header", "channel"),
    [
        ("IR (A),IY (A),IB (A)", "current"),
        ("R phase current,S phase current,T phase current", "current"),
        ("VRN (kV),VYN (kV),VBN (kV)", "voltage"),
        ("Winding temp U,Winding temp V,Winding temp W", "winding_temp"),
        ("T1.WTI_R,T1.WTI_Y,T1.WTI_B", "winding_temp"),
    ],
)
def test_phases_lettered_otherwise_than_a_b_c_keep_their_order(header, channel):
    targets = Targets(Options(register=Register(lambda: {"T1"})))
    targets.decide(names := header.split(","))
    assert [targets.decided[name].channel for name in names] == [f"{channel}_{phase}" for phase in "abc"]


@pytest.mark.parametrize("heading", ["De-energised", "Fans off", "Buchholz trip OK", "Winding temp gradient"])
def test_an_inverted_state_or_a_difference_is_no_standard_channel(heading):
    assert guess_channel(heading) is None


def test_a_fan_that_has_tripped_is_not_on():
    assert (state_of("Tripped", "fans_on"), state_of("Tripped", "buchholz_trip")) == (None, 1)
    assert guess_channel("Fans on/off").channel == "fans_on"


def test_a_heading_of_a_unit_that_is_not_set_up_does_not_feed_the_chosen_one():
    targets = Targets(Options(transformer="T1", register=Register(lambda: {"T1"})))
    targets.decide(["T1 oil temp", "T9 oil temp", "Site ambient"])
    assert [targets.decided[name].code for name in ("T1 oil temp", "T9 oil temp", "Site ambient")] == ["T1", "T9", ""]


def test_a_column_of_hours_beside_the_date_gives_the_time_of_day():
    readings, _ = read_series(b"Date,Hour,Oil temp\n2024-01-13,1,50\n2024-01-13,24,51\n", Options(transformer="T1"))
    assert [f"{to_datetime(time):%d %R}" for time in readings.time] == ["13 01:00", "14 00:00"]
