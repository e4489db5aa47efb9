import csv
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagnostics.series import to_datetime
from fleet.formats.codes import Register
from fleet.formats.options import Options
from fleet.formats.records import FormatError
from fleet.formats.series.read import SeriesFile, read_series
from fleet.formats.tabular import tables
from tests.fielddata import field_file
from tests.formats.spreadsheets import ods, xls, xlsx

FLEET = {"T1", "T2"}
AUTUMN_NIGHTS = {"Europe/Berlin": "2024-10-26T22:00Z", "America/New_York": "2024-11-03T03:00Z"}


def read(data, **options):
    data = data.encode() if isinstance(data, str) else data
    return read_series(data, Options(**{"transformer": "T1", "register": Register(lambda: FLEET), **options}))


def listed(readings):
    arrays = zip(readings.unit, readings.channel, readings.time, readings.value, strict=True)
    return sorted((readings.codes[u], readings.channels[c], f"{to_datetime(t):%F %R}", v) for u, c, t, v in arrays)


def values(data, **options):
    readings, _ = read(data, **options)
    assert readings.refused == []
    return listed(readings)


CLEAN = [
    ("T1", "co2", "2024-01-02 06:00", 1250.5),
    ("T1", "co2", "2024-01-13 18:30", 1300),
    ("T1", "top_oil_temp", "2024-01-02 06:00", 60),
    ("T1", "top_oil_temp", "2024-01-13 18:30", 65),
]
EARLY, LATE = datetime.fromisoformat("2024-01-02 06:00"), datetime.fromisoformat("2024-01-13 18:30")


@pytest.mark.parametrize(
    "text",
    [
        "time,top_oil_temp,co2\n2024-01-02T06:00:00Z,60,1250.5\n2024-01-13T18:30:00Z,65,1300\n",
        "Export;;\n\nZeit;Oil temp (°F);CO₂\n13.01.2024 18:30;149;1.300\n;;\n02.01.2024 06:00;140;1.250,5\n",
        'Date,Time,,OTI,Carbon dioxide\n1/2/24,6:00 AM,,60,"1,250.5"\n1/13/24,6:30 PM,,65,"1,300"\n',
        "when\tOil\tCO2\n\t°F\tppm\n2024-01-02 06:00\t140\t1250.5\n2024-01-13 18:30\t149\t1300\n",
        "Time (UTC+1),top_oil_temp,co2\n2024-01-02 07:00,60 °C,1250.5 ppm\n2024-01-13 19:30,149°F,1300\n",
        "time,top_oil_temp,co2\n45293.25,60,1250.5\ntime,top_oil_temp,co2\n45304.7708333333,65,1300\n",
        "time,tag,value\n2024-01-13 18:30,CO2,1300\n2024-01-02 06:00,Top oil,60\n2024-01-02 06:00,co2,1250.5\n"
        "2024-01-13 18:30,Top oil,65\n2024-01-13 18:40,Top oil,Bad\n",
        "Tag,Timestamp,Value,Units,Quality\nN.T1.OilTemp,1704175200,140,degF,Good\nN.T1.OilTemp,1705170600,149,degF,Good\n"
        "N.T1.OilTemp,1705170660,0,degF,Bad\nN.T1.CO2,1704175200,1250.5,ppm,Good\nN.T1.CO2,1705170600,1300,ppm,Good\n",
    ],
    ids=["clean", "German", "American", "units row", "units in cells", "pasted", "long", "historian"],
)
def test_every_way_of_saving_gives_the_clean_files_values(text):
    assert values(text) == CLEAN


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_workbooks_give_the_clean_files_values(write):
    header = ["Timestamp", "Oil temp (°F)", "CO2"]
    sheets = {
        "Notes": [["Read me"]],
        "A": [["Log"], [], header, [EARLY, 140, "1250,5"]],
        "B": [header, [LATE, 149, 1300]],
    }
    readings, description = read(write(sheets))
    assert listed(readings) == CLEAN
    assert "Sheet 'Notes' was not used: it holds no series." in description.notes


def test_a_sheets_own_number_is_never_taken_for_thousands():
    rows = [["time", "load", "h2"], [EARLY, 1.025, "0,5"]]
    assert [value for *_, value in values(xlsx({"S": rows}))] == [0.5, 1.025]


