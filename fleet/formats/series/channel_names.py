"""Which standard channel a heading or a historian tag names, judged from its words."""

import re
import unicodedata
import zlib
from dataclasses import dataclass
from functools import lru_cache

from diagnostics.channels import CHANNELS
from fleet.formats.tabular import units
from fleet.formats.tabular.headers import key, plain, split_unit, words

MAX_NAME_LENGTH = 64

# With the formulas as they are typed in Cyrillic letters, or with a zero for the O.
GAS_NAMES = {
    "h2": ["hydrogen", "wasserstoff", "hydrogène", "hidrógeno", "氢气", "водород", "н2"],
    "ch4": ["methane", "methan", "metano", "甲烷", "метан", "сн4"],
    "c2h6": ["ethane", "ethan", "etano", "乙烷", "этан", "с2н6"],
    "c2h4": ["ethylene", "ethene", "ethylen", "ethen", "etileno", "乙烯", "этилен", "с2н4"],
    "c2h2": ["acetylene", "ethyne", "acethylene", "acetylen", "ethin", "acetileno", "乙炔", "ацетилен", "с2н2"],
    "co": ["carbon monoxide", "kohlenmonoxid", "monoxyde de carbone", "monóxido de carbono", "一氧化碳", "со"],
    "co2": ["carbon dioxide", "kohlendioxid", "dioxyde de carbone", "dióxido de carbono", "二氧化碳", "со2", "c02"],
    "o2": ["oxygen", "oxigen", "sauerstoff", "oxygène", "oxígeno", "氧气", "кислород"],
    "n2": ["nitrogen", "stickstoff", "azote", "nitrógeno", "氮气", "азот"],
    "water": ["h2o", "h20", "moisture", "water content", "wasser", "agua", "humedad", "eau", "微水", "水分"],
}

# Each meaning, and the words or runs of words that carry it. The longest run wins.
_VOCABULARY = {
    **{gas: " ".join(key(name) for name in (gas, *names)) for gas, names in GAS_NAMES.items()},
    "temp": "temp temps temperature temperatur temperatura tmp",
    "oil": "oil aceite huile liquid",
    "top": "top upper",
    "oil temp": "ot oti tot oltemperatur oeltemperatur oltemp 油温 顶层油温",
    "winding": "winding windings wdg wndg wnd coil hotspot hottestspot wicklung",
    "winding temp": "wt wti wicklungstemperatur 绕组温度",
    "ambient": "ambient amb ambiente ambiante outdoor outside air",
    "ambient temp": "ati umgebungstemperatur aussentemperatur 环境温度",
    "tapchanger": "tapchanger oltc ltc diverter selector",
    "tap": "tap",
    "position": "position pos step number no",
    "current": "current currents cur curr amp amps amperage i strom corriente courant",
    "voltage": "voltage volt volts v u spannung tension",
    "load": "load loading loadfactor",
    "power": "power pwr demand leistung puissance potencia",
    "active": "active real activa",
    "active power": "wirkleistung 有功功率",
    "reactive": "reactive reactiva",
    "reactive power": "blindleistung 无功功率",
    "apparent": "apparent apparente aparente",
    "apparent power": "scheinleistung 视在功率",
    "total": "total",
    "a": "a l1 phase1 phse1 ph1 pha phasea phaser phaseu red an",
    "b": "b l2 phase2 phse2 ph2 phb phaseb phases phasey phasev yellow bn",
    "c": "c l3 phase3 phse3 ph3 phc phasec phaset phasew blue cn",
    **{f"current {p}": f"i{p} il{n} i{n}" for n, p in enumerate("abc", 1)},
    **{f"voltage {p}": f"v{p} u{p} v{p}n u{p}n vl{n} ul{n} v{n} u{n}" for n, p in enumerate("abc", 1)},
    "transformer": "transformer trafo xfmr tx hv lv",
    "energised": "energised energized inservice",
    "fans": "fan fans",
    "buchholz": "buchholz bucholz gasrelay",
    "relief": "pressurerelief prd prv",
    "differential": "differential diff 87t",
    "alarm": "alarm alm",
    "trip": "trip tripped",
    "max": "max maximum peak",
    "": "avg average mean value val pv rms phase ph main tank in of dissolved gas dga concentration conc content "
    "on onoff running run status state relay line measured actual sensor reading indicator",
    # Other equipment, other places, derived figures and inverted states: never a standard channel.
    "other": "gen generator gear gearbox bear bearing hyd hydraulic motor pump inverter converter rotor stator rtr "
    "nac nacelle hub blade spinner cabinet controller busbar cable bushing battery dc neutral ground earth leakage "
    "bottom lower inlet outlet cooler radiator core level pressure flow humidity rh rs saturation activity relative "
    "min minimum std stdev stddev dev sd rise delta rate roc trend ratio limit setpoint threshold rated nominal "
    "forecast predicted estimate estimated recovered angle thd harmonic unbalance imbalance count hours speed "
    "quality flag warning fault fail failure ab bc ca 12 23 31 difference gradient conservator return "
    "not off stopped ok healthy deenergised deenergized loss losses heater aux auxiliary rating capacity",
}
_MEANINGS = {word: meaning.split() for meaning, spelled in _VOCABULARY.items() for word in spelled.split()}
_LONGEST_RUN = 4

