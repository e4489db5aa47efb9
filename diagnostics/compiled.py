"""Row-by-row methods, compiled by numba: their state as packed records, and a cache that knows all their source."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from math import exp, isnan
from types import FunctionType, ModuleType
from typing import Annotated, Any, ClassVar, Self, TypeAlias, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])
Time: TypeAlias = Annotated[int, "i8"]
Rough: TypeAlias = Annotated[float, "f4"]

_SCALARS = {float: "f8", int: "i4", bool: "?"}


class Record:
    """Its annotated fields make a numpy record. `Annotated[Floats, "f4", 3]` is an array, as is a list of them."""

    dtype: ClassVar[np.dtype]
    blank: ClassVar[np.ndarray]  # one record that holds the fields' defaults, or 0
    _structure: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        fields, defaults = [], {}
        for name, hint in get_type_hints(cls, include_extras=True).items():
            if get_origin(hint) is not ClassVar:
                kind, *extras = get_args(hint) if get_origin(hint) is Annotated else (hint,)
                kind = get_args(kind)[0] if get_origin(kind) is list else kind
                nested = isinstance(kind, type) and issubclass(kind, Record)
                base = kind.dtype if nested else extras.pop(0) if extras else _SCALARS[kind]
                fields.append((name, base, tuple(extras)))
                defaults[name] = kind.blank[0] if nested else getattr(cls, name, 0)
        fields.sort(key=lambda field: -min(np.dtype(field[1]).itemsize, 8))  # so that each is aligned
        padding = [(f"padding_{byte}", "u1", ()) for byte in range(-np.dtype(fields).itemsize % 8)]
        cls.dtype = np.dtype((np.record, np.dtype(fields + padding)))
        cls.blank = np.zeros(1, cls.dtype)
        for name, value in defaults.items():
            cls.blank[name] = value
        cls._structure = np.ctypeslib.as_ctypes_type(cast(Any, cls.dtype))

    @classmethod
    def plain(cls, memory: np.ndarray, offset: int = 0) -> Self:
        """A view whose fields are Python's own numbers, and are read many times faster than through numpy."""
        return cast(Self, cls._structure.from_buffer(memory, offset))


def kernel(function: F) -> F:
    """Lets compiled code call a function of numbers, records and arrays. It may not allocate."""
    return register_jitable(_nrt=False, error_model="numpy")(function)


def entry(function: F) -> F:
    """A kernel that Python calls. It is compiled at its first call, and kept on disk until its definition changes."""
    inner = register_jitable(error_model="numpy")(function)

    @cache
    def compiled() -> Any:
        version = hashlib.sha256(repr(_definition(function, set())).encode()).hexdigest()

        def run(*arguments: Any) -> Any:
            version  # noqa: B018 - numba's cache sees only this file, and the values in this closure
            return inner(*arguments)

        run.__qualname__ = f"{function.__module__}.{function.__name__}"
        dispatcher = numba.njit(nogil=True)(run)
        with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
            dispatcher.enable_caching()
        return dispatcher

    return cast(F, lambda *arguments: compiled()(*arguments))


def _definition(value: object, seen: set[object]) -> object:
    """All that numba bakes in: a function's code, and the functions and constants that it names, even in a module."""
    if not isinstance(value, FunctionType):
        return value if isinstance(value, int | float | tuple | np.dtype) else None
    if value in seen:
        return value.__name__
    seen.add(value)
    code, scope = value.__code__, value.__globals__
    modules = [one for name in code.co_names if isinstance(one := scope.get(name), ModuleType)]
    scopes = [scope, *(vars(module) for module in modules if module.__name__.startswith(f"{__package__}."))]
    named = [_definition(one[name], seen) for name in code.co_names for one in scopes if name in one]
    return code.co_code, code.co_consts, code.co_names, named


@kernel
def higher(one: float, other: float) -> float:
    """The higher of those that are not NaN."""
    return other if isnan(one) or other > one else one


@kernel
def lower(one: float, other: float) -> float:
    """The lower of those that are not NaN."""
    return other if isnan(one) or other < one else one


@kernel
def either(value: float, fallback: float) -> float:
    """The value, unless it is NaN."""
    return fallback if isnan(value) else value


@kernel
def gain(elapsed: float, constant: float) -> float:
    """The share of the way to its target that a first-order lag covers. Both times are in one unit."""
    return 1 - exp(-elapsed / constant)
