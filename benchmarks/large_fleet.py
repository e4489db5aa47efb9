"""A large fleet reporting once a minute, with every diagnosis on: does the analysis keep up, and in what memory?

Twenty simulated units learn their baselines from 45 days. The fleet copies their states, and each copy then gets its
original's readings over HTTP. Arrivals of the past hour are laid down first, so that sealing runs at its steady rate.
"""

import argparse
import json
import time
from contextlib import ExitStack, suppress
from dataclasses import replace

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
BATCH_EVERY = 6  # seconds: a tenth of the fleet reports each time
LEAD = 3 * MINUTE  # for preparing, before the first live reading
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
    from django.db import transaction

    from fleet.analysis.memory import Memory, remember
    from fleet.assets.models import Transformer
    from fleet.changes.sql import fetch
    from fleet.telemetry import points
    from fleet.telemetry.channels import channel_ids
    from fleet.telemetry.store import ESTIMATED, MEASURED

    nameplates = [{k: v for k, v in vars(design.unit).items() if hasattr(Transformer, k)} for design, _ in originals]
    fleet = Transformer.objects.bulk_create(
        Transformer(code=f"U{n}", **nameplates[n % ORIGINALS]) for n in range(units)
    )
    for number, (design, series) in enumerate(originals):
        step = pipeline.advance(design.unit, None, series.between(0, start))
        assert not step.status.learning
        copies = [unit.id for unit in fleet[number::ORIGINALS]]
        memory = Memory(step.state, start - MINUTE, step.status, [], None)
        with transaction.atomic():
            remember(
                {unit: replace(memory, checkpointed=start - (1 + n % 59) * MINUTE) for n, unit in enumerate(copies)}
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
        for store, source in ((MEASURED, series), (ESTIMATED, step.estimates)):
            ids, rows = channel_ids(source.values), []
            for age in range(60, 0, -1):
                row = source.between(start - age * MINUTE, start - (age - 1) * MINUTE)
                sent = [(ids[name], column[0]) for name, column in row.values.items() if np.isfinite(column[0])]
                rows = [
                    (unit, key, row.times[0], value, 0)
                    for unit in copies
                    if unit * 7 % 60 >= age - 1
                    for key, value in sent
                ]
                store.append(points.from_rows(rows).sorted())
    for store in (MEASURED, ESTIMATED):  # as if each had arrived at its own time, in that order
        fetch(f"CREATE TEMP TABLE old AS SELECT * FROM {store.arrivals}")
        fetch(f"TRUNCATE {store.arrivals}")
        fetch(
            f"""INSERT INTO {store.arrivals} (transformer_id, first, last, points, received)
            SELECT transformer_id, first, last, points, to_timestamp(first / 1e6) FROM old ORDER BY first"""
        )
        fetch("DROP TABLE old")
    fetch("ANALYZE")


def memory_gb(site: Site) -> float:
    """Proportional set size, so that PostgreSQL's shared buffers count once."""
    total, database = 0, site.postmaster()
    for process in {*psutil.Process().children(recursive=True), database, *database.children()}:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e9


def main(units: int = 10_000, minutes: int = 20, workers: int = 1) -> None:
    with Site() as site, django_in(site.database), ExitStack() as more:
        for _ in range(workers - 1):
            more.enter_context(site.running("worker", "analysis"))
        start = (time.time_ns() // 1000 + LEAD * units // 20_000) // MINUTE * MINUTE + MINUTE
        originals = [original(number, start) for number in range(ORIGINALS)]
        prepare(units, originals, start)
        send, began = as_gateway(site), max(time.time(), start / SECOND)
        print(f"{units:,} units\nminute   worst lag, s   worst reply, s   memory, GB   CPU, %   sealed days   alerts")
        for minute in range(minutes):
            rows = [series.between(start + minute * MINUTE, start + (minute + 1) * MINUTE) for _, series in originals]
            values = [{name: column[0] for name, column in row.values.items()} for row in rows]
            moment, lags, replies = to_datetime(start + minute * MINUTE).isoformat(), [], []
            for part, numbers in enumerate(np.array_split(np.arange(units), 60 // BATCH_EVERY)):
                body = json.dumps(
                    [{"transformer": f"U{n}", "time": moment, "values": values[n % ORIGINALS]} for n in numbers]
                )
                time.sleep(max(0, began + 60 * minute + BATCH_EVERY * part - time.time()))
                lags += site.sql("SELECT coalesce(date_part('epoch', now() - min(created)), 0) FROM changes_due")[0]
                sent = time.perf_counter()
                assert json.loads(send("/api/v1/readings/", body.encode()))["stored"] == 8 * len(numbers)
                replies.append(time.perf_counter() - sent)
            [(days, alerts)] = site.sql(
                "SELECT (SELECT count(*) FROM telemetry_measuredday), count(*) FROM alerts_alert"
            )
            figures = f"{max(lags):14.1f} {max(replies):16.2f} {memory_gb(site):12.2f} {psutil.cpu_percent():8.0f}"
            print(f"{minute + 1:6} {figures} {days:13,} {alerts:8,}", flush=True)
        assert site.sql("SELECT error FROM analysis_failure") == []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=10_000)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--workers", type=int, default=1, help="for analysis")
    main(**vars(parser.parse_args()))
