"""Dataclasses that hold numpy arrays, to and from bytes. Unlike a pickle, the bytes cannot run code."""

from typing import Any, TypeVar

import msgspec
import numpy as np

T = TypeVar("T")


def _pack(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    raise NotImplementedError(f"{type(value).__name__} cannot be saved")


def _unpack(_: type, packed: Any) -> np.ndarray:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape).copy()


def encode(value: object) -> bytes:
    """As MessagePack."""
    return msgspec.msgpack.encode(value, enc_hook=_pack)


def decode(data: bytes, kind: type[T]) -> T:
    """Raises `msgspec.DecodeError` if the bytes are not of that kind."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_unpack)


def to_json(value: object) -> str:
    """With the same fields as `encode`."""
    return msgspec.json.encode(value, enc_hook=_pack).decode()
