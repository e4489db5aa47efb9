"""The data (.dat) of a COMTRADE record. A file that ends early is refused, never padded."""

import io
from dataclasses import dataclass

import numpy as np

from diagnostics.series import Floats
from fleet.formats.comtrade.config import Config
from fleet.formats.records import FormatError

SAMPLE_TYPES = {"BINARY": "<i2", "BINARY32": "<i4", "FLOAT32": "<f4"}
_NO_STAMP = 0xFFFFFFFF
_CELLS_AT_ONCE = 1_000_000  # of ASCII data, in which hundreds of digital channels would each take 8 bytes a sample
_MISMATCH = "The .cfg and .dat may be from different records, or one of them is damaged."


@dataclass(frozen=True)
class Rows:
    stamps: Floats  # counts; NaN where there is none
    analog: np.ndarray  # a row for each channel
    words: np.ndarray
    bits_per_word: int


def row_type(data_type: str, analog: int, digital: int) -> np.dtype:
    samples, words = (SAMPLE_TYPES[data_type], (analog,)), ("<u2", (-(-digital // 16),))
    return np.dtype([("number", "<u4"), ("stamp", "<u4"), ("analog", *samples), ("words", *words)])


def read_rows(config: Config, content: bytes) -> Rows:
    return _ascii(config, content) if config.data_type == "ASCII" else _binary(config, content)


def missing_markers(config: Config, largest: float) -> tuple[int, ...]:
    """The raw numbers that mean "no sample" on a channel whose declared maximum is `largest`.

    The 1991 revision's binary marker, 0xFFFF, is left out: it is also -1, which every waveform passes through.
    """
    if config.data_type == "ASCII":
        markers = (999_999,) if config.is_1991 else (99_999, 999_999)
        return tuple(marker for marker in markers if largest <= marker)
    if config.data_type == "BINARY":
        return () if config.is_1991 else (-(2**15),)
    return (-(2**31),) if config.data_type == "BINARY32" else ()


def _rows_to_keep(config: Config, numbers: np.ndarray) -> int:
    """All that are declared, and any more that carry the numbering on. Counting from 0 puts the total out by one."""
    if len(numbers) < max(config.samples - 1, 1):
        raise FormatError(
            f"The data file is cut short: it holds {len(numbers):,} of the {config.samples:,} samples that the "
            "configuration declares. Copy it from the recorder again."
        )
    if len(numbers) <= config.samples:
        return len(numbers)
    declared = max(config.samples, 1)
    breaks = np.flatnonzero(np.diff(numbers[declared - 1 :]) != 1)
    return declared + int(breaks[0]) if len(breaks) else len(numbers)


def _binary(config: Config, content: bytes) -> Rows:
    layout = row_type(config.data_type, len(config.analog), len(config.digital))
    rows = np.frombuffer(content, layout, len(content) // layout.itemsize)
    if not _is_aligned(rows[: config.samples or None], rows_match=abs(len(rows) - config.samples) <= 1):
        raise FormatError(
            f"The data is not in numbered {config.data_type} rows of {layout.itemsize} bytes. {_MISMATCH}"
        )
    if len(rows) < config.samples and content[rows.nbytes :].strip(b"\x1a\r\n"):
        raise FormatError(f"The data file is cut short in sample {len(rows) + 1:,} of {config.samples:,}.")
    rows = rows[: _rows_to_keep(config, rows["number"])]
    if rows["number"][0] and not any(rows[-1].tobytes()):
        raise FormatError("The data file ends in zeros instead of samples. Copy it from the recorder again.")
    return Rows(
        np.where(rows["stamp"] == _NO_STAMP, np.nan, rows["stamp"]),
        _by_channel(rows["analog"]),
        _by_channel(rows["words"]),
        16,
    )


def _by_channel(samples: np.ndarray) -> np.ndarray:
    """Transposed a piece at a time, each small enough to stay in the processor's cache."""
    channels = np.empty(samples.shape[::-1], samples.dtype)
    step = max(256, 2**17 // max(samples.strides[0], 1))
    for first in range(0, len(samples), step):
        channels[:, first : first + step] = samples[first : first + step].T
    return channels


def _is_aligned(rows: np.ndarray, *, rows_match: bool) -> bool:
    """Rows of another length than declared would put samples where the numbers should be."""
    if len(rows) < 2:
        return True
    steps = np.diff(rows["number"].astype(np.int64))
    # Some recorders number oddly or not at all. They are believed if the file has just the declared size.
    is_numbered = np.count_nonzero(steps == 1) > 0.8 * len(steps)
    return bool(is_numbered or (rows_match and np.mean(steps == np.median(steps)) > 0.8))


def _ascii(config: Config, content: bytes) -> Rows:
    import pandas as pd  # slow to import, and binary records do without it

    first_digital = 2 + len(config.analog)
    width = first_digital + len(config.digital)
    content = content.removeprefix(b"\xef\xbb\xbf").rstrip(b"\x1a\x00 \t\r\n").replace(b"\r", b"\n")
    whole_rows = _whole_rows(content, width, config.samples)
    numbers, states = [], []
    try:
        for piece in pd.read_csv(
            io.BytesIO(content),
            header=None,
            usecols=range(width),
            nrows=whole_rows,
            dtype=np.float64,
            skipinitialspace=True,
            chunksize=_CELLS_AT_ONCE // width,
        ):
            columns = piece.to_numpy().T
            numbers.append(columns[:first_digital].copy())
            states.append(columns[first_digital:] > 0)
    except ValueError as error:
        raise FormatError(f"The ASCII data cannot be read ({str(error)[:80]}). {_MISMATCH}") from None
    table = np.hstack(numbers)
    kept = _rows_to_keep(config, table[0])
    return Rows(table[1, :kept], table[2:, :kept], np.hstack(states)[:, :kept].view(np.uint8), 1)


def _whole_rows(content: bytes, width: int, declared: int) -> int | None:
    """Left to itself, pandas fills a short row with blanks. Only past the declared end is a broken row ignored."""
    for number, line in enumerate(filter(bytes.strip, io.BytesIO(content)), 1):
        fields = line.count(b",") + 1
        if fields != width and not (fields == width + 1 and line.rstrip().endswith(b",")):
            if number > declared > 0:
                return number - 1
            raise FormatError(f"Row {number:,} of the ASCII data has {fields} values instead of {width}. {_MISMATCH}")
    return None