def test_sheets_headings_and_a_column_can_each_name_the_transformer():
    expected = [("T1", "h2", "2024-01-02 06:00", 1), ("T2", "h2", "2024-01-02 06:00", 2)]
    book = xlsx({"T1": [["time", "H2"], [EARLY, 1]], "T2": [["time", "H2"], [EARLY, 2]]})
    assert values(book) == expected
    assert values(f"time,T1 hydrogen,T2 hydrogen\n{EARLY},1,2", transformer="") == expected
    assert values(f"time,Unit,H2\n{EARLY},,1\n{EARLY},T2,2") == expected
    assert values(f"time,Turbine,H2\n{EARLY},T1,1\n{EARLY},T2,2") == expected
    assert values(f"time,name,parameter,value\n{EARLY},T1,H2,1\n{EARLY},T2,H2,2") == expected


def test_readings_that_may_be_another_units_are_not_given_to_the_chosen_one():
    book = xlsx({"T1": [["time", "H2"], [EARLY, 1]], "T9": [["time", "H2"], [LATE, 2]]})
    assert [code for code, *_ in values(book)] == ["T1", "T9"]
    readings, _ = read(f"time,Unit,H2\n{EARLY},T1,1\n{LATE},,2\n{EARLY},T2,3\n{LATE},,4")
    assert [(code, value) for code, *_, value in listed(readings)] == [("T1", 1), ("T1", 2), ("T2", 3)]
    assert [(refusal.row, refusal.field) for refusal in readings.refused] == [(5, "transformer")]


def test_a_saturated_sensor_reads_as_the_end_of_its_range():
    found = values(f"time,Oil temp (°F),H2\n{EARLY},>302,> 3000\n{LATE},>150 °C,≥2000")
    assert [value for *_, value in found] == [3000, 2000, 150, 150]
    readings, _ = read(f"time,C2H2\n{EARLY},>LOQ\n{LATE},<LOQ")
    assert (readings.value.tolist(), [refusal.row for refusal in readings.refused]) == ([0], [2])


@pytest.mark.parametrize("title", ["Time zone: UTC + 10", "Site,North\nTimezone,Australia/Brisbane", "TimeZone=+10:00"])
def test_a_zone_in_the_title_is_used_unless_another_is_chosen(title):
    text = f"{title}\ntime,H2\n2024-01-02 16:00,1"
    assert [values(text)[0][2], values(text, zone="UTC")[0][2]] == ["2024-01-02 06:00", "2024-01-02 16:00"]


def test_a_zone_or_a_unit_that_the_file_leaves_in_doubt_is_asked_for():
    for zone in (
        "CST",
        "UTC+5.5",
        "(UTC+01:00) Amsterdam, Berlin",
        "GMT Standard Time",
        "UTC\nDevice time zone: UTC+1",
    ):
        with pytest.raises(FormatError, match="title gives the time zone"):
            read(f"Time zone: {zone}\ntime,H2\n{EARLY},1")
        assert values(f"Time zone: {zone}\ntime,co2\n2024-01-02T06:00Z,1250.5") == CLEAN[:1]
    for title in ("Time zone: Local", "Site,Time zone,Logger"):
        assert values(f"{title}\ntime,co2\n{EARLY},1250.5") == CLEAN[:1]
    with pytest.raises(FormatError, match="row of units"):
        read(f"time,Oil temp (°C)\n,°F\n{EARLY},140")
    assert values(f"time,Oil temp (°F)\n,degF\n{EARLY},140") == CLEAN[2:3]


def test_hours_of_running_time_are_not_taken_for_a_spreadsheets_dates():
    assert values(f"Run time,Stamp\n45000,{EARLY}") == [("T1", "run_time", "2024-01-02 06:00", 45000)]


def test_a_quality_column_of_its_own_leaves_out_only_that_channel():
    assert values(f"time,H2 (ppm),H2 quality,CO\n{EARLY},1,Bad,2") == [("T1", "co", "2024-01-02 06:00", 2)]


def test_every_column_is_accounted_for():
    text = f"No.,time,Oil temp (°F),Oil temp max,Heater (kW),Remark,Fans,\n1,{EARLY},140,62,900,ok,ON,5\n"
    readings, description = read(text)
    assert description.lines()[:8] == [
        "No. -> not used (it numbers the rows)",
        "time -> time",
        "Oil temp (°F) -> top_oil_temp (converted from °F to °C)",
        "Oil temp max -> oil_temp_max (a channel of your own, since 'Oil temp (°F)' is top_oil_temp)",
        "Heater (kW) -> heater_kw (a channel of your own)",
        "Remark -> not used (it holds text, not numbers)",
        "Fans -> fans_on",
        "column 8 -> not used (it has no heading)",
    ]
    assert readings.value.tolist() == [60, 62, 900, 1]


