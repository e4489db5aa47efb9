"""The public field data that the evaluation runs on, and the periods it is split into."""

from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from diagnostics.findings import Finding
from diagnostics.load import CURRENTS
from diagnostics.series import DAY, Series, to_micros
from diagnostics.temperature.sensors import AMBIENT, SENSORS
from diagnostics.thermal.inputs import VOLTAGES

WINDINGS = SENSORS[:3]
MONTH = 30.44 * DAY


def moment(text: str) -> int:
    """Microseconds since 1970, from an ISO time in UTC."""
    return to_micros(datetime.fromisoformat(text).replace(tzinfo=UTC))


T06_LEARNED = moment("2017-08-01")
T01_REPAIRED = moment("2017-08-11T13:14")  # "Transformer fan damaged" in EDP's log
T01_RELEARNED = moment("2017-08-12"), moment("2017-09-01")
END = moment("2018-01-01")


def _series(table: pd.DataFrame) -> Series:
    times = pd.DatetimeIndex(table.index).as_unit("us").to_numpy("int64")
    return Series(times, {str(name): table[name].to_numpy(float) for name in table})


def turbine(data: Path, name: str) -> Series:
    """A wind-turbine transformer from EDP Open Data."""
    table = pd.read_csv(data / "edp" / f"{name}.csv", index_col=0, parse_dates=True)
    return _series(table.set_axis([*WINDINGS, AMBIENT, "power", *CURRENTS, *VOLTAGES], axis=1))


def grid_unit(data: Path) -> Series:
    """The oil unit of Zhou et al.'s ETT data. Its six loads have no units, so they stay channels of their own."""
    table = pd.read_csv(data / "ett" / "ETTh1.csv", index_col=0, parse_dates=True)
    return _series(table.rename(columns=str.lower).rename(columns={"ot": "top_oil_temp"}))


def with_power(ett: Series) -> Series:
    """Its high-side useful and useless loads, taken as MW and MVAr."""
    names = {"top_oil_temp": "top_oil_temp", "hufl": "active_power", "hull": "reactive_power"}
    return Series(ett.times, {channel: ett.values[name] for name, channel in names.items()})


def only(series: Series, *without: str) -> Series:
    """The series without those channels."""
    return Series(series.times, {name: column for name, column in series.values.items() if name not in without})


def alerts(findings: list[Finding], since: int = 0) -> list[Finding]:
    """The sensor and thermal findings that would have opened an alert."""
    return [
        one for one in findings if one.kind in ("sensor", "thermal") and one.severity != "info" and one.raised >= since
    ]