# The meanings that make up each channel. A heading must have exactly those of one line.
_RULES = {
    **{gas: [gas, f"{gas} oil"] for gas in GAS_NAMES},
    "top_oil_temp": ["oil temp", "top oil temp", "top oil"],
    "ambient_temp": ["ambient temp", "ambient"],
    "tap_changer_temp": ["tapchanger temp", "tapchanger oil temp"],
    "winding_temp": ["winding temp", "winding"],
    **{f"winding_temp_{p}": [f"winding temp {p}", f"winding {p}", f"temp {p}"] for p in "abc"},
    **{f"current_{p}": [f"current {p}", f"load current {p}"] for p in "abc"},
    **{f"voltage_{p}": [f"voltage {p}"] for p in "abc"},
    "load": ["load"],
    "tap_position": ["tap", "tap position", "tapchanger position", "tapchanger tap", "tapchanger tap position"],
    "energised": ["energised"],
    "fans_on": ["fans"],
    "buchholz_alarm": ["buchholz alarm"],
    "buchholz_trip": ["buchholz trip"],
    "pressure_relief_trip": ["relief", "relief trip"],
    "differential_trip": ["differential trip"],
}
_CHANNEL_OF = {frozenset(rule.split()): channel for channel, rules in _RULES.items() for rule in rules}
# Each power channel's own meaning and symbol.
_POWERS = {"active_power": ("active", "p"), "reactive_power": ("reactive", "q"), "apparent_power": ("apparent", "s")}
_MIXED_CASE_UNIT = re.compile(r"(?<![A-Za-z])(kW|kVA[Rr]?|[kM]Var|MVAr)(?![a-z])")  # one word, despite its capitals
_NUMBERED_BY_PHASE = ({"current"}, {"voltage"}, {"winding", "temp"})
_UNITS_WITHIN_NAMES = {"f", "fahrenheit", "degf", "kelvin", "ka", "ma", "kv", "pct", "ppb"}
_UNITS_WITHIN_NAMES |= {"kw", "mw", "kva", "mva", "kvar", "mvar"}


@dataclass(frozen=True)
class Guess:
    channel: str
    unit: str = ""  # as written
    doubt: int = 0  # how many words were not understood; of two headings for one channel the lower wins
    bare_c: bool = False  # it ends in a C that could be either a phase or Celsius


