"""Each kind of source on a running site: MQTT, Modbus, OPC UA and the inbox. `live_ingest` has line protocol.

The peers and the publisher share the machine with the site. The analysis worker is paused, as in `live_ingest`.
"""

import argparse
import asyncio
import socket
import struct
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from benchmarks.common import cpu_seconds, paused
from tests.site import Site, eventually
from tests.sources.peers import HOST, MOSQUITTO, Broker, OpcServer

DEVICES, HUNG, INTERVAL = 500, 25, 60
UNITS, RATE, SECONDS = 1_000, 10_000, 20
CHANNELS = ["top_oil_temp", "winding_temp", "ambient_temp", "current_a", "current_b", "current_c", "h2", "water"]


@contextmanager
def cpu_report(site: Site, count: Callable[[], int], noun: str, role: str = "sources") -> Iterator[None]:
    processes = {f"{role} worker": site.child(role), "PostgreSQL": site.postmaster()}
    before = {name: cpu_seconds(process) for name, process in processes.items()}
    yield
    for name, process in processes.items():
        used = cpu_seconds(process) - before[name]
        print(f"  {name}: {used:.1f} s of CPU, {1e6 * used / count():,.0f} µs a {noun}")


def total(site: Site, condition: str, column: str = "1") -> int:
    query = (
        f"SELECT coalesce(sum({column}), 0) FROM sources_link JOIN sources_source ON id = source_id WHERE {condition}"
    )
    return int(site.sql(query)[0][0])


def wait_for_values(site: Site, kind: str, count: int) -> None:
    """For as long as more are being stored."""
    stored, progressed = 0, time.monotonic()
    while stored < count:
        time.sleep(0.5)
        if (more := total(site, f"kind = '{kind}'", "stored")) > stored:
            stored, progressed = more, time.monotonic()
        assert time.monotonic() < progressed + 70, f"only {stored:,} of {count:,} values were stored"


def serve_devices(polls: list[list[float]]) -> list[int]:
    """Starts a server for each list, in which it notes the times of its polls. Returns their ports."""

    async def serve(times: list[float]) -> int:
        async def note(*request: object) -> None:
            times.append(time.monotonic())

        data = SimData(0, len(CHANNELS), values=20.5, datatype=DataType.FLOAT32)
        server = ModbusTcpServer(SimDevice(1, [data], action=note), address=(HOST, 0))
        await server.serve_forever(background=True)
        return server.transport.sockets[0].getsockname()[1]

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return [asyncio.run_coroutine_threadsafe(serve(times), loop).result() for times in polls]


def modbus(site: Site) -> None:
    polls: list[list[float]] = [[] for _ in range(DEVICES)]
    with socket.create_server((HOST, 0), backlog=1_000) as hung:
        for number, port in enumerate([hung.getsockname()[1]] * HUNG + serve_devices(polls)):
            points = [
                {"transformer": f"U{number}", "channel": name, "register": 2 * at, "format": "float32"}
                for at, name in enumerate(CHANNELS)
            ]
            source = {"name": f"M{number}", "kind": "modbus", "address": f"{HOST}:{port}", "points": points}
            site.api("sources/", source | {"interval": INTERVAL, "enabled": False})
        print(f"Modbus: {DEVICES} devices of {len(CHANNELS)} points, polled twice, beside {HUNG} that hang")
        with cpu_report(site, lambda: 2 * DEVICES, "poll"):
            site.sql("UPDATE sources_source SET enabled = true")
            time.sleep(INTERVAL)
            wait_for_values(site, "modbus", 2 * DEVICES * len(CHANNELS))
        late = np.array([times[1] - times[0] - INTERVAL for times in polls])
        print(
            f"  the second poll was off its time by {np.median(abs(late)):.3f} s, and at most {abs(late).max():.3f} s"
        )
        site.sql("UPDATE sources_source SET enabled = false")
        time.sleep(2)


def packet(kind: int, body: bytes) -> bytes:
    assert len(body) < 128
    return bytes([kind, len(body)]) + body


def publish(port: int, packets: list[bytes]) -> None:
    """At the steady rate, from ready-made bytes, since a client library would itself take most of a core."""
    with socket.create_connection((HOST, port)) as client:
        client.sendall(packet(0x10, b"\0\4MQTT\4\2\0\0\0\5bench"))
        began, step = time.monotonic(), RATE // 100
        for start in range(0, len(packets), step):
            time.sleep(max(0, began + start / RATE - time.monotonic()))
            client.sendall(b"".join(packets[start : start + step]))
            with suppress(BlockingIOError):
                client.recv(2**20, socket.MSG_DONTWAIT)
        client.sendall(packet(0xE0, b""))
        while client.recv(2**20):
            pass