@pytest.mark.parametrize(
    ("header", "channels"),
    [
        ("Winding temp C,x", ["winding_temp", "x"]),
        ("Winding temp A,Winding temp C", ["winding_temp_a", "winding_temp_c"]),
        ("Winding temp (A),Winding temp (C)", ["winding_temp_a", "winding_temp_c"]),
        ("Load,x", ["load_unscaled", "x"]),
    ],
)
def test_a_doubtful_heading_is_judged_by_its_neighbours_and_values(header, channels):
    assert read(f"time,{header}\n{EARLY},75,80")[0].channels == channels


def test_a_mapping_overrides_the_guess_and_keeps_the_headings_unit():
    mapping = {"stamp": "time", "probe": "winding_temp", "X": "T2/load (%)", "H2": "ignore"}
    assert values("stamp,Probe (°F),X,H2\n1704175200,212,50,3", mapping=mapping) == [
        ("T1", "winding_temp", "2024-01-02 06:00", 100),
        ("T2", "load", "2024-01-02 06:00", 0.5),
    ]


def test_historian_tags_lead_to_their_sensors():
    text = f"time,tag,value\n{EARLY},ai_0042,61\n"
    assert values(text, transformer="", tags={"AI_0042": "T2/top_oil_temp", "absent": "T1/h2"}) == [
        ("T2", "top_oil_temp", "2024-01-02 06:00", 61)
    ]


def test_a_bad_cell_costs_only_itself_and_a_bad_time_only_its_row():
    readings, _ = read(f"time,h2,co\n{EARLY},1O,2\n\n2024-02-30,3,4\n{LATE},<0.5,#N/A\n")
    assert listed(readings) == [("T1", "co", "2024-01-02 06:00", 2), ("T1", "h2", "2024-01-13 18:30", 0)]
    assert [(refusal.row, refusal.field) for refusal in readings.refused] == [(2, "h2"), (4, "time")]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2", {}, "No time column"),
        (f"{EARLY},2\n{LATE},3", {}, "no header"),
        (f"time,note\n{EARLY},fine", {}, "No column of readings"),
        (f"time,h2,h2\n{EARLY},1,2", {}, "2 columns are headed 'h2'"),
        (f"time,Oil temp,Unit\n{EARLY},140,°F", {}, "gives units row by row"),
        (f"time,value\n{EARLY},1", {}, "--map value=CHANNEL"),
        (f"time,h2,co\n{EARLY},1,2\ntime,co,h2\n{LATE},1,2", {}, "Line 3 starts a second table"),
        ("time,h2\n01/02/2024,1", {}, "'01/02/2024' could be day first or month first"),
        (f"time,h2\n{EARLY},1", {"transformer": ""}, "names no transformer"),
        (f"time,tag,value\n{EARLY},h2,1", {"transformer": ""}, "names no transformer"),
        (f"time,h2\n{EARLY},1", {"mapping": {"h3": "h2"}}, "The mapping names 'h3'"),
        (f"time,P (MW)\n{EARLY},1", {"mapping": {"P (MW)": "load"}}, "does not convert to load"),
        ("time,h2\n01/02/2024,1\n13/02/2024,1", {"date_order": "mdy"}, "cannot be read month first"),
        (f"time,h2\n{EARLY},1", {"zone": "Mars/Olympus"}, "not a time zone"),
    ],
)
def test_a_file_that_cannot_be_understood_names_the_cause(text, options, message):
    with pytest.raises(FormatError, match=message):
        read(text, **options)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(tables, "BLOCK_CHARS", 50)


def test_a_date_at_the_very_end_settles_the_order_for_the_first_block(small_blocks):
    text = "time,h2\n" + "".join(f"01/{day:02}/2024 06:00,{day}\n" for day in range(2, 14))
    chunks = list(SeriesFile(text.encode(), Options(transformer="T1")).chunks())
    assert len(chunks) > 2
    assert listed(chunks[0])[0] == ("T1", "h2", "2024-01-02 06:00", 2)


def test_a_change_of_order_late_in_a_file_refuses_it(small_blocks):
    days = [f"{day}/01/2024" for day in range(13, 31)] + [f"02/{day}/2024" for day in range(10, 20)]
    with pytest.raises(FormatError, match="Some dates are day first, but '02/13/2024' is not"):
        read("time,h2\n" + "".join(f"{day},1\n" for day in days))


def autumn_night(zone, step):
    """Wall time and UTC around a change of the clocks, with the minute count as the value."""
    for minute in range(0, 360, step):
        moment = datetime.fromisoformat(AUTUMN_NIGHTS[zone]) + timedelta(minutes=minute)
        yield f"{moment.astimezone(ZoneInfo(zone)):%F %R}", f"{moment:%F %R}", minute


