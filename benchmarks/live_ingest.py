"""Live readings over HTTP, durable and with limits checked, beside InfluxDB on the same values.

One sender posts one batch at a time. The analysis worker is paused, since the peer analyses nothing.
"""

import json
import time
from datetime import UTC, datetime

import numpy as np

from benchmarks.common import Caller, as_gateway, paused
from benchmarks.influx import influx
from tests.site import Site

CHANNELS = {
    **{f"winding_temp_{phase}": 70 for phase in "abc"},
    **{f"current_{phase}": 400 for phase in "abc"},
    "top_oil_temp": 55,
    "ambient_temp": 15,
}
RUNS = {1: 300, 100: 200, 1_000: 100, 10_000: 12}  # units in a batch: batches


def batches(codes: list[str], count: int) -> tuple[list[bytes], list[bytes]]:
    """The same values as JSON and as line protocol."""
    random, ours, theirs = np.random.default_rng(0), [], []
    for second in range(int(time.time()) - 60 * count, int(time.time()), 60):
        moment = datetime.fromtimestamp(second, UTC).isoformat()
        values = (random.normal(1, 0.03, (len(codes), len(CHANNELS))) * list(CHANNELS.values())).round(1).tolist()
        rows = {code: dict(zip(CHANNELS, row, strict=True)) for code, row in zip(codes, values, strict=True)}
        ours.append(json.dumps([{"transformer": code, "time": moment, "values": row} for code, row in rows.items()]))
        fields = {code: ",".join(f"{name}={value}" for name, value in row.items()) for code, row in rows.items()}
        theirs.append("".join(f"readings,transformer={code} {text} {second}\n" for code, text in fields.items()))
    return [text.encode() for text in ours], [text.encode() for text in theirs]


def seconds_each(caller: Caller, path: str, bodies: list[bytes]) -> float:
    caller(path, bodies[0])  # creates the sensors or series, which happens once
    start = time.perf_counter()
    for body in bodies[1:]:
        caller(path, body)
    return (time.perf_counter() - start) / (len(bodies) - 1)


def main() -> None:
    print("units x 8 channels   ms a batch    values/s    InfluxDB   ratio")
    for units, count in RUNS.items():
        codes = [f"U{number}" for number in range(units)]
        ours, theirs = batches(codes, count)
        values = units * len(CHANNELS)
        with Site() as site:
            site.api("transformers/", [{"code": code, "kind": "oil"} for code in codes])
            site.wait_for_analysis()
            with paused(site, "analysis"):
                seconds = seconds_each(as_gateway(site), "/api/v1/readings/", ours)
        line = f"{units:18,} {1000 * seconds:12.1f} {values / seconds:11,.0f}"
        with influx() as peer:
            if peer:
                caller = Caller(int(peer.url.rpartition(":")[2]))
                peer_seconds = seconds_each(caller, "/write?db=bench&precision=s", theirs)
                line += f" {values / peer_seconds:11,.0f} {peer_seconds / seconds:7.2f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
