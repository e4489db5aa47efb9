"""Values that no transformer can have. Only what is being changed is judged, so whatever is stored stays editable."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.utils import timezone

ON_ORDER = 2  # years; a unit may be registered before it is built


def nameplate_faults(given: Mapping[str, Any], stored: object = None) -> dict[str, str]:
    """By field, what is wrong with giving these values to a transformer, or to a new one."""
    names = ("year_built", "voltage_kv", "low_voltage_kv", "kind", "cooling")
    changed = {name for name in names if name in given and given[name] != getattr(stored, name, None)}
    faults = _faults(*(given.get(name, getattr(stored, name, None)) for name in names))
    return {name: cause for fields, cause in faults for name in fields if name in changed}


def _faults(year: int, high: float, low: float, kind: str, cooling: str) -> Iterator[tuple[list[str], str]]:
    if year and year > timezone.localdate().year + ON_ORDER:
        yield ["year_built"], f"{year} is in the future."
    if high and low and low > high:
        yield ["voltage_kv", "low_voltage_kv"], f"The low voltage, {low:g} kV, is above the high one, {high:g} kV."
    # IEC 60076-2 and -11: the first letter names what surrounds the windings, and A is air.
    if kind and cooling and (kind == "dry") != cooling.startswith("A"):
        cooled = "an oil-immersed unit, not a dry type" if kind == "dry" else "a dry type, not an oil-immersed unit"
        yield ["kind", "cooling"], f"{cooling} is the cooling of {cooled}."
