"""A large fleet reporting once a minute, with every diagnosis on: does the analysis keep up, and at what cost?

Twenty simulated units learn their baselines from 45 days. The fleet copies their states, and each copy then gets its
original's readings over HTTP. Half a day is already sealed and the past hour's arrivals are waiting, so that sealing
runs as it does on average. The units stand in pairs at their substations. A tenth send their ambient a minute late, and
one in a hundred develops a fault: a winding heats up, or a sensor drifts or jumps.
"""

import argparse
import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import msgspec
import numpy as np
import psutil
from django.db import connection, transaction
from numpy.typing import ArrayLike

from benchmarks.common import as_gateway, django_in
from diagnostics.series import DAY, HOUR, MINUTE, SECOND, Floats, Series, to_datetime, to_micros
from diagnostics.simulation.gassing import simulate_gases
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import CURRENTS, WINDINGS, Design, random_design
from fleet.changes.sql import copy_rows, fetch
from fleet.telemetry import points as pts
from fleet.telemetry.channels import channel_ids
from fleet.telemetry.points import Numbers, Points
from fleet.telemetry.store import ESTIMATED, MEASURED, Store
from tests.site import Site

ORIGINALS = 20
PAIRS = 2 * ORIGINALS  # of so many units in a row, the two copies of each original are neighbours
LATE_ONE_IN, FAULTY_ONE_IN = 10, 100
# Which sensor, by how many kelvin, in how many minutes, and after how many it should be noticed.
FAULTS = [(-1, 45, 10, 31), (0, -25, 5, 31), (0, -25, 1, 1)]
SETTLING = 3  # minutes, in which the worker loads the units' states
BATCHES = 10  # a minute, each from a tenth of the fleet
PREPARED_A_MINUTE = 80_000  # units
SEALED_ROWS = 720  # in today's row of each channel
POSTGRES_EPOCH = 10_957 * DAY
GASES = ("h2", "ch4", "c2h4", "c2h2")
CHANNELS = {
    "dry": (*WINDINGS, *CURRENTS, "ambient_temp", "fans_on"),
    "oil": ("top_oil_temp", "winding_temp", "ambient_temp", "load"),
}


