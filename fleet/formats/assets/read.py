"""An asset list: one transformer a row."""

import contextlib
import json
import re
from dataclasses import dataclass, field
from typing import Any

from fleet.formats.assets.amounts import AMOUNTS, read_amount, scale_in
from fleet.formats.assets.ratings import UNITS, read_ratings, with_questions
from fleet.formats.options import IGNORE, Column, Description, Options
from fleet.formats.records import FormatError, Refusal
from fleet.formats.tabular import units
from fleet.formats.tabular.headers import Aliases, as_name, key, split_unit, words
from fleet.formats.tabular.numbers import decimal_mark, means_no_value
from fleet.formats.tabular.tables import Source, Table, choose_sheet, read_tables

MAX_ROWS = 50_000

# Each field's other names, best first: where several columns could be the code, the earliest name wins.
_SPELLINGS = {
    "code": "transformer transformercode transformerid unit unitid unitcode asset assetid assetcode assettag "
    "assetnumber assetno assetnum equipment equipmentid tag trafo id",
    "name": "transformername assetname unitname description",
    "kind": "type transformertype insulation insulationtype construction",
    "substation": "site station location substationname plant",
    "region": "regionname district operatingarea servicearea",
    "parallel_group": "parallel parallelset",
    "criticality": "importance",
    "manufacturer": "make maker oem vendor",
    "design": "model designtype",
    "serial_number": "serial serialno sn",
    "year_built": "year built yearofmanufacture manufactured manufactureyear mfgyear yom buildyear dateofmanufacture",
    "rated_mva": "rating ratedpower power capacity size mva kva nameplaterating rated",
    "voltage_kv": "voltage hv highvoltage hvvoltage primaryvoltage primary ratedvoltage kv voltageratio",
    "low_voltage_kv": "lv lowvoltage lvvoltage secondaryvoltage secondary",
    "rated_current": "fullloadcurrent nominalcurrent current",
    "measured_winding": "currentsmeasuredon ctside ctwinding meteredside",
    "impedance": "shortcircuitimpedance impedancevoltage percentimpedance nameplateimpedance z uk",
    "vector_group": "vector connection",
    "cooling": "coolingclass coolingtype coolingmethod",
    "fluid": "oiltype fluidtype liquid insulatingfluid",
    "sealed": "hermetic",
    "tap_changer_shares_oil": "",
    "upgraded_paper": "thermallyupgradedpaper",
    "insulation_temp": "insulationclass thermalclass",
    "top_oil_rise": "oilrise",
    "hot_spot_rise": "",
    "loss_ratio": "",
    "bushing_rating": "",
    "tap_changer_rating": "",
    "replacement_cost": "replacementvalue costtoreplace costofreplacement",
    "failure_cost": "costofafailure costoffailure consequencecost consequenceoffailure",
    "customers": "customersserved customercount numberofcustomers noofcustomers connectedcustomers consumers",
    "retired": "",
    "external_ids": "",
}
FIELDS = tuple(_SPELLINGS)
_ALIASES = Aliases({name: spellings.split() for name, spellings in _SPELLINGS.items()})
_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
_CHOICES: dict[str, dict[str, Any]] = {
    "kind": dict.fromkeys(("oil", "liquid", "immersed", "ester", "silicone", "ol"), "oil")
    | dict.fromkeys(("dry", "resin", "vpi", "trocken"), "dry"),
    "fluid": dict.fromkeys(("ester", "midel", "fr", "vegetable", "envirotemp", "biotemp", "soybean"), "ester")
    | {"silicone": "silicone", "mineral": "mineral", "naphthenic": "mineral", "paraffinic": "mineral"},
    "criticality": {"low": 1, "normal": 2, "medium": 2, "high": 3, "vital": 4, "critical": 4}
    | {str(level): level for level in (1, 2, 3, 4)},
    "measured_winding": dict.fromkeys(("hv", "high", "primary"), "hv")
    | dict.fromkeys(("lv", "low", "secondary"), "lv")
    | dict.fromkeys(("other", "another", "tertiary"), "other"),
    # IEC 60085 thermal classes.
    "insulation_temp": dict(zip("aebfh", (105, 120, 130, 155, 180), strict=True))
    | {str(temp): temp for temp in (105, 120, 130, 140, 155, 180, 200, 220)},
    **dict.fromkeys(("sealed", "tap_changer_shares_oil", "upgraded_paper", "retired"), _YES_OR_NO),
}
# Words that tell which ester a cell means, the most particular first. Midel and Envirotemp come in both kinds.
_ESTERS = {
    "sunflower_ester": {"sunflower", "biotemp"},
    "synthetic_ester": {"synthetic", "7131"},
    "natural_ester": {"natural", "vegetable", "soybean", "fr", "1204", "1215"},
}
# IEEE C57.12.00 and C57.12.01 cooling classes of old, by their IEC names.
_OLD_COOLING = {"OA": "ONAN", "FA": "ONAF", "FOA": "OFAF", "FOW": "OFWF", "AA": "AN", "AFA": "AF", "ANAN": "AN"}
_OLD_COOLING["ANAF"] = "AF"
_EXTERNAL_ID = re.compile(r"external[ _]?ids?[ _.:]+(\w+)|(maximo|sap|gis|scada|cmms|external)(?:\W.*|_.*|id)?", re.I)
# Cells whose single words would mislead, as the words that they mean.
_PHRASES = {
    ("criticality", "noncritical"): "low",
    ("criticality", "notcritical"): "low",
    ("criticality", "veryhigh"): "vital",
    ("fluid", "oil"): "mineral",
    ("kind", "oilfree"): "dry",
}


