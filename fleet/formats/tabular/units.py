"""Units of measurement as people write them, and their conversion to the units that are stored."""

import re
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from diagnostics.series import Floats
from fleet.formats.tabular.headers import plain, split_unit

Value = TypeVar("Value", float, Floats)


@dataclass(frozen=True)
class Conversion:
    source: str
    scale: float = 1.0
    zero: float = 0.0

    @property
    def changes(self) -> bool:
        return (self.scale, self.zero) != (1.0, 0.0)

    def apply(self, value: Value) -> Value:
        """Rounded to nine decimals, so that 149 °F is 65 °C and not a hair over a limit of 65."""
        return np.round((value - self.zero) * self.scale, 9) if self.changes else value


def _spelled(*spellings: tuple[Conversion, str]) -> dict[str, Conversion]:
    return {spelling: conversion for conversion, written in spellings for spelling in written.split()}


_CELSIUS = "c degc degreec degreesc celsius degcelsius degreescelsius oc deg degrees"
_FAHRENHEIT = "f degf degreef degreesf fahrenheit degfahrenheit degreesfahrenheit of fahr degfahr"
_KELVIN = "k degk kelvin"
_PERCENT = "% pct percent"
_VOLT, _KILOVOLT = "v volt volts vrms vac", "kv kilovolt kilovolts kvrms"

_CONVERSIONS = {
    "°C": _spelled(
        (Conversion("°C"), _CELSIUS),
        (Conversion("°F", 5 / 9, 32), _FAHRENHEIT),
        (Conversion("K", 1, 273.15), _KELVIN),
    ),
    "K": _spelled((Conversion("K"), f"{_KELVIN} {_CELSIUS}"), (Conversion("°F", 5 / 9), _FAHRENHEIT)),  # a difference
    "A": _spelled((Conversion("A"), "a amp amps ampere amperes arms"), (Conversion("kA", 1e3), "ka")),
    "V": _spelled((Conversion("V"), _VOLT), (Conversion("kV", 1e3), _KILOVOLT)),
    "kV": _spelled((Conversion("kV"), _KILOVOLT), (Conversion("V", 1e-3), _VOLT)),
    "MVA": _spelled((Conversion("MVA"), "mva"), (Conversion("kVA", 1e-3), "kva"), (Conversion("VA", 1e-6), "va")),
    "MW": _spelled((Conversion("MW"), "mw"), (Conversion("kW", 1e-3), "kw"), (Conversion("W", 1e-6), "w")),
    "MVAr": _spelled(
        (Conversion("MVAr"), "mvar mvars"), (Conversion("kvar", 1e-3), "kvar kvars"), (Conversion("var", 1e-6), "var")
    ),
    "p.u.": _spelled((Conversion("p.u."), "pu perunit"), (Conversion("%", 0.01), f"{_PERCENT} %rated %ofrated")),
    "ppm": _spelled(
        (Conversion("ppm"), "ppm ppmv ppmw ul/l μl/l mg/kg ug/g μg/g"),
        (Conversion("ppb", 1e-3), "ppb nl/l ug/kg μg/kg"),
        (Conversion("%", 1e4), f"{_PERCENT} vol% %vol %v/v"),
    ),
}
# Recognised as units, though no standard channel is kept in them.
_OTHERS = "kwh mwh ma mv hz s sec ms msec us μs bar mbar pa kpa psi mm m/s %rh %rs rh rs aw ohm ω mω gω pf mn/m mgkoh/g"
_ALL = {spelling for table in _CONVERSIONS.values() for spelling in table} | set(_OTHERS.split())
_TRAILING = re.compile(r"(.+?)(?:[\s_,/]+(?:in\s+)?|(?=[°%℃℉]))((?:deg[a-z]*[\s_]|°\s)?[^\s_,]+)", re.IGNORECASE)


def _spelling(unit: str) -> str:
    return re.sub(r"[\s._()\[\]]", "", plain(unit).casefold().replace("°", "deg"))


def is_unit(text: str) -> bool:
    return _spelling(text) in _ALL


def conversion(unit: str, to: str) -> Conversion | None:
    """How to turn values in `unit` into `to`, or None if they measure different things. No unit means `to`."""
    spelling = _spelling(unit)
    if spelling in ("", "-", _spelling(to)):
        return Conversion(to)
    return _CONVERSIONS.get(to, {}).get(spelling)


def are_same(one: str, other: str) -> bool | None:
    """None unless both are known units of one quantity, as °C and °F are."""
    one, other = _spelling(one), _spelling(other)
    alike = [table[one] == table[other] for table in _CONVERSIONS.values() if one in table and other in table]
    return all(alike) if alike else (one == other or None)


def convertible_to(unit: str) -> list[str]:
    return list(dict.fromkeys(change.source for change in _CONVERSIONS.get(unit, {}).values()))


def split_trailing(heading: str) -> tuple[str, str]:
    """A heading's name, and the unit that ends it without brackets, as in `oil_temp_degF`."""
    match = _TRAILING.fullmatch(heading[:200])
    return (match[1], match[2]) if match and is_unit(match[2]) else (heading, "")


def stated_in(heading: str, to: str) -> str:
    """The unit that a heading states for a quantity kept in `to`. A lone letter that does not fit is a phase."""
    unit = split_unit(heading)[1] or split_trailing(heading)[1]
    return unit if is_unit(unit) and (len(unit) > 1 or unit == "%" or conversion(unit, to)) else ""
