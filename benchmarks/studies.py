"""A study through the API and its page, and the CPU that it takes to refresh every parallel group.

The fleet is copies of twenty simulated units that report every minute, half of them dry, standing in pairs.
"""

import argparse
import time
from collections.abc import Callable
from datetime import timedelta

import psutil
from django.db import connection

from benchmarks.common import cpu_seconds, empty_database, median_ms
from benchmarks.large_fleet import ORIGINALS, PAIRS, as_points, lay_down_arrivals, original
from diagnostics.series import DAY, HOUR, MINUTE
from fleet.changes.sql import fetch
from fleet.telemetry import points as pts
from fleet.telemetry.store import MEASURED

WEEK = [{"minutes": 5 * step, "load": 0.9 + step % 288 / 480} for step in range(2000)]
QUESTIONS = {
    "a steady overload": {"load": 1.45, "ambient": 30, "hours": 12},
    "its own forecast and a partner's load": {"extra_mva": 1},
    "a week's profile of 2,000 steps": {"profile": WEEK},
}


def prepare(units: int) -> None:
    from fleet.analysis.memory import Memory
    from fleet.analysis.results import Standing, store_progress
    from fleet.assets.models import Sensor, Transformer
    from fleet.loading.subjects import subjects_of
    from fleet.telemetry.writing import write

    start, past_hour = time.time_ns() // 1000 // MINUTE * MINUTE, []
    fetch("INSERT INTO assets_substation (name, simulated) SELECT 'S' || n, false FROM generate_series(1, %s) n", units)
    for number in range(ORIGINALS):
        design, series = original(number, start)
        nameplate = {name: value for name, value in vars(design.unit).items() if hasattr(Transformer, name)}
        nameplate |= {"code": f"U{number}", "substation_id": number + 1, "parallel_group": "A"}
        unit = Transformer.objects.create(**nameplate)
        Sensor.objects.bulk_create(Sensor(transformer=unit, channel=name) for name in series.values)
        memory, step = Memory().advanced(unit.as_unit(), series.between(0, start), start - MINUTE, ())
        assert step
        store_progress({unit.id: Standing(memory, step.status, False, None)})
        write(as_points(unit.id, series.between(0, start - HOUR)))
        past_hour.append(as_points(unit.id, series.between(start - HOUR, start)))
    MEASURED.seal(range(1, ORIGINALS + 1))
    subjects_of(list(Transformer.objects.all()))

    def copy(table: str, key: str = "transformer_id", only: str = "true", **changed: str) -> None:
        names = [column.name for column in connection.introspection.get_table_description(connection.cursor(), table)]
        columns = {name: f'"{name}"' for name in names if name != "id"} | {key: "copy"} | changed
        fetch(
            f"""INSERT INTO {table} ("{'", "'.join(columns)}") SELECT {", ".join(columns.values())} FROM {table}
            JOIN generate_series({ORIGINALS + 1}, {units}) copy ON {key} = mod(copy - 1, {ORIGINALS}) + 1 AND {only}"""
        )

    place = f"(copy - 1) / {PAIRS} * {ORIGINALS} + mod(copy - 1, {ORIGINALS}) + 1"
    copy("assets_transformer", "id", code="'U' || copy - 1", substation_id=place)
    for table in ("analysis_progress", "assets_sensor", "loading_fit"):
        copy(table)
    copy(MEASURED.days, only=f"day >= {start // DAY - 2}")
    lay_down_arrivals([MEASURED], [pts.join(*past_hour).sorted()], units, start)
    fetch("VACUUM ANALYZE")


def spent(work: Callable[[], object]) -> float:
    """Seconds of CPU, PostgreSQL's included."""
    database = psutil.Process(fetch("SELECT pg_backend_pid()")[0][0]).parent()
    assert database
    before = time.process_time() + cpu_seconds(database)
    work()
    return time.process_time() + cpu_seconds(database) - before


def main(groups: int) -> None:
    with empty_database():
        from django.db.models import F
        from django.test import Client

        from fleet.accounts.models import User
        from fleet.loading.groups import groups_refresh
        from fleet.loading.models import Fit, Group

        prepare(2 * groups)
        for name in ("the first time, which opens the warnings", "again"):
            Group.objects.update(refreshed=F("refreshed") - timedelta(minutes=1))
            seconds = spent(lambda: groups_refresh(3600))
            print(f"{Group.objects.count():,} groups, {name}: {seconds:.1f} s of CPU", flush=True)
        assert not any(group.outlook.unknown for group in Group.objects.all())
        print(f"{Group.objects.filter(is_thin=True).count():,} of them have a thin margin")

        client = Client(headers={"Host": "localhost"})
        client.force_login(User.objects.create(username="reader"), "django.contrib.auth.backends.ModelBackend")

        def timed(name: str, path: str, question: object = None, unfitted: bool = False) -> None:
            def ask() -> None:
                if unfitted:
                    Fit.objects.filter(transformer__code="U1").delete()
                reply = client.post(path, question, "application/json") if question else client.get(path)
                assert reply.status_code == 200, reply.content

            ask()
            cpu = 100 * spent(lambda: [ask() for _ in range(10)])
            print(f"{name}: {median_ms(ask):.0f} ms, {cpu:.0f} ms of CPU")

        for name, question in QUESTIONS.items():
            timed(f"A study of {name}", "/api/v1/transformers/U1/study/", question)
        timed("A study that must first fit the unit", "/api/v1/transformers/U1/study/", {"load": 1.45}, unfitted=True)
        for path in ("/transformers/U1/study/?load=1.45&unit=pu", "/substations/2/", "/groups/"):
            timed(path, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=5000, help=f"a multiple of {ORIGINALS}")
    main(**vars(parser.parse_args()))