@dataclass
class AssetList:
    """`rows` holds each row's line and the fields that it fills."""

    rows: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    description: Description = field(default_factory=Description)


def is_asset_heading(cell: str) -> bool:
    return _guess(cell) is not None


def read_transformers(source: Source, options: Options | None = None) -> AssetList:
    options = options or Options()
    said = {name.casefold() for name in options.mapping}
    tables = read_tables(source, lambda cell: cell.casefold() in said or is_asset_heading(cell))
    result = AssetList()
    for table in choose_sheet(tables, options.sheet):
        columns = _columns(table, options)
        if any(column.target == "code" for column in columns):
            _read_rows(table, columns, options, result)
        else:
            result.description.note(f"Sheet {table.sheet!r} was not used: it has no column of codes.")
    if not result.description.columns:
        raise FormatError(
            "No column of transformer codes was found. Head it 'code', or say which it is (--map COLUMN=code)."
        )
    headings = {column.header.casefold() for column in result.description.columns}
    if missing := said - headings:
        raise FormatError(f"The mapping names {min(missing)!r}, which is not a column of the file.")
    return result


def _guess(heading: str) -> tuple[str, str] | None:
    """A heading's field, and the unit that it states."""
    if (match := _EXTERNAL_ID.fullmatch(heading)) and key(heading) != "externalids":
        return f"external_id_{(match[1] or match[2]).lower()}", ""
    name, unit = split_unit(heading)
    if not unit:
        name, unit = units.split_trailing(heading)
    found = _ALIASES.find(heading) or _ALIASES.find(name)
    if found is None:
        return None
    unit = unit or (heading if units.is_unit(heading) else "")
    if found in UNITS and units.conversion(unit, UNITS[found]) is None:
        return None
    return found, unit if found in UNITS else ""


def _columns(table: Table, options: Options) -> list[Column]:
    said = {name.casefold(): target for name, target in options.mapping.items()}
    guesses = [
        _chosen(name, said[name.casefold()]) if name.casefold() in said else _guess(name) for name in table.names
    ]
    first = next(table.blocks())
    for index, guess in enumerate(guesses):
        if (
            guess
            and guess[0] == "kind"
            and key(table.header[index]) != "kind"
            and table.names[index].casefold() not in said
        ):
            cells = [cell for cell in first.columns[index][:200].to_pylist() if cell]
            if not any(word in _CHOICES["kind"] for cell in cells for word in words(cell)):
                guesses[index] = None  # "Type" often holds the maker's type, or "power" and "distribution"
    fields = [guess and guess[0] for guess in guesses]
    if "code" not in fields and "name" in fields and table.header[fields.index("name")].casefold() not in said:
        guesses[fields.index("name")] = ("code", "")
    columns = [Column(name, IGNORE, note="it is not a field of a transformer") for name in table.names]
    taken: dict[str, str] = {}
    for index in sorted(range(len(columns)), key=lambda index: _rank(table.names[index], guesses[index], said)):
        name, guess = table.names[index], guesses[index]
        if guess and guess[0] == IGNORE:
            columns[index] = Column(name, IGNORE, note="as you asked")
        elif guess and guess[0] in taken:
            columns[index] = Column(name, IGNORE, note=f"{taken[guess[0]]!r} is already {guess[0]}")
        elif guess:
            taken[guess[0]] = name
            change = units.conversion(guess[1], UNITS.get(guess[0], ""))
            note = f"converted from {change.source} to {UNITS[guess[0]]}" if change and change.changes else ""
            columns[index] = Column(name, guess[0], change.source if change and guess[1] else "", note)
    return columns


def _rank(heading: str, guess: tuple[str, str] | None, said: dict[str, str]) -> int:
    if guess is None or heading.casefold() in said:
        return -1
    spellings = [key(guess[0]), *_SPELLINGS.get(guess[0], "").split()]
    return spellings.index(key(heading)) if key(heading) in spellings else len(spellings)


def _chosen(heading: str, target: str) -> tuple[str, str]:
    name, unit = split_unit(target)
    if name not in (*FIELDS, IGNORE) and not re.fullmatch(r"external_id_\w+", name):
        raise FormatError(f"{name!r} is not a field of a transformer. Use one of: {', '.join(FIELDS)}.")
    unit = unit or units.stated_in(heading, UNITS.get(name, ""))
    if name in UNITS and units.conversion(unit, UNITS[name]) is None:
        raise FormatError(f"{name} is kept in {UNITS[name]}, so it cannot take {unit!r}.")
    return name, unit if name in UNITS else ""


