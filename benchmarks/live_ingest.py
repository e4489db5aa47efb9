"""Live readings over HTTP, durable and with limits checked, beside InfluxDB on the same values.

Each sender waits for a reply before it posts again, and has units and a token of its own. The analysis worker is
paused, since the peer analyses nothing. CPU time is that of the web process and PostgreSQL.
"""

import argparse
import asyncio
import json
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
import psutil
import uvloop

from benchmarks.common import cpu_seconds, django_in, paused
from benchmarks.influx import influx
from tests.site import Site

CHANNELS = {
    **{f"winding_temp_{phase}": 70 for phase in "abc"},
    **{f"current_{phase}": 400 for phase in "abc"},
    "top_oil_temp": 55,
    "ambient_temp": 15,
}
# Senders, the units in a request, each sender's requests, and the form that Coilwatch is sent.
RUNS = [
    *((*size, "JSON") for size in [(1, 1, 500), (32, 1, 500), (1, 100, 200), (1, 1_000, 100), (1, 10_000, 12)]),
    *((*size, "lines") for size in [(32, 1, 30), (1, 100, 100), (1, 1_000, 30)]),
]
ADDRESSES = {"JSON": "/api/v1/readings/", "lines": "/api/v2/write?precision=s"}


def batches(codes: list[str], count: int) -> tuple[list[bytes], list[bytes]]:
    """The same values as JSON and as line protocol: one a minute, up to now."""
    random, ours, theirs, now = np.random.default_rng(0), [], [], int(time.time())
    for second in range(now - 60 * count, now, 60):
        moment = datetime.fromtimestamp(second, UTC).isoformat()
        values = (random.normal(1, 0.03, (len(codes), len(CHANNELS))) * list(CHANNELS.values())).round(1).tolist()
        rows = {code: dict(zip(CHANNELS, row, strict=True)) for code, row in zip(codes, values, strict=True)}
        ours.append(json.dumps([{"transformer": code, "time": moment, "values": row} for code, row in rows.items()]))
        fields = {code: ",".join(f"{name}={value}" for name, value in row.items()) for code, row in rows.items()}
        theirs.append("".join(f"readings,transformer={code} {text} {second}\n" for code, text in fields.items()))
    return [text.encode() for text in ours], [text.encode() for text in theirs]


async def post_each(port: int, head: str, bodies: list[bytes]) -> None:
    """On a bare connection, so that the senders take little of the cores."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for body in bodies:
        writer.write(f"{head}Host: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
        reply = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", reply)
        reply += await reader.readexactly(int(length[1]) if length else 0)
        assert reply.startswith(b"HTTP/1.1 20"), reply
    writer.close()


def measure(port: int, heads: list[str], bodies: list[list[bytes]], gauges: Callable[[], list[float]]) -> np.ndarray:
    """The seconds, and the rise of each gauge, for one request."""

    async def post(part: slice) -> None:
        await asyncio.gather(*(post_each(port, head, own[part]) for head, own in zip(heads, bodies, strict=True)))

    uvloop.run(post(slice(1)))  # creates the sensors or series, which happens once
    before = [*gauges(), time.perf_counter()]
    uvloop.run(post(slice(1, None)))
    end = time.perf_counter()
    return np.roll(np.subtract([*gauges(), end], before), 1) / sum(len(own) - 1 for own in bodies)


def run(site: Site, senders: int, units: int, count: int, form: str) -> str:
    from fleet.accounts.tokens import token_create

    codes = [[f"{form}{senders}-{units}-{sender}-{number}" for number in range(units)] for sender in range(senders)]
    site.api("transformers/", [{"code": code, "kind": "oil"} for own in codes for code in own])
    tokens = [token_create(name=own[0], role="ingest", actor="benchmark") for own in codes]
    ours, theirs = zip(*(batches(own, count) for own in codes), strict=True)

    def gauges() -> list[float]:
        [(logged,)] = site.sql("SELECT (pg_current_wal_insert_lsn() - '0/0')::float")
        return [cpu_seconds(site.child("web"), site.postmaster()), logged]

    media, bodies = ("application/json", ours) if form == "JSON" else ("text/plain", theirs)
    head = f"POST {ADDRESSES[form]} HTTP/1.1\r\nContent-Type: {media}\r\nAuthorization: Bearer {{}}\r\n"
    seconds, cpu, logged = measure(site.port, list(map(head.format, tokens)), bodies, gauges)
    line = f"{form:6}{senders:7} {units:7,} {1 / seconds:11,.0f} {1e6 * cpu / units:9,.1f} {logged / units:10,.0f}"
    with influx() as peer:
        if peer:
            heads = ["POST /write?db=bench&precision=s HTTP/1.1\r\n"] * senders
            peer_seconds, cpu = measure(peer.port, heads, theirs, lambda: [cpu_seconds(psutil.Process(peer.pid))])
            line += f" {1 / peer_seconds:20,.0f} {1e6 * cpu / units:9,.1f} {peer_seconds / seconds:7.2f}"
    return line


def main(only: list[int] | None = None) -> None:
    print("CPU and log are for one unit's reading of eight channels.")
    print("form  senders   units  requests/s   CPU, µs  log, bytes  InfluxDB requests/s   CPU, µs   ratio")
    with Site() as site, django_in(site.database), paused(site, "analysis"):
        for row in only or range(1, len(RUNS) + 1):
            print(run(site, *RUNS[row - 1]), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", type=int, help="rows of the table, from 1")
    main(**vars(parser.parse_args()))