@lru_cache(maxsize=4096)
def guess_channel(heading: str) -> Guess | None:
    """The standard channel that a heading names, with a unit that converts to the channel's own."""
    if heading in CHANNELS:
        return Guess(heading, doubt=-1)
    name, unit = split_unit(heading)
    if unit:
        guess = _match(name, unit)
        # Brackets may hold a phase, a formula or a remark instead, but what looks like a unit must fit.
        is_remark = re.fullmatch(r"[\w .-]+", plain(unit), re.ASCII) and (len(unit) == 1 or not units.is_unit(unit))
        return guess or (guess_channel(f"{name} {unit}") if is_remark and not unit.isdigit() else None)
    name, unit = units.split_trailing(heading)
    if unit.lower() in ("a", "c", "v", "amp", "amps", "volt", "volts"):  # also a phase or a quantity
        return _match(heading, "") or _match(name, unit)
    return _match(name, unit)


def _match(name: str, unit: str) -> Guess | None:
    parts = words(_MIXED_CASE_UNIT.sub(lambda found: f" {found[0].lower()} ", name))
    meanings, unknown = _meanings(parts)
    if stated := [word for word in unknown if word in _UNITS_WITHIN_NAMES]:
        unit = unit or stated[-1]
    if "temp" not in meanings and unit and units.conversion(unit, "°C") and meanings & {"oil", "tapchanger"}:
        meanings.add("temp")
    named = frozenset(meanings - {"transformer", "max"})
    channel = _power(named, unknown, unit) or _CHANNEL_OF.get(named)
    if channel == "load" and unit and units.conversion(unit, "A"):
        channel = "current_a"
    if channel is None or conversion(unit, channel) is None:
        return None
    # A phase's temperature is a winding's only if nothing suggests another machine.
    if unknown and channel.startswith("winding") and not meanings & {"winding", "transformer"}:
        return None
    return Guess(channel, unit, len(unknown) + ("max" in meanings), parts[-1] == "c" and "phase" not in parts)


def _power(meanings: frozenset[str], unknown: list[str], unit: str) -> str | None:
    """The unit tells which power a load is in. With none, the words must: `Power` alone could be any, in kW or MW."""
    for channel, (kind, symbol) in _POWERS.items():
        if not meanings <= {kind, "power", "load", "total"} or conversion(unit, channel) is None:
            continue
        if not unit.strip("- "):
            if kind in meanings and len(meanings) > 1 and not unknown:
                return channel
        # `Feeder 3 MW` is something else's, and `Load W` may be a phase's.
        elif (meanings - {"total"} or {*unknown} <= {symbol, key(unit)}) and (key(unit) != "w" or meanings - {"load"}):
            return channel
    return None


@lru_cache(maxsize=4096)
def conversion(unit: str, channel: str) -> units.Conversion | None:
    """From a unit as written to the channel's own, or None if there is no way. A user's channel takes any as it is."""
    if channel not in CHANNELS:
        return units.Conversion(unit)
    change = units.conversion(unit, CHANNELS[channel].unit)
    # Water in per cent is relative saturation, which no factor turns into ppm.
    return None if change and (channel, change.source) == ("water", "%") else change


def _meanings(parts: tuple[str, ...]) -> tuple[set[str], list[str]]:
    meanings: set[str] = set()
    unknown: list[str] = []
    start = 0
    while start < len(parts):
        for end in range(min(len(parts), start + _LONGEST_RUN), start, -1):
            if (run := "".join(parts[start:end])) in _MEANINGS:
                meanings.update(_MEANINGS[run])
                break
        else:
            unknown.append(parts[start])
        start = end
    if unknown and unknown[-1] == parts[-1] in ("1", "2", "3") and meanings - {"transformer"} in _NUMBERED_BY_PHASE:
        meanings.add("abc"[int(unknown.pop()) - 1])
    return meanings, unknown


def is_plain_word(text: str) -> bool:
    """Whether every word has a meaning in a heading, as those of a site's or a tag's name have not."""
    return not _meanings(words(text))[1]


def user_channel(heading: str) -> str:
    """A channel name made from a heading, or "" if it has no letters or digits."""
    name = heading
    if name != name.lower() or not re.fullmatch(r"[^\W_]\w*", name):
        name = "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower().replace("%", " pct ")))
    if len(name) > MAX_NAME_LENGTH:  # long tags often differ only at the end
        return f"{name[: MAX_NAME_LENGTH - 9]}_{zlib.crc32(name.encode()):08x}"
    return name
