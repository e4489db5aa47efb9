"""The ratings in an asset list, which come as 40/50/63 for each cooling stage and as 110/20 for each winding."""

import re
from dataclasses import replace
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc

from fleet.formats.options import Column
from fleet.formats.tabular import units
from fleet.formats.tabular.numbers import parse_number, parse_numbers

UNITS = {"rated_mva": "MVA", "voltage_kv": "kV", "low_voltage_kv": "kV", "rated_current": "A", "loss_ratio": ""}
UNITS |= {"top_oil_rise": "K", "hot_spot_rise": "K", "bushing_rating": "p.u.", "tap_changer_rating": "p.u."}
UNITS |= {"impedance": "%"}

_AMOUNT = re.compile(r"(.*?\d)\s*([^\d\s]*)")
# What a nameplate adds to a voltage: the tapping range of 132±8x1.25%, and the connection of 13.8GrdY/7.97.
_TAPPINGS = re.compile(r"\(?\s*(?:±|\+/?-)[^%]*%\s*\)?|\(?\s*\+[^%]*%?\s*/?\s*[-−][^%]*%\s*\)?")
_STAR = re.compile(r"(?<=[\dV])\s*(?:Gr?n?d\.?\s*)?(?:Y|wye)\b(?:\s*/\s*(?P<phase>[\d.,]*\d))?", re.IGNORECASE)
_DELTA = re.compile(r"(?<=[\dV])\s*(?:Δ|D|delta)\b", re.IGNORECASE)
_CHOICES = {"MVA": "kVA or MVA", "kV": "V or kV"}
_DOUBTFUL_FROM = {"MVA": 100, "kV": 1500}  # a larger number with no unit is as likely to be kVA, and must be V
_LARGEST_BARE_SECONDARY = 200  # kV; from here it is as likely to be 208, 400 or 415 V
_WIDEST_COOLING_STAGES = 2  # the ratio of the top rating to the lowest


def read_ratings(cell: str, column: Column, mark: str) -> list[float]:
    """In the field's own unit, the highest first."""
    parts = [_AMOUNT.fullmatch(part.strip()) for part in _plain(cell, column, mark).split("/")]
    amounts: list[float] = []
    for part in parts:
        if part is None or parts[-1] is None or (number := parse_number(part[1], mark)) is None:
            raise ValueError(f"{cell[:40]!r} is not a number.")
        unit = part[2] or parts[-1][2] or column.unit
        if (change := units.conversion(unit, UNITS[column.target])) is None:
            raise ValueError(f"{cell[:40]!r} is not in {UNITS[column.target] or 'plain numbers'}.")
        if not unit:
            _check_bare(cell, column, number, amounts)
        amounts.append(float(change.apply(number)))
    if column.target == "rated_current" and max(amounts) > _WIDEST_COOLING_STAGES * min(amounts):
        raise ValueError(f"{cell[:40]!r} is for several windings. Give the one where the currents are measured.")
    return sorted(amounts, reverse=True)


def _plain(cell: str, column: Column, mark: str) -> str:
    if UNITS[column.target] != "kV":
        return cell[:100]

    def without_phase_voltage(star: re.Match[str]) -> str:
        line = parse_number(re.split(r"[^\d.,]+", star.string[: star.start()].rstrip("kKV "))[-1], mark)
        phase = parse_number(star["phase"] or "", mark)
        return "" if not phase or (line and abs(line / phase - 3**0.5) < 0.02) else f"/{star['phase']}"

    return _STAR.sub(without_phase_voltage, _DELTA.sub("", _TAPPINGS.sub("", cell[:100])))


def with_questions(columns: list[Column], cells: list[pa.StringArray], mark: str) -> list[Column]:
    """Ratings with no unit are in MVA and kV. If some cannot be, the user is asked about all of that kind."""
    bare = [not column.unit and UNITS.get(column.target) in _DOUBTFUL_FROM for column in columns]
    doubted = set()
    for column, own in compress(zip(columns, cells, strict=True), bare):
        numbers = pc.split_pattern(own.filter(pc.invert(pc.match_substring_regex(own, "[A-Za-z]"))), "/").flatten()
        if (parse_numbers(numbers, mark)[0] >= _DOUBTFUL_FROM[UNITS[column.target]]).any():
            doubted.add(UNITS[column.target])
    return [
        replace(column, question=f"it states no unit; say whether it is in {_CHOICES[UNITS[column.target]]}")
        if is_bare and UNITS[column.target] in doubted
        else column
        for column, is_bare in zip(columns, bare, strict=True)
    ]


def _check_bare(cell: str, column: Column, number: float, before: list[float]) -> None:
    if column.question and (column.target == "rated_mva" or number >= _LARGEST_BARE_SECONDARY):
        choices = _CHOICES[UNITS[column.target]]
        raise ValueError(f"{cell[:40]!r} could be {choices}. Put the unit in the heading, in brackets.")
    if column.target == "voltage_kv" and before and number >= _LARGEST_BARE_SECONDARY and number > before[0]:
        raise ValueError(f"{cell[:40]!r} could end in V or kV. Give each its unit, as in '11 kV / 415 V'.")
