"""A large fleet reporting once a minute, with every diagnosis on: does the analysis keep up, and in what memory?

Twenty simulated units learn their baselines from 45 days. The fleet copies their states, and each copy then gets its
original's readings over HTTP. Arrivals of the past hour are laid down first, so that sealing runs at its steady rate.
The units stand in pairs at their substations. A tenth send their ambient a minute late, and one in a hundred develops a
fault during the first half of the run: the whole unit heats up, or a sensor drifts.
"""

import argparse
import json
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import cycle

import numpy as np
import psutil

from benchmarks.common import as_gateway, django_in
from diagnostics import pipeline
from diagnostics.series import DAY, HOUR, MINUTE, SECOND, Series, to_datetime
from diagnostics.simulation.gassing import simulate_gases
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import CURRENTS, WINDINGS, Design, random_design
from tests.site import Site

ORIGINALS = 20
PAIRS = 2 * ORIGINALS  # of so many units in a row, the two copies of each original are neighbours
LATE_ONE_IN, FAULTY_ONE_IN = 10, 100
FAULT_KELVIN, FAULT_MINUTES = 25, 5
SETTLING = 2  # minutes, in which the worker loads its models and the units' states
BATCH_EVERY = 6  # seconds: a tenth of the fleet reports each time
LEAD = MINUTE  # for preparing 20,000 units, before the first live reading
SEALED = 14 * DAY  # of history, so that no query passes for fast because its table is small
GASES = ("h2", "ch4", "c2h4", "c2h2")
CHANNELS = {
    "dry": (*WINDINGS, *CURRENTS, "ambient_temp", "fans_on"),
    "oil": ("top_oil_temp", "winding_temp", "ambient_temp", "load"),
}


def original(number: int, start: int) -> tuple[Design, Series]:
    kind = ("dry", "oil")[number % 2]
    design = replace(random_design(8_000_000 + number, kind), channels=CHANNELS[kind], outages_per_year=0)
    parts = [
        simulate(design, start - 45 * DAY, start - DAY, 10 * MINUTE),
        simulate(design, start - DAY, start + 2 * HOUR, MINUTE),
    ]
    times = np.concatenate([part.times for part in parts])
    values = {name: np.concatenate([part.values[name] for part in parts]).round(2) for name in design.channels}
    return design, Series(times, values | (simulate_gases(times, number, gases=GASES).values if kind == "oil" else {}))


