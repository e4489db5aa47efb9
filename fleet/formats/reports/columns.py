"""Which quantity of a test report each column holds, and in what unit."""

import re
from collections import Counter
from dataclasses import replace

from diagnostics.reports.quantities import BUSHING_PLACES, FIELDS, GAS, LINES, OIL, PHASES
from fleet.formats.compartments import parts_named
from fleet.formats.options import IGNORE, Column, Options
from fleet.formats.records import FormatError
from fleet.formats.reports.methods import D877, D1816_1MM, D1816_2MM, IEC, WHICH_GAP, is_breakdown, method_of
from fleet.formats.reports.units import UNSTATED, conversion, is_unit, looks_like_a_unit, open_unit
from fleet.formats.series.channel_names import GAS_NAMES, guess_channel
from fleet.formats.tabular.headers import Aliases, key, split_unit, words

_DETAILS = {
    "transformer": "transformer code, transformer id, transformer name, transformer no, trafo, xfmr, asset, asset id, "
    "asset code, asset name, equipment, equipment id, unit, unit id, unit code, unit name, unit no, code, 变压器, "
    "designation, transformador, transformateur, equipo",
    "date": "sample date, sampling date, date sampled, date of sample, date of sampling, sampled, sampled on, "
    "date taken, date drawn, date collected, collection date, analysis date, date analysed, date analyzed, "
    "test date, date tested, date of test, time, timestamp, datetime, datum, fecha, 日期, 取样日期, дата, report date, "
    "fecha de muestra, fecha de muestreo, fecha muestra, data da amostra, date de prélèvement, probenahmedatum",
    "compartment": "sampling point, sample point, sampled from, punto de muestreo",
    "laboratory": "lab, lab name, tested by",
    "comment": "comments, remark, remarks, note, notes, 备注, observaciones, visual inspection, appearance",
    "review": "",
}
DETAILS = tuple(_DETAILS)  # of a report itself
# Columns that only say how to read the others.
_POINTERS = {
    "serial_number": "serial, serial no, serial num, sn, s/n, serie, no de serie, número de serie, seriennummer, "
    "fabriknummer, transformer serial number",
    "equipment_number": "equip num, equipment no, asset number, asset no",
    "exclude": "excluded, rejected",
    "breakdown_method": "bdv method, breakdown voltage method, dielectric method, dielectric breakdown method, "
    "dielectric test method, gap, electrode gap, bdv gap",
}
ROLES = (*_DETAILS, *_POINTERS)

_LOSS = ("tan delta", "tan δ", "tand", "tg δ", "power factor", "pf", "dissipation factor", "ddf", "dielectric loss")
_MEGGER = ("insulation resistance", "ir")
_TERMINALS = {"hv": "h", "lv": "x", "tv": "y"}  # North American markings
_WINDING = {"hv": ("hv", "high voltage", "hv-e", "hv-g"), "lv": ("lv", "low voltage", "lv-e", "lv-g")}


def _either_order(names: tuple[str, ...], parts: tuple[str, ...]) -> list[str]:
    return [spelling for name in names for part in parts for spelling in (f"{name} {part}", f"{part} {name}")]


