"""A recording as a COMTRADE 2013 .cfg and .dat."""

import io
from datetime import datetime, timedelta

import numpy as np

from diagnostics.series import Floats
from diagnostics.waveform.recording import Analog, Recording
from fleet.formats.comtrade.data import row_type

# The largest raw number that is written, and the one that marks a missing sample.
_RAW = {
    "ASCII": (99_998, 99_999),
    "BINARY": (2**15 - 1, -(2**15)),
    "BINARY32": (2**31 - 1, -(2**31)),
    "FLOAT32": (1, np.nan),
}


def write_comtrade(recording: Recording, data_type: str = "BINARY") -> tuple[bytes, bytes]:
    largest, missing = _RAW[data_type]
    count, times = len(recording.times), recording.times
    values = np.array([channel.values for channel in recording.analog]).reshape(-1, count)
    peaks = np.nan_to_num(np.abs(values)).max(axis=1)
    gains = np.where(peaks > 1e-30, peaks / largest, 1.0)
    raw = values.T / gains
    raw = np.where(np.isnan(raw), missing, raw if data_type == "FLOAT32" else raw.round())
    bits = np.array([channel.values for channel in recording.digital], dtype=bool).reshape(-1, count).T
    multiplier = max(times[-1] / 4000, 1e-3)  # the finest tick that keeps timestamps within 32 bits
    stamps = np.round(times * 1e6 / multiplier)

    start = recording.start or datetime.fromisoformat("1970-01-01")
    lines = [
        f"{_field(recording.station)},{_field(recording.device)},2013",
        f"{len(values) + bits.shape[1]},{len(values)}A,{bits.shape[1]}D",
        *(_analog_line(n + 1, channel, gains[n], largest) for n, channel in enumerate(recording.analog)),
        *(f"{n},{_field(channel.name)},,,0" for n, channel in enumerate(recording.digital, 1)),
        f"{recording.frequency or 0:g}",
        *_rate_lines(times),
        *(f"{start + timedelta(seconds=s):%d/%m/%Y,%H:%M:%S.%f}" for s in (0, recording.trigger or 0)),
        data_type,
        f"{multiplier:.17g}",
        *([] if start.tzinfo is None else [",".join([f"{start:%z}"[:3] + "h" + f"{start:%z}"[3:5]] * 2), "0,0"]),
    ]
    return "\r\n".join([*lines, ""]).encode(), _data(data_type, stamps, raw, bits)


def _field(text: str) -> str:
    return " ".join(text.replace(",", " ").split())


def _analog_line(number: int, channel: Analog, gain: float, largest: int) -> str:
    names = ",".join(map(_field, (channel.name, channel.phase, channel.circuit, channel.unit)))
    side = f"{channel.to_primary or 1:.17g},1,{'P' if channel.to_primary == 1 else 'S'}"
    return f"{number},{names},{gain:.17g},0,{channel.skew * 1e6:g},{-largest},{largest},{side}"


def _rate_lines(times: Floats) -> list[str]:
    if len(times) > 1 and not np.allclose(np.diff(times), times[1], rtol=1e-9, atol=0):
        return ["0", f"0,{len(times)}"]
    return ["1", f"{1 / times[1] if len(times) > 1 else 1:.17g},{len(times)}"]


def _data(data_type: str, stamps: np.ndarray, raw: Floats, bits: np.ndarray) -> bytes:
    numbers = np.arange(1, len(stamps) + 1)
    if data_type == "ASCII":
        text = io.BytesIO()
        np.savetxt(text, np.column_stack([numbers, stamps, raw, bits]), "%d", ",", "\r\n")
        return text.getvalue()
    rows = np.zeros(len(stamps), row_type(data_type, raw.shape[1], bits.shape[1]))
    rows["number"], rows["stamp"], rows["analog"] = numbers, stamps, raw
    for index, column in enumerate(bits.T):
        rows["words"][:, index // 16] |= column.astype(np.uint16) << (index % 16)
    return rows.tobytes()