def prepare(units: int, originals: list[tuple[Design, Series]], start: int) -> None:
    from fleet.analysis.memory import Memory, checkpoint
    from fleet.analysis.results import Standing, store_progress
    from fleet.assets.models import Substation, Transformer
    from fleet.changes.sql import fetch
    from fleet.telemetry import points
    from fleet.telemetry.channels import channel_ids
    from fleet.telemetry.store import ESTIMATED, MEASURED

    nameplates = [{k: v for k, v in vars(design.unit).items() if hasattr(Transformer, k)} for design, _ in originals]
    places = Substation.objects.bulk_create(Substation(name=f"S{n}") for n in range(units // 2 + ORIGINALS))
    fleet = Transformer.objects.bulk_create(
        (
            Transformer(code=f"U{n}", substation=places[n // PAIRS * ORIGINALS + n % ORIGINALS], **nameplate)
            for n, nameplate in zip(range(units), cycle(nameplates))
        ),
        batch_size=1000,
    )
    for number, (design, series) in enumerate(originals):
        step = pipeline.advance(design.unit, None, series.between(0, start))
        assert not step.status.learning
        copies = [unit.id for unit in fleet[number::ORIGINALS]]
        memory = Memory(step.state, start - MINUTE)
        checkpoint([(unit, memory) for unit in copies])
        store_progress(dict.fromkeys(copies, Standing(memory, step.status, False, None)))
        fetch(
            """INSERT INTO assets_sensor (transformer_id, channel, label, unit, tag)
            SELECT id, channel, '', '', '' FROM unnest(%s::int[]) id, unnest(%s::text[]) channel""",
            *(copies, list(series.values)),
        )
        sealed = series.between(start - SEALED - 2 * DAY, start - 2 * DAY)
        for name, key in channel_ids(sealed.values).items():
            MEASURED.append(points.make(copies[0], key, sealed.times, sealed.values[name], 0))
        fetch(
            f"""INSERT INTO {MEASURED.days} (transformer_id, day, channel, count, first, last, data)
            SELECT unit, day, channel, count, first, last, data FROM unnest(%s::int[]) unit, {MEASURED.days}
            WHERE transformer_id = %s ORDER BY 1, 2, 3""",
            *(copies[1:], copies[0]),
        )
        for store, source, every in ((MEASURED, series, 1), (ESTIMATED, step.estimates, 5)):
            ids = channel_ids(source.values)
            for age in range(60, 0, -every):
                row = source.between(start - age * MINUTE, start - (age - 1) * MINUTE)
                sent = [(ids[name], column[0]) for name, column in row.values.items() if np.isfinite(column[0])]
                unsealed = np.array([unit for unit in copies if unit // ORIGINALS * 7 % 60 >= age - 1], np.int64)
                keys, values = (np.tile(column, len(unsealed)) for column in zip(*sent, strict=True))
                times = np.full(len(keys), row.times[0])
                store.append(points.make(unsealed.repeat(len(sent)), keys, times, values, 0).sorted())
    for store in (MEASURED, ESTIMATED):  # as if each had arrived at its own time, in that order
        fetch(f"CREATE TEMP TABLE old AS SELECT * FROM {store.arrivals}")
        fetch(f"TRUNCATE {store.arrivals}")
        fetch(
            f"""INSERT INTO {store.arrivals} (transformer_id, first, last, points, received)
            SELECT transformer_id, first, last, points, to_timestamp(first / 1e6) FROM old ORDER BY first"""
        )
        fetch("DROP TABLE old")
    fetch("ANALYZE")


def processes(site: Site) -> dict[psutil.Process, str]:
    """The site's, each with its role. The sender is not among them."""
    database, found = site.postmaster(), {}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found[process] = next(
                (role for role in ("web", "analysis", "imports") if role in process.cmdline()), "other"
            )
    return found | dict.fromkeys([database, *database.children()], "database")


def memory_gb(site: Site) -> float:
    """Proportional set size, so that PostgreSQL's shared buffers count once."""
    total = 0
    for process in processes(site):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e9


def used(site: Site) -> Counter[str]:
    """Seconds of CPU so far by role, those of processes that have ended included, and bytes of PostgreSQL's log."""
    totals = Counter({"log": int(site.sql("SELECT pg_current_wal_lsn() - '0/0'")[0][0])})
    for process, role in processes(site).items():
        with suppress(psutil.Error):
            totals[role] += sum(process.cpu_times()[:4])
    return totals


def is_faulty(number: int) -> bool:
    return number % FAULTY_ONE_IN == number // FAULTY_ONE_IN % FAULTY_ONE_IN


def readings(number: int, now: dict, before: dict, minute: int, minutes: int) -> list[dict]:
    """What a unit sends, from its original's readings of this minute and the last."""
    unit, values = {"transformer": f"U{number}"}, now["values"]
    if is_faulty(number):
        turn = number // FAULTY_ONE_IN
        grown = FAULT_KELVIN * np.clip((minute - turn // 4 % max(1, minutes // 2)) / FAULT_MINUTES, 0, 1)
        sensors = [name for name in values if name.startswith(("winding", "top_oil"))]
        errors = dict.fromkeys(sensors, grown) if turn // 2 % 2 else {sensors[0]: -grown}
        values = values | {name: round(values[name] + error, 2) for name, error in errors.items()}
    if number // ORIGINALS % LATE_ONE_IN:
        return [unit | now | {"values": values}]
    punctual = unit | now | {"values": {name: value for name, value in values.items() if name != "ambient_temp"}}
    late = unit | before | {"values": {"ambient_temp": before["values"]["ambient_temp"]}}
    return [punctual, late] if minute else [punctual]


def reading(series: Series, at: int) -> dict:
    values = {name: float(column[0]) for name, column in series.between(at, at + MINUTE).values.items()}
    return {"time": to_datetime(at).isoformat(), "values": values}


def main(units: int = 10_000, minutes: int = 20, workers: int = 1) -> None:
    with Site() as site, django_in(site.database), ExitStack() as more:
        for _ in range(workers - 1):
            more.enter_context(site.running("worker", "analysis"))
        start = (time.time_ns() // 1000 + LEAD * units // 20_000) // MINUTE * MINUTE + MINUTE
        originals = [original(number, start) for number in range(ORIGINALS)]
        prepare(units, originals, start)
        site.sql("CHECKPOINT")
        send, began, totals = as_gateway(site), max(time.time(), start / SECOND), [used(site)]
        print(f"{units:,} units")
        print("minute   worst lag, s   worst reply, s   memory, GB   CPU, ms a reading   log, MB   alerts")
        for minute in range(minutes):
            at, lags, replies = start + minute * MINUTE, [], []
            rows = [(reading(series, at), reading(series, at - MINUTE)) for _, series in originals]
            for part, numbers in enumerate(np.array_split(np.arange(units), 60 // BATCH_EVERY)):
                sent = [row for n in numbers.tolist() for row in readings(n, *rows[n % ORIGINALS], minute, minutes)]
                body = json.dumps(sent).encode()
                time.sleep(max(0, began + 60 * minute + BATCH_EVERY * part - time.time()))
                lags += site.sql("SELECT coalesce(date_part('epoch', now() - min(created)), 0) FROM changes_due")[0]
                asked = time.perf_counter()
                assert json.loads(send("/api/v1/readings/", body))["stored"] == sum(len(row["values"]) for row in sent)
                replies.append(time.perf_counter() - asked)
            memory = memory_gb(site)
            time.sleep(max(0, began + 60 * (minute + 1) - 0.5 - time.time()))
            totals.append(used(site))
            spent, [(alerts,)] = totals[-1] - totals[-2], site.sql("SELECT count(*) FROM alerts_alert")
            log, cpu = spent.pop("log") / 1e6, 1000 * spent.total() / units
            figures = f"{max(lags):14.1f} {max(replies):16.2f} {memory:12.2f} {cpu:19.3f} {log:9.1f} {alerts:8,}"
            print(f"{minute + 1:6} {figures}", flush=True)
        site.wait_for_analysis()
        summarise(site, units, totals)


def summarise(site: Site, units: int, totals: list[Counter[str]]) -> None:
    if len(totals) > SETTLING + 1:
        spent, count = totals[-1] - totals[SETTLING], units * (len(totals) - 1 - SETTLING)
        log = spent.pop("log") / 1e6 * 10_000 / count
        roles = ", ".join(f"{role} {1000 * seconds / count:.3f}" for role, seconds in spent.most_common())
        print(f"After minute {SETTLING}: {1000 * spent.total() / count:.3f} ms of CPU a reading ({roles}),")
        print(f"and {log:.1f} MB of log a minute for each 10,000 units.")
    query = "SELECT DISTINCT code FROM alerts_alert JOIN assets_transformer unit ON unit.id = transformer_id"
    alerted = Counter(is_faulty(int(code[1:])) for (code,) in site.sql(query))
    print(
        f"Alerts on {alerted[True]} of {sum(map(is_faulty, range(units)))} faulty units, and {alerted[False]} others."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=10_000)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--workers", type=int, default=1, help="for analysis")
    main(**vars(parser.parse_args()))