def mqtt(site: Site) -> None:
    if not MOSQUITTO:
        print("MQTT is left out: it needs Mosquitto on the PATH.")
        return
    places = [(f"U{number}", name) for name in CHANNELS for number in range(UNITS)]
    points = [{"transformer": code, "channel": name, "topic": f"plant/{code}/{name}"} for code, name in places]
    count, topics = RATE * SECONDS, [point["topic"].encode() for point in points]
    values = np.random.default_rng(0).normal(20, 0.5, count).round(1).tolist()
    packets = []
    for at, value in enumerate(values):
        topic = topics[at % len(topics)]
        packets.append(
            packet(0x32, struct.pack(f">H{len(topic)}sH", len(topic), topic, at % 65_535 + 1) + b"%g" % value)
        )
    with Broker("allow_anonymous true\nmax_queued_messages 1000000") as broker:
        source = {"name": "Broker", "kind": "mqtt", "address": broker.address, "topic": "plant/#", "points": points}
        site.api("sources/", source)
        eventually(lambda: total(site, "kind = 'mqtt' AND state = 'up'"))
        print(f"MQTT: {count:,} messages at QoS 1, {RATE:,} a second, to {len(points):,} points of {UNITS:,} units")
        with cpu_report(site, lambda: count, "message"):
            began = time.time()
            publish(broker.port, packets)
            sent = time.time()
            wait_for_values(site, "mqtt", count)
        ((committed,),) = site.sql("SELECT max(last_value) FROM sources_link")
        lag = committed.timestamp() - sent
        print(f"  sent in {sent - began:.1f} s; the last was committed {lag:.1f} s later")
        print(f"  {count / (sent + lag - began):,.0f} messages a second, from the first sent to the last committed")
        site.sql("TRUNCATE sources_source CASCADE")
        time.sleep(2)


def opcua(site: Site) -> None:
    for units in (100, 1_000):
        nodes = {f"U{number}.{name}": 20.5 for number in range(units) for name in CHANNELS}
        points = [
            dict(zip(("transformer", "channel"), node.split("."), strict=True), node=f"ns=2;s={node}") for node in nodes
        ]
        with OpcServer(**nodes) as server:
            print(f"OPC UA: {len(nodes):,} nodes subscribed to, and each then changed twice")
            with cpu_report(site, lambda nodes=nodes: 3 * len(nodes), "value"):
                source = {"name": "Historian", "kind": "opcua", "address": server.address, "interval": 3600}
                site.api("sources/", source | {"points": points})
                wait_for_values(site, "opcua", len(nodes))
                for rounds in (2, 3):
                    for node in nodes:
                        server.set(node, 20.0 + rounds)
                    wait_for_values(site, "opcua", rounds * len(nodes))
            site.sql("TRUNCATE sources_source CASCADE")
            time.sleep(2)


def inbox(site: Site) -> None:
    folder, stored = Path(site.environment["COILWATCH_INBOX"]), 0
    for day, files in enumerate((20, 200), 1):
        rows = (
            f"2024-01-0{day}T{minute // 60:02}:{minute % 60:02}Z" + ",20.5" * len(CHANNELS) for minute in range(1440)
        )
        text = "\n".join([f"time,{','.join(CHANNELS)}", *rows, ""])
        print(f"Inbox: {files} files at once, each a unit's day of minutes")
        with cpu_report(site, lambda files=files: files, "file", "imports"):
            began, stored = time.monotonic(), stored + files * 1440 * len(CHANNELS)
            for number in range(files):
                (folder / f"U{number} day {day}.csv").write_text(text)
            wait_for_values(site, "inbox", stored)
            print(
                f"  all were put away after {time.monotonic() - began:.0f} s, of which 5 s show that they are complete"
            )


KINDS = {kind.__name__: kind for kind in (inbox, opcua, mqtt, modbus)}


def main(only: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder, Site(COILWATCH_INBOX=folder) as site:
        site.api("transformers/", [{"code": f"U{number}", "kind": "oil"} for number in range(UNITS)])
        site.wait_for_analysis()
        with paused(site, "analysis"):
            for name in only or KINDS:
                KINDS[name](site)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"kinds, of: {', '.join(KINDS)}")
    main(**vars(parser.parse_args()))