def original(number: int, start: int) -> tuple[Design, Series]:
    kind = ("dry", "oil")[number // 2 % 2]  # so that two workers get as many of each
    design = replace(random_design(8_000_000 + number, kind), channels=CHANNELS[kind], outages_per_year=0)
    parts = [
        simulate(design, start - 45 * DAY, start - DAY, 10 * MINUTE),
        simulate(design, start - DAY, start + 2 * HOUR, MINUTE),
    ]
    times = np.concatenate([part.times for part in parts])
    values = {name: np.concatenate([part.values[name] for part in parts]).round(2) for name in design.channels}
    return design, Series(times, values | (simulate_gases(times, number, gases=GASES).values if kind == "oil" else {}))


def prepare(units: int, originals: list[tuple[Design, Series]], start: int, minutes: int) -> None:
    """In an empty database. Unit `U{n}` has the id n + 1, and is a copy of unit n % ORIGINALS."""
    from fleet.analysis import health
    from fleet.analysis.driver import Work
    from fleet.analysis.memory import Memory, checkpoint
    from fleet.analysis.results import Estimates, Standing, store_progress
    from fleet.assets.models import Sensor, Transformer
    from fleet.telemetry.writing import write

    fetch("INSERT INTO assets_substation (name, simulated) SELECT 'S' || n, false FROM generate_series(1, %s) n", units)
    estimates, measured, faulty = Estimates(), [], []
    for number, (design, series) in enumerate(originals):
        nameplate = {name: value for name, value in vars(design.unit).items() if hasattr(Transformer, name)}
        unit = Transformer.objects.create(code=f"U{number}", substation_id=number + 1, design=number, **nameplate)
        Sensor.objects.bulk_create(Sensor(transformer=unit, channel=name) for name in series.values)
        learned, past = Memory(compared_since=0).advanced(design.unit, series.between(0, start - HOUR), 0, ())
        hour = series.between(start - HOUR, start)
        memory, step = learned.advanced(unit.as_unit(), hour, start - MINUTE, ())
        for other in filter(is_faulty, range(number, units, ORIGINALS)):
            added = errors(other, hour.values, np.arange(-60, 0), minutes)
            begun = Series(hour.times, hour.values | {name: hour.values[name] + added[name] for name in added})
            faulty.append((other + 1, learned.advanced(unit.as_unit(), begun, start - MINUTE, ())[0]))
        assert (unit.id, step and step.status.learning) == (number + 1, False)
        checkpoint([(unit.id, memory)])
        store_progress({unit.id: Standing(memory, step.status, False, None)})
        measured.append(as_points(unit.id, series.between(start - HOUR - SEALED_ROWS * MINUTE, start)))
        drawn = estimates.add(unit.id, past.estimates.between(start - HOUR - SEALED_ROWS * MINUTE, start), {})
        estimates.add(unit.id, step.estimates, drawn)
    estimates.store()
    with transaction.atomic():
        for points in measured:
            write(points)
        health.analyse([Work(unit) for unit in Transformer.objects.all()])

    copies = f"generate_series({ORIGINALS + 1}, {units}) copy"

    def copy(table: str, key: str = "transformer_id", **changed: str) -> None:
        names = [column.name for column in connection.introspection.get_table_description(connection.cursor(), table)]
        columns = {name: f'"{name}"' for name in names if name != "id"} | {key: "copy"} | changed
        fetch(
            f"""INSERT INTO {table} ("{'", "'.join(columns)}") SELECT {", ".join(columns.values())} FROM {copies},
            LATERAL (SELECT * FROM originals_{table} WHERE {key} = mod(copy - 1, {ORIGINALS}) + 1 OFFSET 0) original"""
        )

    def copy_tables(*tables: str, key: str = "transformer_id", **changed: str) -> None:
        fetch("SET session_replication_role = replica")  # foreign keys go unchecked
        for table in tables:
            fetch(f"CREATE TEMP TABLE originals_{table} AS TABLE {table}")
            copy(table, key, **changed)
        connection.close()

    place = f"(copy - 1) / {PAIRS} * {ORIGINALS} + mod(copy - 1, {ORIGINALS}) + 1"
    copy_tables("assets_transformer", key="id", code="'U' || copy - 1", substation_id=place)
    past_hours = [leave_half_a_day(store, start) for store in (MEASURED, ESTIMATED)]
    with ThreadPoolExecutor(2) as lanes:
        jobs = [
            lanes.submit(lay_down_arrivals, (MEASURED, ESTIMATED), past_hours, units, start),
            lanes.submit(
                copy_tables, "analysis_checkpoint", "analysis_progress", "assets_sensor", "findings_healthscore"
            ),
            lanes.submit(copy_tables, MEASURED.days, ESTIMATED.days),
        ]
    for job in jobs:
        job.result()
    checkpoint(faulty)
    fetch("VACUUM ANALYZE")


def as_points(unit: int, series: Series) -> Points:
    ids = channel_ids(series.values)
    return pts.join(*(pts.make(unit, ids[name], series.times, column, 0) for name, column in series.values.items()))


def leave_half_a_day(store: Store, start: int) -> Points:
    """Seal what the originals had until an hour ago into the day of `start`, whatever the time. Returns the rest."""
    points = store.read(dict.fromkeys(range(1, ORIGINALS + 1), (0, start)))
    fetch(f"TRUNCATE {store.arrivals}, {store.days}")
    old = points[points.time < start - HOUR]
    minute = (old.time - old.time.min()) // MINUTE
    midnight = (start - HOUR) // DAY * DAY
    store.append(replace(old, time=midnight + minute * ((start - HOUR - midnight) // SEALED_ROWS or 1)))
    store.seal(range(1, ORIGINALS + 1))
    return points[points.time >= start - HOUR]


def lay_down_arrivals(stores: Sequence[Store], past_hours: Sequence[Points], units: int, start: int) -> None:
    """As if each had come at its own time, and a sixtieth of the fleet had been sealed each minute."""

    def copied(points: Points, numbers: Numbers) -> Points:
        firsts, stops = (points.unit.searchsorted(numbers % ORIGINALS + 1, side) for side in ("left", "right"))
        sizes = stops - firsts
        chosen = points[np.arange(sizes.sum()) + (stops - sizes.cumsum()).repeat(sizes)]
        return replace(chosen, sensor=pts.sensor_of((numbers + 1).repeat(sizes), chosen.channel))

    def split(points: Points) -> list[bytes]:
        places, sizes, whole = points.unit_bytes()
        return [whole[at - 1 : at - 1 + size] for at, size in zip(places.tolist(), sizes.tolist(), strict=True)]

    fleet = np.arange(units)
    for store, points in zip(stores, past_hours, strict=True):
        for age in range(60, 0, -1):
            sent = copied(points[points.time == start - age * MINUTE], fleet[fleet // ORIGINALS * 7 % 60 >= age - 1])
            if len(sent):
                ids, times, _ = sent.unit_spans
                columns = [ids.astype(np.int32), times, times, times - POSTGRES_EPOCH]
                copy_rows(f"{store.arrivals} (transformer_id, first, last, received, points)", columns, split(sent))
    newest = copied(past_hours[0].newest, fleet[ORIGINALS:])
    ids, _, times = newest.unit_spans
    copy_rows("telemetry_latest (transformer_id, time, points)", [ids.astype(np.int32), times], split(newest))
    connection.close()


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


def errors(number: int, channels: Iterable[str], minute: ArrayLike, minutes: int) -> dict[str, Floats]:
    """What a faulty unit's fault adds to its readings. It comes to light in the first two thirds of the run."""
    turn, sensors = number // FAULTY_ONE_IN, [name for name in channels if name.startswith(("winding", "top_oil"))]
    sensor, kelvin, growing, unnoticed = FAULTS[turn // 2 % len(FAULTS)]
    onset = SETTLING + turn // 6 % max(1, minutes * 2 // 3 - SETTLING) - unnoticed
    return {sensors[sensor]: kelvin * np.clip((np.asarray(minute) - onset) / growing, 0, 1)}


def readings(number: int, now: dict, before: dict, minute: int, minutes: int) -> list[dict]:
    """What a unit sends, from its original's readings of this minute and the last."""
    unit, values = {"transformer": f"U{number}"}, now["values"]
    if is_faulty(number):
        added = errors(number, values, minute, minutes)
        values = values | {name: round(values[name] + float(error), 2) for name, error in added.items()}
    if number // ORIGINALS % LATE_ONE_IN:
        return [unit | now | {"values": values}]
    punctual = unit | now | {"values": {name: value for name, value in values.items() if name != "ambient_temp"}}
    late = unit | before | {"values": {"ambient_temp": before["values"]["ambient_temp"]}}
    return [punctual, late] if minute else [punctual]


def reading(series: Series, at: int) -> dict:
    values = {name: float(column[0]) for name, column in series.between(at, at + MINUTE).values.items()}
    return {"time": to_datetime(at).isoformat(), "values": values}


def main(units: int = 10_000, minutes: int = 20, workers: int = 1) -> None:
    asked = time.time()
    with Site() as site, django_in(site.database), ExitStack() as more:
        start = time.time_ns() // 1000 + MINUTE // 4 + MINUTE * units // PREPARED_A_MINUTE
        start -= start % MINUTE
        originals = [original(number, start) for number in range(ORIGINALS)]
        with database_alone(site):
            prepare(units, originals, start, minutes)
        for _ in range(workers - 1):
            more.enter_context(site.running("worker", "analysis"))
        print(f"{units:,} units, prepared in {time.time() - asked:.0f} s")
        print("minute   worst lag, s   worst reply, s   memory, GB   CPU, ms a reading   log, MB   alerts")
        send, began, totals = as_gateway(site), max(time.time(), start / SECOND), [used(site)]
        sent_at, peaks = np.zeros((minutes, units)), []
        for minute in range(minutes):
            at, lags, replies = start + minute * MINUTE, [], []
            rows = [(reading(series, at), reading(series, at - MINUTE)) for _, series in originals]
            for part, numbers in enumerate(np.array_split(np.arange(units), BATCHES)):
                sent = [row for n in numbers.tolist() for row in readings(n, *rows[n % ORIGINALS], minute, minutes)]
                body = msgspec.json.encode(sent)
                time.sleep(max(0, began + 60 * (minute + part / BATCHES) - time.time()))
                lags += site.sql("SELECT coalesce(date_part('epoch', now() - min(created)), 0) FROM changes_due")[0]
                sent_at[minute, numbers] = now = time.time()
                assert json.loads(send("/api/v1/readings/", body))["stored"] == sum(len(row["values"]) for row in sent)
                replies.append(time.time() - now)
            peaks.append((max(lags), memory := memory_gb(site)))
            time.sleep(max(0, began + 60 * (minute + 1) - 0.5 - time.time()))
            totals.append(used(site))
            spent, [(alerts,)] = totals[-1] - totals[-2], site.sql("SELECT count(*) FROM alerts_alert")
            log, cpu = spent.pop("log") / 1e6, 1000 * spent.total() / units
            figures = f"{max(lags):14.1f} {max(replies):16.2f} {memory:12.2f} {cpu:19.3f} {log:9.1f} {alerts:8,}"
            print(f"{minute + 1:6} {figures}", flush=True)
        if minutes > SETTLING:
            summarise(units, totals[-1] - totals[SETTLING], peaks[SETTLING:])
        site.wait_for_analysis()
        summarise_alerts(site, sent_at, start)


@contextmanager
def database_alone(site: Site) -> Iterator[None]:
    """Spares the preparation the site's other processes, and the cost of being safe from a crash."""
    with site.database.joined():
        site.stop()
        for name in ("fsync", "full_page_writes"):
            site.sql(f"ALTER SYSTEM SET {name} = off")
        site.sql("SELECT pg_reload_conf()")
        yield
        site.sql("CHECKPOINT")
        os.sync()
        site.sql("ALTER SYSTEM RESET ALL")
        site.sql("SELECT pg_reload_conf()")
        site.start()


def summarise(units: int, spent: Counter[str], peaks: list[tuple[float, float]]) -> None:
    count, (lag, memory) = units * len(peaks), np.max(peaks, axis=0)
    log = spent.pop("log") / 1e6 * 10_000 / count
    roles = ", ".join(f"{role} {1000 * seconds / count:.3f}" for role, seconds in spent.most_common())
    print(f"After minute {SETTLING}: a lag of at most {lag:.1f} s, in {memory:.2f} GB.")
    if peaks[-1][0] > 60:
        print("It did not keep in step, so the next two figures leave out work that was not done.")
    print(f"{1000 * spent.total() / count:.3f} ms of CPU a reading ({roles}).")
    print(f"{log:.1f} MB of log a minute for each 10,000 units.")


def summarise_alerts(site: Site, sent_at: Floats, start: int) -> None:
    """`sent_at` has the time at which each minute's reading of each unit was sent."""
    alerted = {unit - 1 for (unit,) in site.sql("SELECT transformer_id FROM alerts_alert")}
    faulty = set(filter(is_faulty, range(sent_at.shape[1])))
    print(f"Alerts on {len(alerted & faulty)} of {len(faulty)} faulty units, and on {len(alerted - faulty)} others.")
    for source in ("series", "limits"):
        found = site.sql(
            """SELECT transformer_id, raised, recorded FROM findings_finding
            WHERE source = %s AND raised >= %s AND id IN (SELECT finding_id FROM alerts_alert)""",
            *(source, to_datetime(start + SETTLING * MINUTE)),
        )
        delays = [at.timestamp() - sent_at[(to_micros(by) - start) // MINUTE, unit - 1] for unit, by, at in found]
        if delays:
            figures = f"median {np.median(delays):.1f} s, worst {max(delays):.1f} s"
            print(f"From sending the deciding reading to the finding, for {len(delays)} of {source}: {figures}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=10_000)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--workers", type=int, default=1, help="for analysis")
    main(**vars(parser.parse_args()))