def _spellings() -> dict[str, list[str]]:
    listed = {
        **_DETAILS,
        **_POINTERS,
        "water": "water in oil, moisture content, moisture in oil, contenido de agua, teor de água, "
        "teneur en eau, wassergehalt",
        "breakdown_voltage": "durchschlagspannung, tension de claquage, 击穿电压",
        "acidity": "acid number, total acid number, neutralisation number, neutralization number, acid value, "
        "acid no, total acid no, neutralisation no, neutralization no, neutralisation value, 酸值, "
        "acid, acid num, acidez, índice de acidez, número de neutralización, acidité, säurezahl, neutralisationszahl",
        "interfacial_tension": "ift, interfacial v, interfacial, tensión interfacial, tension interfaciale, "
        "grenzflächenspannung",
        "oil_resistivity": "resistivity",
        "furan_2fal": "2fal, furan, furans, furfural, 2 furaldehyde, 糠醛, fal, 2 furfuraldehyde, "
        "2 furfuraldehido, furfuraldehido, furanos",
        "hmf": "5 hmf, hydroxymethyl furan, hydroxymethyl furfural, hm furfural, 5 hydroxymethyl 2 furaldehyde",
        "furfuryl_alcohol": "2 fol, furfuryl alc, 2 furfurol",
        "acetylfuran": "2 acf",
        "methylfurfural": "5 mef, m furfural, 5 methyl 2 furaldehyde",
        "water_saturation": "relative saturation, relative water saturation, relative water saturation in oil",
        "inhibitor": "inhibitor content, dbpc, inhibidor",
        "corrosive_sulphur": "corrosive sulfur, corrosive sulfur test, corrosive sulphur test, azufre corrosivo",
        "passivator": "passivator content, irgamet, irgamet 39, metal deactivator",
        "polymerisation": "dp, dpv, degree of polymerisation, degree of polymerization, paper dp, measured dp",
        "short_circuit_impedance": "measured impedance, leakage reactance, leakage impedance",
        "impedance_nameplate": "rated impedance, factory impedance",
        "impedance_change": "impedance deviation, leakage reactance deviation",
        "frequency_response": "sfra, fra, sfra verdict, sfra result, fra verdict, fra result",
        "colour": "color, color number, colour number",
        "viscosity": "kinematic viscosity",
        "relative_density": "specific gravity, sp gr",
        "oil_temp": "oil temperature, sample temperature, sample temp, top oil temp, top oil temperature, "
        "sampling temperature, sampling temp, temperature at sampling, fluid temperature, "
        "fluid temp, fluid temp c, temperatura del aceite",
        "test_temp": "test temperature, winding temperature, winding temp, temperature, temp",
        "absorption_ratio": "dar, dielectric absorption ratio, 吸收比",
        "polarisation_index": "pi, polarization index, 极化指数",
        "withstand_passed": "withstand, withstand test passed, power frequency withstand, applied voltage test",
        "partial_discharge": "pd, pd level, apparent charge",
        "core_insulation": "core ir, core resistance, core megger, core ground ir, core earth ir, "
        "core ground insulation, core earth insulation, core to ground, core to earth",
        "core_earth_current": "core ground current, core grounding current, core earthing current",
        "ratio_error": "turns ratio error, ttr error, ratio deviation, ttr deviation, winding ratio error, "
        "turns ratio deviation",
        "resistance_unbalance": "dc resistance unbalance, resistance imbalance, winding resistance deviation",
    }
    spellings = {name: [alias for alias in aliases.split(", ") if alias] for name, aliases in listed.items()}
    for name, spec in FIELDS.items():
        spellings.setdefault(name, []).extend([spec.label, *GAS_NAMES.get(name, ())])
    spellings["oil_tan_delta"] += _either_order(_LOSS, ("oil", "90 °C", "at 90 °C"))
    spellings["oil_tan_delta"] += [f"oil {loss} {at} 90 °C" for loss in _LOSS for at in ("", "at")]
    spellings["oil_power_factor_25"] += [
        f"oil {loss} {at} {n} °C" for loss in _LOSS for at in ("", "at") for n in (20, 23)
    ]
    for degrees in (25, 100):
        stated = (f"{degrees}", f"{degrees} °C", f"at {degrees} °C")
        losses = (*_LOSS, *(f"oil {loss}" for loss in _LOSS), "factor de potencia")
        spellings[f"oil_power_factor_{degrees}"] += _either_order(losses, stated)
    for side, said in _WINDING.items():
        # A heading that names no winding is taken for the HV one.
        sides = (*said, *(("", "winding") if side == "hv" else ()))
        spellings[f"tan_delta_{side}"] += _either_order(_LOSS, (*sides, f"{side} winding"))
        spellings[f"leakage_current_{side}"] += _either_order(
            ("leakage current", "dc leakage current", "dc leakage"), sides
        )
        spellings[f"insulation_60s_{side}"] += _either_order((*_MEGGER, "megger"), sides)
        for seconds, minutes in ((60, "1 min"), (600, "10 min")):
            spellings[f"insulation_{seconds}s_{side}"] += _either_order(tuple(f"{n} {minutes}" for n in _MEGGER), sides)
        for seconds in (15, 60, 600):
            timed = (
                f"r{seconds}",
                f"r{seconds}s",
                f"ir {seconds}",
                f"ir {seconds}s",
                f"insulation resistance {seconds}s",
            )
            spellings[f"insulation_{seconds}s_{side}"] += _either_order(timed, sides)
        for phase in PHASES:
            names: tuple[str, ...] = (f"resistance {phase}", f"winding resistance {phase}", f"dc resistance {phase}")
            spellings[f"resistance_{side}_{phase}"] += _either_order(names, sides)
        for line, terminals in zip(LINES, ("12", "23", "31"), strict=True):
            pairs = (line, line[::-1])
            names = tuple(f"{kind} resistance {pair}" for kind in ("", "winding", "dc", "line") for pair in pairs)
            marked = tuple(" ".join(f"{_TERMINALS[side]}{n}" for n in ends) for ends in (terminals, terminals[::-1]))
            spellings[f"resistance_{side}_{line}"] += _either_order(names, sides)
            spellings[f"resistance_{side}_{line}"] += _either_order(("resistance", "winding resistance"), marked)
    for phase in PHASES:
        names = ("excitation current", "exciting current", "magnetising current", "magnetizing current")
        spellings[f"excitation_current_{phase}"] += _either_order(names, (phase, f"phase {phase}"))
        spellings[f"short_circuit_impedance_{phase}"] += _either_order(
            ("leakage reactance",), (phase, f"phase {phase}")
        )
    for place, label in BUSHING_PLACES.items():
        side, phase = label.lower().split()
        terminal = f"{_TERMINALS[side]}{'nabc'.index(phase)}"
        named = (
            f"{side} bushing {phase}",
            f"bushing {side} {phase}",
            f"bushing {terminal}",
            f"{terminal} bushing",
        )
        bushing = (*named, *([f"bushing {phase}"] if side == "hv" else []))
        spellings[f"bushing_capacitance_{place}"] += _either_order(("capacitance", "c1"), bushing)
        spellings[f"bushing_tan_delta_{place}"] += _either_order(_LOSS, bushing)
    return spellings