@pytest.mark.parametrize("zone", AUTUMN_NIGHTS)
@pytest.mark.parametrize("step", [10, 60])
@pytest.mark.parametrize(
    "arrange", [list, lambda rows: rows[::-1], sorted], ids=["as logged", "newest first", "sorted"]
)
def test_the_repeated_autumn_hour_is_placed_by_the_order_of_the_rows(zone, step, arrange, small_blocks):
    rows = list(autumn_night(zone, step))
    lines = [f"{code},{wall},{value}\n" for wall, _, value in arrange(rows) for code in ("T1", "T2")]
    expected = [(code, "h2", utc, value) for code in ("T1", "T2") for _, utc, value in rows]
    assert values("transformer,time,h2\n" + "".join(lines), site_zone=zone) == expected


def test_shuffled_rows_of_the_repeated_hour_are_refused_rather_than_guessed():
    rows = list(autumn_night("Europe/Berlin", 10))
    random.Random(1).shuffle(rows)
    readings, _ = read("time,h2\n" + "".join(f"{wall},{value}\n" for wall, _, value in rows), zone="Europe/Berlin")
    assert listed(readings) == sorted(("T1", "h2", utc, value) for wall, utc, value in rows if " 02:" not in wall)
    assert len(readings.refused) == 12


def test_a_time_that_the_spring_change_skips_is_refused_unless_another_zone_is_chosen():
    text = "time,h2\n2024-03-31 02:30,1\n2024-03-31 03:30,2\n"
    readings, _ = read(text, site_zone="Europe/Berlin")
    assert listed(readings) == [("T1", "h2", "2024-03-31 01:30", 2)]
    assert "does not exist" in readings.refused[0].cause
    assert len(values(text, site_zone="Europe/Berlin", zone="UTC+1")) == 2


PHASES = [f"{quantity}_{phase}" for quantity in ("winding_temp", "current", "voltage") for phase in "abc"]
EDP = [*PHASES[:3], "ambient_temp", "grd_prod_pwr_avg", *PHASES[3:]]
GASES = ["h2", "ch4", "c2h2", "c2h4", "c2h6", "co", "co2"]
MONITORS = [*(f"F_part_{part}" for part in "1234"), "G", "I_part_1", "I_part_2"]


@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("edp/T01.csv", EDP),
        ("edp/T06.csv", EDP),
        ("ett/ETTh1.csv", ["hufl", "hull", "mufl", "mull", "lufl", "lull", "top_oil_temp"]),
        ("gas-monitors/Transformer_D_Lancaster.csv", [*GASES, "o2", "water"]),
        *((f"gas-monitors/transformer_{name}.csv", GASES) for name in MONITORS),
    ],
)
def test_field_files_give_what_the_standard_library_reads_from_them(name, channels):
    path = field_file(name)
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.reader(file, delimiter=";" if "/transformer_" in name else ","))[1:]
    broken = [11] if "F_part_4" in name else []
    rows = [row for line, row in enumerate(rows, 2) if line not in broken]
    readings, _ = read(path.read_bytes())
    assert readings.channels == channels
    assert [refusal.row for refusal in readings.refused] == broken
    assert readings.value.tolist() == [float(cell.replace(",", ".")) for row in rows for cell in row[1:]]
    assert [to_datetime(time) for time in readings.time[:: len(channels)]] == [field_time(row[0]) for row in rows]


def field_time(text):
    if "/" in text:
        return datetime.strptime(text, "%d/%m/%Y %H:%M").replace(tzinfo=UTC)
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


CELLS = ["time", "date", "tag", "value", "unit", "quality", "transformer", "H2", "Load", "Oil temp (°F)", "x", "", "T1"]
CELLS += [
    "2024-10-27 02:30",
    "2024-01-02T06:00Z",
    "01/13/24",
    "10:00",
    "45000",
    "1,234",
    "0.5",
    "<1",
    "Bad",
    "°C",
    '"',
    "²",
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(st.sampled_from(CELLS[:13]), min_size=1, max_size=4),
    st.lists(st.lists(st.sampled_from(CELLS) | st.text(max_size=4), max_size=4), max_size=4),
    st.sampled_from(",;"),
)
def test_any_table_gives_finite_readings_or_a_message(header, rows, separator):
    lines = [["time", *header], *([CELLS[13 + index], *row] for index, row in enumerate(rows)), *rows]
    try:
        readings, _ = read("\n".join(map(separator.join, lines)), site_zone="Europe/Berlin")
    except FormatError:
        return
    assert np.isfinite(readings.value).all()
    assert len(listed(readings)) == len(readings.row)