def _read_rows(table: Table, columns: list[Column], options: Options, result: AssetList) -> None:
    rated = [index for index, column in enumerate(columns) if column.target in UNITS]
    rated += [index for index, column in enumerate(columns) if column.target in AMOUNTS and scale_in(column.header) > 1]
    mark, first = decimal_mark(table, rated, options.decimal, worded=True), next(table.blocks()).columns
    columns = with_questions(columns, first, mark)
    result.description.columns += [columns[index] for index in table.used_columns()]
    for block in table.blocks():
        result.refused += block.refused
        result.description.rows += len(block) + len(block.refused)
        if result.description.rows > MAX_ROWS:
            raise FormatError(f"The list has more than {MAX_ROWS:,} rows.")
        for line, cells in block.rows():
            if cells != table.header:
                _read_row(line, dict(zip(columns, cells, strict=True)), mark, result)


def _read_row(line: int, cells: dict[Column, str], mark: str, result: AssetList) -> None:
    """A bad cell costs only itself, unless it is the code."""
    fields: dict[str, Any] = {}
    refused = []
    for column, cell in cells.items():
        if column.target != IGNORE and cell and (column.target == "code" or not _is_unknown(cell)):
            try:
                _read_cell(column, as_name(cell), mark, fields)
            except ValueError as error:
                refused.append(Refusal(line, column.header, str(error)))
    if "code" not in fields or key(fields["code"]) in ("total", "totals", "grandtotal", "subtotal", "sum", "average"):
        cause = "This looks like a row of totals." if "code" in fields else "The code is missing."
        result.refused.append(Refusal(line, "code", cause))
        return
    if fields.get("low_voltage_kv", 0) > fields.get("voltage_kv", float("inf")):
        del fields["low_voltage_kv"]
        cause = "It is above the high voltage. If it is in volts, say so, as in '400 V'."
        refused.append(Refusal(line, "low_voltage_kv", cause))
    result.refused += refused
    if cooling := fields.get("cooling"):
        fields.setdefault("kind", "dry" if cooling.startswith("A") else "oil")
    result.rows.append((line, fields))


def _is_unknown(cell: str) -> bool:
    return means_no_value(cell) or key(cell) in ("unknown", "notknown", "unk", "nk", "tbc", "tbd", "tba")


def _read_cell(column: Column, cell: str, mark: str, fields: dict[str, Any]) -> None:
    name = column.target
    if name in UNITS:
        amounts = read_ratings(cell, column, mark)
        fields[name] = amounts[0]
        if name == "voltage_kv" and len(amounts) > 1:
            fields.setdefault("low_voltage_kv", amounts[1])
    elif name in AMOUNTS:
        fields[name] = read_amount(cell, column.header, mark)
    elif name == "fluid" and key(cell) in ("air", "dry"):
        fields.setdefault("kind", "dry")
    elif name in _CHOICES:
        fields[name] = _choice(name, cell)
        if name == "kind" and (fluids := {"ester", "silicone"}.intersection(words(cell))):
            fields.setdefault("fluid", min(fluids))
        if name in ("kind", "fluid") and fields.get("fluid") == "ester":
            fields["fluid"] = next((kind for kind, said in _ESTERS.items() if said.intersection(words(cell))), "ester")
    elif name == "cooling":
        stages = re.findall("[A-Z]+", cell.upper()) or [cell]
        cooling = "AF" if stages[0] == "AA" and len(stages) > 1 else _OLD_COOLING.get(stages[-1], stages[-1])
        if not re.fullmatch("[OKL][NFD][AW][NF]|A[NF]", cooling):  # the letters of IEC 60076-2 and -11
            raise ValueError(f"{cell[:40]!r} is not a cooling class such as ONAN/ONAF or AN.")
        fields[name] = cooling
    elif name == "year_built":
        if not (year := re.search(r"(?<!\d)(19|20)\d\d(?!\d)", re.sub(r"^([12])\W(\d{3})$", r"\1\2", cell))):
            raise ValueError(f"{cell[:40]!r} holds no four-digit year.")
        fields[name] = int(year[0])
    elif name.startswith("external_id"):
        fields["external_ids"] = fields.get("external_ids", {}) | _external_ids(name, cell)
    else:
        fields[name] = cell


def _choice(name: str, cell: str) -> Any:
    choices = _CHOICES[name]
    found = {choices[word] for word in words(_PHRASES.get((name, key(cell)), cell)) if word in choices}
    if len(found) != 1:
        usual = {value: word for word, value in reversed(choices.items())}
        raise ValueError(f"{cell[:40]!r} is not one of: {', '.join(usual[value] for value in sorted(usual))}.")
    return found.pop()


def _external_ids(name: str, cell: str) -> dict[str, str]:
    if name != "external_ids":
        return {name.removeprefix("external_id_"): cell}
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(ids := json.loads(cell), dict):
            return ids
    raise ValueError('Write the ids as JSON, such as {"maximo": "A-1042"}.')
