"""The ratio methods. Each names a fault without asking whether there is one, so run them only on suspect oil.

They take positive concentrations, as `GasSample.for_ratios` gives them, and answer "ND" where no rule matches.
"""

from bisect import bisect_right
from collections.abc import Mapping
from typing import TypeAlias

from diagnostics.gas.sample import COMBUSTIBLE_GASES

Ppm: TypeAlias = Mapping[str, float]

DOERNENBURG_LIMITS = {"h2": 100, "ch4": 120, "c2h2": 1, "c2h4": 50, "c2h6": 65, "co": 350}


def ratio(ppm: Ppm, over: str, under: str) -> float:
    """Rounded, so that 0.3 / 3 falls on the boundary at 0.1 as it does on paper."""
    return round(ppm[over] / ppm[under], 9)


def _basic_ratios(ppm: Ppm) -> tuple[float, float, float]:
    return ratio(ppm, "c2h2", "c2h4"), ratio(ppm, "ch4", "h2"), ratio(ppm, "c2h4", "c2h6")


def _first(*rules: tuple[str, bool]) -> str:
    return next((name for name, holds in rules if holds), "ND")


def iec_60599(ppm: Ppm) -> str:
    """IEC 60599, table 1. Where D1 and D2 overlap, the answer is D1."""
    acetylene, methane, ethylene = _basic_ratios(ppm)
    return _first(
        ("PD", methane < 0.1 and ethylene < 0.2),
        ("D1", acetylene > 1 and 0.1 <= methane <= 0.5 and ethylene > 1),
        ("D2", 0.6 <= acetylene <= 2.5 and 0.1 <= methane <= 1 and ethylene > 2),
        ("T1", methane > 1 and ethylene < 1),
        ("T2", acetylene < 0.1 and methane > 1 and 1 <= ethylene <= 4),
        ("T3", acetylene < 0.2 and methane > 1 and ethylene > 4),
    )


def rogers(ppm: Ppm) -> str:
    """Rogers' six cases, under the IEC codes: arcing is D2, and his three thermal cases are T1 to T3."""
    acetylene, methane, ethylene = _basic_ratios(ppm)
    return _first(
        ("normal", acetylene < 0.1 and 0.1 <= methane <= 1 and ethylene < 1),
        ("PD", acetylene < 0.1 and methane < 0.1 and ethylene < 1),
        ("D2", 0.1 <= acetylene <= 3 and 0.1 <= methane <= 1 and ethylene > 3),
        ("T1", acetylene < 0.1 and 0.1 <= methane <= 1 and 1 <= ethylene <= 3),
        ("T2", acetylene < 0.1 and methane > 1 and 1 <= ethylene <= 3),
        ("T3", acetylene < 0.1 and methane > 1 and ethylene > 3),
    )


def doernenburg(ppm: Ppm) -> str:
    """ "thermal", "PD" or "arcing", when the gases are high enough for the method's own limits."""
    high = {gas for gas, limit in DOERNENBURG_LIMITS.items() if ppm.get(gas, 0) > limit}
    doubled = any(ppm[gas] > 2 * DOERNENBURG_LIMITS[gas] for gas in ("h2", "ch4", "c2h2", "c2h4"))
    if not (doubled and high & {"c2h6", "co"}):
        return "normal"
    pairs = (("ch4", "h2"), ("c2h2", "c2h4"), ("c2h2", "ch4"), ("c2h6", "c2h2"))
    if not all(high.intersection(pair) for pair in pairs):
        return "ND"
    first, second, third, fourth = (ratio(ppm, *pair) for pair in pairs)
    return _first(
        ("thermal", first > 1 and second < 0.75 and third < 0.3 and fourth > 0.4),
        ("PD", first < 0.1 and third < 0.3 and fourth > 0.4),
        ("arcing", 0.1 <= first <= 1 and second > 0.75 and third > 0.3 and fourth < 0.4),
    )


def key_gas(ppm: Ppm) -> str:
    """The fault whose key gas dominates the combustible gas. No standard fixes the shares; these are customary."""
    total = sum(ppm.get(gas, 0) for gas in COMBUSTIBLE_GASES)
    return _first(
        ("arcing", ppm["c2h2"] >= 0.05 * total),
        ("overheated oil", ppm["c2h4"] > max(0.2 * total, ppm["c2h6"])),
        ("overheated paper", ppm.get("co", 0) > 0.8 * total),
        ("PD", ppm["h2"] > 0.6 * total),
    )


def three_ratio_code(ppm: Ppm) -> str:
    """The three digits of DL/T 722."""
    return "".join(
        digits[bisect_right((0.1, 1, 3), value)]
        for value, digits in zip(_basic_ratios(ppm), ("0112", "1022", "0012"), strict=True)
    )


def three_ratio(ppm: Ppm) -> str:
    """DL/T 722's reading of its code. Editions differ on whether 000 or 001 is mild overheating, so both are."""
    code = three_ratio_code(ppm)
    if code[0] != "0":
        return "DT" if code[1] == "2" else {"1": "D2", "2": "D1"}[code[0]]
    if code[2] == "2":
        return "T3"
    return {"000": "T1", "001": "T1", "020": "T1", "021": "T2", "010": "PD"}.get(code, "ND")
