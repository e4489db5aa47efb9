"""From sending a reading to its alert arriving on 200 open sockets, while a fleet reports and is analysed.

The fleet has learned baselines and reports once a minute, a sixtieth of it each second. In one second a unit's top oil
passes its limit; in the next a unit's winding sensor goes open circuit, which only the analysis worker can find.
During the last minute, 35 million values of other units' history are imported and analysed.
"""

import asyncio
import json
import time
from collections import defaultdict

import numpy as np
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.common import as_gateway, django_in
from benchmarks.history_import import Case
from benchmarks.large_fleet import ORIGINALS, database_alone, is_faulty, original, prepare
from diagnostics.series import MINUTE, SECOND, Series, to_datetime
from tests.alerts.feed import feed_url, session_cookie
from tests.site import Site, eventually

SOCKETS, UNITS, MINUTES = 200, 1_200, 3
HISTORY = Case("", 30)
COLD = 16  # seconds, shown apart: a worker loads its models at their first use
FAULTS = [("Diagnostic alert", "winding_temp_b", 850.0), ("Limit alert", "top_oil_temp", 110.0)]

Key = tuple[str, str]  # a transformer's code and a channel


async def listen(socket: ClientConnection, arrivals: dict[Key, list[float]]) -> None:
    heard = set()
    async for text in socket:
        for alert in json.loads(text).get("alerts", []):
            if (key := (alert["transformer"], alert["channel"])) not in heard:
                heard.add(key)
                arrivals[key].append(time.perf_counter())


def row(number: int, series: Series, minute: int) -> dict:
    values = {name: float(column[0]) for name, column in series.between(minute, minute + MINUTE).values.items()}
    finite = {name: value for name, value in values.items() if np.isfinite(value)}
    return {"transformer": f"U{number}", "time": to_datetime(minute).isoformat(), "values": finite}


async def measure(site: Site, originals: list[Series], start: int) -> None:
    headers, post = {"Cookie": session_cookie(site)}, as_gateway(site)
    sockets = [await connect(feed_url(site), additional_headers=headers, proxy=None) for _ in range(SOCKETS)]
    arrivals: dict[Key, list[float]] = defaultdict(list)
    listeners = [asyncio.create_task(listen(socket, arrivals)) for socket in sockets]
    sent: dict[str, dict[Key, float]] = defaultdict(dict)
    began, share = time.perf_counter(), UNITS // 60
    for second in range(60 * MINUTES):
        await asyncio.sleep(began + second - time.perf_counter())
        if second == 60 * (MINUTES - 1):
            importing = asyncio.create_task(asyncio.to_thread(site.command, "import_readings", site.folder / "old.csv"))
        minute, first = second // 60, second % 60 * share
        rows = [row(n, originals[n % ORIGINALS], start + minute * MINUTE) for n in range(first, first + share)]
        name, channel, value = FAULTS[second % 2]
        faulty = [one for n, one in enumerate(rows, first) if channel in one["values"] and not is_faulty(n)][minute]
        faulty["values"][channel] = value
        body = json.dumps(rows).encode()
        name += ", just started" * (second < COLD) + ", with an import" * (minute == MINUTES - 1)
        sent[name][faulty["transformer"], channel] = time.perf_counter()
        await asyncio.to_thread(post, "/api/v1/readings/", body)
    await importing
    await asyncio.sleep(10)
    for listener, socket in zip(listeners, sockets, strict=True):
        listener.cancel()
        await socket.close()

    print(f"{'From sending the reading':34}{'arrived':>16}{'median, ms':>12}{'p95':>8}{'worst':>8}")
    for name, times in sent.items():
        delays = [1000 * (arrival - at) for key, at in times.items() for arrival in arrivals[key]]
        median, p95, worst = np.percentile(delays or [np.nan], [50, 95, 100])
        arrived = f"{len(delays)} of {len(times) * SOCKETS}"
        print(f"{name:34}{arrived:>16}{median:12.0f}{p95:8.0f}{worst:8.0f}")


def cost_of_checking() -> None:
    """In the intake transaction, for 1,000 units x 8 channels."""
    from django.db import transaction

    from fleet.alerts.limits.arrivals import check_limits
    from fleet.assets.models import Transformer
    from fleet.telemetry import points
    from fleet.telemetry.channels import channel_ids
    from fleet.telemetry.writing import write

    units = [
        unit.id for unit in Transformer.objects.bulk_create(Transformer(code=f"C{n}", kind="oil") for n in range(1000))
    ]
    channels = list(
        channel_ids(["top_oil_temp", "winding_temp", "ambient_temp", "h2", "co", "ch4", "c2h4", "water"]).values()
    )
    top_oil = channel_ids(["top_oil_temp"])["top_oil_temp"]
    for label, hot in [("none at a limit", 0), ("500 passing one at once", 500)]:
        batch = points.make(np.repeat(units, 8), np.tile(channels, 1000), np.full(8000, time.time_ns() // 1000), 60, 0)
        batch.value[(batch.channel == top_oil) & np.isin(batch.unit, units[:hot])] = 110
        times = []
        for _ in range(5):
            with transaction.atomic():
                written, before = write(batch), time.perf_counter()
                check_limits(written)
                times.append(1000 * (time.perf_counter() - before))
                transaction.set_rollback(True)
        print(f"Checking 1,000 units x 8 channels, {label}: {np.median(times):.1f} ms")


def main() -> None:
    with Site() as site, django_in(site.database):
        HISTORY.save(HISTORY.frame(), site.folder / "old.csv")
        start = int(time.time()) * SECOND // MINUTE * MINUTE
        originals = [original(number, start) for number in range(ORIGINALS)]
        with database_alone(site):
            prepare(UNITS, originals, start, MINUTES)
        site.sql("DELETE FROM changes_heartbeat")  # from before the restart
        eventually(site.is_healthy)
        site.sql("SELECT setval(pg_get_serial_sequence('assets_transformer', 'id'), %s)", UNITS)
        site.api("transformers/", [{"code": code, "kind": "oil"} for code in HISTORY.codes])
        asyncio.run(measure(site, [series for _, series in originals], start))
        cost_of_checking()


if __name__ == "__main__":
    main()