_HEADINGS = Aliases(_spellings())
_BARE_LOSS = Aliases({"tan delta": _LOSS})
_TRAILING = re.compile(r"(.+?)[\s_,]+(\S+)")
_DERIVED = re.compile(r"\b(rate|limit|norm|previous|prev|change|increase|relative|per (day|month|year))\b")
_COLD_OIL = re.compile(r"\b(2[035]) c\b")  # ASTM D924 and D1169 also test oil at room temperature
_CONDITIONS = re.compile(r"(?<=\))\s+(at|@)\s.*|(?<=\w)\s*\(\d+/\d+ ?°[CF]\)$")  # "(cSt) at 25 °C", "(60/60 °F)"
_TOA_HEADINGS = {"equipnum", "apprtype"}  # Delta-X TOA states no units, and keeps furans in ppb


def recognise(heading: str) -> tuple[str, str] | None:
    """The quantity or role that a heading names, and the unit it states."""
    if not (found := _look_up(heading)):
        return None
    # A prefix or remark is otherwise passed over, but these say that the value is not the main unit's own result.
    said = " ".join(words(heading[:200]))
    is_elsewhere = any(part not in found[0] for part in parts_named(heading))
    return (
        None
        if is_elsewhere
        or (_DERIVED.search(said) and found[0] not in ("water_saturation", "relative_density", "impedance_change"))
        else found
    )


def is_report_heading(cell: str) -> bool:
    found = recognise(cell)
    return found is not None and (found[0] in ROLES or conversion(found[1], found[0]) is not None)


