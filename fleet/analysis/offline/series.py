"""`diagnose series`: sensor faults, overheating and gas trends in files of readings."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from diagnostics.channels import describe
from diagnostics.findings import Finding
from diagnostics.load import RATING_MISMATCH
from diagnostics.pipeline import Step, advance
from diagnostics.series import Series, to_datetime, to_micros
from diagnostics.unit import Unit
from fleet.analysis.compiling import compile_methods
from fleet.analysis.own_sensors import with_own_sensors
from fleet.formats.options import Options, parse_mapping
from fleet.formats.records import FormatError, to_series
from fleet.formats.series.read import read_series

REFUSALS_SHOWN = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE")
    add("--json", action="store_true", help="print JSON instead of text")
    add("--kind", choices=["dry", "oil"], help="if not given: dry when only windings are measured, otherwise oil")
    add("--rated-current", type=_rating, metavar="A", help="where the currents are measured")
    add("--rated-mva", type=_rating, metavar="MVA", help="lets power be judged as load")
    add("--learn-from", type=_moment, metavar="TIME", help="start the baseline afresh here, as after a repair")
    add("--learn-until", type=_moment, metavar="TIME", help="fit the baseline on the data before this time")
    add("--recovered", type=Path, metavar="OUT.csv", help="write measured values where trusted, otherwise estimates")
    add("--transformer", default="", metavar="CODE", help="for rows that name none; the file's name if not given")
    add("--map", action="append", default=[], metavar="COLUMN=CHANNEL")
    add("--zone", default="", help="of times that carry none, such as Europe/Lisbon; UTC if not given")
    add("--date-order", choices=["dmy", "mdy", "ymd"])
    add("--decimal", choices=["point", "comma"])
    add("--sheet", default="", help="read only this sheet")


def _rating(text: str) -> float:
    if not 0 < float(text) < np.inf:
        raise ArgumentTypeError("a rating must be above zero")
    return float(text)


def _moment(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a time such as 2017-08-01 or 2017-08-01T12:00Z") from None
    return to_micros(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def run(options: dict[str, Any]) -> int:
    try:
        units, measures = _read(options)
        nameplates = {code: _unit(code, series, measures, options) for code, series in units.items()}
    except FormatError as error:
        print(error, file=sys.stderr)
        return 1
    compile_methods()
    steps = {code: advance(nameplates[code], None, series) for code, series in units.items()}
    if options["recovered"]:
        _write_best(options["recovered"], units, steps)
    if options["json"]:
        listed = [_as_json(code, finding) for code, step in steps.items() for finding in _listed(step)]
        print(json.dumps({"findings": listed}))
    else:
        print("\n\n".join("\n".join(_text(code, units[code], step)) for code, step in steps.items()))
    return 0


def _read(options: dict[str, Any]) -> tuple[dict[str, Series], dict[str, str]]:
    """Each transformer's readings, and each channel's unit. Files that name the same transformer are joined."""
    measures: dict[str, str] = {}
    channels: dict[str, int] = {}
    parts = defaultdict(list)
    for path in map(Path, options["files"]):
        try:
            with path.open("rb") as file:
                readings, description = read_series(file, _file_options(options, path))
        except (FormatError, OSError) as error:
            raise FormatError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
        refusals = [f"Row {bad.row}, {bad.field}: {bad.cause}" for bad in readings.refused[:REFUSALS_SHOWN]]
        if len(readings.refused) > REFUSALS_SHOWN:
            refusals.append(f"{len(readings.refused) - REFUSALS_SHOWN} more values were refused.")
        print(f"{path}:", *description.lines(), *refusals, sep="\n  ", file=sys.stderr)
        if not len(readings):
            raise FormatError(f"{path}: there are no readings in it.")
        measures |= {column.target: column.unit for column in description.columns}
        numbers = np.array([channels.setdefault(name, len(channels)) for name in readings.channels], np.int32)
        for index in np.unique(readings.unit).tolist():
            own = readings.unit == index
            parts[readings.codes[index]].append(
                (readings.time[own], numbers[readings.channel[own]], readings.value[own])
            )
    units = {}
    for code, pieces in parts.items():
        time, channel, value = map(np.concatenate, zip(*pieces, strict=True))
        units[code] = to_series(time, channel, value, dict(enumerate(channels)))
    return units, measures


def _file_options(options: dict[str, Any], path: Path) -> Options:
    return Options(
        transformer=options["transformer"] or path.stem,
        mapping=parse_mapping(options["map"]),
        zone=options["zone"],
        date_order=options["date_order"],
        decimal={"point": ".", "comma": ",", None: ""}[options["decimal"]],
        sheet=options["sheet"],
        file_name=path.name,
    )


def _unit(code: str, series: Series, measures: dict[str, str], options: dict[str, Any]) -> Unit:
    unit = Unit("oil", **{name: options[name] for name in ("rated_current", "rated_mva", "learn_from", "learn_until")})
    unit = with_own_sensors(unit, [(name, measures.get(name, "")) for name in series.values])
    groups = {describe(name).group for name in series.values}
    if not (groups & {"temperature", "gas"} or unit.own_windings or unit.own_top_oils):
        raise FormatError(f"{code}: no temperature or gas was recognised. Name one, as in --map OT=top_oil_temp.")
    has_oil = "top_oil_temp" in series.values or "gas" in groups or unit.own_top_oils
    has_windings = any(name.startswith("winding_temp") for name in series.values) or unit.own_windings
    return replace(unit, kind=options["kind"] or ("dry" if has_windings and not has_oil else "oil"))


def _listed(step: Step) -> list[Finding]:
    return [finding for finding in step.findings if finding.kind in ("data", "sensor") or finding.severity != "info"]


def _iso(time: int) -> str:
    return to_datetime(time).isoformat().replace("+00:00", "Z")


def _as_json(code: str, finding: Finding) -> dict[str, Any]:
    return {
        "transformer": code,
        **{name: getattr(finding, name) for name in ("kind", "type", "channel", "severity")},
        "started": _iso(finding.started),
        "raised": _iso(finding.raised),
        "cleared": None if finding.cleared is None else _iso(finding.cleared),
        **{name: getattr(finding, name) for name in ("summary", "action", "model", "evidence")},
    }


def _minute(time: int) -> str:
    return f"{to_datetime(time):%Y-%m-%d %H:%M}"


def _text(code: str, series: Series, step: Step) -> Iterator[str]:
    yield f"{code}: {len(series):,} rows, {_minute(series.times[0])} to {_minute(series.times[-1])} UTC"
    yield from (f"  {sentence}" for sentence in (step.status.baseline, *step.status.blind_spots) if sentence)
    if thermal := step.status.thermal:
        life = f"{thermal.life_used_hours:,.1f} hours of insulation life were used in {thermal.hours_covered:,.0f}"
        yield f"  The last hot spot was about {thermal.hot_spot:.0f} °C; {life}."
    findings = [finding for finding in _listed(step) if finding.kind != "data" or finding.type == RATING_MISMATCH]
    for finding in findings:
        end = "still open" if finding.cleared is None else f"cleared {_minute(finding.cleared)}"
        what = f"{finding.kind}: {finding.type.replace('_', ' ')}"
        yield f"\n  {_minute(finding.raised)}  {finding.severity.upper()}  {what} ({end})"
        yield f"    {finding.summary}\n    {finding.action}"
    if not findings:
        yield "\n  No sensor, thermal or gas fault was found."
    if breaks := Counter(finding.type for finding in step.findings if finding.type in ("gap", "frozen")):
        yield f"\n  Gaps: {breaks['gap']}. Frozen spells: {breaks['frozen']}. These went unchecked; --json lists them."


def _write_best(path: Path, units: dict[str, Series], steps: dict[str, Step]) -> None:
    """A reading that is distrusted and cannot be estimated is left blank."""
    tables = []
    for code, series in units.items():
        table, step = pd.DataFrame(series.values), steps[code]
        for channel in series.values:
            table.loc[step.discounted.get(channel, np.zeros(len(series), bool)), channel] = np.nan
            if (recovered := step.estimates.values.get(f"{channel}:recovered")) is not None:
                table[channel] = np.where(np.isnan(recovered), table[channel], recovered.round(3))
        if len(units) > 1:
            table.insert(0, "transformer", code)
        table.insert(0, "time", [_iso(time) for time in series.times.tolist()])
        tables.append(table)
    pd.concat(tables).to_csv(path, index=False)