def _look_up(heading: str) -> tuple[str, str] | None:
    if is_breakdown(heading):
        stated = split_unit(heading)[1]
        return method_of(heading) or IEC, stated if is_unit(stated) or key(stated) == "kvmm" else ""
    name, bracketed = split_unit(_CONDITIONS.sub("", heading[:200]))
    if name.casefold().startswith("viscosity") and not is_unit(bracketed):  # such as Saybolt seconds
        return "viscosity", bracketed
    bracketed = next(filter(is_unit, bracketed.split(", ")), bracketed)  # "(FAL, ppb)"
    if not is_unit(bracketed) or (len(bracketed) == 1 and bracketed in "ABC" and f"{name} {bracketed}" in _HEADINGS):
        if found := _HEADINGS.find(f"{name} {bracketed}"):
            return found, ""
    elif found := _HEADINGS.find(name):
        return found, bracketed
    trailing = _TRAILING.fullmatch(name)
    if trailing and is_unit(trailing[2]) and (found := _HEADINGS.find(trailing[1])):
        return found, trailing[2]
    if (guess := guess_channel(heading)) and guess.channel in GAS_NAMES and guess.doubt <= 0:
        return guess.channel, guess.unit
    # What is left in brackets is a remark, such as a test method, or a unit that is not known here.
    if found := _HEADINGS.find(name):
        return found, bracketed if looks_like_a_unit(bracketed) else ""
    # "Tan δ (HV) (%)"
    inner = _look_up(name) if bracketed and is_unit(bracketed) else None
    return (inner[0], bracketed) if inner else None


def find_columns(header: list[str], options: Options) -> list[Column]:
    """One entry for each heading. What the user mapped comes before what is recognised."""
    said = {key(heading) or heading: target for heading, target in options.mapping.items()}
    asked = {index: said[name] for index, heading in enumerate(header) if (name := key(heading) or heading) in said}
    columns = [
        _as_asked(heading, asked[i]) if i in asked else _as_recognised(heading) for i, heading in enumerate(header)
    ]
    guessed = [index for index in range(len(header)) if index not in asked]
    _settle_bare_loss(columns, guessed)
    _settle_bare_temperature(columns, guessed)
    is_toa = bool(_TOA_HEADINGS & set(map(key, header)))
    by_astm = any(column.target in (D1816_1MM, D1816_2MM) for column in columns)
    for index in guessed:
        columns[index] = _settled(columns[index], is_toa, by_astm and all(c.target != D877 for c in columns))
    for role in (role for role in ROLES if role != "compartment"):  # several columns can narrow that down
        rivals = [index for index, column in enumerate(columns) if column.target == role]
        rivals.sort(key=lambda index: (index not in asked, *_preference(header[index], role)))
        for index in rivals[1:]:
            columns[index] = Column(header[index], IGNORE, note=f"{header[rivals[0]]!r} is used as the {role}")
    for name, count in Counter(column.target for column in columns).items():
        if count > 1 and name not in (IGNORE, "compartment"):
            both = " and ".join(repr(column.header) for column in columns if column.target == name)
            raise FormatError(f"The columns {both} both hold {name}. Rename one, or map it to '{IGNORE}'.")
    return columns


def _settled(column: Column, is_toa: bool, by_astm: bool) -> Column:
    """What a heading leaves open and the rest of the header settles, or else the question to ask."""
    heading, name = column.header, column.target
    if name == IEC and heading != IEC and not (method := method_of(heading)):
        if method is None:
            return replace(column, question=WHICH_GAP)
        if by_astm:
            return replace(column, target=D877, note="taken for D877, since it stands beside D1816")
        return replace(column, note="taken for IEC 60156")
    if name == "oil_resistivity" and (cold := _cold(heading)):
        return Column(heading, IGNORE, note=f"measured at {cold} °C, but the limits are for 90 °C")
    if name == "oil_tan_delta" and _cold(heading):
        column = replace(column, target="oil_power_factor_25")
    if name in FIELDS and not (recognise(heading) or ("", ""))[1] and (choices := open_unit(heading, name)):
        if is_toa and "ppb" in choices:
            return _column(heading, name, "ppb")
        return replace(column, unit=UNSTATED, question=f"it states no unit; say whether it is {choices}")
    return column


def _preference(heading: str, role: str) -> tuple[bool, bool, bool]:
    """The day of sampling comes before any other date, and the plainest heading before the rest."""
    name = key(heading)
    is_sampling = re.search("sampl|taken|drawn|collect|muestr|amostra|prelev|probe", name)
    return (
        not is_sampling,
        name != role,
        name in ("time", "reportdate", "unit", "equipment", "code", "designation", "visualinspection", "appearance"),
    )


def _cold(heading: str) -> str:
    """The room temperature that a heading states, or ""."""
    match = _COLD_OIL.search(" ".join(words(heading)))
    return match[1] if match else ""


def _as_recognised(heading: str) -> Column:
    found = recognise(heading)
    if not found:
        if parts_named(heading):
            return Column(heading, IGNORE, note="it is not the main tank's; give such samples rows of their own")
        return Column(heading, IGNORE, note="the heading is not known")
    return _column(heading, *found)


def _as_asked(heading: str, target: str) -> Column:
    name, unit = split_unit(target)
    if name == IGNORE:
        return Column(heading, IGNORE, note="as you asked")
    if name not in FIELDS and name not in ROLES:
        raise FormatError(f"{heading!r} is mapped to {name!r}, which is not a field of a report.")
    stated = split_unit(heading)[1]
    return _column(heading, name, unit or (stated if is_unit(stated) else ""))


def _column(heading: str, name: str, unit: str) -> Column:
    if name in ROLES:
        return Column(heading, name)
    change, kept = conversion(unit, name), FIELDS[name].unit
    if change is None:
        return Column(heading, IGNORE, note=f"{unit} cannot be turned into {kept or 'a plain number'}")
    return Column(heading, name, unit or kept, f"converted from {unit} to {kept}" if change.changes else "")


def _settle_bare_temperature(columns: list[Column], guessed: list[int]) -> None:
    """A plain "temperature" is the oil's at sampling in a file of oil tests or gases alone."""
    others = {column.target for column in columns} & FIELDS.keys() - {"test_temp"}
    if not others or "oil_temp" in others or any(FIELDS[name].group not in (GAS, OIL) for name in others):
        return
    for index in guessed:
        column = columns[index]
        if column.target == "test_temp" and not re.search("test|winding", key(column.header)):
            note = "; ".join(filter(None, ("taken for the oil's at sampling", column.note)))
            columns[index] = replace(column, target="oil_temp", note=note)


def _settle_bare_loss(columns: list[Column], guessed: list[int]) -> None:
    """A plain "power factor" is the oil's in a file of oil tests, and the winding's beside other electrical tests."""
    bare = [i for i in guessed if columns[i].target == "tan_delta_hv" and columns[i].header in _BARE_LOSS]
    bare = [index for index in bare if "hv" not in key(columns[index].header)]
    bare += [i for i in guessed if columns[i].target == "oil_power_factor_25" and "oil" not in key(columns[i].header)]
    others = {column.target for index, column in enumerate(columns) if index not in bare} & FIELDS.keys()
    groups = {FIELDS[name].group for name in others - {"test_temp"}}
    of_oil = groups and groups <= {GAS, OIL} and others - GAS_NAMES.keys() and "oil_tan_delta" not in others
    for index in bare:
        # ASTM D924 calls the oil's a power factor, and measures it at 25 °C.
        heading = columns[index].header
        if columns[index].target == "oil_power_factor_25" and (not groups or groups & {GAS, OIL}):
            continue
        by_astm = _cold(heading) == "25" or ("powerfactor" in key(heading) and groups <= {GAS, OIL})
        is_oil = of_oil or (by_astm and groups & {GAS, OIL} and ("oil_tan_delta" not in others or _cold(heading)))
        target, whose = ("oil_tan_delta", "oil") if is_oil else ("tan_delta_hv", "HV winding")
        columns[index] = replace(columns[index], target=target, note=f"taken for the {whose}'s")
